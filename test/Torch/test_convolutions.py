"""tc.conv means what PyTorch's convolutions mean."""

import random

import pytest
import torch
from numpy.testing import assert_array_equal

from support.convolutions import conv, draw_channels, draw_window
from support.programs import Program


@pytest.mark.parametrize("seed", range(12))
def test_convolution(seed):
    r, p, rank = random.Random(seed), Program(seed), seed % 3 + 1
    pixels, taps, window = draw_window(r, rank)
    inputs, outputs, groups = draw_channels(r)
    x = p.argument((2, groups * inputs, *pixels), "f16")
    w = p.argument((groups * outputs, inputs, *taps), "f16")
    bias = p.argument([groups * outputs], "f16")
    p.output(conv(p, x, w, "f32", bias, **window, groups=groups, channels_first=True))

    image, filters, addend = (torch.from_numpy(value.array) for value in (x, w, bias))
    # PyTorch pads unequally only in an op of its own, which takes the last dimension first.
    sides = [window["padding"][2 * dim + side] for dim in reversed(range(rank)) for side in (0, 1)]
    expected = getattr(torch.nn.functional, f"conv{rank}d")(
        torch.nn.functional.pad(image, sides),
        filters,
        addend,
        stride=window["strides"],
        dilation=window["dilations"],
        groups=groups,
    )
    assert_array_equal(p.run(["sm_90a", "sm_80"][seed % 2]).results[0], expected.numpy())
