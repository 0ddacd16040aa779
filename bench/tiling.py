"""How well a schedule fills an H100, worked out from the sizes alone.

This shares nothing with the compiler's cost model, so that it can judge that.
"""

from dataclasses import dataclass
from math import prod

from .schedules import Schedule

MULTIPROCESSORS = 132
FEWEST_ROWS = 8
"""No Tensor Core instruction takes fewer, so a smaller M counts as this."""


def pieces(size: int, piece: int) -> int:
    return -(-size // piece)


@dataclass(frozen=True)
class Tiling:
    schedule: Schedule
    m: int
    n: int
    k: int
    taps: int = 1
    """A convolution sums over `k` channels once for each."""
    groups: int = 1
    multiprocessors: int = MULTIPROCESSORS

    @property
    def blocks_in_cluster(self) -> int:
        return int(prod(self.schedule.get("cluster")))

    @property
    def cluster_tiles(self) -> int:
        """The parts of the result that clusters take. A block past the edge multiplies zeros."""
        sides = (self.n, self.m) if self.schedule.get("swap") else (self.m, self.n)
        spans = zip(self.schedule.get("tile")[:2], self.schedule.get("cluster"), strict=True)
        return self.groups * prod(map(pieces, sides, (a * b for a, b in spans)))

    @property
    def steps(self) -> int:
        """The K steps of one tile."""
        return self.taps * pieces(self.k, self.schedule.get("tile")[2])

    @property
    def all_steps(self) -> int:
        return self.cluster_tiles * self.blocks_in_cluster * self.steps

    @property
    def longest_run(self) -> int:
        """The K steps of the multiprocessor that finishes last."""
        split, tail = (int(self.schedule.get(name, 1)) for name in ("split", "tail"))
        at_once = self.multiprocessors // (self.blocks_in_cluster * split)
        waves, left = divmod(self.cluster_tiles, at_once)
        steps = pieces(self.steps, split)
        return waves * steps + pieces(left * tail, at_once) * pieces(steps, tail)

    @property
    def efficiency(self) -> float:
        """The share of all multiprocessors' time, until the last is done, that is in K steps."""
        return self.all_steps / (self.multiprocessors * self.longest_run)

    @property
    def multiplications(self) -> int:
        """Those that the kernel does, padding included."""
        return self.all_steps * int(prod(self.schedule.get("tile")))
