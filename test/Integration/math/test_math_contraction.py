"""A user's products and sums become FMAs only if they allow it. The compiler's own always do."""

import collections
import re

import numpy as np
import pytest

from support import tools
from support.machine_code import assemble, count
from support.programs import Program


def test_a_softmax_of_scaled_rows_stays_finite():
    p = Program()
    rows = np.array([[np.finfo("f4").min] * 4, [-1e30] * 4, [1e14, 0, 0, 0]])
    x = p.argument(rows.shape, "f32", rows)
    scale = p.op(f"arith.constant dense<0.3> : {x.type}", x.type)
    scaled = p.op(f"arith.mulf {x.name}, {scale.name} : {x.type}", x.type)
    text = f"linalg.softmax dimension(1) ins({scaled.name} : {x.type}) outs({x.name} : {x.type})"
    p.output(p.op(f"{text} -> {x.type}", x.type, [[0.25] * 4, [0.25] * 4, [1, 0, 0, 0]]))
    p.check("sm_90a")


def product_and_sum(element, on_product, on_sum):
    p = Program()
    body = f"""%product = arith.mulf %x0, %x1 fastmath<{on_product}> : {element}
               %y = arith.addf %product, %x0 fastmath<{on_sum}> : {element}"""
    p.output(p.generic(body, np.add, element, *(p.argument([64], element) for _ in "ab")))
    return str(p)


@pytest.mark.parametrize("element", ["f16", "bf16", "f32", "f64"])
def test_only_ops_that_both_allow_it_become_an_fma(element):
    def compile_with(*flags):
        return tools.compile_ptx(product_and_sum(element, *flags), "sm_90a")

    assert f"fma.rn.{element}" in compile_with("contract", "contract")
    # ptxas fuses a `mul` and an `add` too, unless one of them names its rounding.
    ptx = compile_with("contract", "none")
    assert f"add.rn.{element}" in ptx and "fma" not in ptx
    ptx = compile_with("none", "contract")
    assert f"mul.rn.{element}" in ptx and "fma" not in ptx


def test_ptxas_does_not_fuse_either():
    opcodes = assemble(product_and_sum("f32", "none", "none"), "sm_90a").opcodes
    assert count(opcodes, "FMUL") and count(opcodes, "FADD") and not count(opcodes, "FFMA")


def count_unfused_products(ptx):
    """The float products that are only added or subtracted."""
    products, users = [], collections.defaultdict(set)
    for opcode, result, operands in re.findall(r"\s([a-z][\w.:]+)\s+([^,;]+),([^;]+);", ptx):
        if opcode.startswith("mul.rn.f"):
            products.append(result)
        for register in re.findall(r"%\w+", operands):
            users[register].add(opcode[:3])
    return sum(users[product] <= {"add", "sub"} for product in products)


@pytest.mark.parametrize(
    ("op", "types", "result"),
    [
        ("tc.matmul %0, %0, %1 {alpha = 0.3 : f32}", ["64x64xf16", "64x64xf32"], "64x64xf32"),
        (
            "tc.matmul %0, %0, %1 {alpha = 0.3 : f32, beta = 0.7 : f32}",
            ["64x64xf16", "64x64xf32"],
            "64x64xf32",
        ),
        ("tc.fft %0", ["4x128xf32"], "4x65xcomplex<f32>"),
        ("tc.fft %0", ["4x37xcomplex<f32>"], "4x37xcomplex<f32>"),
    ],
)
def test_own_formulas_keep_their_fmas(op, types, result):
    arguments = ", ".join(f"%{i}: tensor<{type_}>" for i, type_ in enumerate(types))
    operands = ", ".join(f"tensor<{types[int(i)]}>" for i in re.findall(r"%(\d)", op))
    source = f"""func.func @f({arguments}) -> tensor<{result}> {{
      %y = {op} : ({operands}) -> tensor<{result}>
      return %y : tensor<{result}>
    }}"""
    ptx = tools.compile_ptx(source, "sm_90a")
    assert "fma.rn.f32" in ptx and count_unfused_products(ptx) == 0


def test_an_unfused_product_is_counted():
    assert count_unfused_products(
        tools.compile_ptx(product_and_sum("f32", "none", "none"), "sm_80")
    )
