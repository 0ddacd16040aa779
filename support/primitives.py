"""Pooling, argmax, scans, quantised products and indexing for a `Program`, in front ends' forms.

All sizes are static.
"""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from .arrays import correlate
from .programs import Array, Program, Value, affine_map, names, rounded, tensor_type, types


def is_integer(x: Value) -> bool:
    return x.element.startswith("i")


def as_unsigned(x: Value) -> Array:
    return np.asarray(x.array % 2 ** int(x.element[1:]))


def literal(number: float, element: str) -> str:
    if element.startswith("i"):
        return str(int(number))
    if np.isfinite(number):
        return f"{number:.9e}"
    if element == "f16":
        return hex(np.float16(number).view(np.uint16))
    return hex(int(np.float32(number).view(np.uint32)) >> (16 if element == "bf16" else 0))


def constant(p: Program, number: float, element: str, shape: Sequence[int] | None = None) -> Value:
    """A scalar, or with `shape` a splat."""
    text, type_ = literal(number, element), element
    if shape is not None:
        text, type_ = f"dense<{text}>", tensor_type(shape, element)
    return p.op(f"arith.constant {text} : {type_}", type_, np.full(shape or (), number))


def operands(inputs: Sequence[Value], inits: Sequence[Value]) -> str:
    text = f"ins({names(inputs)} : {types(inputs)}) " if inputs else ""
    return f"{text}outs({names(inits)} : {types(inits)})"


def several(p: Program, text: str, *results: tuple[Value, ArrayLike]) -> list[Value]:
    """An op with a result for each pair of a value that has its type and its elements."""
    name = f"%v{len(p.lines)}"
    p.lines.append(f"  {name}:{len(results)} = {text}")
    return [
        Value(f"{name}#{index}", like.type, rounded(array, like.element))
        for index, (like, array) in enumerate(results)
    ]


def structured(
    p: Program,
    loops: str,
    inputs: Sequence[tuple[Value, Sequence[str]]],
    inits: Sequence[tuple[Value, Sequence[str]]],
    body: str,
    *arrays: ArrayLike,
) -> list[Value]:
    """A linalg.generic with a letter in `loops` for each: p is parallel and r a reduction.

    Each operand comes with its indices, in terms of d0, d1 and so on. From the inputs %x0, %x1 and
    the results so far %a0, %a1, `body` computes %y0, %y1.
    """
    maps = ", ".join(affine_map(len(loops), indices) for _, indices in (*inputs, *inits))
    iterators = ", ".join('"parallel"' if kind == "p" else '"reduction"' for kind in loops)
    ins, outs = ([x for x, _ in pairs] for pairs in (inputs, inits))
    arguments = [f"%x{index}: {x.element}" for index, x in enumerate(ins)]
    arguments += [f"%a{index}: {x.element}" for index, x in enumerate(outs)]
    yielded = ", ".join(f"%y{index}" for index in range(len(outs)))
    text = f"""linalg.generic {{indexing_maps = [{maps}],
      iterator_types = [{iterators}]}} {operands(ins, outs)} {{
  ^bb0({", ".join(arguments)}):
    {body.strip()}
    linalg.yield {yielded} : {", ".join(x.element for x in outs)}
  }} -> ({types(outs)})"""
    return several(p, text, *zip(outs, arrays, strict=True))


def along(x: Value, axis: int) -> tuple[str, list[str], list[str]]:
    """The loops that reduce `x` along `axis`, its indices, and those of the result."""
    dims = [f"d{dim}" for dim in range(x.array.ndim)]
    loops = "".join("r" if dim == axis else "p" for dim in range(len(dims)))
    return loops, dims, dims[:axis] + dims[axis + 1 :]


# From the element %x0 at %here, each finds the extremum %y0 and its index %y1.
ARGMAX_FORMS = {
    "torch": """%y0 = arith.{extremum}imumf %x0, %a0 : {type}
    %wins = arith.cmpf o{order}, %x0, %a0 : {type}
    %y1 = arith.select %wins, %here, %a1 : {index}""",
    "tosa": """%beats = arith.cmpf u{order}, %x0, %a0 : {type}
    %is_number = arith.cmpf ord, %a0, %a0 : {type}
    %wins = arith.andi %beats, %is_number : i1
    %y0 = arith.select %wins, %x0, %a0 : {type}
    %y1 = arith.select %wins, %here, %a1 : {index}""",
    "jax": """%beats = arith.cmpf o{order}, %a0, %x0 : {type}
    %is_nan = arith.cmpf une, %a0, %a0 : {type}
    %stays = arith.ori %beats, %is_nan : i1
    %ties = arith.cmpf oeq, %a0, %x0 : {type}
    %is_first = arith.cmpi slt, %a1, %here : {index}
    %wins_tie = arith.andi %ties, %is_first : i1
    %stays_at = arith.ori %stays, %wins_tie : i1
    %y0 = arith.select %stays, %a0, %x0 : {type}
    %y1 = arith.select %stays_at, %a1, %here : {index}""",
}


