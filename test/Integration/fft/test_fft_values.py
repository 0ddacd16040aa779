"""Inputs that a transform could get wrong, through each kind of kernel."""

import numpy as np
import pytest
import scipy.fft
import tc_mlir as tc

from bench.fft_drift import measure_drift
from support.fft import C16, C32, CB16, FftProgram

# The chip, the shape of one transform's input, its element, and tc.fft's options.
KERNELS = {
    "short rows": ("sm_90a", (12,), C32, {}),
    "rows": ("sm_80", (1000,), C32, {}),
    "inverse": ("sm_86", (343,), C32, {"inverse": True}),
    "Bluestein": ("sm_90a", (101,), C32, {}),
    "Bluestein in one term": ("sm_90a", (211,), C32, {}),
    "real": ("sm_90a", (600,), "f32", {}),
    "real and odd": ("sm_80", (45,), "f32", {}),
    "real result": ("sm_90a", (51,), C32, {"real_length": 100}),
    "real and odd result": ("sm_86", (23,), C32, {"real_length": 45}),
    "two axes": ("sm_90a", (24, 20), C32, {}),
    "bf16": ("sm_80", (360,), CB16, {}),
    "Tensor Cores": ("sm_90a", (1000,), C32, {"schedule": "tensor_cores = true"}),
    "f16 Tensor Cores for f32": ("sm_75", (343,), C32, {"schedule": "tensor_cores = true"}),
    "cluster": ("sm_90a", (32768,), C32, {}),
    "two passes": ("sm_86", (15000,), C32, {}),
}


def hard_inputs(p, shape, element):
    """Neighbours differ as much as they can."""
    noise = [p.noise(shape, element) for _ in range(7)]
    impulse, spoilt = np.zeros(shape), [noise[5], noise[6]]
    impulse.flat[1], spoilt[0].flat[2], spoilt[1].flat[-2] = 1, np.inf, np.nan
    return np.stack(
        [
            noise[0] * 1e20,
            noise[1] * 1e-20,
            spoilt[0],
            np.zeros(shape),
            spoilt[1],
            impulse,
            np.full(shape, 1 - 2**-24),
            noise[2] + 100,
            noise[3] * 10 ** p.random.uniform(-12, 12, shape),
        ]
    )


@pytest.mark.parametrize("kernel", KERNELS)
def test_each_transform_keeps_to_itself(kernel):
    chip, shape, element, options = KERNELS[kernel]
    p = FftProgram()
    values = hard_inputs(p, shape, element)
    p.transform(p.argument(values.shape, element, values), range(1, values.ndim), **options)
    p.verify(chip, sms=16)


@pytest.mark.parametrize(("chip", "length"), [("sm_90a", 2048), ("sm_80", 53)])
def test_each_column_keeps_to_itself(chip, length):
    p = FftProgram()
    values = np.tile(hard_inputs(p, (length,), C32).T, 2)
    p.transform(p.argument(values.shape, C32, values), [0])
    p.verify(chip)


@pytest.mark.parametrize("length", [64, 31 * 8, 256, 101])
def test_near_the_ends_of_f32(length):
    """The smallest normal number is 1.2e-38."""
    p = FftProgram()
    values = p.noise((3, length), C32) * [[1e36], [1e-37], [2e-38]]
    p.transform(p.argument(values.shape, C32, values))
    p.verify("sm_90a")


@pytest.mark.parametrize("inverse", [False, True])
@pytest.mark.parametrize("kind", ["true", "false"])
def test_halves_keep_their_range_between_stages(kind, inverse):
    """Each column is as large or as small as f16 can hold both it and its transform."""
    p, length = FftProgram(), 2048
    noise, ones = p.noise((length,), C16), np.ones(length)
    wave = np.exp(2j * np.pi * 257 * np.arange(length) / length)
    scales = (2e-4 * length**0.5, 1e4, 6e4, 6e4) if inverse else (2e-4, 200, 31, 31)
    values = np.tile(np.stack([noise, noise, ones, wave], 1) * scales, 2)
    schedule = f"strip = 8, tensor_cores = {kind}"
    p.transform(p.argument(values.shape, C16, values), [0], inverse=inverse, schedule=schedule)
    p.verify("sm_90a")


