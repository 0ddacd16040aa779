"""The cost model predicts the kernels that the differential test's programs compile to."""

import random
import re
import subprocess

import convolutions
import graphs
import groups
import numpy as np
import problems
import pytest
from test_differential import SEEDS

from support import rows, tools
from support.paths import BUILD
from support.programs import Program, Value

# A kernel's shared bytes, and whether it is persistent.
Memory = tuple[int, bool]


def draw_group(p: Program, r: random.Random, chip: str) -> None:
    """A GEMM with prologues, a reduction and several results, at sizes where fusing them pays."""
    m, n = r.choices([8, 64, 200, 256, 512, 1024], k=2)
    k = r.choice([32, 64, 264, 1024])

    def operand(*shape: int) -> Value:
        if r.random() < 0.6:
            return p.argument(shape, "f16", 0)
        source, op = r.choice([("i8", "arith.sitofp"), ("f32", "arith.truncf")])
        x = p.cast(op, p.argument(shape, source, 0), "f16")
        if r.random() < 0.5:
            return x
        other = p.argument(r.choice([shape, shape[1:], (shape[0], 1)]), "f16")
        return p.generic("%y = arith.mulf %x0, %x1 : f16", np.multiply, "f16", x, other)

    is_transposed = r.random() < 0.5
    a, b = operand(m, k), operand(n, k) if is_transposed else operand(k, n)
    d = p.matmul(a, b, "f32", transposes=(False, is_transposed))
    dim = r.randrange(2)
    results = [
        lambda: d,
        lambda: p.cast("arith.truncf", d, "f16"),
        lambda: rows.reduce(p, "addf", d, p.fill([(n, m)[dim]], 0, "f32"), [dim]),
        lambda: rows.softmax(p, d, dim),
    ]
    p.output(*(result() for result in r.sample(results, r.choice([1, 1, 2, 3]))))


def draw_primitives(p: Program, r: random.Random, chip: str) -> None:
    groups.draw_groups(p, r, r.choice(groups.OPS))


def predict(source: str, chip: str) -> set[Memory]:
    scheduled = tools.call("tc-opt", source, f"--lower-to-tensorcore=chip={chip} stop-after=tc")
    remarks = subprocess.run(
        [BUILD / "bin/tc-opt", "--tc-select-schedule=explain-given"],
        input=scheduled,
        text=True,
        capture_output=True,
        check=True,
    ).stderr
    found = re.findall(r"blocks of (\d+) shared bytes( \(persistent\))?", remarks)
    return {(int(size), bool(persistent)) for size, persistent in found}


def measure(source: str, chip: str) -> set[Memory]:
    """Of each GEMM's first launch, in the variant for aligned arguments."""
    ir = tools.call("tc-opt", source, f"--lower-to-tensorcore=chip={chip} stop-after=pipeline")
    kernels = re.findall(r"^  tile\.kernel @(\w+)(.*?)\n(.*?)^  }", ir, re.MULTILINE | re.DOTALL)
    names = {name for name, _, _ in kernels}

    def is_first(name: str) -> bool:
        follows_head = "_tail" in name or ("_parts" in name and name.replace("_parts", "") in names)
        return "_general" not in name and not follows_head

    return {
        (int(re.findall(r"shared_bytes = (\d+)", header)[0]), "persistent" in header)
        for name, header, body in kernels
        if "tile.mma" in body and not re.search("_fft|_strips", name) and is_first(name)
    }


@pytest.mark.parametrize("chip", ["sm_80", "sm_90a"])
@pytest.mark.parametrize(
    "draw",
    [
        problems.draw_scheduled,
        problems.draw_form,
        problems.draw_matmul,
        problems.draw_linalg,
        graphs.draw_graph,
        convolutions.draw_conv,
        convolutions.draw_conv_form,
        convolutions.draw_patches,
        draw_group,
        draw_primitives,
    ],
)
def test_shared_bytes_and_persistence(draw, chip):
    predicted, compiled = {}, {}
    for seed in SEEDS:
        p = Program(seed)
        draw(p, random.Random(seed), chip)
        predicted[seed], compiled[seed] = predict(str(p), chip), measure(str(p), chip)
    assert any(compiled.values())
    assert predicted == compiled
