"""GEMMs and convolutions under each kind of schedule, and kernels that overlap."""

from dataclasses import replace

from support import sources
from support.conv_sources import square

from ..suites import overlap
from . import small_programs
from .case import Case, family

RAGGED = (392, 520, 456)
PINGPONG = "warps = [4, 1], pingpong = true"
SWAP = "warps = [1, 4], swap = true"


def on_hopper(case: Case, sanitize: bool = False) -> Case:
    return replace(case, chips=("sm_90a",), sanitize=sanitize)


def gemm(fields: str, sizes: tuple[int, int, int] = RAGGED) -> Case:
    """With a residual, which the split-K partials must add only once."""
    return Case(f"residual, {fields}", sources.residual(*sizes, fields))


def convolution(fields: str) -> Case:
    source = square(3, 14, 128, 136, 3).source(more=sources.with_schedule("", fields))
    return Case(f"conv, {fields}", source)


def schedule_cases(tiny: bool) -> list[Case]:
    # Each ping-pong consumer warpgroup takes several tiles, and some blocks an odd number.
    many = gemm(f"tile = [64, 32, 64], {PINGPONG}", (328 if tiny else 2056, 808, 136))
    gated = sources.swiglu(13, 520, 456, f"tile = [16, 64, 64], {SWAP}, split = 2")
    mixed = overlap.different_kernels(128, 512 if tiny else 8192)
    return [
        *family(
            "ping-pong",
            on_hopper(gemm(f"tile = [64, 256, 64], {PINGPONG}, cluster = [2, 1]"), sanitize=True),
            on_hopper(many),
            on_hopper(convolution(f"tile = [64, 144, 64], {PINGPONG}")),
        ),
        *family(
            "swapped operands",
            on_hopper(gemm(f"tile = [8, 64, 64], {SWAP}", (1, 520, 456))),
            on_hopper(gemm(f"tile = [32, 128, 64], {SWAP}", (29, 520, 456)), sanitize=True),
            on_hopper(Case("SwiGLU, swapped and split", gated, whole=False)),
        ),
        *family(
            "split-K",
            # On sm_90a a cluster adds up to 8 partials. Otherwise a second launch does.
            replace(gemm("tile = [64, 64, 64], split = 3", (136, 200, 456)), sanitize=True),
            gemm("tile = [64, 64, 32], split = 12", (72, 136, 1000)),
            convolution("tile = [128, 64, 32], split = 4"),
            replace(gemm("tile = [128, 128, 32], split = 2, tail = 1"), sanitize=True),
            on_hopper(gemm(f"tile = [64, 128, 64], {PINGPONG}, split = 4, tail = 2")),
        ),
        *family(
            "dependent launches",
            on_hopper(Case("dependent launches of different kernels", mixed), sanitize=True),
            on_hopper(Case("dependent launches", small_programs.chain(8, True)), sanitize=True),
            on_hopper(Case("dependent launches, off", small_programs.chain(8, False))),
        ),
    ]
