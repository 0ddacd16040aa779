"""The replay of a plan from CUDA graphs, on arrays whose addresses the tests choose."""

import logging
import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tc_mlir as tc
from numpy.testing import assert_array_equal
from tc_mlir import _compile, _dispatch, _replay
from tc_mlir._plan import Updating
from tc_mlir._replay import Replaying, count_graphs

from support.cuda_arrays import CupyArray, capture, free_bytes, new_stream

# Each trip is a launch.
STEPS = """
func.func @steps(%x: tensor<8xf32>, %w: tensor<8xf32>, %s: f32, %n: index) -> tensor<8xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  %first = tensor.extract %x[%c0] : tensor<8xf32>
  %ok = arith.cmpf oge, %first, %zero : f32
  cf.assert %ok, "it is negative"
  %splat = tensor.splat %s : tensor<8xf32>
  %y = scf.for %i = %c0 to %n step %c1 iter_args(%t = %x) -> tensor<8xf32> {
    %u = arith.addf %t, %w : tensor<8xf32>
    scf.yield %u : tensor<8xf32>
  }
  %z = arith.mulf %y, %splat : tensor<8xf32>
  return %z : tensor<8xf32>
}"""


class Steps(Replaying, Updating):
    """Gives (x + 8 w) s."""

    static_inputs = (1,)

    def __init__(self, source=STEPS, trips=8):
        self.source, self.trips = source, trips

    def __call__(self, plan):
        _compile._plan(plan, self.source, "", 0, self.trips)

    def run(self, x, w, scale=1.0, out=None):
        return _dispatch.call(self, (), (x, w), (out,) if out else (), (scale,))


def full(value):
    return CupyArray(np.full(8, value, "f4"))


@pytest.fixture
def steps():
    tc.cache_clear()
    return Steps()


@pytest.fixture
def was_replayed(launched):
    """Whether all launches since its last call were."""

    def get():
        [answer] = {launch.get("replayed", False) for launch in launched()}
        return answer

    return get


@pytest.fixture
def copies(monkeypatch):
    """The addresses that staging copies from and to."""
    seen, copy = [], _replay.Device.copy

    def spy(device, to, source, *more):
        seen.extend((to, source))
        copy(device, to, source, *more)

    monkeypatch.setattr(_replay.Device, "copy", spy)
    return seen


def test_arrays_that_stay_are_used_in_place(steps, was_replayed, copies):
    x, w, out = full(0), full(1), full(0)
    for call in range(5):
        x.set(call)
        w.set(2 * call)
        assert_array_equal(steps.run(x, w, out=out).get(), 17 * call)
        # This allocator moves the workspace.
        assert was_replayed() == (call >= 2)
    assert count_graphs() == 1 and not copies


def test_arrays_that_move_are_staged_and_results_last(steps, was_replayed, copies, caplog):
    caplog.set_level(logging.INFO, "tc_mlir")
    w, results = full(1), []
    for call in range(6):
        results.append(steps.run(full(call), w))
        assert was_replayed() == (call >= 2)
    assert [result.get()[0] for result in results] == [8 + call for call in range(6)]
    assert count_graphs() == 1 and len(copies) == 4 * 2 * 2 and w.address not in copies
    assert len(re.findall(r"captured a CUDA graph of \d+ launches", caplog.text)) == 1


def test_weights_that_change_places_get_a_graph_each(steps, was_replayed, copies):
    layers = [full(value) for value in range(10)]
    for _ in range(3):
        for value, w in enumerate(layers):
            assert_array_equal(steps.run(full(1), w).get(), 1 + 8 * value)
            is_replayed = was_replayed()
    assert is_replayed and count_graphs() == 10 and not {w.address for w in layers} & {*copies}


def test_an_updated_input_is_never_staged(steps, copies):
    w, states = full(1), [full(0) for _ in range(6)]
    for state in 3 * states:
        steps.run(state, w, out=state)
    assert [state.get()[0] for state in states] == [24] * 6 and count_graphs() == 6 and not copies


