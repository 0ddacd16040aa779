"""What a program can observe besides values is the same under torch.compile as in eager mode."""

import pytest
import torch
from tc_mlir._capi import get_device
from tc_mlir.torch import Report, backend, selection
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.fx.experimental.proxy_tensor import make_fx
from torch.nn import functional
from torch.testing import assert_close

from support.torch_compile import build


def integers(*shape, dtype=torch.float16):
    return torch.randint(-2, 3, shape).to(dtype)


def channels_last(*shape):
    return integers(*shape).to(memory_format=torch.channels_last)


def sharing(tensors):
    """For each tensor, the first one that has the same memory."""
    addresses = [tensor.untyped_storage().data_ptr() for tensor in tensors]
    return [addresses.index(address) for address in addresses]


def assert_as_eager(compiled, model, *inputs):
    """Compares results, strides, shared memory, changes to the inputs and the generator's state."""

    def observe(function):
        copies = [x.detach().clone().requires_grad_(x.requires_grad) for x in inputs]
        torch.manual_seed(1)
        tensors = [*function(*copies), *copies]
        return tensors, torch.tensor(sharing([x for x in tensors if x.numel()])), torch.rand(4)

    assert_close(observe(compiled), observe(model), check_stride=True)


def test_dimensions_of_size_one_keep_their_strides():
    def model(narrow, flat, w, single):
        pooled = functional.max_pool2d(functional.conv2d(narrow, w), (2, 1))
        convolved = (functional.conv2d(flat, each) for each in (w, single))
        return pooled.permute(0, 2, 3, 1).reshape(-1, 8), *convolved

    inputs = [channels_last(*s) for s in [(2, 8, 6, 3), (2, 8, 3, 5), (8, 8, 3, 3), (1, 8, 1, 1)]]
    for dynamic in (False, True):
        compiled, report = build(model, dynamic=dynamic)
        assert_as_eager(compiled, model, *inputs)
        assert report.count("convolution") == (3, 0)
        torch.compiler.reset()


@pytest.mark.parametrize("requires_grad", [False, True])
def test_results_share_memory_as_in_eager_mode(requires_grad):
    def model(x, w, total):
        y = x @ w
        split = y.view(4, 4, 16)
        again = split.view(2, 2, 4, 16)
        activated, rows = again.relu(), total.view(2, 8, 16)
        total.add_(y.detach())
        return y, split, again, again[1], activated, activated.view(16, 16), rows, x @ w, x.T

    compiled, report = build(model)
    inputs = integers(16, 16).requires_grad_(requires_grad), integers(16, 16), integers(16, 16)
    assert_as_eager(compiled, model, *inputs)
    assert report.count("mm", "relu") == (3, 0)


@torch.library.custom_op("tests::add_noise", mutates_args=())
def add_noise(x: torch.Tensor) -> torch.Tensor:
    """No tag says that it draws random numbers."""
    return x + torch.randint_like(x, 8)


add_noise.register_fake(torch.empty_like)


def test_random_numbers_are_drawn_in_order():
    def model(x, w):
        first = functional.dropout(x @ w, 0.5)
        second = add_noise(x) @ w
        third = torch.rand_like(second.T + 1)
        return first, second, third, functional.dropout(w, 0.5) @ x

    compiled, report = build(model)
    assert_as_eager(compiled, model, integers(16, 16), integers(16, 16))
    assert report.count("mm") == (3, 0)


def test_powers_at_special_values():
    def model(one, x):
        return [(x * (one @ one)) ** exponent for exponent in (0.5, -0.5, 0, 2, 3, -1, -2, 1.5)]

    x = torch.tensor([[-torch.inf, -1, -0.0, 0, 4, 1e30, torch.inf, torch.nan]])
    compiled, report = build(model)
    assert_close(compiled(torch.ones(1, 1), x), model(torch.ones(1, 1), x), equal_nan=True)
    assert report.count("pow") == (8, 0)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_a_number_is_rounded_before_it_is_compared(dtype):
    def model(x, wide):
        comparisons = torch.eq, torch.ne, torch.lt, torch.le, torch.gt, torch.ge
        found = [compare(x, y) for compare in comparisons for y in (0.1, 0.3, wide)]
        return *found, functional.hardshrink(x, 0.1), functional.threshold(x, 0.3, 2)

    compiled, report = build(model)
    assert_as_eager(compiled, model, torch.tensor([0.1, 0.3], dtype=dtype), torch.tensor(0.1))
    assert not report.left


