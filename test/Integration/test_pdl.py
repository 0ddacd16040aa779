"""Programmatic dependent launch (PDL) and L2 hints.

The emulator objects to any access before a kernel's wait.
"""

import re

import pytest

from support import tools
from support.machine_code import assemble_cleanly
from support.programs import Program


def gemm(schedule):
    p = Program()
    a, b = p.argument((128, 96), "f16"), p.argument((96, 128), "f16")
    p.output(p.matmul(a, b, "f32", attributes=[f"schedule = #tc.schedule<{schedule}>"]))
    return p


def transforms(attributes=""):
    rows = "tensor<3x4096xcomplex<f32>>"
    return f"""func.func @f(%x: {rows}) -> {rows} {{
      %y = tc.fft %x {{schedule = #tc.schedule<passes = [64, 64], cluster = [1, 1]{attributes}>}}
        : ({rows}) -> {rows}
      return %y : {rows}
    }}"""


def starts(run):
    return [launch["early"] for launch in run.launches]


@pytest.mark.parametrize(("chip", "pdl"), [("sm_90a", True), ("sm_89", False)])
def test_every_kind_of_kernel_uses_pdl(chip, pdl):
    p = Program()
    a, b = p.argument((64, 64), "f16"), p.argument((64, 64), "f16")
    p.output(p.matmul(p.cast("arith.truncf", p.matmul(a, b, "f32"), "f16"), b, "f32"))
    p.output(p.transpose(a, 1, 0))
    assert set(starts(p.check(chip))) == {pdl}
    assert starts(tools.run(transforms(), chip, [], "--check")) == [pdl] * 2


def test_a_schedule_can_decline():
    p, fft = gemm("early_launch = false"), transforms(", early_launch = false")
    assert not any(starts(p.check("sm_90a")) + starts(tools.run(fft, "sm_90a", [], "--check")))
    assert "griddepcontrol" not in tools.compile_ptx(str(p), "sm_90a")


def test_ampere_refuses_to_be_asked():
    with pytest.raises(tools.ToolError, match=r"impossible schedule.*sm_80"):
        tools.compile_ptx(transforms(", early_launch = true"), "sm_80")


def test_the_set_up_comes_before_the_wait():
    ptx = tools.compile_ptx(str(gemm("tile = [128, 128, 32]")), "sm_90a")
    before, after = ptx.split("griddepcontrol.wait")
    for instruction in ("prefetch.tensormap", "mbarrier.init"):
        assert instruction in before and instruction not in after
    assert after.count("griddepcontrol.launch_dependents") == 1


def test_no_load_is_marked_constant():
    """ptxas may move such a load above the wait."""
    p = Program()
    p.output(p.transpose(p.argument((33, 65), "f16"), 1, 0))
    ptx = tools.compile_ptx(str(p), "sm_90a")
    assert "ld.global" in ptx and ".nc" not in ptx


@pytest.mark.parametrize("evict", [(0, 0, 0), (-1, 0, 0), (0, 1, 0), (1, -1, -1)])
def test_cache_hints(evict):
    """The words are CUTLASS's, which test/Conformance checks."""
    p = gemm(f"tile = [128, 128, 32], cluster = [1, 1], evict = {list(evict)}")
    p.check("sm_90a")
    ptx = tools.compile_ptx(str(p), "sm_90a")
    words = {-1: 0x12F0 << 48, 1: 0x14F0 << 48}
    assert {word for word in words.values() if str(word) in ptx} == {words[x] for x in evict if x}
    loads, stores = (
        ["cache_hint" in opcode for opcode in re.findall(rf"bulk\.tensor\.\dd\.{to}\S*", ptx)]
        for to in ("shared", "global")
    )
    assert (loads[0], loads[-1], *set(stores)) == tuple(map(bool, evict))
    assemble_cleanly(str(p), "sm_90a")
