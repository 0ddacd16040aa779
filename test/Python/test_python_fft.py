"""tc.fft against numpy.fft."""

import pickle

import ml_dtypes
import numpy as np
import pytest
import scipy.fft
import tc_mlir as tc
from numpy.testing import assert_array_equal

from support.cuda_arrays import CupyArray


def signal(shape, dtype="c8"):
    real, imaginary = np.random.default_rng(0).normal(size=(2, *shape))
    return (real + 1j * imaginary if np.dtype(dtype).kind == "c" else real).astype(dtype)


def assert_close(actual, expected, tolerance=2e-6):
    assert actual.shape == expected.shape
    assert np.linalg.norm(actual - expected) <= tolerance * np.linalg.norm(expected)


def test_every_name_of_numpy_is_there():
    assert set(np.fft.__all__) - {"helper"} <= set(tc.fft.__all__)


@pytest.mark.parametrize(
    ("name", "dtype", "shape", "options"),
    [
        ("fft", "c8", (3, 2, 30), {}),
        ("fft", "f4", (17,), {"norm": "ortho"}),
        ("fft", "c8", (10, 3), {"n": 16, "axis": 0}),
        ("ifft", "c8", (3, 20), {"n": 12, "norm": "forward"}),
        ("rfft", "f4", (3, 15), {}),
        ("rfft", "f4", (3, 10), {"n": 16}),
        ("irfft", "c8", (3, 9), {}),
        ("irfft", "c8", (3, 6), {"n": 15}),
        ("hfft", "c8", (3, 12), {"n": 16}),
        ("ihfft", "f4", (3, 16), {"norm": "forward"}),
        ("fft2", "c8", (2, 6, 8), {}),
        ("ifft2", "c8", (6, 2, 8), {"s": (4, 10), "axes": (2, 0)}),
        ("rfft2", "f4", (6, 8), {"axes": (1, 0)}),
        ("irfft2", "c8", (6, 5), {"s": (6, 9)}),
        ("fftn", "c8", (2, 3, 4, 5), {}),
        ("ifftn", "c8", (4, 6), {"axes": (1, 1)}),
        ("rfftn", "f4", (2, 3, 4, 6), {"norm": "ortho"}),
        ("irfftn", "c8", (2, 3, 4, 4), {}),
        ("fftn", "c8", (4, 6), {"s": (3, 8, -1), "axes": (1, 1, 0)}),
        ("rfftn", "f4", (4, 6), {"axes": (1, 1)}),
        ("irfftn", "c8", (4, 6), {"s": (5, 3, 8), "axes": (1, 0, 1), "norm": "ortho"}),
        ("irfft", "f4", (3, 5), {}),
        ("fft", "c8", (0, 8), {}),
        ("fft", "c8", (4, 1), {}),
    ],
    ids=str,
)
def test_conventions(name, dtype, shape, options):
    x = signal(shape, dtype)
    expected = getattr(np.fft, name)(x.astype(np.result_type(x, "f8")), **options)
    actual = getattr(tc.fft, name)(x, **options)
    assert actual.dtype == (np.complex64 if expected.dtype.kind == "c" else np.float32)
    assert_close(actual, expected)


@pytest.mark.parametrize(
    ("name", "dtype"),
    [
        *(("fft", dtype) for dtype in ("c16", "f8", "?", "u1", "i8")),
        *(("rfft", dtype) for dtype in ("f8", "u8", "i1", ">f8")),
        *(("irfft", dtype) for dtype in ("c16", "f2", "u2")),
        ("hfft", "f8"),
        ("ihfft", "i4"),
        ("irfft2", "f2"),
    ],
)
def test_the_dtypes_of_numpy(name, dtype):
    x = signal((2, 9), dtype) if "f" in dtype or "c" in dtype else np.arange(-9, 9).astype(dtype)
    expected = getattr(np.fft, name)(x)
    actual = getattr(tc.fft, name)(x)
    assert actual.dtype == expected.dtype
    # NumPy rounds its factor to float16 too.
    assert_close(actual, expected, 2e-3 if dtype == "f2" else 2e-15)


def test_lists_and_frequencies():
    assert_close(tc.fft.fft2([[1, 2j], (3, 4.5)]), np.fft.fft2([[1, 2j], [3, 4.5]]), 1e-15)
    x = signal((32,), "f4")
    actual = tc.fft.irfft(tc.fft.rfft(x) * tc.fft.rfftfreq(32))
    assert actual.dtype == np.float64
    assert_close(actual, np.fft.irfft(np.fft.rfft(x) * np.fft.rfftfreq(32)))


