"""The schedules that the compiler gives a program."""

import json
import re
from dataclasses import dataclass
from typing import Any

from Support import tools

CHIP = "sm_90a"


@dataclass(frozen=True)
class Schedule:
    fields: str
    """What stands between the angle brackets of #tc.schedule."""

    def __str__(self) -> str:
        return f"#tc.schedule<{self.fields}>"

    def get(self, field: str, default: Any = None) -> Any:
        found = re.search(rf"\b{field} = (\[.*?\]|\w+)", self.fields)
        return json.loads(found[1]) if found else default


def schedules_of(source: str) -> list[Schedule]:
    """One for each kernel that multiplies, with the fields that the compiler chose filled in."""
    text = tools.call("tc-opt", source, f"--lower-to-tensorcore=chip={CHIP} stop-after=tc")
    return [Schedule(fields) for fields in re.findall(r"#tc\.schedule<(.*?)>", text)]
