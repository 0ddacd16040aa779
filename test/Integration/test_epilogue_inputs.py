"""TMA fetches the inputs of an epilogue that are as large as the result, during the K loop."""

import re

import numpy as np
import pytest

from support import rows, tools
from support.machine_code import assemble_cleanly, count
from support.programs import SMALL_TILE, Program, tensor_type

CHIP = "sm_90a"


def residual(p, sizes, element="f16", fields="", **options):
    m, n, k = sizes
    a, b = p.argument((m, k), "f16"), p.argument((k, n), "f16")
    attributes = [f"schedule = #tc.schedule<{fields}>"] if fields else []
    return p.matmul(a, b, element, p.argument((m, n), element), attributes=attributes, **options)


def pipeline(p):
    return tools.call("tc-opt", str(p), f"--lower-to-tensorcore=chip={CHIP} stop-after=pipeline")


def is_fetched(p):
    return "tile.load " not in pipeline(p)


def full_size(m, n, k, element):
    a, b, d = (
        tensor_type(s, e) for s, e in [((m, k), "bf16"), ((k, n), "bf16"), ((m, n), element)]
    )
    return f"""func.func @main(%a: {a}, %b: {b}, %c: {d}) -> {d} {{
      %d = tc.matmul %a, %b, %c : ({a}, {b}, {d}) -> {d}
      return %d : {d}
    }}"""


@pytest.mark.parametrize("element", ["f16", "f32"])
@pytest.mark.parametrize(
    ("fields", "k"),
    [
        ("tile = [128, 128, 32], stages = 3, cluster = [2, 1]", 160),
        ("tile = [64, 96, 32], stages = 4, pingpong = true", 72),
        ("tile = [64, 64, 32], stages = 2, pingpong = true", 32),
        ("tile = [32, 64, 32], stages = 3, swap = true", 96),
    ],
)
def test_ragged_tiles_on_few_multiprocessors(element, fields, k):
    p = Program()
    p.output(residual(p, (300, 200, k), element, fields))
    assert is_fetched(p)
    run = p.check(CHIP, sms=2)
    assert run.total("shared_conflict_wavefronts") == 0


def test_two_inputs_and_two_results():
    p = Program()
    d = residual(p, (136, 136, 96), "f32", "tile = [64, 128, 32], stages = 3")
    gate = p.cast("arith.extf", p.argument((136, 136), "bf16"), "f32")
    p.output(d, p.elementwise("arith.mulf", np.multiply, d, gate))
    assert is_fetched(p)
    assert len(p.check(CHIP, sms=2).launches) == 1


def test_beside_a_reduction():
    p = Program()
    d = residual(p, (200, 128, 96), "f32", "tile = [64, 128, 32], stages = 3")
    p.output(d, rows.reduce(p, "addf", d, p.fill([200], 0, "f32"), [1]))
    assert is_fetched(p)
    assert len(p.check(CHIP, sms=2).launches) == 1


def test_batches_share_an_input():
    p = Program()
    a, b = p.argument((3, 72, 96), "f16"), p.argument((3, 96, 80), "f16")
    p.output(p.matmul(a, b, "f16", p.argument((72, 80), "f16")))
    assert is_fetched(p)
    p.check(CHIP)


@pytest.mark.parametrize("element", ["f16", "f32"])
def test_an_input_that_is_transposed_like_the_result(element):
    p = Program()
    a, b = p.argument((136, 96), "f16"), p.argument((96, 80), "f16")
    d = p.matmul(a, b, element, attributes=["schedule = #tc.schedule<tile = [64, 64, 32]>"])
    other = p.argument((80, 136), element)
    p.output(p.elementwise("arith.addf", np.add, p.transpose(d, 1, 0), other))
    assert is_fetched(p)
    assert p.check(CHIP).total("shared_conflict_wavefronts") == 0


def test_dynamic_rows():
    p = Program()
    a, other = (p.argument((72, n), "f16", dynamic=[True, False]) for n in (96, 80))
    d = p.matmul(a, p.argument((96, 80), "f16"), "f16", attributes=[SMALL_TILE])
    p.output(p.elementwise("arith.addf", np.add, d, other))
    assert is_fetched(p)
    p.check(CHIP)


def test_a_beta_of_zero_leaves_c_unread():
    read = []
    for beta in (1, 0):
        p = Program()
        p.output(residual(p, (64, 64, 96), "f32", "tile = [64, 64, 32]", beta=p.scalar(beta)))
        assert is_fetched(p)
        read.append(p.check(CHIP).total("global_bytes_read"))
    assert read[0] - read[1] == 64 * 64 * 4


@pytest.mark.parametrize(
    ("n", "fields"),
    [
        pytest.param(256, "tile = [128, 256, 64], stages = 4", id="no room"),
        pytest.param(68, "tile = [64, 64, 64]", id="misaligned rows"),
        pytest.param(64, "tile = [64, 64, 64], split = 2", id="split-K"),
    ],
)
def test_threads_load_what_tma_cannot(n, fields):
    p = Program()
    p.output(residual(p, (128, n, 256), "f16", fields))
    assert not is_fetched(p)
    p.check(CHIP)


@pytest.mark.parametrize(("k", "element"), [(768, "bf16"), (4096, "bf16"), (768, "f32")])
def test_machine_code(k, element):
    source = full_size(8192, 4096, k, element)
    code = assemble_cleanly(source, CHIP)
    assert count(code.opcodes, "LDG") == 0
    step = code.shortest_loop("HGMMA")
    assert len(step) <= 32 + 4 * count(step, "HGMMA")
    scheduled = tools.call("tc-opt", source, f"--lower-to-tensorcore=chip={CHIP} stop-after=tc")
    assert int(re.findall(r"stages = (\d+)", scheduled)[0]) >= 3
