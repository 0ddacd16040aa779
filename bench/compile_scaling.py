"""What it costs to compile a decoder to an object, as its layers grow.

python3 -m bench.compile_scaling [BUILD_DIR]
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from examples.decoder import Decoder

LAYERS = (8, 20, 40, 80)
RUNS = 3


def measure(command: list[str]) -> tuple[float, float, float]:
    """Seconds on the clock, seconds of processor time with that of ptxas, and peak MiB."""
    start = time.perf_counter()
    process = subprocess.Popen(command, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main() -> None:
    tool = Path(sys.argv[1] if len(sys.argv) > 1 else "build", "bin/tc-compile")
    print(f"Medians of {RUNS} runs on {os.cpu_count()} cores\n")
    print("| Layers | Time | Processor time | Peak memory |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "decoder.mlir")
        command = [str(tool), str(source), "--emit=object", "-o", f"{folder}/decoder.o"]
        for layers in LAYERS:
            source.write_text(str(Decoder(layers=layers, hidden=8192, vocabulary=32000)))
            runs = [measure(command) for _ in range(RUNS)]
            wall, processor, memory = map(median, zip(*runs, strict=True))
            print(f"| {layers} | {wall:.1f} s | {processor:.1f} s | {memory:.0f} MiB |")


if __name__ == "__main__":
    main()
