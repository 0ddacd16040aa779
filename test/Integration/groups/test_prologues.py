"""Elementwise ops before a GEMM, and the operand types that they allow."""

import numpy as np
import pytest

from support import primitives, rows, tools
from support.machine_code import assemble_cleanly
from support.programs import Program, names, types

each_chip = pytest.mark.parametrize("chip", ["sm_80", "sm_90a"])
M, N, K = 40, 72, 112


def dequantised(p, shape, dynamic=False):
    """Weights of i8 with a scale for each of their last dimension."""
    body = "%w = arith.sitofp %x0 : i8 to f16\n%y = arith.mulf %w, %x1 : f16"
    weights = p.argument(shape, "i8", dynamic=dynamic)
    return p.generic(body, np.multiply, "f16", weights, p.argument(shape[-1:], "f16"))


def named(p, op, operands, shape, element, array):
    init = p.fill(shape, 0, element)
    text = f"{op} ins({names(operands)} : {types(operands)}) outs({init.name} : {init.type})"
    return p.op(f"{text} -> {init.type}", init.type, array)


def full_bytes(p, *shape):
    return p.argument(shape, "i8", p.random.integers(-128, 128, shape))


def assert_one_gemm(run):
    assert [launch["mma_flops"] > 0 for launch in run.launches] == [True]


@each_chip
@pytest.mark.parametrize("transposed", [False, True])
def test_weights_are_read_once_as_bytes(chip, transposed):
    p = Program()
    w = dequantised(p, (N, K) if transposed else (K, N))
    p.output(p.matmul(p.argument((M, K), "f16"), w, "f32", transposes=(False, transposed)))
    run = p.check(chip)
    assert_one_gemm(run)
    assert run.total("global_bytes_written") == 4 * M * N


@each_chip
@pytest.mark.parametrize(
    "schedule", ["tile = [64, 64, 32]", "tile = [16, 64, 32], swap = true", "split = 3"]
)
def test_the_tail_of_k_is_no_part_of_the_sum(chip, schedule):
    """Past the end, 1 / x is infinite."""
    p = Program()
    body = "%one = arith.constant 1.0 : f16\n%y = arith.divf %one, %x0 : f16"
    a, b = (
        p.generic(body, np.reciprocal, "f16", p.argument(s, "f16", p.random.choice([-1, 2], s)))
        for s in ((M, 104), (104, N))
    )
    p.output(p.matmul(a, b, "f32", attributes=[f"schedule = #tc.schedule<{schedule}>"]))
    assert len(p.check(chip).launches) == (2 if chip == "sm_80" and "split" in schedule else 1)


@each_chip
@pytest.mark.parametrize("precision", ["f32", "tf32"])
def test_a_prologue_of_f32_with_a_dynamic_batch(chip, precision):
    p = Program()
    a = p.argument((2, M, 32), "f32", dynamic=[True, False, False])
    a = p.elementwise("arith.negf", np.negative, a)
    attributes = [f'precision = "{precision}"', "schedule = #tc.schedule<tile = [64, 32, 32]>"]
    b = p.argument((N, 32), "f32")
    p.output(p.matmul(a, b, "f32", transposes=(False, True), attributes=attributes))
    assert_one_gemm(p.check(chip))


@each_chip
@pytest.mark.parametrize(("m", "kernels"), [(16, 1), (8192, 2)])
def test_a_prologue_must_beat_a_pass_of_its_own(chip, m, kernels):
    p = Program()
    x = p.argument((m, 4096), "f16", 0)
    w = p.elementwise("math.exp", np.exp, dequantised(p, (8, 4096)))
    source = str(p).replace("<8x4096", "<4096x4096").split("  return")[0]
    result = f"tensor<{m}x4096xf16>"
    source = source.replace("-> ()", f"-> {result}")
    source += f"%y = tc.matmul {x.name}, {w.name} {{transpose_b}}"
    source += f" : ({x.type}, tensor<4096x4096xf16>) -> {result}\nreturn %y : {result}\n}}"
    assert tools.compile_ptx(source, chip).count("main_elementwise(") == kernels - 1
    assemble_cleanly(source, chip)


