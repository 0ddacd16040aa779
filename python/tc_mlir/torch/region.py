"""A region: nodes that TC takes, which run as one program."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch._subclasses.fake_tensor import FakeTensorMode

from .. import _kernels
from .._builder import Value
from .._capi import Function
from .._dispatch import call
from .._dtypes import FLOAT64
from .._memory import Memory, Shape
from .._plan import Plan, Updating, is_in_place
from .._program import Binding, Program
from . import tf32
from .expansion import Expansion
from .lowering.op import Context
from .lowering.sizes import Roles, Sizes, Values, add_roles
from .selection import Selection, get_place, is_host_scalar
from .traced import (
    Tensor,
    depends_on_data,
    example,
    get_size,
    is_tensor,
    is_update,
    is_view,
    is_viewed,
    symbols,
)
from .variants import Variant, describe_layouts


@dataclass(frozen=True)
class Boundary:
    """A region's nodes, with its copies of views, and what passes between it and the graph."""

    body: list[Any]
    tensors: list[Any]
    scalars: list[Any]
    """Tensors on the host, which are arguments of the kernels."""
    symbols: list[Any]
    updates: list[Any]
    results: list[Any]

    @staticmethod
    def of(
        nodes: Sequence[Any], selection: Selection, is_needed: Callable[[Any], bool]
    ) -> "Boundary":
        """`is_needed` tells whether the rest of the graph uses a node."""
        body: dict[Any, None] = {}
        inputs: dict[Any, None] = {}

        def add(node: Any) -> None:
            for operand in selection.get_reads(node):
                if operand in body:
                    continue
                if is_view(operand) and operand in selection.taken:
                    add(operand)
                else:
                    inputs[operand] = None
            body[node] = None

        for node in nodes:
            add(node)
        place = get_place(nodes[0])
        expansions = filter(None, map(selection.taken.__getitem__, body))
        return Boundary(
            list(body),
            [node for node in inputs if not is_host_scalar(node, place)],
            [node for node in inputs if is_host_scalar(node, place)],
            sorted({symbol for each in expansions for symbol in each.symbols}, key=str),
            list(filter(is_update, nodes)),
            [node for node in nodes if not is_update(node) and is_needed(node)],
        )


