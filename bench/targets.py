"""The speed targets for an H100, and how a run of the GPU kit is held to them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from statistics import geometric_mean
from typing import Any

from kit.suites import SUITES
from kit.suites.attention import Attending, describe
from kit.suites.matmul import Gemm

REPACK_BYTES_PER_SECOND = 3e12
LARGE_HIDDEN_SIZE = 4096


@dataclass(frozen=True)
class Timings:
    """The burst times of one run, as one of our contenders sees them."""

    figures: Mapping[tuple[str, str], Any]
    """By suite and name."""
    ours: str

    def seconds(self, problem: Any, contender: str = "") -> float:
        """A KeyError if that was not timed."""
        times = self.figures[problem.suite, problem.name]["times"]
        return float(times[contender or self.ours]["burst"])

    def bandwidth(self, problem: Any) -> float:
        size = self.figures[problem.suite, problem.name]["bytes"]
        return float(size / self.seconds(problem) / 1e12)

    def share_of_floor(self, problem: Any) -> float:
        """The time of its passes at the rate of a large copy, over ours."""
        figures = self.figures[problem.suite, problem.name]
        floor = figures["passes"] * figures["bytes"] / figures["ceilings"]["bytes_per_second"]
        return float(floor / self.seconds(problem))

    def padded_seconds(self, problem: Gemm) -> float:
        """Of the same GEMM with its vocabulary padded to a multiple of 8."""
        words, role = problem.name.split(" ", 1)
        return self.seconds(Gemm(problem.suite, f"{-(-int(words) // 8) * 8} {role}", 0, 0, 0))


Figure = Callable[[Timings, Any], float]


def speed_beside(peer: str) -> Figure:
    return lambda timings, problem: timings.seconds(problem, peer) / timings.seconds(problem)


def over_padded(timings: Timings, problem: Gemm) -> float:
    return timings.seconds(problem) / timings.padded_seconds(problem)


def over_padded_without_repack(timings: Timings, problem: Gemm) -> float:
    # A is read and written once, with two bytes in each element.
    repack = 4 * problem.m * problem.k / REPACK_BYTES_PER_SECOND
    return (timings.seconds(problem) - repack) / timings.padded_seconds(problem)


def forward_teraflops(timings: Timings, problem: Attending) -> float:
    return problem.flops / timings.seconds(problem) / 1e12


def backward_teraflops(timings: Timings, problem: Attending) -> float:
    """A training problem times both passes."""
    alone = replace(problem.attention, has_backward=False)
    forward = Attending(problem.suite, describe(alone), alone)
    seconds = timings.seconds(problem) - timings.seconds(forward)
    return (problem.flops - forward.flops) / seconds / 1e12


@dataclass(frozen=True)
class Target:
    suite: str
    what: str
    figure: Figure
    least: float | None = None
    most: float | None = None
    covers: Callable[[Any], bool] = lambda problem: True
    summary: Callable[[list[float]], float] = geometric_mean

    @property
    def goal(self) -> str:
        if self.least:
            return f"at least {self.least:.2f}"
        return f"at most {self.most:.2f}" if self.most else "none"

    def verdict(self, timings: Timings) -> str:
        """A target is met or missed only by all of its problems."""
        problems = list(filter(self.covers, SUITES[self.suite].problems(False)))
        values = []
        for problem in problems:
            try:
                values.append(self.figure(timings, problem))
            except KeyError:
                continue
        if not values:
            return "not measured"
        value = self.summary(values)
        if len(values) < len(problems):
            return f"{value:.2f} on {len(values)} of {len(problems)} shapes"
        if not (self.least or self.most):
            return f"{value:.2f}"
        is_met = (self.least or 0) <= value <= (self.most or value)
        return f"{value:.2f}, met" if is_met else f"**{value:.2f}, missed**"


def is_16_bit(problem: Gemm) -> bool:
    return problem.format_name == "bf16"


def streams_large_weights(problem: Gemm) -> bool:
    return problem.m <= 16 and min(problem.n, problem.k) >= LARGE_HIDDEN_SIZE


def is_long(group: str) -> Callable[[Attending], bool]:
    """Others publish their figures for such lengths."""
    return lambda x: x.group == group and x.attention.depth == 128 and x.attention.keys >= 8192


CUBLAS, CUDNN, CUFFT = map(speed_beside, ("cuBLAS", "cuDNN", "cuFFT"))
EAGER, COMPILED = map(speed_beside, ("eager", "compiled"))
TARGETS = (
    Target("square", "16-bit, beside cuBLAS", CUBLAS, 1.0, covers=is_16_bit),
    Target("square", "The worst of those", CUBLAS, 0.95, covers=is_16_bit, summary=min),
    Target(
        "square",
        "fp8, int8 and tf32, beside cuBLAS",
        CUBLAS,
        0.95,
        covers=lambda problem: not is_16_bit(problem),
    ),
    Target("decoder", "Beside eager PyTorch", EAGER, 1.15),
    Target(
        "decoder",
        "TB/s at 1 and 16 tokens, for h of 4096 and 8192",
        Timings.bandwidth,
        2.5,
        covers=streams_large_weights,
    ),
    Target("autotuned", "The decoder suite, beside `torch.compile`", COMPILED, 1.0),
    Target("vocabulary", "Beside cuBLAS", CUBLAS, 1.0),
    Target(
        "vocabulary",
        "As N: the worst time, over the padded shape's",
        over_padded,
        most=1.15,
        covers=lambda problem: problem.n % 8 > 0,
        summary=max,
    ),
    Target(
        "vocabulary",
        "As K: the same, less a repack at 3 TB/s",
        over_padded_without_repack,
        most=1.1,
        covers=lambda problem: problem.k % 8 > 0,
        summary=max,
    ),
    Target("layer", "A whole decoder layer, beside eager PyTorch", EAGER),
    Target("layer", "The same, beside `torch.compile`", COMPILED),
    *(
        target
        for suite in ("elementwise", "transpose", "softmax", "norm")
        for target in (
            Target(suite, "TB/s, counting each operand once", Timings.bandwidth, 2.7),
            Target(suite, "Beside `torch.compile`", COMPILED),
        )
    ),
    Target("fft2d", "Beside the floor of two passes", Timings.share_of_floor, 0.9),
    Target("fft2d", "Complex64, beside cuFFT", CUFFT, 1.2, covers=lambda x: x.part == "f32"),
    Target(
        "fft2d", "Half, beside cuFFT in complex64", CUFFT, 2.4, covers=lambda x: x.part == "f16"
    ),
    *(
        Target(
            "attention",
            f"{what}, at head size 128 from 8192 keys on",
            figure,
            least,
            covers=is_long(group),
        )
        for group, what, figure, least in (
            ("forward", "Forward TFLOP/s", forward_teraflops, 650),
            ("forward", "Forward, beside cuDNN", CUDNN, 1.0),
            ("training", "Backward TFLOP/s", backward_teraflops, 480),
            ("decode", "Decode TB/s", Timings.bandwidth, 2.7),
        )
    ),
    Target("conv", "Bare, beside cuDNN", CUDNN, covers=lambda problem: not problem.epilogue),
    Target("conv", "Fused, beside cuDNN", CUDNN, 1.2, covers=lambda problem: problem.epilogue),
    Target("gradients", "Data, beside cuDNN", CUDNN, 1.0, covers=lambda x: x.of == "data"),
    Target("gradients", "Weights, beside cuDNN", CUDNN, 1.0, covers=lambda x: x.of == "weights"),
    Target("models", "Beside Inductor with CUDA graphs", speed_beside("Inductor"), 1.1),
    Target("models", "Beside eager PyTorch", EAGER),
)
