"""Hazards of TMA, wgmma and setmaxnreg within one block."""

import re

import numpy as np
import pytest
from hazards import (
    DEADLOCK,
    EARLY,
    MISALIGNED,
    OUT_OF_BOUNDS,
    RACE,
    UNINITIALISED,
    check_correct,
    check_fault,
    fault,
    faults,
    report_of,
)
from program import TMA_LOAD, TMA_STORE, WORDS, Program, expect, wait

from support.driver import DriverError, MapType

PROXY = "proxy"
COUNT = "transaction|bytes|" + DEADLOCK


def load(destination, x, y):
    return f"@%first {TMA_LOAD} [{destination}], [%inMap, {{{x}, {y}}}], [%bar];"


LOAD_TWICE = Program(
    name="loadTwice",
    block=64,
    body=f"""
    @%first mbarrier.init.shared::cta.b64 [%bar], 1; // #init
    bar.sync 0;                    // #initialised
    {expect("%bar", 256)}          // #expect0
    {load("%s", 0, 0)}             // #load0
    {wait("%bar", 0)}              // #wait0
    ld.shared.u32 %r0, [%sp];      // #read0
    bar.sync 0;                    // #released
    {expect("%bar", 256)}          // #expect1
    {load("%s", 0, 2)}             // #load1
    {wait("%bar", 1)}              // #wait1
    ld.shared.u32 %r1, [%sp];      // #read1
    add.u32 %r0, %r0, %r1;
    st.global.u32 [%outp], %r0;
    """,
)


def test_load_twice(emulator):
    check_correct(emulator, LOAD_TWICE, WORDS[:64] + WORDS[64:128])


@faults(
    fault("no-wait", "read0 load0", EARLY, wait0=""),
    fault("block-barrier-for-wait", "read1", EARLY, wait1="bar.sync 0;"),
    fault("wrong-first-parity", "read0 load0 wait0", EARLY + "|parity", wait0=wait("%bar", 1)),
    fault("stale-parity", "read1 load1 wait1", EARLY + "|parity", wait1=wait("%bar", 0)),
    fault("expects-too-much", "wait0", COUNT, expect0=expect("%bar", 272)),
    fault("expects-too-little", "expect1 load1 wait1 read1", COUNT, expect1=expect("%bar", 128)),
    fault(
        "expects-nothing",
        "expect1 load1 wait1 read1",
        f"{COUNT}|{EARLY}",
        expect1="@%first mbarrier.arrive.shared::cta.b64 _, [%bar];",
    ),
    fault(
        "count-out-of-range",
        "expect0",
        "transaction|range",
        expect0="mov.u32 %r9, 1048576; " + expect("%bar", "%r9"),
    ),
    fault("never-arrives", "wait0", DEADLOCK, expect0=""),
    fault("wait-races-with-init", "init wait0", "race|initiali[sz]", initialised=""),
    fault("slot-not-released", "read0 load1 wait0", f"{RACE}|phase", released=""),
    fault("exits-with-load-in-flight", "load1 exit", "exit", wait1="", read1="mov.u32 %r1, 0;"),
    fault("misaligned-destination", "load0", MISALIGNED, load0=load("%s+64", 0, 0)),
    fault("misaligned-coordinate", "load0", "align|multiple of 16", load0=load("%s", 1, 0)),
    fault("destination-past-the-end", "load0", OUT_OF_BOUNDS, load0=load("%s+32768", 0, 0)),
    fault("wrong-rank", "load0", "rank|dimension", load0=load("%s", 0, "0, 0").replace("2d", "3d")),
    fault(
        "not-a-tensor-map", "load0", "tensor map", load0=load("%s", 0, 0).replace("%inMap", "%in")
    ),
)
def test_faulty_load(emulator, fault):
    check_fault(emulator, LOAD_TWICE, fault)


def store(x, y, source="%s"):
    return f"@%first {TMA_STORE} [%outMap, {{{x}, {y}}}], [{source}];"


