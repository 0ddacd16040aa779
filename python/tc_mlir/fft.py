"""The functions of `numpy.fft`, with its conventions, and reusable plans.

Input is float16, bfloat16, float32, complex32 or complex64. The result has single precision,
unless `x` or `out` is complex32. `out` may overlap `x`. docs/python.md has the details.
"""

import operator
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.fft import fftfreq, rfftfreq

from . import _dtypes as dtypes
from . import _plan
from ._capi import get_device
from ._dispatch import call
from ._fft import normalize_axes, plan_shift, plan_transform
from ._memory import CUDA, Memory, Shape, dense_strides

__all__ = [
    "Plan",
    "fft",
    "fft2",
    "fftfreq",
    "fftn",
    "fftshift",
    "hfft",
    "ifft",
    "ifft2",
    "ifftn",
    "ifftshift",
    "ihfft",
    "irfft",
    "irfft2",
    "irfftn",
    "plan",
    "rfft",
    "rfft2",
    "rfftfreq",
    "rfftn",
]

Norm = Literal["backward", "ortho", "forward"] | None
Sizes = Sequence[int] | None


def _freeze(sizes: Sizes) -> Shape | None:
    return None if sizes is None else tuple(map(operator.index, sizes))


def _transform(
    x: Any, s: Sizes, axes: Sizes, norm: Norm, out: Any, *, inverse: bool, real: bool = False
) -> Any:
    options = (_freeze(axes), _freeze(s), inverse, norm, real)
    return call(plan_transform, options, (x,), () if out is None else (out,), (1.0,))


def _transform_1d(
    x: Any,
    n: int | None,
    axis: int,
    norm: Norm,
    out: Any,
    *,
    inverse: bool,
    real: bool = False,
    hermitian: bool = False,
) -> Any:
    if n is not None and n < 1:
        raise ValueError(f"invalid number of FFT data points ({n})")
    lengths = None if n is None else (operator.index(n),)
    options = ((operator.index(axis),), lengths, inverse, norm, real, hermitian)
    return call(plan_transform, options, (x,), () if out is None else (out,), (1.0,))


def fft(x: Any, n: int | None = None, axis: int = -1, norm: Norm = None, out: Any = None) -> Any:
    """The transform along one axis, cropped or padded with zeros to `n` points."""
    return _transform_1d(x, n, axis, norm, out, inverse=False)


def ifft(x: Any, n: int | None = None, axis: int = -1, norm: Norm = None, out: Any = None) -> Any:
    """The inverse of `fft`."""
    return _transform_1d(x, n, axis, norm, out, inverse=True)


def rfft(x: Any, n: int | None = None, axis: int = -1, norm: Norm = None, out: Any = None) -> Any:
    """The n // 2 + 1 frequencies of real input that are not negative."""
    return _transform_1d(x, n, axis, norm, out, inverse=False, real=True)


def irfft(x: Any, n: int | None = None, axis: int = -1, norm: Norm = None, out: Any = None) -> Any:
    """The inverse of `rfft`. `n` is the result's length, by default an even one."""
    return _transform_1d(x, n, axis, norm, out, inverse=True, real=True)


def hfft(x: Any, n: int | None = None, axis: int = -1, norm: Norm = None, out: Any = None) -> Any:
    """The real spectrum of a Hermitian signal, of which `x` is the first half."""
    return _transform_1d(x, n, axis, norm, out, inverse=True, real=True, hermitian=True)


def ihfft(x: Any, n: int | None = None, axis: int = -1, norm: Norm = None, out: Any = None) -> Any:
    """The inverse of `hfft`."""
    return _transform_1d(x, n, axis, norm, out, inverse=False, real=True, hermitian=True)


def fft2(
    x: Any, s: Sizes = None, axes: Sizes = (-2, -1), norm: Norm = None, out: Any = None
) -> Any:
    """The transform along two axes, cropped or padded with zeros to the lengths `s`."""
    return _transform(x, s, axes, norm, out, inverse=False)


def ifft2(
    x: Any, s: Sizes = None, axes: Sizes = (-2, -1), norm: Norm = None, out: Any = None
) -> Any:
    """The inverse of `fft2`."""
    return _transform(x, s, axes, norm, out, inverse=True)


def rfft2(
    x: Any, s: Sizes = None, axes: Sizes = (-2, -1), norm: Norm = None, out: Any = None
) -> Any:
    """`fft2` of real input, with the last of `axes` halved as in `rfft`."""
    return _transform(x, s, axes, norm, out, inverse=False, real=True)


def irfft2(
    x: Any, s: Sizes = None, axes: Sizes = (-2, -1), norm: Norm = None, out: Any = None
) -> Any:
    """The inverse of `rfft2`. `s` has the result's lengths."""
    return _transform(x, s, axes, norm, out, inverse=True, real=True)


