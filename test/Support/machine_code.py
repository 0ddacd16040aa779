"""What ptxas makes of a program."""

import re
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from Support.paths import cuda_tool
from Support.tools import compile_ptx


@dataclass(frozen=True)
class MachineCode:
    log: str
    """What `ptxas -v` said."""
    opcodes: list[str]
    """With their modifiers, as in HMMA.16816.F32."""
    loops: list[list[str]]
    """The opcodes from the target of each backward branch to the branch."""

    @property
    def spilled_bytes(self) -> int:
        return sum(map(int, re.findall(r"(\d+) bytes spill stores", self.log)))

    def shortest_loop(self, pattern: str) -> list[str]:
        return min((loop for loop in self.loops if count(loop, pattern)), key=len)


def count(opcodes: list[str], pattern: str) -> int:
    return sum(bool(re.match(pattern, opcode)) for opcode in opcodes)


def output_of(*command: str | Path) -> str:
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert done.returncode == 0, done.stdout
    return done.stdout


def assemble(source: str, chip: str) -> MachineCode:
    with tempfile.TemporaryDirectory() as folder:
        ptx, cubin = Path(folder, "kernels.ptx"), Path(folder, "kernels.cubin")
        ptx.write_text(compile_ptx(source, chip))
        log = output_of(cuda_tool("ptxas"), "-v", f"-arch={chip}", ptx, "-o", cubin)
        listing = output_of(cuda_tool("nvdisasm"), "-c", cubin)

    opcodes: list[str] = []
    loops: list[list[str]] = []
    labels: dict[str, int] = {}
    for line in listing.splitlines():
        if label := re.match(r"(\.L\w+):", line):
            labels[label[1]] = len(opcodes)
        elif instruction := re.match(r"\s+/\*[0-9a-f]+\*/\s+(?:@\S+ )?([\w.]+)", line):
            target = re.search(r"(?:BRA|CALL\.REL\.NOINC).*`\((\.L\w+)", line)
            # ptxas leaves some long loops by a CALL to a local label, which is only a branch.
            opcodes.append("BRA" if target else instruction[1])
            if target and target[1] in labels:
                loops.append(opcodes[labels[target[1]] :])
    return MachineCode(log, opcodes, loops)


def assemble_cleanly(source: str, chip: str) -> MachineCode:
    """Fails on any sign that ptxas has lost speed."""
    code = assemble(source, chip)
    frames = re.findall(r"(\d+) bytes (?:stack frame|spill stores|spill loads)", code.log)
    assert set(frames) == {"0"}, code.log
    # The C75xx notes say that ptxas has serialised wgmma, or ignored setmaxnreg.
    assert not re.search(r"C75\d\d|warning", code.log), code.log
    assert count(code.opcodes, "CALL") == 0
    return code
