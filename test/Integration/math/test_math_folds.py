"""Every op of arith and math with constant operands and in pairs, where a fold could change it."""

import itertools
import operator
from dataclasses import replace
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest
from definitions import BINARY, EXACT, FLOAT_OPS, UNARY, integer_ops, rounded
from scalar_ops import TYPES
from sweep import Node, arguments, check, constant, width, wrapped

from support.programs import Program

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
FLOATS = ["f8E4M3FN", "f8E5M2", "f16", "bf16", "f32", "f64"]
INTEGERS = ["i1", "i4", "i8", "i16", "i32", "i64"]
ORDERS = {name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")}
ROUNDED = FLOAT_OPS | {"arith.mulf": (2, np.multiply)}


def spell(op, operands, tail=""):
    slots = ", ".join(f"{{{index}}}" for index in range(len(operands)))
    return f"{op} {slots} {tail} : {operands[0].element}"


def placements(x, constants):
    """A constant on either side, and on both."""
    pairs = zip(constants, constants[1:] + constants[:1], strict=True)
    return [*((x, c) for c in constants), *((c, x) for c in constants), *pairs]


def truth(holds):
    return -np.asarray(holds).astype(int).astype(object)


# Floats


def special_floats(element):
    info = ml_dtypes.finfo(TYPES[element])
    tiny, eps, most = float(info.smallest_subnormal), float(info.eps), float(info.max)
    values = [0, -0.0, 1, -1, most, np.inf, -np.inf, np.nan]
    values += [tiny, -most, 0.5, 1 + eps, -1 - 2 * eps, 1.5, -2.5, 3]
    return np.array(values).astype(TYPES[element]).astype(np.float64).tolist()


def real(op, *operands):
    element, (_, define) = operands[0].element, ROUNDED[op]
    text = spell(op, operands)
    if op == "math.clampf":
        text = f"{op} {{0}} to [{{1}}, {{2}}] : {element}"
    return Node(element, text, operands, lambda *x: rounded(define(*x), element).astype(float))


def function(op, *operands):
    define, bound = (UNARY | BINARY)[op]
    text = spell(op, operands)
    return Node(operands[0].element, text, operands, lambda *x: define(*map(EXACT, x)), ulps=bound)


def sincos(x):
    parts = enumerate(function(op, x) for op in ("math.sin", "math.cos"))
    return [replace(part, text=f"#{i} {spell('math.sincos', (x,))}") for i, part in parts]


def compare(predicate, a, b):
    def define(x, y):
        unordered = np.isnan(x) | np.isnan(y)
        if predicate in ("ord", "uno"):
            return truth(unordered == (predicate == "uno"))
        return truth(np.where(unordered, predicate[0] == "u", ORDERS[predicate[1:]](x, y)))

    return Node("i1", spell(f"arith.cmpf {predicate},", (a, b)), (a, b), define)


def classify(name, x):
    tiny = float(ml_dtypes.finfo(TYPES[x.element]).tiny)

    def define(x):
        holds = np.isfinite(x) & (abs(x) >= tiny) if name == "isnormal" else getattr(np, name)(x)
        return truth(holds)

    return Node("i1", spell(f"math.{name}", (x,)), (x,), define)


def choose(condition, a, b):
    text = f"arith.select {{0}}, {{1}}, {{2}} : {a.element}"
    return Node(a.element, text, (condition, a, b), lambda c, x, y: np.where(c != 0, x, y))


def fma(a, b, c):
    def exact(x, y, z):
        if not np.isfinite([x, y, z]).all():
            return EXACT(x) * y + z
        total = Fraction(x) * Fraction(y) + Fraction(z)
        if total == 0:
            return EXACT(x) * y + z
        # Round to odd in 60 bits, so that the second rounding acts as the only one.
        shift = 60 - total.numerator.bit_length() + total.denominator.bit_length()
        whole, rest = divmod(abs(total) * Fraction(2) ** shift, 1)
        return np.ldexp(EXACT(whole | bool(rest)), -shift) * (1 if total > 0 else -1)

    def define(*x):
        return rounded(np.vectorize(exact, otypes=[EXACT])(*x), a.element).astype(float)

    return Node(a.element, spell("math.fma", (a, b, c)), (a, b, c), define)


@pytest.mark.parametrize("element", FLOATS)
def test_exact_float_ops(element):
    values = special_floats(element)
    x, y = arguments(element)
    constants = [constant(value, element) for value in values[:8]]
    unary = [op for op, (arity, _) in ROUNDED.items() if arity == 1]
    # The sign of a NaN is not defined, so neither is a copy of it.
    binary = [op for op, (arity, _) in ROUNDED.items() if arity == 2 and op != "math.copysign"]
    looping = "arith.remf"
    binary.remove(looping)

    cases = [real(op, constant(value, element)) for op in unary for value in values[4:]]
    cases += [real(op, *pair) for op in binary for pair in placements(x, constants)]
    cases += [real(op, c, c) for op in binary for c in (x, constants[4])]
    cases += [real(looping, *pair) for pair in placements(x, constants[1:6:2])]
    cases += [real("math.copysign", x, c) for c in constants[:2]]
    cases += [real("math.clampf", x, *pair) for pair in placements(y, constants[3:8:2])]
    cases += [fma(x, c, y) for c in constants[:4]] + [fma(x, y, c) for c in constants[:2]]
    cases += [fma(x, y, constant(values[8], element)), fma(x, x, y)]
    for predicate in ("ord", "uno", *(kind + order for kind in "ou" for order in ORDERS)):
        cases += [compare(predicate, x, other) for other in (x, *constants[1:8:2])]
    for name in ("isnan", "isinf", "isfinite", "isnormal"):
        cases += [classify(name, c) for c in (x, *constants[4:], constant(values[8], element))]
    # These are a minimum, a maximum or an absolute value, except at zeros and NaNs.
    for predicate in ("olt", "ult", "uge", "ogt", "oeq"):
        cases += [choose(compare(predicate, x, c), x, c) for c in (y, *constants[:3])]
        cases += [choose(compare(predicate, x, constants[0]), c, x) for c in constants[:2]]
        cases += [choose(compare(predicate, x, constants[0]), real("arith.negf", x), x)]

    inner = [real(op, x) for op in unary[:3]] + [real(op, x, y) for op in binary]
    cases += [real(op, first) for op in unary[:3] for first in inner]
    cases += [real(op, first, y) for op in binary for first in inner]
    negated = real("arith.negf", x), real("arith.negf", y)
    cases += [real(op, *negated) for op in binary]
    # An FMA would leave the product's rounding error here, in place of zero.
    product = real("arith.mulf", x, y)
    cases += [real("arith.subf", product, real("arith.maximumf", product, constants[0]))]
    check(cases, element, values, "sm_80" if element in ("bf16", "f8E5M2") else "sm_90a")


def integer_power(x, n):
    power = constant(n, "i32")
    text = f"math.fpowi {{0}}, {{1}} : {x.element}, i32"
    return Node(x.element, text, (x, power), lambda x, _: np.power(EXACT(x), n), ulps=3)


@pytest.mark.parametrize("element", ["f16", "f32", "f64"])
def test_functions_and_constant_powers(element):
    specials = special_floats(element)
    # The squares of the last two leave the range, but their inverse squares do not.
    root = float(ml_dtypes.finfo(TYPES[element]).max) ** 0.5
    drawn = [*np.random.default_rng(1).uniform(-2, 2, 14), 3 * root, 1.1 / root]
    values = specials + np.array(drawn).astype(TYPES[element]).astype(float).tolist()
    x, _ = arguments(element)
    constants = [constant(value, element) for value in specials[:9]]

    exponents = [*range(-9, 10), 0.5, -0.5, 0.75, 0.25, 1.5, -0.0, np.inf, np.nan]
    cases = [function("math.powf", x, constant(n, element)) for n in exponents]
    cases += [integer_power(x, n) for n in (*range(-8, 9), 9, -(2**31))]
    cases += [function("math.powf", constant(base, element), x) for base in (1, 2, -1, 0)]
    cases += [function("arith.divf", *pair) for pair in placements(x, constants)]
    cases += [function("arith.divf", x, other) for other in (x, constant(3, element))]
    cases += [function("math.atan2", *pair) for pair in placements(x, constants[:2])]
    if element != "f16":
        cases += [function(op, *pair) for op in BINARY for pair in itertools.pairwise(constants)]
        cases += [function(op, c) for op in UNARY for c in constants]
        cases += [case for c in (x, *constants[:2], *constants[5:8]) for case in sincos(c)]
    inverses = [("exp", "log"), ("expm1", "log1p"), ("exp2", "log2"), ("tanh", "atanh")]
    for outer, inner in (*inverses, *(pair[::-1] for pair in inverses)):
        cases += [first := function(f"math.{inner}", x), function(f"math.{outer}", first)]
    root = function("math.sqrt", x)
    cases += [root, real("arith.mulf", root, root)]
    cases += [function("math.sqrt", real("arith.mulf", x, x))]
    check(cases, element, values)


# Integers


def special_integers(element):
    bits = width(element)
    values = [0, 1, -1, 2 ** (bits - 1), 2 ** (bits - 1) - 1, bits - 1, 2, -2]
    values += [3, -3, 7, 2 ** (bits // 2), 2 ** (bits // 2) - 1, 1 - 2 ** (bits - 1), 100, 5]
    return [wrapped(value, element) for value in values]


def on_integers(element, text, define, *operands):
    def each(*numbers):
        return None if None in numbers else wrapped(define(*numbers), element)

    return Node(element, text, operands, np.frompyfunc(each, len(operands), 1))


def whole(op, *operands, flags=""):
    element = operands[0].element
    unary, binary = integer_ops(width(element))
    define = binary[op] if op in binary else lambda a: unary[op](a, None)
    return on_integers(element, spell(op, operands, flags), define, *operands)


def compare_integers(predicate, a, b):
    wrap = 2 ** width(a.element)

    def define(x, y):
        return ORDERS[predicate[-2:]](*((x % wrap, y % wrap) if predicate[0] == "u" else (x, y)))

    return on_integers("i1", spell(f"arith.cmpi {predicate},", (a, b)), define, a, b)


def extended(a, b):
    """The second results of the ops that have two."""
    element, bits = a.element, width(a.element)
    wrap = 2**bits
    return [
        on_integers(result, f"#1 {spell(op, (a, b))}{tail}", define, a, b)
        for op, result, tail, define in [
            ("arith.mulsi_extended", element, "", lambda x, y: x * y >> bits),
            ("arith.mului_extended", element, "", lambda x, y: (x % wrap) * (y % wrap) >> bits),
            ("arith.addui_extended", "i1", ", i1", lambda x, y: x % wrap + y % wrap >> bits),
        ]
    ]


@pytest.mark.parametrize("element", ["i1", "i4", "i16", "i32", "i64"])
def test_integer_ops(element):
    # No argument is narrower than a byte.
    given = element if width(element) >= 8 else "i8"
    x, y = (cast(each, element) for each in arguments(given))
    constants = [constant(value, element) for value in special_integers(element)[:8]]
    unary, binary = integer_ops(width(element))
    # A division by a variable is long.
    short = list(binary)[:13]

    cases = [whole(op, c) for op in unary for c in (x, *constants)]
    cases += [whole(op, *pair) for op in short for pair in placements(x, constants)]
    for op in list(binary)[13:]:
        cases += [whole(op, a, b) for a, b in placements(x, constants) if b != x]
        cases += [whole(op, x, y), whole(op, constants[3], x)]
    cases += [case for pair in placements(x, constants[:4]) for case in extended(*pair)]
    for predicate in ("eq", "ne", *(sign + order for sign in "su" for order in list(ORDERS)[2:])):
        cases += [compare_integers(predicate, *pair) for pair in placements(x, constants[:4:3])]
    for predicate in ("eq", "ne", "slt"):
        holds = compare_integers(predicate, x, y)
        cases += [choose(holds, a, b) for a, b in ((x, y), constants[:2], constants[1::-1])]

    for outer, inner in itertools.product(short[:7] + short[10:], repeat=2):
        if element in ("i4", "i32"):
            cases += [whole(outer, whole(inner, x, y), y)]
            cases += [whole(outer, whole(inner, x, constants[5]), constants[5])]
    cases += [whole("arith.divsi", whole("arith.muli", x, constants[6]), constants[6])]
    check(cases, given, special_integers(given))


@pytest.mark.parametrize("element", ["i16", "i32"])
def test_integer_flags_change_nothing(element):
    x, y = arguments(element)
    bits = width(element)
    top, most, two = (constant(n, element) for n in (bits - 1, 2 ** (bits - 1) - 1, 2))
    # Here LLVM finds for itself that no shift overflows.
    at_least_minus_one = whole("arith.maxsi", whole("arith.shrsi", x, top), y)
    sign = whole("arith.minsi", at_least_minus_one, constant(0, element))
    narrow = [whole("arith.shli", sign, top)]
    for flags in ("overflow<nsw>", "overflow<nuw>"):
        for op in ("arith.addi", "arith.subi", "arith.muli"):
            once = whole(op, x, most, flags=flags)
            narrow += [whole(op, x, y, flags=flags), once, whole(op, once, most, flags=flags)]
        narrow += [whole("arith.shli", x, top, flags=flags)]
        narrow += [whole("arith.divsi", whole("arith.muli", x, two, flags=flags), two)]
    halved = [whole(op, x, two, flags="exact") for op in ("arith.divsi", "arith.shrui")]
    narrow += [whole("arith.muli", half, two) for half in halved]
    # An extension merges with the op before it only if it is that op's one user.
    for signed in (True, False):
        cases = [cast(each, f"i{2 * bits}", signed) for each in narrow]
        check(cases, element, special_integers(element))


# Casts


def cast(x, target, signed=True):
    source, sign = x.element, "si" if signed else "ui"
    if source == target:
        return x
    grows = width(target) > width(source)

    def spelt(op):
        return f"arith.{op} {{0}} : {source} to {target}"

    def meaning(n):
        return n if signed else n % 2 ** width(source)

    def to_integer(number):
        least = -(2 ** (width(target) - 1)) if signed else 0
        most = least + 2 ** width(target) - 1
        return 0 if np.isnan(number) else int(min(max(float(number), least), most))

    def to_float(numbers):
        if source in INTEGERS:
            numbers = np.vectorize(lambda n: EXACT(meaning(n)), otypes=[EXACT])(numbers)
        return rounded(numbers, target).astype(float)

    if target in FLOATS:
        op = f"{sign}tofp" if source in INTEGERS else "extf" if grows else "truncf"
        return Node(target, spelt(op), (x,), to_float)
    if source in FLOATS:
        return on_integers(target, spelt(f"fpto{sign}"), to_integer, x)
    return on_integers(target, spelt(f"ext{sign}" if grows else "trunci"), meaning, x)


def casts_of(x):
    """No op converts between two float types of one width."""
    targets = [t for t in FLOATS if x.element in INTEGERS or width(t) != width(x.element)]
    return [cast(x, target, signed) for target in targets + INTEGERS for signed in (True, False)]


@pytest.mark.parametrize("element", ["f8E5M2", "f16", "f32", "f64", "i8", "i64"])
def test_casts_of_constants_and_of_casts(element):
    if element in FLOATS:
        # Just above a tie of f16 and one of bf16, which two roundings lose.
        more = [1 + 2**-11 + 2**-40, 1 + 2**-8 + 2**-20, -0.5, 200, 500, 7e4, 2**31, -1e19]
        values = (
            special_floats(element) + np.array(more).astype(TYPES[element]).astype(float).tolist()
        )
    else:
        more = [2049, 65520, 2**24 + 1, 257 * 2**22 + 1, 2**60 + 2**36 + 1, 465, 17, -19]
        values = special_integers(element) + [wrapped(n, element) for n in more]
    x, _ = arguments(element)
    once = list(dict.fromkeys(casts_of(x)))
    cases = once + [second for first in once for second in casts_of(first)]
    cases += [
        case for value in values[2:8] + values[-3:-2] for case in casts_of(constant(value, element))
    ]
    if element == "i64":
        # LLVM merges these into one conversion of an i1.
        cases += [cast(cast(cast(cast(x, "i1"), "i8"), "f32"), "bf16")]
    # Upstream turns these into comparisons of the integers.
    for converted in (each for each in once if element in INTEGERS and each.element in FLOATS):
        limits = [constant(n, converted.element) for n in (16, 448, np.inf)]
        cases += [compare(p, converted, limit) for p in ("oeq", "olt") for limit in limits]
    check(cases, element, values, "sm_80" if element in ("f16", "i8") else "sm_90a")


def test_index_casts_of_scalars_drop_the_high_bits():
    p = Program()
    size, number = p.scalar(2**32 + 387, "index"), p.scalar(-5, "i32")
    for op, small, widened in (("index_cast", -125, -5), ("index_castui", 131, 2**32 - 5)):
        chains = [(size, ["i8", "index"], small), (size, ["i32", "index"], 387)]
        chains += [(number, ["index", "i32", "index"], widened)]
        for value, types, expected in chains:
            for type_ in (*types, "i64"):
                value = p.op(f"arith.{op} {value.name} : {value.type} to {type_}", type_)
            splat = "tensor<1xi64>"
            p.output(p.op(f"tensor.splat {value.name} : {splat}", splat, [expected]))
    p.check("sm_80")