@each_chip
@pytest.mark.parametrize(("a", "b"), [("f16", "i8"), ("i8", "bf16"), ("f16", "f32")])
def test_mixed_operands(chip, a, b):
    p = Program()
    x, w = p.argument((M, K), a), p.argument((K, N), b)
    p.output(named(p, "linalg.matmul", [x, w], (M, N), "f32", x.array @ w.array))
    run = p.check(chip, flags=["--check"])
    assert run.launches[-1]["mma_flops"] > 0
    assert "f32" in (a, b) or len(run.launches) == 1


@each_chip
def test_unsigned_operands(chip):
    p = Program()
    x, w = full_bytes(p, M, K), full_bytes(p, K, 80)
    op = "linalg.matmul {cast = #linalg.type_fn<cast_unsigned>}"
    p.output(named(p, op, [x, w], (M, 80), "i32", (x.array % 256) @ (w.array % 256)))
    assert_one_gemm(p.check(chip, flags=["--check"]))


@each_chip
def test_quantized_matmul(chip):
    p = Program()
    x, w = full_bytes(p, M, K), full_bytes(p, K, 80)
    operands = [x, w, p.scalar(-100, "i32"), p.scalar(7, "i32")]
    array = (x.array + 100) @ (w.array - 7)
    p.output(named(p, "linalg.quantized_matmul", operands, (M, 80), "i32", array))
    assert_one_gemm(p.check(chip, flags=["--check"]))


@each_chip
@pytest.mark.parametrize("depthwise", [False, True])
def test_quantized_convolution(chip, depthwise):
    p = Program()
    x = full_bytes(p, 2, 7, 8, 32)
    windows = np.lib.stride_tricks.sliding_window_view(x.array - 3, (3, 2), (1, 2))
    if depthwise:
        op, w = "linalg.depthwise_conv_2d_nhwc_hwc_q", full_bytes(p, 3, 2, 32)
        zero_point, array = (
            p.op("arith.constant 0 : i32", "i32"),
            (windows * w.array.transpose(2, 0, 1)).sum((4, 5)),
        )
    else:
        op, w = "linalg.conv_2d_nhwc_fhwc_q", full_bytes(p, 16, 3, 2, 32)
        zero_point, array = (
            p.scalar(-9, "i32"),
            np.einsum("nhwcyx,fyxc->nhwf", windows, w.array + 9),
        )
    p.output(named(p, op, [x, w, p.scalar(3, "i32"), zero_point], array.shape, "i32", array))
    run = p.check(chip, flags=["--check"])
    # As for any depthwise convolution, a copy first puts the filter's channels in front.
    assert [launch["mma_flops"] > 0 for launch in run.launches] == (
        [False] * 2 if depthwise else [True]
    )


@each_chip
@pytest.mark.parametrize("side", [0, 1])
def test_an_operand_that_repeats_a_scalar_argument(chip, side):
    p = Program()
    operands = [p.argument((32, 32), "f32")] * 2
    type_, scalar = operands[0].type, p.scalar(3)
    operands[side] = p.op(f"tensor.splat {scalar.name} : {type_}", type_, np.full((32, 32), 3))
    p.output(p.matmul(*operands, "f32"))
    p.check(chip)


def test_a_quantized_convolution_of_one_pixel_and_its_sum():
    """The sum is along a size of 1, and must not take the tiles of the zero points' sums."""
    p = Program()
    x, w = full_bytes(p, 1, 2, 2, 40), full_bytes(p, 64, 2, 2, 40)
    zeros = [p.scalar(3, "i32"), p.scalar(-5, "i32")]
    y = primitives.quantized_conv(p, "nhwc_fhwc", x, w, zeros, (1, 1), (1, 1))
    p.output(rows.reduce(p, "addi", p.reshape(y, 1, 64), p.fill([64], 0, "i32"), [0]))
    p.check("sm_80")


@each_chip
@pytest.mark.parametrize("quantised", [(True, True), (False, True), (True, False)])
def test_gated_gemms_keep_their_prologues(chip, quantised):
    p = Program()
    x = p.argument((M, K), "f16")
    weights = [dequantised(p, (N, K)) if each else p.argument((N, K), "f16") for each in quantised]
    gate, up = (p.matmul(x, w, "f32", transposes=(False, True)) for w in weights)
    p.output(p.elementwise("arith.mulf", np.multiply, gate, up))
    assert_one_gemm(p.check(chip))
