"""Compares the drift of a thousand round trips in complex64 with SciPy's, for a range of lengths.

PYTHONPATH=build/python .venv/bin/python -m bench.fft_drift FIRST LAST
"""

import argparse
from statistics import median
from types import ModuleType

import numpy as np
import scipy.fft  # type: ignore[import-untyped]
import tc_mlir as tc

from support.fft import C32, FftProgram, needs_bluestein

ROUND_TRIPS = 1000
LEAST_POINTS = 512


def measure_drift(library: ModuleType, length: int) -> float:
    """The relative L2 distance that rows of normal values move."""
    shape = (max(LEAST_POINTS // length, 2), length)
    x = start = FftProgram().noise(shape, C32).astype(np.complex64)
    for _ in range(ROUND_TRIPS):
        x = library.ifft(library.fft(x))
    assert x.dtype == np.complex64
    return float(np.linalg.norm(x - start) / np.linalg.norm(start))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("first", type=int)
    parser.add_argument("last", type=int)
    flags = parser.parse_args()

    results: dict[str, list[tuple[float, int, float]]] = {}
    # One point never moves.
    for length in range(max(flags.first, 2), flags.last + 1):
        drift = measure_drift(tc.fft, length)
        kind = "through Bluestein" if needs_bluestein(length) else "in mixed radices"
        ratio = drift / measure_drift(scipy.fft, length)
        results.setdefault(kind, []).append((ratio, length, drift))

    for kind, rows in results.items():
        ratios, _, drifts = zip(*rows, strict=True)
        print(
            f"{len(rows)} lengths {kind} drift up to {max(drifts):.2g}. Over SciPy's drift that is"
            f" {median(ratios):.2f} in the median, and {max(ratios):.2f} at {max(rows)[1]};"
            f" {sum(ratio > 2 for ratio in ratios)} exceed 2"
        )


if __name__ == "__main__":
    main()
