"""Compares our machine code with CUTLASS's for the same schedule, part by part.

.venv/bin/python -m bench.sass_comparison [cooperative] [pingpong] [--dump=DIR]

Both compute A * B^T for 4096 cubed in bf16. bench/sass_parts.py defines the parts.
"""

import argparse
from dataclasses import dataclass
from pathlib import Path

from support import nvcc, sources
from support.machine_code import Instruction, assemble_cleanly, disassemble

from . import pages
from .sass_parts import KINDS, counts, cut
from .schedules import CHIP, Kernel, Schedule

SIDE = 4096
ALLOWANCE = 1.1
SCHEDULES = {
    "cooperative": "tile = [128, 256, 64], stages = 4, warps = [8, 1], cluster = [2, 1]",
    "pingpong": "tile = [64, 256, 64], stages = 4, warps = [4, 1], cluster = [2, 1],"
    " pingpong = true",
}


@dataclass(frozen=True)
class Part:
    name: str
    ours: list[Instruction]
    cutlass: list[Instruction]

    def pairs(self) -> dict[str, tuple[int, int]]:
        ours, theirs = counts(self.ours), counts(self.cutlass)
        return {kind: (ours[kind], theirs[kind]) for kind in KINDS}

    def excess(self) -> dict[str, tuple[int, int]]:
        """The counts in which ours is more than 10% above CUTLASS's."""
        return {kind: (a, b) for kind, (a, b) in self.pairs().items() if a > ALLOWANCE * b}


def cutlass_code(schedule: Schedule) -> list[Instruction]:
    macros = {
        **dict(zip(("TILE_M", "TILE_N", "TILE_K"), schedule.get("tile"), strict=True)),
        **dict(zip(("CLUSTER_M", "CLUSTER_N"), schedule.get("cluster"), strict=True)),
        "STAGES": schedule.get("stages"),
        "PINGPONG": int(schedule.get("pingpong", False)),
    }
    flags = ["-std=c++17", "-cubin", "-DNDEBUG", "--expt-relaxed-constexpr", f"-arch={CHIP}"]
    # Like ours, it then waits for the kernel before it.
    flags += ["-DCUTLASS_ENABLE_GDC_FOR_SM90"]
    flags += [f"-D{name}={value}" for name, value in macros.items()]
    source = Path(__file__).resolve().parent / "cutlass" / "Gemm.cu"
    folder = nvcc.compile_once(source, CHIP.removeprefix("sm_"), flags, "kernel.cubin")
    return disassemble(folder / "kernel.cubin")


def compare(name: str) -> list[Part]:
    attributes = f"transpose_b, schedule = {Schedule(SCHEDULES[name])}"
    source = sources.matmul(SIDE, SIDE, SIDE, attributes=attributes)
    schedule = Kernel.of(source).schedule
    ours, theirs = cut(assemble_cleanly(source, CHIP).instructions), cut(cutlass_code(schedule))
    return [Part(part, ours[part], theirs[part]) for part in ours]


def table(comparisons: dict[str, list[Part]]) -> str:
    """In Markdown. Each cell has our count, then CUTLASS's."""
    rows = []
    for name, parts in comparisons.items():
        for part in parts:
            cells = [
                pages.stress(f"{a} : {b}", kind in part.excess())
                for kind, (a, b) in part.pairs().items()
            ]
            ratio = f"{len(part.ours) / len(part.cutlass):.2f}"
            rows.append([name, part.name, cells[0], ratio, *cells[1:]])
    header = ("Schedule", "Part", "Instructions", "Ratio", "Waits", "Barriers", "Fences")
    return pages.table(header, rows)


def dump(folder: Path, name: str, part: Part) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for side, code in (("ours", part.ours), ("cutlass", part.cutlass)):
        path = folder / f"{name}-{part.name.replace(' ', '-')}-{side}.sass"
        path.write_text("".join(f"{step.text}\n" for step in code))


def main() -> int:
    parser = argparse.ArgumentParser(description="Compares our machine code with CUTLASS's.")
    parser.add_argument("names", nargs="*", metavar="|".join(SCHEDULES), help="default: both")
    parser.add_argument("--dump", type=Path, metavar="DIR", help="write each part's listing here")
    parser.add_argument("--write", action="store_true", help="update docs/reference/sass.md")
    options = parser.parse_args()
    if unknown := set(options.names) - set(SCHEDULES):
        parser.error(f"unknown schedule '{min(unknown)}'; expected {' or '.join(SCHEDULES)}")
    comparisons = {name: compare(name) for name in options.names or SCHEDULES}
    print(table(comparisons))
    if options.write:
        pages.fill(pages.REFERENCE / "sass.md", "cutlass", table(comparisons))
    parts = [(name, part) for name, listed in comparisons.items() for part in listed]
    for name, part in parts if options.dump else ():
        dump(options.dump, name, part)
    return int(any(part.excess() for _, part in parts))


if __name__ == "__main__":
    raise SystemExit(main())
