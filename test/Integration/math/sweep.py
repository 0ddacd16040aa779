"""Runs many small expressions of two arguments through the whole pipeline, in a few kernels.

An expression is a tree of `Node`s. Its right value comes from NumPy, one op at a time, so that it
owes nothing to MLIR's folders or LLVM's.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from definitions import EXACT, ulps
from scalar_ops import TYPES

from support import tools

SIDE = 8
"""A kernel's tile is SIDE x SIDE, so that each thread has one element and the code is short."""
CASES_PER_KERNEL = 128


def width(element):
    return int(element[1:]) if element.startswith("i") else 8 * np.dtype(TYPES[element]).itemsize


def wrapped(number, element):
    """The signed value of that type with the same low bits."""
    half = 2 ** (width(element) - 1)
    return None if number is None else (number + half) % (2 * half) - half


@dataclass(frozen=True)
class Node:
    """Floats are arrays of f64. Integers are arrays of signed Python ints, or None if undefined."""

    element: str
    text: str
    """The op, with {0}, {1} and so on for its operands."""
    operands: tuple["Node", ...] = ()
    define: Callable | None = field(default=None, compare=False)
    ulps: float = 0
    """If not 0, the op is approximate, and its users are held to the value that it really gave."""

    def __str__(self):
        return f"({self.text.format(*self.operands)})"


def arguments(element):
    return Node(element, "%x"), Node(element, "%y")


def constant(number, element):
    if element.startswith("i"):
        number = wrapped(number, element)
        text = f"arith.constant {number} : {element}"
        return Node(element, text, define=lambda: np.array(number, object))
    value = np.array(number, np.float64).astype(TYPES[element])
    text = f"arith.constant 0x{int(value.view(f'u{value.itemsize}')):X} : {element}"
    return Node(element, text, define=lambda: value.astype(np.float64))


def write_body(cases):
    """Row r of the result holds the bits of case r."""
    lines, names = ["%row = linalg.index 0 : index", "%chosen0 = arith.constant 0 : i64"], {}

    def emit(text):
        lines.append(f"%v{len(lines)} = {text}")
        return f"%v{len(lines) - 1}"

    def name_of(node):
        if node.define is None and not node.operands:
            return node.text
        if node not in names:
            text = node.text.format(*map(name_of, node.operands))
            # "#0 op" and "#1 op" stand for the first and the second of the op's two results.
            if text.startswith("#"):
                lines.append(f"%v{len(lines)}:2 = {text[3:]}")
                names[node] = f"%v{len(lines) - 1}{text[:2]}"
            else:
                names[node] = emit(text)
        return names[node]

    for row, case in enumerate(cases):
        value, bits = name_of(case), f"i{width(case.element)}"
        if case.element != bits:
            value = emit(f"arith.bitcast {value} : {case.element} to {bits}")
        if bits != "i64":
            value = emit(f"arith.extsi {value} : {bits} to i64")
        index = emit(f"arith.constant {row} : index")
        is_row = emit(f"arith.cmpi eq, %row, {index} : index")
        lines.append(f"%chosen{row + 1} = arith.select {is_row}, {value}, %chosen{row} : i64")
    return "\n".join([*lines, f"linalg.yield %chosen{len(cases)} : i64"])


def observe(cases, element, values, chip):
    """What each case gives where x is `values[i]` and y is `values[j]`, at [i, j]."""
    groups = len(values) // SIDE
    given = f"tensor<{groups}x{SIDE}x{element}>"
    maps = [
        f"affine_map<(r, a, b, i, j) -> ({dims})>" for dims in ("a, i", "b, j", "r, a, b, i, j")
    ]
    batches = [cases[i : i + CASES_PER_KERNEL] for i in range(0, len(cases), CASES_PER_KERNEL)]
    types = [f"tensor<{len(batch)}x{groups}x{groups}x{SIDE}x{SIDE}xi64>" for batch in batches]
    ops = [
        f"""%init{i} = tensor.empty() : {result}
        %result{i} = linalg.generic {{indexing_maps = [{", ".join(maps)}],
            iterator_types = [{", ".join(['"parallel"'] * 5)}]}}
            ins(%xs, %ys : {given}, {given}) outs(%init{i} : {result}) {{
        ^bb0(%x: {element}, %y: {element}, %unused: i64):
        {write_body(batch)}
        }} -> {result}"""
        for i, (batch, result) in enumerate(zip(batches, types, strict=True))
    ]
    source = f"""func.func @main(%xs: {given}, %ys: {given}) -> ({", ".join(types)}) {{
        {chr(10).join(ops)}
        return {", ".join(f"%result{i}" for i in range(len(ops)))} : {", ".join(types)}
    }}"""
    stored = np.array(values, np.int64 if element.startswith("i") else np.float64)
    run = tools.run(source, chip, [stored.reshape(groups, SIDE)] * 2, results=len(ops))
    rows = np.concatenate(run.results).swapaxes(2, 3).reshape(-1, len(values), len(values))

    def decode(bits, element):
        if element.startswith("i"):
            return bits.astype(object)
        return bits.astype(f"i{width(element) // 8}").view(TYPES[element]).astype(np.float64)

    return {case: decode(row, case.element) for case, row in zip(cases, rows, strict=True)}


def find_wrong(case, actual, expected):
    if case.element.startswith("i"):
        return np.not_equal(expected, None) & (actual != expected)
    if case.ulps:
        # A narrower result is the f32 one, rounded.
        limit = case.ulps if width(case.element) > 16 else 0.501
        return ulps(actual.astype(TYPES[case.element]), expected.astype(EXACT)) > limit
    wrong = (actual != expected) | (np.signbit(actual) != np.signbit(expected))
    return wrong & ~(np.isnan(actual) & np.isnan(expected))


def check(cases, element, values, chip="sm_90a"):
    """Holds every case to its definition, at every pair of `values`."""
    cases = list(dict.fromkeys(cases))
    seen = observe(cases, element, values, chip)
    array = np.array(values, object if element.startswith("i") else np.float64)
    x, y = np.meshgrid(array, array, indexing="ij")
    known = dict(zip(arguments(element), (x, y), strict=True))

    def define(node):
        if node not in known:
            operands = [seen[each] if each.ulps else define(each) for each in node.operands]
            known[node] = np.broadcast_to(node.define(*operands), x.shape)
        return known[node]

    failures = []
    for case in cases:
        wrong = find_wrong(case, seen[case], define(case))
        if wrong.any():
            first = [each[wrong][0] for each in (x, y, seen[case], define(case))]
            failures.append("{} at x = {}, y = {} is {}, not {}".format(case, *first))
    assert not failures, f"{len(failures)} of {len(cases)} are wrong:\n" + "\n".join(failures[:20])
