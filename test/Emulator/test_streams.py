"""A missing dependency between streams, and each way to add one."""

from concurrent.futures import ThreadPoolExecutor
from ctypes import c_size_t, c_uint64

import pytest
from numpy.testing import assert_array_equal
from program import TMA_LOAD, WORDS, Program, expect, wait
from streams import DEFAULT, PER_THREAD, Streams, refused

from support.driver import Status


@pytest.fixture
def gpu(device):
    return Streams(device)


def poll(gpu, name, handle):
    assert refused(gpu.call, name, handle).status == Status.NOT_READY
    gpu.call(name, handle)


def through_a_third(gpu, first, second):
    third = gpu.new()
    gpu.order(first, third)
    gpu.order(third, second)


def wait_for_a_follower(gpu, first, second):
    third = gpu.new()
    gpu.order(first, third)
    gpu.call("cuStreamSynchronize", third)


ORDERS = {
    "event": Streams.order,
    "two events": through_a_third,
    "stream": lambda gpu, first, _: gpu.call("cuStreamSynchronize", first),
    "follower": wait_for_a_follower,
    "context": lambda gpu, *_: gpu.call("cuCtxSynchronize"),
    "host's event": lambda gpu, first, _: gpu.call("cuEventSynchronize", gpu.record(first)),
    "stream query": lambda gpu, first, _: poll(gpu, "cuStreamQuery", first),
    "event query": lambda gpu, first, _: poll(gpu, "cuEventQuery", gpu.record(first)),
}

NO_ORDERS = {
    "nothing": lambda *_: None,
    "wrong way": lambda gpu, first, second: gpu.order(second, first),
    "wrong stream": lambda gpu, _, second: gpu.call("cuStreamSynchronize", second),
    "default stream": lambda gpu, *_: gpu.call("cuStreamSynchronize", DEFAULT),
    "one query": lambda gpu, first, _: refused(gpu.call, "cuStreamQuery", first),
    "unrecorded": lambda gpu, _, second: gpu.wait(second, gpu.make("cuEventCreate", 0)),
    "destroyed": lambda gpu, first, _: gpu.call("cuStreamDestroy_v2", first),
}


def chain(gpu, first, second, between=lambda *_: None):
    a, b, c = gpu.upload(WORDS, WORDS, WORDS)
    gpu.launch(first, a, b)
    between(gpu, first, second)
    gpu.copy(second, b, c)
    gpu.call("cuCtxSynchronize")
    assert_array_equal(gpu.device.download(c)[:32], WORDS[:32] + 1)


@pytest.mark.parametrize("order", ORDERS)
def test_an_order_is_seen(gpu, order):
    chain(gpu, gpu.new(), gpu.new(), ORDERS[order])


@pytest.mark.parametrize("order", NO_ORDERS)
def test_the_report_names_both_operations(gpu, order):
    first, second = gpu.new(), gpu.new()
    error = refused(chain, gpu, first, second, NO_ORDERS[order])
    assert f"cuMemcpyDtoDAsync_v2 on stream {second.value:#x} reads byte 0 of" in error.report
    assert f"which kernel 'increment' on stream {first.value:#x} writes" in error.report
    assert refused(gpu.call, "cuCtxSynchronize").status == error.status == Status.LAUNCH_FAILED


def test_an_event_covers_only_the_work_before_it(gpu):
    first, second = gpu.new(), gpu.new()
    early = gpu.record(first)
    assert refused(chain, gpu, first, second, lambda *_: gpu.wait(second, early))


@pytest.mark.parametrize(
    ("first", "second", "is_ordered"),
    [
        ("default", "blocking", True),
        ("blocking", "default", True),
        ("per thread", "default", True),
        ("per thread", "per thread", True),
        ("blocking", "blocking", False),
        ("per thread", "blocking", False),
        ("default", "non-blocking", False),
        ("non-blocking", "default", False),
    ],
)
def test_the_implicit_order_of_the_default_stream(gpu, first, second, is_ordered):
    known = {"default": DEFAULT, "per thread": PER_THREAD}
    streams = [known[x] if x in known else gpu.new(x == "blocking") for x in (first, second)]
    if is_ordered:
        chain(gpu, *streams)
    else:
        assert "missing dependency" in refused(chain, gpu, *streams).report


