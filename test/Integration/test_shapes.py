"""Batches, dynamic sizes, views and misaligned rows."""

import numpy as np
import pytest

from support import tools
from support.programs import SMALL_TILE, Program

each_chip = pytest.mark.parametrize("chip", ["sm_80", "sm_90a"])
ALL = slice(None)


@each_chip
def test_batches_broadcast(chip):
    p = Program()
    for left, right, addend in [
        ((3,), (3,), (3, 1, 40)),
        ((3,), (), (40,)),
        ((1,), (3,), (24, 1)),
        ((2, 1), (3,), (2, 1, 24, 40)),
        ((2, 1, 2, 1), (1, 2, 1, 2), (2, 24, 40)),
    ]:
        a, b = p.argument((*left, 24, 72), "f16"), p.argument((*right, 72, 40), "f16")
        p.output(p.matmul(a, b, "f32", p.argument(addend, "f32")))
    p.check(chip)


@each_chip
def test_one_compilation_serves_every_size(chip):
    def program(left, right, m, n, k):
        p = Program()
        a = p.argument((left, m, k), "f16", dynamic=True)
        b = p.argument((right, k, n), "f16", dynamic=True)
        c = p.argument((n,), "f32", dynamic=True)
        p.output(p.matmul(a, b, "f32", c, attributes=[SMALL_TILE]))
        return p

    lowered = tools.call(
        "tc-opt", str(program(1, 1, 1, 1, 1)), f"--lower-to-tensorcore=chip={chip}"
    )
    for sizes in [(2, 2, 136, 264, 72), (1, 3, 5, 7, 3), (2, 1, 1, 1, 1), (1, 1, 9, 8, 0)]:
        p = program(*sizes)
        run = tools.run(lowered, chip, [value.array for value in p.arguments])
        np.testing.assert_array_equal(run.results[0], p.results[0].array)


@pytest.mark.parametrize(
    "shapes",
    [
        [(2, 8, 16), (2, 24, 8), (8,)],
        [(2, 8, 16), (3, 16, 8), (8,)],
        [(2, 8, 16), (2, 16, 8), (7,)],
    ],
    ids=["k", "batch", "c"],
)
def test_dynamic_sizes_that_disagree_are_refused(shapes):
    p = Program()
    a, b, c = (p.argument(s, "f16", dynamic=True) for s in [(2, 8, 16), (2, 16, 8), (8,)])
    p.output(p.matmul(a, b, "f16", c, attributes=[SMALL_TILE]))
    with pytest.raises(tools.ToolError) as refusal:
        tools.run(str(p), "sm_90a", [np.ones(shape) for shape in shapes])
    assert "tc-emulator" not in str(refusal.value)


@each_chip
@pytest.mark.parametrize(("start", "step"), [(8, 1), (3, 1), (1, 2)])
def test_views_cost_no_copy(chip, start, step):
    """Every operand and the result are views, with NaN or guard values around them."""
    p = Program()

    def view(rows, columns, element, outside):
        cuts = slice(2, 2 + rows * step, step), slice(start, start + columns * step, step)
        values = np.full((rows * step + 5, columns * step + 16), outside)
        values[cuts] = p.random.integers(-3, 4, (rows, columns))
        return p.argument(values.shape, element, values), cuts

    a, b, c = (
        p.extract(whole, *cuts)
        for whole, cuts in [view(*s, "f16", np.nan) for s in [(72, 56), (56, 40), (72, 40)]]
    )
    whole, cuts = view(72, 40, "f32", 777)
    p.output(p.insert(p.matmul(a, b, "f32", c), whole, *cuts))
    run = p.check(chip)
    assert len(run.launches) == 1
    assert run.total("global_bytes_written") == 72 * 40 * 4


@each_chip
def test_the_result_may_be_c_itself(chip):
    p = Program()
    whole, cuts = p.argument((160, 96), "f32"), (slice(8, 144), slice(16, 88))
    a, b = p.argument((136, 64), "f16"), p.argument((64, 72), "f16")
    p.output(p.insert(p.matmul(a, b, "f32", p.extract(whole, *cuts), beta=2), whole, *cuts))
    assert len(p.check(chip, sms=2).launches) == 1


@each_chip
def test_a_result_that_overlaps_its_operands(chip):
    """Tensors are values: the operands are read as they were before the insertion."""
    p = Program()
    b = p.argument((64, 64), "f16")
    for read, written in [(slice(0, 256), slice(64, 320)), (slice(64, 320), slice(0, 256))]:
        whole = p.argument((320, 64), "f16")
        part = p.extract(whole, read, ALL)
        p.output(p.insert(p.matmul(part, b, "f16", part), whole, written, ALL))
    p.check(chip, sms=2, threads=1)


@each_chip
def test_the_destination_of_an_insertion_stays_readable(chip):
    p = Program()
    whole, b = p.argument((72, 64), "f16"), p.argument((64, 64), "f16")
    d = p.matmul(p.argument((8, 64), "f16"), b, "f16")
    p.output(p.insert(d, whole, slice(8, 16), ALL), p.matmul(whole, b, "f32"), whole)
    p.check(chip)


def vocabulary(m, n, k):
    a, b, d = (f"tensor<{rows}x{columns}xbf16>" for rows, columns in [(m, k), (k, n), (m, n)])
    return f"""func.func @f(%a: {a}, %b: {b}) -> {d} {{
      %d = tc.matmul %a, %b : ({a}, {b}) -> {d}
      return %d : {d}
    }}"""


@pytest.mark.parametrize(
    "sizes", [(5120, 33708, 1024), (5120, 1024, 33708), (2048, 50257, 768), (2048, 768, 50257)]
)
def test_vocabularies_run_on_tma_and_wgmma(sizes):
    level = "--lower-to-tensorcore=stop-after=pipeline"
    kernels = tools.call("tc-opt", vocabulary(*sizes), level).split("tile.kernel")[1:]
    gemms = [kernel for kernel in kernels if "tile.mma" in kernel]
    assert gemms
    for kernel in gemms:
        copies = [line for line in kernel.splitlines() if "tile.copy_in" in line]
        assert len(copies) >= 2
        assert all("by tma" in line for line in copies)
        assert "tile.mma async" in kernel
    # The other kernels repack misaligned operands. None follows for the result.
    assert len(kernels) - len(gemms) == (sizes[1] % 8 != 0) + (sizes[2] % 8 != 0)


@each_chip
def test_repacked_operands(chip):
    """Large enough for repacking to pay. The padding must not reach the accumulators."""
    p = Program()
    p.output(p.matmul(p.argument((520, 257), "bf16"), p.argument((257, 523), "bf16"), "bf16"))
    p.check(chip)
