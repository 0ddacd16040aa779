"""Reads and writes at indices that lie in tensors. A bad index fails the call."""

from collections.abc import Sequence
from typing import Any

import torch

from ..._builder import Dim, Value, aligned
from ..._dtypes import BOOL, INDEX, INT32, INT64
from ..._scalar import Scalar
from .op import Op, UnsupportedError, rule, whole
from .views import put, with_size

aten = torch.ops.aten


def _locate(op: Op, index: Scalar, size: Dim, wraps: bool = False) -> Scalar:
    """With `wraps`, a negative index counts from the end."""
    index, end = index.to(INT64), op.scalar(size, INT64)
    if wraps:
        index = index.compare("lt", 0).select(index + end, index)
    name = op.step.target.overloadpacket.__name__
    # The decompositions use the unsafe ops for indices that they have made themselves.
    if not name.startswith("_unsafe"):
        index.is_below(end).require(f"an index of aten.{name} is out of range")
    return index


def _look_up(op: Op, x: Value, indices: dict[int, Value], start: int, wraps: bool) -> Value:
    """The indices, each for a dimension of `x`, broadcast to those of the result from `start`."""
    rank = len(op.shape) - x.rank + len(indices)
    others = iter(dim for dim in range(len(op.shape)) if not start <= dim < start + rank)
    kept = {dim: next(others) for dim in range(x.rank) if dim not in indices}

    def formula(*elements: Scalar) -> Scalar:
        given = dict(zip(indices, elements, strict=True))
        places = [
            op.position(kept[dim]) if dim in kept else _locate(op, given[dim], size, wraps)
            for dim, size in enumerate(x.shape)
        ]
        return op.program.extract(x, places)

    return op.compute(formula, [aligned(index, start + rank) for index in indices.values()])


@rule(aten.index.Tensor, aten._unsafe_index.Tensor)
def _index(op: Op, x: Value, indices: Sequence[Value | None]) -> Value:
    given = {dim: index for dim, index in enumerate(indices) if index}
    if any(index.dtype not in (INT32, INT64) for index in given.values()):
        raise UnsupportedError("its result's size depends on a mask")
    are_adjacent = max(given) - min(given) < len(given)
    return _look_up(op, x, given, min(given) if are_adjacent else 0, wraps=True)


@rule(aten.embedding.default)
def _embedding(op: Op, table: Value, tokens: Value, *_: Any) -> Value:
    return _look_up(op, table, {0: tokens}, 0, wraps=False)


def _refuse_scalar(*values: Value) -> None:
    if not all(value.rank for value in values):
        raise UnsupportedError("it indexes a tensor with no dimensions")


@rule(aten.index_select.default)
def _index_select(op: Op, x: Value, dim: int, index: Value) -> Value:
    _refuse_scalar(x)
    dim %= x.rank
    return _look_up(op, x, {dim: op.reshape(index, [op.shape[dim]])}, dim, wraps=False)


@rule(aten.gather.default)
def _gather(op: Op, x: Value, dim: int, index: Value, **_: Any) -> Value:
    _refuse_scalar(x, index)

    def formula(element: Scalar) -> Scalar:
        places = list(map(op.position, range(x.rank)))
        places[dim] = _locate(op, element, x.shape[dim])
        return op.program.extract(x, places)

    return op.compute(formula, [whole(index)])


_ONE_INDEX = "TC scatters only by one index"


@rule(aten.scatter.value, aten.scatter.src, aten.scatter_add.default)
def _scatter(op: Op, x: Value, dim: int, index: Value, source: Any) -> Value:
    """With one index in each row, as in a loss's gradient, each element looks for itself."""
    _refuse_scalar(x)
    sources = [source] if isinstance(source, Value) else []
    if any(list(each.shape) != with_size(x.shape, dim, 1) for each in (index, *sources)):
        raise UnsupportedError(f"{_ONE_INDEX} for each row")

    def formula(old: Scalar, place: Scalar, element: Any = source) -> Scalar:
        new = op.scalar(element, x.dtype)
        new = old + new if op.step.target == aten.scatter_add.default else new
        is_here = op.position(dim % x.rank).compare("eq", _locate(op, place, x.shape[dim]))
        return is_here.select(new, old)

    return op.compute(formula, list(map(whole, (x, index, *sources))))


def _update(op: Op, x: Value, dim: int, index: Value, part: Value, wraps: bool) -> Value:
    """Writes one slice, as a step of decoding does to a KV cache."""
    if any(size != 1 for size in index.shape):
        raise UnsupportedError(_ONE_INDEX)
    place = op.program.extract(index, [op.program.index(0)] * index.rank).to(INT64)
    if wraps:
        place = place.compare("lt", 0).select(place + op.scalar(x.shape[dim], INT64), place)
    # The compiler checks the bounds of a slice.
    return put(op, x, part, dim, place.to(INDEX))


@rule(aten.index_copy.default)
def _index_copy(op: Op, x: Value, dim: int, index: Value, part: Value) -> Value:
    _refuse_scalar(x, part)
    return _update(op, x, dim, index, part, wraps=False)


@rule(aten.index_put.default)
def _index_put(
    op: Op, x: Value, indices: Sequence[Value | None], new: Value, accumulate: bool = False
) -> Value:
    given = {dim: index for dim, index in enumerate(indices) if index}
    if len(given) != 1 or accumulate:
        raise UnsupportedError(f"{_ONE_INDEX}, and does not accumulate")
    [(dim, index)] = given.items()
    if index.dtype == BOOL and not new.rank:
        inputs = [aligned(index, dim + index.rank), whole(new), whole(x)]
        return op.compute(lambda mask, new, old: mask.select(new.to(x.dtype), old), inputs)
    if index.dtype not in (INT32, INT64) or index.rank != 1 or new.rank > x.rank:
        raise UnsupportedError(_ONE_INDEX)
    part = op.broadcast(new, with_size(x.shape, dim, 1))
    return _update(op, x, dim, index, part, wraps=True)
