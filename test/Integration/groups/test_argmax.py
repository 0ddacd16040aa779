"""Argmax and argmin, in the forms that front ends write them."""

import numpy as np
import pytest

from support import rows, tools
from support.programs import Program, Value, affine_map

each_chip = pytest.mark.parametrize("chip", ["sm_80", "sm_90a"])

# From the element %x at %here, each computes %value and %index.
SELECT = """
    %value = arith.select %wins, %x, %best : {T}
    %index = arith.select %wins, %here, %at : i64"""
FORMS = {
    "torch": """
    %value = arith.{max}imumf %x, %best : {T}
    %wins = arith.cmpf o{g}t, %x, %best : {T}
    %index = arith.select %wins, %here, %at : i64""",
    "tosa": """
    %beats = arith.cmpf u{g}t, %x, %best : {T}
    %is_number = arith.cmpf ord, %best, %best : {T}
    %wins = arith.andi %beats, %is_number : i1"""
    + SELECT,
    "jax": """
    %beats = arith.cmpf o{g}t, %best, %x : {T}
    %is_nan = arith.cmpf une, %best, %best : {T}
    %stays = arith.ori %beats, %is_nan : i1
    %ties = arith.cmpf oeq, %best, %x : {T}
    %is_first = arith.cmpi slt, %at, %here : i64
    %wins_tie = arith.andi %ties, %is_first : i1
    %stays_at = arith.ori %stays, %wins_tie : i1
    %value = arith.select %stays, %best, %x : {T}
    %index = arith.select %stays_at, %at, %here : i64""",
    "last, without NaNs": "%wins = arith.cmpf o{g}e, %x, %best : {T}" + SELECT,
    "signed": "%wins = arith.cmpi s{g}t, %x, %best : {T}" + SELECT,
    "unsigned": "%wins = arith.cmpi u{g}t, %x, %best : {T}" + SELECT,
    "forgetful": "%wins = arith.cmpf u{g}t, %x, %best : {T}" + SELECT,
}

NAN, INF = np.nan, np.inf
HARD_ROWS = np.array(
    [
        [3, 9, 2, 9, 2],
        [1, 7, NAN, 8, NAN],
        [-NAN, 1, NAN, INF, -INF],
        [-0.0, 0.0, -0.0, 0.0, -0.0],
        [0.0, -0.0, 0.0, -0.0, 0.0],
        [-INF] * 5,
        [INF] * 5,
        [-2, -1, -3, -1, -3],
    ]
)


def select(p, form, extreme, x, axes, index, value, *, start=None, labels=None):
    """Returns the index and the value, for which NumPy has given `index` and `value`.

    Without `labels`, the index counts along the last of `axes`.
    """
    rank, element = x.array.ndim, x.element
    kept = [dim for dim in range(rank) if dim not in axes]
    if start is None:
        start = -INF if extreme == "max" else INF
    dynamic = [x.shape[dim] is None for dim in kept]
    best = p.argument(index.shape, element, start, dynamic)
    at = p.argument(index.shape, "i64", 0, dynamic)
    inputs = [x, labels] if labels else [x]
    maps = [range(rank)] * len(inputs) + [kept] * 2
    iterators = ", ".join('"reduction"' if dim in axes else '"parallel"' for dim in range(rank))
    count = f"%j = linalg.index {axes[-1]} : index\n%here = arith.index_cast %j : index to i64"
    p.lines.append(f"""  %r:2 = linalg.generic {{iterator_types = [{iterators}],
      indexing_maps = [{", ".join(affine_map(rank, [f"d{d}" for d in dims]) for dims in maps)}]}}
      ins({", ".join(v.name for v in inputs)} : {", ".join(v.type for v in inputs)})
      outs({best.name}, {at.name} : {best.type}, {at.type}) {{
  ^bb0(%x: {element}, {"%here: i64, " if labels else ""}%best: {element}, %at: i64):
    {"" if labels else count}
    {FORMS[form].format(T=element, max=extreme, g="g" if extreme == "max" else "l")}
    linalg.yield %value, %index : {element}, i64
  }} -> ({best.type}, {at.type})""")
    return Value("%r#1", at.type, index), Value("%r#0", best.type, value)


def like_numpy(p, form, extreme, x, axis, **options):
    """NumPy has PyTorch's ties and NaNs."""
    index, value = getattr(x.array, "arg" + extreme)(axis), getattr(x.array, extreme)(axis)
    return select(p, form, extreme, x, [axis], index, value, **options)


