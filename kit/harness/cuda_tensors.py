"""Checks the Python package with real CUDA arrays: python -m kit.harness.cuda_tensors cuda:0.

With "cpu" it rehearses those checks that need no GPU, on host tensors.
"""

import importlib
import importlib.util
import os
import sys
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import tc_mlir as tc
import torch
from tc_mlir._replay import count_graphs
from tc_mlir.torch import Report
from torch.nn import functional
from torch.testing import assert_close

from ..cases.rows import FORBIDDEN, embedded_weights
from .session import SkippedError

SIZE = 64


def integers(device: str, *shape: int) -> torch.Tensor:
    """Their products are exact in float16."""
    return torch.randint(-2, 3, shape or (SIZE, SIZE), device=device).half()


def assert_gemm(actual: torch.Tensor, a: torch.Tensor, b: torch.Tensor) -> None:
    assert_close(actual.double(), a.double() @ b.double(), rtol=0, atol=0)


def require_gpu(device: str) -> None:
    if device == "cpu":
        raise SkippedError("it needs a GPU")


def require_module(name: str) -> None:
    if not importlib.util.find_spec(name):
        raise SkippedError(f"{name} is not installed")


def views_in_place(device: str) -> None:
    a, w, whole = (
        integers(device, 2, 33, 131)[1, :, 3:67],
        integers(device),
        integers(device, 33, 80),
    )
    expected, c = whole.clone(), whole[:, 5:69]
    expected[:, 5:69] += (a.float() @ w.T.float()).half()
    assert tc.matmul(a, w.T, c, out=c) is c
    assert torch.equal(whole, expected)


def convolution(device: str) -> None:
    x, w = integers(device, 2, 9, 9, 16).permute(0, 3, 1, 2), integers(device, 16, 16, 3, 3)
    expected = functional.conv2d(x.cpu().double(), w.cpu().double(), padding=1)
    assert torch.equal(tc.conv(x, w, padding=1).cpu().double(), expected)


def transform_in_place(device: str) -> None:
    x = torch.randn(2, 24, 100, dtype=torch.complex64, device=device)
    expected = torch.fft.fft2(x, norm="ortho")
    plan = tc.fft.plan(x.shape, x.dtype, (1, 2), norm="ortho")
    assert_close(plan(x, out=x), expected)


def threads(device: str) -> None:
    a = integers(device)
    with ThreadPoolExecutor(8) as pool:
        for result in pool.map(lambda _: tc.matmul(a, a), range(32)):
            assert_gemm(result, a, a)


def training(device: str) -> None:
    layer = torch.nn.Sequential(torch.nn.Linear(SIZE, SIZE), torch.nn.GELU()).to(device)
    x = torch.randn(2, 8, SIZE, device=device, requires_grad=True)
    ours, theirs = torch.compile(layer, backend="tc")(x), layer(x)
    assert_close(ours, theirs)
    assert_close(*(torch.autograd.grad(y.sum(), x) for y in (ours, theirs)))


def attention(device: str) -> None:
    """On a GPU, PyTorch would pick one of its own fused kernels before the backend sees a node."""

    def attend(packed: torch.Tensor) -> torch.Tensor:
        q, k, v = packed.permute(2, 0, 3, 1, 4)
        return functional.scaled_dot_product_attention(q, k, v, is_causal=True)

    packed = torch.randn(2, 40, 3, 2, SIZE, device=device).half().requires_grad_()
    wide, report = packed.detach().double().requires_grad_(), Report()
    ours = torch.compile(attend, backend="tc", options={"report": report})(packed)
    exact = attend(wide)
    assert report.count("attention_forward") == (1, 0), report
    assert_close(ours.double(), exact, rtol=2e-3, atol=2e-3)
    ours.sum().backward()
    exact.sum().backward()
    assert packed.grad is not None
    assert_close(packed.grad.double(), wide.grad, rtol=1e-2, atol=1e-2)


def tf32_convolution(device: str) -> None:
    """By default PyTorch allows tf32 in a convolution on a GPU, and not on the host."""
    x, w = torch.randn(1, 16, 8, 8), torch.randn(16, 16, 3, 3)
    exact = functional.conv2d(x.double(), w.double())
    convolve = torch.compile(lambda x, w: functional.conv2d(x, w), backend="tc")
    error = float((convolve(x.to(device), w.to(device)).cpu() - exact).norm() / exact.norm())
    is_tf32 = device != "cpu" and torch.cuda.get_device_capability() >= (8, 0)
    assert 5e-5 < error < 1e-3 if is_tf32 else error < 1e-5, f"the relative error is {error}"


