"""Any tile and any warps give an elementwise or reducing kernel the same result."""

import numpy as np
import pytest

from support.programs import Program


def fused(p, x, schedule, body, array, indices="m, n"):
    length = p.op(f"arith.constant {x.array.shape[1]} : index", "index")
    text = f"""tc.fused ins({x.name} : {x.type}) maps [affine_map<(m, n) -> ({indices})>]
      attributes {{schedule = #tc.schedule<{schedule}>}} -> {x.type} {{
  ^bb0(%x: f32):
    {body.replace("%n", length.name)}
    tc.yield %y : f32
  }}"""
    p.output(p.op(text, x.type, array))


@pytest.mark.parametrize(
    ("tile", "warps"), [((1, 1), 1), ((3, 100), 3), ((16, 48), 5), ((32, 128), 32), ((2, 2048), 4)]
)
def test_a_given_schedule_is_obeyed(tile, warps):
    p, schedule = Program(), f"tile = {list(tile)}, warps = [{warps}, 1]"
    x = p.argument((70, 70), "f32")
    fused(p, x, schedule, "%y = arith.addf %x, %x : f32", 2 * x.array)
    for dim in (0, 1):
        sums = np.broadcast_to(x.array.sum(dim, keepdims=True), x.array.shape)
        fused(p, x, schedule, f"%y = tc.reduce addf %x along {dim} length %n : f32", sums)
    if tile[0] % 16 == 0:
        fused(p, x, schedule, "%y = arith.negf %x : f32", -x.array.T, "n, m")
    launches = p.check("sm_90a").launches
    assert {launch["block"][0] for launch in launches} == {32 * warps}
    assert launches[2]["grid"][0] == -(-70 // tile[0])
