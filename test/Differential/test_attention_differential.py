"""Seeded random attention problems, held to twice the error of the unfused computation.

TC_TEST_SEEDS=100:200 runs other seeds.
"""

import os

import numpy as np
import pytest

from support.attention import ALIBI, PREFIX, SWISH, Attention
from support.programs import rounded

SEEDS = range(*map(int, os.environ.get("TC_TEST_SEEDS", "0:24").split(":")))
CHIPS = ["sm_90a", "sm_80", "sm_90a", "sm_86", "sm_90a", "sm_75"]


def get_chip(seed):
    return CHIPS[seed % len(CHIPS)]


def draw(seed, backward):
    random = np.random.default_rng([seed, backward])

    def pick(*choices):
        return choices[random.integers(len(choices))]

    chip = get_chip(seed)
    kv_heads, depth = pick(1, 2), pick(8, 20, 32, 64, 64, 80, 128, 256)
    problem = Attention(
        batch=pick(1, 2),
        heads=kv_heads * pick(1, 1, 3),
        kv_heads=kv_heads,
        queries=pick(1, 5, 70, 128, 200),
        keys=pick(3, 64, 100, 257, 400),
        depth=depth,
        width=pick(depth, depth, 24, 96),
        element="f16" if chip == "sm_75" else pick("f16", "bf16", "bf16", "f32"),
        causal=pick("none", "upper_left", "lower_right"),
        window=pick(None, None, (50, -1), (0, 70), (130, 3)),
        scale=pick(None, None, 0.05, -0.1),
        softcap=pick(None, None, None, 2.0),
        score=pick(None, None, None, ALIBI, SWISH, PREFIX),
        dynamic=pick("", "", "k", "qk", "bqk"),
        seed=seed,
    )
    if not backward:
        problem.page_size = pick(0, 0, 0, 5, 16, 160)
        if problem.page_size:
            problem.keys += -problem.keys % problem.page_size
        if pick(False, True):
            problem.lengths = random.integers(0, problem.keys + 1, problem.batch).tolist()
    sizes = (problem.batch, problem.heads, problem.queries, problem.keys)
    shape = [pick(1, size) for size in sizes][pick(0, 0, 2) :]
    problem.mask_element = pick("f32", problem.element)
    bias = rounded(random.standard_normal(shape), problem.mask_element)
    problem.mask = pick(None, None, bias, bias < 1)
    return problem, chip


@pytest.mark.parametrize("seed", SEEDS)
def test_forward(seed):
    problem, chip = draw(seed, backward=False)
    problem.check(chip, sms=3)


@pytest.mark.parametrize("seed", SEEDS[: len(SEEDS) // 2])
def test_backward(seed):
    problem, chip = draw(seed, backward=True)
    problem.check(chip, backward=True, sms=3)


@pytest.mark.parametrize("backward", [False, True], ids=["forward", "backward"])
@pytest.mark.parametrize("seed", [x for x in SEEDS[: len(SEEDS) // 4] if get_chip(x) != "sm_75"])
def test_f32_with_the_truncation_of_tensor_cores(seed, backward):
    problem, chip = draw(seed, backward)
    problem.element = problem.mask_element = "f32"
    problem.check(chip, "--exact", backward=backward, sms=3)
