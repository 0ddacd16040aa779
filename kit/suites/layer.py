"""A whole decoder layer as one program, and what its result must be."""

from dataclasses import dataclass
from types import ModuleType
from typing import Any

from examples.decoder import WEIGHTS, Decoder

from .matmul import gelu
from .problem import Operand, Problem, rows_are_close


@dataclass(frozen=True)
class DecoderLayer(Problem):
    model: Decoder

    @property
    def source(self) -> str:
        return str(self.model)

    @property
    def arguments(self) -> list[Operand]:
        # The matrices keep the accumulators near 1.
        return [
            Operand(shape, self.model.dtype, shape[1] ** -0.5 if len(shape) == 2 else 1)
            for shape in self.model.shapes.values()
        ]

    @property
    def result(self) -> Operand:
        return self.arguments[0]

    @property
    def flops(self) -> int:
        """Of attention, only the causal half counts."""
        batch, tokens, hidden = self.result.shape
        return 2 * batch * tokens * hidden * (12 * hidden + tokens)

    @property
    def ceiling(self) -> str:
        return "bf16"

    def is_close(self, result: Any, arguments: list[Any], library: ModuleType) -> bool:
        x, w = arguments[0], dict(zip(WEIGHTS, arguments[1:], strict=True))

        def norm(x: Any, name: str) -> Any:
            x = x - x.mean(-1)[..., None]
            unit = x / ((x * x).mean(-1)[..., None] + 1e-5) ** 0.5
            return unit * w[f"{name}_gain"] + w[f"{name}_bias"]

        def linear(x: Any, name: str) -> Any:
            return x @ w[f"{name}_weight"].T + w[f"{name}_bias"]

        qkv = linear(norm(x, "norm1"), "qkv").reshape(*x.shape[:2], 3, self.model.heads, -1)
        q, k, v = (qkv[:, :, index].swapaxes(1, 2) for index in range(3))
        # These scores are far too small to overflow f64.
        shares = library.tril(library.exp(q @ k.swapaxes(2, 3) / q.shape[-1] ** 0.5))
        mixed = shares @ v / shares.sum(-1)[..., None]
        x = x + linear(mixed.swapaxes(1, 2).reshape(x.shape), "out")
        exact = x + linear(gelu(linear(norm(x, "norm2"), "up"), library), "down")
        # Every contender rounds to bf16 about ten times on the way.
        return rows_are_close(result, exact, 2**-6)


def layer(tiny: bool) -> list[DecoderLayer]:
    """The sizes that matter most come first."""
    sizes = [(1, 2048, 4096), (8, 1024, 768), (1, 128, 4096), (1, 2048, 8192)]
    return [
        DecoderLayer(
            "layer",
            f"{batch} x {tokens} x {hidden}",
            Decoder(hidden=hidden, vocabulary=0, batch=batch, tokens=tokens, dtype="bf16"),
        )
        for batch, tokens, hidden in ([(2, 40, 128)] if tiny else sizes)
    ]
