"""What a tool shows on a terminal."""

import os
import pty
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress

from .paths import BUILD


def stderr_on_terminal(command: Sequence[str], source: str, settings: Mapping[str, str]) -> str:
    screen, terminal = pty.openpty()
    with subprocess.Popen(
        [BUILD / "bin" / command[0], *command[1:]],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=terminal,
        env={**os.environ, "TERM": "xterm", **settings},
    ) as process:
        os.close(terminal)
        assert process.stdin
        process.stdin.write(source.encode())
        process.stdin.close()
        shown = b""
        # Reading fails once the tool has closed its side.
        with suppress(OSError):
            while part := os.read(screen, 4096):
                shown += part
    os.close(screen)
    assert process.returncode == 0, shown
    return shown.decode()
