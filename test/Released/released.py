"""What the tests of this folder share with make_inputs.py."""

import os
import re
import subprocess
from pathlib import Path

INPUTS = Path(__file__).parent / "Inputs"
SOURCES, COMPILED, TUNING = INPUTS / "sources", INPUTS / "compiled", INPUTS / "tuning"


def read_functions(path: Path) -> dict[str, str]:
    """Each function of a file as a program of its own, with the file's aliases."""
    aliases, *functions = re.split(r"(?m)^(?=func\.func @)", path.read_text())
    return {text.split("(")[0].removeprefix("func.func @"): aliases + text for text in functions}


def chip_of(function: str) -> str:
    return "sm_80" if function.endswith("_sm_80") else "sm_90a"


def random_inputs(source: str) -> list[str]:
    """tc-run makes up the arguments itself, unless it must be told their sizes."""
    arguments = source.split("func.func @")[1].split(")")[0]
    if "?" not in arguments:
        return []
    types = re.findall(r"tensor<([\w?]*)>", arguments)
    return [f"--input={tensor.replace('?', '100')}" for tensor in types]


def run_on_mock(
    build: Path, source: str, chip: str, records: Path | None, times: str, *flags: str
) -> subprocess.CompletedProcess[str]:
    """Runs tc-run on the stand-in for a GPU's driver. `times` is its MOCK_TIMES."""
    settings = {
        "LD_LIBRARY_PATH": str(build / "test/mock"),
        "MOCK_TIMES": times,
        "TC_EMULATOR_CHIP": chip,
        "TC_PTXAS": "",
        "TC_TUNING_DIR": str(records or ""),
    }
    done = subprocess.run(
        [build / "bin/tc-run", "-", "--device=cuda", *random_inputs(source), *flags],
        input=source,
        env=os.environ | settings,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done
