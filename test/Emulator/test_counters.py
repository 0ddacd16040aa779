"""The counters of a launch, against figures worked out from the hardware's rules."""

import numpy as np
import pytest
from program import STATIC_SHARED_BYTES, Program
from test_hazards_cluster import MULTICAST
from test_hazards_hopper import LOAD_TWICE, MULTIPLY, STORE_TWICE
from test_hazards_memory import COPY, PREFETCH


def counters(device, program, *names, **launch):
    program.run(device, **launch)
    return [device.last_launch()[name] for name in names]


def test_launch_is_described(device):
    names = "kernel", "grid", "block", "cluster", "shared_bytes"
    *shape, shared_bytes = counters(device, MULTICAST, *names, shared_bytes=4096)
    assert shape == ["multicast", [2, 1, 1], [128, 1, 1], [2, 1, 1]]
    # The static arrays may be padded to their alignment.
    assert 0 <= shared_bytes - STATIC_SHARED_BYTES - 4096 < 1024


@pytest.mark.parametrize(
    ("program", "launch", "read", "written"),
    [
        pytest.param(COPY, {"grid": 3, "block": 64}, 768, 768, id="ld-st"),
        pytest.param(
            COPY.edited(store="@%first st.global.u32 [%outp], %r2;"), {}, 128, 4, id="predicated"
        ),
        pytest.param(PREFETCH, {}, 512, 256, id="cp.async"),
        pytest.param(LOAD_TWICE, {}, 512, 256, id="tma-load"),
        pytest.param(STORE_TWICE, {}, 512, 512, id="tma-store"),
        pytest.param(MULTICAST, {}, 1024, 1024, id="multicast-reads-once"),
    ],
)
def test_global_bytes(device, program, launch, read, written):
    names = "global_bytes_read", "global_bytes_written"
    assert counters(device, program, *names, **launch) == [read, written]


def test_mma_flops(device):
    assert counters(device, MULTIPLY, "mma_flops", grid=3) == [3 * 2 * (2 * 64 * 8 * 16)]
    program = Program(
        block=64,
        body="""
        mov.b32 %r0, 0;
        mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%r1, %r2, %r3, %r4},
            {%r0, %r0, %r0, %r0}, {%r0, %r0}, {%r0, %r0, %r0, %r0};
        """,
    )
    assert counters(device, program, "mma_flops") == [2 * (2 * 16 * 8 * 16)]
    assert counters(device, COPY, "mma_flops") == [0]


# Lane l accesses the shared offset that the input's word l gives.
ACCESS = Program(
    body="""
    ld.global.u32 %r0, [%inp];
    add.u32 %r0, %r0, %s;
    // #access
    """,
)
LANES = np.arange(32, dtype=np.uint32)
FOUR = "{%r1, %r2, %r3, %r4}"
LOAD = "ld.shared.u32 %r1, [%r0];"
LOAD_128 = f"ld.shared.v4.u32 {FOUR}, [%r0];"
LDMATRIX = f"ldmatrix.sync.aligned.m8n8.x4.shared.b16 {FOUR}, [%r0];"
STMATRIX = "stmatrix.sync.aligned.m8n8.x4.shared.b16 [%r0], {%t, %t, %t, %t};"
CP_ASYNC = "cp.async.cg.shared.global [%r0], [%in], 16; cp.async.wait_all;"
SWIZZLED = LANES * 128 + LANES % 8 * 16


# There are 32 banks of 4 bytes. A 16-byte access is served a quarter warp at a time.
@pytest.mark.parametrize(
    ("line", "offsets", "wavefronts", "conflicts"),
    [
        pytest.param(LOAD, LANES * 4, 1, 0, id="consecutive"),
        pytest.param(LOAD, LANES * 0, 1, 0, id="broadcast"),
        pytest.param(LOAD, LANES * 8, 2, 1, id="stride-2"),
        pytest.param(LOAD, LANES * 128, 32, 31, id="one-bank"),
        pytest.param(LOAD, LANES * 132, 1, 0, id="padded"),
        pytest.param(LOAD, LANES % 2 * 128, 2, 1, id="two-broadcasts-in-one-bank"),
        pytest.param("@%first " + LOAD, LANES * 128, 1, 0, id="one-lane"),
        pytest.param("ld.shared.u8 %r1, [%r0];", LANES, 1, 0, id="bytes-of-one-word"),
        pytest.param("st.shared.u32 [%r0], %t;", LANES * 16, 4, 3, id="store-stride-4"),
        pytest.param("ld.shared.u64 %d0, [%r0];", LANES * 8, 2, 0, id="64-bit"),
        pytest.param(LOAD_128, LANES * 16, 4, 0, id="128-bit"),
        pytest.param(LOAD_128, LANES * 32, 8, 4, id="128-bit-stride-2"),
        pytest.param(LDMATRIX, LANES * 128, 32, 28, id="ldmatrix-unswizzled-rows"),
        pytest.param(LDMATRIX, SWIZZLED, 4, 0, id="ldmatrix-swizzled"),
        pytest.param(STMATRIX, LANES * 64, 16, 12, id="stmatrix-unswizzled-rows"),
        pytest.param(STMATRIX, SWIZZLED, 4, 0, id="stmatrix-swizzled"),
        pytest.param(CP_ASYNC, LANES * 128, 32, 28, id="cp.async-one-column"),
        pytest.param(CP_ASYNC, SWIZZLED, 4, 0, id="cp.async-swizzled"),
    ],
)
def test_bank_conflicts(device, line, offsets, wavefronts, conflicts):
    names = "shared_wavefronts", "shared_conflict_wavefronts"
    assert counters(device, ACCESS.edited(access=line), *names, data=offsets) == [
        wavefronts,
        conflicts,
    ]
