"""What the backend of `torch.compile` did with a model."""

from __future__ import annotations

import logging
from collections import Counter
from dataclasses import dataclass, field

from .._explain import Explanation


@dataclass
class Report:
    """What became of the nodes, by the names of their ops. Views cost nothing, and are left out."""

    taken: list[list[str]] = field(default_factory=list)
    """Those of each program."""
    left: list[str] = field(default_factory=list)
    reasons: list[str] = field(default_factory=list)
    """Why they were left."""
    backward: Report | None = None
    """The same for the backward pass, once PyTorch has compiled one."""
    costs: Explanation | None = None
    """The launches of one call. Only `explain` fills this in."""

    def leave(self, op: str, reason: str) -> None:
        self.left.append(op)
        self.add_reason(f"{op} is left to PyTorch, as {reason}")

    def add_reason(self, reason: str) -> None:
        if reason not in self.reasons:
            logging.getLogger("tc_mlir").info("%s", reason)
            self.reasons.append(reason)

    def count(self, *ops: str) -> tuple[int, int]:
        """How many nodes of these ops were taken, and how many left. "mm" is any `aten.mm`."""

        def among(names: list[str]) -> int:
            return sum(name.split(".")[1] in ops for name in names)

        return sum(map(among, self.taken)), among(self.left)

    def __str__(self) -> str:
        lines = [f"program {index}: {_list(ops)}" for index, ops in enumerate(self.taken)]
        lines += [f"left to PyTorch: {_list(self.left) or 'nothing'}", *self.reasons]
        lines += ["", str(self.costs)] if self.costs else []
        lines += ["", "Backward pass", str(self.backward)] if self.backward else []
        return "\n".join(lines)


def _list(ops: list[str]) -> str:
    return ", ".join(op if n == 1 else f"{n} x {op}" for op, n in Counter(ops).items())
