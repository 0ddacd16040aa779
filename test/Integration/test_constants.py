"""Constant tensors, from the source to the device, through the JIT, the cache and objects."""

import json
import subprocess

import numpy as np
import pytest
import tc_mlir as tc

from support import tools
from support.cuda_arrays import free_bytes
from support.paths import BUILD, ROOT
from support.programs import ELEMENTS, tensor_type
from support.weights import Weights, linear_layers

RANDOM = np.random.default_rng(0)


def draw(shape, element):
    if element == "complex<f32>":
        return (RANDOM.normal(size=shape) + 1j * RANDOM.normal(size=shape)).astype("c8")
    return RANDOM.integers(0 if element == "i1" else -8, 2 if element == "i1" else 8, shape).astype(
        ELEMENTS[element]
    )


@pytest.mark.parametrize("form", ["dense", "resource"])
@pytest.mark.parametrize("shape", [(), (1,), (3, 5), (3, 1500)])
def test_every_format_comes_back(form, shape):
    wide = {"i4": ("extsi", "i8")} | dict.fromkeys(("f8E4M3FN", "f8E5M2", "bf16"), ("extf", "f32"))
    weights, lines, types, expected = Weights(form), [], [], []
    for index, element in enumerate([*ELEMENTS, "complex<f32>"]):
        values = np.asarray(draw(shape, element))
        own = tensor_type(shape, element)
        constant = f"arith.constant {weights.spell(values)} : {own}"
        if element in wide:
            op, element = wide[element]
            values = values.astype(ELEMENTS[element])
            lines.append(f"%c{index} = {constant}")
            constant = f"arith.{op} %c{index} : {own} to {tensor_type(shape, element)}"
        lines.append(f"%r{index} = {constant}")
        types.append(tensor_type(shape, element))
        expected.append(values)
    results = ", ".join(f"%r{index}" for index in range(len(types)))
    body = "\n".join([*lines, f"return {results} : {', '.join(types)}"])
    source = f"func.func @f() -> ({', '.join(types)}) {{\n{body}\n}}\n{weights.trailer()}"
    for got, want in zip(
        tools.run(source, "sm_90a", [], results=len(types)).results, expected, strict=True
    ):
        np.testing.assert_array_equal(got, want, strict=True)


def model(form):
    matrices = [draw((64, 64), "f16") / np.float16(8) for _ in range(3)]
    x = draw((16, 64), "f16")
    y = x
    for matrix in matrices:
        y = (y.astype("f8") @ matrix.astype("f8")).astype("f2")
    return linear_layers(16, matrices, form), x, y


@pytest.mark.parametrize(("form", "chip"), [("dense", "sm_80"), ("resource", "sm_90a")])
def test_weights_as_text_bytecode_and_a_lowered_module(form, chip, tmp_path):
    source, x, y = model(form)
    lower = f"--lower-to-tensorcore=chip={chip}"
    np.save(tmp_path / "x.npy", x)
    for index, flags in enumerate([[], ["--emit-bytecode"], [lower], [lower, "--emit-bytecode"]]):
        path = tmp_path / f"{index}.mlir"
        tools.call("tc-opt", source, *flags, "-o", str(path))
        # The second run is a hit in the cache, which holds no weights.
        for _ in range(2):
            command = [BUILD / "bin/tc-run", path, f"--chip={chip}", "--device=emulator"]
            files = [f"--input=@{tmp_path}/x.npy", f"--output=@{tmp_path}/y.npy"]
            subprocess.run([*command, *files], check=True)
            np.testing.assert_allclose(np.load(tmp_path / "y.npy"), y, rtol=2**-9, atol=2**-3)
            (tmp_path / "y.npy").unlink()


def test_an_update_leaves_the_constant_as_it_was():
    update = tc.compile("""
func.func @f(%x: tensor<1xf32>, %at: index) -> tensor<3xf32> {
  %c = arith.constant dense<[1.0, 2.0, 3.0]> : tensor<3xf32>
  %y = tensor.insert_slice %x into %c[%at] [1] [1] : tensor<1xf32> into tensor<3xf32>
  return %y : tensor<3xf32>
}""")
    assert update(np.float32([9]), 0).tolist() == [9, 2, 3]
    assert update(np.float32([7]), 2).tolist() == [1, 2, 7]


def test_python_takes_a_path_or_bytes(tmp_path):
    source, x, y = model("resource")
    path = tmp_path / "model.mlirbc"
    tools.call("tc-opt", source, "--emit-bytecode", "-o", str(path))
    for given in (path, path.read_bytes(), source.encode()):
        np.testing.assert_allclose(tc.compile(given)(x), y, rtol=2**-9, atol=2**-3)


def test_weights_are_uploaded_in_the_first_call_alone():
    source, x, _ = model("dense")
    function = tc.compile(source)
    free = [free_bytes()]
    for _ in range(3):
        function(x)
        free.append(free_bytes())
    assert free[0] - free[1] >= 3 * 64 * 64 * 2
    assert free[1] == free[2] == free[3]


MAIN = """
#include "sums.h"
#include <stdio.h>
int main(void) {
  TcDevice *device;
  TcFunction *function;
  TcTensor y = {0, {2000}};
  static int host[2000];
  if (tcDeviceOpen("emulator", &device) || tcFunctionLoad(device, &sums, &function) ||
      tcDeviceAllocate(device, sizeof host, &y.data) ||
      tcFunctionEnqueue(function, &y, 1, 0, 0, 0) ||
      tcDeviceDownload(device, host, y.data, sizeof host))
    return fputs(tcLastError(), stderr), 1;
  return fwrite(host, sizeof host, 1, stdout) != 1;
}
"""


