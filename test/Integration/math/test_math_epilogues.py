"""Scalar ops right after a wgmma must leave its pipeline alone."""

import subprocess

import pytest
from scalar_ops import call
from Support.paths import BUILD, cuda_tool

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
def test_wgmma_is_not_serialised(tmp_path, element, epilogue):
    source, ptx = tmp_path / "program.mlir", tmp_path / "program.ptx"
    source.write_text(PROGRAM.format(element=element, epilogue=epilogue))
    call(BUILD / "bin/tc-compile", source, "--chip=sm_90a", "-o", ptx)
    assert "wgmma.mma_async" in ptx.read_text()
    command = [cuda_tool("ptxas"), "-v", "-arch=sm_90a", ptx, "-o", tmp_path / "program.cubin"]
    notes = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "C75" not in notes
