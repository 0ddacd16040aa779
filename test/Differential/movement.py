"""Random graphs that move data: slices of every rank, pads, concatenations, reshapes and calls.

Sizes are tiny, and often 0 or 1. Each number is spelt at random as a literal, a constant, the size
of another tensor or an argument, so that some are static, some fold and some stay dynamic.
"""

import math
import random
import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from support.programs import SMALL_TILE, Program, Value, names, tensor_type, types

SIZES = [0, 1, 1, 1, 1, 1, 2, 2, 2, 3, 3, 3, 4, 4, 5, 5, 8, 8]
MAX_RANK = 5
MAX_ELEMENTS = 2000
ELEMENT = "f16"


def static(number: str) -> int | None:
    return None if number.startswith("%") else int(number)


def listed(*lists: Sequence[str]) -> str:
    return " ".join(f"[{', '.join(each)}]" for each in lists)


class Slice:
    """A random slice of `x`, which drops some of its static sizes of 1."""

    def __init__(self, graph: "Graph", x: Value) -> None:
        r = graph.r
        cuts, offsets, sizes, steps = [], [], [], []
        for whole in x.array.shape:
            size = min(whole, r.choice([whole, whole, 1, 1, 1, r.randint(0, whole)]))
            step = r.choice([1, 1, r.randint(1, (whole - 1) // (size - 1) if size > 1 else 9)])
            start = r.randint(0, whole - max((size - 1) * step + 1, 0))
            cuts.append(slice(start, start + size * step, step))
            # The verifier refuses a literal offset at the end, even for an empty slice.
            offsets.append(graph.number(start) if start < whole else graph.index(start))
            sizes.append(graph.number(size))
            steps.append(graph.number(step))
        kept = [dim for dim, size in enumerate(sizes) if size != "1" or r.random() < 0.4]
        self.cuts = tuple(cuts)
        self.text = listed(offsets, sizes, steps)
        self.shape = [static(sizes[dim]) for dim in kept]
        self.sizes = [x.array[self.cuts].shape[dim] for dim in kept]


class Graph:
    """Each op takes a tensor, finds its other operands, and gives another or None."""

    def __init__(self, p: Program, r: random.Random, depth: int = 0) -> None:
        self.p, self.r, self.depth = p, r, depth
        self.values: list[Value] = []

    def index(self, number: int) -> str:
        """The name of an index with this value."""
        sizes = [(x, d) for x in self.values for d, n in enumerate(x.array.shape) if n == number]
        kind = self.r.choice(["constant", "argument", "size" if sizes else "constant"])
        if kind == "argument":
            return self.p.scalar(number, "index").name
        if kind == "constant":
            return self.p.op(f"arith.constant {number} : index", "index").name
        x, dim = self.r.choice(sizes)
        which = self.p.op(f"arith.constant {dim} : index", "index")
        return self.p.op(f"tensor.dim {x.name}, {which.name} : {x.type}", "index").name

    def number(self, number: int) -> str:
        return str(number) if self.r.random() < 0.6 else self.index(number)

    def hide(self, sizes: Sequence[int]) -> list[int | None]:
        return [None if self.r.random() < 0.3 else size for size in sizes]

    def op(self, text: str, shape: Sequence[int | None], array: np.ndarray) -> Value:
        """`text` ends where the type of the result goes."""
        type_ = tensor_type(shape, ELEMENT)
        return self.p.op(f"{text} {type_}", type_, array)

    def cast(self, x: Value, shape: Sequence[int | None] | None = None) -> Value:
        shape = self.hide(x.array.shape) if shape is None else list(shape)
        if shape == x.shape:
            return x
        return self.op(f"tensor.cast {x.name} : {x.type} to", shape, x.array)

    def argument(self, array: np.ndarray) -> Value:
        dynamic = [size is None for size in self.hide(array.shape)]
        self.values.append(self.p.argument(array.shape, ELEMENT, array, dynamic))
        return self.values[-1]

    def find(self, sizes: Sequence[int]) -> Value:
        """An earlier value of these sizes, a constant, a new argument, or a function of one."""
        fitting = [x for x in self.values if list(x.array.shape) == list(sizes)]
        if fitting and self.r.random() < 0.6:
            return self.r.choice(fitting)
        array = self.p.random.integers(-99, 100, sizes)
        if self.r.random() < 0.1:
            return self.p.fill(sizes, 5, ELEMENT, [self.number(size) for size in sizes])
        if self.r.random() < 0.1 and array.size:
            return self.op(f"arith.constant dense<{(array * 1.0).tolist()}> :", sizes, array)
        x = self.argument(array)
        return self.negate(x) if self.r.random() < 0.3 else x

    def negate(self, x: Value) -> Value:
        return self.p.elementwise("arith.negf", np.negative, x)

    def subtract(self, x: Value) -> Value:
        other = self.cast(self.find(x.array.shape), x.shape)
        return self.p.elementwise("arith.subf", np.subtract, *self.r.sample([x, other], 2))

    def extract(self, x: Value, at: Slice | None = None) -> Value:
        at = at or Slice(self, x)
        text = f"tensor.extract_slice {x.name}{at.text} : {x.type} to"
        return self.op(text, at.shape, x.array[at.cuts].reshape(at.sizes))

    def insert(self, x: Value, at: Slice | None = None, part: Value | None = None) -> Value:
        at = at or Slice(self, x)
        part = self.cast(part or self.find(at.sizes), at.shape)
        array = x.array.copy()
        array[at.cuts] = part.array.reshape(array[at.cuts].shape)
        text = f"tensor.insert_slice {part.name} into {x.name}{at.text} : {part.type} into"
        return self.op(text, x.shape, array)

    def update(self, x: Value) -> Value:
        """Replaces a slice by a function of itself."""
        at, change = Slice(self, x), self.r.choice([self.subtract, self.negate, self.reverse])
        return self.insert(x, at, change(self.extract(x, at)))

    def pad(self, x: Value) -> Value | None:
        amounts = [[self.r.choice([0, 0, 0, 0, 1, 2, -1, -2]) for _ in "lh"] for _ in x.shape]
        sizes = [size + sum(both) for size, both in zip(x.array.shape, amounts, strict=True)]
        if not sizes or min(sizes) < 0:
            return None
        array = np.pad(x.array, 2, constant_values=7)
        array = array[
            tuple(slice(2 - low, 2 - low + n) for (low, _), n in zip(amounts, sizes, strict=True))
        ]
        low, high = ([self.number(both[side]) for both in amounts] for side in (0, 1))
        shape = [
            None if None in (own, static(before), static(after)) and self.r.random() < 0.8 else size
            for size, own, before, after in zip(sizes, x.shape, low, high, strict=True)
        ]
        filler = self.p.op(f"arith.constant 7.0 : {ELEMENT}", ELEMENT)
        text = f"""tensor.pad {x.name} low{listed(low)} high{listed(high)} {{
  ^bb0({", ".join(f"%i{dim}: index" for dim in range(len(sizes)))}):
    tensor.yield {filler.name} : {ELEMENT}
  }} : {x.type} to"""
        return self.op(text, shape, array)

    def concat(self, x: Value) -> Value | None:
        if not x.shape:
            return None
        dim, parts = self.r.randrange(len(x.shape)), [x]
        for _ in range(self.r.randint(0, 2)):
            sizes = list(x.array.shape)
            sizes[dim] = self.r.choice([0, 1, 2, sizes[dim]])
            parts.insert(self.r.randint(0, len(parts)), self.find(sizes))
        array = np.concatenate([part.array for part in parts], dim)
        text = f"tensor.concat dim({dim}) {names(parts)} : ({types(parts)}) ->"
        return self.op(text, self.hide(array.shape), array)

    def factorise(self, count: int, rank: int) -> list[int]:
        sizes = []
        for _ in range(rank - 1):
            divisors = [n for n in range(1, (count or 3) + 1) if count % n == 0]
            sizes.append(self.r.choice([1, self.r.choice(divisors)]))
            count //= sizes[-1]
        return self.r.sample([*sizes, count], rank)

    def reshape(self, x: Value) -> Value:
        sizes = self.factorise(x.array.size, self.r.randint(x.array.size != 1, 4))
        type_ = f"tensor<{len(sizes)}xindex>"
        if sizes and self.r.random() < 0.7:
            text = f"tensor.from_elements {', '.join(map(self.index, sizes))}"
        else:
            type_, text = type_.replace("index", "i64"), f"arith.constant dense<{sizes or ''}>"
        shape = self.p.op(f"{text} : {type_}", "index")
        text = f"tensor.reshape {x.name}({shape.name}) : ({x.type}, {type_}) ->"
        return self.op(text, self.hide(sizes), x.array.reshape(sizes))

    def collapse(self, x: Value) -> Value | None:
        groups: list[list[int]] = []
        for dim in range(len(x.shape)):
            if not groups or self.r.random() < 0.5:
                groups.append([])
            groups[-1].append(dim)
        if len(groups) == len(x.shape):
            return None
        sizes = [math.prod(x.array.shape[dim] for dim in group) for group in groups]
        shape = [
            None if any(x.shape[dim] is None for dim in group) else size
            for size, group in zip(sizes, groups, strict=True)
        ]
        text = f"tensor.collapse_shape {x.name} {groups} : {x.type} into"
        return self.op(text, shape, x.array.reshape(sizes))

    def expand(self, x: Value) -> Value | None:
        groups, sizes, spelt = [], [], []
        for size, known in zip(x.array.shape, x.shape, strict=True):
            parts = self.factorise(size, self.r.choice([1, 1, 2, 3]))
            groups.append(list(range(len(sizes), len(sizes) + len(parts))))
            sizes += parts
            # A dynamic size becomes at least one dynamic size, and a static one none.
            hidden = self.r.randrange(len(parts))
            for at, part in enumerate(parts):
                spell = self.index if at == hidden else self.number
                spelt.append(spell(part) if known is None else str(part))
        if not len(x.shape) < len(sizes) <= MAX_RANK:
            return None
        text = f"tensor.expand_shape {x.name} {groups} output_shape {listed(spelt)} : {x.type} into"
        return self.op(text, [static(size) for size in spelt], x.array.reshape(sizes))

    def transpose(self, x: Value) -> Value | None:
        rank = len(x.shape)
        return self.p.transpose(x, *self.r.sample(range(rank), rank)) if rank > 1 else None

    def broadcast(self, x: Value) -> Value:
        dim, size = self.r.randint(0, len(x.shape)), self.r.choice(SIZES)
        sizes = [self.p.size(x, own) for own in range(len(x.shape))]
        init = self.p.empty([*sizes[:dim], self.number(size), *sizes[dim:]], ELEMENT)
        text = f"linalg.broadcast ins({x.name} : {x.type}) outs({init.name} : {init.type})"
        array = np.expand_dims(x.array, dim).repeat(size, dim)
        return self.p.op(f"{text} dimensions = [{dim}]", init.type, array)

    def splat(self, x: Value) -> Value | None:
        """One element of `x`, in the shape of an earlier value."""
        if not x.array.size:
            return None
        at = tuple(map(self.r.randrange, x.array.shape))
        text = f"tensor.extract {x.name}{listed([self.index(i) for i in at])} : {x.type}"
        element, sizes = self.p.op(text, ELEMENT), self.r.choice(self.values).array.shape
        shape = self.hide(sizes)
        dynamic = [self.index(n) for n, known in zip(sizes, shape, strict=True) if known is None]
        text = f"tensor.splat {element.name}{listed(dynamic) if dynamic else ''} :"
        return self.op(text, shape, np.full(sizes, x.array[at]))

    def reverse(self, x: Value) -> Value:
        """A look-up, which reverses the first dimension."""
        if not x.shape:
            return x
        indices = [f"%i{dim}" for dim in range(len(x.shape))]
        last = self.index(x.array.shape[0] - 1)
        body = f"""{" ".join(f"{i} = linalg.index {dim} : index" for dim, i in enumerate(indices))}
    %back = arith.subi {last}, %i0 : index
    %y = tensor.extract {x.name}{listed(["%back", *indices[1:]])} : {x.type}"""
        return self.p.generic(body, lambda array: array[::-1], ELEMENT, x)

    def sum(self, x: Value) -> Value | None:
        if not x.shape:
            return None
        dim = self.r.randrange(len(x.shape))
        array = x.array.sum(dim)
        init = self.cast(self.find(array.shape), x.shape[:dim] + x.shape[dim + 1 :])
        text = f"""linalg.reduce {{ arith.addf }} ins({x.name} : {x.type})
      outs({init.name} : {init.type}) dimensions = [{dim}]"""
        return self.p.op(text, init.type, array + init.array)

    def matmul(self, x: Value) -> Value | None:
        if len(x.shape) not in (2, 3):
            return None
        weights = self.p.random.integers(-1, 2, (x.array.shape[-1], self.r.choice(SIZES)))
        return self.p.matmul(x, self.argument(weights), ELEMENT, attributes=[SMALL_TILE])

    def call(self, x: Value) -> Value | None:
        """What is dynamic in the callee may be a constant in the caller."""
        if self.depth == 2:
            return None
        callee = Graph(Program(self.r.getrandbits(32)), self.r, self.depth + 1)
        callee.argument(x.array)
        callee.p.output(callee.grow(self.r.randint(1, 2)))
        operands = []
        for formal in callee.p.arguments:
            if formal.type == "index":
                operands.append(Value(self.index(int(formal.array)), "index", formal.array))
            else:
                operands.append(
                    self.cast(self.argument(formal.array) if operands else x, formal.shape)
                )
        return self.p.call(callee.p, *operands)

    def grow(self, count: int) -> Value:
        ops = [self.extract, self.insert] * 3 + [self.update, self.pad, self.concat, self.call] * 2
        ops += [self.reshape, self.collapse, self.expand, self.cast, self.transpose]
        ops += [self.broadcast, self.splat, self.subtract, self.reverse, self.sum, self.matmul]
        y = self.values[-1]
        while count:
            made = self.r.choice(ops)(self.r.choice([y, y, self.r.choice(self.values)]))
            if made and made.array.ndim <= MAX_RANK and made.array.size <= MAX_ELEMENTS:
                self.values.append(y := made)
                count -= 1
        return y


def draw_movement(p: Program, r: random.Random, chip: str) -> None:
    graph = Graph(p, r)
    graph.argument(p.random.integers(-99, 100, r.choices(SIZES, k=r.randint(1, MAX_RANK))))
    graph.grow(r.randint(3, 8))
    # Every value that nothing uses is a result, and so is one more.
    mentions = Counter(re.findall(r"%v\d+", "\n".join(p.lines)))
    p.output(*(x for x in graph.values if mentions[x.name] == 1), r.choice(graph.values))
