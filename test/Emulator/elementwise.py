"""Runs one instruction on arrays of operands, one element to a thread."""

import numpy as np
from program import Program

from support.arrays import DTYPES

COUNT = 256


def register(dtype, index):
    return {2: "%h", 4: "%r", 8: "%d"}[dtype.itemsize] + str(index)


def evaluate(device, line, result, *operands):
    """`line` is an opcode, or PTX in which $0 is the result and $1... the operands."""
    dtypes = [DTYPES[result], *(operand.dtype for operand in operands)]
    registers = [register(dtype, index) for index, dtype in enumerate(dtypes)]
    if "$" not in line:
        line += " " + ", ".join(registers)
    for index, name in enumerate(registers):
        line = line.replace(f"${index}", name)

    records = np.zeros((COUNT, 4, 8), np.uint8)
    body = ["mad.wide.u32 %inp, %i, 32, %in"]
    for slot, operand in enumerate(operands):
        records[:, slot, : operand.itemsize] = operand.view(np.uint8).reshape(COUNT, -1)
        body.append(f"ld.global.b{8 * operand.itemsize} {registers[slot + 1]}, [%inp+{8 * slot}]")
    size = dtypes[0].itemsize
    body += [
        line,
        f"mad.wide.u32 %outp, %i, {size}, %out",
        f"st.global.b{8 * size} [%outp], {registers[0]};",
    ]
    return Program(";\n".join(body), block=COUNT).run(device, records, np.zeros(COUNT, dtypes[0]))


def with_edges(values, edges, position):
    """Starts `values` so that operands 0 and 1 run through all pairs of the edge cases."""
    count = len(edges)
    index = np.arange(count * count)
    values[: count * count] = edges[
        (index // count, index % count, index * 5 // 3 % count)[position % 3]
    ]
    return values


def integers(element, position):
    """Edge cases, then random values of every magnitude."""
    dtype, rng = DTYPES[element], np.random.default_rng(position)
    bits = 8 * dtype.itemsize
    edges = np.array(
        [0, 1, 2, 7, 2 ** (bits - 1) - 1, 2 ** (bits - 1), 2**bits - 7, 2**bits - 1], np.uint64
    )
    values = rng.integers(0, 2**bits, COUNT, np.uint64).astype(dtype)
    values[::2] >>= rng.integers(0, bits, COUNT // 2).astype(dtype)
    return with_edges(values, edges.astype(dtype), position)
