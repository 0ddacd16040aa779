"""What ptxas and the profile say of attention's kernels at full size."""

import functools
import re
from dataclasses import replace

import pytest

from support import tools
from support.attention import Attention
from support.machine_code import assemble_cleanly, count
from support.profile import profile

HEAD_SIZES = [64, 128, 256]


def prefill(size, causal="none", length=4096):
    return Attention(2, 32, 8, length, length, size, size, "bf16", causal)


def get_schedule(source, chip):
    text = tools.call("tc-opt", source, f"--lower-to-tensorcore=chip={chip} stop-after=tc")
    fields = re.search(r"tile = \[(\d+), (\d+)\], stages = \d+, warps = \[(\d+),", text)
    return tuple(map(int, fields.groups()))


@functools.cache
def profile_prefill(size, causal):
    return profile(prefill(size, causal).source(), "sm_90a")


@pytest.mark.parametrize("causal", ["none", "upper_left"])
@pytest.mark.parametrize("size", HEAD_SIZES)
def test_hopper_loop(size, causal):
    source = prefill(size, causal).source(lse=True)
    code = assemble_cleanly(source, "sm_90a")
    # The epilogue has a backward branch too, after its own HGMMAs.
    steps = [x for x in code.loops if count(x, "HGMMA") and not count(x, "STSM|EXIT")]
    loop = min((x for x in steps if count(x, "MUFU.EX2")), key=len)
    rows, keys, warps = get_schedule(source, "sm_90a")
    scores = rows * keys // (32 * warps)
    assert scores <= count(loop, "MUFU.EX2") <= 1.1 * scores
    assert count(loop, "BAR.SYNC") == count(loop, "BAR.ARV") == 1, "the warpgroups take turns"

    # Both products start. The exponentials lie between the waits for the first and the second.
    def places(opcode):
        return [index for index, each in enumerate(loop) if each.startswith(opcode)]

    first, second = places("WARPGROUP.DEPBAR")
    assert max(places("HGMMA")) < first
    assert sum(first < index < second for index in places("MUFU.EX2")) >= 0.9 * scores


@pytest.mark.parametrize("dynamic", ["", "bqk"], ids=["static", "dynamic"])
@pytest.mark.parametrize("causal", ["none", "upper_left"])
@pytest.mark.parametrize("size", HEAD_SIZES)
@pytest.mark.parametrize("element", ["f16", "bf16", "f32"])
def test_neither_pass_spills_on_hopper(element, size, causal, dynamic):
    """f16 and bf16 need the same registers, so one has grouped heads where the other has not."""
    is_grouped = (element == "f16") ^ (causal == "none") ^ bool(dynamic)
    problem = replace(prefill(size, causal), element=element, dynamic=dynamic)
    assemble_cleanly(replace(problem, kv_heads=8 if is_grouped else 32).backward_source(), "sm_90a")


@pytest.mark.parametrize("element", ["bf16", "f32"])
def test_neither_pass_spills_on_ampere(element):
    problem = replace(prefill(128, "upper_left"), element=element)
    assemble_cleanly(problem.backward_source(), "sm_80")


def test_the_parts_of_split_gradients_are_added_in_one_tile():
    """If dV had other axes than dK, each of its sums would be repeated along those."""
    schedule = "schedule = #tc.schedule<split = 5>"
    problem = Attention(1, 8, 8, 1024, 1024, 128, 128, "bf16", attributes=[schedule])
    bounds = profile(problem.backward_source(), "sm_80")[-1]["bounds_us"]
    assert bounds["issue"] < bounds["dram"]


@pytest.mark.parametrize("size", [128, 256])
def test_tensor_cores_are_the_busiest_unit(size):
    (launch,) = profile_prefill(size, "none")
    assert max(launch["bounds_us"], key=launch["bounds_us"].get) == "tensor"


@pytest.mark.parametrize(("batch", "length"), [(1, 2048), (2, 4096)])
def test_causal_work_is_shared_out_evenly(batch, length):
    """The bound is that of the busiest multiprocessor."""
    masked, whole = (
        profile(replace(prefill(128, causal, length), batch=batch).source(), "sm_90a")[0]
        for causal in ("upper_left", "none")
    )
    assert masked["bounds_us"]["tensor"] <= 0.55 * whole["bounds_us"]["tensor"]


@pytest.mark.parametrize("causal", ["none", "upper_left"])
@pytest.mark.parametrize("chip", ["sm_80", "sm_90a"])
def test_a_sampled_profile_counts_what_all_blocks_do(chip, causal, tmp_path):
    """The heads of a group repeat each other's loops, which the sample then does not run."""
    source = Attention(1, 4, 1, 330, 330, 32, 32, "bf16", causal).backward_source()
    outputs = [f"--output=@{tmp_path / name}.npy" for name in "qkv"]
    for sampled, whole in zip(profile(source, chip), profile(source, chip, *outputs), strict=True):
        for key in ("mma_flops", "distinct_bytes_read", "distinct_bytes_written"):
            assert sampled[key] == whole[key]


def test_causal_does_about_half_of_the_work():
    """One head of the large problem's schedule, with every block run."""
    rows, keys, warps = get_schedule(prefill(128, "upper_left").source(), "sm_90a")
    schedule = f"schedule = #tc.schedule<tile = [{rows}, {keys}], warps = [{warps}, 1], split = 1>"
    problem = Attention(1, 1, 1, 4096, 4096, 128, 128, "bf16", "upper_left", attributes=[schedule])
    assert problem.run("sm_90a").total("mma_flops") <= 0.55 * 4 * 4096 * 4096 * 128


@pytest.mark.parametrize("chip", ["sm_80", "sm_90a"])
def test_prefill_needs_no_workspace(chip):
    text = tools.call(
        "tc-opt",
        prefill(128, length=8192).source(),
        f"--lower-to-tensorcore=chip={chip} stop-after=tile",
    )
    assert text.count("tile.launch") == 1
    assert "memref.view" not in text and "memref.alloc" not in text


@pytest.mark.parametrize(("chip", "multiprocessors"), [("sm_80", 108), ("sm_90a", 132)])
@pytest.mark.parametrize("dynamic", ["", "b"])
def test_decode_reads_the_cache_once_and_fills_the_card(chip, multiprocessors, dynamic):
    problem = Attention(1, 32, 8, 1, 8192, 128, 128, "bf16", lengths=[8192], dynamic=dynamic)
    first, _ = problem.check(chip, sms=multiprocessors).launches
    cache = 2 * 8 * 8192 * 128 * 2
    assert cache <= first["global_bytes_read"] <= 1.02 * cache
    assert first["grid"][0] >= 0.9 * multiprocessors