def iota(p, x, axis):
    body = f"%j = linalg.index {axis} : index\n%y = arith.index_cast %j : index to i64"
    return p.generic(body, lambda array: np.indices(array.shape)[axis], "i64", x)


def count_launches(p, chip):
    return len(rows.check(p, chip).launches)


@each_chip
@pytest.mark.parametrize(
    ("form", "extreme", "element", "axis", "dynamic"),
    [
        ("torch", "max", "f32", 1, False),
        ("torch", "min", "f64", 1, False),
        ("tosa", "max", "f16", 0, True),
        ("tosa", "min", "bf16", 1, False),
        ("jax", "max", "f32", 1, False),
        ("jax", "min", "f32", 0, False),
    ],
)
def test_the_first_tie_or_nan_wins(chip, form, extreme, element, axis, dynamic):
    p = Program()
    values = HARD_ROWS if axis else HARD_ROWS.T
    x = p.argument(values.shape, element, values, dynamic)
    labels = iota(p, x, axis) if form == "jax" else None
    p.output(*like_numpy(p, form, extreme, x, axis, labels=labels))
    assert count_launches(p, chip) == 1


def test_a_body_may_prefer_the_last_and_skip_nans():
    p = Program()
    x = p.argument(HARD_ROWS.shape, "f32", HARD_ROWS)
    index = np.array([3, 3, 3, 4, 4, 4, 4, 3])
    p.output(*select(p, "last, without NaNs", "max", x, [1], index, np.nanmax(HARD_ROWS, 1)))
    assert count_launches(p, "sm_90a") == 1


@pytest.mark.parametrize(
    ("form", "extreme", "element", "start", "index"),
    [
        ("signed", "max", "i32", -100, 2),
        ("signed", "min", "i64", 100, 3),
        ("unsigned", "max", "i8", 0, 1),
        ("unsigned", "min", "i16", -1, 4),
    ],
)
def test_integers(form, extreme, element, start, index):
    p = Program()
    x = p.argument((1, 8), element, [2, -1, 7, -5, 1, 7, -5, -1])
    p.output(*select(p, form, extreme, x, [1], np.array([index]), x.array[:, index], start=start))
    assert count_launches(p, "sm_80") == 1


@pytest.mark.parametrize("length", [3, 0])
def test_the_initial_values_take_part(length):
    p = Program()
    x = p.argument((4, length), "f32", [1, 5, 2][:length], dynamic=[False, True])
    start = np.array([4, 5, 6, NAN])
    index, value = ([1, 0, 0, 0], [5, 5, 6, NAN]) if length else ([0] * 4, start)
    p.output(*select(p, "tosa", "max", x, [1], np.array(index), np.array(value), start=start))
    assert count_launches(p, "sm_90a") == 1


@pytest.mark.parametrize(("form", "index"), [("tosa", [70, 40]), ("jax", [-30, 40])])
def test_any_label_along_several_dimensions(form, index):
    p = Program()
    x = p.argument((2, 2, 2), "f32", [[[1, 8], [3, NAN]], [[8, 2], [NAN, 9]]])
    labels = p.argument((2, 2, 2), "i64", [[[10, 70], [20, 40]], [[-30, 60], [5, 50]]])
    p.output(*select(p, form, "max", x, [0, 2], np.array(index), np.array([8, NAN]), labels=labels))
    assert count_launches(p, "sm_90a") == 1


@each_chip
def test_a_long_row_is_spread_over_blocks(chip):
    p = Program()
    values = p.random.integers(-9, 9, (2, 150_001)).astype(float)
    values[0, [70_000, 149_000]], values[1, [90_001, 150_000]] = 9, NAN
    x = p.argument(values.shape, "f32", values)
    p.output(*like_numpy(p, "jax", "max", x, 1, labels=iota(p, x, 1)))
    assert len(p.check(chip).launches) == 2


@each_chip
@pytest.mark.parametrize(("columns", "launches"), [(56, 1), (1000, 2)])
def test_an_epilogue(chip, columns, launches):
    p = Program()
    x = p.matmul(p.argument((70, 32), "f16"), p.argument((32, columns), "f16"), "f32")
    p.output(like_numpy(p, "torch", "max", x, 1)[0])
    assert len(p.check(chip).launches) == launches


def test_a_body_that_a_nan_restarts_is_refused():
    p = Program()
    p.output(*like_numpy(p, "forgetful", "max", p.argument((2, 3), "f32"), 1))
    with pytest.raises(tools.ToolError, match="result 0 may depend on the order of the elements"):
        p.run("sm_80")
