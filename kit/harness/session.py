"""One run of the kit: its settings, its time limits, and the ways in which a case can end."""

import os
import time
from dataclasses import dataclass
from enum import Enum
from pathlib import Path

from support.device import Device

from .. import ROOT

CORES = len(os.sched_getaffinity(0))


class FailedError(Exception):
    """The case is wrong, or did not finish."""


class CrashError(FailedError):
    """The case has taken the worker with it."""


class HangError(CrashError):
    """A step of the case has outlasted its limit."""


class SkippedError(Exception):
    """The case cannot run here, for the reason given."""


class OutOfTimeError(Exception):
    """The run's time is up, through no fault of the case."""


class StoppedError(Exception):
    """The run cannot go on, through no fault of the case."""


class Pace(Enum):
    """The limit of a step, as a multiple of --case-seconds."""

    QUICK = 1 / 3
    """A GPU needs milliseconds for it."""
    NORMAL = 1
    SLOW = 3
    """It is long work for the CPU, such as loading PyTorch or tuning a peer."""


@dataclass(frozen=True)
class Session:
    package: Path
    """The folder tc_mlir, which also holds bin/ and lib/."""
    device_flag: str
    device: Device
    tiny: bool
    case_seconds: float
    deadline: float
    """After it no step begins. One that has begun keeps its whole limit, so that a hang shows."""
    scratch: Path
    """A folder that lasts as long as the run."""
    tuned: int = 0
    """How many problems of each suite are tuned as well."""
    records: str = ""
    """The folder for their tuning records."""

    @property
    def emulated(self) -> bool:
        return self.device_flag == "emulator"

    @property
    def environment(self) -> dict[str, str]:
        """Has a process import our packages, use this device, and print at once."""
        path = filter(None, [str(self.package.parent), str(ROOT), os.environ.get("PYTHONPATH")])
        return {
            **os.environ,
            "PYTHONPATH": os.pathsep.join(path),
            "PYTHONUNBUFFERED": "1",
            "TC_DEVICE": self.device_flag,
            "TC_CHIP": self.device.chips[0],
            # What was tuned on this machine before must not change what the kit checks or times.
            "TC_TUNING_DIR": "",
            # An emulator that stands in for a GPU must round as one.
            **({"TC_EMULATOR_EXACT": "1"} if self.emulated else {}),
        }

    def tool(self, name: str) -> str:
        return str(self.package / "bin" / name)

    def check_time(self) -> None:
        if time.monotonic() >= self.deadline:
            raise OutOfTimeError

    def begin(self, pace: Pace) -> float:
        """The seconds that a step may take, if there is time to begin it."""
        self.check_time()
        # Nothing is quick on the emulator.
        return self.case_seconds * (max(pace.value, 1) if self.emulated else pace.value)
