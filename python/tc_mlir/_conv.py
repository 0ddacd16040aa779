"""tc.conv, tc.conv_transpose and the weight gradient."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np

from . import _dtypes as dtypes
from ._builder import Dim, Symbol, Value, array_attribute, join
from ._dispatch import call
from ._dtypes import DType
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
        (*geometry, None, activation, precision, algorithm),
        (x, w) if bias is None else (x, w, bias),
        () if out is None else (out,),
        (),
    )


def conv_transpose(
    x: Any,
    w: Any,
    bias: Any = None,
    stride: Sizes = 1,
    padding: Sizes | Sequence[tuple[int, int]] = 0,
    output_padding: Sizes = 0,
    groups: int = 1,
    dilation: Sizes = 1,
    *,
    activation: Activation | None = None,
    out: Any = None,
    precision: Precision = "f32",
) -> Any:
    """Computes `torch.nn.functional.conv_transpose2d` and its kin, the data gradient of `conv`.

    Args:
        x: (N, C, *spatial), or without N. It is fastest with the channels last in memory, and
            the result then has them there too.
        w: (C, K / groups, *filter), of the dtype of `x`.
        bias: (K,).
        output_padding: Further pixels at the end, fewer than the stride or the dilation.
        activation: Applied after the bias.
        out: Takes the result, sets its dtype and is returned.
        precision: "tf32" rounds float32 operands to 11 bits, for a third of the work.
    """
    geometry = (_freeze(stride), _freeze(padding), _freeze(dilation), groups)
    return call(
        _plan,
        (*geometry, (_freeze(output_padding),), activation, precision, "auto"),
        (x, w) if bias is None else (x, w, bias),
        () if out is None else (out,),
        (),
    )


def conv_weight_grad(x: Any, grad: Any, out: Any, geometry: Sequence[Any], precision: str) -> None:
    """For `conv(x, w, None, *geometry)`, whose result has the gradient `grad`. `out` is like w."""
    call(_plan_weight_grad, (*map(_freeze, geometry), precision), (x, grad), (out,), ())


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

    def get_transposed_shape(self, x: Shape, w: Shape, output_padding: Any) -> Shape:
        """The same for a transposed convolution."""
        if len(x) != len(w) or self.groups < 1 or x[1] != w[0] or w[0] % self.groups:
            raise ValueError(f"x {x} and w {w} do not fit together in {self.groups} groups")
        extras = _expand("output_padding", _freeze(output_padding), len(w) - 2, 0)
        limits = tuple(map(max, self.strides, self.dilations))
        if any(map(operator.ge, extras, limits)):
            raise ValueError(f"output_padding is {output_padding}, but must be below {limits}")
        spatial = list(map(operator.add, self.get_least_image(x[2:]), extras))
        if min(*spatial, *x[2:]) < 1:
            raise ValueError(f"x {x} leaves no pixels inside the padding {self.padding}")
        return (x[0], w[1] * self.groups, *spatial)

    def get_least_image(self, positions: Sequence[int]) -> list[int]:
        """The smallest spatial sizes over which the filter has so many positions."""
        dims = zip(positions, self.padding, self.spans, self.strides, strict=True)
        return [(size - 1) * stride + span - sum(pair) for size, pair, span, stride in dims]


def channels_last(rank: int) -> Shape:
    return (0, *range(2, rank), 1)


def has_channels_last(memory: Memory) -> bool:
    moving = [dim for dim in memory.order if memory.shape[dim] > 1]
    return moving[-1:] == [1] and max(moving) > 1


@dataclass(frozen=True)
class Convolver:
    """Writes a convolution or its gradients. All shapes are in the order of the layout."""

    program: Program
    geometry: Geometry
    precision: str
    is_last: bool
    """Whether the channels are."""

    def forward(self, x: Value, w: Value, shape: Sequence[Dim], algorithm: str = "auto") -> Value:
        """The accumulators, before any epilogue."""
        more = [] if algorithm == "auto" else [f'algorithm = "{algorithm}"']
        return self._write("conv", [x, w], dtypes.accumulator(x.dtype), shape, more=more)

    def transposed(self, operands: Sequence[Value], dtype: DType, shape: Sequence[Dim]) -> Value:
        """Of an input, a filter and perhaps a bias. The phases are stored as `dtype`."""
        spatial = shape[1:-1] if self.is_last else shape[2:]
        sizes = [size for size in spatial if isinstance(size, Symbol)]
        return self._write("conv_transpose", operands, dtype, shape, sizes)

    def weight_grad(self, x: Value, grad: Value, dtype: DType, shape: Sequence[Dim]) -> Value:
        return self._write("conv_weight_grad", [x, grad], dtype, shape)

    def _write(
        self,
        name: str,
        operands: Sequence[Value],
        dtype: DType,
        shape: Sequence[Dim],
        sizes: Sequence[Symbol] = (),
        more: Sequence[str] = (),
    ) -> Value:
        geometry = self.geometry
        attributes = [
            f"strides = {array_attribute(geometry.strides)}",
            f"padding = {array_attribute(size for pair in geometry.padding for size in pair)}",
            f"dilations = {array_attribute(geometry.dilations)}",
            f"groups = {geometry.groups}",
            f'layout = "channels_{"last" if self.is_last else "first"}"',
        ]
        if (self.precision, operands[0].dtype) == ("tf32", dtypes.FLOAT32):
            attributes.append('precision = "tf32"')
        head = f"tc.{name} {join(x.name for x in operands)}"
        head += f" sizes [{join(sizes)}]" if sizes else ""
        types = [*(x.type for x in operands), *["index"] * len(sizes)]
        return self.program.op(f"{head} {{{join([*attributes, *more])}}}", types, dtype, shape)


def _follow(program: Program, sides: Sequence[Dim], sizes: Shape) -> list[Dim]:
    """Spatial sizes that are dynamic where `sides` are."""
    return [
        program.size(size, Generality.NONE) if isinstance(side, Symbol) else size
        for side, size in zip(sides, sizes, strict=True)
    ]


def _plan(
    plan: Plan,
    stride: Any,
    padding: Any,
    dilation: Any,
    groups: int,
    transposed: tuple[Any] | None,
    activation: str | None,
    precision: str,
    algorithm: str,
) -> None:
    """`transposed` holds the output padding of a transposed convolution."""
    x, w, *biases = plan.inputs
    check_precision(precision)
    if algorithm not in get_args(Algorithm):
        raise ValueError(f"algorithm is {algorithm!r}, but must be one of {get_args(Algorithm)}")
    check_operand("x", x.dtype)
    dtypes.require("w", w.dtype, (x.dtype,), x.dtype)
    dtype = choose_dtype(plan, x.dtype)
    activate = get_activation(activation, dtype)
    geometry = Geometry.of(w.shape, stride, padding, dilation, groups)
    added = int(x.rank == w.rank - 1)
    x = x.unsqueeze(0) if added else x
    if transposed:
        shape = geometry.get_transposed_shape(x.shape, w.shape, *transposed)
    else:
        shape = geometry.get_shape(x.shape, w.shape)
    for bias in biases:
        check_addend("bias", bias.dtype, dtype)
        if bias.shape != shape[1:2]:
            raise ValueError(f"bias has the shape {bias.shape}, but must have {shape[1:2]}")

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
        result_sides = _follow(program, sides, shape[2:])

        def arrange(*dims: Dim) -> list[Dim]:
            return [dims[dim] for dim in order]

        images = program.load(x.permute(order), arrange(batch, x.shape[1], *sides))
        filters = program.load(w.permute(order), w.permute(order).shape)
        addends = [program.load(bias, bias.shape) for bias in biases]
        convolver = Convolver(program, geometry, precision, is_last)
        sizes = arrange(batch, shape[1], *result_sides)
        if not transposed:
            accumulators = convolver.forward(images, filters, sizes, algorithm)
        elif not activation and x.dtype.is_float and all(b.dtype == dtype for b in biases):
            result = convolver.transposed([images, filters, *addends], dtype, sizes)
            return program.store(result, out.permute(order))
        else:
            accumulators = convolver.transposed(
                [images, filters], dtypes.accumulator(x.dtype), sizes
            )
        inputs = [(accumulators, tuple(range(x.rank)))]
        inputs += [(addend, (order.index(1),)) for addend in addends]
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


def _plan_weight_grad(
    plan: Plan, stride: Any, padding: Any, dilation: Any, groups: int, precision: str
) -> None:
    (x, grad), [given] = plan.inputs, plan.outputs
    check_precision(precision)
    check_operand("x", x.dtype)
    dtypes.require("grad", grad.dtype, (x.dtype,), x.dtype)
    geometry = Geometry.of(given.shape, stride, padding, dilation, groups)
    if grad.shape != (shape := geometry.get_shape(x.shape, given.shape)):
        raise ValueError(f"grad has the shape {grad.shape}, but must have {shape}")
    out = plan.result(given.shape, choose_dtype(plan, x.dtype), given.strides)
    is_last = has_channels_last(x) or has_channels_last(grad)
    order = channels_last(x.rank) if is_last else tuple(range(x.rank))

    def build(program: Program) -> None:
        batch = program.size(shape[0], Generality.ROWS)
        sides = list(map(program.length, x.shape[2:]))

        def load(memory: Memory, spatial: Sequence[Dim]) -> Value:
            dims = [batch, memory.shape[1], *spatial]
            return program.load(memory.permute(order), [dims[dim] for dim in order])

        operands = load(x, sides), load(grad, _follow(program, sides, shape[2:]))
        convolver, stored = Convolver(program, geometry, precision, is_last), out.permute(order)
        program.store(convolver.weight_grad(*operands, out.dtype, stored.shape), stored)

    if out.size:
        plan.run(build)
