"""A NaN or an infinity reaches the outputs that depend on it and no others, on every default path.

All other numbers are small integers, so each output must equal NumPy's.
"""

import numpy as np
import pytest

from support.convolutions import conv, relu, spoilt
from support.machine_code import assemble_cleanly, count
from support.programs import FORMATS, Program

pytestmark = pytest.mark.filterwarnings("ignore:invalid value:RuntimeWarning")


def layer(p, image, filters, name="f16", fields="", dynamic=False, **options):
    format_ = FORMATS[name]
    attributes = [*format_.attributes, *([f"schedule = #tc.schedule<{fields}>"] if fields else [])]
    x, w = spoilt(p, image, format_.element, dynamic), p.argument(filters, format_.element)
    y = conv(p, x, w, format_.accumulator, **options, attributes=attributes)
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
        # The epilogue gets the right accumulators: it makes 0 of a negative infinity.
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
    ("chip", "groups", "fields"),
    [
        ("sm_70", 8, ""),
        ("sm_90a", 8, "tile = [64, 16, 16], halo = true"),
        ("sm_90a", 8, "tile = [64, 16, 16], halo = false, pingpong = true"),
        ("sm_80", 8, "tile = [32, 16, 16], warps = [2, 1], swap = true"),
        # Only groups that all fit one pack can have a split.
        ("sm_90a", 4, "tile = [64, 16, 16], halo = false, split = 3"),
        ("sm_80", 4, "tile = [64, 16, 16], halo = false, split = 2, tail = 1"),
    ],
)
def test_schedules_of_packed_groups(chip, groups, fields):
    p, channels = Program(), 4 * groups
    image, filters = (2, 9, 8, channels), (channels, 3, 3, 4)
    p.output(layer(p, image, filters, fields=fields, padding=1, groups=groups))
    p.check(chip, sms=4)


def test_tf32_rounds_a_recomputed_sum_as_it_rounds_the_others():
    p, pixels = Program(), np.full((1, 2, 4), 1 + 2.0**-12)
    pixels[0, 0, 0] = np.nan
    x, w = p.argument(pixels.shape, "f32", pixels), p.argument((4, 1, 2), "f32", 1)
    p.output(conv(p, x, w, "f32", groups=2, attributes=FORMATS["tf32"].attributes))
    [result] = p.run("sm_80").results
    np.testing.assert_array_equal(result[0], [[np.nan, np.nan, 2, 2], [2, 2, 2, 2]])


@pytest.mark.parametrize("chip", ["sm_80", "sm_90a"])
def test_the_slow_path_does_not_spill_the_largest_tile(chip):
    p = Program()
    x, w = p.argument((2, 16, 16, 16), "f16"), p.argument((128, 3, 3, 4), "f16")
    schedule = "schedule = #tc.schedule<tile = [256, 128, 16], warps = [8, 1], split = 1>"
    p.output(conv(p, x, w, "f16", padding=1, groups=4, attributes=[schedule]))
    # A thread tests its 128 accumulators in pairs. The slow path has a few comparisons too.
    assert 64 <= count(assemble_cleanly(str(p), chip).opcodes, "FSETP") <= 72


@pytest.mark.parametrize("chip", ["sm_70", "sm_80", "sm_90a"])
def test_the_paths_that_pad(chip):
    """Folded taps, channels that end inside a step, a depthwise halo, and a long filter."""
    p = Program()
    p.output(
        layer(p, (1, 12, 13, 3), (5, 3, 3, 3), strides=2, padding=1),
        layer(p, (1, 7, 6, 60), (9, 3, 2, 20), groups=3, padding=1),
        layer(p, (1, 9, 9, 12), (12, 3, 3, 1), groups=12, padding=1),
        layer(p, (1, 1500, 1), (1, 130, 1)),
    )
    p.check(chip)


@pytest.mark.parametrize("chip", ["sm_70", "sm_80", "sm_90a"])
def test_a_weight_reaches_only_its_own_filter(chip):
    p = Program()
    for channels, filters in [(16, (16, 3, 4)), (3, (8, 3, 3)), (8, (8, 3, 1))]:
        x, w = p.argument((1, 9, channels), "f16"), spoilt(p, filters, "f16")
        p.output(conv(p, x, w, "f32", groups=channels // filters[-1], padding=1))
    p.check(chip)


@pytest.mark.parametrize("chip", ["sm_70", "sm_80", "sm_90a"])
def test_a_gemm_does_not_read_past_its_k(chip):
    """K ends inside a step, and inside a vector. What follows each row is not finite."""
    p = Program()
    for k, pitch in [(21, 24), (21, 23), (40, 64)]:
        a, b = (p.random.integers(-3, 4, (rows, pitch)).astype(float) for rows in (10, 12))
        a[:, k:], b[:, k:], a[3, 0], b[5, k - 1] = np.nan, np.inf, np.nan, -np.inf
        views = [p.extract(p.argument(x.shape, "f16", x), slice(None), slice(k)) for x in (a, b)]
        p.output(p.matmul(*views, "f32", transposes=[False, True]))
    p.check(chip)
