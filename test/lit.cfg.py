"""Configuration of the lit tests. docs/testing.md lists the substitutions and features."""

import ctypes
import os
import shutil
import sys
from pathlib import Path

import lit.formats

# The compute capability of each chip.
CHIPS = {"sm_80": 80, "sm_86": 86, "sm_89": 89, "sm_90a": 90}


def gpu_capability(ordinal):
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError as error:
        lit_config.fatal(f"device=cuda needs the CUDA driver: {error}")
    handle, major, minor = ctypes.c_int(), ctypes.c_int(), ctypes.c_int()
    status = (
        driver.cuInit(0)
        or driver.cuDeviceGet(ctypes.byref(handle), ordinal)
        or driver.cuDeviceGetAttribute(ctypes.byref(major), 75, handle)
        or driver.cuDeviceGetAttribute(ctypes.byref(minor), 76, handle)
    )
    if status:
        lit_config.fatal(f"cannot open GPU {ordinal}: CUDA error {status}")
    return 10 * major.value + minor.value


def device_features(device):
    if device == "emulator":
        return {"emulator", *CHIPS}
    capability = gpu_capability(int(device.partition(":")[2] or 0))
    # sm_80 code may use more shared memory than the later Ampere and Ada chips have.
    chips = {chip for chip, own in CHIPS.items() if own == capability}
    if capability >= 86:
        chips.add("sm_86")
    if capability == 90:
        chips.update(CHIPS)
    return {"gpu", *chips}


source_dir = Path(__file__).parent.parent
build_dir = Path(config.tc_build_dir)
device = lit_config.params.get("device", "emulator")

config.name = "TC"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir", ".test"]
config.excludes = ["Inputs"]
config.test_source_root = str(source_dir / "test")
config.test_exec_root = str(build_dir / "test")

path = os.pathsep.join(
    [
        str(build_dir / "bin"),
        config.llvm_tools_dir,
        str(source_dir / ".venv/cuda/bin"),
        os.environ["PATH"],
    ]
)
config.environment["PATH"] = path
for name in ("CUDA_VISIBLE_DEVICES", "TC_EMULATOR_SEED", "TC_PTXAS"):
    if name in os.environ:
        config.environment[name] = os.environ[name]

config.available_features.update(device_features(device))
config.available_features.update(
    tool for tool in ("ptxas", "cuobjdump", "nvdisasm") if shutil.which(tool, path=path)
)
config.substitutions += [
    ("%tc-run", f"tc-run --device={device}"),
    ("%python", sys.executable),
    ("%root", str(source_dir)),
    ("%build", str(build_dir)),
]
