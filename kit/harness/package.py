"""Finds the Python package, which also holds the tools: in the kit's wheel, or in a build tree."""

import os
import tempfile
import zipfile
from pathlib import Path

from .. import ROOT


def find_package(build: Path | None) -> Path:
    """The folder tc_mlir."""
    wheel = next(ROOT.glob("tc_mlir-*.whl"), None)
    if build or not wheel:
        return (build or ROOT / "build").resolve() / "python/tc_mlir"
    home = ROOT if os.access(ROOT, os.W_OK) else Path(tempfile.mkdtemp())
    if not (home / "python").exists():
        unpack(wheel, home / "python")
    return home / "python/tc_mlir"


def unpack(wheel: Path, target: Path) -> None:
    """Without pip, which the machine may lack. The folder appears whole or not at all."""
    with tempfile.TemporaryDirectory(dir=target.parent) as name:
        draft = Path(name, target.name)
        with zipfile.ZipFile(wheel) as archive:
            archive.extractall(draft)
        for tool in draft.glob("tc_mlir/bin/*"):
            tool.chmod(0o755)
        try:
            draft.rename(target)
        except OSError:
            # Another run may have been faster.
            if not target.exists():
                raise
