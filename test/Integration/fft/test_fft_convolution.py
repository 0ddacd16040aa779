"""Convolutions by FFT that sum no channels, whose signals stay on chip."""

import numpy as np
import pytest

from support.convolutions import conv
from support.fft import C32, FftProgram
from support.programs import Program

FFT = 'algorithm = "fft"'


def convolve(p, x, taps, filters=0, result="f32", first=True, **options):
    channels = x.array.shape[1 if first else 2]
    w = p.normal((filters or channels, 1, taps) if first else (channels, taps, 1), x.element)
    options |= {"groups": channels, "channels_first": first, "attributes": [FFT]}
    return conv(p, x, w, result, p.normal(w.array.shape[:1], result), **options)


def verify(p, chip="sm_90a", limit=1e-6):
    """Gives the launches. The run also passes --check."""
    run = p.run(chip, "--exact", "--check")
    for actual, value in zip(run.results, p.results, strict=True):
        assert actual.shape == value.array.shape
        assert np.linalg.norm(actual - value.array) <= limit * np.linalg.norm(value.array)
    return run.launches


def multiply(p, x, y):
    return p.elementwise("arith.mulf", np.multiply, x, y)


@pytest.mark.parametrize(
    ("chip", "element", "first"),
    [("sm_90a", "f32", True), ("sm_80", "bf16", False), ("sm_75", "f16", True)],
)
def test_a_gated_causal_layer_is_one_kernel_after_the_filter(chip, element, first):
    p, shape = Program(), (2, 8, 512) if first else (2, 512, 8)
    x, before, after = (p.normal(shape, element) for _ in range(3))
    y = convolve(p, multiply(p, x, before), 512, result=element, first=first, padding=(511, 0))
    p.output(multiply(p, y, after))
    _, signal = verify(p, chip, {"f32": 1e-6, "f16": 2e-4, "bf16": 2e-3}[element])
    assert signal["global_bytes_written"] == x.array.size * (4 if element == "f32" else 2)


@pytest.mark.parametrize(
    ("samples", "taps", "padding"),
    [(64, 9, (0, 0)), (61, 8, (3, 3)), (60, 33, (0, 5)), (3, 40, (39, 39)), (20, 2, (44, 44))],
)
def test_no_padding_wraps_around(samples, taps, padding):
    p = Program()
    p.output(convolve(p, p.normal((1, 3, samples), "f32"), taps, padding=padding))
    assert len(verify(p)) == 2


def test_the_padding_is_zeros_whatever_comes_before():
    p = Program()
    x = p.elementwise("math.cos", np.cos, p.normal((2, 2, 37), "f32"))
    p.output(convolve(p, x, 20, padding=19))
    assert len(verify(p)) == 2


def test_two_layers_cut_the_signal_between_them():
    p = Program()
    y = convolve(p, p.normal((2, 4, 64), "f32"), 64, padding=(63, 0))
    p.output(convolve(p, y, 64, padding=(63, 0)))
    verify(p)


def test_a_layer_may_follow_a_real_transform_of_its_length():
    """Both go from a signal to a spectrum, so their points cannot stay packed."""
    p = FftProgram()
    spectrum = p.fft(p.normal((2, 4, 64), "f32"))
    size = p.generic(f"%y = complex.abs %x0 : {C32}", np.abs, "f32", spectrum)
    p.output(convolve(p, size, 32, padding=(31, 0)))
    assert len(verify(p)) == 2


def test_an_inverse_real_transform_may_follow_a_layer_of_its_length():
    p = FftProgram()
    y = convolve(p, p.normal((2, 4, 33), "f32"), 32, padding=(31, 0))
    spectrum = p.generic(f"%y = complex.create %x0, %x0 : {C32}", lambda x: x + 1j * x, C32, y)
    p.output(p.fft(spectrum, real_length=64))
    assert len(verify(p)) == 2


@pytest.mark.parametrize(
    ("shape", "taps", "options"),
    [
        ((2, 1, 100), 30, {"filters": 5}),
        ((2, 3, 100), 30, {"filters": 6}),
        ((2, 3, 100), 11, {"strides": 3, "dilations": 4, "padding": 7}),
        ((2, 3, 1), 4, {"padding": 3}),
        ((2, 3, 20), 1, {}),
        ((2, 3, 20), 20, {}),
    ],
    ids=["one channel", "multiplier", "strides", "one sample", "one tap", "one position"],
)
def test_forms(shape, taps, options):
    p = Program()
    x = p.argument(shape, "f32", p.random.standard_normal(shape), (True, False, False))
    p.output(convolve(p, x, taps, **options))
    verify(p, "sm_80")


def test_a_longer_signal_stays_on_chip_in_blocks():
    p = Program()
    p.output(convolve(p, p.normal((1, 2, 40_000), "f32"), 200, padding=(199, 0)))
    assert sum("fft" in launch["kernel"] for launch in verify(p, "sm_86")) == 2
