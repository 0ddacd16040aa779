"""Runs scalar ops on the emulator, through a tile kernel that loads, computes and stores."""

from dataclasses import dataclass

import ml_dtypes
import numpy as np

from support.machine_code import assemble, count, output_of
from support.paths import BUILD
from support.programs import ELEMENTS

TYPES = {name: dtype.type for name, dtype in ELEMENTS.items() if name not in ("i1", "i4")}
NAMES = {np.dtype(dtype): name for name, dtype in TYPES.items()}
COLUMNS = 128


def tile(element):
    return f"tensor<1x{COLUMNS}x{element}>"


@dataclass
class Result:
    """`code` defines %r from the inputs %x, %y and %z. Its other values start with %r too."""

    element: str
    code: str


def plain(op, arity, element):
    return Result(element, f"%r = {op} {', '.join(['%x', '%y', '%z'][:arity])} : {tile(element)}")


def cast(op, source, target):
    return Result(target, f"%r = {op} %x : {tile(source)} to {tile(target)}")


def predicate(code):
    return Result("i8", f"%r_bit = {code}\n%r = arith.extui %r_bit : {tile('i1')} to {tile('i8')}")


def program(inputs, results, rows):
    elements = [*inputs, *(result.element for result in results)]
    types = [f"memref<{rows}x{COLUMNS}x{element}>" for element in elements]
    names = [f"%m{i}" for i in range(len(types))]
    arguments = [f"{name}: {type}" for name, type in zip(names, types, strict=True)]
    lines = [
        f"tile.kernel @k({', '.join(arguments)}) attributes {{warps = array<i64: 2, 1>}} {{",
        "%zero = arith.constant 0 : i32",
        f"%rows = arith.constant {rows} : i32",
        "tile.for_work (%i) in (%rows) {",
    ]
    for i, element in enumerate(elements):
        lines.append(f"%v{i} = tile.view %m{i} : {types[i]} -> !tile.view<1x{COLUMNS}x{element}>")
        place = f"%v{i}[%i, %zero] : {tile(element)}"
        if i < len(inputs):
            lines.append(f"%{'xyz'[i]} = tile.load {place}")
        else:
            lines.append(results[i - len(inputs)].code.replace("%r", f"%r{i}"))
            lines.append(f"tile.store %r{i} to {place}")
            arguments[i] += " {tc.result}"
    lines += [
        "}\n}",
        f"func.func @f({', '.join(arguments)}) {{",
        f"tile.launch @k({', '.join(names)}) : {', '.join(types)}",
        "return\n}",
    ]
    return "\n".join(lines)


def evaluate(folder, chip, inputs, results):
    """The arrays of a dictionary of results, from a kernel whose machine code has no call."""
    size = len(inputs[0])
    rows = -(-size // COLUMNS)
    source = folder / "program.mlir"
    source.write_text(program([NAMES[x.dtype] for x in inputs], list(results.values()), rows))
    opcodes = assemble(source.read_text(), chip).opcodes
    assert count(opcodes, "STG") > 0 and count(opcodes, "CALL") == 0

    flags = [f"--output=@{folder}/out{i}.npy" for i in range(len(results))]
    for i, values in enumerate(inputs):
        # A .npy file cannot name bf16 or fp8, but float32 holds their values.
        wide = values if values.dtype.kind == "i" or values.itemsize > 2 else values.astype("f4")
        np.save(folder / f"in{i}.npy", np.resize(wide, (rows, COLUMNS)))
        flags.append(f"--input=@{folder}/in{i}.npy")
    output_of(BUILD / "bin/tc-run", source, "--device=emulator", f"--chip={chip}", *flags)
    return {
        name: np.load(folder / f"out{i}.npy").ravel()[:size].astype(TYPES[result.element])
        for i, (name, result) in enumerate(results.items())
    }


def random_bits(rng, element, size):
    return np.frombuffer(rng.bytes(size * np.dtype(TYPES[element]).itemsize), TYPES[element])


def edge_values(element):
    info = ml_dtypes.finfo(TYPES[element])
    sizes = [0, info.smallest_subnormal, info.tiny, 0.5, 1, 1.5, 2, 2.5, 3, info.max, np.inf]
    sizes = np.array(sizes, np.float64)
    return np.array([*sizes, *-sizes, np.nan]).astype(TYPES[element])


def assert_same(actual, expected, *inputs):
    """Equal in value, in being NaN, and in the sign of a zero."""
    if actual.dtype.kind == "i":
        wrong = actual != expected
    else:
        actual, expected = actual.astype(np.float64), expected.astype(np.float64)
        wrong = (actual != expected) | (np.signbit(actual) != np.signbit(expected))
        wrong &= ~(np.isnan(actual) & np.isnan(expected))
    assert not wrong.any(), [values[wrong][:4] for values in (*inputs, actual, expected)]
