"""The ATen nodes that TC takes, and the ops of a program that each becomes."""

import operator
from collections.abc import Callable, Collection, Sequence
from math import prod
from typing import Any

import torch

from .. import _dtypes as dtypes
from .._capi import MAX_RANK, get_device
from .._conv import Geometry, channels_last, convolution, has_channels_last
from .._dtypes import DType
from .._fft import Transform
from .._matmul import gemm
from .._memory import Shape
from .._program import Dim, Program, Value, broadcast_shapes, extent
from .._scalar import ACTIVATIONS, Scalar
from .traced import DTYPES, example, layout_of

aten = torch.ops.aten

GEMMS = {aten.mm.default, aten.bmm.default, aten.addmm.default, aten.baddbmm.default}
CONVOLUTION = aten.convolution.default
TRANSFORMS = {aten._fft_c2c.default, aten._fft_r2c.default, aten._fft_c2r.default}
RESHAPES = {aten.view.default, aten._unsafe_view.default}
BATCH_NORM = aten.batch_norm.default


def _math(name: str) -> Callable[[Scalar], Scalar]:
    return lambda x: x.apply(f"math.{name}")


def _gelu(x: Scalar, approximate: str = "none") -> Scalar:
    return ACTIVATIONS["gelu" if approximate == "none" else "gelu_tanh"](x)


def _scaled(x: Scalar, y: Any, alpha: float) -> Scalar:
    return x.like(y) if alpha == 1 else x.like(y) * alpha


def _clamp(x: Scalar, low: Any = None, high: Any = None) -> Scalar:
    x = x if low is None else x.apply("arith.maximumf", low)
    return x if high is None else x.apply("arith.minimumf", high)


def _pow(x: Scalar, exponent: float) -> Scalar:
    # PyTorch takes roots for these, which differ from C's pow at -0 and -inf.
    root = {0.5: "math.sqrt", -0.5: "math.rsqrt"}.get(exponent)
    return x.apply(root) if root else x.apply("math.powf", exponent)


def _leaky_relu(x: Scalar, slope: float = 0.01) -> Scalar:
    return x.apply("arith.cmpf ogt,", 0, dtype=dtypes.BOOL).select(x, x * slope)


def _threshold_backward(grad: Scalar, x: Scalar, threshold: float) -> Scalar:
    return x.apply("arith.cmpf ugt,", threshold, dtype=dtypes.BOOL).select(grad, 0)


# Each takes its node's arguments, with a Scalar for each tensor.
COMPLEX_FORMULAS: dict[Any, Callable[..., Scalar]] = {
    aten.add.Tensor: lambda x, y, alpha=1: x + _scaled(x, y, alpha),
    aten.sub.Tensor: lambda x, y, alpha=1: x - _scaled(x, y, alpha),
    aten.mul.Tensor: lambda x, y: x * y,
    aten.mul.Scalar: lambda x, y: x * y,
    aten.neg.default: lambda x: -x,
    aten.abs.default: abs,
}
FORMULAS: dict[Any, Callable[..., Scalar]] = {
    **COMPLEX_FORMULAS,
    aten._to_copy.default: lambda x, dtype: x,
    aten.rsub.Scalar: lambda x, y, alpha=1: x.like(y) - _scaled(x, x, alpha),
    aten.div.Tensor: lambda x, y: x / y,
    aten.div.Scalar: lambda x, y: x / y,
    aten.reciprocal.default: lambda x: x.like(1) / x,
    aten.pow.Tensor_Scalar: _pow,
    aten.maximum.default: lambda x, y: x.apply("arith.maximumf", y),
    aten.minimum.default: lambda x, y: x.apply("arith.minimumf", y),
    aten.clamp.default: _clamp,
    aten.hardtanh.default: lambda x, low=-1, high=1: _clamp(x, low, high),
    aten.leaky_relu.default: _leaky_relu,
    aten.gelu.default: _gelu,
    aten.threshold_backward.default: _threshold_backward,
    **{getattr(aten, x).default: ACTIVATIONS[x] for x in ("relu", "silu", "sigmoid", "tanh")},
    **{getattr(aten, x).default: _math(x) for x in ("exp", "log", "sqrt", "rsqrt", "erf")},
}


