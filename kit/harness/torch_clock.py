"""Device time through PyTorch's CUDA graphs and events."""

import gc
import time
from collections.abc import Callable
from itertools import pairwise

import torch

from .timing import Replay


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

        def replay(count: int) -> list[float]:
            # The first replay is not timed: it keeps the device busy while the host
            # enqueues the next.
            events = [torch.cuda.Event(enable_timing=True) for _ in range(count + 1)]
            for event in events:
                graph.replay()
                event.record()
            torch.cuda.synchronize()
            return [start.elapsed_time(end) / 1e3 for start, end in pairwise(events)]

        return replay

    def rest(self, seconds: float) -> None:
        torch.cuda.synchronize()
        time.sleep(seconds)
