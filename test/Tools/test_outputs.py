"""What the tools write, and what they leave when a write or ptxas fails."""

import os
import resource
import select
import signal
import subprocess
from pathlib import Path

import pytest

from support.paths import BUILD, cuda_tool

T = "tensor<4096xf32>"
SOURCE = f"""func.func @f(%x: {T}) -> ({T}, {T}) {{
  %y = arith.addf %x, %x : {T}
  return %y, %x : {T}, {T}
}}"""
RUN = "tc-run p.mlir --device=emulator"
COMMANDS = {
    "tc-opt": "tc-opt p.mlir --lower-to-tensorcore -o {}",
    "tc-compile": "tc-compile p.mlir -o {}",
    "tc-run": RUN + " --output=@{} --output=@/dev/null",
}
CUBIN = "tc-compile p.mlir --chip=sm_89 --emit=cubin -o out"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("TC_PTXAS", raising=False)
    Path("p.mlir").write_text(SOURCE)
    Path("out").write_text("old")
    Path("out").chmod(0o640)


def run(command, file_bytes=None, **settings):
    tool, *flags = command.split()

    def prepare():
        # A shell ignores SIGINT in a background job, and its children inherit that.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        if file_bytes:
            resource.setrlimit(resource.RLIMIT_FSIZE, (file_bytes, file_bytes))

    return subprocess.run(
        [BUILD / "bin" / tool, *flags],
        capture_output=True,
        text=True,
        env=os.environ | settings,
        preexec_fn=prepare,
        timeout=120,
    )


def refusal(command, **settings):
    """The message of a command that must change no file."""

    def snapshot():
        files = (path for path in Path().iterdir() if path.is_file())
        return {path: (path.read_bytes(), path.stat().st_mode) for path in files}

    before = snapshot()
    done = run(command, **settings)
    assert done.returncode == 1, done.stderr
    assert snapshot() == before
    return done.stderr


def script(body):
    """Writes a stand-in for ptxas."""
    path = Path("bin/ptxas").absolute()
    path.parent.mkdir()
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return str(path)


@pytest.mark.parametrize("tool", COMMANDS)
def test_a_failed_write_leaves_the_old_file(tool):
    message = refusal(COMMANDS[tool].format("out"), file_bytes=100)
    assert "error: cannot write 'out': File too large" in message


@pytest.mark.parametrize("tool", COMMANDS)
def test_a_replaced_file_keeps_its_mode_and_its_links(tool):
    link = Path("x" * 255)
    link.symlink_to("y" * 255)
    Path("out").rename("y" * 255)
    assert run(COMMANDS[tool].format(link)).returncode == 0
    assert link.is_symlink() and link.stat().st_size > 100
    assert link.stat().st_mode & 0o777 == 0o640


def test_a_refused_program_leaves_the_old_file():
    Path("p.mlir").write_text(SOURCE[:-1])
    assert "error: " in refusal(COMMANDS["tc-opt"].format("out"))


def test_outputs_appear_together():
    Path("out.h").mkdir()
    assert "'out.h': Is a directory" in refusal("tc-compile p.mlir --emit=object -o out")
    assert "No space left" in refusal(f"{RUN} --output=@out --output=@/dev/full")
    assert "the same file" in refusal(f"{RUN} --output=@out --output=@./out")


@pytest.mark.parametrize("tool", ["tc-compile", "tc-run"])
def test_the_program_is_not_overwritten(tool):
    Path("link").symlink_to("p.mlir")
    assert "it is the program" in refusal(COMMANDS[tool].format("link"))


def test_ptxas_needs_no_temporary_folder():
    # It assembles the two kernels in parallel.
    Path("p.mlir").write_text(SOURCE + SOURCE.replace("@f", "@g").replace("addf", "mulf"))
    assert run(CUBIN, TMPDIR="missing").returncode == 0
    assert Path("out").read_bytes().startswith(b"\x7fELF")


@pytest.mark.parametrize("size", [0, 1000])
def test_a_cubin_that_is_cut_off(size):
    ptxas = script(f'"{cuda_tool("ptxas")}" "$@" && [ "$4" = -o ] && truncate -s {size} "$5"')
    assert "wrote no whole cubin" in refusal(CUBIN, TC_PTXAS=ptxas)


def test_a_ptxas_that_is_too_old_is_passed_over():
    # CUDA 12.0 knows sm_89, but not the PTX 8.4 that its fp8 GEMMs need.
    old = script(
        'if grep -qs "^.version 8.[1-9]" "$3"; then echo Unsupported .version; exit 255; fi\n'
        f'echo "old ptxas"; exec "{cuda_tool("ptxas")}" "$@"'
    )
    assert "from CUDA 12.4 or later" in refusal(CUBIN, TC_PTXAS=old)
    path = f"{Path(old).parent}:{os.environ['PATH']}"
    settings = {"PATH": path, "CUDA_HOME": str(cuda_tool("ptxas").parents[1])}
    done = run(CUBIN, **settings)
    assert (done.returncode, done.stderr) == (0, "")
    assert "old ptxas" in run(CUBIN.replace("sm_89", "sm_80"), **settings).stderr


def test_ctrl_c_ends_ptxas_too():
    # The pipe ends when its writer does.
    os.mkfifo("alive")
    alive = os.open("alive", os.O_RDONLY | os.O_NONBLOCK)
    ptxas = script("exec 9> alive; kill -INT $PPID; exec sleep 100")
    assert run(CUBIN, TC_PTXAS=ptxas).returncode == -signal.SIGINT
    assert select.select([alive], [], [], 30)[0] and os.read(alive, 1) == b""
    os.close(alive)
    assert Path("out").read_text() == "old"
