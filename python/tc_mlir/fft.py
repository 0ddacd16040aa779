"""The functions of `numpy.fft` with its conventions and dtypes, and reusable plans.

The module is also a backend for SciPy: `with scipy.fft.set_backend(tc.fft): ...`.

Each transform takes its array as `x`, or as NumPy's `a`. `out` may overlap it. SciPy's `workers`
and `overwrite_x` are accepted and change nothing. docs/python.md has the details.
"""

import operator
import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Literal, Protocol, TypeVar

import numpy as np
from numpy.fft import fftfreq, rfftfreq

from . import _dtypes as dtypes
from . import _plan, _scipy
from ._capi import get_device
from ._dispatch import call
from ._fast_lengths import next_fast_len, prev_fast_len
from ._fft import Kind, Lengths, check_length, normalize_axes, plan_shift, plan_transform
from ._memory import CUDA, Memory, Shape, dense_strides

__all__ = [
    "Plan",
    "fft",
    "fft2",
    "fftfreq",
    "fftn",
    "fftshift",
    "hfft",
    "hfft2",
    "hfftn",
    "ifft",
    "ifft2",
    "ifftn",
    "ifftshift",
    "ihfft",
    "ihfft2",
    "ihfftn",
    "irfft",
    "irfft2",
    "irfftn",
    "next_fast_len",
    "plan",
    "prev_fast_len",
    "rfft",
    "rfft2",
    "rfftfreq",
    "rfftn",
]

Norm = Literal["backward", "ortho", "forward"] | None
Sizes = int | Sequence[int] | None
_Function = TypeVar("_Function", bound=Callable[..., Any])


class _AlongOneAxis(Protocol):
    def __call__(
        self,
        x: Any = None,
        n: int | None = None,
        axis: int = -1,
        norm: Norm = None,
        out: Any = None,
        *,
        a: Any = None,
        overwrite_x: bool = False,
        workers: int | None = None,
    ) -> Any: ...


class _AlongAxes(Protocol):
    def __call__(
        self,
        x: Any = None,
        s: Sizes = None,
        axes: Sizes = ...,
        norm: Norm = None,
        out: Any = None,
        *,
        a: Any = None,
        overwrite_x: bool = False,
        workers: int | None = None,
    ) -> Any: ...


def _freeze(sizes: Any) -> Shape | None:
    if sizes is None:
        return None
    return tuple(map(operator.index, sizes if np.iterable(sizes) else (sizes,)))


def _freeze_lengths(s: Any, axes: Sizes) -> Lengths:
    lengths = tuple(s) if np.iterable(s) else (s,)
    if axes is None:
        message = "`axes` should not be `None` if `s` is not `None`, as in NumPy 2; name the axes"
        warnings.warn(message, DeprecationWarning, stacklevel=3)
    if None in lengths:
        message = "passing an array containing `None` values to `s` is deprecated, as in NumPy 2"
        warnings.warn(message, DeprecationWarning, stacklevel=3)
    return tuple(None if n is None else operator.index(n) for n in lengths)


def _get_array(x: Any, a: Any, workers: int | None) -> Any:
    if (x is None) == (a is None):
        raise TypeError("a transform takes one array, as either x or a")
    if workers is not None:
        _scipy.check_workers(workers)
    return a if x is None else x


def _publish(function: _Function, name: str, doc: str) -> _Function:
    function.__name__ = function.__qualname__ = name
    function.__doc__ = doc
    return function


def _along_one_axis(name: str, kind: Kind, doc: str) -> _AlongOneAxis:
    def transform(
        x: Any = None,
        n: int | None = None,
        axis: int = -1,
        norm: Norm = None,
        out: Any = None,
        *,
        a: Any = None,
        overwrite_x: bool = False,
        workers: int | None = None,
    ) -> Any:
        x = _get_array(x, a, workers)
        if n is not None:
            n = operator.index(n)
            check_length(n)
        options = (kind, (operator.index(axis),), (n,), norm)
        return call(plan_transform, options, (x,), () if out is None else (out,), (1.0,))

    return _publish(transform, name, doc)


def _along_axes(name: str, kind: Kind, default: Shape | None, doc: str) -> _AlongAxes:
    def transform(
        x: Any = None,
        s: Sizes = None,
        axes: Sizes = default,
        norm: Norm = None,
        out: Any = None,
        *,
        a: Any = None,
        overwrite_x: bool = False,
        workers: int | None = None,
    ) -> Any:
        x, chosen = _get_array(x, a, workers), _freeze(axes)
        lengths = None if s is None else _freeze_lengths(s, axes)
        if chosen == () and not lengths and not kind.is_real and out is None:
            return x if hasattr(x, "__dlpack__") else np.asarray(x)
        options = (kind, chosen, lengths, norm)
        return call(plan_transform, options, (x,), () if out is None else (out,), (1.0,))

    return _publish(transform, name, doc)


_FORWARD, _INVERSE = Kind(), Kind(inverse=True)
_FROM_REAL, _TO_REAL = Kind(is_real=True), Kind(inverse=True, is_real=True)
_FROM_HERMITIAN = Kind(inverse=True, is_real=True, is_hermitian=True)
_TO_HERMITIAN = Kind(is_real=True, is_hermitian=True)
_LAST_TWO = (-2, -1)

