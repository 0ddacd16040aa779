"""tc.attention, and the gradients that torch.ops.tc.attention takes from it."""

import numbers
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from . import _dtypes as dtypes
from ._builder import Dim, Symbol, Value, array_attribute
from ._dispatch import call
from ._matmul import Precision, check_precision
from ._memory import Memory, Shape, dense_strides
from ._plan import Plan, refuse_overlap
from ._program import Generality, Program
from ._score_steps import Step, get_loaded_type, write_region
from ._score_trace import trace_score_mod

Causal = bool | Literal["none", "upper_left", "lower_right"]
Window = int | Sequence[int | None] | None

DTYPES = (dtypes.FLOAT16, dtypes.BFLOAT16, dtypes.FLOAT32)
MAX_HEAD_SIZE = 256

MAX_DRAFT_TOKENS = 8
"""So few queries on a KV cache stay static, which lets grouped heads share a tile."""

_ALIGNMENTS = {False: "none", True: "upper_left"} | {
    name: name for name in ("none", "upper_left", "lower_right")
}


def attention(
    q: Any,
    k: Any,
    v: Any,
    mask: Any = None,
    *,
    causal: Causal = False,
    scale: float | None = None,
    window: Window = None,
    softcap: float | None = None,
    score_mod: Callable[..., Any] | None = None,
    kv_lengths: Any = None,
    page_table: Any = None,
    return_lse: bool = False,
    out: Any = None,
    precision: Precision = "f32",
    schedule: str | None = None,
) -> Any:
    """Computes `softmax(scale * q @ k.mT + mask) @ v`, and never stores the scores.

    Args:
        q, k, v: (batch, heads, length, head size), with any strides, in float16, bfloat16 or
            float32. Query head h reads head `h // (q's heads / k's heads)` of `k` and `v`.
        mask: Broadcasts to the scores. A True keeps a score, and a float is added to it.
        causal: True or "upper_left" lets row i see the keys up to i. "lower_right" lets the last
            row see all keys, as a KV cache needs.
        scale: By default 1 / sqrt(head size).
        window: How many keys a row sees (before, after) its diagonal, where None or -1 is all of
            them. One number is for both sides. Unless Lq is Lk, `causal` must name the diagonal.
        softcap: Makes each scaled score `softcap * tanh(score / softcap)`.
        score_mod: `score_mod(score, b, h, i, j)` then rewrites each score. It is traced, and may
            use operators, elementwise functions of NumPy or PyTorch, and elements of arrays.
        kv_lengths: The keys of each sequence, in int32 or int64. Those past it are not read.
        page_table: (batch, entries), in int32 or int64. `k` and `v` are then pools of shape
            (pages, heads, page size, head size).
        return_lse: Also gives each row's natural log-sum-exp, in float32.
        out: Takes the result, sets its dtype and is returned. With `return_lse` it is a pair.
        precision: "tf32" rounds float32 operands to 11 bits, for a third of the work.
        schedule: The fields of a `#tc.schedule`, such as "stages = 2".
    """
    outputs = () if out is None else tuple(out) if isinstance(out, tuple | list) else (out,)
    if out is not None and len(outputs) != 1 + bool(return_lse):
        raise TypeError("out must be a pair (output, lse) with return_lse, and else one array")
    steps, tables = ((), ()) if score_mod is None else trace_score_mod(score_mod)
    window = tuple(window) if isinstance(window, list) else window
    scoring = Scoring(causal, scale, window, softcap, precision, schedule, steps)
    optional = (mask, kv_lengths, page_table)
    return call(
        _plan_forward,
        (scoring, tuple(each is not None for each in optional), return_lse),
        (q, k, v, *(each for each in optional if each is not None), *tables),
        outputs,
        (),
    )


def attention_backward(
    arrays: Sequence[Any], mask: Any, scoring: "Scoring", gradients: Sequence[Any]
) -> None:
    """Fills in the `gradients` of Q, K and V, except those that are None.

    `arrays` are Q, K, V, the output, its log-sum-exp and its gradient.
    """
    call(
        _plan_backward,
        (scoring, tuple(each is not None for each in gradients)),
        (*arrays, *(() if mask is None else (mask,))),
        tuple(each for each in gradients if each is not None),
        (),
    )


class Scoring(NamedTuple):
    """The options that both passes take, as the caller gave them."""

    causal: Any
    scale: Any
    window: Any
    softcap: Any
    precision: str
    schedule: str | None = None
    steps: tuple[Step, ...] = ()

    def get_attributes(self, dtype: dtypes.DType) -> str:
        check_precision(self.precision)
        if self.causal not in _ALIGNMENTS:
            raise ValueError(f"causal is {self.causal!r}, but must be one of {list(_ALIGNMENTS)}")
        attributes = [f'causal = "{_ALIGNMENTS[self.causal]}"']
        if self.scale is not None:
            attributes.append(_float_attribute("scale", self.scale, is_positive=False))
        if self.softcap is not None:
            attributes.append(_float_attribute("softcap", self.softcap, is_positive=True))
        if self.window is not None:
            attributes.append(f"window = {array_attribute(_get_sides(self.window))}")
        if (self.precision, dtype) == ("tf32", dtypes.FLOAT32):
            attributes.append('precision = "tf32"')
        if self.schedule is not None:
            if not isinstance(self.schedule, str):
                raise TypeError(f"schedule must be a str of fields, not {self.schedule!r}")
            fields = self.schedule.strip().removeprefix("#tc.schedule<").removesuffix(">")
            attributes.append(f"schedule = #tc.schedule<{fields}>")
        return f"{{{', '.join(attributes)}}}"


