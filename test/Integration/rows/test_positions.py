"""linalg.index, and reading a table at computed positions."""

import numpy as np
import pytest

from support import rows, tools
from support.programs import Program, tensor_type

each_chip = pytest.mark.parametrize("chip", ["sm_80", "sm_90a"])


def look_up(table, *indices):
    """Outside the table, zeros."""
    inside = np.ones((), bool)
    for index, size in zip(indices, table.shape, strict=False):
        inside = inside & (index >= 0) & (index < size)
    found = table[tuple(np.where(inside, index, 0) for index in indices)]
    return found * inside.reshape(inside.shape + (1,) * (table.ndim - len(indices)))


def embed(p, table, ids):
    """As a generic with tensor.extract."""
    init = p.empty([p.size(ids, 0), p.size(table, 1)], table.element)
    text = f"""linalg.generic {{iterator_types = ["parallel", "parallel"],
      indexing_maps = [affine_map<(t, c) -> (t)>, affine_map<(t, c) -> (t, c)>]}}
      ins({ids.name} : {ids.type}) outs({init.name} : {init.type}) {{
  ^bb0(%id: {ids.element}, %unused: {table.element}):
    %row = arith.index_cast %id : {ids.element} to index
    %column = linalg.index 1 : index
    %y = tensor.extract {table.name}[%row, %column] : {table.type}
    linalg.yield %y : {table.element}
  }} -> {init.type}"""
    return p.op(text, init.type, look_up(table.array, ids.array))


@each_chip
def test_positions_follow_transposes_and_join_gemms(chip):
    p = Program()
    p.output(rows.add_position(p, p.argument((3, 1, 70), "f32")))
    p.output(p.transpose(rows.add_position(p, p.argument((3, 70, 90), "f32")), 2, 0, 1))
    p.output(rows.add_position(p, p.argument((5, 33), "f32", dynamic=True)))
    for m in (72, 4):
        d = p.matmul(p.argument((2, m, 32), "f16"), p.argument((32, 88), "f16"), "f32")
        p.output(
            p.transpose(rows.add_position(p, d), 0, 2, 1) if m == 72 else rows.add_position(p, d)
        )
    assert len(rows.check(p, chip).launches) == 5


@pytest.mark.parametrize("size", [1, 24])
def test_positions_stay_behind_a_dynamic_broadcast(size):
    p = Program()
    c = rows.add_position(p, p.argument((size, 8), "f32", dynamic=(True, False)))
    p.output(p.matmul(p.argument((24, 16), "f16"), p.argument((16, 8), "f16"), "f32", c))
    rows.check(p)


def test_a_shared_causal_mask_is_never_stored():
    p = Program()
    body = """%query = linalg.index 0 : index
    %key = linalg.index 1 : index
    %ahead = affine.apply affine_map<(q, k) -> (k - q)>(%query, %key)
    %none = arith.constant 0 : index
    %is_past = arith.cmpi sle, %ahead, %none : index
    %zero = arith.constant 0.0 : f32
    %never = arith.constant 0xFF800000 : f32
    %y = arith.select %is_past, %zero, %never : f32"""
    pattern = np.triu(np.full((50, 50), -np.inf), 1)
    mask = p.generic(body, lambda _: pattern, "f32", p.fill((50, 50), 0, "f32"))
    for _ in range(2):
        scores = p.normal((3, 50, 50), "f32")
        masked = p.generic("%y = arith.addf %x0, %x1 : f32", np.add, "f32", scores, mask)
        p.output(rows.softmax(p, masked, 2))
    assert len(rows.check(p, rtol=5e-6).launches) == 2


@each_chip
def test_an_index_outside_the_table_gives_zero(chip):
    """The emulator would also report any read outside the table."""
    p = Program()
    far = [-1, 20, 2**31 - 1, -(2**31)]
    for width, element, dynamic in [(264, "f16", False), (37, "i8", False), (40, "f32", True)]:
        table = p.argument((20, width), element, dynamic=dynamic)
        p.output(embed(p, table, p.argument((8,), "i32", [0, 19, 7, 7, *far])))
    p.output(embed(p, table, p.argument((4,), "i64", [3, 2**32, 2**32 + 3, -(2**63)])))
    # The two static tables share a launch.
    assert len(rows.check(p, chip).launches) == 3


