"""What ping-pong, the swap and split-K promise beyond right results."""

import re
import subprocess

import numpy as np
import pytest

from support import sources, tools
from support.convolutions import conv
from support.paths import BUILD
from support.programs import FORMATS, Program

CHIPS = ["sm_80", "sm_90a"]


def gemm(m, n, k, fields=None, result="f32", format_=FORMATS["bf16"]):
    p = Program()
    b, a = p.normal((n, k), format_.element), p.normal((m, k), format_.element)
    attributes = [*format_.attributes, *([f"schedule = #tc.schedule<{fields}>"] if fields else [])]
    p.output(p.matmul(a, b, result, transposes=(False, True), attributes=attributes))
    return p


def schedule_of(source, chip):
    ir = tools.call("tc-opt", source, f"--lower-to-tensorcore=chip={chip} stop-after=tc")
    return re.findall(r"#tc\.schedule<(.*?)>", ir)[-1]


@pytest.mark.parametrize("chip", CHIPS)
def test_split_k_partials_are_added_in_f32(chip):
    """A partial rounded to bf16 would be off by about 0.1."""
    run = gemm(3, 128, 14336).check(chip, atol=2e-3)
    assert "split" in schedule_of(str(gemm(3, 128, 14336)), chip)
    assert run.launches[0]["grid"][0] > 2


def test_a_split_gives_the_same_bits_in_any_order_of_blocks():
    p = gemm(70, 72, 1000, "tile = [64, 64, 32], split = 5")
    runs = [p.run(chip, seed=seed) for chip in CHIPS for seed in range(3)]
    assert [len(run.launches) for run in runs] == [2, 2, 2, 1, 1, 1]
    assert runs[-1].launches[0]["cluster"] == [5, 1, 1]
    for chip_runs in (runs[:3], runs[3:]):
        for run in chip_runs:
            np.testing.assert_array_equal(run.results[0], chip_runs[0].results[0])
    np.testing.assert_allclose(runs[0].results[0], runs[-1].results[0], atol=1e-4)


def test_a_cluster_sends_no_partial_through_global_memory():
    run = gemm(64, 64, 4096, "tile = [64, 64, 64], split = 8", "bf16").run("sm_90a")
    assert run.total("global_bytes_written") == 64 * 64 * 2


def test_a_tail_is_a_second_launch_for_its_tiles_alone():
    p = gemm(320, 128, 256, "tile = [64, 64, 64], cluster = [1, 1], split = 4, tail = 1")
    head, tail = p.check("sm_90a", atol=1e-4).launches
    assert (head["grid"][0], tail["grid"][0]) == (8, 2 * 4)
    assert head["mma_flops"] + tail["mma_flops"] == 2 * 320 * 128 * 256


@pytest.mark.parametrize("chip", CHIPS)
@pytest.mark.parametrize("m", [1, 8, 16, 32])
def test_few_rows_are_padded_to_eight_at_most(chip, m):
    run = gemm(m, 2048, 2048).check(chip, atol=1e-3)
    assert run.total("mma_flops") <= 1.1 * 2 * max(m, 8) * 2048 * 2048


@pytest.mark.parametrize("chip", CHIPS)
@pytest.mark.parametrize(
    ("m", "n", "k"), [(1, 4096, 4096), (1000, 1000, 1000), (3072, 3072, 3072), (100352, 256, 64)]
)
def test_selection_knows_the_allocator_s_footprint(chip, m, n, k):
    source = sources.matmul(m, n, k, attributes="transpose_b")
    flag = f"--lower-to-tensorcore=chip={chip} stop-after=pipeline"
    done = subprocess.run(
        [BUILD / "bin/tc-opt", flag], input=source, text=True, capture_output=True, check=True
    )
    expected = re.search(r"blocks of (\d+) shared bytes", done.stderr)[1]
    assert re.search(r"shared_bytes = (\d+)", done.stdout)[1] == expected


