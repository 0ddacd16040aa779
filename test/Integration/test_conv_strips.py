"""Convolutions of few channels, whose blocks slide a window down a strip of the image."""

import math
import random

import numpy as np
import pytest

from support import rows, tools
from support.conv_sources import square
from support.convolutions import conv, relu, spoilt
from support.machine_code import assemble_cleanly, count
from support.profile import profile
from support.programs import FORMATS, Program

both_chips = pytest.mark.parametrize("chip", ["sm_80", "sm_90a"])

# The channels and the filters of a group, and the groups.
DEPTHWISE, GROUPED, FIRST = (1, 1, 24), (4, 4, 12), (3, 24, 1)
all_kinds = pytest.mark.parametrize(
    "kind", [DEPTHWISE, GROUPED, FIRST], ids=["depthwise", "grouped", "first"]
)


def layer(p, kind, image, taps=(3, 3), fields="", element="f16", dynamic=False, **options):
    channels, filters, groups = kind
    hidden = (*[dynamic] * len(image), False)
    x = p.argument((*image, groups * channels), element, dynamic=hidden)
    w = p.argument((groups * filters, *taps, channels), element)
    attributes = [f"schedule = #tc.schedule<{fields}>"] if fields else []
    return conv(p, x, w, "f32", groups=groups, attributes=attributes, **options)


def check_strips(p, chip):
    """With two multiprocessors, a persistent block takes several strips."""
    run = p.check(chip, sms=2)
    assert "_strips" in run.launches[-1]["kernel"]
    return run


@pytest.mark.parametrize("chip", ["sm_75", "sm_80", "sm_90a"])
@all_kinds
def test_a_bias_and_a_residual_on_ragged_strips(chip, kind):
    p = Program()
    bias = p.argument([kind[1] * kind[2]], "f16")
    y = layer(p, kind, (2, 11, 72), fields="strip = 4", bias=bias, padding=1)
    p.output(relu(p, y, p.argument(y.array.shape, "f32")))
    check_strips(p, chip)


@both_chips
@all_kinds
@pytest.mark.parametrize("width", [16, 35, 72])
def test_dynamic_sizes(chip, kind, width):
    p = Program()
    p.output(layer(p, kind, (2, 9, width), dynamic=True, strides=(2, 1), padding=1))
    check_strips(p, chip)


@pytest.mark.parametrize("batch", [0, 1, 7, 49])
def test_a_dynamic_batch_has_variants(batch):
    p = Program()
    x = p.argument((batch, 8, 8, 16), "f16", dynamic=(True, False, False, False))
    p.output(conv(p, x, p.argument((16, 3, 3, 1), "f16"), "f32", groups=16, padding=1))
    assert len(p.check("sm_90a").launches) == (batch > 0)
    lowered = tools.call("tc-opt", str(p), "--lower-to-tensorcore=stop-after=tc")
    assert lowered.count("strip = ") > 1


@both_chips
@pytest.mark.parametrize("seed", range(12))
def test_random_windows_with_nans_and_infinities(chip, seed):
    p, r = Program(seed), random.Random(seed)
    channels, filters, groups = [
        (1, 1, r.choice([2, 5, 16, 70])),
        (r.choice([2, 4, 8, 16]), None, 8),
        (r.choice([1, 2, 3, 5]), r.choice([1, 5, 72]), 1),
    ][seed % 3]
    taps = [r.randint(1, 4), r.randint(1, 3)]
    dilations = [r.choice([1, 1, 2]), r.choice([1, 2]) if groups > 1 else 1]
    image = [7 + r.randrange(8), 5 + r.randrange(70)]
    element = r.choice(["f16", "bf16"])
    x = spoilt(p, (2, *image, groups * channels), element)
    w = p.argument((groups * (filters or channels), *taps, channels), element)
    options = {
        "strides": r.choices([1, 1, 2, 3], k=2),
        "padding": r.choices([0, 1, 2, 4], k=4),
        "attributes": [f"schedule = #tc.schedule<strip = {r.choice([1, 3, 20])}>"],
    }
    with np.errstate(invalid="ignore"):
        p.output(conv(p, x, w, "f32", dilations=dilations, groups=groups, **options))
    check_strips(p, chip)


@pytest.mark.parametrize("name", ["tf32", "f32", "f64", "i8"])
def test_depthwise_in_other_formats(name):
    p, format_ = Program(), FORMATS[name]
    x, w = p.argument((1, 6, 9, 32), format_.element), p.argument((32, 3, 3, 1), format_.element)
    p.output(conv(p, x, w, format_.accumulator, groups=32, attributes=format_.attributes))
    check_strips(p, "sm_90a")