def test_an_embedding_reads_only_its_rows_and_joins_a_norm():
    p = Program()
    table, ids = p.normal((100, 512), "f16"), p.argument((8,), "i64", range(0, 80, 10))
    p.output(rows.softmax(p, p.cast("arith.extf", embed(p, table, ids), "f32"), 1))
    [launch] = rows.check(p, rtol=5e-6).launches
    # Each thread also loads its row's index.
    assert launch["global_bytes_read"] == 8 * 512 * 2 + 8 * 32 * 8
    assert launch["global_sectors_read"] == 8 * 512 * 2 // 32 + 8


def test_tables_that_are_computed_or_views():
    p = Program()
    ids = p.argument((9,), "i32", range(-1, 8))
    table = p.matmul(p.argument((7, 16), "f16"), p.argument((16, 20), "f16"), "f32")
    p.output(embed(p, table, ids))
    p.output(embed(p, p.extract(p.argument((16, 30), "f16"), slice(1, 13, 2), slice(3, 27)), ids))
    vector, scalar = p.argument((6,), "f32"), p.argument((), "f32", 5)
    body = f"""%i = arith.index_cast %x0 : i32 to index
    %found = tensor.extract {vector.name}[%i] : {vector.type}
    %scale = tensor.extract {scalar.name}[] : {scalar.type}
    %y = arith.mulf %found, %scale : f32"""
    p.output(p.generic(body, lambda i: 5 * look_up(vector.array, i), "f32", ids))
    rows.check(p)


def test_tensor_gather():
    p = Program()
    source = p.argument((5, 6, 16), "f16")

    def gather(dims, indices, array):
        type_ = tensor_type(array.shape, "f16")
        text = f"tensor.gather {source.name}[{indices.name}] gather_dims({dims})"
        p.output(p.op(f"{text} : ({source.type}, {indices.type}) -> {type_}", type_, array))

    one = p.argument((2, 4, 1), "i32", p.random.integers(-1, 7, (2, 4, 1)))
    gather([0], one, look_up(source.array, one.array[..., 0]))
    gather([0], one, look_up(source.array, one.array[..., 0])[:, :, None])
    two = p.argument((7, 2), "i64", p.random.integers(-1, 7, (7, 2)))
    gather([0, 2], two, look_up(source.array.transpose(0, 2, 1), *two.array.T))
    rows.check(p)


def gather_one(p, table, indices):
    type_ = tensor_type(indices.shape[:1], table.element)
    text = f"tensor.gather {table.name}[{indices.name}] gather_dims([0])"
    array = table.array[indices.array[:, 0].astype(int)]
    p.output(p.op(f"{text} : ({table.type}, {indices.type}) -> {type_}", type_, array))


def test_an_i1_index_is_zero_or_one():
    p = Program()
    gather_one(p, p.argument((2,), "f32", [5, 7]), p.argument((3, 1), "i1", [[1], [0], [1]]))
    rows.check(p)


@pytest.mark.parametrize("element", ["i32", "f32"])
def test_a_tolerance_checks_a_look_up_whose_index_is_a_rounded_sum(element):
    p = Program()
    sums = p.matmul(p.argument((4, 16), "f16", 1), p.argument((16, 1), "f16", 1), "f32")
    gather_one(p, p.argument((64,), element, range(64)), p.cast("arith.fptosi", sums, "i32"))
    p.check("sm_90a", flags=["--check", "--rtol=0", "--atol=0"])


def test_a_table_beyond_the_limit_is_refused_in_plain_words():
    table = "tensor<4294967296xf32>"
    source = f"""func.func @f(%t: {table}, %i: tensor<9x1xi64>) -> tensor<9xf32> {{
      %r = tensor.gather %t[%i] gather_dims([0]) : ({table}, tensor<9x1xi64>) -> tensor<9xf32>
      return %r : tensor<9xf32>
    }}"""
    with pytest.raises(tools.ToolError, match=r":2:\d+: error: this op has a size of 4294967296"):
        tools.compile_ptx(source, "sm_90a")
