"""The tuned contender of a problem, and the times to which the cost model can be fitted."""

import os
from collections.abc import Sequence
from typing import Any

import tc_mlir as tc

from .session import FailedError


def tune(source: str, arguments: Sequence[Any], records: str) -> tuple[tc.Compiled, list[Any]]:
    """The function with the winning schedules, and each candidate of each of its problems.

    The kit's processes read no tuning records but here, so all other contenders stay untuned.
    """
    os.environ["TC_TUNING_DIR"] = records
    try:
        # The package finds its loaded code by the text.
        function = tc.compile(f"{source}// Tuned.\n")
        results = tc.tune(function, *arguments)
    finally:
        os.environ["TC_TUNING_DIR"] = ""
    # The tuner only leaves such a candidate out, but it is a fault of the compiler.
    for trial in (trial for each in results for trial in each.trials):
        if "differs from the untuned" in trial.failure:
            raise FailedError(f"with {trial.schedule}, {trial.failure}")
    return function, [
        {"problem": each.problem, "trials": [trial._asdict() for trial in each.trials]}
        for each in results
    ]
