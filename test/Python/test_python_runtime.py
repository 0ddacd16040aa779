"""Streams, devices, threads, graphs and the bounds on compiled code."""

import gc
import os
import sys
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor
from ctypes import c_void_p

import numpy as np
import pytest
import tc_mlir as tc
from numpy.testing import assert_array_equal
from tc_mlir import _capi, _dispatch, _kernels

from support.arrays import gemm_f64, small_integers
from support.cuda_arrays import (
    CudaArray,
    CupyArray,
    capture,
    download,
    driver,
    free_bytes,
    new_stream,
    tensor_in,
)
from support.paths import BUILD

A, B = small_integers(0, (32, 16), "f16"), small_integers(1, (16, 24), "f16")

# A stand-in for a GPU that takes PTX: test/Tools/MockDriver.cpp.
MOCK_GPU = {"LD_LIBRARY_PATH": str(BUILD / "test/mock"), "TC_PTXAS": ""}
PRELUDE = """
import sys
from support.cuda_arrays import Cupy, CupyArray
cupy = sys.modules["cupy"] = Cupy()
ones = np.ones((16, 16), "f2")
"""


@pytest.fixture
def compilations():
    tc.cache_clear()
    before = tc.cache_info().compilations
    return lambda: tc.cache_info().compilations - before


def test_a_hundred_alphas_compile_once(compilations):
    a, b, c = CupyArray(A), CupyArray(B), CupyArray(B[0])
    for alpha in range(100):
        d = tc.matmul(a, b, c, alpha=alpha, beta=1 - alpha, out_dtype="float32")
        assert_array_equal(d.get(), alpha * gemm_f64(A, B) + (1 - alpha) * B[0])
    assert compilations() == 1 and tc.cache_info().plans == 1


def test_a_hundred_row_counts_compile_twice(compilations):
    a = small_integers(2, (100, 16), "f16")
    for m in range(1, 101):
        assert_array_equal(tc.matmul(a[:m], B, B[0]), gemm_f64(a[:m], B) + B[0])
    assert compilations() == 2


def test_a_hundred_lengths_compile_five_times(compilations):
    q, k = (small_integers(seed, (2, 100, 16), "f16") for seed in (2, 3))
    for n in range(1, 101):
        queries, keys = q[:, :n].copy(), k[:, :n].copy().transpose(0, 2, 1)
        assert_array_equal(tc.matmul(queries, keys), gemm_f64(queries, keys))
    assert compilations() == 5
    # The batch and the head size have not changed, so they are still static.
    assert "tensor<2x?x16xf16>" in tc.explain(tc.matmul, queries, keys).mlir


def test_nothing_compiles_after_precompile(compilations):
    filters = small_integers(2, (8, 3, 16), "f16").transpose(0, 2, 1)

    def model(length):
        x = np.ones((1, length, 16), "f2")
        return tc.matmul(x, B), tc.conv(x.transpose(0, 2, 1), filters, padding=1)

    tc.precompile(model)
    assert compilations() == 2 + 5
    for length in range(100, 0, -1):
        product, convolved = model(length)
        assert_array_equal(product[0, -1], B.sum(0))
        assert_array_equal(convolved[0, :, 0], filters[..., 1 : 1 + length].sum((1, 2)))
    assert compilations() == 2 + 5
    with pytest.raises(ValueError, match="1 or more"):
        tc.precompile(model, start=0)


def test_new_batch_sizes_stop_compiling(compilations):
    a, b = small_integers(2, (12, 8, 16), "f16"), small_integers(3, (12, 16, 8), "f16")
    for batch in range(2, 13):
        assert_array_equal(tc.matmul(a[:batch], b[:batch]), gemm_f64(a[:batch], b[:batch]))
    assert compilations() == 4


def test_any_new_sizes_stop_compiling(compilations, monkeypatch):
    monkeypatch.setattr(_kernels, "MAX_WEIGHT_SHAPES", 1)
    host = small_integers(2, (40, 40), "f16")
    x = CupyArray(host)
    for n in range(2, 30):
        d = tc.matmul(x[:n, : n + 1], x[: n + 1, 8 : n + 10])
        assert_array_equal(d.get(), gemm_f64(host[:n, : n + 1], host[: n + 1, 8 : n + 10]))
    assert compilations() == 2


