"""The table that ends a run."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from .session import Outcome
from .suites import PEERS

STATUSES = ("passed", "failed", "skipped")
SHOWN_FAILURES = 12


def row(first: str, cells: Sequence[object]) -> str:
    return f"{first:<32}" + "".join(f"{cell!s:>10}" for cell in cells)


def speed_rows(name: str, figures: dict[str, Any], peers: Sequence[str]) -> Iterator[str]:
    times, ceilings = figures["times"], figures["ceilings"]
    floor = ceilings and max(
        figures["flops"] / ceilings["flops_per_second"],
        figures["bytes"] / ceilings["bytes_per_second"],
    )
    for kind in ("burst", "sustained"):
        seconds = times["tc"][kind]
        others = [times[peer][kind] if peer in times else None for peer in peers]
        cells = [f"{seconds * 1e6:.1f}", f"{figures['flops'] / seconds / 1e12:.1f}"]
        cells += [f"{other / seconds:.2f}" if other else "-" for other in (*others, floor)]
        cells += [f"{times['tc']['host'] * 1e6:.1f}"] if kind == "burst" else []
        yield row(f"{name} {kind}", cells)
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
        yield "Our speed as a multiple of each peer's and of the roofline; above 1 is faster."
    for suite, peers in PEERS.items():
        if timed := [o for o in outcomes if o.figures and o.part == suite]:
            yield ""
            yield row(suite, ["us", "TFLOP/s", *peers, "roofline", "host us"])
            for outcome in timed:
                yield from speed_rows(outcome.name, outcome.figures, peers)

    yield ""
    skipped = Counter((o.part, o.detail) for o in outcomes if o.status == "skipped")
    for (part, reason), count in skipped.items():
        yield f"skipped {count} of {part}: {reason}"
    failed = [outcome for outcome in outcomes if outcome.status == "failed"]
    for outcome in failed[:SHOWN_FAILURES]:
        yield f"FAILED {outcome.part}, {outcome.name}: {headline(outcome.detail)}"
    if len(failed) > SHOWN_FAILURES:
        yield f"and {len(failed) - SHOWN_FAILURES} more failures"
