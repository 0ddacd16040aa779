"""Checks that a new build of the compiler loses nothing against an old one.

    .venv/bin/python -m bench.no_loss OLD_BUILD NEW_BUILD [--chip=CHIP] [--suite=NAME]

Both compile every shape of docs/reference/kernels.md. The new build may not add a launch, a spill
or a C75xx note. It may take 2% more instructions in a K step, and 20% more processor time from
source to PTX. ptxas runs only where the two builds' PTX differs in more than its names.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from support.machine_code import MachineCode, assemble_ptx
from support.tools import CHIPS, ToolError

from .shapes import MMA, SUITES, add_shape_options, k_step_of, shapes_of

DEFAULT_CHIPS = ("sm_80", "sm_90a")
K_STEP_LIMIT, TIME_LIMIT = 0.02, 0.2
RETIMINGS = 4
"""Other load on the machine only adds time, so a slow shape is timed again. The least counts."""


@dataclass(frozen=True)
class Output:
    text: str
    seconds: float
    """Of processor time, on all threads."""


@dataclass(frozen=True)
class Build:
    folder: Path

    def run(self, tool: str, source: str, flag: str) -> Output:
        with tempfile.TemporaryDirectory() as name:
            program, output, log = (Path(name, file) for file in ("in.mlir", "out", "log"))
            program.write_text(source)
            with output.open("w") as stdout, log.open("w") as stderr:
                command = [str(self.folder / "bin" / tool), str(program), flag]
                environment = {**os.environ, "TC_CACHE_DIR": "", "TC_TUNING_DIR": ""}
                process = subprocess.Popen(command, stdout=stdout, stderr=stderr, env=environment)
            # Only wait4 gives the time of one child while other threads have children too.
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
            if process.returncode:
                error = re.search(r"error: (.*)", log.read_text())
                reason = error[1] if error else f"status {process.returncode}"
                raise ToolError(f"{tool}: {reason}")
            return Output(output.read_text(), usage.ru_utime + usage.ru_stime)

    def compile(self, source: str, chip: str) -> Output:
        return self.run("tc-compile", source, f"--chip={chip}")

    def count_launches(self, source: str, chip: str) -> int:
        flag = f"--lower-to-tensorcore=chip={chip} stop-after=tile explain=false"
        return self.run("tc-opt", source, flag).text.count("tile.launch ")


def without_names(ptx: str) -> list[str]:
    """Its tokens, with each register, label and symbol numbered by its first appearance."""
    ptx = re.sub(r"//.*|\.reg .*<\d+>;", "", ptx)
    declaration = (
        r"^\s*(?:\.(?:visible|extern|weak)\s+)?\.(?:entry|param|shared|global|const|local)"
    )
    symbols = set(re.findall(rf"{declaration}\s+(?:\.\w+\s+|\d+\s+)*([\w$]+)", ptx, re.M))
    numbers: dict[str, int] = {}

    def rename(token: str) -> str:
        register = re.fullmatch(r"(%(?:p|r[sdq]?|fd?))\d+", token)
        if not register and not token.startswith("$L") and token not in symbols:
            return token
        return f"{register[1] if register else '$'}#{numbers.setdefault(token, len(numbers))}"

    return [rename(token) for token in re.findall(r"[%.]?[\w$]+|\S", ptx)]


def code_losses(old: MachineCode, new: MachineCode) -> list[str]:
    losses = []
    if new.spilled_bytes > old.spilled_bytes:
        losses.append(f"spills {new.spilled_bytes} bytes, was {old.spilled_bytes}")
    if notes := sorted(set(new.notes) - set(old.notes)):
        losses.append(f"gets {', '.join(notes)} from ptxas")
    before, after = k_step_of(old), k_step_of(new)
    if mmas_of(before) != mmas_of(after):
        # The two steps do different work, so their lengths prove nothing.
        losses.append(
            f"has another K step: {len(after)} instructions for {mmas_of(after)},"
            f" was {len(before)} for {mmas_of(before)}"
        )
    elif len(after) > len(before) * (1 + K_STEP_LIMIT):
        losses.append(f"has {len(after)} instructions in a K step, was {len(before)}")
    return losses


def mmas_of(opcodes: list[str]) -> str:
    counts = Counter(opcode for opcode in opcodes if re.match(MMA, opcode))
    return " + ".join(f"{n} {opcode}" for opcode, n in sorted(counts.items())) or "no MMA"


@dataclass(frozen=True)
class Comparison:
    outcome: str
    losses: list[str] = field(default_factory=list)
    old_seconds: float = 0
    new_seconds: float = 0


def compare(old: Build, new: Build, source: str, chip: str) -> Comparison:
    try:
        before, old_launches = old.compile(source, chip), old.count_launches(source, chip)
    except ToolError as error:
        return Comparison(f"left out, since the old build fails ({error})")
    try:
        after, new_launches = new.compile(source, chip), new.count_launches(source, chip)
    except ToolError as error:
        return Comparison("no PTX", [f"no longer compiles ({error})"])

    losses = []
    if new_launches > old_launches:
        losses.append(f"has {new_launches} launches, was {old_launches}")

    old_seconds, new_seconds = before.seconds, after.seconds
    for _ in range(RETIMINGS):
        if new_seconds > old_seconds * (1 + TIME_LIMIT):
            old_seconds = min(old_seconds, old.compile(source, chip).seconds)
            new_seconds = min(new_seconds, new.compile(source, chip).seconds)
    if new_seconds > old_seconds * (1 + TIME_LIMIT):
        losses.append(f"compiles in {new_seconds:.2f} s, was {old_seconds:.2f} s")

    if without_names(before.text) == without_names(after.text):
        return Comparison("the same PTX", losses, old_seconds, new_seconds)
    old_code, new_code = assemble_ptx(before.text, chip), assemble_ptx(after.text, chip)
    outcome = "other PTX" if k_step_of(old_code) else "other PTX, and no K loop to compare"
    return Comparison(outcome, losses + code_losses(old_code, new_code), old_seconds, new_seconds)


def build_at(text: str) -> Build:
    for tool in ("tc-opt", "tc-compile"):
        if not os.access(path := Path(text, "bin", tool), os.X_OK):
            raise argparse.ArgumentTypeError(f"{path} is missing; name a build folder that has it")
    return Build(Path(text).resolve())


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description="Compares the kernels of two builds.")
    add = parser.add_argument
    add("old", type=build_at, metavar="OLD_BUILD")
    add("new", type=build_at, metavar="NEW_BUILD")
    add("--chip", choices=CHIPS, action="append", help=f"({' and '.join(DEFAULT_CHIPS)})")
    add("--verbose", action="store_true", help="list the shapes that lose nothing too")
    add_shape_options(parser)
    return parser.parse_args()


def check_chip(arguments: argparse.Namespace, programs: dict[str, str], chip: str) -> int:
    """Prints each loss as it is found, and then a summary. Returns the number of losses."""
    results = []
    with ThreadPoolExecutor(arguments.jobs) as pool:
        pending = pool.map(
            lambda source: compare(arguments.old, arguments.new, source, chip), programs.values()
        )
        for name, result in zip(programs, pending, strict=True):
            results.append(result)
            for line in result.losses or [f"loses nothing: {result.outcome}"] * arguments.verbose:
                print(f"{chip} {name} {line}", flush=True)
    for outcome, shapes in Counter(result.outcome for result in results).most_common():
        print(f"{chip}: {shapes} of {len(results)} shapes: {outcome}")
    if all(result.outcome.startswith("left out") for result in results):
        sys.exit(f"error: the old build compiles none of these shapes for {chip}")
    old_seconds = sum(result.old_seconds for result in results)
    new_seconds = sum(result.new_seconds for result in results)
    print(f"{chip}: {new_seconds:.1f} s of processor time, was {old_seconds:.1f} s", flush=True)
    return sum(len(result.losses) for result in results)


def main() -> int:
    arguments = parse_arguments()
    programs = {
        f"{suite} {shape.problem.name}": shape.problem.source
        for suite in arguments.suite or SUITES
        for shape in shapes_of(suite)
        if arguments.match in shape.problem.name
    }
    if not programs:
        sys.exit(f"error: no shape has '{arguments.match}' in its name")
    losses = sum(check_chip(arguments, programs, chip) for chip in arguments.chip or DEFAULT_CHIPS)
    print(f"{losses} losses")
    return int(bool(losses))


if __name__ == "__main__":
    sys.exit(main())
