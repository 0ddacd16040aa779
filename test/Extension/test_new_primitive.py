"""A primitive from outside lib/ fuses with a GEMM and a reduction, and runs."""

import numpy as np
import pytest

from support import rows, tools
from support.programs import Program


def spread(p, x):
    """The range of each row, as a group with `example.range`."""
    m, n = x.array.shape
    text = f"""tc.group [{m}, {n}] ins({x.name} : {x.type})
      maps [affine_map<(m, n) -> (m, n)>, affine_map<(m, n) -> (m)>] -> tensor<{m}xf32> {{
  ^bb0(%x: f32):
    %y = "example.range"(%x) {{along = array<i64: 1>}} : (f32) -> f32
    tc.yield %y : f32
  }}"""
    return p.op(text, f"tensor<{m}xf32>", np.ptp(x.array, axis=1))


@pytest.mark.parametrize("chip", ["sm_80", "sm_90a"])
@pytest.mark.parametrize("producer", ["gemm", "long rows"])
def test_it_shares_one_kernel(chip, producer):
    p = Program()
    if producer == "gemm":
        x = p.matmul(p.argument((100, 64), "f16"), p.argument((64, 56), "f16"), "f32")
    else:
        x = p.argument((3, 17000), "f32", p.random.integers(1, 999, (3, 17000)))
    sums = rows.reduce(p, "addf", x, p.fill(x.array.shape[:1], 0, "f32"), [1])
    p.output(p.elementwise("arith.subf", np.subtract, sums, spread(p, x)))

    lowered = tools.call("tc-range-opt", str(p), f"--lower-to-tensorcore=chip={chip}")
    run = tools.run(lowered, chip, [value.array for value in p.arguments])
    np.testing.assert_array_equal(run.results[0], p.results[0].array)
    assert len(run.launches) == 1


def test_the_compiler_does_not_know_it():
    p = Program()
    p.output(spread(p, p.argument((4, 8), "f32")))
    with pytest.raises(tools.ToolError, match=r"example"):
        p.run("sm_90a")
