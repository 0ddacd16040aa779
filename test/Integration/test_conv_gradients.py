"""Each path of a convolution's gradients: its results, and the work that the emulator counts."""

import math

import numpy as np
import pytest

from support import tools
from support.conv_sources import square
from support.convolutions import conv_transpose, conv_weight_grad, relu
from support.machine_code import assemble_cleanly
from support.programs import FORMATS, SMALL_TILE, Program

both_chips = pytest.mark.parametrize("chip", ["sm_80", "sm_90a"])


def get_options(layer):
    return {"strides": layer.strides, "padding": layer.padding, "groups": layer.groups}


def data_gradient(layer, element="f16", result="f32", dynamic=False, **more):
    p = Program()
    y = p.argument(layer.result_shape, element, dynamic=dynamic)
    w = p.argument(layer.filter_shape, element)
    p.output(conv_transpose(p, y, w, layer.image, result, **get_options(layer), **more))
    return p


def weight_gradient(layer, element="f16", result="f32", dynamic=False, **more):
    p = Program()
    x, y = (
        p.argument(s, element, dynamic=dynamic) for s in (layer.input_shape, layer.result_shape)
    )
    p.output(conv_weight_grad(p, x, y, layer.taps, result, **get_options(layer), **more))
    return p


def useful_flops(layer):
    return 2 * math.prod(layer.result_shape) * math.prod(layer.filter_shape[1:])


@both_chips
def test_a_stride_multiplies_no_inserted_zeros(chip):
    layer = square(2, 16, 64, 64, 3, 2)
    run = data_gradient(layer, attributes=[SMALL_TILE]).check(chip)
    assert run.total("mma_flops") == useful_flops(layer)


def test_without_a_stride_it_is_one_convolution_of_a_reversed_filter():
    assert len(data_gradient(square(2, 8, 64, 64, 3)).check("sm_90a").launches) == 2
    assert len(data_gradient(square(2, 8, 64, 64, 1)).check("sm_90a").launches) == 1


@pytest.mark.parametrize(("taps", "stride", "padding"), [(2, 2, 0), (4, 2, 1), (8, 8, 0)])
def test_phases_of_equally_many_taps_share_a_gemm(taps, stride, padding):
    p = Program()
    y, w = p.argument((2, 4, 4, 32), "f16"), p.argument((32, taps, taps, 8), "f16")
    pixels, bias = [4 * stride] * 2, p.argument([8], "f16")
    p.output(conv_transpose(p, y, w, pixels, "f16", bias, strides=stride, padding=padding))
    assert sum(launch["mma_flops"] > 0 for launch in p.check("sm_90a").launches) == 1


@both_chips
def test_a_phase_without_taps_gets_the_bias_and_the_epilogue(chip):
    p = Program()
    y, w = p.argument((2, 4, 3, 32), "f16"), p.argument((32, 1, 1, 16), "f16")
    x = conv_transpose(p, y, w, (8, 5), "f16", p.argument([16], "f16"), strides=2)
    p.output(relu(p, x, p.argument(x.array.shape, "f16")))
    assert len(p.check(chip).launches) == 2


@pytest.mark.parametrize(
    ("taps", "stride", "dilation", "padding", "pixels"),
    [
        (3, 1, 1, (4, 3), 4),  # The padding is longer than the filter.
        (2, 1, 3, (1, 1), 12),  # A dilation allows an output padding beyond the stride.
        (3, 4, 6, (2, 0), 48),  # Only every other pixel has a phase.
        (5, 5, 3, (0, 7), 46),  # The phases come in another order than their taps.
    ],
)
@pytest.mark.parametrize("is_dynamic", [False, True])
def test_rare_geometry(taps, stride, dilation, padding, pixels, is_dynamic):
    p = Program()
    y = p.argument((2, 9, 16), "f16", dynamic=[False, is_dynamic, False])
    w = p.argument((16, taps, 8), "f16")
    options = {"strides": stride, "dilations": dilation, "padding": padding}
    p.output(conv_transpose(p, y, w, [pixels], "f32", **options, attributes=[SMALL_TILE]))
    p.check("sm_80", flags=["--check"])


