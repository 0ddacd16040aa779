"""Decides for each node of a graph whether TC takes it."""

import operator
from dataclasses import dataclass, field
from typing import Any

import torch

from .._capi import Device, get_device
from .expansion import Expander, Expansion, get_operands
from .traced import AS_STRIDED, example, get_tensors, is_packed, is_update, is_view, is_writable

aten = torch.ops.aten

_TAKE_EMPTY = (
    *(aten.cat.default, aten.lift_fresh_copy.default),
    *(aten.native_batch_norm_backward.default, aten.cudnn_batch_norm_backward.default),
)
"""A KV cache starts as an empty tensor, and a batch norm saves one for what it does not need."""


@dataclass
class Selection:
    taken: dict[Any, Expansion | None] = field(default_factory=dict)
    """It has views too, and None for a `getitem` of a node that is taken."""
    reasons: dict[Any, str] = field(default_factory=dict)
    """For the ops that are left."""
    updates: set[Any] = field(default_factory=set)
    """Those of them that have been made to update an input in place."""
    sources: dict[Any, tuple[Any, int | None]] = field(default_factory=dict)
    """For each symbol, the first node that tells it, and as which dimension if that is a tensor."""

    def get_reads(self, node: Any) -> list[Any]:
        """The nodes whose elements a taken node reads."""
        expansion = self.taken[node]
        return expansion.get_reads(node) if expansion else [node.args[0]]

    def get_needs(self, node: Any) -> list[Any]:
        """Those and the nodes that tell its symbols. A region computes other numbers itself."""
        expansion = self.taken[node]
        symbols = expansion.symbols if expansion else ()
        return [*self.get_reads(node), *(self.sources[symbol][0] for symbol in symbols)]


def get_place(node: Any) -> Any:
    """PyTorch's device for the results of `node`."""
    return get_tensors(example(node))[0].device


def _get_device(place: Any) -> Device:
    return get_device(place.index if place.type == "cuda" else None)


def is_host_scalar(node: Any, place: Any) -> bool:
    """An op on a GPU may take such an operand."""
    x = example(node)
    return bool(x.device != place and x.is_cpu and not x.dim() and x.is_floating_point())


def _is_empty(node: Any) -> bool:
    return any(isinstance(size, int) and size == 0 for size in example(node).shape)


def _find_obstacle(node: Any, has_gpu: bool, has_as_strided: bool) -> str | None:
    """The flags are for the whole graph."""
    results = get_tensors(example(node))
    if not results:
        return "it gives no tensor"
    place, operands = results[0].device, get_operands(node)
    if place.type != ("cuda" if has_gpu else "cpu"):
        return f"it runs on {place}"
    if any(example(x).device != place and not is_host_scalar(x, place) for x in operands):
        return "it has tensors on two devices"
    if node.kwargs.get("pin_memory"):
        return "it pins memory"
    if is_update(node):
        return None if is_writable(results[0]) else "TC cannot write to such a view"
    if node.target._schema.is_mutable:
        return "it has an effect"
    # A scatter's result lies in a copy of its operand's whole memory, which tracing does not show.
    is_scatter = node.target in (aten.slice_scatter.default, aten.select_scatter.default)
    if has_as_strided and not is_view(node) and (is_scatter or not all(map(is_packed, results))):
        return "as_strided may rely on the gaps or the offset of its result"
    # An empty tensor leaves no work, only PyTorch's rules for the result.
    if node.target not in _TAKE_EMPTY and any(map(_is_empty, operands)):
        return "it has an empty tensor"
    return None


def select(graph: Any) -> Selection:
    selection, expander = Selection(), Expander(_get_device)
    has_gpu = any(x.is_cuda for node in graph.nodes for x in get_tensors(example(node)))
    has_as_strided = any(
        getattr(x.target, "overloadpacket", None) in AS_STRIDED for x in graph.nodes
    )
    for node in graph.nodes:
        if node.target is operator.getitem and node.args[0] in selection.taken:
            selection.taken[node] = None
        elif isinstance(node.target, torch._ops.OpOverload):
            obstacle = _find_obstacle(node, has_gpu, has_as_strided)
            found = obstacle or expander.expand(node, get_place(node))
            if isinstance(found, Expansion) and not _gives_all(found, node):
                found = "its decomposition gives other shapes"
            if isinstance(found, Expansion):
                selection.taken[node] = found
            elif not is_view(node) and get_tensors(example(node)):
                selection.reasons[node] = found

        value = example(node)
        is_dense = isinstance(value, torch.Tensor) and not value.is_nested
        for dim, number in enumerate(value.shape) if is_dense else [(None, value)]:
            if (symbol := expander.learn(number)) is not None:
                selection.sources[symbol] = node, dim
    return selection


def _gives_all(expansion: Expansion, node: Any) -> bool:
    """Whether it has each result that the graph uses."""
    if isinstance(example(node), torch.Tensor):
        return expansion.results[0] is not None
    return all(
        user.target is operator.getitem and (expansion.results[user.args[1]] or not user.users)
        for user in node.users
    )
