"""Writes the tuning records and Inputs/compiled with the tools of a released build.

python3 test/Released/make_inputs.py BUILD_DIR
"""

import lzma
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from released import COMPILED, SOURCES, TUNING, chip_of, read_functions, run_on_mock

# Each candidate is faster than the one before, so the last one wins.
TIMES = " ".join(str(time) for time in range(99, 50, -1))


def make_records(build: Path) -> None:
    for name, source in read_functions(TUNING / "programs.mlir").items():
        run_on_mock(build, source, chip_of(name), TUNING / name, TIMES, "--tune", "--candidates=4")


def make_compiled(build: Path, scratch: Path) -> None:
    def store(file: str, source: str, tool: str, *flags: str) -> None:
        command = [str(build / "bin" / tool), "-", *flags, "-o", file]
        subprocess.run(command, input=source, text=True, cwd=scratch, check=True)
        (COMPILED / f"{file}.xz").write_bytes(lzma.compress((scratch / file).read_bytes()))

    COMPILED.mkdir(exist_ok=True)
    for name, source in read_functions(SOURCES / "compiled.mlir").items():
        chip = chip_of(name)
        lower = f"--lower-to-tensorcore=chip={chip} explain=false"
        store(f"{name}.tile.mlir", source, "tc-opt", f"{lower} stop-after=tile")
        store(f"{name}.lowered.mlir", source, "tc-opt", lower)
        flags = (f"--chip={chip}", "--emit=object", "--symbol=program")
        store(f"{name}.o", source, "tc-compile", *flags)


def main(build: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["TC_CACHE_DIR"] = scratch
        make_records(build)
        make_compiled(build, Path(scratch))


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
