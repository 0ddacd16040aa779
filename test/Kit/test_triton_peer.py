"""The kit's Triton kernel computes the GEMM that it is timed for, and does not spill."""

import numpy as np
import pytest
import triton

from kit.suites.triton_matmul import FP8_SHAPES, SHAPES, compiled
from support.arrays import DTYPES, gemm_f64, small_integers
from support.machine_code import output_of
from support.triton_launch import Kernel, pointer

FORMS = [
    *((shape, "bf16", "bf16") for shape in SHAPES),
    *((shape, "e4m3", "bf16") for shape in FP8_SHAPES),
    (SHAPES[0], "s8", "s32"),
    (SHAPES[0], "tf32", "f32"),
]


def compile_form(shape, element, result):
    tile_m, tile_n, step_bytes, warps, stages = shape
    return Kernel(
        compiled,
        "sm_90a",
        [pointer(element), pointer(element), pointer(result), "i32"],
        warps=warps,
        stages=stages,
        tile_m=tile_m,
        tile_n=tile_n,
        step_bytes=step_bytes,
    )


def spills(kernel, folder):
    """In the machine code that Triton's own ptxas has made."""
    (folder / "k.cubin").write_bytes(kernel.cubin)
    usage = output_of(triton.knobs.nvidia.cuobjdump.path, "-res-usage", folder / "k.cubin")
    return " STACK:0 " not in usage


def test_fp8_needs_tiles_of_its_own(tmp_path):
    assert spills(compile_form(SHAPES[0], "e4m3", "bf16"), tmp_path)


@pytest.mark.parametrize(("shape", "element", "result"), FORMS)
def test_gemm(device, tmp_path, shape, element, result):
    kernel, (tile_m, tile_n, *_) = compile_form(shape, element, result), shape
    assert ("add.f32" in kernel.ptx) == (element == "e4m3")
    assert not spills(kernel, tmp_path)
    # With 12 tile rows, the last rasterization group is short.
    size = 768 if shape == SHAPES[-1] and element == "bf16" else 256
    a, b = (small_integers(seed, (size, size), element) for seed in (0, 1))
    d = device.empty((size, size), DTYPES[result])
    kernel.run(
        device, size // tile_m * (size // tile_n), device.upload(a), device.upload(b), d, size
    )
    np.testing.assert_array_equal(device.download(d), gemm_f64(a, b.T).astype(DTYPES[result]))
