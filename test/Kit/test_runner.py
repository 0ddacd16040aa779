"""How the kit works through made-up jobs, what it saves, and what its verdict holds."""

import json
import time
from dataclasses import replace

import pytest

from kit.__main__ import conclude
from kit.harness import processes, report
from kit.harness.client import Client
from kit.harness.plan import PARTS, Job, Round, make_plan
from kit.harness.record import Outcome, Record
from kit.harness.runner import Runner
from kit.harness.session import FailedError, HangError, StoppedError
from kit.suites import SUITES


@pytest.fixture
def record(tmp_path):
    return Record(tmp_path / "kit.json", {"tiny": False})


def job(name, run, family=""):
    return Job("conv", name, family, Round.SUITES, run)


def saved(record):
    return [outcome["status"] for outcome in json.loads(record.path.read_text())["outcomes"]]


def raising(error):
    def run(client):
        raise error

    return run


def test_a_case_that_begins_late_and_hangs_fails(session, record, capsys):
    client = Client(session)

    def hang(client):
        client.session = replace(session, case_seconds=0.4, deadline=time.monotonic() + 0.5)
        return processes.run(client.session, ["sleep", "1000"], session.scratch)

    Runner(client, record).run([job("late", hang), job("next", lambda _: "")])
    assert saved(record) == ["failed", "waiting"]
    assert conclude(session, record, "", 0) == 1
    *_, failure, _, last = capsys.readouterr().out.splitlines()
    assert failure == "FAILED conv, late: no answer within 1.2 s" and last.startswith("FAILED")


def test_each_case_is_saved_as_it_begins_and_ends(session, record):
    Runner(Client(session), record).run([job(x, lambda _: " ".join(saved(record))) for x in "abc"])
    assert record.outcomes["conv", "b"].detail == "passed unfinished waiting"
    assert saved(record) == ["passed"] * 3


def test_a_device_that_is_lost_is_not_blamed_on_the_next_case(session, record):
    with pytest.raises(StoppedError):
        Runner(Client(session), record).run([job("next", raising(StoppedError()))])
    assert saved(record) == ["waiting"]


def test_a_family_stops_after_three_hangs_until_it_is_resumed(session, record):
    plan = [job(f"hang {index}", raising(HangError()), "halo") for index in range(5)]
    plan += [job(f"wrong {index}", raising(FailedError()), "FFT") for index in range(5)]
    Runner(Client(session), record).run(plan)
    assert saved(record) == ["failed"] * 3 + ["waiting"] * 2 + ["failed"] * 5
    assert "2 waiting: its family, halo, hung" in report.verdict(
        [*record.outcomes.values()], [], []
    )
    Runner(Client(session), record).run(plan)
    assert saved(record) == ["failed"] * 10


def test_a_resumed_run_repeats_nothing_and_leaves_the_suspect_for_last(session, record, tmp_path):
    statuses = ("passed", "unfinished", "failed", "waiting", "skipped")
    record.add(Outcome("conv", status, status) for status in statuses)
    record.save()
    second, order = Record(tmp_path / "second.json", record.header), []
    second.resume(record.path)
    plan = [job(name, lambda _, name=name: order.append(name) or "") for name in statuses]
    Runner(Client(session), second).run(plan)
    assert order == ["waiting", "unfinished"]
    assert saved(second) == ["passed", "passed", "failed", "passed", "skipped"]


@pytest.mark.parametrize(
    "text",
    ["", "[]", "{}", '{"outcomes": [{}]}', '{"outcomes": [{"part": "", "name": "", "status": 1}]}'],
)
def test_a_damaged_file_is_not_resumed(record, text):
    record.path.write_text(text)
    with pytest.raises(StoppedError, match="is not the GPU kit's JSON"):
        record.resume(record.path)


@pytest.mark.parametrize("every", [1, 3, 90])
def test_the_last_10000_characters_hold_the_whole_verdict(session, record, capsys, every):
    for index, planned in enumerate(make_plan(session, PARTS, "")):
        outcome = Outcome(planned.part, planned.name, "passed", family=planned.family)
        if index % every == 0:
            outcome.status, outcome.detail = "failed", f"error: {index} " + "x" * 5000
        elif planned.part in SUITES:
            [problem] = [x for x in SUITES[planned.part].problems(False) if x.name == planned.name]
            # A model's work is counted only when it runs.
            is_model = planned.part == "models"
            names = ("tc", *(() if is_model else problem.variants), *SUITES[planned.part].peers)
            outcome.figures = {
                "flops": 1e13 if is_model else problem.flops,
                "bytes": 1e9 if is_model else problem.bytes,
                "passes": 1,
                "group": problem.group,
                "times": {x: dict.fromkeys(("burst", "sustained", "host"), 1e-3) for x in names},
                "absent": {"Triton": f"Error: {index} " + "y" * 5000},
                "ceilings": {"bytes_per_second": 3e12},
            }
        record.add([outcome])
    assert conclude(session, record, "", 0) == 1
    tail = capsys.readouterr().out[-10_000:]

    assert session.device.name in tail and tail.splitlines()[-1].startswith("FAILED in")
    failed = [outcome for outcome in record.outcomes.values() if outcome.status == "failed"]
    for outcome in failed:
        assert f"{outcome.name if every == 90 else outcome.family}: error: " in tail
    if every > 1:
        assert "bf16 4096 burst" in tail or "bf16 8192 burst" in tail
        assert "mean of" in tail and "without Triton: Error" in tail
