"""Winograd's and the FFT form, and the errors that docs/numerics.md gives for them."""

import numpy as np
import pytest

from support.convolutions import conv
from support.programs import FORMATS, Program


def layer(algorithm, name, image, filters, batch_is_dynamic=False, **options):
    format_, p = FORMATS[name], Program()
    dynamic = [batch_is_dynamic] + [False] * (len(image) - 1)
    x = p.argument(image, format_.element, p.random.standard_normal(image), dynamic)
    w, bias = p.normal(filters, format_.element), p.normal(filters[:1], format_.accumulator)
    attributes = [f'algorithm = "{algorithm}"', *format_.attributes]
    p.output(conv(p, x, w, format_.accumulator, bias, **options, attributes=attributes))
    return p


def relative_error(p, chip):
    """In the L2 norm, with the Tensor Cores' own rounding. The run also passes --check."""
    (actual,), expected = p.run(chip, "--exact", "--check").results, p.results[0].array
    assert actual.shape == expected.shape
    return np.linalg.norm(actual - expected) / np.linalg.norm(expected)


@pytest.mark.parametrize(
    ("algorithm", "name", "bound"),
    [
        ("implicit_gemm", "f16", 1e-6),
        ("implicit_gemm", "bf16", 1e-6),
        ("implicit_gemm", "tf32", 4e-4),
        ("implicit_gemm", "f32", 1e-6),
        ("winograd", "f16", 6e-4),
        ("winograd", "bf16", 5e-3),
        ("winograd", "tf32", 7e-4),
        ("winograd", "f32", 1e-6),
        ("fft", "f16", 1e-6),
        ("fft", "bf16", 1e-6),
        ("fft", "tf32", 1e-6),
        ("fft", "f32", 1e-6),
    ],
)
def test_error(algorithm, name, bound):
    error = relative_error(
        layer(algorithm, name, (1, 14, 14, 64), (16, 3, 3, 64), padding=1), "sm_90a"
    )
    print(f"relative error {error:.1e}")
    assert error < bound


@pytest.mark.parametrize("chip", ["sm_80", "sm_90a"])
def test_winograd_with_odd_sizes_groups_and_channels_first(chip):
    options = {"padding": (2, 0, 1, 1), "groups": 3, "channels_first": True}
    p = layer("winograd", "f16", (2, 24, 7, 9), (12, 8, 3, 3), chip == "sm_80", **options)
    assert relative_error(p, chip) < 6e-4


def test_winograd_multiplies_16_times_for_36():
    runs = [
        layer(algorithm, "f16", (1, 16, 16, 64), (64, 3, 3, 64), padding=1).run("sm_90a")
        for algorithm in ("winograd", "implicit_gemm")
    ]
    assert 36 * runs[0].total("mma_flops") == 16 * runs[1].total("mma_flops")


@pytest.mark.parametrize(
    ("chip", "image", "filters", "options"),
    [
        ("sm_90a", (2, 3000, 4), (6, 40, 2), {"padding": (39, 5), "groups": 2}),
        ("sm_80", (2, 500, 3), (6, 33, 1), {"strides": 3, "dilations": 2, "groups": 3}),
        ("sm_90a", (2, 700, 1), (1, 50, 1), {"batch_is_dynamic": True}),
        ("sm_80", (1, 3, 20, 11), (2, 3, 5, 2), {"padding": (1, 2, 0, 3), "channels_first": True}),
        ("sm_90a", (1, 4, 6, 9, 2), (3, 2, 3, 4, 2), {"strides": (1, 2, 3)}),
    ],
)
def test_fft(chip, image, filters, options):
    assert relative_error(layer("fft", "f32", image, filters, **options), chip) < 1e-6


def test_fft_of_a_long_filter():
    assert relative_error(layer("fft", "f16", (1, 4096, 2), (2, 1024, 2)), "sm_90a") < 1e-6
