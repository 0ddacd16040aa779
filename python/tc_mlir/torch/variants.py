"""Programs with dynamic sizes, kept so that a new length need not write a whole model again."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from .._capi import Function
from .._memory import Memory, Shape
from .._program import Binding, CallScalar
from .lowering.sizes import Sizes, Values
from .traced import Size


def describe_layouts(memories: Sequence[Memory]) -> tuple[Shape, ...] | None:
    """All that a program assumes of dense tensors, besides their sizes. None for any others."""
    orders = tuple(memory.order for memory in memories)
    pairs = zip(memories, orders, strict=True)
    return orders if all(x.permute(order).is_dense_and_aligned for x, order in pairs) else None


@dataclass(frozen=True)
class _Formula:
    size: Size


@dataclass(frozen=True)
class Variant:
    function: Function
    arguments: Sequence[Memory | CallScalar | _Formula]
    assumptions: dict[Size, int | None]
    """As `Sizes` has them."""

    @staticmethod
    def of(function: Function, sizes: Sizes) -> "Variant":
        """All tensors must be dense, so that `sizes` has made all integer arguments."""
        program = sizes.program
        arguments = [
            _Formula(sizes.formulas[name]) if isinstance(binding, int) else binding
            for name, binding in zip(program.names, program.arguments, strict=True)
        ]
        return Variant(function, arguments, sizes.assumptions)

    def serves(self, values: Values) -> bool:
        return all(
            values[size] >= 2 if value is None else values[size] == value
            for size, value in self.assumptions.items()
        )

    def bind(self, values: Values, inputs: Sequence[Memory]) -> list[Binding]:
        """The program has loaded the inputs in their order."""
        memories = (x.permute(x.order) for x in inputs)

        def get(argument: Any) -> Any:
            if isinstance(argument, Memory):
                return next(memories)
            return values[argument.size] if isinstance(argument, _Formula) else argument

        return list(map(get, self.arguments))
