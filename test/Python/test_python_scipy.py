"""tc.fft as a backend of scipy.fft."""

import logging

import numpy as np
import pytest
import scipy.fft
import scipy.signal
import tc_mlir as tc
from numpy.testing import assert_allclose, assert_array_equal

from support.cuda_arrays import CupyArray

REAL = np.random.default_rng(0).normal(size=(2, 4, 6)).astype("f4")
COMPLEX = REAL + 1j * REAL[::-1]


def only_tc():
    return scipy.fft.set_backend(tc.fft, only=True)


@pytest.mark.parametrize(
    ("name", "x", "arguments", "options"),
    [
        ("fft", COMPLEX, (5, 1, "ortho", True, 2), {}),
        ("irfft", REAL.astype("f2"), (), {"workers": -1, "plan": None}),
        ("fftn", COMPLEX, ((3, 8),), {}),
        ("rfft2", REAL, (), {"axes": None}),
        ("ifftn", COMPLEX, (), {"s": 5, "axes": 1, "overwrite_x": True}),
        ("hfft2", COMPLEX, (), {}),
        ("hfftn", COMPLEX, ((3, 7), (2, 0), "forward"), {}),
        ("ihfft2", REAL, (), {"norm": "ortho"}),
        ("ihfftn", REAL, (), {}),
        ("fft", np.ma.masked_less(REAL, 0), (), {}),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.filterwarnings("error")
def test_conventions(name, x, arguments, options):
    function, given = getattr(scipy.fft, name), x.copy()
    expected = function(x.copy(), *arguments, **options)
    with only_tc():
        actual = function(given, *arguments, **options)
    assert type(actual) is np.ndarray
    assert_allclose(actual, expected, atol=2e-6 * abs(expected).max(), strict=True)
    assert_array_equal(given, x)


def test_gpu_arrays_stay_on_their_device():
    with only_tc():
        actual = scipy.fft.fft2(x=CupyArray(COMPLEX))
    assert_allclose(actual.get(), scipy.fft.fft2(COMPLEX), atol=1e-5)


def test_the_rest_of_scipy_reaches_it(launched):
    a, b = REAL.reshape(2, -1)
    with scipy.fft.set_backend(tc.fft):
        assert_allclose(scipy.signal.fftconvolve(a, b), np.convolve(a, b), atol=1e-5)
    assert sum("fft" in launch["kernel"] for launch in launched()) == 3


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        (lambda: scipy.fft.dct(REAL), ""),
        (lambda: scipy.fft.fft(REAL.astype(np.longdouble)), "no kernels for float128"),
        (lambda: scipy.fft.fft(REAL.astype(object)), "no kernels for object"),
        (lambda: scipy.fft.fftn(np.ones((1,) * 9, "f4")), "at most 8 dimensions"),
        (lambda: scipy.fft.rfft(REAL[0, 0], 2**24 * 5 // 4), "2^24"),
    ],
    ids=["dct", "longdouble", "object", "rank", "length"],
)
def test_what_it_lacks_is_declined(call, reason, launched, caplog):
    with caplog.at_level(logging.INFO, "tc_mlir"), scipy.fft.set_backend(tc.fft):
        assert call().size
    assert reason in caplog.text and not launched()
    with only_tc(), pytest.raises(NotImplementedError):
        call()


def test_a_plan_is_declined():
    with scipy.fft.set_backend(tc.fft), pytest.raises(NotImplementedError, match="precomputed"):
        scipy.fft.fft(REAL, plan=object())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"axes": (1, -2)}, "all axes must be unique"),
        ({"s": (2, None)}, "s must be a scalar or iterable of integers"),
        ({"s": (2, 2, 2, 2)}, "axis -4"),
        ({"workers": 0}, "workers must not be zero"),
        ({"workers": -(10**6)}, "workers value out of range"),
    ],
)
def test_errors_are_not_declined(options, message):
    with only_tc(), pytest.raises(ValueError, match=message):
        scipy.fft.fftn(COMPLEX, **options)
