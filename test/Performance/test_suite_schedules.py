"""Every shape of the matmul and conv suites gets a schedule that fills an H100."""

import pytest

from bench.shapes import SUITES, Shape, shapes_of
from kit.suites.matmul import Gemm


@pytest.mark.parametrize(
    "shape",
    [shape for suite in SUITES for shape in shapes_of(suite)],
    ids=lambda shape: f"{shape.problem.suite} {shape.problem.name}",
)
def test_waves_and_padding(shape):
    assert not shape.tiling_misses(), shape.schedule


@pytest.mark.parametrize("name", ["2048 x 4096 GELU", "2048 x 4096 SwiGLU", "8192 x 8192 GELU"])
def test_a_heavy_epilogue_overlaps_the_next_tile(name):
    (shape,) = (each for each in shapes_of("decoder") if each.problem.name == name)
    assert shape.schedule.get("pingpong")


@pytest.mark.parametrize(
    ("sizes", "misses"),
    [
        ((4096, 4096, 4096), set()),
        ((1024, 1024, 1024), {"efficiency"}),
        ((256, 256, 256), set()),
        ((100, 33792, 1024), {"padding"}),
    ],
)
def test_the_limits_catch_a_poor_schedule(sizes, misses):
    fields = "tile = [128, 256, 64], cluster = [1, 1]"
    shape = Shape(Gemm("", "", *sizes, schedule=fields))
    assert set(shape.tiling_misses()) == misses
