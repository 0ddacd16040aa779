"""The suites that the kit times. Each family of problems has a file of its own."""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from . import conv, fft, layer, matmul
from .problem import Problem


def spread(problems: Sequence[Problem]) -> list[Problem]:
    """Steps by the golden ratio, so that however many are reached, they sample all evenly."""
    size = len(problems)
    step = next(s for s in itertools.count(round(0.618 * size)) if math.gcd(s, size) == 1)
    return [problems[turn * step % size] for turn in range(size)]


@dataclass(frozen=True)
class Suite:
    problems: Callable[[bool], Sequence[Problem]]
    """With True, they are tiny."""
    peers: tuple[str, ...]
    floor: str = "roofline"
    """What the table calls the least time that the device could take."""
    order: Callable[[Sequence[Any]], Sequence[Problem]] = list
    """In which they are timed, since a run may reach only the first."""


SUITES = {
    "square": Suite(matmul.square, ("cuBLAS", "Triton"), order=matmul.headlines_first),
    "vocabulary": Suite(matmul.vocabulary, ("cuBLAS",)),
    "decoder": Suite(partial(matmul.decoder, "decoder"), ("eager",), order=spread),
    "autotuned": Suite(partial(matmul.decoder, "autotuned"), ("eager", "compiled")),
    "layer": Suite(layer.layer, ("eager", "compiled")),
    "strassen": Suite(matmul.strassen, ("cuBLAS",)),
    "fft2d": Suite(fft.fft2d, ("cuFFT",), "2 passes"),
    "fft1d": Suite(fft.fft1d, ("cuFFT",), "1 pass"),
    "conv": Suite(conv.conv, ("cuDNN", "unfused"), order=spread),
}


def find_problem(suite: str, name: str, tiny: bool) -> Problem:
    [problem] = [each for each in SUITES[suite].problems(tiny) if each.name == name]
    return problem
