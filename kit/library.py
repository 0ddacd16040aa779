"""Compiled functions in this process, through the C interface of libtc.so."""

import ctypes
from collections.abc import Sequence
from ctypes import c_char_p, c_int, c_void_p
from pathlib import Path


class Function:
    """Lives until the process ends."""

    def __init__(self, build: Path, source: str, device: str, chip: str) -> None:
        self.library = ctypes.CDLL(str(build / "lib/libtc.so"))
        self.library.tcFunctionCreate.restype = c_void_p
        self.library.tcFunctionEnqueue.argtypes = (c_void_p, c_void_p, c_int, c_void_p)
        self.library.tcLastError.restype = c_char_p
        self.handle = self.library.tcFunctionCreate(source.encode(), device.encode(), chip.encode())
        if not self.handle:
            raise RuntimeError(self.library.tcLastError().decode())

    def enqueue(self, addresses: Sequence[int], stream: int = 0) -> None:
        """`addresses` are the arguments' and then the results', on the device."""
        buffers = (c_void_p * len(addresses))(*addresses)
        if self.library.tcFunctionEnqueue(self.handle, buffers, len(buffers), stream):
            raise RuntimeError(self.library.tcLastError().decode())
