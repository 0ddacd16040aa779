"""What the kit needs to know of a problem in order to check it and time it."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from types import ModuleType
from typing import Any

ELEMENT_BYTES = {"f8E4M3FN": 1, "i8": 1, "f16": 2, "bf16": 2, "f32": 4, "i32": 4}


@dataclass(frozen=True)
class Operand:
    shape: tuple[int, ...]
    element: str
    """For a complex operand, the type of each part."""
    deviation: float = 1
    """The standard deviation of an argument's values."""
    is_complex: bool = False

    @property
    def stored_shape(self) -> tuple[int, ...]:
        """Neither NumPy nor PyTorch has every complex type, so the parts are a dimension."""
        return (*self.shape, 2) if self.is_complex else self.shape

    @property
    def bytes(self) -> int:
        return math.prod(self.stored_shape) * ELEMENT_BYTES[self.element]


def as_tuple(result: Any) -> tuple[Any, ...]:
    return result if isinstance(result, tuple) else (result,)


def as_result(arrays: Iterable[Any]) -> Any:
    """The only one, or a tuple."""
    whole = tuple(arrays)
    return whole if len(whole) > 1 else whole[0]


def rows_are_close(result: Any, exact: Any, bound: float) -> bool:
    """Whether each row's relative L2 error is within `bound`."""
    return bool((((result - exact) ** 2).sum(-1) <= bound**2 * (exact**2).sum(-1)).all())


@dataclass(frozen=True)
class Problem(ABC):
    suite: str
    name: str

    @property
    @abstractmethod
    def source(self) -> str: ...

    @property
    @abstractmethod
    def arguments(self) -> list[Operand]: ...

    @property
    @abstractmethod
    def result(self) -> Operand: ...

    @property
    def results(self) -> list[Operand]:
        """If there are several, a tuple of them stands wherever a result is passed."""
        return [self.result]

    @property
    @abstractmethod
    def flops(self) -> float: ...

    @abstractmethod
    def is_close(self, result: Any, arguments: list[Any], library: ModuleType) -> bool:
        """For arrays of f64 in their stored shapes. `library` is NumPy or PyTorch."""

    def needs_peer(self, name: str) -> bool:
        """One of its suite's, unless that would only repeat another."""
        return True

    @property
    def variants(self) -> dict[str, str]:
        """The same function in other ways, such as schedules, which a chip may refuse."""
        return {}

    @property
    def group(self) -> str:
        """The problems of one group share a geometric mean."""
        return "all"

    @property
    def bytes(self) -> int:
        """What a call must read and write, each once."""
        return sum(operand.bytes for operand in (*self.arguments, *self.results))

    @property
    def passes(self) -> int:
        """How often the operands must cross memory."""
        return 1

    @property
    def ceiling(self) -> str | None:
        """The format of the large GEMM whose rate limits this problem, if any does."""
        return None
