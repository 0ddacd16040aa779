"""What tracing recorded about the nodes of a graph: their sizes, symbols and strides.

Nothing here compares symbolic sizes, which would add guards or fail on data-dependent ones.
"""

from collections.abc import Sequence
from typing import Any

import torch

from .. import _dtypes as dtypes
from .._memory import CPU, Memory, Shape, dense_strides

aten = torch.ops.aten

DTYPES = {
    getattr(torch, dtype.name): dtype
    for dtype in (*dtypes.FLOATS, dtypes.COMPLEX32, dtypes.COMPLEX64)
}
"""Those of the nodes that TC takes."""

_LARGE_SIZE = 4096

_NEED_STRIDES = {
    *(aten.view, aten._unsafe_view, aten._reshape_alias, aten.view_as_complex, aten.sym_stride),
    *(aten.as_strided, aten.as_strided_copy, aten.as_strided_scatter),
}


def example(node: Any) -> Any:
    """The fake tensor, or the symbolic number, that tracing gave for `node`."""
    return node.meta.get("val") if isinstance(node, torch.fx.Node) else node


def is_tensor(node: Any) -> bool:
    return isinstance(example(node), torch.Tensor)


def symbols(sizes: Sequence[Any]) -> set[Any]:
    return {s for size in sizes if not isinstance(size, int) for s in size.node.expr.free_symbols}


def depends_on_data(tensor: Any) -> bool:
    """Whether tracing had no value for one of its sizes, which PyTorch calls unbacked."""
    return any(not isinstance(size, int) and size.node.hint is None for size in tensor.shape)


def _get_layout(tensor: Any, dtype: dtypes.DType) -> Memory:
    """The shape and the strides, with values for their symbols that show the order."""
    sizes = (*tensor.shape, *tensor.stride())
    symbolic = [size.node for size in sizes if not isinstance(size, int)]
    # A size of 0 or 1 would give two dimensions the same stride.
    if all((size.hint or 0) > 1 for size in symbolic):
        values = (size.hint for size in symbolic)
    else:
        large = dict.fromkeys(symbols(sizes), _LARGE_SIZE)
        values = (int(size.expr.subs(large)) for size in symbolic)
    numbers = tuple(size if isinstance(size, int) else next(values) for size in sizes)
    return Memory(0, (CPU, 0), dtype, numbers[: tensor.dim()], numbers[tensor.dim() :])


def get_order(tensor: Any) -> Shape:
    """Its dimensions from the outermost to the innermost, whatever its dtype."""
    return _get_layout(tensor, dtypes.INT8).order


def layout_of(node: Any) -> Memory:
    """The layout that tracing gave for `node`."""
    if "tc_layout" not in node.meta:
        tensor = example(node)
        node.meta["tc_layout"] = _get_layout(tensor, DTYPES[tensor.dtype])
    layout: Memory = node.meta["tc_layout"]
    return layout


def strides_of(node: Any, shape: Shape) -> Shape:
    """Those that tracing predicts for a new result of `node`, when that has `shape`.

    Even the stride of a dimension of size 1 counts: PyTorch tells channels-last tensors by it.
    """
    layout = layout_of(node)
    if shape == layout.shape:
        return layout.strides
    # A dimension of size 1 has the stride of the one just outside it.
    order = sorted(range(layout.rank), key=lambda d: (-layout.strides[d], layout.shape[d] == 1))
    return dense_strides(shape, order)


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
