"""Random functions of many ops, in which values have several uses.

These test what lies between the kernels: fusion, views, in-place updates and the workspace.
"""

import random

import numpy as np

from support.programs import Program, Value

SIZES = [1, 7, 16, 24, 33, 40, 72]
# Values up to this are exact in f16, and so are their products' sums in f32.
LARGEST = 256


class Graph:
    """Each op takes a matrix of f16, finds its other operands, and gives another."""

    def __init__(self, p: Program, r: random.Random) -> None:
        self.p, self.r = p, r
        self.values: list[Value] = []

    def find(self, rows: int, columns: int) -> Value:
        """An earlier value of this shape, a piece of a larger one, or a new argument."""
        fitting = [v for v in self.values if min(np.subtract(v.shape, (rows, columns))) >= 0]
        if not fitting or self.r.random() < 0.3:
            values = self.p.random.integers(-1, 2, (rows, columns))
            self.values.append(self.p.argument((rows, columns), "f16", values))
            return self.values[-1]
        x = self.r.choice(fitting)
        return x if x.shape == [rows, columns] else self.p.extract(x, *self.place(x, rows, columns))

    def place(self, x: Value, *shape: int) -> list[slice]:
        cuts = []
        for whole, size in zip(x.array.shape, shape, strict=True):
            step = 2 if 2 * size <= whole and self.r.random() < 0.2 else 1
            start = self.r.choice([0, self.r.randint(0, whole - size * step)])
            cuts.append(slice(start, start + size * step, step))
        return cuts

    def matmul(self, x: Value) -> Value:
        transposes = [self.r.random() < 0.3 for _ in "ab"]
        m, k = x.array.shape[:: -1 if transposes[0] else 1]
        n = self.r.choice([*SIZES, m, k, k])
        b = self.find(n, k) if transposes[1] else self.find(k, n)
        c = self.find(self.r.choice([m, 1]), n) if self.r.random() < 0.3 else None
        return self.p.matmul(x, b, "f16", c, transposes=transposes)

    def combine(self, x: Value) -> Value:
        op, function = self.r.choice([("arith.subf", np.subtract), ("arith.maximumf", np.maximum)])
        other = self.find(*(self.r.choice([size, size, size, 1]) for size in x.array.shape))
        if other.type == x.type:
            return self.p.elementwise(op, function, *self.r.sample([x, other], 2))
        return self.p.generic(f"%y = {op} %x0, %x1 : f16", function, "f16", x, other)

    def extract(self, x: Value) -> Value:
        shape = [self.r.choice([size, self.r.randint(1, size)]) for size in x.array.shape]
        return self.p.extract(x, *self.place(x, *shape))

    def insert(self, x: Value) -> Value:
        larger = [v for v in self.values if min(np.subtract(v.shape, x.shape)) >= 0]
        into = self.r.choice([*larger, self.find(*np.add(x.shape, (2, 8)).tolist())])
        return self.p.insert(x, into, *self.place(into, *x.array.shape))

    def update(self, x: Value) -> Value:
        """Replaces a piece by a function of itself."""
        cuts = self.place(x, *(self.r.randint(1, size) for size in x.array.shape))
        return self.p.insert(self.combine(self.p.extract(x, *cuts)), x, *cuts)

    def transpose(self, x: Value) -> Value:
        return self.p.transpose(x, 1, 0)

    def pad(self, x: Value) -> Value:
        low, high = ([self.r.choice([0, 0, 1, 8]) for _ in x.shape] for _ in "lh")
        return self.p.pad(x, low, high, self.r.choice([0, 2]))

    def reshape(self, x: Value) -> Value:
        size = x.array.size
        rows = min(
            (n for n in range(1, size + 1) if size % n == 0), key=lambda n: abs(n * n - size)
        )
        return self.p.reshape(x, *self.r.sample([rows, size // rows], 2))

    def grow(self) -> None:
        x = self.r.choice([self.values[-1], self.r.choice(self.values)])
        ops = [self.matmul, self.combine] * 3 + [self.insert] * 2
        ops += [self.extract, self.update, self.transpose, self.pad, self.reshape]
        y = self.r.choice(ops)(x)
        if abs(y.array).max() <= LARGEST:
            self.values.append(y)


def draw_graph(p: Program, r: random.Random, chip: str) -> None:
    graph = Graph(p, r)
    graph.find(r.choice(SIZES), r.choice(SIZES))
    for _ in range(r.randint(4, 10)):
        graph.grow()
    p.output(graph.values[-1], *r.choices(graph.values, k=r.randint(1, 3)))
