"""The work that needs a process of its own: the emulator, compute-sanitizer and `tensors`."""

import os
import signal
import subprocess
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from .session import FailedError, HangError, Pace, Session

running: set[int] = set()


def kill_group(leader: int) -> None:
    with suppress(ProcessLookupError):
        os.killpg(leader, signal.SIGKILL)


def run(
    session: Session,
    command: list[str],
    folder: Path,
    settings: Mapping[str, str] | None = None,
    pace: Pace = Pace.SLOW,
) -> str:
    """Runs `command` in `folder` as one step, and gives its stdout."""
    limit = session.begin(pace)
    with subprocess.Popen(
        # Should the kit be killed, a process that hangs must not keep the GPU for good.
        ["timeout", "--signal=KILL", f"{limit + 5}", *command],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        errors="replace",
        cwd=folder,
        env={**session.environment, **(settings or {})},
        start_new_session=True,
    ) as process:
        try:
            running.add(process.pid)
            output, errors = process.communicate(timeout=limit)
        except subprocess.TimeoutExpired as expired:
            so_far = (expired.stdout or b"").decode(errors="replace")
            raise HangError(f"no answer within {limit:.3g} s\n{so_far}".strip()) from None
        finally:
            running.discard(process.pid)
            if process.returncode is None:
                kill_group(process.pid)
    if process.returncode != 0:
        raise FailedError(f"{errors}{output}".strip() or f"exit status {process.returncode}")
    return output


def in_parallel(work: Iterable[Callable[[], object]], threads: int) -> None:
    """Raises the first error in the order of `work`, and then ends the others' processes."""
    with ThreadPoolExecutor(threads) as pool:
        try:
            list(pool.map(lambda function: function(), work))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
            for leader in running.copy():
                kill_group(leader)
