"""PyTorch's decompositions, which lead from ATen through Core ATen to the primitives."""

from collections.abc import Callable
from typing import Any

import torch
from torch._decomp import decomposition_table

aten = torch.ops.aten


def _refuse(*_: Any, **__: Any) -> Any:
    return NotImplemented


_FOR_ONE = {"norm": torch.linalg.vector_norm, "copy": aten.copy, "zero": torch.zeros_like}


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
    # Dynamo writes this op of Inductor's for `addcmul` with a tensor as its factor.
    if name == "fma":
        return lambda x, y, z: x * y + z
    if name.startswith("_foreach_"):
        return _for_each(name.removeprefix("_foreach_"))
    found: Callable[..., Any] = decomposition_table.get(target, target.decompose)
    return found
