"""Stages and roles that a kernel's author sets change its schedule, and not its results."""

import re

import numpy as np
import pytest

from support import tools

# For each tile of rows, the sum over the steps of (x·w)·v - bias. Two of the tiles share a block.
KERNEL = """
!x = memref<256x64xf16>
!w = memref<64x320xf16>
!v = memref<320x64xf16>
!bias = memref<256x320xf32>
!y = memref<256x64xf32>
!t = tensor<128x64xf32>
!h = tensor<128x64xf16>
!rows = !tile.buffer<128x64xf16>
!square = !tile.buffer<64x64xf16>
tile.kernel @k(%x: !x, %w: !w, %v: !v, %bias: !bias, %y: !y)
    attributes {warps = array<i64: 8, 1>, stages = 2} {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c2 = arith.constant 2 : i32
  %zero = arith.constant dense<0.0> : !t
  %xs = tile.view %x : !x -> !tile.view<128x64xf16>
  %ws = tile.view %w : !w -> !tile.view<64x64xf16>
  %vs = tile.view %v : !v -> !tile.view<64x64xf16>
  %biases = tile.view %bias : !bias -> !tile.view<128x64xf32>
  %ys = tile.view %y : !y -> !tile.view<128x64xf32>
  %column = tile.iota 1 : tensor<128x64xi32>
  %limit = arith.constant dense<60> : tensor<128x64xi32>
  %mask = arith.cmpi slt, %column, %limit : tensor<128x64xi32>
  tile.for_work (%i) in (%c2) {
    %steps = STEPS : i32
    %a = tile.alloc : !rows
    tile.copy_in %xs[%i, %c0] to %a {X} : !rows
    %r:2 = scf.for %j = %c0 to %steps step %c1 iter_args(%s = %zero, %u = %zero) -> (!t, !t) : i32 {
      %loaded = tile.load %biases[%i, %j] mask %mask {LOAD} : !t
      %negated = arith.negf %loaded {NEGATE} : !t
      %more = arith.addf %u, %negated {ADD} : !t
      %b = tile.alloc : !square
      tile.copy_in %ws[%c0, %j] to %b {W} : !square
      %first = tile.mma %a, %b, %zero : !rows, !square, !t
      %half = arith.truncf %first : !t to !h
      %c = tile.alloc : !square
      tile.copy_in %vs[%j, %c0] to %c {V} : !square
      %second = tile.mma %half, %c, %s {MMA} : !h, !square, !t
      scf.yield %second, %more : !t, !t
    }
    %both = arith.addf %r#0, %r#1 : !t
    tile.store %both to %ys[%i, %c0] : !t
  }
}
func.func @main(%x: !x, %w: !w, %v: !v, %bias: !bias, %y: !y {tc.result}) {
  tile.launch @k(%x, %w, %v, %bias, %y) : !x, !w, !v, !bias, !y
  return
}"""

# What computes the steps, and their number for each tile of rows.
STEPS = {
    "five": ("arith.constant 5", [5, 5]),
    "one": ("arith.constant 1", [1, 1]),
    "none-or-two": ("arith.muli %i, %c2", [0, 2]),
}


def write(steps="five", **presets):
    """A preset is an op's stage, or the text of its attributes."""

    def attributes(match):
        preset = presets.get(match[1].lower(), "")
        return f"{{tile.stage = {preset}}}" if isinstance(preset, int) else f"{{{preset}}}"

    return re.sub(r"{([A-Z]+)}", attributes, KERNEL).replace("STEPS", STEPS[steps][0])


def lower(chip, source):
    return tools.call("tc-opt", source, f"--lower-to-tensorcore=chip={chip} stop-after=pipeline")


def depths(text):
    return sorted(int(depth) for depth in re.findall(r"!tile.ring<(\d+)", text))


ANYWHERE = [
    {"load": -2, "negate": -1},
    {"load": -1, "add": 1},
    {"load": 1, "negate": 1, "add": 1, "mma": 0},
    {"w": -3, "v": -1},
    {"w": 0, "v": -2, "add": 1},
]
ON_HOPPER = [
    {"mma": 1, "add": 1, "load": -1},
    {"x": "tile.role = 0", "w": "tile.role = 4, tile.stage = -2", "v": "tile.role = 2"},
    {"w": "tile.role = 0, tile.stage = -2", "add": 1},
    {"w": "tile.role = 0", "v": "tile.role = 0", "add": 1},
]


@pytest.mark.parametrize("steps", STEPS)
@pytest.mark.parametrize(
    ("chip", "presets"),
    [(chip, each) for chip in ("sm_75", "sm_80", "sm_90a") for each in ANYWHERE]
    + [("sm_90a", each) for each in ON_HOPPER],
    ids=str,
)
def test_results_stay(chip, presets, steps):
    random = np.random.default_rng(0)
    shapes = [(256, 64), (64, 320), (320, 64), (256, 320)]
    x, w, v, bias = (random.integers(-2, 3, shape) for shape in shapes)
    (y,) = tools.run(write(steps, **presets), chip, [x, w, v, bias], sms=1).results
    is_run = np.arange(320) < 64 * np.repeat(STEPS[steps][1], 128)[:, None]
    biases = (bias * is_run).reshape(256, 5, 64).sum(1) * (np.arange(64) < 60)
    np.testing.assert_array_equal(y, (x @ w * is_run) @ v - biases)


@pytest.mark.parametrize("chip", ["sm_80", "sm_90a"])
def test_an_early_load_has_a_prologue(chip):
    loads = [lower(chip, write(mma=0, load=stage)).count("tile.load ") for stage in (0, -1, -3)]
    assert loads == [1, 2, 4]


@pytest.mark.parametrize("chip", ["sm_80", "sm_90a"])
def test_the_stage_of_a_copy_sets_its_ring(chip):
    text = lower(chip, write(w=-4, v=-2))
    assert depths(text)[-2:] == [3, 5]
    if chip == "sm_80":
        assert sorted(re.findall(r"tile.wait \S+ ahead (\d)", text)) == ["1", "3"]


def test_the_stage_of_an_mma_overrules_the_pass():
    def is_late(**presets):
        return "tile.mma_wait pending 1" in lower("sm_90a", write(**presets))

    assert is_late() and not is_late(mma=0)
    assert not is_late(add=1) and is_late(add=1, mma=1)


def test_roles_choose_the_warps_and_the_engine():
    text = lower("sm_90a", write(x="tile.role = 0", v="tile.role = 3"))
    computing, *producers = text.split("tile.elect")
    assert set(re.findall(r"tile.copy_in .* by (\w+)", computing)) == {"async"}
    assert [part.count("tile.copy_in") for part in producers] == [1, 0, 1]
