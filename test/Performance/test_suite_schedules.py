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
