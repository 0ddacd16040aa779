"""The scalar ops whose results in kernels are defined to the bit."""

import ml_dtypes
import numpy as np
import pytest
from definitions import FLOAT_OPS, integer_ops, rounded, toward_zero
from scalar_ops import (
    TYPES,
    Result,
    assert_same,
    cast,
    edge_values,
    evaluate,
    plain,
    predicate,
    random_bits,
    tile,
)

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
FLOATS = [name for name in TYPES if not name.startswith("i")]
INTEGERS = [name for name in TYPES if name.startswith("i")]
# The two differ in their instructions for bf16 and fp8.
on_both_chips = pytest.mark.parametrize("chip", ["sm_80", "sm_90a"])


@on_both_chips
@pytest.mark.parametrize("element", FLOATS)
def test_floats(tmp_path, chip, element):
    rng = np.random.default_rng(5)
    edges = edge_values(element)
    inputs = [
        np.concatenate(
            [
                grid.ravel(),
                rng.normal(0, 8, 512).astype(edges.dtype),
                random_bits(rng, element, 512),
            ]
        )
        for grid in np.meshgrid(edges, edges)
    ]
    inputs.append(rng.permutation(inputs[0]))
    x, y, z = (values.astype(np.float64) for values in inputs)
    tiny, t = float(ml_dtypes.finfo(edges.dtype).tiny), tile(element)
    tests = {
        f"math.isnan %x : {t}": np.isnan(x),
        f"math.isinf %x : {t}": np.isinf(x),
        f"math.isfinite %x : {t}": np.isfinite(x),
        f"math.isnormal %x : {t}": np.isfinite(x) & (np.abs(x) >= tiny),
        f"arith.cmpf olt, %x, %y : {t}": x < y,
        f"arith.cmpf une, %x, %y : {t}": x != y,
    }
    results = {op: plain(op, arity, element) for op, (arity, _) in FLOAT_OPS.items()}
    results["math.clampf"] = Result(element, f"%r = math.clampf %x to [%y, %z] : {t}")
    results["mulf"] = plain("arith.mulf", 2, element)
    results["select"] = Result(
        element,
        f"%r0 = arith.cmpf olt, %x, %y : {t}\n%r = arith.select %r0, %y, %z : {tile('i1')}, {t}",
    )
    actual = evaluate(tmp_path, chip, inputs, results | {code: predicate(code) for code in tests})

    for op, (arity, reference) in FLOAT_OPS.items():
        # The sign of a NaN is not defined, so neither is a copy of it.
        known = ~np.isnan(y) | (op != "math.copysign")
        expected = rounded(reference(*(x, y, z)[:arity]), element)
        assert_same(
            actual[op][known], expected[known], x[known], y[known], np.full(known.sum(), op)
        )
    assert_same(actual["mulf"], rounded(x * y, element), x, y)
    assert_same(actual["select"], np.where(x < y, y, z), x, y)
    for code, expected in tests.items():
        assert_same(actual[code], expected, x, np.full(len(x), code))


def float_inputs(element):
    """Every value of a narrow type. For a wide one, the ties of narrow types and their sides."""
    dtype = np.dtype(TYPES[element])
    if dtype.itemsize <= 2:
        return np.arange(256**dtype.itemsize).astype(f"u{dtype.itemsize}").view(dtype)
    rng = np.random.default_rng(6)
    parts = [edge_values(element), random_bits(rng, element, 1024), rng.normal(0, 200, 1024)]
    for bits, limit in ((2, 18), (3, 12), (7, 66), (10, 26)):
        odd = rng.integers(-(2 << bits), 2 << bits, 512) * 2 + 1
        ties = np.ldexp(odd / (2 << bits), rng.integers(-limit, limit, 512)).astype(dtype)
        parts += [ties, np.nextafter(ties, dtype.type(0)), np.nextafter(ties, 2 * ties)]
    limits = np.exp2([7, 8, 15, 16, 31, 32, 63, 64])
    return np.concatenate([*parts, limits, -limits, limits - 1]).astype(dtype)


