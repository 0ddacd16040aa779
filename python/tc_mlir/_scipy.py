"""Where `scipy.fft` differs from `numpy.fft`. SciPy itself is not imported.

A backend declines a call by returning NotImplemented. SciPy then tries the next one, or under
`only=True` raises BackendNotImplementedError.
"""

import logging
import operator
import os
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ._capi import MAX_RANK
from ._errors import CompileError
from ._fft import normalize_axes
from ._frameworks import borrow

_logger = logging.getLogger("tc_mlir")


class _DeclinedError(Exception):
    """The call is one that SciPy takes and TC does not."""


def check_workers(workers: int) -> None:
    """A GPU has no use for them, but a program that is wrong for SciPy stays wrong."""
    if operator.index(workers) == 0:
        raise ValueError("workers must not be zero")
    if workers < (least := -(os.cpu_count() or 1)):
        raise ValueError(f"workers value out of range; got {workers}, but the least is {least}")


def _get_rank(x: Any) -> int:
    """DLPack does not promise a `shape`."""
    return len((x if hasattr(x, "shape") else borrow(x, is_output=False)).shape)


def _prepare(x: Any, plan: Any) -> Any:
    if plan is not None:
        raise _DeclinedError("it takes no plan")
    if isinstance(x, np.ndarray) or not hasattr(x, "__dlpack__"):
        x = np.asarray(x)
        if x.dtype.kind not in "biufc" or x.dtype.type in (np.longdouble, np.clongdouble):
            raise _DeclinedError(f"it has no kernels for {x.dtype}")
        # Unlike NumPy, SciPy never gives float16.
        x = x.astype(np.float32) if x.dtype.type == np.float16 else x
    if _get_rank(x) > MAX_RANK:
        raise _DeclinedError(f"its arrays have at most {MAX_RANK} dimensions")
    return x


def _list_integers(name: str, values: Any) -> list[int]:
    try:
        return list(map(operator.index, values if np.iterable(values) else [values]))
    except TypeError:
        raise ValueError(f"{name} must be a scalar or iterable of integers") from None


def _along_one_axis(
    transform: Callable[..., Any],
    /,
    x: Any,
    n: int | None = None,
    axis: int = -1,
    norm: str | None = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: Any = None,
) -> Any:
    return transform(_prepare(x, plan), n, axis, norm, workers=workers)


def _along_axes(
    transform: Callable[..., Any],
    /,
    x: Any,
    s: Any = None,
    axes: Any = ...,
    norm: str | None = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: Any = None,
) -> Any:
    x = _prepare(x, plan)
    rank, s = _get_rank(x), None if s is None else _list_integers("s", s)
    if axes is ...:
        axes = (-2, -1) if transform.__name__.endswith("2") else None
    if axes is None:
        axes = range(-(rank if s is None else len(s)), 0)
    axes = normalize_axes(_list_integers("axes", axes), rank)
    if len(set(axes)) < len(axes):
        raise ValueError("all axes must be unique")
    return transform(x, s, axes, norm, workers=workers)


def serve(transform: Callable[..., Any], args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    """Calls a transform of tc.fft with the arguments of SciPy's of the same name."""
    adapt = _along_one_axis if transform.__name__.endswith("fft") else _along_axes
    try:
        return adapt(transform, *args, **kwargs)
    except (_DeclinedError, CompileError) as reason:
        _logger.info("TC leaves scipy.fft.%s to another backend: %s", transform.__name__, reason)
        return NotImplemented
