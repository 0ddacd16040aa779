"""Builds a sequential tile kernel of one block, and NumPy's answer for it, one op at a time."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from support import tools
from support.programs import Array, Value, tensor_type

CHIPS = ["sm_80", "sm_90a"]


def shape_of(array: Array, element: str) -> str:
    return "x".join([*map(str, array.shape), element])


class Kernel:
    """Values should be small integers, so that every result is exact."""

    def __init__(self, warps: Sequence[int] = (4, 1)) -> None:
        self.random = np.random.default_rng(0)
        self.warps = warps
        self.inputs: list[Value] = []
        self.outputs: list[Value] = []
        self.lines = ["%c0 = arith.constant 0 : i32"]

    def op(self, text: str, type_: str = "", array: ArrayLike = 0) -> Value:
        value = Value(f"%v{len(self.lines)}", type_, np.asarray(array))
        self.lines.append(f"{value.name} = {text}")
        return value

    def integers(self, *shape: int) -> Array:
        return self.random.integers(-3, 4, shape)

    def input(self, array: Array, element: str) -> Value:
        memref = Value(f"%in{len(self.inputs)}", f"memref<{shape_of(array, element)}>", array)
        self.inputs.append(memref)
        return memref

    def output(self, array: Array, element: str) -> Value:
        memref = Value(f"%out{len(self.outputs)}", f"memref<{shape_of(array, element)}>", array)
        self.outputs.append(memref)
        return memref

    def view(self, memref: Value, tile: str, clauses: str = "") -> str:
        text = f"tile.view {memref.name} {clauses} : {memref.type} -> !tile.view<{tile}>"
        return self.op(text).name

    def load(self, array: Array, element: str) -> Value:
        view = self.view(self.input(array, element), shape_of(array, element))
        type_ = tensor_type(array.shape, element)
        return self.op(f"tile.load {view}[%c0, %c0] : {type_}", type_, array)

    def copy_in(self, array: Array, element: str, clauses: str = "") -> Value:
        view = self.view(self.input(array, element), shape_of(array, element), clauses)
        type_ = f"!tile.buffer<{shape_of(array, element)}>"
        buffer = self.op(f"tile.alloc : {type_}", type_, array)
        self.lines.append(f"tile.copy_in {view}[%c0, %c0] to {buffer.name} : {type_}")
        return buffer

    def store(self, x: Value) -> None:
        view = self.view(self.output(x.array, x.element), shape_of(x.array, x.element))
        self.lines.append(f"tile.store {x.name} to {view}[%c0, %c0] : {x.type}")

    def mma(self, a: Value, b: Value, element: str, attributes: str = "") -> Value:
        array = a.array @ b.array
        type_ = tensor_type(array.shape, element)
        zero = self.op(f"arith.constant dense<{0 if element == 'i32' else 0.0}> : {type_}")
        text = f"tile.mma {a.name}, {b.name}, {zero.name} {{{attributes}}}"
        return self.op(f"{text} : {a.type}, {b.type}, {type_}", type_, array)

    def product(self, rows: int, columns: int, attributes: str = "") -> Value:
        """An accumulator. On sm_90a its operands come by TMA, from a producer warp."""
        a = self.copy_in(self.integers(rows, 16), "f16")
        return self.mma(a, self.copy_in(self.integers(16, columns), "f16"), "f32", attributes)

    def convert(self, text: str, x: Value, array: Array, element: str = "") -> Value:
        """An op whose syntax ends with its operand's and its result's type."""
        type_ = tensor_type(array.shape, element or x.element)
        arrow = "to" if text.startswith("arith") else "->"
        return self.op(f"{text} : {x.type} {arrow} {type_}", type_, array)

    def broadcast(self, x: Value, shape: Sequence[int]) -> Value:
        return self.convert(f"tile.broadcast {x.name}", x, np.broadcast_to(x.array, shape))

    def reduce(self, combiner: str, function: np.ufunc, x: Value, dim: int) -> Value:
        array = function.reduce(x.array, dim, keepdims=True)
        return self.convert(f"tile.reduce {combiner} {x.name} along {dim}", x, array)

    def scan(self, combiner: str, function: np.ufunc, x: Value, dim: int) -> Value:
        text = f"tile.scan {combiner} {x.name} along {dim} : {x.type}"
        return self.op(text, x.type, function.accumulate(x.array, dim))

    def add(self, x: Value, y: Value) -> Value:
        return self.op(f"arith.addf {x.name}, {y.name} : {x.type}", x.type, x.array + y.array)

    def __str__(self) -> str:
        memrefs = self.inputs + self.outputs
        formals = [f"{x.name}: {x.type}" for x in memrefs]
        marked = [f + " {tc.result}" * (i >= len(self.inputs)) for i, f in enumerate(formals)]
        body = "\n  ".join(self.lines)
        return f"""tile.kernel @kernel({", ".join(formals)})
    attributes {{warps = array<i64: {self.warps[0]}, {self.warps[1]}>}} {{
  {body}
}}
func.func @main({", ".join(marked)}) {{
  tile.launch @kernel({", ".join(x.name for x in memrefs)}) : {", ".join(x.type for x in memrefs)}
  return
}}
"""

    def check(self, chip: str) -> tools.Run:
        print(self)  # pytest shows it after a failure.
        inputs = [x.array for x in self.inputs]
        run = tools.run(str(self), chip, inputs, results=len(self.outputs))
        for actual, wanted in zip(run.results, self.outputs, strict=True):
            np.testing.assert_array_equal(actual, wanted.array, err_msg=wanted.name)
        return run
