"""Reductions, softmax and cumulative sums. The compiler makes one kernel of a norm's steps."""

import math
import operator
from collections.abc import Callable, Collection, Sequence
from typing import Any

import sympy
import torch

from ..._builder import Access, Value
from ..._dtypes import BOOL, INT64, PARTS, DType, accumulator
from ..._scalar import Scalar
from .op import Op, UnsupportedError, rule, whole

aten, prims = torch.ops.aten, torch.ops.prims


def get_limit(dtype: DType, is_greatest: bool) -> float:
    if dtype.is_float:
        return math.inf if is_greatest else -math.inf
    if dtype.is_unsigned:
        return -1 if is_greatest else 0
    return (1 << (dtype.bits - 1)) - is_greatest


def _get_dims(x: Value, dims: int | Sequence[int] | None) -> Collection[int]:
    """To ATen, no dimensions mean all."""
    listed = [dims] if isinstance(dims, int) else dims
    return {dim % x.rank for dim in listed} if listed and x.rank else range(x.rank)


def _combine(
    op: Op,
    combiner: Callable[[Scalar, Scalar], Scalar],
    start: Scalar,
    dims: Collection[int],
    inputs: Sequence[Access],
    term: Callable[..., Scalar] = lambda x: x,
) -> Value:
    """Reduces `term` of the elements of `inputs`, in the type of `start`."""
    x = inputs[0][0]
    order = op.step.arguments[0].order
    # A sum of products in one body would be taken for a matmul.
    if len(inputs) > 1 or x.dtype != start.dtype or not dims:
        moved = [(value, [order.index(d) for d in own]) for value, own in inputs]
        terms = op.program.generic(term, moved, start.dtype, op.ordered(x.shape, order))
        x = op.restore(terms, order)
    if not dims:
        return x
    return op.reduce(lambda x, total: [combiner(total, x)], [whole(x)], [start], dims, order)[0]


def get_total_type(dtype: DType) -> DType:
    return accumulator(dtype) if dtype.is_float else dtype


@rule(prims.sum.default)
def _sum(op: Op, x: Value, dims: Sequence[int], **_: Any) -> Value:
    if not x.dtype.is_complex:
        zero = op.scalar(0, get_total_type(op.dtype))
        return op.convert(_combine(op, operator.add, zero, dims, [whole(x)]))
    zero = op.scalar(0, accumulator(PARTS[x.dtype]))
    terms = (lambda z: z.parts()[0], lambda z: z.parts()[1])
    parts = [_combine(op, operator.add, zero, dims, [whole(x)], term) for term in terms]
    return op.compute(Scalar.with_imaginary, list(map(whole, parts)))


@rule(prims.prod.default)
def _product(op: Op, x: Value, dims: Sequence[int], **_: Any) -> Value:
    _refuse_complex(x)
    one = op.scalar(1, get_total_type(op.dtype))
    return op.convert(_combine(op, operator.mul, one, dims, [whole(x)]))


def _refuse_complex(x: Value) -> None:
    if x.dtype.is_complex:
        raise UnsupportedError("TC only sums complex numbers")


def _is_maximum(op: Op) -> bool:
    return "max" in op.step.target.name()


@rule(prims.amax.default, prims.amin.default, aten.max.default, aten.min.default)
def _extreme(op: Op, x: Value, dims: Sequence[int] | None = None, **_: Any) -> Value:
    combiner = Scalar.maximum if _is_maximum(op) else Scalar.minimum
    start = op.scalar(get_limit(x.dtype, not _is_maximum(op)), x.dtype)
    return _combine(op, combiner, start, range(x.rank) if dims is None else dims, [whole(x)])


@rule(aten.max.dim, aten.min.dim, aten.argmax.default, aten.argmin.default)
def _find_extreme(op: Op, x: Value, dim: int | None = None, keepdim: bool = False) -> list[Value]:
    """The first of equal elements wins, and a NaN beats every number."""
    order = op.step.arguments[0].order
    if dim is None or not x.rank:
        x, dim, order = op.reshape(x, [op.dim(op.count(x.shape))]), 0, (0,)
    axis, is_maximum = dim % x.rank, _is_maximum(op)
    x = op.convert(x, INT64 if x.dtype == BOOL else x.dtype)

    def combine(element: Scalar, best: Scalar, place: Scalar) -> list[Scalar]:
        wins = element.compare("gt" if is_maximum else "lt", best)
        if x.dtype.is_float:
            wins |= element.compare("ne", element) & best.compare("eq", best)
        here = op.program.position(order.index(axis)).to(INT64)
        return [wins.select(element, best), wins.select(here, place)]

    starts = [op.scalar(get_limit(x.dtype, not is_maximum), x.dtype), op.scalar(0, INT64)]
    found = op.reduce(combine, [whole(x)], starts, [axis], order)[-len(op.step.results) :]
    pairs = zip(found, op.step.results, strict=True)
    return [op.reshape(op.convert(value, result.dtype), op.shape) for value, result in pairs]


@rule(aten.var_mean.correction, aten.var.correction)
def _variance(
    op: Op, x: Value, dim: Any = None, *, correction: Any = None, keepdim: bool = False
) -> list[Value]:
    """The mean first, and then the squared differences, so that nothing cancels."""
    _refuse_complex(x)
    # Each pass may be a kernel, and the two would share a stored copy in f32.
    x = op.context.widened.get(x.name, x)
    dims, wide = _get_dims(x, dim), accumulator(x.dtype)
    count, zero = op.count([x.shape[each] for each in dims]), op.scalar(0, wide)
    freedom = sympy.Max(count - (1 if correction is None else correction), 0)

    def divide(total: Value, divisor: Any) -> Value:
        return op.program.map(lambda element: element / op.scalar(divisor, wide), [total], wide)

    def square(element: Scalar, centre: Scalar) -> Scalar:
        difference = element.to(wide) - centre
        return difference * difference

    mean = divide(_combine(op, operator.add, zero, dims, [whole(x)]), count)
    inputs = [whole(x), (mean, [each for each in range(x.rank) if each not in dims])]
    variance = divide(_combine(op, operator.add, zero, dims, inputs, square), freedom)
    results = (variance, mean)[: len(op.step.results)]
    return [op.reshape(op.convert(value), op.shape) for value in results]


def _along_rows(op: Op, x: Value, dim: int, write: Callable[[Value, int], Value]) -> Value:
    """`write` takes the operand as it is stored, in the type of a total, and the axis there."""
    x = op.convert(op.convert(x), get_total_type(op.dtype))
    if not x.rank:
        return op.reshape(op.convert(write(op.reshape(x, [1]), 0)), [])
    return op.convert(op.restore(write(op.as_stored(x), op.order.index(dim % x.rank))))


@rule(aten._softmax.default)
def _softmax(op: Op, x: Value, dim: int, _: bool) -> Value:
    return _along_rows(op, x, dim, op.program.softmax)


@rule(aten.cumsum.default)
def _cumulative_sum(op: Op, x: Value, dim: int, **_: Any) -> Value:
    if op.dtype.is_complex or op.dtype == BOOL:
        raise UnsupportedError(f"TC has no cumulative sum in {op.dtype}")
    return _along_rows(op, x, dim, op.program.cumulative_sum)
