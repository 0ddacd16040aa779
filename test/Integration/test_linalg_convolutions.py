"""linalg's named convolutions, against the CPU reference, which follows their own maps."""

import json

import pytest

from support import tools
from support.programs import tensor_type

# d, h and w are the spatial dimensions; in capitals they are the filter's.
OPS = {
    "conv_1d": "w W w",
    "conv_2d": "hw HW hw",
    "conv_3d": "dhw DHW dhw",
    "conv_1d_nwc_wcf": "nwc Wcf nwf",
    "conv_1d_ncw_fcw": "ncw fcW nfw",
    "conv_2d_nhwc_hwcf": "nhwc HWcf nhwf",
    "conv_2d_nhwc_fhwc": "nhwc fHWc nhwf",
    "conv_2d_nchw_fchw": "nchw fcHW nfhw",
    "conv_2d_ngchw_fgchw": "ngchw fgcHW ngfhw",
    "conv_2d_ngchw_gfchw": "ngchw gfcHW ngfhw",
    "conv_2d_nhwgc_gfhwc": "nhwgc gfHWc nhwgf",
    "conv_3d_ndhwc_dhwcf": "ndhwc DHWcf ndhwf",
    "conv_3d_ncdhw_fcdhw": "ncdhw fcDHW nfdhw",
    "depthwise_conv_1d_nwc_wc": "nwc Wc nwc",
    "depthwise_conv_1d_ncw_cw": "ncw cW ncw",
    "depthwise_conv_1d_nwc_wcm": "nwc Wcm nwcm",
    "depthwise_conv_2d_nhwc_hwc": "nhwc HWc nhwc",
    "depthwise_conv_2d_nchw_chw": "nchw cHW nchw",
    "depthwise_conv_2d_nhwc_hwcm": "nhwc HWcm nhwcm",
    "depthwise_conv_3d_ndhwc_dhwc": "ndhwc DHWc ndhwc",
    "depthwise_conv_3d_ncdhw_cdhw": "ncdhw cDHW ncdhw",
    "depthwise_conv_3d_ndhwc_dhwcm": "ndhwc DHWcm ndhwcm",
}
SIZES = {"n": 2, "g": 3, "c": 16, "f": 24, "m": 2, "d": 3, "h": 5, "w": 7, "D": 2, "H": 3, "W": 4}
STRIDES = {"d": 1, "h": 2, "w": 3}
DILATIONS = {"d": 2, "h": 1, "w": 2}


def launches_of(source, chip, tmp_path):
    stats = tmp_path / "stats.json"
    tools.call(
        "tc-run", source, "--device=emulator", f"--chip={chip}", "--check", f"--stats={stats}"
    )
    return json.loads(stats.read_text())["launches"]


@pytest.mark.parametrize("name", OPS)
def test_named_op(name, tmp_path):
    image, filters, result = OPS[name].split()
    spatial = [dim for dim in image if dim in STRIDES]
    has_steps = "n" in image
    index = list(OPS).index(name)

    def pixels(dim):
        """Every third image is larger than its result needs."""
        stride, dilation = (STRIDES[dim], DILATIONS[dim]) if has_steps else (1, 1)
        reach = (SIZES[dim.upper()] - 1) * dilation
        return (SIZES[dim] - 1) * stride + reach + (4 if index % 3 == 2 else 1)

    x = tensor_type([pixels(dim) if dim in spatial else SIZES[dim] for dim in image], "f16")
    w = tensor_type([SIZES[dim] for dim in filters], "f16")
    y = tensor_type([SIZES[dim] for dim in result], "f32")
    steps = ", ".join(
        f"{key} = dense<{[values[dim] for dim in spatial]}> : tensor<{len(spatial)}xi64>"
        for key, values in (("strides", STRIDES), ("dilations", DILATIONS))
        if has_steps
    )
    source = f"""func.func @f(%x: {x}, %w: {w}, %init: {y}) -> {y} {{
      %y = linalg.{name} {{{steps}}} ins(%x, %w : {x}, {w}) outs(%init : {y}) -> {y}
      return %y : {y}
    }}"""
    assert launches_of(source, ["sm_90a", "sm_80"][index % 2], tmp_path)


def padded_layer(filler):
    x, padded = "tensor<2x8x9x32xf16>", "tensor<2x10x12x32xf16>"
    w, bias, y = "tensor<3x3x32x40xf16>", "tensor<40xf32>", "tensor<2x8x10x40xf32>"
    return f"""func.func @f(%x: {x}, %w: {w}, %bias: {bias}) -> {y} {{
      %filler = arith.constant {filler} : f16
      %padded = tensor.pad %x low[0, 1, 2, 0] high[0, 1, 1, 0] {{
      ^bb0(%n: index, %h: index, %v: index, %c: index):
        tensor.yield %filler : f16
      }} : {x} to {padded}
      %empty = tensor.empty() : {y}
      %init = linalg.broadcast ins(%bias : {bias}) outs(%empty : {y}) dimensions = [0, 1, 2]
      %conv = linalg.conv_2d_nhwc_hwcf ins(%padded, %w : {padded}, {w}) outs(%init : {y}) -> {y}
      %y = math.absf %conv : {y}
      return %y : {y}
    }}"""


def test_pad_bias_and_epilogue_fold_into_one_launch(tmp_path):
    assert len(launches_of(padded_layer(0.0), "sm_90a", tmp_path)) == 1


def test_a_pad_of_ones_stays(tmp_path):
    assert len(launches_of(padded_layer(1.0), "sm_90a", tmp_path)) > 1


def test_dynamic_sizes():
    x, w, y = "tensor<?x?x8xi8>", "tensor<3x8x16xi8>", "tensor<?x?x16xi32>"
    source = f"""func.func @f(%x: {x}, %w: {w}, %init: {y}) -> {y} {{
      %y = linalg.conv_1d_nwc_wcf ins(%x, %w : {x}, {w}) outs(%init : {y}) -> {y}
      return %y : {y}
    }}"""

    def run(positions):
        inputs = ["2x9x8xi8=2", "3x8x16xi8=3", f"2x{positions}x16xi32=1"]
        flags = [f"--expected-output=2x{positions}x16xi32=145", *(f"--input={i}" for i in inputs)]
        tools.call("tc-run", source, "--device=emulator", *flags)

    run(6)
    with pytest.raises(tools.ToolError, match="the image is too small for the result"):
        run(8)
