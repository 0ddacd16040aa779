"""One problem of a suite on a GPU. PyTorch holds the memory."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from functools import cache
from statistics import median
from typing import Any

import tc_mlir as tc
import torch

from ..suites import SUITES, peers
from ..suites.matmul import Gemm
from ..suites.problem import Operand, Problem, as_result, as_tuple
from .session import FailedError, Pace
from .timing import BRIEF, BURSTS, THOROUGH, Call, Clock, Sampler, alternate, count_copies
from .torch_clock import TorchClock
from .tuning import tune
from .worker import Step

CEILINGS = "the roofline"
"""It is measured with others' code, so it may fail and be left out as a peer is."""

DTYPES = {
    "bf16": torch.bfloat16,
    "f8E4M3FN": torch.float8_e4m3fn,
    "f16": torch.float16,
    "f32": torch.float32,
    "i8": torch.int8,
    "i32": torch.int32,
}

Operands = tuple[list[torch.Tensor], Any]
"""The arguments, and memory for the result."""


def make_operands(problem: Problem, device: str) -> Operands:
    # Not as a lasting default, which would slow down every later use of a tensor.
    with torch.device(device):
        arguments = [
            torch.randn(x.stored_shape).mul_(x.deviation).clamp_(-127, 127).to(DTYPES[x.element])
            for x in problem.arguments
        ]
        results = [torch.empty(x.stored_shape, dtype=DTYPES[x.element]) for x in problem.results]
    return arguments, as_result(results)


def burst_seconds(call: Call) -> float:
    clock = TorchClock()
    sampler = Sampler(clock, call, copies=1)
    clock.rest(0.1)
    return median(sampler.run(0.005))


@cache
def copy_rate() -> float:
    source = torch.empty(2**30, dtype=torch.uint8, device="cuda").random_()
    target = torch.empty_like(source)
    return float(2 * source.nbytes / burst_seconds(lambda _: target.copy_(source)))


@cache
def gemm_rate(format_name: str) -> float:
    large = Gemm("square", "", 8192, 8192, 8192, format_name=format_name)
    operands, gemm = make_operands(large, "cuda"), peers.cublas(large)
    return large.flops / burst_seconds(lambda _: gemm(*operands))


def measure_ceilings(problem: Problem) -> dict[str, float]:
    """The rates of a large copy, and of cuBLAS on a large GEMM in the problem's format."""
    rates = {"bytes_per_second": copy_rate()}
    return rates | {"flops_per_second": gemm_rate(problem.ceiling)} if problem.ceiling else rates


class Contest:
    """The contenders for one problem, on the same copies of its operands.

    Each step that runs a contender's code bears its name and waits for the device, so that a
    fault or a hang is blamed on the right contender.
    """

    def __init__(
        self, problem: Problem, copies: list[Operands], clock: Clock, begin: Callable[[Step], None]
    ) -> None:
        self.problem, self.copies, self.clock, self.begin = problem, copies, clock, begin
        self.peers = SUITES[problem.suite].peers
        self.samplers: dict[str, Sampler] = {}
        self.absent: dict[str, str] = {}

    def begin_turn(self, name: str, pace: Pace = Pace.NORMAL) -> None:
        self.begin(Step(name, pace, is_peer=name in self.peers))

    def judge(self, name: str, results: Mapping[int, Any], when: str) -> bool:
        """Whether the result for each of these copies is right. Ours must be."""
        self.clock.rest(0)
        self.begin(Step("the reference in f64", Pace.SLOW))
        if all(is_right(self.problem, x, self.copies[i][0]) for i, x in results.items()):
            return True
        if name not in self.peers:
            raise FailedError(f"the result of {name} is wrong {when}")
        self.absent[name] = f"its result is wrong {when}"
        return False

    def enter(self, name: str, call: Call) -> None:
        self.begin_turn(name)
        poison(self.copies[0][1])
        if self.judge(name, {0: call(0)}, "in a direct call"):
            self.begin_turn(name)
            self.samplers[name] = Sampler(self.clock, call, len(self.copies))

    def enter_peer(self, name: str) -> None:
        self.begin_turn(name, Pace.SLOW)
        try:
            call = on_copies(peers.MAKERS[name](self.problem), self.copies)
        except Exception as error:
            self.absent[name] = f"{type(error).__name__}: {error}"
            # If the peer has spoilt the context, this fails within its step.
            self.clock.rest(0)
        else:
            self.enter(name, call)

    def holds_in_replay(self, name: str) -> bool:
        """Whether the very graph that was timed writes every result, and rightly."""
        self.begin_turn(name)
        sampler = self.samplers[name]
        for result in sampler.results.values():
            poison(result)
        sampler.replay(0)
        return self.judge(name, sampler.results, "in the replay of its graph")

    def run(self) -> dict[str, Any]:
        """The times of each contender whose results are right."""
        effort = BURSTS
        if self.problem.name in SUITES[self.problem.suite].headlines:
            effort = THOROUGH if self.problem.suite == "square" else BRIEF
        times = alternate(self.clock, self.samplers, effort, self.begin_turn)
        return {name: asdict(each) for name, each in times.items() if self.holds_in_replay(name)}


