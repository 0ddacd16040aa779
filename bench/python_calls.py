"""Times the host's side of a warm call from Python, and of a hit in the cache on disk.

make bench-python

On a GPU the tensors are CUDA's. Elsewhere they are PyTorch's host tensors passed off as such,
and a stand-in for the driver returns at once, so the driver's own time is left out.
"""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

import tc_mlir as tc
import torch
from tc_mlir import _dispatch

from support import sources

from .relabel import relabelled_adapter

# Too few to fill the driver's queue, so that none waits.
CALLS = 100

HIT = """
import sys, time, tc_mlir as tc
tc._capi.get_device()
source, start = sys.stdin.read(), time.perf_counter()
tc.compile(source)
print(time.perf_counter() - start)
"""


def report_call(label: str, call: Callable[[], Any]) -> None:
    samples = []
    for _ in range(300):
        start = time.perf_counter()
        for _ in range(CALLS):
            call()
        samples.append((time.perf_counter() - start) / CALLS)
        if "MOCK_IDLE" not in os.environ:
            torch.cuda.synchronize()
    print(f"{label:<34}{median(samples) * 1e6:6.1f} us (target 10)")


def report_hit() -> None:
    source = sources.matmul(4096, 4096, 4096)
    command = [sys.executable, "-c", HIT]
    _, *hits = (float(subprocess.check_output(command, input=source, text=True)) for _ in range(8))
    print(f"{'a hit on disk, in a new process':<34}{median(hits) * 1e3:6.1f} ms (target 50)")


def main() -> None:
    build = Path(os.environ.get("TC_BUILD_DIR", "build")).resolve()
    if "MOCK_IDLE" not in os.environ and not torch.cuda.is_available():
        mock = {"MOCK_IDLE": "1", "LD_LIBRARY_PATH": str(build / "test/mock"), "TC_PTXAS": ""}
        os.execve(sys.executable, sys.orig_argv, os.environ | mock)
    device = "cpu" if "MOCK_IDLE" in os.environ else "cuda"
    if device == "cpu":
        print("There is no GPU: these times leave out the driver.")
        _dispatch._adapters[torch.Tensor] = relabelled_adapter(build)
    x, w, out = torch.zeros(3, 256, 256, dtype=torch.bfloat16, device=device)
    bias, weights = out[0].clone(), w.T
    signal, spectrum = torch.zeros(2, 32, 1024, dtype=torch.complex64, device=device)
    plan = tc.fft.plan(signal.shape, signal.dtype, [1])

    report_call("matmul", lambda: tc.matmul(x, weights))
    report_call("matmul, out=", lambda: tc.matmul(x, weights, out=out))
    report_call("matmul, bias and GELU", lambda: tc.matmul(x, weights, bias, activation="gelu"))
    report_call("fft.fft", lambda: tc.fft.fft(signal))
    report_call("an FFT plan, out=", lambda: plan(signal, out=spectrum))
    report_hit()


if __name__ == "__main__":
    main()
