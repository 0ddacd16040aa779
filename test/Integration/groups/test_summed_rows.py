"""A norm or a softmax runs in the launch that adds a GEMM's split-K partials."""

import re

import numpy as np
import pytest

from support import rows, tools
from support.machine_code import assemble_cleanly
from support.programs import Program

# A cluster adds up to eight partials on sm_90a.
SPLITS = {"sm_75": 2, "sm_80": 3, "sm_90a": 9}


def gemm(p, m, n, k=320, fields=""):
    a, b = p.argument((*m, k), "f16"), p.argument((n, k), "f16")
    attributes = [f"schedule = #tc.schedule<{fields}>"] if fields else []
    return p.matmul(a, b, "f32", alpha=2**-6, transposes=(False, True), attributes=attributes)


def add_and_norm(p, y, centre=True):
    """Up to the norm, all is exact in f16."""
    y = p.cast("arith.truncf", y, "f16")
    total = p.elementwise("arith.addf", np.add, y, p.argument(y.array.shape, "f16"))
    p.output(total, rows.norm(p, total, p.argument(y.array.shape[-1:], "f16"), centre))


def stages(p, chip):
    """The last word in the name of each launch."""
    ir = tools.call("tc-opt", str(p), f"--lower-to-tensorcore=chip={chip} stop-after=tile")
    return re.findall(r"tile.launch @\w*?_([a-z]+)[\d_]*\(", ir)


@pytest.mark.parametrize("chip", SPLITS)
@pytest.mark.parametrize(
    ("m", "n", "centre"),
    [((1,), 1100, True), ((2, 5), 2056, False), ((70,), 75, True), ((3,), 5001, True)],
)
def test_a_residual_and_its_norm(chip, m, n, centre):
    p = Program()
    add_and_norm(p, gemm(p, m, n, fields=f"tile = [64, 64, 32], split = {SPLITS[chip]}"), centre)
    assert stages(p, chip) == ["parts", "sum"]
    first = rows.check(p, chip, rtol=2**-10, atol=1e-5)
    for one, other in zip(first.results, p.run(chip, sms=3).results, strict=True):
        np.testing.assert_array_equal(one, other)


@pytest.mark.parametrize("dim", [0, 1])
@pytest.mark.parametrize("transposed", [False, True])
def test_a_softmax_along_either_side(dim, transposed):
    p = Program()
    y = rows.softmax(p, gemm(p, (40,), 72, fields="tile = [32, 32, 32], split = 2"), dim)
    p.output(p.transpose(y, 1, 0) if transposed else y)
    assert stages(p, "sm_80")[:2] == ["parts", "sum"]
    launches = rows.check(p, "sm_80", rtol=1e-5, atol=1e-30).launches
    assert len(launches) <= 2 + transposed


def test_the_cost_model_chooses_it_for_few_rows():
    p = Program()
    add_and_norm(p, gemm(p, (8,), 1280, k=4096))
    assert stages(p, "sm_80") == ["parts", "sum"]
    rows.check(p, "sm_80", rtol=2**-10, atol=1e-5)


def test_more_tiles_than_fusion_guessed():
    """The slice leaves 14 batches of 14 rows, which are too many tiles for split-K to be tried."""
    whole, a = "tensor<14x15x16384xf16>", "tensor<14x14x16384xf16>"
    b, y = "tensor<16384x8192xf16>", "tensor<14x14x8192xf32>"
    source = f"""func.func @f(%whole: {whole}, %b: {b}) -> {y} {{
      %a = tensor.extract_slice %whole[0, 1, 0] [14, 14, 16384] [1, 1, 1] : {whole} to {a}
      %y = tc.matmul %a, %b : ({a}, {b}) -> {y}
      %shares = linalg.softmax dimension(2) ins(%y : {y}) outs(%y : {y}) -> {y}
      return %shares : {y}
    }}"""
    assert stages(source, "sm_80") == ["parts", "sum"]


def test_a_dynamic_k():
    p = Program()
    a, b = (p.argument((side, 200), "f16", dynamic=[False, True]) for side in (3, 1100))
    fields = ["schedule = #tc.schedule<split = 4>"]
    add_and_norm(p, p.matmul(a, b, "f32", alpha=2**-6, transposes=(False, True), attributes=fields))
    assert "reduce" not in stages(p, "sm_80")
    rows.check(p, "sm_80", rtol=2**-10, atol=1e-5)


@pytest.mark.parametrize(
    ("m", "n", "fields", "expected"),
    [
        (2048, 2048, "", ["matmul", "reduce"]),
        (8, 16392, "split = 2", ["parts", "sum", "reduce"]),
        (
            64,
            2048,
            "tile = [64, 64, 32], split = 2, tail = 1",
            ["matmul", "parts", "sum", "reduce"],
        ),
    ],
    ids=["many-rows", "too-long", "tail"],
)
def test_a_norm_that_keeps_its_launch(m, n, fields, expected):
    p = Program()
    add_and_norm(p, gemm(p, (m,), n, k=64, fields=fields))
    assert stages(p, "sm_80") == expected


@pytest.mark.parametrize("n", [768, 5120, 16384])
def test_a_row_fits_the_registers(n):
    p = Program()
    add_and_norm(p, gemm(p, (16,), n, fields="split = 2"))
    assert stages(p, "sm_80") == ["parts", "sum"]
    assemble_cleanly(str(p), "sm_80")
