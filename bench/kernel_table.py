"""Tabulates the kernel of every shape in the matmul and conv suites, and checks its limits.

.venv/bin/python -m bench.kernel_table [--suite=NAME] [--match=TEXT] [--quick]
"""

import argparse
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from support.machine_code import count

from . import pages
from .shapes import MMA, SUITES, Shape, add_shape_options, shapes_of

PAGE = pages.REFERENCE / "kernels.md"
TILING_COLUMNS = ("Shape", "Schedule", "SM time", "Padding")
CODE_COLUMNS = ("Registers", "K step", "Conflicts", "Spills", "C75xx")


def tiling_cells(shape: Shape) -> list[str]:
    def share(value: float, is_exempt: bool, limit: str) -> str:
        text = f"({value:.1%})" if is_exempt else f"{value:.1%}"
        return pages.stress(text, limit in shape.tiling_misses())

    is_small = not shape.has_enough_work
    padding = share(shape.padding, is_small or bool(shape.path), "padding")
    return [
        shape.problem.name,
        shape.schedule.in_brief(),
        share(shape.tiling.efficiency, is_small, "efficiency"),
        "no MMA" if shape.path == "depthwise" else padding,
    ]


def code_cells(shape: Shape) -> list[str]:
    code, step, misses = shape.code, shape.k_step, shape.code_misses()
    return [
        str(code.registers),
        f"{len(step)} for {count(step, MMA)}" if step else "no loop",
        pages.stress(f"{shape.conflicts:.1%}", "conflicts" in misses),
        pages.stress(str(code.spilled_bytes), "spills" in misses),
        pages.stress(" ".join(code.notes) or "none", "notes" in misses),
    ]


def inspect(shape: Shape, is_quick: bool) -> tuple[list[str], list[str]]:
    """Its row, and a line for each limit that it breaks."""
    cells, misses = tiling_cells(shape), shape.tiling_misses()
    if not is_quick:
        cells, misses = cells + code_cells(shape), misses | shape.code_misses()
    name = f"{shape.problem.suite} {shape.problem.name} [{shape.schedule.in_brief()}]"
    return cells, [f"{name} {miss}" for miss in misses.values()]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description="Checks the kernel of each shape in the suites.")
    add_shape_options(parser)
    add = parser.add_argument
    add("--quick", action="store_true", help="leave out ptxas and the emulator")
    add("--write", action="store_true", help=f"put the tables in docs/reference/{PAGE.name}")
    arguments = parser.parse_args()
    if arguments.write and (arguments.match or arguments.quick):
        parser.error("--write takes whole suites, so neither --match nor --quick")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    header = TILING_COLUMNS if arguments.quick else TILING_COLUMNS + CODE_COLUMNS
    total, misses = 0, []
    for suite in arguments.suite or SUITES:
        shapes = [shape for shape in shapes_of(suite) if arguments.match in shape.problem.name]
        with ThreadPoolExecutor(arguments.jobs) as pool:
            rows = list(pool.map(partial(inspect, is_quick=arguments.quick), shapes))
        total += len(rows)
        misses += [line for _, lines in rows for line in lines]
        table = pages.table(header, [cells for cells, _ in rows])
        if arguments.write:
            pages.fill(PAGE, suite, table)
        elif rows:
            print(f"{suite}\n\n{table}\n", flush=True)
    if not total:
        sys.exit(f"error: no shape has '{arguments.match}' in its name")
    print(*misses, f"{len(misses)} misses in {total} shapes", sep="\n", file=sys.stderr)
    return int(bool(misses))


if __name__ == "__main__":
    sys.exit(main())
