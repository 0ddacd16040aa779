"""Element types by their PTX names, and inputs whose products are exact."""

from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

DTYPES: dict[str, np.dtype[Any]] = {
    "f16": np.dtype(np.float16),
    "bf16": np.dtype(ml_dtypes.bfloat16),
    "tf32": np.dtype(np.float32),
    "f32": np.dtype(np.float32),
    "f64": np.dtype(np.float64),
    "e4m3": np.dtype(ml_dtypes.float8_e4m3fn),
    "e5m2": np.dtype(ml_dtypes.float8_e5m2),
    **{f"s{bits}": np.dtype(f"int{bits}") for bits in (8, 16, 32, 64)},
    **{f"{t}{bits}": np.dtype(f"uint{bits}") for t in "ub" for bits in (8, 16, 32, 64)},
}


def small_integers(seed: int, shape: tuple[int, ...], element: str) -> NDArray[Any]:
    """Values from -3 to 3, which every type holds and every chip sums exactly."""
    return np.random.default_rng(seed).integers(-3, 4, shape).astype(DTYPES[element])


def product(a: NDArray[Any], b: NDArray[Any]) -> NDArray[np.float64]:
    return a.astype(np.float64) @ b.astype(np.float64)


def accumulator_of(element: str) -> str:
    return {"s8": "s32", "f64": "f64"}.get(element, "f32")
