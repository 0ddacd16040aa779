"""Seeded random programs on the emulator, against NumPy. Small integers make them exact.

TC_TEST_SEEDS=100:200 runs other seeds.
"""

import os
import random

import convolutions
import graphs
import movement
import problems
import pytest

from support.programs import Program

SEEDS = range(*map(int, os.environ.get("TC_TEST_SEEDS", "0:24").split(":")))
# Hopper has the most ways to go wrong.
CHIPS = ["sm_90a", "sm_80", "sm_90a", "sm_86", "sm_90a", "sm_80", "sm_90a", "sm_89"]


@pytest.mark.parametrize(
    "draw",
    [
        problems.draw_scheduled,
        problems.draw_matmul,
        problems.draw_linalg,
        graphs.draw_graph,
        movement.draw_movement,
        convolutions.draw_conv,
    ],
)
@pytest.mark.parametrize("seed", SEEDS)
def test_against_numpy(draw, seed):
    chip = CHIPS[seed % len(CHIPS)]
    r, p = random.Random(seed), Program(seed)
    draw(p, r, chip)
    # With few multiprocessors, a persistent block takes several tiles.
    p.check(chip, sms=r.choice([4, 8, 132]), seed=seed)


@pytest.mark.parametrize(
    "draw", [problems.draw_form, convolutions.draw_conv_form, convolutions.draw_patches]
)
@pytest.mark.parametrize("seed", SEEDS)
def test_forms_under_several_orders(draw, seed):
    """The emulator's seed decides the order of warps and of asynchronous work."""
    chip = CHIPS[seed % len(CHIPS)]
    r, p = random.Random(seed), Program(seed)
    draw(p, r, chip)
    for order, sms in enumerate([8, 10, 132]):
        p.check(chip, sms=sms, seed=3 * seed + order)
