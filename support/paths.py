"""Where the tests and the benchmarks find the build and NVIDIA's tools."""

import os
from importlib import metadata
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BUILD = Path(os.environ.get("TC_BUILD_DIR", ROOT / "build")).resolve()
EMULATOR = BUILD / "lib" / "libtc_emulator.so"


def package_path(distribution: str, path: str) -> Path:
    """A file or folder of an installed package, found without importing it."""
    return Path(str(metadata.distribution(distribution).locate_file(path)))


def cuda_tool(name: str, chip: str = "") -> Path:
    """A tool from NVIDIA's Python packages, so no toolkit is needed. CUDA 13 has dropped sm_70."""
    if chip != "sm_70":
        return package_path("nvidia-cuda-nvcc", f"nvidia/cu13/bin/{name}")
    if name == "nvdisasm":
        return ROOT / ".venv/nvdisasm12/bin/nvdisasm"
    return package_path("nvidia-cuda-nvcc-cu12", f"nvidia/cuda_nvcc/bin/{name}")
