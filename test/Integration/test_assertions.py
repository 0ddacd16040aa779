"""`cf.assert` in a kernel, and the scalars that only kernels can read."""

import numpy as np
import pytest
import tc_mlir as tc

from support import tools
from support.programs import tensor_type

IDENTITY = "affine_map<(i, j) -> (i, j)>"

EMBEDDING = f"""
func.func @f(%table: tensor<5x24xf32>, %ids: tensor<?xi64>) -> tensor<?x24xf32> {{
  %c0 = arith.constant 0 : index
  %c5 = arith.constant 5 : index
  %zero = arith.constant 0 : i64
  %n = tensor.dim %ids, %c0 : tensor<?xi64>
  %e = tensor.empty(%n) : tensor<?x24xf32>
  %y = linalg.generic {{indexing_maps = [affine_map<(i, j) -> (i)>, {IDENTITY}],
                        iterator_types = ["parallel", "parallel"]}}
      ins(%ids : tensor<?xi64>) outs(%e : tensor<?x24xf32>) {{
  ^bb0(%id: i64, %o: f32):
    %row = arith.index_cast %id : i64 to index
    %below = arith.cmpi slt, %row, %c5 : index
    cf.assert %below, "the id is too large"
    %above = arith.cmpi sge, %id, %zero : i64
    cf.assert %above, "the id is negative"
    %j = linalg.index 1 : index
    %v = tensor.extract %table[%row, %j] : tensor<5x24xf32>
    linalg.yield %v : f32
  }} -> tensor<?x24xf32>
  %twice = arith.addf %y, %y : tensor<?x24xf32>
  return %twice : tensor<?x24xf32>
}}"""
TABLE = np.arange(120, dtype="f4").reshape(5, 24)


@pytest.mark.parametrize("chip", ["sm_70", "sm_80", "sm_90a"])
def test_a_guarded_look_up_is_one_launch(chip):
    run = tools.run(EMBEDDING, chip, [TABLE, np.array([4, 0, 2])])
    np.testing.assert_array_equal(run.results[0], 2 * TABLE[[4, 0, 2]])
    assert len(run.launches) == 1
    with pytest.raises(tools.ToolError, match=r"cf.assert at <stdin>:14:5: the id is too large"):
        tools.run(EMBEDDING, chip, [TABLE, np.array([4, 0, 5])])


def test_host_arrays_fail_at_once_and_the_function_goes_on():
    look_up = tc.compile(EMBEDDING)
    for ids, message in (([1, 5], "too large"), ([-1], "negative"), ([-1, 9], "too large")):
        with pytest.raises(ValueError, match=message):
            look_up(TABLE, np.array(ids))
        np.testing.assert_array_equal(look_up(TABLE, np.array([3])), 2 * TABLE[[3]])


def positive(result, iterators, out_map, step):
    """A generic that asserts that %x is positive, which the zeros around a tile are not."""
    return f"""
  %one = arith.constant 1.0 : f32
  %zero = arith.constant 0.0 : f32
  %init = tensor.splat %one : {result}
  %y = linalg.generic {{indexing_maps = [{IDENTITY}, {out_map}],
                        iterator_types = ["parallel", "{iterators}"]}}
      ins(%x : tensor<7x13xf32>) outs(%init : {result}) {{
  ^bb0(%v: f32, %o: f32):
    %ok = arith.cmpf ogt, %v, %zero : f32
    cf.assert %ok, "not positive"
    %r = {step} %v, %o : f32
    linalg.yield %r : f32
  }} -> {result}"""


MAP = positive("tensor<7x13xf32>", "parallel", IDENTITY, "arith.mulf")
SUM = positive("tensor<7xf32>", "reduction", "affine_map<(i, j) -> (i)>", "arith.addf")
GEMM = """%i = arith.constant dense<0.5> : tensor<13x13xf16>
  %h = arith.truncf %a : tensor<7x13xf32> to tensor<7x13xf16>
  %x = tc.matmul %h, %i : (tensor<7x13xf16>, tensor<13x13xf16>) -> tensor<7x13xf32>"""
SAME = "%x = tensor.cast %a : tensor<7x13xf32> to tensor<7x13xf32>"


@pytest.mark.parametrize(
    ("before", "op", "returned", "expected"),
    [
        (SAME, MAP, "%y : tensor<7x13xf32>", 2),
        (SAME, SUM, "%y : tensor<7xf32>", 27),
        (GEMM, MAP, "%y : tensor<7x13xf32>", 13),
        (SAME, MAP, "%a : tensor<7x13xf32>", 2),
        (SAME, SUM, "%a : tensor<7x13xf32>", 2),
    ],
    ids=["map", "sum", "epilogue", "unused map", "unused sum"],
)
def test_an_assertion_covers_its_elements_and_no_padding(before, op, returned, expected):
    result = returned.partition(" : ")[2]
    function = tc.compile(
        f"func.func @f(%a: tensor<7x13xf32>) -> {result} {{\n{before}{op}\nreturn {returned}\n}}"
    )
    x = np.full((7, 13), 2, "f4")
    assert (function(x) == expected).all()
    x[-1, -1] = -100
    with pytest.raises(ValueError, match="not positive"):
        function(x)


def fails_only_on_a_negative(body, result, shape=(7, 13), *others):
    x = np.full(shape, 2, "f4")
    function = tc.compile(
        f"func.func @f(%x: {tensor_type(shape, 'f32')}{', %n: index' * len(others)}) -> {result} {{"
        f"{body}\nreturn %z : {result}\n}}"
    )
    function(x, *others)
    x[-1, -1] = -100
    with pytest.raises(ValueError, match="not positive"):
        function(x, *others)


