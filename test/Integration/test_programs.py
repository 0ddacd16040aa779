"""Functions of many ops, as upstream front ends emit them."""

import numpy as np
import pytest

from support import tools
from support.programs import Program, tensor_type

each_chip = pytest.mark.parametrize("chip", ["sm_80", "sm_90a"])
M, N, K = 72, 40, 56


@each_chip
def test_named_contractions(chip):
    p = Program()
    a, b = p.argument((M, K), "f16"), p.argument((K, N), "f16")
    p.output(p.contract("linalg.matmul", "mk,kn->mn", a, b, p.fill((M, N), 0, "f32")))
    p.output(p.contract("linalg.matmul", "mk,kn->mn", a, b, p.argument((M, N), "f32")))
    left, right = p.argument((3, M, K), "bf16"), p.argument((3, K, N), "bf16")
    init = p.fill((3, M, N), 2, "f32")
    p.output(p.contract("linalg.batch_matmul", "bmk,bkn->bmn", left, right, init))
    assert len(p.check(chip).launches) == 3


@each_chip
@pytest.mark.parametrize("op", ["linalg.contract", "linalg.generic"])
def test_contractions_with_maps(chip, op):
    sizes, p = {"b": 2, "h": 3, "m": M, "n": N, "k": K}, Program()
    formulas = ["km,nk->mn", "mk,kn->nm", "bmk,kn->bmn", "bmhk,bnhk->bhmn"]
    for formula in formulas:
        left, right, result = formula.replace("->", ",").split(",")
        a, b = (p.argument([sizes[d] for d in dims], "f16") for dims in (left, right))
        init = p.fill([sizes[d] for d in result], 0, "f32")
        p.output(p.contract(op, formula, a, b, init))
    assert p.check(chip).total("mma_flops") > 0


@each_chip
def test_linear_layer_as_torch_emits_it(chip):
    """The transposed weights, the zero fill and the broadcast bias all fold away."""
    p = Program()
    x = p.argument((M, K), "f16", dynamic=(True, False))
    weights = p.transpose(p.argument((N, K), "f16"), 1, 0)
    init = p.fill((M, N), 0, "f32", [p.size(x, 0), str(N)])
    d = p.contract("linalg.matmul", "mk,kn->mn", x, weights, init)
    p.output(p.generic("%y = arith.addf %x0, %x1 : f32", np.add, "f32", d, p.argument((N,), "f32")))
    assert len(p.check(chip).launches) == 1


@each_chip
def test_named_elementwise_ops(chip):
    p = Program()
    d = p.matmul(p.argument((M, K), "f16"), p.argument((K, N), "f16"), "f32")
    bias, init = p.argument((N,), "f32"), p.empty([str(M), str(N)], "f32")
    outs = f"outs({init.name} : {init.type})"
    wide = p.op(
        f"linalg.broadcast ins({bias.name} : {bias.type}) {outs} dimensions = [0]",
        d.type,
        np.broadcast_to(bias.array, (M, N)),
    )
    for text, function in [
        ("linalg.add {} -> {}", np.add),
        ("linalg.elementwise kind=#linalg.elementwise_kind<mul> {} -> {}", np.multiply),
        ("linalg.map {{ arith.maximumf }} {}", np.maximum),
    ]:
        operands = f"ins({d.name}, {wide.name} : {d.type}, {d.type}) {outs}"
        d = p.op(text.format(operands, d.type), d.type, function(d.array, wide.array))
    p.output(d)
    assert len(p.check(chip).launches) == 1


@each_chip
def test_a_chain_of_layers(chip):
    """Intermediates have odd widths, and the first is still needed at the end."""
    p = Program()

    def layer(x, width):
        shape = (x.array.shape[1], width)
        weights = p.argument(shape, "f16", p.random.integers(-1, 2, shape))
        body = """%top = arith.constant 5.0 : f16
        %t = math.absf %x0 : f16
        %y = arith.minimumf %t, %top : f16"""
        return p.generic(body, lambda v: np.minimum(abs(v), 5), "f16", p.matmul(x, weights, "f16"))

    first = x = layer(p.argument((M, K), "f16"), 37)
    for width in (51, 64, 19, 37):
        x = layer(x, width)
    p.output(p.elementwise("arith.subf", np.subtract, x, first))
    assert len(p.check(chip).launches) == 5


@each_chip
@pytest.mark.parametrize("dynamic", [False, True])
def test_elementwise_ops_alone(chip, dynamic):
    p = Program()
    for shape, element in [
        ((), "f32"),
        ((1031,), "f16"),
        ((37, 24), "f64"),
        ((2, 3, 5, 7), "bf16"),
    ]:
        x, y = (p.argument(shape, element, dynamic=dynamic) for _ in "xy")
        product = p.elementwise("arith.mulf", np.multiply, x, y)
        p.output(p.elementwise("arith.subf", np.subtract, product, x))
    # They share a launch, unless their alignment depends on their sizes.
    assert len(p.check(chip).launches) == (4 if dynamic else 1)


def test_elementwise_kernels_are_vectorised():
    p = Program()
    p.output(p.elementwise("arith.negf", np.negative, p.argument((256, 512), "f16")))
    ptx = tools.compile_ptx(str(p), "sm_80")
    accesses = [line for line in ptx.splitlines() if "ld.global" in line or "st.global" in line]
    assert accesses
    assert all(".v4.b32" in line or ".v2.b64" in line for line in accesses)


@each_chip
def test_data_movement_alone(chip):
    p = Program()
    x = p.argument((6, 20, 12), "f16")
    p.output(
        p.pad(x, (0, 1, 2), (1, 2, 3), 7),
        p.extract(x, slice(1, 6, 2), slice(3, 20), slice(0, 12, 5)),
        p.transpose(x, 2, 0, 1),
        p.fill((5, 9), 3, "i32"),
        x,
    )
    p.check(chip)


@each_chip
def test_reshapes_are_views(chip):
    p = Program()
    x = p.argument((3, 24, K), "f16")
    flat, split = tensor_type((72, K), "f16"), tensor_type((3, 24, 5, 8), "f32")
    text = f"tensor.collapse_shape {x.name} [[0, 1], [2]] : {x.type} into {flat}"
    d = p.matmul(p.op(text, flat, x.array.reshape(72, K)), p.argument((K, N), "f16"), "f32")
    text = f"tensor.expand_shape {d.name} [[0, 1], [2, 3]] output_shape [3, 24, 5, 8]"
    p.output(p.op(f"{text} : {d.type} into {split}", split, d.array.reshape(3, 24, 5, 8)))
    assert len(p.check(chip).launches) == 1


def test_an_op_that_cannot_be_compiled_is_named_at_its_place():
    source = """func.func @f(%x: tensor<8x8xf32>) -> tensor<8x8xf32> {
      %i = arith.constant 1 : index
      %y = tensor.generate { ^bb0(%r: index, %c: index):
        %e = tensor.extract %x[%i, %c] : tensor<8x8xf32>
        tensor.yield %e : f32
      } : tensor<8x8xf32>
      return %y : tensor<8x8xf32>
    }"""
    with pytest.raises(tools.ToolError, match=r"<stdin>:3:\d+: error: .*tensor.generate"):
        tools.compile_ptx(source, "sm_90a")
