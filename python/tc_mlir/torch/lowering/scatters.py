"""Writes at indices that lie in tensors. A bad index fails the call.

A scatter that replaces is an update in place. One that accumulates has no atomics: each element of
its result gathers its own terms, in an order that is the same in every call.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch

from ..._builder import Dim, Value, aligned, broadcast_shapes, extent
from ..._dtypes import BOOL, FLOAT8, INT32, INT64, DType
from ..._scalar import Scalar
from ..._sorting import Buckets, find_spans, sort_into_buckets
from .indexing import locate, refuse_scalar, wrap
from .op import Op, UnsupportedError, rule, whole
from .reductions import get_total_type
from .views import with_size

aten = torch.ops.aten

FEW_INDICES = 32
"""Each element can afford to compare its position with so many."""
MOST_NARROW_INDICES = 4096
LEAST_WIDE_ROW = 16
"""A block takes one row. PyTorch is faster where many rows each have fewer elements."""


def _is_at_most(size: Dim, most: int) -> bool:
    return isinstance(size, int) and size <= most


def _get_total_type(op: Op) -> DType:
    if op.dtype.is_complex or op.dtype in FLOAT8:
        raise UnsupportedError(f"it accumulates {op.dtype}")
    return get_total_type(op.dtype)


def _sum(
    op: Op, shape: Sequence[Dim], term: Callable[[list[Scalar], Scalar], Scalar], like: Value
) -> Value:
    """Sums `term(positions, k)` for each k along the vector `like`. Only its size counts."""
    program, rank = op.program, len(shape)

    def combine(_: Scalar, total: Scalar) -> list[Scalar]:
        return [total + term(list(map(op.position, range(rank))), program.position(rank))]

    loops, nothing = [*op.ordered(shape), *like.shape], op.scalar(-0.0, _get_total_type(op))
    return op.restore(program.reduce(combine, [(like, [rank])], [nothing], loops, [rank])[0])


def _group(op: Op, keys: Value, count: Dim, is_regular: bool = False) -> Buckets:
    """Regular keys, such as those of an upsampling, mostly rise, and none is frequent."""
    if _is_at_most(keys.shape[0], MOST_NARROW_INDICES if is_regular else FEW_INDICES):
        return find_spans(op.program, keys, count)
    return sort_into_buckets(op.program, keys, count, op.dim(op.size(count) + 1))


def _add_up(
    op: Op,
    rows: Value,
    place: int,
    shape: Sequence[Dim],
    dims: Sequence[int],
    buckets: Buckets,
    is_even: bool = False,
) -> Value:
    """The sums of `rows` along `place`, by keys that stand for `dims` of a result of `shape`.

    The compiler ends a tile's loop after its last term, if the whole tile has one key. With
    `is_even`, all loops take as many steps as the longest, so a tile may have any keys.
    """
    program, wide = op.program, _get_total_type(op)
    if is_even:
        inputs, zero = [whole(buckets.starts), whole(buckets.ends)], op.scalar(0, INT32)
        lengths = program.generic(lambda start, end: end - start, inputs, INT32, inputs[0][0].shape)
        [longest] = program.reduce(
            lambda x, total: [total.maximum(x)], [whole(lengths)], [zero], lengths.shape, [0]
        )

    def term(positions: list[Scalar], step: Scalar) -> Scalar:
        key = op.flatten([positions[dim] for dim in dims], [shape[dim] for dim in dims])
        start, count = buckets.get_range(key)
        exists = step.compare("lt", count)
        found, position = buckets.get_entry(start + step)
        is_own = exists & found.compare("eq", key)
        others = [each for dim, each in enumerate(positions) if dim not in dims]
        others.insert(place, is_own.select(position, -1))
        element = is_own.select(program.extract(rows, others).to(wide), -0.0)
        goes_on = step.compare("lt", program.extract(longest, [])) if is_even else exists
        return goes_on.select(element, -0.0)

    return _sum(op, shape, term, buckets.entries)


def _find_keys(op: Op, x: Sequence[Dim], indices: dict[int, Value], wraps: bool) -> Value:
    """A vector with the place of each index among all those of its dimensions of `x`."""

    def formula(*elements: Scalar) -> Scalar:
        sizes = [x[dim] for dim in indices]
        pairs = zip(elements, sizes, strict=True)
        return op.flatten([locate(op, index, size, wraps) for index, size in pairs], sizes)

    return _as_vector(op, op.program.map(formula, list(indices.values()), INT64))


def _as_vector(op: Op, value: Value) -> Value:
    return op.reshape(value, [op.dim(op.count(value.shape))])


def _is_separable(indices: dict[int, Value]) -> bool:
    """Whether each index varies only along its own dimension of the source."""
    return max(indices) - min(indices) < len(indices) and all(
        [size for size in index.shape[1:] if size != 1] == []
        and index.rank == len(indices) - number
        for number, index in enumerate(indices.values())
    )


def _add_separably(op: Op, indices: dict[int, Value], new: Value, wraps: bool) -> Value:
    """The gradient of an upsampling, one dimension after the other."""
    shape = list(op.shape)
    for dim, index in indices.items():
        shape[dim] = index.shape[0]
    new = op.broadcast(new, shape)
    for dim in sorted(indices, key=op.order.index):
        shape[dim] = op.shape[dim]
        keys = _find_keys(op, shape, {dim: indices[dim]}, wraps)
        buckets = _group(op, keys, shape[dim], is_regular=True)
        new = _add_up(op, new, dim, shape, [dim], buckets, is_even=dim == op.order[-1])
    return new


def _refuse_narrow(op: Op, indices: dict[int, Value], blocks: Dim) -> None:
    others = [size for dim, size in enumerate(op.shape) if dim not in indices]
    width = op.dim(op.count(others))
    if _is_at_most(width, LEAST_WIDE_ROW - 1) and not _is_at_most(blocks, MOST_NARROW_INDICES):
        raise UnsupportedError(f"it may have many rows of under {LEAST_WIDE_ROW} elements")


def _as_rows(op: Op, indices: dict[int, Value], new: Value) -> tuple[Value, int]:
    """`new` with one dimension for all the indices, and the number of that dimension."""
    spread = broadcast_shapes(*(index.shape for index in indices.values()))
    others = [size for dim, size in enumerate(op.shape) if dim not in indices]
    count = op.dim(op.count(spread))
    _refuse_narrow(op, indices, count)
    place = min(indices) if max(indices) - min(indices) < len(indices) else 0
    shape = [*others[:place], *spread, *others[place:]]
    new = op.broadcast(op.reshape(new, new.shape[max(new.rank - len(shape), 0) :]), shape)
    return op.reshape(new, [*others[:place], count, *others[place:]]), place


def _add_rows(op: Op, indices: dict[int, Value], new: Value, wraps: bool) -> Value:
    if op.step.target == aten._unsafe_index_put.default and _is_separable(indices):
        return _add_separably(op, indices, new, wraps)
    rows, place = _as_rows(op, indices, new)
    keys = _find_keys(op, op.shape, indices, wraps)
    count = op.dim(op.count([op.shape[dim] for dim in indices]))
    buckets = _group(op, keys, count)
    is_even = op.order[-1] in indices and not buckets.is_sorted
    if not is_even:
        _refuse_narrow(op, indices, count)
    return _add_up(op, rows, place, op.shape, list(indices), buckets, is_even)


def _add(op: Op, x: Value, sums: Value, factor: Any = 1) -> Value:
    def formula(old: Scalar, total: Scalar) -> Scalar:
        return old.to(total.dtype) + (
            total if factor == 1 else total * op.scalar(factor, total.dtype)
        )

    return op.compute(formula, [whole(x), whole(sums)])


def _replace_rows(op: Op, x: Value, indices: dict[int, Value], new: Value, wraps: bool) -> Value:
    """The compiler checks the indices."""
    program = op.program
    rows, place = _as_rows(op, indices, op.convert(new))
    spread = broadcast_shapes(*(index.shape for index in indices.values()))
    dims = [dim for dim in op.order if dim in indices]

    def get_column(dim: int) -> Value:
        index = op.convert(indices[dim], INT64)
        if wraps:
            index = program.map(lambda each: wrap(op, each, x.shape[dim]), [index], INT64)
        return op.reshape(op.broadcast(index, spread), [rows.shape[place], 1])

    columns = list(map(get_column, dims))
    others: list[int | None] = [dim for dim in range(x.rank) if dim not in indices]
    others.insert(place, None)
    order = [place, *(others.index(dim) for dim in op.order if dim not in indices)]
    coordinates = program.concatenate(columns, 1) if columns[1:] else columns[0]
    scattered = list(map(op.order.index, dims))
    stored = program.scatter(
        program.transpose(rows, order), op.as_stored(x), coordinates, scattered
    )
    return op.restore(stored)


@rule(aten.index_put.default, aten._unsafe_index_put.default)
def _index_put(
    op: Op, x: Value, indices: Sequence[Value | None], new: Value, accumulate: bool = False
) -> Value:
    given = {dim: index for dim, index in enumerate(indices) if index}
    (dim, first), *rest = given.items()
    if first.dtype == BOOL and not (rest or new.rank or accumulate):
        inputs = [aligned(first, dim + first.rank), whole(new), whole(x)]
        return op.compute(lambda mask, new, old: mask.select(new.to(x.dtype), old), inputs)
    if any(index.dtype not in (INT32, INT64) for index in given.values()):
        raise UnsupportedError("the size of its source depends on a mask")
    if accumulate:
        return _add(op, x, _add_rows(op, given, new, wraps=True))
    return _replace_rows(op, x, given, new, wraps=True)


@rule(aten.index_copy.default)
def _index_copy(op: Op, x: Value, dim: int, index: Value, new: Value) -> Value:
    refuse_scalar(x, new)
    return _replace_rows(op, x, {dim % x.rank: _as_vector(op, index)}, new, wraps=False)


@rule(aten.index_add.default)
def _index_add(op: Op, x: Value, dim: int, index: Value, new: Value, alpha: Any = 1) -> Value:
    refuse_scalar(x, new)
    return _add(op, x, _add_rows(op, {dim % x.rank: _as_vector(op, index)}, new, False), alpha)


@rule(aten.embedding_dense_backward.default)
def _embedding_gradient(
    op: Op, grad: Value, tokens: Value, _: Any, padding: Any, is_mean: bool
) -> Value:
    def find_key(token: Scalar) -> Scalar:
        # The padding token, which may be most of a batch, gets a key that no row has.
        key = locate(op, token, op.shape[0])
        return key.compare("ne", op.scalar(padding, INT64)).select(key, -1)

    if is_mean:
        raise UnsupportedError("it scales by the frequency of each token")
    keys = _as_vector(op, op.program.map(find_key, [tokens], INT64))
    rows = op.reshape(grad, [*keys.shape, op.shape[1]])
    sums = _add_up(op, rows, 0, op.shape, [0], _group(op, keys, op.shape[0]))
    return op.compute(lambda total: total + 0, [whole(sums)])


def _get_repeated_vector(op: Op, index: Value, dim: int) -> Value | None:
    """The vector that `index` repeats along all other dimensions, if tracing shows that."""
    traced = op.step.arguments[2]
    pairs = enumerate(zip(traced.shape, traced.strides, strict=True))
    if any(own != dim and size != 1 and stride != 0 for own, (size, stride) in pairs):
        return None

    def formula() -> Scalar:
        places = [op.program.index(0)] * index.rank
        places[dim] = op.program.position(0)
        return op.program.extract(index, places)

    return op.program.generic(formula, [], index.dtype, [index.shape[dim]])


@rule(aten.scatter.value, aten.scatter.src, aten.scatter_add.default)
def _scatter(op: Op, x: Value, dim: int, index: Value, source: Any) -> Value:
    """Each row has its own indices, so each element looks for itself among them."""
    refuse_scalar(x, index)
    dim, program, adds = dim % x.rank, op.program, op.step.target == aten.scatter_add.default
    count, is_tensor = index.shape[dim], isinstance(source, Value)
    if list(index.shape) != with_size(x.shape, dim, count):
        raise UnsupportedError("its index covers only some rows")
    if not _is_at_most(count, FEW_INDICES):
        vector = _get_repeated_vector(op, index, dim)
        if not vector or not is_tensor or source.shape != index.shape:
            raise UnsupportedError(f"each row has more than {FEW_INDICES} indices of its own")
        if adds:
            return _add(op, x, _add_rows(op, {dim: vector}, source, wraps=False))
        return _replace_rows(op, x, {dim: vector}, source, wraps=False)

    def read(value: Value, step: int) -> Scalar:
        places = (program.index(step) if own == dim else op.position(own) for own in range(x.rank))
        return program.extract(value, list(places))

    # One index in each row, as in a loss's gradient, broadcasts, and so fuses with its producer.
    given = [index, source] if is_tensor else [index]
    inputs = given if count == 1 and all(each.shape == index.shape for each in given) else []

    def formula(old: Scalar, *elements: Scalar) -> Scalar:
        total = old.to(_get_total_type(op)) if adds else old
        for step in range(extent(count)):
            place, *new = elements or [read(each, step) for each in given]
            term = op.scalar(new[0] if new else source, x.dtype).to(total.dtype)
            is_here = op.position(dim).compare("eq", locate(op, place, x.shape[dim]))
            total = is_here.select(total + term if adds else term, total)
        return total

    return op.compute(formula, list(map(whole, (x, *inputs))))
