"""The data and weight gradients of the conv suite's layers, and what their results must be."""

import math
from dataclasses import dataclass
from types import ModuleType
from typing import Any

from support.conv_sources import Layer

from .conv import PaddedImage, count_unread_bytes, describe, is_near, list_layers
from .problem import Operand, Problem


@dataclass(frozen=True)
class Gradient(Problem):
    """Of a square layer in f16, channels last."""

    layer: Layer
    of: str
    """Either "data" or "weights"."""

    @property
    def source(self) -> str:
        return self.layer.gradient_source(self.of)

    @property
    def flops(self) -> int:
        return 2 * math.prod(self.layer.result_shape) * math.prod(self.layer.filter_shape[1:])

    @property
    def arguments(self) -> list[Operand]:
        layer = self.layer
        # The second operand keeps the sums near 1.
        deviation = (2 * math.prod(self.result.shape) / self.flops) ** 0.5
        shapes = layer.input_shape, layer.result_shape, layer.filter_shape
        first, second = shapes[1:] if self.of == "data" else shapes[:2]
        return [Operand(first, "f16"), Operand(second, "f16", deviation)]

    @property
    def result(self) -> Operand:
        layer = self.layer
        return Operand(layer.input_shape if self.of == "data" else layer.filter_shape, "f16")

    @property
    def bytes(self) -> int:
        return super().bytes - count_unread_bytes(self.layer) * (self.of == "weights")

    @property
    def group(self) -> str:
        return self.of

    @property
    def ceiling(self) -> str:
        return "bf16"

    def is_close(self, result: Any, arguments: list[Any], library: ModuleType) -> bool:
        layer = self.layer
        image = PaddedImage(layer, result, library)

        def by_group(pixels: Any) -> Any:
            return pixels.reshape(-1, layer.groups, pixels.shape[-1] // layer.groups)

        if self.of == "data":
            gradient, weights = by_group(arguments[0]), arguments[1]
            for r, s, under in image.under_taps():
                tap = weights[:, r, s].reshape(layer.groups, -1, weights.shape[-1])
                under[:] += library.einsum("pgk,gkc->pgc", gradient, tap).reshape(under.shape)
            return is_near(result, image.inside)
        image.inside[:] = arguments[0]
        gradient, exact = by_group(arguments[1]), library.zeros_like(result)
        for r, s, under in image.under_taps():
            sums = library.einsum("pgk,pgc->gkc", gradient, by_group(under))
            exact[:, r, s] = sums.reshape(layer.filters, -1)
        return is_near(result, exact)


def gradients(tiny: bool) -> list[Gradient]:
    return [
        Gradient("gradients", f"{describe(layer)} {of}", layer, of)
        for layer in list_layers(tiny)
        for of in ("data", "weights")
    ]