def _float_attribute(name: str, value: Any, is_positive: bool) -> str:
    if not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a number, not a {type(value).__name__}")
    limits = np.finfo(np.float32)
    if not float(limits.tiny if is_positive else limits.min) <= float(value) <= float(limits.max):
        kind = "positive and finite" if is_positive else "finite"
        raise ValueError(f"{name} is {value}, but must be {kind} in float32")
    return f"{name} = {float(value):.17e} : f32"


def _get_sides(window: Any) -> list[int]:
    pair = window if isinstance(window, tuple) else (window, window)
    sides = [-1 if side is None else side for side in pair]
    if len(sides) != 2 or not all(isinstance(x, int | np.integer) and x >= -1 for x in sides):
        raise ValueError(
            f"window is {window!r}, but must be a count of keys or a pair (before, after) of "
            "them, with None for all"
        )
    # No sequence is that long.
    return [-1 if side >= 2**31 else operator.index(side) for side in sides]


def check_shapes(q: Sequence[int], k: Sequence[int], v: Sequence[int], is_paged: bool) -> None:
    for name, shape in zip("qkv", (q, k, v), strict=True):
        if len(shape) != 4:
            raise ValueError(
                f"{name} has the shape {shape}, but must have (batch, heads, length, head size)"
            )
        if not 1 <= shape[3] <= MAX_HEAD_SIZE:
            raise ValueError(f"{name} has a head size of {shape[3]}, not 1 to {MAX_HEAD_SIZE}")
    if q[3] != k[3]:
        raise ValueError(f"q and k must have one head size, but have the shapes {q} and {k}")
    if k[:3] != v[:3]:
        raise ValueError(f"k and v may differ only in head size, but have the shapes {k} and {v}")
    if not is_paged and q[0] != k[0]:
        raise ValueError(f"q and k must have one batch size, but have the shapes {q} and {k}")
    if is_paged and k[2] < 1:
        raise ValueError(f"k has the shape {k}, but a page must hold at least one key")
    if k[1] < 1 or q[1] % k[1]:
        raise ValueError(f"q has {q[1]} heads, which is no multiple of the {k[1]} of k and v")


@dataclass(frozen=True)
class Operands:
    q: Memory
    k: Memory
    v: Memory
    mask: Memory | None = None
    kv_lengths: Memory | None = None
    page_table: Memory | None = None

    @property
    def keys(self) -> int:
        return self.k.shape[2] * (self.page_table.shape[1] if self.page_table else 1)

    def check(self) -> None:
        q, mask, lengths, pages = self.q, self.mask, self.kv_lengths, self.page_table
        dtypes.require("q", q.dtype, DTYPES, dtypes.FLOAT32)
        dtypes.require("k", self.k.dtype, (q.dtype,), q.dtype)
        dtypes.require("v", self.v.dtype, (q.dtype,), q.dtype)
        check_shapes(q.shape, self.k.shape, self.v.shape, pages is not None)
        batch = q.shape[0]
        for name, memory, rank, wanted in [
            ("kv_lengths", lengths, 1, f"({batch},)"),
            ("page_table", pages, 2, f"({batch}, entries)"),
        ]:
            if memory:
                dtypes.require(name, memory.dtype, (dtypes.INT32, dtypes.INT64), dtypes.INT32)
                if (memory.rank, memory.shape[:1]) != (rank, (batch,)):
                    raise ValueError(f"{name} has the shape {memory.shape}, but must have {wanted}")
        if mask:
            dtypes.require("mask", mask.dtype, (dtypes.BOOL, *dtypes.FLOATS), dtypes.BOOL)
            scores = (*q.shape[:3], self.keys)
            pairs = zip(mask.shape[::-1], scores[::-1], strict=False)
            if mask.rank > 4 or any(own not in (1, full) for own, full in pairs):
                raise ValueError(
                    f"cannot broadcast mask, of shape {mask.shape}, to the scores' {scores}"
                )

    def check_window(self, scoring: Scoring) -> None:
        """Frameworks disagree on the diagonal of scores that are not square."""
        queries, has_window = self.q.shape[2], max(_get_sides(scoring.window)) >= 0
        if has_window and _ALIGNMENTS[scoring.causal] == "none" and queries != self.keys:
            raise ValueError(
                f"window needs a diagonal, since Lq is {queries} and Lk is {self.keys}; give "
                'causal="lower_right" for a KV cache, or causal="upper_left"'
            )

    def load(self, program: Program, causal: Any) -> dict[str, Value]:
        """By the names of the fields. Heads, head sizes and the page size are static."""
        (batch, heads, queries, depth), (pages, kv_heads, slots, _) = self.q.shape, self.k.shape
        has_cache = self.kv_lengths or self.page_table or causal == "lower_right"
        may_decode = has_cache and queries < self.keys
        b = program.length(batch)
        rows = program.length(queries, MAX_DRAFT_TOKENS) if may_decode else program.length(queries)
        shapes: dict[str, Sequence[Dim]] = {"q": (b, heads, rows, depth), "kv_lengths": (b,)}
        keys: Dim = self.keys
        if self.page_table:
            entries = program.length(self.page_table.shape[1])
            shapes["page_table"] = (b, entries)
            outer: Sequence[Dim] = (program.length(pages), kv_heads, slots)
            if self.mask and isinstance(entries, Symbol):
                keys = program.size(self.keys, Generality.NONE)
        else:
            keys = program.length(slots)
            outer = (b, kv_heads, keys)
        shapes |= {"k": (*outer, depth), "v": (*outer, self.v.shape[3])}
        shapes["mask"] = (b, heads, rows, keys)
        given = vars(self) | {"mask": self.mask and self.mask.without_repeats()}
        return {name: program.load(x, shapes[name]) for name, x in given.items() if x}


