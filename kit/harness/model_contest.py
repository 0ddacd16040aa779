"""One whole model under each contender. They all share its weights."""

import copy
import gc
from collections.abc import Callable, Mapping
from dataclasses import asdict
from functools import partial
from typing import Any

import torch
from tc_mlir.torch.backend import backend
from torch import nn

from ..suites.models import Model
from ..suites.networks import make_arguments, make_network
from .contest import CEILINGS, copy_rate, gemm_rate
from .session import FailedError, Pace
from .timing import BRIEF, Clock, Sampler, alternate
from .torch_clock import DirectClock
from .worker import Step

COMPILE = partial(torch.compile, mode="reduce-overhead", dynamic=False, fullgraph=True)
MAKERS: dict[str, Callable[[Any], Any]] = {
    "tc": partial(COMPILE, backend=backend),
    "eager": lambda network: network,
    "Inductor": COMPILE,
}

COPIES = 2
"""Of the arguments. The weights and the activations are larger than the L2 cache anyway."""


class ModelContest:
    def __init__(self, model: Model, device: str, begin: Callable[[Step], None]) -> None:
        self.model, self.device, self.begin = model, device, begin
        self.absent: dict[str, str] = {}
        begin(Step("the reference in f32", Pace.SLOW))
        # After a few compilations of one function, PyTorch would go back to eager mode unasked.
        torch.compiler.reset()
        torch.manual_seed(0)
        with torch.device(device):
            self.network = make_network(model)
            self.copies = [make_arguments(model) for _ in range(COPIES)]
        self.start = copy.deepcopy(self.network.state_dict())
        self.optimiser = torch.optim.SGD(self.network.parameters(), lr=1e-4)

        exact = copy.deepcopy(self.network).float()
        wide = [x.float() if x.is_floating_point() else x for x in self.copies[0]]
        self.flops = 0
        for layer in exact.modules():
            if isinstance(layer, nn.Linear | nn.Conv2d):
                layer.register_forward_hook(self._count_flops)
        self.exact = _gather(exact, self._run(exact, wide, autocasts=False))
        errors = self._find_errors(self.network)
        self.limits = {
            name: 3 * errors[name] + 2**-8 * float(x.norm()) for name, x in self.exact.items()
        }

    def _count_flops(self, layer: Any, _: Any, result: torch.Tensor) -> None:
        passes = 3 if self.model.is_training else 1
        self.flops += 2 * passes * result.numel() * layer.weight[0].numel()

    def _run(self, forward: Any, arguments: list[torch.Tensor], autocasts: bool = True) -> Any:
        """One call, with the backward pass of a training step."""
        torch.compiler.cudagraph_mark_step_begin()
        if not self.model.is_training:
            with torch.no_grad():
                return forward(*arguments)
        with torch.autocast(self.device, torch.bfloat16, enabled=autocasts):
            loss = forward(*arguments)
        loss.backward()
        return loss.detach()

    def step(self, forward: Any, index: int) -> None:
        self._run(forward, self.copies[index])
        if self.model.is_training:
            self.optimiser.step()
            self.optimiser.zero_grad()

    def _find_errors(self, forward: Any) -> dict[str, float]:
        """Of a call on the first arguments and the first weights, which stay where they are."""
        self.network.load_state_dict(self.start)
        found = _gather(self.network, self._run(forward, self.copies[0]))
        self.optimiser.zero_grad()
        return {name: float((found[name] - x).norm()) for name, x in self.exact.items()}

    def begin_turn(self, name: str) -> None:
        self.begin(Step(name, Pace.SLOW, is_peer=name != "tc"))

    def judge(self, name: str, forward: Any, when: str) -> bool:
        """Whether each tensor is nearly as close to f32 as eager mode's is. Ours must be."""
        self.begin_turn(name)
        errors = self._find_errors(forward)
        wrong = [each for each, limit in self.limits.items() if not errors[each] <= limit]
        if not wrong:
            return True
        worst = f"{wrong[0]} is off by {errors[wrong[0]]:.3g}, not {self.limits[wrong[0]]:.3g}"
        if name == "tc":
            raise FailedError(f"the result of tc is wrong {when}: {worst}")
        self.absent[name] = f"its result is wrong {when}: {worst}"
        return False

    def run(self, names: list[str], clock: Clock) -> dict[str, Any]:
        """The times of each contender whose results are right, before and after."""
        forwards, samplers = {name: MAKERS[name](self.network) for name in names}, {}
        for name, forward in forwards.items():
            if self.judge(name, forward, "in its first call"):
                self.begin_turn(name)
                samplers[name] = Sampler(clock, partial(self.step, forward), COPIES)
        times = alternate(clock, samplers, BRIEF, self.begin_turn)
        return {
            name: asdict(each)
            for name, each in times.items()
            if self.judge(name, forwards[name], "after its timing")
        }


def _gather(network: Any, result: torch.Tensor) -> dict[str, torch.Tensor]:
    """The result, the gradients, and buffers such as a KV cache or a batch norm's statistics."""
    tensors = {"the result": result, **dict(network.named_buffers())}
    for name, weight in network.named_parameters():
        if weight.grad is not None:
            tensors[f"the gradient of {name}"] = weight.grad
    return {name: x.float() for name, x in tensors.items()}


def rehearse_model(model: Model, begin: Callable[[Step], None]) -> None:
    """On host tensors, which TC takes to the emulator. The second call is a replay."""
    contest = ModelContest(model, "cpu", begin)
    forward = MAKERS["tc"](contest.network)
    for when in ("in its first call", "in a replay"):
        contest.judge("tc", forward, when)


def time_model(
    model: Model, absent: Mapping[str, str], ordinal: int, begin: Callable[[Step], None]
) -> dict[str, Any]:
    torch.cuda.set_device(ordinal)
    torch.backends.cudnn.benchmark = True
    # Other suites turn it off, but a user has it on.
    torch.backends.cuda.matmul.allow_bf16_reduced_precision_reduction = True
    contest = ModelContest(model, "cuda", begin)
    figures = {
        "times": contest.run([name for name in MAKERS if name not in absent], DirectClock()),
        "flops": contest.flops,
        "bytes": sum(x.nbytes for x in (*contest.network.parameters(), *contest.network.buffers())),
        "passes": 1,
        "group": model.group,
        "absent": {**absent, **contest.absent},
        "ceilings": {},
        "torch": str(torch.__version__),
    }
    # The compiled code holds the graphs, and they hold their memory.
    del contest
    torch.compiler.reset()
    gc.collect()
    torch.cuda.empty_cache()
    if CEILINGS not in absent:
        begin(Step(CEILINGS, Pace.SLOW, is_peer=True))
        figures["ceilings"] = {
            "bytes_per_second": copy_rate(),
            "flops_per_second": gemm_rate("bf16"),
        }
    return figures
