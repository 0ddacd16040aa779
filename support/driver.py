"""A small ctypes binding of the CUDA driver API, written from cuda.h."""

import ctypes
import enum
import json
import os
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from ctypes import byref, c_int, c_size_t, c_uint, c_uint64, c_void_p
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

ERROR_PREFIX = "tc-emulator: error: "
MAX_DYNAMIC_SHARED_SIZE_BYTES = 8
NON_PORTABLE_CLUSTER_SIZE_ALLOWED = 14
LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION = 4
LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION = 6

Dims = int | Sequence[int]


class Status(enum.IntEnum):
    """The values of CUresult that tests tell apart."""

    INVALID_VALUE = 1
    OUT_OF_MEMORY = 2
    NOT_INITIALIZED = 3
    INVALID_DEVICE = 101
    INVALID_CONTEXT = 201
    ILLEGAL_STATE = 401
    NOT_FOUND = 500
    NOT_READY = 600
    LAUNCH_FAILED = 719
    NOT_SUPPORTED = 801
    CAPTURE_UNSUPPORTED = 900
    CAPTURE_INVALIDATED = 901
    CAPTURE_MERGE = 902
    CAPTURE_UNMATCHED = 903
    CAPTURE_UNJOINED = 904
    CAPTURE_ISOLATION = 905
    CAPTURE_IMPLICIT = 906
    CAPTURED_EVENT = 907
    CAPTURE_WRONG_THREAD = 908


class MapType(enum.IntEnum):
    """CUtensorMapDataType."""

    UINT8 = 0
    UINT16 = 1
    UINT32 = 2
    FLOAT16 = 6
    FLOAT32 = 7
    FLOAT64 = 8
    BFLOAT16 = 9


class DriverError(Exception):
    """A failed call, with what the library wrote to stderr during it."""

    def __init__(self, call: str, status: int, report: str) -> None:
        super().__init__(f"{call} returned {status}\n{report}")
        self.call, self.status, self.report = call, status, report


@dataclass(frozen=True)
class Buffer:
    """An array in device memory."""

    address: int
    shape: tuple[int, ...]
    dtype: np.dtype[Any]


class LaunchAttribute(ctypes.Structure):
    _fields_ = (("id", c_int), ("padding", c_int), ("value", c_uint * 16))


class LaunchConfig(ctypes.Structure):
    _fields_ = (
        ("grid", c_uint * 3),
        ("block", c_uint * 3),
        ("shared_bytes", c_uint),
        ("stream", c_void_p),
        ("attributes", ctypes.POINTER(LaunchAttribute)),
        ("attribute_count", c_uint),
    )


def three(dims: Dims) -> tuple[int, ...]:
    return (*((dims,) if isinstance(dims, int) else dims), 1, 1)[:3]


def aligned_bytes(data: bytes, misalign: int = 0) -> ctypes.Array[ctypes.c_char]:
    """A copy of `data` in host memory, `misalign` bytes past a multiple of 128."""
    storage = bytearray(len(data) + 128 + misalign)
    start = -ctypes.addressof(ctypes.c_char.from_buffer(storage)) % 128 + misalign
    storage[start : start + len(data)] = data
    return (ctypes.c_char * len(data)).from_buffer(storage, start)


def argument_bytes(argument: Buffer | bytes | np.generic) -> bytes:
    if isinstance(argument, Buffer):
        return argument.address.to_bytes(8, "little")
    return argument.tobytes() if isinstance(argument, np.generic) else argument


@contextmanager
def captured_stderr() -> Iterator[list[str]]:
    """Collects what native code writes to file descriptor 2."""
    text: list[str] = []
    sys.stderr.flush()
    saved = os.dup(2)
    with tempfile.TemporaryFile() as file:
        os.dup2(file.fileno(), 2)
        try:
            yield text
        finally:
            os.dup2(saved, 2)
            os.close(saved)
            file.seek(0)
            text.append(file.read().decode(errors="replace"))


