"""The schedules that the compiler gives a program."""

import json
import re
from dataclasses import dataclass
from typing import Any

from support import tools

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

    @property
    def switches(self) -> list[str]:
        """The fields that make it another kind of kernel."""
        names = [name for name in ("pingpong", "swap", "halo", "tail", "strip") if self.get(name)]
        return names + ["split"] * (self.get("split", 1) > 1)

    def in_brief(self) -> str:
        """Such as "128x256x64, 4 stages, cluster 2x1, split 2"."""
        lists = self.get("tile"), self.get("cluster", [1, 1])
        tile, cluster = ("x".join(map(str, sizes)) for sizes in lists)
        words = [tile, f"{self.get('stages')} stages", *[f"cluster {cluster}"] * (cluster != "1x1")]
        for name in self.switches:
            words.append(name if self.get(name) is True else f"{name} {self.get(name)}")
        return ", ".join(words)


@dataclass(frozen=True)
class Kernel:
    """The one kernel of a program that multiplies, after any rewriting of its operands."""

    schedule: Schedule
    """With the fields that the compiler chose filled in."""
    weights: tuple[int, ...]
    """The shape of B, or of a convolution's filter."""
    groups: int

    @staticmethod
    def of(source: str) -> "Kernel":
        text = tools.call("tc-opt", source, f"--lower-to-tensorcore=chip={CHIP} stop-after=tc")
        (op,) = (group for group in text.split("tc.group ")[1:] if "tc.contract" in group)
        (fields,) = re.findall(r"#tc\.schedule<(.*?)>", op)
        elements = re.findall(r"(%\w+): ", op.splitlines()[1])
        weights, *_ = re.findall(r"tc\.contract %\w+, (%\w+)", op)
        shape = re.findall(r"memref<([\dx]+)x", op)[elements.index(weights)]
        groups = re.search(r"groups = (\d+)", op)
        return Kernel(
            Schedule(fields), tuple(map(int, shape.split("x"))), int(groups[1]) if groups else 1
        )