@on_both_chips
@pytest.mark.parametrize("source", FLOATS)
def test_casts_from_floats(tmp_path, chip, source):
    x = float_inputs(source)
    results = {}
    for target in FLOATS:
        if growth := np.dtype(TYPES[target]).itemsize - x.itemsize:
            results[target] = cast("arith.extf" if growth > 0 else "arith.truncf", source, target)
    for target in INTEGERS:
        results |= {
            (op, target): cast(op, source, target) for op in ("arith.fptosi", "arith.fptoui")
        }

    exact = x.astype(np.float64).astype(np.longdouble)
    for name, actual in evaluate(tmp_path, chip, [x], results).items():
        if name in FLOATS:
            assert_same(actual, rounded(exact, name), x, np.full(len(x), name))
            continue
        dtype = actual.dtype if name[0] == "arith.fptosi" else np.dtype(f"u{actual.itemsize}")
        low, high = np.array([np.iinfo(dtype).min, np.iinfo(dtype).max], dtype).astype(exact.dtype)
        expected = np.clip(np.nan_to_num(exact), low, high).astype(dtype).view(actual.dtype)
        assert_same(actual, expected, x)


def integer_inputs(element, seed):
    rng = np.random.default_rng(seed)
    bits = np.iinfo(TYPES[element]).bits
    # Just above a tie of bf16, which a detour through f32 would round twice.
    tie = (257 << bits - 10) + 1 if bits > 16 else 5
    edges = np.array([0, 1, -1, 2, -2, 3, tie, -(2 ** (bits - 1)), 2 ** (bits - 1) - 1])
    drawn = random_bits(rng, element, 4096) >> rng.integers(0, bits, 4096)
    return np.concatenate([np.meshgrid(edges, edges)[seed % 2].ravel(), drawn]).astype(
        TYPES[element]
    )


@on_both_chips
@pytest.mark.parametrize("source", INTEGERS)
def test_casts_from_integers(tmp_path, chip, source):
    x = integer_inputs(source, 7)
    meanings = {"arith.sitofp": x, "arith.uitofp": x.view(f"u{x.itemsize}")}
    results = {(op, target): cast(op, source, target) for op in meanings for target in FLOATS}
    for (op, target), actual in evaluate(tmp_path, chip, [x], results).items():
        assert_same(actual, rounded(meanings[op], target), x, np.full(len(x), f"{op} {target}"))


@pytest.mark.parametrize("element", FLOATS)
def test_booleans_become_floats(tmp_path, element):
    x = np.arange(4, dtype=np.int8)
    bit = f"%r0 = arith.trunci %x : {tile('i8')} to {tile('i1')}\n"
    results = {
        op: Result(element, f"{bit}%r = arith.{op} %r0 : {tile('i1')} to {tile(element)}")
        for op in ("uitofp", "sitofp")
    }
    actual = evaluate(tmp_path, "sm_80", [x], results)
    assert_same(actual["uitofp"], x % 2)
    assert_same(actual["sitofp"], -(x % 2))


@pytest.mark.parametrize("element", INTEGERS)
def test_integers(tmp_path, element):
    x, y = integer_inputs(element, 8), integer_inputs(element, 9)
    bits = 8 * x.itemsize
    wrap = 2**bits
    unary, binary = integer_ops(bits)
    t = tile(element)
    others = {
        f"%r0, %r = arith.mulsi_extended %x, %y : {t}": lambda a, b: a * b >> bits,
        f"%r0 = arith.constant dense<7> : {t}\n%r = arith.divsi %x, %r0 : {t}": (
            lambda a, _: toward_zero(a, 7)
        ),
    }
    results = {op: plain(op, 1 if op in unary else 2, element) for op in unary | binary}
    results |= {code: Result(element, code) for code in others}
    actual = evaluate(tmp_path, "sm_80", [x, y], results)

    # The kernel also meets the quotients that are not defined, and must survive them.
    for op, reference in (unary | binary | others).items():
        exact = [reference(a, b) for a, b in zip(x.tolist(), y.tolist(), strict=True)]
        known = np.array([value is not None for value in exact])
        expected = np.array([n % wrap for n in exact if n is not None], f"u{x.itemsize}")
        assert_same(
            actual[op][known], expected.view(x.dtype), x[known], y[known], np.full(known.sum(), op)
        )