def emit(
    program: Program, head: str, operands: Sequence[Value], results: Sequence[Value], end: str = ""
) -> None:
    names = ", ".join(value.name for value in results)
    given, made = (", ".join(value.type for value in each) for each in (operands, results))
    program.lines.append(f"{names} = {head} : ({given}) -> ({made}){end}")


def _load_table(program: Program, memory: Memory) -> Value:
    return program.load(memory, [program.length(size) for size in memory.shape])


def _plan_forward(plan: Plan, scoring: Scoring, are_given: Sequence[bool], with_lse: bool) -> None:
    q, k, v, *tables = plan.inputs
    operands = Operands(q, k, v, *(tables.pop(0) if is_given else None for is_given in are_given))
    operands.check()
    attributes = scoring.get_attributes(q.dtype)
    operands.check_window(scoring)
    for table in tables:
        get_loaded_type(table.dtype)

    dtype = plan.outputs[0].dtype if plan.outputs else q.dtype
    dtypes.require("out", dtype, DTYPES, q.dtype)
    shape: Shape = (*q.shape[:3], operands.v.shape[3])
    results = [plan.result(shape, dtype, dense_strides(shape, q.order))]
    if with_lse:
        results.append(plan.result(shape[:3], dtypes.FLOAT32))
        refuse_overlap(results[1], **{"the other out": results[0]})
    for result in results:
        refuse_overlap(result, **vars(operands))
        for table in tables:
            refuse_overlap(result, **{"an array of score_mod": table})

    def build(program: Program) -> None:
        values = operands.load(program, scoring.causal)
        loaded = [_load_table(program, table) for table in tables]
        rows = values["q"].shape[:3]
        shapes = (*rows, shape[3]), rows
        made = [
            Value(program.new_name(), x.dtype, s) for x, s in zip(results, shapes, strict=False)
        ]
        names = ", ".join(values[name].name for name in ("q", "k", "v", "mask") if name in values)
        for clause, name in [("lengths", "kv_lengths"), ("pages", "page_table")]:
            names += f" {clause}({values[name].name})" if name in values else ""
        head = f"tc.attention {names} {attributes}"
        emit(program, head, list(values.values()), made, " {" if scoring.steps else "")
        if scoring.steps:
            write_region(program, scoring.steps, loaded)
            program.lines.append("}")
        for value, result in zip(made, results, strict=True):
            program.store(value, result)

    if results[0].size:
        plan.run(build)


def _plan_backward(plan: Plan, scoring: Scoring, are_wanted: Sequence[bool]) -> None:
    q, k, v, out, lse, gradient, *mask = plan.inputs
    operands = Operands(q, k, v, *mask)
    operands.check()
    attributes = scoring.get_attributes(q.dtype)
    operands.check_window(scoring)
    shape = (*q.shape[:3], v.shape[3])
    saved = [
        ("out", out, shape, DTYPES),
        ("lse", lse, shape[:3], (dtypes.FLOAT32,)),
        ("the gradient", gradient, shape, (q.dtype,)),
    ]
    for name, memory, wanted, allowed in saved:
        dtypes.require(name, memory.dtype, allowed, allowed[-1])
        if memory.shape != wanted:
            raise ValueError(f"{name} has the shape {memory.shape}, but must have {wanted}")
    results = {
        place: plan.result(x.shape, x.dtype)
        for place, x in enumerate((q, k, v))
        if are_wanted[place]
    }

    def build(program: Program) -> None:
        values = list(operands.load(program, scoring.causal).values())
        dims = (*values[0].shape[:3], shape[3])
        values[3:3] = [program.load(x, dims[: x.rank]) for x in (out, lse, gradient)]
        made = [Value(program.new_name(), x.dtype, x.shape) for x in values[:3]]
        names = ", ".join(value.name for value in values)
        emit(program, f"tc.attention_backward {names} {attributes}", values, made)
        for place, result in results.items():
            if result.size:
                program.store(made[place], result)

    if any(result.size for result in results.values()):
        plan.run(build)
