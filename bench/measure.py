"""Times a tool as a user sees it: from the start of its process to the end."""

import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

RUNS = 5


def report(label: str, tool: str, flags: list[str], source: str, target: float) -> None:
    build = Path(sys.argv[1] if len(sys.argv) > 1 else "build")
    command = [str(build / "bin" / tool), "-", *flags]
    wall, processor = [], []
    for _ in range(RUNS):
        before, start = os.times(), time.perf_counter()
        subprocess.run(command, input=source, text=True, stdout=subprocess.DEVNULL, check=True)
        wall.append(time.perf_counter() - start)
        after = os.times()
        user = after.children_user - before.children_user
        processor.append(user + after.children_system - before.children_system)
    print(
        f"{label:<7} {median(wall):.2f} s (target {target} s), {median(processor):.2f} s of"
        f" processor time; medians of {RUNS} runs on {os.cpu_count()} cores"
    )