@pytest.mark.parametrize("fields", ["tile = [128, 192, 64]", "tile = [16, 192, 64], swap = true"])
def test_a_cluster_adds_without_bank_conflicts(fields):
    run = gemm(128, 192, 256, f"{fields}, split = 2", "bf16").run("sm_90a")
    assert run.total("shared_conflict_wavefronts") == 0


def test_pingpong_and_multicasts_are_left_to_operands_that_tma_can_fetch():
    chosen = schedule_of(sources.matmul(65536, 250, 120), "sm_90a")
    assert "pingpong" not in chosen and "cluster = [1, 1]" in chosen


def test_a_swapped_tile_holds_whole_vectors_of_a_transposed_operand():
    p = Program()
    a, b = p.argument((512, 8), "i8"), p.argument((4096, 512), "i8")
    p.output(p.matmul(a, b, "i32", transposes=(True, True)))
    p.check("sm_80")


def test_pingpong_doubles_the_consumer_warps():
    fields = "tile = [64, 64, 64], warps = [4, 1], pingpong = {}"
    one, two = (gemm(256, 256, 128, fields.format(x)).run("sm_90a") for x in ("false", "true"))
    assert (one.launches[0]["block"][0], two.launches[0]["block"][0]) == (160, 384)
    np.testing.assert_array_equal(one.results[0], two.results[0])


@pytest.mark.parametrize("chip", CHIPS)
def test_a_column_major_result_is_stored_in_whole_sectors(chip):
    p = Program()
    d = p.matmul(p.argument((256, 64), "f16"), p.argument((64, 128), "f16"), "f16")
    p.output(p.transpose(d, 1, 0))
    (launch,) = p.check(chip).launches
    assert launch["global_sectors_written"] * 32 == 256 * 128 * 2


def rows_alone_and_among(many, build, chip):
    """The first image or row, from a batch of one and from one that fills a small device."""

    def run(batch, attributes):
        p = build(batch)
        source = f"module attributes {{tc.multiprocessors = 8{attributes}}} {{{p}}}"
        inputs = [value.array for value in p.arguments]
        return tools.run(source, chip, inputs, "--exact").results[0][0]

    return {
        is_invariant: np.array_equal(*(run(batch, attributes) for batch in (1, many)))
        for is_invariant, attributes in ((False, ""), (True, ", tc.batch_invariant"))
    }


@pytest.mark.parametrize(
    ("chip", "name"), [("sm_80", "bf16"), ("sm_80", "f32"), ("sm_90a", "bf16"), ("sm_90a", "f32")]
)
def test_a_row_can_be_made_independent_of_the_batch(chip, name):
    same = rows_alone_and_among(1024, lambda m: gemm(m, 16, 8192, format_=FORMATS[name]), chip)
    assert same == {False: False, True: True}


@pytest.mark.parametrize("chip", CHIPS)
def test_so_can_an_image(chip):
    def build(batch):
        p = Program()
        w, x = p.normal((16, 3, 3, 2048), "f16"), p.normal((batch, 4, 4, 2048), "f16")
        p.output(conv(p, x, w, "f32", padding=1))
        return p

    assert rows_alone_and_among(32, build, chip) == {False: False, True: True}


@pytest.mark.parametrize("length", [301, 768, 4096])
def test_a_row_s_sum_never_depends_on_the_batch(length):
    x = np.random.default_rng(0).standard_normal((4, length)).astype(np.float32)

    def sums(rows):
        given, result = f"tensor<{len(rows)}x{length}xf32>", f"tensor<{len(rows)}xf32>"
        source = f"""func.func @sums(%x: {given}) -> {result} {{
          %zero = arith.constant dense<0.0> : {result}
          %y = linalg.reduce {{arith.addf}} ins(%x : {given}) outs(%zero : {result})
              dimensions = [1]
          return %y : {result}
        }}"""
        return tools.run(source, "sm_90a", [rows]).results[0]

    np.testing.assert_array_equal(np.concatenate([sums(row[None]) for row in x]), sums(x))
