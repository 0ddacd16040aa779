"""torch.compile(backend="tc") against eager PyTorch."""

import pytest
import tc_mlir as tc
import torch
from tc_mlir.torch import explain
from torch import nn
from torch.nn import functional
from torch.testing import assert_close

from support.cuda_arrays import launches


def check(model, *inputs, **options):
    """Compares values and strides, and gives the number of launches."""
    with torch.no_grad():
        before = len(launches())
        ours = torch.compile(model, backend="tc", fullgraph=True, **options)(*inputs)
        assert_close(ours, model(*inputs), check_stride=True)
    return len(launches()) - before


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm, self.up, self.down = nn.LayerNorm(16), nn.Linear(16, 32), nn.Linear(32, 16)

    def forward(self, x):
        return x + self.down(functional.gelu(self.up(self.norm(x))))


def test_each_layer_of_a_block_is_one_launch():
    assert check(Block(), torch.randn(2, 12, 16)) == 3


def test_it_says_what_it_took():
    with torch.no_grad():
        report = explain(Block(), torch.randn(2, 12, 16))
    names = ["native_layer_norm.default", "addmm.default", "gelu.default", "addmm.default"]
    assert report.taken == [[*(f"aten.{name}" for name in names), "aten.add.Tensor"]]
    assert not report.left and not report.backward and len(report.costs.launches) == 3
    assert str(report).startswith("program 0: aten.native_layer_norm.default, 2 x aten.addmm.")


def test_it_explains_the_backward_pass_and_changes_no_gradient():
    model = nn.Sequential(Block(), nn.Dropout())
    report = explain(model, torch.randn(2, 12, 16))
    assert report.left == ["aten.native_dropout.default"] and "random" in report.reasons[0]
    assert report.backward.count("mm") == (4, 0) and not report.backward.left
    flops = [sum(x.useful_flops for x in part.costs.launches) for part in (report, report.backward)]
    assert flops == [2 * 2 * 24 * 16 * 32, 4 * 2 * 24 * 16 * 32]
    assert "Backward pass" in str(report) and all(x.grad is None for x in model.parameters())


def test_swiglu_is_one_launch():
    def swiglu(x, w, v):
        return functional.silu(functional.linear(x, w)) * functional.linear(x, v)

    assert check(swiglu, *torch.randint(-2, 3, (3, 16, 16)).bfloat16()) == 1


def test_attention_that_is_written_out_is_fused():
    def attend(q, k, v):
        return (q @ k.mT / 4).softmax(-1) @ v.mT

    assert check(attend, *torch.randn(3, 2, 3, 16, 16)) == 1


@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
def test_convolutions(layout):
    model = nn.Sequential(nn.Conv2d(8, 16, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2))
    x = torch.randn(2, 8, 6, 6).contiguous(memory_format=layout)
    assert check(model.to(memory_format=layout), x) >= 1
    with torch.no_grad():
        assert explain(model, x).count("convolution", "relu", "max_pool2d_with_indices") == (3, 0)


def test_a_filter_in_the_frequency_domain():
    def apply(x, window, response):
        return torch.fft.irfft(torch.fft.rfft(x * window) * response, norm="ortho")

    inputs = torch.randn(3, 32), torch.randn(32), torch.randn(17, dtype=torch.cfloat)
    check(apply, *inputs)
    report = explain(apply, *inputs)
    assert len(report.taken) == 1 and not report.left


def test_a_magnitude_spectrum():
    assert check(lambda x: torch.fft.ifft2(x).abs(), torch.randn(2, 6, 8, dtype=torch.cfloat))


