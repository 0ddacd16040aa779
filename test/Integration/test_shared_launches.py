"""Independent elementwise kernels share a launch."""

import json

import numpy as np
import pytest

from support import tools

SOURCE = """
!a = tensor<{rows}x64xf32>
!b = tensor<3x{rows}x8xf16>
func.func @f(%a: !a, %b: !b, %n: tensor<i64>) -> (!a, !b, tensor<i64>) {{
  %x = arith.addf %a, %a : !a
  %y = arith.negf %b : !b
  %z = arith.muli %n, %n : tensor<i64>
  return %x, %y, %z : !a, !b, tensor<i64>
}}"""


@pytest.mark.parametrize("chip", ["sm_70", "sm_80", "sm_90a"])
@pytest.mark.parametrize(("spelt", "rows"), [(70, 70), ("?", 70), ("?", 0)])
def test_each_part_keeps_its_sizes_and_types(chip, spelt, rows):
    random = np.random.default_rng(0)
    a, b = random.normal(size=(rows, 64)), random.normal(size=(3, rows, 8))
    inputs = a.astype(np.float32), b.astype(np.float16), np.array(7)
    run = tools.run(SOURCE.format(rows=spelt), chip, inputs, results=3)
    for ours, expected in zip(run.results, (inputs[0] * 2, -inputs[1], 49), strict=True):
        np.testing.assert_array_equal(ours, expected)
    assert len(run.launches) == 1


def test_the_report_counts_all_parts():
    rows = 1 << 24
    text = tools.call("tc-opt", SOURCE.format(rows=rows), "--tc-report=format=json", "-o=/dev/null")
    (kernel,) = json.loads(text)["kernels"]
    assert kernel["ops"] == ["arith.addf", "arith.negf", "arith.muli"]
    assert kernel["bytes_written"] == rows * (64 * 4 + 3 * 8 * 2) + 8
