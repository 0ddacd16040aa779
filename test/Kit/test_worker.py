"""The process that times problems, with a stand-in that misbehaves on request."""

import math
import sys

import pytest

from kit.harness.bench import Worker
from kit.harness.session import FailedError, Session

STAND_IN = """
import sys, time
for line in sys.stdin:
    print("noise about", line, file=sys.stderr, flush=True)
    if line == "hang\\n":
        time.sleep(1000)
    if line == "fail\\n":
        sys.exit("error: it failed")
    print(line.upper(), end="", flush=True)
"""


def session(seconds):
    return Session(None, "cuda", None, False, seconds, math.inf)


@pytest.fixture
def worker():
    worker = Worker([sys.executable, "-c", STAND_IN])
    assert worker.ask(session(60), "first") == b"FIRST\n"
    yield worker
    worker.stop()
    assert worker.process.returncode is not None


def test_a_failure_gives_only_its_own_messages(worker):
    with pytest.raises(FailedError, match=r"^noise about fail\s+error: it failed$"):
        worker.ask(session(60), "fail")


def test_a_hang_is_cut_short(worker):
    with pytest.raises(FailedError, match=r"no answer within 0\.1 s"):
        worker.ask(session(0.1), "hang")
