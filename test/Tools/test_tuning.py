"""tc-run --tune and its records. On the mock's clock the third candidate is fastest."""

import hashlib
import json
import os
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from support import tools
from support.attention import Attention
from support.paths import BUILD, ROOT
from support.terminal import stderr_on_terminal

STORED = ROOT / "test/Tools/Inputs/tuning"


def gemm(m=256, schedule=""):
    a, b, d = f"tensor<{m}x64xf16>", "tensor<64x128xf16>", f"tensor<{m}x128xf32>"
    return f"""func.func @f(%a: {a}, %b: {b}) -> {d} {{
      %d = tc.matmul %a, %b {schedule} : ({a}, {b}) -> {d}
      return %d : {d}
    }}"""


class Card:
    def __init__(self, folder):
        self.records, self.cache = folder / "records", folder / "cache"
        self.environment = {
            "LD_LIBRARY_PATH": str(BUILD / "test/mock"),
            "MOCK_TIMES": "30 20 10 15",
            "TC_PTXAS": "",
            "TC_CACHE_DIR": str(self.cache),
            "TC_TUNING_DIR": str(self.records),
        }

    def run(self, *flags, source=None, status=0, **settings):
        done = subprocess.run(
            [BUILD / "bin/tc-run", "-", "--check", *flags],
            input=source or gemm(),
            env=os.environ | self.environment | settings,
            capture_output=True,
            text=True,
        )
        assert done.returncode == status, done.stderr
        assert status or "matches the reference" in done.stdout
        return done

    def tune(self, *flags, **options):
        return self.run("--tune", "--candidates=4", *flags, **options)

    def files(self):
        return sorted(self.records.glob("*/*"))


@pytest.fixture
def card(tmp_path):
    return Card(tmp_path)


def trials(done):
    """Each schedule that was timed, with its microseconds."""
    rows = re.findall(r"(?m)^[ *] +([\d.]+) us  (#tc.schedule<.*>)$", done.stdout)
    return {schedule: float(time) for time, schedule in rows}


def last_launch(done):
    return re.findall(r"launching code (\w+)", done.stderr)[-1]


def code_of(card, schedule):
    return last_launch(card.run(source=gemm(schedule=f"{{schedule = {schedule}}}")))


def test_the_fastest_is_recorded_and_used(card):
    untuned = last_launch(card.run())
    tuned = card.tune()
    assert list(trials(tuned).values()) == [30, 20, 10, 15]
    first, _, third, _ = trials(tuned)

    [path] = card.files()
    record = json.loads(path.read_text())
    assert (record["version"], record["card"], record["chip"]) == (1, "mock GPU", "sm_90a")
    assert record["schedule"] == third
    assert (record["microseconds"], record["untuned_microseconds"]) == (10, 30)
    assert path.stem == hashlib.sha256(record["problem"].encode()).hexdigest()[:16]
    assert f"recorded in {path}" in tuned.stdout

    # The cache holds the untuned code too, and must not serve it.
    fastest = code_of(card, third)
    assert last_launch(tuned) == last_launch(card.run()) == fastest
    assert fastest != untuned == code_of(card, first)
    assert last_launch(card.run(source=gemm() + "// Another program.")) == fastest
    assert last_launch(card.run(TC_TUNING_DIR="")) == untuned
    path.unlink()
    assert last_launch(card.run()) == untuned


def test_a_convolution_is_tuned_too(card):
    x, w, y = "tensor<2x16x16x64xf16>", "tensor<64x3x3x64xf16>", "tensor<2x14x14x64xf16>"
    source = f"""func.func @f(%x: {x}, %w: {w}) -> {y} {{
      %y = tc.conv %x, %w : ({x}, {w}) -> {y}
      return %y : {y}
    }}"""
    untuned = last_launch(card.run(source=source))
    tuned = card.tune(source=source)
    assert list(trials(tuned).values()) == [30, 20, 10, 15]
    assert untuned != last_launch(card.run(source=source)) == last_launch(tuned)


def test_noise_does_not_beat_the_model(card):
    tuned = card.tune(MOCK_TIMES="100 99.8 99.7 101")
    assert re.search(r"\* +100.00 us", tuned.stdout)


