"""Builds the kernels in cutlass/ with nvcc, and launches their PTX."""

import ctypes
import functools
import re
from ctypes import c_float, c_int, c_uint, c_uint64, c_void_p
from pathlib import Path

from support import nvcc

MULTIPROCESSOR_COUNT = 16
SOURCES = Path(__file__).parent / "cutlass"


class Problem(ctypes.Structure):
    _fields_ = (
        *((name, c_int) for name in ("m", "n", "k", "batch", "sm_count")),
        *((name, c_float) for name in ("alpha", "beta")),
        *((name, c_uint64) for name in "abcd"),
        ("encode_tiled", c_void_p),
    )


class ConvProblem(ctypes.Structure):
    _fields_ = (
        *((name, c_int * 5) for name in ("image", "filter")),
        *((name, c_int * 3) for name in ("before", "after", "strides", "dilations")),
        *((name, c_uint64) for name in "abd"),
        *((name, c_void_p) for name in ("encode_tiled", "encode_im2col")),
    )


class Launch(ctypes.Structure):
    _fields_ = (
        *((name, c_uint * 3) for name in ("grid", "block", "cluster")),
        ("shared_bytes", c_uint),
        ("params", ctypes.c_ubyte * 4096),
    )


@functools.cache
def build(source, arch):
    """The PTX and the host library of one source file, cached in the build folder."""
    flags = [
        "-std=c++17",
        "-shared",
        "-DNDEBUG",
        "-DCUTLASS_ENABLE_GDC_FOR_SM90",
        f"-DKERNEL_ARCH={arch.rstrip('a')}",
        "--expt-relaxed-constexpr",
        "-Xcompiler=-fPIC",
        f"-gencode=arch=compute_{arch},code=compute_{arch}",
    ]
    folder = nvcc.compile_once(SOURCES / source, arch, flags, "host.so")
    return (folder / "kernels.ptx").read_text(), ctypes.CDLL(str(folder / "host.so"))


class Kernel:
    """One kernel of a source file. `ptx` is its entry alone, for feature checks."""

    def __init__(self, source, arch, name):
        self.name = name
        self.module, host = build(source, arch)
        entries = re.split(r"\.entry ", self.module)
        (self.ptx,) = (entry for entry in entries if entry.startswith(name + "("))
        self.describe = getattr(host, name + "Launch")
        self.describe.restype = ctypes.c_bool

    def launch(self, device, problem):
        launch = Launch()
        assert self.describe(ctypes.byref(problem), ctypes.byref(launch))
        cluster = tuple(launch.cluster)
        device.launch(
            device.load(self.module, self.name),
            [bytes(launch.params)],
            grid=tuple(launch.grid),
            block=tuple(launch.block),
            cluster=None if cluster == (1, 1, 1) else cluster,
            shared_bytes=launch.shared_bytes,
            pdl="griddepcontrol.wait" in self.ptx,
        )


class Gemm(Kernel):
    def run(self, device, size, buffers, *, alpha, beta, batch=1):
        sm_count = device.query("cuDeviceGetAttribute", MULTIPROCESSOR_COUNT, 0)
        encode = ctypes.cast(device.library.cuTensorMapEncodeTiled, c_void_p)
        addresses = [buffer.address for buffer in buffers]
        problem = Problem(*size, batch, sm_count, alpha, beta, *addresses, encode)
        self.launch(device, problem)


class Convolution(Kernel):
    def run(self, device, buffers, *window):
        """`window` is the padding before and after, the strides and the dilations."""
        encoders = (device.library.cuTensorMapEncodeTiled, device.library.cuTensorMapEncodeIm2col)
        problem = ConvProblem(
            *(tuple(buffer.shape) for buffer in buffers[:2]),
            *window,
            *(buffer.address for buffer in buffers),
            *(ctypes.cast(encode, c_void_p) for encode in encoders),
        )
        self.launch(device, problem)