@pytest.mark.parametrize("scale", ["ortho", "static", "dynamic"])
def test_halves_keep_their_range_between_axes(scale):
    """Small noise would underflow with a safe scale there, and one large row overflow without."""
    p, side = FftProgram(), 256
    values = 2e-4 * p.noise((2, side, side), C16)
    values[1] = 0
    values[1, 3] = 6e4
    factor = p.scalar(1 / side) if scale == "dynamic" else 1 / side
    options = {"norm": "ortho"} if scale == "ortho" else {"scale": factor}
    p.transform(p.argument(values.shape, C16, values), [1, 2], **options)
    p.verify("sm_90a")


@pytest.mark.parametrize("length", [10, 43, 59, 64, 73, 129, 1000, 1024])
def test_round_trips_drift_like_those_of_scipy(length):
    """A gain other than 1 would add up, where the other errors mostly cancel."""
    assert measure_drift(tc.fft, length) <= 2 * measure_drift(scipy.fft, length)


def test_a_scale_in_two_terms_keeps_infinities():
    """The f32 nearest to 1/3 is too large."""
    assert tc.fft.irfft(np.array([np.inf, 0], np.complex64), 3).tolist() == [np.inf] * 3


def test_large_and_small_halves():
    p = FftProgram()
    values = p.noise((3, 4096), C16) * [[1e4], [1], [1e-3]]
    p.transform(p.argument(values.shape, C16, values), norm="ortho")
    p.verify("sm_80")


@pytest.mark.parametrize("options", [{"norm": "ortho"}, {"part": "f32"}, {"scale": 0.125}], ids=str)
def test_a_half_cube_stays_finite(options):
    """The sum of its values, 131,072, is beyond f16."""
    p = FftProgram()
    cube = p.argument((64, 64, 64), C16, p.random.random((64, 64, 64)))
    p.transform(cube, [0, 1, 2], **options)
    p.verify("sm_90a")


@pytest.mark.parametrize("length", [16, 15])
def test_a_real_result_ignores_the_imaginary_parts_of_real_bins(length):
    p = FftProgram()
    values = p.noise((3, length // 2 + 1), C32)
    values[:, 0] += 1e6j
    values[:, -1] += 1e6j * (length % 2 == 0)
    p.transform(p.argument(values.shape, C32, values), real_length=length)
    p.verify("sm_90a")


def test_a_tone_in_half_precision_keeps_the_bound_along_two_axes():
    """Without dither, the roundings of this one add up to more."""
    down, across = (
        np.exp(2j * np.pi * k * np.arange(n) / n) for k, n in [(671, 2048), (7378, 11000)]
    )
    amplitude = -1.0837964005500278 + 0.1881099735654756j
    p = FftProgram()
    p.transform(
        p.argument((2048, 11000), C16, np.outer(amplitude * down, across)), [0, 1], norm="forward"
    )
    assert all(launch["mma_flops"] for launch in p.verify("sm_90a").launches)


@pytest.mark.parametrize("norm", ["backward", "forward", "ortho"])
@pytest.mark.parametrize("radices", [[11, 10, 10], [13, 8, 10], [25, 8, 4]], ids=str)
def test_equal_halves_do_not_add_up_their_roundings(radices, norm):
    """Constants and impulses. One rounding to f16 loses up to 4.9e-4, and three could pass 1e-3."""
    p, length = FftProgram(), np.prod(radices)
    shapes = np.stack([np.ones(length), 512 * (np.arange(length) == 0)])
    values = np.kron(1 + np.arange(0, 1024, 11)[:, None] / 1024, shapes)
    schedule = f"tensor_cores = true, radices = {radices}, strip = 1"
    p.expect(
        p.fft(p.argument(values.shape, C16, values), norm=norm, schedule=schedule), [1], 7.5e-4
    )
    p.verify("sm_90a")
