"""Volta and Turing, which have no cp.async, and chips that are newer than the table."""

import itertools
import random
import re
import subprocess

import numpy as np
import pytest

from support import sources, tools
from support.convolutions import conv, draw_channels, draw_window
from support.fft import C16, C32, CB16, FftProgram
from support.machine_code import assemble, assemble_cleanly, count, has_disassembler
from support.paths import BUILD, ROOT, cuda_tool
from support.programs import FORMATS, Format, Program

TRANSPOSES = list(itertools.product((False, True), repeat=2))
OLD_CHIPS = ["sm_70", "sm_75"]
on_old_chips = pytest.mark.parametrize("chip", OLD_CHIPS)
in_old_formats = pytest.mark.parametrize(
    ("chip", "element", "result"),
    [("sm_70", "f16", "f32"), ("sm_75", "f16", "f32"), ("sm_75", "i8", "i32")],
)


def gemm(size, element, result, transposes=(False, True), schedule="", dynamic=False):
    m, n, k = size
    p = Program()
    a = p.argument((k, m) if transposes[0] else (m, k), element, dynamic=dynamic)
    b = p.argument((n, k) if transposes[1] else (k, n), element, dynamic=dynamic)
    attributes = [f"schedule = #tc.schedule<{schedule}>"] if schedule else []
    p.output(p.matmul(a, b, result, transposes=transposes, attributes=attributes))
    return p


def cube(element, result, attributes="transpose_b", side="4096"):
    a, d = (f"tensor<{side}x{side}x{name}>" for name in (element, result))
    return f"""func.func @cube(%a: {a}, %b: {a}) -> {d} {{
      %d = tc.matmul %a, %b {{{attributes}}} : ({a}, {a}) -> {d}
      return %d : {d}
    }}"""


def lower(source, chip, level):
    return tools.call("tc-opt", source, f"--lower-to-tensorcore=chip={chip} stop-after={level}")


@on_old_chips
@pytest.mark.parametrize(
    ("transposes", "result"), [*zip(TRANSPOSES, 2 * ["f32", "f16"], strict=True)]
)
def test_large_schedule(chip, transposes, result):
    """It is exact on ragged tiles, and has no bank conflicts."""
    schedule = re.search(r"#tc.schedule<(.*?), cluster", lower(cube("f16", result), chip, "tc"))[1]
    run = gemm((136, 272, 168), "f16", result, transposes, schedule).check(chip)
    assert len(run.launches) == 1
    assert run.total("shared_conflict_wavefronts") == 0


@pytest.mark.parametrize("transposes", TRANSPOSES)
def test_turing_integers(transposes):
    gemm((80, 112, 176), "i8", "i32", transposes).check("sm_75")


@in_old_formats
@pytest.mark.parametrize(("stages", "k"), [(1, 96), (2, 32), (3, 64), (4, 224)])
def test_any_number_of_stages(chip, element, result, stages, k):
    schedule = f"tile = [32, 32, 32], stages = {stages}"
    gemm((40, 48, k), element, result, schedule=schedule).check(chip, seed=stages)


@in_old_formats
@pytest.mark.parametrize("k", [0, 80, 131])
def test_dynamic_and_misaligned(chip, element, result, k):
    gemm((33, 45, k), element, result, schedule="tile = [64, 32, 32]", dynamic=True).check(chip)


@on_old_chips
def test_a_row_that_ends_inside_a_vector(chip):
    """What follows it in memory is a NaN."""
    p = Program()
    values = np.where(np.arange(88) < 83, p.random.integers(-3, 4, (37, 88)), np.nan)
    a = p.extract(p.argument(values.shape, "f16", values), slice(None), slice(83))
    p.output(p.matmul(a, a, "f32", transposes=(False, True)))
    assert len(p.check(chip).launches) == 1


@on_old_chips
def test_two_gemms_and_a_bf16_result(chip):
    p = Program()
    x = p.argument((72, 96), "f16")
    gate, up = (p.matmul(x, p.argument((96, 48), "f16"), "f32") for _ in range(2))
    p.output(p.cast("arith.truncf", p.elementwise("arith.maximumf", np.maximum, gate, up), "bf16"))
    assert len(p.check(chip).launches) == 1


@pytest.mark.parametrize(("chip", "lost_bits"), [("sm_70", 24), ("sm_75", 25)])
def test_exact_mode_has_the_chip_s_adder(chip, lost_bits):
    """Beside a term of 1, Volta keeps 23 bits of the others and Turing 24."""
    terms = 2.0 ** -np.array([lost_bits - 1, lost_bits])
    a, b = np.ones((2, 3)), np.array([[1], [2.0**-12], [2.0**-12]])
    a[:, 1:] = (terms * 2.0**12)[:, None]
    p = Program()
    p.output(p.matmul(p.argument(a.shape, "f16", a), p.argument(b.shape, "f16", b), "f32"))
    np.testing.assert_array_equal(p.run(chip, "--exact").results[0], [[1 + 2 * terms[0]], [1]])


