"""One problem of a suite on a GPU. PyTorch holds the memory."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import cache
from statistics import median
from typing import Any

import tc_mlir as tc
import torch

from ..suites import SUITES, peers
from ..suites.matmul import Product, is_headline
from ..suites.problem import Operand, Problem
from .timing import BRIEF, THOROUGH, Call, Sampler, alternate, count_copies
from .torch_clock import TorchClock
from .tuning import tune

DTYPES = {
    "bf16": torch.bfloat16,
    "f8E4M3FN": torch.float8_e4m3fn,
    "f16": torch.float16,
    "f32": torch.float32,
    "i8": torch.int8,
    "i32": torch.int32,
}

Operands = tuple[list[torch.Tensor], torch.Tensor]
"""The arguments, and memory for the result."""


def make_operands(problem: Problem, device: str) -> Operands:
    # Not as a lasting default, which would slow down every later use of a tensor.
    with torch.device(device):
        arguments = [
            torch.randn(x.stored_shape).mul_(x.deviation).clamp_(-127, 127).to(DTYPES[x.element])
            for x in problem.arguments
        ]
        result = torch.empty(problem.result.stored_shape, dtype=DTYPES[problem.result.element])
    return arguments, result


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
def product_rate(format_name: str) -> float:
    large = Product("square", "", 8192, 8192, 8192, format_name=format_name)
    operands, product = make_operands(large, "cuda"), peers.cublas(large)
    return large.flops / burst_seconds(lambda _: product(*operands))


def measure_ceilings(problem: Problem) -> dict[str, float]:
    """The rates of a large copy, and of cuBLAS on a large product in the problem's format."""
    rates = {"bytes_per_second": copy_rate()}
    return rates | {"flops_per_second": product_rate(problem.ceiling)} if problem.ceiling else rates


def compete(
    problem: Problem, functions: Mapping[str, tc.Compiled], device: str, l2_bytes: int, records: str
) -> dict[str, Any]:
    """With a folder for `records`, a tuned contender joins in."""
    torch.cuda.set_device(torch.device(device).index or 0)
    torch.manual_seed(0)
    torch.backends.cuda.matmul.allow_tf32 = True
    torch.backends.cuda.matmul.allow_bf16_reduced_precision_reduction = False
    copies = [make_operands(problem, "cuda")]
    size = sum(tensor.nbytes for tensor in (*copies[0][0], copies[0][1]))
    count = count_copies(size, l2_bytes)
    copies += [make_operands(problem, "cuda") for _ in range(count - 1)]

    candidates: list[Any] = []
    if records:
        arguments = [*map(join_parts, copies[0][0], problem.arguments)]
        tuned, candidates = tune(problem.source, arguments, records)
        functions = {**functions, "tuned": tuned}
    calls = {name: enter_ours(problem, function, copies) for name, function in functions.items()}
    for name, call in calls.items():
        if not is_right(problem, call, copies[0]):
            sys.exit(f"error: the result of {name} is wrong")
    absent = {}
    for name in filter(problem.needs_peer, SUITES[problem.suite].peers):
        try:
            call = on_copies(peers.MAKERS[name](problem), copies)
            if is_right(problem, call, copies[0]):
                calls[name] = call
            else:
                absent[name] = "its result is wrong"
        except Exception as error:
            absent[name] = f"{type(error).__name__}: {error}"

    effort = THOROUGH if is_headline(problem) else BRIEF
    times = alternate(TorchClock(), calls, count, effort)
    return {
        "flops": problem.flops,
        "bytes": size,
        "passes": problem.passes,
        "group": problem.group,
        "copies": count,
        "times": {name: asdict(each) for name, each in times.items()},
        "candidates": candidates,
        "absent": absent,
        "ceilings": {} if "cuBLAS" in absent else measure_ceilings(problem),
        "torch": torch.__version__,
    }


def join_parts(tensor: torch.Tensor, operand: Operand) -> torch.Tensor:
    return torch.view_as_complex(tensor) if operand.is_complex else tensor


def enter_ours(problem: Problem, function: tc.Compiled, copies: Sequence[Operands]) -> Call:
    views = [
        ([*map(join_parts, x, problem.arguments)], join_parts(d, problem.result)) for x, d in copies
    ]

    def call(index: int) -> torch.Tensor:
        arguments, out = views[index]
        function(*arguments, out=out)
        return copies[index][1]

    return call


def on_copies(contender: peers.Contender, copies: Sequence[Operands]) -> Call:
    # Whatever it prepares for a copy must not end up in a timed graph.
    for copy in copies:
        contender(*copy)
    return lambda index: contender(*copies[index])


def is_right(problem: Problem, call: Call, first: Operands) -> bool:
    arguments, memory = first
    memory.view(torch.uint8).fill_(0xFF)
    result: Any = call(0)
    with torch.device(memory.device):
        return problem.is_close(result.double(), [x.double() for x in arguments], torch)
