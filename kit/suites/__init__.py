"""The suites that the kit times. Each family of problems has a file of its own."""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from . import attention, conv, fft, gradients, layer, matmul, memory, models, overlap
from .problem import Problem


def spread(problems: Sequence[Problem]) -> list[Problem]:
    """Steps by the golden ratio, so that however many are reached, they sample all evenly."""
    size = len(problems)
    step = next(s for s in itertools.count(round(0.618 * size)) if math.gcd(s, size) == 1)
    return [problems[turn * step % size] for turn in range(size)]


@dataclass(frozen=True)
class Suite:
    problems: Callable[[bool], Sequence[Any]]
    """Each is a Problem or a Model. With True, they are tiny."""
    peers: tuple[str, ...]
    floor: str = "roofline"
    """What the table calls the least time that the device could take."""
    order: Callable[[Sequence[Any]], Sequence[Any]] = list
    """In which they are timed, since a run may reach only the first."""
    headlines: tuple[str, ...] = ()
    """The names of the problems that are timed at the start of a run."""
    sample: int = 1
    """How many of the others are worth more than the long tail of checks."""


SUITES = {
    "square": Suite(
        matmul.square,
        ("cuBLAS", "Triton", "_int_mm"),
        order=matmul.largest_first,
        headlines=("bf16 4096", "bf16 8192"),
        sample=10,
    ),
    "fft2d": Suite(fft.fft2d, ("cuFFT",), "2 passes", headlines=("complex64 14000",), sample=3),
    "conv": Suite(
        conv.conv, ("cuDNN", "unfused"), order=spread, headlines=("256x28 128>128 3x3",), sample=6
    ),
    "decoder": Suite(
        partial(matmul.decoder, "decoder"),
        ("eager",),
        order=spread,
        headlines=("2048 x 4096 GELU", "16 x 4096 to h"),
        sample=6,
    ),
    "attention": Suite(
        attention.attention,
        ("cuDNN", "flash", "Flex"),
        order=attention.samples_first,
        headlines=("forward 2x8192 d128", "decode 16x8192 d128"),
        sample=6,
    ),
    "gradients": Suite(gradients.gradients, ("cuDNN",), order=spread, sample=6),
    "overlap": Suite(overlap.overlap, (), "1 pass", headlines=("128 x 16384",)),
    "vocabulary": Suite(matmul.vocabulary, ("cuBLAS",), sample=4),
    "fft1d": Suite(fft.fft1d, ("cuFFT",), "1 pass", order=spread, sample=3),
    "elementwise": Suite(memory.elementwise, ("compiled",), "1 pass"),
    "transpose": Suite(memory.transpose, ("compiled",), "1 pass"),
    "softmax": Suite(memory.softmax, ("compiled",), "1 pass"),
    "norm": Suite(memory.norm, ("compiled",), "1 pass"),
    "layer": Suite(layer.layer, ("eager", "compiled")),
    "strassen": Suite(matmul.strassen, ("cuBLAS",), sample=0),
    "models": Suite(models.models, ("Inductor", "eager"), sample=0),
    "autotuned": Suite(partial(matmul.decoder, "autotuned"), ("eager", "compiled"), sample=0),
}
