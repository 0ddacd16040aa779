"""The errors of functions in kernels, in ulps. With -s it prints the table of docs/numerics.md."""

import functools

import ml_dtypes
import numpy as np
import pytest
from definitions import BINARY, EXACT, UNARY, erf, ulps
from scalar_ops import (
    TYPES,
    Result,
    assert_same,
    edge_values,
    evaluate,
    plain,
    random_bits,
    tile,
)

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
ELEMENTS = ["f16", "bf16", "f32", "f64"]


def unary_inputs(element):
    rng = np.random.default_rng(1)
    info = ml_dtypes.finfo(TYPES[element])
    overflow, underflow = np.log(float(info.max)), np.log(float(info.smallest_subnormal))
    parts = [rng.uniform(-limit, limit, 1024) for limit in (1, 2, 7, 30, 1e3, 1e5, 1e10)]
    parts += [rng.uniform(-1, 1, 256) + edge for edge in (overflow, underflow)]
    parts += [1 + sign * np.exp2(-rng.uniform(0, info.nmant, 256)) for sign in (1, -1)]
    # The last two are the f32 and the f64 that lie closest to a multiple of pi/2.
    parts += [np.pi / 2 * rng.integers(1, 100_000, 512), [16367173 * 2.0**72]]
    parts += [[6381956970095103 * 2.0**797]]
    drawn = np.concatenate(parts).astype(TYPES[element])
    return np.concatenate([edge_values(element), drawn, random_bits(rng, element, 4096)])


def binary_inputs(element):
    rng = np.random.default_rng(2)
    edges = [grid.ravel() for grid in np.meshgrid(edge_values(element), edge_values(element))]
    # Powers that span the whole range magnify the logarithm's error the most.
    bases = np.concatenate([rng.uniform(0.5, 2, 4096), np.exp(rng.uniform(-10, 10, 1024))])
    powers = rng.uniform(-1.1, 1.1, 5120) * np.log(float(ml_dtypes.finfo(TYPES[element]).max))
    drawn = [
        np.concatenate([bases, rng.normal(0, 4, 2048)]),
        np.concatenate([powers / np.log(bases), rng.integers(-20, 20, 2048)]),
    ]
    return [
        np.concatenate([edge, values.astype(TYPES[element]), random_bits(rng, element, 4096)])
        for edge, values in zip(edges, drawn, strict=True)
    ]


def check(name, actual, exact, bound, *inputs):
    errors = ulps(actual, exact)
    worst = errors.argmax()
    print(f"\n{name} {actual.dtype}: {errors[worst]:.2f} ulps")
    # A 16-bit result is the f32 one, rounded.
    limit = bound if actual.itemsize > 2 else 0.501
    assert errors[worst] <= limit, [values[worst] for values in (*inputs, actual, exact)]


def widen(values):
    return values.astype(np.float64).astype(EXACT)


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    @functools.cache
    def get(element, arity):
        inputs = [unary_inputs(element)] if arity == 1 else binary_inputs(element)
        results = {op: plain(op, arity, element) for op in (UNARY if arity == 1 else BINARY)}
        chip = "sm_80" if element == "bf16" else "sm_90a"
        return inputs, evaluate(tmp_path_factory.mktemp("math"), chip, inputs, results)

    return get


@pytest.mark.parametrize("op", [*UNARY, *BINARY])
@pytest.mark.parametrize("element", ELEMENTS)
def test_error(outcomes, element, op):
    reference, bound = (UNARY | BINARY)[op]
    inputs, results = outcomes(element, 1 if op in UNARY else 2)
    check(op, results[op], reference(*map(widen, inputs)), bound, *inputs)


