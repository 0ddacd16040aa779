"""GEMMs and FFTs."""

from collections.abc import Sequence
from typing import Any

import torch

from ... import _dtypes as dtypes
from ..._builder import Value, aligned, extent
from ..._fft import Transform
from ..._matmul import gemm
from ..._scalar import Scalar
from .op import Op, UnsupportedError, rule
from .sizes import Role

aten = torch.ops.aten


def require_tensor_cores(op: Op, kind: str) -> None:
    if not op.context.device.has_tensor_cores(kind):
        raise UnsupportedError(f"the chip has no Tensor Cores for {kind}")


def get_precision(op: Op, switch: str) -> str:
    part = dtypes.PARTS.get(op.dtype, op.dtype)
    if not part.is_float:
        raise UnsupportedError(f"it multiplies {op.dtype}")
    require_tensor_cores(op, part.mlir)
    return "tf32" if part == dtypes.FLOAT32 and op.context.uses_tf32(switch) else "f32"


@rule(aten.mm.default, aten.bmm.default, aten.addmm.default, aten.baddbmm.default)
def _gemm(op: Op, *operands: Value, alpha: Any = 1, beta: Any = 1) -> Value:
    *addends, a, b = operands
    op.mark(a.shape[-2], Role.ROWS)
    for size in b.shape:
        op.mark(size, Role.LENGTH)

    def scale(x: Scalar, factor: Any) -> Scalar:
        return x if factor == 1 else x * op.scalar(factor, x.dtype)

    def epilogue(total: Scalar, *addend: Scalar) -> Scalar:
        return sum((scale(x.to(total.dtype), beta) for x in addend), scale(total, alpha))

    inputs = [gemm(op.program, a, b, get_precision(op, "matmul")), *(addends if beta else [])]
    if not inputs[1:] and alpha == 1:
        return op.convert(inputs[0])
    return op.compute(epilogue, [aligned(x, a.rank) for x in inputs])


@rule(aten._fft_c2c.default, aten._fft_r2c.default, aten._fft_c2r.default)
def _transform(op: Op, x: Value, dims: Sequence[int], division: int, last: Any) -> Value:
    """`last` tells a forward transform, a one-sided one, or the length of a real result."""
    require_tensor_cores(op, "fft")
    is_real = op.step.target != aten._fft_c2c.default
    inverse = op.step.target == aten._fft_c2r.default or not (is_real or last)
    axes = tuple(dim % x.rank for dim in dims)
    for axis in axes:
        op.fixed(x.shape[axis])
        op.fixed(op.shape[axis])
    if not axes:
        return x
    if is_real:
        lengths = extent(x.shape[axes[-1]]), extent(op.shape[axes[-1]])
        full, half = lengths[:: -1 if inverse else 1]
        if half != full // 2 + 1:
            raise UnsupportedError("its spectrum is not half of its signal")
    # ATen divides by 1, by the root of the size, or by the size.
    norm = ("forward", "ortho", "backward")[division if inverse else 2 - division]
    return Transform(axes, inverse, norm, is_real).build(op.program, x, op.shape, op.dtype, None)
