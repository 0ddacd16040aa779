"""What each scalar op computes, in NumPy, mpmath and Python's integers."""

import functools
import math

import ml_dtypes
import mpmath
import numpy as np
from scalar_ops import TYPES

EXACT = np.longdouble


def rounded(exact, element):
    """Rounded once to nearest even. Only the 8-bit formats saturate."""
    info = ml_dtypes.finfo(TYPES[element])
    exact = exact.astype(np.longdouble)
    if info.bits == 8:
        exact = np.clip(exact, -float(info.max), float(info.max))
    _, exponent = np.frexp(np.maximum(np.abs(exact), float(info.tiny)))
    step = np.ldexp(np.longdouble(1), exponent - 1 - info.nmant)
    return (np.rint(exact / step) * step).astype(np.float64).astype(TYPES[element])


def by_order(choose_first, keeps_nan):
    """A minimum or a maximum, for which -0 is below +0."""

    def reference(x, y):
        below = (x < y) | ((x == y) & np.signbit(x))
        chosen = np.where(below == choose_first, x, y)
        if keeps_nan:
            return np.where(np.isnan(x) | np.isnan(y), np.nan, chosen)
        return np.where(np.isnan(x), y, np.where(np.isnan(y), x, chosen))

    return reference


minimum, maximum = by_order(True, True), by_order(False, True)
FLOAT_OPS = {
    "arith.negf": (1, np.negative),
    "math.absf": (1, np.abs),
    "math.floor": (1, np.floor),
    "math.ceil": (1, np.ceil),
    "math.trunc": (1, np.trunc),
    "math.roundeven": (1, np.rint),
    "math.round": (1, lambda x: np.trunc(x.astype(np.longdouble) + np.copysign(0.5, x))),
    "arith.addf": (2, np.add),
    "arith.subf": (2, np.subtract),
    "arith.remf": (2, np.fmod),
    "math.copysign": (2, np.copysign),
    "arith.minimumf": (2, minimum),
    "arith.maximumf": (2, maximum),
    "arith.minnumf": (2, by_order(True, False)),
    "arith.maxnumf": (2, by_order(False, False)),
    "math.clampf": (3, lambda x, low, high: maximum(minimum(x, high), low)),
}


@functools.partial(np.vectorize, otypes=[EXACT])
def erf(x):
    return np.copysign(beyond_double(math.erf, mpmath.erf, x), x)


@functools.partial(np.vectorize, otypes=[EXACT])
def erfc(x):
    return beyond_double(math.erfc, mpmath.erfc, x)


def beyond_double(quick, precise, x):
    """NumPy has no error functions. Double will do for an f32, or where they are constant."""
    if x == np.float32(x) or not abs(x) < 30:
        return EXACT(quick(x))
    with mpmath.workprec(80):
        return EXACT(mpmath.nstr(precise(float(x)), 24))


# The reference, and the most ulps that f32 and f64 may be off.
UNARY = {
    "math.sqrt": (np.sqrt, 1),
    "math.rsqrt": (lambda x: 1 / np.sqrt(x), 1),
    "math.cbrt": (np.cbrt, 2),
    "math.exp": (np.exp, 2),
    "math.exp2": (np.exp2, 2),
    "math.expm1": (np.expm1, 3),
    "math.log": (np.log, 2),
    "math.log2": (np.log2, 2),
    "math.log10": (np.log10, 3),
    "math.log1p": (np.log1p, 2),
    "math.sinh": (np.sinh, 4),
    "math.cosh": (np.cosh, 4),
    "math.tanh": (np.tanh, 2),
    "math.asinh": (np.arcsinh, 3),
    "math.acosh": (np.arccosh, 3),
    "math.atanh": (np.arctanh, 3),
    "math.erf": (erf, 2),
    "math.erfc": (erfc, 5),
    "math.sin": (np.sin, 3),
    "math.cos": (np.cos, 3),
    "math.tan": (np.tan, 5),
    "math.asin": (np.arcsin, 3),
    "math.acos": (np.arccos, 3),
    "math.atan": (np.arctan, 3),
}
BINARY = {"arith.divf": (np.divide, 1), "math.powf": (np.power, 3), "math.atan2": (np.arctan2, 3)}


def ulps(actual, exact):
    """An infinity counts as the next number after the largest. NaNs and signs must agree."""
    info = ml_dtypes.finfo(actual.dtype)
    top = np.ldexp(EXACT(1), info.maxexp)
    actual = actual.astype(np.float64).astype(EXACT)
    wrong = np.isnan(actual) != np.isnan(exact)
    wrong |= ~np.isnan(exact) & (np.signbit(actual) != np.signbit(exact))
    wrong |= ((exact == 0) | np.isinf(exact)) & (actual != exact) & ~np.isnan(exact)
    actual, exact = np.clip(actual, -top, top), np.clip(exact, -top, top)
    _, exponent = np.frexp(np.clip(np.abs(exact), float(info.tiny), float(info.max)))
    error = np.abs(actual - exact) / np.ldexp(EXACT(1), exponent - 1 - info.nmant)
    return np.where(wrong, np.inf, np.nan_to_num(error))


def toward_zero(x, y):
    return abs(x) // abs(y) * (1 if (x < 0) == (y < 0) else -1)


def integer_ops(bits):
    """The unary and the binary ops, on two signed numbers. They give None where undefined."""
    wrap = 2**bits

    def signed(divide):
        return lambda a, b: None if b == 0 or (a, b) == (-wrap // 2, -1) else divide(a, b)

    def unsigned(divide):
        return lambda a, b: None if b == 0 else divide(a % wrap, b % wrap)

    def shift(move):
        return lambda a, b: move(a, b % wrap) if b % wrap < bits else None

    unary = {
        "math.absi": lambda a, _: abs(a),
        "math.ctpop": lambda a, _: (a % wrap).bit_count(),
        "math.ctlz": lambda a, _: bits - (a % wrap).bit_length(),
        "math.cttz": lambda a, _: (a & -a or wrap).bit_length() - 1,
    }
    binary = {
        "arith.addi": lambda a, b: a + b,
        "arith.subi": lambda a, b: a - b,
        "arith.muli": lambda a, b: a * b,
        "arith.andi": lambda a, b: a & b,
        "arith.ori": lambda a, b: a | b,
        "arith.xori": lambda a, b: a ^ b,
        "arith.maxsi": max,
        "arith.minsi": min,
        "arith.maxui": lambda a, b: max(a % wrap, b % wrap),
        "arith.minui": lambda a, b: min(a % wrap, b % wrap),
        "arith.shli": shift(lambda a, b: a << b),
        "arith.shrsi": shift(lambda a, b: a >> b),
        "arith.shrui": shift(lambda a, b: a % wrap >> b),
        "arith.divsi": signed(toward_zero),
        "arith.remsi": signed(lambda a, b: a - b * toward_zero(a, b)),
        "arith.floordivsi": signed(lambda a, b: a // b),
        "arith.ceildivsi": signed(lambda a, b: -(-a // b)),
        "arith.divui": unsigned(lambda a, b: a // b),
        "arith.remui": unsigned(lambda a, b: a % b),
        "arith.ceildivui": unsigned(lambda a, b: -(-a // b)),
        "math.ipowi": lambda a, b: pow(a, abs(b), wrap) if b >= 0 or abs(a) == 1 else 0,
    }
    return unary, binary
