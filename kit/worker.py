"""The process that times problems. It answers each line of JSON with one of figures."""

import ctypes
import json
import math
import os
import sys
from pathlib import Path
from typing import Any

import numpy as np

from .device import L2_BYTES, Driver
from .library import Function, describe
from .suites import Problem


def rehearse(problem: Problem, function: Function, driver: Driver) -> dict[str, Any]:
    """Checks the call that a GPU would time. The emulator has no clock and no peers."""
    import ml_dtypes  # Only the rehearsal needs it.

    dtypes = {
        "bf16": ml_dtypes.bfloat16,
        "f8E4M3FN": ml_dtypes.float8_e4m3fn,
        "f32": np.float32,
        "i8": np.int8,
        "i32": np.int32,
    }
    random = np.random.default_rng(0)
    arguments = [
        random.normal(0, scale, shape).clip(-127, 127).astype(dtypes[problem.format.element])
        for shape, scale in problem.arguments
    ]
    result = np.zeros((problem.m, problem.n), dtypes[problem.format.result])

    context = ctypes.c_void_p()
    driver.call("cuDevicePrimaryCtxRetain", ctypes.byref(context), driver.handle)
    driver.call("cuCtxSetCurrent", context)

    def allocate(size: int) -> ctypes.c_uint64:
        address = ctypes.c_uint64()
        driver.call("cuMemAlloc_v2", ctypes.byref(address), ctypes.c_size_t(max(size, 1)))
        return address

    placed = []
    for array in (*arguments, result):
        address, size = allocate(array.nbytes), ctypes.c_size_t(array.nbytes)
        driver.call("cuMemcpyHtoD_v2", address, array.tobytes(), size)
        placed.append((address.value, array.shape))
    tensors = describe(placed)
    needed = function.query(tensors)
    function.enqueue(tensors, (allocate(needed).value, needed))
    driver.call("cuMemcpyDtoH_v2", ctypes.c_void_p(result.ctypes.data), address, size)

    exact = [array.astype("f8") for array in arguments]
    if not problem.is_close(result.astype("f8"), exact, np.vectorize(math.erf)):
        sys.exit("error: the result is wrong")
    return {}


def main() -> None:
    build, device, chip = Path(sys.argv[1]), sys.argv[2], sys.argv[3]
    # Libraries print too, so the answers get stdout to themselves.
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    driver = Driver(device, build)
    for line in sys.stdin:
        problem = Problem(**json.loads(line))
        function = Function(build, problem.source, device, chip)
        if device == "emulator":
            figures = rehearse(problem, function, driver)
        else:
            from .contest import compete  # Only a GPU needs PyTorch and Triton.

            figures = compete(problem, function, device, driver.attribute(L2_BYTES))
        print(json.dumps(figures), file=answers, flush=True)


if __name__ == "__main__":
    main()
