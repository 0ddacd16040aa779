"""tc.conv."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np

from . import _dtypes as dtypes
from ._builder import Dim, Symbol, Value, array_attribute
from ._dispatch import call
from ._matmul import (
    Activation,
    Precision,
    check_addend,
    check_operand,
    check_precision,
    choose_dtype,
)
from ._memory import Memory, Shape, dense_strides
from ._plan import Plan, refuse_overlap
from ._program import Generality, Program
from ._scalar import get_activation

Sizes = int | Sequence[int]
Algorithm = Literal["auto", "implicit_gemm", "winograd", "fft"]


def conv(
    x: Any,
    w: Any,
    bias: Any = None,
    stride: Sizes = 1,
    padding: Sizes | Sequence[tuple[int, int]] | Literal["same", "valid"] = 0,
    dilation: Sizes = 1,
    groups: int = 1,
    *,
    activation: Activation | None = None,
    out: Any = None,
    precision: Precision = "f32",
    algorithm: Algorithm = "auto",
) -> Any:
    """Cross-correlates in 1 to 3 dimensions, as `torch.nn.functional.conv2d` and its kin do.

    Args:
        x: (N, C, *spatial), or without N. It is fastest with the channels last in memory, and
            the result then has them there too.
        w: (K, C / groups, *filter), of the dtype of `x`.
        bias: (K,).
        activation: Applied after the bias, in the same kernel.
        out: Takes the result, sets its dtype and is returned.
        precision: "tf32" rounds float32 operands to 11 bits, for a third of the work.
        algorithm: "auto" and "implicit_gemm" sum the products themselves, and "auto" logs when
            another would be much faster. "fft" suits long filters, and "winograd" 3x3 ones. In
            those two a NaN, an infinity or a large value also spoils outputs that it is no part of.
    """
    geometry = (_freeze(stride), _freeze(padding), _freeze(dilation), groups)
    return call(
        _plan,
        (*geometry, activation, precision, algorithm),
        (x, w) if bias is None else (x, w, bias),
        () if out is None else (out,),
        (),
    )


def _freeze(sizes: Any) -> Any:
    is_single = isinstance(sizes, str) or not np.iterable(sizes)
    return sizes if is_single else tuple(map(_freeze, sizes))


def _expand(name: str, sizes: Any, count: int, least: int) -> Shape:
    values = tuple(map(operator.index, sizes if isinstance(sizes, tuple) else (sizes,)))
    if len(values) not in (1, count) or min(values) < least:
        many = f"1 or {count} numbers" if count > 1 else "one number"
        raise ValueError(f"{name} is {sizes}, but must be {many} of {least} or more")
    return values * (count // len(values))


@dataclass(frozen=True)
class Geometry:
    strides: Shape
    padding: tuple[tuple[int, int], ...]
    dilations: Shape
    groups: int
    spans: Shape
    """Of the dilated filter."""

    @staticmethod
    def of(w: Shape, stride: Any, padding: Any, dilation: Any, groups: int) -> "Geometry":
        count = len(w) - 2
        if count not in (1, 2, 3) or 0 in w[2:]:
            raise ValueError(f"w has the shape {w}, but needs K, C and 1 to 3 positive sizes")
        strides = _expand("stride", _freeze(stride), count, 1)
        dilations = _expand("dilation", _freeze(dilation), count, 1)
        spans = tuple((size - 1) * step + 1 for size, step in zip(w[2:], dilations, strict=True))
        padding = _freeze(padding)
        if isinstance(padding, tuple) and any(isinstance(each, tuple) for each in padding):
            if len(padding) != count:
                raise ValueError(f"padding has {len(padding)} pairs, but must have {count}")
            ends = (_expand("a pair of padding", each, 2, 0) for each in padding)
            pairs = tuple((before, after) for before, after in ends)
        elif not isinstance(padding, str):
            pairs = tuple((size, size) for size in _expand("padding", padding, count, 0))
        elif padding == "valid":
            pairs = ((0, 0),) * count
        elif padding == "same" and max(strides) == 1:
            pairs = tuple(((span - 1) // 2, span // 2) for span in spans)
        else:
            raise ValueError("padding must be numbers, 'valid', or 'same' with a stride of 1")
        return Geometry(strides, pairs, dilations, operator.index(groups), spans)

    def get_shape(self, x: Shape, w: Shape) -> Shape:
        """The result's, for an `x` with a batch dimension."""
        if len(x) != len(w) or self.groups < 1 or x[1] != w[1] * self.groups or w[0] % self.groups:
            raise ValueError(f"x {x} and w {w} do not fit together in {self.groups} groups")
        dims = zip(x[2:], self.padding, self.spans, self.strides, strict=True)
        spatial = [(size + sum(pair) - span) // stride + 1 for size, pair, span, stride in dims]
        if min(spatial) < 1:
            raise ValueError(f"the filter spans {self.spans}, more than x {x} with its padding")
        return (x[0], w[0], *spatial)


def channels_last(rank: int) -> Shape:
    return (0, *range(2, rank), 1)


def has_channels_last(memory: Memory) -> bool:
    moving = [dim for dim in memory.order if memory.shape[dim] > 1]
    return moving[-1:] == [1] and max(moving) > 1


def convolution(
    program: Program,
    x: Value,
    w: Value,
    shape: Sequence[Dim],
    geometry: Geometry,
    precision: str,
    layout: str,
    algorithm: str = "auto",
) -> Value:
    """The accumulators, before any epilogue. All shapes are in the order of `layout`."""
    attributes = [
        f"strides = {array_attribute(geometry.strides)}",
        f"padding = {array_attribute(size for pair in geometry.padding for size in pair)}",
        f"dilations = {array_attribute(geometry.dilations)}",
        f"groups = {geometry.groups}",
        f'layout = "{layout}"',
    ]
    if (precision, x.dtype) == ("tf32", dtypes.FLOAT32):
        attributes.append('precision = "tf32"')
    if algorithm != "auto":
        attributes.append(f'algorithm = "{algorithm}"')
    head = f"tc.conv {x.name}, {w.name} {{{', '.join(attributes)}}}"
    return program.op(head, [x.type, w.type], dtypes.accumulator(x.dtype), shape)


def _plan(
    plan: Plan,
    stride: Any,
    padding: Any,
    dilation: Any,
    groups: int,
    activation: str | None,
    precision: str,
    algorithm: str,
) -> None:
    x, w, *biases = plan.inputs
    check_precision(precision)
    if algorithm not in get_args(Algorithm):
        raise ValueError(f"algorithm is {algorithm!r}, but must be one of {get_args(Algorithm)}")
    check_operand("x", x.dtype)
    dtypes.require("w", w.dtype, (x.dtype,), x.dtype)
    dtype = choose_dtype(plan, x.dtype)
    activate = get_activation(activation, dtype)
    geometry = Geometry.of(w.shape, stride, padding, dilation, groups)
    for bias in biases:
        check_addend("bias", bias.dtype, dtype)
        if bias.shape != w.shape[:1]:
            raise ValueError(f"bias has the shape {bias.shape}, but must have {w.shape[:1]}")

    added = int(x.rank == w.rank - 1)
    x = x.unsqueeze(0) if added else x
    shape = geometry.get_shape(x.shape, w.shape)
    is_last = has_channels_last(x)
    order = channels_last(x.rank) if is_last else tuple(range(x.rank))
    out = plan.result(shape[added:], dtype, dense_strides(shape, order)[added:])
    out = out.unsqueeze(0) if added else out
    refuse_overlap(out, x=x, w=w, bias=biases[0] if biases else None)

    def build(program: Program) -> None:
        batch = program.size(shape[0], Generality.ROWS)

        # The transforms are planned for an image of one size.
        is_fixed = algorithm in ("fft", "winograd")
        sides = [size if is_fixed else program.length(size) for size in x.shape[2:]]
        result_sides = [
            program.size(size, Generality.NONE) if isinstance(side, Symbol) else size
            for side, size in zip(sides, shape[2:], strict=True)
        ]

        def arrange(*dims: Dim) -> list[Dim]:
            return [dims[dim] for dim in order]

        images = program.load(x.permute(order), arrange(batch, x.shape[1], *sides))
        filters = program.load(w.permute(order), w.permute(order).shape)
        layout = "channels_last" if is_last else "channels_first"
        accumulators = convolution(
            program,
            images,
            filters,
            arrange(batch, shape[1], *result_sides),
            geometry,
            precision,
            layout,
            algorithm,
        )
        inputs = [(accumulators, tuple(range(x.rank)))]
        inputs += [(program.load(bias, bias.shape), (order.index(1),)) for bias in biases]
        wide = dtypes.FLOAT64 if x.dtype == dtypes.FLOAT64 else dtypes.accumulator(dtype)
        result = program.generic(
            lambda total, *bias: activate(sum(bias, start=total.to(wide))),
            inputs,
            dtype,
            accumulators.shape,
        )
        program.store(result, out.permute(order))

    if out.size:
        plan.run(build)
