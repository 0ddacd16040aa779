"""The attention that the kit times, and what its results must be."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from types import ModuleType
from typing import Any

from support.sources import Attention

from .problem import Operand, Problem, rows_are_close

TOKENS = 16384
"""In a batch, at any length."""


@dataclass(frozen=True)
class Attending(Problem):
    attention: Attention

    @property
    def source(self) -> str:
        return self.attention.source()

    @property
    def arguments(self) -> list[Operand]:
        return [Operand(shape, self.attention.element) for shape in self.attention.shapes]

    @property
    def result(self) -> Operand:
        return self.arguments[0]

    @property
    def results(self) -> list[Operand]:
        return self.arguments[: 3 if self.attention.has_backward else 1]

    @property
    def is_causal(self) -> bool:
        return self.attention.causal != "none"

    @property
    def flops(self) -> float:
        """As FlashAttention counts them: half if causal, and 2.5 times for the backward pass."""
        x = self.attention
        forward = 4 * x.batch * x.heads * x.queries * x.keys * x.depth / (1 + self.is_causal)
        return forward * (3.5 if x.has_backward else 1)

    @property
    def group(self) -> str:
        return self.name.split()[0]

    @property
    def ceiling(self) -> str:
        return "bf16"

    def is_close(self, result: Any, arguments: list[Any], library: ModuleType) -> bool:
        x = self.attention
        q, k, v, *gradient = arguments
        exact = [library.zeros_like(each) for each in arguments[: len(self.results)]]
        # Each head's scores alone may take gigabytes, so the heads take turns.
        for head in range(x.heads):
            shared = head // (x.heads // x.kv_heads)
            # These scores are far too small to overflow f64.
            shares = library.exp(q[:, head] @ k[:, shared].swapaxes(1, 2) / x.depth**0.5)
            shares = library.tril(shares) if self.is_causal else shares
            shares /= shares.sum(-1)[..., None]
            if not x.has_backward:
                exact[0][:, head] = shares @ v[:, shared]
                continue
            slopes = gradient[0][:, head] @ v[:, shared].swapaxes(1, 2)
            slopes -= (slopes * shares).sum(-1)[..., None]
            slopes *= shares / x.depth**0.5
            exact[0][:, head] = slopes @ k[:, shared]
            exact[1][:, shared] += slopes.swapaxes(1, 2) @ q[:, head]
            exact[2][:, shared] += shares.swapaxes(1, 2) @ gradient[0][:, head]
        # Every contender rounds the weights and the result to bf16.
        if not x.has_backward:
            return rows_are_close(result, exact[0], 2**-7)
        # The terms of a row of dQ can cancel, so the rows of a head are judged together.
        return all(
            rows_are_close(by_head(got), by_head(wanted), 2**-7)
            for got, wanted in zip(result, exact, strict=True)
        )


def by_head(x: Any) -> Any:
    return x.reshape(*x.shape[:2], -1)


def describe(x: Attention) -> str:
    """Such as "forward 2x8192 d128 causal"."""
    kind = "training" if x.has_backward else "decode" if x.queries == 1 else "forward"
    return f"{kind} {x.batch}x{x.keys} d{x.depth}" + " causal" * (x.causal != "none")


def attention(tiny: bool) -> list[Attending]:
    prefills = [
        Attention(TOKENS // length, 32, 8, length, length, depth)
        for depth in (128, 64, 256)
        for length in (8192, 1024, 2048, 4096, 16384)
    ]
    # The reference holds the cache in f64, which limits that to 2 GiB.
    caches = [(1, 1024), (1, 8192), (1, 65536), (16, 1024), (16, 8192), (16, 32768)]
    caches += [(128, 1024), (128, 4096)]
    decodes = [Attention(batch, 32, 8, 1, keys, 128) for batch, keys in caches]
    if tiny:
        prefills, decodes = [Attention(2, 4, 2, 72, 72, 64)], [Attention(2, 8, 2, 1, 300, 64)]
    passes = itertools.product(prefills, (False, True), ("none", "upper_left"))
    problems = [replace(x, has_backward=both, causal=causal) for x, both, causal in passes]
    return [Attending("attention", describe(x), x) for x in (*problems, *decodes)]


def samples_first(problems: Sequence[Attending]) -> list[Attending]:
    """The groups take turns, each from the shape that others publish figures for."""
    groups = [
        [x for x in problems if x.group == name] for name in ("forward", "training", "decode")
    ]
    return [x for turn in itertools.zip_longest(*groups) for x in turn if x]