def failed_assertion(device: str) -> None:
    """On a GPU it is a later call that reports it. The one after that is right again."""
    look_up = tc.compile(embedded_weights())
    ids = torch.arange(77, dtype=torch.int32, device=device)
    try:
        look_up(torch.full_like(ids, FORBIDDEN)).cpu()
        look_up(ids)
    except ValueError as error:
        assert "a forbidden index" in str(error)
    else:
        raise AssertionError("the failed assertion was not reported")
    assert torch.equal(look_up(ids), ids.float())


def current_stream(device: str) -> None:
    """The call must queue behind slow work on its stream, and return before that ends."""
    require_gpu(device)
    a, b, stream = integers(device), integers(device), torch.cuda.Stream()
    tc.matmul(a, a)
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        # The allocator must not have to ask the driver, which may wait.
        tc.matmul(a, a)
        torch.cuda._sleep(10**9)
        a.copy_(b)
        result = tc.matmul(a, a)
        assert not stream.query(), "the call synchronised"
        assert_gemm(result, b, b)


def graph_capture(device: str) -> None:
    """Of first calls, which also compile, load and upload tables."""
    require_gpu(device)
    a, x = integers(device, 48, 48), torch.zeros(4, 3000, dtype=torch.complex64, device=device)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        gemm, spectrum = tc.matmul(a, a), tc.fft.fft(x, norm="ortho")
    tc.cache_clear()
    a.copy_(integers(device, 48, 48))
    x.normal_()
    graph.replay()
    assert_gemm(gemm, a, a)
    assert_close(spectrum, torch.fft.fft(x, norm="ortho"))


def replayed_model(device: str) -> None:
    """The results pile up, so the allocator gives each call other addresses."""
    layers = (x for _ in range(4) for x in (torch.nn.Linear(SIZE, SIZE), torch.nn.Softmax(0)))
    model = torch.nn.Sequential(*layers).to(device).requires_grad_(False)
    compiled = torch.compile(model, backend="tc", mode="reduce-overhead")
    inputs = [torch.randn(8, SIZE, device=device) for _ in range(6)]
    before = count_graphs()
    assert_close([compiled(x) for x in inputs], [model(x) for x in inputs])
    assert count_graphs() > before, "nothing was captured"


def another_device(device: str) -> None:
    require_gpu(device)
    if torch.cuda.device_count() < 2:
        raise SkippedError("there is only one GPU")
    current = torch.cuda.current_device()
    a = integers(f"cuda:{1 - min(current, 1)}")
    assert_gemm(tc.matmul(a, a), a, a)
    assert torch.cuda.current_device() == current


def cupy_arrays(device: str) -> None:
    require_gpu(device)
    require_module("cupy")
    cupy, a = importlib.import_module("cupy"), integers(device)
    with cupy.cuda.Stream(non_blocking=True):
        x = cupy.from_dlpack(a)
        result = tc.matmul(x, x.T)
        assert isinstance(result, cupy.ndarray)
        assert_gemm(torch.from_dlpack(result), a, a.T)


def jax_arrays(device: str) -> None:
    require_module("jax")
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    jax, a = importlib.import_module("jax"), integers(device)
    if device != "cpu" and jax.default_backend() != "gpu":
        raise SkippedError("this JAX has no CUDA")
    x = jax.numpy.from_dlpack(a)
    result = tc.matmul(x, x)
    assert isinstance(result, jax.Array)
    assert_gemm(torch.from_dlpack(result), a, a)


CHECKS: list[Callable[[str], None]] = [
    views_in_place,
    convolution,
    transform_in_place,
    threads,
    failed_assertion,
    current_stream,
    another_device,
    cupy_arrays,
    jax_arrays,
    training,
    attention,
    tf32_convolution,
    # Last, since a capture that fails may spoil the context.
    replayed_model,
    graph_capture,
]


def main(device: str) -> int:
    torch.manual_seed(0)
    if device != "cpu":
        torch.cuda.set_device(torch.device(device).index or 0)
    failures = []
    for check in CHECKS:
        try:
            check(device)
            print(f"{check.__name__}: passed")
        except SkippedError as reason:
            print(f"{check.__name__}: skipped, as {reason}")
        except Exception:
            failures.append(traceback.format_exc())
            print(f"{check.__name__}: failed")
    print(*failures, end="")
    return int(bool(failures))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
