"""What tracing recorded about the nodes of a graph: their sizes, symbols, strides and aliases.

Nothing here compares symbolic sizes, which would add guards or fail on data-dependent ones.
"""

import operator
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from .. import _dtypes as dtypes
from .._memory import CPU, Memory, Shape, dense_strides

aten = torch.ops.aten

DTYPES = {getattr(torch, dtype.name): dtype for dtype in dtypes.ALL}
"""Those of the nodes that TC takes."""

Size = Any
"""An int, or a SymPy formula of the graph's symbols."""

LARGE_SIZE = 4096
"""Stands in for a size that depends on data."""

AS_STRIDED = {aten.as_strided, aten.as_strided_copy, aten.as_strided_scatter}

_NEED_STRIDES = {
    *(aten.view, aten._unsafe_view, aten._reshape_alias, aten.view_as_complex, aten.sym_stride),
    *AS_STRIDED,
}
_UNTRACKED_VIEWS = {aten._unsafe_view, aten.unsafe_split, aten.unsafe_split_with_sizes}


def example(node: Any) -> Any:
    """The fake tensor, or the symbolic number, that tracing gave for `node`."""
    return node.meta.get("val") if isinstance(node, torch.fx.Node) else node


def is_tensor(node: Any) -> bool:
    return isinstance(example(node), torch.Tensor)


def get_size(number: Any) -> Size:
    """Of a Python number or a symbolic one."""
    if not isinstance(number, torch.SymInt | torch.SymFloat | torch.SymBool):
        return number
    formula = number.node.expr
    return int(formula) if formula.is_Integer else formula


def symbols(*sizes: Size) -> set[Any]:
    return {symbol for size in sizes for symbol in getattr(size, "free_symbols", ())}


def get_hint(size: Any) -> int:
    """What an int or a SymInt was in the call that was traced."""
    hint = size if isinstance(size, int) else size.node.hint
    return LARGE_SIZE if hint is None else int(hint)


def depends_on_data(tensor: Any) -> bool:
    """Whether tracing had no value for one of its sizes, which PyTorch calls unbacked."""
    return any(not isinstance(size, int) and size.node.hint is None for size in tensor.shape)


def _get_layout(tensor: Any) -> Memory:
    """The shape and the strides, with values for their symbols that show the order."""
    sizes = (*tensor.shape, *tensor.stride())
    symbolic = [size.node for size in sizes if not isinstance(size, int)]
    # A size of 0 or 1 would give two dimensions the same stride.
    if all((size.hint or 0) > 1 for size in symbolic):
        values = (int(size.hint) for size in symbolic)
    else:
        large = dict.fromkeys(symbols(*map(get_size, sizes)), LARGE_SIZE)
        values = (int(size.expr.subs(large)) for size in symbolic)
    numbers = tuple(size if isinstance(size, int) else next(values) for size in sizes)
    return Memory(0, (CPU, 0), dtypes.INT8, numbers[: tensor.dim()], numbers[tensor.dim() :])


def is_packed(tensor: Any) -> bool:
    """Whether it starts its memory and has no gaps, as every result of TC's does."""
    layout = _get_layout(tensor)
    return (
        get_size(tensor.storage_offset()) == 0 and layout.permute(layout.order).is_dense_and_aligned
    )


def is_writable(tensor: Any) -> bool:
    try:
        _get_layout(tensor).check_writable()
    except ValueError:
        return False
    return not (tensor.is_conj() or tensor.is_neg())


def get_order(tensor: Any) -> Shape:
    """Its dimensions from the outermost to the innermost."""
    return _get_layout(tensor).order


@dataclass(frozen=True, eq=False)
class Tensor:
    """A fake tensor, without its ties to the compilation."""

    dtype: dtypes.DType
    shape: tuple[Size, ...]
    strides: tuple[Size, ...]
    layout: Memory
    order: Shape

    @staticmethod
    def of(fake: Any) -> "Tensor":
        shape, strides = (tuple(map(get_size, sizes)) for sizes in (fake.shape, fake.stride()))
        layout = _get_layout(fake)
        return Tensor(DTYPES[fake.dtype], shape, strides, layout, layout.order)

    def get_strides(self, shape: Shape) -> Shape:
        """Those of a new result like this one, when that has `shape`.

        Even the stride of a dimension of size 1 counts: PyTorch tells channels-last tensors by it.
        """
        layout = self.layout
        dense = Memory(0, layout.device, layout.dtype, shape, dense_strides(shape, self.order))
        if dense.is_same_as(layout):
            return layout.strides
        if 0 in layout.strides:
            return dense.strides
        # A dimension of size 1 has the stride of the one just outside it.
        order = sorted(range(layout.rank), key=lambda d: (-layout.strides[d], layout.shape[d] == 1))
        return dense_strides(shape, order)


def is_view(node: Any) -> bool:
    """Whether the result of `node` shares the memory of its first argument, and changes nothing."""
    if node.target is operator.getitem:
        return is_view(node.args[0])
    return isinstance(node.target, torch._ops.OpOverload) and (
        node.target.is_view or node.target.overloadpacket in _UNTRACKED_VIEWS
    )


def is_update(node: Any) -> bool:
    """Whether `node` gives an input of the graph its new value."""
    return bool(node.target == aten.copy_.default and node.args[0].op == "placeholder")


def get_base(node: Any) -> Any:
    while is_view(node):
        node = node.args[0]
    return node


def get_readers(node: Any) -> Iterator[Any]:
    """The users of `node` and of its views, with those views."""
    for user in node.users:
        yield user
        if is_view(user):
            yield from get_readers(user)


def get_tensors(value: Any) -> Sequence[Any]:
    """Those in a node's example."""
    values = value if isinstance(value, tuple | list) else [value]
    return [each for each in values if isinstance(each, torch.Tensor)]


def mark_viewed(graph: Any, are_outputs_viewed: bool) -> None:
    """Finds the nodes on whose traced strides a later node may rely, however far on that is."""
    for node in reversed(graph.nodes):
        if (
            is_viewed(node)
            or (node.op == "output" and are_outputs_viewed)
            or getattr(node.target, "overloadpacket", None) in _NEED_STRIDES
            or isinstance(node.target, torch._ops.HigherOrderOperator)
        ):
            for operand in node.all_input_nodes:
                operand.meta["tc_is_viewed"] = True


def is_viewed(node: Any) -> bool:
    return "tc_is_viewed" in node.meta
