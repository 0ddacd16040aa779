"""PyTorch's tensors in the package's calls, and torch.ops.tc."""

import subprocess
import sys

import pytest
import tc_mlir as tc
import torch
from torch.nn import functional
from torch.testing import assert_close

from support.paths import BUILD


def leaves(*shapes, dtype=torch.float32):
    return [torch.randn(shape, dtype=dtype, requires_grad=True) for shape in shapes]


def assert_same_gradients(ours, theirs, inputs):
    assert_close(ours, theirs)
    grad = torch.randn_like(theirs)
    assert_close(*(torch.autograd.grad(y, inputs, grad) for y in (ours, theirs)))


def test_the_ops_appear_when_pytorch_is_imported_later():
    code = "import sys, tc_mlir; assert 'torch' not in sys.modules\nimport torch; torch.ops.tc.fft"
    subprocess.run([sys.executable, "-c", code], cwd=BUILD / "python", check=True)


def test_results_are_tensors():
    a, b = torch.randn(2, 16, 16).bfloat16()
    assert_close(tc.matmul(a, b.T), a @ b.T)
    out = torch.empty(16, 32)[:, ::2]
    assert tc.matmul(a, b.T, out=out) is out
    assert_close(out, a.float() @ b.float().T)


def test_gradients_are_never_dropped_silently():
    [a] = leaves((16, 16))
    with pytest.raises(ValueError, match="requires a gradient"):
        tc.matmul(a, a)
    saved = torch.ones(16, 16)
    y = a * saved
    with torch.no_grad():
        assert_close(tc.matmul(a, a, out=saved), a @ a)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        y.sum().backward()


def test_lazy_conjugates_and_negations():
    x = torch.randn(4, 16, dtype=torch.complex64)
    assert_close(tc.fft.fft(x.conj()), torch.fft.fft(x.conj()))
    assert_close(tc.fft.rfft(x.conj().imag), torch.fft.rfft(-x.imag))
    with pytest.raises(ValueError, match="lazily conjugated"):
        tc.fft.fft(x, out=x.conj())


def test_transforms_in_double_precision():
    [x] = inputs = leaves((2, 12), dtype=torch.float64)
    ours = torch.ops.tc.irfft(torch.ops.tc.fft(torch.ops.tc.rfft(x)), 12)
    assert_same_gradients(ours, torch.fft.irfft(torch.fft.fft(torch.fft.rfft(x)), 12), inputs)


@pytest.mark.filterwarnings("ignore:ComplexHalf")
def test_complex_half():
    x = torch.randn(4, 64, dtype=torch.complex64).chalf()
    y = tc.fft.fft(x, norm="ortho")
    assert y.dtype == torch.complex32
    assert_close(y.cfloat(), torch.fft.fft(x.cfloat(), norm="ortho"), rtol=0, atol=1e-2)


@pytest.mark.parametrize(
    "shapes",
    [
        [(2, 8, 16), (16, 8), (8,)],
        [(2, 1, 8, 8), (3, 8, 8), (3, 1, 1)],
        [(8,), (2, 8, 8), (8,)],
        [(8, 8), (8,), ()],
    ],
    ids=str,
)
def test_matmul_gradients(shapes):
    a, b, c = inputs = leaves(*shapes)
    assert_same_gradients(torch.ops.tc.matmul(a, b, c, 0.5, 3), 0.5 * a @ b + 3 * c, inputs)


@pytest.mark.parametrize("addend", [torch.complex64, torch.float32])
def test_complex_matmul_gradients(addend):
    a, b, c = inputs = leaves((4, 8), (8, 6), dtype=torch.complex64) + leaves((6,), dtype=addend)
    assert_same_gradients(torch.ops.tc.matmul(a, b, c, 0.5, 3), 0.5 * a @ b + 3 * c, inputs)


@pytest.mark.parametrize("name", ["relu", "gelu", "gelu_tanh", "silu", "sigmoid", "tanh"])
def test_activation_gradients(name):
    a, b = inputs = leaves((8, 8), (8, 8))
    activate = getattr(functional, name, lambda x: functional.gelu(x, approximate="tanh"))
    assert_same_gradients(torch.ops.tc.matmul(a, b, activation=name), activate(a @ b), inputs)


@pytest.mark.parametrize(
    ("dtype", "ours", "theirs"),
    [
        (torch.cfloat, lambda x: torch.ops.tc.fft(x), torch.fft.fft),
        (torch.float, lambda x: torch.ops.tc.fft(x, [0, 1], inverse=True), torch.fft.ifft2),
        (
            torch.float,
            lambda x: torch.ops.tc.rfft(x, [1, 0], "ortho"),
            lambda x: torch.fft.rfft2(x, None, (1, 0), "ortho"),
        ),
        (torch.cfloat, lambda x: torch.ops.tc.irfft(x, 14), torch.fft.irfft),
        (
            torch.cfloat,
            lambda x: torch.ops.tc.irfft(x, 7, [0], "forward"),
            lambda x: torch.fft.irfft(x, 7, 0, "forward"),
        ),
    ],
    ids=["fft", "ifft2 of reals", "rfft2", "even irfft", "odd, cropped irfft"],
)
def test_fft_gradients(dtype, ours, theirs):
    [x] = leaves((6, 8), dtype=dtype)
    assert_same_gradients(ours(x), theirs(x), [x])


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("matmul", lambda: leaves((2, 8, 16), (16, 8), (8,))),
        ("conv", lambda: [torch.randn(2, 6, 6, 8).permute(0, 3, 1, 2), *leaves((8, 8, 3, 3))]),
        ("fft", lambda: leaves((6, 8), dtype=torch.cfloat)),
        ("rfft", lambda: leaves((6, 8))),
        ("irfft", lambda: [*leaves((6, 8), dtype=torch.cfloat), 14]),
    ],
)
def test_schemas_fakes_and_tracing(name, arguments):
    torch.library.opcheck(getattr(torch.ops.tc, name).default, arguments())


@pytest.mark.parametrize(("batch", "activation"), [((2,), None), ((), "tanh")])
def test_conv_gradients(batch, activation):
    inputs = x, w, bias = leaves((*batch, 8, 6, 7), (8, 4, 3, 2), (8,))
    options = {"stride": [2, 1], "padding": [1], "groups": 2}
    ours = torch.ops.tc.conv(x, w, bias, **options, activation=activation)
    theirs = functional.conv2d(x, w, bias, **options)
    assert_same_gradients(ours, theirs.tanh() if activation else theirs, inputs)


def test_the_gradients_of_conv_have_gradients():
    inputs = leaves((2, 8, 10), (8, 8, 2), dtype=torch.float64)

    def penalty(convolve):
        y = convolve(*inputs, stride=[2])
        gradients = torch.autograd.grad(y.square().sum(), inputs, create_graph=True)
        return sum(each.square().sum() for each in gradients)

    assert_same_gradients(penalty(torch.ops.tc.conv), penalty(functional.conv1d), inputs)


def test_forward_mode_is_refused():
    ones = torch.ones(8, 8)
    with pytest.raises(NotImplementedError, match="no forward-mode derivative"):
        torch.func.jvp(lambda a: torch.ops.tc.matmul(a, a), (ones,), (ones,))
