"""Exact mode, through real tensor-core instructions.

The recorded dot products were measured by F. A. Khattak and M. Mikaitis ("Accurate Models
of NVIDIA Tensor Cores"). TC_MMA_VECTORS names a folder of <gpu>-<type>.npy files, each row
k values of a, k of b, then c and the GPU's a.b + c, all float32.
"""

import os
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from program import Program

from support.arrays import DTYPES

CHIPS = {"v100": "sm_70", "a100": "sm_80", "ada": "sm_89", "h100": "sm_90a"}
RUNS = [
    ("v100-f16", "m8n8k4"),
    ("a100-f16", "mma"),
    ("a100-bf16", "mma"),
    ("a100-tf32", "mma"),
    ("ada-e4m3", "mma"),
    ("ada-e5m2", "mma"),
    *((f"h100-{element}", "mma") for element in ("f16", "bf16", "tf32")),
    *((f"h100-{element}", "wgmma") for element in ("f16", "bf16", "tf32", "e4m3", "e5m2")),
]

# Every block computes one dot product: all rows of A are a, all columns of B are b, and all
# of C is c. Its input is 32 bytes of a, 32 of b and then c, in a record of 128 bytes. In the
# m16 and m64 shapes, lane l holds word l % 4 of each 16 bytes along K.
FRAGMENTS = """
    mov.u32 %r0, %ctaid.x;
    mad.wide.u32 %d0, %r0, 128, %in;
    and.b32 %r0, %t, 3;
    mad.wide.u32 %d1, %r0, 4, %d0;
    ld.global.b32 %r1, [%d1];
    ld.global.b32 %r2, [%d1+16];
    ld.global.b32 %r3, [%d1+32];
    ld.global.b32 %r4, [%d1+48];
    ld.global.b32 %r8, [%d0+64];
    mov.b32 %r9, %r8; mov.b32 %r10, %r8; mov.b32 %r11, %r8;
"""
A, C = "{%r1, %r1, %r2, %r2}", "{%r8, %r9, %r10, %r11}"


def multiply(instruction, element):
    k, types = 32 // DTYPES[element].itemsize, f"f32.{element}.{element}"
    if instruction == "mma":
        return f"mma.sync.aligned.m16n8k{k}.row.col.{types}.f32 {C}, {A}, {{%r3, %r4}}, {C};"
    if instruction == "m8n8k4":
        return f"""
        ld.global.v2.b32 {{%r1, %r2}}, [%d0];
        ld.global.v2.b32 {{%r3, %r4}}, [%d0+32];
        mma.sync.aligned.m8n8k4.row.col.{types}.f32
            {{%r8, %r9, %r10, %r11, %r12, %r13, %r14, %r15}}, {{%r1, %r2}}, {{%r3, %r4}},
            {{%r8, %r8, %r8, %r8, %r8, %r8, %r8, %r8}};
        """
    return f"""
        setp.lt.u32 %p0, %t, 32;
        @%p0 st.shared.b32 [%sp], %r3;
        @%p0 st.shared.b32 [%sp+128], %r4;
        fence.proxy.async;
        bar.sync 0;
        bfe.u32 %r0, %s, 4, 14;
        cvt.u64.u32 %d2, %r0;
        or.b64 %d2, %d2, 0x1000080000;
        wgmma.fence.sync.aligned;
        wgmma.mma_async.sync.aligned.m64n8k{k}.{types} {C}, {A}, %d2, 1, 1, 1{", 0" * (k == 16)};
        wgmma.commit_group.sync.aligned;
        wgmma.wait_group.sync.aligned 0;
    """


def check_dot_products(emulator, name, instruction, a, b, c, expected):
    gpu, element = name.split("-")
    records = np.zeros((len(c), 128), np.uint8)
    for offset, values in (0, a.astype(DTYPES[element])), (32, b.astype(DTYPES[element])), (64, c):
        raw = np.ascontiguousarray(values).view(np.uint8).reshape(len(c), -1)
        records[:, offset : offset + raw.shape[1]] = raw
    program = Program(
        FRAGMENTS + multiply(instruction, element) + "st.global.b32 [%outp], %r11;",
        target=CHIPS[gpu],
        grid=len(c),
        block=128 if instruction == "wgmma" else 32,
    )
    output = np.zeros((len(c), program.block), np.uint32)
    actual = program.run(emulator(chip=CHIPS[gpu], exact=1), records, output)
    assert_array_equal(actual, np.broadcast_to(expected.view(np.uint32)[:, None], actual.shape))


@pytest.fixture
def vectors():
    if not os.environ.get("TC_MMA_VECTORS"):
        pytest.skip("TC_MMA_VECTORS does not name the folder of recorded dot products")
    return Path(os.environ["TC_MMA_VECTORS"])


@pytest.mark.parametrize(("name", "instruction"), RUNS)
def test_recorded_results(emulator, vectors, name, instruction):
    rows = np.load(vectors / f"{name}.npy")
    a, b = np.hsplit(rows[:, :-2], 2)
    check_dot_products(emulator, name, instruction, a, b, rows[:, -2], rows[:, -1])


def test_every_recording_is_used(vectors):
    assert {path.stem for path in vectors.glob("*.npy")} == {name for name, _ in RUNS}


@pytest.mark.parametrize(
    ("name", "instruction", "kept_bits"),
    [
        ("v100-f16", "m8n8k4", 23),
        ("a100-f16", "mma", 24),
        ("h100-f16", "mma", 25),
        ("h100-f16", "wgmma", 25),
    ],
)
def test_small_products_are_cut_off(emulator, name, instruction, kept_bits):
    """1 + 4 * 2^-n is a float32, but each product counts only if the chip keeps bit n."""
    n = np.arange(22, 26)
    a = np.full((len(n), 4), 2.0**-12)
    b = np.repeat(2.0 ** (12 - n[:, None]), 4, axis=1)
    expected = np.where(n <= kept_bits, 1 + 4 * 2.0**-n, 1).astype(np.float32)
    check_dot_products(emulator, name, instruction, a, b, np.ones(len(n), np.float32), expected)


@pytest.mark.parametrize(("name", "instruction"), [("a100-tf32", "mma"), ("h100-tf32", "wgmma")])
def test_tf32_operands_are_truncated(emulator, name, instruction):
    a, b = np.array([[1 + 2.0**-9 - 2.0**-23]]), np.ones((1, 1))
    expected = np.float32([1 + 2.0**-10])
    check_dot_products(emulator, name, instruction, a, b, np.zeros(1, np.float32), expected)
