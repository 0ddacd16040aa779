"""Scalar ops right after a wgmma must leave its pipeline alone."""

import pytest

from support.machine_code import assemble, count

PROGRAM = """
!operand = tensor<512x512xf16>
!f32 = tensor<512x512xf32>
!result = tensor<512x512x{element}>
func.func @f(%a: !operand, %b: !operand) -> !result {{
  %zero = arith.constant dense<0.0> : !f32
  %d = linalg.matmul ins(%a, %b : !operand, !operand) outs(%zero : !f32) -> !f32
  {epilogue}
  return %r : !result
}}
"""
NARROW = "%n = arith.truncf %d : !f32 to !result\n"
EPILOGUES = [
    ("f16", NARROW + "%r = arith.mulf %n, %n : !result"),
    ("bf16", NARROW + "%r = math.tanh %n : !result"),
    ("bf16", "%n = arith.negf %d : !f32\n%r = arith.truncf %n : !f32 to !result"),
    ("f32", "%e = math.exp %d : !f32\n%r = arith.divf %d, %e : !f32"),
    ("f32", "%r = math.sin %d : !f32"),
    ("f64", "%w = arith.extf %d : !f32 to !result\n%r = math.sqrt %w : !result"),
    ("f8E4M3FN", "%r = arith.truncf %d : !f32 to !result"),
    ("i8", "%r = arith.fptosi %d : !f32 to !result"),
]


@pytest.mark.parametrize(("element", "epilogue"), EPILOGUES)
def test_wgmma_is_not_serialised(element, epilogue):
    code = assemble(PROGRAM.format(element=element, epilogue=epilogue), "sm_90a")
    assert count(code.opcodes, "HGMMA") > 0
    assert count(code.opcodes, "CALL") == 0
    assert "C75" not in code.log
