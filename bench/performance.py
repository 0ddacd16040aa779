"""Writes docs/reference/timings.md, and its plot, from the GPU kit's JSON.

.venv/bin/python -m bench.performance [tc-kit.json]

With no file, the page says that nothing is measured.
"""

import argparse
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from kit.harness.report import ratio_cells, ratios
from kit.suites import SUITES

from . import pages
from .targets import TARGETS, Timings

CONTENDERS = {"tc": "As compiled", "tuned": "Tuned"}
PLOT = "performance.svg"

Figures = dict[tuple[str, str], Any]
"""Those of each problem that was timed, by suite and name."""


def read(path: Path) -> tuple[str, Figures]:
    """A sentence on the card, and the figures."""
    record = json.loads(path.read_text())
    if record["emulated"] or record["tiny"]:
        raise ValueError("it is from a rehearsal, with --device=emulator or --tiny")
    outcomes = record["outcomes"]
    if failed := [each for each in outcomes if each["status"] == "failed"]:
        raise ValueError(f"the run failed, first in {failed[0]['part']}, {failed[0]['name']}")
    figures = {(each["part"], each["name"]): each["figures"] for each in outcomes}
    device = record["device"]
    card = f"{device['name']} with {device['multiprocessors']} SMs"
    sentence = f"Commit {record['commit']} ran on one {card}, and a driver for {device['driver']}."
    return sentence, {key: value for key, value in figures.items() if "times" in value}


def target_table(figures: Figures) -> str:
    timings = [Timings(figures, contender) for contender in CONTENDERS]
    rows = [(t.suite, t.what, t.goal, *map(t.verdict, timings)) for t in TARGETS]
    return pages.table(("Suite", "Figure", "Target", *CONTENDERS.values()), rows)


def by_suite(figures: Figures) -> dict[str, dict[str, Any]]:
    suites: dict[str, dict[str, Any]] = {}
    for (suite, name), each in figures.items():
        suites.setdefault(suite, {})[name] = each
    return suites


def suite_tables(figures: Figures) -> Iterator[str]:
    for suite, problems in by_suite(figures).items():
        peers, rows = SUITES[suite].peers, []
        for name, each in problems.items():
            for ours in (contender for contender in each["times"] if contender not in peers):
                burst, sustained = (each["times"][ours][kind] for kind in ("burst", "sustained"))
                cells = [f"{burst * 1e6:.1f}", f"{sustained * 1e6:.1f}" if sustained else "-"]
                cells += [f"{each['flops'] / burst / 1e12:.1f}"]
                cells += ratio_cells(ratios(each, ours, "burst", peers))
                rows.append([name if ours == "tc" else f"{name}, {ours}", *cells])
        header = (suite, "Burst, µs", "Sustained, µs", "TFLOP/s", *peers, SUITES[suite].floor)
        yield pages.table(header, rows)


def plot(figures: Figures, caption: str, path: Path) -> None:
    """For each suite, our speed beside its first peer's, against the size of the problem."""
    suites = {name: each for name, each in by_suite(figures).items() if SUITES[name].peers}
    columns = min(3, len(suites))
    rows = -(-len(suites) // columns)
    figure = Figure(figsize=(4 * columns, 3 * rows + 0.5), layout="constrained")
    figure.suptitle(caption, fontsize="small")
    for index, (suite, problems) in enumerate(suites.items()):
        peer = SUITES[suite].peers[0]
        axes = figure.add_subplot(rows, columns, index + 1, title=suite, xscale="log")
        axes.set(xlabel="Operations", ylabel=f"Speed beside {peer}")
        axes.axhline(1, color="grey", linewidth=0.8)
        for (ours, label), marker in zip(CONTENDERS.items(), "ox", strict=True):
            timed = [each for each in problems.values() if {ours, peer} <= set(each["times"])]
            if timed:
                speeds = [ratios(each, ours, "burst", [peer])[0] or 0 for each in timed]
                axes.plot([each["flops"] for each in timed], speeds, marker, label=label)
                axes.legend(fontsize="small")
    figure.savefig(path, metadata={"Date": None})


def write(page: Path, record: Path | None) -> None:
    caption, figures = read(record) if record else ("Nothing has been timed on a GPU.", {})
    blocks = [caption, target_table(figures)]
    if any(SUITES[suite].peers for suite, _ in figures):
        blocks += [f"![Speed beside each suite's first peer]({PLOT})", *suite_tables(figures)]
        plot(figures, caption, page.with_name(PLOT))
    else:
        page.with_name(PLOT).unlink(missing_ok=True)
    pages.fill(page, "timings", "\n\n".join(blocks))


def main() -> None:
    parser = argparse.ArgumentParser(description="Writes docs/reference/timings.md.")
    parser.add_argument("json", nargs="?", type=Path, help="what the GPU kit wrote")
    parser.add_argument("--page", type=Path, default=pages.REFERENCE / "timings.md")
    arguments = parser.parse_args()
    try:
        write(arguments.page, arguments.json)
    except (OSError, ValueError) as error:
        sys.exit(f"error: cannot write the timings of '{arguments.json}': {error}")
    except (KeyError, TypeError) as error:
        sys.exit(f"error: '{arguments.json}' is not the GPU kit's JSON: {error}")


if __name__ == "__main__":
    main()
