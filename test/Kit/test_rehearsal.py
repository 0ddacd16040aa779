"""The kit's one command, from the archive that `make bundle` wrote."""

import json
import os
import signal
import subprocess
import sys
from collections import Counter

import pytest

from support.paths import BUILD, ROOT

ARCHIVE = ROOT / "dist/tc-kit.tar.xz"
# A stand-in for a GPU that takes PTX: test/Tools/MockDriver.cpp.
MOCK_GPU = {"LD_LIBRARY_PATH": str(BUILD / "test/mock"), "TC_PTXAS": ""}
ONE_CASE = ("--tiny", "--match=matmul f16 to f32 on sm_90a", "--case-seconds=300")


@pytest.fixture(scope="session")
def bundle(tmp_path_factory):
    if not ARCHIVE.exists():
        pytest.fail(f"{ARCHIVE} is missing: run `make bundle`")
    folder = tmp_path_factory.mktemp("bundle") / "a path with spaces"
    folder.mkdir()
    subprocess.run(["tar", "-xf", ARCHIVE, "-C", folder], check=True)
    return folder / "tc-kit"


@pytest.fixture
def kit(bundle, tmp_path):
    """kit(flags..., NAME=value...) gives the finished process and its JSON's outcomes."""

    def run(*flags, **environment):
        environment["PATH"] = f"{tmp_path}:{os.path.dirname(sys.executable)}:{os.defpath}"
        environment["TC_CACHE_DIR"] = str(tmp_path / "cache")
        command = [bundle / "bin/tc-kit", *flags]
        result = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        record = tmp_path / "tc-kit.json"
        return result, json.loads(record.read_text())["outcomes"] if record.exists() else None

    return run


@pytest.fixture
def fake_sanitizer(tmp_path):
    def install(script):
        (tmp_path / "compute-sanitizer").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "compute-sanitizer").chmod(0o755)

    return install


def test_it_carries_the_wheel_and_no_other_binary(bundle):
    assert ARCHIVE.stat().st_size <= 48 * 2**20
    [wheel] = bundle.glob("*.whl")
    assert wheel.read_bytes() == (ROOT / "dist" / wheel.name).read_bytes()
    assert [path.name for path in bundle.glob("bin/*")] == ["tc-kit"]


def test_whole_rehearsal(kit):
    result, outcomes = kit("--device=emulator", "--tiny", "--case-seconds=300", "--seconds=1800")
    assert result.returncode == 0, result.stdout + result.stderr
    assert "nothing ran on a GPU" in result.stdout[-10_000:] and not result.stderr
    assert "TFLOP/s" not in result.stdout
    passed = Counter(o["part"] for o in outcomes if o["status"] == "passed")
    assert passed["reference"] >= 100 and passed["exact"] >= 100
    assert result.stdout.splitlines()[-1].startswith("Passed")
    assert [passed[suite] for suite in ("square", "vocabulary", "decoder")] == [4, 4, 10]
    assert [passed[suite] for suite in ("fft2d", "fft1d", "conv", "gradients")] == [2, 1, 2, 2]
    assert [passed[suite] for suite in ("layer", "strassen", "overlap")] == [1, 1, 1]
    assert [passed[x] for x in ("elementwise", "transpose", "softmax", "norm")] == [4, 2, 2, 2]
    assert passed["attention"] == 5
    skipped = {o["detail"] for o in outcomes if o["status"] == "skipped"}
    # test/Torch rehearses the models.
    assert skipped == {
        "compute-sanitizer needs a GPU",
        "CUDA tensors need a GPU",
        "PyTorch is not installed",
    }


@pytest.mark.parametrize(("part", "status"), [("reference", 1), ("decoder", 0)])
def test_only_the_checks_must_finish_in_time(kit, part, status):
    result, outcomes = kit("--device=emulator", "--tiny", f"--part={part}", "--seconds=0")
    assert {outcome["status"] for outcome in outcomes} == {"waiting"}
    assert result.stdout.splitlines()[-1].startswith("INCOMPLETE")
    assert result.returncode == status