def test_a_record_serves_only_its_card_and_problem(card):
    others = [{"source": gemm(m=192)}, {"TC_EMULATOR_SMS": "114"}]
    before = [last_launch(card.run(**other)) for other in others]
    card.tune()
    objects = set(card.cache.iterdir())
    assert [last_launch(card.run(**other)) for other in others] == before
    assert all(path.stat().st_size < 1000 for path in set(card.cache.iterdir()) - objects)


def test_a_wrong_candidate_is_left_out(card):
    tuned = card.tune(MOCK_TIMES="30 0 20 40")
    assert re.search(r"warning: left out #tc.schedule.*result 0 differs", tuned.stderr)
    assert list(trials(tuned).values()) == [30, 20, 40]
    assert json.loads(card.files()[0].read_text())["microseconds"] == 20


def test_given_fields_stay(card):
    schedules = trials(card.tune(source=gemm(schedule="{schedule = #tc.schedule<stages = 3>}")))
    assert len(schedules) > 1 and all("stages = 3" in schedule for schedule in schedules)


def test_a_transform_in_place(card):
    rows = "tensor<8x240xcomplex<f32>>"
    source = f"""func.func @f(%x: {rows}) -> {rows} {{
      %y = tc.fft %x : ({rows}) -> {rows}
      return %y : {rows}
    }}"""
    tuned = card.run("--tune", source=source)
    times = trials(tuned)
    for field in (r"strip = \d+", r"warps = \[\d+", r"radices = \[[^]]*"):
        assert len({re.search(field, schedule)[0] for schedule in times}) > 1
    assert last_launch(card.run(source=source)) == last_launch(tuned)
    assert last_launch(card.run(source=source, TC_TUNING_DIR="")) != last_launch(tuned)


def test_equal_ops_are_tuned_together(card):
    x, w = "tensor<64x64xf16>", "tensor<64x32xf16>"
    source = f"""func.func @f(%x: {x}, %w: {w}) -> {w} {{
      %a = tc.matmul %x, %x : ({x}, {x}) -> {x}
      %b = tc.matmul %a, %x : ({x}, {x}) -> {x}
      %c = tc.matmul %b, %w : ({x}, {w}) -> {w}
      return %c : {w}
    }}"""
    assert card.tune(source=source).stdout.count("recorded in") == len(card.files()) == 2


def test_processes_tune_at_once(card):
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda m: card.tune(source=gemm(m)), [256, 256, 128]))
    assert [json.loads(path.read_text())["version"] for path in card.files()] == [1, 1]


@pytest.fixture
def stored(card):
    """A record in the format of version 1, which must go on working."""
    shutil.copytree(STORED, card.records)
    [path] = card.files()
    return path


def test_a_record_of_version_1(card, stored):
    schedule = json.loads(stored.read_text())["schedule"]
    done = card.run()
    assert last_launch(done) == code_of(card, schedule) != last_launch(card.run(TC_TUNING_DIR=""))
    assert "warning" not in done.stderr


def test_a_record_of_version_1_whose_epilogue_is_now_an_fma(card, stored):
    def source(attribute=""):
        a, b, c = "tensor<256x64xf16>", "tensor<64x128xf16>", "tensor<256x128xf16>"
        return f"""func.func @f(%a: {a}, %b: {b}, %c: {c}) -> {c} {{
          %d = tc.matmul %a, %b, %c {{alpha = 2.0 : f32, beta = 3.0 : f32 {attribute}}}
            : ({a}, {b}, {c}) -> {c}
          return %d : {c}
        }}"""

    record = json.loads(stored.read_text())
    record["problem"] = (
        "factor f16[256:64, 64:1] (d0, d2); factor f16[64:128, 128:1] (d2, d1); "
        "in f16[256:128, 128:1] (d0, d1); into f16[256:128, 128:1]; mulf extf mulf addf truncf"
    )
    untuned = last_launch(card.run(source=source()))
    digest = hashlib.sha256(record["problem"].encode()).hexdigest()
    stored.with_stem(digest[:16]).write_text(json.dumps(record))
    asked = last_launch(card.run(source=source(f", schedule = {record['schedule']}")))
    assert last_launch(card.run(source=source())) == asked != untuned


