"""The parts of the kit's benchmark that the rehearsal cannot reach."""

import weakref
from dataclasses import asdict

import pytest

from kit.harness import report
from kit.harness.record import Outcome
from kit.harness.timing import BRIEF, BURSTS, THOROUGH, Sampler, alternate, count_copies
from kit.suites import SUITES
from kit.suites.conv import conv, resnet50


class SlowingDevice:
    """By default its calls take twice as long after a fifth of a second without a rest."""

    def __init__(self, slowness=lambda busy: 2 if busy > 0.2 else 1):
        self.slowness = slowness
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
                samples.append(sum(call[2] for call in calls) * self.slowness(self.busy))
                self.busy += samples[-1]
            return samples

        return replay

    def rest(self, seconds):
        self.busy = 0.0


def race(device, effort, **seconds):
    samplers = {x: Sampler(device, device.contender(x, seconds[x]), copies=3) for x in seconds}
    return alternate(device, samplers, effort, lambda name: None)


@pytest.fixture
def contest():
    device = SlowingDevice()
    return device, race(device, THOROUGH, tc=1e-4, cuBLAS=1.5e-4)


@pytest.mark.parametrize("effort", [BRIEF, THOROUGH])
@pytest.mark.parametrize("slowness", [lambda busy: 1 + busy / 30, lambda busy: 1 + (busy > 0.18)])
def test_no_place_in_the_order_is_an_advantage(effort, slowness):
    times = race(SlowingDevice(slowness), effort, tc=1e-4, cuBLAS=1e-4, Triton=1e-4)
    first, *others = (each.sustained for each in times.values())
    assert others == pytest.approx([first, first], rel=0.002)


def test_a_contender_lives_as_long_as_its_graph():
    device = SlowingDevice()
    call = device.contender("cuBLAS", 1e-4)
    owner_of_a_workspace, sampler = weakref.ref(call), Sampler(device, call, 3)
    del call
    assert owner_of_a_workspace()
    del sampler
    assert not owner_of_a_workspace()


def test_results_that_a_peer_allocates_rotate():
    class Result:
        pass

    alive, reused = weakref.WeakSet(), []

    def call(copy):
        reused.append(len(alive) < 5)
        alive.add(result := Result())
        return result

    device = SlowingDevice()
    sampler = Sampler(device, lambda copy: device.contender("", 1e-4)(copy) or call(copy), 5)
    assert not any(reused[-sampler.calls :])
    assert sorted(sampler.results) == [0, 1, 2, 3, 4]


@pytest.mark.parametrize(
    ("name", "elements"),
    [
        ("32x56 256>512 1x1/2", 32 * 28 * 28 * (256 + 512) + 256 * 512),
        ("32x56 128>128 3x3/2", 32 * (56 * 56 + 28 * 28) * 128 + 9 * 128 * 128),
        ("32x56 64>256 1x1 fused", 32 * 56 * 56 * (64 + 2 * 256) + 65 * 256),
    ],
)
def test_a_roofline_counts_only_the_pixels_that_are_read(name, elements):
    [problem] = [each for each in conv(False) if each.name == name]
    assert problem.bytes == 2 * elements


def test_burst_and_sustained_are_told_apart(contest):
    _, times = contest
    assert (times["tc"].burst, times["tc"].sustained) == pytest.approx((1e-4, 2e-4))
    assert (times["cuBLAS"].burst, times["cuBLAS"].sustained) == pytest.approx((1.5e-4, 3e-4))


def test_bursts_alone_never_heat_the_device():
    times = race(SlowingDevice(), BURSTS, tc=1e-4, cuBLAS=1.5e-4)
    assert [each.burst for each in times.values()] == pytest.approx([1e-4, 1.5e-4])
    assert [each.sustained for each in times.values()] == [None, None]


def test_contenders_take_turns_and_rotate_their_operands(contest):
    device, _ = contest
    assert [calls[0][0] for calls in device.turns][2:] == ["cuBLAS", "tc", "tc", "cuBLAS"] * 3 + [
        *("cuBLAS", "tc") * 2,
        *("cuBLAS", "tc", "tc", "cuBLAS") * 2,
    ]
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
        "bound": 6e-5,
        "times": {name: asdict(times) | {"host": 5e-6} for name, times in contest[1].items()},
        "absent": {"Triton": "its result is wrong"},
        "ceilings": {"flops_per_second": 8e14, "bytes_per_second": 3e12},
    }
    lines = report.speed_table([Outcome("square", "bf16 64", "passed", figures=figures)], True)
    assert [" ".join(line.split()) for line in lines][1:] == [
        "square us bound us TFLOP/s cuBLAS Triton _int_mm roofline host us",
        "bf16 64 burst 100.0 60.0 400.0 1.50 - - 0.50 5.0",
        "bf16 64 sustained 200.0 60.0 200.0 1.50 - - 0.25",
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
    lines = [" ".join(line.split()) for line in report.speed_table(outcomes, True)]
    assert "fft2d us bound us TFLOP/s cuFFT 2 passes host us" in lines
    assert "strip 4 sustained 125.0 - 8.0 1.60 0.80" in lines
    assert "mean of 2, half 2.00 0.50" in lines


@pytest.mark.parametrize("suite", SUITES)
def test_a_name_finds_one_problem(suite):
    names = [problem.name for problem in SUITES[suite].problems(False)]
    assert len(set(names)) == len(names) > 0


def test_resnet50_has_its_23_distinct_layers():
    layers = resnet50(1)
    assert len(layers) == 23
    assert {layer.result_shape[1] for layer in layers} == {112, 56, 28, 14, 7}
