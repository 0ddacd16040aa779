"""Why some shapes of the suites miss a limit of docs/reference/bounds.md.

The patterns are narrow, so that a shape which gets slower finds no excuse here.
"""

import re

from kit.suites.problem import Problem

MISALIGNED = (
    "A's rows start off 16 bytes, which neither TMA nor a 16-byte `cp.async` can read. "
    "The repack moves A twice more, and no tile can start before it ends"
)
INTERMEDIATES = (
    "The roofline counts no intermediate, and lets memory and Tensor Cores overlap fully. "
    "Each of the seven launches stores its result, and is bound by one unit"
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
FEW_RESULTS = (
    "The 1568 x 512 results fill the 432 Tensor Cores only with warp tiles of 64x32, which read "
    "half again as many fragments as 64x64; split-K would add as much in its second launch"
)
FEW_FILTERS = (
    "With 64 filters, the pixels and the weights of the `wgmma`s alone keep shared memory busy for "
    "61% of the memory's time. The result and the residual add 13%, and the copies the rest. Only "
    "a kernel that kept the weights in registers could do with less"
)
NEAR_THE_RIDGE = (
    "Even a tile of 128x256 moves 1/16 of a byte through shared memory for each multiply-add, "
    "which takes 84% of the Tensor Cores' time. With the staged result that is at least 70% of "
    "the memory's time, so no schedule gets below the limit"
)
ONE_WAVE = (
    "Only a tile of 256 pixels moves little enough through shared memory, and its 98 tiles would "
    "leave a quarter of the SMs idle"
)
SHORT_K = (
    "With a K of at most 512, the fragments and the staged result alone come close to the limit. "
    "The main loop also reads one set of fragments past its last step"
)

REASONS = [
    ("vocabulary", r"\d+ as K", "", MISALIGNED),
    ("layer", "1 x 128 x 4096", "sm_80", PARTIALS_OR_SMALL_TILES),
    ("layer", ".*", "", INTERMEDIATES),
    ("square", "bf16 2048", "sm_80", FEW_TILES),
    ("decoder", r"(2048|8192) x 768 (residual|to 3h)", "sm_80", SLOWER_TILE),
    ("decoder", r"128 x \d+ (to h|residual)", "sm_80", PARTIALS),
    ("conv", r"\d+x56 64>64 3x3 fused", "sm_90a", FEW_FILTERS),
    ("conv", "32x56 128>128 3x3/2 fused", "sm_90a", ONE_WAVE),
    ("conv", r"\d+x(56 128>128 3x3/2|28 512>1024 1x1/2 fused)", "sm_90a", NEAR_THE_RIDGE),
    ("conv", "256x14 256>1024 1x1", "sm_90a", NEAR_THE_RIDGE),
    ("conv", r"\d+x28 128>512 1x1", "sm_80", SHORT_K),
    ("conv", "(256x28 512>256|32x14 256>1024) 1x1 fused", "sm_80", SHORT_K),
    ("conv", "32x(14 512>512 3x3/2|7 2048>512 1x1|7 512>512 3x3)( fused)?", "sm_80", FEW_RESULTS),
]
"""A suite, a pattern for the name, a chip or "" for both, and the reason."""


def find_reason(problem: Problem, chip: str) -> str | None:
    for suite, name, only, reason in REASONS:
        if suite == problem.suite and re.fullmatch(name, problem.name) and only in ("", chip):
            return reason
    return None
