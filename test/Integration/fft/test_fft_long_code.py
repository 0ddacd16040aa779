"""Transforms of long code, which get few of LLVM's passes, and whose stages may share a loop."""

import pytest

from support import tools
from support.fft import C32, C64, FftProgram
from support.machine_code import assemble_cleanly
from support.profile import profile
from support.sources import fft


def tile_ir(source):
    return tools.call("tc-opt", source, "--lower-to-tensorcore=stop-after=tile")


def shares_a_stage(source):
    """Nothing else in a transform branches as a whole block."""
    return "scf.if" in tile_ir(source).partition("tile.for_work")[2].partition("func.func")[0]


@pytest.mark.parametrize(
    ("length", "part", "is_long"),
    [(14000, "f32", False), (16384, "f16", False), (13999, "f32", True), (2**20, "f64", True)],
)
def test_only_long_code_is_marked(length, part, is_long):
    assert ("tile.straight_line" in tile_ir(fft((2048, length), part))) == is_long


@pytest.mark.parametrize(
    ("shape", "element", "axis", "fields", "options"),
    [
        ((3, 3001), C32, 1, "radices = [16, 20, 20]", {}),
        ((3, 37 * 83), C32, 1, "radices = [20, 20, 16]", {"inverse": True}),
        ((3, 2 * 3001), "f32", 1, "radices = [15, 27, 15]", {}),
        ((3, 3002), C32, 1, "radices = [10, 25, 25]", {"real_length": 2 * 3001}),
        ((2, 3001), C64, 1, "radices = [8, 4, 25, 8]", {}),
        ((1201, 7), C32, 0, "radices = [10, 32, 8], strip = 4", {}),
    ],
    ids=str,
)
def test_bluestein_runs_one_stage_both_ways(shape, element, axis, fields, options):
    p = FftProgram()
    p.transform(p.normal(shape, element), [axis], schedule=fields, **options)
    assert shares_a_stage(str(p))
    p.verify("sm_90a", sms=2)


@pytest.mark.parametrize("inverse", [False, True])
@pytest.mark.parametrize(("length", "fields"), [(6000, "[15, 20, 20]"), (3001, "[16, 20, 20]")])
def test_so_does_a_chain_of_transforms(length, fields, inverse):
    p, schedule = FftProgram(), f"radices = {fields}"
    spectrum = p.fft(p.normal((3, length)), schedule=schedule)
    product = p.multiply(spectrum, p.normal((3, length)))
    p.expect(p.fft(product, inverse=inverse, schedule=schedule), [1], 1e-6)
    assert shares_a_stage(str(p))
    assert len(p.verify("sm_90a", sms=2).launches) == 1


def test_a_large_prime_is_as_fast_as_with_all_passes():
    """With -O3 and no shared stage it has 3624 instructions, and issues 7.57 for each point."""
    source = fft((2048, 13999), "f32")
    assert len(assemble_cleanly(source, "sm_90a").opcodes) < 3200
    [launch] = profile(source, "sm_90a")
    assert sum(launch["issued"].values()) / (2048 * 13999) <= 7.57
