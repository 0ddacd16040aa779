"""scf.for and scf.if on tensors, against the same programs in NumPy."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
import tc_mlir

from support import tools
from support.arrays import small_integers

PROGRAMS = Path(__file__).parent / "Inputs/control_flow.mlir"
REFUSAL = (tc_mlir.Error, ValueError)
on_both_chips = pytest.mark.parametrize("chip", ["sm_80", "sm_90a"])


def program(name):
    """One function of the file, with the aliases before it."""
    aliases, *functions = re.split(r"^(?=func\.func)", PROGRAMS.read_text(), flags=re.MULTILINE)
    return aliases + next(text for text in functions if text.startswith(f"func.func @{name}("))


def run(name, chip, arrays, *scalars, results=1):
    flags = [f"--input={scalar}" for scalar in scalars]
    return tools.run(program(name), chip, arrays, *flags, results=results)


def compiled(name):
    """A function that can be called many times, on the emulated H100."""
    return tc_mlir.compile(program(name))


def report(name):
    return json.loads(tools.call("tc-opt", program(name), "--tc-report=format=json"))


def floats(seed, *shape):
    return small_integers(seed, shape, "f32")


def signs(seed, size):
    """A signed permutation, whose powers stay exact."""
    rng = np.random.default_rng(seed)
    return (np.eye(size)[rng.permutation(size)] * rng.choice([-1, 1], size)).astype(np.float16)


def assert_equal(actual, expected):
    for got, wanted in zip(actual, expected, strict=True):
        np.testing.assert_array_equal(np.asarray(got), wanted, strict=True)


@on_both_chips
@pytest.mark.parametrize("steps", [0, 3, 4])
def test_a_recurrence_is_one_launch_a_step(chip, steps):
    xs, h = small_integers(0, (steps, 24, 64), "f16"), small_integers(1, (24, 64), "f16")
    w = signs(2, 64)
    done = run("recurrence", chip, [xs, h, w])
    for x in xs:
        h = h @ w + x
    assert_equal(done.results, [h])
    # Without a step, the one launch copies the first state.
    assert len(done.launches) == max(steps, 1)


@on_both_chips
def test_a_tensor_that_is_passed_on_is_copied_once(chip):
    a, b = floats(0, 40), floats(1, 40)
    done = run("fibonacci", chip, [a, b], "index=7", results=2)
    for _ in range(7):
        a, b = b, a + b
    assert_equal(done.results, [a, b])
    assert len(done.launches) == 7 + 1


@pytest.mark.parametrize("trips", [-1, 0, 1, 2, 3, 4, 5])
def test_bodies_that_yield_their_arguments(trips):
    x, y, z = (floats(seed, 9) for seed in range(3))
    a, b, c, d, e, f, g, h = x, y, z, x, y, x, z, y
    for _ in range(trips):
        a, b, c, d, e, f, g, h = b, a, c, c, z, g, h, f + h
    assert_equal(compiled("shuffle")(x, y, z, trips), [a, b, c, d, e, f, g, h])


@pytest.mark.parametrize("trips", [0, 1, 2, 3])
def test_views_and_repeats_are_carried(trips):
    x = floats(0, 4, 8)
    a, b, c, flat = x[:, ::2], x[:, :4], x[:, :4], x.reshape(-1)[:16]
    for _ in range(trips):
        total = a.T + b + c
        a, b, c, flat = total, total, flat.reshape(4, 4), (a + a).reshape(-1)
    assert_equal(compiled("views")(x, trips), [a, b, c, flat])


@on_both_chips
def test_nested_loops_update_ragged_tiles_in_place(chip):
    a, b = small_integers(0, (40, 24), "f16"), small_integers(1, (24, 24), "f16")
    c = floats(2, 40, 24)
    done = run("tiled", chip, [a, b, c])
    assert_equal(done.results, [c + a.astype(np.float32) @ b])
    # Nothing is copied, since tc-run gives C's buffer for the result.
    assert len(done.launches) == 3 * 2


@on_both_chips
def test_intermediates_may_differ_in_size_from_trip_to_trip(chip):
    x, w = small_integers(0, (21, 64), "f16"), signs(1, 64)
    done = run("growing", chip, [x, w])
    for rows in range(1, 21, 8):
        x[:rows] = x[:rows] @ w @ w
    assert_equal(done.results, [x])


def test_a_slice_may_be_made_from_its_neighbours():
    x = floats(0, 6, 300)
    sums, shifted = np.cumsum(x, 0), x.copy()
    for row in range(1, 6):
        shifted[row, 1:] = shifted[row, :-1].copy()
    done = run("neighbours", "sm_90a", [x], results=2)
    assert_equal(done.results, [sums, shifted])
    # After the two first copies, a trip writes one row of each, by way of the workspace.
    assert done.total("global_bytes_written") == 2 * x.nbytes + 5 * 2 * (300 + 299) * 4


def test_what_a_loop_overwrites_is_not_needed_again():
    x = floats(0, 8)
    updated, total = x.copy(), np.zeros(8, np.float32)
    for i in range(8):
        updated[i] = x[7 - i]
        marked = x + x
        marked[i] = x[7 - i]
        total += marked
    assert_equal(compiled("still_needed")(x), [updated, total])


@on_both_chips
def test_a_branch_in_a_loop_updates_in_place(chip):
    x = floats(0, 6, 10)
    done = run("odd_rows", chip, [x])
    x[1::2] *= x[1::2]
    assert_equal(done.results, [x])
    assert len(done.launches) == 3


def test_the_caller_may_give_the_input_as_the_result():
    x = floats(0, 6, 10)
    expected = x.copy()
    expected[1::2] *= x[1::2]
    assert "tc.in_place = array<i64: 0>" in tools.call(
        "tc-opt", program("odd_rows"), "--lower-to-tensorcore=stop-after=tc"
    )
    compiled("odd_rows")(x, out=x)
    assert_equal([x], [expected])


@pytest.mark.parametrize("which", [0, 1, 2])
def test_branches_may_differ_in_size(which):
    x, y = floats(0, 5), floats(1, 300)
    picked = [x, y, np.concatenate([x, y * y])][which]
    assert_equal(compiled("choose")(x, y, which), [picked + picked, y if which else x])


@on_both_chips
def test_a_condition_from_the_device(chip):
    x = np.abs(floats(0, 50)) * 16
    done = run("halve_until", chip, [x, np.int32(9)], results=2)
    count = 0
    while np.sqrt(np.sum(x * x)) > 20:
        x, count = x / 2, count + 1
    assert 0 < count < 9
    assert_equal(done.results, [x, np.int32(count)])


def test_a_warm_call_reads_the_device_again():
    function, x = compiled("halve_until"), np.full(50, 64, np.float32)
    for trips in (2, 0, 3):
        assert_equal(function(x, np.array(trips, np.int32)), [x / 2**trips, np.int32(trips)])


@on_both_chips
def test_scalars_from_tensors_stay_on_the_device(chip):
    x = floats(0, 5)
    done = run("scalars", chip, [x], "f32=3")
    assert_equal(done.results, [x * (x.sum() + 3) + np.float32(3 * 2**5)])
    assert report("scalars")["host_waits"] == []


def test_sizes_under_a_condition_from_the_device_must_agree():
    function, x, y = compiled("flagged"), floats(0, 7), floats(1, 7)
    yes, no = np.array(True), np.array(False)
    assert_equal([function(x, y, yes), function(x, y, no)], [x + x, y * y])
    with pytest.raises(REFUSAL, match="both branches must give the same sizes"):
        function(x, floats(2, 7000), no)


@pytest.mark.parametrize(
    ("bounds", "outcome"),
    [
        ((1, 8, 3), [1, 4, 7]),
        ((2, 3, 2**63 - 1), [2]),
        ((5, -5, 1), []),
        ((0, 8, 0), "the step must be positive"),
        ((8, 0, -1), "the step must be positive"),
        ((0, 2**62, 1), "the slice is out of bounds"),
    ],
)
def test_bounds(bounds, outcome):
    x = floats(0, 8)
    out = np.full(8, 99, np.float32)
    if isinstance(outcome, str):
        with pytest.raises(REFUSAL, match=outcome):
            compiled("strided")(x, *bounds, out=out)
        assert np.all(out == 99), "the checks come before any launch"
        return
    compiled("strided")(x, *bounds, out=out)
    x[outcome] += x[outcome]
    assert_equal([out], [x])


def test_a_carried_tensor_keeps_its_size():
    with pytest.raises(tools.ToolError, match="a trip changes size 0 of iteration argument 0"):
        run("doubling", "sm_90a", [floats(0, 4)], "index=2")


def test_the_report_counts_trips_and_waits():
    source = program("recurrence").replace("?x", "5x")
    costs = json.loads(tools.call("tc-opt", source, "--tc-report=format=json"))
    assert [kernel["launches"] for kernel in costs["kernels"]] == [5]
    assert costs["flops"] == 5 * 2 * 24 * 64 * 64
    assert costs["workspace_bytes"] == 24 * 64 * 2
    assert report("recurrence")["flops"] is None
    assert [wait["count"] for wait in report("halve_until")["host_waits"]] == [1, None]
    table = tools.call("tc-opt", program("halve_until"), "--tc-report")
    assert "the host waits for the device once" in table
