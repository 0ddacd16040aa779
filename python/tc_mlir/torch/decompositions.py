"""PyTorch's decompositions, which lead from ATen through Core ATen to the primitives."""

from collections.abc import Callable
from typing import Any

import torch
from torch._decomp import decomposition_table

aten = torch.ops.aten


def _refuse(*_: Any, **__: Any) -> Any:
    return NotImplemented


def _compare(name: str) -> Callable[[Any, Any], Any]:
    """Eager mode rounds a number to the tensor's 16 bits first, but its decomposition does not."""

    def decompose(x: Any, y: Any) -> Any:
        dtype = torch.result_type(x, y)
        if dtype in (torch.float16, torch.bfloat16):
            y = y if isinstance(y, torch.Tensor) else x.new_full((), y, dtype=dtype)
            x, y = x.to(dtype), y.to(dtype)
        return decomposition_table[getattr(aten, name).Tensor](x, y)

    return decompose


def _replication_pad_gradient(grad: Any, x: Any, widths: Any) -> Any:
    indices: list[Any] = []
    for before, dim in zip(widths[::2], reversed(range(x.dim())), strict=False):
        index = torch.arange(grad.shape[dim], device=x.device) - before
        indices.insert(0, index.clamp(0, x.shape[dim] - 1).view(-1, *[1] * len(indices)))
    indices = [None] * (x.dim() - len(indices)) + indices
    return aten._unsafe_index_put(torch.zeros_like(x), indices, grad, True)


def _adaptive_average_gradient(grad: Any, x: Any) -> Any:
    """Along each dimension, a pixel gathers from the few windows that may hold it."""
    grad = grad.to(torch.promote_types(grad.dtype, torch.float32))
    for dim in (-2, -1):
        pixels, windows = int(x.shape[dim]), int(grad.shape[dim])
        pixel, terms = torch.arange(pixels, device=x.device), []
        for later in range(1 if pixels % windows == 0 else -(-windows // pixels) + 1):
            window = pixel * windows // pixels + later
            start, end = window * pixels // windows, ((window + 1) * pixels - 1) // windows + 1
            holds, size = (
                each.view(-1, *[1] * (-1 - dim)) for each in (start <= pixel, end - start)
            )
            share = grad.index_select(dim, window.clamp(max=windows - 1)) / size
            terms.append(torch.where(holds, share, 0))
        grad = sum(terms[1:], terms[0])
    return grad


def _adaptive_max(x: Any, sizes: Any) -> Any:
    """PyTorch 2.11 lacks this decomposition."""
    taps, rests = zip(*map(divmod, map(int, x.shape[-2:]), sizes), strict=True)
    return NotImplemented if any(rests) else aten.max_pool2d_with_indices(x, taps)


def _adaptive_max_gradient(grad: Any, x: Any, winners: Any) -> Any:
    zeros = x.new_zeros(x.shape).flatten(-2)
    return zeros.scatter_add(-1, winners.flatten(-2), grad.flatten(-2)).view(x.shape)


_OWN: dict[str, Callable[..., Any]] = {
    **{name: _compare(name) for name in ("eq", "ne", "lt", "le", "gt", "ge")},
    **{f"replication_pad{rank}d_backward": _replication_pad_gradient for rank in (1, 2, 3)},
    "_adaptive_avg_pool2d_backward": _adaptive_average_gradient,
    "adaptive_max_pool2d": _adaptive_max,
    "adaptive_max_pool2d_backward": _adaptive_max_gradient,
    # Dynamo writes this op of Inductor's for `addcmul` with a tensor as its factor.
    "fma": lambda x, y, z: x * y + z,
}

_FOR_ONE = {
    "norm": lambda x, order=2, dtype=None: torch.linalg.vector_norm(x, order, dtype=dtype),
    "maximum": torch.clamp_min,
    "minimum": torch.clamp_max,
    "copy": aten.copy,
    "zero": torch.zeros_like,
}


def _for_each(name: str) -> Callable[..., Any]:
    """Optimisers on a GPU step all their tensors by such ops, which PyTorch does not decompose."""
    function: Any = _FOR_ONE.get(name) or getattr(torch, name, _refuse)

    def decompose(*arguments: Any, **keywords: Any) -> Any:
        count = max(len(x) for x in arguments if isinstance(x, list | tuple))
        columns = (x if isinstance(x, list | tuple) else [x] * count for x in arguments)
        rows = zip(*columns, strict=True)
        if name in ("addcmul", "addcdiv") and len(arguments) == 4:
            # A tensor here has a factor for each row, on the host.
            if isinstance(arguments[3], torch.Tensor):
                return NotImplemented
            return [function(*row[:3], value=row[3]) for row in rows]
        return [function(*row, **keywords) for row in rows]

    return _refuse if function is _refuse else decompose


def find_decomposition(target: Any) -> Callable[..., Any]:
    """The function may give NotImplemented."""
    name = target.overloadpacket.__name__
    # Attention that is left has one of PyTorch's fused kernels, whose decomposition stores scores.
    if target.namespace not in ("aten", "prims") or "attention" in name:
        return _refuse
    if name in _OWN:
        return _OWN[name]
    if name.startswith("_foreach_"):
        return _for_each(name.removeprefix("_foreach_"))
    found: Callable[..., Any] = decomposition_table.get(target, target.decompose)
    return found