@pytest.mark.parametrize("columns", [13, 40000])
@pytest.mark.parametrize("is_summed", [False, True])
def test_an_assertion_outlasts_the_use_of_its_value(columns, is_summed):
    full = f"tensor<7x{columns}xf32>"
    result = "tensor<7xf32>" if is_summed else full
    body = f"""{MAP.replace("x13x", f"x{columns}x")}
  %no = arith.constant dense<false> : tensor<7x{columns}xi1>
  %{"s" if is_summed else "z"} = arith.select %no, %y, %x : tensor<7x{columns}xi1>, {full}"""
    if is_summed:
        body += f"""
  %start = tensor.splat %zero : {result}
  %z = linalg.reduce {{ arith.addf }} ins(%s : {full}) outs(%start : {result}) dimensions = [1]"""
    fails_only_on_a_negative(body, result, (7, columns))


def test_an_assertion_is_made_though_its_user_is_empty():
    result = "tensor<?x7x13xf32>"
    body = f"""{MAP}
  %e = tensor.empty(%n) : {result}
  %z = linalg.broadcast ins(%y : tensor<7x13xf32>) outs(%e : {result}) dimensions = [0]"""
    fails_only_on_a_negative(body, result, (7, 13), 0)


def test_an_op_may_have_nothing_but_an_assertion():
    body = f"""
  %zero = arith.constant 0.0 : f32
  linalg.generic {{indexing_maps = [{IDENTITY}], iterator_types = ["parallel", "reduction"]}}
      ins(%x : tensor<7x13xf32>) {{
  ^bb0(%v: f32):
    %ok = arith.cmpf ogt, %v, %zero : f32
    cf.assert %ok, "not positive"
    linalg.yield
  }}
  %z = tensor.splat %zero : tensor<f32>"""
    fails_only_on_a_negative(body, "tensor<f32>")


def test_the_assertion_of_a_pad_covers_the_padding_alone():
    pad = tc.compile("""
func.func @f(%x: tensor<3xf32>, %limit: index) -> tensor<6xf32> {
  %zero = arith.constant 0.0 : f32
  %y = tensor.pad %x low[3] high[0] {
  ^bb0(%i: index):
    %ok = arith.cmpi ult, %i, %limit : index
    cf.assert %ok, "too far"
    tensor.yield %zero : f32
  } : tensor<3xf32> to tensor<6xf32>
  return %y : tensor<6xf32>
}""")
    assert pad(np.float32([1, 2, 3]), 3).tolist() == [0, 0, 0, 1, 2, 3]
    with pytest.raises(ValueError, match="too far"):
        pad(np.float32([1, 2, 3]), 2)


SCALARS = f"""
func.func @f(%a: tensor<16x16xf16>, %s: tensor<f32>, %v: tensor<?xi32>, %at: index)
    -> (tensor<16x16xf32>, tensor<4xf32>, tensor<2x16xf16>) {{
  %zero = arith.constant 0.0 : f32
  %k = tensor.extract %s[] : tensor<f32>
  %root = math.sqrt %k : f32
  %ok = arith.cmpf oge, %k, %zero : f32
  cf.assert %ok, "a negative scale"
  %d = tc.matmul %a, %a alpha(%root)
      : (tensor<16x16xf16>, tensor<16x16xf16>, f32) -> tensor<16x16xf32>
  %e = tensor.empty() : tensor<4xf32>
  %filled = linalg.fill ins(%k : f32) outs(%e : tensor<4xf32>) -> tensor<4xf32>

  %word = tensor.extract %v[%at] : tensor<?xi32>
  %first = arith.index_cast %word : i32 to index
  %rows = tensor.empty() : tensor<2x16xf16>
  %r = linalg.generic {{indexing_maps = [{IDENTITY}], iterator_types = ["parallel", "parallel"]}}
      outs(%rows : tensor<2x16xf16>) {{
  ^bb0(%o: f16):
    %i = linalg.index 0 : index
    %j = linalg.index 1 : index
    %row = arith.addi %i, %first : index
    %x = tensor.extract %a[%row, %j] : tensor<16x16xf16>
    linalg.yield %x : f16
  }} -> tensor<2x16xf16>
  return %d, %filled, %r : tensor<16x16xf32>, tensor<4xf32>, tensor<2x16xf16>
}}"""


def test_scalars_from_tensors_feed_kernels():
    function = tc.compile(SCALARS)
    a, words = np.arange(256).reshape(16, 16).astype("f2") % 5, np.int32([0, 9])
    gemm, filled, rows = function(a, np.array(4, "f4"), words, 1)
    np.testing.assert_array_equal(gemm, 2 * (a.astype("f4") @ a.astype("f4")))
    assert filled.tolist() == [4] * 4
    np.testing.assert_array_equal(rows, a[9:11])
    with pytest.raises(ValueError, match="a negative scale"):
        function(a, np.array(-4, "f4"), words, 1)
    with pytest.raises(ValueError, match=r"tensor.extract at .*out of bounds in dimension 0"):
        function(a, np.array(4, "f4"), words, 2)


def test_the_host_cannot_take_a_size_from_a_tensor():
    source = """func.func @f(%x: tensor<8xf32>, %s: tensor<i32>) -> tensor<?xf32> {
  %word = tensor.extract %s[] : tensor<i32>
  %at = arith.index_cast %word : i32 to index
  %y = tensor.extract_slice %x[0] [%at] [1] : tensor<8xf32> to tensor<?xf32>
  return %y : tensor<?xf32>
}"""
    with pytest.raises(tools.ToolError, match=r"(?s):4:8: error: .*scalar argument.*:2:11: note"):
        tools.compile_ptx(source, "sm_80")
