"""Triton's kernels are right on hardware, so they must be right on the emulator."""

import numpy as np
import pytest
import triton_kernels as kernels
from features import case, covers, swizzle_feature
from numpy.testing import assert_allclose, assert_array_equal, assert_array_less
from triton.experimental.gluon.language import NVMMASharedLayout
from triton.runtime.interpreter import _round_f32_to_tf32

from support.arrays import DTYPES, accumulator_of, gemm_f64, small_integers
from support.triton_attention import FlashAttention
from support.triton_launch import Described, Kernel, descriptor, pointer

SEEDS = (0, 1, 2)
SWIZZLES = (0, 32, 64, 128)
HOPPER_ATTENTION = ("wgmma A from registers", "TMA load 2D", "TMA store 2D")


@covers("cp.async with zero fill")
@pytest.mark.parametrize(
    ("chip", "element", "a_k_major", "b_k_major"),
    [
        case("sm_80", "f16", True, True, claims=["mma.sync f16", "ldmatrix"]),
        case("sm_80", "f16", False, False, claims=["ldmatrix transposed"]),
        case("sm_86", "bf16", True, False, claims=["mma.sync bf16"]),
        case("sm_80", "tf32", True, True, claims=["mma.sync tf32"]),
        case("sm_80", "s8", True, True, claims=["mma.sync s8"]),
        case("sm_80", "f64", True, False, claims=["mma.sync f64"]),
        case("sm_89", "e4m3", True, True, claims=["mma.sync e4m3"]),
        case("sm_89", "e5m2", True, True, claims=["mma.sync e5m2"]),
        case("sm_90a", "f16", True, True, claims=["wgmma group in flight"]),
        case("sm_90a", "bf16", False, False, claims=["wgmma MN-major"]),
    ],
)
def test_matmul(emulator, check_claims, chip, element, a_k_major, b_k_major):
    result = accumulator_of(element)
    types = [pointer(element), pointer(element), pointer(result), *["i32"] * 3]
    kernel = Kernel(kernels.matmul, chip, types, a_k_major=a_k_major, b_k_major=b_k_major)
    check_claims(kernel.ptx)
    m, n, k = 80, 112, 176
    a, b = small_integers(1, (m, k), element), small_integers(2, (k, n), element)
    for seed in SEEDS:
        device = emulator(chip=chip, seed=seed, exact=seed % 2)
        x = device.upload(a if a_k_major else a.T)
        y = device.upload(b.T if b_k_major else b)
        d = device.empty((m, n), DTYPES[result])
        kernel.run(device, (2, 2), x, y, d, m, n, k)
        assert_array_equal(device.download(d), gemm_f64(a, b))


@pytest.mark.parametrize(
    ("chip", "left", "right", "ragged"),
    [
        case("sm_89", "e4m3", "e5m2", (), claims=["mma.sync e4m3 by e5m2"]),
        case("sm_90a", "e4m3", "e5m2", (), claims=["wgmma e4m3 by e5m2"]),
        case("sm_80", "tf32", "tf32", ("k",), claims=["cp.async of 4 bytes"]),
        case("sm_80", "f64", "f64", ("k",), claims=["cp.async of 8 bytes"]),
    ],
)
def test_odd_operands(emulator, check_claims, chip, left, right, ragged):
    result = accumulator_of(left)
    types = [pointer(left), pointer(right), pointer(result), *["i32"] * 3]
    kernel = Kernel(kernels.matmul, chip, types, ragged=ragged, a_k_major=True, b_k_major=True)
    check_claims(kernel.ptx)
    m, n, k = 80, 112, 175 if ragged else 176
    a, b = small_integers(1, (m, k), left), small_integers(2, (k, n), right)
    device = emulator(chip=chip)
    d = device.empty((m, n), DTYPES[result])
    kernel.run(device, (2, 2), device.upload(a), device.upload(b.T), d, m, n, k)
    assert_array_equal(device.download(d), gemm_f64(a, b))


