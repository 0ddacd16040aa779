"""Matrix products, attention, convolutions and FFTs on NVIDIA Tensor Cores.

The ops take NumPy arrays, or anything with DLPack, and return arrays of the same kind.
"""

from . import fft
from ._attention import attention
from ._capi import synchronize
from ._compile import Compiled, compile
from ._conv import conv, conv_transpose
from ._errors import CompileError, DeviceError, EmulatorWarning, Error
from ._explain import Explanation, Launch, explain
from ._frameworks import register_torch_ops
from ._kernels import CacheInfo, cache_clear, cache_info, precompile, set_batch_invariant
from ._matmul import matmul
from ._tune import Trial, Tuned, tune

__all__ = [
    "CacheInfo",
    "CompileError",
    "Compiled",
    "DeviceError",
    "EmulatorWarning",
    "Error",
    "Explanation",
    "Launch",
    "Trial",
    "Tuned",
    "attention",
    "cache_clear",
    "cache_info",
    "compile",
    "conv",
    "conv_transpose",
    "explain",
    "fft",
    "matmul",
    "precompile",
    "set_batch_invariant",
    "synchronize",
    "tune",
]

register_torch_ops()
