"""tc.matmul."""

from collections.abc import Callable
from typing import Any, Literal

import numpy as np

from . import _dtypes as dtypes
from ._builder import Value, broadcast_shapes
from ._dispatch import call
from ._dtypes import DType
from ._memory import Memory, Shape
from ._plan import Plan, refuse_overlap
from ._program import Generality, Program
from ._scalar import Scalar, get_activation

Activation = Literal["relu", "gelu", "gelu_tanh", "silu", "sigmoid", "tanh"]
Precision = Literal["f32", "tf32"]

_FLOATS = (*dtypes.FLOATS, *dtypes.FLOAT8)
_COMPLEX = (complex, np.complexfloating)


def matmul(
    a: Any,
    b: Any,
    c: Any = None,
    *,
    alpha: complex = 1.0,
    beta: complex = 1.0,
    activation: Activation | None = None,
    out: Any = None,
    out_dtype: Any = None,
    precision: Precision = "f32",
) -> Any:
    """Computes `activation(alpha * a @ b + beta * c)` in one kernel, and rounds it once.

    Args:
        a, b: As for `numpy.matmul`: leading dimensions are batches, which broadcast, and either
            may be a vector. They have one dtype: a float of 8 to 64 bits, int8, or a complex
            type, which costs a pass over each operand.
        c: Broadcasts to the result. With a `beta` of 0 it is not read.
        alpha, beta: Run-time values; new ones compile nothing. They may be complex if `a` is.
        out: Takes the result, sets its dtype and is returned. It may be `c`.
        out_dtype: By default that of `a`; but float32 for fp8, and int32 for int8.
        precision: "tf32" rounds float32 or complex64 operands to 11 bits, for a third of the work.
    """
    has_complex_factors = isinstance(alpha, _COMPLEX) or isinstance(beta, _COMPLEX)
    return call(
        _plan,
        (activation, out_dtype, precision, has_complex_factors),
        (a, b) if c is None else (a, b, c),
        () if out is None else (out,),
        (alpha.real, beta.real, alpha.imag, beta.imag) if has_complex_factors else (alpha, beta),
    )


def gemm(program: Program, a: Value, b: Value, precision: str) -> Value:
    """a @ b in its accumulator's type."""
    shape = (*broadcast_shapes(a.shape[:-2], b.shape[:-2]), a.shape[-2], b.shape[-1])
    is_rounded = precision == "tf32" and a.dtype in (dtypes.FLOAT32, dtypes.COMPLEX64)
    attribute = ' {precision = "tf32"}' if is_rounded else ""
    head = f"tc.matmul {a.name}, {b.name}{attribute}"
    return program.op(head, [a.type, b.type], dtypes.accumulator(a.dtype), shape)


def check_precision(precision: str) -> None:
    if precision not in ("f32", "tf32"):
        raise ValueError(f"precision is {precision!r}, but must be 'f32' or 'tf32'")


def choose_dtype(plan: Plan, operand: DType, out_dtype: Any = None) -> DType:
    """The result's type for a GEMM of `operand`."""
    dtype = dtypes.default_result(operand)
    if out_dtype is not None:
        dtype = dtypes.to_dtype(out_dtype)
    elif plan.outputs:
        dtype = plan.outputs[0].dtype
    allowed: tuple[DType, ...] = _FLOATS if operand.is_float else (dtypes.INT32, *_FLOATS)
    if operand.is_complex:
        allowed = tuple(dtypes.PARTS)
    dtypes.require("the result", dtype, allowed, dtypes.accumulator(operand))
    return dtype


def check_operand(name: str, dtype: DType) -> None:
    dtypes.require(name, dtype, (*_FLOATS, dtypes.INT8), dtypes.FLOAT64)


def check_addend(name: str, dtype: DType, result: DType) -> None:
    allowed: tuple[DType, ...] = (dtypes.INT8, dtypes.INT32)
    if result.is_float or result.is_complex:
        allowed = (*_FLOATS, *allowed, *(dtypes.PARTS if result.is_complex else ()))
    dtypes.require(name, dtype, allowed, result)


