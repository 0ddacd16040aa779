"""Writes the MLIR of one function, and records where each of its arguments comes from."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property
from math import prod

from ._dtypes import DType
from ._embedding import Embedding, can_store, embed
from ._memory import Memory, Shape
from ._scalar import Scalar, Writer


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
class Symbol:
    """A size that the program learns when it runs, and its value in the call at hand."""

    name: str
    value: int


Dim = int | Symbol


def extent(dim: Dim) -> int:
    return dim.value if isinstance(dim, Symbol) else dim


@dataclass(frozen=True)
class Value:
    name: str
    dtype: DType
    shape: tuple[Dim, ...]
    origin: tuple[Value, Shape] | None = None
    """If this only rearranges another: that one, and this one's dimension for each of its own."""

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def type(self) -> str:
        return tensor_type(self.shape, self.dtype)


@dataclass(frozen=True)
class CallScalar:
    """The call's scalar at this position."""

    position: int
    value: float = 0
    """What a query sees, which matters only if sizes depend on it."""


Binding = Memory | CallScalar | int
"""An argument or a result: a dense tensor's memory, a scalar of the call, or a constant."""


def tensor_type(shape: Iterable[Dim], dtype: DType) -> str:
    sizes = "".join("?x" if isinstance(dim, Symbol) else f"{dim}x" for dim in shape)
    return f"tensor<{sizes}{dtype.mlir}>"


def _list(items: Iterable[Dim | str]) -> str:
    return ", ".join(item.name if isinstance(item, Symbol) else str(item) for item in items)


def array_attribute(values: Iterable[int]) -> str:
    return f"array<i64: {_list(values)}>"


def broadcast_shapes(*shapes: Sequence[Dim]) -> tuple[Dim, ...]:
    """Of shapes that are known to agree. Only a static size can be 1."""
    rank = max(map(len, shapes))
    columns = zip(*((*[1] * (rank - len(shape)), *shape) for shape in shapes), strict=True)
    return tuple(
        min((dim for dim in dims if dim != 1), key=lambda d: isinstance(d, Symbol), default=1)
        for dims in columns
    )