def test_a_plan_in_double_precision():
    x = signal((2, 3, 2, 6), "f8")
    plan = tc.fft.plan(x.shape, "float64")
    spectrum = plan(CupyArray(x), scale=0.1)
    assert_close(spectrum.get(), 0.1 * np.fft.rfftn(x), 1e-15)
    assert_close(plan(spectrum, inverse=True, scale=10).get(), x, 1e-15)


def test_the_spellings_of_numpy_and_scipy():
    x = signal((4, 6))
    expected = np.fft.fft(x.astype("c16"), 5, 0)
    assert_close(tc.fft.fft(a=x, n=np.int8(5), axis=0), expected)
    assert_close(tc.fft.fft(x=x, n=5, axis=0, workers=-1, overwrite_x=True), expected)
    assert_close(tc.fft.fftn(x, 5, 0), expected)
    assert_close(tc.fft.fftn(a=x, s=np.array([5]), axes=[0]), expected)
    with pytest.warns(DeprecationWarning, match="`None` values"):
        assert tc.fft.fftn(x, (None,), 0).shape == x.shape
    with pytest.warns(DeprecationWarning, match="`axes` should not be `None`"):
        assert_close(tc.fft.fftn(x.T, (5,)), expected.T)
    assert pickle.loads(pickle.dumps(tc.fft.irfft2)) is tc.fft.irfft2


def test_no_axes_give_the_input():
    x = signal((4, 6), "f4")
    assert tc.fft.fftn(x, axes=()) is x
    assert_array_equal(tc.fft.ifftn([1, 2], axes=[]), np.array([1, 2]), strict=True)
    assert_array_equal(tc.fft.fftn(np.float32(3)), np.fft.fftn(np.float32(3)), strict=True)
    out = np.empty(x.shape, "c8")
    assert tc.fft.fftn(x, axes=(), out=out) is out
    assert_array_equal(out, x)


@pytest.mark.parametrize(
    ("name", "dtype", "out"), [("fft", "c8", "c16"), ("irfft", "c8", "f2"), ("hfft", "c8", "c8")]
)
def test_out_may_have_another_precision(name, dtype, out):
    x = signal((3, 9), dtype)
    expected = getattr(np.fft, name)(x.astype("c16"))
    actual = getattr(tc.fft, name)(x, out=np.empty(expected.shape, out))
    assert_close(actual, expected, 2e-6 + np.finfo(out).eps)


@pytest.mark.parametrize("real", [False, True])
def test_fast_lengths_are_those_of_scipy(real):
    for target in (*range(300), 16_777_213, 2**40 + 1, np.uint16(12345)):
        assert tc.fft.next_fast_len(target, real) == scipy.fft.next_fast_len(target, real)
        assert tc.fft.prev_fast_len(target, real) == scipy.fft.prev_fast_len(target, real)
    with pytest.raises(ValueError, match="target is -1"):
        tc.fft.next_fast_len(-1)


@pytest.mark.parametrize(("dtype", "tolerance"), [("f2", 2e-3), (ml_dtypes.bfloat16, 2e-2)])
@pytest.mark.parametrize("name", ["fft", "rfft"])
def test_narrow_input_gives_single_precision(name, dtype, tolerance):
    x = signal((3, 64), dtype)
    actual = getattr(tc.fft, name)(x)
    assert actual.dtype == np.complex64
    assert_close(actual, getattr(np.fft, name)(x.astype("f8")), tolerance)


@pytest.mark.parametrize(
    "view",
    [
        lambda x: x[1:7, 3:19],
        lambda x: x[:16, :6].T,
        lambda x: x[:12:2, 1:33:2],
        lambda x: x.ravel()[1:97].reshape(6, 16),
    ],
    ids=["sliced", "transposed", "stepped", "misaligned"],
)
def test_views_on_the_device_in_place(view):
    host = signal((17, 35))
    x = CupyArray(host).view(view)
    assert tc.fft.fft(x, out=x) is x
    assert_close(x.get(), np.fft.fft(view(host).astype("c16")))
    view(host)[...] = x.get()
    assert_array_equal(x.whole, host)


def test_a_broadcast_input_and_a_shifted_out():
    host = signal((5, 16))
    x = CupyArray(host)
    repeated = x.view(lambda x: np.lib.stride_tricks.as_strided(x, (4, 16), (0, 8)))
    assert_close(tc.fft.fft(repeated).get(), np.fft.fft(host[[0] * 4].astype("c16")))
    assert_close(tc.fft.fft(x[:4], out=x[1:]).get(), np.fft.fft(host[:4].astype("c16")))