STORE_TWICE = Program(
    name="storeTwice",
    block=64,
    body=f"""
    ld.global.u32 %r0, [%inp];
    ld.global.u32 %r1, [%inp+256];
    st.shared.u32 [%sp], %r0;                // #write0
    fence.proxy.async.shared::cta;           // #fence0
    bar.sync 0;                              // #written0
    {store(0, 0)}                            // #store0
    @%first cp.async.bulk.commit_group;      // #commit0
    @%first cp.async.bulk.wait_group.read 0; // #wait0
    bar.sync 0;                              // #released
    st.shared.u32 [%sp], %r1;                // #write1
    fence.proxy.async.shared::cta;           // #fence1
    bar.sync 0;
    {store(0, 2)}                            // #store1
    @%first cp.async.bulk.commit_group;
    @%first cp.async.bulk.wait_group.read 0; // #wait1
    """,
)


def test_store_twice(emulator):
    check_correct(emulator, STORE_TWICE, WORDS[:128])


@faults(
    fault("no-proxy-fence", "write0 store0", PROXY, fence0=""),
    fault("no-second-proxy-fence", "write1 store1", PROXY, fence1=""),
    fault("fence-in-one-writer", "write0 store0", PROXY, fence0="@%first fence.proxy.async;"),
    fault(
        "fence-before-write",
        "fence0 store0",
        PROXY,
        write0="fence.proxy.async;",
        fence0="st.shared.u32 [%sp], %r0;",
    ),
    fault("ordinary-fence", "write0 store0", PROXY, fence0="fence.acq_rel.gpu;"),
    fault("no-barrier", "write0 store0", f"{RACE}|{PROXY}", written0=""),
    fault("reuse-without-wait", "write1", EARLY, wait0=""),
    fault("reuse-without-commit", "write1", EARLY, commit0=""),
    fault(
        "wait-leaves-too-many", "write1", EARLY, wait0="@%first cp.async.bulk.wait_group.read 1;"
    ),
    fault("wrong-threads-wait", "write1", EARLY, wait0="@!%first cp.async.bulk.wait_group.read 0;"),
    fault("wait-without-barrier", "write1", EARLY, released=""),
    fault("exits-with-store-in-flight", "store1 exit", "exit", wait1=""),
    fault(
        "uninitialised-source", "store0", UNINITIALISED, write0="@!%first st.shared.u32 [%sp], %r0;"
    ),
    fault(
        "output-read-after-source-only-wait",
        "wait1",
        EARLY,
        wait1="cp.async.bulk.wait_group.read 0; @%first ld.global.u32 %r2, [%out+256]; "
        "@%first st.global.u32 [%out+1024], %r2;",
    ),
    fault("misaligned-source", "store0", MISALIGNED, store0=store(0, 0, "%s+16")),
    fault("negative-coordinate", "store0", "negative", store0=store(0, -1)),
)
def test_faulty_store(emulator, fault):
    check_fault(emulator, STORE_TWICE, fault)


def test_swizzled_box_needs_an_aligned_buffer(device):
    def swizzled(address):
        return device.tensor_map(address, MapType.UINT32, (32, 16), [128], (32, 2), swizzle=3)

    assert LOAD_TWICE.run(device, maps=swizzled).any()
    twin = LOAD_TWICE.edited(load1=load("%s+128", 0, 2))
    assert re.search(MISALIGNED, report_of(device, twin, maps=swizzled))


def test_map_larger_than_its_allocation(device):
    def too_tall(address):
        return device.tensor_map(address, MapType.UINT32, (32, 64), [128], (32, 2))

    for program, tag, line in (
        (LOAD_TWICE, "load0", load("%s", 0, 15)),
        (STORE_TWICE, "store0", store(0, 15)),
    ):
        report = report_of(device, program.edited(**{tag: line}), maps=too_tall)
        assert re.search(OUT_OF_BOUNDS, report), report
        device.reset()


