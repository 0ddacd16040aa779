"""Tile IR, lowered modules and objects from the released compiler still give NumPy's results."""

import lzma
import os
import platform
import re
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from numpy.typing import NDArray
from released import COMPILED, INPUTS, chip_of

from support import tools
from support.arrays import correlate, gemm_f64, small_integers
from support.paths import BUILD, ROOT

Array = NDArray[Any]


def make_cases() -> dict[str, tuple[list[Array], Array]]:
    """The arguments and the result of each function of Inputs/sources/compiled.mlir."""
    a, b = small_integers(0, (70, 32), "f16"), small_integers(1, (32, 16), "f16")
    wide, tall = small_integers(2, (16, 128), "f16"), small_integers(3, (128, 16), "f16")
    x, w = small_integers(4, (1, 8, 8, 8), "f32"), small_integers(5, (8, 3, 3, 8), "f32")
    signal = small_integers(6, (2, 74), "f32").view(np.complex64)
    table, ids = small_integers(7, (10, 32), "f32"), np.arange(9, 1, -1, np.int32)[:, None]
    powers = np.exp(table[ids[:, 0]].astype(np.float64))
    return {
        "product": ([a, b, np.array(0.5, np.float32)], 0.5 * gemm_f64(a, b)),
        "split_k_sm_80": ([wide, tall], gemm_f64(wide, tall)),
        "conv": ([x, w], correlate(x, w, [1, 1], [(1, 1)] * 2, [1, 1])),
        "fft_sm_80": ([signal], np.fft.fft(signal.astype(np.complex128))),
        "softmax": ([table, ids], powers / powers.sum(1, keepdims=True)),
    }


CASES = make_cases()


def stored(file: str) -> bytes:
    return lzma.decompress((COMPILED / f"{file}.xz").read_bytes())


def assert_right(actual: Array, expected: Array) -> None:
    """Within the error that the manual gives an FFT in f32. The products are exact."""
    np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-6 * np.abs(expected).max())


@pytest.mark.parametrize("level", ["tile", "lowered"])
@pytest.mark.parametrize("name", CASES)
def test_module(name: str, level: str) -> None:
    arguments, expected = CASES[name]
    [actual] = tools.run(stored(f"{name}.{level}.mlir").decode(), chip_of(name), arguments).results
    assert_right(actual, expected)


def test_the_lowered_modules_call_all_of_version_1() -> None:
    modules = "".join(stored(f"{name}.lowered.mlir").decode() for name in CASES)
    assert modules.count("tc.abi_version = 1 : i32") == len(CASES)
    assert set(re.findall(r"call @tcrt(\w+)", modules)) == {
        *("ChirpSpectrum", "Constant", "EncodeIm2colMap", "EncodeTf32Map", "EncodeTiledMap"),
        *("Launch", "LaunchEarly", "Require", "ResidentClusters", "Status", "Workspace"),
    }


def describe(array: Array) -> bytes:
    """As Inputs/run_object.c reads it."""
    sizes = [*array.shape, *[0] * (8 - array.ndim)]
    return np.array([*sizes, array.nbytes], np.int64).tobytes() + array.tobytes()


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the objects hold x86-64 host code")
@pytest.mark.parametrize("name", CASES)
def test_object(name: str, tmp_path: Path) -> None:
    (tmp_path / "program.o").write_bytes(stored(f"{name}.o"))
    files = [INPUTS / "run_object.c", "program.o", BUILD / "lib/libtc_runtime.so"]
    flags = [f"-I{ROOT}/include", f"-Wl,-rpath,{BUILD}/lib"]
    subprocess.run(["clang-22", *files, *flags, "-o", "app"], cwd=tmp_path, check=True)

    arguments, expected = CASES[name]
    blank = np.full(expected.shape, np.nan, np.complex64 if np.iscomplexobj(expected) else "f4")
    output = subprocess.check_output(
        [tmp_path / "app"],
        input=b"".join(map(describe, [*arguments, blank])),
        env=os.environ | {"TC_EMULATOR_CHIP": chip_of(name)},
    )
    assert_right(np.frombuffer(output, blank.dtype).reshape(blank.shape), expected)
