"""Transposes through shared memory have no bank conflicts, and leave room for several blocks."""

import numpy as np
import pytest

from support import row_sources
from support.machine_code import assemble_cleanly, count
from support.profile import profile
from support.programs import Program

each_chip = pytest.mark.parametrize("chip", ["sm_80", "sm_90a"])


@each_chip
@pytest.mark.parametrize("element", ["i8", "f16", "f32", "f64"])
def test_no_bank_conflicts(chip, element):
    p = Program()
    # A matrix, NCHW to NHWC and back, and pitches of every alignment.
    for shape, order in [
        ((256, 128), (1, 0)),
        ((2, 64, 12, 12), (0, 2, 3, 1)),
        ((2, 12, 12, 64), (0, 3, 1, 2)),
        ((2, 131, 77), (0, 2, 1)),
        ((2, 130, 196), (0, 2, 1)),
    ]:
        p.output(p.transpose(p.argument(shape, element, p.random.integers(-99, 99, shape)), *order))
    launches = p.check(chip).launches
    assert [launch["shared_conflict_wavefronts"] for launch in launches] == [0] * 5
    assert launches[0]["global_partial_sectors"] == 0
    assert all(launch["block"][0] == 256 for launch in launches)
    assert max(launch["shared_bytes"] for launch in launches) <= 65 * 1024


@each_chip
@pytest.mark.parametrize("channels", [9, 16, 24])
def test_few_channels_get_a_long_tile(chip, channels):
    p = Program()
    p.output(p.transpose(p.normal((channels, 1024), "f16"), 1, 0))
    p.output(p.transpose(p.normal((1024, channels), "f16"), 1, 0))
    assert {launch["grid"][0] for launch in p.check(chip).launches} == {4 if channels <= 16 else 8}


@pytest.mark.parametrize("channels", [2, 3, 4, 8])
def test_a_few_planes_are_interleaved_without_shared_memory(channels):
    p = Program()
    p.output(p.transpose(p.normal((2, channels, 1000), "f16"), 0, 2, 1))
    assert p.check("sm_90a").total("shared_bytes") == 0


@each_chip
def test_a_transpose_with_a_cast_and_a_second_input(chip):
    p = Program()
    x = p.cast("arith.truncf", p.transpose(p.argument((128, 64), "f32"), 1, 0), "f16")
    p.output(p.elementwise("arith.addf", np.add, x, p.argument((64, 128), "f16")))
    [launch] = p.check(chip).launches
    assert launch["shared_conflict_wavefronts"] == 0


@pytest.mark.parametrize("chip", ["sm_70", "sm_75"])
def test_two_wide_inputs_fit_the_oldest_chips(chip):
    p = Program()
    x, y = (p.transpose(p.argument((128, 64), "f64"), 1, 0) for _ in range(2))
    p.output(p.elementwise("arith.addf", np.add, x, y))
    [launch] = p.check(chip).launches
    assert launch["shared_conflict_wavefronts"] == 0


@each_chip
def test_machine_code(chip):
    """With 32 registers, eight blocks share an SM."""
    code = assemble_cleanly(row_sources.transpose((8192, 4096), "f16"), chip)
    assert count(code.opcodes, r"LDGSTS.*\.128") == count(code.opcodes, r"STG\.E\.128") == 2
    assert code.registers <= 32 and count(code.opcodes, "UTMA|USETMAXREG") == 0


@each_chip
@pytest.mark.parametrize(("shape", "element"), [((2048, 4096), "f16"), ((4096, 4096), "i8")])
def test_device_memory_is_the_limit(chip, shape, element):
    [launch] = profile(row_sources.transpose(shape, element), chip)
    bounds = launch["bounds_us"]
    assert max(bounds["issue"], bounds["shared"]) < 0.7 * bounds["dram"]
    assert launch["resident_warps"] >= 32
