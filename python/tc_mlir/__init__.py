"""Matrix products, convolutions and FFTs on NVIDIA Tensor Cores.

The ops take NumPy arrays, or anything with DLPack, and return arrays of the same kind.
"""

from . import fft
from ._compile import Compiled, compile
from ._conv import conv
from ._errors import CompileError, DeviceError, EmulatorWarning, Error
from ._frameworks import register_torch_ops
from ._kernels import CacheInfo, cache_clear, cache_info
from ._matmul import matmul

__all__ = [
    "CacheInfo",
    "CompileError",
    "Compiled",
    "DeviceError",
    "EmulatorWarning",
    "Error",
    "cache_clear",
    "cache_info",
    "compile",
    "conv",
    "fft",
    "matmul",
]

register_torch_ops()
