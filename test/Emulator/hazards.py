"""How a correct kernel and its faulty twins are checked."""

import re
from dataclasses import dataclass

import pytest
from numpy.testing import assert_array_equal

from support.driver import ERROR_PREFIX, DriverError

# Hazards are found by happens-before, so no seed may miss one or invent one.
SEEDS = range(5)

RACE = "race"
EARLY = "race|wait|in flight|pending"
DEADLOCK = "deadlock"
UNINITIALISED = "uninitiali[sz]ed"
MISALIGNED = "align"
OUT_OF_BOUNDS = "out of bounds|outside"


@dataclass
class Fault:
    """Edits that break a kernel, the tags of lines to blame, and the diagnosis."""

    edits: dict
    blamed: list
    diagnosis: str


def fault(name, blamed, diagnosis, **edits):
    return pytest.param(Fault(edits, blamed.split(), diagnosis), id=name)


def faults(*cases):
    return pytest.mark.parametrize("fault", cases)


def check_correct(emulator, program, expected):
    for seed in SEEDS:
        assert_array_equal(program.run(emulator(seed=seed))[: len(expected)], expected)


def report_of(device, program, *arguments, **options):
    """The report of a program that must load, and then fail while it runs."""
    with pytest.raises(DriverError) as failure:
        program.run(device, *arguments, **options)
    assert failure.value.call in ("cuLaunchKernel", "cuLaunchKernelEx", "cuCtxSynchronize")
    assert failure.value.report.startswith(ERROR_PREFIX)
    return failure.value.report


def lines_in(report):
    return {int(number) for number in re.findall(r"\bline (\d+)", report)}


def check_fault(emulator, program, fault, **options):
    twin = program.edited(**fault.edits)
    for seed in SEEDS:
        report = report_of(emulator(seed=seed), twin, **options)
        assert twin.name in report
        assert re.search(r"\bblock \(?\d", report), report
        culprit = "thread|warp" if DEADLOCK in report else "thread"
        assert re.search(rf"\b({culprit})s? \(?\d", report), report
        assert lines_in(report) & set(map(twin.line_of, fault.blamed)), report
        assert re.search(fault.diagnosis, report), report
