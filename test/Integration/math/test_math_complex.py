"""The ops of the complex dialect, against NumPy in extended precision. -s prints their errors."""

import numpy as np
import pytest
from sweep import Node, arguments, constant, observe

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
EXACT = np.clongdouble


def join(re, im):
    result = np.empty(np.broadcast(re, im).shape, EXACT)
    result.real, result.imag = re, im
    return result


def number(re, im):
    type_ = f"complex<{re.element}>"
    return Node(type_, f"complex.create {{0}}, {{1}} : {type_}", (re, im))


def apply(name, *operands):
    type_ = operands[0].element
    result = type_[8:-1] if name in ("re", "im", "abs", "angle") else type_
    slots = ", ".join(["{0}", "{1}"][: len(operands)])
    return Node(result, f"complex.{name} {slots} : {type_}", operands)


def evaluate(expressions, element, values):
    """Each expression as a complex array, with x along its rows and y along its columns."""
    zero = constant(0, element)
    parts = {
        name: (apply("re", z), apply("im", z)) if z.element != element else (z, zero)
        for name, z in expressions.items()
    }
    cases = list(dict.fromkeys(part for pair in parts.values() for part in pair))
    seen = observe(cases, element, values, "sm_90a")
    return {name: join(seen[re], seen[im]) for name, (re, im) in parts.items()}


def expm1(z):
    return np.where(abs(z) < 1, 2 * np.sinh(z / 2) * np.exp(z / 2), np.exp(z) - 1)


def log1p(z):
    return np.where(abs(z) < 0.5, 2 * np.arctanh(z / (2 + z)), np.log(join(z.real + 1, z.imag)))


def atan2(y, x):
    u, v = join(x.real - y.imag, x.imag + y.real), join(x.real + y.imag, x.imag - y.real)
    return -1j * np.log(u / np.sqrt(u * v))


# The reference, and the largest error in epsilons of the result's modulus.
UNARY = {
    "abs": (np.abs, 2),
    "angle": (np.angle, 3),
    "sign": (np.sign, 2),
    "sqrt": (np.sqrt, 2),
    "rsqrt": (lambda z: 1 / np.sqrt(z), 4),
    "log": (np.log, 3),
    "log1p": (log1p, 3),
    "exp": (np.exp, 6),
    "expm1": (expm1, 6),
    "sin": (np.sin, 6),
    "cos": (np.cos, 6),
    "tan": (np.tan, 8),
    "tanh": (np.tanh, 8),
}


def finite_values(element):
    """Near the ends of the range, of the exponential's range, the poles and the unit circle."""
    info = np.finfo(element.replace("f", "float"))
    most, limit = float(info.max), np.log(float(info.max))
    sizes = [float(info.tiny), most**-0.6, 1e-6, 1e-3, 0.3, 0.6, 0.8, 1, 1 + float(info.eps)]
    sizes += [np.pi / 2, np.pi, 7, 19, limit / 2 + 1, limit - 1, limit + 0.5, 1.5 * limit]
    sizes += [most**0.45, most**0.6, most * 0.9]
    return np.array([*sizes, *np.negative(sizes)]).astype(info.dtype).astype(float), info


def check_error(name, actual, exact, info, bound):
    """A part that overflows must be that infinity. The others are held to the bound."""
    exact = exact.astype(EXACT)
    size = np.maximum(np.minimum(abs(exact), info.max), info.tiny) * float(info.eps)
    error = np.zeros(exact.shape)
    for got, right in ((actual.real, exact.real), (actual.imag, exact.imag)):
        got, right = (np.clip(part, -float(info.max), float(info.max)) for part in (got, right))
        error = np.maximum(error, np.where(np.isnan(right), 0, abs(got - right) / size))
    print(f"\ncomplex.{name} {info.dtype}: {np.max(error / bound * np.min(bound)):.2f} epsilons")
    wrong = ~(error <= bound)
    assert not wrong.any(), (name, np.argwhere(wrong)[:3], actual[wrong][:3], exact[wrong][:3])


@pytest.mark.parametrize("element", ["f16", "f32", "f64"])
def test_errors(element):
    values, info = finite_values(element)
    x, y = arguments(element)
    z, w = number(x, y), number(y, constant(0.75, element))
    power = Node(
        z.element, f"complex.powi {{0}}, {{1}} : {z.element}, i32", (z, constant(-3, "i32"))
    )
    expressions = {name: apply(name, z) for name in UNARY} | {
        "div": apply("div", z, w),
        "div by z": apply("div", w, z),
        "div alike": apply("div", z, number(y, x)),
        "pow": apply("pow", z, number(constant(0.5, element), constant(-0.25, element))),
        "powi": power,
        "atan2": apply("atan2", z, number(constant(2, element), constant(0.75, element))),
    }
    actual = evaluate(expressions, element, values)

    z, w = join(values[:, None], values), join(values, 0.75)
    expected = {name: (define(z), bound) for name, (define, bound) in UNARY.items()} | {
        "div": (z / w, 3),
        "div by z": (w / z, 3),
        "div alike": (z / z.T, 3),
        # The exponential magnifies the error of its argument.
        "pow": (z ** (0.5 - 0.25j), 6 + 2 * abs(np.log(z))),
        "powi": (z**-3, 6 + 6 * abs(np.log(z))),
    }
    for name, (exact, bound) in expected.items():
        got = actual[name]
        if name == "powi":
            # Beside a modulus that overflows, the error can exceed the smaller part.
            overflows = abs(exact) / 2 > info.max
            assert np.isinf(got[overflows]).all()
            got, exact = (np.where(overflows, 0, each) for each in (got, exact))
        check_error(name, got, exact, info, bound if info.bits > 16 else 0.51)
    # Its error is absolute, and on the cut at ±π either sign is right. So is either root,
    # where x² + y² is within one rounding of the negative axis.
    exact, square = atan2(z, join(2, 0.75)), z**2 + join(2, 0.75) ** 2
    turn = np.exp(1j * (actual["atan2"] - exact))
    on_cut = abs(square.imag) < -square.real * float(info.eps)
    error = np.where(on_cut, np.minimum(abs(turn - 1), abs(turn + 1)), abs(turn - 1))
    assert (error <= 4 * float(info.eps) * np.maximum(abs(exact), 1)).all()


