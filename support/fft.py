"""Programs with Fourier transforms, and their relative L2 errors against NumPy in f64."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import tools
from .programs import Array, Program, Value, part_of, tensor_type, types

C64, C32, C16, CB16 = "complex<f64>", "complex<f32>", "complex<f16>", "complex<bf16>"
ACCURACY = {"f64": 1e-15, "f32": 6e-7, "f16": 1e-3, "bf16": 1e-2}
BLUESTEIN_ACCURACY = {**ACCURACY, "f64": 3e-15, "f32": 1e-6}
LARGEST_RADIX = 32


def needs_bluestein(length: int) -> bool:
    for factor in range(2, LARGEST_RADIX + 1):
        while length % factor == 0:
            length //= factor
    return length > 1


def accuracy(element: str, *lengths: int) -> float:
    is_chirped = any(map(needs_bluestein, lengths))
    return (BLUESTEIN_ACCURACY if is_chirped else ACCURACY)[part_of(element)]


def relative_errors(actual: Array, exact: Array, axes: Sequence[int]) -> Array:
    """One for each transform. A transform of zeros must give zeros."""

    def norm(x: Array) -> Array:
        return np.asarray(np.sqrt((abs(x) ** 2).sum(tuple(axes))))

    with np.errstate(all="ignore"):
        error = norm(actual - exact)
        return np.where(error == 0, 0, error / norm(exact))


@dataclass(frozen=True)
class Expectation:
    axes: Sequence[int]
    limit: float


class FftProgram(Program):
    """Only its arguments are rounded. Every other value is as NumPy has it in f64."""

    def __init__(self, seed: int = 0) -> None:
        super().__init__(seed)
        self.expectations: list[Expectation] = []
        self.errors: list[float] = []
        """After `verify`, each result's worst relative error."""

    def noise(self, shape: Sequence[int], element: str) -> Array:
        real = self.random.standard_normal(shape)
        return real + 1j * self.random.standard_normal(shape) if "complex" in element else real

    def normal(
        self, shape: Sequence[int], element: str = C32, dynamic: Sequence[bool] | bool = False
    ) -> Value:
        return self.argument(shape, element, self.noise(shape, element), dynamic)

    def op(self, text: str, type_: str, array: ArrayLike = 0) -> Value:
        return replace(super().op(text, type_), array=np.asarray(array))

    def fft(
        self,
        x: Value,
        axes: Sequence[int] | None = None,
        *,
        inverse: bool = False,
        norm: Any = None,
        scale: Value | float = 1,
        part: str = "",
        real_length: int = 0,
        schedule: str = "",
    ) -> Value:
        """`part` is the result's precision, and `real_length` asks for irfft."""
        attributes = ["inverse"] if inverse or real_length else []
        attributes += [f"axes = array<i64: {', '.join(map(str, axes))}>"] if axes else []
        attributes += [f'norm = "{norm}"'] if norm else []
        attributes += [f"schedule = #tc.schedule<{schedule}>"] if schedule else []
        operands, clause = [x], ""
        if isinstance(scale, Value):
            operands, clause = [x, scale], f" scale({scale.name})"
        elif scale != 1:
            attributes.append(f"scale = {scale:.9e} : f32")

        axes, part = axes or [-1], part or part_of(x.element)
        lengths = [x.array.shape[axis] for axis in axes]
        array: Array
        with np.errstate(all="ignore"):
            if real_length:
                array = np.fft.irfftn(x.array, [*lengths[:-1], real_length], axes, norm)
            elif "complex" not in x.element:
                array = np.fft.rfftn(x.array, lengths, axes, norm)
            else:
                array = (np.fft.ifftn if inverse else np.fft.fftn)(x.array, lengths, axes, norm)
            array = array * np.float32(scale.array if isinstance(scale, Value) else scale)

        shape = x.shape
        shape[axes[-1]] = array.shape[axes[-1]]
        type_ = tensor_type(shape, part if real_length else f"complex<{part}>")
        text = f"tc.fft {x.name}{clause} {{{', '.join(attributes)}}}"
        return self.op(f"{text} : ({types(operands)}) -> {type_}", type_, array)

    def multiply(self, x: Value, y: Value) -> Value:
        return self.generic(
            f"%y = complex.mul %x0, %x1 : {x.element}", np.multiply, x.element, x, y
        )

    def expect(self, value: Value, axes: Sequence[int], limit: float) -> None:
        """Returns `value`, whose error over `axes` must stay within `limit`."""
        self.output(value)
        self.expectations.append(Expectation(axes, limit))

    def transform(self, x: Value, axes: Sequence[int] | None = None, **options: Any) -> None:
        """Returns the transform of `x`, which must have the documented accuracy."""
        y, axes = self.fft(x, axes, **options), axes or [-1]
        lengths = [max(x.array.shape[axis], y.array.shape[axis]) for axis in axes]
        self.expect(y, axes, accuracy(x.element, *lengths))

    def verify(self, chip: str, *flags: str, **settings: int) -> tools.Run:
        """Runs with the chip's own rounding. What NumPy spoils must be spoilt, and no more."""
        run = self.run(chip, "--exact", *flags, **settings)
        self.errors = []
        for actual, value, wanted in zip(run.results, self.results, self.expectations, strict=True):
            assert actual.shape == value.array.shape, f"{value.name} has shape {actual.shape}"
            exact_is_finite, is_finite = (
                np.isfinite(x).all(tuple(wanted.axes)) for x in (value.array, actual)
            )
            np.testing.assert_array_equal(is_finite, exact_is_finite, f"{value.name} is finite")
            errors = np.where(is_finite, relative_errors(actual, value.array, wanted.axes), 0)
            self.errors.append(float(errors.max(initial=0)))
            assert self.errors[-1] <= wanted.limit, (
                f"{value.name} has an error of {self.errors[-1]:.3g} for a limit of {wanted.limit},"
                f" in transform {errors.argmax()} of {errors.size}"
            )
        return run
