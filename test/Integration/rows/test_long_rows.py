"""Rows that take a loop are read twice, in whole vectors, at any alignment."""

import numpy as np
import pytest

from support import row_sources, rows, tools
from support.machine_code import assemble_cleanly, count
from support.profile import profile
from support.programs import Program

LENGTH = 16411
"""Just too long for the registers, and odd, so that eight rows have every alignment."""


def one_launch(p):
    """Few long rows would otherwise be spread over blocks."""
    p.lines[-1] = p.lines[-1].replace("softmax", "softmax {tc.schedule = #tc.schedule<split = 1>}")


def sum_of_exponentials(p, x, combiner="maximumf", guarded=False):
    """With `guarded`, an infinite maximum gives way to 0, as in PyTorch's logsumexp."""
    sizes, shape = [p.size(x, 0)], x.array.shape[:1]
    top = rows.reduce(p, combiner, x, p.fill(shape, 0, "f32", sizes), [1])
    if guarded:
        body = """%zero = arith.constant 0.0 : f32
        %is = math.isinf %x0 : f32
        %y = arith.select %is, %zero, %x0 : f32"""
        top = p.generic(body, lambda a: np.where(np.isinf(a), 0, a), "f32", top)
    body = "%d = arith.subf %x0, %x1 : f32\n%y = math.exp %d : f32"
    powers = p.generic(body, lambda a, b: np.exp(a - b), "f32", x, rows.expand(p, top))
    return rows.reduce(p, "addf", powers, p.fill(shape, 0, "f32", sizes), [1])


@pytest.mark.parametrize(
    ("chip", "element", "rtol"),
    [
        ("sm_90a", "f16", 1e-3),
        ("sm_80", "bf16", 8e-3),
        ("sm_70", "f32", 5e-6),
        ("sm_80", "f64", 1e-14),
    ],
)
@pytest.mark.parametrize("dynamic", [False, True])
def test_softmax_reads_a_misaligned_row_twice(chip, element, rtol, dynamic):
    p = Program()
    x = p.argument((9, LENGTH), element, 3 * p.random.standard_normal((9, LENGTH)), dynamic)
    p.output(rows.softmax(p, x, 1))
    one_launch(p)
    [launch] = rows.check(p, chip, rtol, atol=6e-8 * (element == "f16")).launches
    assert launch["global_bytes_read"] == 2 * launch["global_bytes_written"]


def test_a_peeled_row_leaves_its_neighbours_alone():
    p = Program()
    x = p.normal((4, LENGTH + 9), "f16")
    shares = rows.softmax(p, p.extract(x, slice(1, 4), slice(3, LENGTH + 3)), 1)
    one_launch(p)
    p.output(p.insert(shares, p.normal((3, LENGTH + 6), "f16"), slice(0, 3), slice(5, LENGTH + 5)))
    rows.check(p, rtol=1e-3, atol=6e-8)


def test_positions_and_look_ups_in_a_peeled_row():
    p = Program()
    x, table = p.argument((5, LENGTH), "f32"), p.argument((LENGTH + 5,), "f32")
    body = f"""%i = linalg.index 1 : index
    %found = tensor.extract {table.name}[%i] : {table.type}
    %y = arith.mulf %x0, %found : f32"""
    terms = p.generic(body, lambda a: a * table.array[:LENGTH], "f32", x)
    p.output(rows.reduce(p, "addf", terms, p.fill((5,), 0, "f32"), [1]))
    rows.check(p)


@pytest.mark.parametrize("guarded", [False, True])
@pytest.mark.parametrize("combiner", ["maximumf", "maxnumf"])
def test_a_spelt_out_sum_of_exponentials_keeps_its_special_values(combiner, guarded):
    values = 5 * np.random.default_rng(0).standard_normal((8, LENGTH))
    values[0, 1:] = values[1, :-1] = values[2] = -np.inf
    values[3] = np.linspace(0, 50, LENGTH)  # Every step raises the maximum.
    values[4, [7, 7 + 4096]] = np.inf
    values[5, 9] = np.nan
    values[6] += 1e4
    p = Program()
    with np.errstate(invalid="ignore", over="ignore"):
        x = p.argument(values.shape, "f32", values, dynamic=True)
        p.output(sum_of_exponentials(p, x, combiner, guarded))
    [launch] = rows.check(p, rtol=2e-6).launches
    assert launch["global_bytes_read"] == 4 * values.size


