"""Different kernels that each need the result of the one before, and start before it ends.

Programmatic dependent launch overlaps kernels only if the later ones are already enqueued. A
first call, which loads each kernel, is too slow for that. The replay of a graph is not.
"""

from dataclasses import dataclass
from types import ModuleType
from typing import Any

from support.sources import Program, Value, with_schedule

from .problem import Operand, Problem

# The first has a long K and few blocks, which leaves most SMs free for the kernels after it.
# The others add their split-K partials in a cluster and in a second launch, or have none.
SCHEDULES = (
    "tile = [64, 64, 128], split = 1",
    "tile = [64, 32, 64], split = 2",
    "tile = [128, 128, 64], split = 1",
    "tile = [64, 64, 32], split = 12",
)
ADD_AND_WRAP = """
    %sum = arith.addi %x0, %x1 : i32
    %y = arith.trunci %sum : i32 to i8"""


def different_kernels(side: int, depth: int) -> str:
    """GEMMs and row sums alternate, in integers, so that any stale element shows."""
    p = Program("different_kernels")
    a, b = (p.argument((side, depth), "i8") for _ in range(2))
    w = p.argument((side, side), "i8")

    def step(x: Value, y: Value, schedule: str) -> Value:
        accumulators = p.matmul([x, y], w.shape, "i32", with_schedule("transpose_b", schedule))
        # Each column gets the total of the row of the same number.
        totals = p.reduce("addi", accumulators, p.add("arith.constant dense<0> :", (side,), "i32"))
        return p.map([accumulators, totals], "i8", ADD_AND_WRAP)

    first, *middle, last = SCHEDULES
    x = step(a, b, first)
    for schedule in middle:
        x = step(x, w, schedule)
    # This result is as wide as the arguments, which gives the last GEMM its long K.
    wide = p.matmul([x, a], a.shape, "i32")
    wide = p.map([wide], "i8", "\n    %y = arith.trunci %x0 : i32 to i8")
    return p.text(step(wide, b, last))


@dataclass(frozen=True)
class Overlap(Problem):
    side: int
    depth: int

    @property
    def source(self) -> str:
        return different_kernels(self.side, self.depth)

    @property
    def arguments(self) -> list[Operand]:
        wide = Operand((self.side, self.depth), "i8", 32)
        return [wide, wide, self.result]

    @property
    def result(self) -> Operand:
        return Operand((self.side, self.side), "i8", 32)

    @property
    def flops(self) -> int:
        return 2 * self.side**2 * (3 * self.depth + 2 * self.side)

    def is_close(self, result: Any, arguments: list[Any], library: ModuleType) -> bool:
        a, b, w = arguments

        def wrap(x: Any) -> Any:
            return (x + 128) % 256 - 128

        def step(x: Any, y: Any) -> Any:
            accumulators = x @ y.T
            return wrap(accumulators + accumulators.sum(-1))

        x = step(step(step(a, b), w), w)
        return bool((result == step(wrap(x @ a), b)).all())


def overlap(tiny: bool) -> list[Overlap]:
    sizes = [(128, 512)] if tiny else [(128, 16384), (1024, 4096)]
    return [Overlap("overlap", f"{side} x {depth}", side, depth) for side, depth in sizes]
