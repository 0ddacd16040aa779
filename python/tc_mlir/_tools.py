"""The commands that the wheel installs. Each becomes the program of its name."""

import os
import signal
import sys
from functools import partial
from pathlib import Path
from typing import NoReturn


def _become(name: str) -> NoReturn:
    # Python ignores this signal, and the program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execv(Path(__file__).parent / "bin" / name, [name, *sys.argv[1:]])


tc_compile = partial(_become, "tc-compile")
tc_lsp_server = partial(_become, "tc-lsp-server")
tc_opt = partial(_become, "tc-opt")
tc_run = partial(_become, "tc-run")
