"""The process that runs one problem of the "square" suite, and prints its figures as JSON."""

import ctypes
import json
import sys
from pathlib import Path
from typing import Any

import numpy as np

from .device import Driver
from .library import Function, describe
from .square import Problem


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
    shape = (problem.size, problem.size)
    a, b = np.random.default_rng(0).normal(size=(2, *shape)).astype(dtypes[problem.format.element])
    result = np.zeros(shape, dtypes[problem.format.result])

    context = ctypes.c_void_p()
    driver.call("cuDevicePrimaryCtxRetain", ctypes.byref(context), driver.handle)
    driver.call("cuCtxSetCurrent", context)
    addresses = []
    for array in (a, b, result):
        address, size = ctypes.c_uint64(), ctypes.c_size_t(array.nbytes)
        driver.call("cuMemAlloc_v2", ctypes.byref(address), size)
        driver.call("cuMemcpyHtoD_v2", address, array.tobytes(), size)
        addresses.append(address.value)
    function.enqueue(describe([(address, shape) for address in addresses]))
    driver.call("cuMemcpyDtoH_v2", ctypes.c_void_p(result.ctypes.data), address, size)

    if not problem.is_close(result.astype("f8"), a.astype("f8") @ b.astype("f8").T):
        sys.exit("error: the result is wrong")
    return {}


def main() -> None:
    build, device, chip, format_name, size = json.load(sys.stdin)
    problem = Problem(format_name, size)
    function = Function(Path(build), problem.source, device, chip)
    if device == "emulator":
        figures = rehearse(problem, function, Driver(device, Path(build)))
    else:
        from .square_gpu import compete  # Only a GPU needs PyTorch and Triton.

        figures = compete(problem, function, device)
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
