"""Formulas on one element, which write themselves as MLIR."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count

import numpy as np

from ._dtypes import BOOL, COMPLEX_OF, FLOAT32, PARTS, DType


class Writer:
    """The lines of a function's body."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self._numbers = count()

    def new_name(self) -> str:
        return f"%v{next(self._numbers)}"

    def emit(self, operation: str) -> str:
        """Adds an operation, and gives the name of its result."""
        name = self.new_name()
        self.lines.append(f"{name} = {operation}")
        return name


@dataclass(frozen=True)
class Scalar:
    """Arithmetic takes operands of one type, which is an accumulator's, or Python numbers."""

    writer: Writer
    name: str
    dtype: DType

    def _emit(self, operation: str, dtype: DType) -> Scalar:
        return Scalar(self.writer, self.writer.emit(operation), dtype)

    def like(self, value: Operand) -> Scalar:
        """`value` in this one's type."""
        if isinstance(value, Scalar):
            return value.to(self.dtype)
        if self.dtype.is_complex:
            part = Scalar(self.writer, "", PARTS[self.dtype])
            return part.like(value.real).with_imaginary(part.like(value.imag))
        # By its bits, since MLIR has no other spelling for an infinity.
        bits = np.array(value, self.dtype.name).view(f"u{self.dtype.itemsize}")
        return self._emit(f"arith.constant 0x{int(bits):X} : {self.dtype.mlir}", self.dtype)

    def zero(self) -> Scalar:
        """Of any type, and as one constant."""
        if self.dtype.is_complex:
            part = f"0.0 : {PARTS[self.dtype].mlir}"
            return self._emit(f"complex.constant [{part}, {part}] : {self.dtype.mlir}", self.dtype)
        zero = "0.0" if self.dtype.is_float else "0"
        return self._emit(f"arith.constant {zero} : {self.dtype.mlir}", self.dtype)

    def apply(self, operation: str, *others: Operand, dtype: DType | None = None) -> Scalar:
        operands = ", ".join([self.name, *(self.like(other).name for other in others)])
        return self._emit(f"{operation} {operands} : {self.dtype.mlir}", dtype or self.dtype)

    def _arithmetic(self, name: str, other: Operand) -> Scalar:
        if self.dtype.is_complex:
            return self.apply(f"complex.{name}", other)
        return self.apply(f"arith.{name}{'f' if self.dtype.is_float else 'i'}", other)

    def __add__(self, other: Operand) -> Scalar:
        return self._arithmetic("add", other)

    def __sub__(self, other: Operand) -> Scalar:
        return self._arithmetic("sub", other)

    def __mul__(self, other: Operand) -> Scalar:
        # A real factor scales each part, where an imaginary zero would make infinities NaN.
        if self.dtype.is_float and isinstance(other, Scalar) and other.dtype.is_complex:
            real, imaginary = other.parts()
            return (self * real).with_imaginary(self * imaginary)
        return self._arithmetic("mul", other)

    def __truediv__(self, other: Operand) -> Scalar:
        return self._arithmetic("div", other)

    def fma(self, factor: Operand, term: Operand) -> Scalar:
        """`self * factor + term`. Floats are rounded once; a product and a sum never are."""
        if self.dtype.is_float and not (isinstance(term, Scalar) and term.dtype.is_complex):
            return self.apply("math.fma", factor, term)
        product = self * factor
        return (product.to(term.dtype) if isinstance(term, Scalar) else product) + term

    def __neg__(self) -> Scalar:
        return self.apply("complex.neg" if self.dtype.is_complex else "arith.negf")

    def __abs__(self) -> Scalar:
        if self.dtype.is_complex:
            return self.apply("complex.abs", dtype=PARTS[self.dtype])
        return self.apply("math.absf")

    def is_nonzero(self) -> Scalar:
        if self.dtype.is_complex:
            return self.apply("complex.neq", 0, dtype=BOOL)
        comparison = "arith.cmpf une," if self.dtype.is_float else "arith.cmpi ne,"
        return self.apply(comparison, 0, dtype=BOOL)

    def select(self, if_true: Scalar, if_false: Operand) -> Scalar:
        operands = f"{self.name}, {if_true.name}, {if_true.like(if_false).name}"
        return self._emit(f"arith.select {operands} : {if_true.dtype.mlir}", if_true.dtype)

    def with_imaginary(self, other: Scalar) -> Scalar:
        dtype = COMPLEX_OF[self.dtype]
        return self._emit(f"complex.create {self.name}, {other.name} : {dtype.mlir}", dtype)

    def parts(self) -> tuple[Scalar, Scalar]:
        part = PARTS[self.dtype]
        return self.apply("complex.re", dtype=part), self.apply("complex.im", dtype=part)

    def conjugate(self) -> Scalar:
        return self.apply("complex.conj")

    def to(self, dtype: DType) -> Scalar:
        """From an integer, a float or a complex number, to the same kind or a later one."""
        if dtype == self.dtype:
            return self
        if self.dtype.is_complex:
            real, imaginary = self.parts()
            return real.to(PARTS[dtype]).with_imaginary(imaginary.to(PARTS[dtype]))
        if dtype.is_complex:
            real = self.to(PARTS[dtype])
            return real.with_imaginary(real.zero())
        if self.dtype.is_unsigned:
            operation = "uitofp" if dtype.is_float else "extui"
        elif not self.dtype.is_float:
            operation = "sitofp" if dtype.is_float else "extsi"
        elif dtype.bits == self.dtype.bits:
            return self.to(FLOAT32).to(dtype)
        else:
            operation = "extf" if dtype.bits > self.dtype.bits else "truncf"
        return self.apply_cast(operation, dtype)

    def apply_cast(self, operation: str, dtype: DType) -> Scalar:
        return self._emit(
            f"arith.{operation} {self.name} : {self.dtype.mlir} to {dtype.mlir}", dtype
        )


Operand = Scalar | complex


def sigmoid(x: Scalar) -> Scalar:
    return x.like(1) / ((-x).apply("math.exp") + 1)


def _gelu_tanh(x: Scalar) -> Scalar:
    inner = (x * x * x).fma(0.044715, x) * math.sqrt(2 / math.pi)
    return x * 0.5 * (inner.apply("math.tanh") + 1)


ACTIVATIONS: dict[str, Callable[[Scalar], Scalar]] = {
    "relu": lambda x: x.apply("arith.maximumf" if x.dtype.is_float else "arith.maxsi", 0),
    "gelu": lambda x: x * 0.5 * ((x * math.sqrt(0.5)).apply("math.erf") + 1),
    "gelu_tanh": _gelu_tanh,
    "silu": lambda x: x / ((-x).apply("math.exp") + 1),
    "sigmoid": sigmoid,
    "tanh": lambda x: x.apply("math.tanh"),
}


def get_activation(name: str | None, result: DType) -> Callable[[Scalar], Scalar]:
    if name is None:
        return lambda x: x
    if name not in ACTIVATIONS:
        raise ValueError(f"activation is {name!r}, but must be None or one of {list(ACTIVATIONS)}")
    if result.is_complex or (not result.is_float and name != "relu"):
        raise TypeError(f"{name} needs a float result, not {result}")
    return ACTIVATIONS[name]
