"""Reductions that are spread over blocks, and cumulative sums."""

import re

import numpy as np
import pytest

from support import rows, tools
from support.programs import Program

each_chip = pytest.mark.parametrize("chip", ["sm_80", "sm_90a"])


def column_sums(shape, dynamic=False):
    p = Program()
    x = p.argument(shape, "f32", dynamic=dynamic)
    p.output(rows.reduce(p, "addf", x, p.argument(shape[1:], "f32"), [0]))
    return p


@each_chip
@pytest.mark.parametrize(("shape", "tiles"), [("67108864x", 1), ("65536x768x", 24)])
def test_large_sums_fill_the_card(chip, shape, tiles):
    source = str(column_sums((5, 7)[: shape.count("x")]))
    source = re.sub(r"<5x(7x)?", f"<{shape}", source).replace("<7x", "<768x")
    text = tools.call("tc-opt", source, f"--lower-to-tensorcore=chip={chip} stop-after=tc")
    assert text.count("tc.group") == 2
    split = re.findall(r"split = (\d+)", text)[0]
    assert tiles * int(split) >= 132


@each_chip
@pytest.mark.parametrize("shape", [(150_001,), (9001, 40)])
def test_the_order_of_the_sum_is_fixed(chip, shape):
    p = column_sums(shape)
    assert len(p.check(chip).launches) == 2
    inputs = [p.random.standard_normal(value.array.shape) for value in p.arguments]
    first, second = (tools.run(str(p), chip, inputs, seed=seed) for seed in (1, 2))
    assert first.results[0].tobytes() == second.results[0].tobytes()


@pytest.mark.parametrize(("length", "launches"), [(0, 1), (900, 1), (9000, 2)])
def test_a_dynamic_length_is_spread_when_it_is_long(length, launches):
    assert len(column_sums((length,), dynamic=True).check("sm_90a").launches) == launches


@pytest.mark.parametrize("attribute", ["tc.batch_invariant", "tc.fewest_launches"])
def test_a_function_can_forbid_it(attribute):
    source = f"module attributes {{{attribute}}} {{{column_sums((150_001,))}}}"
    assert (
        tools.call("tc-opt", source, "--lower-to-tensorcore=stop-after=tc").count("tc.group") == 1
    )


@each_chip
@pytest.mark.parametrize(
    ("shape", "axis", "element", "dynamic"),
    [
        ((5, 100), 1, "f16", False),
        ((2, 17001), -1, "f32", False),
        ((3, 300, 5), 1, "i64", False),
        ((4, 1), 1, "i8", False),
        ((3, 333), 1, "i32", True),
    ],
)
def test_cumsum(chip, shape, axis, element, dynamic):
    p = Program()
    x = p.argument(shape, element, dynamic=dynamic)
    p.output(p.op(f"tc.cumsum {x.name} {{axis = {axis}}} : {x.type}", x.type, x.array.cumsum(axis)))
    assert len(p.check(chip).launches) == 1


@each_chip
def test_cumsum_in_an_epilogue(chip):
    p = Program()
    x = p.matmul(p.argument((70, 32), "f16"), p.argument((32, 56), "f16"), "f32")
    p.output(p.op(f"tc.cumsum {x.name} : {x.type}", x.type, x.array.cumsum(1)))
    assert len(p.check(chip).launches) == 1


@each_chip
@pytest.mark.parametrize("shape", [(150_001,), (9001, 40)])
def test_the_terms_are_a_result_too(chip, shape):
    p = Program()
    terms = p.elementwise("arith.negf", np.negative, p.argument(shape, "f32"))
    p.output(terms, rows.reduce(p, "addf", terms, p.argument(shape[1:], "f32"), [0]))
    run = p.check(chip)
    assert len(run.launches) == 2
    assert run.total("global_bytes_read") < 1.1 * 4 * terms.array.size


def test_both_launches_obey_early_launch():
    p = column_sums((150_001,))
    p.lines[-1] += " {tc.schedule = #tc.schedule<split = 5, early_launch = false>}"
    assert len(p.check("sm_90a").launches) == 2
    assert "griddepcontrol" not in tools.compile_ptx(str(p), "sm_90a")


@pytest.mark.parametrize(("count", "groups"), [(1, 5), (2048, 1)])
def test_a_softmax_of_few_long_rows_is_spread(count, groups):
    p = Program()
    p.output(rows.softmax(p, p.argument((1, 250_000), "f32"), 1))
    source = str(p).replace("<1x", f"<{count}x")
    text = tools.call("tc-opt", source, "--lower-to-tensorcore=stop-after=tc")
    assert text.count("tc.group") == groups
    if count == 1:
        rows.check(p, rtol=1e-5, atol=1e-30)
