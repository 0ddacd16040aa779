"""The profile of Triton's and CUTLASS's kernels, against counts derived from their sources."""

import numpy as np
import pytest
import triton_kernels as kernels
from cutlass_kernels import Gemm
from triton.backends.nvidia.compiler import get_ptxas

from support.profile import add_bounds
from support.triton_launch import Described, Kernel, descriptor, pointer

A100_CLOCKS, H100_TENSOR_CLOCKS = 1410, 1475
"""In a microsecond."""


@pytest.fixture(autouse=True, params=["1", "2"], ids=["all-blocks", "sample"])
def profiling(request, monkeypatch):
    monkeypatch.setenv("TC_EMULATOR_PROFILE", request.param)


def zeros(device, dtype, *shapes):
    return [device.upload(np.zeros(shape, dtype)) for shape in shapes]


def check_ampere_gemm(found, m, n, k):
    """64 x 64 tiles on four warps, with K steps of 32, from f16 to f32."""
    blocks = m // 64 * (n // 64)
    assert found["counted"] == "sass"
    assert found["distinct_bytes_read"] == 2 * (m * k + k * n)
    assert found["distinct_bytes_written"] == 4 * m * n
    assert found["issued"]["tensor"] == m * n * k // (16 * 8 * 16)
    assert found["busy_sms"] == blocks
    assert found["bounds_us"]["tensor"] == pytest.approx(64 * 64 * k / 1024 / A100_CLOCKS)
    # In a K step a warp has 2 x 4 x 2 MMAs, 8 ldmatrix.x4, and 4 of the 16 cp.async of 512 bytes.
    loop = found["loops"][0]
    steps = blocks * 4 * k // 32
    assert loop["issued"]["tensor"] == 16 * steps
    assert loop["issued"]["global"] == 4 * steps
    assert loop["issued"]["shared"] >= 8 * steps
    # Each of those 12 takes 4 wavefronts. The first stages and the epilogue add a little.
    main_loop = 12 * 4 * steps / blocks / A100_CLOCKS
    assert main_loop < found["bounds_us"]["shared"] < 1.3 * main_loop


def test_triton_on_ampere(emulator):
    types = [pointer("f16"), pointer("f16"), pointer("f32"), *["i32"] * 3]
    kernel = Kernel(kernels.matmul, "sm_80", types, a_k_major=True, b_k_major=True)
    m, n, k = 128, 192, 1024
    device = emulator(chip="sm_80")
    a, b = zeros(device, np.float16, (m, k), (n, k))
    kernel.run(device, (2, 3), a, b, device.empty((m, n), np.float32), m, n, k)
    check_ampere_gemm(add_bounds(device.last_launch(), kernel.ptx, "sm_80"), m, n, k)


def test_cutlass_on_ampere(emulator):
    gemm = Gemm("Threadblock.cu", "80", "ampereF16")
    m, n, k = 128, 192, 1024
    device = emulator(chip="sm_80")
    buffers = zeros(device, np.float16, (m, k), (k, n)) + zeros(device, np.float32, (m, n), (m, n))
    gemm.run(device, (m, n, k), buffers, alpha=1, beta=0)
    check_ampere_gemm(add_bounds(device.last_launch(), gemm.module, "sm_80"), m, n, k)


def check_hopper_gemm(found, m, n, k, columns, most_tiles):
    """128 x `columns` tiles on two warpgroups, in f16, with TMA on both sides."""
    tiles = m // 128 * (n // columns)
    wgmmas = tiles * 2 * k // 16
    assert found["counted"] == "sass"
    assert found["distinct_bytes_read"] == 2 * (m * k + k * n)
    assert found["distinct_bytes_written"] == 2 * m * n
    assert found["issued"]["tensor"] == 4 * wgmmas
    loaded, stored = tiles * 2 * (128 + columns) * k, 2 * m * n
    assert found["shared_async_bytes"] == loaded + wgmmas * (64 + columns) * 32 + stored
    clocks = most_tiles * 128 * columns * k / 2048
    assert found["bounds_us"]["tensor"] == pytest.approx(clocks / H100_TENSOR_CLOCKS)


def test_triton_on_hopper(device, monkeypatch):
    # This PTX is newer than the project's ptxas. Triton brings an nvdisasm too.
    monkeypatch.setenv("TC_PTXAS", get_ptxas(90).path)
    boxes = (128, 64), (64, 64), (128, 64)
    types = [*(descriptor("f16", box) for box in boxes), *["i32"] * 3]
    kernel = Kernel(kernels.persistent_matmul, "sm_90a", types, ragged=("m", "n", "k"), warps=8)
    m, n, k = 256, 256, 512
    buffers = zeros(device, np.float16, (m, k), (k, n), (m, n))
    # Three blocks share eight tiles.
    kernel.run(device, 3, *map(Described, buffers), m, n, k)
    found = add_bounds(device.last_launch(), kernel.ptx, "sm_90a")
    check_hopper_gemm(found, m, n, k, columns=64, most_tiles=3)


def test_cutlass_on_hopper(emulator):
    gemm = Gemm("Collective.cu", "90a", "cooperative")
    m, n, k = 256, 384, 512
    # Two clusters of two blocks share three pairs of tiles.
    device = emulator(sms=4)
    buffers = zeros(device, np.float16, (m, k), (n, k), (m, n), (m, n))
    gemm.run(device, (m, n, k), buffers, alpha=1, beta=0)
    found = add_bounds(device.last_launch(), gemm.module, "sm_90a")
    check_hopper_gemm(found, m, n, k, columns=128, most_tiles=2)
    assert (found["registers"], found["resident_warps"]) == (168, 12)
