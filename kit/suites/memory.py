"""The problems that device memory bounds: elementwise ops, transposes, softmax and norms."""

import math
from abc import abstractmethod
from dataclasses import dataclass
from types import ModuleType
from typing import Any

from support import row_sources

from .matmul import gelu
from .problem import Operand, Problem

ROUNDING = {"f16": (2**-10, 2**-24), "bf16": (2**-7, 0.0), "f32": (2**-18, 0.0)}
"""A relative and an absolute error that a result may have, which cover its rounding."""


@dataclass(frozen=True)
class Streamed(Problem):
    shape: tuple[int, ...]
    element: str

    @property
    def arguments(self) -> list[Operand]:
        return [Operand(self.shape, self.element)]

    @property
    def result(self) -> Operand:
        return Operand(self.shape, self.element)

    @property
    def flops(self) -> int:
        """One for each element, since arithmetic is not the limit."""
        return math.prod(self.shape)

    @abstractmethod
    def exact(self, arguments: list[Any], library: ModuleType) -> Any: ...

    def allowance(self, exact: Any) -> Any:
        relative, absolute = ROUNDING[self.element]
        # Terms near 1 may cancel, and leave the rounding errors of f32.
        return relative * abs(exact) + absolute + 2**-18

    def is_close(self, result: Any, arguments: list[Any], library: ModuleType) -> bool:
        exact = self.exact(arguments, library)
        return bool((abs(result - exact) <= self.allowance(exact)).all())


@dataclass(frozen=True)
class Elementwise(Streamed):
    kind: str

    @property
    def source(self) -> str:
        return row_sources.elementwise(self.kind, [x.shape for x in self.arguments], self.element)

    @property
    def arguments(self) -> list[Operand]:
        second = self.shape[-1:] if self.kind == "bias_gelu" else self.shape
        return [self.result, Operand(second, self.element)]

    def exact(self, arguments: list[Any], library: ModuleType) -> Any:
        x, y = arguments
        if self.kind == "swiglu":
            return x / (1 + library.exp(-x)) * y
        return gelu(x + y, library) if self.kind == "bias_gelu" else x + y


@dataclass(frozen=True)
class Transpose(Streamed):
    """Swaps the last two dimensions."""

    @property
    def source(self) -> str:
        return row_sources.transpose(self.shape, self.element)

    @property
    def arguments(self) -> list[Operand]:
        return [Operand(self.shape, self.element, deviation=40)]

    @property
    def result(self) -> Operand:
        *batches, rows, columns = self.shape
        return Operand((*batches, columns, rows), self.element)

    def exact(self, arguments: list[Any], library: ModuleType) -> Any:
        return arguments[0].swapaxes(-1, -2)

    def allowance(self, exact: Any) -> float:
        return 0


@dataclass(frozen=True)
class Softmax(Streamed):
    is_log: bool = False

    @property
    def source(self) -> str:
        build = row_sources.log_softmax if self.is_log else row_sources.softmax
        return build(self.shape, self.element)

    def exact(self, arguments: list[Any], library: ModuleType) -> Any:
        # Normal values are far too small to overflow f64.
        [x] = arguments
        logarithms = x - library.log(library.exp(x).sum(-1))[..., None]
        return logarithms if self.is_log else library.exp(logarithms)

    def allowance(self, exact: Any) -> Any:
        # Nothing cancels, and the shares of a long row are tiny.
        relative, absolute = ROUNDING[self.element]
        return relative * abs(exact) + absolute


@dataclass(frozen=True)
class Norm(Streamed):
    is_centred: bool
    """A layer norm has a mean and a bias, and an RMS norm has neither."""

    @property
    def source(self) -> str:
        return row_sources.norm(self.shape, self.element, self.is_centred)

    @property
    def arguments(self) -> list[Operand]:
        return [self.result, *[Operand(self.shape[-1:], self.element)] * (1 + self.is_centred)]

    def exact(self, arguments: list[Any], library: ModuleType) -> Any:
        x, gain, *bias = arguments
        x = x - x.mean(-1)[..., None] if self.is_centred else x
        return x / ((x * x).mean(-1)[..., None] + row_sources.EPSILON) ** 0.5 * gain + sum(bias)


def label(shape: tuple[int, ...], element: str) -> str:
    return f"{element} {'x'.join(map(str, shape))}"


# Each full-size problem moves at least 100 MB, so that its launch hardly counts.


def elementwise(tiny: bool) -> list[Elementwise]:
    forms = [("add", 4096, "bf16"), ("bias_gelu", 16384, "bf16"), ("swiglu", 14336, "bf16")]
    return [
        Elementwise("elementwise", f"{kind} {label(shape, element)}", shape, element, kind)
        for kind, width, element in [*forms, ("add", 4096, "f32")]
        for shape in [(5, 200) if tiny else (8192, width)]
    ]


def transpose(tiny: bool) -> list[Transpose]:
    matrices = [((8192, 4096), "f16"), ((8192, 4096), "f32"), ((16384, 8192), "i8")]
    # NCHW to NHWC and back, and the keys of attention.
    batches = [(shape, "f16") for shape in [(256, 64, 3136), (256, 3136, 64), (128, 2048, 128)]]
    return [
        Transpose("transpose", label(shape, element), shape, element)
        for shape, element in (
            [((2, 72, 40), "f16"), ((144, 48), "i8")] if tiny else [*matrices, *batches]
        )
    ]


def softmax(tiny: bool) -> list[Softmax]:
    vocabulary = (3, 16411) if tiny else (2048, 50257)
    others = [((32768, 1024), "bf16"), ((8192, 8192), "f32"), ((1024, 128256), "bf16")]
    return [
        Softmax("softmax", "log " * is_log + label(shape, element), shape, element, is_log)
        for shape, element, is_log in [
            (vocabulary, "f16", False),
            (vocabulary, "bf16", True),
            *((shape, element, False) for shape, element in ([] if tiny else others)),
        ]
    ]


def norm(tiny: bool) -> list[Norm]:
    shapes = [(3, 200)] if tiny else [(8192, 4096), (65536, 768), (8192, 8192), (2048, 32768)]
    return [
        Norm("norm", f"{kind} {label(shape, 'bf16')}", shape, "bf16", kind == "layer")
        for shape in shapes
        for kind in ("layer", "RMS")
    ]
