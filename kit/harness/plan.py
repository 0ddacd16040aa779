"""What a run does, in the order of its worth, since the time may end after any job."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum, auto
from functools import partial

from support.device import Device

from ..cases import all_cases
from ..cases.case import Case
from ..suites import SUITES
from . import bounds, checks
from .benchmarks import Benchmarks, Figures, programs_of
from .client import Client
from .session import Session

REQUIRED = ("reference", "exact")
"""A run that has not finished these parts ends with status 1."""
PARTS = (*REQUIRED, "tensors", *SUITES, "sanitizer")


class Round(IntEnum):
    LEADS = auto()
    """One case of each kernel family."""
    HEADLINES = auto()
    OWN_CHIP = auto()
    """The small cases for the device's own chip, and the Python package."""
    SAMPLES = auto()
    """The first few problems of each suite."""
    CHECKS = auto()
    """The remaining cases, and all comparisons with the emulator."""
    SANITIZED_LEADS = auto()
    SUITES = auto()
    REST = auto()


@dataclass(frozen=True)
class Job:
    part: str
    name: str
    family: str
    """Jobs that would hang for the same reason."""
    round: Round
    run: Callable[[Client], str | Figures]
    """Gives a line about its success, or its figures."""
    programs: Sequence[tuple[str, str]] = ()
    """The sources that it compiles, each with its chip."""
    prepare: Callable[[], None] | None = None
    """Work for the CPU alone, which is done ahead on all cores. `run` must cope without it."""


def chips_for(case: Case, device: Device) -> list[str]:
    """The device's own and sm_80, or for a case of other chips, all of them that it runs."""
    possible = [chip for chip in device.chips if chip in case.chips]
    return [chip for chip in possible if chip in (device.chips[0], "sm_80")] or possible


def check_jobs(session: Session) -> Iterator[Job]:
    led, sanitized = set[str](), set[str]()
    for case in all_cases(session.tiny):
        for chip in chips_for(case, session.device):
            subject, family = checks.Subject(session, case, chip), f"{case.family} on {chip}"
            is_own = chip == session.device.chips[0]
            programs = [(source, chip) for source in (case.source, case.equivalent) if source]
            job = partial(Job, name=f"{case.name} on {chip}", family=family, programs=programs)

            when = Round.OWN_CHIP if is_own and case.small else Round.CHECKS
            when = when if family in led else Round.LEADS
            led.add(family)
            yield job("reference", round=when, run=partial(checks.against_reference, subject))
            if case.small and case.exact:
                run = partial(checks.against_emulator, subject)
                prepare = partial(checks.emulate, subject)
                yield job("exact", round=Round.CHECKS, run=run, prepare=prepare)
            if case.sanitize:
                when = Round.SANITIZED_LEADS if is_own and family not in sanitized else Round.REST
                sanitized.add(family)
                yield job("sanitizer", round=when, run=partial(checks.under_sanitizer, subject))
    yield Job("tensors", "the Python package", "tensors", Round.OWN_CHIP, checks.with_cuda_tensors)


def suite_jobs(session: Session, match: str) -> Iterator[Job]:
    benchmarks = Benchmarks()
    for name, suite in SUITES.items():
        problems = suite.order(
            [each for each in suite.problems(session.tiny) if match in each.name]
        )
        headlines = [x for headline in suite.headlines for x in problems if x.name == headline]
        rounds = [Round.HEADLINES] * len(headlines) + [Round.SAMPLES] * suite.sample
        # Each problem of these suites takes longer than ten of any other.
        others = Round.REST if name in ("models", "autotuned") else Round.SUITES
        for index, problem in enumerate(dict.fromkeys([*headlines, *problems])):
            when = rounds[index] if index < len(rounds) else others
            run = partial(benchmarks.measure, problem, index < session.tuned)
            programs = programs_of(problem, session.device.chips[0])
            # A rehearsal has no times to put beside a bound.
            has_bound = programs and not session.emulated
            prepare = partial(bounds.profile, session, problem) if has_bound else None
            yield Job(name, problem.name, name, when, run, programs, prepare)


def make_plan(session: Session, parts: Sequence[str], match: str) -> list[Job]:
    """Within a round the families take turns, so that any beginning of it samples them all."""
    turns = Counter[tuple[Round, str]]()

    def rank(job: Job) -> tuple[Round, int]:
        turns[job.round, job.family] += 1
        # The headlines keep their order, which begins with the squares.
        return job.round, 0 if job.round == Round.HEADLINES else turns[job.round, job.family]

    jobs = (*check_jobs(session), *suite_jobs(session, match))
    return sorted((job for job in jobs if job.part in parts and match in job.name), key=rank)
