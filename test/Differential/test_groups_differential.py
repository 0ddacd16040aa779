"""Seeded random graphs of every primitive on the emulator, against NumPy and the CPU reference.

Each seed is sure to have one kind of op, which the test's name gives. TC_TEST_SEEDS=100:200 runs
other seeds.
"""

import os
import random

import pytest
from groups import OPS, draw_groups

from support.programs import Program

SEEDS = range(*map(int, os.environ.get("TC_TEST_SEEDS", f"0:{3 * len(OPS)}").split(":")))


@pytest.mark.parametrize("seed", SEEDS, ids=lambda seed: f"{seed}-{OPS[seed % len(OPS)].__name__}")
def test_against_numpy_and_the_reference(seed: int) -> None:
    r, p = random.Random(seed), Program(seed)
    draw_groups(p, r, OPS[seed % len(OPS)])
    chip, flags = r.choice(["sm_80", "sm_90a"]), ["--check", "--rtol=0", "--atol=0"]
    p.check(chip, flags=flags, sms=r.choice([4, 8, 132]), seed=seed)
