"""Ops on whole tensors, which write themselves as MLIR."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace

from ._dtypes import INDEX, DType
from ._scalar import Operand, Scalar, Writer


@dataclass(frozen=True)
class Symbol:
    """A size that the program learns when it runs, and its value in the call at hand."""

    name: str
    value: int


Dim = int | Symbol

Placement = tuple[int | None, ...]
"""For each dimension of a tensor, that of a larger space. One of size 1 may have none."""

Access = tuple["Value", Sequence[int | str | None]]
"""A tensor and its placement among an op's loops. A string is an affine formula of `d0`, `d1`..."""


def extent(dim: Dim) -> int:
    return dim.value if isinstance(dim, Symbol) else dim


@dataclass(frozen=True)
class Value:
    name: str
    dtype: DType
    shape: tuple[Dim, ...]
    origin: tuple[Value, Placement] | None = None
    """If this only rearranges another: that one, and its placement in this one."""

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def type(self) -> str:
        return tensor_type(self.shape, self.dtype)


def tensor_type(shape: Iterable[Dim], dtype: DType) -> str:
    sizes = "".join("?x" if isinstance(dim, Symbol) else f"{dim}x" for dim in shape)
    return f"tensor<{sizes}{dtype.mlir}>"


def join(items: Iterable[Dim | Scalar | str]) -> str:
    return ", ".join(x.name if isinstance(x, Symbol | Scalar) else str(x) for x in items)


def array_attribute(values: Iterable[int]) -> str:
    return f"array<i64: {join(values)}>"


def broadcast_shapes(*shapes: Sequence[Dim]) -> tuple[Dim, ...]:
    """Of shapes that are known to agree. Only a static size can be 1."""
    rank = max(map(len, shapes))
    columns = zip(*((*[1] * (rank - len(shape)), *shape) for shape in shapes), strict=True)
    return tuple(
        min((dim for dim in dims if dim != 1), key=lambda d: isinstance(d, Symbol), default=1)
        for dims in columns
    )


def aligned(value: Value, rank: int) -> Access:
    """As NumPy broadcasts it."""
    return value, range(rank - value.rank, rank)


def _at_origin(value: Value, dims: Sequence[int | str | None]) -> Access:
    if not value.origin:
        return value, dims
    source, inner = value.origin
    return source, [None if dim is None else dims[dim] for dim in inner]


def _group(counts: Sequence[int]) -> list[list[int]]:
    return [list(range(sum(counts[:n]), sum(counts[: n + 1]))) for n in range(len(counts))]


