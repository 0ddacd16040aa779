"""How contenders are timed. docs/gpu-kit.md gives the reasons."""

import math
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from statistics import median
from typing import Any, Protocol

Call = Callable[[int], Any]
"""Enqueues one call on the given copy of the operands, and gives its result."""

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
    sustained: float | None
    host: float


@dataclass(frozen=True)
class Effort:
    burst_turns: int
    rest_seconds: float
    """Before each burst."""
    sustained_turns: int = 0
    """An even number, so that each contender is as often early as late."""
    sustained_seconds: float = 0


THOROUGH = Effort(7, 0.1, 4, 0.45)
BRIEF = Effort(3, 0.1, 2, 0.2)
BURSTS = Effort(3, 0.02)


def count_copies(operand_bytes: int, l2_bytes: int) -> int:
    """Enough that three times the L2 passes through it before a copy is used again."""
    return 1 + math.ceil(3 * l2_bytes / operand_bytes)


class Sampler:
    """Times one contender, in samples of whole rounds over the copies that last about 1 ms."""

    def __init__(self, clock: Clock, call: Call, copies: int, host_calls: int = 15) -> None:
        self.call = call
        """It owns what the graph uses besides the operands, such as a workspace or a scale."""
        self.results: dict[int, Any] = {}
        """By copy, where a replay leaves its results. While one is held, a contender that
        allocates its results cannot reuse that memory, so they rotate as its arguments do."""

        def record(calls: int) -> Replay:
            def work() -> None:
                for index in range(calls):
                    self.results[index % copies] = call(index % copies)

            return clock.record(work)

        # Too few calls to fill the driver's queue, so none waits. They warm up too.
        host = []
        for index in range(host_calls):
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
    clock: Clock, samplers: Mapping[str, Sampler], effort: Effort, begin: Callable[[str], None]
) -> dict[str, Times]:
    """Times the contenders in turns, and tells `begin` whose turn it is.

    The order is reversed after each round, so that drift in heat and clocks meets all alike.
    """

    def turns(rounds: int) -> Iterator[str]:
        names = list(samplers)
        for _ in range(rounds):
            names.reverse()
            for name in names:
                begin(name)
                yield name

    burst: dict[str, list[float]] = {name: [] for name in samplers}
    sustained: dict[str, list[float]] = {name: [] for name in samplers}
    for name in turns(effort.burst_turns):
        clock.rest(effort.rest_seconds)
        burst[name] += samplers[name].run(0.005)
    # This round is not timed. Without it, whoever came first would have a rested device.
    for name in turns(min(effort.sustained_turns, 1)):
        samplers[name].run(effort.sustained_seconds / len(samplers))
    for name in turns(effort.sustained_turns):
        samples = samplers[name].run(effort.sustained_seconds)
        sustained[name].append(median(samples[len(samples) // 2 :]))
    return {
        name: Times(
            median(burst[name]), median(sustained[name]) if sustained[name] else None, sampler.host
        )
        for name, sampler in samplers.items()
    }
