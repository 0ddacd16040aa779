"""The table that ends a run."""

from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import geometric_mean
from typing import Any

from ..suites import SUITES
from .session import Outcome

STATUSES = ("passed", "failed", "skipped")
SHOWN_FAILURES = 12


def row(first: str, cells: Sequence[object]) -> str:
    return f"{first:<40}" + "".join(f"{cell!s:>10}" for cell in cells)


def ratios(
    figures: dict[str, Any], ours: str, kind: str, peers: Sequence[str]
) -> list[float | None]:
    """The speed of one of our contenders beside each peer's, and beside the floor's."""
    times, ceilings = figures["times"], figures["ceilings"]
    work = {
        "flops_per_second": figures["flops"],
        "bytes_per_second": figures["bytes"] * figures["passes"],
    }
    floor = max((work[name] / rate for name, rate in ceilings.items()), default=None)
    others = [times[peer][kind] if peer in times else None for peer in peers]
    return [other and other / times[ours][kind] for other in (*others, floor)]


def ratio_cells(values: Sequence[float | None]) -> list[str]:
    return [f"{value:.2f}" if value else "-" for value in values]


def mean_rows(timed: Sequence[dict[str, Any]], peers: Sequence[str]) -> Iterator[str]:
    for group in dict.fromkeys(figures["group"] for figures in timed):
        members = [ratios(each, "tc", "burst", peers) for each in timed if each["group"] == group]
        if len(members) > 1:
            columns = [[x for x in column if x] for column in zip(*members, strict=True)]
            means = [geometric_mean(column) if column else None for column in columns]
            yield row(f"mean of {len(members)}, {group}", ["", "", *ratio_cells(means)])


def speed_rows(name: str, figures: dict[str, Any], peers: Sequence[str]) -> Iterator[str]:
    for ours in (contender for contender in figures["times"] if contender not in peers):
        times = figures["times"][ours]
        for kind in ("burst", "sustained"):
            cells = [f"{times[kind] * 1e6:.1f}", f"{figures['flops'] / times[kind] / 1e12:.1f}"]
            cells += ratio_cells(ratios(figures, ours, kind, peers))
            cells += [f"{times['host'] * 1e6:.1f}"] if kind == "burst" else []
            yield row(f"{name} {kind}" if ours == "tc" else f"  {ours} {kind}", cells)
    for peer, reason in figures["absent"].items():
        yield f"  without {peer}: {headline(reason)}"


def headline(detail: str) -> str:
    lines = detail.splitlines() or [""]
    # A traceback ends in its message.
    line = lines[-1] if "Traceback" in detail else next((x for x in lines if "rror" in x), lines[0])
    return line[:200]


def table(outcomes: Sequence[Outcome]) -> Iterator[str]:
    yield row("part", STATUSES)
    counts = Counter[tuple[str, str]]((outcome.part, outcome.status) for outcome in outcomes)
    for part in dict.fromkeys(outcome.part for outcome in outcomes):
        yield row(part, [counts[part, status] for status in STATUSES])

    if any(outcome.figures for outcome in outcomes):
        yield ""
        yield "Our speed as a multiple of each peer's and of the floor; above 1 is faster."
    for name, suite in SUITES.items():
        if timed := [o for o in outcomes if o.figures and o.part == name]:
            yield ""
            yield row(name, ["us", "TFLOP/s", *suite.peers, suite.floor, "host us"])
            for outcome in timed:
                yield from speed_rows(outcome.name, outcome.figures, suite.peers)
            yield from mean_rows([outcome.figures for outcome in timed], suite.peers)

    yield ""
    skipped = Counter((o.part, o.detail) for o in outcomes if o.status == "skipped")
    for (part, reason), count in skipped.items():
        yield f"skipped {count} of {part}: {reason}"
    failed = [outcome for outcome in outcomes if outcome.status == "failed"]
    for outcome in failed[:SHOWN_FAILURES]:
        yield f"FAILED {outcome.part}, {outcome.name}: {headline(outcome.detail)}"
    if len(failed) > SHOWN_FAILURES:
        yield f"and {len(failed) - SHOWN_FAILURES} more failures"
