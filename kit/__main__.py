"""Checks every kernel family on a device, and times the compiler beside its peers."""

import argparse
import json
import os
import re
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

from .cases import all_cases
from .cases.case import Case
from .device import Device, Driver, DriverError
from .harness import checks, report
from .harness.bench import Bench
from .harness.package import find_package
from .harness.session import FailedError, Outcome, OutOfTimeError, Session, SkippedError
from .suites import SUITES

Job = Callable[[], str | dict[str, Any]]
"""Runs a case, and gives a line about its success or its figures."""

CHECKS: dict[str, tuple[Callable[[Session, Case, str], str], Callable[[Case], bool]]] = {
    "reference": (checks.against_reference, lambda case: True),
    "exact": (checks.against_emulator, lambda case: case.small and case.exact),
    "sanitizer": (checks.under_sanitizer, lambda case: case.sanitize),
}
# What matters most comes first, in case the time runs out.
# The first two parts must finish. These divide the time that is left when each starts.
SHARES = {
    "tensors": 8,
    "square": 10,
    "fft2d": 8,
    "conv": 10,
    "vocabulary": 2,
    "decoder": 11,
    "layer": 7,
    "fft1d": 4,
    "strassen": 3,
    "sanitizer": 3,
    "autotuned": 2,
}
PARTS = ("reference", "exact", *SHARES)


def device_name(text: str) -> str:
    if not re.fullmatch(r"cuda(:[0-9]{1,4})?|emulator", text):
        raise argparse.ArgumentTypeError("expected cuda, cuda:N or emulator")
    return text


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tc-kit", description=__doc__)
    add = parser.add_argument
    add("--device", type=device_name, default="cuda", help="cuda (default), cuda:N or emulator")
    add("--part", choices=PARTS, action="append", help="run this part only; may be repeated")
    add("--match", default="", metavar="TEXT", help="run only cases with TEXT in their names")
    add("--tiny", action="store_true", help="shrink every size, as for a rehearsal")
    add("--json", type=Path, default="tc-kit.json", metavar="FILE", help="(%(default)s)")
    add("--case-seconds", type=float, default=30, metavar="S", help="for a check (%(default)s)")
    add("--seconds", type=float, default=460, metavar="S", help="for the whole run (%(default)s)")
    add("--tune", type=int, default=0, metavar="N", help="tune N problems of each suite (0)")
    add("--build", type=Path, metavar="DIR", help="a build tree to use in place of the wheel")
    return parser.parse_args()


def chips_for(case: Case, device: Device) -> list[str]:
    """The device's own and sm_80, or for a case of other chips, all of them that it runs."""
    possible = [chip for chip in device.chips if chip in case.chips]
    return [chip for chip in possible if chip in (device.chips[0], "sm_80")] or possible


def jobs_of(session: Session, part: str, match: str, bench: Bench) -> dict[str, Job]:
    if part == "tensors":
        return {"the Python package": partial(checks.with_cuda_tensors, session)}
    if part in SUITES:
        problems = [each for each in SUITES[part].problems(session.tiny) if match in each.name]
        return {
            problem.name: partial(bench.measure, session, problem, index < session.tuned)
            for index, problem in enumerate(SUITES[part].order(problems))
        }
    check, wants = CHECKS[part]
    return {
        f"{case.name} on {chip}": partial(check, session, case, chip)
        for case in filter(wants, all_cases(session.tiny))
        for chip in chips_for(case, session.device)
    }


def attempt(session: Session, part: str, name: str, job: Job) -> Outcome:
    start = time.monotonic()
    outcome = Outcome(part, name, "passed")
    try:
        session.check_start()
        result = job()
        if isinstance(result, str):
            outcome.detail = result
        else:
            outcome.figures = result
    except SkippedError as reason:
        outcome.status, outcome.detail = "skipped", str(reason)
    except OutOfTimeError as reason:
        outcome.status, outcome.detail = "skipped" if part in SHARES else "failed", str(reason)
    except (FailedError, OSError) as error:
        # From sm_80 on, the cases say which chips have their formats.
        lack = re.search(r"sm_7\d has no Tensor Cores for [^;]+", str(error))
        outcome.status, outcome.detail = ("skipped", lack[0]) if lack else ("failed", str(error))
    outcome.seconds = round(time.monotonic() - start, 2)
    sys.stderr.write(f"{outcome.status:<8}{outcome.seconds:6.1f} s  {part}, {name}\n")
    return outcome


def allot(session: Session, part: str, later: list[str]) -> Session:
    """The session for one part, which leaves time for the `later` ones."""
    if part not in SHARES:
        return session
    now = time.monotonic()
    share = SHARES[part] / sum(SHARES[name] for name in (part, *later))
    last_start = now + share * (session.deadline - now)
    return replace(session, case_seconds=3 * session.case_seconds, last_start=last_start)


def run_part(session: Session, part: str, match: str) -> list[Outcome]:
    with closing(Bench()) as bench:
        jobs = jobs_of(session, part, match, bench)
        jobs = {name: job for name, job in jobs.items() if match in name}
        if part not in CHECKS:
            # A benchmark has the device to itself.
            return [attempt(session, part, name, job) for name, job in jobs.items()]
        with ThreadPoolExecutor(min(8, os.cpu_count() or 1)) as pool:
            return list(pool.map(partial(attempt, session, part), jobs, jobs.values()))


def save(path: Path, session: Session, outcomes: list[Outcome]) -> None:
    record = {
        "device": asdict(session.device),
        "emulated": session.emulated,
        "tiny": session.tiny,
        "outcomes": [asdict(outcome) for outcome in outcomes],
    }
    try:
        path.write_text(json.dumps(record, indent=1) + "\n")
    except OSError as error:
        sys.exit(f"error: cannot write '{path}': {error.strerror}")


def main() -> int:
    arguments = parse_arguments()
    package, start = find_package(arguments.build), time.monotonic()
    try:
        device = Device.probe(Driver(arguments.device, package))
    except DriverError as error:
        sys.exit(f"error: {error}\nWithout a GPU, rehearse with --device=emulator --tiny.")
    if not device.chips:
        sys.exit(f"error: the compiler has no code for the {device.name}")
    deadline = start + arguments.seconds
    session = Session(
        package,
        arguments.device,
        device,
        arguments.tiny,
        arguments.case_seconds,
        deadline,
        arguments.tune,
        records=str(arguments.json.resolve().with_suffix(".tuning")),
    )
    # What was tuned on this machine before must not change what the kit checks or times.
    os.environ["TC_TUNING_DIR"] = ""

    # Saved as it grows, so that a lost machine does not take everything with it.
    outcomes: list[Outcome] = []
    save(arguments.json, session, outcomes)
    parts = [part for part in PARTS if part in (arguments.part or PARTS)]
    for index, part in enumerate(parts):
        outcomes += run_part(allot(session, part, parts[index + 1 :]), part, arguments.match)
        save(arguments.json, session, outcomes)
    if not outcomes:
        sys.exit(f"error: no case has '{arguments.match}' in its name")

    print(f"\n{device.name}, {device.multiprocessors} SMs, driver for {device.driver}")
    if session.emulated:
        print("A rehearsal on the emulator: nothing ran on a GPU, and nothing was timed.")
    print(*report.table(outcomes), sep="\n")
    failed = any(outcome.status == "failed" for outcome in outcomes)
    seconds = time.monotonic() - start
    print(f"{'FAILED' if failed else 'Passed'} in {seconds:.0f} s. Details: {arguments.json}")
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
