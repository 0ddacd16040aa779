"""The backend of `torch.compile(backend="tc")`.

AOTAutograd gives graphs of ATen nodes, forward and backward. Each GEMM, convolution and
transform, with the elementwise nodes that connect to it, becomes a *region*: one program, in
which the compiler decides what to fuse. Attention is traced as a call of
`torch.ops.tc`, and so is a program too. PyTorch runs all other nodes as they are.
"""

import logging
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import torch
from torch._dynamo.backends.common import aot_autograd
from torch._functorch.aot_autograd import make_boxed_func

from . import nodes
from .partition import cut_regions
from .region import Region
from .report import Report
from .sdpa import taking_attention
from .traced import is_tensor, mark_viewed


def _names(graph: Any) -> list[str]:
    calls = (node for node in graph.nodes if node.op == "call_function")
    return [str(node.target) for node in calls if hasattr(node.target, "overloadpacket")]


def _compile_graph(
    module: Any, inputs: Sequence[Any], report: Report, has_backward: bool = False
) -> Callable[..., Any]:
    nodes.simplify_batch_norms(module.graph)
    # The backward graph was traced with the strides of what this one saves for it.
    mark_viewed(module.graph, are_outputs_viewed=has_backward)
    cut_regions(module)

    graph = module.graph
    own = Report()
    for name in _names(graph):
        if name.startswith("tc.attention"):
            own.taken.append([name])
        else:
            own.left.append(name)
    for node in list(graph.nodes):
        if node.op == "call_module" and node.target.startswith("tc_"):
            part = module.get_submodule(node.target).graph
            own.taken.append(_names(part))
            _call_directly(node, Region(part))
    module.recompile()
    logging.getLogger("tc_mlir").info("%s", own)
    report.taken += own.taken
    report.left += own.left
    boxed: Callable[..., Any] = make_boxed_func(module.forward)
    return boxed


def _call_directly(node: Any, region: Region) -> None:
    """Replaces the call of a submodule, which would cost microseconds each time."""
    tensors = tuple(filter(is_tensor, node.args))
    numbers = tuple(argument for argument in node.args if not is_tensor(argument))
    with node.graph.inserting_after(node):
        direct = node.graph.call_function(region.run, (tensors, numbers))
    node.replace_all_uses_with(direct, propagate_meta=True)
    node.graph.erase_node(node)


def backend(
    module: Any, inputs: Sequence[Any], options: Mapping[str, Any] | None = None, mode: str = ""
) -> Any:
    """What the name "tc" stands for. It adds to the Report in `options["report"]`, if any."""
    others = dict(options or {})
    report = others.pop("report", Report())
    if others or mode:
        raise ValueError(f"tc has no mode and only the option 'report', not {mode or others!r}")

    def leave(reason: str) -> None:
        if reason not in report.reasons:
            logging.getLogger("tc_mlir").info("%s", reason)
            report.reasons.append(reason)

    # With dynamic sizes PyTorch compiles the backward pass at once, but it is not reported.
    compile_graphs = aot_autograd(
        inference_compiler=partial(_compile_graph, report=report),
        fw_compiler=partial(_compile_graph, report=report, has_backward=True),
        bw_compiler=partial(_compile_graph, report=Report()),
    )
    with taking_attention(leave):
        return compile_graphs(module, inputs)


def explain(model: Any, *arguments: Any, **keywords: Any) -> Report:
    report = Report()
    # After a few compilations of one function, PyTorch would run it eagerly, unasked.
    torch.compiler.reset()
    torch.compile(model, backend=backend, options={"report": report})(*arguments, **keywords)
    return report
