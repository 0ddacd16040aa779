"""The kernels of Inputs/tile_kernels.mlir, against NumPy."""

from pathlib import Path

import numpy as np
import pytest

from support import tools

SOURCE = (Path(__file__).parent / "Inputs/tile_kernels.mlir").read_text()
A, B, S, H, C = (
    np.random.default_rng(seed).integers(-3, 4, shape)
    for seed, shape in enumerate([(136, 104), (104, 64), (64, 64), (136, 64), (136, 64)])
)
ROW, COLUMN = np.indices(A.shape)

# The inputs and the results of each function.
CASES = {
    "relayout": ([A, B, S], [A @ B @ S]),
    "registers": ([A, B], [A @ B]),
    "transposed": ([A], [2 * A.T]),
    "halves": ([H], [H, H[:, :32] - H[:, 32:]]),
    "triangular": ([A, B], [A * (COLUMN // 32 <= ROW // 64) * (-1) ** (ROW // 64) @ B]),
    "reused": ([A, B], [A @ B]),
    "stationary": ([H, S, C], [H @ S + C]),
    "prefix": ([A, B], [A * (COLUMN // 64 < ROW // 64) @ B]),
}


@pytest.mark.parametrize("chip", ["sm_80", "sm_90a"])
@pytest.mark.parametrize("name", CASES)
def test_kernel(name, chip):
    inputs, expected = CASES[name]
    # One multiprocessor, so that a persistent block takes several pieces of work.
    run = tools.run(SOURCE, chip, inputs, f"--function={name}", results=len(expected), sms=1)
    for actual, wanted in zip(run.results, expected, strict=True):
        np.testing.assert_array_equal(actual, wanted)
