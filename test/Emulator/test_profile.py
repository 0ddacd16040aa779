"""The profile of a few lines of PTX, against counts worked out by hand."""

import numpy as np
import pytest
from program import Program
from test_hazards_cluster import MULTICAST
from test_hazards_hopper import LOAD_TWICE, MULTIPLY, STORE_TWICE
from test_hazards_memory import COPY, PREFETCH

from support.profile import add_bounds
from support.tools import ToolError

# An H100, in microseconds.
SMS, CLOCKS, TENSOR_CLOCKS, BYTES = 132, 1755, 1475, 3e6


@pytest.fixture(params=["1", "2"], ids=["all-blocks", "sample"])
def profile(request, device, monkeypatch):
    monkeypatch.setenv("TC_EMULATOR_PROFILE", request.param)

    def run(program, **launch):
        program.run(device, **launch)
        return add_bounds(device.last_launch(), program.text, "sm_90a")

    return run


@pytest.mark.parametrize(
    ("program", "launch", "read", "written"),
    [
        pytest.param(COPY, {"grid": 3, "block": 64}, 768, 768, id="ld-st"),
        pytest.param(
            COPY.edited(store="@%first st.global.u32 [%outp], %r2;"), {}, 128, 32, id="one-sector"
        ),
        pytest.param(STORE_TWICE, {"grid": 1}, 512, 512, id="tma-store"),
        pytest.param(LOAD_TWICE, {"grid": 1}, 512, 256, id="tma-load"),
        pytest.param(PREFETCH, {"grid": 1}, 512, 256, id="cp.async"),
    ],
)
def test_distinct_bytes(profile, program, launch, read, written):
    found = profile(program, **launch)
    assert (found["distinct_bytes_read"], found["distinct_bytes_written"]) == (read, written)


def test_bytes_that_blocks_share_count_once(profile):
    """Block b reads words b to b + 31, so 200 blocks read 231 words, in 29 sectors."""
    program = Program(
        grid=200,
        body="""
        mov.u32 %r0, %ctaid.x;
        add.u32 %r0, %r0, %t;
        mad.wide.u32 %d0, %r0, 4, %in;
        ld.volatile.global.u32 %r1, [%d0];
        """,
    )
    found = profile(program)
    assert found["global_bytes_read"] == 200 * 128
    assert found["distinct_bytes_read"] == 29 * 32
    assert found["bounds_us"]["dram"] == pytest.approx(29 * 32 / BYTES)


def test_one_sm_cannot_use_all_of_the_bandwidth(profile):
    found = profile(COPY, grid=1, block=64)
    assert found["busy_sms"] == 1
    assert found["bounds_us"]["dram"] == pytest.approx(512 / 64 / CLOCKS)


# Each turn has one ex2, and one store that takes 32 wavefronts. The trip count is in memory, so
# ptxas cannot know it, and unrolls the loop with a remainder.
LOOP = Program(
    block=64,
    body="""
    ld.global.u32 %r0, [%in];
    // #trips
    mad.lo.u32 %r1, %t, 128, %s;
    mov.b32 %r2, %t;
again:
    ex2.approx.ftz.f32 %r2, %r2; // #first
    st.volatile.shared.u32 [%r1], %r2;
    sub.u32 %r0, %r0, 1;
    setp.gt.s32 %p0, %r0, 0;
    @%p0 bra again; // #last
    """,
)
TRIPS = np.full(512, 64, np.uint32)


@pytest.mark.parametrize(("grid", "waves"), [(1, 1), (SMS, 1), (SMS + 1, 2)])
def test_the_busiest_sm_sets_the_bounds(profile, grid, waves):
    found = profile(LOOP, data=TRIPS, grid=grid)
    turns = 2 * 64
    # Each of the two warps also issues the remainder's predicated copies, at most three.
    for kind in ("sfu", "shared"):
        assert turns <= found["issued"][kind] / grid <= turns + 2 * 3
    assert found["bounds_us"]["shared"] == pytest.approx(waves * turns * 32 / CLOCKS)
    assert found["bounds_us"]["sfu"] == pytest.approx(waves * turns * 2 / CLOCKS)
    assert found["busiest"] == "shared"
    assert found["resident_warps"] == 2 * waves


def test_one_long_block_is_not_averaged_away(profile):
    trips = "mov.u32 %r3, %ctaid.x; setp.eq.u32 %p1, %r3, 77; selp.u32 %r0, %r0, 1, %p1;"
    found = profile(LOOP.edited(trips=trips), data=TRIPS, grid=100)
    assert found["shared_wavefronts"] == (64 + 99) * 2 * 32
    assert found["bounds_us"]["shared"] == pytest.approx(64 * 2 * 32 / CLOCKS)


def test_code_that_only_a_late_block_reaches(profile):
    trips = "mov.u32 %r3, %ctaid.x; setp.ne.u32 %p1, %r3, 77; @%p1 ret;"
    assert profile(LOOP.edited(trips=trips), data=TRIPS, grid=100)["shared_wavefronts"] == 4096