def compete(
    contest: Contest, functions: Mapping[str, tc.Compiled], absent: Mapping[str, str], records: str
) -> dict[str, Any]:
    """With a folder for `records`, a tuned contender joins in. The `absent` peers stay out."""
    problem, copies = contest.problem, contest.copies
    candidates: list[Any] = []
    if records:
        contest.begin_turn("tuned", Pace.SLOW)
        arguments = [*map(join_parts, copies[0][0], problem.arguments)]
        tuned, candidates = tune(problem.source, arguments, records)
        functions = {**functions, "tuned": tuned}
    for name, function in functions.items():
        contest.enter(name, enter_ours(problem, function, copies))
    for name in contest.peers:
        if problem.needs_peer(name) and name not in absent:
            contest.enter_peer(name)
    times = contest.run()
    return {
        "flops": problem.flops,
        "bytes": problem.bytes,
        "passes": problem.passes,
        "group": problem.group,
        "copies": len(copies),
        "times": times,
        "candidates": candidates,
        "absent": {**absent, **contest.absent},
        "ceilings": {},
        "torch": str(torch.__version__),
    }


def compete_on_gpu(
    problem: Problem,
    functions: Mapping[str, tc.Compiled],
    absent: Mapping[str, str],
    records: str,
    ordinal: int,
    l2_bytes: int,
    begin: Callable[[Step], None],
) -> dict[str, Any]:
    begin(Step("making the operands", Pace.SLOW))
    torch.cuda.set_device(ordinal)
    torch.manual_seed(0)
    torch.backends.cuda.matmul.allow_tf32 = True
    torch.backends.cuda.matmul.allow_bf16_reduced_precision_reduction = False
    copies = [make_operands(problem, "cuda") for _ in range(count_copies(problem.bytes, l2_bytes))]
    figures = compete(Contest(problem, copies, TorchClock(), begin), functions, absent, records)
    if not {CEILINGS, "cuBLAS"} & set(figures["absent"]):
        begin(Step(CEILINGS, Pace.SLOW, is_peer=True))
        figures["ceilings"] = measure_ceilings(problem)
    # The checks that follow take their memory from the driver.
    del copies
    torch.cuda.empty_cache()
    return figures


def join_parts(tensor: torch.Tensor, operand: Operand) -> torch.Tensor:
    return torch.view_as_complex(tensor) if operand.is_complex else tensor


def enter_ours(problem: Problem, function: tc.Compiled, copies: Sequence[Operands]) -> Call:
    views = [
        (
            [*map(join_parts, x, problem.arguments)],
            as_result(map(join_parts, as_tuple(d), problem.results)),
        )
        for x, d in copies
    ]

    def call(index: int) -> Any:
        arguments, out = views[index]
        function(*arguments, out=out)
        return copies[index][1]

    return call


def on_copies(contender: peers.Contender, copies: Sequence[Operands]) -> Call:
    # Whatever it prepares for a copy must not end up in a timed graph.
    for copy in copies:
        contender(*copy)
    return lambda index: contender(*copies[index])


def poison(result: Any) -> None:
    for x in as_tuple(result):
        x.fill_(torch.nan if x.is_floating_point() else torch.iinfo(x.dtype).min)


def is_right(problem: Problem, result: Any, arguments: Sequence[torch.Tensor]) -> bool:
    with torch.device(arguments[0].device):
        wide = as_result(x.double() for x in as_tuple(result))
        return problem.is_close(wide, [x.double() for x in arguments], torch)
