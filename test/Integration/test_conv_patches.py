"""Convolutions with a halo and swapped operands, whose tiles are patches of the result."""

import numpy as np
import pytest

from support import tools
from support.conv_sources import square
from support.convolutions import conv, relu, spoilt
from support.machine_code import assemble_cleanly
from support.profile import profile
from support.programs import Program

CHIP, SMS = "sm_90a", 2
RESIDENT = [
    "tile = [64, 64, 64], pingpong = true, cluster = [1, 1]",
    "tile = [112, 64, 64], stages = 2, cluster = [1, 1]",
    "tile = [64, 64, 64], stages = 3, cluster = [2, 1]",
]
STREAMED = [
    "tile = [48, 64, 32], stages = 3, cluster = [2, 1], pingpong = true",
    "tile = [224, 64, 64], stages = 2, cluster = [1, 2]",
    "tile = [32, 128, 16], stages = 1, warps = [2, 8], cluster = [1, 1]",
]


def schedule(fields):
    return [f"schedule = #tc.schedule<{fields}, halo = true, swap = true>"]


def layer(p, image, filters, fields, taps=(3, 3), element="f16", dynamic=False, **options):
    x = p.argument(image, element, dynamic=(dynamic, False, False, False))
    w = p.argument((filters, *taps, image[-1]), element)
    return conv(p, x, w, "f32", attributes=schedule(fields), **options)


def is_resident(p):
    source = f"module attributes {{tc.multiprocessors = {SMS}}} {{ {p} }}"
    return "tile.resident" in tools.call("tc-opt", source, "--lower-to-tensorcore=stop-after=tile")


@pytest.mark.parametrize("fields", RESIDENT + STREAMED)
@pytest.mark.parametrize("dynamic", [False, True])
def test_a_bias_and_a_residual_on_ragged_patches(fields, dynamic):
    p = Program()
    bias = p.argument([72], "f16")
    y = layer(p, (3, 17, 19, 56), 72, fields, dynamic=dynamic, bias=bias, padding=1)
    y = p.cast("arith.truncf", y, "f16")
    p.output(relu(p, y, p.argument(y.array.shape, "f16", dynamic=(dynamic, *[False] * 3))))
    assert is_resident(p) == (fields in RESIDENT)
    for seed in range(2):
        p.check(CHIP, sms=SMS, seed=seed)


@pytest.mark.parametrize("fields", [RESIDENT[0], STREAMED[0]])
@pytest.mark.parametrize(
    ("image", "filters", "taps", "options"),
    [
        ((2, 12, 21, 16), 24, (2, 4), {"padding": (0, 3, 4, 1), "dilations": (3, 2)}),
        ((2, 20, 9, 24), 8, (5, 1), {"element": "bf16"}),
        ((5, 1, 30, 32), 64, (1, 3), {"padding": (0, 0, 1, 1)}),
        ((9, 3, 3, 64), 16, (3, 3), {}),
        # The rows of these suit neither TMA nor wide loads.
        ((2, 10, 18, 20), 13, (3, 3), {"padding": 1}),
        ((2, 10, 18, 17), 22, (3, 3), {"padding": 2}),
    ],
)
def test_windows_and_alignments(fields, image, filters, taps, options):
    p = Program()
    y = layer(p, image, filters, fields, taps, **options)
    p.output(relu(p, y, p.argument(y.array.shape, "f32")))
    p.check(CHIP, sms=SMS)


def test_inputs_that_lack_a_dimension_and_two_results():
    p = Program()
    y = layer(p, (2, 11, 13, 32), 40, RESIDENT[0], padding=1)
    scale = p.argument((2, 11, 13, 1), "f32")
    scaled = p.generic("%y = arith.mulf %x0, %x1 : f32", np.multiply, "f32", y, scale)
    p.output(scaled, p.cast("arith.truncf", y, "f16"))
    assert len(p.check(CHIP, sms=SMS).launches) == 1


def test_an_empty_batch():
    p = Program()
    p.output(layer(p, (0, 9, 9, 16), 16, RESIDENT[0], dynamic=True, padding=1))
    assert not p.check(CHIP).launches


@np.errstate(invalid="ignore")
def test_a_nan_spoils_only_the_pixels_that_see_it():
    p = Program()
    x, w = spoilt(p, (2, 13, 17, 16), "f16"), p.argument((16, 3, 3, 16), "f16")
    p.output(conv(p, x, w, "f32", padding=1, attributes=schedule(RESIDENT[0])))
    p.check(CHIP, sms=SMS)


def test_a_patch_is_copied_once_for_each_column_of_the_filter():
    p = Program()
    p.output(layer(p, (2, 30, 18, 64), 64, RESIDENT[1]))
    (launch,) = p.check(CHIP, sms=SMS).launches
    patches, pixels, weights = 2 * 2 * 2, (14 + 2) * 8, 64 * 9 * 64
    assert launch["global_bytes_read"] == 2 * (patches * 3 * pixels * 64 + SMS * weights)


@pytest.mark.parametrize(
    ("chip", "fields", "options", "message"),
    [
        ("sm_80", "stages = 2", {}, "a halo with swap needs wgmma"),
        (CHIP, "stages = 2", {"strides": (1, 2)}, "with strides of 1"),
        (CHIP, "stages = 2", {"channels_first": True}, "a channels-last 2D"),
        (CHIP, "split = 2", {}, "a halo with swap cannot have a split"),
    ],
)
def test_what_cannot_have_patches_is_refused(chip, fields, options, message):
    p = Program()
    x, w = p.argument((2, 32, 32, 32), "f16"), p.argument((32, 32, 3, 32), "f16")
    p.output(conv(p, x, w, "f32", attributes=schedule(fields), **options))
    with pytest.raises(tools.ToolError, match=message):
        tools.compile_ptx(str(p), chip)


@pytest.mark.parametrize("batch", [32, 256])
def test_resnets_busiest_layer_leaves_shared_memory_slack(batch):
    source = square(batch, 56, 64, 64, 3).source(epilogue=True)
    (launch,) = profile(source, CHIP)
    assert launch["bounds_us"]["shared"] < 0.6 * launch["bounds_us"]["dram"]


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize("fields", RESIDENT[:2])
def test_machine_code(fields, dynamic):
    p = Program()
    bias = p.argument([64], "f16")
    y = layer(p, (3, 56, 56, 64), 64, fields, dynamic=dynamic, bias=bias, padding=1)
    y = p.cast("arith.truncf", y, "f16")
    p.output(relu(p, y, p.argument(y.array.shape, "f16", dynamic=(dynamic, *[False] * 3))))
    assemble_cleanly(str(p).replace("<3x56", "<64x56"), CHIP)


@pytest.mark.parametrize(("batch", "channels"), [("?", 64), ("64", 128)])
def test_chosen_patches_do_not_spill(batch, channels):
    source = square(77, 56, channels, 64, 3).source().replace("<77x", f"<{batch}x")
    lowered = tools.call("tc-opt", source, "--lower-to-tensorcore=stop-after=tc")
    assert "halo = true, swap = true" in lowered
    assemble_cleanly(source, CHIP)
