"""Ops that only move elements: views, concatenation, padding and updates of slices."""

from collections.abc import Sequence
from typing import Any

import sympy
import torch

from ..._builder import Dim, Value
from ..._scalar import Scalar
from ..traced import Size, Tensor
from .op import Op, UnsupportedError, rule

aten, prims = torch.ops.aten, torch.ops.prims


@rule(aten.view.default, aten._unsafe_view.default, aten._reshape_alias.default)
@rule(aten.squeeze.default, aten.squeeze.dim, aten.squeeze.dims, aten.unsqueeze.default)
@rule(aten.alias.default, aten.detach.default, aten.lift_fresh.default, prims.view_of.default)
@rule(prims.reshape.default, prims.squeeze.default, prims.split_dim.default)
@rule(prims.collapse.default, prims.collapse_view.default)
def _reshape(op: Op, x: Value, *_: Any) -> Value:
    return op.reshape(x, op.shape)


def _get_runs(tensor: Tensor) -> list[tuple[Size, Size]]:
    """Its sizes and strides, with evenly spaced dimensions as one."""
    runs: list[tuple[Size, Size]] = []
    for size, stride in zip(tensor.shape, tensor.strides, strict=True):
        if size != 1:
            outer = runs.pop()[0] if runs and runs[-1][1] == size * stride else 1
            runs.append((outer * size, stride))
    return runs


@rule(aten.as_strided.default)
def _as_strided(op: Op, x: Value, shape: Any, strides: Any, offset: Any = None) -> Value:
    """Some of PyTorch's ops reshape by this, to choose the strides of dimensions of size 1."""
    if offset is not None or _get_runs(op.step.arguments[0]) != _get_runs(op.result):
        raise UnsupportedError("it reinterprets memory")
    return op.reshape(x, op.shape)


@rule(aten.permute.default, prims.transpose.default)
def _permute(op: Op, x: Value, order: Sequence[int]) -> Value:
    return op.program.transpose(x, [dim % x.rank for dim in order])


@rule(aten.transpose.int, aten.t.default)
def _transpose(op: Op, x: Value, first: int = 0, second: int = -1) -> Value:
    order = list(range(x.rank))
    if order:
        order[first], order[second] = order[second], order[first]
    return op.program.transpose(x, order)


@rule(prims.broadcast_in_dim.default)
def _broadcast(op: Op, x: Value, _: Any, dims: Sequence[int]) -> Value:
    return op.program.rearrange(x, dims, op.shape)


def along(rank: int, dim: int, value: Any, others: Any = 0) -> list[Any]:
    return [value if each == dim % rank else others for each in range(rank)]


def with_size(shape: Sequence[Dim], dim: int, size: Dim) -> list[Dim]:
    return [size if each == dim % len(shape) else old for each, old in enumerate(shape)]


def _get_start(op: Op, start: Size | None, size: Dim) -> Dim:
    """As Python counts and clamps the start of a slice."""
    start, whole = start or 0, op.size(size)
    if isinstance(start, int):
        return op.dim(start and (sympy.Max(start + whole, 0) if start < 0 else start))
    if start.is_nonnegative:
        return op.dim(start)
    wrapped = sympy.Piecewise((sympy.Max(start + whole, 0), start < 0), (start, True))
    return op.dim(wrapped)


def _take(op: Op, x: Value, dim: int, start: Dim, size: Dim, step: int = 1) -> Value:
    shape = with_size(x.shape, dim, size)
    if tuple(shape) == x.shape:
        return x
    order = op.step.arguments[0].order
    offsets, steps = along(x.rank, dim, start), along(x.rank, dim, step, 1)
    offsets, shape, steps = (op.ordered(each, order) for each in (offsets, shape, steps))
    return op.restore(
        op.program.slice(op.program.transpose(x, order), offsets, shape, steps), order
    )


@rule(aten.slice.Tensor)
def _slice(
    op: Op, x: Value, dim: int = 0, start: Size = None, end: Size = None, step: Size = 1
) -> Value:
    return _take(op, x, dim, _get_start(op, start, x.shape[dim]), op.shape[dim], op.fixed(step))


@rule(aten.select.int)
def _select(op: Op, x: Value, dim: int, index: Size) -> Value:
    return op.reshape(_take(op, x, dim, _get_start(op, index, x.shape[dim]), 1), op.shape)


@rule(aten.split.Tensor, aten.split_with_sizes.default)
@rule(aten.unsafe_split.Tensor, aten.unsafe_split_with_sizes.default)
def _split(op: Op, x: Value, _: Any, dim: int = 0) -> list[Value]:
    parts, start = [], 0
    for part in op.step.results:
        size = op.dim(part.shape[dim])
        is_empty = size == 0
        parts.append(
            op.program.empty(x.dtype, op.get_shape(part))
            if is_empty
            else _take(op, x, dim, op.dim(start), size)
        )
        start += part.shape[dim]
    return parts


