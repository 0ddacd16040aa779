"""The recipes behind tc.fft."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from numpy.exceptions import AxisError

from . import _dtypes as dtypes
from ._dtypes import DType
from ._memory import Memory, Shape
from ._plan import Plan
from ._program import Dim, Program, Value, array_attribute
from ._scalar import Scalar

MAX_AXES = 3
"""Of one tc.fft op."""

OPPOSITE_NORM = {"backward": "forward", "ortho": "ortho", "forward": "backward"}

_REALS = (dtypes.FLOAT16, dtypes.BFLOAT16, dtypes.FLOAT32)


@dataclass(frozen=True)
class Transform:
    axes: Shape
    """Counted from the front."""
    inverse: bool
    norm: str
    is_real: bool
    """Whether the input of a forward transform is real, or the result of an inverse one."""

    def build(
        self, program: Program, x: Value, shape: Sequence[Dim], dtype: DType, scale: Scalar | None
    ) -> Value:
        # NumPy's order: from the last axis to the first, but a real result comes last.
        groups: list[list[int]] = [[]]
        for axis in reversed(self.axes):
            if axis in groups[-1] or len(groups[-1]) == MAX_AXES:
                groups.append([])
            groups[-1].insert(0, axis)
        has_real_result = self.is_real and self.inverse
        *earlier, last = reversed(groups) if has_real_result else groups
        for axes in earlier:
            between = x.shape if has_real_result else shape
            x = self._emit(program, x, axes, between, dtypes.COMPLEX64, None)
        if earlier and dtypes.PARTS.get(dtype, dtype) != dtypes.FLOAT32:
            wide = self._emit(program, x, last, shape, dtypes.accumulator(dtype), scale)
            return program.map(lambda element: element, [wide], dtype)
        return self._emit(program, x, last, shape, dtype, scale)

    def _emit(
        self,
        program: Program,
        x: Value,
        axes: list[int],
        shape: Sequence[Dim],
        dtype: DType,
        scale: Scalar | None,
    ) -> Value:
        attributes = f'axes = {array_attribute(axes)}, norm = "{self.norm}"'
        attributes += ", inverse" * self.inverse
        if not scale:
            return program.op(f"tc.fft {x.name} {{{attributes}}}", [x.type], dtype, shape)
        head = f"tc.fft {x.name} scale({scale.name}) {{{attributes}}}"
        return program.op(head, [x.type, "f32"], dtype, shape)


def normalize_axes(axes: Sequence[int], rank: int) -> Shape:
    for axis in axes:
        if not -rank <= axis < rank:
            raise AxisError(axis, rank)
    return tuple(axis % rank for axis in axes)


def _get_lengths(x: Shape, transform: Transform, given: Shape | None) -> dict[int, int]:
    axes = transform.axes
    if given is not None and len(given) != len(axes):
        raise ValueError(f"s has {len(given)} lengths, but there are {len(axes)} axes")
    if len(set(axes)) < len(axes) and (given or transform.is_real):
        raise ValueError("an axis may repeat only in a complex transform without s")
    lengths = {axis: x[axis] for axis in axes}
    if given is not None:
        lengths.update((axis, n) for axis, n in zip(axes, given, strict=True) if n != -1)
    elif transform.is_real and transform.inverse:
        lengths[axes[-1]] = 2 * (x[axes[-1]] - 1)
    for length in lengths.values():
        if length < 1:
            raise ValueError(f"invalid number of FFT data points ({length})")
    return lengths


def _get_dtypes(x: DType, transform: Transform, out: DType | None) -> tuple[DType, DType]:
    """The types that the transform takes and gives."""
    takes_real = transform.is_real and not transform.inverse
    cast = dtypes.COMPLEX64 if x.is_complex and not takes_real else dtypes.FLOAT32
    dtypes.require("x", x, _REALS if takes_real else (*_REALS, *dtypes.PARTS), cast)
    half = dtypes.FLOAT16 in (x, dtypes.PARTS.get(x))
    source = x if takes_real else dtypes.COMPLEX32 if half else dtypes.COMPLEX64
    narrow, wide = dtypes.COMPLEX32, dtypes.COMPLEX64
    if transform.is_real and transform.inverse:
        narrow, wide = dtypes.FLOAT16, dtypes.FLOAT32
    # As in NumPy, real input of any width gives single precision.
    result = out or (narrow if x == dtypes.COMPLEX32 else wide)
    dtypes.require("out", result, (narrow, wide) if half else (wide,), wide)
    return source, result


def plan_transform(
    plan: Plan,
    axes: Shape | None,
    given: Shape | None,
    inverse: bool,
    norm: str | None,
    is_real: bool,
    is_hermitian: bool = False,
) -> None:
    """hfft and ihfft are real transforms that conjugate their complex side."""
    [x] = plan.inputs
    if norm not in (None, *OPPOSITE_NORM):
        raise ValueError(f"norm is {norm!r}, but must be None or one of {list(OPPOSITE_NORM)}")
    norm = norm or "backward"
    if axes is None:
        axes = tuple(range(-(x.rank if given is None else len(given)), 0))
    if not axes:
        raise ValueError("a transform needs at least one axis")
    axes = normalize_axes(axes, x.rank)
    transform = Transform(axes, inverse, OPPOSITE_NORM[norm] if is_hermitian else norm, is_real)

    lengths = _get_lengths(x.shape, transform, given)
    whole = tuple(lengths.get(axis, size) for axis, size in enumerate(x.shape))
    halved = tuple(
        n // 2 + 1 if is_real and axis == axes[-1] else n for axis, n in enumerate(whole)
    )
    taken, shape = (halved, whole) if inverse else (whole, halved)
    source, dtype = _get_dtypes(x.dtype, transform, plan.outputs[0].dtype if plan.outputs else None)
    out = plan.result(shape, dtype)
    if out.size == 0:
        return

    def build(program: Program, x: Memory, out: Memory) -> None:
        # Leading dimensions may have been merged, so axes count from the end.
        shift = len(shape) - out.rank
        own = replace(transform, axes=tuple(axis - shift for axis in transform.axes))
        dims = [
            size if axis in own.axes else program.length(size)
            for axis, size in enumerate(out.shape)
        ]

        def resized(sizes: Shape) -> list[Dim]:
            return [sizes[i + shift] if i in own.axes else dim for i, dim in enumerate(dims)]

        value = program.load(x, resized((0,) * shift + x.shape))
        if is_hermitian and inverse:
            value = program.map(lambda each: each.to(source).conjugate(), [value], source)
        elif x.dtype != source:
            value = program.map(lambda each: each, [value], source)
        value = program.pad(value, resized(taken))
        value = own.build(program, value, dims, dtype, program.call_scalar(0, dtypes.FLOAT32))
        if is_hermitian and not inverse:
            value = program.map(Scalar.conjugate, [value], dtype)
        program.store(value, out)

    x = x.crop(taken)
    merged = [each.merge_leading(min(axes)) for each in (x, out)]
    if min(axes) > 1 and all(merged):
        x, out = filter(None, merged)
    plan.run_over(build, x, out)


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
