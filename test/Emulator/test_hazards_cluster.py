"""Hazards between the blocks of a cluster."""

import numpy as np
import pytest
from hazards import DEADLOCK, EARLY, RACE, check_correct, check_fault, fault, faults
from program import TMA_LOAD, TMA_STORE, WORDS, Program, expect, wait

CLUSTER_SYNC = "barrier.cluster.arrive; barrier.cluster.wait;"
RELAXED_SYNC = "barrier.cluster.arrive.relaxed; barrier.cluster.wait;"
ARRIVE = "@%first mbarrier.arrive.shared::cluster.b64 _, "
UNREADY = "race|initiali[sz]|start"
STORE_SLOT = f"@%first {TMA_STORE} [%outMap, {{0, 14}}], [%s]; cp.async.bulk.commit_group; "
STORE_WAIT = "cp.async.bulk.wait_group.read 0; "


def multicast(row, mask=3):
    return (
        f"mov.b16 %h0, {mask}; @%first {TMA_LOAD}.multicast::cluster "
        f"[%r2], [%inMap, {{0, {row}}}], [%bar], %h0;"
    )


# Each block loads half of a slot for both, twice. %bar is "full" and %bar+8 "empty".
MULTICAST = Program(
    name="multicast",
    block=128,
    grid=2,
    cluster=2,
    body=f"""
    mov.u32 %r0, %cluster_ctarank;
    xor.b32 %r1, %r0, 1;
    mapa.shared::cluster.u32 %r1, %bar, %r1;
    mad.lo.u32 %r2, %r0, 256, %s;
    mul.lo.u32 %r3, %r0, 2;
    add.u32 %r4, %r3, 4;
    @%first mbarrier.init.shared::cta.b64 [%bar], 1;   // #init
    @%first mbarrier.init.shared::cta.b64 [%bar+8], 1;
    fence.mbarrier_init.release.cluster;               // #fence
    {RELAXED_SYNC} bar.sync 0;                         // #initialised
    {expect("%bar", 512)}                              // #expect0
    {multicast("%r3")}                                 // #load0
    {wait("%bar", 0)}                                  // #wait0
    ld.shared.u32 %r5, [%sp];                          // #read0
    bar.sync 0;                                        // #consumed
    {ARRIVE}[%r1+8];                                   // #release
    @!%first bra free; {wait("%bar+8", 0)} free:       // #acquire
    {expect("%bar", 512)}                              // #expect1
    {multicast("%r4")}                                 // #load1
    {wait("%bar", 1)}                                  // #wait1
    ld.shared.u32 %r6, [%sp];                          // #read1
    add.u32 %r5, %r5, %r6;
    st.global.u32 [%outp], %r5;
    bar.sync 0;
    {ARRIVE}[%r1+8];                                   // #lastRelease
    {CLUSTER_SYNC}                                     // #finished
    """,
)


@pytest.mark.parametrize(
    "edits",
    [{}, {"finished": wait("%bar+8", 1)}, {"consumed": STORE_SLOT + STORE_WAIT + "bar.sync 0;"}],
    ids=["cluster-barrier", "wait-for-peer", "slot-also-stages-output"],
)
def test_multicast(emulator, edits):
    check_correct(emulator, MULTICAST.edited(**edits), np.tile(WORDS[:128] + WORDS[128:256], 2))


@faults(
    fault("block-barrier-after-init", "init load0", UNREADY, initialised="bar.sync 0;"),
    fault("no-init-fence", "init load0", UNREADY + "|fence", fence=""),
    fault(
        "expects-only-its-own-half",
        "expect1 load1 wait1 read1",
        f"transaction|bytes|{EARLY}",
        expect1=expect("%bar", 256),
    ),
    fault("mask-omits-a-block", "wait0", DEADLOCK, load0=multicast("%r3", 1)),
    fault("mask-names-a-third-block", "load0", "mask|cluster", load0=multicast("%r3", 7)),
    fault("peer-not-waited-for", "read0 load1 wait0", f"{RACE}|phase", acquire=""),
    fault("released-to-itself", "read0 load1 wait0", f"{RACE}|phase", release=ARRIVE + "[%bar+8];"),
    fault("released-before-all-have-read", "read0 load1 wait0", f"{RACE}|phase", consumed=""),
    fault("bystanders-can-miss-a-phase", "acquire", "parity|phase", acquire=wait("%bar+8", 0)),
    fault(
        "peer-still-stores-from-the-slot",
        "load1 consumed",
        EARLY,
        consumed=STORE_SLOT + "bar.sync 0;",
        lastRelease=STORE_WAIT,
    ),
    fault("never-released", "acquire", DEADLOCK, release=""),
    fault("signal-to-exited-block", "lastRelease", "exit", finished=""),
)
def test_faulty_multicast(emulator, fault):
    check_fault(emulator, MULTICAST, fault)


REMOTE_STORE = Program(
    name="remoteStore",
    grid=4,
    cluster=2,
    body=f"""
    mov.u32 %r0, %cluster_ctarank;
    xor.b32 %r0, %r0, 1;                       // #peer
    mapa.shared::cluster.u32 %r1, %sp, %r0;    // #map
    mapa.shared::cluster.u32 %r2, %bar, %r0;
    ld.global.u32 %r3, [%inp];
    st.shared.u32 [%sp], 0;                    // #clear
    @%first mbarrier.init.shared::cta.b64 [%bar], 32;
    {CLUSTER_SYNC}
    st.shared::cluster.u32 [%r1], %r3;         // #write
    {CLUSTER_SYNC}                             // #publish
    ld.shared.u32 %r4, [%sp];                  // #read
    st.global.u32 [%outp], %r4;
    """,
)


def publish(release, acquire):
    arrive = f"mbarrier.arrive{release}.shared::cluster.b64 _, [%r2]; "
    return arrive + wait("%bar", 0).replace("parity", "parity" + acquire)


@pytest.mark.parametrize(
    "line",
    [CLUSTER_SYNC, publish(".release.cluster", ".acquire.cluster")],
    ids=["cluster-barrier", "mbarrier"],
)
def test_remote_store(emulator, line):
    check_correct(emulator, REMOTE_STORE.edited(publish=line), WORDS[np.arange(128) ^ 32])


@faults(
    fault("block-barrier", "write read", f"{RACE}|exit", publish="bar.sync 0;"),
    fault("relaxed-arrive", "write read", f"{RACE}|exit", publish=RELAXED_SYNC),
    fault("arrive-at-block-scope", "write read", f"{RACE}|scope", publish=publish("", "")),
    fault("reads-exited-block", "read", "exit", read="ld.shared::cluster.u32 %r4, [%r1];"),
    fault("no-such-rank", "map write", "rank|cluster", peer="mov.u32 %r0, 2;"),
    fault("wait-without-arrive", "publish", f"{DEADLOCK}|arriv", publish="barrier.cluster.wait;"),
)
def test_faulty_remote_store(emulator, fault):
    check_fault(emulator, REMOTE_STORE, fault)