@pytest.mark.parametrize("element", ["f32", "f64"])
def test_exact_quotients_and_roots_are_exact(tmp_path, element):
    x, y = np.random.default_rng(3).integers(1, 4096, (2, 4096)).astype(TYPES[element])
    t = tile(element)
    results = {
        "divf": Result(element, f"%r0 = arith.mulf %x, %y : {t}\n%r = arith.divf %r0, %y : {t}"),
        "sqrt": Result(element, f"%r0 = arith.mulf %x, %x : {t}\n%r = math.sqrt %r0 : {t}"),
    }
    for actual in evaluate(tmp_path, "sm_80", [x, y], results).values():
        assert_same(actual, x, x, y)


@pytest.mark.parametrize(("element", "integer"), [("f16", "i8"), ("f32", "i32"), ("f64", "i64")])
def test_integer_powers(tmp_path, element, integer):
    rng = np.random.default_rng(4)
    edges, small = (grid.ravel() for grid in np.meshgrid(edge_values(element), np.arange(-4, 5)))
    # Next to 1, a power matters that the float type cannot hold.
    near_one = 1 + rng.integers(-4, 4, 1024) * float(np.finfo(TYPES[element]).eps)
    x = np.concatenate([edges, rng.normal(0, 2, 1024), near_one, -near_one]).astype(TYPES[element])
    large = random_bits(rng, integer, 2048) >> rng.integers(2, 7, 2048)
    n = np.concatenate([small, rng.integers(-100, 100, 1024), large]).astype(TYPES[integer])
    results = {"n": Result(element, f"%r = math.fpowi %x, %y : {tile(element)}, {tile(integer)}")}
    actual = evaluate(tmp_path, "sm_90a", [x, n], results)["n"]
    check("math.fpowi", actual, np.power(widen(x), n.astype(EXACT)), 3, x, n)


def test_activations_agree_with_their_definitions_to_round_off(tmp_path):
    t = tile("f32")

    def chain(*steps):
        lines = [f"%r{i} = {step} : {t}" for i, step in enumerate(steps)]
        return Result("f32", "\n".join(lines).replace(f"%r{len(steps) - 1} =", "%r ="))

    def constant(value):
        return f"arith.constant dense<{value:.9f}>"

    results = {
        "silu": chain(
            constant(1),
            "arith.negf %x",
            "math.exp %r1",
            "arith.addf %r0, %r2",
            "arith.divf %x, %r3",
        ),
        "gelu": chain(
            *(constant(2**0.5), "arith.divf %x, %r0", "math.erf %r1", constant(0.5)),
            *("math.fma %r2, %r3, %r3", "arith.mulf %x, %r4"),
        ),
    }
    x = np.linspace(-12, 12, 4096, dtype=np.float32)
    actual, exact = evaluate(tmp_path, "sm_90a", [x], results), widen(x)
    check("silu", actual["silu"], exact / (1 + np.exp(-exact)), 4, x)
    gelu = exact * (1 + erf(exact / np.sqrt(EXACT(2)))) / 2
    assert (np.abs(actual["gelu"] - gelu) <= np.abs(exact) * 2.0**-23).all()


def test_the_shorter_erf_of_a_narrow_result(tmp_path):
    """The result is the small difference from the exact value, which shows all 24 bits."""
    t, narrow = tile("f32"), tile("bf16")
    x = np.concatenate([unary_inputs("f32"), np.linspace(-4.2, 4.2, 8192, dtype=np.float32)])
    exact = erf(widen(x))
    minus = -np.nan_to_num(exact).astype(np.float32)
    steps = f"%e = math.erf %x : {t}\n%d = arith.addf %e, %y : {t}\n"
    results = {"error": Result("bf16", f"{steps}%r = arith.truncf %d : {t} to {narrow}")}
    error = evaluate(tmp_path, "sm_90a", [x, minus], results)["error"].astype(np.float32)
    actual = np.copysign(error - minus, x)
    check("math.erf", actual, exact, 6, x)
    assert np.nanmax(np.abs(actual)) == 1 and (np.abs(actual[np.abs(x) > 4]) == 1).all()
