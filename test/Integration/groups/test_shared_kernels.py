"""Several results from one kernel, and reductions in the epilogue of a GEMM."""

import numpy as np
import pytest

from support import rows, tools
from support.arrays import correlate
from support.programs import Program, tensor_type

each_chip = pytest.mark.parametrize("chip", ["sm_80", "sm_90a"])


def gemm(p, m, n, k=32, schedule="", dynamic=False):
    a, b = p.argument((m, k), "f16", dynamic=[dynamic, False]), p.argument((k, n), "f16")
    attributes = [f"schedule = #tc.schedule<{schedule}>"] if schedule else []
    return p.matmul(a, b, "f32", attributes=attributes)


def total(p, x, dim, combiner="addf"):
    kept = [own for own in range(x.array.ndim) if own != dim]
    init = p.fill([x.array.shape[own] for own in kept], 0, "f32", [p.size(x, own) for own in kept])
    return rows.reduce(p, combiner, x, init, [dim])


@each_chip
@pytest.mark.parametrize("schedule", ["", "tile = [64, 64, 32], split = 2"])
def test_a_gemm_and_its_activation(chip, schedule):
    p = Program()
    y = gemm(p, 136, 72, 96, schedule)
    p.output(y, p.cast("arith.truncf", p.elementwise("math.absf", np.abs, y), "f16"))
    assert len(p.check(chip).launches) == 1 + (chip == "sm_80" and "split" in schedule)


@each_chip
@pytest.mark.parametrize("dynamic", [False, True])
def test_rows_and_their_statistics(chip, dynamic):
    p = Program()
    x = p.argument((3, 4200), "f32", dynamic=dynamic)
    doubled = p.elementwise("arith.addf", np.add, x, x)
    sums = total(p, doubled, 1)
    centred = p.generic(
        "%y = arith.subf %x0, %x1 : f32", np.subtract, "f32", doubled, rows.expand(p, sums)
    )
    p.output(centred, sums, doubled)
    assert len(p.check(chip).launches) == 1


@each_chip
def test_a_result_that_comes_back_through_another_op_is_not_fused(chip):
    p = Program()
    x = p.elementwise("arith.negf", np.negative, p.argument((64, 64), "f32"))
    p.output(p.elementwise("arith.addf", np.add, x, p.transpose(x, 1, 0)), x)
    assert len(p.check(chip).launches) == 2


@each_chip
@pytest.mark.parametrize("dim", [0, 1])
@pytest.mark.parametrize(("schedule", "launches"), [("", 1), ("tile = [64, 32, 32]", 2)])
def test_a_gemm_and_its_sums(chip, dim, schedule, launches):
    p = Program()
    y = gemm(p, 100, 72, schedule=schedule)
    p.output(
        total(
            p,
            p.elementwise("math.exp", np.exp, p.elementwise("arith.subf", np.subtract, y, y)),
            dim,
        ),
        y,
        total(p, y, dim, "maximumf"),
    )
    assert len(p.check(chip).launches) == launches


@each_chip
def test_partial_results_of_a_dynamic_size(chip):
    p = Program()
    p.output(total(p, gemm(p, 150, 24, schedule="tile = [64, 32, 32]", dynamic=True), 0))
    run = p.check(chip)
    assert [launch["global_bytes_written"] for launch in run.launches] == [3 * 24 * 4, 24 * 4]


@each_chip
def test_a_softmax_in_the_epilogue(chip):
    p = Program()
    p.output(rows.softmax(p, gemm(p, 200, 120), 1))
    assert len(rows.check(p, chip, rtol=1e-5, atol=1e-30).launches) == 1


def test_a_refusal_says_why():
    p = Program()
    p.output(rows.softmax(p, gemm(p, 2, 4000), 1))
    flag = "--lower-to-tensorcore=explain=false explain-fusion=true stop-after=tc"
    with pytest.raises(tools.ToolError, match=r"unexpected remark: this op is not fused with a"):
        tools.call("tc-opt", str(p), flag, "--verify-diagnostics")


