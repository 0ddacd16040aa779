"""Compiles CUTLASS's kernels, and keeps the results in the build folder."""

import fcntl
import hashlib
import subprocess
import tempfile
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path

from .paths import BUILD, cuda_tool, package_path

PACKAGES = ("nvidia-cutlass", "nvidia-cuda-nvcc", "nvidia-nvvm", "nvidia-cuda-cccl")


def compile_into(folder: Path, source: Path, flags: Sequence[str], output: str) -> None:
    """The folder appears only once it is complete."""
    nvcc = cuda_tool("nvcc")
    cutlass = package_path("nvidia-cutlass", "cutlass_library/source")
    headers = [f"-I{cutlass / part}" for part in ("include", "tools/util/include")]
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        result = Path(scratch, "result")
        result.mkdir()
        paths = [*headers, f"-L{nvcc.parents[1] / 'lib'}", str(source)]
        outputs = ["--keep", "-o", str(result / output)]
        subprocess.run([nvcc, *flags, *paths, *outputs], cwd=scratch, check=True)
        Path(scratch, f"{source.stem}.ptx").rename(result / "kernels.ptx")
        result.rename(folder)


def compile_once(source: Path, arch: str, flags: Sequence[str], output: str) -> Path:
    """A folder with `output` and kernels.ptx. `source` may include the headers beside it."""
    texts = [path.read_text() for path in (source, *sorted(source.parent.glob("*.h")))]
    key = repr([flags, texts, [metadata.version(name) for name in PACKAGES]])
    digest = hashlib.sha256(key.encode()).hexdigest()[:16]
    folder = BUILD / "conformance" / f"{source.stem}-{arch}-{digest}"
    folder.parent.mkdir(parents=True, exist_ok=True)
    # Parallel test workers wait for one compilation instead of repeating it.
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            compile_into(folder, source, flags, output)
    return folder
