"""The attributes of tc.fft, its types, and the places where its data can lie."""

import numpy as np
import pytest
import tc_mlir as tc

from kit.harness.rehearsal import rehearse
from kit.suites.fft import Transform
from support.fft import C16, C32, C64, CB16, FftProgram, accuracy

each_chip = pytest.mark.parametrize("chip", ["sm_80", "sm_90a"])


@pytest.mark.parametrize(
    ("chip", "axes"),
    [("sm_90a", [0]), ("sm_80", [-2]), ("sm_86", [3, 1]), ("sm_90a", [2, 0, -1])],
    ids=str,
)
def test_axes_in_any_position(chip, axes):
    p = FftProgram()
    p.transform(p.normal((6, 5, 14, 9)), axes)
    assert len(p.verify(chip).launches) <= len(axes)


@pytest.mark.parametrize("inverse", [False, True])
@pytest.mark.parametrize("norm", ["backward", "ortho", "forward"])
def test_norm_and_scale(norm, inverse):
    p = FftProgram()
    scale = p.scalar(-0.3) if inverse == (norm == "ortho") else 2.5
    p.transform(p.normal((5, 30)), inverse=inverse, norm=norm, scale=scale)
    p.verify("sm_90a")


def test_double_precision_in_two_axes_with_a_scale():
    p = FftProgram()
    p.transform(p.normal((2, 120, 150), C64), [1, 2], norm="ortho", scale=p.scalar(-0.3))
    p.transform(p.normal((3, 9, 10), "f64"), [1, 2])
    p.verify("sm_90a")


def test_axes_of_one_point_still_scale_and_convert():
    p = FftProgram()
    p.transform(p.normal((1, 7, 1), "f16"), [0, 2], scale=3, part="f32")
    p.transform(p.normal((7, 1)), real_length=1, scale=p.scalar(0.5))
    p.verify("sm_80")


@pytest.mark.parametrize(
    ("chip", "element", "part"),
    [("sm_90a", C16, "f32"), ("sm_80", CB16, "f32"), ("sm_86", "f16", ""), ("sm_90a", "bf16", "")],
)
def test_narrow_types(chip, element, part):
    p = FftProgram()
    p.transform(p.normal((3, 20, 66), element), [1, 2], part=part)
    p.verify(chip)


@pytest.mark.parametrize(
    ("chip", "shape", "axes"),
    [
        ("sm_90a", (9, 2), [1]),
        ("sm_80", (5, 2 * 101), [1]),
        ("sm_86", (5, 101), [1]),
        ("sm_90a", (30, 7), [0]),
        ("sm_80", (3, 9, 10), [2, 1]),
        ("sm_90a", (6, 5, 8), [0, 1, 2]),
    ],
    ids=str,
)
def test_real_forms(chip, shape, axes):
    """The half spectrum is not that of any real array, as NumPy allows."""
    p = FftProgram()
    p.transform(p.normal(shape, "f32"), axes)
    p.transform(p.normal(p.results[0].array.shape), axes, real_length=shape[axes[-1]])
    p.verify(chip)


def test_real_data_takes_half_the_traffic():
    p = FftProgram()
    p.transform(p.normal((64, 2000), "f32"))
    p.transform(p.normal((64, 1001)), real_length=2000)
    run = p.verify("sm_90a", "--profile", sms=1)
    assert len(run.launches) == 2
    for launch in run.launches:
        traffic = launch["distinct_bytes_read"] + launch["global_bytes_written"]
        assert traffic <= 0.6 * 2 * 64 * 2000 * 8


@each_chip
def test_dynamic_batches_around_the_axis(chip):
    p = FftProgram()
    p.transform(p.normal((3, 40, 13), dynamic=[True, False, True]), [1])
    p.transform(p.normal((67, 50), "f32", dynamic=[True, False]))
    p.verify(chip, sms=2)


@pytest.mark.parametrize("dynamic", [False, True])
def test_an_empty_batch(dynamic):
    p = FftProgram()
    p.transform(p.normal((0, 16), dynamic=[dynamic, False]))
    assert p.verify("sm_90a").total("global_bytes_written") == 0


def test_a_batch_beyond_the_limit_of_a_grid():
    p = FftProgram()
    p.transform(p.normal((65537, 2, 2), C16), [1])
    p.verify("sm_80")


@pytest.mark.parametrize(
    ("chip", "element", "axis", "cuts"),
    [
        ("sm_90a", C32, 1, np.s_[1:12, 3:63]),
        ("sm_90a", C16, 0, np.s_[2:50, 1:30]),
        ("sm_80", C32, 0, np.s_[0:48:2, 1:64:3]),
        ("sm_86", CB16, 1, np.s_[5:9, 0:70:2]),
    ],
    ids=["odd rows", "odd columns", "strided columns", "strided rows"],
)
def test_a_view_is_replaced_in_place(chip, element, axis, cuts):
    p = FftProgram()
    whole = p.normal((51, 71), element)
    spectrum = p.fft(p.extract(whole, *cuts), [axis])
    p.expect(p.insert(spectrum, whole, *cuts), [axis], accuracy(element))
    run = p.verify(chip, sms=2)
    outside = np.ones(whole.array.shape, bool)
    outside[cuts] = False
    np.testing.assert_array_equal(run.results[0][outside], whole.array[outside])
    assert len(run.launches) == 1


def test_a_real_view_starts_at_an_odd_element():
    p = FftProgram()
    p.transform(p.extract(p.normal((9, 67), "f16"), *np.s_[:, 1:65]))
    assert len(p.verify("sm_90a").launches) == 1


@each_chip
def test_in_place_equals_out_of_place(chip):
    p = FftProgram()
    p.transform(p.normal((1, 200, 180)), [1, 2])
    runs = [p.verify(chip, f"--in-place={choice}", sms=2) for choice in ("true", "false")]
    np.testing.assert_array_equal(runs[0].results, runs[1].results)
    assert [len(run.launches) for run in runs] == [2, 2]


@pytest.mark.parametrize("strip", [4, 8, 16])
def test_strips_of_a_given_width(strip):
    p = FftProgram()
    p.transform(p.normal((512, 48)), [0], schedule=f"strip = {strip}")
    run = p.verify("sm_90a", sms=1)
    assert 32 * run.total("global_sectors_written") == run.results[0].nbytes
    # A warp's twiddle factors may be less than a sector. Its points would be 6144 sectors.
    assert run.total("global_partial_sectors") <= 512 * 48 / 32 / 4


def test_one_plan_runs_twice():
    problem = Transform("", "", (3, 101))
    function = tc.compile(problem.source)
    assert [rehearse(problem, function) for _ in range(2)] == [True, True]
