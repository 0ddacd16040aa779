"""tc.tune."""

import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from . import _kernels
from ._capi import Function
from ._dispatch import Inspector, inspecting
from ._errors import DeviceError
from ._memory import Memory
from ._plan import Plan
from ._program import Binding, CallScalar


class Trial(NamedTuple):
    schedule: str
    microseconds: float | None
    """Of a call of the whole program, on the device; None if it was left out."""
    failure: str
    """Why it was left out."""


class Tuned(NamedTuple):
    problem: str
    schedule: str
    """The winner."""
    trials: tuple[Trial, ...]
    """In the cost model's order, so the first is the untuned schedule."""
    record: str
    """The file that now holds the winner."""


def tune(
    function: Callable[..., Any], /, *arguments: Any, candidates: int = 8, **keywords: Any
) -> list[Tuned]:
    """Calls `function` once, and first tunes each program that it runs on this thread.

    The cost model's best `candidates` for each problem are checked and timed on copies of the
    arrays. The fastest is recorded, and later calls with these sizes on this card use it.

    Raises:
        DeviceError: On the emulator, or while the stream is being captured in a CUDA graph.
    """
    if operator.index(candidates) < 1:
        raise ValueError(f"candidates is {candidates}, but must be 1 or more")
    results: list[Tuned] = []
    seen: set[object] = set()

    def tune_plan(plan: Plan, scalars: Sequence[float], stream: int) -> bool:
        if plan.device.is_capturing(stream):
            raise DeviceError("cannot tune while a CUDA graph is being captured")
        before = len(results)
        for program, bindings, _ in plan.calls:
            if program.origin not in seen:
                seen.add(program.origin)
                results.extend(_tune_call(plan, program, bindings, stream, candidates))
        if len(results) > before:
            _kernels.unload()
        return len(results) > before

    with inspecting(Inspector(tune_plan, wants_static=True)):
        function(*arguments, **keywords)
    return results


def _tune_call(
    plan: Plan, program: Function, bindings: Sequence[Binding], stream: int, candidates: int
) -> Iterator[Tuned]:
    # A scalar of zero would hide the GEMM from the check.
    bindings = [
        replace(x, value=x.value or 1) if isinstance(x, CallScalar) else x for x in bindings
    ]
    tensors, _scalars = plan.describe(program, bindings)
    for tensor, binding in zip(tensors, bindings, strict=False):
        if isinstance(binding, Memory) and plan.is_given(binding):
            tensor.data = binding.address
    for entry in program.tune(tensors, stream, candidates):
        trials = tuple(Trial(**trial) for trial in entry["trials"])
        yield Tuned(entry["problem"], entry["schedule"], trials, entry["record"])
