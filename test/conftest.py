"""Fixtures that give Python tests an emulated GPU."""

import os
import shutil
import sys

import pytest

from support.driver import Device
from support.paths import BUILD, EMULATOR

os.environ["TC_CACHE_DIR"] = str(BUILD / "test/cache")
os.environ["TC_TUNING_DIR"] = ""
os.environ["TC_VERIFY_EACH"] = "1"
os.environ["TC_DEVICE"] = "emulator"
sys.path.insert(0, str(BUILD / "python"))

SETTINGS = ("chip", "sms", "seed", "exact", "threads")


@pytest.fixture(scope="session")
def load_emulator(tmp_path_factory):
    """Loads a new instance of the emulator, on which nothing has been called."""

    def load():
        if not EMULATOR.exists():
            pytest.fail(f"{EMULATOR} is missing: build it, or set TC_BUILD_DIR")
        # The dynamic loader gives each copy of a file its own globals.
        return Device(shutil.copy(EMULATOR, tmp_path_factory.mktemp("emulator")))

    return load


@pytest.fixture(scope="session")
def emulator(load_emulator):
    """emulator(chip="sm_80", seed=1) is a freshly reset device with those settings."""
    devices = {}

    def get(**settings):
        assert set(settings) <= set(SETTINGS)
        key = frozenset(settings.items())
        if key in devices:
            devices[key].reset()
            return devices[key]
        device = load_emulator()
        with pytest.MonkeyPatch.context() as patch:
            for name in SETTINGS:
                patch.delenv(f"TC_EMULATOR_{name.upper()}", raising=False)
            for name, value in settings.items():
                patch.setenv(f"TC_EMULATOR_{name.upper()}", str(value))
            device.open()
        devices[key] = device
        return device

    return get


@pytest.fixture
def device(emulator):
    """The default device: an H100."""
    return emulator()
