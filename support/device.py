"""What the driver says about a device, and which chips' code it runs."""

import ctypes
from dataclasses import dataclass
from pathlib import Path

CAPABILITIES = {"sm_70": 70, "sm_75": 75, "sm_80": 80, "sm_86": 86, "sm_89": 89, "sm_90a": 90}
FP8_CHIPS = ("sm_89", "sm_90a")

# Values of CUdevice_attribute.
MULTIPROCESSORS, L2_BYTES, MAJOR, MINOR = 16, 38, 75, 76


class DriverError(Exception):
    pass


class Driver:
    """NVIDIA's driver, or the emulator in `build`."""

    def __init__(self, device: str, build: Path) -> None:
        emulator = str(build / "lib/libtc_emulator.so")
        try:
            self.library = ctypes.CDLL(emulator if device == "emulator" else "libcuda.so.1")
        except OSError as error:
            raise DriverError(f"cannot load the driver: {error}") from None
        self.call("cuInit", 0)
        self.handle = self.query("cuDeviceGet", ordinal_of(device))

    def call(self, name: str, *arguments: object) -> None:
        if status := getattr(self.library, name)(*arguments):
            raise DriverError(f"{name} failed with CUDA error {status}")

    def query(self, name: str, *arguments: object) -> int:
        """Calls a function whose first parameter receives an int."""
        value = ctypes.c_int()
        self.call(name, ctypes.byref(value), *arguments)
        return value.value

    def attribute(self, attribute: int) -> int:
        return self.query("cuDeviceGetAttribute", attribute, self.handle)


def ordinal_of(device: str) -> int:
    return int(device.partition(":")[2] or 0)


@dataclass(frozen=True)
class Device:
    name: str
    driver: str
    capability: int
    multiprocessors: int
    l2_bytes: int

    @staticmethod
    def probe(driver: Driver) -> "Device":
        name = ctypes.create_string_buffer(256)
        driver.call("cuDeviceGetName", name, len(name), driver.handle)
        version = driver.query("cuDriverGetVersion")
        return Device(
            name=name.value.decode(),
            driver=f"CUDA {version // 1000}.{version % 1000 // 10}",
            capability=10 * driver.attribute(MAJOR) + driver.attribute(MINOR),
            multiprocessors=driver.attribute(MULTIPROCESSORS),
            l2_bytes=driver.attribute(L2_BYTES),
        )

    @property
    def chips(self) -> list[str]:
        """The chips whose code is sure to run here, the closest first."""
        # Code for sm_90a runs on 9.0 alone. That for sm_80 and sm_70 may take more shared
        # memory than some later devices have.
        runs_here = {
            "sm_90a": self.capability == 90,
            "sm_80": self.capability in (80, 90),
            "sm_70": self.capability != 75,
        }
        return [
            chip
            for chip, capability in reversed(CAPABILITIES.items())
            if self.capability >= capability and runs_here.get(chip, True)
        ]