def test_an_epilogue_of_many_ops():
    def model(a, b, s):
        x = torch.addmm(s, a, b, alpha=0.25, beta=2)
        y, mul, div = x.abs() + 1, torch.ops.aten.mul.Scalar, torch.ops.aten.div.Scalar
        return (
            x.sub(s, alpha=2).neg().exp().reciprocal().clamp(max=3) + (1 - x).erf(),
            y.log() / y.sqrt() + y.rsqrt() * y**1.5 + div(mul(x, 3), 2),
            x.maximum(s).sigmoid() + x.minimum(s).tanh() + functional.silu(x).relu(),
            functional.leaky_relu(x)
            + functional.hardtanh(x)
            + functional.gelu(x, approximate="tanh"),
            torch.ops.aten.threshold_backward(y, x, 0.5).half(),
        )

    inputs = torch.randn(8, 8), torch.randn(8, 8), torch.randn(2)[1]
    check(model, *inputs)
    assert not explain(model, *inputs).left


def test_training():
    model, x = Block(), torch.randn(2, 12, 16, requires_grad=True)
    inputs = [x, *model.parameters()]
    ours = torch.compile(model, backend="tc")(x).sum()
    before = len(launches())
    assert_close(*(torch.autograd.grad(y, inputs) for y in (ours, model(x).sum())))
    assert len(launches()) >= before + 4


def test_dynamic_shapes_stop_compiling():
    model = Block()
    for size in range(3, 12):
        check(model, torch.randn(size, size + 17, 16), dynamic=True)
        if size == 8:
            settled = tc.cache_info().compilations
    assert tc.cache_info().compilations == settled


def test_dynamic_shapes_keep_fft_lengths_static():
    for shape in [(2, 8), (3, 8), (4, 8), (5, 8), (5, 12)]:
        assert check(
            lambda x: torch.fft.irfft(torch.fft.rfft(x) * 2), torch.randn(shape), dynamic=True
        )


def test_what_it_cannot_do_is_left():
    def model(x, n):
        return x.sort(), n @ n, x.lgamma()

    inputs = torch.randn(8), torch.ones(4, 4, dtype=torch.int64)
    assert check(model, *inputs) == 0


def test_the_package_may_be_called_in_a_compiled_function():
    compiled = torch.compile(lambda x, w: tc.fft.rfft(tc.matmul(x, w) + 1), backend="tc")
    x, w = torch.randn(2, 8, 8)
    for _ in range(2):
        assert_close(compiled(x, w), torch.fft.rfft(x @ w + 1))


def test_a_report_keeps_the_backward_pass_of_dynamic_sizes_apart():
    x = torch.randn(16, 32)
    torch._dynamo.mark_dynamic(x, 0)
    report = explain(nn.Linear(32, 8), x)
    assert report.taken == [["aten.addmm.default"]] and report.backward.count("mm") == (1, 0)


@pytest.mark.parametrize("keywords", [{"mode": "fastest"}, {"options": {"fast": True}}])
def test_unknown_options_are_refused(keywords):
    with pytest.raises(Exception, match=r"tc has (the modes|only the option 'report')"):
        torch.compile(torch.mm, backend="tc", **keywords)(*torch.ones(2, 8, 8))


def test_a_compiled_model_obeys_batch_invariance():
    model, x = torch.compile(torch.mm, backend="tc"), torch.randn(4096, 64).half()
    blocks = []
    for enabled in (True, False):
        tc.set_batch_invariant(enabled)
        before = len(launches())
        model(x[:, :1].T.contiguous(), x)
        blocks.append(sum(launch["grid"][0] for launch in launches()[before:]))
    # Only without it is K split.
    assert blocks[0] < blocks[1]


def test_explain_lists_the_launches_of_a_compiled_model():
    model, x = torch.compile(Block(), backend="tc"), torch.randn(2, 12, 16)
    for _ in ("cold", "warm"):
        before = len(launches())
        report = tc.explain(model, x)
        ran = [each["mma_flops"] for each in launches()[before:]]
        assert ran and [each.padded_flops for each in report.launches] == ran
        assert "tc.matmul" in report.launches[1].ops


@pytest.mark.parametrize("dynamic", [False, True])
def test_linear_layers_of_one_batched_input_are_one_launch(dynamic):
    layers = [nn.Linear(64, 64) for _ in "qkv"]
    x = torch.randn(2, 12, 64)
    assert check(lambda x: [layer(x) for layer in layers], x, dynamic=dynamic) == 1