def test_the_default_stream_orders_two_blocking_ones(gpu):
    chain(gpu, gpu.new(True), gpu.new(True), lambda *_: gpu.record(DEFAULT))


def test_each_thread_has_its_own_default_stream(gpu):
    [a] = gpu.upload(WORDS)
    gpu.fill(PER_THREAD, a)
    with ThreadPoolExecutor(1, initializer=gpu.device.open) as pool:
        assert "missing" in refused(pool.submit(gpu.fill, PER_THREAD, a).result).report


def test_an_upload_may_be_unfinished_when_its_call_returns(gpu):
    # The stream is younger than the copy, which was then all alone.
    a = gpu.device.upload(WORDS)
    assert "which cuMemcpyHtoD_v2 on the default" in refused(gpu.fill, gpu.new(), a).report


def test_a_download_waits(gpu):
    a = gpu.device.upload(WORDS)
    gpu.device.download(a)
    gpu.fill(gpu.new(), a)


def test_pinned_memory_is_watched_too(gpu):
    [a], host = gpu.upload(WORDS), gpu.make("cuMemHostAlloc", c_size_t(64), 0)
    gpu.call("cuMemcpyDtoHAsync_v2", host, c_uint64(a.address), c_size_t(64), gpu.new())
    upload = "cuMemcpyHtoDAsync_v2", c_uint64(a.address + 64), host, c_size_t(64), gpu.new()
    assert "which cuMemcpyDtoHAsync_v2" in refused(gpu.call, *upload).report


STORE_A_BOX = """
    mad.lo.u32 %r0, %t, 8, %s;
    st.shared.v2.u32 [%r0], {%t, %t};
    fence.proxy.async;
    bar.sync 0;
    @%first cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%outMap, {0, 0}], [%s];
    cp.async.bulk.commit_group;
    cp.async.bulk.wait_group 0;
"""
LOAD_A_BOX = f"""
    @%first mbarrier.init.shared.b64 [%bar], 1;
    bar.sync 0;
    {expect("%bar", 256)}
    @%first {TMA_LOAD} [%s], [%inMap, {{0, 0}}], [%bar];
    {wait("%bar", 0)}
"""

# Each has the last byte that it touches, one nearby that it does not, and the report's verb.
ACCESSES = {
    "ld": ("ld.global.u8 %r0, [%inp];", 124, 123, "reads"),
    "st": ("st.global.u16 [%outp], 7;", 125, 126, "writes"),
    "atom": ("atom.global.add.u32 %r0, [%outp], 1;", 127, 128, "atomically updates"),
    "cp.async": (
        "cp.async.ca.shared.global [%sp], [%inp], 4, 3; cp.async.wait_all;",
        126,
        127,
        "reads",
    ),
    "TMA load": (LOAD_A_BOX, 255, 256, "reads"),
    "TMA store": (STORE_A_BOX, 255, 256, "writes"),
}


@pytest.mark.parametrize("access", ACCESSES)
def test_each_kind_of_access_counts_to_the_byte(gpu, access):
    body, touched, spared, verb = ACCESSES[access]
    [a], other = gpu.upload(WORDS), gpu.new()
    gpu.launch(gpu.new(), a, a, Program(body).load(gpu.device))
    gpu.fill(other, a, spared, 1)
    report = refused(gpu.fill, other, a, touched, 1).report
    assert f"writes byte {touched} of" in report and f" {verb}; order them" in report


@pytest.mark.parametrize("access", ["ld", "atom"])
def test_two_reads_or_two_atomics_need_no_order(gpu, access):
    [a], function = gpu.upload(WORDS), Program(ACCESSES[access][0]).load(gpu.device)
    for _ in range(2):
        gpu.launch(gpu.new(), a, a, function)
    gpu.call("cuCtxSynchronize")
    assert_array_equal(gpu.device.download(a)[:32], WORDS[:32] + 2 * (access == "atom"))
