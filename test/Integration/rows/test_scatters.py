"""tensor.scatter, and reductions whose rows have their own lengths."""

import numpy as np
import pytest

from support import tools

each_chip = pytest.mark.parametrize("chip", ["sm_80", "sm_90a"])


def spell(array, is_dynamic=False, fixed=()):
    element = {"float32": "f32", "float16": "f16", "int32": "i32", "int64": "i64"}[array.dtype.name]
    sizes = ("?" if is_dynamic and d not in fixed else n for d, n in enumerate(array.shape))
    return f"tensor<{''.join(f'{size}x' for size in sizes)}{element}>"


def scatter_source(rows, table, indices, dims, is_dynamic=False, units=()):
    types = (
        spell(rows, is_dynamic, units),
        spell(table, is_dynamic),
        spell(indices, is_dynamic, [indices.ndim - 1]),
    )
    return f"""func.func @f(%rows: {types[0]}, %table: {types[1]}, %at: {types[2]}) -> {types[1]} {{
      %r = tensor.scatter %rows into %table[%at] scatter_dims({list(dims)}) unique
          : ({", ".join(types)}) -> {types[1]}
      return %r : {types[1]}
    }}"""


@each_chip
@pytest.mark.parametrize("is_dynamic", [False, True])
@pytest.mark.parametrize(
    ("shape", "dims", "outer", "keeps_all"),
    [
        ((50, 72), [0], (9,), False),
        ((2, 3, 40, 16), [2], (7,), True),
        ((5, 33), [1], (2, 4), False),
        ((6, 10, 5), [0, 2], (11,), False),
        ((64,), [0], (1,), False),
        ((8, 24), [0], (), False),
    ],
)
def test_a_scatter(chip, is_dynamic, shape, dims, outer, keeps_all):
    random = np.random.default_rng(0)
    table = random.normal(size=shape).astype(np.float16)
    sizes = [shape[dim] for dim in dims]
    places = np.unravel_index(random.choice(np.prod(sizes), outer, replace=False), sizes)
    expected = table.copy()
    moved = np.moveaxis(expected, dims, range(len(dims)))
    moved[places] = rows = random.normal(size=np.shape(moved[places])).astype(np.float16)
    units = [len(outer) + dim for dim in dims] if keeps_all else []
    inputs = np.expand_dims(rows, units), table, np.stack(places, -1).astype(np.int32)
    run = tools.run(scatter_source(*inputs, dims, is_dynamic, units), chip, inputs, "--check")
    np.testing.assert_array_equal(run.results[0], expected)


@pytest.mark.parametrize("index", [-1, 4, 1 << 32])
def test_an_index_out_of_bounds_fails_the_call(index):
    inputs = np.ones((2, 8), np.float32), np.zeros((4, 8), np.float32), np.array([[1], [index]])
    with pytest.raises(tools.ToolError, match=r"tensor\.scatter at .*:2:.* is out of bounds"):
        tools.run(scatter_source(*inputs, [0]), "sm_90a", inputs)


def test_sizes_that_differ_fail_the_call():
    inputs = np.ones((3, 8), np.float32), np.zeros((4, 8), np.float32), np.array([[1], [2]])
    with pytest.raises(tools.ToolError, match="dimension 0 of the source differs"):
        tools.run(scatter_source(*inputs, [0], is_dynamic=True), "sm_90a", inputs)


def ragged_source(x, starts, counts, most, combine, other, test="slt"):
    """For each r, it combines the rows of x from starts[r] on."""
    result = np.empty((len(starts), x.shape[1]), np.float32)
    x, starts, counts, result = map(spell, (x, starts, counts, result))
    return f"""func.func @f(%x: {x}, %starts: {starts}, %counts: {counts}) -> {result} {{
  %other = arith.constant {other} : f32
  %empty = tensor.empty() : {result}
  %steps = tensor.empty() : tensor<{most}xi1>
  %init = linalg.fill ins(%other : f32) outs(%empty : {result}) -> {result}
  %y = linalg.generic {{iterator_types = ["parallel", "parallel", "reduction"], indexing_maps = [
      affine_map<(r, c, k) -> (r)>, affine_map<(r, c, k) -> (r)>, affine_map<(r, c, k) -> (k)>,
      affine_map<(r, c, k) -> (r, c)>]}}
      ins(%starts, %counts, %steps : {starts}, {counts}, tensor<{most}xi1>)
      outs(%init : {result}) {{
  ^bb0(%start: i32, %count: i32, %unused: i1, %total: f32):
    %c = linalg.index 1 : index
    %k = linalg.index 2 : index
    %first = arith.index_cast %start : i32 to index
    %length = arith.index_cast %count : i32 to index
    %row = arith.addi %first, %k : index
    %element = tensor.extract %x[%row, %c] : {x}
    %exists = arith.cmpi {test}, %k, %length : index
    %term = arith.select %exists, %element, %other : f32
    %next = arith.{combine} %total, %term : f32
    linalg.yield %next : f32
  }} -> {result}
  return %y : {result}
}}"""


def ragged_inputs(columns, counts):
    counts = np.array(counts, np.int32)
    ends = np.cumsum(counts.clip(0), dtype=np.int32)
    x = np.random.default_rng(1).integers(-9, 9, (ends[-1], columns)).astype(np.float32)
    return x, ends - counts.clip(0), counts


@each_chip
@pytest.mark.parametrize("columns", [1, 20, 1100])
@pytest.mark.parametrize(
    ("combine", "other", "reduce"),
    [("addf", "0.0", np.add), ("maximumf", "0xFF800000", np.maximum)],
)
def test_a_ragged_reduction_takes_the_time_of_its_terms(chip, columns, combine, other, reduce):
    x, starts, counts = inputs = ragged_inputs(columns, [3, 0, 70, -2, 1])
    short, long = (
        tools.run(ragged_source(*inputs, most, combine, other), chip, inputs)
        for most in (1 << 16, 1 << 20)
    )
    start = 0 if reduce is np.add else -np.inf
    pieces = (x[first : first + count] for first, count in zip(starts, counts.clip(0), strict=True))
    np.testing.assert_array_equal(
        long.results[0], [reduce.reduce(y, initial=start) for y in pieces]
    )
    assert long.total("warp_instructions") == short.total("warp_instructions")


@pytest.mark.parametrize(
    ("other", "test"), [("0.0", "slt"), ("0.0", "ult"), ("0.0", "sle"), ("1.0", "slt")]
)
def test_a_loop_ends_only_where_no_term_counts(other, test):
    """A length may be negative, or longer than the loop."""
    inputs = ragged_inputs(8, [3, -1, 300, 0])
    tools.run(ragged_source(*inputs, 100, "addf", other, test), "sm_90a", inputs, "--check")
