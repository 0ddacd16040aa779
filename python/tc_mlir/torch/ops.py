"""torch.ops.tc: the package's ops, for autograd, torch.compile and torch.export.

Each op's fake implementation also allocates its real result, so the two cannot disagree.
"""

import inspect
import operator
from collections.abc import Callable, Sequence
from typing import Any

import torch

from .. import _dtypes as dtypes
from .. import fft
from .._conv import Geometry, channels_last, conv, conv_transpose, conv_weight_grad
from .._dispatch import hide_from_dynamo
from .._fft import OPPOSITE_NORM, get_spectrum_dtype
from .._matmul import matmul
from .._memory import dense_strides

aten = torch.ops.aten


def _result_dtype(operand: torch.Tensor) -> torch.dtype:
    return getattr(torch, dtypes.default_result(dtypes.to_dtype(operand.dtype)).name)


def _as_gradient(grad: torch.Tensor, dtype: torch.dtype) -> torch.Tensor:
    """For an input of `dtype`."""
    return (grad if dtype.is_complex else grad.real).to(dtype)


# GEMMs


def _new_matmul(
    a: torch.Tensor,
    b: torch.Tensor,
    c: torch.Tensor | None = None,
    alpha: float = 1.0,
    beta: float = 1.0,
    activation: str | None = None,
    out_dtype: torch.dtype | None = None,
    precision: str = "f32",
) -> torch.Tensor:
    torch._check(a.dim() > 0 and b.dim() > 0, lambda: "a and b need at least one dimension each")
    torch._check(
        a.shape[-1] == b.shape[-2:][0],
        lambda: f"cannot multiply the shapes {a.shape} and {b.shape}",
    )
    batch = torch.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    return a.new_empty(
        (*batch, *a.shape[-2:-1], *b.shape[1:][-1:]), dtype=out_dtype or _result_dtype(a)
    )


def _run_matmul(out: torch.Tensor, a: torch.Tensor, b: torch.Tensor, *rest: Any) -> None:
    c, alpha, beta, activation, _, precision = rest
    matmul(a, b, c, alpha=alpha, beta=beta, activation=activation, out=out, precision=precision)


_DERIVATIVES: dict[str, Callable[[torch.Tensor, torch.Tensor], torch.Tensor]] = {
    "relu": lambda grad, x: aten.threshold_backward(grad, x, 0),
    "gelu": lambda grad, x: aten.gelu_backward(grad, x),
    "gelu_tanh": lambda grad, x: aten.gelu_backward(grad, x, approximate="tanh"),
    "silu": lambda grad, x: grad * x.sigmoid() * (1 + x * (1 - x.sigmoid())),
    "sigmoid": lambda grad, x: aten.sigmoid_backward(grad, x.sigmoid()),
    "tanh": lambda grad, x: aten.tanh_backward(grad, x.tanh()),
}


def _save_operands(ctx: Any, inputs: Sequence[Any], output: torch.Tensor) -> None:
    ctx.save_for_backward(*inputs[:3])
    ctx.options = inputs[3:]


def _matmul_backward(ctx: Any, grad: torch.Tensor) -> tuple[Any, ...]:
    a, b, c = ctx.saved_tensors
    alpha, beta, activation, _, precision = ctx.options
    needs = (*ctx.needs_input_grad, False)
    if activation:
        # The forward pass never stored what it activated.
        before = torch.ops.tc.matmul(a, b, c, alpha, beta, None, grad.dtype, precision)
        grad = _DERIVATIVES[activation](grad, before)
    grad_c = _as_gradient((grad * beta).sum_to_size(c.shape), c.dtype) if needs[2] else None

    left, right, grad = a, b, grad.to(a.dtype)
    if b.dim() == 1:
        right, grad = b.unsqueeze(-1), grad.unsqueeze(-1)
    if a.dim() == 1:
        left, grad = a.unsqueeze(-2), grad.unsqueeze(-2)

    def gemm(x: torch.Tensor, y: torch.Tensor, like: torch.Tensor) -> torch.Tensor:
        return torch.ops.tc.matmul(x, y, None, alpha, precision=precision).sum_to_size(like.shape)

    grad_a = gemm(grad, right.mH, left).reshape(a.shape) if needs[0] else None
    if right.dim() == 2:
        # One GEMM sums over the batch too.
        left, grad = left.flatten(0, -2), grad.flatten(0, -2)
    grad_b = gemm(left.mH, grad, right).reshape(b.shape) if needs[1] else None
    return grad_a, grad_b, grad_c, *[None] * len(ctx.options)


