"""Makes `scaled_dot_product_attention` trace as TC's attention.

It is a composite op, which picks one of PyTorch's kernels before AOTAutograd sees a node. Those
kernels differ in their conventions, and one of them stores the scores. So the op's decomposition is
replaced while a graph is traced. That is after autocast, and reaches the calls within
`multi_head_attention_forward` too. Eager calls never consult that table.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch._subclasses.functional_tensor import FunctionalTensor
from torch.fx.experimental.proxy_tensor import disable_proxy_modes_tracing
from torch.utils._python_dispatch import is_traceable_wrapper_subclass

from .._attention import DTYPES, MAX_HEAD_SIZE
from .._capi import get_device
from . import traced
from .attention import needs_lse

_SDPA = torch.ops.aten.scaled_dot_product_attention.default
_COMPOSITE = torch._C.DispatchKey.CompositeImplicitAutograd


@contextmanager
def taking_attention(leave: Callable[[str], None]) -> Iterator[None]:
    """`leave` gets the reason for each call that stays PyTorch's."""

    def decompose(*arguments: Any, **keywords: Any) -> Any:
        def in_pytorch() -> Any:
            return _SDPA._op_dk(_COMPOSITE, *arguments, **keywords)

        if reason := _find_obstacle(*arguments, **keywords):
            leave(f"scaled_dot_product_attention is left to PyTorch, as {reason}")
            return in_pytorch()
        # A view whose base was updated is made anew at its next use, which must be traced.
        for x in (*arguments, *keywords.values()):
            if isinstance(x, FunctionalTensor):
                torch._sync(x)
        # The model's later views rely on the strides of PyTorch's own result.
        with disable_proxy_modes_tracing():
            order = traced.get_order(in_pytorch())
        return _attend(order, *arguments, **keywords)

    before = _SDPA.py_kernels.copy()
    _SDPA.py_kernels[_COMPOSITE] = decompose
    _SDPA._dispatch_cache.clear()
    try:
        yield
    finally:
        _SDPA.py_kernels.clear()
        _SDPA.py_kernels.update(before)
        _SDPA._dispatch_cache.clear()


def _find_obstacle(
    q: Any, k: Any, v: Any, mask: Any = None, dropout: float = 0, *_: Any, **keywords: Any
) -> str | None:
    tensors = [q, k, v] if mask is None else [q, k, v, mask]
    if any(x.is_nested or is_traceable_wrapper_subclass(x) for x in tensors):
        return "it has a tensor subclass"
    if (
        torch._C._functorch.peek_interpreter_stack() is not None
        or torch.autograd.forward_ad._current_level >= 0
    ):
        return "it is within a transform of torch.func, or forward-mode differentiation"
    if dropout:
        return "it has dropout"
    if mask is not None and mask.requires_grad and torch.is_grad_enabled():
        return "its mask needs a gradient"
    if q.device.type not in ("cpu", "cuda") or traced.DTYPES.get(q.dtype) not in DTYPES:
        return f"it is in {q.dtype} on {q.device.type}"
    if any(isinstance(size, int) and size == 0 for x in tensors for size in x.shape):
        return "it has an empty tensor"
    if max(q.shape[-1], v.shape[-1]) > MAX_HEAD_SIZE:
        return f"its head size is above {MAX_HEAD_SIZE}"
    if keywords.get("enable_gqa") and k.shape[-3] != v.shape[-3]:
        return "K and V have different numbers of heads"
    device = get_device(q.device.index if q.device.type == "cuda" else None)
    if not device.has_tensor_cores(traced.DTYPES[q.dtype].mlir):
        return f"the chip has no Tensor Cores for {q.dtype}"
    return None


def _attend(
    order: Sequence[int],
    q: Any,
    k: Any,
    v: Any,
    mask: Any = None,
    dropout: float = 0,
    is_causal: bool = False,
    *,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Any:
    """Brings any leading dimensions to a batch and heads. The result has `order` in memory."""
    rank = len(order)
    # Heads are static, so one leading dimension had better be the batch.
    added = [0, 1] if rank == 2 else [0 if enable_gqa else 1] if rank == 3 else []

    def lift(x: Any) -> Any:
        x = x[(None,) * (rank - x.dim())] if x.dim() < rank else x
        for dim in added:
            x = x.unsqueeze(dim)
        return x

    q, k, v = map(lift, (q, k, v))
    masks = [] if mask is None else [lift(mask)]
    kv_outer = torch.broadcast_shapes(k.shape[:-2], v.shape[:-2])
    others = [(*kv_outer[:-1], 1) if enable_gqa else kv_outer, *(x.shape[:-2] for x in masks)]
    *batch, heads = torch.broadcast_shapes(q.shape[:-2], *others)

    def flatten(x: Any, heads: Any) -> Any:
        shape = (*batch, heads, *x.shape[-2:])
        return (x if x.shape == shape else x.expand(shape)).flatten(0, -4)

    if masks:
        [mask] = masks
        mask = flatten(mask, mask.shape[-3]) if rank > 4 else mask
    kept = [dim for dim in range(4) if dim not in added]
    out, _ = torch.ops.tc.attention_forward(
        flatten(q, heads),
        flatten(k, kv_outer[-1]),
        flatten(v, kv_outer[-1]),
        mask if mask is None else mask.detach(),
        "upper_left" if is_causal else "none",
        scale,
        dim_order=[*added, *(kept[dim] for dim in order)] if rank <= 4 else [0, 1, 2, 3],
        with_lse=needs_lse(q, k, v),
    )
    return out.unflatten(0, batch) if rank > 4 else out.squeeze(added) if added else out
