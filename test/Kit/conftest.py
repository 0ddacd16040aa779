"""A session of the kit on the build tree's emulator."""

import math

import pytest

from kit.harness.session import Session
from support.device import Device
from support.paths import BUILD, ROOT

H100 = Device("an emulated H100", "CUDA 13.0", 90, 132, 50 * 2**20)


@pytest.fixture
def session(tmp_path, monkeypatch):
    # The worker imports the tests' own tasks.
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "test"))
    return Session(BUILD / "python/tc_mlir", "emulator", H100, False, 100, math.inf, tmp_path)
