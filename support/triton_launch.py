"""Compiles a Triton kernel without a GPU, and launches it as Triton's driver does."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import triton
from triton.backends.compiler import GPUTarget
from triton.backends.nvidia.driver import TMA_DTYPE_DEVICE_TO_HOST, TMA_TF32
from triton.compiler import ASTSource
from triton.experimental.gluon import GluonASTSource

from .driver import Buffer, Device, Dims
from .paths import BUILD

TYPES = {
    "f16": "fp16",
    "bf16": "bf16",
    "tf32": "fp32",
    "f32": "fp32",
    "f64": "fp64",
    "e4m3": "fp8e4nv",
    "e5m2": "fp8e5",
    "s8": "i8",
    "s32": "i32",
}


def pointer(element: str) -> str:
    return "*" + TYPES[element]


def descriptor(element: str, box: Sequence[int], layout: object = None) -> str:
    suffix = f",{layout!r}" if layout else ""
    return f"tensordesc<{TYPES[element]}{list(box)}{suffix}>"


@dataclass
class Described:
    """A dense buffer passed as a tensor descriptor."""

    buffer: Buffer
    rounds_to_tf32: bool = False


class Kernel:
    """`types` are those of the run-time parameters, in order.

    Pointers are multiples of 16, and so are integers unless `ragged` names them.
    """

    def __init__(
        self,
        function: Any,
        chip: str,
        types: Sequence[str],
        *,
        ragged: Collection[str] = (),
        warps: int = 4,
        stages: int = 3,
        **constants: object,
    ) -> None:
        names = [name for name in function.arg_names if name not in constants]
        signature = dict(zip(names, types, strict=True))
        hints = {
            (function.arg_names.index(name),): [["tt.divisibility", 16]]
            for name, kind in signature.items()
            if name not in ragged and not kind.startswith("tensordesc")
        }
        signature |= dict.fromkeys(constants, "constexpr")
        source = GluonASTSource if function.is_gluon() else ASTSource
        capability = int(chip.removeprefix("sm_").rstrip("a"))
        # Triton keys its cache by the source, the options and its own version.
        with triton.knobs.cache.scope():
            triton.knobs.cache.dir = str(BUILD / "conformance" / "triton")
            compiled = triton.compile(
                source(function, signature, constants, hints),
                target=GPUTarget("cuda", capability, 32),
                options={"num_warps": warps, "num_stages": stages, "enable_fp_fusion": True},
            )
        self.ptx, self.cubin = compiled.asm["ptx"], compiled.asm["cubin"]
        self.metadata = compiled.metadata

    def run(self, device: Device, grid: Dims, *arguments: Any) -> None:
        maps = iter(self.metadata.tensordesc_meta or ())
        values: list[Any] = []
        for argument in arguments:
            if isinstance(argument, Described):
                values += expand_descriptor(device, argument, next(maps))
            else:
                is_int = isinstance(argument, int)
                values.append(np.int32(argument) if is_int else argument)
        # Every kernel ends with two scratch pointers, which these do not use.
        assert self.metadata.global_scratch_size == 0
        device.launch(
            device.load(self.ptx, self.metadata.name),
            [*values, np.uint64(0), np.uint64(0)],
            grid=grid,
            block=32 * self.metadata.num_warps,
            shared_bytes=self.metadata.shared,
            pdl="griddepcontrol.wait" in self.ptx,
        )


def expand_descriptor(device: Device, described: Described, plan: dict[str, Any]) -> list[Any]:
    """The tensor map that the compiler planned, then the shape and the strides."""
    buffer = described.buffer
    shape, size = buffer.shape, buffer.dtype.itemsize
    strides = [int(np.prod(shape[i + 1 :])) for i in range(len(shape))]
    tensor_map = bytearray(
        device.tensor_map(
            buffer.address,
            TMA_DTYPE_DEVICE_TO_HOST[TMA_TF32 if described.rounds_to_tf32 else plan["elem_type"]],
            shape[::-1],
            [stride * size for stride in strides[-2::-1]],
            plan["block_size"][::-1],
            swizzle=plan["swizzle"],
            promotion=2,
        )
    )
    # Triton works round a fault of older drivers by editing the opaque map.
    is_small = shape[0] * strides[0] * size < 128 * 1024
    if is_small and device.query("cuDriverGetVersion") <= 13010:
        tensor_map[10] &= ~(1 << 5)
    return [bytes(tensor_map), *map(np.int32, shape), *map(np.int64, strides)]