class Region(Updating):
    """It is its own recipe."""

    def __init__(self, boundary: Boundary, selection: Selection) -> None:
        self.boundary, self.device = boundary, get_place(boundary.body[-1])
        self.steps: list[tuple[Any, Expansion | None, list[Any]]] = [
            (node, selection.taken[node], selection.get_reads(node)) for node in boundary.body
        ]
        inputs = (*boundary.tensors, *boundary.scalars)
        outputs = (*boundary.updates, *boundary.results)
        self.traced = {node: Tensor.of(example(node)) for node in (*inputs, *outputs)}
        self.roles: Roles = {}
        self.switches: dict[str, Callable[[], bool]] = {}
        for expansion in filter(None, (expansion for _, expansion, _ in self.steps)):
            add_roles(self.roles, expansion.roles)
            for switch in expansion.switches - self.switches.keys():
                self.switches[switch] = tf32.find_switch(self.device.type, switch)

        self.hazards = {node for node in boundary.updates if node.args[0] in boundary.tensors}
        """The updates of inputs that the region reads."""

        # Where sizes depend on data, tracing only guesses at the layouts that eager mode picks.
        # A result gets eager's, unless a later node relies on the guess.
        is_guessed = any(depends_on_data(example(node)) for node in self.traced)
        self.unpredicted = {node for node in boundary.results if is_guessed and not is_viewed(node)}

    def run(
        self,
        tensors: tuple[Any, ...],
        updated: tuple[Any, ...],
        scalars: tuple[Any, ...],
        numbers: tuple[int, ...],
    ) -> tuple[Any, ...]:
        """Gives the updated tensors, and then the results."""
        rounded = tuple(switch for switch, is_on in self.switches.items() if is_on())
        # A call learns its device from its tensors.
        tensors = tensors or (torch.empty(0, device=self.device),)
        returned = call(self, (rounded, numbers), tensors, updated, (*map(float, scalars),))
        return returned if isinstance(returned, tuple) else (returned,)

    def __call__(self, plan: Plan, rounded: Collection[str], numbers: Sequence[int]) -> None:
        boundary = self.boundary
        values = Values(dict(zip(boundary.symbols, numbers, strict=True)))
        eager = self._get_eager_strides(plan.inputs, values) if self.unpredicted else {}
        results = {}
        for node in (*boundary.updates, *boundary.results):
            traced = self.traced[node]
            shape = tuple(values[size] for size in traced.shape)
            strides = eager[node] if node in self.unpredicted else traced.get_strides(shape)
            result = plan.result(shape, traced.dtype, strides)
            if result.size:
                results[node] = result

        if not results:
            return
        function, arguments, places = self._find_program(plan, rounded, values, results)

        # Where the compiler could not make an update in place, the old value must last.
        copies, aliased = [], self._find_aliased(plan.inputs, results)
        for index, (node, result) in enumerate(results.items()):
            place = places[index]
            is_safe = node not in self.hazards or is_in_place(function, arguments, index, place)
            if node in aliased or not is_safe:
                places[index] = scratch = plan.scratch(place.shape, place.dtype)
                offset = result.address - place.address
                copies.append((replace(result, address=offset, slot=scratch.slot), result))
        plan.call(function, arguments, places)
        plan.copy(*copies)

    def _find_aliased(self, inputs: Sequence[Memory], results: dict[Any, Memory]) -> set[Any]:
        """The updates that overlap another input, of which the compiler knows nothing.

        That may be a view of PyTorch's, or an alias that was none when the graph was traced.
        """
        begins, ends = np.array([(x.span.start, x.span.stop) for x in inputs]).T
        readers = [*self.boundary.tensors, None]

        def is_aliased(node: Any, out: Memory) -> bool:
            near = np.flatnonzero((begins < out.span.stop) & (ends > out.span.start)).tolist()
            return any(readers[x] is not node.args[0] and out.overlaps(inputs[x]) for x in near)

        return {x for x in self.boundary.updates if x in results and is_aliased(x, results[x])}

    def _find_program(
        self, plan: Plan, rounded: Collection[str], values: Values, results: dict[Any, Memory]
    ) -> tuple[Function, list[Binding], list[Memory]]:
        """The function, and the bindings of its arguments and results."""
        layouts = describe_layouts([*plan.inputs, *results.values()])
        variants: Any = _kernels.plans.setdefault((self, rounded, layouts, *results), [])
        for variant in variants:
            if variant.serves(values):
                places = [x.permute(x.order) for x in results.values()]
                return variant.function, variant.bind(values, plan.inputs), places

        made: dict[Program, Sizes] = {}

        def build(program: Program) -> None:
            sizes = made[program] = Sizes(program, values, self.roles)
            known = self._lower(Context(sizes, plan.device, rounded.__contains__), plan.inputs)
            for node, result in results.items():
                old = known[node.args[0]] if node in self.hazards else None
                program.store(known[node], result, old)

        program = plan.specialize(build)
        function = plan.compile(program)
        if layouts and made[program].dynamic:
            variants.append(Variant.of(function, made[program]))
        return function, program.arguments, program.results

    def _lower(self, context: Context, memories: Sequence[Memory]) -> dict[Any, Any]:
        sizes, program = context.sizes, context.sizes.program
        known: dict[Any, Any] = {}
        for node, memory in zip(self.boundary.tensors, memories, strict=False):
            known[node] = program.load(memory, list(map(sizes.get_dim, self.traced[node].shape)))
        for position, node in enumerate(self.boundary.scalars):
            scalar = program.call_scalar(position, FLOAT64)
            known[node] = program.fill(scalar.to(self.traced[node].dtype), [])
        for node, expansion, operands in self.steps:
            if expansion:
                made: list[Value | None] = expansion.lower(context, [known[x] for x in operands])
                known[node] = made[0] if isinstance(example(node), torch.Tensor) else made
            else:
                known[node] = known[node.args[0]][node.args[1]]
        return known

    def _get_eager_strides(self, memories: Sequence[Memory], values: Values) -> dict[Any, Shape]:
        """Runs the nodes on fake tensors, now that all sizes are known."""
        boundary = self.boundary

        def get(node: Any) -> Any:
            if node in fakes:
                return fakes[node]
            if not is_tensor(node):
                return values[get_size(example(node))]
            # Only its layout counts, and only a size that the region knows.
            traced = Tensor.of(example(node))
            shape = tuple(
                values[n] if symbols(n) <= values.known.keys() else 1 for n in traced.shape
            )
            return make(node, shape, traced.get_strides(shape))

        def make(node: Any, shape: Shape, strides: Shape) -> Any:
            return torch.empty_strided(
                shape, strides, dtype=example(node).dtype, device=self.device
            )

        with FakeTensorMode():
            fakes = {x: torch.empty((), dtype=example(x).dtype) for x in boundary.scalars}
            for node, x in zip(boundary.tensors, memories, strict=False):
                fakes[node] = make(node, x.shape, x.strides)
            for node in boundary.body:
                arguments, keywords = torch.fx.node.map_arg((node.args, node.kwargs), get)
                fakes[node] = node.target(*arguments, **keywords)
        return {node: fakes[node].stride() for node in self.unpredicted}