class Device:
    """Device 0 of a driver library. Any failure or stray error report raises."""

    def __init__(self, library: Path) -> None:
        self.library = ctypes.CDLL(str(library))
        self._pending_report = ""

    def call(self, name: str, *arguments: Any) -> None:
        with captured_stderr() as text:
            status = getattr(self.library, name)(*arguments)
        # A launch may explain a hazard and leave its status to the next sync.
        report, self._pending_report = self._pending_report + text[0], ""
        if status != 0:
            raise DriverError(name, status, report)
        if name.startswith("cuLaunchKernel"):
            self._pending_report = report
        elif ERROR_PREFIX in report:
            raise AssertionError(f"{name} succeeded after an error report:\n{report}")

    def query(self, name: str, *arguments: Any) -> int:
        """Calls a function whose first parameter receives an int."""
        value = c_int()
        self.call(name, byref(value), *arguments)
        return value.value

    def open(self) -> None:
        context = c_void_p()
        self.call("cuInit", 0)
        self.call("cuDevicePrimaryCtxRetain", byref(context), 0)
        self.call("cuCtxSetCurrent", context)

    def reset(self) -> None:
        """Drops all memory and modules, and a sticky error with them."""
        self._pending_report = ""
        self.call("cuDevicePrimaryCtxReset_v2", 0)
        self.open()

    def empty(self, shape: Dims, dtype: DTypeLike) -> Buffer:
        host = np.empty(shape, dtype)
        address = c_uint64()
        self.call("cuMemAlloc_v2", byref(address), c_size_t(host.nbytes))
        return Buffer(address.value, host.shape, host.dtype)

    def upload(self, array: NDArray[Any]) -> Buffer:
        buffer = self.empty(array.shape, array.dtype)
        self.call(
            "cuMemcpyHtoD_v2",
            c_uint64(buffer.address),
            array.tobytes(),
            c_size_t(array.nbytes),
        )
        return buffer

    def download(self, buffer: Buffer) -> NDArray[Any]:
        host = np.empty(buffer.shape, buffer.dtype)
        self.call(
            "cuMemcpyDtoH_v2",
            c_void_p(host.ctypes.data),
            c_uint64(buffer.address),
            c_size_t(host.nbytes),
        )
        return host

    def load(self, ptx: str, name: str) -> c_void_p:
        module, function = c_void_p(), c_void_p()
        self.call("cuModuleLoadData", byref(module), ptx.encode())
        self.call("cuModuleGetFunction", byref(function), module, name.encode())
        return function

    def tensor_map(
        self,
        address: int,
        dtype: int,
        sizes: Sequence[int],
        strides: Sequence[int],
        box: Sequence[int],
        *,
        steps: Sequence[int] | None = None,
        interleave: int = 0,
        swizzle: int = 0,
        promotion: int = 0,
        fill: int = 0,
        misalign: int = 0,
    ) -> bytes:
        """cuTensorMapEncodeTiled: innermost dimension first, strides in bytes."""
        tensor_map = aligned_bytes(bytes(128), misalign)
        self.call(
            "cuTensorMapEncodeTiled",
            tensor_map,
            int(dtype),
            len(sizes),
            c_void_p(address),
            (c_uint64 * 8)(*sizes),
            (c_uint64 * 8)(*strides),
            (c_uint * 8)(*box),
            (c_uint * 8)(*(steps or [1] * len(sizes))),
            interleave,
            swizzle,
            promotion,
            fill,
        )
        return bytes(tensor_map)

    def im2col_map(
        self,
        address: int,
        sizes: Sequence[int],
        lower: Sequence[int],
        upper: Sequence[int],
        *,
        channels: int,
        pixels: int,
        steps: Sequence[int] | None = None,
    ) -> bytes:
        """cuTensorMapEncodeIm2col for a dense image of 32-bit words, innermost dimension first."""
        tensor_map = aligned_bytes(bytes(128), 0)
        self.call(
            "cuTensorMapEncodeIm2col",
            tensor_map,
            int(MapType.UINT32),
            len(sizes),
            c_void_p(address),
            (c_uint64 * 8)(*sizes),
            (c_uint64 * 8)(*(4 * np.cumprod(sizes)).tolist()),
            (ctypes.c_int * 4)(*lower),
            (ctypes.c_int * 4)(*upper),
            channels,
            pixels,
            (c_uint * 8)(*(steps or [1] * len(sizes))),
            *[0] * 4,
        )
        return bytes(tensor_map)

    def launch(
        self,
        function: c_void_p,
        arguments: Sequence[Buffer | bytes | np.generic],
        *,
        grid: Dims = 1,
        block: Dims = 32,
        cluster: Dims | None = None,
        shared_bytes: int = 0,
        opt_in: bool = True,
        pdl: bool = False,
        stream: c_void_p | None = None,
    ) -> None:
        """Waits too, unless it is given a stream. Only a cluster or PDL takes cuLaunchKernelEx."""
        if opt_in and shared_bytes:
            self.call(
                "cuFuncSetAttribute",
                function,
                MAX_DYNAMIC_SHARED_SIZE_BYTES,
                shared_bytes,
            )
        values = [aligned_bytes(argument_bytes(a)) for a in arguments]
        pointers = (c_void_p * len(values))(*map(ctypes.addressof, values))
        attributes = []
        if cluster is not None:
            attributes += [(LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, 0, three(cluster))]
        if pdl:
            attributes += [(LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION, 0, (1,))]
        if not attributes:
            shape = (*three(grid), *three(block), shared_bytes)
            self.call("cuLaunchKernel", function, *map(c_uint, shape), stream, pointers, None)
        else:
            config = LaunchConfig(
                three(grid),
                three(block),
                shared_bytes,
                stream,
                (LaunchAttribute * len(attributes))(*(LaunchAttribute(*x) for x in attributes)),
                len(attributes),
            )
            self.call("cuLaunchKernelEx", byref(config), function, pointers, None)
        if stream is None:
            self.call("cuCtxSynchronize")

    def last_launch(self) -> dict[str, Any]:
        """The emulator's counters for the latest launch."""
        self.library.tcEmulatorStats.restype = ctypes.c_char_p
        return dict(json.loads(self.library.tcEmulatorStats())["launches"][-1])