@covers("cvt.rna to tf32")
def test_dot_3xtf32(emulator, check_claims):
    kernel = Kernel(kernels.dot_3xtf32, "sm_80", [pointer("f32")] * 3)
    check_claims(kernel.ptx)
    # Integers that tf32 cannot hold, with dot products that f32 can.
    a = np.random.default_rng(1).integers(-(2**15), 2**15, (32, 32)).astype(np.float32)
    b = small_integers(2, (32, 32), "f32")
    device = emulator(chip="sm_80", exact=1)
    d = device.empty((32, 32), np.float32)
    kernel.run(device, 1, device.upload(a), device.upload(b), d)
    assert_array_equal(device.download(d), gemm_f64(a, b))


@covers("TMA load 2D", "TMA store 2D", "stmatrix", "proxy fence")
@covers("mbarrier transaction count", "mbarrier parity wait")
def test_persistent_matmul(emulator, check_claims):
    boxes = (128, 64), (64, 64), (128, 64)
    types = [*(descriptor("f16", box) for box in boxes), *["i32"] * 3]
    kernel = Kernel(kernels.persistent_matmul, "sm_90a", types, ragged=("m", "n", "k"), warps=8)
    check_claims(kernel.ptx)
    m, n, k = 203, 168, 280
    a, b = small_integers(1, (m, k), "f16"), small_integers(2, (k, n), "f16")
    for seed in SEEDS:
        device = emulator(seed=seed)
        buffers = device.upload(a), device.upload(b), device.empty((m, n), np.float16)
        kernel.run(device, 2, *map(Described, buffers), m, n, k)
        assert_array_equal(device.download(buffers[2]), gemm_f64(a, b))


@covers("shfl.sync", "ex2.approx")
@pytest.mark.parametrize("chip", ["sm_80", case("sm_90a", claims=["wgmma A from registers"])])
def test_attention(emulator, check_claims, chip):
    kernel = Kernel(kernels.attention, chip, [*[pointer("f16")] * 3, pointer("f32")])
    check_claims(kernel.ptx)
    q, k, v = (small_integers(seed, (64, 64), "f16") for seed in range(3))
    device = emulator(chip=chip)
    out = device.empty((64, 64), np.float32)
    kernel.run(device, 1, *map(device.upload, (q, k, v)), out)
    weights = np.exp2(gemm_f64(q, k.T) / 32)
    expected = gemm_f64(weights, v) / weights.sum(1, keepdims=True)
    # Each weight is rounded to f16, and no value exceeds 3.
    assert_allclose(device.download(out), expected, rtol=0, atol=3 * 2.0**-11)


@pytest.mark.parametrize(
    ("chip", "element", "causal"),
    [
        case("sm_80", "f16", True, claims=["mma.sync f16", "ldmatrix transposed"]),
        case("sm_90a", "f16", True, claims=HOPPER_ATTENTION),
        case("sm_90a", "bf16", False, claims=HOPPER_ATTENTION),
    ],
)
@covers("shfl.sync", "ex2.approx")
def test_flash_attention(emulator, check_claims, chip, element, causal):
    kernel = FlashAttention(chip, element, causal)
    check_claims(kernel.ptx)
    heads, length, depth = 2, 384, kernel.DEPTH
    random = np.random.default_rng(1)
    q, k, v = random.standard_normal((3, heads, length, depth)).astype(DTYPES[element])
    weights = np.exp(gemm_f64(q, k.mT) * depth**-0.5)
    weights = np.tril(weights) if causal else weights
    weights /= weights.sum(-1, keepdims=True)
    # Each weight is rounded once, and so is the result.
    unit = {"f16": 2.0**-11, "bf16": 2.0**-8}[element]
    expected = gemm_f64(weights, v)
    bound = unit * (gemm_f64(weights, abs(v)) + abs(expected))
    for seed in SEEDS[:2]:
        device = emulator(chip=chip, seed=seed, exact=seed)
        result = kernel.attend(device, q, k, v).astype(np.float64)
        assert_array_less(abs(result - expected), bound)


