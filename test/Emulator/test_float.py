"""Floating-point instructions, against exact rational arithmetic rounded once."""

import math
import operator
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest
from elementwise import COUNT, evaluate, integers, with_edges
from numpy.testing import assert_allclose, assert_array_equal

from support.arrays import DTYPES

ROUNDINGS = {"rn": round, "rz": math.trunc, "rm": math.floor, "rp": math.ceil}

# Operands include infinities and NaN on purpose.
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def floats(element, position):
    """Edge cases, any bit patterns, moderate values, and ties of the narrower types."""
    dtype, rng = DTYPES[element], np.random.default_rng(position)
    info = ml_dtypes.finfo(dtype)
    values = np.frombuffer(rng.bytes(COUNT * dtype.itemsize), dtype).copy()
    values[140:200] = rng.normal(size=60) * 2.0 ** rng.integers(-20, 18, 60)
    ties = 1 + rng.choice([1, 3, 5], 40) * 2.0 ** -rng.choice([3, 4, 8, 11, 24], 40)
    values[200:240] = ties * rng.choice([-1, 1], 40)
    values[240:] = np.arange(-8, 8) + 0.5
    edges = [
        0.0,
        -0.0,
        1,
        -1,
        np.inf,
        -np.inf,
        np.nan,
        info.max,
        info.tiny,
        -info.smallest_subnormal,
    ]
    return with_edges(values, np.array(edges, dtype), position)


def operands_of(element, count):
    return [floats(element, position) for position in range(count)]


def rounded(exact, element, mode):
    """The nonzero rational `exact` in the type `element`, as a Python float."""
    info, magnitude = ml_dtypes.finfo(DTYPES[element]), abs(exact)
    exponent = magnitude.numerator.bit_length() - magnitude.denominator.bit_length()
    exponent -= Fraction(2) ** exponent > magnitude
    unit = Fraction(2) ** (max(exponent, info.minexp) - info.nmant)
    result = abs(ROUNDINGS[mode](exact / unit) * unit)
    if result > float(info.max):
        overflows = mode in ("rn", "rp" if exact > 0 else "rm")
        result = math.inf if overflows else float(info.max)
    return float(result) if exact > 0 else -float(result)


def correctly_rounded(function, element, mode, *operands):
    results = []
    for row in zip(*(operand.astype(np.float64) for operand in operands), strict=True):
        if function is fma and np.isfinite(row[:2]).all() and not np.isfinite(row[2]):
            results.append(row[2])
        elif not np.isfinite(row).all() or (function is operator.truediv and row[1] == 0):
            results.append(function(*row))
        elif exact := function(*map(Fraction, row)):
            results.append(rounded(exact, element, mode))
        elif mode == "rm" and function in (operator.add, operator.sub, fma):
            # A sum that is exactly zero takes its sign from the rounding direction.
            mirrored = (-row[0], row[1], -row[2]) if function is fma else (-row[0], -row[1])
            results.append(-function(*mirrored))
        else:
            results.append(function(*row))
    return np.array(results)


def assert_same(actual, expected):
    """Equal, with the same sign on zeros; any NaN matches any other."""
    actual, expected = actual.astype(np.float64), expected.astype(np.float64)
    assert_array_equal(actual, expected)
    assert_array_equal(np.signbit(actual[actual == 0]), np.signbit(expected[actual == 0]))


def fma(a, b, c):
    return a * b + c


ARITHMETIC = {"add": operator.add, "sub": operator.sub, "mul": operator.mul, "fma": fma}


@pytest.mark.parametrize("name", ARITHMETIC)
@pytest.mark.parametrize(
    ("element", "mode"),
    [("f16", "rn"), ("bf16", "rn"), ("f64", "rn"), *(("f32", mode) for mode in ROUNDINGS)],
)
def test_arithmetic(device, name, element, mode):
    operands = operands_of(element, 3 if name == "fma" else 2)
    actual = evaluate(device, f"{name}.{mode}.{element}", element, *operands)
    assert_same(actual, correctly_rounded(ARITHMETIC[name], element, mode, *operands))