def variance(p, x):
    """The sum of the squares about the mean, or for an empty row about NaN."""
    sizes, (count, length) = [p.size(x, 0)], x.array.shape
    sums = rows.reduce(p, "addf", x, p.fill((count,), 0, "f32", sizes), [1])
    body = f"%n = arith.constant {length}.0 : f32\n%y = arith.divf %x0, %n : f32"
    mean = rows.expand(p, p.generic(body, lambda total: total / length, "f32", sums))
    body = "%d = arith.subf %x0, %x1 : f32\n%y = arith.mulf %d, %d : f32"
    squares = p.generic(body, lambda a, b: (a - b) ** 2, "f32", x, mean)
    return rows.reduce(p, "addf", squares, p.fill((count,), 0, "f32", sizes), [1])


@pytest.mark.parametrize("length", [LENGTH, 300_007])
def test_a_variance_takes_one_read_and_survives_a_large_mean(length):
    values = np.random.default_rng(0).standard_normal((5, length))
    values[1] += 1e3  # A difference of squares would keep one digit.
    values[2, 5] = 1e5  # This outlier is a first pivot.
    values[3, 4096:] += 1e3  # So are all of these.
    values[4] = 3
    p = Program()
    p.output(variance(p, p.argument(values.shape, "f32", values, dynamic=True)))
    [launch] = p.check("sm_90a", rtol=3e-6).launches
    assert launch["global_bytes_read"] == 4 * values.size


def test_online_sums_of_empty_rows_are_zero():
    p = Program()
    x = p.argument((3, 4, 0), "f32", dynamic=(False, False, True))
    sizes = ["3"]
    top = rows.reduce(p, "maximumf", x, p.fill((3,), 0, "f32", sizes), [1, 2])
    # The centre is 0 / 0.
    body = "%e = arith.divf %x1, %x1 : f32\n"
    body += "%f = arith.subf %x0, %e : f32\n%y = math.exp %f : f32"
    with np.errstate(invalid="ignore"):
        powers = p.generic(
            body, lambda a, b: np.exp(a - b / b), "f32", x, rows.expand(p, top, (1, 2))
        )
    p.output(rows.reduce(p, "addf", powers, p.fill((3,), 0, "f32", sizes), [1, 2]))
    assert not p.check("sm_90a").results[0].any()


def test_a_long_layer_norm_reads_its_row_twice():
    p = Program()
    x = p.argument((3, 20480), "f16", 300 + p.random.standard_normal((3, 20480)), dynamic=True)
    p.output(rows.norm(p, x, p.argument((20480,), "f16", dynamic=True)))
    [launch] = rows.check(p, rtol=1e-3, atol=2e-4).launches
    # The gain is the third.
    assert launch["global_bytes_read"] == 3 * launch["global_bytes_written"]


def test_batch_invariance_holds_for_rows_of_every_alignment():
    source = row_sources.softmax((8, LENGTH), "f32")
    source = f"module attributes {{tc.batch_invariant}} {{\n{source}}}"
    row = np.random.default_rng(0).standard_normal(LENGTH).astype("f4")
    [result] = tools.run(source, "sm_90a", [np.tile(row, (8, 1))]).results
    assert (result == result[0]).all()


@pytest.mark.parametrize("chip", ["sm_80", "sm_90a"])
def test_machine_code_of_a_vocabulary_softmax(chip):
    code = assemble_cleanly(row_sources.softmax((2048, 50257), "f16"), chip)
    assert count(code.opcodes, r"LDG\.E\.128") >= 4 and count(code.opcodes, r"STG\.E\.128") >= 2


def test_the_profile_counts_both_loops_of_a_peeled_row():
    """The stores of the second loop are all predicated."""
    [launch] = profile(row_sources.softmax((2048, 50257), "f16"), "sm_90a")
    assert 32 * launch["issued"]["sfu"] >= 2 * 2048 * 50257
    assert launch["bounds_us"]["issue"] < 0.7 * launch["bounds_us"]["dram"]
