"""Element types, as the frameworks, MLIR and DLPack name them."""

from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class DType:
    name: str
    mlir: str
    """MLIR's integers have no sign, so two types may share it."""
    code: int
    bits: int

    def __str__(self) -> str:
        return self.name

    @property
    def itemsize(self) -> int:
        return self.bits // 8

    @property
    def is_complex(self) -> bool:
        return self.name.startswith("complex")

    @property
    def is_float(self) -> bool:
        return "float" in self.name

    @property
    def is_unsigned(self) -> bool:
        return self.name.startswith(("uint", "bool"))

    def to_numpy(self) -> np.dtype[Any]:
        if hasattr(np, self.name):
            return np.dtype(self.name)
        try:
            import ml_dtypes

            kind: type[np.generic] = getattr(ml_dtypes, self.name)
            return np.dtype(kind)
        except (ImportError, AttributeError):
            raise TypeError(f"NumPy needs a recent ml_dtypes package for {self}") from None


BOOL = DType("bool", "i1", 6, 8)
INT8 = DType("int8", "i8", 0, 8)
INT32 = DType("int32", "i32", 0, 32)
INT64 = DType("int64", "i64", 0, 64)
FLOAT8_E4M3 = DType("float8_e4m3fn", "f8E4M3FN", 10, 8)
FLOAT8_E5M2 = DType("float8_e5m2", "f8E5M2", 12, 8)
FLOAT16 = DType("float16", "f16", 2, 16)
BFLOAT16 = DType("bfloat16", "bf16", 4, 16)
FLOAT32 = DType("float32", "f32", 2, 32)
FLOAT64 = DType("float64", "f64", 2, 64)
COMPLEX32 = DType("complex32", "complex<f16>", 5, 32)
COMPLEX64 = DType("complex64", "complex<f32>", 5, 64)
COMPLEX128 = DType("complex128", "complex<f64>", 5, 128)
INDEX = DType("index", "index", 0, 64)
"""Of positions and sizes within a program. No array has it."""

FLOAT8 = (FLOAT8_E4M3, FLOAT8_E5M2)
FLOATS = (FLOAT16, BFLOAT16, FLOAT32, FLOAT64)
PARTS = {COMPLEX32: FLOAT16, COMPLEX64: FLOAT32, COMPLEX128: FLOAT64}
COMPLEX_OF = {part: whole for whole, part in PARTS.items()}

ALL = (
    *(BOOL, INT8, INT32, INT64, *FLOAT8, *FLOATS, *PARTS),
    DType("int16", "i16", 0, 16),
    *(DType(f"uint{bits}", f"i{bits}", 1, bits) for bits in (8, 16, 32, 64)),
)
_BY_NAME = {dtype.name: dtype for dtype in ALL}
_BY_CODE = {(dtype.code, dtype.bits, 1): dtype for dtype in ALL}
BY_MLIR = {dtype.mlir: dtype for dtype in ALL if not dtype.name.startswith("uint")}


def from_dlpack(code_bits_lanes: tuple[int, int, int]) -> DType:
    if code_bits_lanes not in _BY_CODE:
        raise TypeError(f"TC has no type for DLPack's (code, bits, lanes) = {code_bits_lanes}")
    return _BY_CODE[code_bits_lanes]


def to_dtype(spelling: Any) -> DType:
    """From a name, or from a dtype of NumPy, PyTorch, CuPy or JAX."""
    name = str(spelling).removeprefix("torch.")
    if name not in _BY_NAME:
        name = np.dtype(spelling).name
    if name not in _BY_NAME:
        raise TypeError(f"TC has no type for {name}; cast to float32 or float64")
    return _BY_NAME[name]


def require(what: str, dtype: DType, allowed: tuple[DType, ...], cast: DType) -> None:
    if dtype not in allowed:
        names = ", ".join(map(str, allowed))
        loses_part = dtype.is_complex and not cast.is_complex
        advice = "pass its real and imaginary parts apart" if loses_part else f"cast it to {cast}"
        raise TypeError(f"{what} is {dtype}, but must be one of {names}; {advice}")


def accumulator(dtype: DType) -> DType:
    """The type in which accumulators and formulas of `dtype` are computed."""
    if dtype.is_complex:
        return COMPLEX_OF[accumulator(PARTS[dtype])]
    if dtype.is_float:
        return FLOAT64 if dtype == FLOAT64 else FLOAT32
    return INT32


def default_result(operand: DType) -> DType:
    """The result's type for a GEMM of `operand`, unless the call names another."""
    return operand if operand in FLOATS or operand.is_complex else accumulator(operand)