def argmax(
    p: Program, x: Value, axis: int, form: str, index: str = "i32", least: bool = False
) -> list[Value]:
    """The extremum of floats and its index. The first tie or NaN wins, as in PyTorch."""
    loops, dims, kept = along(x, axis)
    at = (np.argmin if least else np.argmax)(x.array, axis)
    best = (np.min if least else np.max)(x.array, axis)
    worst = constant(p, np.inf if least else -np.inf, x.element, at.shape)
    body = f"""%j = linalg.index {axis} : index
    %here = arith.index_cast %j : index to {index}
    """
    body += ARGMAX_FORMS[form].format(
        extremum="min" if least else "max",
        order="lt" if least else "gt",
        type=x.element,
        index=index,
    )
    inits = [(worst, kept), (constant(p, 0, index, at.shape), kept)]
    return structured(p, loops, [(x, dims)], inits, body, best, at)


def cumsum(p: Program, x: Value, axis: int) -> Value:
    return p.op(f"tc.cumsum {x.name} {{axis = {axis}}} : {x.type}", x.type, x.array.cumsum(axis))


def window_attributes(strides: Sequence[int], dilations: Sequence[int]) -> str:
    lists = {"strides": list(strides), "dilations": list(dilations)}
    return ", ".join(f"{name} = dense<{values}> : tensor<2xi64>" for name, values in lists.items())


def pool(
    p: Program,
    kind: str,
    x: Value,
    start: float,
    window: Sequence[int],
    strides: Sequence[int],
    dilations: Sequence[int],
) -> Value:
    """`kind` is the end of the op's name, such as nhwc_max_unsigned. Results begin as `start`."""
    layout, combiner, *unsigned = kind.split("_")
    axes = [layout.index(dim) for dim in "hw"]
    spans = [(side - 1) * step + 1 for side, step in zip(window, dilations, strict=True)]
    cuts = [slice(None)] * 4 + [slice(None, None, step) for step in dilations]
    for axis, stride in zip(axes, strides, strict=True):
        cuts[axis] = slice(None, None, stride)
    pixels = as_unsigned(x) if unsigned else x.array
    windows = sliding_window_view(pixels, spans, tuple(axes))[tuple(cuts)]
    function = {"max": np.maximum, "min": np.minimum, "sum": np.add}[combiner]
    init = constant(p, start, x.element, windows.shape[:4])
    array = function(function.reduce(windows, (4, 5)), as_unsigned(init) if unsigned else start)
    shape = p.empty([str(side) for side in window], x.element)
    text = f"linalg.pooling_{kind} {{{window_attributes(strides, dilations)}}}"
    return p.op(f"{text} {operands([x, shape], [init])} -> {init.type}", init.type, array)


def mixed_matmul(p: Program, a: Value, b: Value, element: str, unsigned: bool = False) -> Value:
    """A linalg.matmul, which casts operands of any types to `element`."""
    left, right = (as_unsigned(x) if unsigned and is_integer(x) else x.array for x in (a, b))
    init = constant(p, 0, element, (len(left), right.shape[1]))
    cast = "{cast = #linalg.type_fn<cast_unsigned>} " if unsigned else ""
    text = f"linalg.matmul {cast}{operands([a, b], [init])} -> {init.type}"
    return p.op(text, init.type, left @ right)


def quantized_matmul(p: Program, a: Value, b: Value, zeros: Sequence[Value]) -> Value:
    array = (a.array - zeros[0].array) @ (b.array - zeros[1].array)
    init = constant(p, 0, "i32", array.shape)
    op = "linalg.quantized_batch_matmul" if array.ndim == 3 else "linalg.quantized_matmul"
    return p.op(f"{op} {operands([a, b, *zeros], [init])} -> {init.type}", init.type, array)


