"""Elementwise ops on a GEMM become part of its kernel."""

import math
import re

import numpy as np
import pytest

from support import tools
from support.machine_code import assemble_cleanly
from support.programs import ELEMENTS, Program, Value, names, tensor_type, types

each_chip = pytest.mark.parametrize("chip", ["sm_80", "sm_90a"])
M, N, K = 136, 72, 96

GELU = """%half = arith.constant 0.5 : f32
    %one = arith.constant 1.0 : f32
    %root = arith.constant 0.707106781 : f32
    %t0 = arith.mulf %x0, %root : f32
    %t1 = math.erf %t0 : f32
    %t2 = arith.addf %t1, %one : f32
    %t3 = arith.mulf %x0, %half : f32
    %y = arith.mulf %t2, %t3 : f32"""
SILU = """%one = arith.constant 1.0 : f32
    %t0 = arith.negf %x0 : f32
    %t1 = math.exp %t0 : f32
    %t2 = arith.addf %t1, %one : f32
    %y = arith.divf %x0, %t2 : f32"""


def gelu(x):
    return x * (1 + np.vectorize(math.erf)(x / math.sqrt(2))) / 2


def silu(x):
    return x / (1 + np.exp(-x))


def gemm(p, result="f32", element="f16", **options):
    return p.matmul(p.argument((M, K), element), p.argument((K, N), element), result, **options)


def assert_fused(p, run):
    """One launch, which writes each result once."""
    assert len(run.launches) == 1
    size = sum(value.array.size * ELEMENTS[value.element].itemsize for value in p.results)
    assert run.total("global_bytes_written") == size


@each_chip
def test_bias_gelu_and_residual(chip):
    p = Program()
    biased = p.generic(
        "%y = arith.addf %x0, %x1 : f32",
        np.add,
        "f32",
        gemm(p, alpha=1 / 32),
        p.normal((N,), "f32"),
    )
    activated = p.generic(GELU, gelu, "f32", biased)
    p.output(p.elementwise("arith.addf", np.add, activated, p.normal((M, N), "f32")))
    # The accumulators are exact, and the rest is a few f32 roundings of values below 8.
    assert_fused(p, p.check(chip, atol=8 * 2.0**-21))
    assemble_cleanly(str(p), chip)


def large_gelu(k, has_bias):
    """Only its text is of use."""
    p = Program()
    shapes = [(8192, k), (k, 16384), (16384,)][: 2 + has_bias]
    p.arguments = [
        Value(f"%arg{i}", tensor_type(shape, "bf16"), np.zeros(()))
        for i, shape in enumerate(shapes)
    ]
    wide = tensor_type((8192, 16384), "f32")
    text = f"tc.matmul {names(p.arguments)} : ({types(p.arguments)}) -> {wide}"
    sums = p.op(text, wide, np.zeros((1, 1)))
    p.output(p.cast("arith.truncf", p.generic(GELU, gelu, "f32", sums), "bf16"))
    return str(p)


@pytest.mark.parametrize(("k", "has_bias"), [(4096, True), (768, False)])
def test_a_gelu_hides_behind_the_next_tile(k, has_bias):
    source = large_gelu(k, has_bias)
    assert "pingpong = true" in tools.call("tc-opt", source, "--lower-to-tensorcore=stop-after=tc")
    assemble_cleanly(source, "sm_90a")


@each_chip
def test_swiglu(chip):
    p = Program()
    x = p.argument((M, K), "bf16")
    gate, up = (p.matmul(x, p.argument((K, N), "bf16"), "f32", alpha=1 / 32) for _ in "gu")
    p.output(p.elementwise("arith.mulf", np.multiply, p.generic(SILU, silu, "f32", gate), up))
    assert_fused(p, p.check(chip, rtol=2.0**-19))
    assemble_cleanly(str(p), chip)


@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize(
    ("fields", "columns"),
    [
        ("tile = [128, 128, 64]", 256),
        ("tile = [128, 64, 32], warps = [4, 1], pingpong = true", 128),
        ("tile = [64, 64, 64], split = 2", 128),
        ("tile = [64, 128, 64], warps = [4, 2]", 64),
    ],
)
def test_two_products_of_one_a_share_a_wgmma(fields, columns, transposed):
    p = Program()
    x, shape = p.argument((200, 264), "f16"), (136, 264) if transposed else (264, 136)
    how = {"transposes": (False, transposed), "attributes": [f"schedule = #tc.schedule<{fields}>"]}
    gate, up = (p.matmul(x, p.argument(shape, "f16"), "f32", **how) for _ in "gu")
    p.output(p.elementwise("arith.subf", np.subtract, gate, up))
    p.check("sm_90a", sms=2)
    widths = re.findall(r"wgmma.mma_async\S*m64n(\d+)", tools.compile_ptx(str(p), "sm_90a"))
    assert set(widths) == {str(columns)}
    assemble_cleanly(str(p), "sm_90a")


