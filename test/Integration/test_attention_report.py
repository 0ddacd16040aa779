"""tc-opt --tc-report on attention, against formulas and against the emulator's counters."""

import json
from dataclasses import replace

import numpy as np
import pytest

from support import tools
from support.attention import Attention


def report(source, chip):
    return json.loads(tools.call("tc-opt", source, f"--tc-report=format=json chip={chip}"))


def hold_to_emulator(costs, run):
    kernels = costs["kernels"]
    assert [k["padded_flops"] for k in kernels] == [x["mma_flops"] for x in run.launches]
    assert sum(k["useful_flops"] for k in kernels) == pytest.approx(costs["flops"], abs=4)
    for kernel, launch in zip(kernels, run.launches, strict=True):
        assert 0 < kernel["bytes_read"] <= launch["global_bytes_read"]


@pytest.mark.parametrize(
    ("options", "before", "after"),
    [
        ({}, 999, 999),
        ({"causal": "upper_left"}, 999, 0),
        ({"causal": "lower_right", "window": (100, -1)}, 100 + 70, -70),
        ({"window": (3, 20)}, 3, 20),
    ],
)
def test_only_the_scores_that_are_kept_count(options, before, after):
    source = Attention(2, 4, 2, 330, 260, 32, 64, **options).source()
    kept = np.tri(330, 260, after).sum() - np.tri(330, 260, -before - 1).sum()
    for chip in ("sm_80", "sm_90a"):
        costs = report(source, chip)
        assert costs["flops"] == 2 * 4 * kept * 2 * (32 + 64)
        (kernel,) = costs["kernels"]
        assert kernel["useful_flops"] <= kernel["padded_flops"]
        assert kernel["bytes_read"] == 2 * 2 * (4 * 330 * 32 + 2 * 260 * (32 + 64))
        assert kernel["bytes_written"] == 2 * 2 * 4 * 330 * 64


def test_the_gradients_count_five_products():
    problem = Attention(1, 2, 1, 200, 200, 32, 32, causal="upper_left")
    costs = report(problem.backward_source(), "sm_90a")
    assert costs["flops"] == 2 * np.tri(200).sum() * 2 * 32 * (2 + 5)
    hold_to_emulator(costs, problem.run("sm_90a", backward=True))


def test_a_cache_counts_as_full():
    problem = Attention(2, 8, 2, 1, 2048, lengths=[2048, 2048], page_size=64)
    costs = report(problem.source(lse=True), "sm_80")
    assert len(costs["kernels"]) == 2, "the keys are not split"
    assert costs["flops"] == 2 * 8 * 2048 * 4 * 64
    hold_to_emulator(costs, problem.run("sm_80"))
    assert report(replace(problem, dynamic="b").source(), "sm_80")["flops"] is None
