"""The backend of `torch.compile(backend="tc")`.

AOTAutograd gives graphs of ATen nodes, forward and backward. Each product, convolution and
transform, with the elementwise nodes that connect to it, becomes a *region*: one program, in
which the compiler decides what to fuse. PyTorch runs all other nodes as they are.
"""

import logging
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import torch
from torch._dynamo.backends.common import aot_autograd
from torch._functorch.aot_autograd import make_boxed_func
from torch.fx.passes.infra.partitioner import CapabilityBasedPartitioner
from torch.fx.passes.operator_support import create_op_support

from .._dispatch import call
from .._memory import Memory, dense_strides
from .._plan import Plan
from .._program import Dim, Generality, Program, Value, extent
from . import nodes
from .nodes import example
from .report import Report


def _symbols(sizes: Sequence[Any]) -> set[Any]:
    return {s for size in sizes if not isinstance(size, int) for s in size.node.expr.free_symbols}


class Region:
    """Stands in for the `forward` of a graph that holds only nodes that TC takes."""

    def __init__(self, graph: Any) -> None:
        self.inputs = [node for node in graph.nodes if node.op == "placeholder"]
        self.body = [node for node in graph.nodes if node.op == "call_function"]
        [returned] = next(node.args for node in graph.nodes if node.op == "output")
        self.outputs = list(returned) if isinstance(returned, tuple | list) else [returned]
        self.is_tuple = isinstance(returned, tuple | list)
        self.is_tensor = [isinstance(example(node), torch.Tensor) for node in self.inputs]

        # Of the sizes that PyTorch made symbolic, some must stay static here and others should.
        self.fixed: set[Any] = set()
        self.weights: set[Any] = set()
        for node in self.body:
            if node.target in nodes.TRANSFORMS:
                for tensor in (example(node), example(node.args[0])):
                    self.fixed |= _symbols([tensor.shape[axis] for axis in node.args[1]])
            elif node.target == nodes.CONVOLUTION:
                self.fixed |= _symbols(example(node.args[1]).shape)
            elif node.target in nodes.PRODUCTS:
                self.weights |= _symbols(example(node.args[-1]).shape[-2:])

    def __call__(self, *arguments: Any) -> Any:
        pairs = list(zip(arguments, self.is_tensor, strict=True))
        tensors = tuple(argument for argument, is_tensor in pairs if is_tensor)
        sizes = (argument for argument, is_tensor in pairs if not is_tensor)
        precision = "f32" if torch.get_float32_matmul_precision() == "highest" else "tf32"
        results = call(self.plan, (precision, *sizes), tensors, (), ())
        return (results,) if self.is_tuple and len(self.outputs) == 1 else results

    def plan(self, plan: Plan, precision: str, *sizes: int) -> None:
        def evaluate(program: Program) -> list[Value]:
            return self._evaluate(program, plan.inputs, sizes, precision)

        results = []
        for node, value in zip(self.outputs, evaluate(Program(Generality.NONE)), strict=True):
            # Later nodes rely on the strides that tracing predicted.
            shape = tuple(map(extent, value.shape))
            strides = dense_strides(shape, nodes.layout_of(node).order)
            results.append(plan.result(shape, value.dtype, strides))

        def build(program: Program) -> None:
            for value, result in zip(evaluate(program), results, strict=True):
                program.store(value, result)

        if any(result.size for result in results):
            plan.run(build)

    def _evaluate(
        self, program: Program, tensors: Sequence[Memory], sizes: Sequence[int], precision: str
    ) -> list[Value]:
        known: dict[str, Dim] = {}

        def get_dim(traced: Any, size: int) -> Dim:
            free = _symbols([traced]) - self.fixed
            if not free:
                return size
            if str(traced) not in known:
                is_batch = bool(free - self.weights)
                known[str(traced)] = (
                    program.rows(size) if is_batch else program.size(size, Generality.ALL)
                )
            return known[str(traced)]

        values: dict[Any, Any] = {}
        memories, numbers = iter(tensors), iter(sizes)
        for node, is_tensor in zip(self.inputs, self.is_tensor, strict=True):
            if is_tensor:
                memory = next(memories)
                values[node] = program.load(
                    memory, [*map(get_dim, example(node).shape, memory.shape)]
                )
            else:
                values[node] = next(numbers)
        lowering = nodes.Lowering(program, get_dim, precision)
        for node in self.body:
            arguments, keywords = torch.fx.node.map_arg((node.args, node.kwargs), values.get)
            values[node] = lowering.lower(node, arguments, keywords)
        return [values[node] for node in self.outputs]


def _choose(graph: Any) -> set[Any]:
    """The anchors, and whatever elementwise nodes connect to them."""
    chosen = set(filter(nodes.is_anchor, graph.nodes))
    pending = list(chosen)
    while pending:
        node = pending.pop()
        # PyTorch's own views cost nothing, so a reshape is taken only to reach what follows it.
        reached = [
            *filter(nodes.is_elementwise, (*node.all_input_nodes, *node.users)),
            *(user for user in node.users if _leads_on(user)),
        ]
        pending += [other for other in reached if other not in chosen]
        chosen.update(reached)
    return chosen


def _leads_on(node: Any) -> bool:
    return nodes.is_reshape(node) and any(
        nodes.is_elementwise(user) or nodes.is_anchor(user) or _leads_on(user)
        for user in node.users
    )


def _names(graph: Any) -> list[str]:
    calls = (node for node in graph.nodes if node.op == "call_function")
    return [str(node.target) for node in calls if hasattr(node.target, "overloadpacket")]


def _compile_graph(module: Any, inputs: Sequence[Any], report: Report) -> Callable[..., Any]:
    nodes.simplify_batch_norms(module.graph)
    module.recompile()
    chosen = _choose(module.graph)
    support = create_op_support(lambda _, node: node in chosen)
    partitioner = CapabilityBasedPartitioner(module, support, allows_single_node_partition=True)
    parts = [p for p in partitioner.propose_partitions() if any(map(nodes.is_anchor, p.nodes))]
    module = partitioner.fuse_partitions(parts, prefix="tc_")

    own = Report(left=_names(module.graph))
    for node in module.graph.nodes:
        if node.op == "call_module" and node.target.startswith("tc_"):
            part = module.get_submodule(node.target)
            part.forward = Region(part.graph)
            own.taken.append(_names(part.graph))
    logging.getLogger("tc_mlir").info("%s", own)
    report.taken += own.taken
    report.left += own.left
    boxed: Callable[..., Any] = make_boxed_func(module.forward)
    return boxed


def backend(
    module: Any, inputs: Sequence[Any], options: Mapping[str, Any] | None = None, mode: str = ""
) -> Any:
    """What the name "tc" stands for. It adds to the Report in `options["report"]`, if any."""
    others = dict(options or {})
    report = others.pop("report", Report())
    if others or mode:
        raise ValueError(f"tc has no mode and only the option 'report', not {mode or others!r}")
    # With dynamic sizes PyTorch compiles the backward pass at once, but it is not reported.
    return aot_autograd(
        fw_compiler=partial(_compile_graph, report=report),
        bw_compiler=partial(_compile_graph, report=Report()),
    )(module, inputs)


def explain(model: Any, *arguments: Any, **keywords: Any) -> Report:
    report = Report()
    # After a few compilations of one function, PyTorch would run it eagerly, unasked.
    torch.compiler.reset()
    torch.compile(model, backend=backend, options={"report": report})(*arguments, **keywords)
    return report
