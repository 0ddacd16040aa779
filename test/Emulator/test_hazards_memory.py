"""Races, uninitialised values, bad addresses and deadlocks of ordinary instructions."""

import re
from ctypes import c_uint64

import numpy as np
import pytest
from hazards import (
    DEADLOCK,
    EARLY,
    MISALIGNED,
    OUT_OF_BOUNDS,
    RACE,
    SEEDS,
    UNINITIALISED,
    check_correct,
    check_fault,
    fault,
    faults,
    lines_in,
    report_of,
)
from numpy.testing import assert_array_equal
from program import WORDS, Program, wait

from support.driver import DriverError

THREADS = np.arange(64)

EXCHANGE = Program(
    name="exchange",
    block=64,
    body="""
    xor.b32 %r1, %sp, 128;        // #partner
    ld.global.u32 %r0, [%inp];
    st.shared.u32 [%sp], 0;
    bar.sync 0;
    st.shared.u32 [%sp], %r0;     // #write
    bar.sync 0;                   // #written
    ld.shared.u32 %r2, [%r1];     // #read
    bar.sync 0;                   // #released
    st.shared.u32 [%sp], %t;      // #rewrite
    st.global.u32 [%outp], %r2;
    """,
)
NEIGHBOUR = "xor.b32 %r1, %sp, 4;"
WARP_SYNC = "bar.warp.sync -1;"


def test_exchange(emulator):
    check_correct(emulator, EXCHANGE, WORDS[THREADS ^ 32])


def test_exchange_within_a_warp(emulator):
    program = EXCHANGE.edited(partner=NEIGHBOUR, written=WARP_SYNC, released=WARP_SYNC)
    check_correct(emulator, program, WORDS[THREADS ^ 1])


@faults(
    fault("read-after-write", "write read", RACE, written=""),
    fault("write-after-read", "read rewrite", RACE, released=""),
    fault("write-after-write", "write", RACE, write="st.shared.u32 [%s], %r0;"),
    fault(
        "one-byte-overlaps", "read rewrite", RACE, released="", rewrite="st.shared.u8 [%sp+3], %t;"
    ),
    fault("warp-barrier-for-two-warps", "write read", RACE, written=WARP_SYNC),
    fault("fence-for-barrier", "write read", RACE, written="fence.acq_rel.cta;"),
    fault("lanes-of-one-warp", "write read", RACE, partner=NEIGHBOUR, written=""),
)
def test_faulty_exchange(emulator, fault):
    check_fault(emulator, EXCHANGE, fault)


def test_race_names_both_accesses(device):
    twin = EXCHANGE.edited(released="")
    assert lines_in(report_of(device, twin)) >= {twin.line_of("read"), twin.line_of("rewrite")}


def test_neighbouring_bytes_do_not_race(emulator):
    program = Program(
        block=64,
        body="""
        and.b32 %r0, %t, 31;
        shr.u32 %r1, %t, 5;
        mad.lo.u32 %r0, %r0, 2, %r1;
        add.u32 %r0, %r0, %s;
        st.shared.u8 [%r0], %t;
        ld.shared.u8 %r2, [%r0];
        st.global.u32 [%outp], %r2;
        """,
    )
    check_correct(emulator, program, THREADS)


HANDOVER = Program(
    name="handover",
    block=64,
    body="""
    @%first mbarrier.init.shared::cta.b64 [%bar], 32; // #init
    st.shared.u32 [%sp], 0;
    ld.global.u32 %r0, [%inp];
    bar.sync 0;
    setp.lt.u32 %p0, %t, 32;
    @%p0 bra consumer;
    st.shared.u32 [%sp], %r0;     // #write
    bar.arrive 1, 64;             // #signal
                                  // #late
    ret;
consumer:
    bar.sync 1, 64;               // #wait
    ld.shared.u32 %r1, [%sp+128]; // #read
    st.global.u32 [%outp], %r1;
    """,
)
ARRIVE = "mbarrier.arrive.shared::cta.b64 _, [%bar];"
BY_MBARRIER = {"signal": ARRIVE, "wait": wait("%bar", 0)}
LATE_WRITE = {"write": "", "late": "st.shared.u32 [%sp], %r0;"}


def init(count):
    return f"@%first mbarrier.init.shared::cta.b64 [%bar], {count};"


@pytest.mark.parametrize("edits", [{}, BY_MBARRIER], ids=["named-barrier", "mbarrier"])
def test_handover(emulator, edits):
    check_correct(emulator, HANDOVER.edited(**edits), WORDS[32:64])


