"""The kernels among which the host picks for a GEMM of a dynamic size."""

import re

import numpy as np
import pytest

from support import tools
from support.programs import Program

each_chip = pytest.mark.parametrize("chip", ["sm_80", "sm_90a"])
# On so small a card, a few hundred rows are several waves.
SMALL_CARD = "tc.multiprocessors = 4"


def layer(m, n=64, k=1024, dynamic=(True, False), schedule=""):
    p = Program()
    a = p.argument((m, k), "f16", dynamic=[dynamic[0], False])
    b = p.argument((k, n), "f16", dynamic=[False, dynamic[1]])
    attributes = [f"schedule = #tc.schedule<{schedule}>"] if schedule else []
    p.output(p.matmul(a, b, "f32", p.argument((1,), "f32"), attributes=attributes))
    return p


def lower(p, chip, attributes="", options=""):
    source = f"module attributes {{{attributes}}} {{ {p} }}"
    return tools.call("tc-opt", source, f"--lower-to-tensorcore=chip={chip} {options}")


def schedules(p, chip, attributes=""):
    return re.findall(r"#tc.schedule<(.*?)>", lower(p, chip, attributes, "stop-after=tc"))


def edges(text):
    """The sizes on both sides of each test of the host function."""
    return {int(n) + side for n in re.findall(r"cmpi ult, %\w+, %c(\d+)", text) for side in (-1, 0)}


@each_chip
@pytest.mark.parametrize("dynamic", [(True, False), (False, True)], ids=["m", "n"])
def test_every_variant_is_right(chip, dynamic):
    def program(size):
        return layer(*((size, 64) if dynamic[0] else (64, size)), dynamic=dynamic)

    host = lower(program(1), chip, SMALL_CARD, "stop-after=tc")
    lowered, kernels = lower(program(1), chip, SMALL_CARD), set()
    for size in sorted(size for size in {0, 1, 700, *edges(host)} if size <= 700):
        p = program(size)
        run = tools.run(lowered, chip, [value.array for value in p.arguments])
        np.testing.assert_array_equal(run.results[0], p.results[0].array)
        kernels |= {launch["kernel"] for launch in run.launches}
    assert len(kernels) >= 3


@each_chip
@pytest.mark.parametrize("size", [0, 1, 64, 300])
@pytest.mark.parametrize("dynamic", [(True, False), (False, True)], ids=["m", "n"])
def test_a_tail_cuts_the_static_side(chip, dynamic, size):
    sizes = (size, 136) if dynamic[0] else (136, size)
    p = layer(*sizes, 256, dynamic, "tile = [64, 64, 64], split = 2, tail = 1")
    run = tools.run(str(p), chip, [value.array for value in p.arguments])
    np.testing.assert_array_equal(run.results[0], p.results[0].array)
    assert size == 0 or any(x["kernel"].endswith(("_tail", "_parts")) for x in run.launches)


@each_chip
def test_few_rows_are_swapped_and_split(chip):
    first, *_, last = found = schedules(layer(1, 4096, 4096), chip)
    assert "tile = [8," in first and "swap = true" in first and "split" in first
    assert "swap" not in last and "split" not in last and len(found) <= 20


def test_no_split_whose_partials_would_overflow_the_l2_cache():
    p = Program()
    p.output(p.matmul(p.argument((2048, 1024), "f16"), p.argument((1024, 2048), "f16"), "f32"))
    [only] = schedules(p, "sm_70")
    assert "split" not in only or "tail" in only


def test_given_fields_hold_at_every_size():
    [only] = schedules(layer(1, 1024, schedule="tile = [128, 128, 64]"), "sm_90a")
    assert "tile = [128, 128, 64]" in only and "swap" not in only and "split" not in only
    found = schedules(layer(1, 1024, schedule="stages = 3, swap = false"), "sm_90a")
    assert len(found) > 1 and all("stages = 3" in s and "swap = true" not in s for s in found)


@pytest.mark.parametrize("attribute", ["tc.batch_invariant", "tc.fewest_launches"])
def test_attributes_that_forbid_a_split(attribute):
    p = layer(1, 1024, 4096)
    assert any("split" in each for each in schedules(p, "sm_80"))
    found = schedules(p, "sm_80", attribute)
    assert len(found) > 1 and not any("split" in each for each in found)


def test_several_dynamic_sizes_get_few_variants():
    found = schedules(layer(1, dynamic=(True, True)), "sm_90a")
    # The copy that repacks a misaligned B has no stages.
    assert sum("stages" in each for each in found) in (2, 3)


def test_a_bound_leaves_out_the_variants_beyond_it():
    source = """
func.func @f(%x: tensor<4096x1024xf16>, %w: tensor<1024x1024xf16>, %n: index) -> !d {
  %most = arith.constant 8 : index
  %m = arith.minsi %n, %most : index
  %a = tensor.extract_slice %x[0, 0] [%m, 1024] [1, 1] : tensor<4096x1024xf16> to !d
  %d = tc.matmul %a, %w : (!d, tensor<1024x1024xf16>) -> !d
  return %d : !d
}""".replace("!d", "tensor<?x1024xf16>")
    [only] = schedules(source, "sm_90a")
    assert "tile = [8," in only
