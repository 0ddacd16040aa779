"""The recipes behind tc.fft."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from numpy.exceptions import AxisError

from . import _dtypes as dtypes
from ._builder import Dim, Value, array_attribute, extent
from ._dtypes import DType
from ._memory import Memory, Shape
from ._plan import Plan
from ._program import Program
from ._scalar import Scalar

MAX_AXES = 3
"""Of one tc.fft op."""

OPPOSITE_NORM = {"backward": "forward", "ortho": "ortho", "forward": "backward"}

Lengths = tuple[int | None, ...]
"""NumPy's `s`, in which -1 is the input's size, and None the default of a transform of one axis."""


class Kind(NamedTuple):
    """What a function of tc.fft computes, whatever its axes."""

    inverse: bool = False
    is_real: bool = False
    """Whether the input of a forward transform is real, or the result of an inverse one."""
    is_hermitian: bool = False
    """hfft and ihfft are real transforms that conjugate their complex side."""


@dataclass(frozen=True)
class Transform:
    axes: Shape
    """Distinct, and counted from the front."""
    inverse: bool
    norm: str
    is_real: bool

    def build(
        self, program: Program, x: Value, shape: Sequence[Dim], dtype: DType, scale: Scalar | None
    ) -> Value:
        # The real axis is the last. It comes first, or else last if the result is real.
        ends = range(len(self.axes), 0, -MAX_AXES)
        groups = [self.axes[max(end - MAX_AXES, 0) : end] for end in ends]
        has_real_result = self.is_real and self.inverse
        *earlier, last = reversed(groups) if has_real_result else groups
        for axes in earlier:
            between = x.shape if has_real_result else shape
            x = self._emit(program, x, axes, between, get_spectrum_dtype(dtype), None)
        if earlier and dtype != dtypes.accumulator(dtype):
            wide = self._emit(program, x, last, shape, dtypes.accumulator(dtype), scale)
            return _convert(program, wide, dtype)
        return self._emit(program, x, last, shape, dtype, scale)

    def _emit(
        self,
        program: Program,
        x: Value,
        axes: Shape,
        shape: Sequence[Dim],
        dtype: DType,
        scale: Scalar | None,
    ) -> Value:
        attributes = f'axes = {array_attribute(axes)}, norm = "{self.norm}"'
        attributes += ", inverse" * self.inverse
        if not scale:
            return program.op(f"tc.fft {x.name} {{{attributes}}}", [x.type], dtype, shape)
        head = f"tc.fft {x.name} scale({scale.name}) {{{attributes}}}"
        return program.op(head, [x.type, scale.dtype.mlir], dtype, shape)


@dataclass(frozen=True)
class _Step:
    """A transform of its input, cropped or padded with zeros to the shape `taken`."""

    transform: Transform
    taken: Shape
    given: Shape


def normalize_axes(axes: Sequence[int], rank: int) -> Shape:
    for axis in axes:
        if not -rank <= axis < rank:
            raise AxisError(axis, rank)
    return tuple(axis % rank for axis in axes)


def _list_steps(x: Shape, whole: Transform, lengths: Lengths | None) -> list[_Step]:
    """One step, and one more wherever an axis repeats, since its length may change there."""
    axes, has_real_result = whole.axes, whole.is_real and whole.inverse
    if lengths is None:
        lengths = (*[-1] * (len(axes) - 1), 2 * (x[axes[-1]] - 1) if has_real_result else -1)
    if len(lengths) != len(axes):
        raise ValueError(f"s has {len(lengths)} lengths, but there are {len(axes)} axes")

    # NumPy's order is from the last axis to the first, but a real result comes last.
    runs: list[list[int]] = [[]]
    for place in range(len(axes))[:: 1 if has_real_result else -1]:
        if any(axes[other] == axes[place] for other in runs[-1]):
            runs.append([])
        runs[-1].append(place)

    steps: list[_Step] = []
    for run in map(sorted, runs):
        is_real = whole.is_real and run[-1] == len(axes) - 1
        full = list(steps[-1].given if steps else x)
        for place in run:
            axis, n = axes[place], lengths[place]
            if n is None:
                n = (
                    2 * (full[axis] - 1)
                    if has_real_result and place == len(axes) - 1
                    else full[axis]
                )
            elif n == -1:
                n = x[axis]
            check_length(n)
            full[axis] = n
        half = [n // 2 + 1 if is_real and axis == axes[-1] else n for axis, n in enumerate(full)]
        taken, given = (half, full) if whole.inverse else (full, half)
        own = replace(whole, axes=tuple(axes[place] for place in run), is_real=is_real)
        steps.append(_Step(own, tuple(taken), tuple(given)))
    return steps


def check_length(n: int) -> None:
    if n < 1:
        raise ValueError(f"Invalid number of FFT data points ({n})")


def get_spectrum_dtype(x: DType) -> DType:
    """NumPy's: integers count as float64, and no complex type has less than single precision."""
    wide = dtypes.accumulator(x) if x.is_float or x.is_complex else dtypes.FLOAT64
    return dtypes.COMPLEX_OF.get(wide, wide)


