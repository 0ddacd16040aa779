"""The ops that TC writes itself. PyTorch's decompositions bring all others down to these."""

from inspect import getmodule
from typing import Any

# Importing a module registers its rules.
from . import (  # noqa: F401
    attention,
    convolutions,
    elementwise,
    indexing,
    pooling,
    products,
    reductions,
    scatters,
    views,
)
from .op import RULES

__all__ = ["RULES", "elementwise", "has_rule", "only_moves"]

_MOVERS = (views, indexing, scatters)


def has_rule(target: Any) -> bool:
    return target in RULES or target in elementwise.TARGETS


def only_moves(target: Any) -> bool:
    """Whether its rule computes nothing but a cast, or else refuses fp8 itself."""
    return target in elementwise.MOVES or getmodule(RULES.get(target)) in _MOVERS
