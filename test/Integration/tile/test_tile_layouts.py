"""Reductions, scans, broadcasts and relayouts of register tiles, against NumPy."""

import numpy as np
import pytest
from tile_builder import CHIPS, Kernel

from support.programs import Value

FLOATS = {
    "addf": np.add,
    "mulf": np.multiply,
    "maximumf": np.maximum,
    "maxnumf": np.fmax,
    "minimumf": np.minimum,
    "minnumf": np.fmin,
}
INTEGERS = {
    "addi": np.add,
    "muli": np.multiply,
    "maxs": np.maximum,
    "mins": np.minimum,
    "andi": np.bitwise_and,
    "ori": np.bitwise_or,
    "xori": np.bitwise_xor,
}


def combine_both_ways(kernel: Kernel, x: Value) -> None:
    for dim in (0, 1):
        sums = kernel.reduce("addf", np.add, x, dim)
        kernel.store(sums)
        kernel.store(kernel.add(x, kernel.broadcast(sums, x.array.shape)))
        kernel.store(kernel.scan("addf", np.add, x, dim))


@pytest.mark.parametrize(
    ("chip", "warps", "shape"),
    [
        ("sm_75", (2, 2), (32, 32)),
        ("sm_80", (2, 4), (64, 64)),
        ("sm_80", (3, 1), (48, 24)),
        ("sm_90a", (4, 2), (64, 48)),
        ("sm_90a", (8, 1), (128, 32)),
    ],
)
def test_accumulators(chip, warps, shape):
    kernel = Kernel(warps)
    combine_both_ways(kernel, kernel.product(*shape))
    kernel.check(chip)


@pytest.mark.parametrize(
    ("warps", "shape"), [(4, (1, 2048)), (8, (2, 768)), (4, (384, 2)), (3, (6, 20)), (2, (5, 7))]
)
def test_coalesced_tiles(warps, shape):
    kernel = Kernel((warps, 1))
    combine_both_ways(kernel, kernel.load(kernel.integers(*shape), "f32"))
    kernel.check("sm_80")


@pytest.mark.parametrize(
    ("element", "chip"), [("f32", "sm_80"), ("f64", "sm_90a"), ("i32", "sm_90a"), ("i64", "sm_80")]
)
def test_combiners(element, chip):
    kernel = Kernel()
    # Odd integers keep a wrapping product from reaching zero, and powers of two are exact.
    if element.startswith("i"):
        values = kernel.integers(2, 256).astype(f"int{element[1:]}") * 1000 + 1
        combiners = INTEGERS
    else:
        values = kernel.random.choice([-2.0, -1.0, -0.5, 0.5, 1.0, 2.0], (2, 256))
        combiners = FLOATS
    x = kernel.load(values, element)
    for name, function in combiners.items():
        for y in (kernel.reduce(name, function, x, 1), kernel.scan(name, function, x, 1)):
            kernel.store(Value(y.name, y.type, y.array.astype(values.dtype)))
    kernel.check(chip)


@pytest.mark.parametrize("chip", CHIPS)
def test_layouts_that_meet(chip):
    kernel = Kernel((4, 2))
    first, second = kernel.product(64, 64), kernel.product(64, 64, "per_warp")
    swapped = kernel.convert(f"tile.swap_dims {first.name}", first, first.array.T)
    column = kernel.reduce("addf", np.add, kernel.load(kernel.integers(64, 128), "f32"), 1)
    row = kernel.convert(f"tile.relayout transposed {column.name}", column, column.array.T)
    corner = kernel.reduce("maxnumf", np.fmax, column, 0)
    total = kernel.add(kernel.add(first, second), swapped)
    for narrow in (column, row, corner):
        total = kernel.add(total, kernel.broadcast(narrow, (64, 64)))
    kernel.store(total)
    kernel.check(chip)


@pytest.mark.parametrize("chip", CHIPS)
def test_transposes(chip):
    kernel = Kernel()
    for shape, element in [((64, 128), "f32"), ((32, 64), "f16"), ((6, 10), "i64")]:
        x = kernel.load(kernel.random.integers(-999, 999, shape), element)
        kernel.store(kernel.convert(f"tile.relayout transposed {x.name}", x, x.array.T))

    x = kernel.load(kernel.integers(16, 24), "i8")
    text = f"arith.trunci {x.name}"
    mask = kernel.convert(text, x, x.array & 1, "i1")
    mask = kernel.convert(f"tile.relayout transposed {mask.name}", mask, mask.array.T)
    kernel.store(kernel.convert(f"arith.extui {mask.name}", mask, mask.array, "i8"))
    kernel.check(chip)


@pytest.mark.parametrize("chip", ["sm_75", *CHIPS])
def test_unsigned_operands(chip):
    kernel = Kernel()
    bits_a, bits_b = (kernel.random.integers(-128, 128, (rows, 32)) for rows in (64, 16))
    rows = kernel.copy_in(bits_b, "i8")
    type_ = "!tile.buffer<32x16xi8>"
    columns = kernel.op(f"tile.transpose {rows.name} : {rows.type}", type_, bits_b.T)
    for lhs in (kernel.copy_in(bits_a, "i8"), kernel.load(bits_a, "i8")):
        for unsigned in ("a", "b", "ab"):
            a, b = (
                Value(x.name, x.type, x.array % 256 if name in unsigned else x.array)
                for name, x in (("a", lhs), ("b", columns))
            )
            attributes = ", ".join(f"unsigned_{name}" for name in unsigned)
            kernel.store(kernel.mma(a, b, "i32", attributes))
    kernel.check(chip)
