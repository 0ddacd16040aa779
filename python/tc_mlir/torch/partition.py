"""Cuts a graph into regions and PyTorch's nodes, in one pass over it.

A region grows until one of its nodes would need a node of PyTorch's that needs the region. Each of
PyTorch's nodes runs before the open region if it can, and otherwise after it.

    a = x @ w           region 0
    r = rand_like(x)    before it
    s = sort(a)         after it
    b = a * r           region 0
    c = s[0] + b        region 1

A view belongs to no region. Each region that reads it has a copy of it, and PyTorch makes it for
all other users, so that it shares the memory of its base as in eager mode.
"""

from dataclasses import dataclass, field
from typing import Any

import torch

from .liveness import MemoryBudget
from .selection import Selection, get_place
from .traced import get_base, is_tensor, is_update, is_view


@dataclass
class Part:
    """The nodes of a region, other than views."""

    nodes: list[Any] = field(default_factory=list)


def _is_ordered(node: Any) -> bool:
    """Whether `node` may draw random numbers or have another effect, as any op outside ATen may."""
    if isinstance(node.target, torch._ops.OpOverload):
        return (
            node.target.namespace not in ("aten", "prims", "tc")
            or torch.Tag.nondeterministic_seeded in node.target.tags
        )
    return isinstance(node.target, torch._ops.HigherOrderOperator)


def _is_mutating(node: Any) -> bool:
    return isinstance(node.target, torch._ops.OpOverload) and node.target._schema.is_mutable


class _Scheduler:
    def __init__(self, selection: Selection) -> None:
        self.selection = selection
        self.schedule: list[Any] = []
        self._open()

    def _open(self) -> None:
        self.part = Part()
        self._after: list[Any] = []
        """PyTorch's nodes that wait for the region."""
        self._late: set[Any] = set()
        """Those and the region's own."""
        self._blocked: set[Any] = set()
        """Those of `_after` that the region cannot use: all but the views that it can copy."""
        self._read_inside: set[Any] = set()
        self._read_after: set[Any] = set()
        """The bases that the region reads, and those that `_after` reads."""
        self._has_late_effect = False

    def close(self) -> None:
        self.schedule += [*([self.part] if self.part.nodes else []), *self._after]
        self._open()

    def take(self, node: Any) -> None:
        """A node with several results comes with their `getitem`s."""
        nodes = self.part.nodes
        if (
            self._blocked.intersection(self.selection.get_needs(node))
            or (is_update(node) and node.args[0] in self._read_after)
            or (nodes and get_place(node) != get_place(nodes[0]))
        ):
            self.close()
        added = [node] if is_tensor(node) else [node, *node.users]
        self.part.nodes += added
        self._late.update(added)
        self._read_inside.update(map(get_base, node.all_input_nodes))

    def leave(self, node: Any) -> None:
        operands, is_ordered = node.all_input_nodes, _is_ordered(node)
        # An update of an input is the last use of the old value. Other mutations may not be.
        if _is_mutating(node) and not (is_update(node) or node in self.selection.updates):
            self.close()
        is_late = (
            self._late.intersection(operands)
            or (is_ordered and self._has_late_effect)
            or (_is_mutating(node) and operands[0] in self._read_inside | self._read_after)
        )
        if not is_late:
            self.schedule.append(node)
            return
        self._after.append(node)
        self._late.add(node)
        self._has_late_effect |= is_ordered
        is_copied = node in self.selection.taken
        if not is_copied or self._blocked.intersection(self.selection.get_needs(node)):
            self._blocked.add(node)
        if not is_view(node):
            self._read_after.update(map(get_base, operands))


def partition(graph: Any, selection: Selection, budget: MemoryBudget | None) -> list[Any]:
    """The Parts and the other nodes, in the order in which they run."""
    scheduler = _Scheduler(selection)
    for node in graph.nodes:
        if node.op == "output":
            scheduler.close()
        if node not in selection.taken or is_view(node):
            scheduler.leave(node)
        elif selection.taken[node]:
            if budget and budget.wants_cut(scheduler.part.nodes, node):
                scheduler.close()
            scheduler.take(node)
    return scheduler.schedule
