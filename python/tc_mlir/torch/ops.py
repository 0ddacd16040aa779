"""torch.ops.tc: the package's ops, for autograd, torch.compile and torch.export.

Each op's fake implementation also allocates its real result, so the two cannot disagree.
"""

import inspect
from collections.abc import Callable, Sequence
from typing import Any

import torch

from .. import _dtypes as dtypes
from .. import fft
from .._conv import Geometry, channels_last, conv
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


def _save_matmul(ctx: Any, inputs: Sequence[Any], output: torch.Tensor) -> None:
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


def _no_gradient(ctx: Any, grad: torch.Tensor) -> None:
    raise NotImplementedError("torch.ops.tc.conv has no gradient; torch.compile's backend has")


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
    axes = 'int[1] dim=[-1], str norm="backward"'
    register("fft", f"Tensor x, {axes}, bool inverse=False", _new_fft, _run_fft)
    register("rfft", f"Tensor x, {axes}", _new_rfft, _run_rfft)
    register("irfft", f"Tensor x, SymInt n, {axes}", _new_irfft, _run_irfft)

    differentiate = torch.library.register_autograd
    differentiate("tc::matmul", _matmul_backward, setup_context=_save_matmul)
    differentiate("tc::conv", _no_gradient)
    differentiate("tc::fft", _fft_backward, setup_context=_save_transform)
    differentiate("tc::rfft", _rfft_backward, setup_context=_save_transform)
    differentiate("tc::irfft", _irfft_backward, setup_context=_save_transform)


# It came with PyTorch 2.4. This runs within `import torch`, which must not fail for an older one.
if hasattr(torch.library, "register_fake"):
    _register_all()
