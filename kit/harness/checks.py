"""The checks of a case, and that of the Python package. Each returns a line about its success."""

import hashlib
import importlib.util
import shutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

from support.device import CAPABILITIES

from .. import ROOT
from ..cases.case import Case
from . import processes
from .client import Client
from .session import FailedError, Pace, Session, SkippedError
from .worker import SOURCE, Worker

NO_TOLERANCE = ("--rtol=0", "--atol=0")
SANITIZERS = ("memcheck", "synccheck", "racecheck")


@dataclass(frozen=True)
class Subject:
    """A case, compiled for one chip."""

    session: Session
    case: Case
    chip: str

    @cached_property
    def folder(self) -> Path:
        """Holds its program and its results."""
        name = hashlib.sha256(repr((self.case, self.chip)).encode()).hexdigest()
        folder = self.session.scratch / name
        folder.mkdir(exist_ok=True)
        (folder / SOURCE).write_text(self.case.source)
        return folder

    def files(self, name: str) -> list[Path]:
        return [self.folder / f"{name}{index}.npy" for index in range(self.case.results)]

    def flags(self, flag: str, name: str) -> list[str]:
        return [f"--{flag}=@{file}" for file in self.files(name)]

    @property
    def no_output(self) -> list[str]:
        return ["--output=@/dev/null"] * self.case.results

    def run(self, client: Client, *flags: str) -> str:
        """Runs tc-run in the worker."""
        pace = Pace.QUICK if self.case.small else Pace.SLOW
        return client.ask(Worker.tc_run, self.folder, self.chip, [*self.case.flags, *flags], pace)

    def command(self, device: str, flags: Sequence[str]) -> list[str]:
        """Runs tc-run in a process of its own."""
        placement = [f"--device={device}", f"--chip={self.chip}"]
        return [self.session.tool("tc-run"), SOURCE, *placement, *self.case.flags, *flags]


def against_reference(subject: Subject, client: Client) -> str:
    case, exactly = subject.case, ("--random=integers", *NO_TOLERANCE)
    if case.equivalent:
        # Both programs draw the same arguments from the seed.
        twin = replace(subject, case=replace(case, source=case.equivalent))
        twin.run(client, *exactly, "--check", *twin.flags("output", "expected"))
        expected = twin.flags("expected-output", "expected")
        return subject.run(client, *exactly, *subject.no_output, *expected)
    if case.whole:
        subject.run(client, "--check", *exactly, *subject.no_output)
    return subject.run(client, "--check", *subject.no_output)


def emulate(subject: Subject) -> None:
    """Writes the emulator's results, unless they are there. This needs no GPU."""
    session, device = subject.session, subject.session.device
    if device.capability > max(CAPABILITIES.values()):
        raise SkippedError(f"the emulator does not know how the {device.name} rounds")
    if all(file.exists() for file in subject.files("emulated")):
        return
    # The emulator must round as this device does, whichever chip the code is for.
    settings = {
        "TC_EMULATOR_CHIP": device.chips[0],
        "TC_EMULATOR_SMS": str(device.multiprocessors),
    }
    command = subject.command("emulator", ["--exact", *subject.flags("output", "emulated")])
    try:
        processes.run(session, command, subject.folder, settings)
    except FailedError as error:
        raise FailedError(f"on the emulator: {error}") from None


def against_emulator(subject: Subject, client: Client) -> str:
    emulate(subject)
    subject.run(client, *subject.flags("output", "actual"))
    actual, emulated = ([*map(Path.read_bytes, subject.files(x))] for x in ("actual", "emulated"))
    if actual == emulated:
        return "equal bit for bit"

    command = [subject.session.tool("tc-compile"), SOURCE, f"--chip={subject.chip}"]
    is_approximate = ".approx" in processes.run(subject.session, command, subject.folder)
    tolerance = subject.case.tolerance if is_approximate else NO_TOLERANCE
    expected = subject.flags("expected-output", "emulated")
    subject.run(client, *subject.flags("output", "again"), *expected, *tolerance)
    if actual != [*map(Path.read_bytes, subject.files("again"))]:
        raise FailedError("two runs on the device differ")
    if not is_approximate:
        raise FailedError("the results differ in the sign of a zero or the bits of a NaN")
    return "close; the kernel has .approx instructions"


def under_sanitizer(subject: Subject, client: Client) -> str:
    session, folder = subject.session, subject.folder
    if session.emulated:
        raise SkippedError("compute-sanitizer needs a GPU")
    name = "compute-sanitizer"
    sanitizer = shutil.which(name) or shutil.which(name, path="/usr/local/cuda/bin")
    if not sanitizer:
        raise SkippedError(f"{name} is not on PATH")
    tc_run = subject.command(session.device_flag, subject.no_output)

    def under(tool: str) -> None:
        command = [str(Path(sanitizer).absolute()), f"--tool={tool}", "--error-exitcode=1"]
        try:
            processes.run(session, [*command, *tc_run], folder)
        except FailedError as error:
            if "Device not supported" in str(error):
                raise SkippedError(f"{name} does not support this device") from None
            raise type(error)(f"{tool}: {error}") from None

    processes.in_parallel([partial(under, tool) for tool in SANITIZERS], len(SANITIZERS))
    return "clean under " + ", ".join(SANITIZERS)


def with_cuda_tensors(client: Client) -> str:
    """In a process of its own, since it loads JAX and may spoil a capture."""
    session = client.session
    if session.emulated:
        raise SkippedError("CUDA tensors need a GPU")
    if not importlib.util.find_spec("torch"):
        raise SkippedError("PyTorch is not installed")
    command = [sys.executable, "-m", "kit.harness.cuda_tensors", session.device_flag]
    return "; ".join(processes.run(session, command, ROOT).splitlines())
