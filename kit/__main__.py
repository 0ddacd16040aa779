"""Checks every kernel family on a device, and times the compiler beside its peers."""

import argparse
import re
import signal
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from support.device import Device, Driver, DriverError

from .harness import report
from .harness.client import Client
from .harness.package import find_package
from .harness.plan import PARTS, REQUIRED, Job, make_plan
from .harness.record import Record, describe
from .harness.runner import Runner
from .harness.session import Session, StoppedError

MOST_SECONDS = 500_000
"""Three times this is about the longest that a process can wait for another."""


def device_name(text: str) -> str:
    if not re.fullmatch(r"cuda(:[0-9]{1,4})?|emulator", text):
        raise argparse.ArgumentTypeError("expected cuda, cuda:N or emulator")
    return text


def seconds(text: str) -> float:
    if not 0 <= float(text) <= MOST_SECONDS:
        raise argparse.ArgumentTypeError(f"expected a number from 0 to {MOST_SECONDS}")
    return float(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tc-kit", description=__doc__)
    add = parser.add_argument
    add("--device", type=device_name, default="cuda", help="cuda (default), cuda:N or emulator")
    add("--part", choices=PARTS, action="append", help="run this part only; may be repeated")
    add("--match", default="", metavar="TEXT", help="run only cases with TEXT in their names")
    add("--tiny", action="store_true", help="shrink every size, as for a rehearsal")
    add("--json", type=Path, default="tc-kit.json", metavar="FILE", help="(%(default)s)")
    resume = "go on from this JSON, by default that of --json"
    add("--resume", type=Path, nargs="?", const=True, metavar="FILE", help=resume)
    add("--case-seconds", type=seconds, default=30, metavar="S", help="for a step (%(default)s)")
    add("--seconds", type=seconds, default=460, metavar="S", help="for the whole run (%(default)s)")
    add("--tune", type=int, default=0, metavar="N", help="tune N problems of each suite (0)")
    add("--build", type=Path, metavar="DIR", help="a build tree to use in place of the wheel")
    return parser.parse_args()


def open_session(arguments: argparse.Namespace, start: float, scratch: Path) -> Session:
    package = find_package(arguments.build)
    try:
        device = Device.probe(Driver(arguments.device, package))
    except DriverError as error:
        sys.exit(f"error: {error}\nWithout a GPU, rehearse with --device=emulator --tiny.")
    if not device.chips:
        sys.exit(f"error: the compiler has no code for the {device.name}")
    return Session(
        package,
        arguments.device,
        device,
        arguments.tiny,
        arguments.case_seconds,
        start + arguments.seconds,
        scratch,
        arguments.tune,
        records=str(arguments.json.resolve().with_suffix(".tuning")),
    )


def open_record(arguments: argparse.Namespace, session: Session) -> Record:
    record = Record(arguments.json, describe(session))
    try:
        if arguments.resume:
            record.resume(arguments.json if arguments.resume is True else arguments.resume)
        record.save()
    except StoppedError as error:
        sys.exit(f"error: {error}")
    return record


def run(session: Session, plan: list[Job], record: Record) -> str:
    """Gives the reason if the run was stopped. Even then a verdict follows."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with closing(Client(session)) as client:
        try:
            Runner(client, record).run(plan)
        except StoppedError as error:
            return report.gist(str(error))
        except KeyboardInterrupt:
            return "it was interrupted"
    return ""


def conclude(session: Session, record: Record, stop: str, elapsed: float) -> int:
    """Prints the times and the verdict, and gives the exit status."""
    outcomes, device = list(record.outcomes.values()), session.device
    opening = ["", f"{device.name}, {device.multiprocessors} SMs, driver for {device.driver}"]
    if session.emulated:
        opening.append("A rehearsal on the emulator: nothing ran on a GPU, and nothing was timed.")

    failed = any(outcome.status == "failed" for outcome in outcomes)
    left = [outcome for outcome in outcomes if outcome.is_open]
    closing_lines = [f"The run was stopped: {stop}"] if stop else []
    if left:
        closing_lines.append(f"{len(left)} cases have no outcome yet; go on with --resume.")
    word = "FAILED" if failed else "INCOMPLETE" if left or stop else "Passed"
    closing_lines.append(f"{word} in {elapsed:.0f} s. Details: {record.path}")

    for line in report.speed_table(outcomes, in_full=True):
        print(line)
    print(report.verdict(outcomes, opening, closing_lines), flush=True)
    in_doubt = any(each.part in REQUIRED or each.status == "unfinished" for each in left)
    return int(failed or in_doubt or bool(stop))


def main() -> int:
    arguments, start = parse_arguments(), time.monotonic()
    with tempfile.TemporaryDirectory(prefix="tc-kit-") as scratch:
        session = open_session(arguments, start, Path(scratch))
        plan = make_plan(session, arguments.part or PARTS, arguments.match)
        if not plan:
            sys.exit(f"error: no case has '{arguments.match}' in its name")
        record = open_record(arguments, session)
        stop = run(session, plan, record)
        return conclude(session, record, stop, time.monotonic() - start)


if __name__ == "__main__":
    sys.exit(main())
