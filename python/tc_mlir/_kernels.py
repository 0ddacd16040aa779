"""The code that this process holds: how much of it is made, and when it is dropped."""

import operator
import os
import threading
from collections import OrderedDict
from collections.abc import Callable, Container
from typing import Any, NamedTuple

from ._capi import Device, Function, Source, destroy_dead_functions, is_tuned
from ._program import Generality, Program

MAX_FUNCTIONS = 512
MAX_PLANS = 4096
MAX_FAMILIES = 4096

# How many shapes of weights an op gets static code for, and how many lengths for each of those.
MAX_WEIGHT_SHAPES = 64
MAX_LENGTHS = 3

plans: dict[Any, object] = {}
"""The table in which the native module looks calls up. Recipes keep here what must go with it."""

_functions: OrderedDict[tuple[Device, Source, str], Function] = OrderedDict()
_families: dict[tuple[Generality, str], dict[str, list[int]]] = {}
"""For each general program, the more static ones that stand in for it, and their lengths."""
_static_up_to = 0
"""The greatest of the programs that were planned since `precompile` last began."""
_loads = 0
_is_batch_invariant = False
_lock = threading.RLock()


def _renew_lock() -> None:
    """A forked child lacks the thread that may hold it."""
    global _lock
    _lock = threading.RLock()


os.register_at_fork(after_in_child=_renew_lock)


def specialize(build: Callable[[Program], None], device: Device, is_static: bool) -> Program:
    """The form of a program that is to serve a call.

    Its rows are dynamic, unless it `is_static` or these very sizes have been tuned. Its other
    sizes are static, which gives the best kernels, until they keep changing.
    """
    global _static_up_to

    def make(generality: Generality, steady: Container[int] = ()) -> Program:
        program = Program(generality, _is_batch_invariant, steady)
        build(program)
        return program

    def generalize(program: Program, generality: Generality) -> Program:
        return program if program.is_most_general else make(generality)

    static = make(Generality.NONE)
    if is_static or (static.is_most_general and not static.static_up_to):
        return static
    # The emulator has no tuning records.
    if not device.is_emulator and is_tuned(device, static.text):
        return static

    rows = generalize(static, Generality.ROWS)
    lengths = generalize(rows, Generality.LENGTHS)
    general = generalize(lengths, Generality.ALL)
    with _lock:
        _static_up_to = max(_static_up_to, rows.static_up_to)
        if len(_families) >= MAX_FAMILIES:
            _families.clear()
        if not _admit(lengths, _get_family(Generality.ALL, general), MAX_WEIGHT_SHAPES):
            return general
        family = _get_family(Generality.LENGTHS, lengths)
        if _admit(rows, family, MAX_LENGTHS):
            return rows
        columns = zip(rows.lengths, *family.values(), strict=False)
        steady = {place for place, seen in enumerate(columns) if len(set(seen)) == 1}
    return make(Generality.LENGTHS, steady)


def _get_family(generality: Generality, general: Program) -> dict[str, list[int]]:
    return _families.setdefault((generality, general.text), {})


def _admit(program: Program, family: dict[str, list[int]], quota: int) -> bool:
    """Whether `program` is among the first few of those that stand in for a general one."""
    if len(family) < quota:
        family.setdefault(program.text, program.lengths)
    return program.text in family


def precompile(function: Callable[[int], object], /, *, start: int = 1) -> None:
    """Compiles all that `function(length)` needs for any length, by calling it with a few.

    Args:
        function: Makes arrays with that many rows, tokens or images, and runs a model on them.
        start: The least length that the model takes. It is doubled four times. Attention on a KV
            cache gets the multiples between those too, as far as it needs them.
    """
    global _static_up_to
    if operator.index(start) < 1:
        raise ValueError(f"start is {start}, but must be 1 or more")
    with _lock:
        # A warm call would not be planned.
        plans.clear()
        _static_up_to = 0
    # A size of 1 has a program of its own, and the first beyond the static ones the dynamic one.
    # Neighbouring lengths could be the same after a stride.
    factors = [1 << doublings for doublings in range(MAX_LENGTHS + 2)]
    for factor in factors:
        function(start * factor)
    # Lengths that stay static need a call each, and do not count towards the dynamic program.
    if _static_up_to:
        for factor in range(1, _static_up_to + MAX_LENGTHS + 1):
            if factor not in factors:
                function(start * factor)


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