def test_an_address_from_floats_that_went_through_shared_memory(profile):
    trips = "cvt.rn.f32.u32 %r3, %r0; mul.f32 %r3, %r3, 0.5; cvt.rzi.u32.f32 %r3, %r3; "
    trips += "st.shared.u32 [%sp+8192], %r3; ld.shared.u32 %r4, [%sp+8192];"
    # Lanes that are 32 words apart share a bank.
    program = LOOP.edited(trips=trips, first="mul.lo.u32 %r1, %t, %r4; mad.lo.u32 %r1, %r1, 4, %s;")
    assert profile(program, data=TRIPS)["shared_conflict_wavefronts"] == 2 * 64 * 31


# Blocks whose numbers agree modulo 4 run the same loop. One lane branches away in each turn, to
# code that lies after the loop, so the others leave first. The loop's result is then an address.
REPEATED = Program(
    grid=16,
    body="""
    mov.u32 %r3, %ctaid.x;
    and.b32 %r0, %r3, 3;
    add.u32 %r0, %r0, 2;
    mov.u32 %r1, 0;
    bra again;
latch:
    add.u32 %r1, %r1, %r0;
    sub.u32 %r0, %r0, 1;
    setp.eq.u32 %p0, %r0, 0;
    @%p0 bra done;
    bra again;
done:
    mad.wide.u32 %d1, %r1, 32, %out;
    st.global.u32 [%d1], %r1;
    ret;
again:
    bar.warp.sync -1;
    mad.wide.u32 %d0, %r1, 32, %in;
    ld.global.u32 %r2, [%d0];
    @!%first bra latch;
    st.shared.u32 [%s], %r2;
    bra latch;
    """,
)


def test_loops_that_blocks_repeat_count_each_time(profile):
    found = profile(REPEATED)
    assert found["shared_wavefronts"] == 4 * (2 + 3 + 4 + 5)
    # The sums before each turn are 0, 2; 0, 3, 5; 0, 4, 7, 9; and 0, 5, 9, 12, 14.
    assert found["distinct_bytes_read"] == 32 * len({0, 2, 3, 4, 5, 7, 9, 12, 14})
    assert found["distinct_bytes_written"] == 32 * 4


def test_without_ptxas_the_counts_are_ptx(profile, monkeypatch):
    monkeypatch.setenv("TC_PTXAS", "")
    found = profile(LOOP, data=TRIPS)
    assert (found["counted"], found["registers"]) == ("ptx", None)
    # The template has 16 instructions before the body, and a ret after it.
    assert found["bounds_us"]["issue"] == pytest.approx(2 * (16 + 3 + 64 * 5 + 1) / 4 / CLOCKS)
    assert found["loops"] == [
        {
            "first_line": LOOP.line_of("first"),
            "last_line": LOOP.line_of("last"),
            "iterations": 128,
            "issued": {"sfu": 128, "shared": 128, "integer": 256, "control": 128},
        }
    ]


def test_wgmma_reads_shared_memory(profile):
    """Two m64n8k16, each of which reads 64 + 8 rows of 32 bytes."""
    found = profile(MULTIPLY)
    assert found["shared_async_bytes"] == 2 * 72 * 32
    assert found["issued"]["tensor"] == 2 * 4
    assert found["bounds_us"]["tensor"] == pytest.approx(2 * 64 * 8 * 16 / 2048 / TENSOR_CLOCKS)


@pytest.mark.parametrize(("program", "moved"), [(LOAD_TWICE, 512), (STORE_TWICE, 512)])
def test_tma_moves_through_shared_memory(profile, program, moved):
    found = profile(program)
    assert found["shared_async_bytes"] == moved
    clocks = found["shared_wavefronts"] + moved / 128
    assert found["bounds_us"]["shared"] == pytest.approx(clocks / CLOCKS)


def test_a_multicast_writes_to_each_block(profile):
    assert profile(MULTICAST)["shared_async_bytes"] == 2 * 1024


def test_failed_polls_are_not_counted(emulator, monkeypatch):
    def visits(seed, mode):
        monkeypatch.setenv("TC_EMULATOR_PROFILE", mode)
        device = emulator(seed=seed)
        LOAD_TWICE.run(device)
        launch = device.last_launch()
        (blocks,) = launch["blocks"]
        pairs = zip(launch["code"], blocks["visits"], strict=True)
        return [count for (_, opcode, *_), count in pairs if "try_wait" in opcode]

    # In a slice every poll passes at once.
    assert visits(0, "1") == visits(1, "1") == visits(2, "1") == visits(0, "2") != []


def test_refusals(device, monkeypatch):
    COPY.run(device)
    with pytest.raises(ToolError, match="launch 0: it was not profiled"):
        add_bounds(device.last_launch(), COPY.text, "sm_90a")
    monkeypatch.setenv("TC_EMULATOR_PROFILE", "1")
    COPY.run(device)
    launch = device.last_launch()
    with pytest.raises(ToolError, match="the PTX has no kernel 'other'"):
        add_bounds(launch | {"kernel": "other"}, COPY.text, "sm_90a")
    with pytest.raises(ToolError, match="expected visits for each instruction"):
        add_bounds(launch | {"blocks": [{"count": 1, "visits": [1]}]}, COPY.text, "sm_90a")
