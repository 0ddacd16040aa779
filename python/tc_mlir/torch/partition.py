"""Cuts the regions out of a graph, and leaves what the other nodes can observe as it was.

A region runs at one point of the graph, and each of its results is new memory on one device.
So the nodes that draw random numbers are tied in their order, no view is a region's result, and
each device gets regions of its own.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch.fx.passes.infra.partitioner import CapabilityBasedPartitioner
from torch.fx.passes.operator_support import create_op_support

from . import nodes
from .traced import example

_PREDECESSOR = "tc_predecessor"
"""A keyword that no op takes. It makes an order into an edge, which PyTorch's passes respect."""


def cut_regions(module: Any) -> None:
    """Moves each region into a submodule whose name starts with "tc_"."""
    _share_reshapes(module.graph)
    anchors = filter(nodes.is_anchor, module.graph.nodes)
    with _keeping_order(module):
        for index, device in enumerate(dict.fromkeys(example(node).device for node in anchors)):
            _cut(module, _choose(module.graph, device), f"tc_{index}_")


def _share_reshapes(graph: Any) -> None:
    """Each linear layer flattens its input anew, which would hide that Q, K and V share it."""
    firsts: dict[tuple[Any, ...], Any] = {}
    for anchor in list(filter(nodes.is_anchor, graph.nodes)):
        for view in (node for node in anchor.all_input_nodes if node.target in nodes.RESHAPES):
            first = firsts.setdefault((view.target, view.args[0], str(example(view).shape)), view)
            anchor.replace_input_with(view, first)
            if not view.users:
                graph.erase_node(view)


def _cut(module: Any, chosen: set[Any], prefix: str) -> None:
    support = create_op_support(lambda _, node: node in chosen)
    partitioner = CapabilityBasedPartitioner(module, support, allows_single_node_partition=True)
    parts = [p for p in partitioner.propose_partitions() if any(map(nodes.is_anchor, p.nodes))]
    for part in parts:
        _move_views_out(module.graph, part)
    partitioner.fuse_partitions(parts, prefix=prefix)


def _choose(graph: Any, device: Any) -> set[Any]:
    """The anchors on `device`, and whatever elementwise nodes connect to them."""
    chosen = {n for n in graph.nodes if nodes.is_anchor(n) and example(n).device == device}
    pending = list(chosen)
    while pending:
        node = pending.pop()
        # PyTorch's own views cost nothing, so a reshape is taken only to reach what follows it.
        reached = [
            *filter(nodes.is_elementwise, (*node.all_input_nodes, *node.users)),
            *(user for user in node.users if _leads_on(user)),
        ]
        pending += [other for other in reached if other not in chosen]
        chosen.update(reached)
    return chosen


def _leads_on(node: Any) -> bool:
    return nodes.is_reshape(node) and any(
        nodes.is_elementwise(user) or nodes.is_anchor(user) or _leads_on(user)
        for user in node.users
    )


def _move_views_out(graph: Any, part: Any) -> None:
    """Has PyTorch make the views that others use, so that they share the memory of their base."""
    views = [node for node in part.nodes if node.target in nodes.RESHAPES]
    # From the last one, whose twin is then an outside user of the view before it.
    for view in sorted(views, reverse=True):
        outside = [user for user in view.users if user not in part.nodes]
        if outside:
            with graph.inserting_after(view):
                twin = graph.node_copy(view)
            for user in outside:
                user.replace_input_with(view, twin)
        if not view.users:
            part.remove_node(view)
            graph.erase_node(view)


def _is_ordered(node: Any) -> bool:
    """Whether `node` may draw random numbers or have another effect, as any op outside ATen may."""
    if isinstance(node.target, torch._ops.OpOverload):
        return (
            node.target.namespace not in ("aten", "prims", "tc")
            or torch.Tag.nondeterministic_seeded in node.target.tags
            or node.target._schema.is_mutable
        )
    return isinstance(node.target, torch._ops.HigherOrderOperator)


@contextmanager
def _keeping_order(module: Any) -> Iterator[None]:
    def get_ordered() -> Iterable[Any]:
        return filter(_is_ordered, module.graph.nodes)

    previous = None
    for node in get_ordered():
        node.update_kwarg(_PREDECESSOR, previous)
        previous = node
    yield
    # The partitioner has made a new graph.
    for node in get_ordered():
        node.kwargs = {key: value for key, value in node.kwargs.items() if key != _PREDECESSOR}