def test_a_plan_is_reused_with_any_scale(cupy):
    host = signal((2, 12, 16))
    plan = tc.fft.plan(host.shape, np.complex64, (1, 2))
    workspace, before = plan.workspace_bytes, tc.cache_info().compilations
    x, out = CupyArray(host), CupyArray(host)
    for scale in range(1, 101):
        plan(x, out=out, scale=scale)
        assert_close(out.get(), scale * np.fft.fft2(host.astype("c16")))
    assert max(cupy.allocations, default=0) <= workspace
    assert tc.cache_info().compilations == before
    assert plan(out, out=out, inverse=True, scale=0.01) is out
    assert_close(out.get(), host)


def test_a_real_plan_reports_its_workspace(cupy):
    host = signal((60, 1001), "f4")
    plan = tc.fft.plan(host.shape, "float32", norm="ortho")
    spectrum = plan(host)
    assert_close(spectrum, np.fft.rfft2(host.astype("f8"), norm="ortho"))
    out = CupyArray(np.zeros_like(host))
    assert_close(plan(CupyArray(spectrum), inverse=True, out=out).get(), host)
    assert cupy.allocations == [plan.workspace_bytes]


def test_new_batch_sizes_stop_compiling():
    x, before = signal((12, 2, 20)), tc.cache_info().compilations
    for batch in range(1, 13):
        assert_close(tc.fft.fft(x[:batch]), np.fft.fft(x[:batch].astype("c16")))
    assert tc.cache_info().compilations - before == 4


@pytest.mark.parametrize(("name", "axes"), [("fftshift", None), ("ifftshift", -1)])
def test_shifts(name, axes):
    x = signal((4, 1, 5))
    expected = getattr(np.fft, name)(x, axes)
    assert_array_equal(getattr(tc.fft, name)(CupyArray(x), axes).get(), expected)
    assert_array_equal(getattr(tc.fft, name)(x, axes), expected)


X = signal((4, 8))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: tc.fft.fft(X.astype(np.clongdouble)), TypeError, "no type for complex256"),
        (lambda: tc.fft.fft(X.real.astype(ml_dtypes.float8_e5m2)), TypeError, "cast it to float32"),
        (lambda: tc.fft.fft(), TypeError, "one array, as either x or a"),
        (lambda: tc.fft.fft(X, a=X), TypeError, "one array, as either x or a"),
        (lambda: tc.fft.fft(X, workers=0), ValueError, "workers must not be zero"),
        (lambda: tc.fft.fft(X, n=-1), ValueError, "number of FFT data points"),
        (lambda: tc.fft.fft(X, out=X[:3].copy()), ValueError, r"wrong shape \(3, 8\)"),
        (lambda: tc.fft.fft(X[0, 0]), IndexError, "axis -1"),
        (lambda: tc.fft.rfftn(X.real, axes=()), ValueError, "at least one axis"),
        (lambda: tc.fft.fftn(X, s=4, axes=()), ValueError, "1 lengths, but there are 0 axes"),
        (lambda: tc.fft.rfft(X), TypeError, "x is complex64"),
        (lambda: tc.fft.fft(X, out=X.real.copy()), TypeError, "out is float32"),
        (lambda: tc.fft.fft(X, n=0), ValueError, "number of FFT data points"),
        (lambda: tc.fft.fft(X[:, :0]), ValueError, "number of FFT data points"),
        (lambda: tc.fft.irfft(X[:, :1]), ValueError, "number of FFT data points"),
        (lambda: tc.fft.fft(X, axis=2), np.exceptions.AxisError, "axis 2"),
        (lambda: tc.fft.fft(X, norm="unit"), ValueError, "norm is 'unit'"),
        (lambda: tc.fft.fft2(X, s=(4,)), ValueError, "1 lengths, but there are 2 axes"),
        (lambda: tc.fft.fft(X[0], n=2**24 + 1), tc.CompileError, r"2\^24"),
        (lambda: tc.fft.plan((4, 8), "complex64", ()), ValueError, "at least one axis"),
        (lambda: tc.fft.plan((4, -8), "complex64"), ValueError, "negative"),
        (lambda: tc.fft.plan((2, 8), "complex64")(X), ValueError, r"the plan takes \(2, 8\)"),
    ],
)
def test_errors(call, error, message):
    with pytest.raises(error, match=message):
        call()
