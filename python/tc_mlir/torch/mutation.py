"""Updates of a graph's inputs.

AOTAutograd makes each one a pure op, and ends the graph with a `copy_` of its result to the input.
"""

from typing import Any

import torch

from .expansion import get_operands
from .selection import Selection
from .traced import example, get_base, get_readers, is_update, is_view


def hoist_updates(graph: Any) -> None:
    """Moves each `copy_` up to where the old value is last needed, and has later nodes read it.

    It then is in the program that computes the new value, which so needs no memory of its own.
    """
    places = {node: place for place, node in enumerate(graph.nodes)}
    updates = list(filter(is_update, graph.nodes))
    for update in updates:
        old, new = update.args[:2]
        last = max((new, *(x for x in get_readers(old) if x is not update)), key=places.__getitem__)
        if last.op != "call_function" or places[last] >= places[update] or is_update(last):
            continue
        last.append(update)
        places[update] = places[last]
        is_new = new.op == "call_function" and not is_view(new)
        if is_new and _describe(old) == _describe(new) and not _escapes(new, update):
            for user in list(new.users):
                if places[user] > places[update]:
                    user.replace_input_with(new, update)


def _describe(node: Any) -> str:
    x = example(node)
    return str((x.dtype, x.device, x.shape, x.stride(), x.storage_offset()))


def _escapes(new: Any, update: Any) -> bool:
    """Whether the caller gets `new`, which then must not share memory with an input."""
    return any(x.op == "output" or (is_update(x) and x is not update) for x in get_readers(new))


def update_in_place(graph: Any, selection: Selection) -> None:
    """Lets PyTorch write straight to the input, where it computes the new value from the old."""
    for update in list(filter(is_update, graph.nodes)):
        old, new = update.args[:2]
        if new not in selection.reasons or new.next is not update or len(new.users) > 1:
            continue
        packet = getattr(
            getattr(torch.ops, new.target.namespace), f"{new.target.overloadpacket.__name__}_", None
        )
        target = getattr(packet, new.target._overloadname, None)
        bases = list(map(get_base, get_operands(new)))
        is_only_first = new.args[:1] == (old,) and bases.count(old) == 1
        is_alike = _describe(old) == _describe(new)
        if target and is_only_first and is_alike and _takes_same_arguments(target, new.target):
            new.target = target
            update.replace_all_uses_with(new)
            graph.erase_node(update)
            selection.taken.pop(update, None)
            selection.reasons.pop(update, None)
            selection.updates.add(new)


def _takes_same_arguments(*targets: Any) -> bool:
    first, second = ([each.name for each in x._schema.arguments] for x in targets)
    return first == second and torch.Tag.inplace_view not in targets[0].tags
