"""The ops of the complex dialect in kernels, within the bounds of `tc-run --check`."""

import numpy as np
import pytest

from support import tools
from support.fft import C16, C32, CB16, FftProgram
from support.programs import part_of

UNARY = (
    "neg",
    "conj",
    "sign",
    "sqrt",
    "rsqrt",
    "exp",
    "expm1",
    "log",
    "log1p",
    "sin",
    "cos",
    "tan",
    "tanh",
)
BINARY = ("add", "sub", "mul", "div", "pow", "atan2")


def apply(p, name, result, *operands):
    listed = ", ".join(f"%x{index}" for index in range(len(operands)))
    body = f"%y = complex.{name} {listed} : {operands[0].element}"
    p.output(p.generic(body, lambda *_: 0, result, *operands))


@pytest.mark.parametrize(
    ("element", "unary"),
    [(C32, UNARY), (C16, ("sin", "sqrt")), (CB16, ("exp",))],
    ids=["f32", "f16", "bf16"],
)
def test_against_the_reference(element, unary):
    p = FftProgram()
    # Formulas that subtract two exponentials lose the small values.
    sizes = np.repeat([1, 1e-3, 1e-30 if element == C32 else 0.1], 100)
    x, y = p.argument((300,), element, p.noise((300,), element) * sizes), p.normal((300,), element)
    for name in unary:
        apply(p, name, element, x)
    for name in BINARY if element == C32 else ("mul", "div"):
        apply(p, name, element, y, x)
    for name in ("abs", "angle"):
        apply(p, name, part_of(element), x)
    run = p.run("sm_90a", "--check")
    assert all(np.isfinite(result).all() for result in run.results)


def test_a_complex_scalar_argument_is_refused():
    p = FftProgram()
    x, factor = p.normal((4,)), p.scalar(1, C32)
    p.output(p.generic(f"%y = complex.mul %x0, {factor.name} : {C32}", lambda x: x, C32, x))
    with pytest.raises(tools.ToolError, match="a scalar argument cannot be complex"):
        tools.compile_ptx(str(p), "sm_90a")
