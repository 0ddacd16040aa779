"""Stream capture, and the replay of graphs."""

from concurrent.futures import ThreadPoolExecutor
from ctypes import byref, c_size_t, c_uint, c_uint64, c_void_p

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from program import WORDS
from streams import DEFAULT, GLOBAL, INCREMENT, RELAXED, THREAD_LOCAL, Streams, refused

from support.driver import Status

NONE, ACTIVE, INVALIDATED = range(3)


@pytest.fixture
def gpu(device):
    return Streams(device)


@pytest.fixture
def elsewhere(device):
    """Calls a function on another thread."""
    with ThreadPoolExecutor(1, initializer=device.open) as pool:
        yield lambda *call: pool.submit(*call).result()


def status_of(gpu, stream):
    status = c_uint()
    gpu.call("cuStreamIsCapturing", stream, byref(status))
    return status.value


def test_only_a_replay_runs_and_with_the_arguments_of_the_capture(gpu):
    a, b, c = gpu.upload(WORDS, 0 * WORDS, 0 * WORDS)
    with gpu.capture(RELAXED) as made:
        gpu.launch(made.stream, a, b)
        gpu.copy(made.stream, b, a)
        gpu.fill(made.stream, c, value=1)
        assert status_of(gpu, made.stream) == ACTIVE and not gpu.device.download(b).any()
    assert status_of(gpu, made.stream) == NONE and not gpu.device.download(c).any()
    # This call's arguments take the place of those of the captured one on the host.
    gpu.launch(DEFAULT, c, c)
    assert "replayed" not in gpu.device.last_launch()
    for count in (1, 2):
        gpu.replay(made.graph)
        assert_array_equal(gpu.device.download(a)[:32], WORDS[:32] + count)
    assert gpu.device.download(c)[0] == 0x01010101 and gpu.device.last_launch()["replayed"]


def test_a_captured_upload_reads_the_host_at_each_replay(gpu):
    [a], host = gpu.upload(WORDS), WORDS.copy()
    with gpu.capture() as made:
        places = c_uint64(a.address), c_void_p(host.ctypes.data)
        gpu.call("cuMemcpyHtoDAsync_v2", *places, c_size_t(host.nbytes), made.stream)
    host += 5
    gpu.replay(made.graph)
    assert_array_equal(gpu.device.download(a), WORDS + 5)


def fork_and_join(gpu, is_racy):
    a, b, c = gpu.upload(WORDS, WORDS, WORDS)
    side = gpu.new()
    with gpu.capture() as made:
        gpu.launch(made.stream, a, a)
        gpu.order(made.stream, side)
        assert status_of(gpu, side) == ACTIVE
        gpu.launch(side, a, b)
        gpu.copy(made.stream, b if is_racy else a, c)
        gpu.order(side, made.stream)
        gpu.launch(made.stream, b, c)
    assert status_of(gpu, side) == NONE
    gpu.replay(made.graph)
    return gpu.device.download(c)[:32]


def test_branches_fork_and_join(gpu):
    assert_array_equal(fork_and_join(gpu, is_racy=False), WORDS[:32] + 3)


def test_unordered_nodes_must_not_conflict(gpu):
    report = refused(fork_and_join, gpu, is_racy=True).report
    assert "missing dependency: cuMemcpyDtoDAsync_v2 (node 2 of a graph) reads" in report
    assert "which kernel 'increment' (node 1 of a graph) writes" in report


def test_a_replay_is_ordered_after_the_previous_one_but_not_after_other_streams(gpu):
    [a] = gpu.upload(WORDS)
    with gpu.capture() as made:
        gpu.launch(made.stream, a, a)
    for _ in range(2):
        gpu.replay(made.graph, gpu.new())
    assert "'increment' (node 0 of a graph) on stream" in refused(gpu.fill, gpu.new(), a).report


@pytest.mark.parametrize("work", ["none", "unjoined", "after the join"])
def test_a_fork_must_be_joined(gpu, work):
    [a], origin, side = gpu.upload(WORDS), gpu.new(), gpu.new()
    gpu.begin(origin)
    gpu.order(origin, side)
    if work == "after the join":
        gpu.order(side, origin)
    if work != "none":
        gpu.fill(side, a)
    assert refused(gpu.end, origin).status == Status.CAPTURE_UNJOINED
    assert status_of(gpu, origin) == status_of(gpu, side) == NONE


@pytest.mark.parametrize("kind", ["kernel", "copy", "module"])
def test_a_replay_reports_what_has_been_freed(gpu, kind):
    a, b = gpu.upload(WORDS, WORDS)
    module = gpu.make("cuModuleLoadData", INCREMENT.text.encode())
    gpu.increment = gpu.make("cuModuleGetFunction", module, b"increment")
    with gpu.capture() as made:
        (gpu.copy if kind == "copy" else gpu.launch)(made.stream, a, b)
    if kind == "module":
        gpu.call("cuModuleUnload", module)
    else:
        gpu.call("cuMemFree_v2", c_uint64(b.address))
    error = refused(gpu.replay, made.graph)
    assert "in the replay of" in error.report and "(node 0 of a graph)" in error.report
    assert ("unloaded" if kind == "module" else "in no live allocation") in error.report
    assert refused(gpu.call, "cuCtxSynchronize").status == error.status


