"""tc-opt --tc-report, against formulas and against the emulator's counters."""

import json
import re
import resource
import subprocess

import pytest

from examples.decoder import Decoder
from support import tools
from support.conv_sources import square
from support.paths import BUILD, ROOT


def report(source, options=""):
    return json.loads(tools.call("tc-opt", str(source), f"--tc-report=format=json {options}"))


def hold_to_emulator(source, chip):
    """The report and the launches, once they agree."""
    costs = report(source, f"chip={chip}")
    launches = tools.run(str(source), chip, [], "--random=integers").launches
    assert [k["padded_flops"] for k in costs["kernels"]] == [x["mma_flops"] for x in launches]
    assert [k["name"] for k in costs["kernels"]] == [x["kernel"] for x in launches]
    assert sum(k["useful_flops"] for k in costs["kernels"]) == pytest.approx(costs["flops"], abs=4)
    return costs, launches


def gemm(m, n, k, element="f16", attributes=""):
    a, b, d = f"tensor<{m}x{k}x{element}>", f"tensor<{k}x{n}x{element}>", f"tensor<{m}x{n}xf32>"
    return f"""func.func @f(%a: {a}, %b: {b} {{tc.parameter}}) -> {d} {{
      %d = tc.matmul %a, %b {{{attributes}}} : ({a}, {b}) -> {d}
      return %d : {d}
    }}"""


@pytest.mark.parametrize("chip", ["sm_80", "sm_90a"])
def test_a_decoder(chip):
    layers, h, v, b, t = 2, 96, 304, 2, 40
    model = Decoder(layers, h, v, batch=b, tokens=t)
    costs, launches = hold_to_emulator(model, chip)
    for kernel, launch in zip(costs["kernels"], launches, strict=True):
        assert kernel["bytes_written"] == launch["global_bytes_written"]
        assert kernel["useful_flops"] <= kernel["padded_flops"]
    # Beside the look-up, which skips numbers outside its table, no kernel reads less.
    for kernel, launch in zip(costs["kernels"][1:], launches[1:], strict=True):
        assert kernel["bytes_read"] <= launch["global_bytes_read"]

    matrices = 12 * layers * h * h + v * h
    assert costs["matrix_parameters"] == matrices
    assert costs["parameters"] == matrices + (13 * layers + 2) * h
    assert costs["parameter_bytes"] == 2 * costs["parameters"]
    assert costs["training_state_bytes"] == 16 * costs["parameters"]
    assert costs["flops"] == 2 * b * t * matrices + layers * 4 * b * t * t * h
    # Two norms, Q, K, V, their mix, two residuals and the MLP's four, but no scores.
    # The last residual is not stored, since the final norm shares its GEMM.
    per_token = layers * 12 * h + h
    assert costs["activation_bytes"] == 2 * b * t * per_token
    assert 0 < costs["workspace_bytes"] < costs["activation_bytes"] / 2


def test_65_billion_parameters_take_little_time_and_memory():
    model = Decoder(layers=80, hidden=8192, vocabulary=32000, tokens=2048)

    def limit():
        resource.setrlimit(resource.RLIMIT_CPU, (10, 10))
        resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))

    command = [BUILD / "bin/tc-opt", "--tc-report=format=json", "--mlir-disable-threading"]
    costs = json.loads(
        subprocess.check_output(command, input=str(model).encode(), preexec_fn=limit)
    )
    assert costs["matrix_parameters"] == 12 * 80 * 8192**2 + 32000 * 8192
    assert costs["parameters"] == pytest.approx(65e9, rel=0.01)
    assert costs["parameter_bytes"] == pytest.approx(130e9, rel=0.01)
    assert costs["training_state_bytes"] == pytest.approx(1e12, rel=0.04)
    for kernel in costs["kernels"]:
        if kernel["useful_flops"] > 1e11 or "reduce" in kernel["name"]:
            assert kernel["estimated_bound"] == ("compute" if kernel["useful_flops"] else "memory")