def wgmma_case(element, swizzle, a_source, b_source):
    claims = [f"wgmma {element}", swizzle_feature(swizzle)]
    if a_source == "registers":
        claims.append("wgmma A from registers")
    elif a_source == b_source and element in ("f16", "bf16"):
        claims.append(f"wgmma {a_source}")
    return case(element, swizzle, a_source, b_source, claims=claims)


@pytest.mark.parametrize(
    ("element", "swizzle", "a_source", "b_source"),
    [
        *(
            wgmma_case(element, swizzle, major, major)
            for element in ("f16", "bf16")
            for swizzle in SWIZZLES
            for major in ("K-major", "MN-major")
        ),
        wgmma_case("f16", 128, "K-major", "MN-major"),
        wgmma_case("f16", 64, "MN-major", "K-major"),
        wgmma_case("f16", 128, "registers", "MN-major"),
        *(
            wgmma_case(element, swizzle, "K-major", "K-major")
            for element in ("tf32", "s8", "e4m3")
            for swizzle in SWIZZLES
        ),
        wgmma_case("e5m2", 128, "K-major", "K-major"),
        *(
            wgmma_case(element, 128, "registers", "K-major")
            for element in ("bf16", "tf32", "s8", "e4m3")
        ),
    ],
)
def test_wgmma(device, check_claims, element, swizzle, a_source, b_source):
    # Two panels of the widest swizzle.
    k = 256 // DTYPES[element].itemsize
    result = accumulator_of(element)
    kernel = Kernel(
        kernels.wgmma,
        "sm_90a",
        [pointer(element), pointer(element), pointer(result)],
        k=k,
        swizzle=swizzle,
        a_source=a_source,
        b_source=b_source,
    )
    check_claims(kernel.ptx)
    a, b = small_integers(1, (64, k), element), small_integers(2, (k, 128), element)
    d = device.empty((64, 128), DTYPES[result])
    kernel.run(device, 1, device.upload(a), device.upload(b), d)
    assert_array_equal(device.download(d), gemm_f64(a, b))


@pytest.mark.parametrize(
    "n",
    [
        case(8, claims=["wgmma N = 8", "stmatrix x2"]),
        case(256, claims=["wgmma N = 256", "stmatrix"]),
    ],
)
def test_wgmma_width(device, check_claims, n):
    kernel = Kernel(kernels.wgmma_width, "sm_90a", [pointer("f16")] * 3, n=n)
    check_claims(kernel.ptx)
    a, b = small_integers(1, (64, 16), "f16"), small_integers(2, (16, n), "f16")
    d = device.empty((64, n), np.float16)
    kernel.run(device, 1, device.upload(a), device.upload(b), d)
    assert_array_equal(device.download(d), gemm_f64(a, b))


@pytest.mark.parametrize(
    ("rows", "transposed"),
    [
        case(8, False, claims=["ldmatrix x1", "ldmatrix"]),
        case(16, False, claims=["ldmatrix x2", "ldmatrix"]),
        case(16, True, claims=["ldmatrix x2", "ldmatrix transposed"]),
    ],
)
def test_load_fragments(device, check_claims, rows, transposed):
    types = [pointer("f16")] * 2
    kernel = Kernel(
        kernels.load_fragments, "sm_80", types, warps=1, rows=rows, transposed=transposed
    )
    check_claims(kernel.ptx)
    tile, out = np.arange(rows * 8, dtype=np.float16), device.empty(rows * 8, np.float16)
    kernel.run(device, 1, device.upload(tile), out)
    assert_array_equal(device.download(out), tile)


