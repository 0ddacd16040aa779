"""The GEMMs that the kit times, and what their results must be."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from types import ModuleType
from typing import Any

from support import sources

from .problem import Operand, Problem, rows_are_close


@dataclass(frozen=True)
class Format:
    element: str
    result: str
    relative: float
    """The rounding of a result."""
    absolute: float
    """The error of a sum whose standard deviation is 1."""
    attributes: str = ""


FORMATS = {
    "bf16": Format("bf16", "bf16", 2**-7, 1e-3),
    "fp8": Format("f8E4M3FN", "bf16", 2**-7, 5e-2),
    "int8": Format("i8", "i32", 0, 0),
    "tf32": Format("f32", "f32", 2**-9, 1e-2, ', precision = "tf32"'),
}

LAYERS = {
    "bias_gelu": sources.bias_gelu,
    "swiglu": sources.swiglu,
    "residual": sources.residual,
}


def gelu(x: Any, library: ModuleType) -> Any:
    erf = getattr(library, "erf", None) or library.vectorize(math.erf)
    return x * (1 + erf(x / math.sqrt(2))) / 2


@dataclass(frozen=True)
class Gemm(Problem):
    m: int
    n: int
    k: int
    kind: str = "linear"
    """One of LAYERS, or "linear" for A·Bᵀ, or "nn" for A·B."""
    format_name: str = "bf16"
    schedule: str = ""
    """Any fields of #tc.schedule that are given."""

    @property
    def format(self) -> Format:
        return FORMATS[self.format_name]

    @property
    def source(self) -> str:
        sizes, form = (self.m, self.n, self.k), self.format
        if self.kind in LAYERS:
            return LAYERS[self.kind](*sizes, self.schedule)
        attributes = "transpose_b" + form.attributes if self.kind == "linear" else ""
        attributes = sources.with_schedule(attributes, self.schedule)
        return sources.matmul(*sizes, form.element, form.result, attributes)

    @property
    def variants(self) -> dict[str, str]:
        """Short calls show what it gains that a kernel starts before the last one ends."""
        if (self.suite, self.m, self.kind) != ("decoder", 16, "linear"):
            return {}
        return {"late launch": replace(self, schedule="early_launch = false").source}

    @property
    def arguments(self) -> list[Operand]:
        m, n, k, element = self.m, self.n, self.k, self.format.element
        # Integers take most of their range. Weights keep a layer's accumulators near 1.
        scale = 32 if self.format_name == "int8" else 1
        shape = (k, n) if self.kind == "nn" else (n, k)
        weights = Operand(shape, element, scale * self.deviation / k**0.5)
        more = {
            "bias_gelu": [Operand((n,), element)],
            "swiglu": [weights],
            "residual": [Operand((m, n), element)],
        }
        return [Operand((m, k), element, scale), weights, *more.get(self.kind, [])]

    @property
    def result(self) -> Operand:
        return Operand((self.m, self.n), self.format.result)

    def needs_peer(self, name: str) -> bool:
        return name != "_int_mm" or self.format_name == "int8"

    @property
    def ceiling(self) -> str:
        return self.format_name

    @property
    def group(self) -> str:
        return self.format_name

    @property
    def deviation(self) -> float:
        """That of a sum of floats."""
        return 1 if self.kind in LAYERS else math.sqrt(self.k)

    @property
    def gemms(self) -> int:
        return 2 if self.kind == "swiglu" else 1

    @property
    def flops(self) -> int:
        return 2 * self.gemms * self.m * self.n * self.k

    def is_close(self, result: Any, arguments: list[Any], library: ModuleType) -> bool:
        a, b, third = arguments[0], arguments[1], arguments[-1]
        exact = a @ (b if self.kind == "nn" else b.T)
        if self.kind == "bias_gelu":
            exact = gelu(exact + third, library)
        elif self.kind == "swiglu":
            exact *= (a @ third.T) / (1 + math.e**-exact)
        elif self.kind == "residual":
            exact += third
        relative, absolute = self.format.relative, self.format.absolute
        if self.kind in LAYERS:
            # PyTorch rounds to bf16 after each op.
            relative, absolute = 2**-5, 2**-6
        bound = relative * abs(exact) + absolute * self.deviation
        return bool((abs(result - exact) <= bound).all())


@dataclass(frozen=True)
class Strassen(Gemm):
    @property
    def source(self) -> str:
        attributes = 'transpose_b, algorithm = "strassen"'
        return sources.matmul(self.m, self.n, self.k, attributes=attributes)

    @property
    def variants(self) -> dict[str, str]:
        return {"no Strassen": super().source}

    def is_close(self, result: Any, arguments: list[Any], library: ModuleType) -> bool:
        # Its sums of operands are rounded to bf16, so no element has a bound of its own size.
        return rows_are_close(result, arguments[0] @ arguments[1].T, 2**-6)


def strassen(tiny: bool) -> list[Strassen]:
    n = 256 if tiny else 16384
    return [Strassen("strassen", f"bf16 {n}", n, n, n)]


def square(tiny: bool) -> list[Gemm]:
    # B is transposed, since that is the one layout that cuBLAS has in every format.
    sizes = {"bf16": (1024, 2048, 3072, 4096, 6144, 8192)}
    return [
        Gemm("square", f"{name} {n}", n, n, n, format_name=name)
        for name in FORMATS
        for n in ((256,) if tiny else sizes.get(name, (4096, 8192)))
    ]


def largest_first(squares: Sequence[Gemm]) -> list[Gemm]:
    return sorted(squares, key=lambda each: -each.m)


def vocabulary(tiny: bool) -> list[Gemm]:
    """The logits, and the gradient that comes back through them."""
    models = [(136, 331, 64)] if tiny else [(5120, 33708, 1024), (2048, 50257, 768)]
    problems = []
    for tokens, words, hidden in models:
        both = (words, -(-words // 8) * 8)
        problems += [Gemm("vocabulary", f"{v} as N", tokens, v, hidden) for v in both]
        problems += [Gemm("vocabulary", f"{v} as K", tokens, hidden, v, "nn") for v in both]
    return problems


def decoder(suite: str, tiny: bool) -> list[Gemm]:
    """The sizes that matter most come first."""
    return [
        Gemm(suite, f"{tokens} x {h} {name}", tokens, wide * h, deep * h, kind)
        for h in ((64,) if tiny else (4096, 768, 8192))
        for tokens in ((16, 1) if tiny else (2048, 16, 8192, 128, 1))
        for name, wide, deep, kind in [
            ("GELU", 4, 1, "bias_gelu"),
            ("SwiGLU", 4, 1, "swiglu"),
            ("residual", 1, 4, "residual"),
            ("to 3h", 3, 1, "linear"),
            ("to h", 1, 1, "linear"),
        ]
    ]
