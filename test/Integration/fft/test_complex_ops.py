"""The ops of the complex dialect in kernels, within the bounds of `tc-run --check`."""

import numpy as np
import pytest

from support import tools
from support.fft import C16, C32, CB16, FftProgram
from support.programs import part_of

UNARY = (
    "neg",
    "conj",
    "sign",
    "sqrt",
    "rsqrt",
    "exp",
    "expm1",
    "log",
    "log1p",
    "sin",
    "cos",
    "tan",
    "tanh",
)
BINARY = ("add", "sub", "mul", "div", "pow", "atan2")


def apply(p, name, result, *operands):
    listed = ", ".join(f"%x{index}" for index in range(len(operands)))
    body = f"%y = complex.{name} {listed} : {operands[0].element}"
    p.output(p.generic(body, lambda *_: 0, result, *operands))


@pytest.mark.parametrize(
    ("element", "unary"),
    [(C32, UNARY), ("complex<f64>", UNARY), (C16, ("sin", "sqrt")), (CB16, ("exp",))],
    ids=["f32", "f64", "f16", "bf16"],
)
def test_against_the_reference(element, unary):
    p, is_narrow = FftProgram(), element in (C16, CB16)
    # Formulas that subtract two exponentials lose the small values.
    sizes = np.repeat([1, 1e-3, 0.1 if is_narrow else 1e-30], 100)
    x, y = p.argument((300,), element, p.noise((300,), element) * sizes), p.normal((300,), element)
    for name in unary:
        apply(p, name, element, x)
    for name in ("mul", "div") if is_narrow else BINARY:
        apply(p, name, element, y, x)
    for name in ("abs", "angle"):
        apply(p, name, part_of(element), x)
    run = p.run("sm_90a", "--check")
    assert all(np.isfinite(result).all() for result in run.results)


MOVES = """
!z = complex<f64>
!wide = tensor<40x72x!z>
!tall = tensor<72x40x!z>
func.func @main(%x: !wide) -> (!tall, tensor<43x72x!z>, tensor<2x!z>) {
  %empty = tensor.empty() : !tall
  %transposed = linalg.transpose ins(%x : !wide) outs(%empty : !tall) permutation = [1, 0]
  %filler = complex.constant [1.5, -2.5] : !z
  %padded = tensor.pad %x low[1, 0] high[2, 0] {
  ^bb0(%i: index, %j: index):
    tensor.yield %filler : !z
  } : !wide to tensor<43x72x!z>
  %table = arith.constant dense<[(1.0, 2.0), (3.0, 0.1)]> : tensor<2x!z>
  return %transposed, %padded, %table : !tall, tensor<43x72x!z>, tensor<2x!z>
}"""


@pytest.mark.parametrize("chip", ["sm_70", "sm_80", "sm_90a"])
def test_elements_of_16_bytes_move_like_any_others(chip):
    x = FftProgram().noise((40, 72), "complex<f64>")
    transposed, padded, table = tools.run(MOVES, chip, [x], "--check", results=3).results
    np.testing.assert_array_equal(transposed, x.T, strict=True)
    np.testing.assert_array_equal(padded, np.pad(x, [(1, 2), (0, 0)], constant_values=1.5 - 2.5j))
    assert table.tolist() == [1 + 2j, 3 + 0.1j]


def test_a_complex_scalar_argument_is_refused():
    p = FftProgram()
    x, factor = p.normal((4,)), p.scalar(1, C32)
    p.output(p.generic(f"%y = complex.mul %x0, {factor.name} : {C32}", lambda x: x, C32, x))
    with pytest.raises(tools.ToolError, match="a scalar argument cannot be complex"):
        tools.compile_ptx(str(p), "sm_90a")
