"""Builds a program and NumPy's answer for it together, one op at a time."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import tools

Array = NDArray[Any]

ELEMENTS: dict[str, np.dtype[Any]] = {
    "f8E4M3FN": np.dtype(ml_dtypes.float8_e4m3fn),
    "f8E5M2": np.dtype(ml_dtypes.float8_e5m2),
    "bf16": np.dtype(ml_dtypes.bfloat16),
    "i1": np.dtype(np.bool_),
    "i4": np.dtype(ml_dtypes.int4),
    **{f"f{bits}": np.dtype(f"float{bits}") for bits in (16, 32, 64)},
    **{f"i{bits}": np.dtype(f"int{bits}") for bits in (8, 16, 32, 64)},
}


@dataclass(frozen=True)
class Format:
    element: str
    accumulator: str
    chips: tuple[str, ...] = tools.CHIPS
    attributes: tuple[str, ...] = ()


FORMATS = {
    "f16": Format("f16", "f32"),
    "bf16": Format("bf16", "f32"),
    "tf32": Format("f32", "f32", attributes=('precision = "tf32"',)),
    "f32": Format("f32", "f32"),
    "f64": Format("f64", "f64"),
    "i8": Format("i8", "i32"),
    "e4m3": Format("f8E4M3FN", "f32", ("sm_89", "sm_90a")),
    "e5m2": Format("f8E5M2", "f32", ("sm_89", "sm_90a")),
}

# Dynamic sizes get the largest tile, in several variants. This is much quicker to compile.
SMALL_TILE = "schedule = #tc.schedule<tile = [64, 32, 32]>"


def part_of(element: str) -> str:
    """The type of a complex element's parts. Any other is its own."""
    return element.removeprefix("complex<").removesuffix(">")


def rounded(values: ArrayLike, element: str) -> Array:
    """The nearest values of that type, held in f64, complex128 or i64."""
    if part_of(element) != element:
        array = np.array(values, np.complex128, order="C")
        array.real, array.imag = (rounded(x, part_of(element)) for x in (array.real, array.imag))
        return array
    wide = np.int64 if element.startswith("i") else np.float64
    return np.asarray(values).astype(ELEMENTS[element]).astype(wide)


def tensor_type(shape: Sequence[int | None], element: str) -> str:
    return f"tensor<{''.join('?x' if size is None else f'{size}x' for size in shape)}{element}>"


@dataclass(frozen=True)
class Value:
    name: str
    type: str
    array: Array

    @property
    def element(self) -> str:
        return re.sub(r"^tensor<([0-9?]+x)*|>$", "", self.type)

    @property
    def shape(self) -> list[int | None]:
        """None stands for a dynamic size."""
        return [None if size == "?" else int(size) for size in re.findall(r"(\d+|\?)x", self.type)]


def names(values: Sequence[Value]) -> str:
    return ", ".join(value.name for value in values)


def types(values: Sequence[Value]) -> str:
    return ", ".join(value.type for value in values)


def affine_map(rank: int, results: Sequence[str]) -> str:
    return f"affine_map<({', '.join(f'd{i}' for i in range(rank))}) -> ({', '.join(results)})>"


def broadcast(*shapes: Sequence[int | None]) -> list[int | None]:
    rank = max(map(len, shapes))
    padded = [(1,) * (rank - len(shape)) + tuple(shape) for shape in shapes]
    return [
        next((size for size in sizes if size not in (1, None)), None if None in sizes else 1)
        for sizes in zip(*padded, strict=True)
    ]


