"""Each number format, on each chip that has it: results, errors and machine code."""

import itertools
import re

import numpy as np
import pytest

from support import tools
from support.machine_code import assemble_cleanly, count
from support.programs import Program, rounded

# The types of A, B and the result, and the op's attributes.
FORMATS = {
    "f16": ("f16", "f16", "f32", []),
    "bf16": ("bf16", "bf16", "f32", []),
    "tf32": ("f32", "f32", "f32", ['precision = "tf32"']),
    "f32": ("f32", "f32", "f32", []),
    "f64": ("f64", "f64", "f64", []),
    "i8": ("i8", "i8", "i32", []),
    "e4m3": ("f8E4M3FN", "f8E4M3FN", "f32", []),
    "e5m2": ("f8E5M2", "f8E5M2", "f32", []),
    "mixed": ("f8E5M2", "f8E4M3FN", "f32", []),
}
FP8 = ("e4m3", "e5m2", "mixed")
K_MAJOR = (False, True)


def on_chips(*names):
    """Each format with Hopper and with the oldest chip that has it."""
    pairs = [(n, chip) for n in names for chip in ("sm_89" if n in FP8 else "sm_80", "sm_90a")]
    return pytest.mark.parametrize(("name", "chip"), pairs)


def gemm(name, a, b, transposes=K_MAJOR, schedule="", dynamic=False):
    """A program for a @ b, with the operands stored as `transposes` says."""
    *elements, result, attributes = FORMATS[name]
    p = Program()
    stored = [x.mT if t else x for x, t in zip((a, b), transposes, strict=True)]
    left, right = (
        p.argument(x.shape, e, x, dynamic) for x, e in zip(stored, elements, strict=True)
    )
    if schedule:
        attributes = [*attributes, f"schedule = #tc.schedule<{schedule}>"]
    p.output(p.matmul(left, right, result, transposes=transposes, attributes=attributes))
    return p


def integers(m, n, k):
    random = np.random.default_rng(0)
    return (random.integers(-3, 4, shape) for shape in ((m, k), (k, n)))


def large(name, *, gemms=1, transposes=K_MAJOR, dynamic=False):
    """The text of a 4096-cube. Two GEMMs are multiplied, as under a gate."""
    a, b, result, attributes = FORMATS[name]
    attributes = attributes + [f"transpose_{x}" for x, t in zip("ab", transposes, strict=True) if t]
    a, b, d = (f"tensor<{'?x?x?' if dynamic else '4096x4096'}x{e}>" for e in (a, b, result))
    rest = f"{{{', '.join(attributes)}}} : ({a}, {b}) -> {d}"
    gate = f"""%y = tc.matmul %a, %c {rest}
      %z = arith.mul{result[0]} %x, %y : {d}"""
    return f"""func.func @large(%a: {a}, %b: {b}, %c: {b}) -> {d} {{
      %x = tc.matmul %a, %b {rest}
      {gate if gemms == 2 else ""}
      return {"%z" if gemms == 2 else "%x"} : {d}
    }}"""


def schedule_of(source, chip):
    lowered = tools.call("tc-opt", source, f"--lower-to-tensorcore=chip={chip} stop-after=tc")
    return re.search(r"#tc.schedule<(.*?)>", lowered)[1]


@on_chips("tf32", "f32", "f64", "i8", "mixed")
@pytest.mark.parametrize("transposes", list(itertools.product((False, True), repeat=2)))
def test_transposes(name, chip, transposes):
    gemm(name, *integers(80, 112, 176), transposes).check(chip)


@on_chips(*FORMATS)
def test_large_schedule(name, chip):
    """It is exact on ragged tiles and a wrapping circular buffer, with no bank conflicts."""
    p = gemm(name, *integers(136, 272, 1168), schedule=schedule_of(large(name), chip))
    run = p.check(chip, sms=2)
    assert len(run.launches) == 1
    assert run.total("shared_conflict_wavefronts") == 0


@on_chips("f16", "tf32", "f32", "f64", "i8", "e4m3")
@pytest.mark.parametrize("k", [0, 131])
def test_dynamic_and_misaligned(name, chip, k):
    gemm(name, *integers(33, 45, k), dynamic=True).check(chip)


@on_chips("f16", "tf32", "f32", "f64", "i8", "e4m3")
def test_two_gemms(name, chip):
    a, b, result, attributes = FORMATS[name]
    p = Program()
    x = p.argument((72, 288), a)
    gate, up = (
        p.matmul(x, p.argument((144, 288), b), result, transposes=K_MAJOR, attributes=attributes)
        for _ in range(2)
    )
    p.output(p.elementwise(f"arith.mul{result[0]}", np.multiply, gate, up))
    assert len(p.check(chip).launches) == 1


