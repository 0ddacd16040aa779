"""Runs clang-tidy on C++ sources, a CMake target at a time.

    python scripts/tidy.py BUILD_DIR FILE...

Nearly all of clang-tidy's time on a file goes to MLIR's headers, so the files of a target are read
as one unity translation unit. Files whose private names collide go into separate units.
"""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

CONFIG = Path(__file__).resolve().parents[1] / ".clang-tidy"
TIDY = ("clang-tidy-22", "--quiet", f"--config-file={CONFIG}")

# These checks report only in a main file, and a use in another file would hide their findings.
PER_FILE_CHECKS = ("misc-unused-alias-decls", "misc-unused-using-decls")
# What they can report: a namespace alias, or a using-declaration outside classes and functions,
# which clang-format does not indent. Files with neither need no run of their own.
PER_FILE_SUBJECT = re.compile(r"\bnamespace \w+ =|^using (?!namespace |\w+ =)", re.MULTILINE)


@dataclass(frozen=True)
class Unit:
    """Files of one target that have the same compile command."""

    command: tuple[str, ...]
    files: tuple[Path, ...]

    @contextmanager
    def source(self) -> Iterator[str]:
        # By this prefix, Clang's static analyzer takes the included files for main files.
        with tempfile.NamedTemporaryFile("w", prefix="UnifiedSource", suffix=".cpp") as unity:
            for file in self.files:
                print(f'#include "{file}" // NOLINT(bugprone-suspicious-include)', file=unity)
            unity.flush()
            yield unity.name


def run(*command: str | Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def group_by_target(build: Path, files: Sequence[Path]) -> list[Unit]:
    groups = defaultdict(list)
    for entry in json.loads((build / "compile_commands.json").read_text()):
        if (file := Path(entry["file"]).resolve()) in files:
            *command, _, output, _, _ = shlex.split(entry["command"])  # -o OUTPUT -c FILE
            target = output.partition(".dir/")[0]
            groups[target, tuple(command)].append(file)
    return [Unit(command, tuple(members)) for (_, command), members in groups.items()]


def split_at_collisions(unit: Unit) -> list[Unit]:
    """Units that compile. With the precompiled header, the compiler finds that out quickly."""
    if len(unit.files) == 1:
        return [unit]
    with unit.source() as source:
        parsed = run(*unit.command, "-fsyntax-only", "-ferror-limit=0", source)
    if parsed.returncode == 0:
        return [unit]
    blamed = re.findall(r"^(.+):\d+:\d+: error:", parsed.stdout, re.MULTILINE)
    moved = tuple(file for file in unit.files[1:] if str(file) in blamed)
    moved = moved or unit.files[len(unit.files) // 2 :]
    kept = tuple(file for file in unit.files if file not in moved)
    return [
        part for files in (kept, moved) for part in split_at_collisions(replace(unit, files=files))
    ]


def tidy(*arguments: str | Path) -> bool:
    result = run(*TIDY, *arguments)
    if result.returncode != 0:
        print(result.stdout, end="", flush=True)
    return result.returncode == 0


def tidy_unit(unit: Unit) -> bool:
    checks = ",".join(f"-{check}" for check in PER_FILE_CHECKS)
    with unit.source() as source:
        return tidy(f"--checks={checks}", source, "--", *unit.command[1:])


def main(build: Path, files: Sequence[Path]) -> int:
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        splits = pool.map(split_at_collisions, group_by_target(build, files))
        units = [unit for split in splits for unit in split if len(unit.files) > 1]
        units.sort(key=lambda unit: -len(unit.files))
        joined = {file for unit in units for file in unit.files}
        # For a file that this build leaves out, clang-tidy borrows a neighbour's command.
        alone = [file for file in files if file not in joined]
        again = [file for file in sorted(joined) if PER_FILE_SUBJECT.search(file.read_text())]
        print(
            f"{len(joined)} files in {len(units)} units, {len(alone)} alone,"
            f" and {len(again)} again for unused declarations",
            flush=True,
        )
        only = f"--checks=-*,{','.join(PER_FILE_CHECKS)}"
        results = [
            *(pool.submit(tidy_unit, unit) for unit in units),
            *(pool.submit(tidy, "-p", build, file) for file in alone),
            *(pool.submit(tidy, "-p", build, only, file) for file in again),
        ]
    return 0 if all(result.result() for result in results) else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), [Path(name).resolve() for name in sys.argv[2:]]))
