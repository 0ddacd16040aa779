"""Element types by their PTX names, and inputs whose products are exact."""

import functools
from collections.abc import Sequence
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


def gemm_f64(a: NDArray[Any], b: NDArray[Any]) -> NDArray[np.float64]:
    return a.astype(np.float64) @ b.astype(np.float64)


def accumulator_of(element: str) -> str:
    return {"s8": "s32", "f64": "f64"}.get(element, "f32")


def correlate(
    x: NDArray[Any],
    w: NDArray[Any],
    strides: Sequence[int],
    padding: Sequence[tuple[int, int]],
    dilations: Sequence[int],
    groups: int = 1,
) -> NDArray[Any]:
    """A channels-last convolution in f64, one filter tap at a time."""
    padded = np.pad(x.astype(float), [(0, 0), *padding, (0, 0)])
    padded = padded.reshape(*padded.shape[:-1], groups, w.shape[-1])
    filters = w.astype(float).reshape(groups, len(w) // groups, *w.shape[1:])
    sides = list(zip(padded.shape[1:-2], w.shape[1:-1], strides, dilations, strict=True))

    def multiply(tap: tuple[int, ...]) -> NDArray[Any]:
        pixels = [
            slice(at * dilation, size - (side - 1 - at) * dilation, stride)
            for at, (size, side, stride, dilation) in zip(tap, sides, strict=True)
        ]
        under: list[Any] = [slice(None), *pixels]
        weights: list[Any] = [slice(None), slice(None), *tap]
        products: NDArray[Any] = np.einsum(
            "...gc,gkc->...gk", padded[tuple(under)], filters[tuple(weights)]
        )
        return products

    total = functools.reduce(np.add, map(multiply, np.ndindex(w.shape[1:-1])))
    return total.reshape(*total.shape[:-2], len(w))
