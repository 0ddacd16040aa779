"""Tabulates what the FFT's kernels count for each point, beside their budgets, for sm_90a.

.venv/bin/python -m bench.fft_budgets [--match=TEXT] [--schedule=FIELDS] [--write]
"""

import argparse
import math
import re
import sys
from dataclasses import dataclass

from kit.suites.fft import NAMES, WIDTHS
from support import sources, tools
from support.machine_code import assemble
from support.profile import Launch, profile

from . import pages
from .schedules import Schedule

PAGE = pages.REFERENCE / "fft.md"
CHIP = "sm_90a"
WAVEFRONT_BYTES = 128


@dataclass(frozen=True)
class Budget:
    instructions: float
    wavefronts: float


BUDGETS = {
    ("f32", "rows"): Budget(2.2, 0.55),
    ("f32", "columns"): Budget(1.6, 0.55),
    ("f16", "rows"): Budget(1.1, 0.45),
    ("f16", "columns"): Budget(1.1, 0.45),
}


@dataclass(frozen=True)
class Case:
    part: str
    shape: tuple[int, ...]

    @property
    def name(self) -> str:
        return f"{NAMES[self.part]} {' x '.join(map(str, self.shape))}"


CASES = [
    Case(part, shape)
    for part in NAMES
    for shape in (
        *((1, 2048, n) for n in WIDTHS),
        *((2**24 // n, n) for n in (1024, 2048, 4096, 8192, 16384)),
    )
]


@dataclass(frozen=True)
class Pass:
    case: Case
    kind: str
    """Whether it transforms rows or columns."""
    schedule: Schedule
    launch: Launch
    spilled_bytes: int

    @property
    def budget(self) -> Budget:
        return BUDGETS[self.case.part, self.kind]

    @property
    def instructions(self) -> float:
        return float(sum(self.launch["issued"].values()) / math.prod(self.case.shape))

    @property
    def wavefronts(self) -> float:
        """Global memory goes through the same pipe as shared memory."""
        moved = self.launch["global_bytes_read"] + self.launch["global_bytes_written"]
        total = self.launch["shared_wavefronts"] + moved / WAVEFRONT_BYTES
        return float(total / math.prod(self.case.shape))

    @property
    def misses(self) -> set[str]:
        holds = {
            "instructions": round(self.instructions, 2) <= self.budget.instructions,
            "wavefronts": round(self.wavefronts, 2) <= self.budget.wavefronts,
            "spills": self.spilled_bytes == 0,
            "bound": self.launch["busiest"] == "dram",
        }
        return {name for name, held in holds.items() if not held}


def measure(case: Case, schedule: str = "") -> list[Pass]:
    attributes = f"schedule = #tc.schedule<{schedule}>" if schedule else ""
    source = sources.fft(case.shape, case.part, range(1, len(case.shape)), attributes)
    planned = tools.call("tc-opt", source, f"--lower-to-tensorcore=chip={CHIP} stop-after=tc")
    spilled = assemble(source, CHIP).spilled_bytes
    return [
        Pass(case, kind, Schedule(chosen), launch, spilled)
        for kind, chosen, launch in zip(
            ("rows", "columns"),
            re.findall(r"#tc.schedule<(.*?)>", planned),
            profile(source, CHIP),
            strict=False,
        )
    ]


def describe(schedule: Schedule) -> str:
    words = ["·".join(map(str, schedule.get("radices")))]
    words += [f"strip {schedule.get('strip')}"] * (schedule.get("strip", 1) != 1)
    words += ["MMA"] * schedule.get("tensor_cores")
    words += ["TMA"] * (schedule.get("stages") != 1)
    return ", ".join(words)


def cells(one: Pass) -> list[str]:
    launch, bounds = one.launch, one.launch["bounds_us"]
    warps = launch["block"][0] // 32
    return [
        one.case.name,
        one.kind,
        describe(one.schedule),
        f"{launch['resident_warps'] // warps} x {warps}",
        pages.stress(f"{one.instructions:.2f}", "instructions" in one.misses),
        pages.stress(f"{one.wavefronts:.2f}", "wavefronts" in one.misses),
        f"{launch['mma_flops'] / math.prod(one.case.shape):.0f}",
        pages.stress(str(one.spilled_bytes), "spills" in one.misses),
        pages.stress(f"{max(bounds.values()) / bounds['dram']:.2f}", "bound" in one.misses),
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description="Compares the FFT's counts with its budgets.")
    add = parser.add_argument
    add("--match", default="", metavar="TEXT", help="only shapes with TEXT in their names")
    add("--schedule", default="", metavar="FIELDS", help="such as 'tensor_cores = true'")
    add("--write", action="store_true", help=f"put the table in docs/reference/{PAGE.name}")
    flags = parser.parse_args()
    if flags.write and (flags.match or flags.schedule):
        parser.error("--write takes all shapes, with the planner's schedules")
    cases = [case for case in CASES if flags.match in case.name]
    if not cases:
        parser.error(f"no shape has '{flags.match}' in its name")

    passes: list[Pass] = []
    rows: list[list[str]] = []
    for case in cases:
        chosen = measure(case, flags.schedule)
        passes += chosen
        rows += map(cells, chosen)
    header = (
        *("Shape", "Pass", "Plan", "Blocks x warps", "Instructions", "Wavefronts"),
        *("MMA FLOPs", "Spilled", "Bound over floor"),
    )
    table = pages.table(header, rows)
    if flags.write:
        pages.fill(PAGE, "budgets", table)
    else:
        print(table)
    print(f"{sum(bool(one.misses) for one in passes)} of {len(passes)} miss", file=sys.stderr)
    return 0


if __name__ == "__main__":
    sys.exit(main())
