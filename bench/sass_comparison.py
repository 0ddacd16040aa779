"""Compares our machine code with CUTLASS's for the same schedule, part by part, and with
Triton's for attention.

.venv/bin/python -m bench.sass_comparison [cooperative] [pingpong] [attention] [--dump=DIR]

The GEMMs compute A * B^T for 4096 cubed in bf16, and bench/sass_parts.py defines their parts.
bench/sass_attention.py counts the loops of attention.
"""

import argparse
from dataclasses import dataclass
from pathlib import Path

from support import nvcc, sources
from support.machine_code import Instruction, assemble_cleanly, disassemble

from . import pages, sass_attention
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


def dump(folder: Path, name: str, code: list[Instruction]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{name.replace(' ', '-').lower()}.sass"
    path.write_text("".join(f"{step.text}\n" for step in code))


def main() -> int:
    known = [*SCHEDULES, "attention"]
    parser = argparse.ArgumentParser(description="Compares our SASS with CUTLASS's and Triton's.")
    parser.add_argument("names", nargs="*", metavar="|".join(known), help="default: all")
    parser.add_argument("--dump", type=Path, metavar="DIR", help="write each part's listing here")
    parser.add_argument("--write", action="store_true", help="update docs/reference/sass.md")
    options = parser.parse_args()
    names = options.names or known
    if unknown := set(names) - set(known):
        parser.error(f"unknown comparison '{min(unknown)}'; expected one of {', '.join(known)}")

    tables, listings = {}, {}
    gemms = {name: compare(name) for name in names if name in SCHEDULES}
    parts = [(name, part) for name, listed in gemms.items() for part in listed]
    if gemms:
        tables["cutlass"] = table(gemms)
    for name, part in parts:
        listings[f"{name} {part.name} ours"] = part.ours
        listings[f"{name} {part.name} cutlass"] = part.cutlass
    if "attention" in names:
        loops = {chip: sass_attention.compare(chip) for chip in sass_attention.CHIPS}
        tables["triton"] = sass_attention.table(loops)
        for chip, sides in loops.items():
            listings |= {f"attention {chip} {side}": loop.code for side, loop in sides.items()}

    print("\n\n".join(tables.values()))
    for block, text in tables.items() if options.write else ():
        pages.fill(pages.REFERENCE / "sass.md", block, text)
    for name, code in listings.items() if options.dump else ():
        dump(options.dump, name, code)
    return int(any(part.excess() for _, part in parts))


if __name__ == "__main__":
    raise SystemExit(main())
