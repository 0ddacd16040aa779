"""The arithmetic of waves, on cases that can be worked out by hand."""

import pytest

from bench.schedules import Schedule
from bench.tiling import Tiling

LARGE = "tile = [128, 256, 64], cluster = [1, 1]"


@pytest.mark.parametrize(
    ("fields", "sizes", "efficiency"),
    [
        (LARGE, (1024, 1024, 1024), 32 / 132),
        (LARGE, (3072, 3072, 3072), 288 / 396),
        ("tile = [128, 192, 64], cluster = [2, 1]", (3072, 3072, 3072), 384 / 396),
        (f"{LARGE}, split = 4", (1024, 1024, 1024), 128 / 132),
        (f"{LARGE}, split = 3", (1024, 1024, 1024), 96 / 132),
        # Only 16 clusters of 8 fit, but blocks that add through the workspace need none.
        (f"{LARGE}, split = 8", (128 * 17, 256, 512), 17 * 8 / (132 * 2)),
        (f"{LARGE}, split = 11", (128 * 12, 256, 704), 1),
        # Two waves of 48 steps, and two rows of 12 tiles in split-K partials of 10.
        (f"{LARGE}, split = 5, tail = 2", (3072, 3072, 3072), (264 * 48 + 120 * 10) / (132 * 106)),
        ("tile = [16, 64, 64], cluster = [1, 1], swap = true", (16, 8192, 64), 128 / 132),
    ],
)
def test_efficiency(fields, sizes, efficiency):
    assert Tiling(Schedule(fields), *sizes).efficiency == pytest.approx(efficiency)


def test_a_cluster_pads_to_whole_clusters_and_each_tap_to_whole_steps():
    tiling = Tiling(Schedule("tile = [128, 64, 64], cluster = [2, 1]"), 257, 65, 72, taps=9)
    assert tiling.multiplications == 512 * 128 * 128 * 9