# Convolutions


def _new_image(shape: Sequence[int], like: torch.Tensor) -> torch.Tensor:
    """It has its channels last if `like` has."""
    order = channels_last(len(shape)) if like.stride(1) == 1 and shape[1] > 1 else None
    return like.new_empty_strided(
        shape, dense_strides(tuple(shape), order), dtype=_result_dtype(like)
    )


def _new_conv(
    x: torch.Tensor,
    w: torch.Tensor,
    bias: torch.Tensor | None = None,
    stride: Sequence[int] = (1,),
    padding: Sequence[int] = (0,),
    dilation: Sequence[int] = (1,),
    groups: int = 1,
    activation: str | None = None,
    precision: str = "f32",
) -> torch.Tensor:
    added = int(x.dim() == w.dim() - 1)
    batched = x.unsqueeze(0) if added else x
    geometry = Geometry.of(tuple(w.shape), stride, padding, dilation, groups)
    shape = geometry.get_shape(tuple(batched.shape), tuple(w.shape))
    order = channels_last(w.dim()) if batched.stride(1) == 1 and shape[1] > 1 else None
    strides = dense_strides(shape, order)
    return x.new_empty_strided(shape[added:], strides[added:], dtype=_result_dtype(x))


def _run_conv(out: torch.Tensor, *arguments: Any) -> None:
    *positional, activation, precision = arguments
    conv(*positional, activation=activation, out=out, precision=precision)


def _new_input_grad(
    grad: torch.Tensor, w: torch.Tensor, shape: Sequence[int], *_: Any
) -> torch.Tensor:
    return _new_image(shape, grad)


def _run_input_grad(
    out: torch.Tensor, grad: torch.Tensor, w: torch.Tensor, shape: Sequence[int], *options: Any
) -> None:
    stride, padding, dilation, groups, precision = options
    least = Geometry.of(w.shape, stride, padding, dilation, groups).get_least_image(grad.shape[2:])
    extras = list(map(operator.sub, shape[2:], least))
    geometry = stride, padding, extras, groups, dilation
    conv_transpose(grad, w, None, *geometry, out=out, precision=precision)


def _new_weight_grad(
    x: torch.Tensor, grad: torch.Tensor, shape: Sequence[int], *_: Any
) -> torch.Tensor:
    return _new_image(shape, x)


def _run_weight_grad(
    out: torch.Tensor, x: torch.Tensor, grad: torch.Tensor, _: Any, *options: Any
) -> None:
    conv_weight_grad(x, grad, out, options[:-1], options[-1])


def _conv_backward(ctx: Any, grad: torch.Tensor) -> tuple[Any, ...]:
    x, w, bias = ctx.saved_tensors
    *geometry, activation, precision = ctx.options
    needs = (*ctx.needs_input_grad, False)
    if activation:
        # The forward pass never stored what it activated.
        before = torch.ops.tc.conv(x, w, bias, *geometry, None, precision)
        grad = _DERIVATIVES[activation](grad, before)
    images, grad = (x, grad) if x.dim() == w.dim() else (x.unsqueeze(0), grad.unsqueeze(0))
    grad_x = grad_w = grad_bias = None
    if needs[2]:
        grad_bias = grad.sum([0, *range(2, grad.dim())], dtype=bias.dtype)
    grad = grad.to(x.dtype)
    if needs[0]:
        grad_x = torch.ops.tc.conv_input_grad(grad, w, images.shape, *geometry, precision)
        grad_x = grad_x.reshape(x.shape)
    if needs[1]:
        grad_w = torch.ops.tc.conv_weight_grad(images, grad, w.shape, *geometry, precision)
    return grad_x, grad_w, grad_bias, *[None] * len(ctx.options)


