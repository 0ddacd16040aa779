"""Where a backward pass is cut into regions, so that it frees saved activations on its way.

A region holds all its inputs until it ends, and has all its results from its start.
"""

from collections.abc import Sequence
from itertools import accumulate
from math import prod
from typing import Any

import torch

from .traced import example, get_base, get_hint, is_view

SLACK = 0.03
"""Of eager mode's peak, what a region may hold beyond that peak."""

_KERNELS = {"aten::mm", "aten::bmm", "aten::addmm", "aten::convolution", "tc::attention_backward"}
"""A cut before one of these costs no fusion."""


def _count_bytes(node: Any) -> int:
    x = example(node)
    # Whatever the caller keeps is no concern of the graph's.
    if not isinstance(x, torch.Tensor) or is_view(node) or node.name.startswith("primals"):
        return 0
    return int(prod(map(get_hint, x.shape)) * x.element_size())


class MemoryBudget:
    def __init__(self, graph: Any) -> None:
        nodes = list(graph.nodes)
        self._places = {node: place for place, node in enumerate(nodes)}
        last_uses = dict(self._places)
        for node in nodes:
            last_uses.update(dict.fromkeys(map(get_base, node.all_input_nodes), self._places[node]))
        freed = [0] * len(nodes)
        for node in nodes:
            freed[last_uses[node]] += _count_bytes(node)
        # Each has the bytes so far, before the node at that place.
        self._made = [0, *accumulate(map(_count_bytes, nodes))]
        self._freed = [0, *accumulate(freed)]
        peak = max(made - freed for made, freed in zip(self._made[1:], self._freed, strict=False))
        self._limit = peak * (1 + SLACK)

    def wants_cut(self, region: Sequence[Any], node: Any) -> bool:
        """Whether `region` had better end before `node`."""
        if not region or node.target.name() not in _KERNELS:
            return False
        # At worst nothing is freed while it runs.
        start, end = self._places[region[0]], self._places[node] + 1
        return self._made[end] - self._freed[start] > self._limit
