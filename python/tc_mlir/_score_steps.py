"""The steps of a traced `score_mod`, and the region of `tc.attention` that they become.

A value is a bool, an int32, an int64 or a float32, and operands take the last of these types that
one of them has.
"""

import ast
from collections.abc import Callable, Sequence
from typing import Any

from . import _dtypes as dtypes
from ._dtypes import BOOL, FLOAT32, INT32, INT64, DType
from ._program import Program, Symbol, Value
from ._scalar import Scalar, sigmoid

Step = tuple[Any, ...]
"""A name and the places of earlier steps. A "constant" has its text, and a "load" first has the
number of its array."""

ARGUMENTS = ("given score", "batch", "head", "row", "column")
"""The first steps."""

_TYPES = (BOOL, INT32, INT64, FLOAT32)


def _promote(*values: Scalar, least: DType = INT32) -> list[Scalar]:
    dtype = max(least, *(value.dtype for value in values), key=_TYPES.index)
    return [value.to(dtype) for value in values]


def _arithmetic(
    on_floats: str, on_integers: str, on_bools: str
) -> Callable[[Scalar, Scalar], Scalar]:
    def formula(x: Scalar, y: Scalar) -> Scalar:
        x, y = _promote(x, y, least=BOOL)
        name = {FLOAT32: on_floats, BOOL: on_bools}.get(x.dtype, on_integers)
        return x.apply(f"arith.{name}", y)

    return formula


def _subtract(x: Scalar, y: Scalar) -> Scalar:
    x, y = _promote(x, y, least=BOOL)
    if x.dtype == BOOL:
        raise TypeError("score_mod applies - to bools; use ^ or ~, or make one a number by .int()")
    return x - y


def _comparison(on_floats: str, on_integers: str) -> Callable[[Scalar, Scalar], Scalar]:
    def formula(x: Scalar, y: Scalar) -> Scalar:
        x, y = _promote(x, y)
        predicate = f"cmpf {on_floats}" if x.dtype.is_float else f"cmpi {on_integers}"
        return x.apply(f"arith.{predicate},", y, dtype=BOOL)

    return formula


def _bitwise(name: str) -> Callable[[Scalar, Scalar], Scalar]:
    def formula(x: Scalar, y: Scalar) -> Scalar:
        x, y = _promote(x, y, least=BOOL)
        if x.dtype.is_float:
            raise TypeError("score_mod applies & | ^ or ~ to a float; put comparisons in brackets")
        return x.apply(f"arith.{name}i", y)

    return formula


def _math(name: str) -> Callable[[Scalar], Scalar]:
    return lambda x: x.to(FLOAT32).apply(f"math.{name}")


def _truth(x: Scalar) -> Scalar:
    return x if x.dtype == BOOL else x.is_nonzero()


def _logical(name: str) -> Callable[[Scalar, Scalar], Scalar]:
    return lambda x, y: _bitwise(name)(_truth(x), _truth(y))


def _invert(x: Scalar) -> Scalar:
    return _bitwise("xor")(x, x.like(-1))


def _negate(x: Scalar) -> Scalar:
    return -x if x.dtype.is_float else _subtract(x.zero(), x)


def _absolute(x: Scalar) -> Scalar:
    if x.dtype == BOOL:
        return x
    return abs(x) if x.dtype.is_float else _maximum(x, _negate(x))


def _floor_divide(x: Scalar, y: Scalar) -> Scalar:
    x, y = _promote(x, y)
    return (x / y).apply("math.floor") if x.dtype.is_float else x.apply("arith.floordivsi", y)


def _modulo(x: Scalar, y: Scalar) -> Scalar:
    """It has the divisor's sign, as in Python."""
    x, y = _promote(x, y)
    rest = x.apply("arith.remf" if x.dtype.is_float else "arith.remsi", y)
    differs = _bitwise("xor")(_is_less(rest, x.zero()), _is_less(y, x.zero()))
    return _bitwise("and")(differs, rest.is_nonzero()).select(rest + y, rest)


def _cast(x: Scalar, dtype: DType) -> Scalar:
    if _TYPES.index(dtype) >= _TYPES.index(x.dtype):
        return x.to(dtype)
    if dtype == BOOL:
        return x.is_nonzero()
    return x.apply_cast("fptosi" if x.dtype.is_float else "trunci", dtype)


def _shift(is_left: bool) -> Callable[[Scalar, Scalar], Scalar]:
    """A count that is negative or too large shifts every bit out, as in NumPy."""

    def formula(x: Scalar, y: Scalar) -> Scalar:
        x, y = _promote(x, y)
        if x.dtype.is_float:
            raise TypeError("score_mod applies << or >> to a float")
        fits = y.apply("arith.cmpi ult,", x.dtype.bits, dtype=BOOL)
        count = fits.select(y, x.dtype.bits - 1)
        if is_left:
            return fits.select(x.apply("arith.shli", count), 0)
        return x.apply("arith.shrsi", count)

    return formula


def _sign(x: Scalar) -> Scalar:
    if x.dtype == BOOL:
        return x
    zero = x.zero()
    return _is_less(zero, x).select(x.like(1), _is_less(x, zero).select(x.like(-1), x))


_is_less = _comparison("olt", "slt")
_maximum = _arithmetic("maximumf", "maxsi", "ori")
_multiply = _arithmetic("mulf", "muli", "andi")

FORMULAS: dict[str, Callable[..., Scalar]] = {
    "add": _arithmetic("addf", "addi", "ori"),
    "sub": _subtract,
    "mul": _multiply,
    "truediv": lambda x, y: x.to(FLOAT32) / y,
    "floordiv": _floor_divide,
    "mod": _modulo,
    "pow": lambda x, y: x.to(FLOAT32).apply("math.powf", y),
    "square": lambda x: _multiply(*_promote(x, x)),
    "neg": _negate,
    "abs": _absolute,
    "minimum": _arithmetic("minimumf", "minsi", "andi"),
    "maximum": _maximum,
    **{name: _comparison(f"o{name}", f"s{name}") for name in ("lt", "le", "gt", "ge")},
    "eq": _comparison("oeq", "eq"),
    "ne": _comparison("une", "ne"),
    **{name: _bitwise(name) for name in ("and", "or", "xor")},
    "invert": _invert,
    **{f"logical_{name}": _logical(name) for name in ("and", "or", "xor")},
    "logical_not": lambda x: _invert(_truth(x)),
    "where": lambda condition, x, y: _truth(condition).select(*_promote(x, y, least=BOOL)),
    "float": lambda x: x.to(FLOAT32),
    "int": lambda x: _cast(x, INT32),
    "long": lambda x: _cast(x, INT64),
    "bool": _truth,
    "type_as": lambda x, y: _cast(x, y.dtype),
    "masked_fill": lambda x, mask, y: _truth(mask).select(_cast(y, x.dtype), x),
    "sign": _sign,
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
    return Scalar(program, "", dtype).like(value)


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
        x = _is_less(x, x.zero()).select(x + size, x)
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