def test_a_second_command_resumes(kit, tmp_path):
    flags = ("--device=emulator", "--tiny", "--match=one row on sm_90a")
    _, first = kit(*flags, "--part=reference")
    (tmp_path / "tc-kit.json").rename(tmp_path / "first.json")
    result, both = kit(*flags, "--resume=first.json")
    assert (result.returncode, both[:1], both[1]["status"]) == (0, first, "passed")
    assert "s  exact, " in result.stdout and "s  reference, " not in result.stdout

    result, kept = kit(*flags, "--resume", TC_EMULATOR_SMS="7")
    assert (result.returncode, kept) == (1, both)
    assert "error: cannot resume 'tc-kit.json': its device is" in result.stderr


def test_checks_share_one_context_and_what_was_compiled_ahead(kit, tmp_path):
    flags = ("--tiny", "--part=reference", "--match=matmul K of 1", "--case-seconds=300")
    result, outcomes = kit(*flags, **MOCK_GPU, MOCK_CONTEXTS=str(tmp_path / "contexts"))
    assert (result.returncode, len(outcomes)) == (0, 4)
    assert (tmp_path / "contexts").read_text() == "created\n"
    assert len(list(tmp_path.glob("cache/llvmcache-*"))) == 4


def test_an_older_card_skips_the_formats_that_it_lacks(kit):
    flags = ("--device=emulator", "--tiny", "--part=reference", "--match=f16 to f32")
    _, outcomes = kit(*flags, TC_EMULATOR_CHIP="sm_70")
    assert [outcome["status"] for outcome in outcomes] == ["passed", "skipped"]
    assert outcomes[1]["detail"] == "sm_70 has no Tensor Cores for bf16"


def test_never_emulates_unasked(kit):
    result, outcomes = kit(CUDA_VISIBLE_DEVICES="")
    assert (result.returncode, outcomes) == (1, None)
    assert "rehearse with --device=emulator" in result.stderr


@pytest.mark.parametrize(("exact", "status"), [("1", "passed"), ("0", "failed")])
def test_notices_a_device_that_rounds_differently(kit, exact, status):
    result, outcomes = kit("--part=exact", *ONE_CASE, **MOCK_GPU, TC_EMULATOR_EXACT=exact)
    assert {outcome["status"] for outcome in outcomes} == {status}
    assert result.returncode == (status == "failed")


@pytest.mark.parametrize(
    ("script", "status", "detail"),
    [
        ('shift 2; exec "$@"', "passed", "clean under memcheck, synccheck, racecheck"),
        (
            'test "$1" != --tool=racecheck || { echo a race; exit 1; }',
            "failed",
            "racecheck: a race",
        ),
        ("echo Error: Device not supported; exit 1", "skipped", "does not support this device"),
    ],
)
def test_sanitizer_verdicts(kit, fake_sanitizer, script, status, detail):
    fake_sanitizer(script)
    _, [outcome] = kit("--part=sanitizer", *ONE_CASE, **MOCK_GPU)
    assert outcome["status"] == status
    assert detail in outcome["detail"]


def test_a_hang_costs_one_case(kit, fake_sanitizer):
    fake_sanitizer('case "$*" in *sm_90a*) sleep 1000; esac')
    flags = ("--part=sanitizer", "--match=f16 to f32", "--case-seconds=2")
    result, outcomes = kit(*flags, **MOCK_GPU)
    assert [outcome["status"] for outcome in outcomes] == ["failed", "passed"]
    assert "on sm_90a: memcheck: no answer within 6 s" in result.stdout
    assert result.returncode == 1


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_kit_that_is_ended_from_outside_keeps_what_it_has(kit, fake_sanitizer, number):
    # Its parent is `timeout`, whose parent is the kit.
    kit_id = "$(cut -d ' ' -f 4 /proc/$PPID/stat)"
    fake_sanitizer(f'case "$*" in *memcheck*) kill -{int(number)} {kit_id}; sleep 1; esac')
    result, outcomes = kit("--part=reference", "--part=sanitizer", *ONE_CASE, **MOCK_GPU)
    assert [outcome["status"] for outcome in outcomes] == ["passed", "unfinished"]
    if number == signal.SIGTERM:
        assert result.returncode == 1
        assert "UNFINISHED sanitizer, matmul f16 to f32 on sm_90a" in result.stdout
        assert result.stdout.splitlines()[-1].startswith("INCOMPLETE")
