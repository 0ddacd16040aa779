"""Stand-ins for CUDA arrays, in the memory of the emulator that the Python package uses.

NumPy does their indexing on a mirror in host memory, and makes their DLPack capsules, which are
then pointed at the device. So nothing here depends on the package's own reading of DLPack.
"""

from __future__ import annotations

import ctypes
import importlib.util
import json
import sys
from collections.abc import Callable
from contextlib import nullcontext
from ctypes import byref, c_size_t, c_uint, c_uint64, c_void_p
from functools import cache
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

GLOBAL, RELAXED = 0, 2
"""Capture modes."""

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


@cache
def emulator() -> ctypes.CDLL:
    spec: Any = importlib.util.find_spec("tc_mlir")
    return ctypes.CDLL(str(Path(spec.origin).parent / "lib/libtc_emulator.so"))


def driver(name: str, *arguments: Any) -> None:
    """Calls the emulator from any thread, and leaves that with the context that it had."""
    library, context, previous = emulator(), c_void_p(), c_void_p()
    assert library.cuInit(0) == 0 and library.cuDevicePrimaryCtxRetain(byref(context), 0) == 0
    library.cuCtxGetCurrent(byref(previous))
    library.cuCtxSetCurrent(context)
    status = getattr(library, name)(*arguments)
    library.cuCtxSetCurrent(previous)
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
            # As a framework's allocator does, so that it may be called during a capture.
            mode = c_uint(RELAXED)
            driver("cuThreadExchangeStreamCaptureMode", byref(mode))
            driver("cuMemAlloc_v2", byref(address), size)
            driver("cuThreadExchangeStreamCaptureMode", byref(mode))
        self.base = address.value
        if is_written:
            self.set(values)

    def set(self, values: Any) -> None:
        """Of the whole allocation. It waits, so any stream may then use them."""
        self.whole[...] = values
        places = c_uint64(self.base), c_void_p(self.whole.ctypes.data)
        driver("cuMemcpyHtoD_v2", *places, c_size_t(self.whole.nbytes))
        driver("cuStreamSynchronize", None)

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


def capture(work: Callable[[], object]) -> Callable[[], None]:
    """Records `work` as PyTorch would, on the stream of the stand-in for CuPy. Gives its replay."""
    cupy: Any = sys.modules["cupy"]
    stream, graph, executable = c_void_p(new_stream()), c_void_p(), c_void_p()
    driver("cuCtxSynchronize")
    driver("cuStreamBeginCapture_v2", stream, GLOBAL)
    previous, cupy.stream = cupy.stream, stream.value
    try:
        work()
    finally:
        cupy.stream = previous
        driver("cuStreamEndCapture", stream, byref(graph))
    driver("cuGraphInstantiateWithFlags", byref(executable), graph, c_uint64(0))
    return lambda: driver("cuGraphLaunch", executable, c_void_p(cupy.stream))


def launches() -> list[dict[str, Any]]:
    """All so far in this process."""
    stats = emulator().tcEmulatorStats
    stats.restype = ctypes.c_char_p
    return list(json.loads(stats())["launches"])