def quantized_conv(
    p: Program,
    layouts: str,
    x: Value,
    w: Value,
    zeros: Sequence[Value],
    strides: Sequence[int],
    dilations: Sequence[int],
) -> Value:
    """`layouts` are those of the image and the filter, such as nhwc_hwcf."""
    image, taps = layouts.split("_")
    array = correlate(
        np.einsum(f"{image}->nhwc", x.array - zeros[0].array),
        np.einsum(f"{taps}->fhwc", w.array - zeros[1].array),
        strides,
        [(0, 0)] * 2,
        dilations,
    )
    array = np.einsum(f"nhwc->{image}", array).astype(np.int64)
    init = constant(p, 0, "i32", array.shape)
    text = f"linalg.conv_2d_{layouts}_q {{{window_attributes(strides, dilations)}}}"
    return p.op(f"{text} {operands([x, w, *zeros], [init])} -> {init.type}", init.type, array)


def concat(p: Program, parts: Sequence[Value], axis: int) -> Value:
    array = np.concatenate([part.array for part in parts], axis)
    type_ = tensor_type(array.shape, parts[0].element)
    text = f"tensor.concat dim({axis}) {names(parts)} : ({types(parts)}) -> {type_}"
    return p.op(text, type_, array)


def _cut(x: Value, axis: int, start: int, stop: int | None) -> list[slice]:
    return [slice(start, stop) if dim == axis else slice(None) for dim in range(x.array.ndim)]


def roll(p: Program, x: Value, axis: int, shift: int, inserts: bool = False) -> Value:
    """Two slices that change places: by a concat, or as JAX has it by two `inserts`."""
    split = x.array.shape[axis] - shift
    parts = [p.extract(x, *_cut(x, axis, split, None)), p.extract(x, *_cut(x, axis, 0, split))]
    if not inserts:
        return concat(p, parts, axis)
    empty = p.empty([str(size) for size in x.shape], x.element)
    into = Value(empty.name, empty.type, np.zeros_like(x.array))
    into = p.insert(parts[0], into, *_cut(x, axis, 0, shift))
    return p.insert(parts[1], into, *_cut(x, axis, shift, None))


def reverse(p: Program, x: Value, axis: int, extracts: bool = False) -> Value:
    """By an indexing map, or as JAX has it by a body that `extracts` each element."""
    dims, last = [f"d{dim}" for dim in range(x.array.ndim)], x.array.shape[axis] - 1
    init, array = p.empty([str(size) for size in x.shape], x.element), np.flip(x.array, axis)
    if extracts:
        indices = ", ".join("%back" if dim == dims[axis] else f"%{dim}" for dim in dims)
        body = "".join(f"%{dim} = linalg.index {dim[1:]} : index\n    " for dim in dims)
        body += f"""%last = arith.constant {last} : index
    %back = arith.subi %last, %d{axis} : index
    %y0 = tensor.extract {x.name}[{indices}] : {x.type}"""
        return structured(p, "p" * len(dims), [], [(init, dims)], body, array)[0]
    backwards = [f"{last} - {dim}" if dim == dims[axis] else dim for dim in dims]
    maps = ", ".join(affine_map(len(dims), indices) for indices in (backwards, dims))
    text = f"""linalg.generic {{indexing_maps = [{maps}],
      iterator_types = [{", ".join(['"parallel"'] * len(dims))}]}} {operands([x], [init])} {{
  ^bb0(%x: {x.element}, %unused: {x.element}):
    linalg.yield %x : {x.element}
  }} -> {x.type}"""
    return p.op(text, x.type, array)


