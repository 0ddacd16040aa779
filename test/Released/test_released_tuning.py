"""Tuning records of version 1 are still found and obeyed.

A record is stored under the text that `describeProblem` gives for its kernel. A failure to find one
means that this text has changed, and that users would silently lose their records.
"""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from released import TUNING, chip_of, read_functions, run_on_mock

from support.paths import BUILD

PROGRAMS = read_functions(TUNING / "programs.mlir")
# The stand-in's MOCK_TIMES. With a time of 0 it logs each launch, and runs nothing.
RUN, LOG_ONLY = "1", "0"
# A record must give the same code as its schedule written into the program. For these it must only
# give other code than the cost model's.
CANNOT_PASTE = {
    "linalg_matmul": "a linalg op takes no schedule",
    "linalg_matmul_from_zero": "a linalg op takes no schedule",
    "gemm_column_major_result": "with a schedule, A and B do not change roles",
    "fft_2d": "an op with several axes takes no radices",
}


# A GEMM of these has gained a prologue, a reduction or a transposed store, so it is a problem that
# no record measured.
FUSED_FURTHER = ["conv_channels_first", "gemm_after_conversion", "gemm_then_softmax", "strassen"]


def code(done: subprocess.CompletedProcess[str]) -> str:
    """A hash of the PTX that was launched."""
    return re.findall(r"launching code (\w+)", done.stderr)[-1]


def with_schedule(source: str, schedule: str) -> str:
    """Gives `schedule` to every tc op, in place of its own."""
    source = re.sub(r" \{schedule = #tc.schedule<.*?>\}", "", source)

    def add(op: re.Match[str]) -> str:
        return f"{op[1]} {{schedule = {schedule}" + (", " if op[2] else "} ")

    return re.sub(r"(= tc\.\w+[^:{]*)(\{)?", add, source)


@pytest.mark.parametrize("name", FUSED_FURTHER)
def test_records_of_a_kernel_that_has_grown_do_no_harm(name: str) -> None:
    done = run_on_mock(BUILD, PROGRAMS[name], chip_of(name), TUNING / name, RUN, "--check")
    assert "matches the reference" in done.stdout and "warning" not in done.stderr


@pytest.mark.parametrize("name", [name for name in PROGRAMS if name not in FUSED_FURTHER])
def test_records_are_found_and_obeyed(name: str, tmp_path: Path) -> None:
    source, chip = PROGRAMS[name], chip_of(name)
    records = sorted((TUNING / name).glob("*/*.json"))
    assert records

    # A record without a schedule gets a warning, which shows the files that the compiler reads.
    shutil.copytree(TUNING / name, tmp_path, dirs_exist_ok=True)
    for path in tmp_path.glob("*/*.json"):
        path.write_text(path.read_text().replace('"schedule"', '"lost"'))
    untuned = run_on_mock(BUILD, source, chip, tmp_path, LOG_ONLY)
    found = re.findall(r"ignoring the tuning record '.*/(\w+\.json)'", untuned.stderr)
    lost = [json.loads(path.read_text())["problem"] for path in records if path.name not in found]
    assert not lost

    tuned = run_on_mock(BUILD, source, chip, TUNING / name, RUN, "--check")
    assert "matches the reference" in tuned.stdout and "warning" not in tuned.stderr
    if name in CANNOT_PASTE:
        assert code(tuned) != code(untuned)
    else:
        [record] = records
        pasted = with_schedule(source, json.loads(record.read_text())["schedule"])
        assert code(tuned) == code(run_on_mock(BUILD, pasted, chip, None, LOG_ONLY))
