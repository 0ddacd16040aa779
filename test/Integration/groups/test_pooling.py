"""Pooling, and reductions along several dimensions or with several results."""

import re

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from support import rows, tools
from support.programs import Program, Value, tensor_type

each_chip = pytest.mark.parametrize("chip", ["sm_80", "sm_90a"])

# NumPy's function, and the start of each window.
KINDS = {
    "max": (np.max, -100),
    "min": (np.min, 100),
    "sum": (np.sum, 0),
    "max_unsigned": (lambda x, axes: x.astype(np.uint8).max(axes).astype(np.int8), 0),
    "min_unsigned": (lambda x, axes: x.astype(np.uint8).min(axes).astype(np.int8), -1),
}


def pool(p, layout, kind, x, taps, stride=1, dilation=1):
    axes = [axis for axis, letter in enumerate(layout) if letter not in "nc"]
    spans = [(size - 1) * dilation + 1 for size in taps]
    steps = [stride if axis in axes else 1 for axis in range(len(layout))] + [dilation] * len(axes)
    windows = sliding_window_view(x.array, spans, axes)[tuple(np.s_[::step] for step in steps)]
    function, start = KINDS[kind]
    array = function(windows, tuple(range(-len(axes), 0)))
    init = p.argument(array.shape, x.element, start, dynamic=[size is None for size in x.shape])
    window = p.empty([str(size) for size in taps], x.element)
    text = f"""linalg.pooling_{layout}_{kind} {{
      strides = dense<{stride}> : tensor<{len(axes)}xi64>,
      dilations = dense<{dilation}> : tensor<{len(axes)}xi64>}}
      ins({x.name}, {window.name} : {x.type}, {window.type}) outs({init.name} : {init.type})"""
    return p.op(f"{text} -> {init.type}", init.type, array)


def pad(p, x, amounts, number):
    """On both sides, with a scalar argument. The sizes may be dynamic."""
    array = np.pad(x.array, [(amount, amount) for amount in amounts], constant_values=number)
    shape = [known and size for known, size in zip(x.shape, array.shape, strict=True)]
    type_ = tensor_type(shape, x.element)
    text = f"""tensor.pad {x.name} low{amounts} high{amounts} {{
  ^bb0({", ".join(f"%i{dim}: index" for dim in range(array.ndim))}):
    tensor.yield {p.scalar(number, x.element).name} : {x.element}
  }} : {x.type} to {type_}"""
    return p.op(text, type_, array)


def count_launches(p, chip):
    return len(rows.check(p, chip).launches)


@each_chip
@pytest.mark.parametrize(
    ("layout", "kind", "shape", "element", "taps", "stride", "dilation"),
    [
        ("nhwc", "min", (2, 9, 8, 5), "bf16", (3, 2), 1, 2),
        ("nhwc", "max_unsigned", (1, 6, 7, 16), "i8", (2, 2), 2, 1),
        ("nchw", "sum", (2, 3, 9, 11), "f32", (3, 3), 2, 1),
        ("nchw", "max", (2, 3, 5, 4), "f16", (1, 1), 2, 1),
        ("nwc", "min_unsigned", (2, 20, 3), "i8", (4,), 3, 1),
        ("ncw", "sum", (1, 2, 301), "f64", (300,), 1, 1),
        ("ndhwc", "max", (1, 4, 5, 4, 8), "i32", (2, 3, 2), 2, 1),
    ],
)
def test_the_named_ops(chip, layout, kind, shape, element, taps, stride, dilation):
    p = Program()
    p.output(pool(p, layout, kind, p.argument(shape, element), taps, stride, dilation))
    assert count_launches(p, chip) == 1


@each_chip
@pytest.mark.parametrize("dynamic", [False, True])
def test_max_pooling_reads_through_its_pad(chip, dynamic):
    p = Program()
    values = p.random.integers(-9, 0, (2, 7, 9, 16)).astype(float)
    values[1, 3, 4, 5] = np.nan
    x = p.argument(values.shape, "f32", values, dynamic)
    p.output(pool(p, "nhwc", "max", pad(p, x, [0, 1, 1, 0], -np.inf), (3, 3), 2))
    assert count_launches(p, chip) == 1


def average(shape, taps, border):
    p = Program()
    x = p.argument(shape, "f16")
    if border:
        x = p.pad(x, [0, border, border, 0], [0, border, border, 0], 0)
    sums = pool(p, "nhwc", "sum", x, taps, 2)
    count = np.prod(taps)
    body = f"%n = arith.constant {count}.0 : f16\n%y = arith.divf %x0, %n : f16"
    p.output(p.generic(body, lambda total: total / count, "f16", sums))
    return p