def _has_usable_tensors(node: Any, takes_numbers: bool) -> bool:
    """Whether all are dense floats on one device, and all other arguments constants.

    A tensor that is known to be empty leaves no work, only PyTorch's rules for the result.
    """
    result = example(node)
    values = [result, *map(example, node.all_input_nodes)]
    return all(
        value.dtype in DTYPES
        and value.layout == torch.strided
        and value.device == result.device
        and value.device.type in ("cpu", "cuda")
        and value.dim() <= MAX_RANK
        and all(size > 0 for size in value.shape if isinstance(size, int))
        if isinstance(value, torch.Tensor)
        else takes_numbers and isinstance(value, torch.SymInt)
        for value in values
    )


def _tensor_dtypes(node: Any) -> set[DType]:
    values = map(example, (node, *node.all_input_nodes))
    return {DTYPES[value.dtype] for value in values if isinstance(value, torch.Tensor)}


def is_anchor(node: Any) -> bool:
    """Whether `node` is work for Tensor Cores, and its device's chip has those."""
    if not _suits_tensor_cores(node):
        return False
    result = example(node)
    device = get_device(result.device.index if result.device.type == "cuda" else None)
    return device.has_tensor_cores(
        "fft" if node.target in TRANSFORMS else DTYPES[result.dtype].mlir
    )


def get_tf32_op(node: Any) -> str | None:
    """PyTorch's name for the tf32 switch that `node` obeys, if it obeys one."""
    if example(node).dtype != torch.float32:
        return None
    return "matmul" if node.target in GEMMS else "conv" if node.target == CONVOLUTION else None


def _suits_tensor_cores(node: Any) -> bool:
    if node.target in TRANSFORMS:
        if not _has_usable_tensors(node, takes_numbers=True):
            return False
        x, dim, _, last = node.args
        if node.target == aten._fft_c2r.default:
            fits = layout_of(x).shape[dim[-1]] == layout_of(node).shape[dim[-1]] // 2 + 1
        else:
            fits = node.target == aten._fft_c2c.default or last
        return bool(fits and dim) and dtypes.FLOAT64 not in _tensor_dtypes(node)
    if node.target not in GEMMS and node.target != CONVOLUTION:
        return False
    is_transposed = node.target == CONVOLUTION and node.args[6]
    return (
        not is_transposed
        and _has_usable_tensors(node, takes_numbers=False)
        and _tensor_dtypes(node) <= set(dtypes.FLOATS)
    )


def simplify_batch_norms(graph: Any) -> None:
    """Gives each batch norm by running statistics one result, unless the others are needed.

    It is then an elementwise node like any other, which PyTorch can still run if it is left.
    """
    for node in list(graph.nodes):
        if node.target == aten._native_batch_norm_legit_no_training.default:
            arguments = (*node.args[:5], False, *node.args[5:])
        elif node.target in (aten.native_batch_norm.default, aten.cudnn_batch_norm.default):
            arguments = node.args
        else:
            continue
        users, is_training = list(node.users), arguments[5]
        if is_training or [(u.target, u.args[1:]) for u in users] != [(operator.getitem, (0,))]:
            continue
        [result] = users
        result.target = BATCH_NORM
        result.args = (*arguments, node.target == aten.cudnn_batch_norm.default)
        graph.erase_node(node)


def is_elementwise(node: Any) -> bool:
    if node.target == BATCH_NORM:
        return _has_usable_tensors(node, takes_numbers=False)
    if node.target not in FORMULAS or not _has_usable_tensors(node, takes_numbers=False):
        return False
    types = _tensor_dtypes(node)
    if any(dtype.is_complex for dtype in types):
        return node.target in COMPLEX_FORMULAS and dtypes.FLOAT64 not in types
    return node.target != aten._to_copy.default or set(node.kwargs) == {"dtype"}


