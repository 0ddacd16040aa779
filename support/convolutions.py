"""tc.conv for a Program, with NumPy's answer, and random problems for it."""

import random
from collections.abc import Sequence

import numpy as np

from .arrays import correlate
from .programs import Program, Value, names, tensor_type, types


def spoilt(
    p: Program, shape: Sequence[int], element: str, dynamic: Sequence[bool] | bool = False
) -> Value:
    """A NaN and both infinities among small integers. f8E4M3FN turns all three into NaNs."""
    values = p.random.integers(-3, 4, shape).astype(float)
    values.flat[p.random.permutation(values.size)[:3]] = [np.nan, np.inf, -np.inf]
    return p.argument(shape, element, values, dynamic)


def conv(
    p: Program,
    x: Value,
    w: Value,
    result: str,
    bias: Value | None = None,
    *,
    strides: Sequence[int] | int = 1,
    padding: Sequence[int] | int = 0,
    dilations: Sequence[int] | int = 1,
    groups: int = 1,
    channels_first: bool = False,
    attributes: Sequence[str] = (),
) -> Value:
    """One number stands for all dimensions. `padding` is before and after each in turn."""
    rank = x.array.ndim - 2
    strides, dilations, padding = (
        [given] * count if isinstance(given, int) else list(given)
        for given, count in ((strides, rank), (dilations, rank), (padding, 2 * rank))
    )
    lists = {"strides": strides, "dilations": dilations, "padding": padding}
    spelt = [f"{name} = array<i64: {str(values)[1:-1]}>" for name, values in lists.items()]
    spelt += [f"groups = {groups}", *attributes]
    channels = 1 if channels_first else -1
    if channels_first:
        spelt.append('layout = "channels_first"')

    image, filters = (np.moveaxis(value.array, channels, -1) for value in (x, w))
    sides = list(zip(padding[::2], padding[1::2], strict=True))
    array = correlate(image, filters, strides, sides, dilations, groups)
    array = np.moveaxis(array + (bias.array if bias else 0), -1, channels)
    given = x.shape
    given[channels] = w.shape[0]
    shape = [None if own is None else size for own, size in zip(given, array.shape, strict=True)]
    operands = [x, w, *([bias] if bias else [])]
    type_ = tensor_type(shape, result)
    text = f"tc.conv {names(operands)} {{{', '.join(spelt)}}} : ({types(operands)}) -> {type_}"
    return p.op(text, type_, array.astype(np.int64) if result.startswith("i") else array)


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
