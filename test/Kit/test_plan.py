"""The order in which the kit spends its time."""

from dataclasses import replace
from itertools import pairwise

import pytest

from kit.harness import bounds
from kit.harness.plan import PARTS, Round, make_plan
from kit.suites import SUITES, overlap
from support import tools


@pytest.fixture
def plan(session):
    return make_plan(session, PARTS, "")


def test_it_begins_with_one_case_of_each_family_and_the_headlines(plan):
    families = {job.family for job in plan if job.part == "reference"}
    leads, rest = plan[: len(families)], plan[len(families) :]
    assert {job.family for job in leads} == families and len(families) <= 40
    assert {job.part for job in leads} == {"reference"}
    headlines = [(name, each) for name, suite in SUITES.items() for each in suite.headlines]
    assert [(job.part, job.name) for job in rest[: len(headlines)]] == headlines
    assert headlines[0] == ("square", "bf16 4096")


def test_it_has_every_problem_once(plan):
    assert len({(job.part, job.name) for job in plan}) == len(plan)
    for name, suite in SUITES.items():
        planned = [job.name for job in plan if job.part == name]
        assert sorted(planned) == sorted(problem.name for problem in suite.problems(False))


def test_a_short_run_reaches_every_kind(plan):
    def first_names(part, count):
        return [job.name for job in plan if job.part == part][:count]

    assert first_names("square", 5)[2:] == ["fp8 8192", "int8 8192", "tf32 8192"]
    layers = first_names("conv", 25)
    assert {name.split("x")[0] for name in layers} == {"32", "256"}
    assert {"fused" in name for name in layers} == {False, True}
    assert any(" g" in name for name in layers)
    tokens = {name.split()[0] for name in first_names("decoder", 15)}
    assert tokens == {"1", "16", "128", "2048", "8192"}
    tail = [job.part for job in plan if job.round == Round.SUITES]
    assert len(set(tail[:7])) == 7


def test_a_problem_is_profiled_ahead_of_its_timing(session, plan):
    assert not any(job.prepare for job in plan if job.part in SUITES)
    session = replace(session, device_flag="cuda")
    [job] = make_plan(session, ["transpose"], "f16 8192x4096")
    problem = SUITES["transpose"].problems(False)[0]
    assert bounds.seconds(session, problem) is None
    job.prepare()
    assert bounds.seconds(session, problem) == pytest.approx(problem.bytes / 3e12, rel=0.02)


def test_the_overlapping_kernels_differ_and_all_use_pdl():
    [problem] = overlap.overlap(tiny=True)
    launches = tools.run(problem.source, "sm_90a", []).launches
    assert all(launch["early"] for launch in launches)
    forms = [(x["grid"], x["block"], x["cluster"], x["shared_bytes"]) for x in launches]
    assert all(before != after for before, after in pairwise(forms))
    assert len(set(map(str, forms))) >= 6