@in_old_formats
@pytest.mark.parametrize("seed", range(6))
def test_random_convolutions(chip, element, result, seed):
    r = random.Random(f"{chip} {element} {seed}")
    inputs, outputs, groups = draw_channels(r)
    pixels, taps, window = draw_window(r, r.randint(1, 3))
    p = Program(seed)
    x = p.argument((2, *pixels, inputs * groups), element)
    w = p.argument((outputs * groups, *taps, inputs), element)
    p.output(conv(p, x, w, result, groups=groups, **window))
    p.check(chip)


@on_old_chips
@pytest.mark.parametrize(
    "attribute", ['algorithm = "winograd"', "schedule = #tc.schedule<halo = true>"]
)
def test_other_forms_of_a_convolution(chip, attribute):
    p = Program()
    x, w = p.argument((2, 9, 10, 72), "f16"), p.argument((24, 3, 3, 72), "f16")
    p.output(conv(p, x, w, "f32", padding=1, attributes=[attribute]))
    p.check(chip)


@on_old_chips
def test_a_filter_cannot_take_transforms_that_the_chip_lacks(chip):
    def program(*attributes):
        p = Program()
        x, w = p.argument((8, 8192, 32), "f16"), p.argument((32, 2048, 32), "f16")
        y = "tensor<8x6145x32xf16>"
        text = f"tc.conv {x.name}, {w.name} {{{', '.join(attributes)}}}"
        p.output(p.op(f"{text} : ({x.type}, {w.type}) -> {y}", y))
        return str(p)

    assert "tc.dft" in lower(program('algorithm = "fft"'), "sm_80", "tc")
    assert "tc.dft" not in lower(program(), chip, "tc")
    with pytest.raises(tools.ToolError, match=f'"fft": {chip} has no Tensor Cores for'):
        lower(program('algorithm = "fft"'), chip, "tc")


@pytest.mark.parametrize(
    ("shape", "element", "axes"),
    [
        ((3, 6000), C32, [1]),
        ((5, 23 * 31), C32, [1]),
        ((3, 101), C32, [1]),
        ((1, 16384), C32, [1]),
        ((96, 40), "f32", [0, 1]),
        ((4, 1024), C16, [1]),
        ((4, 360), CB16, [1]),
    ],
)
def test_turing_transforms(shape, element, axes):
    p = FftProgram()
    p.transform(p.normal(shape, element), axes)
    p.verify("sm_75")
    print(f"relative L2 error of {shape} in {element}: {p.errors[0]:.1e}")


def test_turing_transforms_have_the_range_of_f32():
    """Each row has a scale of its own, or is zero, or is spoilt without harm to the others."""
    p = FftProgram()
    values = p.noise((8, 480), C32) * np.array([1e-33, 1e-20, 1e-6, 0, 1, 1, 1e20, 1e35])[:, None]
    values[4, 7], values[5, 9] = np.inf, np.nan
    x = p.argument(values.shape, C32, values)
    p.transform(x, inverse=True, norm="forward")
    p.verify("sm_75")


@on_old_chips
@pytest.mark.parametrize("name", ["bf16", "tf32", "f32", "f64", "e4m3"])
def test_missing_formats(chip, name):
    format_ = FORMATS[name]
    refusal = f":2:.*{chip} has no Tensor Cores for {format_.element}.* {', '.join(format_.chips)}"
    with pytest.raises(tools.ToolError, match=refusal):
        tools.compile_ptx(
            cube(format_.element, format_.accumulator, ", ".join(format_.attributes)), chip
        )


def test_what_volta_lacks():
    with pytest.raises(tools.ToolError, match=r"sm_70 has no Tensor Cores for i8.* sm_75"):
        tools.compile_ptx(cube("i8", "i32"), "sm_70")
    with pytest.raises(tools.ToolError, match=r"for Fourier transforms.* sm_75"):
        tools.compile_ptx((ROOT / "examples/fft2d.mlir").read_text(), "sm_70")
    with pytest.raises(tools.ToolError, match=r"N is 24, but 1 warps along it need .* 16"):
        schedule = "schedule = #tc.schedule<tile = [64, 24, 32], warps = [4, 1]>"
        tools.compile_ptx(cube("f16", "f32", schedule), "sm_70")


# Machine code


