"""Why some shapes of the suites cannot come within 1.1 times their roofline."""

import re

from kit.suites.problem import Problem

MISALIGNED = (
    "A's rows start off 16 bytes, which neither TMA nor a 16-byte `cp.async` can read. "
    "The repack moves A twice more, and no tile can start before it ends"
)
UNFUSED_ATTENTION = (
    "The roofline counts no intermediate. Attention is three launches, "
    "whose scores cross device memory four times"
)
FEW_TILES = (
    "No tile that is large enough to spare shared memory gives 108 SMs whole waves, "
    "and split-K costs more in partials than it gains"
)
SLOWER_TILE = (
    "The large tiles leave some of 108 SMs idle. A smaller one has a lower bound, "
    "but loads more for each MMA, and the cost model expects it to be slower"
)
PARTIALS_OR_SMALL_TILES = (
    "With 128 rows, a GEMM fills 108 SMs only by split-K through the workspace, "
    "or by small tiles, for which `mma.sync` reads more shared memory"
)
PARTIALS = (
    "128 rows give too few tiles, and `sm_80` has no clusters, so split-K goes through the "
    "workspace. The bound counts those partials as device memory, though they fit the L2 cache"
)

REASONS = [
    ("vocabulary", r"\d+ as K", "", MISALIGNED),
    ("layer", "1 x 128 ", "sm_80", PARTIALS_OR_SMALL_TILES),
    ("layer", "", "", UNFUSED_ATTENTION),
    ("square", "bf16 2048", "sm_80", FEW_TILES),
    ("decoder", r"(2048|8192) x 768 (residual|to 3h)", "sm_80", SLOWER_TILE),
    ("decoder", r"128 x \d+ (to h|residual)", "sm_80", PARTIALS),
]
"""A suite, how a name starts, a chip or "" for both, and the reason."""


def find_reason(problem: Problem, chip: str) -> str | None:
    for suite, name, only, reason in REASONS:
        if suite == problem.suite and re.match(name, problem.name) and only in ("", chip):
            return reason
    return None
