"""Device time through PyTorch's CUDA graphs and events."""

import gc
import time
from collections.abc import Callable
from functools import partial
from itertools import pairwise

import torch

from .timing import Replay


def time_replays(replay: Callable[[], None], count: int) -> list[float]:
    # The first is not timed: it keeps the device busy while the host enqueues the next.
    events = [torch.cuda.Event(enable_timing=True) for _ in range(count + 1)]
    for event in events:
        replay()
        event.record()
    torch.cuda.synchronize()
    return [start.elapsed_time(end) / 1e3 for start, end in pairwise(events)]


class TorchClock:
    def record(self, work: Callable[[], None]) -> Replay:
        graph = torch.cuda.CUDAGraph()
        # To destroy an earlier graph, which garbage may hold, would spoil the capture.
        gc.disable()
        try:
            with torch.cuda.graph(graph):
                work()
        finally:
            gc.enable()
        return partial(time_replays, graph.replay)

    def rest(self, seconds: float) -> None:
        torch.cuda.synchronize()
        time.sleep(seconds)


class DirectClock(TorchClock):
    """For contenders that have graphs of their own. The host's cost counts where it shows."""

    def record(self, work: Callable[[], None]) -> Replay:
        return partial(time_replays, work)
