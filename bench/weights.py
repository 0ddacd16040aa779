"""What it costs to compile a model with its weights in it, to an object and in Python.

.venv/bin/python -m bench.weights [BUILD_DIR]
"""

import os
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from bench.compile_scaling import measure
from support.weights import linear_layers

SIDE = 3584
LAYERS = (2, 8)
JIT = "import pathlib, sys, tc_mlir; tc_mlir.compile(pathlib.Path(sys.argv[1]))"


def write(path: Path, layers: int, form: str) -> None:
    random = np.random.default_rng(0)
    matrices = [random.integers(0, 2**14, (SIDE, SIDE), "u2").view("f2") for _ in range(layers)]
    path.write_text(linear_layers(16, matrices, form))


def main() -> None:
    build = Path(sys.argv[1] if len(sys.argv) > 1 else "build")
    tools = build / "bin"
    os.environ["PYTHONPATH"] = str(build / "python")
    os.environ["TC_CACHE_DIR"] = ""
    print("| Constants | Form | Weights | File | `tc-compile --emit=object` | `tc.compile` |")
    print("|---|---|---|---|---|---|")
    # A child starts with its parent's peak, so another process holds the weights.
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1) as writer:
        text, bytecode = Path(folder, "text.mlir"), Path(folder, "bytecode.mlirbc")
        for form in ("dense", "resource"):
            for layers in LAYERS:
                writer.submit(write, text, layers, form).result()
                convert = [f"{tools}/tc-opt", str(text), "--emit-bytecode", "-o", str(bytecode)]
                subprocess.run(convert, check=True)
                for path in (text, bytecode):
                    sizes = 2 * layers * SIDE**2, path.stat().st_size
                    cells = [form, path.stem, *(f"{size / 2**20:.0f} MiB" for size in sizes)]
                    for command in (
                        [f"{tools}/tc-compile", str(path), "--emit=object", "-o", f"{path}.o"],
                        [sys.executable, "-c", JIT, str(path)],
                    ):
                        _, seconds, memory = measure(command)
                        cells.append(f"{seconds:.1f} s, {memory:.0f} MiB")
                    print(f"| {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
