"""tc.compile."""

import numpy as np
import pytest
import tc_mlir as tc
from numpy.testing import assert_array_equal

from support.arrays import gemm_f64, small_integers
from support.cuda_arrays import CupyArray
from support.tools import call

PROGRAM = """
func.func @scaled(%a: tensor<?x16xf16>, %alpha: f32, %b: tensor<16x16xf16>) -> tensor<?x16xf16> {
  %d = tc.matmul %a, %b alpha(%alpha)
      : (tensor<?x16xf16>, tensor<16x16xf16>, f32) -> tensor<?x16xf16>
  return %d : tensor<?x16xf16>
}
func.func @head(%x: tensor<8xf32>, %n: index) -> (tensor<?xf32>, tensor<8xf32>) {
  %head = tensor.extract_slice %x[0] [%n] [1] : tensor<8xf32> to tensor<?xf32>
  %twice = arith.addf %x, %x : tensor<8xf32>
  return %head, %twice : tensor<?xf32>, tensor<8xf32>
}
func.func @update(%x: tensor<8xf32>, %y: tensor<2xf32>) -> tensor<8xf32> {
  %r = tensor.insert_slice %y into %x[4] [2] [1] : tensor<2xf32> into tensor<8xf32>
  return %r : tensor<8xf32>
}"""
A, B = small_integers(0, (32, 32), "f16"), small_integers(1, (16, 16), "f16")
X = np.arange(8, dtype="f4")


def test_dynamic_sizes_and_scalars():
    scaled = tc.compile(PROGRAM, function="scaled")
    assert scaled.signature == "(tensor<?x16xf16>, f32, tensor<16x16xf16>) -> tensor<?x16xf16>"
    for rows in (0, 1, 32):
        assert_array_equal(scaled(A[:rows, :16], rows, B), rows * gemm_f64(A[:rows, :16], B))


def test_several_results():
    head = tc.compile(PROGRAM, function="head")
    for n in (3, 5):
        first, second = head(X, n)
        assert_array_equal(first, X[:n])
        assert_array_equal(second, 2 * X)
    out = np.empty(2, "f4"), np.empty(8, "f4")
    assert head(X, 2, out=out)[1] is out[1]
    assert_array_equal(out[0], X[:2])


def test_a_float_that_decides_a_size():
    cast = "%i = arith.fptosi %f : f32 to i32\n%n = arith.index_cast %i : i32 to index\n%head ="
    head = tc.compile(
        PROGRAM.replace("%n: index", "%f: f32").replace("%head =", cast), function="head"
    )
    assert [len(head(X, size)[0]) for size in (2.5, 7.0)] == [2, 7]


def test_a_lowered_module():
    lowered = call("tc-opt", PROGRAM, "--lower-to-tensorcore")
    assert_array_equal(tc.compile(lowered, function="head")(X, 1)[1], 2 * X)


def test_strided_and_overlapping_device_arrays():
    scaled, a, b = tc.compile(PROGRAM, function="scaled"), CupyArray(A), CupyArray(B)
    scaled(a[:, 1:17], 1, b.transpose(), out=a[:, ::2])
    assert_array_equal(a.get()[:, ::2], gemm_f64(A[:, 1:17], B.T))
    assert_array_equal(a.get()[:, 1::2], A[:, 1::2])
    assert_array_equal(scaled(b, 1, b, out=b).get(), gemm_f64(B, B))


def test_an_update_in_place_is_one_launch(cupy, launched):
    x = CupyArray(X)
    tc.compile(PROGRAM, function="update")(x, CupyArray(-X[1:3]), out=x)
    assert x.get().tolist() == [0, 1, 2, 3, -1, -2, 6, 7]
    assert len(launched()) == 1 and not cupy.allocations


@pytest.mark.parametrize("bits", [8, 32])
def test_unsigned_arrays_pass_by_their_bits(bits):
    widen = tc.compile(f"""func.func @f(%x: tensor<2xi{bits}>) -> tensor<2xi64> {{
      %y = arith.extui %x : tensor<2xi{bits}> to tensor<2xi64>
      return %y : tensor<2xi64> }}""")
    x = np.array([1, 0, 2**bits - 1, 0], f"uint{bits}")
    assert widen(x[::2].copy()).tolist() == [1, 2**bits - 1]
    assert widen(x[::2]).tolist() == [1, 2**bits - 1]
    with pytest.raises(TypeError, match="argument 0 is uint16"):
        widen(np.ones(2, "uint16"))


def test_a_file_name_needs_a_path():
    with pytest.raises(tc.CompileError, match=r"pass Path\('model.mlir'\)"):
        tc.compile("model.mlir")


def test_errors_carry_the_diagnostic():
    with pytest.raises(tc.CompileError, match=r"<source>:3:8: error: .*K = 16 in A, but K = 15"):
        tc.compile(PROGRAM.replace("tensor<16x16", "tensor<15x16"), function="scaled")
    with pytest.raises(ValueError, match="several public functions"):
        tc.compile(PROGRAM)

    head = tc.compile(PROGRAM, function="head")
    with pytest.raises(ValueError, match=r"<source>:8:11: .*slice"):
        head(X, 9)
    with pytest.raises(ValueError, match=r"tensor<8xf32>, which cannot have the sizes \(7\)"):
        head(X[:7], 1)
    with pytest.raises(ValueError, match=r"not of shape \(1, 8\)"):
        head(X[None], 1)
    with pytest.raises(ValueError, match="too large for index"):
        head(X, 2**64)
    with pytest.raises(TypeError, match=r"argument 0 is float64.*cast it to float32"):
        head(X.astype("f8"), 1)
    with pytest.raises(TypeError, match="takes 2 arguments, not 1"):
        head(X)
    with pytest.raises(TypeError, match="out needs 2 arrays"):
        head(X, 1, out=X)
