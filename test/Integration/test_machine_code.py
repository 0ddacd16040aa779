"""What ptxas makes of our kernels. With no GPU, this is the evidence that they are fast."""

import re

import pytest

from support import tools
from support.machine_code import assemble_cleanly, count
from support.programs import FORMATS, Program

SIDE = 4096


def square(operand, result, attributes=""):
    a, d = (f"tensor<{SIDE}x{SIDE}x{element}>" for element in (operand, result))
    return f"""func.func @square(%a: {a}, %b: {a}) -> {d} {{
      %d = tc.matmul %a, %b {{{attributes}}} : ({a}, {a}) -> {d}
      return %d : {d}
    }}"""


@pytest.mark.parametrize("result", ["f32", "bf16"])
def test_hopper(result):
    code = assemble_cleanly(square("bf16", result), "sm_90a")
    for wanted in (r"UTMALDG.*MULTICAST", "UTMASTG", "USETMAXREG"):
        assert count(code.opcodes, wanted), wanted
    # stmatrix moves 16-bit elements only.
    assert count(code.opcodes, "STSM" if result == "bf16" else r"STS\.64|STSM")
    step = code.shortest_loop("HGMMA")
    assert count(step, "HGMMA") == count(step, r"HGMMA\.64x256x16") == 4
    assert len(step) <= 60


@pytest.mark.parametrize("result", ["f32", "bf16"])
def test_ampere(result):
    loop = assemble_cleanly(square("bf16", result), "sm_80").shortest_loop("HMMA")
    assert count(loop, "LDGSTS") == count(loop, r"LDGSTS.*\.128$") > 0
    assert count(loop, "LDSM")
    assert len(loop) <= 2.5 * count(loop, "HMMA")


@pytest.mark.parametrize(
    ("name", "chip"), [(name, chip) for name, format_ in FORMATS.items() for chip in format_.chips]
)
def test_every_format(name, chip):
    format_ = FORMATS[name]
    attributes = ", ".join(["transpose_b", *format_.attributes])
    code = assemble_cleanly(square(format_.element, format_.accumulator, attributes), chip)
    # Only f64 has no wgmma.
    assert code.shortest_loop("[HIQ]GMMA" if chip == "sm_90a" and name != "f64" else "[HIQD]MMA")


@pytest.mark.parametrize("chip", ["sm_80", "sm_90a"])
@pytest.mark.parametrize(
    ("result", "transposes"),
    [("f32", (False, False)), ("bf16", (False, False)), ("bf16", (True, True))],
)
def test_no_bank_conflicts(chip, result, transposes):
    """The large problem's schedule, on a problem that is quick to emulate."""
    level = f"--lower-to-tensorcore=chip={chip} stop-after=tc"
    schedule = re.search(r"#tc.schedule<.*?>", tools.call("tc-opt", square("bf16", result), level))
    p = Program()
    a, b = (p.argument((256, 256), "bf16") for _ in "ab")
    p.output(
        p.matmul(a, b, result, transposes=transposes, attributes=[f"schedule = {schedule[0]}"])
    )
    run = p.check(chip)
    assert run.total("shared_wavefronts") > 0
    assert run.total("shared_conflict_wavefronts") == 0
