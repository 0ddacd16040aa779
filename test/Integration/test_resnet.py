"""Each distinct layer of ResNet-50, channels last, with a bias, a residual and a ReLU."""

import json

import pytest

from support import tools
from support.machine_code import assemble_cleanly, count

# The image's side, the input and output channels, the filter's side and the stride.
STEM = (224, 3, 64, 7, 2)
LAYERS = [STEM, (56, 64, 64, 1, 1)]
for side, width in ((56, 64), (28, 128), (14, 256), (7, 512)):
    LAYERS += [(side, width, width, 3, 1), (side, width, 4 * width, 1, 1)]
    LAYERS += [(side, 4 * width, width, 1, 1)]
    if side < 56:
        LAYERS += [(2 * side, 2 * width, width, 1, 1), (2 * side, width, width, 3, 2)]
        LAYERS += [(2 * side, 2 * width, 4 * width, 1, 2)]

each_layer = pytest.mark.parametrize("layer", LAYERS, ids=lambda layer: "-".join(map(str, layer)))


def source(batch, layer):
    side, inputs, outputs, taps, stride = layer
    x, w = (
        f"tensor<{batch}x{side}x{side}x{inputs}xf16>",
        f"tensor<{outputs}x{taps}x{taps}x{inputs}xf16>",
    )
    bias, y = (
        f"tensor<{outputs}xf16>",
        f"tensor<{batch}x{side // stride}x{side // stride}x{outputs}xf16>",
    )
    padding = ", ".join([str(taps // 2)] * 4)
    return f"""func.func @layer(%x: {x}, %w: {w}, %bias: {bias}, %residual: {y}) -> {y} {{
      %conv = tc.conv %x, %w, %bias
          {{strides = array<i64: {stride}, {stride}>, padding = array<i64: {padding}>}}
          : ({x}, {w}, {bias}) -> {y}
      %sum = arith.addf %conv, %residual : {y}
      %zero = arith.constant dense<0.0> : {y}
      %y = arith.maximumf %sum, %zero : {y}
      return %y : {y}
    }}"""


@each_layer
def test_one_launch_that_matches(layer, tmp_path):
    stats = tmp_path / "stats.json"
    tools.call("tc-run", source(1, layer), "--device=emulator", "--check", f"--stats={stats}")
    assert len(json.loads(stats.read_text())["launches"]) == 1


@each_layer
def test_hopper_code(layer):
    assert assemble_cleanly(source(32, layer), "sm_90a").shortest_loop("HGMMA")


@pytest.mark.parametrize("layer", [layer for layer in LAYERS if layer[3] > 1], ids=str)
def test_ampere_code(layer):
    assert count(assemble_cleanly(source(32, layer), "sm_80").opcodes, "HMMA")