def test_a_number_wraps_before_it_is_compared():
    def model(x):
        return x < 300, x == 300, x > -1

    assert_as_eager(build(model)[0], model, torch.tensor([1, 44, 200], dtype=torch.uint8))


def test_a_new_tensor_needs_no_size_of_the_one_that_it_is_like():
    def model(x, y, keep):
        return [x.new_ones(3) + y, torch.zeros_like(x[keep]), x[keep].new_zeros(2)]

    compiled, _ = build(model, dynamic=True)
    for width in (4, 5):
        assert_as_eager(compiled, model, integers(2, width), integers(3), torch.tensor([True] * 2))


def test_empty_tensors():
    def model(x, w, bias, image, filters):
        convolved = functional.conv2d(image, filters, bias)
        return torch.addmm(bias, x, w).relu(), (w @ w.T).exp(), convolved, convolved + 1

    inputs = [integers(*s) for s in [(4, 0), (0, 8), (8,), (1, 0, 2, 2), (8, 0, 1, 1)]]
    assert_as_eager(build(model)[0], model, *inputs)


def test_sizes_that_depend_on_data():
    def model(x, keep, w):
        rows = x[:, keep]
        hidden = functional.linear(rows, w).relu()
        return hidden.flatten(), (hidden @ w).permute(2, 0, 1) + 1, rows[0].T @ rows[1] + w

    compiled, report = build(model)
    for count in (3, 0, 1, 2, 4, 5):
        inputs = integers(2, 6, 8), torch.arange(6) < count, integers(8, 8)
        assert_close(compiled(*inputs), model(*inputs), check_stride=count > 1)
    assert report.count("mm", "bmm") == (3, 0)


def test_a_convolution_of_a_batch_that_depends_on_data():
    """Tracing takes its result to be contiguous, and so turns `flatten` into a view."""

    def model(x, w):
        return functional.conv2d(x, w).relu(), functional.conv2d(x, w, stride=2).flatten(1)

    compiled, report = build(model)
    for batch in (3, 0):
        x, w = channels_last(batch, 8, 5, 5), channels_last(8, 8, 3, 3)
        torch._dynamo.decorators.mark_unbacked(x, 0)
        assert_close(compiled(x, w), model(x, w), check_stride=batch > 0)
    assert report.count("convolution") == (2, 0)


def test_a_gradient_that_has_no_memory():
    x, w = integers(16, 16).requires_grad_(), integers(16, 16)
    build(torch.mm)[0](x, w).sgn().sum().backward()
    assert_close(x.grad, torch.zeros_like(x))


@pytest.mark.parametrize(
    ("chip", "gemms", "transforms"), [("sm_70", 1, 0), ("sm_75", 1, 1), ("sm_80", 4, 1)]
)
def test_what_the_chip_lacks_is_left(monkeypatch, chip, gemms, transforms):
    def model(x):
        kinds = (x, x.bfloat16(), x.float(), x.double())
        return *(y @ y for y in kinds), torch.fft.rfft(x.float())

    monkeypatch.setenv("TC_CHIP", chip)
    compiled, report = build(model)
    assert_as_eager(compiled, model, integers(8, 8))
    assert (report.count("mm")[0], report.count("_fft_r2c")[0]) == (gemms, transforms)


def trace_for(devices, model, *inputs):
    """Compiles `model` for tensors on `devices`. What it gives also runs on host tensors."""
    with FakeTensorMode():
        pairs = zip(inputs, devices, strict=True)
        fakes = [torch.empty(x.shape, dtype=x.dtype, device=to) for x, to in pairs]
        module = make_fx(model)(*fakes)
    report = Report()
    compiled = backend._compile_graph(module, fakes, report, backend.Mode(), set())
    return lambda: compiled(list(inputs)), report


def test_each_gpu_has_its_own_programs_and_the_host_keeps_its_nodes(monkeypatch):
    monkeypatch.setattr(selection, "get_device", lambda _: get_device())
    x = torch.ones(8, 8)
    _, report = trace_for(["cpu", "cuda:0", "cuda:1"], lambda *xs: [y @ y for y in xs], x, x, x)
    assert (report.taken, report.left) == ([["aten.mm.default"]] * 2, ["aten.mm.default"])


