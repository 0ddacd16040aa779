"""Transposed convolution and the gradients against PyTorch, exactly, on small integers."""

import pytest
import tc_mlir as tc
import torch
from torch.nn import functional
from torch.testing import assert_close

from support.torch_compile import build, dynamic_at_once


def integers(*shape, dtype=torch.float32):
    return torch.randint(-2, 3, shape).to(dtype)


def to_channels_last(x):
    return x.movedim(1, -1).contiguous().movedim(-1, 1)


@pytest.mark.parametrize(
    ("x", "w", "options"),
    [
        ((8, 9), (8, 5, 3), {}),
        ((2, 8, 5, 4), (8, 4, 3, 2), {"stride": 2, "output_padding": (1, 0), "groups": 2}),
        ((1, 8, 3, 2, 4), (8, 8, 1, 2, 3), {"stride": (2, 2, 1), "padding": (0, 1, 2)}),
        ((2, 8, 7), (8, 8, 2), {"dilation": 3, "output_padding": 2}),
    ],
)
def test_conv_transpose(x, w, options):
    x, w = integers(*x), integers(*w)
    bias = integers(w.shape[1] * options.get("groups", 1))
    theirs = getattr(functional, f"conv_transpose{w.dim() - 2}d")(x, w, bias, **options)
    assert torch.equal(tc.conv_transpose(x.half(), w.half(), bias.half(), **options), theirs.half())


def test_conv_transpose_keeps_channels_last_and_activates():
    x, w = to_channels_last(integers(2, 16, 3, 3)), integers(16, 8, 2, 2)
    y = tc.conv_transpose(x.to(torch.int8), w.to(torch.int8), stride=2, activation="relu")
    assert torch.equal(y, functional.conv_transpose2d(x, w, stride=2).relu().int())
    assert y.is_contiguous(memory_format=torch.channels_last)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"output_padding": 1}, r"output_padding is 1, but must be below \(1, 1\)"),
        ({"padding": 4}, "leaves no pixels inside the padding"),
        ({"groups": 3}, "do not fit together in 3 groups"),
        ({"bias": torch.zeros(8)}, r"bias has the shape \(8,\), but must have \(4,\)"),
    ],
)
def test_conv_transpose_refuses(options, message):
    with pytest.raises(ValueError, match=message):
        tc.conv_transpose(integers(1, 8, 6, 6), integers(8, 4, 3, 3), **options)


def check_backward(convolve, compiled, inputs, needs):
    inputs = [x.requires_grad_(need) for x, need in zip(inputs, needs, strict=True)]
    leaves = [x for x in inputs if x.requires_grad]
    ours, theirs = compiled(*inputs), convolve(*inputs)
    gradient = torch.empty_like(theirs).copy_(integers(*theirs.shape))
    results = ([y, *torch.autograd.grad(y, leaves, gradient)] for y in (ours, theirs))
    assert_close(*results, rtol=0, atol=0)


@pytest.mark.parametrize(
    ("name", "x", "w", "options", "needs"),
    [
        ("conv2d", (2, 8, 7, 6), (16, 4, 3, 1), {"stride": 2, "groups": 2}, "xwb"),
        ("conv2d", (2, 8, 6, 6), (8, 1, 3, 3), {"padding": 1, "groups": 8}, "xw"),
        ("conv3d", (1, 3, 4, 5, 4), (8, 3, 2, 3, 1), {"dilation": (2, 1, 1)}, "w"),
        ("conv1d", (2, 8, 9), (8, 8, 1), {}, "b"),
        ("conv_transpose2d", (2, 8, 3, 4), (8, 8, 4, 4), {"stride": 2, "padding": 1}, "xwb"),
        ("conv_transpose1d", (2, 8, 6), (8, 8, 2), {"dilation": 3, "output_padding": 2}, "xw"),
    ],
)
def test_the_backend_takes_the_gradients_that_are_needed(name, x, w, options, needs):
    def convolve(x, w, bias):
        return getattr(functional, name)(x, w, bias, **options)

    x, bias = integers(*x), integers(w["transpose" in name])
    inputs = to_channels_last(x) if len(needs) == 3 else x, integers(*w), bias
    compiled, report = build(convolve)
    check_backward(convolve, compiled, inputs, [each in needs for each in "xwb"])
    assert not report.left and not report.backward.left


def test_one_program_serves_all_sizes():
    def convolve(x, w):
        return functional.conv1d(x, w, stride=2, padding=1)

    compiled, report = build(convolve, dynamic=True)
    with dynamic_at_once():
        for batch, length in [(3, 20), (5, 13)]:
            inputs = (integers(*s, dtype=torch.half) for s in [(batch, 8, length), (16, 8, 4)])
            check_backward(convolve, compiled, inputs, [True, True])
    assert not report.left and not report.backward.left


@pytest.mark.parametrize("arrange", [to_channels_last, torch.clone])
def test_gradients_fuse_with_their_neighbours(arrange):
    """Two layers share a gradient that is computed, and a slice of an image starts misaligned."""

    def step(x, w, v, grad):
        grad, geometry = grad.relu(), ([1, 1], [1, 1], [1, 1], False, [0, 0], 1)
        (dx, dw, _), (_, dv, _) = (
            torch.ops.aten.convolution_backward(grad, *pair, None, *geometry, [True, True, False])
            for pair in [(x[:, :16], w), (x[:, 1:17], v)]
        )
        return dx * x[:, 8:], w - 2 * dw, dv.float().abs().sum()

    shapes = (2, 24, 6, 5), (16, 16, 3, 3), (16, 16, 3, 3), (2, 16, 6, 5)
    inputs = [arrange(integers(*shape, dtype=torch.half)) for shape in shapes]
    compiled, report = build(step)
    assert_close(compiled(*inputs), step(*inputs), rtol=0, atol=0)
    assert not report.left
