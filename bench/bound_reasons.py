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
FEW_PIXELS = (
    "Shared memory can move 12,800 bytes in the time that device memory needs for an output pixel. "
    "`mma.sync` is too slow for that time, and `wgmma` reads 4,608 for its second operand. One "
    "copy of the image takes 1,024, the staged result 512, and one of the filter 1,550, since an "
    "SM has only 190 pixels. The first operand takes 1,550 if it is the filter, and 2,304 if it is "
    "each tap's pixels. That is at least 72% for any kernel that passes its operands and its "
    "result through shared memory, and gives each SM the whole filter. Half a filter for each "
    "could reach 68%, but only with a strided halo that `wgmma` reads in place"
)
STRIDED_3X3 = (
    "A halo could bring this under 70% if `wgmma` read it in place, and the compiler has no such "
    "kernel for a stride of 2. Rows of 28 pixels start off the swizzle's period of 8, and patches "
    "would pad them by 14%. So each tap copies its own pixels, which takes 2,304 bytes for an "
    "output pixel, where the image has 1,024"
)
FEW_TILES_EACH = (
    "A kernel that keeps the filter in registers would take 66%, but it overlaps neither that load "
    "nor its five epilogues with MMAs, and the cost model expects it to be 8% slower"
)
RECOMPUTED = (
    "Both passes take ten products where the roofline counts seven. To repeat its bits, dQ "
    "computes S and dP again, and one more product undoes the rounding of O. The row sums take a "
    "launch too. On `sm_80` two accumulators leave each warp 16 rows, for which `mma.sync` reads "
    "more from shared memory than the Tensor Cores can cover"
)
RECOMPUTED_WIDE = (
    "Both passes take twelve products where the roofline counts seven. Two accumulators of 256 "
    "columns do not fit a thread, so dQ, dK, dV and the remainders of the row sums each compute "
    "the scores again, in tiles so small that shared memory is as busy as the Tensor Cores, or "
    "busier"
)
DIAGONAL = (
    "The roofline counts half of the scores, but the tiles on the diagonal are computed whole. "
    "With 128 queries in a tile, that is an eighth more at 1024 tokens"
)
WIDE_HEADS = (
    "An accumulator of 256 columns leaves each warp 16 queries, for which it reads all of K and V "
    "from shared memory, and its Q again in every step"
)
COMBINED_KEYS = (
    "8 KV heads fill 132 SMs only with split keys, and the launch that combines the parts does "
    "not get shorter with the cache"
)
THREE_COLUMNS = (
    "A result of 3 channels reads the 64 channels of dY from shared memory once for each of the 49 "
    "taps, in four launches. Training does not need this gradient of a network's first layer"
)
PHASES = (
    "Each phase is a launch that reads all of dY, and a last launch interleaves them. In a model "
    "that one fuses with what reads the gradient"
)
AS_FORWARD = (
    "The kernel is a forward convolution with too few results to fill the card with large tiles, "
    "and a filter of several taps is first reversed in a launch of its own"
)
PADDED_PIXELS = (
    "A pixel of 6 bytes suits no copy engine, so a first launch pads it to 8, and the GEMM "
    "multiplies that padding too"
)
PACKED_GROUPS = (
    "Packed groups have 32 or 64 filters, and every tap copies its pixels to shared memory for "
    "only so many products"
)
DEPTHWISE_TAPS = "Each pixel is loaded and widened once for each of the 9 taps"
NARROW_GRADIENT = (
    "Every tap copies its pixels to shared memory, from where `wgmma` reads them for few filters"
)
SMALL_GRADIENT = (
    "The result has few tiles, so K is split. The f32 partials cross memory twice, which the "
    "profile counts even where they fit the L2 cache, or else whole tiles leave some SMs idle"
)

REASONS = [
    ("vocabulary", r"\d+ as K", "", MISALIGNED),
    ("layer", "1 x 128 x 4096", "sm_80", PARTIALS_OR_SMALL_TILES),
    ("layer", ".*", "", INTERMEDIATES),
    ("square", "bf16 2048", "sm_80", FEW_TILES),
    ("decoder", r"(2048|8192) x 768 (residual|to 3h)", "sm_80", SLOWER_TILE),
    ("decoder", r"128 x \d+ (to h|residual)", "sm_80", PARTIALS),
    ("conv", "32x56 128>128 3x3/2", "sm_90a", FEW_PIXELS),
    ("conv", "32x56 128>128 3x3/2 fused|256x56 128>128 3x3/2", "sm_90a", STRIDED_3X3),
    ("conv", "32x28 512>1024 1x1/2 fused", "sm_90a", FEW_TILES_EACH),
    ("conv", "32x(14 512>512 3x3/2|7 2048>512 1x1|7 512>512 3x3)( fused)?", "sm_80", FEW_RESULTS),
    ("attention", r"training \w+ d(64|128)( causal)?", "", RECOMPUTED),
    ("attention", r"training \w+ d256( causal)?", "", RECOMPUTED_WIDE),
    ("attention", r"forward \w+ d256( causal)?", "sm_80", WIDE_HEADS),
    ("attention", r"forward 16x1024 d\d+ causal", "", DIAGONAL),
    ("attention", "decode 1x8192 d128", "sm_90a", COMBINED_KEYS),
    ("gradients", r"\d+x224 .* data", "", THREE_COLUMNS),
    ("gradients", ".*/2 data", "", PHASES),
    ("gradients", r"\d+x(7|14|28) .* data", "sm_80", AS_FORWARD),
    ("gradients", r"\d+x224 .* weights", "", PADDED_PIXELS),
    ("gradients", ".* g32 weights", "", PACKED_GROUPS),
    ("gradients", ".* g144 weights", "", DEPTHWISE_TAPS),
    ("gradients", "256x56 (64>64 3x3|128>128 3x3/2) weights", "sm_90a", NARROW_GRADIENT),
    ("gradients", ".* (1x1|3x3)(/2)? weights", "", SMALL_GRADIENT),
]
"""A suite, a pattern for the name, a chip or "" for both, and the reason."""


def find_reason(problem: Problem, chip: str) -> str | None:
    for suite, name, only, reason in REASONS:
        if suite == problem.suite and re.fullmatch(name, problem.name) and only in ("", chip):
            return reason
    return None
