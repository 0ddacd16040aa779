"""Which of PyTorch's tensors a kernel may read, and what is done to them first.

DLPack tells an address, a shape and strides. It silently drops all else that a tensor may mean,
and exports some tensors that have no memory at all.
"""

import sys
from collections.abc import Callable
from functools import cache
from typing import Any

Hook = Callable[[Any], Any]


@cache
def get_hooks() -> tuple[Hook, Hook]:
    """For inputs and for outputs. Each gives a tensor whose memory holds all that it means."""
    torch = sys.modules["torch"]
    forward_ad, plain_dispatch = torch.autograd.forward_ad, torch.Tensor.__torch_dispatch__

    # Every warm call runs this for each tensor, so it asks only what is cheap to ask.
    def read(tensor: Any) -> Any:
        if tensor.requires_grad and torch.is_grad_enabled():
            raise ValueError(
                "a tensor requires a gradient; use torch.ops.tc, torch.no_grad() or detach()"
            )
        if type(tensor).__torch_dispatch__ is not plain_dispatch:
            raise TypeError(
                f"a {type(tensor).__name__} has its own __torch_dispatch__, which TC would bypass; "
                "pass a plain tensor with its values"
            )
        if tensor.is_nested:
            raise TypeError("a tensor is nested; pass its parts, or pad them with to_padded_tensor")
        if tensor.is_quantized:
            raise TypeError("a tensor is quantized; pass x.dequantize() or x.int_repr()")
        try:
            # Not the tensor's own address, which is its offset if the storage's is null.
            has_memory = tensor.untyped_storage().data_ptr()
        except RuntimeError:
            has_memory = None
        if forward_ad._current_level >= 0 and forward_ad.unpack_dual(tensor).tangent is not None:
            raise TypeError("a dual tensor would lose its tangent; pass unpack_dual(x).primal")
        if not has_memory:
            return _give_memory(tensor, has_storage=has_memory is not None)
        if tensor.is_conj() or tensor.is_neg():
            return tensor.resolve_conj().resolve_neg()
        return tensor

    def write(tensor: Any) -> Any:
        if read(tensor) is not tensor:
            raise ValueError("out is a lazily conjugated or negated view, or lazily zero")
        torch.autograd.graph.increment_version(tensor)
        return tensor

    return read, write


def _give_memory(tensor: Any, has_storage: bool) -> Any:
    """For a tensor that has none. Only zeros can get some, and only an empty one needs none."""
    torch = sys.modules["torch"]
    if tensor.layout != torch.strided:
        raise TypeError(f"a tensor has the layout {tensor.layout}; pass x.to_dense()")
    if tensor.is_meta:
        raise TypeError("a tensor is on the meta device, which has no values; pass a real one")
    if tensor._is_zerotensor():
        # Autograd gives these for gradients that it knows to be zero.
        return torch.zeros(tensor.shape, dtype=tensor.dtype, device=tensor.device)
    if has_storage and tensor.numel() == 0:
        return tensor.resolve_conj().resolve_neg()
    raise TypeError(
        "a tensor has no memory, as within torch.func's transforms or after its storage is freed; "
        "pass one that holds its values"
    )
