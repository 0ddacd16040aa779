"""How the kit spends its time."""

import time

import pytest

from kit.__main__ import allot, attempt
from kit.harness.session import Session
from kit.suites import SUITES


def test_a_hang_fails_though_it_outlasts_its_part_and_the_next_case_is_skipped():
    # The part's share of these 50 s is under 2 s, and its cases may take 3 s.
    whole = Session(None, "cuda", None, False, 1, time.monotonic() + 50)
    later = ["square", "fft2d", "conv", "decoder", "layer", "tensors", "fft1d", "strassen"]
    session = allot(whole, "vocabulary", later)

    def hang():
        return session.run(["sh", "-c", "echo so far; sleep 1000"])

    first, second = (attempt(session, "vocabulary", name, hang) for name in "ab")
    assert (first.status, first.detail) == ("failed", "no answer within 3 s\nso far")
    assert second.status == "skipped"


@pytest.mark.parametrize("name", SUITES)
@pytest.mark.parametrize("tiny", [False, True])
def test_an_order_keeps_every_problem(name, tiny):
    problems = SUITES[name].problems(tiny)
    assert sorted(p.name for p in SUITES[name].order(problems)) == sorted(p.name for p in problems)


def first_names(suite, count):
    return [problem.name for problem in SUITES[suite].order(SUITES[suite].problems(False))[:count]]


def test_a_short_run_reaches_every_kind():
    assert first_names("square", 5) == [
        "bf16 4096",
        "bf16 8192",
        "fp8 8192",
        "int8 8192",
        "tf32 8192",
    ]
    layers = first_names("conv", 25)
    assert {name.split("x")[0] for name in layers} == {"32", "256"}
    assert {"fused" in name for name in layers} == {False, True}
    assert any(" g" in name for name in layers)
    assert {name.split()[0] for name in first_names("decoder", 15)} == {
        "1",
        "16",
        "128",
        "2048",
        "8192",
    }
