"""Hands problems to a worker process, which is kept since PyTorch takes seconds to start."""

import json
import os
import select
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from typing import Any

from .. import ROOT
from ..device import FP8_CHIPS
from ..suites.problem import Problem
from .session import FailedError, Session, SkippedError


class Worker:
    def __init__(self, command: list[str], environment: Mapping[str, str] | None = None) -> None:
        with ExitStack() as stack:
            self.errors = stack.enter_context(tempfile.TemporaryFile())
            self.process = stack.enter_context(
                subprocess.Popen(
                    command,
                    bufsize=0,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=self.errors,
                    cwd=ROOT,
                    env={**os.environ, **(environment or {})},
                    start_new_session=True,
                )
            )
            self.resources = stack.pop_all()

    def ask(self, session: Session, question: str) -> bytes:
        assert self.process.stdin and self.process.stdout
        limit, start = session.limit(), os.fstat(self.errors.fileno()).st_size
        with suppress(BrokenPipeError):
            self.process.stdin.write(question.encode() + b"\n")
        if not select.select([self.process.stdout], [], [], limit)[0]:
            raise session.timeout(limit)
        if answer := self.process.stdout.readline():
            return answer
        self.errors.seek(start)
        raise FailedError(self.errors.read().decode(errors="replace").strip() or "it crashed")

    def stop(self) -> None:
        # The whole group, since torch.compile has processes of its own.
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.resources.close()


class Bench:
    """After a failure or a hang, the next problem gets a new worker."""

    def __init__(self) -> None:
        self.worker: Worker | None = None

    def measure(self, session: Session, problem: Problem, tune: bool) -> dict[str, Any]:
        """Runs all contenders on `problem`, and gives its figures."""
        chip = session.device.chips[0]
        if problem.ceiling == "fp8" and chip not in FP8_CHIPS:
            raise SkippedError(f"{chip} has no fp8")
        session.limit()
        command = [sys.executable, "-m", "kit.harness.worker", session.device_flag]
        self.worker = self.worker or Worker(command, session.python_environment)
        question = [problem.suite, problem.name, session.tiny, session.records if tune else ""]
        try:
            answer = self.worker.ask(session, json.dumps(question))
        except FailedError:
            self.close()
            raise
        figures: dict[str, Any] = json.loads(answer)
        return figures

    def close(self) -> None:
        if self.worker:
            self.worker.stop()
        self.worker = None
