"""The package from the build tree, on the emulator, with a stand-in for CuPy."""

import os
import subprocess
import sys

import pytest

from support.cuda_arrays import Cupy, launches
from support.paths import BUILD, ROOT

CUPY = sys.modules["cupy"] = Cupy()


@pytest.fixture(autouse=True)
def cupy():
    CUPY.stream = 0
    CUPY.allocations.clear()
    return CUPY


@pytest.fixture
def launched():
    """launched() gives the launches since the test began, or since it was last called."""
    seen = len(launches())

    def get():
        nonlocal seen
        new = launches()[seen:]
        seen += len(new)
        return new

    return get


@pytest.fixture
def python():
    """python(code, NAME=value...) runs a new process, which has only those settings of ours."""

    def run(code, **settings):
        environment = {k: v for k, v in os.environ.items() if k != "TC_DEVICE"}
        environment["PYTHONPATH"] = f"{BUILD / 'python'}:{ROOT}"
        environment["CUDA_VISIBLE_DEVICES"] = ""
        command = [sys.executable, "-c", f"import numpy as np, tc_mlir as tc\n{code}"]
        done = subprocess.run(command, env=environment | settings, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done

    return run
