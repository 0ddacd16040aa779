"""What ptxas makes of the FFT's kernels, and what the emulator counts in them."""

import pytest

from bench import fft_budgets
from kit.cases.fft import circular_convolution, real_round_trip
from support.fft import FftProgram
from support.machine_code import assemble_cleanly
from support.sources import fft

MMA = "schedule = #tc.schedule<tensor_cores = true>"
PROGRAMS = {
    "2048 x 6000": ("sm_90a", fft((1, 2048, 6000), "f32", (1, 2))),
    "2048 x 14000": ("sm_90a", fft(("?", 2048, 14000), "f32", (1, 2))),
    "2048 x 13000 in f16": ("sm_90a", fft((1, 2048, 13000), "f16", (1, 2))),
    "2048 x 11000 on Ampere": ("sm_80", fft((1, 2048, 11000), "f32", (1, 2))),
    "2048 x 6000 in f64": ("sm_90a", fft((1, 2048, 6000), "f64", (1, 2))),
    "Tensor Cores": ("sm_90a", fft((2048, 6000), "f32", (1,), MMA)),
    "Tensor Cores in f16": ("sm_90a", fft((1, 2048, 13000), "f16", (1, 2), MMA)),
    "TMA": ("sm_90a", fft((2048, 14000), "f32", (1,), "schedule = #tc.schedule<stages = 2>")),
    "TMA for part of a row": ("sm_90a", fft((1024, 16384), "f32")),
    "L2 prefetch": ("sm_90a", fft((1024, 27000), "f32")),
    "two passes": ("sm_80", fft((8, 2**20), "f32")),
    "cluster": ("sm_90a", fft((32, 65536), "f32")),
    "Bluestein": ("sm_86", fft((1000, 1009), "f32")),
    "Bluestein in two terms": ("sm_90a", fft((2048, 2368), "f32")),
    "real": ("sm_80", real_round_trip(1000, 4096)),
    "real and short": ("sm_90a", real_round_trip(80000, 210)),
    "fused": ("sm_90a", circular_convolution(1000, 4096)),
    "fused Bluestein": ("sm_90a", circular_convolution(1000, 1009)),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_nothing_spills(name):
    chip, source = PROGRAMS[name]
    assemble_cleanly(source, chip)


@pytest.mark.parametrize(
    "name",
    [
        "complex64 1 x 2048 x 13000",
        "complex64 2048 x 8192",
        "half 1 x 2048 x 13000",
        "half 2048 x 8192",
    ],
)
def test_a_shape_keeps_its_budgets(name):
    """bench/fft_budgets.py has all shapes."""
    (case,) = (case for case in fft_budgets.CASES if case.name == name)
    passes = fft_budgets.measure(case)
    assert [one.misses for one in passes] == [set()] * (len(case.shape) - 1)


def test_counters_of_the_two_passes():
    """A few rows and columns of 2048 x 6000. bench/fft2d.py runs the whole of it."""
    p = FftProgram()
    p.transform(p.normal((32, 6000)))
    p.transform(p.normal((2048, 96)), [0])
    run = p.verify("sm_90a", "--profile", sms=1)
    for launch, result in zip(run.launches, run.results, strict=True):
        assert 32 * launch["global_sectors_written"] == result.nbytes
        assert launch["distinct_bytes_read"] <= 1.1 * result.nbytes
        # Two exchanges take four passes through the banks.
        assert launch["shared_wavefronts"] <= 1.2 * 4 * result.nbytes / 128