class Builder(Writer):
    def _value(self, operation: str, dtype: DType, shape: Sequence[Dim]) -> Value:
        """`operation` ends where its result's type is due."""
        return Value(self.emit(f"{operation} {tensor_type(shape, dtype)}"), dtype, tuple(shape))

    def empty(self, dtype: DType, shape: Sequence[Dim]) -> Value:
        sizes = join(dim for dim in shape if isinstance(dim, Symbol))
        return self._value(f"tensor.empty({sizes}) :", dtype, shape)

    def fill(self, element: Scalar, shape: Sequence[Dim]) -> Value:
        around = self.empty(element.dtype, shape)
        operands = f"ins({element.name} : {element.dtype.mlir}) outs({around.name} : {around.type})"
        return self._value(f"linalg.fill {operands} ->", element.dtype, shape)

    def op(self, head: str, types: Sequence[str], dtype: DType, shape: Sequence[Dim]) -> Value:
        """An op of the tc dialect, from its text up to the colon and its operands' types."""
        return self._value(f"{head} : ({join(types)}) ->", dtype, shape)

    # Data movement

    def cast(self, value: Value, shape: Sequence[Dim]) -> Value:
        """The same tensor, with other sizes static."""
        if tuple(shape) == value.shape:
            return value
        if tensor_type(shape, value.dtype) == value.type:
            return replace(value, shape=tuple(shape))
        return self._value(f"tensor.cast {value.name} : {value.type} to", value.dtype, shape)

    def slice(
        self, value: Value, offsets: Sequence[Dim], shape: Sequence[Dim], steps: Sequence[int] = ()
    ) -> Value:
        place = f"[{join(offsets)}] [{join(shape)}] [{join(steps or [1] * len(shape))}]"
        head = f"tensor.extract_slice {value.name}{place} : {value.type} to"
        return self._value(head, value.dtype, shape)

    def insert(
        self, value: Value, around: Value, offsets: Sequence[Dim], steps: Sequence[int] = ()
    ) -> Value:
        place = f"[{join(offsets)}] [{join(value.shape)}] [{join(steps or [1] * value.rank)}]"
        head = f"tensor.insert_slice {value.name} into {around.name}{place} : {value.type} into"
        return self._value(head, value.dtype, around.shape)

    def scatter(self, rows: Value, around: Value, indices: Value, dims: Sequence[int]) -> Value:
        """Each of `rows` goes to its row of `indices`, which has a column for each of `dims`."""
        head = f"tensor.scatter {rows.name} into {around.name}[{indices.name}]"
        types = [x.type for x in (rows, around, indices)]
        return self.op(
            f"{head} scatter_dims([{join(dims)}]) unique", types, rows.dtype, around.shape
        )

    def regroup(self, value: Value, counts: Sequence[int], shape: Sequence[Dim]) -> Value:
        """Splits each dimension into, or merges it from, as many as `counts` says."""
        if len(shape) == value.rank:
            return value
        groups = _group(counts) if value.shape and shape else []
        if len(shape) < value.rank:
            head = f"tensor.collapse_shape {value.name} {groups}"
        else:
            head = f"tensor.expand_shape {value.name} {groups} output_shape [{join(shape)}]"
        return self._value(f"{head} : {value.type} into", value.dtype, shape)

    def reshape(self, value: Value, shape: Sequence[Dim]) -> Value:
        """Splits the first dimension, or merges the first few."""
        kept = min(value.rank, len(shape)) - 1
        return self.regroup(value, [abs(value.rank - len(shape)) + 1, *[1] * kept], shape)

    def pad(self, value: Value, shape: Sequence[Dim]) -> Value:
        """Adds zeros at the end of static dimensions."""
        if tuple(shape) == value.shape:
            return value
        added = [extent(new) - extent(old) for new, old in zip(shape, value.shape, strict=True)]
        zero = Scalar(self, "", value.dtype).zero()
        return self.surround(value, zero, [0] * len(shape), added, shape)

    def surround(
        self,
        value: Value,
        element: Scalar,
        before: Sequence[Dim],
        after: Sequence[Dim],
        shape: Sequence[Dim],
    ) -> Value:
        """Adds that many of `element` at the two ends of each dimension."""
        indices = join(f"{self.new_name()}: index" for _ in shape)
        body = f"{{ ^bb0({indices}): tensor.yield {element.name} : {value.dtype.mlir} }}"
        head = f"tensor.pad {value.name} low[{join(before)}] high[{join(after)}] {body}"
        return self._value(f"{head} : {value.type} to", value.dtype, shape)

    def concatenate(self, parts: Sequence[Value], axis: int, size: Dim | None = None) -> Value:
        """A dynamic dimension needs the result's `size`."""
        shape = list(parts[0].shape)
        shape[axis] = size or sum(extent(part.shape[axis]) for part in parts)
        head = f"tensor.concat dim({axis}) {join(part.name for part in parts)}"
        return self.op(head, [part.type for part in parts], parts[0].dtype, shape)

    def transpose(self, value: Value, order: Sequence[int]) -> Value:
        inverse = tuple(order.index(dim) for dim in range(value.rank))
        return self.rearrange(value, inverse, [value.shape[dim] for dim in order])

    def rearrange(self, value: Value, dims: Sequence[int | None], shape: Sequence[Dim]) -> Value:
        """Transposes and broadcasts. Two of these that undo each other leave nothing."""
        if value.origin:
            value, inner = value.origin
            dims = [None if dim is None else dims[dim] for dim in inner]
        places = enumerate(zip(dims, value.shape, strict=True))
        if tuple(shape) == value.shape and all(dim == own or n == 1 for own, (dim, n) in places):
            return value
        result = self.generic(lambda x: x, [(value, dims)], value.dtype, shape)
        return replace(result, origin=(value, tuple(dims)))

    # Formulas

    def map(self, formula: Callable[..., Scalar], inputs: Sequence[Value], dtype: DType) -> Value:
        """`formula` of the elements of `inputs`, which broadcast as in NumPy."""
        shape = broadcast_shapes(*(value.shape for value in inputs))
        return self.generic(formula, [aligned(x, len(shape)) for x in inputs], dtype, shape)

    def generic(
        self,
        formula: Callable[..., Scalar],
        inputs: Sequence[Access],
        dtype: DType,
        shape: Sequence[Dim],
        schedule: str = "",
    ) -> Value:
        def body(*elements: Scalar) -> list[Scalar]:
            return [formula(*elements[:-1])]

        return self._loop(body, inputs, [self.empty(dtype, shape)], shape, (), schedule)[0]

    def reduce(
        self,
        combine: Callable[..., Sequence[Scalar]],
        inputs: Sequence[Access],
        starts: Sequence[Scalar],
        loops: Sequence[Dim],
        reduced: Collection[int],
    ) -> list[Value]:
        """`combine` gets the elements and then the totals so far. The reduced loops are dropped."""
        shape = [size for dim, size in enumerate(loops) if dim not in reduced]
        totals = [self.fill(start, shape) for start in starts]
        return self._loop(combine, inputs, totals, loops, reduced)

    def softmax(self, value: Value, axis: int) -> Value:
        around = self.empty(value.dtype, value.shape)
        operands = f"ins({value.name} : {value.type}) outs({around.name} : {around.type})"
        head = f"linalg.softmax dimension({axis}) {operands} ->"
        return self._value(head, value.dtype, value.shape)

    def cumulative_sum(self, value: Value, axis: int) -> Value:
        return self._value(f"tc.cumsum {value.name} {{axis = {axis}}} :", value.dtype, value.shape)

    def repeat(self, body: Callable[[Scalar, Value], Value], trips: Scalar, start: Value) -> Value:
        """A loop of the host. `body` gets the number of the trip, and the last one's result."""
        step = Scalar(self, self.new_name(), INDEX)
        carried, result = (replace(start, name=self.new_name(), origin=None) for _ in range(2))
        bounds = f"{self.index(0).name} to {trips.name} step {self.index(1).name}"
        self.lines.append(
            f"{result.name} = scf.for {step.name} = {bounds} "
            f"iter_args({carried.name} = {start.name}) -> ({start.type}) {{"
        )
        made = body(step, carried)
        self.lines.append(f"scf.yield {made.name} : {start.type} }}")
        return result

    def _loop(
        self,
        body: Callable[..., Sequence[Scalar]],
        inputs: Sequence[Access],
        results: Sequence[Value],
        loops: Sequence[Dim],
        reduced: Collection[int],
        schedule: str = "",
    ) -> list[Value]:
        dims = range(len(loops))
        space = join(f"d{dim}" for dim in dims)

        def get_index(size: Dim, dim: int | str | None) -> str:
            if isinstance(dim, str):
                return dim
            return "0" if dim is None or (size == 1 and loops[dim] != 1) else f"d{dim}"

        def clause(word: str, values: Sequence[Value]) -> str:
            names, types = join(x.name for x in values), join(x.type for x in values)
            return f"{word}({names} : {types}) " if values else ""

        kept = [dim for dim in dims if dim not in reduced]
        # Only an input tells the length of a reduced loop, which its origin may lack.
        sources = inputs if reduced else [_at_origin(*each) for each in inputs]
        operands = [*sources, *((x, kept) for x in results)]
        values = [value for value, _ in operands]
        indices = (join(map(get_index, value.shape, places)) for value, places in operands)
        maps = (f"affine_map<({space}) -> ({each})>" for each in indices)
        iterators = ('"reduction"' if dim in reduced else '"parallel"' for dim in dims)
        made = [replace(result, name=self.new_name()) for result in results]
        attributes = schedule and f"attrs = {{tc.schedule = #tc.schedule<{schedule}>}} "
        self.lines.append(
            f"{join(x.name for x in made)} = linalg.generic "
            f"{{indexing_maps = [{join(maps)}], iterator_types = [{join(iterators)}]}} "
            f"{clause('ins', values[: len(inputs)])}{clause('outs', results)}{attributes}{{"
        )
        elements = [Scalar(self, self.new_name(), value.dtype) for value in values]
        self.lines.append(f"^bb0({join(f'{x.name}: {x.dtype.mlir}' for x in elements)}):")
        given = [x.to(result.dtype) for x, result in zip(body(*elements), results, strict=True)]
        self.lines.append(f"linalg.yield {join(given)} : {join(x.dtype.mlir for x in given)}")
        self.lines.append(f"}} -> ({join(result.type for result in results)})")
        return made

    def position(self, loop: int) -> Scalar:
        """Within a formula, the index of that loop."""
        return Scalar(self, self.emit(f"linalg.index {loop} : index"), INDEX)

    def index(self, dim: Dim | Operand) -> Scalar:
        if isinstance(dim, Symbol):
            return Scalar(self, dim.name, INDEX)
        return self.constant(dim, INDEX)

    def extract(self, value: Value, indices: Sequence[Scalar]) -> Scalar:
        """Within a formula, indices that are out of range read no memory."""
        if value.origin:
            value, dims = value.origin
            zero, places = self.index(0), zip(dims, value.shape, strict=True)
            indices = [zero if dim is None or size == 1 else indices[dim] for dim, size in places]
        head = f"tensor.extract {value.name}[{join(index.to(INDEX) for index in indices)}]"
        return Scalar(self, self.emit(f"{head} : {value.type}"), value.dtype)
