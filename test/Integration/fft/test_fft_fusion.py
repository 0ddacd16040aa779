"""Elementwise ops around transforms: their values, and the launches that they take."""

import numpy as np
import pytest

from support.fft import C16, C32, FftProgram, accuracy

POWER = """
    %re = complex.re %x0 : complex<f32>
    %im = complex.im %x0 : complex<f32>
    %square = arith.mulf %re, %re : f32
    %y = math.fma %im, %im, %square : f32"""


@pytest.mark.parametrize(
    ("chip", "length", "element"),
    [("sm_90a", 6000, C32), ("sm_80", 2048, C16), ("sm_86", 101, C32)],
)
def test_a_circular_convolution_is_one_kernel(chip, length, element):
    p = FftProgram()
    product = p.multiply(p.fft(p.normal((5, length), element)), p.normal((length,), element))
    p.expect(p.fft(product, inverse=True), [1], 2 * accuracy(element, length))
    assert len(p.verify(chip, "--check", sms=2).launches) == 1


def test_a_real_convolution_is_one_kernel():
    p = FftProgram()
    product = p.multiply(p.fft(p.normal((5, 500), "f32")), p.normal((5, 251)))
    p.expect(p.fft(product, real_length=500), [1], 2 * accuracy(C32))
    assert len(p.verify("sm_90a", "--check").launches) == 1


def test_a_convolution_in_2d_shares_its_middle_pass():
    p = FftProgram()
    product = p.multiply(p.fft(p.normal((2, 200, 180)), [1, 2]), p.normal((200, 180)))
    p.expect(p.fft(product, [1, 2], inverse=True), [1, 2], 2 * accuracy(C32))
    assert len(p.verify("sm_80").launches) <= 3


@pytest.mark.parametrize("chip", ["sm_80", "sm_90a"])
def test_a_windowed_power_spectrum_is_one_kernel(chip):
    p = FftProgram()
    x, window = p.normal((19, 400), "f32"), p.argument((400,), "f32", np.hanning(400))
    spectrum = p.fft(p.generic("%y = arith.mulf %x0, %x1 : f32", np.multiply, "f32", x, window))
    p.expect(p.generic(POWER, lambda z: abs(z) ** 2, "f32", spectrum), [1], 2 * accuracy(C32))
    assert len(p.verify(chip, "--check").launches) == 1


def test_split_parts_and_a_transpose_fuse():
    p = FftProgram()
    body = f"%y = complex.create %x0, %x1 : {C32}"
    parts = [p.normal((60, 22), "f32") for _ in range(2)]
    z = p.generic(body, lambda real, imaginary: real + 1j * imaginary, C32, *parts)
    p.transform(p.transpose(z, 1, 0))
    assert len(p.verify("sm_90a").launches) == 1


def test_products_fuse_around_several_passes():
    p = FftProgram()
    x, before, after = (p.normal((1, 30000)) for _ in range(3))
    p.expect(p.multiply(p.fft(p.multiply(x, before)), after), [1], 1.5 * accuracy(C32))
    assert len(p.verify("sm_80").launches) == 2


def test_a_long_chain_is_one_kernel():
    p = FftProgram()
    x = p.normal((3, 64))
    for _ in range(8):
        x = p.fft(x, norm="ortho")
    p.expect(x, [1], 8 * accuracy(C32))
    assert len(p.verify("sm_90a", "--check").launches) == 1


def test_a_spectrum_with_two_users():
    p = FftProgram()
    x = p.normal((7, 48))
    spectrum = p.fft(x)
    p.expect(spectrum, [1], accuracy(C32))
    p.expect(p.multiply(p.fft(spectrum, inverse=True), x), [1], 2 * accuracy(C32))
    p.verify("sm_86", "--check")


def test_a_product_of_two_spectra():
    p = FftProgram()
    product = p.multiply(p.fft(p.normal((7, 90))), p.fft(p.normal((1, 90))))
    p.expect(p.fft(product, inverse=True), [1], 3 * accuracy(C32))
    assert len(p.verify("sm_90a").launches) == 2


def test_a_padded_transform_of_a_matmul():
    p = FftProgram()
    gemm = p.matmul(p.argument((24, 32), "f16"), p.argument((32, 40), "f16"), "f32")
    p.transform(p.pad(gemm, [0, 0], [0, 24], 0))
    p.verify("sm_80", "--check")
