"""Breaks each node down, by PyTorch's decompositions, into steps that have a rule.

The graph itself stays as it was traced. So a node that TC cannot take runs as in eager mode, and
not as its decomposition, and reports name the ops that users know.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import torch
from torch._dispatch.python import enable_python_dispatcher
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map

from .._builder import Value
from .._capi import MAX_RANK, Device
from .._dtypes import FLOAT8
from .decompositions import find_decomposition
from .lowering import RULES, elementwise, has_rule, only_moves
from .lowering.op import Context, Op, Step, UnsupportedError
from .lowering.sizes import Roles, TrialSizes, add_roles
from .traced import DTYPES, Tensor, example, get_hint, get_size, symbols

aten = torch.ops.aten

_METADATA = (aten.sym_size, aten.sym_stride, aten.sym_numel, aten.sym_storage_offset)


@dataclass
class Expansion:
    """Nodes with equal ops, arguments, shapes and strides share one."""

    inputs: dict[int, Tensor] = field(default_factory=dict)
    """Those that it reads, by their places in `get_operands`. `zeros_like` reads none."""
    steps: list[Step] = field(default_factory=list)
    results: list[Tensor | None] = field(default_factory=list)
    symbols: set[Any] = field(default_factory=set)
    roles: Roles = field(default_factory=dict)
    switches: set[str] = field(default_factory=set)
    """The tf32 switches that it obeys."""
    chains: dict[Step, list[Step]] = field(default_factory=dict)
    """For each elementwise step in `steps`, those that its formula takes in, and then itself."""

    def get_reads(self, node: Any) -> list[Any]:
        """The nodes that give its inputs to `node`."""
        operands = get_operands(node)
        return [operands[place] for place in self.inputs]

    def lower(self, context: Context, inputs: Sequence[Value]) -> list[Value | None]:
        values = dict(zip(self.inputs.values(), inputs, strict=True))
        for step in self.steps:
            made = _lower(context, step, values.__getitem__, self.chains.get(step))
            values.update(zip(step.results, made, strict=True))
        return [values[result] if result else None for result in self.results]

    def simplify(self) -> None:
        """Drops dead steps, and gives each user of elementwise steps its own copy of them.

        One formula is less work for the compiler than an op for each step. And what two kernels
        need, such as `x - mean` in a norm's gradient, is then computed twice and not stored.
        """
        chains: dict[Tensor, list[Step]] = {}
        for step in filter(elementwise.is_elementwise, self.steps):
            earlier = (chains.get(x, []) for x in elementwise.get_inputs([step]))
            chains[step.results[0]] = [*dict.fromkeys(chain(*earlier)), step]
        live, kept = set(self.results), []
        for step in reversed(self.steps):
            if not live.intersection(step.results):
                continue
            kept.append(step)
            if step.results[0] in chains:
                self.chains[step] = chains[step.results[0]]
                live.update(elementwise.get_inputs(self.chains[step]))
            else:
                live.update(x for x in _get_arguments(step) if isinstance(x, Tensor))
        self.steps = kept[::-1]
        self.inputs = {place: x for place, x in self.inputs.items() if x in live}
        self.symbols |= symbols(*(size for x in self.inputs.values() for size in x.shape))


def _substitute(argument: Any, get_value: Callable[[Tensor], Value]) -> Any:
    if isinstance(argument, list | tuple):
        return [_substitute(each, get_value) for each in argument]
    return get_value(argument) if isinstance(argument, Tensor) else argument


def _lower(
    context: Context,
    step: Step,
    get_value: Callable[[Tensor], Value],
    steps: Sequence[Step] | None = None,
) -> list[Value]:
    """`steps` is the chain that an elementwise `step` ends."""
    op = Op(context, step)
    shapes = list(map(op.get_shape, step.results))
    if all(0 in shape for shape in shapes):
        return [op.program.empty(x.dtype, s) for x, s in zip(step.results, shapes, strict=True)]
    made: Value | Sequence[Value]
    if elementwise.is_elementwise(step):
        made = elementwise.lower_chain(op, steps or [step], get_value)
    else:
        keywords = {name: _substitute(x, get_value) for name, x in step.keywords.items()}
        made = RULES[step.target](op, *_substitute(step.arguments, get_value), **keywords)
    pairs = zip([made] if isinstance(made, Value) else made, shapes, strict=True)
    return [op.program.cast(value, shape) for value, shape in pairs]


def get_operands(node: Any) -> list[Any]:
    """The nodes of its tensor arguments, as often as it names them."""
    operands: list[Any] = []
    torch.fx.node.map_arg((node.args, node.kwargs), operands.append)
    return [each for each in operands if isinstance(example(each), torch.Tensor)]


def _freeze(fake: Any) -> Tensor:
    if fake.dtype not in DTYPES or fake.layout != torch.strided or fake.is_nested:
        raise UnsupportedError(f"it has a tensor of {fake.dtype} and {fake.layout}")
    if fake.dim() > MAX_RANK:
        raise UnsupportedError(f"it has a tensor of more than {MAX_RANK} dimensions")
    return Tensor.of(fake)


class _Recorder(TorchDispatchMode):  # type: ignore[misc]
    """Runs a call on fake tensors, and tries each step on a program that is thrown away."""

    def __init__(self, device: Device, hints: dict[Any, int]) -> None:
        super().__init__()
        self.expansion, self._device, self._hints = Expansion(), device, hints
        self._tensors: dict[int, tuple[Tensor, Any]] = {}
        """By the identity of the fake tensor, which stays alive here."""

    def name(self, fake: Any) -> Tensor:
        self._tensors[id(fake)] = _freeze(fake), fake
        return self._tensors[id(fake)][0]

    def find(self, argument: Any) -> Any:
        if not isinstance(argument, torch.Tensor):
            return get_size(argument)
        if id(argument) not in self._tensors:
            raise UnsupportedError("its decomposition has a constant tensor")
        return self._tensors[id(argument)][0]

    def __torch_dispatch__(self, target: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if has_rule(target) and target != aten.copy_.default:
            return self.record(target, args, kwargs)
        if target.overloadpacket in (aten._local_scalar_dense, aten.item):
            raise UnsupportedError("it reads a tensor on the host")
        if target.namespace == "prim" or target.overloadpacket in _METADATA:
            return target(*args, **kwargs)
        return self.decompose(target, args, kwargs)

    def decompose(self, target: Any, args: Any, kwargs: Any) -> Any:
        if torch.Tag.nondeterministic_seeded in target.tags:
            raise UnsupportedError("it draws random numbers")
        if target.overloadpacket.__name__.endswith("_") and target._schema.is_mutable:
            return self._update(target, args, kwargs)
        with self:
            result = find_decomposition(target)(*args, **kwargs)
        if result is NotImplemented:
            raise UnsupportedError(f"TC has no {target}")
        return result

    def _update(self, target: Any, args: Any, kwargs: Any) -> Any:
        """A decomposition may overwrite a tensor of its own, of which there is no view."""
        packet = getattr(aten, target.overloadpacket.__name__.removesuffix("_"), None)
        if packet and torch.Tag.inplace_view not in target.tags:
            sharers = [
                x for x, fake in self._tensors.values() if torch._C._is_alias_of(fake, args[0])
            ]
            if len(sharers) == 1 and sharers[0] not in self.expansion.inputs.values():
                with self:
                    result = packet(*args, **kwargs).to(args[0].dtype)
                self._tensors[id(args[0])] = self.find(result), args[0]
                return args[0]
        raise UnsupportedError(f"TC has no {target}")

    def record(self, target: Any, args: Any, kwargs: Any) -> Any:
        arguments, keywords = tree_map(self.find, (list(args), dict(kwargs)))
        returned = target(*args, **kwargs)
        fakes = returned if isinstance(returned, tuple | list) else [returned]
        step = Step(target, arguments, keywords, [self.name(x) for x in fakes if x is not None])
        self._try(step)
        self.expansion.steps.append(step)
        return returned

    def _try(self, step: Step) -> None:
        expansion, leaves = self.expansion, _get_arguments(step)
        tensors = [*(x for x in leaves if isinstance(x, Tensor)), *step.results]
        if any(x.dtype in FLOAT8 for x in tensors) and not only_moves(step.target):
            raise UnsupportedError("it computes in fp8")
        free = symbols(*leaves, *(size for tensor in tensors for size in tensor.shape))
        if not free <= self._hints.keys() or any(getattr(x, "is_Boolean", False) for x in leaves):
            raise UnsupportedError("it takes a number that only the host has")
        expansion.symbols |= free
        sizes = TrialSizes({symbol: self._hints[symbol] for symbol in free})

        def uses_tf32(switch: str) -> bool:
            expansion.switches.add(switch)
            return False

        def invent(tensor: Tensor) -> Value:
            return Value("%x", tensor.dtype, tuple(map(sizes.get_dim, tensor.shape)))

        _lower(Context(sizes, self._device, uses_tf32), step, invent)
        add_roles(expansion.roles, sizes.roles)


def _get_arguments(step: Step) -> list[Any]:
    return list(tree_leaves((step.arguments, step.keywords)))


class Expander:
    """For the nodes of one graph."""

    def __init__(self, get_device: Callable[[Any], Device]) -> None:
        self._get_device = get_device
        self._known: dict[Any, Expansion | str] = {}
        self.hints: dict[Any, int] = {}
        """Of the symbols whose values the nodes so far give."""

    def learn(self, number: Any) -> Any:
        """Gives the symbol that `number` is, if that is a new one."""
        symbol = get_size(number) if isinstance(number, torch.SymInt) else None
        if not getattr(symbol, "is_Symbol", False) or symbol in self.hints:
            return None
        self.hints[symbol] = get_hint(number)
        return symbol

    def expand(self, node: Any, device: Any) -> Expansion | str:
        """A string is the reason why TC cannot take `node`."""

        def describe(operand: Any) -> str:
            x = example(operand)
            if not isinstance(x, torch.Tensor):
                return repr(x)
            return str((x.dtype, x.device, x.shape, x.stride(), x.is_conj(), x.is_neg()))

        key = node.target, repr(torch.fx.node.map_arg((node.args, node.kwargs), describe))
        if key not in self._known:
            try:
                self._known[key] = self._record(node, device)
            except UnsupportedError as error:
                self._known[key] = str(error)
            # Decompositions refuse arguments by any exception, and eager mode may still take those.
            except Exception as error:
                summary = str(error).partition("\n")[0]
                self._known[key] = f"PyTorch cannot decompose it: {summary}"
        return self._known[key]

    def _record(self, node: Any, device: Any) -> Expansion:
        recorder = _Recorder(self._get_device(device), self.hints)
        expansion, traced = recorder.expansion, example(node)
        traced = traced if isinstance(traced, tuple | list) else [traced]

        def copy(operand: Any) -> Any:
            x = example(operand)
            if isinstance(x, torch.Tensor):
                # An operand that comes twice here may not in the next such node.
                x = x.detach()
                expansion.inputs[len(expansion.inputs)] = recorder.name(x)
            return x

        fake_mode = next(x.fake_mode for x in traced if isinstance(x, torch.Tensor))
        with fake_mode, enable_python_dispatcher(), torch.no_grad(), torch._C._DisableAutocast():
            args, kwargs = torch.fx.node.map_arg((node.args, node.kwargs), copy)
            run = recorder.record if has_rule(node.target) else recorder.decompose
            returned = run(node.target, args, kwargs)
            returned = returned if isinstance(returned, tuple | list) else [returned]
            for ours, theirs in zip(returned, traced, strict=True):
                is_given = ours is not None and theirs is not None
                if is_given and ours.dtype != theirs.dtype:
                    ours = recorder.record(aten._to_copy.default, [ours], {"dtype": theirs.dtype})
                is_given = is_given and str(ours.shape) == str(theirs.shape)
                expansion.results.append(recorder.find(ours) if is_given else None)
        expansion.simplify()
        if not expansion.symbols <= self.hints.keys():
            raise UnsupportedError("no earlier node tells one of its sizes")
        return expansion
