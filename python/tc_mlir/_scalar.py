"""Formulas on one element, which write themselves as MLIR."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count

import numpy as np

from ._dtypes import BOOL, COMPLEX_OF, FLOAT32, FLOAT64, INDEX, INT64, PARTS, DType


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

    def constant(self, value: Operand, dtype: DType) -> Scalar:
        return Scalar(self, "", dtype).like(value)


def _spell(value: float, dtype: DType) -> str:
    if dtype.is_float:
        # By its bits, since MLIR has no other spelling for an infinity.
        with np.errstate(over="ignore"):
            return f"0x{int(np.array(value, dtype.name).view(f'u{dtype.itemsize}')):X}"
    if dtype == BOOL:
        return "0x1" if value else "0x0"
    half = 1 << (dtype.bits - 1)
    return str((int(value) + half) % (2 * half) - half)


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
        if self.dtype.is_float and self.dtype not in (FLOAT32, FLOAT64):
            return self.writer.constant(value, FLOAT32).to(self.dtype)
        spelling = _spell(value.real, self.dtype)
        return self._emit(f"arith.constant {spelling} : {self.dtype.mlir}", self.dtype)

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

    @property
    def _kind(self) -> str:
        """How the names of `arith`'s ops end for this type."""
        return "f" if self.dtype.is_float else "ui" if self.dtype.is_unsigned else "si"

    def _arithmetic(self, name: str, other: Operand) -> Scalar:
        if self.dtype.is_complex:
            return self.apply(f"complex.{name}", other)
        return self.apply(f"arith.{name}{'f' if self.dtype.is_float else 'i'}", other)

    def __add__(self, other: Operand) -> Scalar:
        return self | other if self.dtype == BOOL else self._arithmetic("add", other)

    def __sub__(self, other: Operand) -> Scalar:
        return self._arithmetic("sub", other)

    def __mul__(self, other: Operand) -> Scalar:
        # A real factor scales each part, where an imaginary zero would make infinities NaN.
        if self.dtype.is_float and isinstance(other, Scalar) and other.dtype.is_complex:
            real, imaginary = other.parts()
            return (self * real).with_imaginary(self * imaginary)
        return self & other if self.dtype == BOOL else self._arithmetic("mul", other)

    def __truediv__(self, other: Operand) -> Scalar:
        """A quotient of integers is rounded toward zero."""
        if self.dtype.is_complex:
            return self.apply("complex.div", other)
        return self.apply(f"arith.div{self._kind}", other)

    def fmod(self, other: Operand) -> Scalar:
        """The remainder with the dividend's sign, as in C."""
        return self.apply(f"arith.rem{self._kind}", other)

    def __mod__(self, other: Operand) -> Scalar:
        """The remainder with the divisor's sign, as in Python."""
        divisor = self.like(other)
        rest = self.fmod(divisor)
        differs = rest.compare("lt", 0) ^ divisor.compare("lt", 0)
        return (differs & rest.is_nonzero()).select(rest + divisor, rest)

    def __and__(self, other: Operand) -> Scalar:
        return self.apply("arith.andi", other)

    def __or__(self, other: Operand) -> Scalar:
        return self.apply("arith.ori", other)

    def __xor__(self, other: Operand) -> Scalar:
        return self.apply("arith.xori", other)

    def __invert__(self) -> Scalar:
        return self ^ -1

    def shift(self, other: Operand, is_left: bool) -> Scalar:
        """A count that is negative or too large shifts every bit out, as in NumPy and PyTorch."""
        count = self.like(other)
        fits = count.apply("arith.cmpi ult,", self.dtype.bits, dtype=BOOL)
        count = fits.select(count, self.dtype.bits - 1)
        shifted = self.apply("arith.shli" if is_left else f"arith.shr{self._kind}", count)
        return fits.select(shifted, 0) if is_left or self.dtype.is_unsigned else shifted

    def maximum(self, other: Operand) -> Scalar:
        """A NaN wins."""
        return self.apply(f"arith.max{'imumf' if self.dtype.is_float else self._kind}", other)

    def minimum(self, other: Operand) -> Scalar:
        return self.apply(f"arith.min{'imumf' if self.dtype.is_float else self._kind}", other)

    def compare(self, relation: str, other: Operand) -> Scalar:
        """By "eq", "ne", "lt", "le", "gt" or "ge". Only "ne" holds for a NaN."""
        if self.dtype.is_complex:
            operation = {"eq": "complex.eq", "ne": "complex.neq"}[relation]
        elif self.dtype.is_float:
            operation = f"arith.cmpf {'u' if relation == 'ne' else 'o'}{relation},"
        else:
            operation = f"arith.cmpi {'' if relation in ('eq', 'ne') else self._kind[0]}{relation},"
        return self.apply(operation, other, dtype=BOOL)

    def is_below(self, size: Operand) -> Scalar:
        """Whether this integer is from 0 to `size` - 1."""
        return self.apply("arith.cmpi ult,", size, dtype=BOOL)

    def sign(self) -> Scalar:
        """Zeros and NaNs stay as they are."""
        negative = self.compare("lt", 0).select(self.like(-1), self)
        return self.compare("gt", 0).select(self.like(1), negative)

    def require(self, message: str) -> None:
        """Fails the call unless this holds. `message` has no quotes."""
        self.writer.lines.append(f'cf.assert {self.name}, "{message}"')

    def fma(self, factor: Operand, term: Operand) -> Scalar:
        """`self * factor + term`. Floats are rounded once; a product and a sum never are."""
        if self.dtype.is_float and not (isinstance(term, Scalar) and term.dtype.is_complex):
            return self.apply("math.fma", factor, term)
        product = self * factor
        return (product.to(term.dtype) if isinstance(term, Scalar) else product) + term

    def __neg__(self) -> Scalar:
        if self.dtype.is_complex:
            return self.apply("complex.neg")
        return self.apply("arith.negf") if self.dtype.is_float else self.zero() - self

    def __abs__(self) -> Scalar:
        if self.dtype.is_complex:
            return self.apply("complex.abs", dtype=PARTS[self.dtype])
        if self.dtype.is_float:
            return self.apply("math.absf")
        return self if self.dtype.is_unsigned else self.maximum(-self)

    def is_nonzero(self) -> Scalar:
        return self if self.dtype == BOOL else self.compare("ne", 0)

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
        """As NumPy's `astype`, but a float beyond the integers' range saturates."""
        if dtype == self.dtype:
            return self
        if dtype == BOOL:
            return self.is_nonzero()
        if self.dtype.is_complex:
            real, imaginary = self.parts()
            if not dtype.is_complex:
                return real.to(dtype)
            return real.to(PARTS[dtype]).with_imaginary(imaginary.to(PARTS[dtype]))
        if dtype.is_complex:
            real = self.to(PARTS[dtype])
            return real.with_imaginary(real.zero())
        if INDEX in (self.dtype, dtype):
            if self.dtype == INDEX:
                return self.apply_cast("index_cast", INT64).to(dtype)
            return self.to(INT64).apply_cast("index_cast", INDEX)
        is_wider = dtype.bits > self.dtype.bits or self.dtype == BOOL
        if self.dtype.is_float and dtype.is_float:
            if dtype.bits == self.dtype.bits:
                return self.to(FLOAT32).to(dtype)
            return self.apply_cast("extf" if is_wider else "truncf", dtype)
        if self.dtype.is_float:
            # Processors convert to a wide integer, so that -1.0 becomes 255 in a uint8.
            if dtype.bits < 32 or dtype.is_unsigned:
                return self.to(INT64).to(dtype)
            return self.apply_cast("fptosi", dtype)
        if dtype.is_float:
            return self.apply_cast(f"{self._kind}tofp", dtype)
        if dtype.mlir == self.dtype.mlir:
            return Scalar(self.writer, self.name, dtype)
        return self.apply_cast(f"ext{self._kind}" if is_wider else "trunci", dtype)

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
    "relu": lambda x: x.maximum(0),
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
