"""docs/reference/timings.md, written here from made-up JSON into a copy of the page."""

import json
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from bench import performance
from kit.suites import SUITES
from support.paths import ROOT

PAGE = ROOT / "docs/reference/timings.md"


def outcome(suite, name, **microseconds):
    times = {
        contender: {"burst": time / 1e6, "sustained": time / 0.8e6, "host": 5e-6}
        for contender, time in microseconds.items()
    }
    figures = {"flops": 4e10, "bytes": 3e8, "passes": 1, "times": times}
    figures["ceilings"] = {"flops_per_second": 8e14}
    return {"part": suite, "name": name, "status": "passed", "figures": figures}


def made_up_record():
    squares = [problem.name for problem in SUITES["square"].problems(False)]
    # One bf16 shape is twice as fast as cuBLAS, and one 0.8 times.
    cublas = {"bf16 1024": 200, "bf16 2048": 80}
    outcomes = [outcome("square", x, tc=100, tuned=50, cuBLAS=cublas.get(x, 100)) for x in squares]
    vocabulary = {"33708 as N": 110, "50257 as N": 120, "33708 as K": 335.1, "50257 as K": 200}
    for problem in SUITES["vocabulary"].problems(False):
        time = vocabulary.get(problem.name, 100)
        outcomes.append(outcome("vocabulary", problem.name, tc=time, cuBLAS=1.5 * time))
    outcomes.append(outcome("decoder", "16 x 4096 to h", tc=100, eager=130))
    outcomes.append({"part": "conv", "name": "x", "status": "skipped", "figures": {}})
    device = {"name": "Imaginary card", "multiprocessors": 7, "driver": "CUDA 0.0"}
    return {
        "device": device,
        "commit": "abc",
        "emulated": False,
        "tiny": False,
        "outcomes": outcomes,
    }


@pytest.fixture
def page(tmp_path):
    return shutil.copy(PAGE, tmp_path / PAGE.name)


def rows_of(page):
    return [line.strip("| ").split(" | ") for line in page.read_text().splitlines()]


def test_targets_and_plot(page, tmp_path):
    (tmp_path / "kit.json").write_text(json.dumps(made_up_record()))
    performance.write(page, tmp_path / "kit.json")
    verdicts = [row[2:] for row in rows_of(page) if len(row) == 5 and row[0] in SUITES]
    assert verdicts[:9] == [
        ["at least 1.00", "1.08, met", "2.16, met"],  # The sixth root of 1.6.
        ["at least 0.95", "**0.80, missed**", "1.60, met"],
        ["at least 0.95", "1.00, met", "2.00, met"],
        ["at least 1.15", "1.30 on 1 of 75 shapes", "not measured"],
        ["at least 2.50", "3.00 on 1 of 20 shapes", "not measured"],
        ["at least 1.00", "not measured", "not measured"],
        ["at least 1.00", "1.50, met", "not measured"],
        ["at most 1.15", "**1.20, missed**", "not measured"],
        ["at most 1.10", "1.05, met", "not measured"],  # The repack takes 230.1 µs.
    ]
    assert ["bf16 1024, tuned", "50.0", "62.5", "800.0", "4.00", "-", "-", "1.00"] in rows_of(page)
    assert "Commit abc ran on one Imaginary card with 7 SMs" in page.read_text()
    drawing = tmp_path / "performance.svg"
    assert ElementTree.parse(drawing).getroot().tag.endswith("svg")
    assert "Speed beside eager" in drawing.read_text()

    performance.write(page, None)
    verdicts = {cell for row in rows_of(page) if row[0] in SUITES for cell in row[3:]}
    assert verdicts == {"not measured"} and not drawing.exists()
    assert "Imaginary" not in page.read_text()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"emulated": True}, "from a rehearsal"),
        ({"tiny": True}, "from a rehearsal"),
        ({"outcomes": [{"part": "exact", "name": "x", "status": "failed"}]}, "failed, first in"),
        ({"device": {}}, "is not the GPU kit's JSON"),
    ],
)
def test_only_a_passed_run_on_a_gpu_is_written(page, tmp_path, change, message):
    (tmp_path / "kit.json").write_text(json.dumps(made_up_record() | change))
    command = [sys.executable, "-m", "bench.performance", tmp_path / "kit.json", f"--page={page}"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 1 and message in done.stderr
    assert page.read_text() == PAGE.read_text()
