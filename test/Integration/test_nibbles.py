"""Tensors of i4, which lie two to a byte in device memory."""

import itertools

import numpy as np
import pytest

from support import tools
from support.convolutions import conv
from support.machine_code import assemble_cleanly, count
from support.programs import Program

K_MAJOR = (False, True)


def nibbles(p, shape, dynamic=False):
    return p.argument(shape, "i4", p.random.integers(-8, 8, shape), dynamic)


def gemm(m, n, k, transposes=K_MAJOR, dynamic=False):
    p = Program()
    a = nibbles(p, (k, m) if transposes[0] else (m, k), dynamic)
    b = nibbles(p, (n, k) if transposes[1] else (k, n), dynamic)
    p.output(p.matmul(a, b, "i32", transposes=transposes))
    return p


@pytest.mark.parametrize("chip", ["sm_75", "sm_80", "sm_86", "sm_89"])
def test_packed_operands_are_read_as_they_are(chip):
    p = gemm(64, 64, 1024)
    p.lines[0] = p.lines[0].replace("{", "{schedule = #tc.schedule<tile = [64, 64, 64]>, ", 1)
    (launch,) = p.check(chip).launches
    assert launch["global_bytes_read"] == 2 * 64 * 1024 // 2
    assert launch["mma_flops"] == 2 * 64 * 64 * 1024


@pytest.mark.parametrize("transposes", list(itertools.product((False, True), repeat=2)))
@pytest.mark.parametrize(("chip", "size"), [("sm_75", (33, 45, 131)), ("sm_80", (72, 40, 130))])
def test_transposes(chip, size, transposes):
    gemm(*size, transposes).check(chip)


@pytest.mark.parametrize("k", [0, 1, 70])
def test_dynamic_sizes(k):
    gemm(5, 7, k, (False, False), dynamic=True).check("sm_80")


def test_batches_slices_and_c():
    """One view starts in the middle of a byte, and the other does not."""
    p = Program()
    a = p.extract(nibbles(p, (3, 20, 70)), slice(None), slice(2, 19), slice(1, 65))
    b = p.extract(nibbles(p, (30, 70)), slice(1, 30, 2), slice(6, 70))
    p.output(p.matmul(a, b, "i32", nibbles(p, (15,)), alpha=3, beta=-2, transposes=K_MAJOR))
    p.check("sm_75")


def test_a_chain_narrows_its_intermediate():
    p = Program()
    hidden = p.matmul(nibbles(p, (24, 64)), nibbles(p, (33, 64)), "i32", transposes=K_MAJOR)
    wrap = "%y = arith.trunci %x0 : i32 to i4"
    narrow = p.generic(wrap, lambda x: (x + 8) % 16 - 8, "i4", hidden)
    p.output(p.matmul(narrow, nibbles(p, (33, 16)), "i32"))
    p.check("sm_80")


def test_linalg():
    p = Program()
    a, b = nibbles(p, (20, 64)), nibbles(p, (64, 24))
    p.output(p.contract("linalg.matmul", "ik,kj->ij", a, b, p.fill((20, 24), 0, "i32")))
    assert ".s4.s4" in tools.compile_ptx(str(p), "sm_80")
    p.check("sm_80")


@pytest.mark.parametrize(("channels", "groups"), [(64, 1), (3, 1), (2, 4), (1, 8)])
def test_convolution(channels, groups):
    p = Program()
    x, w = nibbles(p, (2, 7, 6, channels * groups)), nibbles(p, (8, 3, 3, channels))
    p.output(conv(p, x, w, "i32", padding=1, groups=groups))
    p.check("sm_75")


@pytest.mark.parametrize("chip", ["sm_70", "sm_90a"])
def test_chips_without_the_format(chip):
    """They still take i4 as storage."""
    refusal = f"2:.*{chip} has no Tensor Cores for i4.* sm_75, sm_80, sm_86, sm_89 and any from"
    with pytest.raises(tools.ToolError, match=refusal):
        tools.compile_ptx(str(gemm(8, 8, 8)), chip)
    p = Program()
    weights = p.cast("arith.sitofp", nibbles(p, (33, 17)), "f16")
    p.output(p.matmul(p.argument((9, 33), "f16"), weights, "f32"))
    p.check(chip)


def test_results_are_refused():
    p = Program()
    p.output(p.cast("arith.trunci", p.argument((4,), "i8"), "i4"))
    with pytest.raises(tools.ToolError, match="cannot return a tensor of i4"):
        tools.compile_ptx(str(p), "sm_80")


def test_a_gather():
    p = Program()
    table = nibbles(p, (9,))
    body = f"""%i = arith.index_cast %x0 : i32 to index
      %narrow = tensor.extract {table.name}[%i] : {table.type}
      %y = arith.extsi %narrow : i4 to i8"""
    p.output(p.generic(body, table.array.take, "i8", p.argument((5,), "i32", [8, 0, 3, 3, 4])))
    p.check("sm_80")


def test_int8_files_and_check():
    source = str(gemm(8, 8, 64))
    a = np.arange(512).reshape(8, 64).astype(np.int8) % 16 - 8
    run = tools.run(source, "sm_80", [a, a], "--check")
    np.testing.assert_array_equal(run.results[0], a.astype(int) @ a.T.astype(int))
    with pytest.raises(tools.ToolError, match=r"the value 8 at \[0, 15\] does not fit i4"):
        tools.run(source, "sm_80", [a + 1, a])


@pytest.mark.parametrize(("chip", "opcode"), [("sm_75", "8832"), ("sm_80", "16864")])
def test_machine_code(chip, opcode):
    a, d = "tensor<4096x4096xi4>", "tensor<4096x4096xi32>"
    source = f"""func.func @large(%a: {a}, %b: {a}) -> {d} {{
      %d = tc.matmul %a, %b {{transpose_b}} : ({a}, {a}) -> {d}
      return %d : {d}
    }}"""
    loop = assemble_cleanly(source, chip).shortest_loop("IMMA")
    assert count(loop, rf"IMMA\.{opcode}\.S4\.S4") == count(loop, "IMMA") >= len(loop) / 2.5
