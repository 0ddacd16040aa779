"""The longest transforms compile, and what is beyond a limit is refused by name."""

import re

import pytest

from support import tools
from support.sources import fft


@pytest.mark.parametrize(("chip", "length"), [("sm_86", 2**24), ("sm_90a", 2**24 - 3)])
def test_the_longest_lengths_are_planned(chip, length):
    flag = f"--lower-to-tensorcore=chip={chip} stop-after=tc"
    assert "radices = [" in tools.call("tc-opt", fft((1, length), "f32"), flag)


def test_the_plan_follows_the_multiprocessors():
    def plan(count):
        source = f"module attributes {{tc.multiprocessors = {count}}} {{{fft((264, 256), 'f32')}}}"
        lowered = tools.call("tc-opt", source, "--lower-to-tensorcore=stop-after=tc")
        return int(re.search(r"strip = (\d+)", lowered)[1])

    assert plan(4) > plan(132)


REFUSED = {
    "too long": (fft((2**24 + 1,), "f32"), r"length of 16777217 .* limit of 16777216"),
    "empty": (fft((4, 0), "f32"), "length of 0"),
    "dynamic": (fft((4, "?"), "f32"), "static length along axis 1"),
    "f64 on Tensor Cores": (
        fft((4,), "f64", [0], "schedule = #tc.schedule<tensor_cores = true>"),
        "f64 cannot use Tensor Cores",
    ),
    "a wide strip": (fft((2048, 64), "f32", [0], "schedule = #tc.schedule<strip = 64>"), "strip"),
    "wrong radices": (
        fft((64,), "f32", [0], "schedule = #tc.schedule<radices = [8, 4]>"),
        "radices",
    ),
    "a cluster": (
        fft((65536,), "f32", [0], "schedule = #tc.schedule<cluster = [4, 1]>"),
        "cluster",
    ),
    "a cluster for no axis": (
        fft((4, 64, 64), "f32", [0, 1], "schedule = #tc.schedule<cluster = [2, 1]>"),
        "not among its axes",
    ),
}


@pytest.mark.parametrize("name", REFUSED)
def test_refusals_have_a_place_and_a_reason(name):
    source, reason = REFUSED[name]
    with pytest.raises(tools.ToolError, match=rf":2:\d+: error: .*{reason}"):
        tools.compile_ptx(source, "sm_80")