def _get_dtypes(x: DType, kind: Kind, axes: int, out: DType | None) -> tuple[DType, DType, DType]:
    """The types that the transforms take and give, and that of the result."""
    takes_real, gives_real = kind.is_real and not kind.inverse, kind.is_real and kind.inverse
    if x in dtypes.FLOAT8 or (takes_real and x.is_complex):
        dtypes.require("x", x, dtypes.FLOATS, dtypes.FLOAT32)
    spectrum = get_spectrum_dtype(x)
    is_half = x in (dtypes.FLOAT16, dtypes.COMPLEX32)
    source = dtypes.COMPLEX32 if is_half else spectrum
    if takes_real:
        source = x if x.is_float else dtypes.FLOAT64

    narrow, wide = dtypes.COMPLEX32, spectrum
    if gives_real:
        narrow, wide = dtypes.PARTS[narrow], dtypes.PARTS[wide]
    result = out or (narrow if x == dtypes.COMPLEX32 else wide)
    dtypes.require("out", result, (*(dtypes.FLOATS if gives_real else ()), *dtypes.PARTS), wide)
    # NumPy computes this in single precision, and then rounds it to the input's.
    if not out and (x, gives_real, axes) == (dtypes.FLOAT16, True, 1):
        return source, wide, x
    return source, narrow if is_half and result == narrow else wide, result


def _convert(program: Program, x: Value, dtype: DType, conjugates: bool = False) -> Value:
    if conjugates:
        wide = x.dtype if x.dtype.is_complex else dtype
        return program.map(lambda each: each.to(wide).conjugate(), [x], dtype)
    return x if x.dtype == dtype else program.map(lambda each: each, [x], dtype)


def _resize(program: Program, x: Value, shape: Sequence[Dim]) -> Value:
    kept = tuple(min(new, old, key=extent) for new, old in zip(shape, x.shape, strict=True))
    return program.pad(x if kept == x.shape else program.slice(x, (0,) * x.rank, kept), shape)


def _get_out_dtype(plan: Plan, shape: Shape) -> DType | None:
    """Of the caller's `out`, if there is one. As in NumPy, its shape is checked first."""
    for out in plan.outputs:
        if out.shape != shape:
            raise ValueError(f"out has wrong shape {out.shape}; the result has {shape}")
        return out.dtype
    return None


def _plan_no_transform(plan: Plan) -> None:
    """Along no axes, the result is the input."""
    [x] = plan.inputs
    out = plan.result(x.shape, _get_out_dtype(plan, x.shape) or x.dtype)
    if out.dtype != x.dtype:
        dtypes.require("out", out.dtype, tuple(dtypes.PARTS), get_spectrum_dtype(x.dtype))

    def build(program: Program, x: Memory, out: Memory) -> None:
        value = program.load(x, [program.length(size) for size in x.shape])
        program.store(_convert(program, value, out.dtype), out)

    if out.size:
        plan.run_over(build, x, out)


