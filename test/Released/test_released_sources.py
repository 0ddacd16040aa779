"""Programs that follow the released manual still compile, keep their schedules and are right."""

import json
import re

import numpy as np
import pytest
from released import SOURCES, chip_of, read_functions

from support import tools
from support.arrays import gemm_f64, small_integers

SCHEDULED = read_functions(SOURCES / "schedules.mlir")
EXAMPLES = {
    "linear_gelu": ["20x768xbf16", "1024x768xbf16", "1024xf32", "20x1024xbf16"],
    "fft_filter": [],
    "decoder": [],
}


def check(source: str, chip: str, *flags: str) -> None:
    output = tools.call("tc-run", source, "--device=emulator", f"--chip={chip}", "--check", *flags)
    assert "matches the reference" in output


def fields(schedule: str) -> set[str]:
    return set(re.findall(r"\w+ = (?:\[.*?\]|\w+)", schedule))


@pytest.mark.parametrize("name", SCHEDULED)
def test_schedule(name: str) -> None:
    source, chip = SCHEDULED[name], chip_of(name)
    report = json.loads(tools.call("tc-opt", source, f"--tc-report=format=json chip={chip}"))
    [given] = re.findall(r"#tc.schedule<([^>]*)>", source)
    assert any(fields(given) <= fields(kernel["schedule"]) for kernel in report["kernels"])
    check(source, chip)


@pytest.mark.parametrize("name", EXAMPLES)
def test_example(name: str) -> None:
    inputs = [f"--input={tensor}" for tensor in EXAMPLES[name]]
    check((SOURCES / f"{name}.mlir").read_text(), "sm_90a", *inputs)


@pytest.mark.parametrize("chip", ["sm_80", "sm_90a"])
def test_hand_written_tile_kernel(chip: str) -> None:
    shapes = [(328, 264), (264, 200), (200, 64)]
    x, w, v = (small_integers(seed, shape, "f16") for seed, shape in enumerate(shapes))
    [y] = tools.run((SOURCES / "chained_gemms.mlir").read_text(), chip, [x, w, v]).results
    np.testing.assert_array_equal(y, gemm_f64(np.maximum(gemm_f64(x, w), 0), v))
