"""The profile's lower bound on the time of a problem, which the table puts beside that time."""

import hashlib
import json
from pathlib import Path

from ..suites.problem import Problem
from . import processes
from .session import Pace, Session
from .worker import SOURCE

STATS = "profile.json"


def folder_of(session: Session, problem: Problem) -> Path:
    return session.scratch / f"bound-{hashlib.sha256(problem.source.encode()).hexdigest()}"


def profile(session: Session, problem: Problem) -> None:
    """Runs a sample of the problem's blocks on the emulator. This needs no GPU."""
    folder, chip = folder_of(session, problem), session.device.chips[0]
    folder.mkdir(exist_ok=True)
    (folder / SOURCE).write_text(problem.source)
    flags = ["--device=emulator", f"--chip={chip}", "--profile", f"--stats={STATS}"]
    processes.run(session, [session.tool("tc-run"), SOURCE, *flags], folder, pace=Pace.NORMAL)


def seconds(session: Session, problem: Problem) -> float | None:
    """The sum over its launches, or None if `profile` has not ended well."""
    try:
        launches = json.loads((folder_of(session, problem) / STATS).read_text())["launches"]
        return float(sum(max(launch["bounds_us"].values()) for launch in launches) / 1e6)
    except (OSError, ValueError, KeyError):
        return None
