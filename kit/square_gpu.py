"""One problem of the "square" suite on a GPU. PyTorch holds the memory and calls cuBLAS."""

import sys
from collections.abc import Callable
from dataclasses import asdict
from statistics import median
from typing import Any

import torch

from .device import ordinal_of
from .library import Function, describe
from .square import Problem
from .timing import Call, Clock, Sampler, alternate, count_copies
from .torch_clock import TorchClock

DTYPES = {
    "bf16": torch.bfloat16,
    "f8E4M3FN": torch.float8_e4m3fn,
    "f32": torch.float32,
    "i8": torch.int8,
    "i32": torch.int32,
}

Product = Callable[[torch.Tensor, torch.Tensor, torch.Tensor], object]
"""Enqueues d = a·bᵀ."""


def make_operands(problem: Problem) -> list[torch.Tensor]:
    shape = (problem.size, problem.size)
    element = DTYPES[problem.format.element]
    # Integers take most of their range.
    scale = 1 if element.is_floating_point else 32
    a, b = ((scale * torch.randn(shape)).clamp(-127, 127).to(element) for _ in range(2))
    return [a, b, torch.empty(shape, dtype=DTYPES[problem.format.result])]


def cublas(problem: Problem) -> Product:
    torch.backends.cuda.matmul.allow_tf32 = True
    torch.backends.cuda.matmul.allow_bf16_reduced_precision_reduction = False
    if problem.format_name == "fp8":
        one = torch.ones(())
        return lambda a, b, d: torch._scaled_mm(a, b.T, one, one, out_dtype=d.dtype, out=d)
    if problem.format_name == "int8":
        return lambda a, b, d: torch._int_mm(a, b.T, out=d)
    return lambda a, b, d: torch.mm(a, b.T, out=d)


def triton(problem: Problem) -> Product:
    from .triton_matmul import product  # A failure costs this peer alone.

    return product


def burst_seconds(clock: Clock, call: Call) -> float:
    sampler = Sampler(clock, call, copies=1)
    clock.rest(0.1)
    return median(sampler.run(0.005))


def measure_ceilings(clock: Clock, problem: Problem) -> dict[str, float]:
    """The rates of a large copy, and of cuBLAS on a large product in this format."""
    source = torch.empty(2**30, dtype=torch.uint8).random_()
    target = torch.empty_like(source)
    copy_seconds = burst_seconds(clock, lambda _: target.copy_(source))
    large = Problem(problem.format_name, 8192)
    operands, product = make_operands(large), cublas(large)
    return {
        "bytes_per_second": 2 * source.nbytes / copy_seconds,
        "flops_per_second": large.flops / burst_seconds(clock, lambda _: product(*operands)),
    }


def compete(problem: Problem, function: Function, device: str) -> dict[str, Any]:
    torch.cuda.set_device(ordinal_of(device))
    torch.manual_seed(0)
    with torch.device(device):
        first = make_operands(problem)
        size = sum(tensor.nbytes for tensor in first)
        count = count_copies(size, torch.cuda.get_device_properties(device).L2_cache_size)
        copies = [first, *(make_operands(problem) for _ in range(count - 1))]
        calls, absent = enter_contenders(problem, function, copies)
        clock = TorchClock()
        ceilings = measure_ceilings(clock, problem) if "cuBLAS" in calls else {}

    return {
        "flops": problem.flops,
        "bytes": size,
        "copies": count,
        "times": {name: asdict(times) for name, times in alternate(clock, calls, count).items()},
        "absent": absent,
        "ceilings": ceilings,
        "torch": torch.__version__,
    }


def is_right(problem: Problem, call: Call, copies: list[list[torch.Tensor]]) -> bool:
    a, b, d = copies[0]
    d.view(torch.uint8).fill_(0xFF)
    call(0)
    return problem.is_close(d.double(), a.double() @ b.double().T)


def enter_contenders(
    problem: Problem, function: Function, copies: list[list[torch.Tensor]]
) -> tuple[dict[str, Call], dict[str, str]]:
    """The contenders whose results are right, and why each other one is absent."""
    addresses = [describe([(x.data_ptr(), x.shape) for x in operands]) for operands in copies]

    def ours(index: int) -> None:
        function.enqueue(addresses[index], stream=torch.cuda.current_stream().cuda_stream)

    def on_copies(product: Product) -> Call:
        return lambda index: product(*copies[index])

    if not is_right(problem, ours, copies):
        sys.exit("error: the result is wrong")
    calls: dict[str, Call] = {"tc": ours}
    absent = {}
    for name, make in {"cuBLAS": cublas, "Triton": triton}.items():
        try:
            call = on_copies(make(problem))
            if is_right(problem, call, copies):
                calls[name] = call
            else:
                absent[name] = "its result is wrong"
        except Exception as error:
            absent[name] = f"{type(error).__name__}: {error}"
    return calls, absent
