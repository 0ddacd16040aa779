"""Has the worker time a problem, and again without any peer that cost the worker its life."""

import importlib.util
from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import Any

from support.device import FP8_CHIPS, ordinal_of

from ..suites.models import Model
from ..suites.problem import Problem
from . import bounds
from .client import Client, PeerError
from .session import FailedError, Pace, SkippedError
from .worker import Step, Worker

MOST_LOSSES = 2
"""After so many, a peer stays out of that group of problems."""

Figures = dict[str, Any]


def programs_of(problem: Problem | Model, chip: str) -> list[tuple[str, str]]:
    if isinstance(problem, Model):
        return []
    return [(source, chip) for source in (problem.source, *problem.variants.values())]


class Benchmarks:
    def __init__(self) -> None:
        self.losses: defaultdict[tuple[str, str], Counter[str]] = defaultdict(Counter)

    def measure(self, problem: Problem | Model, tune: bool, client: Client) -> Figures:
        session, losses = client.session, self.losses[problem.suite, problem.group]
        chip = session.device.chips[0]
        if isinstance(problem, Problem) and problem.ceiling == "fp8" and chip not in FP8_CHIPS:
            raise SkippedError(f"{chip} has no fp8")
        if isinstance(problem, Model) and not importlib.util.find_spec("torch"):
            raise SkippedError("PyTorch is not installed")
        absent = {
            peer: f"it failed on {count} earlier problems"
            for peer, count in losses.items()
            if count >= MOST_LOSSES
        }
        while True:
            try:
                if isinstance(problem, Model):
                    return client.ask(time_whole_model, problem, absent)
                figures: Figures = client.ask(
                    time_problem, problem, session.records if tune else "", absent
                )
            except PeerError as error:
                absent[error.peer] = str(error)
                losses[error.peer] += 1
            else:
                bound = bounds.seconds(session, problem)
                return figures if bound is None else figures | {"bound": bound}


def time_problem(
    worker: Worker, problem: Problem, records: str, absent: Mapping[str, str]
) -> Figures:
    """Runs in the worker, which loads NumPy and PyTorch only when it comes to this."""
    session = worker.session
    worker.compile(programs_of(problem, session.device.chips[0]))
    worker.begin(Step("loading the Python packages", Pace.SLOW))
    import tc_mlir as tc

    functions, absent = {}, dict(absent)
    for name, source in {"tc": problem.source, **problem.variants}.items():
        try:
            functions[name] = tc.compile(source)
        except tc.CompileError as error:
            if name == "tc":
                raise FailedError(str(error)) from None
            absent[name] = str(error)

    if session.emulated:
        from .rehearsal import rehearse

        for name, function in functions.items():
            worker.begin(Step(name, Pace.SLOW))
            if not rehearse(problem, function):
                raise FailedError(f"the result of {name} is wrong")
        return {}

    from .contest import compete_on_gpu

    ordinal, l2_bytes = ordinal_of(session.device_flag), session.device.l2_bytes
    return compete_on_gpu(problem, functions, absent, records, ordinal, l2_bytes, worker.begin)


def time_whole_model(worker: Worker, model: Model, absent: Mapping[str, str]) -> Figures:
    worker.begin(Step("loading the Python packages", Pace.SLOW))
    from .model_contest import rehearse_model, time_model

    if worker.session.emulated:
        rehearse_model(model, worker.begin)
        return {}
    return time_model(model, absent, ordinal_of(worker.session.device_flag), worker.begin)
