"""Attention: prefill, decode on a KV cache, and the backward pass."""

from dataclasses import replace
from typing import Any

from support.device import CAPABILITIES
from support.sources import Attention

from .case import Case, family

CHIPS = tuple(chip for chip, capability in CAPABILITIES.items() if capability >= 75)

# An approximate exponential can tip the rounding of a weight, and then that of a result.
TOLERANCE = ("--rtol=0.008", "--atol=0.016")


def case(
    name: str, problem: Attention, sanitize: bool = False, small: bool = True, **options: Any
) -> Case:
    return Case(
        f"attention {name}",
        problem.source(**options),
        results=3 if problem.has_backward else 1,
        small=small,
        sanitize=sanitize,
        whole=False,
        tolerance=TOLERANCE,
        chips=CHIPS,
    )


def attention_cases(tiny: bool) -> list[Case]:
    # Several ragged tiles each way, so that the rings go round.
    causal = Attention(
        1, 4, 2, 200 if tiny else 450, 200 if tiny else 450, 128, "bf16", "upper_left"
    )
    plain = Attention(2, 2, 1, 70, 333, 64, "f16")
    decode = Attention(3, 8, 2, 1, 1024, 128, "bf16", "lower_right")
    window = "window = array<i64: 100, -1>, softcap = 5.0"
    # More tiles than a card has SMs.
    large = replace(causal, batch=4, heads=16, queries=384, keys=384, depth=64)
    # The reference of the gradients is slow, and must end within a small case's time.
    backward = Attention(1, 2, 1, 150, 150, 128, "bf16", "upper_left", has_backward=True)
    masked = replace(plain, batch=1, keys=200, has_backward=True)
    return family(
        "attention",
        case("causal", causal, sanitize=True),
        case("decode", replace(decode, batch=1)),
        case("backward causal", backward, sanitize=True),
        case("of 64 in f16", plain),
        case("of 256", replace(plain, batch=1, depth=256)),
        case("of 40 in f32", replace(plain, batch=1, depth=40, element="f32")),
        case("with a boolean mask", plain, mask="i1"),
        case("with an added mask", plain, mask="f16"),
        case("in a window, capped", replace(plain, causal="lower_right"), more=window),
        case("decode with lengths", decode, lengths=(1000, 0, 77)),
        case("decode in pages", decode, sanitize=True, lengths=(1000, 1, 77), page=16),
        case("decode of 4 in large pages", replace(decode, queries=4), page=256),
        case("backward with a mask", masked, mask="i1"),
        *([] if tiny else [case("of many tiles", large, small=False)]),
    )
