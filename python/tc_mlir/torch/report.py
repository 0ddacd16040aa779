"""What the backend of `torch.compile` did with a model."""

from dataclasses import dataclass, field


@dataclass
class Report:
    """What became of the nodes, by the names of their ops."""

    taken: list[list[str]] = field(default_factory=list)
    """Those of each program."""
    left: list[str] = field(default_factory=list)
    reasons: list[str] = field(default_factory=list)
    """Why calls of `scaled_dot_product_attention` were left."""

    def count(self, *ops: str) -> tuple[int, int]:
        """How many nodes of these ops were taken, and how many left. "mm" is any `aten.mm`."""

        def among(names: list[str]) -> int:
            return sum(name.split(".")[1] in ops for name in names)

        return sum(map(among, self.taken)), among(self.left)

    def __str__(self) -> str:
        lines = [f"program {index}: {', '.join(ops)}" for index, ops in enumerate(self.taken)]
        lines.append(f"left to PyTorch: {', '.join(self.left) or 'nothing'}")
        return "\n".join([*lines, *self.reasons])