@pytest.mark.parametrize("element", ["f16", "bf16", "f32", "f64"])
def test_fma_rounds_once(device, element):
    a, b = (
        np.random.default_rng(seed).normal(size=COUNT).astype(DTYPES[element]) for seed in (0, 1)
    )
    expected = correctly_rounded(fma, element, "rn", a, b, -(a * b))
    assert expected.any()
    assert_same(evaluate(device, f"fma.rn.{element}", element, a, b, -(a * b)), expected)


def pairs(low, high):
    return np.stack([low, high], 1).view(f"u{2 * low.itemsize}").ravel()


@pytest.mark.parametrize("name", ARITHMETIC)
@pytest.mark.parametrize("element", ["f16", "bf16"])
def test_packed_arithmetic(device, name, element):
    operands = operands_of(element, 3 if name == "fma" else 2)
    packed = [pairs(operand, operand[::-1]) for operand in operands]
    actual = evaluate(device, f"{name}.rn.{element}x2", "b32", *packed).view(DTYPES[element])
    expected = correctly_rounded(ARITHMETIC[name], element, "rn", *operands)
    assert_same(actual[::2], expected)
    assert_same(actual[1::2], expected[::-1])


@pytest.mark.parametrize("element", ["f32", "f64"])
def test_division_and_roots(device, element):
    a, b = operands_of(element, 2)
    assert_same(
        evaluate(device, f"div.rn.{element}", element, a, b),
        correctly_rounded(operator.truediv, element, "rn", a, b),
    )
    assert_same(evaluate(device, f"rcp.rn.{element}", element, b), 1 / b)
    assert_same(evaluate(device, f"sqrt.rn.{element}", element, b), np.sqrt(b))


@pytest.mark.parametrize("element", ["f16", "bf16", "f32", "f64"])
def test_signs_and_extremes(device, element):
    a, b = operands_of(element, 2)
    x, y = a.astype(np.float64), b.astype(np.float64)
    assert_same(evaluate(device, f"neg.{element}", element, b), -y)
    assert_same(evaluate(device, f"abs.{element}", element, b), abs(y))
    # A NaN loses to a number, and -0 is less than +0.
    low = np.where(x == y, np.where(np.signbit(x), x, y), np.fmin(x, y))
    high = np.where(x == y, np.where(np.signbit(x), y, x), np.fmax(x, y))
    for name, expected in ("min", low), ("max", high):
        assert_same(evaluate(device, f"{name}.{element}", element, a, b), expected)
        if element != "f64":
            with_nan = np.where(np.isnan(x) | np.isnan(y), np.nan, expected)
            assert_same(evaluate(device, f"{name}.NaN.{element}", element, a, b), with_nan)


@pytest.mark.parametrize("element", ["f16", "f32", "f64"])
def test_comparisons(device, element):
    a, b = operands_of(element, 2)
    unordered = np.isnan(a) | np.isnan(b)
    tests = {"nan": unordered, "num": ~unordered}
    for name in "eq", "ne", "lt", "le", "gt", "ge":
        tests[name] = getattr(operator, name)(a, b) & ~unordered
        tests[name + "u"] = tests[name] | unordered
    for name, expected in tests.items():
        line = f"setp.{name}.{element} %p0, $1, $2; selp.u32 $0, 1, 0, %p0"
        assert_array_equal(evaluate(device, line, "u32", a, b), expected, name)


def test_flush_and_saturate(device):
    def flushed(x):
        return np.where(abs(x) < np.finfo(np.float32).tiny, np.copysign(0, x), x)

    a, b = operands_of("f32", 2)
    assert_same(evaluate(device, "mul.rn.ftz.f32", "f32", a, b), flushed(flushed(a) * flushed(b)))
    assert_array_equal(
        evaluate(device, "add.rn.sat.f32", "f32", a, b), np.nan_to_num(np.clip(a + b, 0, 1))
    )


@pytest.mark.parametrize("mode", ROUNDINGS)
@pytest.mark.parametrize(
    ("result", "source"), [("f16", "f32"), ("bf16", "f32"), ("f32", "f64"), ("f16", "f64")]
)
def test_narrowing(device, result, source, mode):
    a = floats(source, 1)
    actual = evaluate(device, f"cvt.{mode}.{result}.{source}", result, a)
    assert_same(actual, correctly_rounded(operator.pos, result, mode, a))


