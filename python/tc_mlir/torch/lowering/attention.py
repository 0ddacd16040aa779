"""The two operators behind torch.ops.tc.attention, as ops of a larger program."""

from collections.abc import Sequence
from typing import Any

import torch

from ... import _dtypes as dtypes
from ..._attention import Operands, Scoring, emit
from ..._builder import Value, extent, join
from ..._memory import CPU, Memory, dense_strides
from .. import attention as _operators  # noqa: F401
from .op import Op, UnsupportedError, rule
from .products import require_tensor_cores
from .sizes import Role


def _name_arguments(op: Op, arguments: Sequence[Any], keywords: dict[str, Any]) -> dict[str, Any]:
    parameters = op.step.target._schema.arguments
    given = {parameter.name: x for parameter, x in zip(parameters, arguments, strict=False)}
    return {each.name: each.default_value for each in parameters} | given | keywords


def _prepare(op: Op, named: dict[str, Any]) -> str:
    """Checks the operands, gives the mask its four dimensions, and gives the attributes."""
    q, k, v, mask = (named[name] for name in ("q", "k", "v", "mask"))
    has_cache = named.get("kv_lengths") or named.get("page_table")
    for size in (q.shape[0], k.shape[0], k.shape[2]):
        op.mark(size, Role.LENGTH)
    may_decode = has_cache or named["causal"] == "lower_right"
    op.mark(q.shape[2], Role.QUERIES if may_decode else Role.LENGTH)
    for x in (q, k, v):
        op.fixed(x.shape[1])
        op.fixed(x.shape[3])
    if named.get("page_table"):
        op.fixed(k.shape[2])
    if mask:
        named["mask"] = _without_repeats(op, mask)

    def describe(x: Value | None) -> Any:
        shape = tuple(map(extent, x.shape)) if x else ()
        return x and Memory(0, (CPU, 0), x.dtype, shape, dense_strides(shape))

    window = named["window"] and tuple(named["window"])
    scoring = Scoring(named["causal"], named["scale"], window, named["softcap"], named["precision"])
    operands = Operands(*(describe(named.get(name)) for name in Operands.__dataclass_fields__))
    try:
        operands.check()
        operands.check_window(scoring)
        attributes = scoring.get_attributes(q.dtype)
    except (TypeError, ValueError) as error:
        raise UnsupportedError(str(error)) from error
    require_tensor_cores(op, q.dtype.mlir)
    return attributes


def _without_repeats(op: Op, mask: Value) -> Value:
    """The op broadcasts its mask itself, and then loads less of it."""
    if not mask.origin:
        return mask
    source, dims = mask.origin
    moving = {dim for dim, size in zip(dims, source.shape, strict=True) if size != 1}
    shape = [size if dim in moving else 1 for dim, size in enumerate(mask.shape)]
    return op.program.rearrange(source, dims, shape)


def _find_kv_heads(op: Op, x: Value) -> Value | None:
    """What `repeat_kv` was given, if `x` comes from that."""
    repeated = op.context.reshaped.get(x.name)
    if not (repeated and repeated.origin and repeated.rank == 5):
        return None
    (source, dims), shape = repeated.origin, repeated.shape
    moving = [None if size == 1 else dim for dim, size in zip(dims, source.shape, strict=True)]
    if 2 in moving or (shape[0], *shape[3:]) != (x.shape[0], *x.shape[2:]):
        return None
    places = [dim and dim - (dim > 2) for dim in moving]
    return op.program.rearrange(source, places, [*shape[:2], *shape[3:]])


def _make_results(op: Op, shapes: Sequence[Any], types: Sequence[dtypes.DType]) -> list[Value]:
    pairs = zip(types, shapes, strict=False)
    return [Value(op.program.new_name(), dtype, tuple(shape)) for dtype, shape in pairs]


@rule(torch.ops.tc.attention_forward.default)
def _forward(op: Op, *arguments: Any, **keywords: Any) -> list[Value]:
    named = _name_arguments(op, arguments, keywords)
    attributes = _prepare(op, named)
    k, v = (_find_kv_heads(op, named[name]) for name in "kv")
    if k and v and k.shape[1] == v.shape[1]:
        named |= {"k": k, "v": v}
    operands = [named[name] for name in ("q", "k", "v", "mask") if named[name]]
    head = f"tc.attention {join(x.name for x in operands)}"
    for clause, name in [("lengths", "kv_lengths"), ("pages", "page_table")]:
        if named[name]:
            head += f" {clause}({named[name].name})"
            operands.append(named[name])
    shapes = [op.shape, op.shape[:3]][: 1 + named["with_lse"]]
    results = _make_results(op, shapes, [op.dtype, dtypes.FLOAT32])
    emit(op.program, f"{head} {attributes}", operands, results)
    return results if named["with_lse"] else [*results, op.program.empty(dtypes.FLOAT32, [0])]


@rule(torch.ops.tc.attention_backward.default)
def _backward(op: Op, *arguments: Any, **keywords: Any) -> list[Value]:
    named = _name_arguments(op, arguments, keywords)
    attributes = _prepare(op, named)
    names = ("q", "k", "v", "out", "lse", "grad", "mask")
    operands = [named[name] for name in names if named[name]]
    results = _make_results(op, [x.shape for x in operands[:3]], [op.dtype] * 3)
    head = f"tc.attention_backward {join(x.name for x in operands)} {attributes}"
    emit(op.program, head, operands, results)
    pairs = zip(results, named["output_mask"], strict=True)
    return [x if is_wanted else op.program.empty(op.dtype, [0]) for x, is_wanted in pairs]
