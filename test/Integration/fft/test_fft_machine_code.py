"""What ptxas makes of the FFT's kernels, and what the emulator counts in them."""

import pytest

from kit.cases.fft import circular_convolution, real_round_trip
from support.fft import FftProgram
from support.machine_code import assemble_cleanly, count
from support.sources import fft

PROGRAMS = {
    "2048 x 6000": ("sm_90a", fft((1, 2048, 6000), "f32", (1, 2))),
    "2048 x 14000": ("sm_90a", fft(("?", 2048, 14000), "f32", (1, 2))),
    "2048 x 13000 in f16": ("sm_90a", fft((1, 2048, 13000), "f16", (1, 2))),
    "2048 x 11000 on Ampere": ("sm_80", fft((1, 2048, 11000), "f32", (1, 2))),
    "cluster": ("sm_90a", fft((32, 65536), "f32")),
    "Bluestein": ("sm_86", fft((1000, 1009), "f32")),
    "real": ("sm_80", real_round_trip(1000, 4096)),
    "fused": ("sm_90a", circular_convolution(1000, 4096)),
    "fused Bluestein": ("sm_90a", circular_convolution(1000, 1009)),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_tensor_cores_without_spills(name):
    chip, source = PROGRAMS[name]
    assert count(assemble_cleanly(source, chip).opcodes, "HMMA") > 0


def test_counters_of_the_two_passes():
    """A few rows and columns of 2048 x 6000. bench/fft2d.py runs the whole of it."""
    p = FftProgram()
    p.transform(p.normal((32, 6000)))
    p.transform(p.normal((2048, 96)), [0])
    run = p.verify("sm_90a", sms=1)
    assert len(run.launches) == 2
    assert run.total("global_partial_sectors") == 0
    assert run.total("shared_conflict_wavefronts") < 0.05 * run.total("shared_wavefronts")
    flops = 0
    for launch, result in zip(run.launches, run.results, strict=True):
        assert launch["global_bytes_read"] + launch["global_bytes_written"] <= 2.2 * result.nbytes
        flops += launch["mma_flops"] / result.size
    assert flops <= 4000
