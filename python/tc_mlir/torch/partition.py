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

from .expansion import get_operands
from .liveness import MemoryBudget
from .mutation import is_update
from .selection import Selection, get_place
from .traced import get_base, is_view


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
        self._blocked: set[Any] = set()
        """The nodes after the region that it cannot compute for itself."""
        self._late: set[Any] = set()
        """All nodes that the region has, or that follow it."""
        self._read_early: set[Any] = set()
        self._read_late: set[Any] = set()
        """The bases that the region reads, and those that the nodes after it read."""
        self._has_late_effect = False

    def close(self) -> None:
        self.schedule += [*([self.part] if self.part.nodes else []), *self._after]
        self._open()

    def _get_needs(self, node: Any) -> list[Any]:
        """A region gets the symbols in its numbers, not the numbers themselves."""
        expansion, sources = self.selection.taken[node], self.selection.sources
        if not expansion:
            return list(node.all_input_nodes)
        return [*get_operands(node), *(sources[symbol][0] for symbol in expansion.symbols)]

    def take(self, node: Any) -> None:
        nodes = self.part.nodes
        if (
            self._blocked.intersection(self._get_needs(node))
            or (is_update(node) and node.args[0] in self._read_late)
            or (nodes and self.selection.taken[node] and get_place(node) != get_place(nodes[0]))
        ):
            self.close()
        self.part.nodes.append(node)
        self._late.add(node)
        self._read_early.update(map(get_base, node.all_input_nodes))

    def leave(self, node: Any) -> None:
        operands, is_ordered = node.all_input_nodes, _is_ordered(node)
        # An update of an input is the last use of the old value. Other mutations may not be.
        if _is_mutating(node) and not (is_update(node) or node in self.selection.updates):
            self.close()
        is_late = (
            self._late.intersection(operands)
            or (is_ordered and self._has_late_effect)
            or (_is_mutating(node) and operands[0] in self._read_early | self._read_late)
        )
        if not is_late:
            self.schedule.append(node)
            return
        self._after.append(node)
        self._late.add(node)
        self._has_late_effect |= is_ordered
        is_copied = node in self.selection.taken
        if not is_copied or self._blocked.intersection(self._get_needs(node)):
            self._blocked.add(node)
        if not is_view(node):
            self._read_late.update(map(get_base, operands))


def partition(graph: Any, selection: Selection, budget: MemoryBudget | None) -> list[Any]:
    """The Parts and the other nodes, in the order in which they run."""
    scheduler = _Scheduler(selection)
    for node in graph.nodes:
        if node.op == "output":
            scheduler.close()
        if node in selection.taken and not is_view(node):
            if budget and budget.wants_cut(scheduler.part.nodes, node):
                scheduler.close()
            scheduler.take(node)
        else:
            scheduler.leave(node)
    return scheduler.schedule
