"""The convolutions that the kit times, and what their results must be."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from types import ModuleType
from typing import Any

from support.conv_sources import Layer, square
from support.sources import with_schedule

from .problem import Operand, Problem


def count_unread_bytes(layer: Layer) -> int:
    """A stride that is longer than the filter leaves pixels of the input unread."""
    side, pad, stride = layer.image[0], layer.padding[0], layer.strides[0]
    starts = range(-pad, stride * layer.result_shape[1] - pad, stride)
    read = {start + tap for start in starts for tap in range(layer.taps[0])} & {*range(side)}
    return Operand(layer.input_shape, "f16").bytes // side**2 * (side**2 - len(read) ** 2)


class PaddedImage:
    """Zeros in the shape of a layer's input with its padding, and views of them."""

    def __init__(self, layer: Layer, like: Any, library: ModuleType) -> None:
        side, pad = layer.image[0], layer.padding[0]
        wide = side + 2 * pad
        self._layer = layer
        self._all = library.zeros((layer.batch, wide, wide, layer.channels), dtype=like.dtype)
        self.inside = self._all[:, pad : pad + side, pad : pad + side]

    def under_taps(self) -> Iterator[tuple[int, int, Any]]:
        """Each tap's row and column, and the pixel that it meets at each position."""
        stride = self._layer.strides[0]
        reach = stride * (self._layer.result_shape[1] - 1) + 1
        for r, s in itertools.product(*map(range, self._layer.taps)):
            yield r, s, self._all[:, r : r + reach : stride, s : s + reach : stride]


def is_near(result: Any, exact: Any) -> bool:
    """PyTorch rounds to f16 after each op, and cuDNN may choose Winograd's algorithm."""
    return bool((abs(result - exact) <= 2**-8 * abs(exact) + 2**-6).all())


@dataclass(frozen=True)
class Convolution(Problem):
    """A square layer in f16, channels last."""

    layer: Layer
    epilogue: bool
    schedule: str = ""
    """Any fields of #tc.schedule that are given."""

    @property
    def source(self) -> str:
        return self.layer.source(more=with_schedule("", self.schedule), epilogue=self.epilogue)

    @property
    def depth(self) -> int:
        """The terms of one sum."""
        return math.prod(self.layer.filter_shape[1:])

    @property
    def arguments(self) -> list[Operand]:
        layer = self.layer
        # The weights keep the accumulators near 1.
        weights = Operand(layer.filter_shape, "f16", self.depth**-0.5)
        more = [Operand((layer.filters,), "f16"), self.result] if self.epilogue else []
        return [Operand(layer.input_shape, "f16"), weights, *more]

    @property
    def result(self) -> Operand:
        return Operand(self.layer.result_shape, "f16")

    @property
    def flops(self) -> int:
        return 2 * math.prod(self.result.shape) * self.depth

    @property
    def bytes(self) -> int:
        return super().bytes - count_unread_bytes(self.layer)

    @property
    def group(self) -> str:
        return "with the epilogue" if self.epilogue else "bare"

    @property
    def ceiling(self) -> str:
        return "bf16"

    def needs_peer(self, name: str) -> bool:
        return self.epilogue or name != "unfused"

    def is_close(self, result: Any, arguments: list[Any], library: ModuleType) -> bool:
        x, weights, *more = arguments
        layer = self.layer
        image, exact = PaddedImage(layer, x, library), library.zeros_like(result)
        image.inside[:] = x
        for r, s, under in image.under_taps():
            pixels = under.reshape(*result.shape[:3], layer.groups, -1)
            tap = weights[:, r, s].reshape(layer.groups, -1, pixels.shape[-1])
            exact += library.einsum("nhwgc,gkc->nhwgk", pixels, tap).reshape(result.shape)
        if self.epilogue:
            exact = (exact + more[0] + more[1]).clip(min=0)
        return is_near(result, exact)


def resnet50(batch: int) -> list[Layer]:
    """Its distinct layers, with the stride on the 3x3 ones as in torchvision."""
    layers = [square(batch, 224, 3, 64, 7, 2)]
    side, channels = 56, 64
    for width, stride in [(64, 1), (128, 2), (256, 2), (512, 2)]:
        after = side // stride
        layers += [
            square(batch, side, channels, width, 1),
            square(batch, side, width, width, 3, stride),
            square(batch, side, channels, 4 * width, 1, stride),
            square(batch, after, width, 4 * width, 1),
            square(batch, after, 4 * width, width, 1),
            square(batch, after, width, width, 3),
        ]
        side, channels = after, 4 * width
    return list(dict.fromkeys(layers))


def describe(layer: Layer) -> str:
    """Such as "32x56 64>128 3x3/2 g4"."""
    words = [f"{layer.batch}x{layer.image[0]}", f"{layer.channels}>{layer.filters}"]
    words.append("x".join(map(str, layer.taps)) + ("/2" if layer.strides[0] == 2 else ""))
    return " ".join(words + [f"g{layer.groups}"] * (layer.groups > 1))


def list_layers(tiny: bool) -> list[Layer]:
    if tiny:
        return [square(2, 10, 32, 64, 3, 2, groups=2)]
    return [
        layer
        for batch in (32, 256)
        for layer in (
            *resnet50(batch),
            square(batch, 56, 128, 128, 3, groups=32),
            square(batch, 56, 144, 144, 3, groups=144),
        )
    ]


def conv(tiny: bool) -> list[Convolution]:
    return [
        Convolution("conv", describe(layer) + " fused" * epilogue, layer, epilogue)
        for layer in list_layers(tiny)
        for epilogue in (False, True)
    ]
