"""Writes the MLIR of one function, and records where each of its arguments comes from."""

from __future__ import annotations

from collections.abc import Container, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property
from math import prod

from ._builder import Builder, Dim, Symbol, Value, extent, join, tensor_type
from ._dtypes import INT64, DType
from ._embedding import Embedding, can_store, embed
from ._memory import Memory
from ._scalar import Scalar


class Generality(IntEnum):
    """Which of a program's sizes are left to run time. Each includes those before it."""

    NONE = 0
    ROWS = 1
    """The rows of a GEMM, for whose ranges the compiler makes kernels of their own."""
    LENGTHS = 2
    """The other sizes of activations, and the pitches of slices."""
    ALL = 3
    """Those of weights too."""


@dataclass(frozen=True)
class CallScalar:
    """The call's scalar at this position."""

    position: int
    value: float = 0
    """What a query sees, which matters only if sizes depend on it."""


Binding = Memory | CallScalar | int
"""An argument or a result: a dense tensor's memory, a scalar of the call, or a constant."""


class Program(Builder):
    """The text depends on the values of static sizes alone, so it identifies the code."""

    def __init__(
        self, generality: Generality, is_batch_invariant: bool = False, steady: Container[int] = ()
    ) -> None:
        """`steady` has the places in `lengths` of those that stay static at any generality."""
        super().__init__()
        self.lengths: list[int] = []
        self.static_up_to = 0
        """Up to this, each value of some length has a program of its own."""
        self.is_most_general = True
        """Whether a greater generality would give the same program."""
        self._steady = steady
        self.generality, self.is_batch_invariant = generality, is_batch_invariant
        self.arguments: list[Binding] = []
        self.results: list[Memory] = []
        self.names: list[str] = []
        """Of the arguments."""
        self._parameters: list[str] = []
        self._result_types: list[str] = []
        self._returned: list[Value] = []

    @cached_property
    def text(self) -> str:
        """Of the finished program."""
        names = join(value.name for value in self._returned)
        types = join(value.type for value in self._returned)
        body = "\n  ".join([*self.lines, f"return {names} : {types}"])
        head = f"func.func @main({join(self._parameters)}) -> ({join(self._result_types)})"
        head += " attributes {tc.batch_invariant}" if self.is_batch_invariant else ""
        return f"{head} {{\n  {body}\n}}\n"

    def _parameter(self, binding: Binding, spelling: str) -> str:
        name = f"%arg{len(self.arguments)}"
        self.arguments.append(binding)
        self.names.append(name)
        self._parameters.append(f"{name}: {spelling}")
        return name

    def size(self, value: int, dynamic_from: Generality) -> Dim:
        # 0 and 1 change what is computed.
        if value < 2:
            return value
        if self.generality < dynamic_from:
            self.is_most_general = False
            return value
        return Symbol(self._parameter(value, "index"), value)

    def length(self, value: int, static_up_to: int = -1) -> Dim:
        """A size of an activation other than its rows, for which static code is faster."""
        self.static_up_to = max(self.static_up_to, static_up_to)
        if value <= static_up_to:
            return value
        self.lengths.append(value)
        is_steady = len(self.lengths) - 1 in self._steady
        return value if is_steady else self.size(value, Generality.LENGTHS)

    def integer(self, value: int) -> Scalar:
        """A constant of the call plan, which is not in the text."""
        return Scalar(self, self._parameter(value, INT64.mlir), INT64)

    def call_scalar(self, position: int, dtype: DType) -> Scalar:
        return Scalar(self, self._parameter(CallScalar(position), dtype.mlir), dtype)

    def _get_parent(self, embedding: Embedding, shape: Sequence[Dim]) -> tuple[Dim, ...]:
        def get(size: int, dim: Dim) -> Dim:
            if size == extent(dim):
                return dim
            return self.size(
                size, Generality.NONE if isinstance(dim, Symbol) else Generality.LENGTHS
            )

        return tuple(map(get, embedding.parent, shape))

    def _flatten(self, shape: Sequence[Dim], lead: int = 0) -> Dim:
        size = lead + prod(map(extent, shape))
        is_dynamic = any(isinstance(dim, Symbol) for dim in shape)
        return self.size(size, Generality.NONE) if is_dynamic else size

    @staticmethod
    def _bind(memory: Memory, embedding: Embedding, shape: Sequence[Dim]) -> Memory:
        start = memory.address - embedding.start * memory.dtype.itemsize
        return replace(memory, address=start, shape=tuple(map(extent, shape)))

    def load(self, memory: Memory, shape: Sequence[Dim]) -> Value:
        """The elements of `memory`, whose sizes are the last ones of `shape` or else 1."""
        dims = zip(memory.shape, shape[len(shape) - memory.rank :], strict=True)
        whole = tuple(1 if size == 1 else dim for size, dim in dims)
        stored = memory.without_repeats()
        embedding = embed(stored)
        assert embedding, "a plan packs such inputs"
        ordered = tuple(1 if stored.shape[dim] == 1 else whole[dim] for dim in embedding.order)
        parent = self._get_parent(embedding, ordered)

        outer = (self._flatten(parent, embedding.lead),) if embedding.lead else parent
        binding = self._bind(memory, embedding, outer)
        value = Value(
            self._parameter(binding, tensor_type(outer, memory.dtype)), memory.dtype, outer
        )
        if embedding.lead:
            value = self.slice(value, (embedding.lead,), (self._flatten(parent),))
            value = self.reshape(value, parent)
        if parent != ordered:
            value = self.slice(value, embedding.offsets, ordered, embedding.steps)
        return self.rearrange(value, embedding.order, whole)

    def store(self, value: Value, memory: Memory, old: Value | None = None) -> None:
        """`old` is what `load` gave for the same memory, which the compiler may then overwrite."""
        embedding = embed(memory)
        assert embedding and can_store(memory), "a plan has a stand-in for such outputs"
        value = self.transpose(value, embedding.order)
        parent = self._get_parent(embedding, value.shape)
        if embedding.lead:
            value = self.reshape(value, (self._flatten(parent),))
            around = self.empty(value.dtype, (self._flatten(parent, embedding.lead),))
            value = self.insert(value, around, (embedding.lead,))
        elif parent != value.shape:
            # The compiler writes nothing else of an empty tensor.
            around = self.empty(value.dtype, parent)
            value = self.insert(value, around, embedding.offsets, embedding.steps)
        self.results.append(self._bind(memory, embedding, value.shape))
        self._returned.append(value)
        name = old and (old.origin[0] if old.origin else old).name
        wish = f" {{tc.overwrites = {self.names.index(name)}}}" if name in self.names else ""
        self._result_types.append(value.type + wish)
