"""Works through a plan. All cores compile a batch of jobs, which then run one by one.

Nothing is compiled while a job runs, so a timing has the device and the host to itself.
"""

import re
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import groupby

from ..suites import SUITES
from . import processes
from .client import Client
from .plan import Job
from .record import Outcome, Record, Status
from .session import (
    CORES,
    CrashError,
    FailedError,
    HangError,
    OutOfTimeError,
    SkippedError,
    StoppedError,
)
from .worker import Worker

MOST_HANGS = 3
BATCH = 3 * CORES


def batches(jobs: Sequence[Job]) -> Iterator[list[Job]]:
    """None spans two rounds, so that the first jobs do not wait for the programs of later ones."""
    for _, group in groupby(jobs, lambda job: job.round):
        members = list(group)
        yield from (members[start : start + BATCH] for start in range(0, len(members), BATCH))


def quietly(work: Callable[[], None]) -> None:
    """What fails ahead of time fails again in its own job, which then gets the blame."""
    with suppress(FailedError, SkippedError, OSError):
        work()


class Runner:
    def __init__(self, client: Client, record: Record) -> None:
        self.client, self.record = client, record
        self.hangs = Counter[str]()

    def outcome(self, job: Job) -> Outcome:
        return self.record.outcomes[job.part, job.name]

    def run(self, plan: Sequence[Job]) -> None:
        """Does the jobs that have no outcome yet, until the time is up."""
        self.record.add(Outcome(job.part, job.name, family=job.family) for job in plan)
        self.record.save()
        # A job that an earlier run never came back from may be why, so it goes last.
        jobs = sorted(
            (job for job in plan if self.outcome(job).is_open),
            key=lambda job: self.outcome(job).status == "unfinished",
        )
        with suppress(OutOfTimeError):
            for batch in batches(jobs):
                self.prepare([job for job in batch if self.hangs[job.family] < MOST_HANGS])
                for job in batch:
                    self.attempt(job)

    def prepare(self, jobs: Sequence[Job]) -> None:
        self.client.session.check_time()
        if programs := [program for job in jobs for program in job.programs]:
            quietly(partial(self.client.ask, Worker.compile, programs))
        processes.in_parallel([partial(quietly, job.prepare) for job in jobs if job.prepare], CORES)

    def attempt(self, job: Job) -> None:
        outcome, start = self.outcome(job), time.monotonic()
        if self.hangs[job.family] >= MOST_HANGS:
            outcome.detail = f"its family, {job.family}, hung or crashed {MOST_HANGS} times"
            return
        self.client.session.check_time()
        # This is what remains if the kit is killed, or the machine is lost.
        outcome.status, outcome.detail = "unfinished", "the run ended during this case"
        self.record.save()
        try:
            outcome.status, outcome.detail = self.judge(job, outcome)
        except (OutOfTimeError, StoppedError):
            outcome.status, outcome.detail = "waiting", ""
            raise
        finally:
            outcome.seconds = round(time.monotonic() - start, 2)
            self.record.save()
        # Not on stderr, which may be appended to stdout and then push the verdict out of the tail.
        print(f"{outcome.status:<8}{outcome.seconds:6.1f} s  {job.part}, {job.name}", flush=True)

    def judge(self, job: Job, outcome: Outcome) -> tuple[Status, str]:
        try:
            result = job.run(self.client)
        except SkippedError as reason:
            return "skipped", str(reason)
        except (FailedError, OSError) as error:
            # In a suite a crash is as dear as a hang, since the next worker loads PyTorch again.
            self.hangs[job.family] += isinstance(
                error, CrashError if job.part in SUITES else HangError
            )
            # From sm_80 on, the cases say which chips have their formats.
            lack = re.search(r"sm_7\d has no Tensor Cores for [^;\n]+", str(error))
            return ("skipped", lack[0]) if lack else ("failed", str(error))
        if isinstance(result, str):
            return "passed", result
        outcome.figures = result
        return "passed", ""
