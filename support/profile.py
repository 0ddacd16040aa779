"""Lower bounds on the time of a program's launches, or of any PTX that was emulated."""

import ctypes
import json
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from . import tools
from .paths import BUILD

Launch = dict[str, Any]


def profile(
    source: str, chip: str, *flags: str, env: Mapping[str, str] | None = None
) -> list[Launch]:
    """What `tc-run --profile --stats` says of each launch."""
    with tempfile.TemporaryDirectory() as folder:
        stats = Path(folder, "stats.json")
        command = (f"--chip={chip}", "--profile", f"--stats={stats}", *flags)
        tools.call("tc-run", source, *command, env=env)
        return list(json.loads(stats.read_text())["launches"])


def add_bounds(launch: Launch, ptx: str, chip: str) -> Launch:
    """The same for the emulator's counters of a launch under TC_EMULATOR_PROFILE."""
    library = ctypes.CDLL(str(BUILD / "lib/libtc.so"))
    library.tcProfile.restype = library.tcLastError.restype = ctypes.c_char_p
    statistics = json.dumps({"launches": [launch]})
    answer = library.tcProfile(statistics.encode(), ptx.encode(), chip.encode())
    if answer is None:
        raise tools.ToolError(library.tcLastError().decode())
    return dict(json.loads(answer)["launches"][0])
