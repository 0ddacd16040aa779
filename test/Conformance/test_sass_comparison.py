"""Our kernels do no more than CUTLASS's, to within 10%, in each of their parts.

Attention is compared with Triton's.
"""

import pytest

from bench import sass_attention
from bench.sass_comparison import SCHEDULES, compare
from support.machine_code import count


@pytest.mark.parametrize("name", SCHEDULES)
def test_within_a_tenth_of_cutlass(name):
    parts = {part.name: part for part in compare(name)}
    for side in ("ours", "cutlass"):
        # The counts compare like with like only if the cuts fell around the same work.
        work = {
            part.name: tuple(
                count([step.opcode for step in getattr(part, side)], pattern)
                for pattern in (r"HGMMA\.64x256x16", "UTMALDG", "STSM", "USETMAXREG")
            )
            for part in parts.values()
        }
        assert work == {
            "prologue": (4, 0, 0, 2),
            "producer loop": (0, 2, 0, 0),
            "consumer loop": (4, 0, 0, 0),
            "epilogue": (0, 0, 16, 0),
            "rest": (0, 0, 0, 0),
        }, side
    assert not {part.name: part.excess() for part in parts.values() if part.excess()}


@pytest.mark.parametrize(("chip", "mmas"), [("sm_90a", 0.25), ("sm_80", 4)])
def test_attention_within_a_quarter_of_triton(chip, mmas):
    counts = {side: loop.per_score() for side, loop in sass_attention.compare(chip).items()}
    for side, own in counts.items():
        # Each loop is one step, with both products and an exponential for each score.
        assert own["MMA"] == mmas and 1 <= own["`ex2`"] < 1.2, side
    assert counts["TC"]["All"] <= 1.25 * counts["Triton"]["All"]