class Program:
    """Arguments default to small integers, so that every result is exact."""

    def __init__(self, seed: int = 0) -> None:
        self.random = np.random.default_rng(seed)
        self.arguments: list[Value] = []
        self.results: list[Value] = []
        self.lines: list[str] = []
        self.callees: list[str] = []

    def argument(
        self,
        shape: Sequence[int],
        element: str,
        values: ArrayLike | None = None,
        dynamic: Sequence[bool] | bool = False,
    ) -> Value:
        if values is None:
            values = self.random.integers(-3, 4, shape)
        hidden = np.broadcast_to(dynamic, len(shape))
        type_ = tensor_type([None if h else s for s, h in zip(shape, hidden, strict=True)], element)
        return self._add_argument(type_, rounded(np.broadcast_to(values, shape), element))

    def normal(self, shape: Sequence[int], element: str) -> Value:
        return self.argument(shape, element, self.random.standard_normal(shape))

    def scalar(self, value: float, element: str = "f32") -> Value:
        return self._add_argument(element, np.array(value))

    def _add_argument(self, type_: str, array: Array) -> Value:
        self.arguments.append(Value(f"%arg{len(self.arguments)}", type_, array))
        return self.arguments[-1]

    def op(self, text: str, type_: str, array: ArrayLike = 0) -> Value:
        """Any op with one result, whose value is `array` before rounding."""
        value = Value(f"%v{len(self.lines)}", type_, np.asarray(array))
        self.lines.append(f"  {value.name} = {text}")
        if type_ == "index":
            return value
        return Value(value.name, type_, rounded(array, value.element))

    def size(self, x: Value, dim: int) -> str:
        """A size as an op takes it: a literal, or the name of an index."""
        if x.shape[dim] is not None:
            return str(x.shape[dim])
        index = self.op(f"arith.constant {dim % x.array.ndim} : index", "index")
        return self.op(f"tensor.dim {x.name}, {index.name} : {x.type}", "index").name

    def empty(self, sizes: Sequence[str], element: str) -> Value:
        type_ = tensor_type([int(size) if size.isdigit() else None for size in sizes], element)
        dynamic = ", ".join(size for size in sizes if not size.isdigit())
        return self.op(f"tensor.empty({dynamic}) : {type_}", type_)

    def fill(
        self, shape: Sequence[int], number: int, element: str, sizes: Sequence[str] = ()
    ) -> Value:
        """`sizes` spells the shape, if some of it is dynamic."""
        init = self.empty(sizes or [str(size) for size in shape], element)
        literal = number if element.startswith("i") else float(number)
        scalar = self.op(f"arith.constant {literal} : {element}", element)
        text = f"linalg.fill ins({scalar.name} : {element}) outs({init.name} : {init.type})"
        return self.op(f"{text} -> {init.type}", init.type, np.full(shape, number))

    def contract(self, op: str, formula: str, a: Value, b: Value, init: Value) -> Value:
        """A linalg contraction. `formula` is einsum's, and sums over k."""
        operands = formula.replace("->", ",").split(",")
        loops = operands[2] + "k"
        maps = ", ".join(
            affine_map(len(loops), [f"d{loops.index(dim)}" for dim in dims]) for dims in operands
        )
        tail = f"ins({names([a, b])} : {types([a, b])}) outs({init.name} : {init.type})"
        if op == "linalg.generic":
            iterators = '"parallel", ' * len(operands[2]) + '"reduction"'
            narrow, wide = a.element, init.element
            extend, kind = ("extsi", "i") if wide.startswith("i") else ("extf", "f")
            casts = [f"%wide_{x} = arith.{extend} %{x} : {narrow} to {wide}" for x in "ab"]
            multiplied = "%a, %b" if narrow == wide else "%wide_a, %wide_b"
            text = f"""{op} {{indexing_maps = [{maps}], iterator_types = [{iterators}]}} {tail} {{
  ^bb0(%a: {narrow}, %b: {narrow}, %sum: {wide}):
    {"" if narrow == wide else " ".join(casts)}
    %product = arith.mul{kind} {multiplied} : {wide}
    %next = arith.add{kind} %sum, %product : {wide}
    linalg.yield %next : {wide}
  }}"""
        elif op == "linalg.contract":
            text = f"{op} indexing_maps = [{maps}] {tail}"
        else:
            text = f"{op} {tail}"
        array = init.array + np.einsum(formula, a.array, b.array)
        return self.op(f"{text} -> {init.type}", init.type, array)

    def matmul(
        self,
        a: Value,
        b: Value,
        result: str,
        c: Value | None = None,
        *,
        alpha: Value | float = 1,
        beta: Value | float = 1,
        transposes: Sequence[bool] = (False, False),
        attributes: Sequence[str] = (),
    ) -> Value:
        operands, clauses, attributes = [a, b] + ([c] if c else []), "", list(attributes)
        head = names(operands)
        scales = []
        for name, scale in (("alpha", alpha), ("beta", beta)):
            if isinstance(scale, Value):
                operands.append(scale)
                clauses += f" {name}({scale.name})"
            elif scale != 1:
                attributes.append(f"{name} = {scale:e} : f32")
            scales.append(scale.array if isinstance(scale, Value) else np.array(scale))
        attributes += [f"transpose_{name}" for name, on in zip("ab", transposes, strict=True) if on]

        left, right = (
            x.array.mT if t else x.array for x, t in zip((a, b), transposes, strict=True)
        )
        array = scales[0] * (left @ right)
        if c and scales[1] != 0:
            array = array + scales[1] * c.array
        m, n = a.shape[-1 if transposes[0] else -2], b.shape[-2 if transposes[1] else -1]
        type_ = tensor_type([*broadcast(a.shape[:-2], b.shape[:-2]), m, n], result)
        text = f"tc.matmul {head}{clauses} {{{', '.join(attributes)}}}"
        return self.op(f"{text} : ({types(operands)}) -> {type_}", type_, array)

    def elementwise(self, op: str, function: Callable[..., Array], *operands: Value) -> Value:
        """An arith or math op on tensors of one type."""
        type_ = operands[0].type
        array = function(*(operand.array for operand in operands))
        return self.op(f"{op} {names(operands)} : {type_}", type_, array)

    def cast(self, op: str, x: Value, element: str) -> Value:
        type_ = tensor_type(x.shape, element)
        return self.op(f"{op} {x.name} : {x.type} to {type_}", type_, x.array)

    def generic(
        self, body: str, function: Callable[..., Array], element: str, *operands: Value
    ) -> Value:
        """A linalg.generic in the first operand's shape, to which the others broadcast.

        `body` computes %y from %x0, %x1 and so on.
        """
        first, rank = operands[0], operands[0].array.ndim
        init = self.empty([self.size(first, dim) for dim in range(rank)], element)
        maps = [
            affine_map(
                rank,
                [
                    "0" if size == 1 != first.shape[dim] else f"d{dim}"
                    for dim, size in enumerate(x.shape, rank - len(x.shape))
                ],
            )
            for x in (*operands, init)
        ]
        iterators = ", ".join(['"parallel"'] * rank)
        scalars = "".join(f"%x{index}: {x.element}, " for index, x in enumerate(operands))
        text = f"""linalg.generic {{indexing_maps = [{", ".join(maps)}],
      iterator_types = [{iterators}]}}
      ins({names(operands)} : {types(operands)}) outs({init.name} : {init.type}) {{
  ^bb0({scalars}%unused: {element}):
    {body.strip()}
    linalg.yield %y : {element}
  }} -> {init.type}"""
        return self.op(text, init.type, function(*(x.array for x in operands)))

    def transpose(self, x: Value, *order: int) -> Value:
        init = self.empty([self.size(x, dim) for dim in order], x.element)
        text = f"linalg.transpose ins({x.name} : {x.type}) outs({init.name} : {init.type})"
        return self.op(f"{text} permutation = {list(order)}", init.type, x.array.transpose(order))

    def pad(self, x: Value, low: Sequence[int], high: Sequence[int], number: float) -> Value:
        array = np.pad(x.array, list(zip(low, high, strict=True)), constant_values=number)
        type_ = tensor_type(array.shape, x.element)
        filler = self.op(f"arith.constant {number:e} : {x.element}", x.element)
        text = f"""tensor.pad {x.name} low{list(low)} high{list(high)} {{
  ^bb0({", ".join(f"%i{dim}: index" for dim in range(array.ndim))}):
    tensor.yield {filler.name} : {x.element}
  }} : {x.type} to {type_}"""
        return self.op(text, type_, array)

    def reshape(self, x: Value, *shape: int) -> Value:
        """By way of one dimension."""
        flat, type_ = tensor_type([x.array.size], x.element), tensor_type(shape, x.element)
        text = f"tensor.collapse_shape {x.name} {[list(range(x.array.ndim))]}"
        x = self.op(f"{text} : {x.type} into {flat}", flat, x.array.ravel())
        text = (
            f"tensor.expand_shape {x.name} {[list(range(len(shape)))]} output_shape {list(shape)}"
        )
        return self.op(f"{text} : {flat} into {type_}", type_, x.array.reshape(shape))

    def extract(self, x: Value, *cuts: slice) -> Value:
        array = x.array[cuts]
        type_ = tensor_type(array.shape, x.element)
        text = f"tensor.extract_slice {x.name}{self._place(x, cuts)} : {x.type} to {type_}"
        return self.op(text, type_, array)

    def insert(self, x: Value, into: Value, *cuts: slice) -> Value:
        array = into.array.copy()
        array[cuts] = x.array
        text = f"tensor.insert_slice {x.name} into {into.name}{self._place(into, cuts)}"
        return self.op(f"{text} : {x.type} into {into.type}", into.type, array)

    @staticmethod
    def _place(x: Value, cuts: Sequence[slice]) -> str:
        ranges = [range(size)[cut] for size, cut in zip(x.array.shape, cuts, strict=True)]
        return f"{[r.start for r in ranges]} {[len(r) for r in ranges]} {[r.step for r in ranges]}"

    def call(self, callee: "Program", *operands: Value) -> Value:
        """Calls a program of one result, whose arguments have the values of `operands`."""
        name, (result,) = f"@callee{len(self.callees)}", callee.results
        text = str(callee).replace("@callee", f"{name}_").replace("@main", f"private {name}")
        self.callees.append(text)
        text = f"func.call {name}({names(operands)}) : ({types(operands)}) -> {result.type}"
        return self.op(text, result.type, result.array)

    def output(self, *values: Value) -> None:
        self.results += values

    def __str__(self) -> str:
        arguments = ", ".join(f"{value.name}: {value.type}" for value in self.arguments)
        return "\n".join(
            [
                *self.callees,
                f"func.func @main({arguments}) -> ({types(self.results)}) {{",
                *self.lines,
                f"  return {names(self.results)} : {types(self.results)}",
                "}\n",
            ]
        )

    def run(self, chip: str, *flags: str, **settings: int) -> tools.Run:
        print(self)  # pytest shows it after a failure.
        inputs = [value.array for value in self.arguments]
        return tools.run(str(self), chip, inputs, *flags, results=len(self.results), **settings)

    def check(
        self,
        chip: str,
        rtol: float = 0,
        atol: float = 0,
        flags: Sequence[str] = (),
        **settings: int,
    ) -> tools.Run:
        """Runs on the emulator, and compares every result with NumPy's."""
        run = self.run(chip, *flags, **settings)
        for actual, value in zip(run.results, self.results, strict=True):
            assert actual.shape == value.array.shape, f"{value.name} has shape {actual.shape}"
            np.testing.assert_allclose(actual, value.array, rtol, atol, err_msg=value.name)
        return run
