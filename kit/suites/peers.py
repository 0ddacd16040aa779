"""What a user would call instead of TC."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

from examples import decoder_torch
from support.row_sources import EPSILON

from .attention import Attending
from .conv import Convolution
from .cublas_lt import Int8Gemm
from .fft import Transform
from .gradients import Gradient
from .layer import DecoderLayer
from .matmul import Gemm
from .memory import Elementwise, Norm, Softmax, Streamed

Contender = Callable[[Sequence[torch.Tensor], Any], Any]
"""Enqueues one call on the arguments, and gives the result, in the given memory if it can."""


def cublas(problem: Gemm) -> Contender:
    if problem.format_name == "fp8":
        one = torch.ones((), device="cuda")
        return lambda x, d: torch._scaled_mm(x[0], x[1].T, one, one, out_dtype=d.dtype, out=d)
    if problem.format_name == "int8":
        return Int8Gemm(problem.m, problem.n, problem.k)
    return lambda x, d: torch.mm(x[0], x[1] if problem.kind == "nn" else x[1].T, out=d)


def int_mm(problem: Gemm) -> Contender:
    return lambda x, d: torch._int_mm(x[0], x[1].T, out=d)


def triton(problem: Gemm) -> Contender:
    from .triton_matmul import gemm  # A failure costs this peer alone.

    def call(x: Sequence[torch.Tensor], d: torch.Tensor) -> torch.Tensor:
        gemm(x[0], x[1], d)
        return d

    return call


LAYERS: dict[str, Callable[..., torch.Tensor]] = {
    "linear": lambda x, w: functional.linear(x, w),
    "bias_gelu": lambda x, w, bias: functional.gelu(functional.linear(x, w, bias)),
    "swiglu": lambda x, w, v: functional.silu(functional.linear(x, w)) * functional.linear(x, v),
    "residual": lambda x, w, stream: stream + functional.linear(x, w),
}


FORMULAS: dict[str, Callable[..., torch.Tensor]] = {
    "add": torch.add,
    "bias_gelu": lambda x, bias: functional.gelu(x + bias),
    "swiglu": lambda x, y: functional.silu(x) * y,
}


def streamed(problem: Streamed) -> Callable[..., torch.Tensor]:
    if isinstance(problem, Elementwise):
        # Inductor computes in f32 anyway, and rounds once.
        formula = FORMULAS[problem.kind]
        return lambda x, y: formula(x.float(), y.float()).to(x.dtype)
    if isinstance(problem, Softmax):
        softmax = torch.log_softmax if problem.is_log else torch.softmax
        return lambda x: softmax(x, -1)
    if isinstance(problem, Norm):
        norm: Any = functional.layer_norm if problem.is_centred else functional.rms_norm
        return lambda x, *weights: norm(x, x.shape[-1:], *weights, eps=EPSILON)
    return lambda x: x.transpose(-1, -2).contiguous()


def in_pytorch(problem: Gemm | DecoderLayer | Streamed) -> Callable[..., torch.Tensor]:
    if isinstance(problem, Streamed):
        return streamed(problem)
    if isinstance(problem, Gemm):
        return LAYERS[problem.kind]
    return lambda x, *weights: decoder_torch.layer(x, problem.model.heads, *weights)


def eager(problem: Gemm | DecoderLayer | Streamed) -> Contender:
    layer = in_pytorch(problem)
    return lambda x, d: layer(*x)


def compiled(problem: Gemm | DecoderLayer | Streamed) -> Contender:
    # After a few shapes of one function, PyTorch would go back to eager mode unasked.
    torch.compiler.reset()
    # The clock puts every contender in a CUDA graph of its own. To tune all GEMMs of a
    # whole layer would take minutes.
    mode = "max-autotune-no-cudagraphs" if isinstance(problem, Gemm) else "default"
    layer = torch.compile(in_pytorch(problem), mode=mode, dynamic=False, fullgraph=True)
    return lambda x, d: layer(*x)


def cufft(problem: Transform) -> Contender:
    # It has no half precision at most sizes, so it gets the same values in complex64.
    inputs: dict[int, torch.Tensor] = {}

    def call(x: Sequence[torch.Tensor], d: torch.Tensor) -> torch.Tensor:
        if x[0].data_ptr() not in inputs:
            inputs[x[0].data_ptr()] = torch.view_as_complex(x[0].float())
        # With `out`, PyTorch may add a copy.
        return torch.view_as_real(torch.fft.fftn(inputs[x[0].data_ptr()], dim=problem.axes))

    return call


def both_passes(problem: Attending, attend: Callable[..., Any]) -> Contender:
    """Or the forward pass alone, if the problem has no other."""

    def train(arguments: Sequence[torch.Tensor], d: Any) -> Any:
        # New leaves, since autograd ties a leaf to the stream of its first use.
        leaves = [x.detach().requires_grad_() for x in arguments[:3]]
        return torch.autograd.grad(attend(*leaves), leaves, arguments[3])

    return train if problem.attention.has_backward else lambda x, d: attend(*x)


def sdpa(problem: Attending, backend: SDPBackend) -> Contender:
    def attend(*qkv: torch.Tensor) -> torch.Tensor:
        with sdpa_kernel(backend):
            return functional.scaled_dot_product_attention(
                *qkv, is_causal=problem.is_causal, enable_gqa=True
            )

    return both_passes(problem, attend)


def flex(problem: Attending) -> Contender:
    # A failure costs this peer alone.
    from torch.nn.attention.flex_attention import create_block_mask, flex_attention

    torch.compiler.reset()
    attend, mask = torch.compile(flex_attention, dynamic=False, fullgraph=True), None
    if problem.is_causal:
        sizes = problem.attention.queries, problem.attention.keys
        mask = create_block_mask(lambda b, h, i, j: j <= i, None, None, *sizes, device="cuda")
    return both_passes(problem, partial(attend, block_mask=mask, enable_gqa=True))


def cudnn_gradient(problem: Gradient) -> Contender:
    layer, is_data = problem.layer, problem.of == "data"
    geometry = (layer.strides, layer.padding[::2], (1, 1), False, (0, 0), layer.groups)

    def call(arguments: Sequence[torch.Tensor], d: torch.Tensor) -> torch.Tensor:
        # The op takes only a shape and a layout from the tensor whose gradient it gives.
        tensors = (d, *arguments) if is_data else (*arguments, d)
        x, grad, w = (t.permute(0, 3, 1, 2) for t in tensors)
        mask = is_data, not is_data, False
        results = torch.ops.aten.convolution_backward(grad, x, w, None, *geometry, mask)
        return results[not is_data].permute(0, 2, 3, 1)

    return call


def cudnn(problem: Convolution | Gradient | Attending, fuse: bool = True) -> Contender:
    if isinstance(problem, Attending):
        return sdpa(problem, SDPBackend.CUDNN_ATTENTION)
    torch.backends.cudnn.benchmark = True
    if isinstance(problem, Gradient):
        return cudnn_gradient(problem)
    layer = problem.layer
    geometry = (layer.strides, layer.padding[::2], (1, 1), layer.groups)

    def call(arguments: Sequence[torch.Tensor], d: torch.Tensor) -> torch.Tensor:
        # PyTorch's order of dimensions, on memory that has the channels last.
        x, w, *more = (t.permute(0, 3, 1, 2) if t.ndim == 4 else t for t in arguments)
        if not more:
            y = functional.conv2d(x, w, None, *geometry)
        elif fuse:
            y = torch.cudnn_convolution_add_relu(x, w, more[1], 1, more[0], *geometry)
        else:
            y = functional.conv2d(x, w, more[0], *geometry).add_(more[1]).relu_()
        return y.permute(0, 2, 3, 1)

    return call


MAKERS: dict[str, Callable[[Any], Contender]] = {
    "cuBLAS": cublas,
    "Triton": triton,
    "_int_mm": int_mm,
    "eager": eager,
    "compiled": compiled,
    "cuFFT": cufft,
    "cuDNN": cudnn,
    "unfused": partial(cudnn, fuse=False),
    "flash": partial(sdpa, backend=SDPBackend.FLASH_ATTENTION),
    "Flex": flex,
}
