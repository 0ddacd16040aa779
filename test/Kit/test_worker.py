"""The one process that holds the device, and what happens when it is lost."""

import pickle
import subprocess
import sys
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest
from Kit import tasks

from kit.cases.case import Case
from kit.harness import benchmarks, checks
from kit.harness.client import Client
from kit.harness.session import CrashError, FailedError, HangError, Pace, Session, StoppedError
from kit.harness.worker import Step
from kit.suites.matmul import square
from support import sources
from support.paths import ROOT


@pytest.fixture
def client(session, monkeypatch):
    """Only the steps of normal pace are short, so a busy machine can still start a worker."""
    monkeypatch.setattr(Session, "begin", lambda _, pace: 100 if pace == Pace.SLOW else 2)
    with closing(Client(session)) as client:
        yield client


def test_a_wrong_result_keeps_the_worker(client):
    first = client.ask(tasks.identify)
    with pytest.raises(FailedError, match=r"^it is wrong$"):
        client.ask(tasks.misbehave, "fail", Step("tc"))
    assert client.ask(tasks.identify) == first


@pytest.mark.parametrize(
    ("how", "kind", "message"),
    [
        ("hang", HangError, r"^tc: no answer within 2 s\nnoise about hang$"),
        ("crash", CrashError, r"^tc: noise about crash\nFatal Python error: Aborted"),
        ("raise", CrashError, r"ValueError: a bug$"),
    ],
)
def test_a_lost_worker_is_replaced(client, how, kind, message):
    first = client.ask(tasks.identify)
    with pytest.raises(kind, match=message):
        client.ask(tasks.misbehave, how, Step("tc"))
    assert not Path(f"/proc/{first}").exists()
    assert client.ask(tasks.identify) != first


def test_a_peer_that_fails_in_replay_costs_only_its_own_figures(client, monkeypatch):
    monkeypatch.setattr(benchmarks, "time_problem", tasks.time_problem)
    monkeypatch.setattr(benchmarks, "MOST_LOSSES", 1)
    timer = benchmarks.Benchmarks()
    first, second = (timer.measure(problem, False, client) for problem in square(False)[:2])
    assert first["times"] == second["times"] == {"tc": 1}
    assert "no answer" in first["absent"]["Triton"] and "Aborted" in first["absent"]["cuBLAS"]
    assert set(second["absent"].values()) == {"it failed on 1 earlier problems"}


def test_commands_of_tc_run_leave_nothing_to_the_next(session):
    subject = checks.Subject(session, Case("", sources.matmul(8, 8, 8)), "sm_90a")
    with closing(Client(session)) as client:
        first = client.ask(tasks.identify)
        with pytest.raises(FailedError, match="result 0 differs from the expected output"):
            subject.run(client, "--expected-output=8x8xbf16=1")
        with pytest.raises(FailedError, match="Unknown command line argument"):
            subject.run(client, "--nonsense")
        # More than LLVM has room for signal handlers.
        for _ in range(10):
            assert "result 0 matches the reference" in subject.run(client, "--check")
        assert client.ask(tasks.identify) == first


def test_a_worker_that_cannot_start_stops_the_run(session):
    client = Client(replace(session, device_flag="cuda:999"))
    with pytest.raises(StoppedError, match="the worker cannot start"):
        client.ask(tasks.identify)


KILLED = """
import os, pickle, signal, sys
from Kit import tasks
from kit.harness.client import Client, Step
client = Client(pickle.load(sys.stdin.buffer))
print(client.ask(tasks.identify), flush=True)
client.connection.send((tasks.misbehave, ("hang", Step("tc")), {}))
client.connection.recv()
os.kill(os.getpid(), signal.SIGKILL)
"""


def test_a_hanging_worker_dies_with_the_kit(session):
    command = [sys.executable, "-c", KILLED]
    done = subprocess.run(command, input=pickle.dumps(session), cwd=ROOT, stdout=subprocess.PIPE)
    program = Path(f"/proc/{int(done.stdout)}/exe")
    for _ in range(600):
        if not program.exists():
            return
        time.sleep(0.1)
    pytest.fail("the worker is still there")
