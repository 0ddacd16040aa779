"""The kernels of Inputs/, under several schedules, against NumPy."""

from pathlib import Path

import numpy as np
import pytest
from tile_builder import CHIPS

from support import tools
from support.programs import Array

SCHEDULES = [
    ("sm_80", "warps = array<i64: 2, 2>, stages = 3"),
    ("sm_90a", "warps = array<i64: 4, 1>, stages = 3"),
    ("sm_90a", "warps = array<i64: 4, 2>, stages = 3"),
]
PINGPONG = ("sm_90a", "warps = array<i64: 4, 2>, stages = 3, pingpong")


def source(name: str, schedule: str) -> str:
    text = (Path(__file__).parent / f"Inputs/{name}.mlir").read_text()
    return text.replace("SCHEDULE", schedule)


def run(name: str, chip: str, schedule: str, *inputs: Array) -> Array:
    # One multiprocessor, so that a persistent block takes several work tiles.
    return tools.run(source(name, schedule), chip, inputs, sms=1).results[0]


def integers(*shape: int) -> Array:
    return np.random.default_rng(shape).integers(-3, 4, shape)


@pytest.mark.parametrize(("chip", "schedule"), [*SCHEDULES, PINGPONG])
def test_attention(chip, schedule):
    q, (k, v) = integers(136, 32) / 4, integers(2, 128, 32)
    weights = np.exp(q @ k.T)
    expected = weights / weights.sum(axis=1, keepdims=True) @ v
    # Each weight is rounded to f16, and no value is above 3.
    np.testing.assert_allclose(run("attention", chip, schedule, q, k, v), expected, 0, 3 * 2**-11)


@pytest.mark.parametrize(("chip", "schedule"), SCHEDULES)
def test_grouped_gemm(chip, schedule):
    table = np.array([[0, 37, 4, 7, 2, 0, 5], [37, 41, 0, 0, 0, 0, 0], [41, 150, 3, 1, 6, 1, 0]])
    a, b = integers(150, 128), integers(256, 32)
    expected = [
        a[first:end, : 32 * steps] @ b.reshape(8, 32, 32)[pages[:steps]].reshape(-1, 32)
        for first, end, steps, *pages in table
    ]
    np.testing.assert_array_equal(run("grouped", chip, schedule, table, a, b), np.vstack(expected))


@pytest.mark.parametrize(("chip", "schedule"), [*SCHEDULES, PINGPONG])
def test_prologues(chip, schedule):
    a, b, scale = integers(136, 136), integers(136, 64), integers(1, 64)
    actual = run("prologues", chip, schedule, a, b, scale)
    np.testing.assert_array_equal(actual, (a + 1) @ ((b + 1) * scale))


@pytest.mark.parametrize("name", ["grouped", "prologues"])
@pytest.mark.parametrize(("chip", "schedule"), SCHEDULES[:2])
def test_copies_are_pipelined(name, chip, schedule):
    flag = f"--lower-to-tensorcore=chip={chip} stop-after=pipeline"
    text = tools.call("tc-opt", source(name, schedule), flag)
    assert "!tile.ring<3, " in text
    assert ("ahead 1" if chip == "sm_80" else "tile.roles") in text


@pytest.mark.parametrize("chip", CHIPS)
def test_max_pool(chip):
    x = integers(2, 9, 9, 16) - 10
    padded = np.pad(x, [(0, 0), (1, 1), (1, 1), (0, 0)], constant_values=-99)
    windows = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), (1, 2))[:, ::2, ::2]
    actual = run("max_pool", chip, "warps = array<i64: 4, 1>", x)
    np.testing.assert_array_equal(actual, windows.max(axis=(-2, -1)).reshape(50, 16))