@pytest.mark.parametrize("length", [64, 20000])
def test_a_chain_of_softmaxes_has_linear_code(length):
    def count_exponentials(links):
        p = Program()
        x = p.argument((2, length), "f32")
        for _ in range(links):
            x = rows.softmax(p, x, 1)
        p.output(x)
        passes = "builtin.module(lower-to-tensorcore{stop-after=tc},convert-tc-to-tile)"
        return tools.call("tc-opt", str(p), f"--pass-pipeline={passes}").count("math.exp")

    few, more, most = map(count_exponentials, (4, 16, 28))
    assert most - more == more - few > 0


@each_chip
@pytest.mark.parametrize(("n", "dynamic"), [(0, False), (0, True), (150, True)])
def test_results_that_lack_n_are_stored_once_for_any_n(chip, n, dynamic):
    p = Program()
    scales = p.elementwise("arith.negf", np.negative, p.argument((70,), "f32"))
    b = p.argument((32, n), "f16", dynamic=[False, dynamic])
    y = p.matmul(p.argument((70, 32), "f16"), b, "f32")
    y = p.generic("%y = arith.mulf %x0, %x1 : f32", np.multiply, "f32", y, rows.expand(p, scales))
    p.output(scales, rows.reduce(p, "addf", y, p.argument((70,), "f32"), [1]))
    p.check(chip)


@pytest.mark.parametrize("dim", [0, 1], ids=["m", "n"])
def test_an_f32_b_is_not_split_once_for_a_guessed_size(dim):
    """The result is static, since it sums along the dynamic side."""
    p = Program()
    a, b = (p.argument((520, 200), "f32", dynamic=[dim == side, False]) for side in (0, 1))
    p.output(total(p, p.matmul(a, b, "f32", transposes=(False, True)), dim))
    launches = p.check("sm_90a", sms=1).launches
    assert not any(launch["kernel"].endswith("_low") for launch in launches)


def test_a_cluster_that_is_wider_than_the_reduced_row():
    p = Program()
    p.output(total(p, gemm(p, 100, 24, schedule="tile = [64, 32, 32], cluster = [1, 2]"), 1))
    assert len(p.check("sm_90a").launches) == 1


@each_chip
@pytest.mark.parametrize("after_gemm", [False, True])
def test_a_reduction_that_folds_to_a_constant(chip, after_gemm):
    p = Program()
    x = gemm(p, 300, 40) if after_gemm else p.argument((3, 300, 40), "f32")
    x = p.cast("arith.fptosi", x, "i32")
    p.output(x, rows.reduce(p, "minui", x, p.fill(x.array.shape[1:], 0, "i32"), [0]))
    p.check(chip)


@each_chip
def test_a_convolution_and_its_activation(chip):
    p = Program()
    x, w = p.argument((2, 9, 9, 32), "f16"), p.argument((24, 3, 3, 32), "f16")
    array = correlate(x.array, w.array, (1, 1), [(0, 0)] * 2, (1, 1))
    type_ = tensor_type(array.shape, "f32")
    y = p.op(f"tc.conv {x.name}, {w.name} : ({x.type}, {w.type}) -> {type_}", type_, array)
    p.output(y, p.elementwise("math.absf", np.abs, y))
    assert len(p.check(chip).launches) == 1


@each_chip
@pytest.mark.parametrize("dims", [[0, 1, 2], [0, 2, 3]])
def test_two_statistics_read_their_input_once(chip, dims):
    p = Program()
    given = p.argument((2, 16, 8, 16), "f16")
    x = p.cast("arith.extf", given, "f32")
    for terms in (x, p.elementwise("arith.mulf", np.multiply, x, x)):
        p.output(rows.reduce(p, "addf", terms, p.fill([16], 0, "f32"), dims))
    run = p.check(chip)
    assert (len(run.launches), run.total("global_bytes_read")) == (1, 2 * given.array.size)