@pytest.mark.parametrize(
    ("result", "source"), [("f32", "f16"), ("f32", "bf16"), ("f64", "f32"), ("f64", "f16")]
)
def test_widening(device, result, source):
    a = floats(source, 1)
    assert_same(evaluate(device, f"cvt.{result}.{source}", result, a), a)


@pytest.mark.parametrize("element", ["f16", "bf16", "e4m3", "e5m2"])
@pytest.mark.parametrize("relu", ["", ".relu"])
def test_packing_puts_the_first_operand_high(device, element, relu):
    a, b = operands_of("f32", 2)
    is_fp8, dtype = element.startswith("e"), DTYPES[element]
    opcode = f"cvt.rn{'.satfinite' * is_fp8}{relu}.{element}x2.f32"
    actual = evaluate(device, opcode, f"b{16 * dtype.itemsize}", a, b).view(dtype)
    limit = float(ml_dtypes.finfo(dtype).max) if is_fp8 else np.inf
    for half, operand in (actual[1::2], a), (actual[::2], b):
        expected = np.clip(operand, 0 if relu else -limit, limit).astype(dtype)
        assert_array_equal(half.astype(np.float64), expected.astype(np.float64))


@pytest.mark.parametrize("element", ["e4m3", "e5m2"])
def test_every_fp8_value_widens(device, element):
    codes = np.arange(COUNT, dtype=np.uint8)
    packed = pairs(codes, codes[::-1])
    actual = evaluate(device, f"cvt.rn.f16x2.{element}x2", "b32", packed)
    assert_same(actual.view(np.float16), packed.view(DTYPES[element]))


def test_tf32_rounds_ties_away_from_zero(device):
    a = floats("f32", 1)
    a[np.isnan(a)] = 1
    actual = evaluate(device, "cvt.rna.tf32.f32", "b32", a)
    assert_array_equal(actual >> 13, (a.view(np.uint32) + 0x1000) >> 13)


@pytest.mark.parametrize("mode", ROUNDINGS)
@pytest.mark.parametrize("source", ["f32", "f64"])
def test_to_integer_saturates(device, source, mode):
    a = floats(source, 1)
    a[np.isnan(a)] = 2.0**31
    whole = {"rn": np.rint, "rz": np.trunc, "rm": np.floor, "rp": np.ceil}[mode](a)
    assert_same(evaluate(device, f"cvt.{mode}i.{source}.{source}", source, a), whole)
    for result in "s16", "s32", "u32", "s64", "u64":
        info = np.iinfo(DTYPES[result])
        expected = [int(min(max(x, int(info.min)), int(info.max))) for x in whole.tolist()]
        assert evaluate(device, f"cvt.{mode}i.{result}.{source}", result, a).tolist() == expected


def test_nan_becomes_integer_zero(device):
    assert not evaluate(device, "cvt.rzi.s32.f32", "s32", np.full(COUNT, np.nan, np.float32)).any()


@pytest.mark.parametrize("mode", ROUNDINGS)
@pytest.mark.parametrize("source", ["s32", "u32", "s64", "u64"])
def test_from_integer(device, source, mode):
    a = integers(source, 1)
    for result in "f16", "f32", "f64":
        expected = [rounded(Fraction(x), result, mode) if x else 0 for x in a.tolist()]
        assert_same(
            evaluate(device, f"cvt.{mode}.{result}.{source}", result, a), np.array(expected)
        )


# The bounds are the manual's, rounded up to a power of two.
@pytest.mark.parametrize(
    ("opcode", "function", "rtol", "atol"),
    [
        ("ex2.approx.ftz", np.exp2, 2.0**-22, 0),
        ("lg2.approx", np.log2, 2.0**-22, 2.0**-22),
        ("sin.approx", np.sin, 0, 2.0**-20),
        ("cos.approx", np.cos, 0, 2.0**-20),
        ("tanh.approx", np.tanh, 2.0**-11, 0),
        ("rcp.approx", np.reciprocal, 2.0**-23, 0),
        ("sqrt.approx", np.sqrt, 2.0**-23, 0),
        ("rsqrt.approx", lambda x: x**-0.5, 2.0**-22, 0),
    ],
)
def test_approximations(device, opcode, function, rtol, atol):
    a = np.linspace(0.01, 3, COUNT, dtype=np.float32)
    assert_allclose(
        evaluate(device, opcode + ".f32", "f32", a), function(a.astype(np.float64)), rtol, atol
    )