def _save_factors(ctx: Any, inputs: Sequence[Any], output: torch.Tensor) -> None:
    ctx.save_for_backward(*inputs[:2])
    ctx.options = inputs[3:]


def _convolve(ctx: Any, x: torch.Tensor, w: torch.Tensor) -> Any:
    return torch.ops.tc.conv(x, w, None, *ctx.options[:-1], None, ctx.options[-1])


# All three ops are derivatives of <conv(x, w), y>, so each has the other two as its gradients.
def _input_grad_backward(ctx: Any, x: torch.Tensor) -> tuple[Any, ...]:
    (y, w), needs = ctx.saved_tensors, ctx.needs_input_grad
    grad_w = torch.ops.tc.conv_weight_grad(x, y, w.shape, *ctx.options) if needs[1] else None
    return _convolve(ctx, x, w) if needs[0] else None, grad_w, None, *[None] * len(ctx.options)


def _weight_grad_backward(ctx: Any, w: torch.Tensor) -> tuple[Any, ...]:
    (x, y), needs = ctx.saved_tensors, ctx.needs_input_grad
    grad_x = torch.ops.tc.conv_input_grad(y, w, x.shape, *ctx.options) if needs[0] else None
    return grad_x, _convolve(ctx, x, w) if needs[1] else None, None, *[None] * len(ctx.options)


# Fourier transforms


def _resized(x: torch.Tensor, dim: int, size: int) -> list[int]:
    shape = list(x.shape)
    shape[dim] = size
    return shape


def _resize(x: torch.Tensor, dim: int, size: int) -> torch.Tensor:
    """Crops, or pads with zeros."""
    later = x.dim() - 1 - dim % x.dim()
    return aten.constant_pad_nd(x, [0, 0] * later + [0, size - x.shape[dim]])


def _complex_dtype(x: torch.Tensor) -> torch.dtype:
    if x.dtype == torch.complex32:
        return x.dtype
    return getattr(torch, get_spectrum_dtype(dtypes.to_dtype(x.dtype)).name)


def _new_fft(
    x: torch.Tensor, dim: Sequence[int] = (-1,), norm: str = "backward", inverse: bool = False
) -> torch.Tensor:
    return x.new_empty(x.shape, dtype=_complex_dtype(x))


def _run_fft(out: torch.Tensor, x: torch.Tensor, dim: list[int], norm: Any, inverse: bool) -> None:
    (fft.ifftn if inverse else fft.fftn)(x, None, dim, norm, out)