def test_a_bad_value_spoils_only_the_sums_that_have_it():
    layer = square(1, 9, 32, 32, 3, 2, groups=8)
    p = Program()
    values = p.random.integers(1, 4, layer.result_shape).astype(float)
    values[0, 2, 2, 5] = np.nan
    y, x = p.argument(values.shape, "f16", values), p.argument(layer.input_shape, "f16")
    w = p.argument(layer.filter_shape, "f16")
    p.output(conv_transpose(p, y, w, layer.image, "f32", **get_options(layer)))
    p.output(conv_weight_grad(p, x, y, layer.taps, "f32", **get_options(layer)))
    assert [np.isnan(each).sum() for each in p.check("sm_90a").results] == [36, 36]


@both_chips
@pytest.mark.parametrize("groups", [1, 2])
def test_a_weight_gradient_splits_k_and_stores_no_im2col(chip, groups):
    layer = square(4, 32, 64 * groups, 64 * groups, 3, groups=groups)
    run = weight_gradient(layer).check(chip)
    assert math.prod(run.launches[0]["grid"]) >= 64
    assert useful_flops(layer) <= run.total("mma_flops") <= 1.25 * useful_flops(layer)
    assert all(launch["kernel"].endswith("_sum") for launch in run.launches[1:])


@pytest.mark.parametrize(
    ("channels", "fields"),
    [
        (64, "tile = [64, 256, 32], split = 3"),  # The last tile ends behind the last tap.
        (48, "tile = [64, 128, 32], cluster = [2, 1]"),  # Three boxes of TMA make a tap.
        (16, "tile = [32, 64, 32], swap = true, split = 9"),
        (24, "tile = [64, 64, 32]"),  # A tap is too short for TMA.
    ],
)
def test_tiles_run_on_from_tap_to_tap(channels, fields):
    attributes = [f"schedule = #tc.schedule<{fields}>"]
    weight_gradient(square(3, 13, channels, 72, 3, 2), attributes=attributes).check("sm_90a")


@pytest.mark.parametrize("name", ["tf32", "f32", "f64", "i8", "e4m3"])
def test_formats_that_hopper_takes_only_with_k_contiguous(name):
    format_ = FORMATS[name]
    options = {"attributes": format_.attributes}
    layer = square(2, 7, 32, 24, 3)
    weight_gradient(layer, format_.element, format_.accumulator, **options).check("sm_90a")


def test_four_bits():
    for gradient in (data_gradient, weight_gradient):
        gradient(square(1, 6, 32, 32, 3, 2), "i4", "i32").check("sm_80")


@pytest.mark.parametrize(("taps", "stride"), [(3, 1), (5, 2)])
def test_a_depthwise_weight_gradient_is_a_reduction(taps, stride):
    run = weight_gradient(square(3, 20, 24, 24, taps, stride, groups=24)).check("sm_90a")
    assert run.total("mma_flops") == 0


@both_chips
def test_a_depthwise_weight_gradient_keeps_its_sums_in_registers(chip):
    source = square(32, 56, 144, 144, 3, groups=144).gradient_source("weights")
    assemble_cleanly(source, chip)


def test_a_first_layer_reads_eight_bytes_for_each_pixel():
    layer = square(2, 96, 3, 64, 7, 2)
    padding = weight_gradient(layer).check("sm_90a").launches[0]
    assert padding["global_bytes_written"] == 2 * 96 * 96 * 8


@pytest.mark.parametrize("dynamic", [False, [True, False, False, False]])
def test_an_empty_batch(dynamic):
    for gradient in (data_gradient, weight_gradient):
        p = gradient(square(0, 6, 16, 16, 3), dynamic=dynamic, attributes=[SMALL_TILE])
        p.check("sm_90a", flags=["--check"])


def test_dynamic_sizes_are_checked():
    layer, options = square(2, 8, 16, 16, 1, 2), {"dynamic": [True, True, False, False]}
    p = data_gradient(layer, **options, attributes=[SMALL_TILE])
    y, w, _ = (value.array for value in p.arguments)
    with pytest.raises(tools.ToolError, match="does not give a result of these sizes"):
        tools.run(str(p), "sm_80", [y, w, np.array(9)])
    p = weight_gradient(layer, **options, attributes=[SMALL_TILE])
    x, y = (value.array for value in p.arguments)
    with pytest.raises(tools.ToolError, match="does not have the sizes of the convolution"):
        tools.run(str(p), "sm_80", [x, y[:, :3]], results=1)
