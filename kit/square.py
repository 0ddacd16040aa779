"""The "square" suite: A·Bᵀ for square matrices, beside cuBLAS and Triton."""

import json
import math
import sys
from dataclasses import dataclass
from typing import Any

from . import programs
from .session import FailedError, Session, SkippedError


@dataclass(frozen=True)
class Format:
    element: str
    result: str
    relative: float
    """The rounding of a result."""
    absolute: float
    """The error of a sum, in units of its standard deviation."""
    attributes: str = ""


FORMATS = {
    "bf16": Format("bf16", "bf16", 2**-7, 1e-3),
    "fp8": Format("f8E4M3FN", "bf16", 2**-7, 5e-2),
    "int8": Format("i8", "i32", 0, 0),
    "tf32": Format("f32", "f32", 2**-9, 1e-2, ', precision = "tf32"'),
}


@dataclass(frozen=True)
class Problem:
    format_name: str
    size: int

    def __str__(self) -> str:
        return f"{self.format_name} {self.size}"

    @property
    def format(self) -> Format:
        return FORMATS[self.format_name]

    @property
    def source(self) -> str:
        # With B transposed, since that is the one layout that cuBLAS has in every format.
        n, kind = self.size, self.format
        return programs.matmul(n, n, n, kind.element, kind.result, "transpose_b" + kind.attributes)

    @property
    def flops(self) -> int:
        return 2 * self.size**3

    def is_close(self, result: Any, exact: Any) -> bool:
        """For NumPy's or PyTorch's arrays of f64, from standard normal operands."""
        bound = self.format.relative * abs(exact) + self.format.absolute * math.sqrt(self.size)
        return bool((abs(result - exact) <= bound).all())


def all_problems(tiny: bool) -> list[Problem]:
    if tiny:
        return [Problem(name, 256) for name in FORMATS]
    return [
        *(Problem("bf16", size) for size in (1024, 2048, 3072, 4096, 6144, 8192)),
        *(Problem(name, size) for name in ("fp8", "int8", "tf32") for size in (4096, 8192)),
    ]


def measure(session: Session, problem: Problem) -> dict[str, Any]:
    """Runs all contenders on `problem` in one new process, and gives its figures."""
    chip = session.device.chips[0]
    try:
        session.run([session.tool("tc-compile"), "-", f"--chip={chip}"], problem.source)
    except FailedError as error:
        # A located error is a refusal. Every chip has bf16.
        if str(error).startswith("<stdin>:") and problem.format_name != "bf16":
            reason = str(error).splitlines()[0].partition("error: ")[2]
            raise SkippedError(f"the compiler lacks {problem.format_name}: {reason}") from None
        raise
    request = [str(session.build), session.device_flag, chip, problem.format_name, problem.size]
    output = session.run([sys.executable, "-m", "kit.square_worker"], json.dumps(request))
    figures: dict[str, Any] = json.loads(output.splitlines()[-1])
    return figures
