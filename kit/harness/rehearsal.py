"""One problem of a suite on the emulator. A stand-in for CuPy holds the memory."""

import sys
from collections.abc import Callable
from typing import Any

import ml_dtypes
import numpy as np
import tc_mlir as tc

from support.cuda_arrays import Cupy, CupyArray, capture, driver

from ..suites.problem import Operand, Problem, as_result
from .timing import Replay, Sampler


class EmulatorClock:
    """Its graphs are real. Its seconds only size a sample, and are never reported."""

    def record(self, work: Callable[[], None]) -> Replay:
        launch = capture(work)

        def replay(count: int) -> list[float]:
            for _ in range(count):
                launch()
            return [1.0] * count

        return replay

    def rest(self, seconds: float) -> None:
        driver("cuCtxSynchronize")


def rehearse(problem: Problem, function: tc.Compiled) -> bool:
    """Checks a replay of the graph that a GPU would time. The emulator has no peers."""
    if not isinstance(sys.modules.get("cupy"), Cupy):
        sys.modules["cupy"] = Cupy()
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

    def upload(array: Any, operand: Operand) -> CupyArray:
        whole = {"f16": ml_dtypes.complex32, "f32": np.complex64}
        return CupyArray(
            array.view(whole[operand.element])[..., 0] if operand.is_complex else array
        )

    inputs = list(map(upload, arguments, problem.arguments))
    out = tuple(map(upload, results, problem.results))
    sampler = Sampler(EmulatorClock(), lambda _: function(*inputs, out=out), 1, host_calls=1)
    # Zeros would fail the check, so the results are those of this replay.
    for x in out:
        x.set(0)
    sampler.replay(1)
    stored = (x.get().view(y.dtype).reshape(y.shape) for x, y in zip(out, results, strict=True))
    result = as_result(x.astype("f8") for x in stored)
    return problem.is_close(result, [x.astype("f8") for x in arguments], np)
