"""The kit's hold on its worker: it sends tasks, times each step, and replaces a lost worker."""

import multiprocessing
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any, Concatenate, ParamSpec, TypeVar

from .. import ROOT
from .processes import kill_group
from .session import CrashError, HangError, Pace, Session, StoppedError
from .worker import Step, Worker, log_size, read_log

Arguments = ParamSpec("Arguments")
Answer = TypeVar("Answer")


class PeerError(Exception):
    """The worker was lost while another's code ran."""

    def __init__(self, peer: str, reason: str) -> None:
        super().__init__(reason)
        self.peer = peer


class Client:
    def __init__(self, session: Session) -> None:
        self.session = session
        self.process: subprocess.Popen[bytes] | None = None
        self.resources = ExitStack()

    def ask(
        self,
        task: Callable[Concatenate[Worker, Arguments], Answer],
        *arguments: Arguments.args,
        **keywords: Arguments.kwargs,
    ) -> Answer:
        """Has the worker call `task`, and raises what that raises."""
        if not self.process:
            self.start()
        answer: Answer = self.exchange((task, arguments, keywords), Step("the worker"))
        if isinstance(answer, Exception):
            raise answer
        return answer

    def start(self) -> None:
        self.log = self.resources.enter_context(tempfile.TemporaryFile()).fileno()  # noqa: SIM115
        self.connection, theirs = multiprocessing.Pipe()
        self.resources.enter_context(self.connection)
        with theirs:
            program = f"from kit.harness.worker import serve; serve({theirs.fileno()})"
            self.process = subprocess.Popen(
                [sys.executable, "-X", "faulthandler", "-c", program],
                stdin=subprocess.DEVNULL,
                stdout=self.log,
                stderr=self.log,
                pass_fds=[theirs.fileno()],
                cwd=ROOT,
                env=self.session.environment,
                start_new_session=True,
            )
        try:
            self.exchange(self.session, Step("opening the device", Pace.SLOW))
        except CrashError as error:
            raise StoppedError(f"the worker cannot start: {error}") from None

    def exchange(self, question: object, first: Step) -> Any:
        """Whatever keeps the answer from coming also ends the worker."""
        start, step = log_size(self.log), first
        try:
            self.connection.send(question)
            while self.connection.poll(limit := self.session.begin(step.pace)):
                message = self.connection.recv()
                if not isinstance(message, Step):
                    return message
                step = message
            reason = f"no answer within {limit:.3g} s\n{read_log(self.log, start)}"
            error: CrashError = HangError(f"{step.name}: {reason}".strip())
        except (EOFError, ConnectionError):
            error = CrashError(f"{step.name}: {read_log(self.log, start) or 'it crashed'}")
        except BaseException:
            self.close()
            raise
        self.close()
        raise PeerError(step.name, str(error)) if step.is_peer else error

    def close(self) -> None:
        if self.process:
            # The whole group, since ptxas and torch.compile are processes of their own.
            kill_group(self.process.pid)
            # A process cannot end while the driver holds it.
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(10)
        self.process = None
        self.resources.close()
