"""Offsets past 32 bits. Memory that is never touched costs the emulator nothing, so these
call the C interface on huge tensors, and fill only the parts that a view shows."""

import math
from concurrent.futures import ThreadPoolExecutor
from ctypes import byref, c_size_t, c_uint64

import numpy as np
import pytest

from support.arrays import gemm_f64, small_integers
from support.attention import Attention
from support.driver import Buffer, Device
from support.library import Function, describe
from support.paths import BUILD, EMULATOR
from support.programs import tensor_type

BATCH, M, N, K = 3, 24, 16, 32


@pytest.fixture
def device(monkeypatch):
    """The instance of the emulator that libtc.so loads. An H100 runs code for any chip."""
    monkeypatch.setenv("TC_EMULATOR_CHIP", "sm_90a")
    device = Device(EMULATOR)
    device.open()
    return device


def allocate(device, size):
    address = c_uint64()
    device.call("cuMemAlloc_v2", byref(address), c_size_t(size))
    return address.value


@pytest.mark.parametrize("chip", ["sm_80", "sm_90a"])
@pytest.mark.parametrize(
    ("shape", "corner"),
    [
        ((BATCH, 2**25 + 1, 64), (0, 0, 0)),
        ((BATCH, M, 2**26 + 8), (0, 0, 0)),
        ((BATCH, M, 2**26 + 1), (0, 0, 1)),
        ((2**21 + BATCH, 32, 64), (2**21, 8, 8)),
    ],
    ids=["batch-stride", "pitch", "odd-pitch", "offset"],
)
def test_views_of_huge_tensors(device, chip, shape, corner):
    whole = f"tensor<{'x'.join(map(str, shape))}xf16>"
    a, b, d = (f"tensor<{s}xf16>" for s in [f"{BATCH}x{M}x{K}", f"{K}x{N}", f"{BATCH}x{M}x{N}"])
    source = f"""func.func @f(%in: {whole}, %b: {b}, %out: {whole}) -> {whole} {{
      %a = tensor.extract_slice %in{list(corner)} {[BATCH, M, K]} [1, 1, 1] : {whole} to {a}
      %d = tc.matmul %a, %b : ({a}, {b}) -> {d}
      %r = tensor.insert_slice %d into %out{list(corner)} {[BATCH, M, N]} [1, 1, 1]
          : {d} into {whole}
      return %r : {whole}
    }}"""
    rows = {
        index: 2 * int(np.ravel_multi_index(np.add(corner, (*index, 0)), shape))
        for index in np.ndindex(BATCH, M)
    }
    assert max(rows.values()) > 2 * 2**32

    left, right = small_integers(0, (BATCH, M, K), "f16"), small_integers(1, (K, N), "f16")
    source_address, result_address = (allocate(device, 2 * math.prod(shape)) for _ in "sr")
    for index, offset in rows.items():
        row = left[index].tobytes()
        device.call("cuMemcpyHtoD_v2", c_uint64(source_address + offset), row, c_size_t(len(row)))

    function = Function(BUILD, source, "emulator", chip)
    weights = device.upload(right).address, right.shape
    tensors = describe([(source_address, shape), weights, *[(result_address, shape)] * 2])
    assert function.query(tensors) == 0, "views need no workspace"
    # A new thread has no current context, and the call must not need one.
    with ThreadPoolExecutor() as pool:
        pool.submit(function.enqueue, tensors).result()

    expected = gemm_f64(left, right)
    for index, offset in rows.items():
        actual = device.download(Buffer(result_address + offset, (N,), left.dtype))
        np.testing.assert_array_equal(actual, expected[index])
    for address in (source_address, result_address):
        device.call("cuMemFree_v2", c_uint64(address))


@pytest.mark.parametrize("chip", ["sm_80", "sm_90a"])
@pytest.mark.parametrize("paged", [False, True])
def test_attention_at_the_end_of_a_huge_cache(device, chip, paged):
    """A window leaves only the last keys, which lie 2^33 elements into the cache."""
    keys, size = 2**27, 64
    problem = Attention(queries=1, keys=size, window=(size - 1, 0), causal="lower_right")
    row = "tensor<1x1x1x64xf16>"
    shape = (keys // size, 1, size, 64) if paged else (1, 1, keys, 64)
    cache, table = tensor_type(shape, "f16"), "tensor<1x1xi32>"
    source = f"""func.func @f(%q: {row}, %k: {cache}, %v: {cache}, %pages: {table}) -> {row} {{
      %o = tc.attention %q, %k, %v {"pages(%pages)" * paged} {{causal = "lower_right",
          window = array<i64: {size - 1}, 0>, schedule = #tc.schedule<tile = [64, 64], split = 1>}}
          : ({row}, {cache}, {cache} {f", {table}" * paged}) -> {row}
      return %o : {row}
    }}"""
    caches = [allocate(device, 2 * keys * 64) for _ in "kv"]
    for name, address in zip("kv", caches, strict=True):
        last = problem.get(name).astype(np.float16).tobytes()
        start = c_uint64(address + 2 * (keys - size) * 64)
        device.call("cuMemcpyHtoD_v2", start, last, c_size_t(len(last)))
    query = device.upload(problem.get("q").astype(np.float16))
    pages = device.upload(np.array([[keys // size - 1]], np.int32))
    output = device.upload(np.zeros(query.shape, np.float16))
    tensors = describe(
        [
            (query.address, query.shape),
            *((address, shape) for address in caches),
            (pages.address, pages.shape),
            (output.address, output.shape),
        ]
    )
    Function(BUILD, source, "emulator", chip).enqueue(tensors)
    np.testing.assert_allclose(device.download(output), problem.compute()[0], atol=1e-3)
    for address in caches:
        device.call("cuMemFree_v2", c_uint64(address))