def test_a_scalar_on_the_host_is_an_argument_of_the_kernels():
    x, scale = torch.arange(8.0), torch.tensor(0.1, dtype=torch.float64)
    run, report = trace_for(["cuda", "cpu"], lambda x, scale: [x * scale], x, scale)
    for _ in range(2):
        assert_close(run(), [x * scale])
        scale += 1
    assert report.count("mul") == (1, 0)


@pytest.fixture
def switches():
    yield torch.backends
    torch.set_float32_matmul_precision("highest")
    torch.backends.cudnn.enabled = torch.backends.cudnn.allow_tf32 = True
    for each in (torch.backends, torch.backends.cuda.matmul, torch.backends.mkldnn.matmul):
        each.fp32_precision = "none"
    torch.backends.mkldnn.conv.fp32_precision = "none"


def find_rounded(device):
    """Gives a function that tells which ops now round to tf32, in which 2049 is 2048."""

    def model(a, b, x, w):
        return a @ b, torch.convolution(x, w, None, [1], [0], [1], False, [0], 1)

    a, b = torch.full((8, 16), 2049.0), torch.ones(16, 8)
    run, _ = trace_for([device] * 4, model, a, b, a.T[None].contiguous(), torch.ones(8, 16, 1))

    def get():
        sums = [result.unique().item() for result in run()]
        assert set(sums) <= {16 * 2048, 16 * 2049}
        return {op for op, total in zip(("matmul", "conv"), sums, strict=True) if total % 2049}

    return get


def test_the_tf32_switches_of_a_gpu(switches, monkeypatch):
    rounded = find_rounded("cuda")
    assert rounded() == {"conv"}
    switches.cuda.matmul.allow_tf32 = True
    assert rounded() == {"matmul", "conv"}
    switches.cudnn.allow_tf32 = False
    assert rounded() == {"matmul"}
    switches.cuda.matmul.fp32_precision = "ieee"
    assert rounded() == set()
    switches.cudnn.conv.fp32_precision = "tf32"
    assert rounded() == {"conv"}
    switches.cudnn.enabled = False
    assert rounded() == set()
    switches.cuda.matmul.fp32_precision = "tf32"
    assert rounded() == {"matmul", "conv"}
    monkeypatch.setenv("NVIDIA_TF32_OVERRIDE", "0")
    assert find_rounded("cuda")() == set()


def test_the_tf32_switches_of_the_host(switches):
    rounded = find_rounded("cpu")
    assert rounded() == set()
    switches.cuda.matmul.fp32_precision = "tf32"
    assert rounded() == set()
    for precision in ("high", "medium"):
        torch.set_float32_matmul_precision(precision)
        assert rounded() == {"matmul"}
    torch.set_float32_matmul_precision("highest")
    switches.fp32_precision = "tf32"
    assert rounded() == {"conv"}


def test_a_pytorch_with_only_the_old_switches(switches, monkeypatch):
    with monkeypatch.context() as patch:
        patch.delattr(torch._C, "_get_fp32_precision_getter")
        on_gpu, on_host = find_rounded("cuda"), find_rounded("cpu")
    assert (on_gpu(), on_host()) == ({"conv"}, set())
    torch.set_float32_matmul_precision("high")
    switches.cudnn.allow_tf32 = False
    assert on_gpu() == on_host() == {"matmul"}


@pytest.mark.parametrize("dtype", [torch.float8_e4m3fn, torch.float8_e5m2])
def test_casts_to_fp8_overflow_as_in_eager_mode(dtype):
    def cast(x):
        y = x.to(dtype)
        return y, torch.cat([y, y[::2]]).float()

    x = torch.arange(-(1 << 15), 1 << 15).short().view(torch.float16).float()
    x = torch.cat([x, x.nextafter(2 * x), x * 1e30])
    compiled, report = build(cast)
    for ours, theirs in zip(compiled(x), cast(x), strict=True):
        assert_close(ours.float(), theirs.float(), rtol=0, atol=0, equal_nan=True)
    assert not report.left