@pytest.mark.parametrize("chip", tools.CHIPS)
def test_the_launches_of_a_layer(chip):
    for hidden, batch, tokens in [(768, 8, 1024), (1024, 1, 37), (4096, 1, 1), (4096, 1, 512)]:
        model = Decoder(1, hidden, vocabulary=0, batch=batch, tokens=tokens)
        kernels = report(model, f"chip={chip}")["kernels"]
        # Without clusters, a GEMM of few rows adds its split-K partials in a launch of its own.
        sums = sum("_sum" in kernel["name"] for kernel in kernels)
        assert len(kernels) - sums <= 7
        assert not sums or (chip != "sm_90a" and tokens <= 512)
        # Splitting and joining the heads copies nothing.
        for kernel in kernels:
            assert {"tc.matmul", "linalg.reduce", "linalg.softmax"} & set(kernel["ops"])


@pytest.mark.parametrize(
    ("chip", "element", "schedule"),
    [
        ("sm_80", "f32", "tile = [64, 32, 32]"),
        ("sm_80", "f16", "tile = [64, 32, 32], split = 3, tail = 1"),
        ("sm_90a", "f16", "tile = [64, 32, 32], cluster = [2, 1]"),
        ("sm_90a", "f16", "tile = [64, 32, 32], split = 3"),
    ],
)
def test_padded_work_of_a_schedule(chip, element, schedule):
    costs, _ = hold_to_emulator(
        gemm(130, 72, 200, element, f"schedule = #tc.schedule<{schedule}>"), chip
    )
    assert costs["flops"] == 2 * 130 * 72 * 200
    assert all("tile = [64, 32, 32]" in kernel["schedule"] for kernel in costs["kernels"])


@pytest.mark.parametrize("chip", ["sm_80", "sm_90a"])
def test_a_head_and_a_tail_count_their_own_rows(chip):
    schedule = "schedule = #tc.schedule<tile = [64, 64, 32], cluster = [1, 1], split = 2, tail = 1>"
    head, *tail = report(gemm(200, 64, 256, attributes=schedule), f"chip={chip}")["kernels"]
    assert (head["bytes_read"], head["bytes_written"]) == ((192 + 64) * 256 * 2, 192 * 64 * 4)
    assert (tail[0]["bytes_read"], tail[-1]["bytes_written"]) == ((8 + 64) * 256 * 2, 8 * 64 * 4)


def test_a_function_is_reported_though_another_does_not_compile():
    source = gemm(64, 64, 64) + gemm(64, 64, 64, "bf16").replace("@f", "@g")
    assert report(source, "chip=sm_75 function=f")["flops"] == 2 * 64**3


@pytest.mark.parametrize(("hidden", "heads"), [(3200, 32), (312, 12), (1100, 11)])
def test_heads_of_any_even_size_are_views(hidden, heads):
    # Otherwise the GEMMs of such odd sizes choose to repack their weights, or to launch a tail.
    source = str(Decoder(1, hidden, 0, heads=heads, tokens=512)).replace(
        "}) -> !tokens {", "}) -> !tokens attributes {tc.fewest_launches} {"
    )
    kernels = report(source)["kernels"]
    assert all(re.search("_(matmul|reduce|attention)", kernel["name"]) for kernel in kernels)
    assert len(kernels) <= 7


def test_a_convolution_and_a_transform():
    x, w, y = "tensor<2x20x20x3xf16>", "tensor<16x3x3x3xf16>", "tensor<2x18x18x16xf16>"
    costs, _ = hold_to_emulator(
        f"""func.func @f(%x: {x}, %w: {w}) -> {y} {{
          %y = tc.conv %x, %w : ({x}, {w}) -> {y}
          return %y : {y}
        }}""",
        "sm_90a",
    )
    assert costs["flops"] == 2 * (2 * 16 * 18 * 18) * 27
    for gradient in ("data", "weights"):
        costs, _ = hold_to_emulator(square(2, 8, 32, 16, 3, 2).gradient_source(gradient), "sm_80")
        assert costs["flops"] == 2 * (2 * 16 * 4 * 4) * 9 * 32
    z = "tensor<6x512xcomplex<f32>>"
    costs, _ = hold_to_emulator(
        f"""func.func @f(%z: {z}) -> {z} {{
          %y = tc.fft %z : ({z}) -> {z}
          return %y : {z}
        }}""",
        "sm_80",
    )
    assert costs["flops"] == 6 * 5 * 512 * 9
    (kernel,) = costs["kernels"]
    assert kernel["bytes_written"] == 6 * 512 * 8 <= kernel["bytes_read"]


