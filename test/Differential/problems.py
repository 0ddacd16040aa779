"""Random programs around a matmul. Each draw_* function at the end fills a Program."""

import math
import random

import numpy as np

from support.programs import ELEMENTS, FORMATS, SMALL_TILE, Format, Program, Value

SHARED_BYTES = {"sm_80": 163 << 10, "sm_86": 99 << 10, "sm_89": 99 << 10, "sm_90a": 227 << 10}
# Left for the epilogue's buffers, for mbarriers and for alignment.
SPARE_BYTES = 40 << 10


def pick_schedule(r: random.Random, chip: str, element: str) -> str:
    """The limits here are the hardware's, not the compiler's."""
    hopper = chip == "sm_90a"
    size = ELEMENTS[element].itemsize
    step = max(32 // size, 8)
    while True:
        if hopper:
            warps = r.choice([[4, 1], [8, 1], [12, 1], [4, 2], [8, 2]])
        else:
            warps = [r.randint(1, 4), r.randint(1, 4)]
        rows, columns = 16 * r.randint(1, 2 if hopper else 4), 8 * r.randint(1, 16 if hopper else 8)
        m, n, k = rows * warps[0], columns * warps[1], r.choice([1, 2, 3, 4, 8]) * step
        stages = r.randint(1, 5)
        # Other formats take two registers an element, or keep a second accumulator and operands.
        accumulators = rows * columns // 32 * (1 if size == 2 else 3)
        if (
            stages * ((m + n) * k * size + 2048) + SPARE_BYTES <= SHARED_BYTES[chip]
            and accumulators <= (128 if warps[0] * warps[1] <= 8 else 64)
            and max(m, n) <= 256
            and (size > 1 or (k <= 128 and columns % 16 == 0))
        ):
            break
    cluster = r.choice([[1, 1], [2, 1], [1, 2], [2, 2], [3, 1], [1, 4]]) if hopper else [1, 1]
    return (
        f"schedule = #tc.schedule<tile = {[m, n, k]}, stages = {stages}, warps = {warps},"
        f" cluster = {cluster}, band = {r.choice([1, 2, 3, 8])}>"
    )


def pick_form(r: random.Random, chip: str, element: str, m: int, n: int, is_static: bool) -> str:
    """A schedule for an M x N result with at least one of swap, pingpong, split and tail."""
    wgmma = chip == "sm_90a" and element != "f64"
    swap, pingpong, split = (r.random() < 0.5, wgmma and r.random() < 0.5, r.random() < 0.5)
    swap = swap or not (pingpong or split)
    warps = r.choice([[4, 1], [4, 1], [4 if pingpong else 8, 1]] if wgmma else [[2, 2], [4, 1]])
    tile = [16 * warps[0] * r.choice([1, 1, 2]), warps[1] * r.choice([8, 16, 32, 48])]
    if swap:
        tile, warps = tile[::-1], warps[::-1]
    depth = r.choice([1, 2]) * max(32 // ELEMENTS[element].itemsize, 8)
    fields = {"tile": [*tile, depth], "warps": warps, "stages": r.randint(1, 4), "swap": swap}
    tiles = max(-(-m // tile[0]), -(-n // tile[1]))
    if split:
        fields["split"] = r.choice([2, 2, 3, 4, 7, 8, 11])
        if is_static and tiles > 1 and r.random() < 0.5:
            fields["tail"] = r.randint(1, tiles - 1)
    if wgmma and (not split or "tail" in fields):
        fields |= {"pingpong": pingpong, "cluster": r.choice([[1, 1], [2, 1], [1, 2], [2, 2]])}
    spelt = ", ".join(f"{name} = {str(value).lower()}" for name, value in fields.items())
    return f"schedule = #tc.schedule<{spelt}>"


def pick_size(r: random.Random) -> int:
    return r.choices([0, 1, r.randint(2, 150), 16 * r.randint(1, 10)], [1, 2, 10, 12])[0]


def pick_format(r: random.Random, chip: str) -> Format:
    formats = [format_ for format_ in FORMATS.values() if chip in format_.chips]
    return r.choice([*formats, FORMATS["f16"], FORMATS["bf16"]])


def pick_broadcast(r: random.Random, shape: list[int]) -> list[int]:
    """A shape that broadcasts to `shape`."""
    kept = shape[r.choice([0, r.randint(0, len(shape))]) :]
    return [size if r.random() < 0.75 else 1 for size in kept]


def pick_view(r: random.Random, shape: list[int]) -> tuple[list[int], list[slice]]:
    """A larger shape, and where `shape` lies in it."""
    sizes, cuts = [], []
    for dim, size in enumerate(shape, -len(shape)):
        start, after = (r.choice([0, 0, 1, 3, 16] if dim >= -2 else [0, 1]) for _ in "sa")
        step = r.choice([1, 1, 1, 1, 2, 3])
        sizes.append(start + size * step + after)
        cuts.append(slice(start, start + size * step, step))
    return sizes, cuts


def pick_tensor(p: Program, r: random.Random, shape: list[int], element: str, kind: str) -> Value:
    """`kind` says whether it may have dynamic sizes, or be a view."""
    if kind == "dynamic":
        return p.argument(
            shape, element, dynamic=[size != 1 and r.random() < 0.7 for size in shape]
        )
    if kind == "view" and shape and math.prod(shape) and r.random() < 0.7:
        sizes, cuts = pick_view(r, shape)
        return p.extract(p.argument(sizes, element), *cuts)
    return p.argument(shape, element)


def pick_epilogue(p: Program, r: random.Random, x: Value, kind: str) -> Value:
    """A few ops whose results are correctly rounded, so that NumPy's are the same."""
    integer = x.element.startswith("i")
    binary = {
        "arith.addi" if integer else "arith.addf": np.add,
        "arith.subi" if integer else "arith.subf": np.subtract,
        "arith.muli" if integer else "arith.mulf": np.multiply,
        "arith.maxsi" if integer else "arith.maximumf": np.maximum,
    }
    for _ in range(r.choice([0, 0, 1, 2, 3])):
        if r.random() < 0.25:
            x = p.elementwise("math.absi" if integer else "math.absf", np.abs, x)
            continue
        op, function = r.choice(list(binary.items()))
        other = pick_tensor(p, r, pick_broadcast(r, list(x.array.shape)), x.element, kind)
        if other.type == x.type and other.array.shape == x.array.shape and r.random() < 0.5:
            x = p.elementwise(op, function, x, other)
        else:
            x = p.generic(f"%y = {op} %x0, %x1 : {x.element}", function, x.element, x, other)
    if x.element == "f32" and r.random() < 0.3:
        return p.cast("arith.truncf", x, r.choice(["f16", "bf16"]))
    if integer and r.random() < 0.3:
        return p.cast("arith.trunci", x, "i8")
    return x


def finish(p: Program, r: random.Random, x: Value, kind: str) -> None:
    x = pick_epilogue(p, r, x, kind)
    if kind == "view" and x.array.size and r.random() < 0.7:
        sizes, cuts = pick_view(r, list(x.array.shape))
        x = p.insert(x, p.argument(sizes, x.element), *cuts)
    p.output(x)


def draw_scheduled(p: Program, r: random.Random, chip: str) -> None:
    """One GEMM under a random schedule. Rows of 16-bit elements are aligned."""
    format_ = r.choice([FORMATS["f16"], FORMATS["bf16"], *(pick_format(r, chip) for _ in "ab")])
    element = format_.element
    transposes = [r.random() < 0.5 for _ in "ab"]
    m = 8 * r.randint(1, 50) if transposes[0] else r.randint(1, 400)
    n, k = 8 * r.randint(1, 50), 8 * r.randint(1, 40)
    a = p.argument((k, m) if transposes[0] else (m, k), element)
    b = p.argument((n, k) if transposes[1] else (k, n), element)
    result = (
        r.choice(["f32", "f16", "bf16"]) if format_.accumulator == "f32" else format_.accumulator
    )
    attributes = [*format_.attributes, pick_schedule(r, chip, element)]
    p.output(p.matmul(a, b, result, transposes=transposes, attributes=attributes))


def draw_form(p: Program, r: random.Random, chip: str) -> None:
    """Swapped operands, ping-pong or split-K, with batches, a gate or an epilogue."""
    format_ = r.choice([FORMATS["f16"], FORMATS["bf16"], *(pick_format(r, chip) for _ in "ab")])
    element, kind = format_.element, r.choice(["static", "static", "view", "dynamic"])
    transposes = [r.random() < 0.25, r.random() < 0.6]
    m = r.choice([r.randint(2, 16), 16 * r.randint(1, 20), r.randint(2, 300)])
    n, k = 16 * r.randint(1, 20), r.choice([16 * r.randint(0, 30), r.randint(1, 400)])
    batch = r.choice([[], [], [2]])
    operands = "static" if kind == "view" and r.random() < 0.7 else kind
    a = pick_tensor(p, r, batch + ([k, m] if transposes[0] else [m, k]), element, operands)
    attributes = [*format_.attributes, pick_form(r, chip, element, m, n, kind != "dynamic")]

    def gemm(result: str) -> Value:
        b = pick_tensor(p, r, batch + ([n, k] if transposes[1] else [k, n]), element, operands)
        return p.matmul(a, b, result, transposes=transposes, attributes=attributes)

    d = gemm(
        r.choice(["f32", "f16", "bf16"]) if format_.accumulator == "f32" else format_.accumulator
    )
    if d.element == "f32" and r.random() < 0.5:
        gate = p.elementwise("math.absf", np.abs, gemm("f32"))
        d = p.generic("%y = arith.mulf %x0, %x1 : f32", np.multiply, "f32", d, gate)
    finish(p, r, d, kind)


def draw_matmul(p: Program, r: random.Random, chip: str) -> None:
    """Any tc.matmul, or two of them under a gate."""
    format_, kind = pick_format(r, chip), r.choice(["static", "dynamic", "view"])
    m, n, k = (pick_size(r) for _ in "mnk")
    batch = [r.randint(1, 3) for _ in range(r.choice([0, 0, 1, 1, 2]))]
    transposes = [r.random() < 0.5 for _ in "ab"]
    left = pick_broadcast(r, batch) + ([k, m] if transposes[0] else [m, k])
    right = pick_broadcast(r, batch) + ([n, k] if transposes[1] else [k, n])
    shape = [*np.broadcast_shapes(left[:-2], right[:-2]), m, n]
    result = (
        r.choice(["f32", "f32", "f16", "bf16"])
        if format_.accumulator == "f32"
        else format_.accumulator
    )
    a = pick_tensor(p, r, left, format_.element, kind)

    attributes = [*format_.attributes]
    if kind == "dynamic" and r.random() < 0.9:
        attributes.append(SMALL_TILE)

    def scale() -> Value | float:
        if result == "i32" or r.random() < 0.5:
            return 1
        number = r.choice([0, 0.5, -1, 2])
        return p.scalar(number) if r.random() < 0.5 else number

    def gemm() -> Value:
        b, c = pick_tensor(p, r, right, format_.element, kind), None
        if r.random() < 0.5:
            element = r.choice([result, format_.element])
            c = pick_tensor(p, r, pick_broadcast(r, shape), element, kind)
        options = {"transposes": transposes, "attributes": attributes}
        return p.matmul(a, b, result, c, alpha=scale(), beta=scale() if c else 1, **options)

    d = gemm()
    if result == "f32" and r.random() < 0.3:
        gate = p.elementwise("math.absf", np.abs, gemm())
        d = p.generic("%y = arith.mulf %x0, %x1 : f32", np.multiply, "f32", d, gate)
    finish(p, r, d, kind)


def draw_linalg(p: Program, r: random.Random, chip: str) -> None:
    """A contraction in one of linalg's forms."""
    format_, kind = pick_format(r, chip), r.choices(["static", "dynamic", "view"], [4, 1, 4])[0]
    op = r.choice(["linalg.matmul", "linalg.batch_matmul", "linalg.contract", "linalg.generic"])
    operands = ["mk", "kn", "mn"] if op == "linalg.matmul" else ["bmk", "bkn", "bmn"]
    if "matmul" not in op:
        for index in r.choice([[], [0], [1], [0, 1, 2]]):
            operands[index] = operands[index][1:]
        operands = ["".join(r.sample(dims, len(dims))) for dims in operands]
    sizes = {"b": r.randint(1, 3), **{dim: pick_size(r) for dim in "mnk"}}
    left, right, shape = ([sizes[dim] for dim in dims] for dims in operands)
    a, b = (pick_tensor(p, r, s, format_.element, kind) for s in (left, right))
    if r.random() < 0.5:
        init = p.fill(shape, r.choice([0, 0, 3]), format_.accumulator)
    else:
        init = pick_tensor(p, r, shape, format_.accumulator, kind)
    finish(p, r, p.contract(op, "{},{}->{}".format(*operands), a, b, init), kind)
