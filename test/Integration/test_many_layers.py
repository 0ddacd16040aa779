"""The cost of compiling a model follows its different kernels, and hardly its layers."""

import os
import re
import subprocess

import pytest

from examples.decoder import Decoder
from support import tools
from support.machine_code import output_of
from support.paths import BUILD, cuda_tool
from support.programs import Program
from support.terminal import stderr_on_terminal


def decoder(layers):
    return str(Decoder(layers=layers, hidden=128, vocabulary=256, heads=2, batch=1, tokens=64))


def entries(ptx):
    return re.findall(r"\.entry (\w+)", ptx)


def test_layers_add_no_kernels():
    few, many = (tools.compile_ptx(decoder(layers), "sm_90a") for layers in (2, 8))
    assert len(entries(few)) == len(entries(many)) <= 14


def test_layers_add_equally_to_the_host_code():
    """They share their kernels' descriptions and messages, too."""
    modules = [tools.call("tc-opt", decoder(n), "--lower-to-tensorcore") for n in (2, 4, 8)]
    two, four, eight = (module.count("\n") for module in modules)
    assert eight - four <= 2 * (four - two)
    assert len({module.count("llvm.mlir.global") for module in modules}) == 1


@pytest.mark.parametrize("chip", ["sm_80", "sm_90a"])
def test_slices_of_one_tensor_share_a_kernel(chip):
    p = Program()
    weights = p.argument((96, 32), "f16")
    for layer in range(3):
        w = p.extract(weights, slice(32 * layer, 32 * layer + 32), slice(0, 32))
        p.output(p.matmul(p.argument((16, 32), "f16"), w, "f32"))
    launches = p.check(chip).launches
    assert len(launches) == 3 and len({launch["kernel"] for launch in launches}) == 1


def different_gemms(count):
    p = Program()
    for k in range(1, count + 1):
        p.output(p.matmul(p.argument((64, 64 * k), "f16"), p.argument((64 * k, 64), "f16"), "f32"))
    return str(p)


def test_threads_change_nothing(tmp_path):
    """Neither the compiler's nor those of ptxas."""

    def machine_code(name, cores):
        command = [BUILD / "bin/tc-compile", "-", "--emit=cubin", "-o", tmp_path / name]
        subprocess.run(
            command,
            input=different_gemms(3).encode(),
            env={**os.environ, "TC_PTXAS": str(cuda_tool("ptxas"))},
            preexec_fn=lambda: os.sched_setaffinity(0, cores),
            check=True,
        )
        return output_of(cuda_tool("nvdisasm"), "-c", tmp_path / name)

    cores = os.sched_getaffinity(0)
    assert machine_code("one", {min(cores)}) == machine_code("all", cores)


def test_progress_shows_on_a_terminal():
    shown = stderr_on_terminal(["tc-compile", "-"], different_gemms(3), {})
    assert re.findall(r"compiling kernels \[[# ]{30}\] (\d)/3", shown) == list("0123")
    assert shown.endswith("\r\033[K")
    assert not stderr_on_terminal(["tc-compile", "-"], different_gemms(1), {})
