"""How contenders are timed. docs/gpu-kit.md gives the reasons."""

import math
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from statistics import median
from typing import Protocol

Call = Callable[[int], object]
"""Enqueues one call, on the given copy of the operands."""

Replay = Callable[[int], list[float]]
"""Replays recorded calls this many times, and gives each replay's seconds on the device."""


class Clock(Protocol):
    def record(self, work: Callable[[], None]) -> Replay: ...

    def rest(self, seconds: float) -> None:
        """Waits for the device, and then leaves it idle."""


@dataclass(frozen=True)
class Times:
    """Medians, in seconds for one call."""

    burst: float
    sustained: float
    host: float


@dataclass(frozen=True)
class Effort:
    burst_turns: int
    sustained_turns: int
    sustained_seconds: float


THOROUGH = Effort(7, 3, 0.6)
BRIEF = Effort(3, 1, 0.3)


def count_copies(operand_bytes: int, l2_bytes: int) -> int:
    """Enough that three times the L2 passes through it before a copy is used again."""
    return 1 + math.ceil(3 * l2_bytes / operand_bytes)


class Sampler:
    """Times one contender, in samples of whole rounds over the copies that last about 1 ms."""

    def __init__(self, clock: Clock, call: Call, copies: int) -> None:
        def record(calls: int) -> Replay:
            def work() -> None:
                for index in range(calls):
                    call(index % copies)

            return clock.record(work)

        # Too few calls to fill the driver's queue, so none waits. They warm up too.
        host = []
        for index in range(15):
            start = time.perf_counter()
            call(index % copies)
            host.append(time.perf_counter() - start)
        self.host = median(host)
        clock.rest(0)

        round_seconds = record(copies)(1)[0]
        rounds = math.ceil(1e-3 / round_seconds)
        self.calls, self.seconds = rounds * copies, rounds * round_seconds
        self.replay = record(self.calls)

    def run(self, seconds: float) -> list[float]:
        count = max(2, math.ceil(seconds / self.seconds))
        return [sample / self.calls for sample in self.replay(count)]


def alternate(
    clock: Clock, calls: Mapping[str, Call], copies: int, effort: Effort = THOROUGH
) -> dict[str, Times]:
    """Times the contenders in turns, so that drift in heat and clocks meets all alike."""
    samplers = {name: Sampler(clock, call, copies) for name, call in calls.items()}
    burst: dict[str, list[float]] = {name: [] for name in calls}
    sustained: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(effort.burst_turns):
        for name, sampler in samplers.items():
            clock.rest(0.1)
            burst[name] += sampler.run(0.005)
    for _ in range(effort.sustained_turns):
        for name, sampler in samplers.items():
            samples = sampler.run(effort.sustained_seconds)
            sustained[name] += samples[len(samples) // 2 :]
    return {
        name: Times(median(burst[name]), median(sustained[name]), sampler.host)
        for name, sampler in samplers.items()
    }