def fftn(x: Any, s: Sizes = None, axes: Sizes = None, norm: Norm = None, out: Any = None) -> Any:
    """The transform along `axes`, by default all, cropped or padded with zeros to `s`."""
    return _transform(x, s, axes, norm, out, inverse=False)


def ifftn(x: Any, s: Sizes = None, axes: Sizes = None, norm: Norm = None, out: Any = None) -> Any:
    """The inverse of `fftn`."""
    return _transform(x, s, axes, norm, out, inverse=True)


def rfftn(x: Any, s: Sizes = None, axes: Sizes = None, norm: Norm = None, out: Any = None) -> Any:
    """`fftn` of real input, with the last of `axes` halved as in `rfft`."""
    return _transform(x, s, axes, norm, out, inverse=False, real=True)


def irfftn(x: Any, s: Sizes = None, axes: Sizes = None, norm: Norm = None, out: Any = None) -> Any:
    """The inverse of `rfftn`. `s` has the result's lengths."""
    return _transform(x, s, axes, norm, out, inverse=True, real=True)


def _shift(x: Any, axes: int | Sizes, inverse: bool) -> Any:
    if isinstance(x, np.ndarray) or not hasattr(x, "__dlpack__"):
        return (np.fft.ifftshift if inverse else np.fft.fftshift)(x, axes)
    chosen = (axes,) if isinstance(axes, int) else _freeze(axes)
    return call(plan_shift, (chosen, inverse), (x,), (), ())


def fftshift(x: Any, axes: int | Sizes = None) -> Any:
    """Moves frequency zero to the middle. NumPy does so for its own arrays."""
    return _shift(x, axes, inverse=False)


def ifftshift(x: Any, axes: int | Sizes = None) -> Any:
    """Undoes `fftshift`."""
    return _shift(x, axes, inverse=True)


class Plan:
    """A transform of one shape and dtype, in either direction. `plan` makes it."""

    def __init__(self, shape: Shape, dtype: dtypes.DType, axes: Shape | None, norm: Norm) -> None:
        if min(shape, default=0) < 0:
            raise ValueError(f"the shape {shape} has a negative size")
        self.shape, self.axes, self.norm = shape, axes, norm
        self._dtype = dtype
        forward = self._try(Memory(0, (CUDA, 0), dtype, shape, dense_strides(shape)), False)
        self._forward_bytes = forward.scratch_bytes
        [self._spectrum] = forward.results

    def _try(self, x: Memory, inverse: bool) -> _plan.Plan:
        trial = _plan.Plan(get_device(), [replace(x, slot=0)], [])
        _plan_call(trial, self.shape, self._dtype, self.axes, self.norm, inverse)
        return trial

    @cached_property
    def workspace_bytes(self) -> int:
        """The device memory that a call borrows, in the direction that needs more.

        This is for dense arrays. An `out` that overlaps `x` may take one more result's worth.
        """
        return max(self._forward_bytes, self._try(self._spectrum, True).scratch_bytes)

    def __call__(
        self, x: Any, *, out: Any = None, inverse: bool = False, scale: float = 1.0
    ) -> Any:
        """`scale` is a further factor, and a run-time value. `out` may be `x`."""
        options = (self.shape, self._dtype.name, self.axes, self.norm, inverse)
        return call(_plan_call, options, (x,), () if out is None else (out,), (scale,))


def _plan_call(
    plan: _plan.Plan, shape: Shape, spelling: Any, axes: Shape | None, norm: Norm, inverse: bool
) -> None:
    [x], dtype = plan.inputs, dtypes.to_dtype(spelling)
    axes = normalize_axes(range(len(shape)) if axes is None else axes, len(shape))
    expected, lengths = list(shape), None
    if inverse and not dtype.is_complex:
        expected[axes[-1]] = shape[axes[-1]] // 2 + 1
        lengths = tuple(shape[axis] for axis in axes)
        dtypes.require("x", x.dtype, tuple(dtypes.PARTS), dtypes.COMPLEX64)
    else:
        dtypes.require("x", x.dtype, (dtype,), dtype)
    if x.shape != tuple(expected):
        raise ValueError(f"x has the shape {x.shape}, but the plan takes {tuple(expected)}")
    plan_transform(plan, axes, lengths, inverse, norm, not dtype.is_complex)


def plan(shape: Sequence[int], dtype: Any, axes: Sizes = None, *, norm: Norm = None) -> Plan:
    """Compiles the transform of arrays of `shape` along `axes`, by default all.

    With a complex `dtype` it is `fftn`, and its inverse `ifftn`. With a real one it is `rfftn`,
    and its inverse takes the half spectrum back to `shape`.
    """
    return Plan(tuple(map(operator.index, shape)), dtypes.to_dtype(dtype), _freeze(axes), norm)
