"""The path of a CUDA tensor, with PyTorch's host tensors laid over the emulator's memory."""

from ctypes import c_void_p

import numpy as np
import pytest
import tc_mlir as tc
import torch
from numpy.testing import assert_array_equal
from tc_mlir import _dispatch, _frameworks

from bench import relabel
from support.arrays import gemm_f64, small_integers
from support.cuda_arrays import CudaArray, driver, launches, new_stream, tensor_in
from support.paths import BUILD

A, W = small_integers(0, (40, 64), "f16"), small_integers(1, (24, 32), "f16")


def overlay(array):
    """PyTorch must never touch its elements."""
    capsule = array.__dlpack__()
    tensor_in(capsule).device_type = 1
    return torch.from_dlpack(capsule)


@pytest.fixture
def stream(monkeypatch):
    monkeypatch.setitem(_dispatch._adapters, torch.Tensor, relabel.relabelled_adapter(BUILD))
    current = c_void_p.in_dll(relabel.load(BUILD), "currentStream")
    current.value = new_stream()
    return current


def test_views_pass_in_place_on_the_current_stream(stream):
    result = CudaArray(np.zeros((40, 32), "f4"))
    a, w, out = overlay(CudaArray(A))[:, 32:], overlay(CudaArray(W)), overlay(result)[:, 4:28]
    before = len(launches())
    assert tc.matmul(a, w.T, out=out) is out
    assert len(launches()) == before + 1
    driver("cuStreamSynchronize", stream)
    assert_array_equal(result.get(), np.pad(gemm_f64(A[:, 32:], W.T), [(0, 0), (4, 4)]))

    driver("cuStreamDestroy_v2", stream)
    with pytest.raises(tc.DeviceError, match="CUDA_ERROR_INVALID_HANDLE"):
        tc.matmul(a, w.T, out=out)


def test_a_warm_call_still_notices_a_gradient(stream):
    a, out = overlay(CudaArray(W[:, :24])), overlay(CudaArray(W[:, :24]))
    tc.matmul(a, a, out=out)
    with pytest.raises(ValueError, match="requires a gradient"):
        tc.matmul(a.requires_grad_(), a, out=out)


def test_a_pytorch_without_the_table(monkeypatch):
    monkeypatch.setattr(torch.Tensor, "__dlpack_c_exchange_api__", None)
    adapter = _frameworks._torch_adapter.__wrapped__()
    x = torch.zeros(4, 6)[1:, ::2]
    assert adapter.table is None
    assert tc._native.describe(adapter.read(x)) == (
        x.data_ptr(),
        (1, 0),
        (2, 32, 1),
        (3, 3),
        (6, 2),
        0,
    )
