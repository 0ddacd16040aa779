"""PyTorch's switches that let float32 operands be rounded to tf32.

Each kind of device has one for matmul and one for convolution. The old setters, such as
`allow_tf32`, write through to the new `fp32_precision`. But the old getters raise once a program
has used a new setter, so only the new ones are read.
"""

import os
from collections.abc import Callable

import torch


def find_switch(device_type: str, op: str) -> Callable[[], bool]:
    """Gives a function that tells whether eager mode may now use tf32 for "matmul" or "conv"."""
    is_on_gpu = device_type == "cuda"
    if is_on_gpu and os.environ.get("NVIDIA_TF32_OVERRIDE") == "0":
        # cuBLAS and cuDNN obey this, whatever PyTorch asks of them.
        return lambda: False
    # `torch.backends` calls the same function, but takes microseconds to reach it.
    get = getattr(torch._C, "_get_fp32_precision_getter", _get_before_2_9)
    if not is_on_gpu:
        # Whoever allows bf16 allows tf32, which has more bits.
        return lambda: get("mkldnn", op) in ("tf32", "bf16") and torch._C._get_mkldnn_enabled()
    if op == "matmul":
        return lambda: get("cuda", op) == "tf32"
    # Without cuDNN, PyTorch convolves by cuBLAS.
    return lambda: get("cuda", op if torch._C._get_cudnn_enabled() else "matmul") == "tf32"


def _get_before_2_9(backend: str, op: str) -> str:
    """The new getter, for a PyTorch that has only the old switches."""
    if op == "matmul":
        is_allowed = torch.get_float32_matmul_precision() != "highest"
    else:
        is_allowed = backend == "cuda" and torch.backends.cudnn.allow_tf32
    return "tf32" if is_allowed else "ieee"
