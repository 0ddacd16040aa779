"""The shapes of the matmul and conv suites, and the limits that their kernels must keep."""

import argparse
import os
import re
from dataclasses import dataclass, replace
from functools import cached_property
from math import prod

from kit import suites
from kit.suites.conv import Convolution
from kit.suites.matmul import Gemm
from support import tools
from support.machine_code import MachineCode, assemble, count

from .schedules import CHIP, Kernel, Schedule
from .tiling import FEWEST_ROWS, LARGEST_CLUSTER, StripTiling, Tiling, pieces

SUITES = ("square", "decoder", "vocabulary", "conv")

LEAST_EFFICIENCY, MOST_PADDING, MOST_CONFLICTS = 0.9, 0.1, 0.02

# Ceilings that others have measured on an H100 SXM.
BYTES_PER_SECOND = 3.0e12
FLOPS_PER_SECOND = {"bf16": 798e12, "fp8": 1596e12, "int8": 1596e12, "tf32": 399e12}
ENOUGH_SECONDS = 2e-6
"""Less work than this is over in about the time that a launch takes to fill the card."""

SMALL_DEVICE = 8
"""The multiprocessors for a shrunken problem, so that its blocks still take several tiles."""

MMA, STORE = "[HIQ]GMMA|[HIQD]MMA", "STG|STS|UTMASTG"


def k_step_of(code: MachineCode) -> list[str]:
    """The opcodes of the K loop, or none if K is too short for a loop."""
    loops = [loop for loop in code.loops if count(loop, MMA) and not count(loop, STORE)]
    return min(loops, key=len, default=[])