def test_store_to_rows_that_end_between_16_byte_units(device):
    """An H100 is reported to overwrite the rest of the unit, so this must not look safe."""

    def narrow(address):
        return device.tensor_map(address, MapType.UINT32, (30, 16), [128], (32, 2))

    try:
        beyond = STORE_TWICE.run(device, maps=narrow).reshape(16, 32)[:4, 30:]
    except DriverError as error:
        assert "16" in error.report
    else:
        assert beyond.all()


ACCUMULATOR = "{%r0, %r1, %r2, %r3}"
MMA = f"wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {ACCUMULATOR}"
FROM_REGISTERS = MMA + ", {%r4, %r5, %r6, %r7}, %d1, 1, 1, 1, 0;"
FILL = "st.shared.v4.b32 [%r8], {%r4, %r4, %r4, %r4};"
OVERWRITE = "st.shared.u32 [%sp], %t;"

# A and B are all ones, and B is A's first eight rows: 8x16-byte core matrices, with
# the next along K 128 bytes on and the next along M 256.
MULTIPLY = Program(
    name="multiply",
    block=128,
    body=f"""
    mov.b32 %r4, 0x3c003c00; mov.b32 %r5, %r4; mov.b32 %r6, %r4; mov.b32 %r7, %r4;
    mov.b32 %r0, 0; mov.b32 %r1, 0; mov.b32 %r2, 0; mov.b32 %r3, 0; // #clear
    mad.lo.u32 %r8, %t, 16, %s;
    {FILL}                                  // #fill
    fence.proxy.async.shared::cta;          // #proxy
    bar.sync 0;                             // #filled
    bfe.u32 %r9, %s, 4, 14;
    cvt.u64.u32 %d0, %r9;
    or.b64 %d1, %d0, 0x1000080000;          // #descriptor
    wgmma.fence.sync.aligned;               // #fence
    {MMA}, %d1, %d1, 1, 1, 1, 0, 0;         // #mma0
    {MMA}, %d1, %d1, 1, 1, 1, 0, 0;         // #mma1
    wgmma.commit_group.sync.aligned;        // #commit
                                            // #meanwhile
    wgmma.wait_group.sync.aligned 0;        // #wait
    cvt.rzi.u32.f32 %r10, %r3;              // #use
    bar.sync 0;
    {OVERWRITE}                             // #reuse
    st.global.u32 [%outp], %r10;            // #store
    """,
)
OVERWRITING = f"{MMA}, %d1, %d1, 0, 1, 1, 0, 0;"


@pytest.mark.parametrize(
    ("edits", "expected"),
    [
        pytest.param({}, 32, id="shared"),
        pytest.param({"mma1": FROM_REGISTERS}, 32, id="registers"),
        pytest.param({"clear": "", "mma0": OVERWRITING}, 32, id="scale-d-zero-reads-nothing"),
        pytest.param({"mma1": OVERWRITING}, 16, id="scale-d-zero"),
        pytest.param({"mma0": f"{MMA}, %d1, %d1, 1, -1, -1, 0, 0;"}, 32, id="both-negated"),
        pytest.param({"mma0": f"{MMA}, %d1, %d1, 1, -1, 1, 0, 0;"}, 0, id="one-negated"),
        pytest.param({"meanwhile": "ld.shared.u32 %r11, [%sp];"}, 32, id="operand-read-meanwhile"),
        pytest.param({"meanwhile": "st.shared.u32 [%sp+2048], %t;"}, 32, id="neighbour-written"),
        pytest.param(
            {
                "meanwhile": "wgmma.commit_group.sync.aligned;",
                "wait": "wgmma.wait_group.sync.aligned 1;",
            },
            32,
            id="empty-group-counts",
        ),
    ],
)
def test_multiply(emulator, edits, expected):
    check_correct(emulator, MULTIPLY.edited(**edits), np.full(128, expected))