@pytest.mark.parametrize(
    ("chip", "element", "result", "attributes", "opcode", "most"),
    [
        ("sm_70", "f16", "f16", "", r"HMMA\.884", 1.5),
        ("sm_70", "f16", "f32", "transpose_a, transpose_b", r"HMMA\.884", 1.5),
        ("sm_75", "f16", "f16", "", r"HMMA\.1688", 2),
        ("sm_75", "i8", "i32", "transpose_b", r"IMMA\.8816", 2),
    ],
)
def test_k_loop(chip, element, result, attributes, opcode, most):
    """The loads of the next step are under way during at least half of the MMAs."""
    if not has_disassembler(chip):
        pytest.skip("no nvdisasm reads sm_70; `scripts/setup.sh full` gets one with micromamba")
    loop = assemble_cleanly(cube(element, result, attributes), chip).shortest_loop(opcode)
    print(f"{chip} {element}: {len(loop)} instructions, {count(loop, opcode)} MMAs")
    assert len(loop) <= most * count(loop, opcode)
    assert count(loop, "LDG") == count(loop, r"LDG.*\.128") == count(loop, r"STS\.128") > 0
    assert count(loop, "BAR") == 1
    assert bool(count(loop, "LDSM")) == (chip == "sm_75")
    first_load, first_store = (
        min(at for at, name in enumerate(loop) if name.startswith(kind)) for kind in ("LDG", "STS")
    )
    assert 2 * count(loop[first_load:first_store], opcode) >= count(loop, opcode)


@on_old_chips
def test_no_spills(chip):
    x, w = "tensor<32x56x56x64xf16>", "tensor<64x3x3x64xf16>"
    convolution = f"""func.func @layer(%x: {x}, %w: {w}) -> {x} {{
      %y = tc.conv %x, %w {{padding = array<i64: 1, 1, 1, 1>}} : ({x}, {w}) -> {x}
      return %y : {x}
    }}"""
    assemble_cleanly(cube("f16", "f16") + convolution, chip)
    assemble_cleanly(cube("f16", "f32", "", side="?"), chip)


def test_turing_transforms_do_not_spill():
    assemble_cleanly((ROOT / "examples/fft2d.mlir").read_text(), "sm_75")
    schedule = "schedule = #tc.schedule<tensor_cores = true>"
    code = assemble_cleanly(sources.fft((2048, 6000), "f32", (0, 1), schedule), "sm_75")
    assert count(code.opcodes, r"HMMA\.1688")


def compile_cubin(chip, folder, **env):
    flags = (f"--chip={chip}", "--emit=cubin", "-o", str(folder / "k.cubin"))
    tools.call("tc-compile", cube("f16", "f32", side="64"), *flags, env=env)
    return (folder / "k.cubin").read_bytes()


def test_the_tools_find_a_ptxas_for_volta(tmp_path):
    """CUDA 13's is first on PATH."""
    path = f"{cuda_tool('ptxas').parent}:{cuda_tool('ptxas', 'sm_70').parent}"
    assert compile_cubin("sm_70", tmp_path, PATH=path).startswith(b"\x7fELF")
    for ptxas in ("", str(cuda_tool("ptxas"))):
        with pytest.raises(tools.ToolError, match=r"CUDA 12.*pip install nvidia-cuda-nvcc-cu12"):
            compile_cubin("sm_70", tmp_path, TC_PTXAS=ptxas)


# Newer chips


@pytest.mark.parametrize("chip", ["sm_100", "sm_120"])
def test_ptxas_takes_the_kernels_of_a_newer_chip(chip, tmp_path):
    assert b"\x7fELF" in compile_cubin(chip, tmp_path)
    p = FftProgram()
    for format_ in (*FORMATS.values(), Format("i4", "i32")):
        a = p.argument((64, 64), format_.element)
        p.output(
            p.matmul(a, a, format_.accumulator, transposes=(0, 1), attributes=format_.attributes)
        )
    p.transform(p.normal((4, 256)))
    code = assemble(str(p), chip)
    assert f"for '{chip}'" in code.log
    assert count(code.opcodes, "HMMA") and not count(code.opcodes, ".*GMMA")


@pytest.mark.parametrize("chip", ["sm_100", "sm_103", "sm_120", "sm_121"])
def test_a_newer_device_runs_with_a_remark(chip, monkeypatch):
    """No flag names the chip. The second run comes from the cache."""
    monkeypatch.setenv("TC_EMULATOR_CHIP", chip)
    command = [BUILD / "bin/tc-run", "-", "--device=emulator", "--check"]
    for _ in range(2):
        source = cube("bf16", "f32", side="96")
        done = subprocess.run(command, input=source, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        assert re.search(f"remark: {chip} is newer .* mma.sync kernels of sm_89", done.stderr)
