"""Both kinds of butterfly, and the ring, under schedules that the planner may not choose."""

import pytest

from support import tools
from support.fft import C16, C32, C64, CB16, FftProgram, accuracy

MMA = "tensor_cores = true"


@pytest.mark.parametrize(
    ("chip", "shape", "element", "options"),
    [
        ("sm_90a", (5, 6000), C32, {}),
        ("sm_80", (37, 13), C32, {"inverse": True}),
        ("sm_75", (5, 1001), C32, {}),
        ("sm_86", (3, 101), C32, {}),
        ("sm_90a", (5, 600), "f32", {}),
        ("sm_80", (5, 51), C32, {"real_length": 100}),
        ("sm_90a", (1, 32768), C32, {}),
        ("sm_86", (1, 15000), C32, {}),
        ("sm_80", (5, 360), CB16, {}),
        ("sm_90a", (3, 4096), C16, {}),
        ("sm_80", (3, 3 * 25 * 28), C16, {"inverse": True}),
        ("sm_75", (5, 11 * 13 * 9), C16, {}),
        ("sm_90a", (2048, 11), C16, {"axes": [0], "inverse": True}),
        ("sm_86", (3, 20), C16, {"axes": [0]}),
    ],
    ids=str,
)
def test_butterflies_on_tensor_cores(chip, shape, element, options):
    p = FftProgram()
    p.transform(p.normal(shape, element), schedule=MMA, **options)
    assert p.verify(chip, sms=16).total("mma_flops") > 0


@pytest.mark.parametrize("element", [C32, C16])
def test_butterflies_in_registers(element):
    p = FftProgram()
    p.transform(p.normal((2048, 11), element), [0], schedule="tensor_cores = false")
    assert p.verify("sm_90a", sms=2).total("mma_flops") == 0


@pytest.mark.parametrize("kind", ["true", "false"])
@pytest.mark.parametrize(
    ("shape", "element", "fields", "options"),
    [
        ((5, 6000), C32, "stages = 2, strip = 1", {}),
        ((5, 1000), "f32", "stages = 3, strip = 1, warps = [4, 1]", {}),
        ((21, 120), C16, "stages = 2, strip = 4, warps = [8, 1]", {}),
        ((300, 22), C32, "stages = 3, strip = 4", {"axes": [0]}),
        ((6, 102), C32, "stages = 2, strip = 1", {"real_length": 202}),
    ],
    ids=str,
)
def test_the_next_strip_arrives_by_tma(shape, element, fields, options, kind):
    p = FftProgram()
    p.transform(p.normal(shape, element), schedule=f"{fields}, tensor_cores = {kind}", **options)
    assert p.verify("sm_90a", sms=1).total("shared_async_bytes") > 0


@pytest.mark.parametrize(
    ("shape", "element", "fields", "options"),
    [
        ((3, 16384), C32, "", {}),
        ((3, 24000), C32, "", {"inverse": True}),
        ((3, 36000), "f32", "", {}),
        ((3, 16876), C32, "", {"real_length": 33750}),
        ((3, 10006), C32, "", {}),
        ((4096, 10), C32, ", strip = 4", {"axes": [0]}),
        ((3, 32768), C16, f", {MMA}", {}),
    ],
    ids=str,
)
def test_part_of_a_long_strip_arrives_by_tma(shape, element, fields, options):
    p = FftProgram()
    x = p.normal(shape, element)
    p.transform(x, schedule=f"stages = 2{fields}", **options)
    run = p.verify("sm_90a", sms=1)
    assert 0 < run.total("shared_async_bytes") < run.total("global_bytes_read")


@pytest.mark.parametrize(
    ("shape", "element"),
    [((3, 27000), C32), ((3, 19683), C32), ((3, 8192), C64), ((2, 65536), C32)],
    ids=["too long for a ring", "misaligned", "complex128", "cluster"],
)
def test_a_row_that_no_ring_takes_is_prefetched_to_the_l2_cache(shape, element):
    p = FftProgram()
    p.transform(p.normal(shape, element, dynamic=[True, False]))
    assert "cp.async.bulk.prefetch.L2" in tools.compile_ptx(str(p), "sm_90a")
    p.verify("sm_90a")


def test_halves_that_may_not_stay_in_f16_get_their_own_plan():
    """Their kernels differ in nothing else, but only one fits a block."""
    p = FftProgram()
    for norm in ("forward", "ortho"):
        p.transform(p.normal((1, 24000), C16), norm=norm)
    assert len(p.verify("sm_80", sms=1).launches) == 3


@pytest.mark.parametrize("kind", ["true", "false"])
def test_a_convolution_of_either_kind_is_one_kernel(kind):
    p, schedule = FftProgram(), f"tensor_cores = {kind}"
    product = p.multiply(p.fft(p.normal((5, 360)), schedule=schedule), p.normal((360,)))
    p.expect(p.fft(product, inverse=True, schedule=schedule), [1], 2 * accuracy(C32))
    assert len(p.verify("sm_90a").launches) == 1


@pytest.mark.parametrize(("chip", "first"), [("sm_90a", 2), ("sm_80", 3), ("sm_75", 4)])
def test_each_radix_in_f16(chip, first):
    """With twiddle factors and without, for even and odd numbers of butterflies."""
    p = FftProgram()
    for radix in range(first, 33, 3):
        p.transform(
            p.normal((2, radix * radix), C16),
            inverse=radix % 4 < 2,
            schedule=f"{MMA}, radices = [{radix}, {radix}], strip = 1",
        )
    p.verify(chip)


@pytest.mark.parametrize("fields", ["strip = 1, warps = [3, 1]", "strip = 2, warps = [2, 1]"])
def test_an_odd_length_in_f16_with_two_tables_of_twiddle_factors(fields):
    p = FftProgram()
    p.transform(p.normal((3, 3375), C16), schedule=f"{MMA}, radices = [15, 9, 25], {fields}")
    p.verify("sm_90a")