class Program(Writer):
    """The text depends on the values of static sizes alone, so it identifies the code."""

    def __init__(
        self, generality: Generality, is_batch_invariant: bool = False, steady: Container[int] = ()
    ) -> None:
        """`steady` has the places in `lengths` of those that stay static at any generality."""
        super().__init__()
        self.lengths: list[int] = []
        self.static_up_to = 0
        """Up to this, each value of some length has a program of its own."""
        self._steady = steady
        self.generality, self.is_batch_invariant = generality, is_batch_invariant
        self.arguments: list[Binding] = []
        self.results: list[Memory] = []
        self._parameters: list[str] = []
        self._returned: list[Value] = []

    @cached_property
    def text(self) -> str:
        """Of the finished program."""
        names = _list(value.name for value in self._returned)
        types = _list(value.type for value in self._returned)
        body = "\n  ".join([*self.lines, f"return {names} : {types}"])
        head = f"func.func @main({_list(self._parameters)}) -> ({types})"
        head += " attributes {tc.batch_invariant}" if self.is_batch_invariant else ""
        return f"{head} {{\n  {body}\n}}\n"

    # Arguments and results

    def _parameter(self, binding: Binding, spelling: str) -> str:
        name = f"%arg{len(self.arguments)}"
        self.arguments.append(binding)
        self._parameters.append(f"{name}: {spelling}")
        return name

    def size(self, value: int, dynamic_from: Generality) -> Dim:
        # 0 and 1 change what is computed.
        if self.generality < dynamic_from or value < 2:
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
        return self._rearrange(value, embedding.order, whole)

    def store(self, value: Value, memory: Memory) -> None:
        embedding = embed(memory)
        assert embedding and can_store(memory), "a plan has a stand-in for such outputs"
        value = self.transpose(value, embedding.order)
        parent = self._get_parent(embedding, value.shape)
        if embedding.lead:
            value = self.reshape(value, (self._flatten(parent),))
            value = self._place(value, (self._flatten(parent, embedding.lead),), (embedding.lead,))
        elif parent != value.shape:
            value = self._place(value, parent, embedding.offsets, embedding.steps)
        self.results.append(self._bind(memory, embedding, value.shape))
        self._returned.append(value)

    # Operations

    def _value(self, operation: str, dtype: DType, shape: Sequence[Dim]) -> Value:
        """`operation` ends where its result's type is due."""
        return Value(self.emit(f"{operation} {tensor_type(shape, dtype)}"), dtype, tuple(shape))

    def _empty(self, dtype: DType, shape: Sequence[Dim]) -> Value:
        sizes = _list(dim for dim in shape if isinstance(dim, Symbol))
        return self._value(f"tensor.empty({sizes}) :", dtype, shape)

    def op(self, head: str, types: Sequence[str], dtype: DType, shape: Sequence[Dim]) -> Value:
        """An op of the tc dialect, from its text up to the colon and its operands' types."""
        return self._value(f"{head} : ({_list(types)}) ->", dtype, shape)

    def slice(self, value: Value, offsets: Shape, shape: Sequence[Dim], steps: Shape = ()) -> Value:
        place = f"[{_list(offsets)}] [{_list(shape)}] [{_list(steps or [1] * len(shape))}]"
        head = f"tensor.extract_slice {value.name}{place} : {value.type} to"
        return self._value(head, value.dtype, shape)

    def _place(
        self, value: Value, parent: Sequence[Dim], offsets: Shape, steps: Shape = (1,)
    ) -> Value:
        """Inserts into an empty tensor, of which the compiler writes nothing else."""
        around = self._empty(value.dtype, parent)
        place = f"[{_list(offsets)}] [{_list(value.shape)}] [{_list(steps)}]"
        head = f"tensor.insert_slice {value.name} into {around.name}{place} : {value.type} into"
        return self._value(head, value.dtype, parent)

    def reshape(self, value: Value, shape: Sequence[Dim]) -> Value:
        """Splits the first dimension, or merges the first few."""
        rank = max(value.rank, len(shape))
        count = rank - min(value.rank, len(shape)) + 1
        if count == 1:
            return value
        groups = [list(range(count)), *([dim] for dim in range(count, rank))]
        if not value.shape or not shape:
            groups = []
        if len(shape) < value.rank:
            head = f"tensor.collapse_shape {value.name} {groups}"
        else:
            head = f"tensor.expand_shape {value.name} {groups} output_shape [{_list(shape)}]"
        return self._value(f"{head} : {value.type} into", value.dtype, shape)

    def pad(self, value: Value, shape: Sequence[Dim]) -> Value:
        """Adds zeros at the end of static dimensions."""
        if tuple(shape) == value.shape:
            return value
        added = [extent(new) - extent(old) for new, old in zip(shape, value.shape, strict=True)]
        zero = Scalar(self, "", value.dtype).zero()
        indices = _list(f"{self.new_name()}: index" for _ in shape)
        body = f"{{ ^bb0({indices}): tensor.yield {zero.name} : {value.dtype.mlir} }}"
        head = f"tensor.pad {value.name} low{[0] * len(shape)} high{added} {body}"
        return self._value(f"{head} : {value.type} to", value.dtype, shape)

    def concatenate(self, parts: Sequence[Value], axis: int) -> Value:
        """Along a static dimension."""
        shape = list(parts[0].shape)
        shape[axis] = sum(extent(part.shape[axis]) for part in parts)
        head = f"tensor.concat dim({axis}) {_list(part.name for part in parts)}"
        return self.op(head, [part.type for part in parts], parts[0].dtype, shape)

    def transpose(self, value: Value, order: Shape) -> Value:
        inverse = tuple(order.index(dim) for dim in range(value.rank))
        return self._rearrange(value, inverse, tuple(value.shape[dim] for dim in order))

    def _rearrange(self, value: Value, dims: Shape, shape: tuple[Dim, ...]) -> Value:
        if value.origin:
            value, inner = value.origin
            dims = tuple(dims[dim] for dim in inner)
        if dims == tuple(range(value.rank)) and shape == value.shape:
            return value
        result = self.generic(lambda x: x, [(value, dims)], value.dtype, shape)
        return replace(result, origin=(value, dims))

    def map(self, formula: Callable[..., Scalar], inputs: Sequence[Value], dtype: DType) -> Value:
        """`formula` of the elements of `inputs`, which broadcast as in NumPy."""
        shape = broadcast_shapes(*(value.shape for value in inputs))
        rank = len(shape)
        aligned = [(value, tuple(range(rank - value.rank, rank))) for value in inputs]
        return self.generic(formula, aligned, dtype, shape)

    def generic(
        self,
        formula: Callable[..., Scalar],
        inputs: Sequence[tuple[Value, Shape]],
        dtype: DType,
        shape: Sequence[Dim],
    ) -> Value:
        """Each input comes with the result's dimension for each of its own."""
        result = self._empty(dtype, shape)
        loops = tuple(range(len(shape)))
        space = _list(f"d{dim}" for dim in loops)

        def get_map(value: Value, dims: Shape) -> str:
            pairs = zip(value.shape, dims, strict=True)
            indices = (0 if size == 1 and shape[dim] != 1 else f"d{dim}" for size, dim in pairs)
            return f"affine_map<({space}) -> ({_list(indices)})>"

        operands = [*inputs, (result, loops)]
        elements = [Scalar(self, self.new_name(), value.dtype) for value, _ in operands]
        iterators = _list('"parallel"' for _ in loops)
        name = self.emit(
            f"linalg.generic {{indexing_maps = [{_list(get_map(*each) for each in operands)}], "
            f"iterator_types = [{iterators}]}} "
            f"ins({_list(v.name for v, _ in inputs)} : {_list(v.type for v, _ in inputs)}) "
            f"outs({result.name} : {result.type}) {{"
        )
        self.lines.append(f"^bb0({_list(f'{x.name}: {x.dtype.mlir}' for x in elements)}):")
        element = formula(*elements[:-1]).to(dtype)
        self.lines += [f"linalg.yield {element.name} : {dtype.mlir}", f"}} -> {result.type}"]
        return replace(result, name=name)
