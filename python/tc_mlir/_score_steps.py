"""The steps of a traced `score_mod`, and the region of `tc.attention` that they become.

A value is a bool, an int32, an int64 or a float32, and operands take the last of these types that
one of them has.
"""

import ast
import operator
from collections.abc import Callable, Sequence
from typing import Any

from . import _dtypes as dtypes
from ._builder import Symbol, Value
from ._dtypes import BOOL, FLOAT32, INT32, INT64, DType
from ._program import Program
from ._scalar import Scalar, sigmoid

Step = tuple[Any, ...]
"""A name and the places of earlier steps. A "constant" has its text, and a "load" first has the
number of its array."""

ARGUMENTS = ("given score", "batch", "head", "row", "column")
"""The first steps."""

_TYPES = (BOOL, INT32, INT64, FLOAT32)

_Binary = Callable[[Scalar, Scalar], Scalar]


def _promote(*values: Scalar, least: DType = INT32) -> list[Scalar]:
    dtype = max(least, *(value.dtype for value in values), key=_TYPES.index)
    return [value.to(dtype) for value in values]


def _promoted(operation: _Binary, least: DType = BOOL) -> _Binary:
    return lambda x, y: operation(*_promote(x, y, least=least))


def _on_integers(operation: _Binary, complaint: str, least: DType = BOOL) -> _Binary:
    def formula(x: Scalar, y: Scalar) -> Scalar:
        if FLOAT32 in (x.dtype, y.dtype):
            raise TypeError(f"score_mod applies {complaint}")
        return operation(*_promote(x, y, least=least))

    return formula


def _subtract(x: Scalar, y: Scalar) -> Scalar:
    x, y = _promote(x, y, least=BOOL)
    if x.dtype == BOOL:
        raise TypeError("score_mod applies - to bools; use ^ or ~, or make one a number by .int()")
    return x - y


def _comparison(relation: str) -> _Binary:
    return _promoted(lambda x, y: x.compare(relation, y), INT32)


def _bitwise(name: str) -> _Binary:
    complaint = "& | ^ or ~ to a float; put comparisons in brackets"
    return _on_integers(lambda x, y: x.apply(f"arith.{name}i", y), complaint)


def _math(name: str) -> Callable[[Scalar], Scalar]:
    return lambda x: x.to(FLOAT32).apply(f"math.{name}")


def _logical(name: str) -> _Binary:
    return lambda x, y: _bitwise(name)(x.to(BOOL), y.to(BOOL))


def _floor_divide(x: Scalar, y: Scalar) -> Scalar:
    return (x / y).apply("math.floor") if x.dtype.is_float else x.apply("arith.floordivsi", y)


def _shift(is_left: bool) -> _Binary:
    return _on_integers(lambda x, y: x.shift(y, is_left), "<< or >> to a float", INT32)


FORMULAS: dict[str, Callable[..., Scalar]] = {
    "add": _promoted(operator.add),
    "sub": _subtract,
    "mul": _promoted(operator.mul),
    "truediv": lambda x, y: x.to(FLOAT32) / y,
    "floordiv": _promoted(_floor_divide, INT32),
    "mod": _promoted(operator.mod, INT32),
    "pow": lambda x, y: x.to(FLOAT32).apply("math.powf", y),
    "square": lambda x: _promoted(operator.mul, INT32)(x, x),
    "neg": lambda x: -x if x.dtype.is_float else _subtract(x.zero(), x),
    "abs": Scalar.__abs__,
    "minimum": _promoted(Scalar.minimum),
    "maximum": _promoted(Scalar.maximum),
    **{name: _comparison(name) for name in ("lt", "le", "gt", "ge", "eq", "ne")},
    **{name: _bitwise(name) for name in ("and", "or", "xor")},
    "invert": lambda x: _bitwise("xor")(x, x.like(-1)),
    **{f"logical_{name}": _logical(name) for name in ("and", "or", "xor")},
    "logical_not": lambda x: ~x.to(BOOL),
    "where": lambda condition, x, y: condition.to(BOOL).select(*_promote(x, y, least=BOOL)),
    "float": lambda x: x.to(FLOAT32),
    "int": lambda x: x.to(INT32),
    "long": lambda x: x.to(INT64),
    "bool": lambda x: x.to(BOOL),
    "type_as": lambda x, y: x.to(y.dtype),
    "masked_fill": lambda x, mask, y: mask.to(BOOL).select(y.to(x.dtype), x),
    "sign": Scalar.sign,
    "lshift": _shift(is_left=True),
    "rshift": _shift(is_left=False),
    "sigmoid": lambda x: sigmoid(x.to(FLOAT32)),
    **{name: _math(name) for name in ("exp", "exp2", "log", "log2", "log1p", "sqrt", "rsqrt")},
    **{name: _math(name) for name in ("tanh", "sin", "cos", "erf", "floor", "ceil")},
}


