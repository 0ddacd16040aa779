"""The JSON file of a run, which is saved around each case and lets a later run resume."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal, get_args

from .. import ROOT
from .session import Session, StoppedError

Status = Literal["passed", "failed", "skipped", "unfinished", "waiting"]
"""An unfinished case had begun when its run ended. A waiting one has not begun."""


@dataclass
class Outcome:
    part: str
    name: str
    status: Status = "waiting"
    detail: str = ""
    seconds: float = 0.0
    figures: dict[str, Any] = field(default_factory=dict)
    family: str = ""

    @property
    def is_open(self) -> bool:
        return self.status in ("unfinished", "waiting")


def describe(session: Session) -> dict[str, Any]:
    """What two runs must share for their outcomes to make one verdict."""
    commit = ROOT / "COMMIT"
    return {
        "device": asdict(session.device),
        "commit": commit.read_text().strip() if commit.exists() else "unknown",
        "emulated": session.emulated,
        "tiny": session.tiny,
        "build": hashlib.sha256((session.package / "lib/libtc.so").read_bytes()).hexdigest()[:16],
    }


class Record:
    def __init__(self, path: Path, header: dict[str, Any]) -> None:
        self.path, self.header = path, header
        self.outcomes: dict[tuple[str, str], Outcome] = {}

    def add(self, outcomes: Iterable[Outcome]) -> None:
        """Keeps any that it already has."""
        for outcome in outcomes:
            self.outcomes.setdefault((outcome.part, outcome.name), outcome)

    def resume(self, path: Path) -> None:
        try:
            earlier = json.loads(path.read_text())
            outcomes = [Outcome(**each) for each in earlier["outcomes"]]
            if any(outcome.status not in get_args(Status) for outcome in outcomes):
                raise ValueError("an outcome has an unknown status")
            self.add(outcomes)
        except OSError as error:
            raise StoppedError(f"cannot read '{path}': {error.strerror}") from None
        except (ValueError, KeyError, TypeError) as error:
            raise StoppedError(f"'{path}' is not the GPU kit's JSON: {error}") from None
        for key, value in self.header.items():
            if earlier.get(key) != value:
                raise StoppedError(
                    f"cannot resume '{path}': its {key} is {earlier.get(key)}, and this run's is "
                    f"{value}; leave out --resume to start anew"
                )

    def save(self) -> None:
        """The file is always whole, with one outcome on each line."""
        lines = ",\n".join(json.dumps(vars(outcome)) for outcome in self.outcomes.values())
        text = f'{json.dumps(self.header).removesuffix("}")}, "outcomes": [\n{lines}\n]}}\n'
        try:
            if self.path.exists() and not self.path.is_file():
                self.path.write_text(text)
            else:
                target = self.path.resolve()
                draft = target.with_name(f"{target.name}.draft")
                draft.write_text(text)
                draft.replace(target)
        except OSError as error:
            raise StoppedError(f"cannot write '{self.path}': {error.strerror}") from None
