"""tc-run --profile: what it prints, and that a sample gives the bounds of a whole run."""

import numpy as np
import pytest

from examples.decoder import Decoder
from support import sources, tools
from support.conv_sources import square
from support.profile import profile

GEMM = sources.matmul(328, 520, 264, "f16", "f16")
PROGRAMS = {
    "ragged GEMM": GEMM,
    "strided convolution": square(4, 28, 64, 256, 1, 2).source(),
    "FFT": sources.fft((64, 1000), "f32", (1,)),
    "decoder": str(Decoder(layers=1)),
}


@pytest.mark.parametrize("chip", ["sm_80", "sm_90a"])
@pytest.mark.parametrize("name", PROGRAMS)
def test_a_sample_agrees_with_all_blocks(tmp_path, name, chip):
    samples = profile(PROGRAMS[name], chip)
    wholes = profile(PROGRAMS[name], chip, f"--output=@{tmp_path}/y.npy")
    assert any(sample["blocks_run"] < np.prod(sample["grid"]) for sample in samples)
    for sample, whole in zip(samples, wholes, strict=True):
        assert whole["blocks_run"] == np.prod(whole["grid"])
        for key in ("distinct_bytes_read", "distinct_bytes_written", "mma_flops"):
            assert sample[key] == whole[key], (whole["kernel"], key)
        assert sample["bounds_us"] == pytest.approx(whole["bounds_us"], rel=0.05)


@pytest.mark.parametrize(("chip", "tiles", "clocks"), [("sm_80", 19, 1410), ("sm_90a", 16, 1475)])
def test_a_large_gemm(chip, tiles, clocks):
    """The busiest of 108 or 132 SMs has `tiles` of the 2048 tiles of 128 x 256."""
    n = 8192
    attributes = "schedule = #tc.schedule<tile = [128, 256, 64], split = 1>"
    (launch,) = profile(sources.matmul(n, n, n, "bf16", "bf16", attributes), chip)
    assert launch["blocks_run"] <= 4
    assert launch["mma_flops"] == 2 * n**3
    assert (launch["distinct_bytes_read"], launch["distinct_bytes_written"]) == (
        4 * n * n,
        2 * n * n,
    )
    assert launch["busiest"] == "tensor"
    products = 1024 if chip == "sm_80" else 2048
    assert launch["bounds_us"]["tensor"] == pytest.approx(tiles * 128 * 256 * n / products / clocks)


def test_wgmmas_that_share_a_line_are_all_counted():
    """With a halo, ptxas gives most of a tap's wgmmas the same line of PTX."""
    launches = profile(square(32, 224, 3, 64, 7, 2).source(), "sm_90a")
    (launch,) = (launch for launch in launches if launch["mma_flops"])
    # A warp's part of one wgmma is 16 x N x 16.
    columns = launch["mma_flops"] / launch["issued"]["tensor"] / (2 * 16 * 16)
    assert columns in range(8, 257, 8)


def test_a_sample_prints_no_results():
    text = tools.call("tc-run", GEMM, "--profile")
    assert "from a sample of" in text and "lower bounds" in text and "not times" in text
    assert "instructions of SASS" in text and "result 0" not in text


def test_a_comparison_runs_every_block():
    text = tools.call("tc-run", GEMM, "--profile", "--check", env={"TC_PTXAS": ""})
    assert "result 0 matches the reference" in text and "sample" not in text
    assert "counts are PTX and not SASS" in text and "there is no ptxas" in text


def test_a_lowered_module():
    lowered = tools.call("tc-opt", GEMM, "--lower-to-tensorcore")
    assert profile(lowered, "sm_90a")[0]["bounds_us"] == profile(GEMM, "sm_90a")[0]["bounds_us"]


def test_computed_indices_make_every_block_run():
    """In a sample the GEMM's result is wrong, and with it the rows that are gathered."""
    source = """
    func.func @f(%a: tensor<512x64xi8>, %b: tensor<64x1xi8>, %table: tensor<256x1024xf32>)
        -> tensor<512x1024xf32> {
      %keys = tc.matmul %a, %b : (tensor<512x64xi8>, tensor<64x1xi8>) -> tensor<512x1xi32>
      %empty = tensor.empty() : tensor<512x1024xf32>
      %rows = linalg.generic {
          indexing_maps = [affine_map<(i, j) -> (i, 0)>, affine_map<(i, j) -> (i, j)>],
          iterator_types = ["parallel", "parallel"]}
          ins(%keys : tensor<512x1xi32>) outs(%empty : tensor<512x1024xf32>) {
      ^bb0(%key: i32, %unused: f32):
        %mask = arith.constant 15 : i32
        %low = arith.andi %key, %mask : i32
        %row = arith.index_cast %low : i32 to index
        %column = linalg.index 1 : index
        %x = tensor.extract %table[%row, %column] : tensor<256x1024xf32>
        linalg.yield %x : f32
      } -> tensor<512x1024xf32>
      return %rows : tensor<512x1024xf32>
    }"""
    gather = profile(source, "sm_90a")[-1]
    assert gather["blocks_run"] == np.prod(gather["grid"])
    assert gather["distinct_bytes_read"] == 512 * 4 + 16 * 1024 * 4


def test_an_assertion_is_judged_on_real_values():
    """A sample reads zeros in place of a large random argument, which must not fail it."""
    source = """
    func.func @f(%a: tensor<256x512xf32>) -> tensor<256x512xf32> {
      %empty = tensor.empty() : tensor<256x512xf32>
      %same = linalg.map ins(%a : tensor<256x512xf32>) outs(%empty : tensor<256x512xf32>)
          (%x: f32, %unused: f32) {
        %zero = arith.constant 0.0 : f32
        %holds = arith.cmpf une, %x, %zero : f32
        cf.assert %holds, "out of range"
        linalg.yield %x : f32
      }
      return %same : tensor<256x512xf32>
    }"""
    assert profile(source, "sm_90a")[0]["distinct_bytes_read"] == 256 * 512 * 4
    with pytest.raises(tools.ToolError, match="out of range"):
        profile(source.replace("une", "ogt"), "sm_90a")


def test_a_gpu_is_refused():
    with pytest.raises(tools.ToolError, match="--profile needs --device=emulator"):
        tools.call("tc-run", GEMM, "--profile", "--device=cuda")
