"""tc-run and the cache on disk. A hit leaves the entry's file alone, and a miss replaces it."""

import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.paths import BUILD, cuda_tool
from support.tools import call

PROGRAM = """
func.func @sum(%a: tensor<64xf32>) -> tensor<64xf32> {
  %r = arith.addf %a, %a : tensor<64xf32>
  return %r : tensor<64xf32>
}
func.func @square(%a: tensor<64xf32>) -> tensor<64xf32> {
  %r = arith.mulf %a, %a : tensor<64xf32>
  return %r : tensor<64xf32>
}"""


def run(folder, *flags, source=PROGRAM, function="sum", device="emulator", **environment):
    flags = (f"--device={device}", f"--function={function}", "--check", *flags)
    output = call("tc-run", source, *flags, env={"TC_CACHE_DIR": str(folder), **environment})
    assert "matches the reference" in output


def entries(folder):
    return {path.name: path.stat().st_ino for path in folder.glob("llvmcache-*")}


def test_a_second_run_hits(tmp_path):
    run(tmp_path)
    first = entries(tmp_path)
    run(tmp_path, "--seed=5")
    assert len(first) == 1 and entries(tmp_path) == first


def test_program_function_and_chip_are_in_the_key(tmp_path):
    run(tmp_path)
    run(tmp_path, source=PROGRAM.replace("addf", "subf"))
    run(tmp_path, function="square")
    run(tmp_path, "--chip=sm_80")
    assert len(entries(tmp_path)) == 4


def test_the_version_of_ptxas_is_in_the_key(tmp_path):
    ptxas, cache, ptx = tmp_path / "ptxas", tmp_path / "cache", tmp_path / "sum.ptx"
    ptx.write_text(call("tc-compile", PROGRAM, "--function=sum"))
    gpu = {"LD_LIBRARY_PATH": str(BUILD / "test/mock"), "MOCK_PTX": str(ptx)}
    for version in (1, 2, 1):
        ptxas.write_text(
            f'#!/bin/sh\ntest "$1" = --version && exec echo {version}\n'
            f'echo ran >> "{tmp_path}/log"\nexec "{cuda_tool("ptxas")}" "$@"\n'
        )
        ptxas.chmod(0o755)
        run(cache, device="cuda", TC_PTXAS=str(ptxas), **gpu)
    assert len(entries(cache)) == 2
    assert (tmp_path / "log").read_text() == "ran\nran\n"


def test_a_damaged_entry_is_replaced(tmp_path):
    run(tmp_path)
    [entry] = tmp_path.glob("llvmcache-*")
    whole = entry.read_bytes()
    entry.write_bytes(whole.replace(b"add.", b"sub."))
    assert entry.read_bytes() != whole
    run(tmp_path)
    assert entry.read_bytes() == whole


def test_processes_fill_one_cache(tmp_path):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(run, [tmp_path / "new/folder"] * 4))
    assert len(entries(tmp_path / "new/folder")) == 1


# Not even root can write to /proc.
@pytest.mark.parametrize("folder", ["/proc/self", "/proc/self/missing", "/dev/null", ""])
def test_an_unusable_folder_only_disables_it(folder):
    run(folder)


def test_default_folder_and_repeated_remarks(tmp_path):
    source = """
    func.func @f(%a: tensor<8x1025xf16>, %b: tensor<1025x8xf16>) -> tensor<8x8xf32> {
      %d = tc.matmul %a, %b : (tensor<8x1025xf16>, tensor<1025x8xf16>) -> tensor<8x8xf32>
      return %d : tensor<8x8xf32>
    }"""
    environment = {**os.environ, "XDG_CACHE_HOME": str(tmp_path)}
    del environment["TC_CACHE_DIR"]
    command = [BUILD / "bin/tc-run", "-", "--device=emulator"]
    first, second = (
        subprocess.run(command, input=source, env=environment, capture_output=True, text=True)
        for _ in range(2)
    )
    assert "remark:" in first.stderr and second.stderr == first.stderr
    assert len(entries(tmp_path / "tc")) == 1
    assert (tmp_path / "tc").stat().st_mode & 0o777 == 0o700