def plan_transform(
    plan: Plan,
    kind: Kind,
    axes: Shape | None,
    lengths: Lengths | None,
    norm: str | None,
    is_scaled: bool = False,
) -> None:
    """The call's scalar is a further factor. It is 1 unless the call `is_scaled`."""
    [x] = plan.inputs
    if norm not in (None, *OPPOSITE_NORM):
        raise ValueError(f"norm is {norm!r}, but must be None or one of {list(OPPOSITE_NORM)}")
    norm = OPPOSITE_NORM[norm or "backward"] if kind.is_hermitian else norm or "backward"
    if axes is None:
        axes = tuple(range(-(x.rank if lengths is None else len(lengths)), 0))
    if not axes and not lengths:
        if kind.is_real:
            raise AxisError("a real transform needs at least one axis")
        return _plan_no_transform(plan)
    axes = normalize_axes(axes, x.rank)
    steps = _list_steps(x.shape, Transform(axes, kind.inverse, norm, kind.is_real), lengths)
    wanted = _get_out_dtype(plan, steps[-1].given)
    source, computed, dtype = _get_dtypes(x.dtype, kind, len(axes), wanted)
    out = plan.result(steps[-1].given, dtype)
    if out.size == 0:
        return None
    rank, spectrum = x.rank, get_spectrum_dtype(source)

    def build(program: Program, x: Memory, out: Memory) -> None:
        # Leading dimensions may have been merged, so axes count from the end.
        shift = rank - out.rank
        dims = [n if i + shift in axes else program.length(n) for i, n in enumerate(out.shape)]

        def resized(sizes: Shape) -> list[Dim]:
            return [sizes[i + shift] if i + shift in axes else dim for i, dim in enumerate(dims)]

        def transform(step: _Step, value: Value, dtype: DType, scale: Scalar | None) -> Value:
            own = replace(step.transform, axes=tuple(i - shift for i in step.transform.axes))
            value = _resize(program, value, resized(step.taken))
            return own.build(program, value, resized(step.given), dtype, scale)

        value = program.load(x, resized((0,) * shift + x.shape))
        value = _convert(program, value, source, kind.is_hermitian and kind.inverse)
        for step in steps[:-1]:
            value = transform(step, value, spectrum, None)
        last = dtypes.accumulator(computed) if len(steps) > 1 else computed
        # Only under a static scale can kernels keep float16 between their stages. Wider calls take
        # it anyway, and so share their code and their tuning records with plans.
        takes_scale = is_scaled or last == dtypes.accumulator(last)
        scale = program.call_scalar(0, dtypes.PARTS[spectrum]) if takes_scale else None
        value = transform(steps[-1], value, last, scale)
        program.store(_convert(program, value, dtype, kind.is_hermitian and not kind.inverse), out)

    x = x.crop(steps[0].taken)
    merged = [each.merge_leading(min(axes)) for each in (x, out)]
    if min(axes) > 1 and all(merged):
        x, out = filter(None, merged)
    return plan.run_over(build, x, out)


def plan_shift(plan: Plan, axes: Any, inverse: bool) -> None:
    [x] = plan.inputs
    rolled = range(x.rank) if axes is None else normalize_axes(axes, x.rank)
    out = plan.result(x.shape, x.dtype)

    def build(program: Program) -> None:
        dims = [n if i in rolled else program.length(n) for i, n in enumerate(x.shape)]
        value = program.load(x, dims)

        def cut(axis: int, start: int, end: int) -> Value:
            offsets = tuple(start * (dim == axis) for dim in range(x.rank))
            return program.slice(value, offsets, [*dims[:axis], end - start, *dims[axis + 1 :]])

        for axis in rolled:
            size = x.shape[axis]
            middle = (size + (not inverse)) // 2
            if size > 1:
                value = program.concatenate([cut(axis, middle, size), cut(axis, 0, middle)], axis)
        program.store(value, out)

    if out.size:
        plan.run(build)
