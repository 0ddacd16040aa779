"""What the native module falls back on: a new plan, or arrays that have no adapter."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import Any

from . import _frameworks, _kernels, _native
from ._array import Array, Pool, current_pool
from ._capi import Device, destroy_dead_functions, get_device, raise_last_error
from ._frameworks import FrameworkAdapter
from ._memory import Description, Memory, dense_strides
from ._plan import Plan, Recipe, Updating
from ._replay import Replayer, Replaying

MAX_HELD = 256

_untraced_call = _native.call


@dataclass(frozen=True)
class Inspector:
    see: Callable[[Plan, Sequence[float], int], bool]
    """Gets each call's plan, scalars and stream before it runs, and says whether to plan again."""
    wants_static: bool = False
    """Whether the plans' programs must have the sizes of their calls."""


_inspector: ContextVar[Inspector | None] = ContextVar("inspector", default=None)
_inspections: list[object] = []
"""Of all threads. While there is one, no plan is kept, since a warm call would pass unseen."""


@contextmanager
def inspecting(inspector: Inspector) -> Iterator[None]:
    """Shows `inspector` all calls of this thread."""
    token = _inspector.set(inspector)
    _inspections.append(token)
    _kernels.plans.clear()
    try:
        yield
    finally:
        _inspections.remove(token)
        _inspector.reset(token)


def hide_from_dynamo(disable: Callable[[Any], Any]) -> None:
    """PyTorch's compiler would trace the Python that the native module calls back."""
    global _untraced_call
    _untraced_call = disable(lambda *arguments: _native.call(*arguments))


def call(*arguments: Any) -> Any:
    """`_native.call`."""
    return (_untraced_call if "torch._dynamo" in sys.modules else _native.call)(*arguments)


class _Held:
    """Memory that work on a device's default stream may still use."""

    def __init__(self, device: Device) -> None:
        self.device = device
        self.arrays: set[Array] = set()

    def release(self) -> None:
        # What other threads add from here on may belong to later work.
        finished = self.arrays.copy()
        if len(finished) > MAX_HELD:
            self.device.synchronize()
        elif not self.device.is_idle():
            return
        self.arrays -= finished


_held: dict[Device, _Held] = {}


def _get_held(device: Device) -> _Held:
    return _held.setdefault(device, _Held(device))


def _allocator(like: Memory) -> Callable[[], Array]:
    held = _get_held(get_device(like.device[1]))

    def allocate() -> Array:
        array = Array.empty(like, held.device)
        held.arrays.add(array)
        return array

    return allocate


def _export(array: Array) -> Any:
    return array.__dlpack__()


_adapters: dict[type, FrameworkAdapter | None] = {
    Array: FrameworkAdapter(None, _export, _export, lambda _: 0, _allocator)
}


def _find_adapter(kind: type) -> FrameworkAdapter | None:
    return _adapters.setdefault(kind, _frameworks.find_adapter(kind))


def _get_common_device(arrays: list[Memory]) -> Device:
    ordinals = sorted({memory.device[1] for memory in arrays if memory.is_on_gpu})
    if len(ordinals) > 1:
        raise ValueError(f"the arrays are on different GPUs: {ordinals}")
    return get_device(*ordinals)


def _make_plan(
    key: Any,
    described: tuple[Description, ...],
    inputs: int,
    scalars: tuple[float, ...],
    stream: int,
) -> object:
    adapter, recipe, options, _ = key
    arrays = [Memory.from_dlpack(each, slot) for slot, each in enumerate(described)]
    inspector = _inspector.get()
    is_static = bool(inspector and inspector.wants_static)
    while True:
        plan = Plan(_get_common_device(arrays), arrays[:inputs], arrays[inputs:], is_static)
        recipe(plan, *options)
        encoded = plan.finish(adapter.allocator)
        if not (inspector and inspector.see(plan, scalars, stream)):
            break
    replayer = Replayer(plan, recipe.static_inputs) if isinstance(recipe, Replaying) else None
    decoded = _native.decode_plan((*encoded, replayer))
    # Waiting for the device would spoil a capture.
    if not plan.device.is_capturing(stream):
        _kernels.trim()
        destroy_dead_functions()
    if not _inspections:
        _kernels.plans[key] = decoded
    return decoded


def _stand_in(out: Array, device: Device) -> Array:
    """Device memory for a result that is then copied to `out`, a host array."""
    strides = dense_strides(out.shape, out.memory.order)
    return Array.empty(replace(out.memory, strides=strides), device)


@contextmanager
def _pooling(recipe: Recipe, device: Device) -> Iterator[None]:
    """A graph serves only the addresses that it was captured with, so those had better recur."""
    pool: Any = None
    if isinstance(recipe, Replaying):
        pool = _kernels.plans.get((Pool, device))
        pool = pool or _kernels.plans.setdefault((Pool, device), Pool(device))
    token = current_pool.set(pool)
    try:
        yield
    finally:
        current_pool.reset(token)


def _call_indirectly(
    recipe: Recipe,
    options: tuple[Any, ...],
    inputs: tuple[Any, ...],
    outputs: tuple[Any, ...],
    scalars: tuple[float, ...],
) -> Any:
    """Makes the call on Arrays: copies of host arrays, and views of all others."""
    sources = [_frameworks.borrow(array, is_output=False) for array in inputs]
    targets = [_frameworks.borrow(array, is_output=True) for array in outputs]
    for target in targets:
        target.memory.check_writable()
    device = _get_common_device([array.memory for array in (*sources, *targets)])
    held = _get_held(device)
    held.release()

    with _pooling(recipe, device):
        arguments = tuple(x if x.memory.is_on_gpu else x.upload(device) for x in sources)
        # An update of an input stays one on the device. Any other `out` may overlap what it likes.
        updatable: list[Array] = sources if isinstance(recipe, Updating) else []
        uploaded = {source.memory: x for source, x in zip(updatable, arguments, strict=False)}
        places = tuple(
            x if x.memory.is_on_gpu else uploaded.get(x.memory) or _stand_in(x, device)
            for x in targets
        )
        returned = _native.call(recipe, options, arguments, places, scalars)
    made = (returned if isinstance(returned, tuple) else (returned,))[len(outputs) :]
    held.arrays.update(arguments)

    on_gpu = [x for x, source in zip(inputs, sources, strict=True) if source.memory.is_on_gpu]
    if outputs:
        # DLPack has no way to tell their owners when they are ready.
        device.synchronize()
        for target, place in zip(targets, places, strict=True):
            if place is not target:
                copy = place.download()
                target.memory.as_numpy()[...] = copy.memory.as_numpy()
    if on_gpu:
        results = (*outputs, *(_frameworks.give(result, on_gpu[0]) for result in made))
    else:
        results = (*outputs, *(_frameworks.give(result.download(), inputs[0]) for result in made))
    held.release()
    return results[0] if len(results) == 1 else results


_native.configure(
    _adapters, _find_adapter, _kernels.plans, _make_plan, _call_indirectly, raise_last_error
)
