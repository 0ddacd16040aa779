"""Seeded random graphs of reductions, broadcasts, transposes and positions, compared exactly.

TC_TEST_SEEDS=100:200 runs other seeds.
"""

import os

import numpy as np
import pytest

from support import rows
from support.programs import Program

SEEDS = range(*map(int, os.environ.get("TC_TEST_SEEDS", "0:12").split(":")))
# Equal sizes tempt fusion to take one dimension for another.
SIZES = [1, 2, 6, 6, 6, 33]


def reduce(p, x):
    rank = x.array.ndim
    dims = sorted(p.random.choice(rank, p.random.choice([1, 1, min(2, rank)]), False).tolist())
    kept = [dim for dim in range(rank) if dim not in dims]
    init = p.fill([x.array.shape[d] for d in kept], 1, "f32", [p.size(x, d) for d in kept])
    return rows.reduce(p, p.random.choice(["addf", "maximumf"]), x, init, dims), dims


def broadcast(p, x, like, dims):
    init = p.empty([p.size(like, dim) for dim in range(like.array.ndim)], "f32")
    text = f"linalg.broadcast ins({x.name} : {x.type}) outs({init.name} : {init.type})"
    array = np.broadcast_to(np.expand_dims(x.array, dims), like.array.shape)
    return p.op(f"{text} dimensions = {dims}", init.type, array)


def subtract(p, x, y):
    return p.elementwise("arith.subf", np.subtract, x, y)


def keep_small(p, x):
    """So that every sum stays exact."""
    body = "%n = arith.constant 61.0 : f32\n%y = arith.remf %x0, %n : f32"
    return p.generic(body, lambda values: np.fmod(values, 61), "f32", x)


def shuffle(p, x):
    return p.transpose(x, *p.random.permutation(x.array.ndim).tolist())


def step(p, x):
    match p.random.integers(6):
        case 0:
            return shuffle(p, x)
        case 1:
            return keep_small(p, rows.add_position(p, x))
        case 2 if x.array.ndim > 1:
            total = reduce(p, x)[0]
            return keep_small(p, rows.expand(p, total) if total.array.ndim == 1 else total)
        case 3 if None not in x.shape and x.shape[::-1] == x.shape:
            return subtract(p, x, p.transpose(x, *reversed(range(x.array.ndim))))
    total, dims = reduce(p, x)
    if p.random.integers(4) == 0:
        p.output(total)
    if total.array.ndim and p.random.integers(3) == 0:
        total = rows.add_position(p, total)
    return keep_small(p, subtract(p, x, broadcast(p, total, x, dims)))


@pytest.mark.parametrize("seed", SEEDS)
def test_random_graph(seed):
    p = Program(seed)
    shape = p.random.choice(SIZES, p.random.integers(2, 4)).tolist()
    x = p.argument(
        shape, "f32", dynamic=[seed % 6 == 5 and dim == seed // 6 % 2 for dim in range(len(shape))]
    )
    for _ in range(p.random.integers(2, 5)):
        x = step(p, x) if x.array.ndim else x
    p.output(x)
    rows.check(p)