@faults(
    fault("no-proxy-fence", "fill mma0", PROXY, proxy=""),
    fault("no-barrier", "fill mma0", f"{RACE}|{PROXY}", filled=""),
    fault("no-wgmma-fence", "mma0", r"wgmma\.fence", fence=""),
    fault(
        "accumulator-written-after-fence",
        "fence mma0",
        r"wgmma\.fence",
        fence="wgmma.fence.sync.aligned; mov.b32 %r2, 0;",
    ),
    fault("no-wait", "use", EARLY, wait=""),
    fault("no-commit", "use", EARLY, commit=""),
    fault("wait-leaves-too-many", "use", EARLY, wait="wgmma.wait_group.sync.aligned 1;"),
    fault("accumulator-read-in-flight", "meanwhile", EARLY, meanwhile="add.f32 %r11, %r1, %r1;"),
    # ptxas may coalesce a copy with its source, so the hazard is in using it.
    fault(
        "copy-used-in-flight",
        "meanwhile",
        EARLY,
        meanwhile="mov.b32 %r11, %r1; neg.f32 %r11, %r11;",
    ),
    fault("accumulator-written-in-flight", "meanwhile", EARLY, meanwhile="mov.b32 %r1, 0;"),
    fault(
        "a-written-in-flight", "meanwhile", EARLY, mma1=FROM_REGISTERS, meanwhile="mov.b32 %r6, 0;"
    ),
    fault("buffer-reused-in-flight", "meanwhile", EARLY, meanwhile="bar.sync 0; " + OVERWRITE),
    fault("uninitialised-accumulator", "mma0 store", UNINITIALISED, clear=""),
    fault(
        "uninitialised-operand",
        "mma0 store",
        UNINITIALISED,
        fill="setp.ne.u32 %p0, %t, 1; @%p0 " + FILL,
    ),
    fault(
        "operand-past-the-end", "mma0", OUT_OF_BOUNDS, descriptor="or.b64 %d1, %d0, 0x100000080000;"
    ),
    fault(
        "one-warp-missing",
        "descriptor fence mma0",
        f"warpgroup|{DEADLOCK}",
        descriptor="or.b64 %d1, %d0, 0x1000080000; setp.ge.u32 %p0, %t, 96; @%p0 ret;",
    ),
)
def test_faulty_multiply(emulator, fault):
    check_fault(emulator, MULTIPLY, fault)


RELEASE = "@%p1 mbarrier.arrive.shared::cta.b64 _, [%r12];"

# Six steps through a two-slot circular buffer, with a producer thread and one wgmma in flight.
# %r8 is the step, %r9 its slot, %r10 its "full" barrier and %r11 that barrier's parity.
# A slot's "empty" barrier is 16 bytes after its "full" one.
POSITION = """
    and.b32 %r10, %r8, 1;
    mad.lo.u32 %r9, %r10, 256, %s;
    mad.lo.u32 %r10, %r10, 8, %bar;
    bfe.u32 %r11, %r8, 1, 1;
"""
RING = Program(
    name="ring",
    block=160,
    body=f"""
    setp.lt.u32 %p0, %t, 4;
    mad.lo.u32 %r10, %t, 8, %bar;
    @%p0 mbarrier.init.shared::cta.b64 [%r10], 1;
    bar.sync 0;
    mov.u32 %r8, 0;
    setp.lt.u32 %p0, %t, 128;
    @%p0 bra consumer;
    setp.eq.u32 %first, %t, 128;
    @!%first ret;
produce:
    {POSITION}
    xor.b32 %r11, %r11, 1;                  // #producerParity
    {wait("%r10+16", "%r11")}               // #acquire
    {expect("%r10", 256)}                   // #expect
    shl.b32 %r13, %r8, 1;
    {TMA_LOAD} [%r9], [%inMap, {{0, %r13}}], [%r10]; // #load
    add.u32 %r8, %r8, 1;
    setp.lt.u32 %p0, %r8, 6;
    @%p0 bra produce;
    ret;
consumer:
    mov.b32 %r4, 0x3c003c00; mov.b32 %r5, %r4; mov.b32 %r6, %r4; mov.b32 %r7, %r4;
    mov.b32 %r0, 0; mov.b32 %r1, 0; mov.b32 %r2, 0; mov.b32 %r3, 0;
    setp.ne.u32 %p1, %t, %t;
    mov.u32 %r12, 0;
consume:
    {POSITION}
    {wait("%r10", "%r11")}                  // #wait
    bfe.u32 %r9, %r9, 4, 14;
    cvt.u64.u32 %d0, %r9;
    or.b64 %d1, %d0, 0x1000080000;
    wgmma.fence.sync.aligned;
    {FROM_REGISTERS}                        // #mma
    wgmma.commit_group.sync.aligned;
    wgmma.wait_group.sync.aligned 1;        // #retire
    {RELEASE}                               // #release
    add.u32 %r12, %r10, 16;
    mov.pred %p1, %first;
    add.u32 %r8, %r8, 1;
    setp.lt.u32 %p0, %r8, 6;
    @%p0 bra consume;
    wgmma.wait_group.sync.aligned 0;        // #drain
    mul.f32 %r14, %r0, 0f4b800000;          // #use
    cvt.rzi.u32.f32 %r14, %r14;
    st.global.u32 [%outp], %r14;
    """,
)