def test_four_bit_gemms():
    source = gemm(64, 64, 128, "i4").replace("xf32", "xi32")
    costs, _ = hold_to_emulator(source, "sm_80")
    assert costs["parameter_bytes"] == 128 * 64 // 2


def test_advice_on_padding():
    def advice(*sizes, element="f16"):
        kernels = report(gemm(*sizes, element))["kernels"]
        return {(each["size"], each["padded"]) for kernel in kernels for each in kernel["padding"]}

    assert advice(100, 50257, 770) == {(50257, 50264), (770, 776)}
    # The number of rows misaligns nothing, and 12 of f32 are three whole vectors.
    assert advice(100, 512, 768) == advice(100, 12, 768, element="f32") == set()


def test_dynamic_sizes_are_unknown():
    source = gemm("?", 64, 32)
    costs = report(source)
    assert costs["flops"] is costs["kernels"][0]["padded_flops"] is None
    assert costs["parameters"] == 64 * 32
    assert "depends on a dynamic size" in tools.call("tc-opt", source, "--tc-report")


def test_choosing_a_function(tmp_path):
    two = gemm(8, 8, 8) + gemm(16, 8, 8).replace("@f", "@g")
    assert report(two, "function=g")["flops"] == 2 * 16 * 8 * 8
    table = tools.call("tc-opt", two, "--tc-report", "-o", str(tmp_path / "same.mlir"))
    assert "@f on sm_90a" in table and "@g on sm_90a" in table and "an estimate" in table
    assert (tmp_path / "same.mlir").read_text() == tools.call("tc-opt", two)
    for options, message in [("", "several"), ("function=h", "@h"), ("chip=sm_1", "sm_1")]:
        with pytest.raises(tools.ToolError, match=message):
            report(two, options)


def test_the_example_is_current():
    assert (ROOT / "examples/decoder.mlir").read_text() == str(Decoder())


@pytest.mark.parametrize(
    ("element", "result", "attributes", "padded"),
    [
        ("i4", "i32", "", [4128]),
        ("i8", "i32", "", [4112]),
        ("f16", "f32", ', algorithm = "strassen"', []),
    ],
)
def test_padding_advice_counts_bits_and_spares_strassen(element, result, attributes, padded):
    a, d = f"tensor<64x4100x{element}>", f"tensor<64x64x{result}>"
    source = f"""func.func @f(%a: {a}, %b: {a}) -> {d} {{
      %d = tc.matmul %a, %b {{transpose_b{attributes}}} : ({a}, {a}) -> {d}
      return %d : {d}
    }}"""
    kernels = report(source, "chip=sm_80")["kernels"]
    assert [advice["padded"] for kernel in kernels for advice in kernel["padding"]] == padded


def test_a_newer_chip_says_whose_roofline_it_has():
    assert report(Decoder(), "chip=sm_120")["estimate"].endswith("which is that of sm_89.")


@pytest.mark.parametrize("chip", ["sm_80", "sm_90a"])
def test_a_small_kernel_costs_its_launch(chip):
    costs = report(gemm(16, 16, 16), f"chip={chip}")
    assert 1e-6 < costs["launch_seconds"] < 1e-5
    assert costs["launch_seconds"] < costs["estimated_seconds"] < 1.05 * costs["launch_seconds"]
    assert costs["kernels"][0]["estimated_seconds"] == costs["estimated_seconds"]
