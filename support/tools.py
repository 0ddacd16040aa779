"""The built tools, as functions of a program's text and of arrays."""

import json
import os
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .paths import BUILD

CHIPS = ("sm_80", "sm_86", "sm_89", "sm_90a")
TIME_LIMIT_SECONDS = 300
DEVICE = os.environ.get("TC_TEST_DEVICE", "emulator")
"""Where `run` runs. A GPU counts nothing, so it suits the tests that check results alone."""


class ToolError(Exception):
    """A tool refused its input, in the orderly way. The message is its stderr."""


@dataclass(frozen=True)
class Run:
    results: list[NDArray[Any]]
    launches: list[dict[str, Any]]

    def total(self, counter: str) -> int:
        return sum(launch[counter] for launch in self.launches)


def call(
    tool: str,
    source: str,
    *flags: str,
    env: Mapping[str, str] | None = None,
    seconds: int = TIME_LIMIT_SECONDS,
) -> str:
    """What a tool prints for `source`."""
    done = subprocess.run(
        [BUILD / "bin" / tool, "-", *flags],
        input=source,
        capture_output=True,
        text=True,
        env={**os.environ, **(env or {})},
        timeout=seconds,
    )
    if done.returncode == 1 and "error: " in done.stderr:
        raise ToolError(done.stderr)
    if done.returncode != 0:
        raise AssertionError(f"{tool} ended with status {done.returncode}:\n{done.stderr}")
    return done.stdout


def compile_ptx(source: str, chip: str) -> str:
    return call("tc-compile", source, f"--chip={chip}")


def save(folder: Path, flag: str, arrays: Sequence[NDArray[Any]]) -> list[str]:
    """Writes each array to a file, and returns the flags that name them."""
    paths = [folder / f"{flag}{index}.npy" for index in range(len(arrays))]
    for path, array in zip(paths, arrays, strict=True):
        np.save(path, array)
    return [f"--{flag}=@{path}" for path in paths]


def run(
    source: str,
    chip: str,
    inputs: Sequence[NDArray[Any]],
    *flags: str,
    results: int = 1,
    seconds: int = TIME_LIMIT_SECONDS,
    **settings: int,
) -> Run:
    """Runs a program on the emulator. `sms=2` sets TC_EMULATOR_SMS, and so on."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        outputs = [folder / f"output{index}.npy" for index in range(results)]
        stats = folder / "stats.json" if DEVICE == "emulator" else None
        call(
            "tc-run",
            source,
            f"--device={DEVICE}",
            f"--chip={chip}",
            *([f"--stats={stats}"] if stats else []),
            *save(folder, "input", inputs),
            *(f"--output=@{path}" for path in outputs),
            *flags,
            env={f"TC_EMULATOR_{key.upper()}": str(value) for key, value in settings.items()},
            seconds=seconds,
        )
        launches = json.loads(stats.read_text())["launches"] if stats else []
        return Run([np.load(path) for path in outputs], launches)
