"""The backend of `torch.compile(backend="tc")`.

AOTAutograd gives graphs of ATen nodes, forward and backward. Each goes through these steps:

    selection    which nodes TC takes: those whose expansions have a rule for every step
    partition    which of them form a *region*, and where PyTorch's own nodes run
    assembly     the Python function that calls both

A region is one program, in which the compiler decides what to fuse. It is written and compiled at
its first call, when the sizes are known.
"""

import logging
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import torch
from torch._dynamo.backends.common import aot_autograd
from torch._functorch.partitioners import min_cut_rematerialization_partition
from torch.utils._pytree import tree_leaves

from .._explain import explain as explain_launches
from .._tune import tune
from .assembly import Runner, assemble, make_boxed
from .liveness import MemoryBudget
from .mutation import hoist_updates, update_in_place
from .partition import partition
from .region import Region
from .replay import ReplayedRegion, name_static_nodes
from .report import Report
from .sdpa import taking_attention
from .selection import select
from .traced import mark_viewed


class Mode(NamedTuple):
    tunes: bool = False
    replays: bool = False


MODES = {
    "default": Mode(),
    "reduce-overhead": Mode(replays=True),
    "max-autotune": Mode(tunes=True, replays=True),
    "max-autotune-no-cudagraphs": Mode(tunes=True),
}


def _compile_graph(
    module: Any,
    inputs: Sequence[Any],
    report: Report,
    mode: Mode,
    static: set[str],
    has_backward: bool = False,
    is_backward: bool = False,
) -> Callable[..., Any]:
    """The forward graph fills in `static` for the backward one."""
    graph = module.graph
    if mode.replays and not is_backward:
        static |= name_static_nodes(graph)
    # The backward graph was traced with the strides of what this one saves for it.
    mark_viewed(graph, are_outputs_viewed=has_backward)
    hoist_updates(graph)
    selection = select(graph)
    update_in_place(graph, selection)
    schedule = partition(graph, selection, MemoryBudget(graph) if is_backward else None)
    if is_backward:
        report.backward = report.backward or Report()
        report = report.backward
    programs, left = len(report.taken), len(report.left)
    make_region = partial(ReplayedRegion, static) if mode.replays else Region
    run = assemble(module, schedule, selection, report, make_region)
    logging.getLogger("tc_mlir").info("%s", Report(report.taken[programs:], report.left[left:]))
    return make_boxed(_tuning_first(run) if mode.tunes else run)


def _tuning_first(run: Runner) -> Runner:
    is_tuned = False

    def run_tuned(arguments: list[Any]) -> Any:
        nonlocal is_tuned
        if is_tuned:
            return run(arguments)
        returned: list[Any] = []
        tune(lambda: returned.append(run(arguments)))
        is_tuned = True
        return returned[0]

    return run_tuned


def backend(
    module: Any,
    inputs: Sequence[Any],
    options: Mapping[str, Any] | None = None,
    mode: str = "default",
) -> Any:
    """What the name "tc" stands for. It adds to the Report in `options["report"]`, if any."""
    others = dict(options or {})
    report = others.pop("report", Report())
    if others:
        raise ValueError(f"tc has only the option 'report', not {others!r}")
    if mode not in MODES:
        raise ValueError(f"tc has the modes {tuple(MODES)}, not {mode!r}")

    compile_graph = partial(_compile_graph, report=report, mode=MODES[mode], static=set())
    compile_graphs = aot_autograd(
        inference_compiler=compile_graph,
        fw_compiler=partial(compile_graph, has_backward=True),
        bw_compiler=partial(compile_graph, is_backward=True),
        partition_fn=min_cut_rematerialization_partition,
        keep_inference_input_mutations=True,
    )
    with taking_attention(report.add_reason):
        return compile_graphs(module, inputs)


def _find_leaves(outputs: Sequence[Any]) -> list[Any]:
    """The tensors whose gradients `backward` would accumulate."""
    pending = [x.grad_fn for x in outputs]
    seen = set(pending)
    for function in pending:
        earlier = {each for each, _ in function.next_functions if each} - seen
        pending += earlier
        seen |= earlier
    return [function.variable for function in pending if hasattr(function, "variable")]


def explain(model: Any, *arguments: Any, **keywords: Any) -> Report:
    report, returned = Report(), []
    # After a few compilations of one function, PyTorch would run it eagerly, unasked.
    torch.compiler.reset()
    compiled = torch.compile(model, backend=backend, options={"report": report})
    report.costs = explain_launches(lambda: returned.append(compiled(*arguments, **keywords)))

    outputs = [x for x in tree_leaves(returned) if isinstance(x, torch.Tensor) and x.grad_fn]
    if outputs:
        gradients, leaves = list(map(torch.ones_like, outputs)), _find_leaves(outputs)
        # Launches are seen only on this thread. `grad` changes no tensor's `.grad`.
        with torch.autograd.set_multithreading_enabled(False):
            costs = explain_launches(
                torch.autograd.grad, outputs, leaves, gradients, allow_unused=True
            )
        report.backward = report.backward or Report()
        report.backward.costs = costs
    return report
