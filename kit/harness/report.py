"""What ends a run's output: the table of all times, and then the verdict."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from statistics import geometric_mean
from typing import Any, get_args

from ..suites import SUITES
from .record import Outcome, Status

VERDICT_CHARACTERS = 10_000
"""So much of the output is sure to be kept by whatever runs the kit."""
LINE_CHARACTERS = 150
"""So much of a line holds a name and the start of its error."""


def row(first: str, cells: Sequence[object], widths: tuple[int, int] = (36, 8)) -> str:
    return (f"{first:<{widths[0]}}" + "".join(f" {cell!s:>{widths[1]}}" for cell in cells)).rstrip()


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
            yield row(f"mean of {len(members)}, {group}", ["", "", "", *ratio_cells(means)])


def speed_rows(name: str, figures: dict[str, Any], peers: Sequence[str]) -> Iterator[str]:
    for ours in (contender for contender in figures["times"] if contender not in peers):
        times, bound = figures["times"][ours], figures.get("bound") if ours == "tc" else None
        for kind in filter(times.get, ("burst", "sustained")):
            cells = [f"{times[kind] * 1e6:.1f}", f"{bound * 1e6:.1f}" if bound else "-"]
            cells += [f"{figures['flops'] / times[kind] / 1e12:.1f}"]
            cells += ratio_cells(ratios(figures, ours, kind, peers))
            cells += [f"{times['host'] * 1e6:.1f}"] if kind == "burst" else []
            yield row(f"{name} {kind}" if ours == "tc" else f"  {ours} {kind}", cells)


def gist(detail: str) -> str:
    lines = detail.splitlines() or [""]
    if "Traceback" in detail:
        # It ends in its message, after which PyTorch may give advice.
        errors = [line for line in lines if re.match(r"[\w.]*(Error|Exception)\b", line)]
        return (errors or lines)[-1][:200]
    if "no answer within" in lines[0]:
        return lines[0][:200]
    return next((line for line in lines if "rror" in line), lines[0])[:200]


def speed_table(outcomes: Sequence[Outcome], in_full: bool) -> Iterator[str]:
    """Every contender on every problem, or else only "tc" on the headlines. Both have means."""
    if any(outcome.figures for outcome in outcomes):
        yield "Our speed as a multiple of each peer's and of the floor; above 1 is faster."
    for name, suite in SUITES.items():
        if timed := [o for o in outcomes if o.figures and o.part == name]:
            yield row(name, ["us", "bound us", "TFLOP/s", *suite.peers, suite.floor, "host us"])
            shown = [o for o in timed if in_full or o.name in suite.headlines] or timed[:1]
            for outcome in shown:
                rows = list(speed_rows(outcome.name, outcome.figures, suite.peers))
                # The verdict has room for the sustained time of a headline only.
                yield from rows if in_full else rows[: 2 if outcome.name in suite.headlines else 1]
                for peer, reason in outcome.figures["absent"].items() if in_full else ():
                    yield f"  without {peer}: {gist(reason)}"
            yield from mean_rows([outcome.figures for outcome in timed], suite.peers)


def counts(outcomes: Sequence[Outcome]) -> Iterator[str]:
    statuses, widths = get_args(Status), (11, 10)
    yield row("part", statuses, widths)
    found = Counter[tuple[str, str]]((outcome.part, outcome.status) for outcome in outcomes)
    for part in dict.fromkeys(outcome.part for outcome in outcomes):
        yield row(part, [found[part, status] for status in statuses], widths)


def omissions(outcomes: Sequence[Outcome]) -> list[str]:
    """The reason for each case that was skipped or held back, and for each absent peer."""
    reasons = defaultdict[tuple[str, str], list[str]](list)
    for outcome in outcomes:
        if outcome.status in ("skipped", "waiting") and outcome.detail:
            reasons[outcome.status, outcome.detail].append(outcome.detail)
        for peer, reason in outcome.figures.get("absent", {}).items():
            reasons[f"without {peer}", ""].append(gist(reason))
    return [f"{len(whys)} {what}: {whys[0]}" for (what, _), whys in reasons.items()]


def failures(outcomes: Sequence[Outcome], room: int) -> list[str]:
    """A line for each case if there is room, and otherwise one for each family."""
    bad = [outcome for outcome in outcomes if outcome.status in ("failed", "unfinished")]
    lines = [f"{o.status.upper()} {o.part}, {o.name}: {gist(o.detail)}" for o in bad]
    if size([line[:LINE_CHARACTERS] for line in lines]) <= room:
        return shorten(lines, room)
    families = defaultdict(list)
    for outcome in bad:
        families[outcome.family].append(outcome)
    lines = [f"FAILED {len(x)} of {name}: {gist(x[0].detail)}" for name, x in families.items()]
    return shorten(lines, room)


def size(lines: Sequence[str]) -> int:
    return sum(len(line) + 1 for line in lines)


def shorten(lines: Sequence[str], room: int) -> list[str]:
    """Cuts the ends of the longest lines, until all fit."""
    width = max(map(len, lines), default=0)
    while width and size([line[:width] for line in lines]) > room:
        width -= 1
    return [line[:width] for line in lines if width]


def verdict(outcomes: Sequence[Outcome], opening: Sequence[str], closing: Sequence[str]) -> str:
    """Stands alone, in at most VERDICT_CHARACTERS. What failed has the first claim on them."""
    fixed, omitted = [*opening, *counts(outcomes)], omissions(outcomes)
    room = VERDICT_CHARACTERS - size([*fixed, *closing])
    table = list(speed_table(outcomes, in_full=False))
    # The last suites' times give way, down to a third of the room.
    needed = size([line[:LINE_CHARACTERS] for line in failures(outcomes, room // 2)])
    needed += size(omitted)
    while size(table) > max(room - needed, room // 3):
        table.pop()
    room -= size(table)
    failed = failures(outcomes, room - min(size(omitted), room // 4))
    return "\n".join([*fixed, *table, *shorten(omitted, room - size(failed)), *failed, *closing])
