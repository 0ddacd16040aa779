"""Arrays of TC's own, which carry host arrays and those of unknown frameworks through a call."""

from __future__ import annotations

import heapq
from collections import defaultdict
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from . import _native
from ._capi import Device, finalize, get_device
from ._memory import CPU, CUDA, Memory, Shape, dense_strides

LEGACY_STREAM = 1
"""DLPack's name for the default stream, on which all work on these arrays runs."""


class Pool:
    """A caching allocator, as PyTorch has for its GPU tensors: like calls get like addresses."""

    def __init__(self, device: Device) -> None:
        self._device, self._all = device, list[int]()
        self._free = defaultdict[int, list[int]](list)
        finalize(self, _free_all, device, self._all)

    def take(self, size: int) -> int:
        try:
            return heapq.heappop(self._free[_round_up(size)])
        except IndexError:
            address = self._device.allocate(_round_up(size))
            self._all.append(address)
            return address

    def give_back(self, address: int, size: int) -> None:
        heapq.heappush(self._free[_round_up(size)], address)


def _round_up(size: int) -> int:
    return 1 << (size - 1).bit_length()


def _free_all(device: Device, addresses: list[int]) -> None:
    for address in addresses:
        device.free(address)


current_pool: ContextVar[Pool | None] = ContextVar("pool", default=None)
"""Where new arrays get their memory, if not from the driver."""


@dataclass(frozen=True, eq=False)
class Array:
    """Memory that any framework can take by its `from_dlpack`."""

    memory: Memory
    owner: object = None

    @staticmethod
    def empty(like: Memory, device: Device) -> Array:
        """On a device, with the strides of `like`, which leave no gaps."""
        size, pool = like.without_repeats().nbytes, current_pool.get()
        address = pool.take(size) if pool else device.allocate(size)
        where = (CUDA, device.ordinal)
        array = Array(Memory(address, where, like.dtype, like.shape, like.strides))
        if pool:
            finalize(array, pool.give_back, address, size)
        else:
            finalize(array, device.free, address)
        return array

    @property
    def shape(self) -> Shape:
        return self.memory.shape

    def upload(self, device: Device) -> Array:
        """A copy without gaps or repeats, and with the dimensions in the same order."""
        stored, order = self.memory.without_repeats(), self.memory.order
        packed = np.asarray(stored.as_numpy().transpose(order), order="C")
        layout = replace(stored, strides=dense_strides(stored.shape, order))
        array = Array.empty(layout.broadcast_to(self.shape), device)
        device.upload(array.memory.address, packed.ctypes.data, packed.nbytes)
        return array

    def download(self) -> Array:
        """Of an array without gaps."""
        buffer = np.empty(self.memory.nbytes, np.uint8)
        device = get_device(self.memory.device[1])
        device.download(buffer.ctypes.data, self.memory.address, buffer.nbytes)
        return Array(replace(self.memory, address=buffer.ctypes.data, device=(CPU, 0)), buffer)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self.memory.device

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        memory = self.memory
        if copy or (dl_device and tuple(dl_device) != memory.device):
            raise BufferError("this array can only be shared where it is")
        if memory.is_on_gpu and stream not in (None, -1, LEGACY_STREAM):
            get_device(memory.device[1]).hand_over(stream)
        dtype = (memory.dtype.code, memory.dtype.bits, 1)
        dims = tuple(zip(memory.shape, memory.strides, strict=True))
        versioned = max_version is not None and max_version[0] >= 1
        return _native.to_capsule(self, memory.address, memory.device, dtype, dims, versioned)