def tma_cases(direction):
    return pytest.mark.parametrize(
        ("element", "rank", "swizzle"),
        [
            case(element, rank, swizzle, claims=[f"TMA {direction} {rank}D"])
            for element, rank, swizzles in (
                ("f16", 2, SWIZZLES),
                ("f32", 3, SWIZZLES),
                ("s8", 2, (64,)),
            )
            for swizzle in swizzles
        ],
    )


class Boxes:
    """A tensor whose sides are no multiple of its box, inside a border of zeros."""

    BORDER = 64

    def __init__(self, function, element, rank, swizzle):
        self.box, self.dtype = (2, 16, 64)[-rank:], DTYPES[element]
        layout = NVMMASharedLayout(swizzle, 8 * self.dtype.itemsize, rank)
        types = [descriptor(element, self.box, layout), pointer(element), *["i32"] * 3]
        self.kernel = Kernel(function, "sm_90a", types, ragged=("z", "y", "x"))
        assert self.kernel.metadata.tensordesc_meta[0]["swizzle"] == SWIZZLES.index(swizzle)
        self.tensor = self.random(1, (3, 21, 80)[-rank:])
        self.inside = (slice(self.BORDER, -self.BORDER),) * rank

    def random(self, seed, shape):
        return np.random.default_rng(seed).integers(1, 128, shape).astype(self.dtype)

    def bordered(self, corner):
        """The tensor with its border, and a view of the box at `corner`."""
        whole = np.pad(self.tensor, self.BORDER)
        starts = np.add(corner[-len(self.box) :], self.BORDER)
        return whole, whole[tuple(map(slice, starts, starts + self.box))]


@tma_cases("load")
def test_tma_load(device, check_claims, element, rank, swizzle):
    boxes = Boxes(kernels.tma_load, element, rank, swizzle)
    check_claims(boxes.kernel.ptx)
    source = Described(device.upload(boxes.tensor))
    for corner in (0, 0, 0), (2, 9, 48), (-1, -5, -16), (0, 32, 0):
        out = device.empty(boxes.box, boxes.dtype)
        boxes.kernel.run(device, 1, source, out, *corner)
        assert_array_equal(device.download(out), boxes.bordered(corner)[1])


@covers("TMA load rounding to tf32")
def test_tma_rounding(device, check_claims):
    """The reference is Triton's model of the rounding, which it tests against GPUs."""
    box = (16, 32)
    source = descriptor("f32", box, NVMMASharedLayout(128, 32))
    kernel = Kernel(
        kernels.tma_load, "sm_90a", [source, pointer("f32"), *["i32"] * 3], ragged="zyx"
    )
    check_claims(kernel.ptx)
    # Half of the 12-bit integers are ties.
    values = np.random.default_rng(1).integers(-(2**13), 2**13, box).astype(np.float32)
    out = device.empty(box, np.float32)
    kernel.run(device, 1, Described(device.upload(values), rounds_to_tf32=True), out, 0, 0, 0)
    assert_array_equal(device.download(out), _round_f32_to_tf32(values))


@tma_cases("store")
def test_tma_store(device, check_claims, element, rank, swizzle):
    boxes = Boxes(kernels.tma_store, element, rank, swizzle)
    check_claims(boxes.kernel.ptx)
    values = boxes.random(2, boxes.box)
    for corner in (0, 0, 0), (2, 9, 48), (0, 32, 0):
        target = device.upload(boxes.tensor)
        boxes.kernel.run(device, 1, Described(target), device.upload(values), *corner)
        expected, box = boxes.bordered(corner)
        box[...] = values
        assert_array_equal(device.download(target), expected[boxes.inside])


@covers("programmatic dependent launch")
def test_dependent_copy(device, check_claims):
    kernel = Kernel(kernels.dependent_copy, "sm_90a", [pointer("f32")] * 2)
    check_claims(kernel.ptx)
    values = np.arange(512, dtype=np.float32)
    copy = device.empty(values.shape, values.dtype)
    kernel.run(device, 2, device.upload(values), copy)
    assert device.last_launch()["early"]
    assert_array_equal(device.download(copy), values)
