"""FlashAttention in Triton, which checks the emulator and is compared with our machine code."""

# mypy: disallow-untyped-decorators=False

import math

import numpy as np
import triton
import triton.language as tl

from .driver import Device
from .programs import Array
from .triton_launch import Described, Kernel, descriptor, pointer


@triton.jit
def load_rows(
    source: tl.tensor, first: tl.tensor, rows: tl.constexpr, depth: tl.constexpr, tma: tl.constexpr
) -> tl.tensor:
    if tma:
        tile = source.load([first, 0])
    else:
        tile = tl.load(source + (first + tl.arange(0, rows))[:, None] * depth + tl.arange(0, depth))
    return tile


@triton.jit
def add_keys(
    scores: tl.tensor,
    values: tl.tensor,
    top: tl.tensor,
    total: tl.tensor,
    acc: tl.tensor,
    factor: tl.tensor,
) -> tl.tensor:
    """One step of the online softmax. `top` is the row maximum times `factor`."""
    higher = tl.maximum(top, tl.max(scores, 1) * factor)
    weights = tl.exp2(scores * factor - higher[:, None])
    decay = tl.exp2(top - higher)
    total = total * decay + tl.sum(weights, 1)
    return higher, total, tl.dot(weights.to(values.dtype), values, acc * decay[:, None])


@triton.jit
def flash_attention(
    q: tl.tensor,
    k: tl.tensor,
    v: tl.tensor,
    out: tl.tensor,
    length: tl.tensor,
    factor: tl.tensor,
    height: tl.constexpr,
    width: tl.constexpr,
    depth: tl.constexpr,
    causal: tl.constexpr,
    tma: tl.constexpr,
) -> None:
    """The heads lie one below the other, and `factor` is the scale times log2(e)."""
    head, first = tl.program_id(1) * length, tl.program_id(0) * height
    queries = load_rows(q, head + first, height, depth, tma)
    top = tl.full((height,), -float("inf"), tl.float32)
    total = tl.zeros((height,), tl.float32)
    acc = tl.zeros((height, depth), tl.float32)
    for start in range(0, first if causal else length, width):
        scores = tl.dot(queries, load_rows(k, head + start, width, depth, tma).T)
        values = load_rows(v, head + start, width, depth, tma)
        top, total, acc = add_keys(scores, values, top, total, acc, factor)
    rows = first + tl.arange(0, height)[:, None]
    if causal:
        for start in range(first, first + height, width):
            scores = tl.dot(queries, load_rows(k, head + start, width, depth, tma).T)
            scores = tl.where(start + tl.arange(0, width) <= rows, scores, -float("inf"))
            values = load_rows(v, head + start, width, depth, tma)
            top, total, acc = add_keys(scores, values, top, total, acc, factor)
    result = (acc / total[:, None]).to(queries.dtype)
    if tma:
        out.store([head + first, 0], result)
    else:
        tl.store(out + (head + rows) * depth + tl.arange(0, depth), result)


class FlashAttention(Kernel):
    """It takes TMA descriptors on sm_90a, and pointers on other chips."""

    HEIGHT, DEPTH, WARPS = 128, 128, 8

    def __init__(self, chip: str, element: str, causal: bool) -> None:
        self.tma = chip == "sm_90a"
        self.width = 128 if self.tma else 64
        sides = self.HEIGHT, self.width, self.width, self.HEIGHT
        tensors = [
            descriptor(element, (side, self.DEPTH)) if self.tma else pointer(element)
            for side in sides
        ]
        super().__init__(
            flash_attention,
            chip,
            [*tensors, "i32", "fp32"],
            ragged=("factor",),
            warps=self.WARPS,
            height=self.HEIGHT,
            width=self.width,
            depth=self.DEPTH,
            causal=causal,
            tma=self.tma,
        )

    def attend(self, device: Device, q: Array, k: Array, v: Array) -> Array:
        """Each is heads x length x DEPTH, and the length is a multiple of HEIGHT."""
        heads, length, _ = q.shape
        buffers = [device.upload(x.reshape(-1, self.DEPTH)) for x in (q, k, v)]
        buffers.append(device.empty((heads * length, self.DEPTH), q.dtype))
        tensors = [Described(buffer) if self.tma else buffer for buffer in buffers]
        factor = np.float32(math.log2(math.e) / math.sqrt(self.DEPTH))
        self.run(device, (length // self.HEIGHT, heads), *tensors, length, factor)
        return device.download(buffers[-1]).reshape(q.shape)
