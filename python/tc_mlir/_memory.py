"""Where an array's elements are, and views of them that move nothing."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._dtypes import DType, from_dlpack

Shape = tuple[int, ...]
Description = tuple[int, tuple[int, int], tuple[int, int, int], Shape, Shape, int]

# DLPack's device types.
CPU, CUDA, PINNED, MANAGED = 1, 2, 3, 13


def dense_strides(shape: Shape, order: Sequence[int] | None = None) -> Shape:
    """`order` lists the dimensions from the outermost to the innermost."""
    strides, stride = [0] * len(shape), 1
    for dim in reversed(range(len(shape)) if order is None else order):
        strides[dim] = stride
        stride *= max(shape[dim], 1)
    return tuple(strides)


@dataclass(frozen=True)
class Memory:
    address: int
    device: tuple[int, int]
    dtype: DType
    shape: Shape
    strides: Shape
    """In elements."""
    read_only: bool = False
    slot: int = 0
    """Which of a call's arrays this is a view of."""

    @staticmethod
    def from_dlpack(description: Description, slot: int = 0) -> Memory:
        address, device, dtype, shape, strides, read_only = description
        if device[0] not in (CPU, CUDA, PINNED, MANAGED):
            raise ValueError(f"an array is on a device of DLPack type {device[0]}, not CPU or CUDA")
        memory = Memory(address, device, from_dlpack(dtype), shape, strides, bool(read_only), slot)
        if memory.is_on_gpu and address % memory.dtype.itemsize:
            raise ValueError(f"an array of {memory.dtype} has the misaligned address {address:#x}")
        return memory

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    @property
    def is_on_gpu(self) -> bool:
        return self.device[0] in (CUDA, MANAGED)

    @property
    def order(self) -> Shape:
        """The dimensions from the outermost to the innermost."""
        moving = [dim for dim in range(self.rank) if self.shape[dim] > 1 and self.strides[dim]]
        by_stride = iter(sorted(moving, key=lambda dim: -abs(self.strides[dim])))
        return tuple(next(by_stride) if dim in moving else dim for dim in range(self.rank))

    @property
    def is_dense_and_aligned(self) -> bool:
        """Whether a compiled function takes it as it is: dense, row-major and aligned."""
        dense = replace(self, strides=dense_strides(self.shape))
        return self.size == 0 or (self.address % 16 == 0 and self.is_same_as(dense))

    def permute(self, order: Sequence[int]) -> Memory:
        shape = tuple(self.shape[dim] for dim in order)
        return replace(self, shape=shape, strides=tuple(self.strides[dim] for dim in order))

    def unsqueeze(self, dim: int) -> Memory:
        dim %= self.rank + 1
        shape = (*self.shape[:dim], 1, *self.shape[dim:])
        return replace(self, shape=shape, strides=(*self.strides[:dim], 0, *self.strides[dim:]))

    def crop(self, shape: Shape) -> Memory:
        return replace(self, shape=tuple(map(min, self.shape, shape)))

    def broadcast_to(self, shape: Shape) -> Memory:
        kept = (
            0 if size == 1 else step for size, step in zip(self.shape, self.strides, strict=True)
        )
        return replace(self, shape=shape, strides=(*[0] * (len(shape) - self.rank), *kept))

    def without_repeats(self) -> Memory:
        """With a size of 1 for each dimension that is broadcast."""
        return self.crop(
            tuple(n if step else 1 for n, step in zip(self.shape, self.strides, strict=True))
        )

    def merge_leading(self, count: int) -> Memory | None:
        """With the first `count` dimensions as one, if they are evenly spaced."""
        size, stride = 1, 0
        for dim in reversed(range(count)):
            if size == 1:
                stride = self.strides[dim]
            elif self.shape[dim] != 1 and self.strides[dim] != size * stride:
                return None
            size *= self.shape[dim]
        shape = (size, *self.shape[count:])
        return replace(self, shape=shape, strides=(stride, *self.strides[count:]))

    def is_same_as(self, other: Memory) -> bool:
        """Whether each element has the same bytes in both."""
        return (
            (self.address, self.shape) == (other.address, other.shape)
            and self.dtype.itemsize == other.dtype.itemsize
            and all(
                size == 1 or ours == theirs
                for size, ours, theirs in zip(self.shape, self.strides, other.strides, strict=True)
            )
        )

    @property
    def span(self) -> range:
        """The addresses from its lowest byte to its highest."""
        dims = zip(self.shape, self.strides, strict=True)
        reaches = [(size - 1) * stride * self.dtype.itemsize for size, stride in dims]
        begin = self.address + sum(reach for reach in reaches if reach < 0)
        return range(begin, begin + sum(map(abs, reaches)) + self.dtype.itemsize)

    def overlaps(self, other: Memory) -> bool:
        """Exact, unless the strides make that too hard to decide."""
        if self.address == 0 or other.address == 0:
            return False
        max_work: Any = 100_000
        try:
            return bool(np.shares_memory(self.as_numpy(), other.as_numpy(), max_work))
        except np.exceptions.TooHardError:
            return True

    def check_writable(self) -> None:
        if self.read_only:
            raise ValueError("out is read-only")
        reach = 0
        for dim in reversed(self.order):
            if self.size and self.shape[dim] > 1 and abs(self.strides[dim]) <= reach:
                raise ValueError(f"out may overlap itself, having the strides {self.strides}")
            reach += (self.shape[dim] - 1) * abs(self.strides[dim])

    def as_numpy(self) -> NDArray[Any]:
        """The same bytes as opaque elements. Those of a GPU must not be touched."""
        size = self.dtype.itemsize
        typestr = f"u{size}" if size <= 8 else f"V{size}"
        if self.size == 0:
            return np.empty(self.shape, typestr)
        interface = {
            "version": 3,
            "data": (self.address, self.read_only),
            "typestr": np.dtype(typestr).str,
            "shape": self.shape,
            "strides": tuple(stride * size for stride in self.strides),
        }
        return np.asarray(SimpleNamespace(__array_interface__=interface))
