"""The suites that the kit times. Each family of problems has a file of its own."""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from . import conv_suites, fft_suites, layer_suites, matmul_suites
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
    "square": Suite(
        matmul_suites.square, ("cuBLAS", "Triton"), order=matmul_suites.headlines_first
    ),
    "vocabulary": Suite(matmul_suites.vocabulary, ("cuBLAS",)),
    "decoder": Suite(partial(matmul_suites.decoder, "decoder"), ("eager",), order=spread),
    "autotuned": Suite(partial(matmul_suites.decoder, "autotuned"), ("eager", "compiled")),
    "layer": Suite(layer_suites.layer, ("eager", "compiled")),
    "strassen": Suite(matmul_suites.strassen, ("cuBLAS",)),
    "fft2d": Suite(fft_suites.fft2d, ("cuFFT",), "2 passes"),
    "fft1d": Suite(fft_suites.fft1d, ("cuFFT",), "1 pass"),
    "conv": Suite(conv_suites.conv, ("cuDNN", "unfused"), order=spread),
}


def find_problem(suite: str, name: str, tiny: bool) -> Problem:
    [problem] = [each for each in SUITES[suite].problems(tiny) if each.name == name]
    return problem
