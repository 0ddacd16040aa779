"""The words of a cache policy are not documented, so ours must be those that CUTLASS passes."""

import re

from support.paths import ROOT, package_path


def test_policies_are_cutlass_s():
    header = "cutlass_library/source/include/cute/arch/copy_sm90_desc.hpp"
    theirs = package_path("nvidia-cutlass", header).read_text()
    ours = (ROOT / "lib/Conversion/TileToNVGPU/Tma.cpp").read_text().replace("'", "")
    for when in ("First", "Last"):
        [word] = re.findall(rf"kEvict{when} = (0x\w+)", ours)
        assert f"EVICT_{when.upper()} = {word}," in theirs
