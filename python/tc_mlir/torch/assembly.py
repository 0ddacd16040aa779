"""Makes the function that runs a graph: calls of regions, and PyTorch's nodes between them."""

import operator
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, cast

import torch

from .partition import Part
from .region import Boundary, Region
from .report import Report
from .selection import Selection
from .traced import example, is_view

Runner = Callable[[list[Any]], Any]


def _find_boundaries(schedule: Sequence[Any], selection: Selection) -> list[Any]:
    """The schedule with a Boundary for each Part, and without the views that only regions need."""
    needed: set[Any] = set()
    kept: list[Any] = []
    for item in reversed(schedule):
        if isinstance(item, Part):
            boundary = Boundary.of(item.nodes, selection, needed.__contains__)
            if boundary.results or boundary.updates:
                kept.append(boundary)
                needed.update(boundary.tensors, boundary.scalars)
                needed.update(selection.sources[symbol][0] for symbol in boundary.symbols)
        elif item in needed or not (is_view(item) or _is_arithmetic(item)):
            kept.append(item)
            needed.update(item.all_input_nodes)
    return kept[::-1]


def _is_arithmetic(node: Any) -> bool:
    return isinstance(example(node), torch.SymInt) and node.op == "call_function"


def _is_op(node: Any) -> bool:
    return hasattr(node.target, "overloadpacket") and not is_view(node)


def assemble(
    module: Any,
    schedule: Sequence[Any],
    selection: Selection,
    report: Report,
    make_region: Callable[[Boundary, Selection], Region] = Region,
) -> Runner:
    """The function empties its list of arguments, so each is freed after its last use."""
    graph = torch.fx.Graph()
    arguments = graph.placeholder("arguments")
    placeholders = [node for node in module.graph.nodes if node.op == "placeholder"]
    new = {
        node: graph.call_function(operator.getitem, (arguments, place))
        for place, node in enumerate(placeholders)
    }
    graph.call_method("clear", (arguments,))

    def get_number(symbol: Any) -> Any:
        node, dim = selection.sources[symbol]
        return new[node] if dim is None else graph.call_method("size", (new[node], dim))

    for item in _find_boundaries(schedule, selection):
        if isinstance(item, Boundary):
            updated = (update.args[0] for update in item.updates)
            tensors = (tuple(map(new.get, x)) for x in (item.tensors, updated, item.scalars))
            numbers = tuple(map(get_number, item.symbols))
            returned = graph.call_function(make_region(item, selection).run, (*tensors, numbers))
            for place, node in enumerate((*item.updates, *item.results)):
                new[node] = graph.call_function(operator.getitem, (returned, place))
            report.taken.append([str(node.target) for node in item.body if _is_op(node)])
        elif item.op != "placeholder":
            new[item] = graph.node_copy(item, new.__getitem__)
            if item in selection.reasons:
                report.leave(str(item.target), selection.reasons[item])
    forward: Runner = torch.fx.GraphModule(module, graph).forward
    return forward


def make_boxed(run: Runner) -> Runner:
    """Tells AOTAutograd to pass its own list, and not its elements."""
    boxed: Any = partial(run)
    boxed._boxed_call = True
    return cast(Runner, boxed)
