"""Each kind of length, along rows: its accuracy, and its passes over memory."""

import random

import pytest

from support.fft import C16, C32, C64, CB16, FftProgram

CHIPS = ("sm_90a", "sm_80", "sm_86")
SHORT = sorted({1, 2, 3, 5, 7, 11, 13, *random.Random(0).sample(range(4, 513), 14)})
WIDTHS = range(6000, 14001, 1000)


def rows(chip, batch, length, element=C32, sms=2, **options):
    """With few multiprocessors, a block takes several transforms in turn."""
    p = FftProgram(length)
    p.transform(p.normal((batch, length), element), **options)
    return p.verify(chip, sms=sms)


def assert_one_pass(run):
    assert len(run.launches) == 1
    assert run.total("global_bytes_written") == run.results[0].nbytes


@pytest.mark.parametrize("length", SHORT)
def test_short(length):
    rows(CHIPS[length % 3], 37, length, inverse=length % 4 == 1)


@pytest.mark.parametrize("length", [17, 31, 37, 257, 1009, 4099, 13001])
def test_primes(length):
    rows(CHIPS[length // 10 % 3], 3, length, inverse=length % 4 == 3)


@pytest.mark.parametrize("length", [2**k for k in range(10, 17)])
def test_powers_of_two_take_one_pass_on_hopper(length):
    assert_one_pass(rows("sm_90a", 3, length, sms=16))


@pytest.mark.parametrize(("chip", "length"), [("sm_80", 16384), ("sm_80", 65536), ("sm_86", 14000)])
def test_long_rows_without_clusters(chip, length):
    assert len(rows(chip, 2, length).launches) <= 2


@pytest.mark.parametrize("chip", ["sm_90a", "sm_80"])
@pytest.mark.parametrize("length", WIDTHS)
def test_wide_rows_take_one_pass(chip, length):
    assert_one_pass(rows(chip, 5, length))


@pytest.mark.parametrize("element", [C16, CB16])
@pytest.mark.parametrize(
    ("chip", "length"), [("sm_86", 143), ("sm_80", 509), ("sm_90a", 14000), ("sm_90a", 65536)]
)
def test_half_precision_has_every_length(chip, length, element):
    rows(chip, 2, length, element, sms=16)


@pytest.mark.parametrize(
    ("chip", "length", "element"),
    [
        ("sm_90a", 2**19, C32),
        ("sm_80", 3 * 5 * 7 * 11 * 13 * 9, C16),
        ("sm_90a", 70001, C32),
        ("sm_86", 2 * 10007, C32),
        ("sm_80", 150000, "f32"),
    ],
)
def test_several_passes(chip, length, element):
    rows(chip, 1, length, element, sms=16)


def test_long_real_result():
    rows("sm_80", 1, 50001, real_length=100000)


@pytest.mark.parametrize(
    ("chip", "length", "element", "options"),
    [
        ("sm_90a", 7, C64, {}),
        ("sm_80", 31 * 29, C64, {"inverse": True}),
        ("sm_90a", 6000, C64, {"norm": "ortho"}),
        ("sm_75", 1009, C64, {}),
        ("sm_86", 1000, "f64", {}),
        ("sm_80", 2 * 101, "f64", {}),
        ("sm_90a", 501, C64, {"real_length": 1000}),
        ("sm_90a", 23, C64, {"real_length": 45}),
        ("sm_90a", 32768, C64, {}),
        ("sm_80", 30000, C64, {}),
        ("sm_86", 10007, C64, {"inverse": True}),
    ],
    ids=str,
)
def test_double_precision_has_every_length(chip, length, element, options):
    rows(chip, 3 if length < 10000 else 1, length, element, sms=16, **options)


@pytest.mark.parametrize("element", [C32, "f32"])
def test_a_small_batch_spreads_over_the_card(element):
    run = rows("sm_90a", 2, 16384, element, sms=132)
    assert_one_pass(run)
    assert run.launches[0]["cluster"][0] > 1


@pytest.mark.parametrize("element", [C32, C16])
def test_without_clusters_a_small_batch_spreads_over_two_passes(element):
    first, second = rows("sm_80", 2, 16384, element, sms=108).launches
    assert min(first["grid"][0], second["grid"][0]) > 2
