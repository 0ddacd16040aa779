"""Why a layer of the conv suite misses a limit of docs/reference/bounds.md.

The layers are named one by one, so that a layer which gets slower finds no excuse here.
"""

FEW_RESULTS = (
    "its 1568 x 512 results fill the 432 Tensor Cores only with warp tiles of 64x32, which read "
    "half again as many fragments as 64x64; split-K would add as much in its second launch"
)
FIRST_LAYER = (
    "`wgmma` reads all the weights from shared memory for each 64 pixels, and a row of 112 takes "
    "two such tiles; at this batch the strips are also short, and each loads its weights anew"
)
FEW_FILTERS = (
    "the Tensor Cores alone need over 70% of the memory's time, and with so few filters no tile is "
    "wide enough for shared memory to feed them in less"
)
NEAR_THE_RIDGE = (
    "the Tensor Cores alone need over 60% of the memory's time, and their operands and the result "
    "pass through shared memory; the largest tile would move up to a sixth less there, but could "
    "not hide its epilogue"
)

# A name without a batch stands for both batches.
REASONS = {
    "sm_90a": {
        "32x224 3>64 7x7/2": FIRST_LAYER,
        "56 64>64 3x3 fused": FEW_FILTERS,
        "56 128>128 3x3/2": FEW_FILTERS,
        "56 128>128 3x3/2 fused": FEW_FILTERS,
        "56 256>512 1x1/2": NEAR_THE_RIDGE,
        "28 512>1024 1x1/2 fused": NEAR_THE_RIDGE,
        "256x14 256>1024 1x1": NEAR_THE_RIDGE,
    },
    "sm_80": {
        "32x56 256>512 1x1/2 fused": NEAR_THE_RIDGE,
        "28 128>512 1x1": NEAR_THE_RIDGE,
        "28 512>256 1x1 fused": NEAR_THE_RIDGE,
        "14 256>1024 1x1 fused": NEAR_THE_RIDGE,
        "32x14 512>512 3x3/2": FEW_RESULTS,
        "32x14 512>512 3x3/2 fused": FEW_RESULTS,
        "32x7 2048>512 1x1": FEW_RESULTS,
        "32x7 2048>512 1x1 fused": FEW_RESULTS,
        "32x7 512>512 3x3": FEW_RESULTS,
        "32x7 512>512 3x3 fused": FEW_RESULTS,
    },
}


def reason(chip: str, name: str) -> str | None:
    """For a bound above 1.1 rooflines, or a memory-bound kernel that is over 70% on chip."""
    reasons = REASONS.get(chip, {})
    return reasons.get(name) or reasons.get(name.partition("x")[2])
