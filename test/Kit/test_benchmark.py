"""The parts of the kit's benchmark that the rehearsal cannot reach."""

from dataclasses import asdict

import pytest

from kit.harness import report
from kit.harness.session import Outcome
from kit.harness.timing import alternate, count_copies
from kit.suites import SUITES
from kit.suites.conv import resnet50


class SlowingDevice:
    """Its calls take twice as long after a fifth of a second without a rest."""

    def __init__(self):
        self.recording, self.busy, self.turns = [], 0.0, []

    def contender(self, name, seconds):
        return lambda copy: self.recording.append((name, copy, seconds))

    def record(self, work):
        self.recording = calls = []
        work()
        self.recording = []

        def replay(count):
            self.turns.append(calls)
            samples = []
            for _ in range(count):
                samples.append(sum(call[2] for call in calls) * (2 if self.busy > 0.2 else 1))
                self.busy += samples[-1]
            return samples

        return replay

    def rest(self, seconds):
        self.busy = 0.0


@pytest.fixture
def contest():
    device = SlowingDevice()
    calls = {name: device.contender(name, s) for name, s in [("tc", 1e-4), ("cuBLAS", 1.5e-4)]}
    return device, alternate(device, calls, copies=3)


def test_burst_and_sustained_are_told_apart(contest):
    _, times = contest
    assert (times["tc"].burst, times["tc"].sustained) == pytest.approx((1e-4, 2e-4))
    assert (times["cuBLAS"].burst, times["cuBLAS"].sustained) == pytest.approx((1.5e-4, 3e-4))


def test_contenders_take_turns_and_rotate_their_operands(contest):
    device, _ = contest
    assert [calls[0][0] for calls in device.turns] == ["tc", "cuBLAS"] * 11
    for calls in device.turns:
        assert [copy for _, copy, _ in calls] == [0, 1, 2] * (len(calls) // 3)


def test_copies_outlast_the_cache():
    assert count_copies(6 * 2**20, 50 * 2**20) == 26
    assert count_copies(2**30, 50 * 2**20) == 2


def test_table_gives_ratios(contest):
    figures = {
        "flops": 4e10,
        "bytes": 1e6,
        "passes": 1,
        "group": "bf16",
        "times": {name: asdict(times) | {"host": 5e-6} for name, times in contest[1].items()},
        "absent": {"Triton": "its result is wrong"},
        "ceilings": {"flops_per_second": 8e14, "bytes_per_second": 3e12},
    }
    lines = report.table([Outcome("square", "bf16 64", "passed", figures=figures)])
    assert [" ".join(line.split()) for line in lines][-5:-1] == [
        "square us TFLOP/s cuBLAS Triton roofline host us",
        "bf16 64 burst 100.0 400.0 1.50 - 0.50 5.0",
        "bf16 64 sustained 200.0 200.0 1.50 - 0.25",
        "without Triton: its result is wrong",
    ]


def test_table_gives_variants_the_two_pass_floor_and_means():
    def outcome(name, **microseconds):
        times = {
            contender.replace("_", " "): dict.fromkeys(("burst", "sustained", "host"), time / 1e6)
            for contender, time in microseconds.items()
        }
        figures = {"flops": 1e9, "bytes": 1.5e8, "passes": 2, "group": "half", "times": times}
        figures |= {"absent": {}, "ceilings": {"bytes_per_second": 3e12}}
        return Outcome("fft2d", name, "passed", figures=figures)

    outcomes = [outcome("a", tc=200, strip_4=125, cuFFT=200), outcome("b", tc=200, cuFFT=800)]
    lines = [" ".join(line.split()) for line in report.table(outcomes)]
    assert "fft2d us TFLOP/s cuFFT 2 passes host us" in lines
    assert "strip 4 sustained 125.0 8.0 1.60 0.80" in lines
    assert "mean of 2, half 2.00 0.50" in lines


@pytest.mark.parametrize("suite", SUITES)
def test_a_name_finds_one_problem(suite):
    names = [problem.name for problem in SUITES[suite].problems(False)]
    assert len(set(names)) == len(names) > 0


def test_resnet50_has_its_23_distinct_layers():
    layers = resnet50(1)
    assert len(layers) == 23
    assert {layer.result_shape[1] for layer in layers} == {112, 56, 28, 14, 7}
