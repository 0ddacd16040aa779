"""Compiled functions in this process, through the C interface of libtc.so."""

import ctypes
from collections.abc import Sequence
from ctypes import c_char_p, c_int, c_int64, c_void_p
from pathlib import Path


class Tensor(ctypes.Structure):
    """TcTensor."""

    _fields_ = (("data", c_void_p), ("sizes", c_int64 * 8))


def describe(tensors: Sequence[tuple[int, Sequence[int]]]) -> "ctypes.Array[Tensor]":
    """From the address and the shape of each argument, and then of each result."""
    return (Tensor * len(tensors))(*(Tensor(address, tuple(shape)) for address, shape in tensors))


class Function:
    """Lives until the process ends."""

    def __init__(self, build: Path, source: str, device: str, chip: str) -> None:
        self.library = library = ctypes.CDLL(str(build / "lib/libtc.so"))
        library.tcFunctionCreate.restype = c_void_p
        library.tcFunctionQuery.restype = c_int64
        common = (c_void_p, c_void_p, c_int)
        library.tcFunctionQuery.argtypes = common
        library.tcFunctionEnqueue.argtypes = (*common, c_void_p, c_int64, c_void_p)
        library.tcLastError.restype = c_char_p
        self.handle = library.tcFunctionCreate(source.encode(), device.encode(), chip.encode())
        if not self.handle:
            raise self.error()

    def error(self) -> RuntimeError:
        return RuntimeError(self.library.tcLastError().decode())

    def query(self, tensors: "ctypes.Array[Tensor]") -> int:
        """Writes the results' sizes, and gives the bytes of workspace that a call needs."""
        size: int = self.library.tcFunctionQuery(self.handle, tensors, len(tensors))
        if size < 0:
            raise self.error()
        return size

    def enqueue(
        self, tensors: "ctypes.Array[Tensor]", workspace: tuple[int, int] = (0, 0), stream: int = 0
    ) -> None:
        """`workspace` is an address and a size."""
        if self.library.tcFunctionEnqueue(self.handle, tensors, len(tensors), *workspace, stream):
            raise self.error()