def is_reshape(node: Any) -> bool:
    """Whether `node` splits its input's first dimension, or merges the first few."""
    if node.target not in RESHAPES or not _has_usable_tensors(node, takes_numbers=True):
        return False
    fewer, more = sorted((example(x).shape for x in (node, node.args[0])), key=len)
    kept = len(fewer) - 1
    # By their text, so that no guard on symbolic sizes is added.
    return kept >= 0 and [*map(str, fewer[1:])] == [*map(str, more[len(more) - kept :])]


def _is_static(shape: Sequence[Dim]) -> bool:
    return all(isinstance(dim, int) for dim in shape)


class Lowering:
    """Adds nodes to a program. Arguments come with a Value for each tensor."""

    def __init__(
        self, program: Program, get_dim: Callable[[Any, int], Dim], rounded: Collection[str]
    ) -> None:
        """`rounded` names the tf32 switches that are on."""
        self.program, self.get_dim, self.rounded = program, get_dim, rounded

    def lower(self, node: Any, arguments: Sequence[Any], keywords: dict[str, Any]) -> Value:
        if node.target in GEMMS:
            return self._gemm(node, *arguments, **keywords)
        if node.target == CONVOLUTION:
            return self._convolution(node, *arguments)
        if node.target in TRANSFORMS:
            return self._transform(node, *arguments)
        if node.target == BATCH_NORM:
            return self._batch_norm(node, *arguments[:5], epsilon=arguments[7])
        if node.target in RESHAPES:
            return self._reshape(node, *arguments)
        return self._elementwise(node, arguments, keywords)

    def _shape(self, node: Any, sizes: Sequence[int]) -> list[Dim]:
        return list(map(self.get_dim, example(node).shape, sizes))

    def _precision(self, node: Any) -> str:
        return "tf32" if get_tf32_op(node) in self.rounded else "f32"

    def _gemm(self, node: Any, *operands: Value, alpha: float = 1, beta: float = 1) -> Value:
        *addends, a, b = operands

        def epilogue(total: Scalar, *addend: Scalar) -> Scalar:
            return sum((_scaled(total, x, beta) for x in addend), _scaled(total, total, alpha))

        accumulators = gemm(self.program, a, b, self._precision(node))
        return self.program.map(epilogue, [accumulators, *(addends if beta else [])], a.dtype)

    def _convolution(self, node: Any, x: Value, w: Value, bias: Value | None, *rest: Any) -> Value:
        stride, padding, dilation, _, _, groups = rest
        sizes, filters = (tuple(map(extent, value.shape)) for value in (x, w))
        geometry = Geometry.of(filters, stride, padding, dilation, groups)
        shape = self._shape(node, geometry.get_shape(sizes, filters))
        is_last = has_channels_last(layout_of(node.args[0]))
        order = channels_last(x.rank) if is_last else tuple(range(x.rank))
        layout = "channels_last" if is_last else "channels_first"

        program, ordered = self.program, [shape[dim] for dim in order]
        x, w = program.transpose(x, order), program.transpose(w, order)
        accumulators = convolution(program, x, w, ordered, geometry, self._precision(node), layout)
        inputs = [
            (accumulators, tuple(range(x.rank))),
            *([(bias, (order.index(1),))] if bias else []),
        ]
        result = program.generic(lambda total, *bias: sum(bias, total), inputs, x.dtype, ordered)
        return program.transpose(result, tuple(map(order.index, range(x.rank))))

    def _transform(
        self, node: Any, x: Value, dim: Sequence[int], division: int, last: int
    ) -> Value:
        is_real = node.target != aten._fft_c2c.default
        inverse = node.target == aten._fft_c2r.default or not (is_real or last)
        # ATen divides by 1, by the root of the size, or by the size.
        norm = ("forward", "ortho", "backward")[division if inverse else 2 - division]
        axes, shape = tuple(axis % x.rank for axis in dim), list(x.shape)
        if is_real:
            shape[axes[-1]] = last if inverse else extent(shape[axes[-1]]) // 2 + 1
        transform = Transform(axes, inverse, norm, is_real)
        return transform.build(self.program, x, shape, layout_of(node).dtype, None)

    def _batch_norm(self, node: Any, x: Value, *vectors: Value | None, epsilon: float) -> Value:
        """`vectors` are the weight and the bias, which may be absent, the mean and the variance."""
        wide = dtypes.accumulator(x.dtype)

        def formula(element: Scalar, *present: Scalar) -> Scalar:
            widened = (each.to(wide) for each in present)
            weight, bias, mean, variance = (vector and next(widened) for vector in vectors)
            assert mean and variance
            # Each channel's scale and shift are apart from the element, and so found once.
            scale = (variance + epsilon).apply("math.rsqrt") * (weight or 1)
            return element.to(wide) * scale + (scale.like(bias or 0) - mean * scale)

        inputs = [(x, tuple(range(x.rank))), *((vector, (1,)) for vector in vectors if vector)]
        return self._pointwise(node, formula, inputs, x.shape)

    def _reshape(self, node: Any, x: Value, sizes: Sequence[int]) -> Value:
        missing = prod(map(extent, x.shape)) // max(prod(n for n in sizes if n != -1), 1)
        shape = self._shape(node, [missing if size == -1 else size for size in sizes])
        # A size of 0 or 1 is static though its factors or its product may not be. In MLIR's
        # reshapes a product is dynamic exactly if one of its factors is.
        kept = min(x.rank, len(shape)) - 1
        old, new = (list(dims[: len(dims) - kept]) for dims in (x.shape, shape))
        if _is_static(old) != _is_static(new):
            old, new = [*map(extent, old)], [*map(extent, new)]
            x = self.program.slice(x, (0,) * x.rank, [*old, *x.shape[len(old) :]])
        return self.program.reshape(x, [*new, *x.shape[len(old) :]])

    def _elementwise(self, node: Any, arguments: Sequence[Any], keywords: dict[str, Any]) -> Value:
        inputs = [argument for argument in arguments if isinstance(argument, Value)]
        dtype = layout_of(node).dtype
        wide = dtypes.accumulator(inputs[0].dtype if node.target == aten.abs.default else dtype)

        def formula(*elements: Scalar) -> Scalar:
            widened = (element.to(wide) for element in elements)
            first, *rest = (next(widened) if isinstance(x, Value) else x for x in arguments)
            first = Scalar(self.program, "", wide).like(first)
            return FORMULAS[node.target](first, *rest, **keywords)

        shape = broadcast_shapes(*(x.shape for x in inputs))
        aligned = [(x, tuple(range(len(shape) - x.rank, len(shape)))) for x in inputs]
        return self._pointwise(node, formula, aligned, shape)

    def _pointwise(
        self,
        node: Any,
        formula: Callable[..., Scalar],
        inputs: Sequence[tuple[Value, Shape]],
        shape: Sequence[Dim],
    ) -> Value:
        """`Program.generic`, but with the channels last if `node` has them there.

        The transposes between the nodes of such a model then cancel, and leave plain epilogues.
        """
        program, layout, dims = self.program, layout_of(node), range(len(shape))
        order = channels_last(len(shape)) if has_channels_last(layout) else tuple(dims)
        moved = [
            (program.transpose(x, order), own)
            if x.rank == len(shape)
            else (x, tuple(map(order.index, own)))
            for x, own in inputs
        ]
        result = program.generic(formula, moved, layout.dtype, [shape[dim] for dim in order])
        return program.transpose(result, tuple(map(order.index, dims)))
