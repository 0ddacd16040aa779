"""How well a schedule fills an H100, worked out from the sizes alone.

This shares no code with the compiler's cost model, so that it can judge that.
"""

from dataclasses import dataclass
from math import prod

from .schedules import Schedule

MULTIPROCESSORS = 132
GROUPS, GROUP_SIZE = 8, 16
"""A cluster lies within one group of multiprocessors. Only pairs can use the four left over."""
LARGEST_CLUSTER = 8

PATCH_WIDTH = 8

FEWEST_ROWS = 8
"""No Tensor Core instruction takes fewer, so a smaller M counts as this."""


def pieces(size: int, piece: int) -> int:
    return -(-size // piece)


@dataclass(frozen=True)
class Launch:
    clusters: int
    """A persistent cluster counts once for each tile that it takes."""
    cluster_size: int
    steps: int
    """The K steps of each block."""

    @property
    def waves(self) -> int:
        size = self.cluster_size
        at_once = MULTIPROCESSORS // size if size <= 2 else GROUPS * (GROUP_SIZE // size)
        return pieces(self.clusters, at_once)


@dataclass(frozen=True)
class Tiling:
    schedule: Schedule
    m: int
    n: int
    k: int
    taps: int = 1
    """A convolution sums over `k` channels once for each."""
    groups: int = 1
    image: tuple[int, ...] = ()
    """The height and the width of a convolution's result."""

    def whole(self, tiles: list[int]) -> Launch:
        """A cluster's block that lies past the edge multiplies zeros."""
        cluster = self.schedule.get("cluster")
        clusters = self.groups * prod(map(pieces, tiles, cluster))
        return Launch(clusters, prod(cluster), self.steps(partials=1))

    def split(self, tiles: list[int]) -> Launch:
        """Split-K partials that are too many for a cluster are added through the workspace."""
        partials, count = self.schedule.get("split"), self.groups * prod(tiles)
        size = partials if partials <= LARGEST_CLUSTER else 1
        return Launch(count * partials // size, size, self.steps(partials))

    def steps(self, partials: int) -> int:
        blocks = pieces(self.k, self.schedule.get("tile")[2])
        # A halo serves all taps of its channels, so they stay in one partial.
        if self.schedule.get("halo"):
            return self.taps * pieces(blocks, partials)
        return pieces(self.taps * blocks, partials)

    @property
    def launches(self) -> list[Launch]:
        rows, columns = map(pieces, (self.m, self.n), self.schedule.get("tile"))
        if self.schedule.get("halo") and self.schedule.get("swap"):
            patch = (self.schedule.get("tile")[0] // PATCH_WIDTH, PATCH_WIDTH)
            rows = self.m // prod(self.image) * prod(map(pieces, self.image, patch))
        if tail := self.schedule.get("tail"):
            if columns > rows:
                return [self.whole([rows, columns - tail]), self.split([rows, tail])]
            return [self.whole([rows - tail, columns]), self.split([tail, columns])]
        return [(self.split if self.schedule.get("split", 1) > 1 else self.whole)([rows, columns])]

    @property
    def all_steps(self) -> int:
        return sum(each.clusters * each.cluster_size * each.steps for each in self.launches)

    @property
    def efficiency(self) -> float:
        """The share of all multiprocessors' time, until the last is done, that is in K steps."""
        longest = sum(each.waves * each.steps for each in self.launches)
        return self.all_steps / (MULTIPROCESSORS * longest)

    @property
    def multiplications(self) -> int:
        """Those that the kernel does, padding included."""
        return self.all_steps * int(prod(self.schedule.get("tile")))


@dataclass(frozen=True)
class StripTiling:
    """A convolution whose blocks each walk down a strip of its result."""

    schedule: Schedule
    shape: tuple[int, ...]
    """The result's images, height, width and channels."""
    depth: int
    """The products that a step makes for each element of its tile."""
    lag: int
    """The steps that multiply before a strip's first row is complete."""

    @property
    def m(self) -> int:
        return prod(self.shape[:-1])

    @property
    def blocks(self) -> int:
        sides = (1, self.schedule.get("strip"), *self.schedule.get("tile"))
        return prod(map(pieces, self.shape, sides))

    @property
    def all_steps(self) -> int:
        strips = pieces(self.shape[1], self.schedule.get("strip"))
        return self.blocks // strips * (self.shape[1] + strips * self.lag)

    @property
    def efficiency(self) -> float:
        steps = min(self.shape[1], int(self.schedule.get("strip"))) + self.lag
        return self.all_steps / (MULTIPROCESSORS * pieces(self.blocks, MULTIPROCESSORS) * steps)

    @property
    def multiplications(self) -> int:
        return self.all_steps * int(prod(self.schedule.get("tile"))) * self.depth
