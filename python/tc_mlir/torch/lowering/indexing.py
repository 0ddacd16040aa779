"""Reads at indices that lie in tensors. A bad index fails the call."""

from collections.abc import Sequence
from typing import Any

import torch

from ..._builder import Dim, Value, aligned
from ..._dtypes import INT32, INT64
from ..._scalar import Scalar
from .op import Op, UnsupportedError, rule, whole

aten = torch.ops.aten


def wrap(op: Op, index: Scalar, size: Dim) -> Scalar:
    """A negative index counts from the end."""
    return index.compare("lt", 0).select(index + op.scalar(size, INT64), index)


def locate(op: Op, index: Scalar, size: Dim, wraps: bool = False) -> Scalar:
    """The index as an i64, which must be below `size`."""
    index, end = index.to(INT64), op.scalar(size, INT64)
    index = wrap(op, index, size) if wraps else index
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
            op.position(kept[dim]) if dim in kept else locate(op, given[dim], size, wraps)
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


def refuse_scalar(*values: Value) -> None:
    if not all(value.rank for value in values):
        raise UnsupportedError("it indexes a tensor with no dimensions")


@rule(aten.index_select.default)
def _index_select(op: Op, x: Value, dim: int, index: Value) -> Value:
    refuse_scalar(x)
    dim %= x.rank
    return _look_up(op, x, {dim: op.reshape(index, [op.shape[dim]])}, dim, wraps=False)


@rule(aten.gather.default)
def _gather(op: Op, x: Value, dim: int, index: Value, **_: Any) -> Value:
    refuse_scalar(x, index)

    def formula(element: Scalar) -> Scalar:
        places = list(map(op.position, range(x.rank)))
        places[dim] = locate(op, element, x.shape[dim])
        return op.program.extract(x, places)

    return op.compute(formula, [whole(index)])
