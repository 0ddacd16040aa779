"""A region: nodes that TC takes, which run as one program."""

from collections.abc import Callable, Collection, Sequence
from typing import Any

import torch
from torch._subclasses.fake_tensor import FakeTensorMode

from .._dispatch import call
from .._memory import Memory, Shape
from .._plan import Plan
from .._program import Dim, Generality, Program, Value, extent
from . import nodes, tf32
from .traced import depends_on_data, example, is_tensor, is_viewed, strides_of, symbols


class Region:
    def __init__(self, graph: Any) -> None:
        inputs = [node for node in graph.nodes if node.op == "placeholder"]
        self.tensors = list(filter(is_tensor, inputs))
        self.numbers = [node for node in inputs if not is_tensor(node)]
        self.body = [node for node in graph.nodes if node.op == "call_function"]
        [returned] = next(node.args for node in graph.nodes if node.op == "output")
        self.outputs = list(returned) if isinstance(returned, tuple | list) else [returned]
        self.device = example(self.body[0]).device

        # Where sizes depend on data, tracing only guesses at the layouts that eager mode picks.
        # A result gets eager's, unless a later node relies on the guess.
        is_guessed = any(depends_on_data(example(node)) for node in self.body)
        self.unpredicted = {node for node in self.outputs if is_guessed and not is_viewed(node)}

        ops = {nodes.get_tf32_op(node) for node in self.body}
        self.switches = {op: tf32.find_switch(self.device.type, op) for op in ops if op}

        # Of the sizes that PyTorch made symbolic, some must stay static here and others should.
        self.fixed: set[Any] = set()
        self.weights: set[Any] = set()
        self.lengths: set[Any] = set()
        for node in self.body:
            if node.target in nodes.TRANSFORMS:
                for tensor in (example(node), example(node.args[0])):
                    self.fixed |= symbols([tensor.shape[axis] for axis in node.args[1]])
                    self.lengths |= symbols(tensor.shape)
            elif node.target == nodes.CONVOLUTION:
                self.fixed |= symbols(example(node.args[1]).shape)
                self.lengths |= symbols(example(node.args[0]).shape[2:])
            elif node.target in nodes.GEMMS:
                shape = example(node.args[-1]).shape
                (self.weights if len(shape) == 2 else self.lengths).update(symbols(shape))

    def run(self, tensors: tuple[Any, ...], numbers: tuple[int, ...]) -> Any:
        """Gives the only result, or a tuple of them."""
        rounded: tuple[str, ...] = ()
        for op, is_on in self.switches.items():
            if is_on():
                rounded += (op,)
        return call(self._plan, (rounded, numbers), tensors, (), ())

    def _plan(self, plan: Plan, rounded: Collection[str], numbers: Sequence[int]) -> None:
        def lower(program: Program) -> list[Value]:
            return self._lower(program, plan.inputs, numbers, rounded)

        eager = self._get_eager_strides(plan.inputs, numbers) if self.unpredicted else {}
        results = []
        for node, value in zip(self.outputs, lower(Program(Generality.NONE)), strict=True):
            shape = tuple(map(extent, value.shape))
            strides = eager[node] if node in self.unpredicted else strides_of(node, shape)
            results.append(plan.result(shape, value.dtype, strides))

        def build(program: Program) -> None:
            for value, result in zip(lower(program), results, strict=True):
                if result.size:
                    program.store(value, result)

        if any(result.size for result in results):
            plan.run(build)

    def _evaluate(
        self, tensors: Sequence[Any], numbers: Sequence[int], apply: Callable[..., Any]
    ) -> list[Any]:
        """The outputs, where `apply(node, arguments, keywords)` gives the value of each node."""
        values = dict(zip((*self.tensors, *self.numbers), (*tensors, *numbers), strict=True))
        for node in self.body:
            values[node] = apply(node, *torch.fx.node.map_arg((node.args, node.kwargs), values.get))
        return [values[node] for node in self.outputs]

    def _get_eager_strides(
        self, memories: Sequence[Memory], numbers: Sequence[int]
    ) -> dict[Any, Shape]:
        """Runs the nodes on fake tensors, now that all sizes are known."""
        with FakeTensorMode():
            fakes = [
                torch.empty_strided(x.shape, x.strides, dtype=example(n).dtype, device=self.device)
                for n, x in zip(self.tensors, memories, strict=True)
            ]
            results = self._evaluate(fakes, numbers, lambda node, a, k: node.target(*a, **k))
        return {node: x.stride() for node, x in zip(self.outputs, results, strict=True)}

    def _lower(
        self,
        program: Program,
        memories: Sequence[Memory],
        numbers: Sequence[int],
        rounded: Collection[str],
    ) -> list[Value]:
        known: dict[str, Dim] = {}

        def get_dim(traced: Any, size: int) -> Dim:
            free = symbols([traced]) - self.fixed
            if not free:
                return size
            if str(traced) in known:
                return known[str(traced)]
            if free <= self.weights:
                dim = program.size(size, Generality.ALL)
            elif free <= self.weights | self.lengths:
                dim = program.length(size)
            else:
                dim = program.size(size, Generality.ROWS)
            return known.setdefault(str(traced), dim)

        tensors = [
            program.load(memory, [*map(get_dim, example(node).shape, memory.shape)])
            for node, memory in zip(self.tensors, memories, strict=True)
        ]
        return self._evaluate(tensors, numbers, nodes.Lowering(program, get_dim, rounded).lower)