def test_copies_must_cost_less_than_the_launches(steps, was_replayed):
    steps.trips, w = 1, full(1)
    for call in range(4):
        assert_array_equal(steps.run(full(call), w).get(), call + 1)
        assert not was_replayed()


def test_each_scalar_has_its_own_graph_up_to_a_bound(steps, monkeypatch, was_replayed):
    monkeypatch.setattr(_replay, "MAX_GRAPHS", 3)
    monkeypatch.setattr(_replay, "PATIENCE", 4)
    x, w = full(1), full(0)
    for scale in (0.0, -0.0, np.nan, 2.0, 3.0):
        for _ in range(8):
            assert str(steps.run(x, w, scale).get()[0]) == str(scale)
            is_replayed = was_replayed()
        assert is_replayed and count_graphs() <= 3


def test_scalars_that_never_recur_capture_nothing(steps):
    x, w = full(1), full(0)
    assert [steps.run(x, w, float(scale)).get()[0] for scale in range(6)] == [*range(6)]
    assert not count_graphs()


@pytest.mark.parametrize("good_calls", range(4))
def test_a_failed_assertion_is_reported_once_in_every_phase(steps, good_calls):
    w = full(1)
    for _ in range(good_calls):
        steps.run(full(1), w)
    steps.run(full(-1), w)
    with pytest.raises(ValueError, match="it is negative"):
        steps.run(full(1), w)
    for _ in range(3):
        assert_array_equal(steps.run(full(1), w).get(), 9)
    assert count_graphs() == 1


def test_each_thread_gets_its_own_failures(steps):
    w = full(1)
    with ThreadPoolExecutor(1) as other:
        for _ in range(3):
            steps.run(full(1), w)
        for value in (1, 1, -1):
            other.submit(steps.run, full(value), w).result()
        tc.synchronize()
        with pytest.raises(ValueError, match="it is negative"):
            other.submit(tc.synchronize).result()
    assert count_graphs() == 2


def test_threads_and_streams_do_not_share_what_is_staged(steps, cupy):
    w, results = full(1), []
    for call, cupy.stream in enumerate(4 * [new_stream(), new_stream()]):
        results.append(steps.run(full(call), w))
    tc.synchronize()
    assert count_graphs() == 2 and [x.get()[0] for x in results] == [*range(8, 16)]

    def call(x):
        result = steps.run(x, w)
        tc.synchronize()
        return result

    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(call, [full(value) for value in range(32)]))
    assert [x.get()[0] for x in results] == [*range(8, 40)]


def test_a_caller_who_is_capturing_gets_the_kernels(steps, launched):
    x, w, results = full(1), full(1), []
    for _ in range(3):
        steps.run(full(1), w)
    launched()
    replay = capture(lambda: results.append(steps.run(x, w)))
    assert not launched()
    tc.cache_clear()
    x.set(5)
    replay()
    assert_array_equal(results[0].get(), 13)


def test_a_program_for_which_the_host_waits_is_not_captured(steps, was_replayed):
    bound = """%last = tensor.extract %w[%c0] : tensor<8xf32>
  %whole = arith.fptosi %last : f32 to i32
  %bound = arith.index_cast %whole : i32 to index
  %y = scf.for %i = %c0 to %bound"""
    steps.source, w = STEPS.replace("%y = scf.for %i = %c0 to %n", bound), full(0)
    for trips in (8, 9, 10, 11):
        w.set(trips)
        assert_array_equal(steps.run(full(0), w).get(), trips * trips)
        assert not was_replayed()


def test_calls_go_on_without_memory_for_staging(steps, monkeypatch, was_replayed):
    monkeypatch.setattr(_replay, "STAGING_BYTES", 2**50)
    w = full(1)
    for call in range(4):
        assert_array_equal(steps.run(full(call), w).get(), call + 8)
        assert not was_replayed()


def test_clearing_the_cache_frees_the_graphs_and_their_buffer(steps):
    w = full(1)
    for _ in range(3):
        steps.run(full(1), w)
    before = free_bytes()
    tc.cache_clear()
    assert not count_graphs() and free_bytes() - before == _replay.STAGING_BYTES
