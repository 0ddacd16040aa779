"""Has the package take PyTorch's host tensors for CUDA tensors. See Relabel.cpp."""

import ctypes
from collections.abc import Callable
from ctypes import PYFUNCTYPE, c_char_p, c_void_p, py_object
from functools import partial
from pathlib import Path
from typing import Any

import torch
from tc_mlir import _frameworks
from tc_mlir._frameworks import FrameworkAdapter
from tc_mlir._memory import Memory

NAME = b"dlpack_exchange_api"


def load(build: Path) -> ctypes.CDLL:
    return ctypes.CDLL(str(build / "test/libTCRelabel.so"))


def relabelled_adapter(build: Path) -> FrameworkAdapter:
    adapter = _frameworks.find_adapter(torch.Tensor)
    assert adapter and adapter.table, "this PyTorch has no exchange table"
    api, relabel = ctypes.pythonapi, load(build).relabel
    unwrap = PYFUNCTYPE(c_void_p, py_object, c_char_p)(("PyCapsule_GetPointer", api))
    wrap = PYFUNCTYPE(py_object, c_void_p, c_char_p, c_void_p)(("PyCapsule_New", api))
    relabel.argtypes, relabel.restype = [c_void_p], c_void_p

    def allocator(like: Memory) -> Callable[[], Any]:
        allocate: Any = adapter.allocator(like)
        return partial(allocate, device=torch.device("cpu"))

    return adapter._replace(
        table=wrap(relabel(unwrap(adapter.table, NAME)), NAME, None),
        allocator=allocator,
    )
