"""Convolutions, transposed ones, and the gradients of both."""

import operator
from collections.abc import Sequence
from typing import Any

import torch

from ..._builder import Dim, Value
from ..._conv import Convolver, Geometry, channels_last, has_channels_last
from ..._dtypes import accumulator
from ..traced import Tensor
from .op import Op, UnsupportedError, rule, whole
from .products import get_precision
from .sizes import Role

aten = torch.ops.aten


class _Convolution:
    """Its methods take and give values and shapes in PyTorch's order."""

    def __init__(
        self, op: Op, x: Value, w: Value, options: Sequence[Any], images: Sequence[Tensor]
    ) -> None:
        """It runs channels last if one of `images` lies so."""
        *window, self.is_transposed, self._output_padding, groups = options
        if x.dtype.is_complex:
            raise UnsupportedError("it is complex")
        op.mark(x.shape[0], Role.ROWS)
        op.fixed(x.shape[1])
        stride, padding, dilation = ([op.fixed(size) for size in sizes] for sizes in window)
        self.filters = tuple(map(op.fixed, w.shape))
        geometry = Geometry.of(self.filters, stride, padding, dilation, op.fixed(groups))
        is_last = any(has_channels_last(each.layout) for each in images)
        self._op, self._order = op, channels_last(x.rank) if is_last else tuple(range(x.rank))
        self._convolver = Convolver(op.program, geometry, get_precision(op, "conv"), is_last)

    def _arrange(self, *values: Value) -> list[Value]:
        return [self._op.program.transpose(value, self._order) for value in values]

    def forward(self, x: Value, w: Value, shape: Sequence[Dim]) -> Value:
        """The accumulators."""
        x, w = self._arrange(x, w)
        sums = self._convolver.forward(x, w, self._op.ordered(shape, self._order))
        return self._op.restore(sums, self._order)

    def transposed(self, x: Value, w: Value, shape: Sequence[Dim], *bias: Value) -> Value:
        operands, sizes = [*self._arrange(x, w), *bias], self._op.ordered(shape, self._order)
        return self._op.restore(self._convolver.transposed(operands, x.dtype, sizes), self._order)

    def weight_grad(self, x: Value, grad: Value) -> Value:
        x, grad = self._arrange(x, grad)
        sizes = self._op.ordered(self.filters, self._order)
        return self._op.restore(self._convolver.weight_grad(x, grad, x.dtype, sizes), self._order)

    def count_spare_positions(self) -> list[int]:
        """An output padding of a whole stride, which a dilation allows, has room for more."""
        strides = self._convolver.geometry.strides
        extras = list(map(self._op.fixed, self._output_padding))
        return list(map(operator.floordiv, extras * (len(strides) // len(extras)), strides))


@rule(aten.convolution.default)
def _convolution(op: Op, x: Value, w: Value, bias: Value | None, *options: Any) -> Value:
    convolution = _Convolution(op, x, w, options, [op.step.arguments[0], op.result])
    if not convolution.is_transposed:
        sums = convolution.forward(x, w, op.shape)
        return op.compute(operator.add, [whole(sums), (bias, [1])]) if bias else op.convert(sums)
    return convolution.transposed(x, w, op.shape, *([op.convert(bias)] if bias else []))


def _sum_channels(op: Op, grad: Value) -> Value:
    order, wide = op.step.arguments[0].order, op.convert(grad, accumulator(grad.dtype))
    zero, dims = op.scalar(0, wide.dtype), [0, *range(2, grad.rank)]
    [total] = op.reduce(lambda x, total: [total + x], [whole(wide)], [zero], dims, order)
    return op.convert(total)


@rule(aten.convolution_backward.default)
def _backward(op: Op, grad: Value, x: Value, w: Value, _: Any, *rest: Any) -> list[Value]:
    """The gradients of the input, the weights and the bias, as far as the mask asks for them."""
    *options, mask = rest
    convolution, program = _Convolution(op, x, w, options, op.step.arguments[:2]), op.program
    op.fixed(grad.shape[1])
    spare = [0, 0, *convolution.count_spare_positions()] if convolution.is_transposed else []
    longer = [op.dim(op.size(size) + more) for size, more in zip(x.shape, spare, strict=False)]

    def of_input() -> Value:
        if not convolution.is_transposed:
            return convolution.transposed(grad, w, x.shape)
        sums = op.convert(convolution.forward(grad, w, longer))
        return program.slice(sums, [0] * x.rank, x.shape) if any(spare) else sums

    def of_weights() -> Value:
        if not convolution.is_transposed:
            return convolution.weight_grad(x, grad)
        zero = op.scalar(0, x.dtype)
        padded = program.surround(x, zero, [0] * x.rank, spare, longer) if any(spare) else x
        return convolution.weight_grad(grad, padded)

    def of_bias() -> Value:
        return _sum_channels(op, grad)

    makers = of_input, of_weights, of_bias
    return [make() for make, is_wanted in zip(makers, mask, strict=True) if is_wanted]
