"""The text of elementwise programs, transposes, softmax and norms. All compute in f32."""

from collections.abc import Sequence

from .sources import Program, Value

EPSILON = 1e-5

FORMULAS = {
    "add": "%y = arith.addf %x0, %x1 : f32",
    "bias_gelu": """%half = arith.constant 0.5 : f32
    %root = arith.constant 0.70710678 : f32
    %sum = arith.addf %x0, %x1 : f32
    %scaled = arith.mulf %sum, %root : f32
    %erf = math.erf %scaled : f32
    %share = math.fma %erf, %half, %half : f32
    %y = arith.mulf %sum, %share : f32""",
    "swiglu": """%one = arith.constant 1.0 : f32
    %minus = arith.negf %x0 : f32
    %exp = math.exp %minus : f32
    %divisor = arith.addf %exp, %one : f32
    %silu = arith.divf %x0, %divisor : f32
    %y = arith.mulf %silu, %x1 : f32""",
}


def convert(p: Program, x: Value, element: str) -> Value:
    """To f32 from a narrower float, or back."""
    if x.element == element:
        return x
    op = "extf" if element == "f32" else "truncf"
    return p.add(f"arith.{op} {x.name} : {x.type} to", x.shape, element)


def wide_argument(p: Program, shape: Sequence[int], element: str) -> Value:
    return convert(p, p.argument(shape, element), "f32")


def total(p: Program, op: str, x: Value, start: str = "0.0") -> Value:
    """Each row of a matrix combined, as a column."""
    rows = x.shape[0]
    totals = p.reduce(op, x, p.add(f"arith.constant dense<{start}> :", (rows,), "f32"))
    text = f"tensor.expand_shape {totals.name} [[0, 1]] output_shape [{rows}, 1]"
    return p.add(f"{text} : {totals.type} into", (rows, 1), "f32")


def binary(p: Program, op: str, x: Value, y: Value) -> Value:
    return p.map([x, y], "f32", f"\n    %y = arith.{op} %x0, %x1 : f32")


def unary(p: Program, op: str, x: Value) -> Value:
    return p.add(f"math.{op} {x.name} :", x.shape, x.element)


def constant(p: Program, number: float, like: Value) -> Value:
    return p.add(f"arith.constant dense<{number:.9e}> :", like.shape, "f32")


def elementwise(kind: str, shapes: Sequence[Sequence[int]], element: str) -> str:
    p = Program(kind)
    inputs = [wide_argument(p, shape, element) for shape in shapes]
    return p.text(convert(p, p.map(inputs, "f32", f"\n    {FORMULAS[kind]}"), element))


def transpose(shape: Sequence[int], element: str) -> str:
    """Swaps the last two dimensions."""
    p, rank = Program("transpose"), len(shape)
    order = [*range(rank - 2), rank - 1, rank - 2]
    x = p.argument(shape, element)
    y = p.add("tensor.empty() :", [shape[dim] for dim in order], element)
    p.lines.append(
        f"%y = linalg.transpose ins({x.name} : {x.type}) outs({y.name} : {y.type})"
        f" permutation = {order}"
    )
    return p.text(Value("%y", y.shape, element))


def softmax(shape: Sequence[int], element: str) -> str:
    p = Program("softmax")
    x = p.argument(shape, element)
    text = f"linalg.softmax dimension(1) ins({x.name} : {x.type}) outs({x.name} : {x.type}) ->"
    return p.text(p.add(text, x.shape, element))


def log_softmax(shape: Sequence[int], element: str) -> str:
    """As separate reductions, which is how front ends write it."""
    p = Program("log_softmax")
    x = wide_argument(p, shape, element)
    shifted = binary(p, "subf", x, total(p, "maximumf", x, "0xFF800000"))
    logarithm = unary(p, "log", total(p, "addf", unary(p, "exp", shifted)))
    return p.text(convert(p, binary(p, "subf", shifted, logarithm), element))


def norm(shape: Sequence[int], element: str, is_centred: bool) -> str:
    """A layer norm with a gain and a bias, or else an RMS norm with a gain."""
    p = Program("norm")

    def mean(terms: Value) -> Value:
        sums = total(p, "addf", terms)
        return binary(p, "divf", sums, constant(p, shape[-1], sums))

    x = wide_argument(p, shape, element)
    x = binary(p, "subf", x, mean(x)) if is_centred else x
    spread = mean(binary(p, "mulf", x, x))
    scale = unary(p, "rsqrt", binary(p, "addf", spread, constant(p, EPSILON, spread)))
    y = binary(p, "mulf", binary(p, "mulf", x, scale), wide_argument(p, shape[-1:], element))
    y = binary(p, "addf", y, wide_argument(p, shape[-1:], element)) if is_centred else y
    return p.text(convert(p, y, element))
