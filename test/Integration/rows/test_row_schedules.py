"""Any tile and any warps give an elementwise or reducing kernel the same result."""

import re

import numpy as np
import pytest

from support import rows
from support.programs import Program


def with_schedule(p, value, schedule):
    """Returns `value`, whose op, the program's last, gets the schedule."""
    attribute = f"{{tc.schedule = #tc.schedule<{schedule}>}}"
    place = r"(?<=linalg\.softmax) " if "softmax" in p.lines[-1] else r" (?=: )"
    p.lines[-1] = re.sub(place, f" {attribute} ", p.lines[-1], count=1)
    p.output(value)


@pytest.mark.parametrize(
    ("tile", "warps"), [((1, 1), 1), ((3, 100), 3), ((16, 48), 5), ((32, 128), 32), ((2, 2048), 4)]
)
def test_a_given_schedule_is_obeyed(tile, warps):
    p, schedule = Program(), f"tile = {list(tile)}, warps = [{warps}, 1]"
    x = p.argument((70, 70), "f32")
    with_schedule(p, p.elementwise("arith.addf", np.add, x, x), schedule)
    for dim in (0, 1):
        with_schedule(p, rows.softmax(p, x, dim), schedule)
    if tile[0] % 16 == 0:
        with_schedule(p, p.elementwise("arith.negf", np.negative, p.transpose(x, 1, 0)), schedule)
    launches = p.check("sm_90a", rtol=1e-6).launches
    assert {launch["block"][0] for launch in launches} == {32 * warps}
    assert launches[2]["grid"][0] == -(-70 // tile[0])
