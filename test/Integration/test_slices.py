"""Slices, pads, concats and reshapes at their corners. Differential/movement.py mixes them."""

import numpy as np
import pytest

from support import tools
from support.programs import Program

CHIP = "sm_90a"


def pad(p, x, low, high, type_, array, body="%y = arith.constant 9.0 : f32"):
    indices = ", ".join(f"%i{dim}: index" for dim in range(x.array.ndim))
    text = f"""tensor.pad {x.name} low[{low}] high[{high}] {{
    ^bb0({indices}):
      {body}
      tensor.yield %y : f32
    }} : {x.type} to {type_}"""
    return p.op(text, type_, array)


def test_a_kept_size_that_folds_to_one_stays_in_its_place():
    p = Program()
    x = p.argument((2, 5, 3), "f32", np.arange(30).reshape(2, 5, 3))
    one, length = p.op("arith.constant 1 : index", "index"), p.scalar(4, "index")
    place = f"[1, 1, 2] [{one.name}, {length.name}, 1] [1, 1, 1]"
    row = "tensor<?x?xf32>"
    text = f"tensor.extract_slice {x.name}{place} : {x.type} to {row}"
    p.output(p.op(text, row, x.array[1:, 1:, 2]))

    new, updated = p.argument((1, 4), "f32", dynamic=True), x.array.copy()
    updated[1:, 1:, 2] = new.array
    text = f"tensor.insert_slice {new.name} into {x.name}{place} : {row} into {x.type}"
    p.output(p.op(text, x.type, updated))
    p.check(CHIP)


def test_a_rank_reducing_update_is_one_launch():
    """The GEMM reads one head of the cache and is computed straight into it."""
    p = Program()
    cache, head = p.argument((1, 24, 3, 16), "f32"), p.scalar(2, "index")
    place, rows = f"[0, 8, {head.name}, 0] [1, 8, 1, 16] [1, 1, 1, 1]", "tensor<1x8x16xf32>"
    text = f"tensor.extract_slice {cache.name}{place} : {cache.type} to {rows}"
    old = p.op(text, rows, cache.array[:, 8:16, 2])
    new = p.matmul(p.argument((1, 8, 32), "f16"), p.argument((32, 16), "f16"), "f32", old)
    updated = cache.array.copy()
    updated[:, 8:16, 2] = new.array
    text = f"tensor.insert_slice {new.name} into {cache.name}{place} : {rows} into {cache.type}"
    p.output(p.op(text, cache.type, updated))
    assert len(p.check(CHIP).launches) == 1


def test_pads_that_crop_or_compute():
    p = Program()
    x = p.argument((4,), "f32", [1, 2, 3, 4])
    less = p.scalar(-3, "index").name
    position = "%n = arith.index_cast %i0 : index to i32 %y = arith.sitofp %n : i32 to f32"
    p.output(
        pad(p, x, 2, -1, "tensor<5xf32>", [9, 9, 1, 2, 3]),
        pad(p, x, -6, 4, "tensor<2xf32>", [9, 9]),
        pad(p, x, less, 1, "tensor<?xf32>", [4, 9]),
        pad(p, x, 1, 2, "tensor<7xf32>", [0, 1, 2, 3, 4, 5, 6], position),
    )
    p.check(CHIP)


def test_empty_operands():
    p = Program()
    x, none = p.argument((2, 3), "f32"), p.argument((2, 0), "f32")
    operands = f"{none.name}, {x.name}, {none.name} : ({none.type}, {x.type}, {none.type})"
    p.output(
        p.op(f"tensor.concat dim(1) {operands} -> {x.type}", x.type, x.array),
        pad(p, none, "0, 2", "1, 0", "tensor<3x2xf32>", np.full((3, 2), 9)),
    )
    p.check(CHIP)


def test_an_empty_slice_may_start_at_the_end():
    p = Program()
    x, none = p.argument((2, 5), "f32"), p.argument((2, 0), "f32", dynamic=True)
    two, end = (p.op(f"arith.constant {n} : index", "index").name for n in (2, 5))
    place = f"[0, {end}] [{two}, {p.scalar(0, 'index').name}] [1, 1]"
    text = f"tensor.insert_slice {none.name} into {x.name}{place} : {none.type} into {x.type}"
    p.output(p.op(text, x.type, x.array))
    p.check(CHIP)


def test_an_empty_tensor_takes_the_size_that_it_is_given():
    p = Program()
    x = p.argument((0, 3), "f32", dynamic=(False, True))
    flat = p.op(
        f"tensor.collapse_shape {x.name} [[0, 1]] : {x.type} into tensor<?xf32>", "tensor<?xf32>"
    )
    shape = f"output_shape [0, {p.scalar(5, 'index').name}]"
    text = f"tensor.expand_shape {flat.name} [[0, 1]] {shape} : tensor<?xf32> into {x.type}"
    p.output(p.op(text, x.type, np.zeros((0, 5))))
    p.check(CHIP)


def test_a_tensor_from_scalars():
    p = Program()
    a, b = p.scalar(3).name, p.scalar(-5).name
    c, d = (p.op(f"arith.constant {n} : f32", "f32").name for n in (7.0, 9.0))
    for scalars, type_, array in [
        ([a, c, b, d, b, a], "tensor<2x3xf32>", [[3, 7, -5], [9, -5, 3]]),
        ([c, d], "tensor<2xf32>", [7, 9]),
        ([], "tensor<0xf32>", []),
    ]:
        p.output(p.op(f"tensor.from_elements {', '.join(scalars)} : {type_}", type_, array))
    p.check(CHIP)


def reshaped(rows):
    p = Program()
    x = p.argument((3, 2, 4), "f32", dynamic=(True, False, False))
    sizes = f"{p.scalar(rows, 'i64').name}, {p.op('arith.constant 4 : i64', 'i64').name}"
    shape = p.op(f"tensor.from_elements {sizes} : tensor<2xi64>", "tensor<2xi64>")
    text = f"tensor.reshape {x.name}({shape.name}) : ({x.type}, {shape.type}) -> tensor<?x4xf32>"
    y = p.op(text, "tensor<?x4xf32>", x.array.reshape(6, 4))
    p.output(p.elementwise("arith.negf", np.negative, y))
    return p


def test_a_reshape_is_a_view():
    assert len(reshaped(6).check(CHIP).launches) == 1


@pytest.mark.parametrize(("rows", "problem"), [(7, "another number of elements"), (-6, "negative")])
def test_a_wrong_shape_fails_the_call(rows, problem):
    with pytest.raises(tools.ToolError, match=rf"tensor.reshape at <stdin>:4:\d+: .*{problem}"):
        reshaped(rows).run(CHIP)


def test_cropping_more_than_there_is_fails_the_call():
    p = Program()
    p.output(pad(p, p.argument((4,), "f32"), p.scalar(-6, "index").name, 1, "tensor<?xf32>", []))
    with pytest.raises(tools.ToolError, match=r"tensor.pad at <stdin>:2:\d+: a size is negative"):
        p.run(CHIP)


@pytest.mark.parametrize("op", ["tosa.abs %x", '"stablehlo.abs"(%x)'])
def test_another_dialect_is_refused_with_the_way_round(op):
    source = f"func.func @f(%x: f32) {{\n  %y = {op} : (f32) -> f32\n  return\n}}"
    with pytest.raises(tools.ToolError, match=r"(?s)<stdin>:2:\d+: error: .*TC reads linalg on"):
        tools.compile_ptx(source, CHIP)
