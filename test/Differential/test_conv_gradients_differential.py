"""Random gradients of convolutions, against NumPy, `--check` and the forward convolution."""

import random

import numpy as np
import pytest

from support.convolutions import conv, conv_transpose, conv_weight_grad, draw_channels, draw_window
from support.programs import FORMATS, SMALL_TILE, Program

CHIPS = ("sm_90a", "sm_80", "sm_90a", "sm_89", "sm_70", "sm_90a", "sm_75")


def draw_format(r, chip):
    if chip in ("sm_70", "sm_75"):
        return r.choice([FORMATS["f16"], FORMATS["f16" if chip == "sm_70" else "i8"]])
    return r.choice([f for f in FORMATS.values() if chip in f.chips] + [FORMATS["f16"]] * 5)


@pytest.mark.parametrize("seed", range(21))
def test_both_gradients(seed):
    r, p, chip = random.Random(seed), Program(seed), CHIPS[seed % len(CHIPS)]
    format_ = draw_format(r, chip)
    pixels, taps, options = draw_window(r, r.choice([1, 1, 2, 2, 2, 3]))
    inputs, outputs, groups = draw_channels(r)
    first, hidden = r.random() < 0.3, r.choice(["", "", "", "n", "ns", "nsk"])
    is_depthwise = inputs == outputs == 1 and groups > 1
    # Dynamic sizes would get the largest tile, which is slow to compile.
    schedule = [SMALL_TILE] if hidden and not is_depthwise else []
    attributes = [*format_.attributes, *schedule]
    options |= {"groups": groups, "channels_first": first, "attributes": attributes}

    def argument(outer, spatial, channels, names):
        dims = [(outer, names[0]), *((size, names[1]) for size in spatial)]
        dims.insert(1 if first else len(dims), (channels, names[2]))
        shape, dynamic = zip(*((size, name in hidden) for size, name in dims), strict=True)
        return p.argument(shape, format_.element, dynamic=dynamic)

    batch, wide = r.choice([1, 2, 3]), format_.accumulator
    x = argument(batch, pixels, groups * inputs, "ns-")
    w = argument(groups * outputs, taps, inputs, "k--")
    forward = conv(Program(), x, w, wide, **options).array
    y = argument(batch, forward.shape[2:] if first else forward.shape[1:-1], len(w.array), "nsk")
    bias = p.argument([groups * inputs], wide) if r.random() < 0.4 else None
    p.output(conv_transpose(p, y, w, pixels, wide, bias, **options))
    p.output(conv_weight_grad(p, x, y, taps, wide, **options))
    dx, dw = p.check(chip, flags=["--check"]).results

    if bias:
        dx = dx - bias.array.reshape(-1, *[1] * len(taps) * first)
    assert np.vdot(forward, y.array) == np.vdot(x.array, dx) == np.vdot(w.array, dw)