@each_chip
def test_relu_and_cast_on_tensors(chip):
    p = Program()
    d = gemm(p)
    zero = p.op(f"arith.constant dense<0.0> : {d.type}", d.type, np.zeros((M, N)))
    p.output(p.cast("arith.truncf", p.elementwise("arith.maximumf", np.maximum, d, zero), "bf16"))
    assert_fused(p, p.check(chip))


@each_chip
def test_requantisation(chip):
    p = Program()
    a, b = (p.argument(s, "i8", p.random.integers(-128, 128, s)) for s in [(M, K), (N, K)])
    d = p.matmul(a, b, "i32", p.argument((N,), "i32"), transposes=(False, True))
    body = """%low = arith.constant -128.0 : f32
    %high = arith.constant 127.0 : f32
    %t0 = arith.sitofp %x0 : i32 to f32
    %t1 = arith.mulf %t0, %x1 : f32
    %t2 = math.roundeven %t1 : f32
    %t3 = arith.maximumf %t2, %low : f32
    %t4 = arith.minimumf %t3, %high : f32
    %y = arith.fptosi %t4 : f32 to i8"""
    scales = p.argument((N,), "f32", 2.0 ** p.random.integers(-11, -6, N))
    p.output(p.generic(body, lambda x, s: np.clip(np.rint(x * s), -128, 127), "i8", d, scales))
    assert_fused(p, p.check(chip))


@pytest.mark.parametrize("chip", ["sm_89", "sm_90a"])
def test_fp8_with_scales(chip):
    p = Program()
    a, b = p.argument((72, 160), "f8E4M3FN"), p.argument((48, 160), "f8E5M2")
    per_tensor = p.matmul(a, b, "bf16", alpha=p.scalar(0.25), transposes=(False, True))
    per_row = p.generic(
        "%t = arith.mulf %x0, %x1 : f32\n"
        "%u = arith.mulf %t, %x2 : f32\n"
        "%y = arith.truncf %u : f32 to bf16",
        lambda d, rows, columns: d * rows * columns,
        "bf16",
        p.matmul(a, b, "f32", transposes=(False, True)),
        p.argument((72, 1), "f32"),
        p.argument((48,), "f32"),
    )
    p.output(per_tensor, per_row)
    assert len(p.check(chip).launches) == 1


@each_chip
def test_mask(chip):
    p = Program()
    mask = p.argument((M, N), "i1", p.random.integers(0, 2, (M, N)))
    body = "%fill = arith.constant -9.0 : f32\n%y = arith.select %x1, %x0, %fill : f32"
    p.output(p.generic(body, lambda x, keep: np.where(keep, x, -9), "f32", gemm(p), mask))
    assert_fused(p, p.check(chip))


@each_chip
@pytest.mark.parametrize(
    ("shape", "element", "at_run_time"),
    [((M, N), "f32", True), ((N,), "f16", False), ((M, 1), "f32", False), ((), "f16", True)],
)
def test_alpha_beta_and_c(chip, shape, element, at_run_time):
    p = Program()
    alpha, beta = (p.scalar(x) if at_run_time else x for x in (0.5, -2))
    p.output(gemm(p, c=p.argument(shape, element), alpha=alpha, beta=beta))
    assert_fused(p, p.check(chip))


@each_chip
def test_a_narrow_gemm_is_rounded_before_its_epilogue(chip):
    """Fusion must not change the result."""
    p = Program()
    a, b = (p.argument(s, "bf16", p.random.integers(0, 9, s)) for s in [(M, K), (K, N)])
    wide = p.cast("arith.extf", p.matmul(a, b, "bf16"), "f32")
    p.output(p.elementwise("arith.addf", np.add, wide, p.argument((M, N), "f32")))
    assert_fused(p, p.check(chip))


@each_chip
def test_a_gemm_with_two_uses_is_computed_once(chip):
    p = Program()
    d = gemm(p)
    p.output(d, p.elementwise("math.absf", np.abs, d))
    assert len(p.check(chip).launches) == 1
