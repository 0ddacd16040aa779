"""The Triton peer: a tiled GEMM with pointer loads, tuned over a few tile shapes."""

from functools import cache
from typing import Any

import triton
import triton.language as tl


def kernel(
    a: tl.tensor,
    b: tl.tensor,
    d: tl.tensor,
    size: tl.tensor,
    tile_m: tl.constexpr,
    tile_n: tl.constexpr,
    step_bytes: tl.constexpr,
) -> None:
    """d = a·bᵀ. The tiles divide `size`."""
    step: tl.constexpr = 8 * step_bytes // a.dtype.element_ty.primitive_bitwidth
    # A rasterization group has eight tile rows, so that neighbours share the L2.
    block = tl.program_id(0)
    group = 8 * (size // tile_n)
    top = block // group * 8
    height = tl.minimum(8, size // tile_m - top)
    rows = (top + block % group % height) * tile_m + tl.arange(0, tile_m)
    columns = block % group // height * tile_n + tl.arange(0, tile_n)

    depth = tl.arange(0, step)
    a_tile = a + rows[:, None] * size + depth[None, :]
    b_tile = b + columns[None, :] * size + depth[:, None]
    total = tl.zeros((tile_m, tile_n), tl.int32 if d.dtype.element_ty.is_int() else tl.float32)
    for _ in range(0, size, step):
        left, right = tl.load(a_tile), tl.load(b_tile)
        if a.dtype.element_ty.is_fp8():
            # Like ours and cuBLAS's, the accumulators add in true f32 as they go. The PTX that
            # `max_num_imprecise_acc` makes would read each before its wait.
            total += tl.dot(left, right)
        else:
            total = tl.dot(left, right, total, out_dtype=total.dtype)
        a_tile += step
        b_tile += step
    tl.store(d + rows[:, None] * size + columns[None, :], total.to(d.dtype.element_ty))


# Tile rows, tile columns, bytes of K in a step, warps and stages.
SHAPES = [
    (128, 256, 128, 8, 3),
    (128, 256, 128, 8, 4),
    (128, 128, 128, 4, 3),
    (128, 128, 64, 4, 4),
    (64, 128, 128, 4, 4),
]
# A GEMM of fp8 holds two accumulators, which in the larger tiles above would spill.
FP8_SHAPES = [
    (128, 128, 128, 8, 4),
    (128, 128, 128, 8, 6),
    (64, 128, 128, 4, 4),
    (128, 64, 128, 4, 4),
]
compiled = triton.jit(kernel)


@cache
def tuned(is_fp8: bool) -> Any:
    configs = [
        triton.Config({"tile_m": m, "tile_n": n, "step_bytes": k}, num_warps=w, num_stages=stages)
        for m, n, k, w, stages in (FP8_SHAPES if is_fp8 else SHAPES)
    ]
    return triton.autotune(configs, key=["size"])(compiled)


def gemm(a: Any, b: Any, d: Any) -> None:
    size, function = len(a), tuned(a.is_floating_point() and a.element_size() == 1)
    function[lambda shape: (size // shape["tile_m"] * (size // shape["tile_n"]),)](a, b, d, size)