def _constant(program: Program, text: str) -> Scalar:
    value = float(text) if text.lstrip("-") in ("inf", "nan") else ast.literal_eval(text)
    if isinstance(value, float):
        dtype = FLOAT32
    elif isinstance(value, bool):
        dtype = BOOL
    else:
        dtype = INT32 if abs(value) < 2**31 else INT64 if abs(value) < 2**63 else FLOAT32
    return program.constant(value, dtype)


def get_loaded_type(dtype: DType) -> DType:
    """That in which a score function sees the elements of an array."""
    if dtype.is_complex or dtype.name == "uint64":
        raise TypeError(f"score_mod indexes an array of {dtype}; cast it to float32 or int64")
    if dtype.is_float or dtype == BOOL:
        return dtypes.FLOAT32 if dtype.is_float else BOOL
    return INT32 if dtype.bits + dtype.is_unsigned <= 32 else INT64


def write_region(program: Program, steps: Sequence[Step], tables: Sequence[Value]) -> None:
    """Adds the block of a region."""
    score, *positions = (program.new_name() for _ in ARGUMENTS)
    program.lines.append(f"^bb0({score}: f32, {', '.join(f'{x}: index' for x in positions)}):")
    values = [Scalar(program, score, FLOAT32)]
    for position in positions:
        narrow = program.emit(f"arith.index_cast {position} : index to i32")
        values.append(Scalar(program, narrow, INT32))

    def get_index(place: int, size: Any) -> str:
        x = values[place]
        if x.dtype not in (INT32, INT64):
            raise TypeError(f"score_mod indexes an array with a {x.dtype}, not with an integer")
        if place < len(ARGUMENTS):
            return positions[place - 1]
        if isinstance(size, Symbol):
            cast = program.emit(f"arith.index_cast {size.name} : index to {x.dtype.mlir}")
            size = Scalar(program, cast, x.dtype)
        x = x.compare("lt", 0).select(x + size, x)
        return program.emit(f"arith.index_cast {x.name} : {x.dtype.mlir} to index")

    def load(table: Value, *places: int) -> Scalar:
        indices = ", ".join(map(get_index, places, table.shape))
        element = program.emit(f"tensor.extract {table.name}[{indices}] : {table.type}")
        return Scalar(program, element, table.dtype).to(get_loaded_type(table.dtype))

    for name, *operands in steps[len(ARGUMENTS) : -1]:
        if name == "constant":
            values.append(_constant(program, *operands))
        elif name == "load":
            values.append(load(tables[operands[0]], *operands[1:]))
        else:
            values.append(FORMULAS[name](*(values[place] for place in operands)))
    result = values[steps[-1][1]]
    if result.dtype == BOOL:
        raise TypeError("score_mod gives a bool; to hide scores, give np.where(x, score, -np.inf)")
    program.lines.append(f"tc.yield {result.to(FLOAT32).name} : f32")
