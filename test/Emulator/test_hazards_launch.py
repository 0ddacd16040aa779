"""Under programmatic dependent launch (PDL), a kernel overlaps the one before until it waits."""

import pytest
from hazards import SEEDS, check_fault, fault, faults, report_of
from numpy.testing import assert_array_equal
from program import TMA_LOAD, WORDS, Program, expect, wait

from support.driver import DriverError, Status

TOO_EARLY = "griddepcontrol.wait"

COPY = Program(
    name="copy",
    block=64,
    body="""
    griddepcontrol.wait;                // #grid
    griddepcontrol.launch_dependents;   // #trigger
    ld.global.u32 %r0, [%inp];          // #load
    st.global.u32 [%outp], %r0;         // #store
    """,
)

# Only the thread that copies waits. The others learn of that through the mbarrier.
RELAYED = Program(
    name="relayed",
    block=64,
    body=f"""
    @%first mbarrier.init.shared::cta.b64 [%bar], 1;
    bar.sync 0;
    @%first griddepcontrol.wait;                             // #grid
    {expect("%bar", 256)}
    @%first {TMA_LOAD} [%s], [%inMap, {{0, 0}}], [%bar];     // #load
    mov.u32 %r0, 0;                                          // #between
    {wait("%bar", 0)}
    ld.shared.u32 %r0, [%sp];
    st.global.u32 [%outp], %r0;
    """,
)


@pytest.mark.parametrize("program", [COPY, RELAYED], ids=lambda program: program.name)
def test_correct(emulator, program):
    for seed in SEEDS:
        assert_array_equal(program.run(emulator(seed=seed), pdl=True)[:64], WORDS[:64])


@faults(
    fault("no-wait", "load", TOO_EARLY, grid=""),
    fault("one-thread-waits", "load", TOO_EARLY, grid="@%first griddepcontrol.wait;"),
    fault("store", "store", TOO_EARLY, load="mov.u32 %r0, 0;", grid=""),
    fault("atomic", "grid", TOO_EARLY, grid="red.global.add.u32 [%outp], 1;"),
    fault("cp-async", "grid", TOO_EARLY, grid="cp.async.ca.shared.global [%sp], [%inp], 4;"),
)
def test_copy_faults(emulator, fault):
    check_fault(emulator, COPY, fault, pdl=True)


@faults(
    fault("tma", "load", TOO_EARLY, grid=""),
    fault("before-the-relay", "between", TOO_EARLY, between="st.global.u32 [%outp], %t;"),
)
def test_relay_faults(emulator, fault):
    check_fault(emulator, RELAYED, fault, pdl=True)


def test_an_ordinary_launch_needs_no_wait(device):
    program = COPY.edited(grid="")
    assert_array_equal(program.run(device)[:64], WORDS[:64])
    assert TOO_EARLY in report_of(device, program, pdl=True)


def test_ampere_has_no_pdl(emulator):
    with pytest.raises(DriverError) as failure:
        Program("", target="sm_80").run(emulator(chip="sm_80"), pdl=True)
    assert failure.value.status == Status.NOT_SUPPORTED