def test_ring(emulator):
    # As f16 pairs the words are multiples of 2^-24 and zeros, and A is all ones.
    columns = WORDS[: 6 * 64].reshape(12, 8, 4).sum((0, 2))
    check_correct(emulator, RING, columns[np.arange(128) % 4 * 2])


@faults(
    fault("producer-starts-on-parity-0", "acquire", f"{DEADLOCK}|parity", producerParity=""),
    fault("no-acquire", "expect load", f"{EARLY}|parity|phase|arriv", acquire=""),
    fault("no-wait", "mma load", EARLY, wait=""),
    fault("parity-never-flips", "wait mma load", f"{EARLY}|parity", wait=wait("%r10", 0)),
    fault(
        "release-before-wgmma-wait",
        "load mma",
        EARLY,
        retire=RELEASE,
        release="wgmma.wait_group.sync.aligned 1;",
    ),
    fault(
        "wgmma-wait-leaves-too-many", "load mma", EARLY, retire="wgmma.wait_group.sync.aligned 2;"
    ),
    fault(
        "releases-the-slot-in-use",
        "load mma",
        EARLY,
        release=RELEASE.replace("%p1", "%first").replace("%r12", "%r10+16"),
    ),
    fault("no-release", "acquire wait", DEADLOCK, release=""),
    fault("no-drain", "use", EARLY, drain=""),
)
def test_faulty_ring(emulator, fault):
    check_fault(emulator, RING, fault)


# 384 threads start with 168 registers each, so the three budgets may total 504.
SPECIALISE = Program(
    name="specialise",
    block=384,
    directives=".maxntid 384 .minnctapersm 1",
    body="""
    setp.lt.u32 %p0, %t, 128;
    @%p0 bra producer;
    setmaxnreg.inc.sync.aligned.u32 232; // #grow
    bra done;
producer:
    setmaxnreg.dec.sync.aligned.u32 40;  // #shrink
done:
    bar.sync 0;
    st.global.u32 [%outp], %t;
    """,
)


def budgets(producer, consumer):
    return {
        "shrink": f"setmaxnreg.dec.sync.aligned.u32 {producer};",
        "grow": f"setmaxnreg.inc.sync.aligned.u32 {consumer};",
    }


@pytest.mark.parametrize(("producer", "consumer"), [(40, 232), (24, 240), (104, 200)])
def test_register_budgets(emulator, producer, consumer):
    check_correct(emulator, SPECIALISE.edited(**budgets(producer, consumer)), np.arange(384))


@faults(
    fault("total-520", "grow", "register", **budgets(40, 240)),
    fault("total-512", "grow", "register", **budgets(48, 232)),
    fault("nothing-released", "grow", "register", shrink=""),
    fault(
        "decrease-that-increases",
        "shrink",
        "register",
        shrink="setmaxnreg.dec.sync.aligned.u32 40; setmaxnreg.dec.sync.aligned.u32 48;",
    ),
    fault("increase-that-decreases", "grow", "register", **budgets(40, 160)),
)
def test_faulty_register_budgets(emulator, fault):
    check_fault(emulator, SPECIALISE, fault)
