"""Random problems and legal schedules. The limits here are the hardware's, not the compiler's."""

import random

from Support.programs import ELEMENTS, Program

SHARED_BYTES = {"sm_80": 163 << 10, "sm_86": 99 << 10, "sm_89": 99 << 10, "sm_90a": 227 << 10}
# Left for the epilogue's buffers, for mbarriers and for alignment.
SPARE_BYTES = 40 << 10


def draw_schedule(r: random.Random, chip: str, element: str) -> str:
    hopper = chip == "sm_90a"
    size = ELEMENTS[element].itemsize
    while True:
        if hopper:
            warps = r.choice([[4, 1], [8, 1], [12, 1], [4, 2], [8, 2]])
        else:
            warps = [r.randint(1, 4), r.randint(1, 4)]
        rows, columns = 16 * r.randint(1, 2 if hopper else 4), 8 * r.randint(1, 16 if hopper else 8)
        m, n, k = rows * warps[0], columns * warps[1], r.choice([1, 2, 3, 4, 8]) * 32 // size
        stages = r.randint(1, 5)
        accumulators = rows * columns // 32
        if (
            stages * ((m + n) * k * size + 2048) + SPARE_BYTES <= SHARED_BYTES[chip]
            and accumulators <= (128 if warps[0] * warps[1] <= 8 else 64)
            and max(m, n) <= 256
        ):
            break
    cluster = r.choice([[1, 1], [2, 1], [1, 2], [2, 2], [3, 1], [1, 4]]) if hopper else [1, 1]
    return (
        f"schedule = #tc.schedule<tile = {[m, n, k]}, stages = {stages}, warps = {warps},"
        f" cluster = {cluster}, band = {r.choice([1, 2, 3, 8])}>"
    )


def draw_scheduled(p: Program, r: random.Random, chip: str) -> None:
    """A product with aligned rows, under a random schedule."""
    element = r.choice(["f16", "bf16"])
    transposes = [r.random() < 0.5 for _ in "ab"]
    m = 8 * r.randint(1, 50) if transposes[0] else r.randint(1, 400)
    n, k = 8 * r.randint(1, 50), 8 * r.randint(1, 40)
    a = p.argument((k, m) if transposes[0] else (m, k), element)
    b = p.argument((n, k) if transposes[1] else (k, n), element)
    result = r.choice(["f32", "f16", "bf16"])
    schedule = draw_schedule(r, chip, element)
    p.output(p.matmul(a, b, result, transposes=transposes, attributes=[schedule]))
