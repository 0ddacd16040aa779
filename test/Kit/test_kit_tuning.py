"""The kit's tuned contender, on the stand-in for a GPU: test/Tools/MockDriver.cpp."""

import json
import os
import re
import subprocess
import sys

from support.paths import BUILD, ROOT

CONTEST = """
import json, sys
import numpy as np, tc_mlir as tc
from support import sources
from kit.harness import tuning
source, x = sources.matmul(128, 128, 128, "f16", "f16"), np.eye(128, dtype="f2")
untuned = tc.compile(source)
untuned(x, x)
tuned, candidates = tuning.tune(source, [x, x], sys.argv[1])
for function in (tuned, untuned):
    assert (function(x, x, out=np.empty_like(x)) == x).all()
print(json.dumps(candidates))
"""


def contest(tmp_path, times):
    environment = os.environ | {
        "LD_LIBRARY_PATH": str(BUILD / "test/mock"),
        "MOCK_TIMES": times,
        "PYTHONPATH": str(BUILD / "python"),
        "TC_DEVICE": "cuda",
        "TC_PTXAS": "",
        "TC_TUNING_DIR": "",
    }
    command = [sys.executable, "-c", CONTEST, tmp_path / "records"]
    return subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)


def test_a_wrong_candidate_fails_the_problem(tmp_path):
    done = contest(tmp_path, "30 0 20 40 50 60 70 80")
    assert done.returncode == 1
    assert re.search(r"FailedError: with #tc.schedule<.*>, result 0 differs", done.stderr)


def test_only_the_tuned_contender_takes_the_winner(tmp_path):
    done = contest(tmp_path, "30 10 20 40 50 60 70 80")
    assert done.returncode == 0, done.stderr
    # On the stand-in's clock, the second candidate is fastest.
    launches = re.findall(r"launching code (\w+)", done.stderr)
    first, second, *_ = dict.fromkeys(launches)
    assert launches[-2:] == [second, first]

    [kernel] = json.loads(done.stdout)
    assert len({trial["schedule"] for trial in kernel["trials"] if trial["microseconds"]}) > 1
    assert any((tmp_path / "records").iterdir())
