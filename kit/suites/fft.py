"""The Fourier transforms that the kit times, and what their results must be."""

import math
from dataclasses import dataclass
from types import ModuleType
from typing import Any

from support import sources

from .problem import Operand, Problem

WIDTHS = range(6000, 14001, 1000)
STRIPS = (4, 8, 16)
KINDS = {
    "registers": "tensor_cores = false",
    "Tensor Cores": "tensor_cores = true",
    "TMA": "stages = 2",
}
ACCURACY = {"f32": 6e-7, "f16": 1e-3}
NAMES = {"f32": "complex64", "f16": "half"}


@dataclass(frozen=True)
class Transform(Problem):
    """A forward complex transform along every dimension but the first."""

    shape: tuple[int, ...]
    part: str = "f32"
    strips: tuple[int, ...] = ()

    @property
    def axes(self) -> tuple[int, ...]:
        return tuple(range(1, len(self.shape)))

    @property
    def source(self) -> str:
        return sources.fft(self.shape, self.part, self.axes)

    @property
    def variants(self) -> dict[str, str]:
        fields = {**KINDS, **{f"strip {strip}": f"strip = {strip}" for strip in self.strips}}
        return {
            name: sources.fft(self.shape, self.part, self.axes, f"schedule = #tc.schedule<{field}>")
            for name, field in fields.items()
        }

    @property
    def arguments(self) -> list[Operand]:
        return [self.result]

    @property
    def result(self) -> Operand:
        return Operand(self.shape, self.part, is_complex=True)

    @property
    def flops(self) -> float:
        return 5 * math.prod(self.shape) * math.log2(math.prod(self.shape[1:]))

    @property
    def group(self) -> str:
        return f"{NAMES[self.part]}, batch {self.shape[0] if self.shape[0] <= 32 else 'of 1 GB'}"

    @property
    def passes(self) -> int:
        return len(self.axes)

    def is_close(self, result: Any, arguments: list[Any], library: ModuleType) -> bool:
        actual, x = (parts[..., 0] + 1j * parts[..., 1] for parts in (result, *arguments))
        exact = library.fft.fftn(x, None, self.axes)
        # The bound of `tc-run --check`.
        return bool((abs(actual - exact) <= 4 * ACCURACY[self.part] * abs(exact).max()).all())


def fft2d(tiny: bool) -> list[Transform]:
    # The widest and the narrowest come first, in case the time runs out.
    rows, widths = (64, [120]) if tiny else (2048, [WIDTHS[-1], *WIDTHS[:-1]])
    return [
        Transform("fft2d", f"{NAMES[part]} {n}", (1, rows, n), part, STRIPS)
        for n in widths
        for part in NAMES
    ]


def fft1d(tiny: bool) -> list[Transform]:
    lengths = [6000] if tiny else [*(2**k for k in range(10, 17)), *WIDTHS]
    return [
        # A strip of rows must fit a block's shared memory.
        Transform(
            "fft1d", f"{batch} x {n}", (batch, n), strips=tuple(s for s in STRIPS if s * n <= 2**14)
        )
        for n in lengths
        for batch in ((3,) if tiny else (2**27 // n, 32))
    ]