@pytest.mark.parametrize(
    ("edit", "warning"),
    [
        (lambda text: text[:40], "is damaged"),
        (lambda text: "", "is damaged"),
        (lambda text: "[" * 10**6, "is damaged"),
        (lambda text: text.replace("factor", "other"), "is damaged"),
        (lambda text: text.replace("#tc.schedule", "#tc.sched"), "do not compile"),
        (lambda text: re.sub("#tc.schedule<.*>", "7", text), "not a #tc.schedule"),
        (lambda text: re.sub(r"stages = \d+", "stages = 31", text), "impossible schedule"),
    ],
)
def test_a_bad_record_is_ignored_and_replaced(card, stored, edit, warning):
    stored.write_text(edit(stored.read_text()))
    done = card.run()
    assert re.search(f"warning: ignoring.*{stored.parent}.*{warning}", done.stderr)
    assert last_launch(done) == last_launch(card.run(TC_TUNING_DIR=""))
    card.tune("--candidates=1")
    assert "warning" not in card.run().stderr


def test_a_later_version_is_ignored_and_kept(card, stored):
    text = '{"version": 2, "choice": []}'
    stored.write_text(text)
    assert "has version 2, and this TC knows only up to 1" in card.run().stderr
    assert "error: will not replace" in card.tune(status=1).stderr
    assert stored.read_text() == text


@pytest.mark.parametrize(
    ("flags", "settings", "error"),
    [
        (["--device=emulator"], {}, "tuning needs a GPU"),
        (["--candidates=0"], {}, "must be 1 or more"),
        (["--input=256x64xf16=0", "--input=64x128xf16"], {}, "tune with realistic inputs"),
        ([], {"TC_TUNING_DIR": ""}, "no folder for tuning records"),
        ([], {"TC_TUNING_DIR": "/proc/self"}, "cannot write tuning records"),
    ],
)
def test_refusals(card, flags, settings, error):
    assert error in card.tune(*flags, status=1, **settings).stderr
    assert not card.files()


def test_a_lowered_module_is_refused(card):
    lowered = tools.call("tc-opt", gemm(), "--lower-to-tensorcore")
    with pytest.raises(tools.ToolError, match="tuning needs the source"):
        tools.call("tc-run", lowered, "--tune", env=card.environment)


def test_progress_shows_only_on_a_terminal(card):
    command = ["tc-run", "-", "--tune", "--candidates=2"]
    shown = stderr_on_terminal(command, gemm(), card.environment)
    assert re.findall(r"tuning \[[# ]{30}\] (\d)/2", shown) == ["0", "1", "2"]
    assert "\033" not in card.tune("--candidates=2").stderr


def test_a_schedule_for_a_dynamic_size_must_beat_the_variants(card):
    def launch(*flags, times="10"):
        inputs = "--input=8x64xf16", "--input=64x128xf16"
        return last_launch(card.run(*inputs, *flags, source=gemm("?"), MOCK_TIMES=times))

    variants = launch()
    for times, keeps_variants in [("10 20", True), ("20 10", False)]:
        launch("--tune", "--candidates=2", times=times)
        [path] = card.files()
        assert ("tile" not in json.loads(path.read_text())["schedule"]) == keeps_variants
        assert (launch() == variants) == keeps_variants


@pytest.mark.parametrize(("queries", "keys", "launches"), [(200, 200, 1), (1, 2048, 2)])
def test_attention(card, queries, keys, launches):
    source = Attention(1, 2, 1, queries, keys, 32, 32, "bf16", "lower_right").source(lse=True)
    tuned = card.tune(source=source)
    times = trials(tuned)
    assert [x / launches for x in times.values()] == pytest.approx([30, 20, 10, 15], rel=0.01)
    (record,) = card.files()
    assert min(times, key=times.get) in record.read_text()
    assert last_launch(card.run(source=source)) == last_launch(tuned)
