"""One shape of each family keeps the figure that docs/reference/bounds.md gives it."""

import re

import pytest

from bench import bounds
from kit import suites
from support.profile import profile

FAMILIES = [
    ("square", "bf16 4096"),
    ("decoder", "2048 x 4096 GELU"),
    ("decoder", "16 x 4096 to h"),
    ("vocabulary", "50257 as N"),
    ("layer", "1 x 128 x 4096"),
    ("conv", "256x28 128>128 3x3"),
    ("conv", "256x56 64>64 3x3"),
    ("conv", "32x56 64>64 3x3 fused"),
    ("conv", "256x56 64>256 1x1"),
    ("conv", "32x56 256>512 1x1/2"),
    ("conv", "32x28 128>512 1x1"),
    ("conv", "256x28 512>256 1x1 fused"),
    ("conv", "256x14 256>1024 1x1"),
    ("conv", "256x28 512>1024 1x1/2 fused"),
    ("conv", "256x224 3>64 7x7/2"),
    ("conv", "256x56 128>128 3x3 g32"),
    ("conv", "256x56 144>144 3x3 g144"),
    ("gradients", "256x28 128>128 3x3 weights"),
    ("gradients", "256x56 128>128 3x3 g32 weights"),
    ("gradients", "256x56 256>512 1x1/2 data"),
    ("attention", "forward 16x1024 d128"),
    ("attention", "decode 16x8192 d128"),
    ("elementwise", "add bf16 8192x4096"),
    ("transpose", "f16 8192x4096"),
    ("softmax", "f16 2048x50257"),
    ("norm", "layer bf16 8192x4096"),
    ("fft2d", "complex64 14000"),
]


def documented_ratio(suite, name, chip):
    block = bounds.PAGE.read_text().split(f"<!-- {suite} -->")[1].split("<!-- end -->")[0]
    (row,) = (line for line in block.splitlines() if line.startswith(f"| {name} | {chip} |"))
    return float(row.split("|")[5].strip(" *()"))


@pytest.mark.parametrize("chip", bounds.CARDS)
@pytest.mark.parametrize(("suite", "name"), FAMILIES)
def test_a_shape_keeps_its_figure(suite, name, chip):
    (problem,) = (each for each in suites.SUITES[suite].problems(False) if each.name == name)
    figure = bounds.Figure(problem, chip, profile(problem.source, chip))
    # No kernel can beat the roofline, so a ratio under 1 would be a fault of the profile.
    assert 1 <= round(figure.ratio, 2) <= documented_ratio(suite, name, chip), figure.excess
    assert not figure.is_crowded


def test_the_page_has_every_shape_and_a_reason_for_each_miss():
    text = bounds.PAGE.read_text()
    found = re.findall(r"<!-- (\w+) -->\s+This table covers (\d+) of the (\d+) pairs", text)
    lacking = {suite: int(all_) - int(have) for suite, have, all_ in found}
    assert set(lacking) == set(bounds.SUITES)
    # The page says that it has only a sample of attention's prefills.
    assert lacking.pop("attention") <= 77 and not any(lacking.values())
    assert bounds.UNEXPLAINED not in text
