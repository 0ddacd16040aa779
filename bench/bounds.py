"""Tabulates the profile's lower bound over the roofline, for each shape of the benchmark suites.

.venv/bin/python -m bench.bounds [--suite=NAME] [--match=TEXT] [--seconds=N] [--write]
"""

import argparse
import hashlib
import json
import os
import sys
import time
from collections import defaultdict
from dataclasses import dataclass
from itertools import zip_longest

from kit import suites
from kit.suites.problem import Problem
from support import tools
from support.paths import BUILD
from support.profile import Launch, profile

from . import pages
from .bound_reasons import find_reason

PAGE = pages.REFERENCE / "bounds.md"
CACHE = BUILD / "bounds"
SUITES = (
    *("square", "decoder", "vocabulary", "conv", "gradients", "layer", "attention"),
    *("elementwise", "transpose", "softmax", "norm", "fft1d", "fft2d"),
)
MOST_RATIO, MOST_ON_CHIP, LEAST_MICROSECONDS = 1.1, 0.7, 10
UNEXPLAINED = "No reason is known"


@dataclass(frozen=True)
class Card:
    """Its rates are for a microsecond, and are those of the compiler's chip table."""

    bf16_flops: float
    bytes: float


CARDS = {
    "sm_90a": Card(132 * 4096 * 1475, 3000e3),
    "sm_80": Card(108 * 2048 * 1410, 2039e3),
}
SPEEDS = {None: float("inf"), "bf16": 1, "fp8": 2, "int8": 2, "tf32": 0.5}


@dataclass(frozen=True)
class Figure:
    problem: Problem
    chip: str
    launches: list[Launch]

    @property
    def bound(self) -> float:
        return sum(map(bound_of, self.launches))

    @property
    def roofline(self) -> float:
        problem, card = self.problem, CARDS[self.chip]
        compute = problem.flops / (card.bf16_flops * SPEEDS[problem.ceiling])
        return max(compute, problem.passes * problem.bytes / card.bytes)

    @property
    def ratio(self) -> float:
        return self.bound / self.roofline

    @property
    def is_exempt(self) -> bool:
        return self.roofline < LEAST_MICROSECONDS or self.problem.suite.startswith("fft")

    @property
    def is_miss(self) -> bool:
        return round(self.ratio, 2) > MOST_RATIO and not self.is_exempt

    @property
    def longest(self) -> Launch:
        return max(self.launches, key=bound_of)

    @property
    def on_chip_share(self) -> float:
        """The longer of the issue and shared-memory bounds, over the bound."""
        busy = (max(each["bounds_us"][u] for u in ("issue", "shared")) for each in self.launches)
        return float(sum(busy) / self.bound)

    @property
    def is_crowded(self) -> bool:
        """Overlap is never perfect, so a kernel that waits for memory needs some slack."""
        is_limited = self.longest["busiest"] == "dram" and not self.is_exempt
        return is_limited and round(self.on_chip_share, 2) > MOST_ON_CHIP

    @property
    def split_by_unit(self) -> str:
        """For a program of several ops, whose roofline counts no intermediate."""
        shares: dict[str, float] = defaultdict(float)
        for launch in self.launches:
            shares[launch["busiest"]] += bound_of(launch) / self.bound
        parts = ", ".join(f"{share:.0%} {unit}" for unit, share in sorted(shares.items()))
        moved = sum(map(bytes_of, self.launches)) / self.problem.bytes
        return f"{len(self.launches)} launches move {moved:.1f} times the operands; {parts}"

    @property
    def excess(self) -> str:
        """What the counts say of the excess over the roofline."""
        if self.problem.suite == "layer":
            return self.split_by_unit
        card, longest = CARDS[self.chip], self.longest
        unit, causes = longest["busiest"], []
        others = [launch for launch in self.launches if launch is not longest]
        if unit == "tensor":
            others = [launch for launch in others if launch["busiest"] != "tensor"]
        if (rest := sum(map(bound_of, others)) / self.roofline) >= 0.02:
            count = "1 launch" if len(others) == 1 else f"{len(others)} launches"
            units = " or ".join(sorted({launch["busiest"] for launch in others}))
            causes.append(f"{rest:.0%} more for {count} that {units} limits")
        if unit == "tensor":
            padded = sum(launch["mma_flops"] for launch in self.launches) / self.problem.flops
            peak = card.bf16_flops * SPEEDS[self.problem.ceiling]
            idle = 1 - longest["mma_flops"] / peak / bound_of(longest)
            cause = "further work" if self.problem.suite == "attention" else "padding"
            causes += [f"{cause} adds {padded - 1:.0%}"] * (padded >= 1.02)
            causes += [f"SMs idle for {idle:.0%} of the waves"] * (idle >= 0.02)
        elif unit == "dram":
            moved = sum(map(bytes_of, self.launches)) / self.problem.bytes
            causes += [f"moves {moved:.2f} times the operands"] * (moved >= 1.02)
            if bytes_of(longest) / card.bytes < 0.98 * bound_of(longest):
                causes.append(f"only {longest['busy_sms']} SMs load")
        else:
            causes.append(f"{unit} alone needs {bound_of(longest) / self.roofline:.2f} rooflines")
        return "; ".join(causes)


