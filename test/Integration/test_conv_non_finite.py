"""A NaN or an infinity reaches the outputs that depend on it and no others, on every default path.

All other numbers are small integers, so each output must equal NumPy's.
"""

import numpy as np
import pytest
from Support.convolutions import conv, relu
from Support.machine_code import assemble_cleanly, count
from Support.programs import FORMATS, Program

pytestmark = pytest.mark.filterwarnings("ignore:invalid value:RuntimeWarning")


def spoilt(p, shape, element, dynamic=False):
    """A NaN and both infinities among small integers. f8E4M3FN turns all three into NaNs."""
    values = p.random.integers(-3, 4, shape).astype(float)
    values.flat[p.random.choice(values.size, 3, replace=False)] = [np.nan, np.inf, -np.inf]
    return p.argument(shape, element, values, dynamic)


def layer(p, image, filters, name="f16", fields="", dynamic=False, **options):
    format_ = FORMATS[name]
    attributes = [*format_.attributes, *([f"schedule = #tc.schedule<{fields}>"] if fields else [])]
    x, w = spoilt(p, image, format_.element, dynamic), p.argument(filters, format_.element)
    y = conv(p, x, w, format_.sum, **options, attributes=attributes)
    assert 0 < np.isfinite(y.array).mean() < 1
    return y


def test_one_group_of_a_pack_leaves_the_others_alone():
    p, pixels = Program(), np.ones((1, 3, 3, 8))
    pixels[..., 0], pixels[0, 1, 1, 4] = np.nan, -np.inf
    x, w = p.argument(pixels.shape, "f16", pixels), p.argument((8, 3, 3, 2), "f16", 1)
    p.output(conv(p, x, w, "f32", groups=4))
    [result] = p.run("sm_75").results
    np.testing.assert_array_equal(result.ravel(), np.repeat([np.nan, 18, -np.inf, 18], 2))


@pytest.mark.parametrize("chip", ["sm_80", "sm_90a"])
def test_packed_groups(chip):
    p = Program()
    y = layer(p, (2, 6, 8, 32), (32, 3, 3, 4), padding=1, groups=8)
    p.output(
        # The epilogue gets the right sums: it makes 0 of a negative infinity.
        relu(p, y, p.argument(y.array.shape, "f32")),
        layer(p, (2, 30, 12), (20, 3, 3), "bf16", groups=4, strides=2, dilations=2, padding=(3, 1)),
        layer(p, (1, 3, 4, 5, 16), (32, 2, 2, 2, 1), "tf32", groups=16),
        layer(p, (2, 16, 5, 7), (16, 8, 1, 1), "f32", groups=2, channels_first=True),
        layer(p, (3, 20, 8), (8, 2, 2), "f64", groups=4, dynamic=(True, True, False)),
    )
    assert p.check(chip).total("mma_flops") > 0


@pytest.mark.parametrize("name", ["e4m3", "e5m2"])
def test_packed_groups_of_fp8(name):
    p = Program()
    p.output(layer(p, (1, 20, 32), (16, 3, 8), name, groups=4))
    p.check("sm_90a")


@pytest.mark.parametrize(
    ("chip", "fields"),
    [
        ("sm_90a", "tile = [64, 16, 16], halo = true"),
        ("sm_90a", "tile = [64, 16, 16], halo = false, pingpong = true"),
        ("sm_90a", "tile = [64, 16, 16], halo = false, split = 3"),
        ("sm_80", "tile = [64, 16, 16], halo = false, split = 2"),
    ],
)
def test_schedules_of_packed_groups(chip, fields):
    p = Program()
    p.output(layer(p, (2, 9, 8, 32), (32, 3, 3, 4), fields=fields, padding=1, groups=8))
    p.check(chip, sms=2)


def test_tf32_rounds_a_recomputed_sum_as_it_rounds_the_others():
    p, pixels = Program(), np.full((1, 2, 4), 1 + 2.0**-12)
    pixels[0, 0, 0] = np.nan
    x, w = p.argument(pixels.shape, "f32", pixels), p.argument((4, 1, 2), "f32", 1)
    p.output(conv(p, x, w, "f32", groups=2, attributes=FORMATS["tf32"].attributes))
    [result] = p.run("sm_80").results
    np.testing.assert_array_equal(result[0], [[np.nan, np.nan, 2, 2], [2, 2, 2, 2]])


def test_finite_pixels_pay_one_comparison_for_two_sums():
    p = Program()
    x, w = p.argument((2, 16, 16, 32), "f16"), p.argument((32, 3, 3, 4), "f16")
    schedule = "schedule = #tc.schedule<tile = [256, 16, 16], warps = [4, 1], split = 1>"
    p.output(conv(p, x, w, "f16", padding=1, groups=8, attributes=[schedule]))
    # A thread has 32 sums. The slow path's loops have a few comparisons of their own.
    assert 16 <= count(assemble_cleanly(str(p), "sm_90a").opcodes, "FSETP") <= 24


@pytest.mark.parametrize("chip", ["sm_80", "sm_90a"])
def test_the_paths_that_pad(chip):
    """Folded taps, channels that end inside a step, a depthwise halo, and a long filter."""
    p = Program()
    p.output(
        layer(p, (1, 12, 13, 3), (5, 3, 3, 3), strides=2, padding=1),
        layer(p, (1, 7, 6, 60), (9, 3, 2, 20), groups=3, padding=1),
        layer(p, (1, 9, 9, 12), (12, 3, 3, 1), groups=12, padding=1),
        layer(p, (1, 1500, 1), (1, 130, 1), "f32"),
    )
    p.check(chip)


def test_a_weight_reaches_only_its_own_filter():
    p = Program()
    for image, filters, groups in [((1, 9, 16), (16, 3, 4), 4), ((1, 9, 3), (8, 3, 3), 1)]:
        x, w = p.argument(image, "f16"), spoilt(p, filters, "f16")
        p.output(conv(p, x, w, "f32", groups=groups, padding=1))
    p.check("sm_90a")