def test_memory_is_bounded(compilations, monkeypatch):
    monkeypatch.setattr(_kernels, "MAX_FUNCTIONS", 2)
    monkeypatch.setattr(_kernels, "MAX_PLANS", 3)
    tc.matmul(A, B)
    [first] = map(weakref.ref, _kernels._functions.values())
    for m, n in [(2, 8), (3, 8), (4, 8), (5, 8), (6, 16), (7, 16), (8, 4), (32, 24)]:
        assert_array_equal(tc.matmul(A[:m], B[:, :n]), gemm_f64(A[:m], B[:, :n]))
        assert tc.cache_info().functions <= 2 and tc.cache_info().plans <= 3
    assert first() is None


def test_the_current_stream_is_used_without_synchronising(cupy):
    a, b = CupyArray(A), CupyArray(B)
    cupy.stream = new_stream()
    d = tc.matmul(a, b)
    assert type(d) is CupyArray and a.streams == b.streams == [-1]
    driver("cuStreamSynchronize", c_void_p(cupy.stream))
    assert_array_equal(d.get(), gemm_f64(A, B))
    # The emulator refuses a dead stream, which shows that a warm call asks again.
    cupy.stream = new_stream()
    driver("cuStreamDestroy_v2", c_void_p(cupy.stream))
    with pytest.raises(tc.DeviceError, match="CUDA_ERROR_INVALID_HANDLE"):
        tc.matmul(a, b)


def test_arrays_of_an_unknown_framework(launched):
    a, b = CudaArray(A), CudaArray(B.T).transpose()
    d = tc.matmul(a, b)
    assert a.streams == [1] and d.__dlpack_device__() == (2, 0) and len(launched()) == 1
    capsule = d.__dlpack__(stream=new_stream())
    del d
    gc.collect()
    assert_array_equal(download(tensor_in(capsule).data, (32, 24), "f2"), gemm_f64(A, B))

    out = CudaArray(np.zeros((32, 24), "f4"))
    assert tc.matmul(a, B, out=out) is out
    assert_array_equal(out.get(), gemm_f64(A, B))


def test_results_come_from_the_array_namespace():
    class Wrapped:
        def __init__(self, array):
            self.array = array
            self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__

        def __array_namespace__(self):
            return Wrapped

        @staticmethod
        def from_dlpack(other):
            return Wrapped(np.from_dlpack(other))

    assert_array_equal(tc.matmul(Wrapped(A), Wrapped(B)).array, gemm_f64(A, B))


def test_nothing_leaks():
    a = A.copy()
    tc.matmul(a, B)
    before = free_bytes(), sys.getrefcount(a)
    for _ in range(5):
        tc.matmul(a, B)
    assert (free_bytes(), sys.getrefcount(a)) == before


def test_an_assertion_on_gpu_arrays_fails_the_same_thread_s_next_call_or_wait():
    root = tc.compile("""
func.func @root(%x: tensor<f32>) -> tensor<2xf32> {
  %zero = arith.constant 0.0 : f32
  %v = tensor.extract %x[] : tensor<f32>
  %ok = arith.cmpf oge, %v, %zero : f32
  cf.assert %ok, "it is negative"
  %r = math.sqrt %v : f32
  %y = tensor.splat %r : tensor<2xf32>
  return %y : tensor<2xf32>
}""")
    good, bad = (CupyArray(np.array(x, "f4")) for x in (4, -4))
    for later in (lambda: root(good), tc.synchronize):
        assert np.isnan(root(bad).get()).all()
        with ThreadPoolExecutor(1) as other:
            assert other.submit(root, np.array(9, "f4")).result().tolist() == [3, 3]
        with pytest.raises(ValueError, match="it is negative"):
            later()
        assert root(good).get().tolist() == [2, 2]

    # The error of a thread that has ended is not lost. Python's join comes before that end.
    with ThreadPoolExecutor(1) as other:
        thread = other.submit(threading.get_native_id).result()
        other.submit(root, bad).result()
    while os.path.exists(f"/proc/self/task/{thread}"):
        time.sleep(0.001)
    with pytest.raises(ValueError, match="it is negative"):
        tc.synchronize()