@each_chip
def test_average_pooling_loads_16_bytes_at_a_time(chip):
    p = average((1, 8, 32, 64), (3, 3), 1)
    assert count_launches(p, chip) == 1
    kernels = tools.compile_ptx(str(p), chip).split(".entry ")[1:]
    (aligned,) = (kernel for kernel in kernels if "_general" not in kernel.partition("(")[0])
    loads = re.findall(r"ld\.global\S*", aligned)
    assert loads and all(re.search(r"v4\.\w32|v2\.\w64", load) for load in loads)


@each_chip
def test_global_pooling_takes_its_producer_in(chip):
    p = Program()
    x = p.elementwise("math.absf", np.abs, p.argument((2, 5, 7, 7), "f32"))
    p.output(pool(p, "nchw", "sum", x, (7, 7)))
    assert count_launches(p, chip) == 1


def generic(p, maps, iterators, inputs, outputs, body):
    """`outputs` pairs each initial value with NumPy's result."""
    inits = [init for init, _ in outputs]
    maps = ", ".join(f"affine_map<{each}>" for each in maps)
    kinds = ", ".join('"parallel"' if letter == "p" else '"reduction"' for letter in iterators)
    operands = [
        f"{', '.join(x.name for x in xs)} : {', '.join(x.type for x in xs)}"
        for xs in (inputs, inits)
    ]
    p.lines.append(
        f"""  %r:{len(inits)} = linalg.generic {{indexing_maps = [{maps}],
      iterator_types = [{kinds}]}} ins({operands[0]}) outs({operands[1]}) {{{body}
  }} -> ({", ".join(init.type for init in inits)})"""
    )
    return [Value(f"%r#{i}", init.type, array) for i, (init, array) in enumerate(outputs)]


@each_chip
def test_a_generic_with_windows(chip):
    p = Program()
    x, shift, init = p.argument((41,), "f32"), p.argument((3,), "f32"), p.argument((20,), "f32")
    most = (sliding_window_view(x.array, 3)[::2] + shift.array).max(1)
    body = """
  ^bb0(%x: f32, %shift: f32, %most: f32):
    %term = arith.addf %x, %shift : f32
    %next = arith.maximumf %most, %term : f32
    linalg.yield %next : f32"""
    maps = ["(i, k) -> (2 * i + k)", "(i, k) -> (k)", "(i, k) -> (i)"]
    p.output(*generic(p, maps, "pr", [x, shift], [(init, np.maximum(most, init.array))], body))
    assert count_launches(p, chip) == 1


@each_chip
@pytest.mark.parametrize("dynamic", [False, True])
def test_batch_norm_statistics(chip, dynamic):
    p = Program()
    x = p.argument((3, 6, 5, 8), "f32", dynamic=[dynamic, False, False, False])
    zeros = p.fill((6,), 0, "f32")
    body = """
  ^bb0(%x: f32, %sum: f32, %squares: f32):
    %square = arith.mulf %x, %x : f32
    %0 = arith.addf %sum, %x : f32
    %1 = arith.addf %squares, %square : f32
    linalg.yield %0, %1 : f32, f32"""
    maps = ["(n, c, h, w) -> (n, c, h, w)"] + ["(n, c, h, w) -> (c)"] * 2
    outputs = [(zeros, (x.array**power).sum((0, 2, 3))) for power in (1, 2)]
    p.output(*generic(p, maps, "rprr", [x], outputs, body))
    # A dynamic batch may be large, so it is spread over blocks.
    assert count_launches(p, chip) == 1 + dynamic


@each_chip
@pytest.mark.parametrize(("order", "launches"), [("i, j", 1), ("j, i", 2)])
def test_parallel_results_in_one_order_share_a_kernel(chip, order, launches):
    p = Program()
    x = p.argument((9, 9), "f32")
    body = """
  ^bb0(%x: f32, %a: f32, %b: i32):
    %0 = arith.mulf %x, %a : f32
    %1 = arith.fptosi %x : f32 to i32
    linalg.yield %0, %1 : f32, i32"""
    maps = ["(i, j) -> (i, j)"] * 2 + [f"(i, j) -> ({order})"]
    outputs = [(x, x.array**2), (p.empty("99", "i32"), x.array if launches == 1 else x.array.T)]
    p.output(*generic(p, maps, "pp", [x], outputs, body))
    assert count_launches(p, chip) == launches