@pytest.mark.parametrize("chip", ["sm_80", "sm_90a"])
@pytest.mark.parametrize("k", [3, 32], ids=["misaligned", "aligned"])
def test_tf32_rounds_to_nearest(chip, k):
    """Ties go to even on Hopper, whichever unit rounds, and away from zero before it."""
    values = np.random.default_rng(0).integers(2048, 8192, (64, k))
    unit = np.where(values < 4096, 2, 4)
    nearest = unit * (np.round(values / unit) if chip == "sm_90a" else (values + unit // 2) // unit)
    ones = np.ones((k, 64))
    left = gemm("tf32", values, ones).run(chip, "--exact").results[0]
    right = gemm("tf32", ones.T, values.T).run(chip, "--exact").results[0]
    np.testing.assert_array_equal(left, nearest @ ones)
    np.testing.assert_array_equal(right, ones.T @ nearest.T)


@pytest.mark.parametrize(
    "schedule", ["tile = [128, 128, 32]", "tile = [64, 64, 32], pingpong = true"]
)
def test_splitting_b_once_changes_no_bit(schedule):
    """On one multiprocessor, even this f32 product repays a launch that splits B."""
    random = np.random.default_rng(0)
    a, b = random.standard_normal((520, 204)), random.standard_normal((204, 136))
    b[9, 2], b[50, 11] = -np.inf, np.nan
    with np.errstate(invalid="ignore"):
        p = gemm("f32", a, b, schedule=schedule)
    once, each_step = (p.run("sm_90a", "--exact", sms=sms) for sms in (1, 132))
    assert [len(run.launches) for run in (once, each_step)] == [2, 1]
    np.testing.assert_array_equal(once.results[0], each_step.results[0])


@on_chips("f32", "tf32")
def test_infinities_and_nans(name, chip):
    a, b = (x.astype(float) for x in integers(64, 64, 64))
    a[3, 5], a[7, 40], b[9, 2], b[50, 11] = np.inf, -np.inf, -np.inf, np.nan
    with np.errstate(invalid="ignore"):
        gemm(name, a, b).check(chip)


@pytest.mark.parametrize(
    ("name", "chip", "schedule"),
    [
        *((name, chip, "") for name in ("f32", "tf32") for chip in ("sm_80", "sm_90a")),
        ("f32", "sm_90a", "swap = true"),
    ],
)
def test_every_product_of_special_values(name, chip, schedule):
    # The first three are NaNs whose set bits are all among those that Tensor Cores ignore.
    bits = [0x7F800001, 0xFF801000, 0x7F801FFF, 0x7FC00000, 0x7F800000, 0xFF800000]
    values = np.append(
        np.uint32(bits).view(np.float32), np.float32([0, 1, -3, 1.001, -1e-30, 3e38])
    )
    a = np.stack([values, np.ones_like(values)], axis=1)
    with np.errstate(invalid="ignore", over="ignore"):
        program = gemm(name, a, a.T, schedule=schedule)
        expected = values[:, None] * values + 1
    # Any conversion on the way would make the NaNs quiet.
    actual = tools.run(str(program), chip, [a, a], "--exact").results[0]
    np.testing.assert_allclose(actual, expected, rtol=2**-18 if name == "f32" else 2**-9)


@pytest.mark.parametrize("chip", ["sm_80", "sm_90a"])
def test_integer_accumulators_wrap(chip):
    k = 2**17 + 128
    run = gemm("i8", np.full((1, k), -128), np.full((k, 1), -128)).run(chip)
    assert run.results[0] == 128 * 128 * k - 2**32


# The largest relative L2 error at K = 4096. docs/numerics.md gives the errors that -s prints.
LIMITS = {
    "f16": 1e-4,
    "bf16": 1e-4,
    "tf32": 5e-4,
    "f32": 1e-6,
    "f64": 1e-14,
    "e4m3": 1e-3,
    "e5m2": 1e-3,
}


@on_chips(*LIMITS)
@pytest.mark.parametrize("inputs", ["normal", "positive"])
def test_error(name, chip, inputs):
    """Tensor cores truncate, so their errors add up most on inputs of one sign."""
    random = np.random.default_rng(0)
    draw = random.standard_normal if inputs == "normal" else random.random
    a, b = (rounded(draw(shape), FORMATS[name][0]) for shape in ((64, 4096), (4096, 64)))
    p = gemm(name, a, b, schedule=schedule_of(large(name), chip))
    error = np.linalg.norm(p.run(chip, "--exact").results[0] - a @ b) / np.linalg.norm(a @ b)
    print(f"relative L2 error of {name} on {chip}, {inputs}: {error:.1e}")
    assert error < LIMITS[name]


@pytest.mark.parametrize("chip", ["sm_80", "sm_86"])
def test_missing_format(chip):
    with pytest.raises(tools.ToolError, match=f"{chip} has no Tensor Cores .* sm_89, sm_90a"):
        tools.compile_ptx(large("e4m3"), chip)


@on_chips("f16", "tf32", "f32", "f64", "i8", "mixed")
@pytest.mark.parametrize(("start", "step"), [(1, 1), (4, 1), (0, 3)])
def test_views(name, chip, start, step):
    """Vectors narrower than 16 bytes, rows that end inside one, and gaps between elements."""
    *elements, result, attributes = FORMATS[name]
    p = Program()

    def view(rows, columns, element):
        pitch = -(-(columns * step + start) // 4) * 4
        whole = p.argument((rows, pitch), element)
        return whole, (slice(None), slice(start, start + columns * step, step))

    a, b = (p.extract(whole, *cuts) for whole, cuts in map(view, (37, 29), (83, 83), elements))
    whole, cuts = view(37, 29, result)
    d = p.matmul(a, b, result, transposes=K_MAJOR, attributes=attributes)
    p.output(p.insert(d, whole, *cuts))
    p.check(chip)


@on_chips("tf32", "i8", "e4m3")
def test_a_kernel_that_transposes_for_itself(name, chip):
    """tc.matmul would repack these operands. In tile IR they pass through registers."""
    element, _, result, _ = FORMATS[name]
    memref, buffer = f"memref<64x64x{element}>", f"!tile.buffer<64x64x{element}>"
    view, d, tile = f"!tile.view<64x64x{element}>", f"memref<64x64x{result}>", f"64x64x{result}"
    source = f"""
    tile.kernel @kernel(%a: {memref}, %b: {memref}, %d: {d})
        attributes {{warps = array<i64: 4, 1>}} {{
      %i = arith.constant 0 : i32
      %av = tile.view %a : {memref} -> {view}
      %bv = tile.view %b : {memref} -> {view}
      %dv = tile.view %d : {d} -> !tile.view<{tile}>
      %x = tile.alloc : {buffer}
      %y = tile.alloc : {buffer}
      tile.copy_in %av[%i, %i] to %x : {buffer}
      tile.copy_in %bv[%i, %i] to %y : {buffer}
      %t = tile.transpose %x : {buffer}
      %zero = arith.constant dense<{"0" if name == "i8" else "0.0"}> : tensor<{tile}>
      %sum = tile.mma %t, %y, %zero : {buffer}, {buffer}, tensor<{tile}>
      tile.store %sum to %dv[%i, %i] : tensor<{tile}>
    }}
    func.func @main(%a: {memref}, %b: {memref}, %d: {d} {{tc.result}}) {{
      tile.launch @kernel(%a, %b, %d) : {memref}, {memref}, {d}
      return
    }}"""
    a, b = integers(64, 64, 64)
    np.testing.assert_array_equal(tools.run(source, chip, [a, b]).results[0], a.T @ b)


@pytest.mark.parametrize(
    ("name", "schedule", "limit"),
    [
        ("e4m3", "tile = [128, 128, 256]", "stay accurate only up to 128"),
        ("f32", "tile = [128, 256, 32], warps = [8, 1]", "needs 256 registers"),
        ("i8", "tile = [64, 40, 32], warps = [4, 1]", "integer wgmma needs a multiple of 16"),
        ("f64", "tile = [64, 64, 4]", "must be a multiple of 8"),
    ],
)
def test_impossible_schedules(name, schedule, limit):
    with pytest.raises(tools.ToolError, match=limit):
        tools.compile_ptx(str(gemm(name, *integers(64, 64, 64), schedule=schedule)), "sm_90a")


# The opcode of a format's MMAs, without and with wgmma.
OPCODES = {
    "bf16": (r"HMMA\.16816", "HGMMA"),
    "tf32": (r"HMMA\.1688.*TF32", "HGMMA.*TF32"),
    "f32": (r"HMMA\.1688.*TF32", "HGMMA.*TF32"),
    "f64": (r"DMMA\.884", r"DMMA\.16x8x4"),
    "i8": (r"IMMA\.16832", "IGMMA"),
    "mixed": (r"QMMA\.16832.*E5M2\.E4M3", r"QGMMA.*E5M2\.E4M3"),
}
# The most instructions that the K loop may have for each of them.
INSTRUCTIONS = {
    "bf16": (2.5, 15),
    "tf32": (4.5, 15),
    "f32": (5, 30),
    "f64": (2.5, 4),
    "i8": (2.5, 15),
    "mixed": (4.5, 30),
}


@on_chips(*OPCODES)
@pytest.mark.parametrize("gemms", [1, 2])
def test_k_loop(name, chip, gemms):
    opcode, most = OPCODES[name][chip == "sm_90a"], INSTRUCTIONS[name][chip == "sm_90a"]
    loop = assemble_cleanly(large(name, gemms=gemms), chip).shortest_loop(opcode)
    assert len(loop) <= most * count(loop, opcode)


@on_chips("bf16", "f32", "mixed")
def test_dynamic_batches_do_not_spill(name, chip):
    code = assemble_cleanly(large(name, dynamic=True), chip)
    assert count(code.opcodes, OPCODES[name][chip == "sm_90a"])
