"""The steps of docs/tile-attention.md, against NumPy."""

import os
import re
import subprocess

import numpy as np
import pytest

from bench.sass_attention import main_loop
from support import tools
from support.docs import code_blocks
from support.machine_code import assemble_cleanly, count
from support.paths import BUILD, ROOT

PAGE = "docs/tile-attention.md"
SHAPES = {"1_one_tile": (128, 64), "2_online_softmax": (2, 384, 64), "3_causal": (2, 400, 64)}
SOURCES = {name: (ROOT / f"examples/attention/{name}.mlir").read_text() for name in SHAPES}


@pytest.mark.parametrize("chip", ["sm_80", "sm_90a"])
@pytest.mark.parametrize("name", SHAPES)
def test_step(name, chip):
    inputs = np.random.default_rng(0).standard_normal((3, *SHAPES[name])).astype(np.float16)
    q, k, v = inputs.astype(float)
    weights = np.exp(q @ k.mT / 8)
    weights = np.tril(weights) if name == "3_causal" else weights
    weights /= weights.sum(-1, keepdims=True)
    # One multiprocessor, so that a persistent block takes several tiles.
    run = tools.run(SOURCES[name], chip, list(inputs), sms=1)
    # Each weight is rounded once, and so is the result.
    bound = 2.0**-11 * (weights @ abs(v) + abs(weights @ v))
    np.testing.assert_array_less(abs(run.results[0] - weights @ v), bound)
    tiles = {"1_one_tile": 1, "2_online_softmax": 2 * 3 * 3, "3_causal": 2 * (1 + 2 + 3 + 4)}
    assert run.total("mma_flops") == tiles[name] * 4 * 128 * 128 * 64


def test_the_softmax_runs_beside_a_wgmma_and_the_warpgroups_take_turns():
    code = assemble_cleanly(SOURCES["3_causal"], "sm_90a")
    loop = [step.opcode for step in main_loop(code.instructions)]
    letters = {"HGMMA": "M", r"WARPGROUP\.DEPBAR": "W", r"MUFU\.EX2": "E"}
    letters |= {r"BAR\.SYNC": "T", r"BAR\.ARV": "P"}
    events = "".join(x for step in loop for pattern, x in letters.items() if count([step], pattern))
    # Take the turn, start both products, pass it, and wait for one product at a time.
    assert re.fullmatch("TM{12}PWE{60,}WE*", events), events


def test_the_page_quotes_the_files_and_its_commands_run():
    def unindent(text):
        return re.sub(r"(?m)^ +", "", text)

    env = {**os.environ, "PATH": f"{BUILD / 'bin'}{os.pathsep}{os.environ['PATH']}"}
    for language, block, _ in code_blocks(PAGE):
        if language == "mlir":
            assert any(unindent(block) in unindent(source) for source in SOURCES.values()), block
        elif language == "sh":
            output = subprocess.check_output(
                ["bash", "-ec", block], cwd=ROOT, env=env, text=True, stderr=subprocess.STDOUT
            )
    # The last command shows the attributes, and then the loop that the page sketches.
    marked, expanded = output.split("\nmodule ")
    assert "tile.stage = 1" in marked and "tile.order" in marked and "tile.stage" not in expanded
    (sketch,) = (block for language, block, _ in code_blocks(PAGE) if not language)
    ops = r"tile\.(?:wait|release|\w+_turn|mma async|mma_wait pending \d)"
    assert " ".join(re.findall(ops, sketch)) in " ".join(re.findall(ops, expanded))
