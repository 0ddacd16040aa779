"""Tasks for the kit's worker, which misbehave on request."""

import os
import time

from kit.harness.session import FailedError
from kit.harness.worker import Step


def identify(worker):
    return os.getpid()


def misbehave(worker, how, step):
    print("noise about", how)
    worker.begin(step)
    if how == "hang":
        time.sleep(1000)
    if how == "crash":
        os.abort()
    raise FailedError("it is wrong") if how == "fail" else ValueError("a bug")


def time_problem(worker, problem, records, absent):
    """Triton hangs in its replay, and cuBLAS crashes."""
    for peer, how in [("Triton", "hang"), ("cuBLAS", "crash")]:
        if peer not in absent:
            misbehave(worker, how, Step(peer, is_peer=True))
    return {"times": {"tc": 1}, "absent": absent}
