"""The main loop of our attention kernel and of Triton's, as instructions for each score.

Both take bf16 heads of size 128 with no mask. The main loop is the shortest one with an MMA and
an `ex2`, less the retries of its waits. Its counts are divided by the scores that one thread holds.
"""

import math
import re
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from support import tools
from support.attention import Attention
from support.machine_code import Instruction, assemble_cleanly, backward_branches, disassemble

from . import pages
from .sass_parts import retries
from .schedules import Schedule

CHIPS = ("sm_90a", "sm_80")
KINDS = {
    "MMA": r"HG?MMA",
    "`ex2`": r"MUFU\.EX2",
    "Add, multiply": r"FFMA|FMUL|FADD",
    "Maximum": r"FMNMX",
    "Convert": r"F2F",
    "Shuffle": r"SHFL",
    "Memory": r"LD[SG]|ST[SG]|UTMA",
    "Synchronise": r"BAR|SYNCS|WARPGROUP|WARPSYNC|DEPBAR|MEMBAR|FENCE",
    "Other": r".",
}
"""An instruction is of the first kind that its opcode matches."""


def main_loop(code: list[Instruction]) -> list[Instruction]:
    def has(loop: range, kind: str) -> bool:
        return any(re.match(KINDS[kind], code[place].opcode) for place in loop)

    # ptxas puts the slow paths of waits after the last EXIT, from where they branch back.
    end = max(place for place, step in enumerate(code) if step.opcode == "EXIT")
    loops = [x for x in backward_branches(code[:end]) if has(x, "MMA") and has(x, "`ex2`")]
    shortest, left_out = min(loops, key=len), retries(code)
    return [code[place] for place in shortest if place not in left_out]


@dataclass(frozen=True)
class Loop:
    tile: tuple[int, int]
    warps: int
    code: list[Instruction]

    def per_score(self) -> dict[str, float]:
        counts = Counter(
            next(kind for kind, pattern in KINDS.items() if re.match(pattern, step.opcode))
            for step in self.code
        )
        scores = math.prod(self.tile) / (32 * self.warps)
        return {"All": len(self.code) / scores} | {kind: counts[kind] / scores for kind in KINDS}


def compare(chip: str) -> dict[str, Loop]:
    # The comparison with CUTLASS does not need Triton.
    from support.triton_attention import FlashAttention

    theirs = FlashAttention(chip, "bf16", causal=False)
    with tempfile.TemporaryDirectory() as folder:
        cubin = Path(folder, "kernel.cubin")
        cubin.write_bytes(theirs.cubin)
        their_code = disassemble(cubin, chip)
    source = Attention(4, 32, 32, 4096, 4096, theirs.DEPTH, theirs.DEPTH, "bf16").source()
    lowered = tools.call("tc-opt", source, f"--lower-to-tensorcore=chip={chip} stop-after=tc")
    schedule = Schedule(*re.findall(r"#tc\.schedule<(.*?)>", lowered))
    rows, columns, *_ = schedule.get("tile")
    code = assemble_cleanly(source, chip).instructions
    return {
        "TC": Loop((rows, columns), math.prod(schedule.get("warps")), main_loop(code)),
        "Triton": Loop((theirs.HEIGHT, theirs.width), theirs.WARPS, main_loop(their_code)),
    }


def table(comparisons: dict[str, dict[str, Loop]]) -> str:
    rows = [
        [f"`{chip}`", side, "{}x{}".format(*loop.tile), loop.warps]
        + [f"{count:.2f}" for count in loop.per_score().values()]
        for chip, loops in comparisons.items()
        for side, loop in loops.items()
    ]
    return pages.table(("Chip", "Kernel", "Tile", "Warps", "All", *KINDS), rows)