def assert_invalidated(gpu, stream):
    assert status_of(gpu, stream) == INVALIDATED
    assert refused(gpu.record, stream).status == Status.CAPTURE_INVALIDATED
    assert refused(gpu.end, stream).status == Status.CAPTURE_INVALIDATED
    # The stream and the context are usable again.
    gpu.call("cuStreamSynchronize", stream)


UNSAFE = {
    "allocate": lambda gpu, _: gpu.device.empty(1, np.uint8),
    "free": lambda gpu, a: gpu.call("cuMemFree_v2", c_uint64(a.address)),
    "pin": lambda gpu, _: gpu.make("cuMemHostAlloc", c_size_t(4), 0),
    "load": lambda gpu, _: INCREMENT.load(gpu.device),
    "download": lambda gpu, a: gpu.device.download(a),
    "wait": lambda gpu, _: gpu.call("cuStreamSynchronize", gpu.new()),
    "query": lambda gpu, _: gpu.call("cuStreamQuery", gpu.new()),
}


@pytest.mark.parametrize("call", UNSAFE)
def test_an_unsafe_call_invalidates_the_capture(gpu, call):
    [a], stream = gpu.upload(WORDS), gpu.new()
    gpu.begin(stream)
    assert refused(UNSAFE[call], gpu, a).status == Status.CAPTURE_UNSUPPORTED
    assert_invalidated(gpu, stream)


@pytest.mark.parametrize("is_same_thread", [True, False])
@pytest.mark.parametrize("of_thread", [GLOBAL, THREAD_LOCAL, RELAXED])
@pytest.mark.parametrize("of_capture", [GLOBAL, THREAD_LOCAL, RELAXED])
def test_the_modes_decide_what_is_unsafe(gpu, elsewhere, of_capture, of_thread, is_same_thread):
    def allocate():
        mode = c_uint(of_thread)
        gpu.call("cuThreadExchangeStreamCaptureMode", byref(mode))
        try:
            gpu.device.empty(1, np.uint8)
        finally:
            gpu.call("cuThreadExchangeStreamCaptureMode", byref(mode))

    stream, call = gpu.new(), allocate if is_same_thread else lambda: elsewhere(allocate)
    gpu.begin(stream, of_capture)
    modes = {of_capture, of_thread}
    if RELAXED not in modes if is_same_thread else modes == {GLOBAL}:
        refused(call)
        assert_invalidated(gpu, stream)
    else:
        call()
        gpu.end(stream)


def merge(gpu, stream, _):
    other = gpu.new()
    gpu.begin(other, RELAXED)
    gpu.order(other, stream)


def end_on_a_fork(gpu, stream, _):
    side = gpu.new()
    gpu.order(stream, side)
    gpu.end(side)


UNSUPPORTED = Status.CAPTURE_UNSUPPORTED
CONFLICTS = {
    "wait": (lambda gpu, stream, _: gpu.call("cuStreamSynchronize", stream), UNSUPPORTED),
    "query": (lambda gpu, stream, _: gpu.call("cuStreamQuery", stream), UNSUPPORTED),
    "device": (lambda gpu, *_: gpu.call("cuCtxSynchronize"), UNSUPPORTED),
    "replay": (lambda gpu, stream, graph: gpu.replay(graph, stream), UNSUPPORTED),
    "event": (lambda gpu, x, _: gpu.call("cuEventQuery", gpu.record(x)), Status.CAPTURED_EVENT),
    "outside": (lambda gpu, stream, _: gpu.order(gpu.new(), stream), Status.CAPTURE_ISOLATION),
    "default": (lambda gpu, *_: gpu.record(DEFAULT), Status.CAPTURE_IMPLICIT),
    "merge": (merge, Status.CAPTURE_MERGE),
    "end": (end_on_a_fork, Status.CAPTURE_UNMATCHED),
}


@pytest.mark.parametrize("conflict", CONFLICTS)
def test_some_calls_invalidate_even_a_relaxed_capture(gpu, conflict):
    (call, status), stream = CONFLICTS[conflict], gpu.new(is_blocking=True)
    with gpu.capture() as empty:
        pass
    gpu.begin(stream, RELAXED)
    assert refused(call, gpu, stream, empty.graph).status == status
    assert_invalidated(gpu, stream)


def test_where_a_capture_may_begin_and_end(gpu, elsewhere):
    stream = gpu.new(is_blocking=True)
    assert refused(gpu.begin, DEFAULT).status == UNSUPPORTED
    assert refused(gpu.end, stream).status == Status.ILLEGAL_STATE
    gpu.begin(stream, RELAXED)
    assert refused(gpu.begin, stream).status == Status.ILLEGAL_STATE
    assert refused(status_of, gpu, DEFAULT).status == Status.CAPTURE_IMPLICIT
    elsewhere(gpu.end, stream)
    gpu.begin(stream, THREAD_LOCAL)
    assert refused(elsewhere, gpu.end, stream).status == Status.CAPTURE_WRONG_THREAD
