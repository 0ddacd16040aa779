"""The kit's one command, from the archive that `make bundle` wrote."""

import json
import os
import subprocess
import sys
from collections import Counter

import pytest
from Support.paths import BUILD, ROOT

ARCHIVE = ROOT / "dist/tc-kit.tar.xz"
# A stand-in for a GPU that takes PTX: test/Tools/MockDriver.cpp.
MOCK_GPU = {"LD_LIBRARY_PATH": str(BUILD / "test/mock"), "TC_PTXAS": ""}
ONE_CASE = ("--tiny", "--match=f16 to f32 on sm_90a")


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
    assert "nothing ran on a GPU" in result.stdout
    assert "TFLOP/s" not in result.stdout
    passed = Counter(o["part"] for o in outcomes if o["status"] == "passed")
    assert passed["reference"] >= 100 and passed["exact"] >= 100
    assert [passed[suite] for suite in ("square", "vocabulary", "decoder")] == [4, 4, 10]
    assert [passed[suite] for suite in ("fft2d", "fft1d", "conv")] == [2, 1, 2]
    assert [passed[suite] for suite in ("layer", "strassen")] == [1, 1]
    skipped = {o["detail"] for o in outcomes if o["status"] == "skipped"}
    assert skipped == {"compute-sanitizer needs a GPU", "CUDA tensors need a GPU"}


@pytest.mark.parametrize(("part", "status"), [("reference", "failed"), ("decoder", "skipped")])
def test_only_the_checks_must_finish_in_time(kit, part, status):
    result, outcomes = kit("--device=emulator", "--tiny", f"--part={part}", "--seconds=0")
    assert {outcome["status"] for outcome in outcomes} == {status}
    assert "the time was up" in result.stdout
    assert result.returncode == (status == "failed")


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
    fake_sanitizer('case "$*" in *sm_80*) sleep 1000; esac')
    result, outcomes = kit("--part=sanitizer", "--match=f16 to f32", "--case-seconds=1", **MOCK_GPU)
    assert [outcome["status"] for outcome in outcomes] == ["passed", "failed"]
    assert "on sm_80: memcheck: no answer within 3 s" in result.stdout
    assert result.returncode == 1
