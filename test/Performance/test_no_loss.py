"""The comparison of two builds finds each kind of loss, and takes no renaming for a change."""

from dataclasses import dataclass, replace

import pytest

from bench.no_loss import Build, code_losses, compare, without_names
from support import sources
from support.machine_code import Instruction, MachineCode
from support.paths import BUILD

PTX = """// A comment.
.extern .shared .align 1024 .b8 staging[];
.visible .entry kernel(
  .param .u64 .ptr .align 1 kernel_param_0,
  .param .u64 kernel_param_1
) {
  .reg .b32 %r<4>;
  ld.param.u64 %rd1, [kernel_param_0];
  mov.u32 %r1, %tid.x;
  mov.u32 %r2, staging;
$L__BB0_1:
  sub.s32 %r3, %r1, %r2;
  ld.shared.u32 %r1, [%r3+16];
  bra $L__BB0_1;
}"""


@pytest.mark.parametrize(
    ("old", "new", "is_same"),
    [
        ("kernel", "group", True),
        ("staging", "buffer", True),
        ("%r3", "%r9", True),
        ("%r<4>", "%r<10>", True),
        ("BB0_1", "BB2_7", True),
        ("A comment", "Another", True),
        ("%r1, %r2", "%r2, %r1", False),
        ("[kernel_param_0]", "[kernel_param_1]", False),
        ("%tid.x", "%tid.y", False),
        ("+16", "+32", False),
        ("1024", "16", False),
        ("ld.shared", "ld.global", False),
    ],
)
def test_only_names_are_ignored(old, new, is_same):
    assert old in PTX
    assert (without_names(PTX) == without_names(PTX.replace(old, new))) == is_same


def loop(length, mma="HMMA.16816.F32", log=""):
    opcodes = [mma] + ["IADD3"] * (length - 2)
    body = [Instruction(opcode, opcode, None) for opcode in opcodes]
    return MachineCode(log, [*body, Instruction("BRA", "BRA", 0)])


@pytest.mark.parametrize(
    ("new", "losses"),
    [
        (loop(90), []),
        (loop(102), []),
        (loop(103), ["has 103 instructions in a K step, was 100"]),
        (loop(100, log="8 bytes spill stores"), ["spills 8 bytes, was 0"]),
        (loop(100, log="(C7510)"), ["gets C7510 from ptxas"]),
        (
            loop(90, "HMMA.1688.F32"),
            [
                "has another K step: 90 instructions for 1 HMMA.1688.F32,"
                " was 100 for 1 HMMA.16816.F32"
            ],
        ),
    ],
)
def test_losses_in_machine_code(new, losses):
    assert code_losses(loop(100), new) == losses


@dataclass(frozen=True)
class AlteredBuild(Build):
    """The real tools, with an edit of each program and a fixed clock."""

    edit: tuple[str, str] = ("", "")
    seconds: float = 1

    def run(self, tool, source, flag):
        return replace(super().run(tool, source.replace(*self.edit), flag), seconds=self.seconds)


@pytest.mark.parametrize(
    ("changes", "outcome", "loss"),
    [
        ({"seconds": 1.1}, "the same PTX", None),
        ({"seconds": 1.3}, "the same PTX", "compiles in 1.30 s, was 1.00 s"),
        ({"edit": ("split = 1", "split = 2")}, "other PTX", "has 2 launches, was 1"),
        ({"edit": ("tc.matmul", "tc.unknown")}, "no PTX", "no longer compiles"),
    ],
)
def test_two_builds(changes, outcome, loss):
    schedule = sources.with_schedule("", "tile = [32, 32, 32], split = 1")
    source = sources.matmul(32, 32, 8192, attributes=schedule)
    result = compare(AlteredBuild(BUILD), AlteredBuild(BUILD, **changes), source, "sm_80")
    assert result.outcome == outcome
    assert result.losses[0].startswith(loss) if loss else not result.losses