SPECIALS = [0.0, -0.0, 1.0, -2.0, 1e30, np.inf, -np.inf, np.nan]


def assert_same_kind(name, actual, expected, z):
    """Next to a NaN or an infinite operand, C leaves the signs of some results open."""
    for got, right in ((actual.real, expected.real), (actual.imag, expected.imag)):
        is_open = np.isnan(z) | (np.isinf(z) & (np.isnan(expected) | (right == 0)))
        got, right = (
            np.where(is_open, abs(part), part).astype(np.float32) for part in (got, right)
        )
        wrong = ~np.isclose(got, right, rtol=1e-5, atol=1e-44, equal_nan=True)
        wrong |= (right == 0) & (np.signbit(got) != np.signbit(right))
        assert not wrong.any(), (name, z[wrong], actual[wrong], expected[wrong])


def test_zeros_infinities_and_nans():
    values = np.float32(SPECIALS).astype(float)
    z = number(*arguments("f32"))
    zero, one, other = (
        number(constant(a, "f32"), constant(b, "f32")) for a, b in ((0, 0), (1, 0), (3, 4))
    )
    names = ["abs", "angle", "sqrt", "log", "exp", "sin", "cos", "tan", "tanh"]
    expressions = {name: apply(name, z) for name in names} | {
        "z / w": apply("div", z, other),
        "w / z": apply("div", other, z),
        "z ** 0": apply("pow", z, zero),
        "0 ** 1": apply("pow", zero, one),
    }
    actual = evaluate(expressions, "f32", values)

    z = join(values[:, None], values)
    for name in names:
        expected = UNARY[name][0](z).astype(EXACT)
        if name in ("tan", "tanh"):
            # C23 keeps the zero in tanh(0 + i inf), which older libraries lose.
            part, given = (expected.real, z.real) if name == "tanh" else (expected.imag, z.imag)
            part[given == 0] = given[given == 0]
        assert_same_kind(name, actual[name], expected, z)
    assert (np.isinf(actual["z / w"]) == np.isinf(z)).all()
    assert (np.isinf(actual["w / z"]) == (z == 0)).all()
    assert ((actual["w / z"] == 0) == np.isinf(z)).all()
    assert (actual["z ** 0"] == 1).all() and (actual["0 ** 1"] == 0).all()


def test_pairs_and_constants_are_not_folded_away():
    values = np.float32([*SPECIALS, 7, -7, 0.1, 1e-8, 100, -200, 1 / 3, 1e8]).astype(float)
    x, y = arguments("f32")
    z, w = number(x, y), number(y, x)
    zero, one = (
        Node(z.element, f"complex.constant [{re} : f32, 0.0 : f32] : {z.element}", define=complex)
        for re in ("0.0", "1.0")
    )
    exp, log = apply("exp", z), apply("log", z)
    expressions = {
        "exp": exp,
        "log": log,
        "log exp": apply("log", exp),
        "exp log": apply("exp", log),
        "z + w - w": apply("sub", apply("add", z, w), w),
        "z - w + w": apply("add", apply("sub", z, w), w),
        "z + 0": apply("add", z, zero),
        "z - 0": apply("sub", z, zero),
        "z * 1": apply("mul", z, one),
        "z * conj z": apply("mul", z, apply("conj", z)),
        "- - z": apply("neg", apply("neg", z)),
    }
    actual = evaluate(expressions, "f32", values)

    a, b = np.meshgrid(*[np.float32(values)] * 2, indexing="ij")
    exact = {
        "z + w - w": (a + b - b, b + a - a),
        "z - w + w": (a - b + b, b - a + a),
        "z + 0": (a + 0, b + 0),
        "z - 0": (a, b),
        "z * 1": (a - b * 0, a * 0 + b),
        "z * conj z": (a * a + b * b, b * a - a * b),
        "- - z": (a, b),
    }
    for name, parts in exact.items():
        for got, right in zip((actual[name].real, actual[name].imag), parts, strict=True):
            np.testing.assert_array_equal(got, right, name)
            assert (np.signbit(got) == np.signbit(right))[right == 0].all(), name
    for outer, inner in (("log", "exp"), ("exp", "log")):
        finite = np.isfinite(actual[inner])
        define, bound = UNARY[outer]
        got, given = actual[f"{outer} {inner}"][finite], actual[inner][finite]
        check_error(f"{outer} of {inner}", got, define(given), np.finfo(np.float32), bound)
