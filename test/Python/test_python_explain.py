"""tc.explain."""

import subprocess

import numpy as np
import pytest
import tc_mlir as tc
from numpy.testing import assert_array_equal

from support.arrays import gemm_f64, small_integers
from support.attention import Attention
from support.cuda_arrays import CupyArray
from support.paths import BUILD

A, B = small_integers(0, (40, 64), "f16"), small_integers(1, (64, 24), "f16")

PROGRAM = """
func.func @layer(%x: tensor<?x64xf16>, %w: tensor<64x24xf16>, %n: index) -> tensor<?x24xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %y = tc.matmul %x, %w : (tensor<?x64xf16>, tensor<64x24xf16>) -> tensor<?x24xf32>
  %z = scf.for %i = %c0 to %n step %c1 iter_args(%t = %y) -> tensor<?x24xf32> {
    %u = math.absf %t : tensor<?x24xf32>
    scf.yield %u : tensor<?x24xf32>
  }
  return %z : tensor<?x24xf32>
}"""


def test_a_call_is_described_and_made(launched):
    out = np.zeros((40, 24), "f2")
    report = tc.explain(tc.matmul, A, B, B[0], activation="relu", out=out)
    assert_array_equal(out, np.maximum(gemm_f64(A, B) + B[0], 0))
    [launch], [ran] = report.launches, launched()
    assert launch.ops[0] == "tc.matmul" and len(launch.ops) > 1 and "tile = [" in launch.schedule
    assert launch.useful_flops == 2 * 40 * 24 * 64 and launch.padded_flops == ran["mma_flops"]
    assert launch.bytes_read == A.nbytes + B.nbytes + B[0].nbytes
    assert launch.bytes_written == out.nbytes and launch.estimated_seconds > 0
    assert f".entry {launch.name}(" in report.ptx and "tc.matmul" in report.mlir
    assert tc.compile(report.mlir).signature

    heading, row, ops, schedule, *_ = str(report).splitlines()
    assert heading.split()[:2] == ["launches", "kernel"] and len(row) == len(heading)
    assert row.split()[:4] == ["1", launch.name, "123", "k"]
    assert "tc.matmul" in ops and schedule.strip() == launch.schedule
    assert "not a measurement" in str(report)


@pytest.mark.parametrize(("given", "shape"), [(A[0], (40, 64)), (A, (3, 40, 64))])
def test_a_broadcast_operand_counts_for_all_its_rows(given, shape):
    a = np.broadcast_to(given, shape)
    launches = tc.explain(tc.matmul, a, B).launches
    assert sum(each.useful_flops for each in launches) == 2 * a.size * 24


def test_the_scalars_of_the_call_count():
    [launch] = tc.explain(tc.matmul, A, B, B[0], beta=0).launches
    assert launch.bytes_read == A.nbytes + B.nbytes


def test_warm_calls_and_copies_are_listed(launched):
    x, w, signal = CupyArray(A), CupyArray(B), CupyArray(np.ones((2, 32), "c8"))

    def model():
        tc.matmul(x, w)
        tc.matmul(x, w)
        tc.fft.fft(signal, out=signal[::-1])

    model()
    launched()
    report = tc.explain(model)
    assert [each.name for each in report.launches] == [each["kernel"] for each in launched()]
    assert len(report.launches) == 4 and report.mlir.count("// -----") == 2
    assert str(report).splitlines()[1].split()[0] == "2"
    assert str(tc.explain(lambda: None)) == "no launches"


def test_a_dynamic_program_has_the_figures_of_the_call(launched):
    layer = tc.compile(PROGRAM)
    for rows, trips in [(3, 0), (40, 5)]:
        launches, ran = tc.explain(layer, A[:rows], B, trips).launches, launched()
        assert sum(each.repeats for each in launches) == len(ran)
        assert not any(each.conditional for each in launches)
        assert launches[0].useful_flops == 2 * rows * 24 * 64
        assert (launches[0].name, launches[0].padded_flops) == (
            ran[0]["kernel"],
            ran[0]["mma_flops"],
        )


def test_a_convolution_of_a_dynamic_batch():
    x, w = np.ones((3, 6, 6, 16), "f2"), np.ones((8, 3, 3, 8), "f2")
    images, filters = x.transpose(0, 3, 1, 2), w.transpose(0, 3, 1, 2)
    launches = tc.explain(tc.conv, images, filters, groups=2).launches
    assert sum(each.useful_flops for each in launches) == 2 * (3 * 4 * 4 * 8) * (9 * 8)


def test_attention_of_dynamic_sizes():
    layer = tc.compile(Attention(heads=4, kv_heads=2, causal="lower_right", dynamic="bqk").source())
    for batch, queries, keys in [(3, 70, 200), (1, 1, 300)]:
        q, k = np.ones((batch, 4, queries, 64), "f2"), np.ones((batch, 2, keys, 64), "f2")
        launches = tc.explain(layer, q, k, k).launches
        kept = batch * 4 * np.tri(queries, keys, keys - queries).sum()
        assert sum(each.useful_flops for each in launches) == 4 * 64 * kept
        assert sum(each.padded_flops for each in launches) > 4 * 64 * kept


def test_a_lowered_module_is_refused():
    command = [BUILD / "bin/tc-opt", "--lower-to-tensorcore"]
    lowered = subprocess.run(command, input=PROGRAM, capture_output=True, text=True, check=True)
    layer = tc.compile(lowered.stdout)
    with pytest.raises(ValueError, match="explaining needs the source"):
        tc.explain(layer, A, B, 0)
    assert_array_equal(layer(A, B, 0), gemm_f64(A, B))