class Tiling:
    """How linalg.pack lays out a tensor of `shape`, with `tiles` along `dims`."""

    def __init__(
        self, shape: Sequence[int], dims: Sequence[int], tiles: Sequence[int], order: Sequence[int]
    ) -> None:
        self.shape = list(shape)
        self.text = f"outer_dims_perm = {list(order)} inner_dims_pos = {list(dims)}"
        self.text += f" inner_tiles = {list(tiles)}"
        sides = [dict(zip(dims, tiles, strict=True)).get(dim, 1) for dim in range(len(shape))]
        padding = [(0, -size % side) for size, side in zip(shape, sides, strict=True)]
        offsets = np.pad(np.arange(np.prod(shape)).reshape(shape), padding, constant_values=-1)
        split = [
            n for size, side in zip(offsets.shape, sides, strict=True) for n in (size // side, side)
        ]
        whole = [2 * dim + 1 for dim in range(len(shape)) if dim not in dims]
        axes = [2 * dim for dim in order] + [2 * dim + 1 for dim in dims] + whole
        offsets = offsets.reshape(split).transpose(axes)
        self.offsets: Array = offsets.reshape(offsets.shape[: len(shape) + len(dims)])
        """For each packed element, its offset in the plain tensor, or -1 in the padding."""

    def pack(self, p: Program, x: Value, filler: float) -> Value:
        init = p.empty(list(map(str, np.shape(self.offsets))), x.element)
        text = f"linalg.pack {x.name}"
        if self.offsets.min() < 0:
            text += f" padding_value({constant(p, filler, x.element).name} : {x.element})"
        text += f" {self.text} into {init.name} : {x.type} -> {init.type}"
        return p.op(text, init.type, np.append(x.array, filler)[self.offsets])

    def unpack(self, p: Program, x: Value) -> Value:
        init = p.empty([str(size) for size in self.shape], x.element)
        array = np.zeros(np.prod(self.shape) + 1, x.array.dtype)
        array[self.offsets] = x.array
        text = f"linalg.unpack {x.name} {self.text} into {init.name} : {x.type} -> {init.type}"
        return p.op(text, init.type, array[:-1].reshape(self.shape))


def gather_rows(p: Program, table: Value, ids: Value) -> Value:
    """`ids` has a column of row numbers. One outside the table gives zeros."""
    inside = (ids.array >= 0) & (ids.array < len(table.array))
    array = np.where(inside, table.array[np.where(inside, ids.array, 0)[:, 0]], 0)
    type_ = tensor_type(array.shape, table.element)
    text = f"tensor.gather {table.name}[{ids.name}] gather_dims([0])"
    return p.op(f"{text} : ({types([table, ids])}) -> {type_}", type_, array)


def read_index(p: Program, x: Value) -> Value:
    """The only element of `x`, as an index."""
    indices = ", ".join([p.op("arith.constant 0 : index", "index").name] * x.array.ndim)
    element = p.op(f"tensor.extract {x.name}[{indices}] : {x.type}", x.element, x.array.item())
    return p.op(f"arith.index_cast {element.name} : {x.element} to index", "index", element.array)


class Window:
    """A slice of `sizes` that starts at the index `offset` along `axis`, and elsewhere at 0."""

    def __init__(self, sizes: Sequence[int], axis: int, offset: Value) -> None:
        starts = [int(offset.array) if dim == axis else 0 for dim in range(len(sizes))]
        self.cuts = tuple(slice(at, at + size) for at, size in zip(starts, sizes, strict=True))
        offsets = ", ".join(offset.name if dim == axis else "0" for dim in range(len(sizes)))
        self.text = f"[{offsets}] {list(sizes)} {[1] * len(sizes)}"

    def read(self, p: Program, x: Value) -> Value:
        type_ = tensor_type(x.array[self.cuts].shape, x.element)
        text = f"tensor.extract_slice {x.name}{self.text} : {x.type} to {type_}"
        return p.op(text, type_, x.array[self.cuts])

    def write(self, p: Program, part: Value, x: Value) -> Value:
        array = x.array.copy()
        array[self.cuts] = part.array
        text = f"tensor.insert_slice {part.name} into {x.name}{self.text}"
        return p.op(f"{text} : {part.type} into {x.type}", x.type, array)


def loop(p: Program, end: Value, init: Value, body: Callable[[Value, Value], Value]) -> Value:
    """An scf.for from 0 to `end`. `body` takes the index and the carried value.

    It is called for each trip, and must add the same ops and arguments each time.
    """
    zero, one = (p.op(f"arith.constant {n} : index", "index") for n in (0, 1))
    name, lines, arguments = f"%v{len(p.lines)}", len(p.lines) + 1, len(p.arguments)
    p.lines.append(
        f"  {name} = scf.for {name}_i = {zero.name} to {end.name} step {one.name}"
        f" iter_args({name}_x = {init.name}) -> {init.type} {{"
    )
    arrays, texts = [init.array], set()
    for trip in range(max(int(end.array), 1)):
        del p.lines[lines:], p.arguments[arguments:]
        y = body(
            Value(f"{name}_i", "index", np.array(trip)), Value(f"{name}_x", init.type, arrays[-1])
        )
        arrays.append(y.array)
        texts.add(tuple(p.lines[lines:]))
    assert len(texts) == 1, "the body's ops depend on its values"
    p.lines.append(f"  scf.yield {y.name} : {y.type}\n  }}")
    return Value(name, init.type, arrays[int(end.array)])


def branch(
    p: Program, condition: Value, then: Callable[[], Value], otherwise: Callable[[], Value]
) -> Value:
    """An scf.if. Each function adds the ops of its branch."""
    name, head = f"%v{len(p.lines)}", len(p.lines)
    p.lines.append("")
    first = then()
    p.lines[head] = f"  {name} = scf.if {condition.name} -> {first.type} {{"
    p.lines.append(f"  scf.yield {first.name} : {first.type}\n  }} else {{")
    second = otherwise()
    p.lines.append(f"  scf.yield {second.name} : {second.type}\n  }}")
    return Value(name, first.type, (first if condition.array else second).array)
