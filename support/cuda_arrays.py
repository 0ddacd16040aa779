"""Stand-ins for CUDA arrays, in the memory of the emulator that the Python package uses.

NumPy does their indexing on a mirror in host memory, and makes their DLPack capsules, which are
then pointed at the device. So nothing here depends on the package's own reading of DLPack.
"""

from __future__ import annotations

import ctypes
import json
from collections.abc import Callable
from contextlib import nullcontext
from ctypes import byref, c_size_t, c_uint64, c_void_p
from types import ModuleType, SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .paths import EMULATOR

CODES = {"bfloat16": 4, "float8_e4m3fn": 10, "float8_e5m2": 12, "complex32": 5}


class DLTensor(ctypes.Structure):
    """Its start."""

    _fields_ = (
        ("data", c_uint64),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int32),
        ("rank", ctypes.c_int32),
        ("code", ctypes.c_uint8),
    )


def tensor_in(capsule: object) -> DLTensor:
    get_pointer = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, ctypes.c_char_p)(
        ("PyCapsule_GetPointer", ctypes.pythonapi)
    )
    return DLTensor.from_address(get_pointer(capsule, b"dltensor"))


def driver(name: str, *arguments: Any) -> None:
    """Calls the emulator from any thread, and leaves that without a context, as it was."""
    library, context = ctypes.CDLL(str(EMULATOR)), c_void_p()
    assert library.cuInit(0) == 0 and library.cuDevicePrimaryCtxRetain(byref(context), 0) == 0
    library.cuCtxSetCurrent(context)
    status = getattr(library, name)(*arguments)
    library.cuCtxSetCurrent(None)
    assert status == 0, f"{name} gave {status}"


def new_stream() -> int:
    stream = c_void_p()
    driver("cuStreamCreate", byref(stream), 1)
    return stream.value or 0


def free_bytes() -> int:
    free, total = c_size_t(), c_size_t()
    driver("cuMemGetInfo_v2", byref(free), byref(total))
    return free.value


def download(address: int, shape: tuple[int, ...], dtype: Any) -> NDArray[Any]:
    host = np.empty(shape, dtype)
    driver("cuMemcpyDtoH_v2", c_void_p(host.ctypes.data), c_uint64(address), c_size_t(host.nbytes))
    return host


class CudaArray:
    """Of no framework that the package knows. It has an allocation of exactly its size."""

    def __init__(self, values: NDArray[Any], device: int = 0, is_written: bool = True) -> None:
        self.whole = self.mirror = np.array(values, order="C")
        self.device = device
        self.streams: list[int | None] = []
        """What each consumer asked for."""
        address, size = c_uint64(), c_size_t(self.whole.nbytes)
        if values.size:
            driver("cuMemAlloc_v2", byref(address), size)
        if is_written:
            driver("cuMemcpyHtoD_v2", address, c_void_p(self.whole.ctypes.data), size)
        self.base = address.value

    @property
    def address(self) -> int:
        return self.base + self.mirror.ctypes.data - self.whole.ctypes.data

    @property
    def shape(self) -> tuple[int, ...]:
        return self.mirror.shape

    def view(self, make: Callable[[NDArray[Any]], NDArray[Any]]) -> CudaArray:
        other = object.__new__(type(self))
        vars(other).update(vars(self), mirror=make(self.mirror))
        return other

    def __getitem__(self, index: Any) -> CudaArray:
        return self.view(lambda mirror: mirror[index])

    def transpose(self, order: Any = None) -> CudaArray:
        return self.view(lambda mirror: mirror.transpose(order))

    def get(self) -> NDArray[Any]:
        self.whole[...] = download(self.base, self.whole.shape, self.whole.dtype)
        return self.mirror.copy(order="K")

    def __dlpack_device__(self) -> tuple[int, int]:
        return 2, self.device

    def __dlpack__(self, *, stream: int | None = None) -> object:
        self.streams.append(stream)
        code = CODES.get(self.mirror.dtype.name)
        plain = self.mirror.view(f"u{self.mirror.itemsize}") if code else self.mirror
        capsule = plain.__dlpack__()
        tensor = tensor_in(capsule)
        tensor.data, tensor.device_type, tensor.device_id = self.address, 2, self.device
        tensor.code = code or tensor.code
        return capsule


class CupyArray(CudaArray):
    __module__ = "cupy"


class Cupy(ModuleType):
    """What the package uses of CuPy."""

    def __init__(self) -> None:
        super().__init__("cupy")
        self.stream = self.device = 0
        self.allocations: list[int] = []
        self.cuda = SimpleNamespace(
            Device=self._enter, get_current_stream=lambda: SimpleNamespace(ptr=self.stream)
        )

    def _enter(self, device: int) -> nullcontext[None]:
        self.device = device
        return nullcontext()

    def empty(self, shape: tuple[int, ...], dtype: Any) -> CupyArray:
        array = CupyArray(np.empty(shape, dtype), self.device, is_written=False)
        self.allocations.append(array.whole.nbytes)
        return array


def launches() -> list[dict[str, Any]]:
    """All so far in this process."""
    stats = ctypes.CDLL(str(EMULATOR)).tcEmulatorStats
    stats.restype = ctypes.c_char_p
    return list(json.loads(stats())["launches"])