def _get_shape(a: Shape, b: Shape, c: Memory | None) -> Shape:
    if not a or not b:
        raise ValueError("a and b need at least one dimension each")
    if a[-1] != b[-2:][0]:
        raise ValueError(f"cannot multiply the shapes {a} and {b}: K is {a[-1]} and {b[-2:][0]}")
    try:
        shape = (*np.broadcast_shapes(a[:-2], b[:-2]), *a[-2:-1], *b[1:][-1:])
    except ValueError:
        raise ValueError(f"cannot broadcast the batches of the shapes {a} and {b}") from None
    if c and (
        c.rank > len(shape)
        or any(n not in (1, m) for n, m in zip(c.shape[::-1], shape[::-1], strict=False))
    ):
        raise ValueError(f"cannot broadcast c, of shape {c.shape}, to the result's {shape}")
    return shape


def _plan(
    plan: Plan, activation: str | None, out_dtype: Any, precision: str, has_complex_factors: bool
) -> None:
    a, b, *addends = plan.inputs
    c = addends[0] if addends else None
    check_precision(precision)
    if b.dtype.is_complex and (not a.dtype.is_complex or a.dtype.itemsize < b.dtype.itemsize):
        dtypes.require("a", a.dtype, (b.dtype,), b.dtype)
    if not a.dtype.is_complex:
        check_operand("a", a.dtype)
        if has_complex_factors:
            raise TypeError(f"alpha and beta must be real, since a is {a.dtype}")
    dtypes.require("b", b.dtype, dtypes.FLOAT8 if a.dtype in dtypes.FLOAT8 else (a.dtype,), a.dtype)
    dtype = choose_dtype(plan, a.dtype, out_dtype)
    if c:
        check_addend("c", c.dtype, dtype)
    activate = get_activation(activation, dtype)
    out = plan.result(_get_shape(a.shape, b.shape, c), dtype)
    # The kernel reads each element of c just before it writes that of out.
    refuse_overlap(out, a=a, b=b, c=None if c and c.is_same_as(out) else c)
    if out.size == 0:
        return

    # From here on the arrays of the result's shape go together, and vectors are matrices.
    outer = [out, c.broadcast_to(out.shape)] if c else [out]
    if b.rank == 1:
        b, outer = b.unsqueeze(-1), [each.unsqueeze(-1) for each in outer]
    if a.rank == 1:
        a, outer = a.unsqueeze(-2), [each.unsqueeze(-2) for each in outer]
    # A batch that shares b is more rows, which make fuller tiles.
    merged = [each.merge_leading(a.rank - 1) for each in (a, *outer)]
    if b.rank == 2 and all(merged):
        a, *outer = filter(None, merged)
    operands = a, b, *outer
    plan.run(lambda program: _build(program, activate, precision, has_complex_factors, *operands))


def _build(
    program: Program,
    activate: Callable[[Scalar], Scalar],
    precision: str,
    has_complex_factors: bool,
    a: Memory,
    b: Memory,
    out: Memory,
    c: Memory | None = None,
) -> None:
    batch = [program.length(size) for size in out.shape[:-2]]
    m = program.size(a.shape[-2], Generality.ROWS)
    # A b with a batch is an activation, such as attention's keys, and any other a weight.
    k, n = (
        program.length(size) if b.rank > 2 else program.size(size, Generality.ALL)
        for size in b.shape[-2:]
    )
    accumulators = gemm(
        program, program.load(a, (*batch, m, k)), program.load(b, (*batch, k, n)), precision
    )

    # An integer accumulator is scaled as a float if the result is one.
    is_double = accumulators.dtype in (dtypes.FLOAT64, dtypes.COMPLEX128)
    wide = accumulators.dtype if is_double else dtypes.accumulator(out.dtype)

    def get_factor(position: int) -> Scalar:
        real = program.call_scalar(position, dtypes.PARTS.get(wide, wide))
        if not has_complex_factors:
            return real
        return real.with_imaginary(program.call_scalar(position + 2, real.dtype))

    alpha = get_factor(0)
    if not c:
        program.store(program.map(lambda x: activate(alpha * x), [accumulators], out.dtype), out)
        return

    beta = get_factor(1)
    uses_c = beta.is_nonzero()

    def epilogue(x: Scalar, addend: Scalar) -> Scalar:
        scaled = alpha * x
        return activate(uses_c.select(beta.fma(addend, scaled), scaled))

    addends = program.load(c.without_repeats(), (*batch, m, n))
    program.store(program.map(epilogue, [accumulators, addends], out.dtype), out)