def test_many_new_threads(compilations):
    def work(alpha):
        a, b = (CupyArray(A), CupyArray(B)) if alpha % 2 else (A, B)
        d = tc.matmul(a[: 31 + alpha % 4 // 2], b, alpha=alpha, out_dtype="float32")
        assert_array_equal(
            d.get() if alpha % 2 else d, alpha * gemm_f64(A[: 31 + alpha % 4 // 2], B)
        )

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(200)))
    assert compilations() == 1


def test_one_warning_without_a_gpu(python):
    code = "import warnings; warnings.simplefilter('always')\n"
    done = python(code + "for n in (8, 16): tc.matmul(*np.ones((2, n, n), 'f2'))")
    assert done.stderr.count("EmulatorWarning: there is no GPU") == 1
    assert "note:" not in done.stderr


@pytest.mark.parametrize(("name", "message"), [("cuda", "CUDA"), ("tpu", "TC_DEVICE is 'tpu'")])
def test_a_device_that_is_asked_for_is_never_emulated(python, name, message):
    code = "try: tc.matmul(*np.ones((2, 8, 8), 'f2'))\nexcept tc.DeviceError as e: print(e)"
    assert message in python(code, TC_DEVICE=name).stdout


def test_arrays_on_another_device(python):
    code = """
a = CupyArray(ones, device=1)
d = tc.matmul(a, a)
assert d.device == 1 and (d.get() == 16).all()
try: tc.matmul(a, CupyArray(ones))
except ValueError as error: print(error)
"""
    done = python(PRELUDE + code, **MOCK_GPU, MOCK_TWO_DEVICES="1")
    assert "opening device 1" in done.stderr and "opening device 0" not in done.stderr
    assert "on different GPUs: [0, 1]" in done.stdout


def test_graph_capture(monkeypatch, launched):
    tc.cache_clear()
    a, x, results = CupyArray(B[:, :16]), CupyArray(np.zeros((2, 1100), "c8")), []
    tc.matmul(a, a, a)
    monkeypatch.setattr(_kernels, "MAX_FUNCTIONS", 0)
    launched()
    # These first calls compile, load and upload tables.
    replay = capture(lambda: results.extend((tc.matmul(a, a), tc.fft.fft(x))))
    assert not launched()
    outside, *captured = map(weakref.ref, _kernels._functions.values())
    tc.cache_clear()
    assert all(function() for function in captured) and not outside()

    a.set(A[:16])
    x.set(1)
    replay()
    assert_array_equal(results[0].get(), gemm_f64(A[:16], A[:16]))
    assert np.allclose(results[1].get(), np.fft.fft(x.get()), atol=1e-2)


def test_what_dies_during_a_capture_does_not_spoil_it():
    tc.cache_clear()
    a = CudaArray(B[:, :16])
    results = [tc.matmul(a, a)]
    assert type(results[0]).__module__ == "tc_mlir._array"
    tc.synchronize()
    _dispatch._get_held(_capi.get_device()).release()
    free = free_bytes()
    capture(lambda: (results.clear(), _kernels.unload()))
    assert free_bytes() > free and len(_capi._dead) == 1
    tc.matmul(a, a)
    assert not _capi._dead


def test_processes_share_a_cache_between_chips(python, tmp_path):
    def run(chip):
        code = "assert (tc.matmul(*np.ones((2, 8, 8), 'f2')) == 8).all()"
        python(code, TC_CACHE_DIR=str(tmp_path), TC_EMULATOR_CHIP=chip)
        return {path: path.stat().st_ino for path in tmp_path.glob("llvmcache-*")}

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(run, ["sm_90a", "sm_90a"]))
    both = run("sm_80")
    assert len(both) == 2 and run("sm_90a") == both
