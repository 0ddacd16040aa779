"""The one process that holds a CUDA context. It compiles, checks and times what it is sent."""

import ctypes
import os
import signal
import traceback
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from ctypes import byref, c_char_p, c_void_p
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NamedTuple

from .. import ROOT
from .session import CORES, FailedError, Pace, Session

SOURCE = "<source>"
"""What the C interface calls a program. A file of this name shares its entry in the cache."""

PR_SET_PDEATHSIG = 1
STDOUT = 1


class Step(NamedTuple):
    """What the worker is about to do. Each step has a time limit of its own."""

    name: str
    pace: Pace = Pace.NORMAL
    is_peer: bool = False


def log_size(descriptor: int) -> int:
    return os.fstat(descriptor).st_size


def read_log(descriptor: int, start: int) -> str:
    text = os.pread(descriptor, log_size(descriptor) - start, start)
    return text.decode(errors="replace").strip()


class Worker:
    """Its stdout and stderr are one file, the log."""

    def __init__(self, connection: Connection, session: Session) -> None:
        self.connection, self.session = connection, session
        self.library = ctypes.CDLL(str(session.package / "lib/libtc.so"))
        self.library.tcLastError.restype = c_char_p
        # This reference keeps the context alive from one command of tc-run to the next.
        self.device = c_void_p()
        if self.library.tcDeviceOpen(session.device_flag.encode(), byref(self.device)):
            raise FailedError(self.library.tcLastError().decode(errors="replace"))
        self.compiled: set[tuple[str, str]] = set()

    def begin(self, step: Step) -> None:
        self.connection.send(step)

    def is_sound(self) -> bool:
        """After a kernel's fault, every call in the context fails."""
        return not self.library.tcDeviceSynchronize(self.device)

    def compile(self, programs: Sequence[tuple[str, str]]) -> None:
        """Fills the cache with each source for its chip, on all cores.

        A program that does not compile is left for its own case to report.
        """

        def compile_one(source: str, chip: str) -> None:
            function = c_void_p()
            request = (self.device, source.encode(), b"", chip.encode(), byref(function))
            if not self.library.tcFunctionCompile(*request):
                self.library.tcFunctionDestroy(function)

        if missing := [each for each in dict.fromkeys(programs) if each not in self.compiled]:
            self.begin(Step("compiling", Pace.SLOW))
            with ThreadPoolExecutor(CORES) as pool:
                for _ in as_completed([pool.submit(compile_one, *each) for each in missing]):
                    self.begin(Step("compiling", Pace.SLOW))
            self.compiled.update(missing)

    def tc_run(self, folder: Path, chip: str, flags: Sequence[str], pace: Pace) -> str:
        """Runs tc-run on the program in `folder`, and gives what it says of the results."""
        self.compile([((folder / SOURCE).read_text(), chip)])
        self.begin(Step("tc-run", pace))
        words = ["tc-run", SOURCE, f"--device={self.session.device_flag}", f"--chip={chip}", *flags]
        start = log_size(STDOUT)
        os.chdir(folder)
        status = self.library.tcRunCommand(
            len(words), (c_char_p * len(words))(*map(os.fsencode, words))
        )
        os.chdir(ROOT)
        output = read_log(STDOUT, start)
        if status:
            raise FailedError(output)
        return "\n".join(line for line in output.splitlines() if line.startswith("result "))


def serve(descriptor: int) -> None:
    """Receives the session, and then answers tasks until one leaves the process in doubt."""
    # A worker that hangs must not outlive the kit and keep the GPU.
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    connection = Connection(descriptor)
    try:
        worker = Worker(connection, connection.recv())
        connection.send(None)
        while True:
            task, arguments, keywords = connection.recv()
            try:
                connection.send(task(worker, *arguments, **keywords))
            except FailedError as error:
                if not worker.is_sound():
                    raise
                connection.send(error)
    except FailedError as error:
        print(error)
    except BaseException:
        traceback.print_exc()
    # Without any clean-up, which might wait for the device.
    os._exit(1)
