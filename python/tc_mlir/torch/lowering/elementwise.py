"""PyTorch's elementwise primitives, each of which is about one op of `arith` or `math`.

The decompositions have made broadcasts and type promotion explicit.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch._subclasses.fake_tensor import unset_fake_temporarily

from ..._builder import Value, aligned
from ..._dtypes import BFLOAT16, BOOL, FLOAT8, FLOAT16, FLOAT32, FLOAT64, INT8, INT32, INT64, DType
from ..._scalar import Scalar
from ..traced import Tensor
from .op import Op, Step, UnsupportedError, rule

aten, prims = torch.ops.aten, torch.ops.prims

_COMPLEX_MATH = ("exp", "expm1", "log", "log1p", "sqrt", "rsqrt", "sin", "cos", "tan", "tanh")
_REAL_MATH = (
    *("exp2", "log2", "log10", "cbrt", "erf", "erfc", "atan2"),
    *("asin", "acos", "atan", "sinh", "cosh", "asinh", "acosh", "atanh"),
)


def _math(name: str) -> Callable[..., Scalar]:
    def formula(x: Scalar, *others: Any) -> Scalar:
        if x.dtype.is_complex and name not in _COMPLEX_MATH:
            raise UnsupportedError(f"TC has no {name} of complex numbers")
        return x.apply(f"{'complex' if x.dtype.is_complex else 'math'}.{name}", *others)

    return formula


def _rounding(name: str) -> Callable[[Scalar], Scalar]:
    return lambda x: _math(name)(x) if x.dtype.is_float or x.dtype.is_complex else x


def _comparison(relation: str) -> Callable[[Scalar, Any], Scalar]:
    return lambda x, y: x.compare(relation, y)


def _ignoring_nan(name: str, otherwise: Callable[..., Scalar]) -> Callable[..., Scalar]:
    return lambda x, y: x.apply(f"arith.{name}numf", y) if x.dtype.is_float else otherwise(x, y)


def _power(x: Scalar, y: Any) -> Scalar:
    if x.dtype.is_complex:
        raise UnsupportedError("TC's power of complex numbers differs at zero")
    if not x.dtype.is_float:
        return x.to(INT64).apply("math.ipowi", x.like(y))
    # PyTorch takes a root for this, which differs from C's pow at -0 and -inf.
    return x.apply("math.rsqrt") if y == -0.5 else x.apply("math.powf", y)


def _sign(x: Scalar) -> Scalar:
    return x.compare("gt", 0).select(x.like(1), x.compare("lt", 0).select(x.like(-1), 0))


def _sign_bit(x: Scalar) -> Scalar:
    if x.dtype.is_float:
        x = x.apply_cast("bitcast", INT64) if x.dtype == FLOAT64 else _get_bits(x)
    return x.compare("lt", 0)


def _get_bits(x: Scalar) -> Scalar:
    return x.to(FLOAT32).apply_cast("bitcast", INT32)


def _is_finite(x: Scalar) -> Scalar:
    if x.dtype.is_complex:
        real, imaginary = map(_is_finite, x.parts())
        return real & imaginary
    return x.apply("math.isfinite", dtype=BOOL)


FORMULAS: dict[Any, Callable[..., Scalar]] = {
    prims.add.default: operator.add,
    prims.sub.default: operator.sub,
    prims.mul.default: operator.mul,
    prims.div.default: operator.truediv,
    prims.neg.default: operator.neg,
    prims.abs.default: abs,
    prims.fmod.default: Scalar.fmod,
    prims.remainder.default: operator.mod,
    prims.reciprocal.default: lambda x: x.like(1) / x,
    prims.pow.default: _power,
    prims.hypot.default: lambda x, y: abs(x.with_imaginary(x.like(y))),
    prims.maximum.default: Scalar.maximum,
    prims.minimum.default: Scalar.minimum,
    prims.fmax.default: _ignoring_nan("max", Scalar.maximum),
    prims.fmin.default: _ignoring_nan("min", Scalar.minimum),
    prims.sign.default: lambda x: x if x.dtype == BOOL else _sign(x),
    prims.signbit.default: _sign_bit,
    prims.isfinite.default: _is_finite,
    prims.bitwise_and.default: operator.and_,
    prims.bitwise_or.default: operator.or_,
    prims.bitwise_xor.default: operator.xor,
    prims.bitwise_not.default: operator.invert,
    prims.shift_left.default: lambda x, y: x.shift(y, is_left=True),
    prims.shift_right_arithmetic.default: lambda x, y: x.shift(y, is_left=False),
    prims.round.default: _rounding("roundeven"),
    prims.real.default: lambda x: x.parts()[0],
    prims.imag.default: lambda x: x.parts()[1],
    prims.conj.default: Scalar.conjugate,
    prims.conj_physical.default: Scalar.conjugate,
    prims.where.default: Scalar.select,
    aten._conj.default: Scalar.conjugate,
    aten.complex.default: Scalar.with_imaginary,
    # Its decomposition is a comparison and a select.
    aten.relu.default: lambda x: x.maximum(0),
    **{getattr(prims, name).default: _math(name) for name in (*_COMPLEX_MATH, *_REAL_MATH)},
    **{getattr(prims, name).default: _rounding(name) for name in ("floor", "ceil", "trunc")},
    **{getattr(prims, x).default: _comparison(x) for x in ("eq", "ne", "lt", "le", "gt", "ge")},
}
"""The first operand is a Scalar, and the others may be Python numbers."""

_COPIES = {
    **dict.fromkeys((aten.clone.default, aten.lift_fresh_copy.default, prims.clone.default), 0),
    **dict.fromkeys((aten._to_copy.default, prims.convert_element_type.default), 0),
    **dict.fromkeys((aten.scalar_tensor.default, prims.scalar_tensor.default), 0),
    aten.expand.default: 0,
    **dict.fromkeys((aten.full.default, aten.full_like.default, prims.fill.default), 1),
    **dict.fromkeys((aten.copy.default, aten.copy_.default), 1),
}
"""Each broadcasts and converts the argument at this place."""

_UNINITIALISED = (
    *(aten.empty.memory_format, aten.empty_like.default, aten.new_empty.default),
    *(aten.empty_strided.default, aten.empty_permuted.default, aten.new_empty_strided.default),
)


MOVES = {*_COPIES, *_UNINITIALISED, prims.where.default}
TARGETS = {*FORMULAS, *MOVES}


def is_elementwise(step: Step) -> bool:
    return step.target in TARGETS


def _get_operands(step: Step) -> Sequence[Any]:
    """The arguments whose values an elementwise step needs."""
    if step.target in _COPIES:
        return [step.arguments[_COPIES[step.target]]]
    return [0] if step.target in _UNINITIALISED else step.arguments


def _find_overflow(dtype: Any) -> tuple[float, int]:
    """The least f32 that rounds past the greatest `dtype`, and the bits that PyTorch gives it."""
    greatest = torch.tensor(torch.finfo(dtype).max, dtype=torch.float32, device="cpu").to(dtype)
    below = (greatest.view(torch.int8) - 1).view(dtype)
    tie = 1.5 * greatest.float() - 0.5 * below.float()
    is_odd = int(greatest.view(torch.int8)) % 2
    least = tie if is_odd else torch.nextafter(tie, 2 * tie)
    return float(least), int(least.to(dtype).view(torch.int8))


with unset_fake_temporarily():
    _OVERFLOWS = {dtype: _find_overflow(getattr(torch, dtype.name)) for dtype in FLOAT8}


def _cast(op: Op, number: Any, dtype: DType) -> Scalar:
    """TC's casts to fp8 saturate, whereas PyTorch's may give an infinity or a NaN."""
    if dtype not in FLOAT8 or getattr(number, "dtype", None) == dtype:
        return op.scalar(number, dtype)
    x, (least, bits) = op.scalar(number, FLOAT32), _OVERFLOWS[dtype]
    beyond = x.compare("lt", 0).select(op.scalar(bits | 0x80, INT8), bits)
    return abs(x).compare("ge", least).select(beyond.apply_cast("bitcast", dtype), x)


def _apply(op: Op, step: Step, operands: Sequence[Any]) -> Scalar:
    [result] = step.results
    if step.target not in FORMULAS:
        return _cast(op, operands[0], result.dtype)
    if step.target == prims.where.default:
        return Scalar.select(operands[0], *(op.scalar(x, result.dtype) for x in operands[1:]))
    # A scalar on the host may have another type.
    tensors = [x for x in step.arguments if isinstance(x, Tensor)]
    dtype = max(tensors, key=lambda x: len(x.shape)).dtype if tensors else result.dtype
    first, *rest = operands
    others = (x if isinstance(x, int | float | complex) else op.scalar(x, dtype) for x in rest)
    return FORMULAS[step.target](op.scalar(first, dtype), *others).to(result.dtype)


def get_inputs(steps: Sequence[Step]) -> list[Tensor]:
    """The tensors that elementwise steps read, and that none of them makes."""
    made = {step.results[0] for step in steps}
    operands = (x for step in steps for x in _get_operands(step))
    return list(dict.fromkeys(x for x in operands if isinstance(x, Tensor) and x not in made))


def lower_chain(op: Op, steps: Sequence[Step], get_value: Callable[[Tensor], Value]) -> Value:
    """Makes one formula of elementwise steps that all lead to the last, which is that of `op`."""
    inputs = get_inputs(steps)
    # Values never change, so a copy is a broadcast at most.
    types = {x.dtype for x in (*inputs, *(step.results[0] for step in steps))}
    is_copy = inputs and all(step.target in _COPIES for step in steps)
    if is_copy and len(types) == 1:
        return op.broadcast(get_value(inputs[0]), op.shape)

    def formula(*elements: Scalar) -> Scalar:
        known = dict(zip(inputs, elements, strict=True))
        for step in steps:
            given = [known[x] if isinstance(x, Tensor) else x for x in _get_operands(step)]
            known[step.results[0]] = _apply(op, step, given)
        return known[op.result]

    values = list(map(get_value, inputs))
    result = op.compute(formula, [aligned(x, len(op.shape)) for x in values])
    is_exact = is_copy and values[0].dtype in (FLOAT16, BFLOAT16) and len(types) == 2
    if is_exact and result.dtype == FLOAT32 and result.shape == values[0].shape:
        op.context.widened[result.name] = values[0]
    return result


@rule(prims.iota.default)
def _iota(op: Op, _: Any, *, start: Any, step: Any, **__: Any) -> Value:
    def formula() -> Scalar:
        return op.position(0).to(INT64) * op.scalar(step, INT64) + op.scalar(start, INT64)

    return op.compute(formula)
