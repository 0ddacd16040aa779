"""tc.tune, with the stand-in for the driver, on whose clock the second candidate is fastest."""

import re

import numpy as np
import pytest
import tc_mlir as tc

from support.paths import BUILD

PRELUDE = """
import sys, pytest
from support.cuda_arrays import Cupy, CupyArray, capture, launches, new_stream
cupy = sys.modules["cupy"] = Cupy()
a, b, c = np.random.default_rng(0).integers(-3, 4, (3, 128, 128)).astype("f2")
"""


@pytest.fixture
def on_gpu(python, tmp_path):
    settings = {
        "LD_LIBRARY_PATH": str(BUILD / "test/mock"),
        "MOCK_TIMES": "30 10 20 40",
        "TC_PTXAS": "",
        "TC_TUNING_DIR": str(tmp_path),
    }
    return lambda code, **others: python(PRELUDE + code, **settings | others)


def launches(text):
    return re.findall(r"launching code (\w+)", text)


def test_later_calls_take_the_winner(on_gpu):
    code = """
tc.matmul(a, b)
[tuned] = tc.tune(tc.matmul, a, b, candidates=4)
assert len(tuned.trials) == 4 and open(tuned.record).read().count(tuned.schedule) == 1
assert tuned.trials[1] == (tuned.schedule, pytest.approx(10, rel=1e-3), "")
[launch] = tc.explain(tc.matmul, a, b).launches
assert tuned.schedule == f"#tc.schedule<{launch.schedule}>"
assert (tc.matmul(a, b) == a @ b).all()
"""
    # The first time is that of the program with dynamic rows, which tuning does not take.
    done = on_gpu(code, MOCK_TIMES="30 30 10 20 40")
    dynamic, _, second, *_ = dict.fromkeys(launches(done.stderr))
    assert launches(done.stderr)[-2:] == [second] * 2
    assert launches(on_gpu("tc.matmul(a, b)").stderr) == [second]
    # The record is for those sizes alone.
    assert launches(on_gpu("tc.matmul(a[:100], b)").stderr) == [dynamic]


def test_the_call_happens_once(on_gpu):
    on_gpu("""
x, w, total = CupyArray(a), CupyArray(b), CupyArray(c)
signal = CupyArray(a[:4].astype("c8"))
def step():
    for _ in range(2):
        tc.matmul(x, w, total, out=total)
    tc.matmul(x[:, :64], w[64:])
    tc.fft.fft(signal, out=signal)
assert len(tc.tune(step, candidates=2)) == 3
assert (total.get() == 2 * (a @ b) + c).all() and (x.get() == a).all()
assert np.allclose(signal.get(), np.fft.fft(a[:4].astype("c8")), atol=1e-3)
""")


def test_ctrl_c_stops_tuning(on_gpu, tmp_path):
    on_gpu("""
import os, signal, threading
signal.signal(signal.SIGINT, signal.default_int_handler)
tc.matmul(a, b)
threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
with pytest.raises(KeyboardInterrupt):
    tc.tune(tc.matmul, a, b, candidates=1000)
assert (tc.matmul(a, b) == a @ b).all()
""")
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_never_during_capture(on_gpu, tmp_path):
    on_gpu("""
x = CupyArray(a)
tc.matmul(x, x)
def work():
    with pytest.raises(tc.DeviceError, match="cannot tune while a CUDA graph is being captured"):
        tc.tune(tc.matmul, x, x)
    tc.matmul(x, x)
replay = capture(work)
assert len(launches()) == 1
replay()
assert len(launches()) == 2
""")
    assert not list(tmp_path.iterdir())


def test_the_tuner_waits_for_the_caller_s_stream(on_gpu):
    on_gpu("""
cupy.stream, x = new_stream(), CupyArray(a)
assert tc.tune(tc.matmul, tc.matmul(x, x), x, candidates=2)
""")


def test_refusals():
    x = np.ones((8, 8), np.float16)
    with pytest.raises(tc.DeviceError, match="tuning needs a GPU"):
        tc.tune(tc.matmul, x, x)
    with pytest.raises(ValueError, match="1 or more"):
        tc.tune(tc.matmul, x, x, candidates=0)
    assert (tc.matmul(x, x) == 8).all()
