"""CUTLASS's kernels are right on hardware, so they must be right on the emulator."""

import numpy as np
import pytest
from cutlass_kernels import Convolution, Gemm
from features import case, covers
from numpy.testing import assert_array_equal

from support.arrays import DTYPES, accumulator_of, correlate, gemm_f64, small_integers


def check_gemm(device, gemm, element, result, layouts, size, batch=1, beta=-1):
    """`layouts` has an r (row-major) or a c for each of A, B, and C with D."""
    m, n, k = size
    a = small_integers(1, (batch, m, k), element)
    b = small_integers(2, (batch, k, n), element)
    c = small_integers(3, (batch, m, n), result)

    def laid_out(array, layout):
        return array if layout == "r" else array.swapaxes(1, 2)

    buffers = [device.upload(x) for x in map(laid_out, (a, b, c), layouts)]
    d = device.empty(buffers[2].shape, c.dtype)
    gemm.run(device, size, [*buffers, d], alpha=2, beta=beta, batch=batch)
    expected = (2 * gemm_f64(a, b) + beta * c.astype(float)).astype(DTYPES[result])
    actual = laid_out(device.download(d), layouts[2])
    assert_array_equal(actual.astype(float), expected.astype(float))


@covers("TMA load 3D", "TMA store 3D", "TMA multicast", "remote arrival")
@covers("mbarrier transaction count", "mbarrier parity wait", "proxy fence")
@covers("programmatic dependent launch", "TMA load with a cache hint")
@covers("cluster barrier", "named barrier", "setmaxnreg", "wgmma group in flight")
@pytest.mark.parametrize(
    ("name", "element", "layouts"),
    [
        case(
            "cooperative",
            "f16",
            "rcr",
            claims=["wgmma f16", "wgmma K-major", "ldmatrix", "stmatrix"],
        ),
        case(
            "pingpong",
            "bf16",
            "crc",
            claims=[
                "wgmma bf16",
                "wgmma MN-major",
                "ldmatrix transposed",
                "stmatrix transposed",
            ],
        ),
    ],
)
@pytest.mark.parametrize(
    ("size", "batch", "beta"),
    [
        pytest.param((256, 256, 64), 1, 0, id="one-step"),
        pytest.param((328, 264, 280), 2, -1, id="ragged-odd-tile-count"),
        pytest.param((8, 8, 8), 1, -1, id="idle-peer"),
    ],
)
@pytest.mark.parametrize("seed", range(3))
def test_collective(emulator, check_claims, name, element, layouts, size, batch, beta, seed):
    gemm = Gemm("Collective.cu", "90a", name)
    check_claims(gemm.ptx)
    # With few SMs each persistent block takes several tiles.
    device = emulator(sms=4, seed=seed, exact=seed % 2)
    check_gemm(device, gemm, element, element, layouts, size, batch, beta)


@pytest.mark.parametrize(
    ("name", "arch", "element", "layouts"),
    [
        case("voltaRowColumn", "75", "f16", "rcr", claims=["mma.sync f16 m8n8k4 row.col"]),
        case("voltaColumnRow", "75", "f16", "crr", claims=["mma.sync f16 m8n8k4 col.row"]),
        case("voltaRowRow", "75", "f16", "rrr", claims=["mma.sync f16 m8n8k4 row.row"]),
        case("voltaColumnColumn", "75", "f16", "ccr", claims=["mma.sync f16 m8n8k4 col.col"]),
        case("turing", "75", "f16", "rrr", claims=["mma.sync f16 m16n8k8"]),
        case(
            "ampereF16",
            "80",
            "f16",
            "rrr",
            claims=[
                "mma.sync f16",
                "ldmatrix",
                "ldmatrix transposed",
                "cp.async with zero fill",
            ],
        ),
        case("ampereF64", "80", "f64", "rcr", claims=["mma.sync f64"]),
        case("hopperF64", "90a", "f64", "rcr", claims=["mma.sync f64 m16n8k4"]),
    ],
)
@pytest.mark.parametrize("seed", range(3))
def test_threadblock(emulator, check_claims, name, arch, element, layouts, seed):
    gemm = Gemm("Threadblock.cu", arch, name)
    check_claims(gemm.ptx)
    device = emulator(chip=f"sm_{arch}", seed=seed, exact=seed % 2)
    check_gemm(device, gemm, element, accumulator_of(element), layouts, (72, 104, 168))


@pytest.mark.parametrize(
    ("name", "arch", "bits"),
    [
        case("turingS8", "75", 8, claims=["mma.sync s8 m8n8k16"]),
        case("turingS4", "75", 4, claims=["mma.sync s4 m8n8k32"]),
        case("ampereS4", "80", 4, claims=["mma.sync s4 m16n8k64"]),
    ],
)
def test_integers(emulator, check_claims, name, arch, bits):
    """Over the whole range of the type. A byte holds its first 4-bit element in its low half."""
    gemm = Gemm("Threadblock.cu", arch, name)
    check_claims(gemm.ptx)
    m, n, k = 72, 104, 416
    random, half = np.random.default_rng(0), 2 ** (bits - 1)
    a, b = (random.integers(-half, half, (rows, k), np.int8) for rows in (m, n))
    stored = [x if bits == 8 else x[:, ::2] & 15 | x[:, 1::2] << 4 for x in (a, b)]
    c = small_integers(3, (m, n), "s32")

    device = emulator(chip=f"sm_{arch}")
    d = device.empty(c.shape, c.dtype)
    gemm.run(device, (m, n, k), [*map(device.upload, (*stored, c)), d], alpha=2, beta=-1)
    assert_array_equal(device.download(d), 2 * gemm_f64(a, b.T) - c)


@covers("TMA im2col multicast")
@pytest.mark.parametrize(
    ("image", "taps", "before", "after", "strides", "dilations"),
    [
        case((3, 70), (5,), (3,), (1,), (2,), (3,), claims=["TMA im2col 3D", "TMA load 3D"]),
        case(
            (2, 13, 18), (2, 5), (1, 3), (0, 2), (1, 2), (2, 1),
            claims=["TMA im2col 4D", "TMA load 4D"],
        ),
        case((5, 17, 6), (4, 1), (0, 2), (3, 1), (3, 1), (1, 1), claims=["TMA im2col 4D"]),
        case(
            (2, 5, 9, 11), (2, 3, 4), (0, 2, 1), (1, 0, 3), (1, 2, 3), (2, 1, 1),
            claims=["TMA im2col 5D", "TMA load 5D"],
        ),
    ],
)  # fmt: skip
def test_convolution(emulator, check_claims, image, taps, before, after, strides, dilations):
    """No two dimensions agree in anything, so a swap of corners or offsets cannot hide."""
    kernel = Convolution("Convolution.cu", "90a", f"conv{len(taps)}d")
    check_claims(kernel.ptx)
    x = small_integers(1, (*image, 72), "f16")
    w = small_integers(2, (88, *taps, 72), "f16")
    expected = correlate(x, w, strides, list(zip(before, after, strict=True)), dilations)
    device = emulator()
    y = device.empty(expected.shape, DTYPES["f32"])
    kernel.run(device, [device.upload(x), device.upload(w), y], before, after, strides, dilations)
    assert_array_equal(device.download(y), expected)
