"""The process that times problems. It answers each line of JSON with one of figures."""

import json
import os
import sys
from pathlib import Path
from typing import Any

import numpy as np
import tc_mlir as tc

from ..device import L2_BYTES, Driver
from ..suites import find_problem
from ..suites.problem import Operand, Problem


def rehearse(problem: Problem, function: tc.Compiled) -> bool:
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

    def join_parts(array: Any, operand: Operand) -> Any:
        whole = {"f16": ml_dtypes.complex32, "f32": np.complex64}
        return array.view(whole[operand.element])[..., 0] if operand.is_complex else array

    function(*map(join_parts, arguments, problem.arguments), out=join_parts(result, problem.result))
    return problem.is_close(result.astype("f8"), [x.astype("f8") for x in arguments], np)


def compile_all(problem: Problem) -> tuple[dict[str, tc.Compiled], dict[str, str]]:
    """Our contenders, and the reason for each variant that the chip cannot have."""
    functions, refused = {"tc": tc.compile(problem.source)}, {}
    for name, source in problem.variants.items():
        try:
            functions[name] = tc.compile(source)
        except tc.CompileError as error:
            refused[name] = str(error)
    return functions, refused


def main() -> None:
    device = sys.argv[1]
    # Libraries print too, so the answers get stdout to themselves.
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    driver = Driver(device, Path(tc.__file__).parent)
    for line in sys.stdin:
        suite, name, tiny, records = json.loads(line)
        problem = find_problem(suite, name, tiny)
        functions, refused = compile_all(problem)
        figures: dict[str, Any] = {}
        if device == "emulator":
            for name, function in functions.items():
                if not rehearse(problem, function):
                    sys.exit(f"error: the result of {name} is wrong")
        else:
            from .contest import compete  # Only a GPU needs PyTorch and Triton.

            figures = compete(problem, functions, device, driver.attribute(L2_BYTES), records)
            figures["absent"] |= refused
        print(json.dumps(figures), file=answers, flush=True)


if __name__ == "__main__":
    main()
