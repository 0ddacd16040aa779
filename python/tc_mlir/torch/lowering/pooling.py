"""Max and average pooling in two and three dimensions, and their gradients.

A gradient gathers from the windows that hold each pixel, so it needs no atomics.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import product
from math import prod
from operator import add, and_, mul
from typing import Any

import torch

from ..._builder import Access, Dim, Value
from ..._dtypes import BOOL, INT64, accumulator
from ..._scalar import Scalar
from .op import Op, UnsupportedError, rule, whole
from .reductions import get_limit
from .views import pad

aten = torch.ops.aten

MAX_OVERLAP = 64
"""How many windows may hold one pixel in a gradient, whose formula has a term for each."""


@dataclass(frozen=True)
class _Axis:
    dim: int
    size: Dim
    """Of the input."""
    taps: int
    stride: int
    padding: int
    dilation: int
    rounds_up: bool

    @property
    def overhang(self) -> int:
        """How far the last window may reach beyond the padding."""
        return self.stride - 1 if self.rounds_up else 0

    @property
    def span(self) -> int:
        return (self.taps - 1) * self.dilation + 1


def _get_axes(
    op: Op, x: Value, taps: Any, stride: Any, padding: Any, dilation: Any, ceil: bool
) -> list[_Axis]:
    count = 3 if "3d" in op.step.target.name() else 2

    def expand(sizes: Any) -> list[int]:
        listed = sizes if isinstance(sizes, list | tuple) else [sizes]
        return [op.fixed(size) for size in listed] * (count // len(listed))

    dims = range(x.rank - count, x.rank)
    columns = map(expand, (taps, stride or taps, padding, dilation))
    rows = zip(dims, x.shape[-count:], *columns, [ceil] * count, strict=True)
    return [_Axis(*row) for row in rows]


def _slide(
    op: Op,
    x: Value,
    axes: Sequence[_Axis],
    padding: Scalar,
    start: Scalar,
    combine: Callable[..., Scalar],
    others: Sequence[Value] = (),
) -> Value:
    """`combine` gets each element of a window, those of `others` at the result, and the total."""
    ends = [(axis.padding, axis.padding + axis.overhang) for axis in axes]
    places: list[int | str] = list(range(x.rank))
    for loop, axis in enumerate(axes, x.rank):
        own = op.order.index(axis.dim)
        places[own] = f"d{own} * {axis.stride} + d{loop} * {axis.dilation}"
    taps, window = [axis.taps for axis in axes], range(x.rank, x.rank + len(axes))
    inputs: list[Access] = [
        (pad(op, x, ends, padding), places),
        # Only its shape counts, as in linalg's pooling ops.
        (op.program.empty(x.dtype, taps), window),
        *(whole(op.as_stored(other)) for other in others),
    ]
    loops = [*op.ordered(op.shape), *taps]
    [total] = op.program.reduce(
        lambda element, _, *rest: [combine(element, *rest)], inputs, [start], loops, window
    )
    return op.restore(total)


@rule(aten.max_pool2d_with_indices.default, aten.max_pool3d_with_indices.default)
def _max_pool(
    op: Op,
    x: Value,
    taps: Any,
    stride: Any = (),
    padding: Any = 0,
    dilation: Any = 1,
    ceil: bool = False,
) -> list[Value]:
    axes = _get_axes(op, x, taps, stride, padding, dilation, ceil)
    least = op.scalar(get_limit(x.dtype, is_greatest=False), x.dtype)
    greatest = _slide(op, x, axes, least, least, lambda element, total: total.maximum(element))

    # The first greatest element wins, or else the last NaN. So the index of a NaN is inverted.
    def combine(element: Scalar, best: Scalar, total: Scalar) -> Scalar:
        pixel = [
            op.position(axis.dim) * axis.stride
            + op.program.position(loop) * axis.dilation
            - axis.padding
            for loop, axis in enumerate(axes, x.rank)
        ]
        pairs = zip(axes, pixel, strict=True)
        is_inside = reduce(and_, (index.is_below(op.program.index(a.size)) for a, index in pairs))
        index = op.flatten(pixel, [axis.size for axis in axes])
        key = (is_inside & element.compare("eq", best)).select(index, none)
        return total.minimum(element.compare("ne", element).select(~index, key))

    none = op.scalar(get_limit(INT64, is_greatest=True), INT64)
    keys = op.as_stored(_slide(op, x, axes, least, none, combine, [greatest]))
    return [greatest, op.restore(op.program.map(lambda key: key.maximum(~key), [keys], INT64))]


def _count(
    op: Op, axes: Sequence[_Axis], window: Sequence[Scalar], with_padding: bool, divisor: Any
) -> Any:
    """What the sum of a window is divided by."""
    if divisor:
        return divisor

    def get_taps(axis: _Axis, index: Scalar) -> Scalar:
        margin = axis.padding if with_padding else 0
        first = index * axis.stride - axis.padding
        end = (first + axis.taps).minimum(op.program.index(axis.size) + margin)
        return end - first.maximum(-margin)

    return reduce(mul, map(get_taps, axes, window))


def _get_divisor(axes: Sequence[_Axis], with_padding: bool, divisor: Any) -> Any:
    """That of all windows, if they have one."""
    is_even = not any(axis.overhang or (axis.padding and not with_padding) for axis in axes)
    return divisor or (prod(axis.taps for axis in axes) if is_even else None)


@rule(aten.avg_pool2d.default, aten.avg_pool3d.default)
def _average_pool(
    op: Op,
    x: Value,
    taps: Any,
    stride: Any = (),
    padding: Any = 0,
    ceil: bool = False,
    with_padding: bool = True,
    divisor: Any = None,
) -> Value:
    axes = _get_axes(op, x, taps, stride, padding, 1, ceil)
    wide = accumulator(x.dtype) if x.dtype.is_float else x.dtype
    zeros = op.scalar(0, x.dtype), op.scalar(0, wide)
    sums = _slide(op, x, axes, *zeros, lambda element, total: total + element)
    divisor = _get_divisor(axes, with_padding, divisor)

    def formula(total: Scalar) -> Scalar:
        window = [op.position(axis.dim) for axis in axes]
        return total / op.scalar(_count(op, axes, window, with_padding, divisor), wide)

    return op.compute(formula, [whole(sums)])


def _spread(op: Op, grad: Value, axes: Sequence[_Axis], share: Callable[..., Scalar]) -> Value:
    """Sums `share(place, pixel, gradient)` over the places in `grad` whose windows hold a pixel."""
    overlaps = [range(-(-axis.span // axis.stride)) for axis in axes]
    if prod(map(len, overlaps)) > MAX_OVERLAP:
        raise UnsupportedError(f"a pixel lies in more than {MAX_OVERLAP} windows")

    def formula() -> Scalar:
        outer = [op.position(dim) for dim in range(axes[0].dim)]
        pixel = [op.position(axis.dim) for axis in axes]
        terms = []
        for backs in product(*overlaps):
            window, holds = [], op.scalar(True, BOOL)
            for axis, index, back in zip(axes, pixel, backs, strict=True):
                window.append((index + axis.padding) / axis.stride - back)
                holds &= window[-1].is_below(op.program.index(grad.shape[axis.dim]))
                holds &= (index + axis.padding - window[-1] * axis.stride).is_below(axis.span)
            place = [*outer, *window]
            element = op.program.extract(grad, place).to(accumulator(grad.dtype))
            terms.append(holds.select(share(place, pixel, element), 0))
        return reduce(add, terms)

    return op.compute(formula)


@rule(aten.max_pool2d_with_indices_backward.default, aten.max_pool3d_with_indices_backward.default)
def _max_pool_gradient(op: Op, grad: Value, x: Value, *options: Any) -> Value:
    *geometry, indices = options
    axes = _get_axes(op, x, *geometry)

    def share(place: Sequence[Scalar], pixel: Sequence[Scalar], element: Scalar) -> Scalar:
        winner = op.program.extract(indices, place)
        return winner.compare("eq", op.flatten(pixel, [axis.size for axis in axes])).select(
            element, 0
        )

    return _spread(op, grad, axes, share)


@rule(aten.avg_pool2d_backward.default, aten.avg_pool3d_backward.default)
def _average_pool_gradient(op: Op, grad: Value, x: Value, *options: Any) -> Value:
    taps, stride, padding, ceil, with_padding, divisor = options
    axes = _get_axes(op, x, taps, stride, padding, 1, ceil)
    divisor = _get_divisor(axes, with_padding, divisor)

    def share(place: Sequence[Scalar], _: Any, element: Scalar) -> Scalar:
        count = _count(op, axes, place[-len(axes) :], with_padding, divisor)
        return element / op.scalar(count, element.dtype)

    return _spread(op, grad, axes, share)
