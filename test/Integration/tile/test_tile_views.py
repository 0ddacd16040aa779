"""Views that start, end or pad at run time, against NumPy."""

import numpy as np
import pytest
from tile_builder import CHIPS, Kernel

from support.programs import Array

FAR = 2**31 - 8


def scalars(kernel: Kernel, numbers: list[int], multiple: int = 1) -> str:
    """Loads the numbers at run time. The last is proved to be a multiple."""
    table = np.array([[*numbers[:-1], numbers[-1] // multiple]])
    view = kernel.view(kernel.input(table, "i32"), "1x1xi32")
    names = []
    for index in range(len(numbers)):
        column = kernel.op(f"arith.constant {index} : i32").name
        names.append(
            kernel.op(f"tile.load_element {view}[%c0, {column}] : !tile.view<1x1xi32>").name
        )
    factor = kernel.op(f"arith.constant {multiple} : i32").name
    names[-1] = kernel.op(f"arith.muli {names[-1]}, {factor} : i32").name
    return f"[{', '.join(names)}]"


def cut(array: Array, origin: list[int], end: list[int] | None, padding: int) -> Array:
    """The 16x32 tile at `origin` of a batch of matrices."""
    at = np.indices((1, 16, 32)) + np.reshape(origin, (3, 1, 1, 1))
    limits = np.minimum(array.shape, end or array.shape).reshape(3, 1, 1, 1)
    inside = ((at >= 0) & (at < limits)).all(axis=0)
    return np.asarray(np.where(inside, array[tuple(at * inside)], padding)[0])


# The origin, the end, what divides the last of both, and the padding.
RANGES = [
    ([1, 3, 8], None, 8, 0),
    ([0, -5, -16], None, 8, 0),
    ([1, 10, 24], None, 8, 7),
    ([0, 2, -6], [2, 13, 22], 2, 0),
    ([1, -1, 3], [2, 99, 30], 1, -1),
    ([1, 0, 0], [1, 16, 32], 8, 0),
    ([-1, 0, 0], None, 8, 0),
    ([0, FAR, 0], None, 8, 0),
    ([0, 0, -FAR], None, 8, 0),
    ([0, 0, 0], [2, -FAR, 32], 8, 5),
]


@pytest.mark.parametrize("chip", ["sm_75", *CHIPS])
@pytest.mark.parametrize("through_buffer", [False, True])
def test_reads(chip, through_buffer):
    kernel = Kernel()
    x = kernel.input(kernel.random.integers(10, 999, (2, 20, 40)), "f16")
    type_, buffer_type = "tensor<16x32xf16>", "!tile.buffer<16x32xf16>"
    for origin, end, multiple, padding in RANGES:
        clauses = f"from {scalars(kernel, origin, multiple)}"
        if end:
            clauses += f" to {scalars(kernel, end, multiple)}"
        view = kernel.view(x, "16x32xf16", f"{clauses} {{padding = {padding}.0 : f16}}")
        text = f"tile.load {view}[%c0, %c0, %c0] : {type_}"
        if through_buffer:
            buffer = kernel.op(f"tile.alloc : {buffer_type}").name
            kernel.lines.append(f"tile.copy_in {view}[%c0, %c0, %c0] to {buffer} : {buffer_type}")
            text = f"tile.read {buffer} [0, 0] : {buffer_type} -> {type_}"
        kernel.store(kernel.op(text, type_, cut(x.array, origin, end, padding)))
    kernel.check(chip)


@pytest.mark.parametrize("chip", CHIPS)
@pytest.mark.parametrize("multiple", [1, 4])
def test_writes(chip, multiple):
    """Four tiles meet inside the result, and each hangs over two of its edges or stops early."""
    kernel = Kernel()
    row, column = 21, 5 * multiple
    expected = np.zeros((50, 28))
    result = kernel.output(expected, "f32")
    x = kernel.product(64, 32)
    for origin, end in [
        ([row, column], [99, 96]),
        ([row - 64, column], [99, 96]),
        ([row, -multiple], [99, column]),
        ([-3, 0], [row, column]),
    ]:
        clauses = f"from {scalars(kernel, origin, multiple)} to {scalars(kernel, end, multiple)}"
        view = kernel.view(result, "64x32xf32", clauses)
        kernel.lines.append(f"tile.store {x.name} to {view}[%c0, %c0] : {x.type}")
        for (i, j), value in np.ndenumerate(x.array):
            if 0 <= origin[0] + i < min(50, end[0]) and 0 <= origin[1] + j < min(28, end[1]):
                expected[origin[0] + i, origin[1] + j] = value
    kernel.check(chip)