@pytest.mark.parametrize("linker", ["bfd", "lld"])
def test_an_object_holds_its_own_function_s_weights(linker, tmp_path):
    a, b, other = (RANDOM.integers(0, 2**20, 2000, dtype="i4") for _ in range(3))
    dense, resources, own = Weights("dense"), Weights("resource"), "tensor<2000xi32>"
    source = f"""
func.func private @get() -> {own} {{
  %b = arith.constant {resources.spell(b)} : {own}
  return %b : {own}
}}
func.func @other() -> {own} {{
  %c = arith.constant {dense.spell(other)} : {own}
  return %c : {own}
}}
func.func @sums() -> {own} {{
  %a = arith.constant {dense.spell(a)} : {own}
  %b = call @get() : () -> {own}
  %y = arith.addi %a, %b : {own}
  return %y : {own}
}}
{resources.trailer()}"""
    path = tmp_path / "sums.o"
    flags = ["--emit=object", "--function=sums", "--symbol=sums", "-o", str(path)]
    tools.call("tc-compile", source, *flags)
    assert [path.read_bytes().count(each.tobytes()) for each in (a, b, other)] == [1, 1, 0]

    (tmp_path / "main.c").write_text(MAIN)
    library = [f"-L{BUILD}/lib", f"-Wl,-rpath,{BUILD}/lib", "-ltc_runtime"]
    command = ["clang-22", f"-fuse-ld={linker}", f"-I{ROOT}/include", "main.c", "sums.o"]
    subprocess.run([*command, *library], cwd=tmp_path, check=True)
    printed = subprocess.run([tmp_path / "a.out"], capture_output=True, check=True).stdout
    np.testing.assert_array_equal(np.frombuffer(printed, "i4"), a + b)


@pytest.mark.parametrize("form", ["dense", "resource"])
def test_constants_are_parameters_in_the_report(form):
    report = json.loads(tools.call("tc-opt", model(form)[0], "--tc-report=format=json"))
    assert report["parameters"] == report["matrix_parameters"] == 3 * 64 * 64
    assert report["parameter_bytes"] == 2 * 3 * 64 * 64


@pytest.mark.parametrize("form", ["dense", "resource"])
def test_memory_grows_by_at_most_three_times_the_file(form, tmp_path):
    def measure(rows):
        matrix = RANDOM.integers(0, 2**14, (rows, 2048), "u2").view("f2")
        path = tmp_path / "model.mlirbc"
        tools.call("tc-opt", linear_layers(16, [matrix], form), "--emit-bytecode", "-o", str(path))
        # A child of this process would start with its peak.
        command = [BUILD / "bin/tc-compile", path, "--emit=object", "-o", tmp_path / "model.o"]
        script = (
            "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
            "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
        )
        return 1024 * int(subprocess.check_output(["python3", "-c", script, *command]))

    assert measure(8192) - measure(64) <= 3 * 8192 * 2048 * 2


@pytest.mark.parametrize(
    ("value", "trailer", "message"),
    [
        ("dense_resource<__elided__>", "", "no data for dense_resource<__elided__>"),
        (
            "dense_resource<w>",
            '{-# dialect_resources: { builtin: { w: "0x040000000000803F" } } #-}',
            "dense_resource<w> has 4 bytes, but a 'tensor<2xf32>' needs 8",
        ),
        ("sparse<[[1]], [1.0]>", "", "must be 'dense' or 'dense_resource'"),
    ],
)
def test_a_constant_without_its_data_is_refused(value, trailer, message):
    source = f"""func.func @f() -> tensor<2xf32> {{
  %c = arith.constant {value} : tensor<2xf32>
  return %c : tensor<2xf32>
}}
{trailer}"""
    with pytest.raises(tools.ToolError, match=f":2:8: error: .*{message}"):
        tools.compile_ptx(source, "sm_80")


@pytest.mark.parametrize(
    ("narrow", "wide", "op", "instruction"),
    [
        ("f16", "f32", "extf", "f32.f16.f16"),
        ("bf16", "f32", "extf", "f32.bf16.bf16"),
        ("i8", "i32", "extsi", "s32.s8.s8"),
    ],
)
def test_a_gemm_of_extended_operands_reads_them_narrow(narrow, wide, op, instruction):
    x, w = draw((2, 8, 64), narrow), draw((32, 64), narrow)
    source = f"""
func.func @f() -> tensor<16x32x{wide}> {{
  %x = arith.constant {Weights("dense").spell(x)} : tensor<2x8x64x{narrow}>
  %w = arith.constant {Weights("dense").spell(w)} : tensor<32x64x{narrow}>
  %wx = arith.{op} %x : tensor<2x8x64x{narrow}> to tensor<2x8x64x{wide}>
  %ww = arith.{op} %w : tensor<32x64x{narrow}> to tensor<32x64x{wide}>
  %a = tensor.collapse_shape %wx [[0, 1], [2]] : tensor<2x8x64x{wide}> into tensor<16x64x{wide}>
  %e = tensor.empty() : tensor<64x32x{wide}>
  %b = linalg.transpose ins(%ww : tensor<32x64x{wide}>) outs(%e : tensor<64x32x{wide}>)
      permutation = [1, 0]
  %z = arith.constant dense<{"0" if op == "extsi" else "0.0"}> : tensor<16x32x{wide}>
  %y = linalg.matmul ins(%a, %b : tensor<16x64x{wide}>, tensor<64x32x{wide}>)
      outs(%z : tensor<16x32x{wide}>) -> tensor<16x32x{wide}>
  return %y : tensor<16x32x{wide}>
}}"""
    run = tools.run(source, "sm_80", [])
    np.testing.assert_array_equal(run.results[0], x.reshape(16, 64).astype("f8") @ w.T.astype("f8"))
    assert len(run.launches) == 1
    assert instruction in tools.compile_ptx(source, "sm_80")
