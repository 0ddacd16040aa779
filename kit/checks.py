"""The three ways in which a case is checked. Each returns a line about its success."""

import shutil
import tempfile
from pathlib import Path

from .cases import Case
from .session import FailedError, Session, SkippedError

NO_TOLERANCE = ["--rtol=0", "--atol=0"]


def tc_run(session: Session, chip: str, device: str | None = None) -> list[str]:
    device = device or session.device_flag
    return [session.tool("tc-run"), "-", f"--device={device}", f"--chip={chip}"]


def against_reference(session: Session, case: Case, chip: str) -> str:
    command = [*tc_run(session, chip), "--check", "--output=@/dev/null"]
    session.run([*command, "--random=integers", *NO_TOLERANCE], case.source)
    return session.run(command, case.source).strip()


def against_emulator(session: Session, case: Case, chip: str) -> str:
    device = session.device
    # The emulator must round as this device does, whichever chip the code is for.
    settings = {
        "TC_EMULATOR_CHIP": device.chips[0],
        "TC_EMULATOR_SMS": str(device.multiprocessors),
    }
    ptx = session.run([session.tool("tc-compile"), "-", f"--chip={chip}"], case.source)
    bitwise = ".approx" not in ptx

    with tempfile.TemporaryDirectory() as folder:
        actual, emulated = Path(folder, "actual.npy"), Path(folder, "emulated.npy")
        command = [*tc_run(session, chip), f"--output=@{actual}"]
        if session.emulated:
            session.run([*command, "--exact"], case.source, settings)
        else:
            session.run(command, case.source)

        command = [*tc_run(session, chip, "emulator"), "--exact", f"--output=@{emulated}"]
        command += [f"--expected-output=@{actual}", *(NO_TOLERANCE if bitwise else [])]
        session.run(command, case.source, settings)
        if bitwise and actual.read_bytes() != emulated.read_bytes():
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
            session.run([*command, *tc_run(session, chip), "--output=@/dev/null"], case.source)
        except FailedError as error:
            if "Device not supported" in str(error):
                raise SkippedError(f"{name} does not support this device") from None
            raise FailedError(f"{tool}: {error}") from None
    return "clean under " + ", ".join(tools)
