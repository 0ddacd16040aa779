"""The kit's Triton kernel computes the product that it is timed for."""

import numpy as np
import pytest
from Support.arrays import DTYPES, product, small_integers
from Witness.triton_launch import Kernel, pointer

from kit.suites.triton_matmul import SHAPES, compiled

FORMATS = [("bf16", "bf16"), ("e4m3", "bf16"), ("s8", "s32"), ("tf32", "f32")]


@pytest.mark.parametrize(
    ("shape", "types"),
    [*((shape, FORMATS[0]) for shape in SHAPES), *((SHAPES[0], types) for types in FORMATS[1:])],
)
def test_product(device, shape, types):
    (tile_m, tile_n, step_bytes, warps, _), (element, result) = shape, types
    size = 768 if tile_m == 64 else 256  # 12 tile rows leave a short band.
    kernel = Kernel(
        compiled,
        "sm_90a",
        [pointer(element), pointer(element), pointer(result), "i32"],
        warps=warps,
        tile_m=tile_m,
        tile_n=tile_n,
        step_bytes=step_bytes,
    )
    assert ("add.f32" in kernel.ptx) == (element == "e4m3")
    a, b = (small_integers(seed, (size, size), element) for seed in (0, 1))
    d = device.empty((size, size), DTYPES[result])
    kernel.run(
        device, size // tile_m * (size // tile_n), device.upload(a), device.upload(b), d, size
    )
    np.testing.assert_array_equal(device.download(d), product(a, b.T).astype(DTYPES[result]))
