"""Reductions and positions for a `Program`, in the forms that front ends write them."""

from collections.abc import Callable, Sequence

import numpy as np

from .programs import Array, Program, Value, affine_map, tensor_type
from .tools import Run


def _unsigned(function: np.ufunc) -> Callable[[Array, int], Array]:
    return lambda x, axis: function.reduce(x.astype(np.uint64), axis).astype(np.int64)


COMBINERS: dict[str, Callable[[Array, int], Array]] = {
    **dict.fromkeys(["addf", "addi"], np.add.reduce),
    **dict.fromkeys(["mulf", "muli"], np.multiply.reduce),
    **dict.fromkeys(["maximumf", "maxnumf", "maxsi"], np.maximum.reduce),
    **dict.fromkeys(["minimumf", "minnumf", "minsi"], np.minimum.reduce),
    "maxui": _unsigned(np.maximum),
    "minui": _unsigned(np.minimum),
    "andi": np.bitwise_and.reduce,
    "ori": np.bitwise_or.reduce,
    "xori": np.bitwise_xor.reduce,
}


def reduce(p: Program, combiner: str, x: Value, init: Value, dims: Sequence[int]) -> Value:
    rank = x.array.ndim
    terms = np.moveaxis(x.array, dims, range(rank - len(dims), rank))
    terms = terms.reshape(*init.array.shape, terms.size // init.array.size)
    array = COMBINERS[combiner](np.concatenate([terms, init.array[..., None]], -1), -1)
    operands = f"ins({x.name} : {x.type}) outs({init.name} : {init.type})"
    text = f"linalg.reduce {{ arith.{combiner} }} {operands} dimensions = {list(dims)}"
    return p.op(text, init.type, array)


def softmax(p: Program, x: Value, dim: int) -> Value:
    powers = np.exp(x.array - x.array.max(dim, keepdims=True, initial=-np.inf))
    operands = f"ins({x.name} : {x.type}) outs({x.name} : {x.type})"
    text = f"linalg.softmax dimension({dim}) {operands} -> {x.type}"
    return p.op(text, x.type, powers / powers.sum(dim, keepdims=True))


def expand(p: Program, x: Value, dims: Sequence[int] = (-1,)) -> Value:
    """With a size of 1 at each of `dims`, of which none is the first."""
    array = np.expand_dims(x.array, tuple(dims))
    added = [dim % array.ndim for dim in dims]
    groups: list[list[int]] = []
    shape, sizes = [], []
    for dim in range(array.ndim):
        if dim in added:
            groups[-1].append(dim)
        else:
            groups.append([dim])
        shape.append(1 if dim in added else x.shape[len(groups) - 1])
        sizes.append("1" if dim in added else p.size(x, len(groups) - 1))
    type_ = tensor_type(shape, x.element)
    operands = f"{x.name} {groups} output_shape [{', '.join(sizes)}]"
    return p.op(f"tensor.expand_shape {operands} : {x.type} into {type_}", type_, array)


def _mean(p: Program, x: Value, keep: str, along: Sequence[int]) -> Value:
    """The dimensions `along` stay, with size 1."""
    rank = x.array.ndim
    along = [dim % rank for dim in along]
    total = x.array.sum(tuple(along), keepdims=True)
    if keep == "kept":
        sizes = ["1" if dim in along else p.size(x, dim) for dim in range(rank)]
        init = p.fill(total.shape, 0, "f32", sizes)
        iterators = ", ".join('"reduction"' if d in along else '"parallel"' for d in range(rank))
        dims = [f"d{dim}" for dim in range(rank)]
        kept = ["0" if dim in along else f"d{dim}" for dim in range(rank)]
        text = f"""linalg.generic {{iterator_types = [{iterators}],
      indexing_maps = [{affine_map(rank, dims)}, {affine_map(rank, kept)}]}}
      ins({x.name} : {x.type}) outs({init.name} : {init.type}) {{
  ^bb0(%x: f32, %sum: f32):
    %y = arith.addf %x, %sum : f32
    linalg.yield %y : f32
  }} -> {init.type}"""
        sums = p.op(text, init.type, total)
    else:
        sizes = [p.size(x, dim) for dim in range(rank) if dim not in along]
        sums = reduce(
            p, "addf", x, p.fill(total.squeeze(tuple(along)).shape, 0, "f32", sizes), along
        )
    length = x.array.size // total.size
    body = f"%n = arith.constant {length}.0 : f32\n%y = arith.divf %x0, %n : f32"
    if keep == "reshaped":
        sums = expand(p, sums, along)
    mean = p.generic(body, lambda total: total / length, "f32", sums)
    return expand(p, mean, along) if keep == "dropped" else mean


def norm(
    p: Program,
    x: Value,
    gain: Value,
    centre: bool = True,
    keep: str = "dropped",
    along: Sequence[int] = (-1,),
) -> Value:
    """Layer norm, or without `centre` RMS norm.

    `keep` says where the reduced dimension comes back: it is "kept" by the sum, the sum is
    "reshaped", or it is "dropped" until the mean is used.
    """
    wide = p.cast("arith.extf", x, "f32")
    if centre:
        body = "%y = arith.subf %x0, %x1 : f32"
        wide = p.generic(body, np.subtract, "f32", wide, _mean(p, wide, keep, along))
    spread = _mean(p, p.elementwise("arith.mulf", np.multiply, wide, wide), keep, along)
    scale = p.elementwise("math.rsqrt", lambda v: v**-0.5, spread)
    body = f"""%unit = arith.mulf %x0, %x1 : f32
    %gain = arith.extf %x2 : {gain.element} to f32
    %product = arith.mulf %unit, %gain : f32
    %y = arith.truncf %product : f32 to {x.element}"""
    return p.generic(body, lambda a, b, c: a * b * c, x.element, wide, scale, gain)


def add_position(p: Program, x: Value) -> Value:
    """Adds a number whose digits in base 100 are each element's indices."""
    body, rank = (
        "%n0 = arith.constant 0 : index\n%base = arith.constant 100 : index\n",
        x.array.ndim,
    )
    for dim in range(rank):
        body += f"""%i{dim} = linalg.index {dim} : index
        %m{dim} = arith.muli %n{dim}, %base : index
        %n{dim + 1} = arith.addi %m{dim}, %i{dim} : index
        """
    body += f"""%whole = arith.index_cast %n{rank} : index to i32
    %real = arith.sitofp %whole : i32 to f32
    %y = arith.addf %x0, %real : f32"""
    numbers = sum(i * 100 ** (rank - 1 - d) for d, i in enumerate(np.indices(x.array.shape)))
    return p.generic(body, lambda values: values + numbers, "f32", x)


def check(p: Program, chip: str = "sm_90a", rtol: float = 0, atol: float = 0) -> Run:
    """Against NumPy, and within the bounds of `tc-run --check`."""
    return p.check(chip, rtol, atol, flags=["--check"])