fft = _along_one_axis(
    "fft", _FORWARD, "The transform along one axis, cropped or padded with zeros to `n` points."
)
ifft = _along_one_axis("ifft", _INVERSE, "The inverse of `fft`.")
rfft = _along_one_axis(
    "rfft", _FROM_REAL, "The n // 2 + 1 frequencies of real input that are not negative."
)
irfft = _along_one_axis(
    "irfft", _TO_REAL, "The inverse of `rfft`. `n` is the result's length, by default an even one."
)
hfft = _along_one_axis(
    "hfft", _FROM_HERMITIAN, "The real spectrum of a Hermitian signal, whose first half is `x`."
)
ihfft = _along_one_axis("ihfft", _TO_HERMITIAN, "The inverse of `hfft`.")

fftn = _along_axes(
    "fftn",
    _FORWARD,
    None,
    "The transform along `axes`, by default all, cropped or padded with zeros to the lengths `s`.",
)
ifftn = _along_axes("ifftn", _INVERSE, None, "The inverse of `fftn`.")
rfftn = _along_axes(
    "rfftn", _FROM_REAL, None, "`fftn` of real input, with the last of `axes` halved as in `rfft`."
)
irfftn = _along_axes(
    "irfftn", _TO_REAL, None, "The inverse of `rfftn`. `s` has the result's lengths."
)
hfftn = _along_axes(
    "hfftn", _FROM_HERMITIAN, None, "`fftn` of a Hermitian signal, halved along the last of `axes`."
)
ihfftn = _along_axes("ihfftn", _TO_HERMITIAN, None, "The inverse of `hfftn`.")

fft2 = _along_axes("fft2", _FORWARD, _LAST_TWO, "`fftn` along the last two axes.")
ifft2 = _along_axes("ifft2", _INVERSE, _LAST_TWO, "`ifftn` along the last two axes.")
rfft2 = _along_axes("rfft2", _FROM_REAL, _LAST_TWO, "`rfftn` along the last two axes.")
irfft2 = _along_axes("irfft2", _TO_REAL, _LAST_TWO, "`irfftn` along the last two axes.")
hfft2 = _along_axes("hfft2", _FROM_HERMITIAN, _LAST_TWO, "`hfftn` along the last two axes.")
ihfft2 = _along_axes("ihfft2", _TO_HERMITIAN, _LAST_TWO, "`ihfftn` along the last two axes.")

# SciPy's protocol for a backend.
__ua_domain__ = "numpy.scipy.fft"


def __ua_function__(method: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    if method.__name__ not in __all__:
        return NotImplemented
    return _scipy.serve(globals()[method.__name__], args, kwargs)


def _shift(x: Any, axes: Sizes, inverse: bool) -> Any:
    if isinstance(x, np.ndarray) or not hasattr(x, "__dlpack__"):
        return (np.fft.ifftshift if inverse else np.fft.fftshift)(x, axes)
    return call(plan_shift, (_freeze(axes), inverse), (x,), (), ())


def fftshift(x: Any, axes: Sizes = None) -> Any:
    """Moves frequency zero to the middle. NumPy does so for its own arrays."""
    return _shift(x, axes, inverse=False)


def ifftshift(x: Any, axes: Sizes = None) -> Any:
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
        _plan_call(trial, self.shape, self._dtype, self.axes, self.norm, inverse, False)
        return trial

    @cached_property
    def workspace_bytes(self) -> int:
        """The device memory that a call borrows, in the direction that needs more.

        This is for dense arrays and no `scale`. An `out` that overlaps `x` may take one more
        result's worth.
        """
        return max(self._forward_bytes, self._try(self._spectrum, True).scratch_bytes)

    def __call__(
        self, x: Any, *, out: Any = None, inverse: bool = False, scale: float = 1.0
    ) -> Any:
        """`scale` is a further factor, and a run-time value. `out` may be `x`."""
        options = (self.shape, self._dtype.name, self.axes, self.norm, inverse, bool(scale != 1))
        return call(_plan_call, options, (x,), () if out is None else (out,), (scale,))


def _plan_call(
    plan: _plan.Plan,
    shape: Shape,
    spelling: Any,
    axes: Shape | None,
    norm: Norm,
    inverse: bool,
    is_scaled: bool,
) -> None:
    [x], dtype = plan.inputs, dtypes.to_dtype(spelling)
    axes = normalize_axes(range(len(shape)) if axes is None else axes, len(shape))
    if not axes:
        raise ValueError("a plan needs at least one axis")
    expected, lengths = list(shape), None
    if inverse and not dtype.is_complex:
        expected[axes[-1]] = shape[axes[-1]] // 2 + 1
        lengths = tuple(shape[axis] for axis in axes)
        dtypes.require("x", x.dtype, tuple(dtypes.PARTS), dtypes.COMPLEX64)
    else:
        dtypes.require("x", x.dtype, (dtype,), dtype)
    if x.shape != tuple(expected):
        raise ValueError(f"x has the shape {x.shape}, but the plan takes {tuple(expected)}")
    plan_transform(plan, Kind(inverse, not dtype.is_complex), axes, lengths, norm, is_scaled)


def plan(shape: Sequence[int], dtype: Any, axes: Sizes = None, *, norm: Norm = None) -> Plan:
    """Compiles the transform of arrays of `shape` along `axes`, by default all.

    With a complex `dtype` it is `fftn`, and its inverse `ifftn`. With a real one it is `rfftn`,
    and its inverse takes the half spectrum back to `shape`.
    """
    return Plan(tuple(map(operator.index, shape)), dtypes.to_dtype(dtype), _freeze(axes), norm)
