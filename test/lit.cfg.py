"""Configuration of the lit tests. docs/testing.md lists the substitutions and features."""

import os
import shutil
import sys
from pathlib import Path

import lit.formats

source_dir = Path(__file__).parent.parent
build_dir = Path(config.tc_build_dir)
device = lit_config.params.get("device", "emulator")


def device_features():
    sys.path.insert(0, str(source_dir))
    from support.device import CAPABILITIES, Device, Driver, DriverError

    if device == "emulator":
        return {"emulator", *CAPABILITIES}
    try:
        return {"gpu", *Device.probe(Driver(device, build_dir)).chips}
    except DriverError as error:
        lit_config.fatal(f"device={device}: {error}")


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
config.environment["TC_TUNING_DIR"] = ""
config.environment["TC_VERIFY_EACH"] = "1"
config.environment["TC_CACHE_DIR"] = str(build_dir / "test/cache")
for name in ("CUDA_VISIBLE_DEVICES", "TC_EMULATOR_SEED", "TC_PTXAS"):
    if name in os.environ:
        config.environment[name] = os.environ[name]

config.available_features.update(device_features())
config.available_features.update(
    tool for tool in ("ptxas", "cuobjdump", "nvdisasm") if shutil.which(tool, path=path)
)
config.substitutions += [
    ("%tc-run", f"tc-run --device={device}"),
    ("%python", sys.executable),
    ("%cmake", config.cmake),
    ("%cc", config.c_compiler),
    ("%root", str(source_dir)),
    ("%build", str(build_dir)),
]
