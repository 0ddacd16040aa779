"""Replays the calls of a plan from CUDA graphs.

A graph has its addresses and scalars built in. A call still gets its results and its workspace from
the framework's allocator, so nothing that the caller holds is ever overwritten, and it is replayed
if some graph has those very addresses. A caching allocator repeats most of them. A small array
whose address keeps changing is *staged*: the graph uses a fixed place instead, with a copy before
or after. A call that no graph serves launches its kernels one by one.
"""

import logging
import math
import os
import struct
import threading
from collections import OrderedDict
from collections.abc import Container, Hashable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, cast

from . import _kernels
from ._capi import Device, Graph, finalize
from ._plan import Plan

MAX_GRAPHS = 256
PATIENCE = 64
"""Once there are that many graphs, only one in so many candidates replaces the least recent."""
MAX_PERIOD = 4
"""A staged call gets a graph without copies if all its addresses recur within so many calls."""

STAGING_BYTES = 32 << 20
BYTES_PER_LAUNCH = 4 << 20
"""A copy costs as much as a launch, and as much again for each so many bytes."""
ALIGNMENT = 256

Addresses = tuple[int, ...]


class Replaying:
    """The base of a recipe whose calls are replayed."""

    static_inputs: Container[int] = ()
    """The places of the inputs that are never copied, such as weights."""


class _StagingBuffer:
    """Its contents last for one call, so all the graphs of a stream share it."""

    def __init__(self, device: Device) -> None:
        self.address = device.allocate(STAGING_BYTES)
        finalize(self, device.free, self.address)


@dataclass
class _Cache:
    """Of all plans. It is dropped with them."""

    graphs: OrderedDict[Hashable, Graph] = field(default_factory=OrderedDict)
    buffers: dict[tuple[Device, int], _StagingBuffer] = field(default_factory=dict)
    refusals: int = 0

    def make_room(self) -> bool:
        if len(self.graphs) >= MAX_GRAPHS:
            self.refusals += 1
            if self.refusals % PATIENCE:
                return False
            self.graphs.popitem(last=False)
        return True

    def get_buffer(self, device: Device, stream: int) -> int:
        if (device, stream) not in self.buffers:
            self.buffers[device, stream] = _StagingBuffer(device)
        return self.buffers[device, stream].address


def _get_cache() -> _Cache:
    return cast(_Cache, _kernels.plans.get(_Cache) or _kernels.plans.setdefault(_Cache, _Cache()))


def count_graphs() -> int:
    return len(_get_cache().graphs)


class _Thread(threading.local):
    def __init__(self) -> None:
        self.token = object()
        """A graph raises the assertion flags of the thread that captured it, and of no other."""


_thread = _Thread()
_lock = threading.RLock()


def _renew_lock() -> None:
    """A forked child lacks the thread that may hold it."""
    global _lock
    _lock = threading.RLock()


os.register_at_fork(after_in_child=_renew_lock)


class _Recent:
    """The latest few keys. Two with the same hash only cost a needless capture."""

    def __init__(self, count: int) -> None:
        self._count, self._hashes = count, OrderedDict[int, None]()

    def meets_again(self, key: Hashable) -> bool:
        code = hash(key)
        is_known = code in self._hashes
        self._hashes[code] = None
        self._hashes.move_to_end(code)
        if len(self._hashes) > self._count:
            self._hashes.popitem(last=False)
        return is_known


class _Staged(NamedTuple):
    slot: int
    offset: int
    size: int


