"""Regions whose calls are replayed from CUDA graphs."""

from collections.abc import Container
from typing import Any

from torch._guards import TracingContext

from .._replay import Replaying
from .region import Boundary, Region
from .selection import Selection
from .traced import get_base


def name_static_nodes(graph: Any) -> set[str]:
    """The parameters, buffers and `mark_static_address` tensors of a forward graph, with views.

    Those that it saves keep their names in the backward graph.
    """
    placeholders = [node for node in graph.nodes if node.op == "placeholder"]
    metadata: Any = TracingContext.get().fw_metadata
    places = set(metadata.static_input_indices)
    static = {node for place, node in enumerate(placeholders) if place in places}
    return {node.name for node in graph.nodes if get_base(node) in static}


class ReplayedRegion(Region, Replaying):
    def __init__(self, static: Container[str], boundary: Boundary, selection: Selection) -> None:
        super().__init__(boundary, selection)
        self.static_inputs = {
            place for place, node in enumerate(boundary.tensors) if get_base(node).name in static
        }
