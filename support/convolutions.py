"""Convolutions and their gradients for a Program, with NumPy's answers, and random problems."""

import math
import random
from collections.abc import Sequence
from typing import Any

import numpy as np

from .arrays import correlate
from .programs import Array, Program, Value, names, tensor_type, types


def spoilt(
    p: Program, shape: Sequence[int], element: str, dynamic: Sequence[bool] | bool = False
) -> Value:
    """A NaN and both infinities among small integers. f8E4M3FN turns all three into NaNs."""
    values = p.random.integers(-3, 4, shape).astype(float)
    values.flat[p.random.permutation(values.size)[:3]] = [np.nan, np.inf, -np.inf]
    return p.argument(shape, element, values, dynamic)


class Window:
    """The attributes of a convolution. One number stands for all dimensions, and `padding` is
    before and after each in turn."""

    def __init__(
        self,
        rank: int,
        strides: Sequence[int] | int = 1,
        padding: Sequence[int] | int = 0,
        dilations: Sequence[int] | int = 1,
        groups: int = 1,
        channels_first: bool = False,
        attributes: Sequence[str] = (),
    ) -> None:
        self.strides, self.dilations, padding = (
            [given] * count if isinstance(given, int) else list(given)
            for given, count in ((strides, rank), (dilations, rank), (padding, 2 * rank))
        )
        lists = {"strides": self.strides, "dilations": self.dilations, "padding": padding}
        spelt = [f"{name} = array<i64: {str(values)[1:-1]}>" for name, values in lists.items()]
        spelt += [f"groups = {groups}", *attributes]
        spelt += ['layout = "channels_first"'] * channels_first
        self.text, self.groups = f"{{{', '.join(spelt)}}}", groups
        self.sides = list(zip(padding[::2], padding[1::2], strict=True))
        self.channels = 1 if channels_first else -1

    def get_last(self, *values: Value) -> list[Array]:
        """With the channels last."""
        return [np.moveaxis(value.array, self.channels, -1) for value in values]

    def by_group(self, array: Array) -> Array:
        return array.reshape(*array.shape[:-1], self.groups, array.shape[-1] // self.groups)

    def locate(self, tap: Sequence[int], positions: Sequence[int]) -> tuple[slice, ...]:
        """The pixels of the padded images that `tap` meets."""
        dims = zip(tap, positions, self.strides, self.dilations, strict=True)
        return slice(None), *(slice(t * d, t * d + (n - 1) * s + 1, s) for t, n, s, d in dims)

    def write(
        self,
        p: Program,
        head: str,
        operands: Sequence[Value],
        array: Array,
        dynamic: Sequence[bool],
        result: str,
    ) -> Value:
        """`array` has its channels last, and `dynamic` is in the order of the layout."""
        array = np.moveaxis(array, -1, self.channels)
        shape = [None if hide else size for hide, size in zip(dynamic, array.shape, strict=True)]
        type_ = tensor_type(shape, result)
        text = f"{head} {self.text} : ({types(operands)}) -> {type_}"
        return p.op(text, type_, array.astype(np.int64) if result.startswith("i") else array)


def conv(
    p: Program, x: Value, w: Value, result: str, bias: Value | None = None, **options: Any
) -> Value:
    """`options` are those of a Window."""
    window = Window(x.array.ndim - 2, **options)
    image, filters = window.get_last(x, w)
    array = correlate(image, filters, window.strides, window.sides, window.dilations, window.groups)
    dynamic = [size is None for size in x.shape]
    dynamic[window.channels] = w.shape[0] is None
    operands = [x, w, *([bias] if bias else [])]
    array = array + (bias.array if bias else 0)
    return window.write(p, f"tc.conv {names(operands)}", operands, array, dynamic, result)


def conv_transpose(
    p: Program,
    y: Value,
    w: Value,
    pixels: Sequence[int],
    result: str,
    bias: Value | None = None,
    **options: Any,
) -> Value:
    """The result has the spatial sizes `pixels`, which are dynamic where those of `y` are."""
    window = Window(len(pixels), **options)
    positions, filters = window.get_last(y, w)
    padded = [size + sum(pair) for size, pair in zip(pixels, window.sides, strict=True)]
    sums = np.zeros((len(positions), *padded, window.groups, filters.shape[-1]))
    for tap in np.ndindex(filters.shape[1:-1]):
        weights = window.by_group(filters[(slice(None), *tap)].T)
        terms = np.einsum("...gk,cgk->...gc", window.by_group(positions), weights)
        sums[window.locate(tap, positions.shape[1:-1])] += terms
    inside = (slice(a, a + size) for size, (a, _) in zip(pixels, window.sides, strict=True))
    array = sums[(slice(None), *inside)]
    array = array.reshape(*array.shape[:-2], math.prod(array.shape[-2:]))

    dynamic = [size is None for size in y.shape]
    dynamic[window.channels] = w.shape[window.channels] is None
    hidden = np.delete(dynamic, [0, window.channels])
    sizes = [p.scalar(size, "index") for size, hide in zip(pixels, hidden, strict=True) if hide]
    operands = [y, w, *([bias] if bias else [])]
    head = f"tc.conv_transpose {names(operands)}" + f" sizes [{names(sizes)}]" * bool(sizes)
    array = array + (bias.array if bias else 0)
    return window.write(p, head, operands + sizes, array, dynamic, result)


def conv_weight_grad(
    p: Program, x: Value, y: Value, taps: Sequence[int], result: str, **options: Any
) -> Value:
    window = Window(len(taps), **options)
    image, gradient = window.get_last(x, y)
    padded = np.pad(image.astype(float), [(0, 0), *window.sides, (0, 0)])
    array = np.zeros((gradient.shape[-1], *taps, image.shape[-1] // window.groups))
    for tap in np.ndindex(*taps):
        factors = gradient, padded[window.locate(tap, gradient.shape[1:-1])]
        rows = (each.reshape(math.prod(each.shape[:-1]), each.shape[-1]) for each in factors)
        sums = np.einsum("pgk,pgc->gkc", *map(window.by_group, rows))
        array[(slice(None), *tap)] = sums.reshape(len(array), array.shape[-1])
    dynamic = [y.shape[window.channels] is None, *[False] * (len(taps) + 1)]
    return window.write(p, f"tc.conv_weight_grad {names([x, y])}", [x, y], array, dynamic, result)


def relu(p: Program, x: Value, residual: Value | None = None) -> Value:
    """max(x + residual, 0), for floats."""
    zero = f"%zero = arith.constant 0.0 : {x.element}\n"
    if residual is None:
        body = f"{zero}%y = arith.maximumf %x0, %zero : {x.element}"
        return p.generic(body, lambda a: np.maximum(a, 0), x.element, x)
    body = f"{zero}%sum = arith.addf %x0, %x1 : {x.element}\n"
    body += f"%y = arith.maximumf %sum, %zero : {x.element}"
    return p.generic(body, lambda a, b: np.maximum(a + b, 0), x.element, x, residual)


def draw_channels(r: random.Random) -> tuple[int, int, int]:
    """A group's input and output channels, and the groups, for each path of the compiler."""
    return r.choice(
        [
            (r.choice([8, 16, 24, 32, 64, 72]), r.choice([8, 24, 64, 136]), 1),
            (r.randint(1, 40), r.randint(1, 40), 1),
            (r.randint(1, 4), r.choice([1, 5, 32]), 1),
            (r.choice([16, 20, 32]), r.choice([3, 16, 24]), r.randint(2, 3)),
            (r.choice([1, 2, 3, 4, 8]), r.choice([2, 4, 7]), r.choice([2, 4, 5, 16])),
            (1, 1, r.choice([2, 5, 8, 24, 70])),
        ]
    )


def draw_window(r: random.Random, rank: int) -> tuple[list[int], list[int], dict[str, list[int]]]:
    """The image's and the filter's spatial sizes, and the attributes that fit them."""
    taps = [r.choice([1, 2, 3, 3, 5][: 7 - rank]) for _ in range(rank)]
    # Rarely, a stride is beyond what TMA can walk.
    strides = [9 if r.random() < 0.04 else r.choice([1, 1, 1, 2, 3]) for _ in taps]
    dilations = [r.choice([1, 1, 1, 2, 3]) for _ in taps]
    padding = [r.choice([0, 0, 1, 1, 2, 4]) for _ in 2 * taps]
    pixels = [
        max((side - 1) * dilation + 1 - before - after, 1) + r.randrange([90, 14, 5][rank - 1])
        for side, dilation, before, after in zip(
            taps, dilations, padding[::2], padding[1::2], strict=True
        )
    ]
    return pixels, taps, {"strides": strides, "dilations": dilations, "padding": padding}
