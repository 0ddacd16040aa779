"""The kit's Triton kernel computes the product that it is timed for, and does not spill."""

import numpy as np
import pytest
from Support.arrays import DTYPES, product, small_integers
from Support.machine_code import MachineCode, output_of
from Support.paths import cuda_tool
from Witness.triton_launch import Kernel, pointer

from kit.suites.triton_matmul import FP8_SHAPES, SHAPES, compiled

FORMS = [
    *((shape, "bf16", "bf16") for shape in SHAPES),
    *((shape, "e4m3", "bf16") for shape in FP8_SHAPES),
    (SHAPES[0], "s8", "s32"),
    (SHAPES[0], "tf32", "f32"),
]


@pytest.mark.parametrize(("shape", "element", "result"), FORMS)
def test_product(device, tmp_path, shape, element, result):
    tile_m, tile_n, step_bytes, warps, stages = shape
    size = 768 if shape == SHAPES[-1] and element == "bf16" else 256  # 12 tile rows: a short band.
    kernel = Kernel(
        compiled,
        "sm_90a",
        [pointer(element), pointer(element), pointer(result), "i32"],
        warps=warps,
        stages=stages,
        tile_m=tile_m,
        tile_n=tile_n,
        step_bytes=step_bytes,
    )
    assert ("add.f32" in kernel.ptx) == (element == "e4m3")
    (tmp_path / "k.ptx").write_text(kernel.ptx)
    log = output_of(
        cuda_tool("ptxas"), "-v", "-arch=sm_90a", tmp_path / "k.ptx", "-o", tmp_path / "k"
    )
    assert "spill stores" in log and MachineCode(log, []).spilled_bytes == 0
    a, b = (small_integers(seed, (size, size), element) for seed in (0, 1))
    d = device.empty((size, size), DTYPES[result])
    kernel.run(
        device, size // tile_m * (size // tile_n), device.upload(a), device.upload(b), d, size
    )
    np.testing.assert_array_equal(device.download(d), product(a, b.T).astype(DTYPES[result]))