@rule(aten.unbind.int)
def _unbind(op: Op, x: Value, dim: int = 0) -> list[Value]:
    return [op.reshape(_take(op, x, dim, n, 1), op.shape) for n in range(len(op.step.results))]


def _put(op: Op, x: Value, part: Value, dim: int, start: Dim, step: int = 1) -> Value:
    """`x` with `part` in the place of a slice. That is in place if nothing else needs `x`."""
    offsets, steps = along(x.rank, dim, start), along(x.rank, dim, step, 1)
    stored = op.as_stored(op.convert(part)), op.as_stored(x)
    return op.restore(op.program.insert(*stored, op.ordered(offsets), op.ordered(steps)))


@rule(aten.slice_scatter.default)
def _slice_scatter(
    op: Op,
    x: Value,
    part: Value,
    dim: int = 0,
    start: Size = 0,
    end: Size = None,
    step: Size = 1,
) -> Value:
    if 0 in part.shape:
        return x
    return _put(op, x, part, dim, _get_start(op, start, x.shape[dim]), op.fixed(step))


@rule(aten.select_scatter.default)
def _select_scatter(op: Op, x: Value, part: Value, dim: int, index: Size) -> Value:
    part = op.reshape(part, with_size(x.shape, dim, 1))
    return _put(op, x, part, dim, _get_start(op, index, x.shape[dim]))


@rule(aten.cat.default, prims.cat.default)
def _concatenate(op: Op, tensors: Sequence[Value], dim: int = 0) -> Value:
    def prepare(x: Value) -> Value:
        return op.as_stored(op.program.cast(op.convert(x), with_size(op.shape, dim, x.shape[dim])))

    parts = [prepare(x) for x in tensors if 0 not in x.shape]
    axis = op.order.index(dim % len(op.shape))
    size = op.dim(sum(op.size(part.shape[axis]) for part in parts))
    return op.restore(op.program.concatenate(parts, axis, size) if parts[1:] else parts[0])


def pad(op: Op, x: Value, ends: Sequence[tuple[Size, Size]], element: Scalar) -> Value:
    """`ends` is for the last dimensions. The result is in the order of memory."""
    ends = [*[(0, 0)] * (x.rank - len(ends)), *ends]
    if all(pair == (0, 0) for pair in ends):
        return op.as_stored(x)
    before, after = ([op.dim(pair[side]) for pair in ends] for side in (0, 1))
    shape = [op.dim(sum(map(op.size, dims))) for dims in zip(before, x.shape, after, strict=True)]
    return op.program.surround(op.as_stored(x), element, *map(op.ordered, (before, after, shape)))


@rule(aten.constant_pad_nd.default)
def _pad(op: Op, x: Value, widths: Sequence[Size], value: Any = 0) -> Value:
    if x.dtype.is_complex and value != 0:
        raise UnsupportedError("TC pads complex numbers only with zeros")
    element = op.scalar(value, x.dtype)
    ends = list(zip(widths[::2], widths[1::2], strict=True))[::-1]
    return op.restore(pad(op, x, ends, element.zero() if x.dtype.is_complex else element))


@rule(aten.repeat.default)
def _repeat(op: Op, x: Value, _: Any) -> Value:
    def formula() -> Scalar:
        dims = enumerate(x.shape, len(op.shape) - x.rank)
        return op.program.extract(x, [op.position(d).fmod(op.program.index(n)) for d, n in dims])

    return op.compute(formula)


@rule(prims.rev.default)
def _reverse(op: Op, x: Value, dims: Sequence[int]) -> Value:
    def get_index(dim: int) -> Scalar:
        index = op.position(dim)
        return op.program.index(x.shape[dim]) - 1 - index if dim in dims else index

    return op.compute(lambda: op.program.extract(x, list(map(get_index, range(x.rank)))))


@rule(aten.view_as_real.default)
def _view_as_real(op: Op, x: Value) -> Value:
    def formula(element: Scalar) -> Scalar:
        return op.position(x.rank).compare("eq", 0).select(*element.parts())

    return op.compute(formula, [(x, range(x.rank))])


@rule(aten.view_as_complex.default)
def _view_as_complex(op: Op, x: Value) -> Value:
    places = (*range(x.rank - 1), None)
    parts = [(_take(op, x, -1, part, 1), places) for part in (0, 1)]
    return op.compute(Scalar.with_imaginary, parts)
