"""TC in PyTorch: the ops of `torch.ops.tc`, and the backend of `torch.compile(backend="tc")`."""

from typing import Any

from . import attention, ops
from .report import Report

__all__ = ["Report", "attention", "explain", "ops"]


def explain(model: Any, *arguments: Any, **keywords: Any) -> Report:
    """Compiles and calls `model` once, and tells which nodes TC took and which it left."""
    # Not at the top, since it takes PyTorch seconds to import its compiler.
    from .backend import explain

    return explain(model, *arguments, **keywords)
