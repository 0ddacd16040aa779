"""One problem of a suite on the emulator. NumPy holds the memory."""

from typing import Any

import ml_dtypes
import numpy as np
import tc_mlir as tc

from ..suites.problem import Operand, Problem, as_result


def rehearse(problem: Problem, function: tc.Compiled) -> bool:
    """Checks a call that a GPU would time. The emulator has no clock and no peers."""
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
    results = [np.zeros(x.stored_shape, dtypes[x.element]) for x in problem.results]

    def join_parts(array: Any, operand: Operand) -> Any:
        whole = {"f16": ml_dtypes.complex32, "f32": np.complex64}
        return array.view(whole[operand.element])[..., 0] if operand.is_complex else array

    out = tuple(map(join_parts, results, problem.results))
    function(*map(join_parts, arguments, problem.arguments), out=out)
    result = as_result(x.astype("f8") for x in results)
    return problem.is_close(result, [x.astype("f8") for x in arguments], np)
