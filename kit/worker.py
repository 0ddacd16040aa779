"""The process that times problems. It answers each line of JSON with one of figures."""

import ctypes
import json
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from .device import L2_BYTES, Driver
from .library import Function, describe
from .problem import Problem
from .suites import find_problem


def rehearse(problem: Problem, function: Function, driver: Driver) -> bool:
    """Checks a call that a GPU would time. The emulator has no clock and no peers."""
    import ml_dtypes  # Only the rehearsal needs it.

    dtypes = {
        "bf16": ml_dtypes.bfloat16,
        "f8E4M3FN": ml_dtypes.float8_e4m3fn,
        "f16": np.float16,
        "f32": np.float32,
        "i8": np.int8,
        "i32": np.int32,
    }
    random = np.random.default_rng(0)
    arguments = [
        random.normal(0, x.deviation, x.stored_shape).clip(-127, 127).astype(dtypes[x.element])
        for x in problem.arguments
    ]
    result = np.zeros(problem.result.stored_shape, dtypes[problem.result.element])

    context = ctypes.c_void_p()
    driver.call("cuDevicePrimaryCtxRetain", ctypes.byref(context), driver.handle)
    driver.call("cuCtxSetCurrent", context)

    def allocate(size: int) -> ctypes.c_uint64:
        address = ctypes.c_uint64()
        driver.call("cuMemAlloc_v2", ctypes.byref(address), ctypes.c_size_t(max(size, 1)))
        return address

    placed = []
    for array, operand in zip(
        (*arguments, result), (*problem.arguments, problem.result), strict=True
    ):
        address, size = allocate(array.nbytes), ctypes.c_size_t(array.nbytes)
        driver.call("cuMemcpyHtoD_v2", address, array.tobytes(), size)
        placed.append((address.value, operand.shape))
    tensors = describe(placed)
    needed = function.query(tensors)
    function.enqueue(tensors, (allocate(needed).value, needed))
    driver.call("cuMemcpyDtoH_v2", ctypes.c_void_p(result.ctypes.data), address, size)

    return problem.is_close(result.astype("f8"), [x.astype("f8") for x in arguments], np)


def compile_all(
    problem: Problem, compiler: Callable[[str], Function]
) -> tuple[dict[str, Function], dict[str, str]]:
    """Our contenders, and the reason for each variant that the chip cannot have."""
    functions, refused = {"tc": compiler(problem.source)}, {}
    for name, source in problem.variants.items():
        try:
            functions[name] = compiler(source)
        except RuntimeError as error:
            refused[name] = str(error)
    return functions, refused


def main() -> None:
    build, device, chip = Path(sys.argv[1]), sys.argv[2], sys.argv[3]
    # Libraries print too, so the answers get stdout to themselves.
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    driver = Driver(device, build)
    for line in sys.stdin:
        problem = find_problem(*json.loads(line))
        functions, refused = compile_all(problem, lambda text: Function(build, text, device, chip))
        figures: dict[str, Any] = {}
        if device == "emulator":
            for name, function in functions.items():
                if not rehearse(problem, function, driver):
                    sys.exit(f"error: the result of {name} is wrong")
        else:
            from .contest import compete  # Only a GPU needs PyTorch and Triton.

            figures = compete(problem, functions, device, driver.attribute(L2_BYTES))
            figures["absent"] |= refused
        print(json.dumps(figures), file=answers, flush=True)


if __name__ == "__main__":
    main()
