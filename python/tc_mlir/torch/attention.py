"""torch.ops.tc.attention, and the two operators that it is made of."""

from collections.abc import Sequence
from typing import Any

import torch

from .._attention import Scoring, attention, attention_backward, check_shapes
from .ops import register
from .traced import get_order

_SCORING = "float? scale=None, int[2]? window=None, float? softcap=None"
_CACHE = "Tensor? kv_lengths=None, Tensor? page_table=None"
_OPERANDS = "Tensor q, Tensor k, Tensor v"
_OPTIONS = f'Tensor? mask=None, str causal="none", {_SCORING}, str precision="f32"'


def _attend(
    q: torch.Tensor,
    k: torch.Tensor,
    v: torch.Tensor,
    mask: torch.Tensor | None = None,
    *,
    causal: bool | str = False,
    scale: float | None = None,
    window: Sequence[int] | None = None,
    softcap: float | None = None,
    precision: str = "f32",
    kv_lengths: torch.Tensor | None = None,
    page_table: torch.Tensor | None = None,
) -> Any:
    if isinstance(causal, bool):
        causal = "upper_left" if causal else "none"
    options = mask, causal, scale, window, softcap, precision, kv_lengths, page_table
    # The order is an argument, so that a trace holds whatever strides Q has when it runs.
    return torch.ops.tc.attention_forward(q, k, v, *options, get_order(q), needs_lse(q, k, v))[0]


def needs_lse(*operands: torch.Tensor) -> bool:
    """Whether a backward pass may follow."""
    return torch.is_grad_enabled() and any(x.requires_grad for x in operands)


def _new_forward(
    q: torch.Tensor,
    k: torch.Tensor,
    v: torch.Tensor,
    mask: torch.Tensor | None = None,
    causal: str = "none",
    scale: float | None = None,
    window: Sequence[int] | None = None,
    softcap: float | None = None,
    precision: str = "f32",
    kv_lengths: torch.Tensor | None = None,
    page_table: torch.Tensor | None = None,
    dim_order: Sequence[int] = (0, 1, 2, 3),
    with_lse: bool = True,
) -> tuple[torch.Tensor, torch.Tensor]:
    """A log-sum-exp that is not wanted is empty."""
    check_shapes(tuple(q.shape), tuple(k.shape), tuple(v.shape), page_table is not None)
    shape = (*q.shape[:3], v.shape[3])
    out = torch.empty_permuted(shape, dim_order, dtype=q.dtype, device=q.device)
    return out, q.new_empty(shape[:3] if with_lse else (0,), dtype=torch.float32)


def _run_forward(out: tuple[torch.Tensor, ...], *arguments: Any) -> None:
    names = ("causal", "scale", "window", "softcap", "precision", "kv_lengths", "page_table")
    options = dict(zip(names, arguments[4:-2], strict=True))
    with_lse = arguments[-1]
    attention(*arguments[:4], **options, return_lse=with_lse, out=out if with_lse else out[0])


def _new_backward(
    q: torch.Tensor,
    k: torch.Tensor,
    v: torch.Tensor,
    out: torch.Tensor,
    lse: torch.Tensor,
    grad: torch.Tensor,
    mask: torch.Tensor | None = None,
    causal: str = "none",
    scale: float | None = None,
    window: Sequence[int] | None = None,
    softcap: float | None = None,
    precision: str = "f32",
    output_mask: Sequence[bool] = (True, True, True),
) -> tuple[torch.Tensor, ...]:
    """A gradient that is not wanted is empty."""
    pairs = zip((q, k, v), output_mask, strict=True)
    return tuple(torch.empty_like(x) if is_wanted else x.new_empty(0) for x, is_wanted in pairs)


def _run_backward(gradients: tuple[torch.Tensor, ...], *arguments: Any) -> None:
    *arrays, mask, causal, scale, window, softcap, precision, output_mask = arguments
    scoring = Scoring(causal, scale, None if window is None else tuple(window), softcap, precision)
    wanted = [x if is_wanted else None for x, is_wanted in zip(gradients, output_mask, strict=True)]
    attention_backward(arrays, mask, scoring, wanted)


def _save(ctx: Any, inputs: Sequence[Any], output: Sequence[torch.Tensor]) -> None:
    q, k, v, mask, *ctx.options, kv_lengths, page_table, _, _ = inputs
    ctx.save_for_backward(q, k, v, *output, mask)
    ctx.has_cache = kv_lengths is not None or page_table is not None
    ctx.set_materialize_grads(False)


def _differentiate(ctx: Any, grad: Any, lse_grad: Any) -> tuple[Any, ...]:
    if ctx.has_cache:
        raise NotImplementedError("attention with kv_lengths or a page_table has no gradient")
    if any(ctx.needs_input_grad[3:]):
        raise NotImplementedError("the mask of torch.ops.tc.attention has no gradient; detach it")
    q, k, v, out, lse, mask = ctx.saved_tensors
    totals: list[Any] = [None] * 13

    def add(v: Any, out: Any, grad: Any, needs: Sequence[bool]) -> None:
        found = torch.ops.tc.attention_backward(q, k, v, out, lse, grad, mask, *ctx.options, needs)
        for place, total in enumerate(totals[:3]):
            if needs[place]:
                totals[place] = found[place] if total is None else total + found[place]

    if grad is not None:
        add(v, out, grad, ctx.needs_input_grad[:3])
    if lse_grad is not None:
        # dS is P * (dO @ V.T - sum(dO * O)), which these make P * lse_grad.
        zeros, ones = v.new_zeros((*v.shape[:3], 1)), q.new_ones((*q.shape[:3], 1))
        add(zeros, -lse_grad.unsqueeze(-1), ones, (*ctx.needs_input_grad[:2], False))
    return tuple(totals)


def _no_gradient(ctx: Any, *grads: torch.Tensor) -> None:
    raise NotImplementedError("torch.ops.tc.attention has no second derivative")


def _register_all() -> None:
    register(
        "attention_forward",
        f"{_OPERANDS}, {_OPTIONS}, {_CACHE}, int[4] dim_order=[0, 1, 2, 3], bool with_lse=True",
        _new_forward,
        _run_forward,
        results=2,
    )
    register(
        "attention_backward",
        f"{_OPERANDS}, Tensor out, Tensor lse, Tensor grad, {_OPTIONS}, "
        "bool[3] output_mask=[True, True, True]",
        _new_backward,
        _run_backward,
        results=3,
    )
    torch.library.register_autograd("tc::attention_forward", _differentiate, setup_context=_save)
    torch.library.register_autograd("tc::attention_backward", _no_gradient)

    # A schema has no unions, so each type of `causal` has an overload.
    for name, causal in [("attention", "bool causal=False"), ("attention.aligned", "str causal")]:
        options = f'{causal}, {_SCORING}, str precision="f32", {_CACHE}'
        torch.library.define(
            f"tc::{name}", f"({_OPERANDS}, Tensor? mask=None, *, {options}) -> Tensor"
        )
        torch.library.impl(f"tc::{name}", "CompositeImplicitAutograd", _attend)


if hasattr(torch.library, "register_fake"):
    _register_all()
