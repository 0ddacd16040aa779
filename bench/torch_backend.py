"""The time that the `torch.compile` backend takes for a Llama, as its layers grow.

    PYTHONPATH=build/python .venv-torch/bin/python -m bench.torch_backend [LAYERS ...]

Tracing is PyTorch's time, and is the same for every backend. Nothing is launched.
"""

import argparse
import os
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from typing import Any
from unittest import mock

import torch
from tc_mlir import _kernels, _plan
from tc_mlir.torch import backend

from support.torch_models import llama_model

STEPS = ("tracing", "selection and partition", "writing MLIR", "compiling")


class _CompiledError(Exception):
    """Ends the call before its first launch."""


def measure(layers: int) -> list[float]:
    """Processor seconds for each of STEPS."""
    seconds: Any = Counter()

    def timing(owner: Any, name: str, step: str) -> Any:
        function: Callable[..., Any] = getattr(owner, name)

        def timed(*arguments: Any, **keywords: Any) -> Any:
            start = time.process_time()
            result = function(*arguments, **keywords)
            seconds[step] += time.process_time() - start
            return result

        return mock.patch.object(owner, name, timed)

    model = llama_model(layers, hidden=256, use_cache=False).half().eval()
    torch.compiler.reset()
    start = time.process_time()
    with (
        timing(backend, "_compile_graph", STEPS[1]),
        timing(_kernels, "specialize", STEPS[2]),
        timing(_kernels, "get_function", STEPS[3]),
        mock.patch.object(_plan.Plan, "finish", side_effect=_CompiledError),
        torch.no_grad(),
        suppress(_CompiledError),
    ):
        torch.compile(model, backend="tc", fullgraph=True)(torch.randint(100, (1, 128)))
    seconds[STEPS[0]] = time.process_time() - start - sum(seconds.values())
    return [seconds[step] for step in STEPS]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("layers", nargs="*", type=int, default=[10, 20, 40, 80])
    counts = parser.parse_args().layers
    os.environ["TC_CACHE_DIR"] = ""
    measure(1)
    print(f"| Layers | {' | '.join(step[0].upper() + step[1:] for step in STEPS)} |")
    print("|---" * (len(STEPS) + 1) + "|")
    for layers in counts:
        print(f"| {layers} | {' | '.join(f'{x:.1f}' for x in measure(layers))} |", flush=True)


if __name__ == "__main__":
    main()
