"""The ops that TC writes itself. PyTorch's decompositions bring all others down to these."""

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
    views,
)
from .op import RULES

__all__ = ["RULES", "elementwise", "has_rule"]


def has_rule(target: Any) -> bool:
    return target in RULES or target in elementwise.TARGETS