@dataclass(frozen=True)
class Shape:
    problem: Gemm | Convolution

    @cached_property
    def kernel(self) -> Kernel:
        return Kernel.of(self.problem.source)

    @property
    def schedule(self) -> Schedule:
        return self.kernel.schedule

    # From the schedule and the sizes

    @property
    def has_enough_work(self) -> bool:
        """By the roofline, so whatever the schedule."""
        problem = self.problem
        rate = FLOPS_PER_SECOND[problem.ceiling]
        return max(problem.flops / rate, problem.bytes / BYTES_PER_SECOND) >= ENOUGH_SECONDS

    @property
    def path(self) -> str:
        """The kind of layer, if it is one that no tile fits, and that may pad as it must."""
        if isinstance(self.problem, Gemm):
            return ""
        layer = self.problem.layer
        if layer.groups > 1:
            return "depthwise" if layer.groups == layer.channels else "grouped"
        return "first" if layer.channels == 3 else ""

    @property
    def tiling(self) -> Tiling | StripTiling:
        problem = self.problem
        if isinstance(problem, Gemm):
            return Tiling(self.schedule, problem.m, problem.n, problem.k)
        pixels, groups = prod(problem.result.shape[:-1]), self.kernel.groups
        filters, *taps, channels = self.kernel.weights
        if self.schedule.get("strip") and self.path == "first":
            # Each row of taps is padded to 8 elements, and all of them to whole MMAs.
            depth = 16 * pieces(taps[0] * pieces(taps[1] * channels, 8), 2)
            return StripTiling(self.schedule, problem.result.shape, depth, lag=0)
        if self.schedule.get("strip"):
            lag = (taps[0] - 1) // problem.layer.strides[0]
            return StripTiling(self.schedule, problem.result.shape, prod(taps) * channels, lag)
        if self.path == "depthwise":
            return Tiling(self.schedule, pixels, filters, prod(taps))
        image = problem.result.shape[1:-1]
        return Tiling(self.schedule, pixels, filters // groups, channels, prod(taps), groups, image)

    @property
    def padded_flops(self) -> int:
        gemms = self.problem.gemms if isinstance(self.problem, Gemm) else 1
        return 2 * gemms * self.tiling.multiplications

    @property
    def padding(self) -> float:
        """The share of the kernel's multiplications that serve nothing."""
        rows = self.tiling.m
        return 1 - self.problem.flops / rows * max(rows, FEWEST_ROWS) / self.padded_flops

    def tiling_misses(self) -> dict[str, str]:
        misses = {}
        if self.has_enough_work and self.tiling.efficiency < LEAST_EFFICIENCY:
            misses["efficiency"] = f"uses {self.tiling.efficiency:.1%} of the SMs' time"
        if self.has_enough_work and not self.path and self.padding > MOST_PADDING:
            misses["padding"] = f"pads {self.padding:.1%} of its work"
        return misses

    # From ptxas and the emulator

    @property
    def form(self) -> tuple[object, ...]:
        """Kernels of one form differ only in their sizes."""
        problem = self.problem
        switches = (*self.schedule.switches, self.schedule.get("split", 1) > LARGEST_CLUSTER)
        if isinstance(problem, Gemm):
            misaligned = (problem.n % 8 > 0, problem.k % 8 > 0)
            return (problem.kind, problem.format_name, *misaligned, *switches)
        # A halo's rows of pixels may or may not keep the swizzle's phase.
        phase = problem.layer.image[1] % 8 if self.schedule.get("halo") else None
        has_window = len(self.kernel.weights) > 2
        return (self.path, has_window, phase, problem.epilogue, *switches)

    @cached_property
    def code(self) -> MachineCode:
        return assemble(self.problem.source, CHIP)

    @property
    def k_step(self) -> list[str]:
        return k_step_of(self.code)

    @cached_property
    def shrunken(self) -> "Shape":
        """A problem with the same schedule and alignment that is quick to emulate."""
        fields = re.sub(r"tail = \d+", "tail = 1", self.schedule.fields)
        problem, (rows, columns, *depth) = self.problem, self.schedule.get("tile")
        problem = replace(problem, schedule=fields)
        if isinstance(problem, Convolution):
            batch = pieces(rows + 1, prod(problem.result.shape[1:-1]))
            return Shape(replace(problem, layer=replace(problem.layer, batch=batch)))

        def shrink(size: int, least: int) -> int:
            return min(size, least + size % 64)

        partials = self.schedule.get("split", 1)
        # A misaligned operand with a shorter K would not be repacked.
        k = shrink(problem.k, max(2 * depth[0] * partials, 1024 if problem.k % 8 else 256))
        m, n = shrink(problem.m, max(384, 2 * rows)), shrink(problem.n, max(512, 2 * columns))
        return Shape(replace(problem, m=m, n=n, k=k))

    @cached_property
    def emulated(self) -> tools.Run:
        return tools.run(self.shrunken.problem.source, CHIP, [], sms=SMALL_DEVICE)

    @property
    def conflicts(self) -> float:
        """The share of shared memory's wavefronts that bank conflicts add."""
        run = self.emulated
        return run.total("shared_conflict_wavefronts") / max(run.total("shared_wavefronts"), 1)

    def code_misses(self) -> dict[str, str]:
        misses = {}
        if self.conflicts >= MOST_CONFLICTS:
            misses["conflicts"] = f"has {self.conflicts:.1%} bank conflicts"
        if self.code.spilled_bytes:
            misses["spills"] = f"spills {self.code.spilled_bytes} bytes"
        if self.code.notes:
            misses["notes"] = f"gets {', '.join(self.code.notes)} from ptxas"
        return misses


def shapes_of(suite: str) -> list[Shape]:
    problems = suites.SUITES[suite].problems(False)
    return [Shape(each) for each in problems if isinstance(each, Gemm | Convolution)]


def add_shape_options(parser: argparse.ArgumentParser) -> None:
    """The options that choose shapes, and how many of them are compiled at once."""

    def jobs(text: str) -> int:
        if int(text) < 1:
            raise argparse.ArgumentTypeError(f"must be at least 1, not {text}")
        return int(text)

    add = parser.add_argument
    add("--suite", choices=SUITES, action="append", help="only this one; may be repeated")
    add("--match", default="", metavar="TEXT", help="only shapes with TEXT in their names")
    add("--jobs", type=jobs, default=os.cpu_count(), metavar="N", help="(%(default)s)")