@both_chips
@pytest.mark.parametrize(
    ("kind", "taps", "stride"), [(DEPTHWISE, 3, 1), (DEPTHWISE, 5, 1), (FIRST, 7, 2)]
)
def test_one_launch_reads_each_pixel_about_once(chip, kind, taps, stride):
    p = Program()
    fields = "tile = [64, 24], strip = 32"
    p.output(layer(p, kind, (1, 64, 64), (taps, taps), fields, strides=stride, padding=taps // 2))
    run = check_strips(p, chip)
    assert len(run.launches) == 1
    image, filters = (2 * argument.array.size for argument in p.arguments)
    # Neighbouring strips share some rows, and each warp may load the weights for itself.
    assert run.total("global_bytes_read") <= 1.1 * image + 2 * 64 * filters


@both_chips
@pytest.mark.parametrize(
    ("batch", "side", "channels", "dynamic"),
    [(256, 56, 144, False), (256, 56, 144, True), (4, 1024, 32, False), (4, 1024, 32, True)],
)
def test_depthwise_takes_few_instructions(chip, batch, side, channels, dynamic):
    each = square(batch, side, channels, channels, 3, groups=channels)
    source, flags = each.source(), []
    if dynamic:
        source = source.replace(f"<{batch}x{side}x{side}x", "<?x?x?x")
        flags = [
            f"--input={'x'.join(map(str, shape))}xf16"
            for shape in (each.input_shape, each.filter_shape)
        ]
    (launch,) = profile(source, chip, *flags)
    assert launch["counted"] == "sass"
    assert 9 < 32 * sum(launch["issued"].values()) / math.prod(each.result_shape) <= 22
    assert launch["shared_conflict_wavefronts"] == 0


def test_a_first_layer_keeps_the_rows_of_an_intermediate_dense():
    p = Program()
    x = p.cast("arith.truncf", p.argument((1, 12, 80, 3), "f32"), "f16")
    p.output(conv(p, x, p.argument((16, 7, 7, 3), "f16"), "f32", strides=2, padding=3))
    assert len(check_strips(p, "sm_90a").launches) == 2


@both_chips
@pytest.mark.parametrize("dynamic", [False, (True, False, True, True)])
def test_a_channels_first_first_layer_is_one_launch(chip, dynamic):
    p = Program()
    x, w = p.argument((2, 3, 32, 80), "f16", dynamic=dynamic), p.argument((24, 3, 7, 7), "f16")
    p.output(conv(p, x, w, "f16", strides=2, padding=3, channels_first=True))
    [launch] = check_strips(p, chip).launches
    assert launch["shared_conflict_wavefronts"] == 0


@both_chips
@pytest.mark.parametrize("first", [False, True])
@pytest.mark.parametrize(
    ("channels", "taps", "stride", "padding"),
    [(3, 3, 2, 1), (3, 5, 2, 2), (3, 3, 1, 1), (2, 4, 2, 1), (5, 2, 3, 0)],
)
def test_a_first_layer_keeps_its_padded_k_from_non_finite_pixels(
    chip, first, channels, taps, stride, padding
):
    def arrange(outer, *spatial):
        return (outer, channels, *spatial) if first else (outer, *spatial, channels)

    p = Program()
    x, w = spoilt(p, arrange(3, 12, 136), "f16"), p.argument(arrange(16, taps, taps), "f16")
    with np.errstate(invalid="ignore"):
        p.output(conv(p, x, w, "f16", strides=stride, padding=padding, channels_first=first))
    assert len(check_strips(p, chip).launches) == 1


def test_a_channels_first_image_is_repacked_for_a_tile_that_reads_over_256_pixels():
    p = Program()
    x, w = p.argument((2, 3, 32, 200), "f16"), p.argument((16, 3, 7, 7), "f16")
    p.output(conv(p, x, w, "f16", strides=4, padding=3, channels_first=True))
    copy, _ = check_strips(p, "sm_90a").launches
    assert copy["global_bytes_written"] == 2 * x.array.size


def test_small_groups_wait_for_no_wgmma():
    code = assemble_cleanly(square(256, 56, 128, 128, 3, groups=32).source(), "sm_90a")
    assert count(code.opcodes, "HGMMA|WARPGROUP") == 0
    # One read of the pixels serves a column of the filter.
    assert count(code.opcodes, "HMMA") == 6 * count(code.opcodes, "LDSM") > 0


def test_a_strip_keeps_a_reduction_out_of_its_kernel():
    p = Program()
    y = layer(p, FIRST, (1, 6, 40), fields="strip = 2")
    p.output(rows.reduce(p, "addf", y, p.fill(y.array.shape[:3], 0, "f32"), [3]))
    assert ["_strips" in each["kernel"] for each in p.check("sm_90a").launches] == [True, False]


@pytest.mark.parametrize(
    ("kind", "taps", "fields", "problem"),
    [
        (DEPTHWISE, (3, 3), "strip = 4, halo = true", "beside a strip it can have only"),
        (DEPTHWISE, (3, 3), "tile = [8, 8, 8], strip = 4", "a tile of pixels and channels"),
        (DEPTHWISE, (3, 3), "tile = [12, 8], strip = 4", "must have a multiple of 8"),
        (DEPTHWISE, (3, 3), "warps = [1, 2], strip = 4", "must lie along the pixels"),
        (DEPTHWISE, (9, 9), "strip = 4", "need about [0-9]+ registers"),
        (
            DEPTHWISE,
            (3, 3),
            "tile = [128, 64], stages = 32, warps = [8, 1], strip = 4",
            "shared mem",
        ),
        (DEPTHWISE, (3,), "strip = 4", "needs 2 spatial dimensions, but has 1"),
        (GROUPED, (3, 3), "tile = [16, 48], strip = 4", "a power of two times 16"),
        (FIRST, (3, 3), "warps = [2, 1], strip = 4", "wgmma needs a multiple of 4 warps"),
        ((32, 32, 1), (3, 3), "strip = 4", "needs fewer than 16 channels"),
    ],
)
def test_impossible_schedules(kind, taps, fields, problem):
    p = Program()
    p.output(layer(p, kind, (1, *[20] * len(taps)), taps, fields))
    with pytest.raises(tools.ToolError, match=f"impossible schedule: .*{problem}"):
        tools.compile_ptx(str(p), "sm_90a")
