"""Softmax, norms and other reductions, against NumPy and against `tc-run --check`."""

import numpy as np
import pytest

from support import rows, tools
from support.machine_code import assemble_cleanly, count
from support.programs import Program

each_chip = pytest.mark.parametrize("chip", ["sm_80", "sm_90a"])
# Several rows in a warp, one warp, several warps and a loop; whole tiles and ragged ones.
LENGTHS = [1, 5, 64, 197, 768, 1030, 4096, 16384, 20011]


@each_chip
def test_softmax_of_any_length(chip):
    p = Program()
    for length in LENGTHS:
        x = p.argument((3, length), "f32", 4 * p.random.standard_normal((3, length)))
        p.output(rows.softmax(p, x, 1))
    assert len(rows.check(p, chip, rtol=5e-6).launches) == len(LENGTHS)


@pytest.mark.parametrize(("element", "rtol"), [("f16", 1e-3), ("bf16", 8e-3), ("f64", 1e-14)])
def test_softmax_along_each_dimension(element, rtol):
    p = Program()
    x = p.normal((300, 7, 40), element)
    p.output(*(rows.softmax(p, x, dim) for dim in range(3)))
    assert len(rows.check(p, rtol=rtol, atol=6e-8 * (element == "f16")).launches) == 3


@pytest.mark.parametrize("length", [0, 1, 100, 256, 257, 1024, 1025, 3001, 4097, 9000])
def test_one_program_serves_every_dynamic_length(length):
    p = Program()
    x = p.argument((5, length), "f32", p.random.standard_normal((5, length)), dynamic=True)
    p.output(rows.softmax(p, x, 1))
    assert len(rows.check(p, rtol=5e-6).launches) == 1


