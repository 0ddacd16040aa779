"""tc.matmul on complex operands. Small integers make every comparison exact."""

import itertools

import numpy as np
import pytest

from support import tools
from support.programs import SMALL_TILE, Program

C64 = "complex<f32>"


def operand(p, shape, element=C64, dynamic=False):
    real, imaginary = p.random.integers(-3, 4, (2, *shape))
    return p.argument(shape, element, real + 1j * imaginary, dynamic)


def gemm(m, n, k, element=C64, result=C64, transposes=(False, False), attributes=()):
    p = Program()
    a = operand(p, (k, m) if transposes[0] else (m, k), element)
    b = operand(p, (n, k) if transposes[1] else (k, n), element)
    p.output(p.matmul(a, b, result, transposes=transposes, attributes=attributes))
    return p


@pytest.mark.parametrize(
    ("chip", "element", "result", "attributes"),
    [
        ("sm_90a", C64, C64, []),
        ("sm_90a", "complex<bf16>", C64, []),
        ("sm_90a", "complex<f64>", "complex<f64>", []),
        ("sm_80", C64, C64, ['precision = "tf32"']),
        ("sm_70", "complex<f16>", "complex<f16>", []),
    ],
)
def test_one_gemm_does_the_four_products(chip, element, result, attributes):
    run = gemm(64, 64, 64, element, result, attributes=[SMALL_TILE, *attributes]).check(chip)
    split = 3 if element == C64 and not attributes else 1
    assert run.launches[-1]["mma_flops"] == run.total("mma_flops") == split * 8 * 64**3
    assert len(run.launches) <= 3


@pytest.mark.parametrize(
    ("size", "transposes"),
    list(
        zip(
            [(33, 45, 27), (34, 17, 20), (1, 9, 1), (7, 1, 7), (5, 4, 0), (0, 4, 4)],
            itertools.cycle([(False, True), (True, False), (False, False), (True, True)]),
        )
    ),
)
def test_odd_sizes(size, transposes):
    gemm(*size, transposes=transposes).check("sm_90a")


@pytest.mark.parametrize("c_shape", [(2, 3, 9, 11), (11,), ()])
def test_batches_and_epilogue(c_shape):
    p = Program()
    a, b, c = (operand(p, shape) for shape in ((2, 1, 9, 6), (3, 6, 11), c_shape))
    p.output(p.matmul(a, b, C64, c, alpha=0.5, beta=p.scalar(-2)))
    p.check("sm_80")


def test_dynamic_sizes():
    p = Program()
    a, b = (operand(p, shape, dynamic=True) for shape in ((1, 19, 5), (2, 5, 7)))
    p.output(p.matmul(a, b, C64, attributes=[SMALL_TILE]))
    p.check("sm_80")


def test_the_highest_rank():
    p = Program()
    p.output(p.matmul(operand(p, (2, 1, 2, 1, 1, 2, 4, 4)), operand(p, (2, 1, 4, 4)), C64))
    p.check("sm_80")


@pytest.mark.parametrize(
    ("element", "attributes"),
    [
        (C64, []),
        (C64, ['precision = "tf32"']),
        ("complex<f64>", []),
        ("complex<f16>", ["transpose_a", "transpose_b"]),
    ],
)
def test_the_reference_holds_random_values(element, attributes):
    p = Program()
    a, b, c = (operand(p, shape, element) for shape in ((48, 48), (48, 48), (48,)))
    p.output(p.matmul(a, b, element, c, alpha=0.5, attributes=attributes))
    tools.call("tc-run", str(p), "--device=emulator", "--check", "--exact")


def test_a_nan_reaches_only_its_row():
    p = Program()
    values = np.ones((4, 8), complex)
    values[1, 2] = complex(1, np.nan)
    p.output(p.matmul(p.argument((4, 8), C64, values), operand(p, (8, 4)), C64))
    [result] = p.run("sm_90a", "--check").results
    assert np.isnan(result).all(1).tolist() == np.isnan(result).any(1).tolist() == [0, 1, 0, 0]
