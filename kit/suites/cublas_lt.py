"""cuBLASLt's GEMM of int8, with the algorithm that its heuristic chooses for a workspace.

PyTorch's `_int_mm` gives cuBLASLt neither an algorithm nor a workspace, so it is a peer apart.
"""

import ctypes
from collections.abc import Sequence
from ctypes import byref, c_int, c_int64, c_size_t, c_uint64, c_void_p
from functools import cache

import torch

# From cublasLt.h and the headers that it includes.
INT8, INT32, COMPUTE_INT32 = 3, 10, 72
TRANSPOSE_A, TRANSPOSED, MOST_WORKSPACE = 3, 1, 1
HeuristicResult = c_uint64 * 12
"""It begins with its algorithm."""

WORKSPACE_BYTES = 32 * 2**20


@cache
def library() -> ctypes.CDLL:
    """The one that PyTorch has loaded."""
    return ctypes.CDLL(f"libcublasLt.so.{torch.version.cuda.partition('.')[0]}")


def call(name: str, *arguments: object) -> None:
    if status := getattr(library(), f"cublasLt{name}")(*arguments):
        raise RuntimeError(f"cublasLt{name} failed with status {status}")


def create(kind: str, *arguments: object) -> c_void_p:
    """An object that stays until the process ends."""
    handle = c_void_p()
    call(f"{kind}Create", byref(handle), *arguments)
    return handle


def set_attribute(kind: str, handle: c_void_p, attribute: int, value: c_int | c_uint64) -> None:
    call(f"{kind}SetAttribute", handle, attribute, byref(value), c_size_t(ctypes.sizeof(value)))


class Int8Gemm:
    """D = A·Bᵀ in row-major order, which in cuBLAS's column-major order is Dᵀ = (Bᵀ)ᵀ·Aᵀ."""

    def __init__(self, m: int, n: int, k: int, device: str = "cuda") -> None:
        self.workspace = torch.empty(WORKSPACE_BYTES, dtype=torch.uint8, device=device)
        self.handle, self.operation = create(""), create("MatmulDesc", COMPUTE_INT32, INT32)
        set_attribute("MatmulDesc", self.operation, TRANSPOSE_A, c_int(TRANSPOSED))
        self.b, self.a, self.d = (
            create("MatrixLayout", element, c_uint64(rows), c_uint64(columns), c_int64(rows))
            for element, rows, columns in [(INT8, k, n), (INT8, k, m), (INT32, n, m)]
        )
        preference = create("MatmulPreference")
        set_attribute("MatmulPreference", preference, MOST_WORKSPACE, c_uint64(WORKSPACE_BYTES))
        self.choice, found = HeuristicResult(), c_int()
        problem = (self.handle, self.operation, self.b, self.a, self.d, self.d)
        call("MatmulAlgoGetHeuristic", *problem, preference, 1, self.choice, byref(found))
        if not found.value:
            raise RuntimeError("cuBLASLt has no algorithm for this GEMM")

    def __call__(self, arguments: Sequence[torch.Tensor], result: torch.Tensor) -> torch.Tensor:
        a, b, d, workspace = (c_void_p(x.data_ptr()) for x in (*arguments, result, self.workspace))
        gemm = (byref(c_int(1)), b, self.b, a, self.a, byref(c_int(0)), d, self.d, d, self.d)
        stream = c_void_p(torch.cuda.current_stream().cuda_stream)
        means = (self.choice, workspace, c_size_t(WORKSPACE_BYTES), stream)
        call("Matmul", self.handle, self.operation, *gemm, *means)
        return result
