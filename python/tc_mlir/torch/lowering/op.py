"""What a rule has to work with."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from math import prod
from typing import Any, TypeVar

import sympy

from ..._builder import Access, Dim, Symbol, Value, extent
from ..._capi import Device
from ..._dtypes import INT64, DType
from ..._program import Program
from ..._scalar import Scalar
from ..traced import Size, Tensor
from .sizes import Role, Sizes


class UnsupportedError(Exception):
    """Its text goes on from "... is left to PyTorch, as"."""


@dataclass(frozen=True, eq=False)
class Step:
    """A call of an op that has a rule. Its arguments are Tensors, Sizes and constants."""

    target: Any
    arguments: Sequence[Any]
    keywords: dict[str, Any]
    results: Sequence[Tensor]


@dataclass(frozen=True)
class Context:
    sizes: Sizes
    device: Device
    uses_tf32: Callable[[str], bool]
    """For PyTorch's switches "matmul" and "conv"."""
    reshaped: dict[str, Value] = field(default_factory=dict)
    """By the name of each result of a reshape, its operand."""
    widened: dict[str, Value] = field(default_factory=dict)
    """The same for each cast of 16-bit floats to f32."""


Rule = Callable[..., Value | Sequence[Value]]
"""Takes an Op and then the arguments of its step, with a Value for each Tensor."""

RULES: dict[Any, Rule] = {}

_Rule = TypeVar("_Rule", bound=Rule)


def rule(*targets: Any) -> Callable[[_Rule], _Rule]:
    def register(function: _Rule) -> _Rule:
        RULES.update(dict.fromkeys(targets, function))
        return function

    return register


class Op:
    """A step while it is lowered.

    A Value has its dimensions in PyTorch's order. It is computed in the order that tracing gave it
    in memory, and then transposed. Those transposes cancel between one op and the next.
    """

    def __init__(self, context: Context, step: Step) -> None:
        self.context, self.step, self.result = context, step, step.results[0]
        self.program: Program = context.sizes.program
        self.dtype, self.order = self.result.dtype, self.result.order
        sizes = context.sizes
        self.dim, self.size, self.mark = sizes.get_dim, sizes.get_size, sizes.mark

    @cached_property
    def shape(self) -> list[Dim]:
        return self.get_shape(self.result)

    def get_shape(self, tensor: Tensor) -> list[Dim]:
        return list(map(self.dim, tensor.shape))

    def count(self, dims: Sequence[Dim]) -> Size:
        return prod(map(self.size, dims))

    def fixed(self, size: Dim | Size) -> int:
        """The value of a size that the compiler must know."""
        dim = size if isinstance(size, Symbol) else self.dim(size)
        self.mark(dim, Role.FIXED)
        return extent(dim)

    def scalar(self, number: Any, dtype: DType) -> Scalar:
        """Of an element, a Python number, a Size or a Dim."""
        if isinstance(number, Symbol):
            number = self.program.index(number)
        if isinstance(number, Scalar):
            return number.to(dtype)
        return self.context.sizes.get_scalar(number, dtype)

    def ordered(self, items: Sequence[Any], order: Sequence[int] | None = None) -> list[Any]:
        """`items`, which has one entry for each dimension, in the order of memory."""
        return [items[dim] for dim in (self.order if order is None else order)]

    def as_stored(self, value: Value) -> Value:
        return self.program.transpose(value, self.order)

    def restore(self, value: Value, order: Sequence[int] | None = None) -> Value:
        """Undoes `as_stored`. `order` may lack some dimensions, which then are gone."""
        order = self.order if order is None else order
        return self.program.transpose(value, [order.index(dim) for dim in sorted(order)])

    def position(self, dim: int) -> Scalar:
        """Within `compute`."""
        return self.program.position(self.order.index(dim))

    def flatten(self, indices: Sequence[Scalar], sizes: Sequence[Dim]) -> Scalar:
        """Within a formula, the place of `indices` in row-major order, as an i64."""
        total = indices[0]
        for index, size in zip(indices[1:], sizes[1:], strict=True):
            total = total * self.program.index(size) + index
        return total.to(INT64)

    def compute(self, formula: Callable[..., Scalar], inputs: Sequence[Access] = ()) -> Value:
        """The result, whose every element is `formula` of those of `inputs`."""
        moved = _move(inputs, self.order)
        stored = self.program.generic(formula, moved, self.dtype, self.ordered(self.shape))
        return self.restore(stored)

    def reduce(
        self,
        combine: Callable[..., Sequence[Scalar]],
        inputs: Sequence[Access],
        starts: Sequence[Scalar],
        dims: Collection[int],
        order: Sequence[int],
    ) -> list[Value]:
        """`Builder.reduce` over `dims` of the first input, with the loops in `order`."""
        loops, reduced = self.ordered(inputs[0][0].shape, order), set(map(order.index, dims))
        totals = self.program.reduce(combine, _move(inputs, order), starts, loops, reduced)
        return [self.restore(x, [dim for dim in order if dim not in dims]) for x in totals]

    def convert(self, value: Value, dtype: DType | None = None) -> Value:
        """By default to the result's type. It stays in the order in which it is stored."""
        dtype = dtype or self.dtype
        if value.dtype == dtype:
            return value
        source, dims = value.origin or (value, range(value.rank))
        converted = self.program.map(lambda element: element, [source], dtype)
        return self.program.rearrange(converted, dims, value.shape)

    def broadcast(self, value: Value, shape: Sequence[Dim]) -> Value:
        return self.program.rearrange(value, range(len(shape) - value.rank, len(shape)), shape)

    def reshape(self, value: Value, shape: Sequence[Dim]) -> Value:
        """Dimensions of size 1 come and go as transposes do, so that those still cancel."""
        program, original = self.program, value
        old, new = ([d for d, n in enumerate(dims) if n != 1] for dims in (value.shape, shape))
        source, target = [value.shape[d] for d in old], [shape[d] for d in new]
        places = [old.index(dim) if dim in old else None for dim in range(value.rank)]
        value = program.rearrange(value, places, source)
        if source and target and source != target:
            merged, split = self._match(source, target)
            value = program.regroup(value, merged, self._multiply(source, merged))
            value = program.cast(value, self._multiply(target, split))
            value = program.regroup(value, split, target)
        value = program.rearrange(value, new, shape)
        self.context.reshaped[value.name] = original
        return value

    def _match(self, *shapes: Sequence[Dim]) -> list[list[int]]:
        """Cuts two shapes into as many runs with equal products as their formulas show."""
        products = [
            [sympy.expand(self.count(dims[:end])) for end in range(1, len(dims))] for dims in shapes
        ]
        common = [each for each in products[0] if each in products[1]]
        ends = [[0, *(own.index(each) + 1 for each in common), len(own) + 1] for own in products]
        return [[last - first for first, last in pairwise(own)] for own in ends]

    def _multiply(self, shape: Sequence[Dim], counts: Sequence[int]) -> list[Dim]:
        dims = iter(shape)
        return [self.dim(self.count([next(dims) for _ in range(count)])) for count in counts]


def _move(inputs: Sequence[Access], order: Sequence[int]) -> list[Access]:
    return [(x, [order.index(d) if isinstance(d, int) else d for d in dims]) for x, dims in inputs]


def whole(value: Value) -> Access:
    return value, range(value.rank)
