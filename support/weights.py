"""Programs with their weights in them, as front ends write those."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray


class Weights:
    """Spells arrays in the form "dense" or "resource"."""

    def __init__(self, form: str) -> None:
        self.form = form
        self.blobs: list[str] = []

    def spell(self, values: NDArray[Any]) -> str:
        if self.form == "dense" and values.dtype == np.bool_:
            return f"dense<{str(values.tolist()).lower()}>"
        digits = values.tobytes().hex()
        if self.form == "dense":
            return f'dense<"0x{digits}">'
        # A blob starts with its alignment.
        self.blobs.append(f'w{len(self.blobs)}: "0x08000000{digits}"')
        return f"dense_resource<w{len(self.blobs) - 1}>"

    def trailer(self) -> str:
        """What follows the module."""
        blobs = ",\n".join(self.blobs)
        return f"{{-# dialect_resources: {{ builtin: {{\n{blobs}\n}} }} #-}}\n" if blobs else ""


def linear_layers(rows: int, matrices: Sequence[NDArray[Any]], form: str) -> str:
    """A function that multiplies its argument with each of these f16 matrices in turn."""
    weights, lines = Weights(form), []
    first = last = f"tensor<{rows}x{len(matrices[0])}xf16>"
    for index, matrix in enumerate(matrices):
        own, result = (f"tensor<{size}x{matrix.shape[1]}xf16>" for size in (len(matrix), rows))
        lines.append(f"%w{index} = arith.constant {weights.spell(matrix)} : {own}")
        lines.append(
            f"%x{index + 1} = tc.matmul %x{index}, %w{index} : ({last}, {own}) -> {result}"
        )
        last = result
    body = "\n".join([*lines, f"return %x{len(matrices)} : {last}"])
    return f"func.func @layers(%x0: {first}) -> {last} {{\n{body}\n}}\n{weights.trailer()}"