def bound_of(launch: Launch) -> float:
    return float(max(launch["bounds_us"].values()))


def bytes_of(launch: Launch) -> int:
    return int(launch["distinct_bytes_read"] + launch["distinct_bytes_written"])


def measure(problem: Problem, chip: str) -> Figure:
    """From the cache, while the program and its PTX stay the same, or else by a run."""
    ptx = tools.compile_ptx(problem.source, chip)
    entry = CACHE / f"{hashlib.sha256((problem.source + ptx).encode()).hexdigest()[:32]}.json"
    if not entry.exists():
        CACHE.mkdir(exist_ok=True)
        draft = entry.with_suffix(f".{os.getpid()}")
        draft.write_text(json.dumps(profile(problem.source, chip)))
        draft.replace(entry)
    return Figure(problem, chip, json.loads(entry.read_text()))


def cells(figure: Figure) -> list[str]:
    ratio = f"({figure.ratio:.2f})" if figure.is_exempt else f"{figure.ratio:.2f}"
    return [
        figure.problem.name,
        figure.chip,
        f"{figure.roofline:.1f}",
        f"{figure.bound:.1f}",
        pages.stress(ratio, figure.is_miss),
        figure.longest["busiest"],
        pages.stress(f"{figure.on_chip_share:.0%}", figure.is_crowded),
        figure.excess if figure.is_miss else "",
    ]


def cases_of(suite: str, match: str) -> list[tuple[Problem, str]]:
    """The headlines come first, and then an even spread of the rest."""
    problems = [each for each in suites.SUITES[suite].problems(False) if match in each.name]
    headlines = suites.SUITES[suite].headlines
    ordered = suites.spread(problems) if problems else []
    ordered.sort(key=lambda each: each.name not in headlines)
    # Ampere has no fp8.
    pairs = ((each, chip) for each in ordered for chip in CARDS)
    return [(each, chip) for each, chip in pairs if (each.ceiling, chip) != ("fp8", "sm_80")]


def list_reasons(figures: list[Figure]) -> str:
    """An item for each reason, with the shapes in bold that it explains."""
    shapes: dict[str, list[str]] = defaultdict(list)
    for each in (each for each in figures if each.is_miss or each.is_crowded):
        reason = find_reason(each.problem, each.chip) or UNEXPLAINED
        shapes[reason].append(f"`{each.problem.name}` on `{each.chip}`")
    return "\n".join(f"- {reason}. This holds for {', '.join(x)}." for reason, x in shapes.items())


def section(suite: str, figures: list[Figure], cases: int) -> str:
    names = [each.name for each in suites.SUITES[suite].problems(False)]
    ordered = sorted(figures, key=lambda figure: names.index(figure.problem.name))
    header = ("Shape", "Chip", "Roofline", "Bound", "Ratio", "Busiest", "On chip", "Excess")
    coverage = f"This table covers {len(figures)} of the {cases} pairs of a shape and a chip."
    blocks = [coverage, pages.table(header, map(cells, ordered)), list_reasons(ordered)]
    return "\n\n".join(filter(None, blocks))


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description="Compares each shape's bound with its roofline.")
    add = parser.add_argument
    add("--suite", choices=SUITES, action="append", help="only this one; may be repeated")
    add("--match", default="", metavar="TEXT", help="only shapes with TEXT in their names")
    add("--seconds", type=float, default=float("inf"), help="begin no shape after so long")
    add("--write", action="store_true", help=f"put the tables in docs/reference/{PAGE.name}")
    arguments = parser.parse_args()
    if arguments.write and arguments.match:
        parser.error("--write takes whole suites, so no --match")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    cases = {suite: cases_of(suite, arguments.match) for suite in arguments.suite or SUITES}
    if not any(cases.values()):
        sys.exit(f"error: no shape has '{arguments.match}' in its name")
    deadline = time.monotonic() + arguments.seconds
    figures: list[Figure] = []
    # The suites take turns, so that a short run has some of each.
    for case in (case for turn in zip_longest(*cases.values()) for case in turn if case):
        if time.monotonic() > deadline:
            break
        figures.append(measure(*case))
        print(figures[-1].problem.suite, *cells(figures[-1]), sep="  ", file=sys.stderr)
    for suite, all_cases in cases.items():
        text = section(suite, [f for f in figures if f.problem.suite == suite], len(all_cases))
        if arguments.write:
            pages.fill(PAGE, suite, text)
        elif all_cases:
            print(f"{suite}\n\n{text}\n")
    misses = sum(figure.is_miss for figure in figures)
    print(f"{misses} of {len(figures)} are above {MOST_RATIO}", file=sys.stderr)
    return 0


if __name__ == "__main__":
    sys.exit(main())