@faults(
    fault("write-after-bar-arrive", "late read", RACE, **LATE_WRITE),
    fault("consumer-only-arrives", "write read", RACE, wait="bar.arrive 1, 64;"),
    fault("write-after-mbarrier-arrive", "late read", RACE, **BY_MBARRIER, **LATE_WRITE),
    fault(
        "fresh-barrier-passes-parity-1",
        "write read wait",
        "race|parity",
        signal=ARRIVE,
        wait=wait("%bar", 1),
    ),
    fault("wrong-barrier-number", "wait", DEADLOCK, signal="bar.sync 2, 64;"),
    fault("too-few-arrivals", "wait", DEADLOCK, **BY_MBARRIER, init=init(33)),
    fault("mbarrier-not-initialised", "signal wait", "initiali[sz]ed", **BY_MBARRIER, init=""),
    fault("mbarrier-count-zero", "init", "count", init=init("%t")),
    fault(
        "mbarrier-misaligned",
        "init",
        MISALIGNED,
        init="@%first mbarrier.init.shared::cta.b64 [%bar+4], 32;",
    ),
    fault(
        "mbarrier-overwritten",
        "signal wait write",
        "mbarrier",
        **BY_MBARRIER,
        write="st.shared.u32 [%bar], 0;",
    ),
)
def test_faulty_handover(emulator, fault):
    check_fault(emulator, HANDOVER, fault)


def test_deadlock_says_what_each_warp_waits_for(emulator):
    twin = HANDOVER.edited(signal="bar.sync 2, 64;", wait=wait("%bar", 0))
    for seed in SEEDS:
        report = report_of(emulator(seed=seed), twin)
        assert DEADLOCK in report
        for warp, tag, what in (0, "wait", "mbarrier"), (1, "signal", "barrier 2"):
            lines = [line for line in report.splitlines() if f"warp {warp}" in line]
            assert any(what in line and twin.line_of(tag) in lines_in(line) for line in lines), (
                report
            )


COPY = Program(
    name="copyWords",
    body="""
    ld.global.u32 %r0, [%inp];    // #load
    st.shared.u32 [%sp], %r0;     // #stage
    ld.shared.u32 %r1, [%sp];     // #fetch
    add.u32 %r2, %r1, 1;          // #compute
    st.global.u32 [%outp], %r2;   // #store
    """,
)


def test_copy(emulator):
    check_correct(emulator, COPY, WORDS[:32] + 1)


@pytest.mark.parametrize(
    "edits",
    [
        {"compute": "add.u32 %r2, %r0, 1;"},
        {"compute": "setp.lt.u32 %p0, %t, 32; selp.u32 %r2, %r0, %r1, %p0; add.u32 %r2, %r2, 1;"},
    ],
    ids=["unused", "not-selected"],
)
def test_uninitialised_value_that_reaches_no_output(emulator, edits):
    check_correct(emulator, COPY.edited(stage="", **edits), WORDS[:32] + 1)


LDMATRIX = "ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%r1}, "


@faults(
    fault("uninitialised-shared", "fetch store", UNINITIALISED, stage=""),
    fault(
        "uninitialised-in-one-lane",
        "fetch store",
        UNINITIALISED,
        stage="@!%first st.shared.u32 [%sp], %r0;",
    ),
    fault(
        "uninitialised-half-word", "fetch store", UNINITIALISED, stage="st.shared.u16 [%sp], %r0;"
    ),
    fault("uninitialised-register", "stage store", UNINITIALISED, load=""),
    fault(
        "uninitialised-through-shuffle",
        "fetch store",
        UNINITIALISED,
        stage="@!%first st.shared.u32 [%sp], %r0;",
        compute="shfl.sync.idx.b32 %r2, %r1, 0, 31, -1;",
    ),
    fault(
        "uninitialised-through-float",
        "fetch store",
        UNINITIALISED,
        stage="",
        compute="mul.f32 %r2, %r1, 0f00000000;",
    ),
    fault("misaligned-global-load", "load", MISALIGNED, load="ld.global.u32 %r0, [%inp+2];"),
    fault(
        "misaligned-global-vector",
        "store",
        MISALIGNED,
        store="@%first st.global.v4.u32 [%out+8], {%t, %t, %t, %t};",
    ),
    fault("misaligned-shared-store", "stage", MISALIGNED, stage="st.shared.u32 [%sp+1], %r0;"),
    fault("misaligned-ldmatrix-row", "fetch", MISALIGNED, fetch=LDMATRIX + "[%s+8];"),
    fault("load-past-the-end", "load", OUT_OF_BOUNDS, load="ld.global.u32 %r0, [%inp+1924];"),
    fault("store-past-the-end", "store", OUT_OF_BOUNDS, store="st.global.u32 [%outp+1924], %r2;"),
    fault("store-before-the-start", "store", OUT_OF_BOUNDS, store="st.global.u32 [%outp+-4], %r2;"),
    fault("null-pointer", "load", OUT_OF_BOUNDS, load="mov.u64 %d0, 0; ld.global.u32 %r0, [%d0];"),
    fault("shared-past-the-end", "stage", OUT_OF_BOUNDS, stage="st.shared.u32 [%sp+32768], %r0;"),
    fault("ldmatrix-past-the-end", "fetch", OUT_OF_BOUNDS, fetch=LDMATRIX + "[%s+32768];"),
    fault("trap", "compute", "trap", compute="trap;"),
)
def test_faulty_copy(emulator, fault):
    check_fault(emulator, COPY, fault)


