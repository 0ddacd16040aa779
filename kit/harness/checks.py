"""The checks of a case, and that of the Python package. Each returns a line about its success."""

import importlib.util
import shutil
import sys
import tempfile
from pathlib import Path

from ..cases.case import Case
from ..device import CAPABILITIES
from .session import FailedError, Session, SkippedError

NO_TOLERANCE = ["--rtol=0", "--atol=0"]


def tc_run(session: Session, case: Case, chip: str, device: str | None = None) -> list[str]:
    device = device or session.device_flag
    return [session.tool("tc-run"), "-", f"--device={device}", f"--chip={chip}", *case.flags]


def no_output(case: Case) -> list[str]:
    return ["--output=@/dev/null"] * case.results


def against_reference(session: Session, case: Case, chip: str) -> str:
    command = tc_run(session, case, chip)
    exactly = ["--random=integers", *NO_TOLERANCE]
    if case.equivalent:
        # Both programs draw the same arguments from the seed.
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "expected.npy")
            session.run([*command, *exactly, "--check", f"--output=@{file}"], case.equivalent)
            command += [*exactly, *no_output(case), f"--expected-output=@{file}"]
            return session.run(command, case.source).strip()
    command += ["--check", *no_output(case)]
    if case.whole:
        session.run([*command, *exactly], case.source)
    report = session.run([*command, *case.tolerance], case.source).strip()
    if report.count(" matches ") != case.results:
        raise FailedError("the reference has no bounds for most of a result")
    return report


def against_emulator(session: Session, case: Case, chip: str) -> str:
    device = session.device
    if device.capability > max(CAPABILITIES.values()):
        raise SkippedError(f"the emulator does not know how the {device.name} rounds")
    # The emulator must round as this device does, whichever chip the code is for.
    settings = {
        "TC_EMULATOR_CHIP": device.chips[0],
        "TC_EMULATOR_SMS": str(device.multiprocessors),
    }
    ptx = session.run([session.tool("tc-compile"), "-", f"--chip={chip}"], case.source)
    bitwise = ".approx" not in ptx

    with tempfile.TemporaryDirectory() as folder:
        actual, emulated = (
            [Path(folder, f"{name}{index}.npy") for index in range(case.results)]
            for name in ("actual", "emulated")
        )
        command = [*tc_run(session, case, chip), *(f"--output=@{file}" for file in actual)]
        if session.emulated:
            session.run([*command, "--exact"], case.source, settings)
        else:
            session.run(command, case.source)

        command = [*tc_run(session, case, chip, "emulator"), "--exact"]
        for ours, theirs in zip(emulated, actual, strict=True):
            command += [f"--output=@{ours}", f"--expected-output=@{theirs}"]
        session.run(
            [*command, *(NO_TOLERANCE if bitwise else case.tolerance)], case.source, settings
        )
        if bitwise and [*map(Path.read_bytes, actual)] != [*map(Path.read_bytes, emulated)]:
            raise FailedError("the results differ in the sign of a zero or the bits of a NaN")
    return "equal bit for bit" if bitwise else "close; the kernel has .approx instructions"


def under_sanitizer(session: Session, case: Case, chip: str) -> str:
    if session.emulated:
        raise SkippedError("compute-sanitizer needs a GPU")
    name = "compute-sanitizer"
    sanitizer = shutil.which(name) or shutil.which(name, path="/usr/local/cuda/bin")
    if not sanitizer:
        raise SkippedError(f"{name} is not on PATH")
    tools = ("memcheck", "synccheck", "racecheck")
    for tool in tools:
        command = [sanitizer, f"--tool={tool}", "--error-exitcode=1"]
        try:
            session.run([*command, *tc_run(session, case, chip), *no_output(case)], case.source)
        except FailedError as error:
            if "Device not supported" in str(error):
                raise SkippedError(f"{name} does not support this device") from None
            raise type(error)(f"{tool}: {error}") from None
    return "clean under " + ", ".join(tools)


def with_cuda_tensors(session: Session) -> str:
    if session.emulated:
        raise SkippedError("CUDA tensors need a GPU")
    if not importlib.util.find_spec("torch"):
        raise SkippedError("PyTorch is not installed")
    command = [sys.executable, "-m", "kit.harness.cuda_tensors", session.device_flag]
    return "; ".join(session.run(command, "", session.python_environment).splitlines())