@pytest.mark.parametrize("length", [50, 2000, 17000])
def test_softmax_of_extreme_values(length):
    values = np.random.default_rng(0).standard_normal((6, length))
    values[0, 1:] = -np.inf
    values[1, :-1] = -np.inf
    values[2] = -np.inf
    values[3] -= 1e4  # The zeros past a ragged end would be the maximum.
    values[4] += 1e4
    values[5, length // 2] = np.nan
    p = Program()
    with np.errstate(invalid="ignore"):
        p.output(rows.softmax(p, p.argument(values.shape, "f32", values), 1))
    result = rows.check(p, rtol=5e-6).results[0]
    assert np.isnan(result[[2, 5]]).all() and result[0, 0] == result[1, -1] == 1


@pytest.mark.parametrize("keep", ["dropped", "kept", "reshaped"])
def test_a_norm_is_one_kernel_however_it_is_written(keep):
    p = Program()
    shapes = [(2, 5, 768), (1, 3, 1030), (2, 20000)]
    for shape in shapes:
        # With this mean, f16 statistics or a difference of squares would fail.
        x = p.argument(shape, "f16", 300 + p.random.standard_normal(shape))
        p.output(rows.norm(p, x, p.normal(shape[-1:], "f16"), keep=keep))
        p.output(rows.norm(p, p.normal(shape, "f16"), p.normal(shape[-1:], "f16"), False, keep))
    assert len(rows.check(p, rtol=1e-3, atol=2e-4).launches) == 2 * len(shapes)


@pytest.mark.parametrize("keep", ["dropped", "kept", "reshaped"])
@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize(
    ("along", "gain"),
    [((2, 3), (6, 40)), ((1, 2, 3), (5, 6, 40)), ((1, 2), (40,)), ((2, 3), (5, 1, 1))],
)
def test_a_norm_over_several_dimensions_is_one_kernel(along, gain, dynamic, keep):
    """Layer norms, and instance norms with the channels last and first."""
    p = Program()
    shape = (3, 5, 6, 40)
    x = p.argument(
        shape, "f16", 9 + p.random.standard_normal(shape), dynamic=(dynamic, False, dynamic, False)
    )
    p.output(rows.norm(p, x, p.normal(gain, "f16"), keep=keep, along=along))
    assert len(rows.check(p, rtol=1e-3, atol=2e-4).launches) == 1


def test_a_gain_along_part_of_a_row_is_right_too():
    p = Program()
    p.output(rows.norm(p, p.normal((3, 5, 6, 40), "f16"), p.normal((40,), "f16"), along=(2, 3)))
    rows.check(p, rtol=1e-3, atol=2e-4)


def test_a_dynamic_norm_takes_in_its_neighbours():
    p = Program()
    shape = (9, 600)
    x, residual = (p.argument(shape, "f16", dynamic=True) for _ in range(2))
    y = rows.norm(
        p, p.elementwise("arith.addf", np.add, x, residual), p.argument((600,), "f16", dynamic=True)
    )
    p.output(p.elementwise("math.absf", np.abs, y))
    assert len(rows.check(p, rtol=1e-3, atol=1e-5).launches) == 1


@pytest.mark.parametrize("length", [768, 8192])
def test_a_row_is_read_once_in_whole_sectors(length):
    p = Program()
    p.output(rows.softmax(p, p.normal((8, length), "f16"), 1))
    [launch] = p.run("sm_90a").launches
    assert launch["global_bytes_read"] == launch["global_bytes_written"] == 8 * length * 2
    assert launch["global_partial_sectors"] == launch["shared_conflict_wavefronts"] == 0
    assert (launch["shared_bytes"] > 0) == (length > 1024)


@pytest.mark.parametrize(
    ("combiner", "element"),
    [
        *(("addf", element) for element in ("f16", "f64")),
        *((name, "f32") for name in ("mulf", "maximumf", "minimumf", "maxnumf", "minnumf")),
        *(("addi", element) for element in ("i8", "i64")),
        *((name, "i16") for name in ("muli", "maxsi", "minsi", "maxui", "minui", "xori")),
        *((name, "i1") for name in ("andi", "ori")),
    ],
)
def test_every_combiner(combiner, element):
    p = Program()
    for shape, dim in [((6, 3), 1), ((2, 1100), 1), ((300, 2), 0)]:
        values = p.random.choice([-1, 1], shape) if combiner.startswith("mul") else None
        x = p.argument(shape, element, values)
        p.output(rows.reduce(p, combiner, x, p.argument([shape[1 - dim]], element), [dim]))
    assert len(rows.check(p).launches) == 3


@pytest.mark.parametrize("element", ["i8", "i32"])
def test_integer_rows_multiply_each_other_without_tensor_cores(element):
    p = Program()
    x, y = (p.argument((9, 50), element) for _ in range(2))
    p.output(p.contract("linalg.generic", "mk,mk->m", x, y, p.argument((9,), "i32")))
    assert rows.check(p).total("mma_flops") == 0


def test_several_dimensions_and_empty_rows():
    p = Program()
    x = p.argument((4, 6, 5, 7), "f32")
    for dims in ([2, 3], [0, 2], [0, 1, 2, 3]):
        kept = [size for dim, size in enumerate(x.array.shape) if dim not in dims]
        p.output(rows.reduce(p, "addf", x, p.argument(kept, "f32"), dims))
    for dynamic in (False, True):
        empty = p.argument((3, 0), "f32", dynamic=(False, dynamic))
        p.output(rows.reduce(p, "addf", empty, p.argument((3,), "f32"), [1]))
    rows.check(p)


def test_statistics_along_two_dimensions_take_two_kernels():
    p = Program()
    x = p.argument((40, 40), "f32")
    across, down = (rows.reduce(p, "addf", x, p.fill((40,), 0, "f32"), [dim]) for dim in (1, 0))
    body = "%s = arith.addf %x0, %x1 : f32\n%y = arith.subf %s, %x2 : f32"
    p.output(p.generic(body, lambda a, b, c: a + b - c, "f32", x, rows.expand(p, across), down))
    assert len(rows.check(p).launches) == 2


def test_a_gemm_and_a_reduction_share_a_kernel():
    p = Program()
    d = p.matmul(p.argument((24, 32), "f16"), p.argument((32, 40), "f16"), "f32")
    top = rows.reduce(p, "maximumf", d, p.fill((24,), -999, "f32"), [1])
    p.output(p.elementwise("arith.mulf", np.multiply, top, p.argument((24,), "f32")))
    assert len(rows.check(p).launches) == 1


def test_the_order_of_a_sum_does_not_depend_on_the_batch():
    p = Program()
    values = p.random.standard_normal((37, 1500))
    for batch in (37, 1):
        p.output(rows.softmax(p, p.argument((batch, 1500), "f32", values[:batch]), 1))
    many, one = p.run("sm_90a").results
    np.testing.assert_array_equal(many[:1], one)


@pytest.mark.parametrize("length", [768, 16384])
def test_machine_code_of_a_norm(length):
    p = Program()
    p.output(rows.norm(p, p.normal((4, length), "f16"), p.normal((length,), "f16")))
    code = assemble_cleanly(str(p), "sm_90a")
    assert count(code.opcodes, r"(LDG|STG)") == count(code.opcodes, r"(LDG|STG)\.E\.128") > 0
    assert count(code.opcodes, "SHFL.BFLY") == 10


def test_check_finds_a_lost_term():
    """The bound on a sum in any order is still far below one term."""
    p = Program()
    x = p.argument((2, 1000), "f32", 1)
    p.output(rows.reduce(p, "addf", x, p.fill((2,), 0, "f32"), [1]))
    report = tools.call("tc-run", str(p), "--check", "--device=emulator")
    bound = float(report.split("bound ")[1].split(")")[0])
    assert 0 < bound < 0.1
