"""Seeded random transforms on the emulator, against NumPy in f64.

TC_TEST_SEEDS=100:200 runs other seeds.
"""

import math
import os
import random

import pytest

from support import tools
from support.fft import FftProgram

SEEDS = range(*map(int, os.environ.get("TC_TEST_SEEDS", "0:12").split(":")))
POINTS = 30000


def draw_length(r, most):
    """Mostly smooth, and as often short as long."""
    length = round(most ** r.random())
    if r.random() < 0.25:
        return length
    smooth = 1
    while (larger := smooth * r.choice([2, 2, 2, 3, 3, 5, 5, 7, 11, 13])) <= 2 * length:
        smooth = larger
    return smooth


def draw_input(p, r, shape, element, axes):
    """An argument with dynamic batches, or a window of a larger one."""
    if r.random() < 0.6:
        dynamic = [dim not in axes and r.random() < 0.4 for dim in range(len(shape))]
        return p.normal(shape, element, dynamic)
    places = [(r.randrange(3), r.choice([1, 1, 1, 2])) for _ in shape]
    cuts = [slice(at, at + n * step, step) for n, (at, step) in zip(shape, places, strict=True)]
    return p.extract(p.normal([cut.stop + r.randrange(2) for cut in cuts], element), *cuts)


def draw_transform(p, r):
    rank = r.choice([1, 2, 2, 2, 3, 3, 4])
    axes = r.sample(range(rank), min(rank, r.choice([1, 1, 1, 2, 2, 3])))
    shape = [1] * rank
    for axis in axes:
        shape[axis] = draw_length(r, max(POINTS / math.prod(shape), 2))
    for dim in sorted(set(range(rank)) - set(axes)):
        shape[dim] = round(max(POINTS / math.prod(shape), 3) ** r.random())

    part, kind = r.choice(["f32", "f32", "f16", "bf16"]), r.choice(["", "inverse", "from", "to"])
    options = {"inverse": kind == "inverse", "part": r.choice([part, part, "f32"])}
    if kind == "to":
        options["real_length"] = shape[axes[-1]]
        shape[axes[-1]] = shape[axes[-1]] // 2 + 1
    x = draw_input(p, r, shape, part if kind == "from" else f"complex<{part}>", axes)
    scale = r.choice([1, 1, -0.7, 3])
    options["scale"] = p.scalar(scale) if r.random() < 0.3 else scale
    options["norm"] = r.choice([None, "backward", "ortho", "forward"])
    p.transform(x, [axis - r.choice([0, rank]) for axis in axes], **options)


@pytest.mark.parametrize("seed", SEEDS)
def test_against_numpy_and_the_reference(seed):
    r, p = random.Random(seed), FftProgram(seed)
    draw_transform(p, r)
    chip = "sm_90a" if seed % 2 else r.choice(tools.CHIPS[:-1])
    p.verify(chip, "--check", sms=r.choice([8, 16, 132]), seed=seed)
