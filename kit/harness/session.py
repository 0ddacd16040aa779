"""One run of the kit: its settings, its clock, and the processes that it starts."""

import math
import os
import signal
import subprocess
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from .. import ROOT
from ..device import Device


@dataclass
class Outcome:
    part: str
    name: str
    status: Literal["passed", "failed", "skipped"]
    detail: str = ""
    seconds: float = 0.0
    figures: dict[str, Any] = field(default_factory=dict)


class FailedError(Exception):
    """The case is wrong, or did not finish."""


class OutOfTimeError(FailedError):
    """The case was not reached or not finished before the deadline."""


class SkippedError(Exception):
    """The case cannot run here, for the reason given."""


@dataclass(frozen=True)
class Session:
    package: Path
    """The folder tc_mlir, which also holds bin/ and lib/."""
    device_flag: str
    device: Device
    tiny: bool
    case_seconds: float
    deadline: float
    tuned: int = 0
    """How many problems of each suite are tuned as well."""
    records: str = ""
    """The folder for their tuning records."""
    last_start: float = math.inf
    """When the part's time is up. A case that has begun goes on, so that a hang shows."""

    @property
    def emulated(self) -> bool:
        return self.device_flag == "emulator"

    @property
    def python_environment(self) -> dict[str, str]:
        """Has a process import our package, use this device, and print at once."""
        path = filter(None, [str(self.package.parent), os.environ.get("PYTHONPATH")])
        chip = self.device.chips[0]
        return {
            "PYTHONPATH": os.pathsep.join(path),
            "TC_DEVICE": self.device_flag,
            "TC_CHIP": chip,
            "PYTHONUNBUFFERED": "1",
        }

    def tool(self, name: str) -> str:
        return str(self.package / "bin" / name)

    def limit(self) -> float:
        """The seconds that a step may take if it starts now."""
        limit = min(self.case_seconds, self.deadline - time.monotonic())
        if limit <= 0:
            raise self.timeout(limit)
        return limit

    def check_start(self) -> None:
        if time.monotonic() >= self.last_start:
            raise self.timeout(0)

    def timeout(self, limit: float) -> FailedError:
        if limit < self.case_seconds:
            return OutOfTimeError("the time was up; give it more with --part and --seconds")
        return FailedError(f"no answer within {limit:.3g} s")

    def run(
        self, command: list[str], text: str = "", environment: Mapping[str, str] | None = None
    ) -> str:
        """Runs `command` on the input `text` under the time limit, and gives its stdout."""
        limit = self.limit()
        with subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
            cwd=ROOT,
            env={**os.environ, **(environment or {})},
            start_new_session=True,
        ) as process:
            try:
                output, errors = process.communicate(text, limit)
            except subprocess.TimeoutExpired as expired:
                error = self.timeout(limit)
                so_far = (expired.stdout or b"").decode(errors="replace")
                raise type(error)(f"{error}\n{so_far}".strip()) from None
            finally:
                # The whole group, since compute-sanitizer runs the case as its child.
                if process.returncode is None:
                    os.killpg(process.pid, signal.SIGKILL)
        if process.returncode != 0:
            raise FailedError(f"{errors}{output}".strip() or f"exit status {process.returncode}")
        return output