def test_fresh_global_memory_is_uninitialised(device):
    buffers = [device.empty(32, np.uint32) for _ in range(2)]
    with pytest.raises(DriverError, match=UNINITIALISED):
        device.launch(COPY.load(device), [*buffers, bytes(128), bytes(128)])


def test_freed_memory_is_out_of_bounds(device):
    buffers = [device.upload(WORDS) for _ in range(2)]
    device.call("cuMemFree_v2", c_uint64(buffers[0].address))
    with pytest.raises(DriverError, match=OUT_OF_BOUNDS):
        device.launch(COPY.load(device), [*buffers, bytes(128), bytes(128)])


def test_report_names_the_one_faulty_thread(device):
    twin = COPY.edited(
        compute="setp.eq.u32 %p0, %i, 165; @%p0 ld.global.u32 %r2, [%in+2048]; mov.u32 %r2, 0;"
    )
    report = report_of(device, twin, grid=4, block=64)
    assert re.search(r"block \(?2\b", report), report
    assert re.search(r"thread \(?37\b", report), report


def test_hazard_is_sticky_until_reset(device):
    report_of(device, COPY.edited(compute="trap;"))
    with pytest.raises(DriverError):
        device.call("cuCtxSynchronize")
    with pytest.raises(DriverError):
        COPY.run(device)
    device.reset()
    assert_array_equal(COPY.run(device)[:32], WORDS[:32] + 1)


PREFETCH = Program(
    name="prefetch",
    target="sm_80",
    block=64,
    body="""
    cp.async.ca.shared.global [%sp], [%inp], 4;         // #copy0
    cp.async.commit_group;
    cp.async.ca.shared.global [%sp+256], [%inp+256], 4; // #copy1
    cp.async.commit_group;                              // #commit1
    cp.async.wait_group 1;                              // #wait0
    ld.shared.u32 %r0, [%sp];                           // #read0
    cp.async.wait_group 0;                              // #wait1
    bar.sync 0;                                         // #barrier
    xor.b32 %r1, %sp, 128;
    ld.shared.u32 %r2, [%r1+256];                       // #read1
    add.u32 %r0, %r0, %r2;
    st.global.u32 [%outp], %r0;
    """,
)


@pytest.mark.parametrize(
    "edits", [{}, {"commit1": "", "wait0": "cp.async.wait_all;"}], ids=["groups", "wait-all"]
)
def test_prefetch(emulator, edits):
    check_correct(emulator, PREFETCH.edited(**edits), WORDS[:64] + WORDS[64 + (THREADS ^ 32)])


@pytest.mark.parametrize("size", [0, 1, 6, 16])
def test_cp_async_fills_with_zeros_and_reads_no_further(device, size):
    program = Program(
        block=1,
        body=f"""
        mov.u32 %r0, {size};
        cp.async.cg.shared.global [%s], [%in+16], 16, %r0;
        cp.async.wait_all;
        ld.shared.v4.u32 {{%r0, %r1, %r2, %r3}}, [%s];
        st.global.v4.u32 [%out], {{%r0, %r1, %r2, %r3}};
        """,
    )
    data = np.arange(1, 17 + size, dtype=np.uint8)
    assert_array_equal(
        program.run(device, data, np.ones(16, np.uint8)), np.pad(data[16:], (0, 16 - size))
    )


@faults(
    fault("no-wait", "read0", EARLY, wait0=""),
    fault("wait-leaves-too-many", "read0", EARLY, wait0="cp.async.wait_group 2;"),
    fault("no-commit", "read0", EARLY, commit1=""),
    fault("barrier-without-wait", "read1", EARLY, wait1=""),
    fault("wait-without-barrier", "read1 copy1", EARLY, barrier=""),
    fault(
        "barrier-before-wait", "read1", EARLY, wait1="bar.sync 0;", barrier="cp.async.wait_group 0;"
    ),
    fault(
        "destination-overwritten",
        "read0",
        EARLY,
        read0="mov.u32 %r0, 0; st.shared.u32 [%sp+256], %r0;",
    ),
    fault(
        "misaligned-source",
        "copy0",
        MISALIGNED,
        copy0="@%first cp.async.cg.shared.global [%s], [%in+8], 16;",
    ),
    fault(
        "misaligned-destination",
        "copy0",
        MISALIGNED,
        copy0="@%first cp.async.ca.shared.global [%s+4], [%in], 8;",
    ),
    fault(
        "source-past-the-end",
        "copy0",
        OUT_OF_BOUNDS,
        copy0="cp.async.ca.shared.global [%sp], [%inp+2048], 4;",
    ),
)
def test_faulty_prefetch(emulator, fault):
    check_fault(emulator, PREFETCH, fault)