def _new_rfft(x: torch.Tensor, dim: Sequence[int] = (-1,), norm: str = "backward") -> torch.Tensor:
    return x.new_empty(_resized(x, dim[-1], x.shape[dim[-1]] // 2 + 1), dtype=_complex_dtype(x))


def _run_rfft(out: torch.Tensor, x: torch.Tensor, dim: list[int], norm: Any) -> None:
    fft.rfftn(x, None, dim, norm, out)


def _new_irfft(
    x: torch.Tensor, n: int, dim: Sequence[int] = (-1,), norm: str = "backward"
) -> torch.Tensor:
    return x.new_empty(_resized(x, dim[-1], n), dtype=_complex_dtype(x).to_real())


def _run_irfft(out: torch.Tensor, x: torch.Tensor, n: int, dim: list[int], norm: Any) -> None:
    fft.irfftn(x, [out.shape[axis] for axis in dim], dim, norm, out)


def _save_transform(ctx: Any, inputs: Sequence[Any], output: torch.Tensor) -> None:
    ctx.shape, ctx.dtype, ctx.options = inputs[0].shape, inputs[0].dtype, inputs[1:]


def _input_gradient(ctx: Any, grad: torch.Tensor) -> tuple[Any, ...]:
    return _as_gradient(grad, ctx.dtype), *[None] * len(ctx.options)


# A transform's adjoint is the one in the other direction, with the factor where it was.
def _fft_backward(ctx: Any, grad: torch.Tensor) -> tuple[Any, ...]:
    dim, norm, inverse = ctx.options
    return _input_gradient(ctx, torch.ops.tc.fft(grad, dim, OPPOSITE_NORM[norm], not inverse))


def _rfft_backward(ctx: Any, grad: torch.Tensor) -> tuple[Any, ...]:
    dim, norm = ctx.options
    whole = _resize(grad, dim[-1], ctx.shape[dim[-1]])
    return _input_gradient(ctx, torch.ops.tc.fft(whole, dim, OPPOSITE_NORM[norm], True))


def _irfft_backward(ctx: Any, grad: torch.Tensor) -> tuple[Any, ...]:
    n, dim, norm = ctx.options
    spectrum = torch.ops.tc.rfft(grad, dim, OPPOSITE_NORM[norm]).movedim(dim[-1], -1)
    # All bins but 0 and n / 2 stand for their mirror images too.
    bins = torch.arange(n // 2 + 1, device=grad.device)
    spectrum = (spectrum * (1 + ((bins > 0) & (2 * bins < n)))).movedim(-1, dim[-1])
    return _input_gradient(ctx, _resize(spectrum, dim[-1], ctx.shape[dim[-1]]))


def register(
    name: str, schema: str, new: Callable[..., Any], run: Callable[..., None], results: int = 1
) -> None:
    """`new` makes the results for the op's arguments, and `run` takes both."""
    signature = inspect.signature(new)

    def implementation(*given: Any) -> Any:
        # PyTorch would silently give a tangent of zero.
        if torch.autograd.forward_ad._current_level >= 0:
            raise NotImplementedError(f"torch.ops.tc.{name} has no forward-mode derivative")
        # The dispatcher leaves out arguments that have their default values.
        bound = signature.bind(*given)
        bound.apply_defaults()
        out = new(*given)
        with torch.no_grad():
            run(out, *bound.args)
        return out

    torch.library.define(f"tc::{name}", f"({schema}) -> ({', '.join(['Tensor'] * results)})")
    torch.library.impl(f"tc::{name}", ("cpu", "cuda"), implementation)
    torch.library.register_fake(f"tc::{name}", new)


def _register_all() -> None:
    # Unlike torch.compiler.disable, this does not import the compiler.
    hide_from_dynamo(torch._disable_dynamo)
    register(
        "matmul",
        "Tensor a, Tensor b, Tensor? c=None, float alpha=1., float beta=1., "
        'str? activation=None, ScalarType? out_dtype=None, str precision="f32"',
        _new_matmul,
        _run_matmul,
    )
    register(
        "conv",
        "Tensor x, Tensor w, Tensor? bias=None, int[1] stride=[1], int[1] padding=[0], "
        'int[1] dilation=[1], int groups=1, str? activation=None, str precision="f32"',
        _new_conv,
        _run_conv,
    )
    options = (
        "SymInt[] shape, int[] stride, int[] padding, int[] dilation, int groups, str precision"
    )
    register(
        "conv_input_grad", f"Tensor grad, Tensor w, {options}", _new_input_grad, _run_input_grad
    )
    register(
        "conv_weight_grad", f"Tensor x, Tensor grad, {options}", _new_weight_grad, _run_weight_grad
    )
    axes = 'int[1] dim=[-1], str norm="backward"'
    register("fft", f"Tensor x, {axes}, bool inverse=False", _new_fft, _run_fft)
    register("rfft", f"Tensor x, {axes}", _new_rfft, _run_rfft)
    register("irfft", f"Tensor x, SymInt n, {axes}", _new_irfft, _run_irfft)

    differentiate = torch.library.register_autograd
    differentiate("tc::matmul", _matmul_backward, setup_context=_save_operands)
    differentiate("tc::conv", _conv_backward, setup_context=_save_operands)
    differentiate("tc::conv_input_grad", _input_grad_backward, setup_context=_save_factors)
    differentiate("tc::conv_weight_grad", _weight_grad_backward, setup_context=_save_factors)
    differentiate("tc::fft", _fft_backward, setup_context=_save_transform)
    differentiate("tc::rfft", _rfft_backward, setup_context=_save_transform)
    differentiate("tc::irfft", _irfft_backward, setup_context=_save_transform)


# It came with PyTorch 2.4. This runs within `import torch`, which must not fail for an older one.
if hasattr(torch.library, "register_fake"):
    _register_all()
