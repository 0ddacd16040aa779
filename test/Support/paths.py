"""Where the tests find the build and NVIDIA's tools."""

import os
from importlib import metadata
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("TC_BUILD_DIR", ROOT / "build")).resolve()
EMULATOR = BUILD / "lib" / "libtc_emulator.so"


def package_path(distribution: str, path: str) -> Path:
    """A file or folder of an installed package, found without importing it."""
    return Path(str(metadata.distribution(distribution).locate_file(path)))


def cuda_tool(name: str) -> Path:
    """nvcc or ptxas from NVIDIA's Python package, so no toolkit is needed."""
    return package_path("nvidia-cuda-nvcc", f"nvidia/cu13/bin/{name}")
