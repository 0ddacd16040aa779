"""Products that share A, such as Q, K and V, are one launch."""

import json

import numpy as np
import pytest

from support import tools
from support.machine_code import assemble_cleanly, count
from support.programs import Program, tensor_type

each_chip = pytest.mark.parametrize("chip", ["sm_80", "sm_90a"])


def project(p, x, widths, fields="", element="f16", result="f16"):
    """A linear layer with a bias for each width."""
    attributes = [f"schedule = #tc.schedule<{fields}>"] if fields else []
    return [
        p.matmul(
            x,
            p.argument((n, x.array.shape[-1]), element),
            result,
            p.argument((n,), result),
            transposes=(False, True),
            attributes=attributes,
        )
        for n in widths
    ]


def full_size(m, k, widths):
    x = tensor_type((m, k), "bf16")
    arguments, lines, types = [f"%x: {x}"], [], []
    for i, n in enumerate(widths):
        w, bias, y = (tensor_type(shape, "bf16") for shape in [(n, k), (n,), (m, n)])
        arguments += [f"%w{i}: {w}", f"%b{i}: {bias}"]
        lines.append(
            f"%y{i} = tc.matmul %x, %w{i}, %b{i} {{transpose_b}} : ({x}, {w}, {bias}) -> {y}"
        )
        types.append(y)
    results = ", ".join(f"%y{i}" for i in range(len(widths)))
    return f"""func.func @main({", ".join(arguments)}) -> ({", ".join(types)}) {{
      {" ".join(lines)}
      return {results} : {", ".join(types)}
    }}"""


@each_chip
@pytest.mark.parametrize(
    ("shape", "dynamic"),
    [((136, 96), False), ((1, 96), False), ((2, 20, 96), False), ((70, 96), [True, False])],
)
def test_grouped_query_projections(chip, shape, dynamic):
    p = Program()
    p.output(*project(p, p.argument(shape, "f16", dynamic=dynamic), [136, 40, 40]))
    assert len(p.check(chip).launches) == 1


@pytest.mark.parametrize(
    "fields",
    [
        "tile = [64, 64, 32], stages = 3, cluster = [2, 1]",
        "tile = [64, 64, 32], stages = 3, cluster = [1, 2]",
        "tile = [64, 32, 32], stages = 3, pingpong = true",
        "tile = [16, 64, 32], swap = true, split = 2",
    ],
)
def test_schedules(fields):
    p = Program()
    p.output(*project(p, p.argument((136, 128), "f16"), [136, 72, 64], fields))
    assert len(p.check("sm_90a", sms=4).launches) == 1
    ir = tools.call("tc-opt", str(p), "--lower-to-tensorcore=chip=sm_90a stop-after=pipeline")
    assert ir.count("= tile.ring ") == 1
    assert ("tile.take_turn" in ir) == ("pingpong" in fields)


@each_chip
@pytest.mark.parametrize(("element", "result"), [("f32", "f32"), ("i8", "i32")])
def test_formats(chip, element, result):
    p = Program()
    p.output(*project(p, p.argument((40, 96), element), [72, 32], "", element, result))
    assert len(p.check(chip).launches) == 1


@each_chip
def test_each_product_has_its_own_epilogue_and_users(chip):
    p = Program()
    x = p.argument((72, 64), "f16")
    (q,) = project(p, x, [64])
    early = p.matmul(q, p.argument((64, 8), "f16"), "f32")
    (k,) = project(p, x, [32])
    p.output(early, p.elementwise("math.absf", np.abs, k))
    assert len(p.check(chip).launches) == 2


@each_chip
def test_weights_that_lie_differently_are_separated(chip):
    p = Program()
    x = p.argument((72, 64), "f16")
    p.output(*project(p, x, [64]), p.matmul(x, p.argument((64, 32), "f16"), "f16"))
    assert len(p.check(chip).launches) == 2


def test_a_residual_keeps_a_product_apart():
    p = Program()
    x = p.argument((72, 64), "f16")
    other = p.matmul(
        x, p.argument((32, 64), "f16"), "f16", p.argument((72, 32), "f16"), transposes=(False, True)
    )
    p.output(*project(p, x, [64]), other)
    assert len(p.check("sm_90a").launches) == 2


@each_chip
def test_the_main_loop_is_that_of_one_product(chip):
    mma = "HGMMA" if chip == "sm_90a" else "HMMA"
    together, alone = (
        assemble_cleanly(full_size(2048, 4096, widths), chip).shortest_loop(mma)
        for widths in ([4096, 1024, 1024], [6144])
    )
    assert count(together, mma) == count(alone, mma)
    assert len(together) <= 1.1 * len(alone)


def test_the_report_counts_all_products():
    source = full_size(2048, 4096, [4096, 1024, 1024])
    (kernel,) = json.loads(tools.call("tc-opt", source, "--tc-report=format=json"))["kernels"]
    assert kernel["useful_flops"] == kernel["padded_flops"] == 2 * 2048 * 4096 * 6144
    assert kernel["bytes_read"] == 2 * (2048 * 4096 + 6144 * 4096 + 6144)
