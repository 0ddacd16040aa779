"""The wheel that `make wheel` wrote, in a new environment outside the checkout."""

import os
import subprocess
import sys
import zipfile

import pytest

from support.paths import ROOT

OPS = """
import numpy as np, tc_mlir as tc
from numpy.lib.stride_tricks import sliding_window_view
random = np.random.default_rng(0)
a, x, w = (random.integers(-3, 4, s).astype("f2") for s in [(32, 32), (2, 8, 20), (8, 8, 3)])
assert (tc.matmul(a, a.T) == a @ a.T).all()
assert (tc.conv(x, w) == np.einsum("ncir,kcr->nki", sliding_window_view(x, 3, -1), w)).all()
assert np.allclose(tc.fft.fft2(a.astype("c8")), np.fft.fft2(a.astype("f8")), atol=1e-3)
print(tc.__file__)
"""


@pytest.fixture(scope="module")
def wheel():
    found = list(ROOT.glob("dist/tc_mlir-*.whl"))
    if len(found) != 1:
        pytest.fail(f"dist/ has {len(found)} wheels: run `make wheel`")
    return found[0]


@pytest.fixture(scope="module")
def home(wheel, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel") / "a new home"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    pip = [sys.executable, "-m", "pip", "--python", folder / "bin/python"]
    subprocess.run([*pip, "install", "-q", "--no-compile", f"{wheel}[ptxas]"], check=True)
    return folder


def run(home, tool, *arguments, text=""):
    environment = {"PATH": os.defpath, "HOME": str(home), "TC_DEVICE": "emulator"}
    command = [home / "bin" / tool, *arguments]
    return subprocess.check_output(command, input=text, text=True, cwd=home, env=environment)


def test_one_small_wheel_serves_every_python(wheel):
    assert wheel.stat().st_size <= 40 * 2**20 and "-cp310-abi3-" in wheel.name
    names = zipfile.ZipFile(wheel).namelist()
    assert {"tc_mlir/py.typed", "tc_mlir/lib/cmake/TC/TCConfig.cmake"} <= set(names)


def test_it_needs_no_llvm(home):
    [package] = home.glob("lib/*/site-packages/tc_mlir")
    for file in ("_native.abi3.so", "bin/tc-run", "lib/libtc_emulator.so"):
        needed = subprocess.check_output(["ldd", package / file], text=True)
        assert not [x for x in ("LLVM", "MLIR", "libcuda", "not found", str(ROOT)) if x in needed]


def test_it_takes_nothing_from_glibc_2_36(home):
    [library] = home.glob("lib/*/site-packages/tc_mlir/lib/libtc.so")
    assert b"arc4random" not in subprocess.check_output(["nm", "-D", "-u", library])


def test_the_ops(home):
    assert run(home, "python", "-c", OPS).startswith(str(home))
    assert len(list(home.glob(".cache/tc/llvmcache-*"))) >= 3


def test_the_commands(home):
    lowered = run(home, "tc-opt", ROOT / "test/Tools/Inputs/matmul.mlir", "--lower-to-tensorcore")
    flags = ["--input=128x64xf16=2", "--input=64x256xf16=3", "--expected-output=128x256xf32=384"]
    output = run(home, "tc-run", "-", "--device=emulator", *flags, text=lowered)
    assert "all 32768 elements are equal" in output

    # The extra's ptxas comes before a toolkit's.
    [ptxas] = home.glob("lib/*/site-packages/nvidia/cu13/bin/ptxas")
    ptxas.rename(ptxas.with_name("real"))
    ptxas.write_text('#!/bin/sh\ntouch ran; exec "$(dirname "$0")/real" "$@"\n')
    ptxas.chmod(0o755)
    run(home, "tc-compile", "-", "--emit=cubin", "-o", "x.cubin", text=lowered)
    assert (home / "x.cubin").read_bytes().startswith(b"\x7fELF") and (home / "ran").exists()


def test_tc_opt_has_upstream_passes(home):
    source = """func.func @f(%x: tensor<8xf32>) -> tensor<8xf32> {
      %y = arith.negf %x : tensor<8xf32>
      return %y : tensor<8xf32>
    }"""
    assert "linalg.generic" in run(home, "tc-opt", "--convert-elementwise-to-linalg", text=source)


def test_the_language_server(home):
    session = (ROOT / "test/Tools/lsp-server.test").read_text()
    assert "K = 4 in A, but K = 8 in B" in run(home, "tc-lsp-server", "--lit-test", text=session)
