"""The code that this process holds: how much of it is made, and when it is dropped."""

import os
import threading
from collections import OrderedDict
from collections.abc import Callable
from typing import Any, NamedTuple

from ._capi import Device, Function, Source, destroy_dead_functions
from ._program import Generality, Program

MAX_FUNCTIONS = 512
MAX_PLANS = 4096
MAX_FAMILIES = 4096

# Programs with dynamic batch sizes for each fully dynamic one, and static ones for each of those.
QUOTAS = {Generality.BATCH: 64, Generality.NONE: 2}

plans: dict[Any, object] = {}
"""The table in which the native module looks calls up."""

_functions: OrderedDict[tuple[Device, Source, str], Function] = OrderedDict()
_families: dict[tuple[Generality, str], set[str]] = {}
_loads = 0
_is_batch_invariant = False
_lock = threading.RLock()


def _renew_lock() -> None:
    """A forked child lacks the thread that may hold it."""
    global _lock
    _lock = threading.RLock()


os.register_at_fork(after_in_child=_renew_lock)


def specialize(build: Callable[[Program], None]) -> Program:
    """The most static form of a program that its quota still has room for.

    Static sizes give the best kernels, and most programs meet only a few. One that keeps
    meeting new sizes ends up with code that serves them all.
    """

    def make(generality: Generality) -> Program:
        program = Program(generality, _is_batch_invariant)
        build(program)
        return program

    chosen = make(Generality.ALL)
    with _lock:
        if len(_families) >= MAX_FAMILIES:
            _families.clear()
        for generality, quota in QUOTAS.items():
            candidate = make(generality)
            family = _families.setdefault((generality, chosen.text), set())
            if candidate.text not in family and len(family) >= quota:
                break
            family.add(candidate.text)
            chosen = candidate
    return chosen


def get_function(device: Device, source: Source, name: str = "") -> Function:
    global _loads
    key = (device, source, name)
    with _lock:
        if key not in _functions:
            _functions[key] = Function(device, source, name)
            _loads += 1
        _functions.move_to_end(key)
        return _functions[key]


def trim() -> None:
    """Restores the bounds."""
    with _lock:
        if len(_functions) > MAX_FUNCTIONS or len(plans) >= MAX_PLANS:
            plans.clear()
        if len(_functions) > MAX_FUNCTIONS:
            while len(_functions) > MAX_FUNCTIONS * 3 // 4:
                _functions.popitem(last=False)


def unload() -> None:
    """Makes every call compile again, to the same program as before."""
    with _lock:
        plans.clear()
        _functions.clear()


def set_batch_invariant(enabled: bool) -> None:
    """Makes each row of a GEMM or a convolution have the same bits at every batch size.

    It holds for later calls in all threads, and forbids some of the fastest schedules.
    """
    global _is_batch_invariant
    with _lock:
        if _is_batch_invariant != bool(enabled):
            _is_batch_invariant = bool(enabled)
            plans.clear()


class CacheInfo(NamedTuple):
    compilations: int
    """Functions that were compiled or read from the cache on disk since the start."""
    functions: int
    """Those of them that are loaded now."""
    plans: int
    """Combinations of op, shapes and strides for which a call is warm."""


def cache_info() -> CacheInfo:
    """Counts the compiled code in this process."""
    return CacheInfo(_loads, len(_functions), len(plans))


def cache_clear() -> None:
    """Waits for the devices, and unloads all code that no CUDA graph holds. The disk's stays."""
    with _lock:
        unload()
        _families.clear()
    destroy_dead_functions()
