"""What each feature in docs/reference/conformance.md looks like in PTX."""

import re

import pytest

MMA = r"\bmma\.sync\.aligned\."
WGMMA = r"wgmma\.mma_async\.sync\.aligned\.m64n\d+k\d+\."
TMA = r"cp\.async\.bulk\.tensor\."
MATRIX = r"matrix\.sync\.aligned(\.m8n8|\.x\d)+"

PATTERNS = {
    "mma.sync f16": MMA + r"m16n8k16\.row\.col\.f32\.f16\.f16",
    "mma.sync bf16": MMA + r"m16n8k16\.row\.col\.f32\.bf16\.bf16",
    "mma.sync tf32": MMA + r"m16n8k8\.row\.col\.f32\.tf32\.tf32",
    "mma.sync s8": MMA + r"m16n8k32\.row\.col(\.satfinite)?\.s32\.s8\.s8",
    "mma.sync e4m3": MMA + r"m16n8k32\.row\.col\.f32\.e4m3\.e4m3",
    "mma.sync e5m2": MMA + r"m16n8k32\.row\.col\.f32\.e5m2\.e5m2",
    "mma.sync f64": MMA + r"m8n8k4\.row\.col\.f64",
    "mma.sync f64 m16n8k4": MMA + r"m16n8k4\.row\.col\.f64",
    "mma.sync e4m3 by e5m2": MMA + r"m16n8k32\.row\.col\.f32\.e4m3\.e5m2",
    "mma.sync f16 m16n8k8": MMA + r"m16n8k8\.row\.col\.f32\.f16\.f16",
    "mma.sync f16 m8n8k4 row.col": MMA + r"m8n8k4\.row\.col\.f32\.f16\.f16",
    "mma.sync f16 m8n8k4 col.row": MMA + r"m8n8k4\.col\.row\.f32\.f16\.f16",
    "mma.sync f16 m8n8k4 row.row": MMA + r"m8n8k4\.row\.row\.f32\.f16\.f16",
    "mma.sync f16 m8n8k4 col.col": MMA + r"m8n8k4\.col\.col\.f32\.f16\.f16",
    "mma.sync s8 m8n8k16": MMA + r"m8n8k16\.row\.col(\.satfinite)?\.s32\.s8\.s8",
    "mma.sync s4 m8n8k32": MMA + r"m8n8k32\.row\.col(\.satfinite)?\.s32\.s4\.s4",
    "mma.sync s4 m16n8k64": MMA + r"m16n8k64\.row\.col(\.satfinite)?\.s32\.s4\.s4",
    "ldmatrix": rf"ld{MATRIX}\.shared",
    "ldmatrix transposed": rf"ld{MATRIX}\.trans",
    "ldmatrix x1": r"ldmatrix\S*\.x1",
    "ldmatrix x2": r"ldmatrix\S*\.x2",
    "stmatrix": rf"st{MATRIX}\.shared",
    "stmatrix transposed": rf"st{MATRIX}\.trans",
    "stmatrix x2": r"stmatrix\S*\.x2",
    "cp.async with zero fill": r"cp\.async\.c[ag]\.shared\.global[^;]*\], *\w+, *%r",
    "cp.async of 4 bytes": r"cp\.async\.ca\.shared\.global[^;]*\], *(0x)?4,",
    "cp.async of 8 bytes": r"cp\.async\.ca\.shared\.global[^;]*\], *(0x)?8,",
    "cvt.rna to tf32": r"cvt\.rna\.tf32\.f32",
    "wgmma f16": WGMMA + r"f32\.f16\.f16",
    "wgmma bf16": WGMMA + r"f32\.bf16\.bf16",
    "wgmma tf32": WGMMA + r"f32\.tf32\.tf32",
    "wgmma s8": WGMMA + r"s32\.s8\.s8",
    "wgmma e4m3": WGMMA + r"f32\.e4m3\.e4m3",
    "wgmma e5m2": WGMMA + r"f32\.e5m2\.e5m2",
    "wgmma e4m3 by e5m2": WGMMA + r"f32\.e4m3\.e5m2",
    "wgmma N = 8": r"wgmma\S*m64n8k",
    "wgmma N = 256": r"wgmma\S*m64n256k",
    "wgmma K-major": WGMMA + r"[^;]*, *0, *0;",
    "wgmma MN-major": WGMMA + r"[^;]*, *1, *1, *1, *1;",
    "wgmma A from registers": WGMMA + r"[^;]*\}, *\{",
    "wgmma group in flight": r"wgmma\.wait_group\.sync\.aligned\s+1",
    "TMA load 2D": TMA + r"2d\.shared::\w+\.global",
    "TMA load 3D": TMA + r"3d\.shared::\w+\.global",
    "TMA load 4D": TMA + r"4d\.shared::\w+\.global(?!\S*im2col)",
    "TMA load 5D": TMA + r"5d\.shared::\w+\.global(?!\S*im2col)",
    "TMA im2col 3D": TMA + r"3d\S*\.im2col",
    "TMA im2col 4D": TMA + r"4d\S*\.im2col",
    "TMA im2col 5D": TMA + r"5d\S*\.im2col",
    "TMA im2col multicast": TMA + r"\S*\.im2col\S*\.multicast::cluster",
    "TMA load rounding to tf32": TMA + r"2d\.shared::\w+\.global",
    "TMA store 2D": TMA + r"2d\.global\.shared",
    "TMA store 3D": TMA + r"3d\.global\.shared",
    "TMA multicast": TMA + r"\S*\.multicast::cluster",
    "mbarrier transaction count": r"mbarrier\.arrive\.expect_tx",
    "mbarrier parity wait": r"mbarrier\.try_wait\.parity",
    "remote arrival": r"mapa\.shared::cluster[^}]*mbarrier\.arrive\.shared::cluster",
    "cluster barrier": r"barrier\.cluster\.wait",
    "named barrier": r"bar\.sync\s+%?\w+, *%?\w+;",
    "proxy fence": r"fence\.proxy\.async",
    "programmatic dependent launch": (
        r"(?s)\A(?=.*griddepcontrol\.wait).*griddepcontrol\.launch_dependents"
    ),
    "TMA load with a cache hint": TMA + r"\dd\.shared::\S*\.L2::cache_hint",
    "setmaxnreg": r"setmaxnreg\.inc",
    "shfl.sync": r"shfl\.sync\.bfly",
    "ex2.approx": r"ex2\.approx",
}

# A descriptor is computed at run time, but its upper half is a constant whose
# top two bits are the swizzle.
SWIZZLE_CODES = {0: 0, 128: 1, 64: 2, 32: 3}


def swizzle_feature(width):
    return f"wgmma {width} B swizzle" if width else "wgmma without swizzle"


def descriptor_swizzles(ptx):
    literals = re.findall(r"\.[bsu]64\s[^;]*, (-?\d{10,});", ptx)
    return {int(literal) % 2**64 >> 62 for literal in literals}


def holds(ptx, feature):
    for width, code in SWIZZLE_CODES.items():
        if feature == swizzle_feature(width):
            return descriptor_swizzles(ptx) == {code}
    return re.search(PATTERNS[feature], ptx) is not None


FEATURES = {*PATTERNS, *map(swizzle_feature, SWIZZLE_CODES)}


covers = pytest.mark.covers


def case(*values, claims):
    """A parameter set that covers further features."""
    return pytest.param(*values, marks=covers(*claims))
