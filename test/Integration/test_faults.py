"""Faults that users of other tools have met.

The lit tests have tails and short pipelines, test_large_offsets.py has offsets past 32 bits,
and test_formats.py has the rounding of tf32.
"""

import re

import numpy as np
import pytest

from support import tools
from support.programs import SMALL_TILE, Program

each_chip = pytest.mark.parametrize("chip", ["sm_80", "sm_90a"])


@each_chip
@pytest.mark.parametrize("dynamic", [False, True])
def test_an_empty_k(chip, dynamic):
    p = Program()
    a, b = (p.argument(shape, "f16", dynamic=dynamic) for shape in [(72, 0), (0, 40)])
    c = p.argument((72, 40), "f32", dynamic=dynamic)
    for addend in (None, c):
        p.output(p.matmul(a, b, "f32", addend, beta=2, attributes=[SMALL_TILE]))
    p.check(chip)


@each_chip
@pytest.mark.parametrize("dynamic", [False, True])
def test_empty_results(chip, dynamic):
    p = Program()
    for shapes in [((0, 32), (32, 40)), ((72, 32), (32, 0)), ((0, 72, 32), (32, 40))]:
        a, b = (p.argument(s, "f16", dynamic=[dynamic and size == 0 for size in s]) for s in shapes)
        p.output(p.matmul(a, b, "f32", attributes=[SMALL_TILE]))
    assert p.check(chip).total("global_bytes_written") == 0


@each_chip
@pytest.mark.parametrize("at_run_time", [False, True])
def test_zero_beta_does_not_read_c(chip, at_run_time):
    p = Program()
    a, b = p.argument((64, 16), "f16"), p.argument((16, 64), "f16")
    c = p.argument((64, 64), "f32", np.nan)
    p.output(p.matmul(a, b, "f32", c, alpha=2, beta=p.scalar(0) if at_run_time else 0))
    assert p.check(chip).total("global_bytes_read") < 4 * c.array.size


@each_chip
def test_odd_pitches(chip):
    p = Program()
    a = p.extract(p.argument((72, 511), "bf16"), slice(None), slice(0, 136))
    p.output(p.matmul(a, p.argument((136, 511), "bf16"), "bf16"))
    p.check(chip)


@each_chip
def test_bias_starts_two_bytes_in(chip):
    p = Program()
    a, b = p.argument((72, 64), "f16"), p.argument((64, 128), "f16")
    bias = p.extract(p.argument((136,), "f16"), slice(1, 129))
    p.output(p.matmul(a, b, "f16", bias))
    assert len(p.check(chip).launches) == 1


@each_chip
@pytest.mark.parametrize("element", ["bf16", "f32"])
def test_nothing_outside_a_view_changes(chip, element):
    """470 columns end inside a 16-byte piece, which a TMA store would overwrite whole."""
    p = Program()
    a, b = p.argument((72, 64), "bf16"), p.argument((470, 64), "bf16")
    guards = p.argument((72, 512), element, 777)
    d = p.matmul(a, b, element, transposes=(False, True))
    p.output(p.insert(d, guards, slice(None), slice(0, 470)))
    assert len(p.check(chip).launches) == 1


@pytest.mark.parametrize(("chip", "rows", "warps"), [("sm_80", 16, 1), ("sm_90a", 64, 4)])
def test_batch_past_the_grid_limit(chip, rows, warps):
    """A grid's second and third dimensions end at 65,535. The tile is the cheapest to emulate."""
    schedule = f"schedule = #tc.schedule<tile = [{rows}, 8, 16], warps = [{warps}, 1], stages = 1>"
    p = Program()
    a, b = p.argument((65537, 1, 8), "f16"), p.argument((8, 8), "f16")
    p.output(p.matmul(a, b, "f32", attributes=[schedule]))
    p.check(chip)


def schedule_of(program, chip):
    level = f"--lower-to-tensorcore=chip={chip} stop-after=tc"
    return re.search(r"#tc.schedule<.*?>", tools.call("tc-opt", str(program), level))[0]


def gemm(m, n, k, element, attributes=()):
    p = Program()
    a, b = p.argument((m, k), element), p.argument((k, n), element)
    p.output(p.matmul(a, b, "f32", attributes=attributes))
    return p


def test_large_f32_tile_fits_a_small_chip():
    """The 4096-cube's schedule launches, within the emulated chip's shared memory."""
    square = "tensor<4096x4096xf32>"
    large = f"""func.func @f(%a: {square}, %b: {square}) -> {square} {{
      %d = tc.matmul %a, %b : ({square}, {square}) -> {square}
      return %d : {square}
    }}"""
    gemm(136, 136, 136, "f32", [f"schedule = {schedule_of(large, 'sm_86')}"]).check("sm_86")


@each_chip
def test_a_long_k_accumulates_in_f32(chip):
    """Partial sums in the result's type would lose the low bits of these."""
    p = Program()
    a, b = (p.argument(s, "bf16", p.random.integers(0, 4, s)) for s in [(8, 14336), (14336, 16)])
    p.output(p.matmul(a, b, "bf16"))
    p.check(chip)


@each_chip
def test_the_largest_f32_survives_splitting(chip):
    """Rounded to tf32, it would become infinite."""
    p = Program()
    a, b = p.argument((16, 1), "f32", np.finfo(np.float32).max), p.argument((1, 8), "f32", 0.5)
    p.output(p.matmul(a, b, "f32"))
    p.check(chip, rtol=1e-6)


@each_chip
def test_odd_m_is_no_cliff(chip):
    """An odd M gets the kernel of the next even one."""

    def kernel(m):
        a, b, d = f"tensor<{m}x100000xf16>", "tensor<100000x64xf16>", f"tensor<{m}x64xf32>"
        source = f"""func.func @f(%a: {a}, %b: {b}) -> {d} {{
          %d = tc.matmul %a, %b : ({a}, {b}) -> {d}
          return %d : {d}
        }}"""
        text = tools.call(
            "tc-opt", source, f"--lower-to-tensorcore=chip={chip} stop-after=pipeline"
        )
        return re.findall(r"!tile.ring<.*|by \w+|tile.launch|tile.mma", text)

    for m in range(3, 16, 2):
        assert kernel(m) == kernel(m + 1)
    gemm(3, 8, 100000, "f16").check(chip)
