"""algorithm = "strassen": results, work, errors, and the bound that --check holds it to."""

import itertools

import numpy as np
import pytest

from support import tools
from support.programs import SMALL_TILE, Program, rounded

STRASSEN = 'algorithm = "strassen"'


def gemm(m, n, k, element="f16", result="f32", transposes=(False, False), attributes=()):
    p = Program()
    a = p.argument((k, m) if transposes[0] else (m, k), element)
    b = p.argument((n, k) if transposes[1] else (k, n), element)
    p.output(p.matmul(a, b, result, transposes=transposes, attributes=[STRASSEN, *attributes]))
    return p


@pytest.mark.parametrize("chip", ["sm_70", "sm_90a"])
def test_seven_eighths_of_the_work(chip):
    """Seven GEMMs, whose prologues sum the operands, and two quarters that are no epilogue."""
    run = gemm(256, 256, 256, attributes=[SMALL_TILE]).check(chip)
    assert run.total("mma_flops") == 2 * 256**3 * 7 // 8
    assert sum(launch["mma_flops"] > 0 for launch in run.launches) == 7
    assert len(run.launches) == 9


@pytest.mark.parametrize(
    ("size", "transposes"),
    list(
        zip(
            [(33, 45, 27), (34, 17, 20), (1, 9, 1), (2, 1, 7), (5, 4, 0), (0, 4, 4)],
            itertools.cycle([(False, True), (True, False), (False, False), (True, True)]),
        )
    ),
)
def test_odd_sizes(size, transposes):
    gemm(*size, transposes=transposes).check("sm_80")


@pytest.mark.parametrize(("c_shape", "element"), [((2, 3, 9, 11), "f64"), ((11,), "bf16")])
def test_batches_and_epilogue(c_shape, element):
    p = Program()
    a, b = p.argument((2, 1, 9, 6), element), p.argument((3, 6, 11), element)
    result = "f64" if element == "f64" else "f32"
    c = p.argument(c_shape, result)
    p.output(p.matmul(a, b, result, c, alpha=0.5, beta=p.scalar(-2), attributes=[STRASSEN]))
    p.check("sm_80")


@pytest.mark.parametrize(("m", "c_rows"), [(19, 1), (1, 1), (19, 19)])
def test_dynamic_rows(m, c_rows):
    p = Program()
    a, c = (p.argument((rows, 16), "f16", dynamic=(True, False)) for rows in (m, c_rows))
    p.output(p.matmul(a, p.argument((16, 16), "f16"), "f32", c, attributes=[STRASSEN, SMALL_TILE]))
    p.check("sm_80")


@pytest.mark.parametrize("element", ["i8", "f8E4M3FN"])
def test_narrow_operands_are_refused(element):
    p = gemm(8, 8, 8, element, "i32" if element == "i8" else "f32")
    with pytest.raises(tools.ToolError, match=f"sums of '{element}' would not fit"):
        tools.compile_ptx(str(p), "sm_89")


def relative_error(actual, exact):
    return np.linalg.norm(actual - exact) / np.linalg.norm(exact)


# Twice the unit roundoff for 16 bits. docs/numerics.md gives the errors that -s prints.
LIMITS = {"f16": 2**-10, "bf16": 2**-7, "f32": 2e-6, "f64": 1e-14}


@pytest.mark.parametrize("element", LIMITS)
def test_error(element):
    """--check accepts it. Rows of A that are 256 times as large spoil those half a matrix away."""
    random = np.random.default_rng(0)
    a, b = (
        rounded(random.standard_normal(shape), element) for shape in ((2, 63, 1024), (1024, 64))
    )
    a[1, :32] *= 256
    p = Program()
    operands = (p.argument(x.shape, element, x) for x in (a, b))
    p.output(p.matmul(*operands, "f64" if element == "f64" else "f32", attributes=[STRASSEN]))
    actual, exact = p.run("sm_90a", "--exact", "--check").results[0], a @ b
    even, small = relative_error(actual[0], exact[0]), relative_error(actual[1, 32:], exact[1, 32:])
    print(f"relative L2 error of {element}: {even:.1e}, and of the small rows {small:.1e}")
    assert even < LIMITS[element]
    assert 16 * even < small < 256 * LIMITS[element]


def test_check_reports_a_sum_that_overflows():
    p = Program()
    a, b = p.argument((2, 2), "f16", 40000), p.argument((2, 2), "f16", 1)
    p.output(p.matmul(a, b, "f32", attributes=[STRASSEN]))
    with pytest.raises(tools.ToolError, match="80000"):
        p.run("sm_80", "--check")