class Replayer:
    """The native module gives it each call of one plan."""

    def __init__(self, plan: Plan, static_inputs: Container[int]) -> None:
        self._device, self._slots, self._static_inputs = plan.device, plan.slots, static_inputs
        self._functions = [function for function, *_ in plan.calls]
        self._inputs, self._outputs = len(plan.inputs), plan.outputs
        self._results = {result.slot for result in plan.results}
        self._launches: int | None = None
        self._previous: Addresses = ()
        self._moving: set[int] = set()
        self._staged: list[_Staged] = []
        self._exact_keys, self._staged_keys = _Recent(MAX_PERIOD), _Recent(MAX_GRAPHS)

    def __call__(
        self, plan: object, addresses: Addresses, scalars: tuple[float, ...], stream: int
    ) -> bool:
        """Whether it has made the call."""
        # A caller's own graph gets the kernels, and one kernel is as quick without a graph.
        if self._launches in (0, 1) or (stream and self._device.is_capturing(stream)):
            return False
        with _lock:
            # Another thread may drop the cache, whose staging buffer must outlive this call.
            cache = _get_cache()
            try:
                graph, placed = self._find_graph(cache, plan, addresses, scalars, stream)
            except MemoryError:
                # The framework's allocator may have left the driver none.
                graph, self._launches = None, 0
            if graph and placed is addresses:
                graph.replay(stream)
            elif graph:
                self._replay_staged(graph, addresses, placed, stream)
            return graph is not None

    def _find_graph(
        self,
        cache: _Cache,
        plan: object,
        addresses: Addresses,
        scalars: tuple[float, ...],
        stream: int,
    ) -> tuple[Graph | None, Addresses]:
        """And the addresses that it uses. It is captured when they come for the second time."""
        previous, self._previous = self._previous, addresses
        # As floats, the two zeros would be equal and a NaN unequal to itself.
        prefix = self, _thread.token, struct.pack(f"{len(scalars)}d", *scalars)

        def find(placed: Addresses, recent: _Recent) -> Graph | None:
            key = prefix, placed
            if graph := cache.graphs.get(key):
                cache.graphs.move_to_end(key)
            elif recent.meets_again(key) and cache.make_room():
                graph = cache.graphs[key] = Graph(plan, self._functions, placed, scalars)
                self._log(sum(map(int.__ne__, placed, addresses)))
            return graph

        # Not at once, since many a plan has only one call.
        if previous and self._launches is None:
            if not cache.make_room():
                return None, addresses
            first = self._try_capture(plan, addresses, scalars)
            self._launches = first.launches if first else 0
            if not first or self._launches < 2:
                return None, addresses
            if self._exact_keys.meets_again((prefix, addresses)):
                cache.graphs[prefix, addresses] = first
                self._log(0)
                return first, addresses
        elif (graph := find(addresses, self._exact_keys)) or not previous:
            return graph, addresses
        placed = self._place(addresses, cache, stream)
        if (prefix, placed) not in cache.graphs and self._find_moving(previous, addresses):
            placed = self._place(addresses, cache, stream)
        return find(placed, self._staged_keys), placed

    def _try_capture(
        self, plan: object, addresses: Addresses, scalars: tuple[float, ...]
    ) -> Graph | None:
        """None if the host must wait for a value between two launches."""
        try:
            return Graph(plan, self._functions, addresses, scalars)
        except ValueError as error:
            if not str(error).startswith("a CUDA graph cannot capture"):
                raise
            return None

    def _log(self, staged: int) -> None:
        logging.getLogger("tc_mlir").info(
            "captured a CUDA graph of %d launches, with %d staged arrays", self._launches, staged
        )

    def _find_moving(self, previous: Addresses, addresses: Addresses) -> bool:
        """Whether any more arrays have moved, after which others may be staged."""
        moved = {slot for slot, address in enumerate(addresses) if address != previous[slot]}
        if moved <= self._moving:
            return False
        self._moving |= moved
        self._staged = self._choose_staged()
        return True

    def _choose_staged(self) -> list[_Staged]:
        """The smallest first, while their copies cost at most half as much as the launches."""
        staged, offset, budget = [], 0, (self._launches or 0) / 2
        updated = [memory.span for memory in self._outputs]
        for slot in sorted(self._moving, key=lambda slot: (self._slots[slot].nbytes, slot)):
            size = self._slots[slot].nbytes
            is_copied = slot < self._inputs or slot in self._results
            cost = 1 + size // BYTES_PER_LAUNCH if is_copied else 0
            if cost <= budget and offset + size <= STAGING_BYTES and self._can_stage(slot, updated):
                staged.append(_Staged(slot, offset, size))
                offset += math.ceil(size / ALIGNMENT) * ALIGNMENT
                budget -= cost
        return staged

    def _can_stage(self, slot: int, updated: Sequence[range]) -> bool:
        memory = self._slots[slot]
        if not (memory.size and memory.permute(memory.order).is_dense_and_aligned):
            return False
        if slot >= self._inputs:
            return slot >= self._inputs + len(self._outputs)
        span = memory.span
        is_updated = any(span.start < x.stop and x.start < span.stop for x in updated)
        return not is_updated and slot not in self._static_inputs

    def _place(self, addresses: Addresses, cache: _Cache, stream: int) -> Addresses:
        """With those of the staging buffer."""
        placed = list(addresses)
        for slot, offset, _ in self._staged:
            placed[slot] = cache.get_buffer(self._device, stream) + offset
        return tuple(placed)

    def _replay_staged(
        self, graph: Graph, addresses: Addresses, placed: Addresses, stream: int
    ) -> None:
        for slot, _, size in self._staged:
            if slot < self._inputs:
                self._device.copy(placed[slot], addresses[slot], size, stream)
        graph.replay(stream)
        for slot, _, size in self._staged:
            if slot in self._results:
                self._device.copy(addresses[slot], placed[slot], size, stream)
