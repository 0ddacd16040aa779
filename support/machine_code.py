"""What ptxas makes of a program."""

import re
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from .paths import cuda_tool
from .tools import compile_ptx


@dataclass(frozen=True)
class Instruction:
    text: str
    opcode: str
    """With its modifiers, as in HMMA.16816.F32."""
    target: int | None
    """The index of the instruction that a branch goes to."""

    @property
    def falls_through(self) -> bool:
        return not re.fullmatch(r"EXIT|BRA `\S+", self.text)


def backward_branches(code: Sequence[Instruction]) -> Iterator[range]:
    """The indices from the target of each backward branch to the branch."""
    for index, step in enumerate(code):
        if step.target is not None and step.target <= index:
            yield range(step.target, index + 1)


@dataclass(frozen=True)
class MachineCode:
    log: str
    """What `ptxas -v` said."""
    instructions: list[Instruction]

    @cached_property
    def opcodes(self) -> list[str]:
        return [step.opcode for step in self.instructions]

    @cached_property
    def loops(self) -> list[list[str]]:
        return [self.opcodes[r.start : r.stop] for r in backward_branches(self.instructions)]

    @property
    def spilled_bytes(self) -> int:
        return sum(map(int, re.findall(r"(\d+) bytes spill stores", self.log)))

    @property
    def notes(self) -> list[str]:
        """The C75xx notes, which say that ptxas has serialised wgmma, or ignored setmaxnreg."""
        return sorted(set(re.findall(r"C75\d\d", self.log)))

    @property
    def registers(self) -> int:
        """The most that a thread of any kernel has, from its launch or from setmaxnreg."""
        listing = "\n".join(step.text for step in self.instructions)
        asked = re.findall(r"USETMAXREG\.TRY_ALLOC.* (0x\w+)", listing)
        return max(int(n, 0) for n in (*re.findall(r"Used (\d+) registers", self.log), *asked))

    def shortest_loop(self, pattern: str) -> list[str]:
        return min((loop for loop in self.loops if count(loop, pattern)), key=len)


def count(opcodes: list[str], pattern: str) -> int:
    return sum(bool(re.match(pattern, opcode)) for opcode in opcodes)


def output_of(*command: str | Path) -> str:
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert done.returncode == 0, done.stdout
    return done.stdout


def disassemble(cubin: Path, chip: str = "") -> list[Instruction]:
    texts: list[str] = []
    labels: dict[str, int] = {}
    for line in output_of(cuda_tool("nvdisasm", chip), "-c", cubin).splitlines():
        if label := re.match(r"(\.L\w+):", line):
            labels[label[1]] = len(texts)
        elif instruction := re.match(r"\s+/\*[0-9a-f]+\*/\s+(.*?) *;", line):
            texts.append(instruction[1])

    def parse(text: str) -> Instruction:
        # ptxas leaves some long loops by a CALL to a local label, which is only a branch.
        if target := re.search(r"(?:BRA|CALL\.REL\.NOINC).*`\((\.L\w+)", text):
            return Instruction(text, "BRA", labels[target[1]])
        return Instruction(text, text.split()[text.startswith("@")], None)

    return [parse(text) for text in texts]


def has_disassembler(chip: str) -> bool:
    return chip != "sm_70" or cuda_tool("nvdisasm", chip).exists()


def assemble(source: str, chip: str) -> MachineCode:
    return assemble_ptx(compile_ptx(source, chip), chip)


def assemble_ptx(text: str, chip: str) -> MachineCode:
    """Without a disassembler there is only the log."""
    with tempfile.TemporaryDirectory() as folder:
        ptx, cubin = Path(folder, "kernels.ptx"), Path(folder, "kernels.cubin")
        ptx.write_text(text)
        log = output_of(cuda_tool("ptxas", chip), "-v", f"-arch={chip}", ptx, "-o", cubin)
        return MachineCode(log, disassemble(cubin, chip) if has_disassembler(chip) else [])


def assemble_cleanly(source: str, chip: str) -> MachineCode:
    """Fails on any sign that ptxas has lost speed."""
    code = assemble(source, chip)
    frames = re.findall(r"(\d+) bytes (?:stack frame|spill stores|spill loads)", code.log)
    assert set(frames) == {"0"}, code.log
    assert not code.notes and "warning" not in code.log, code.log
    assert count(code.opcodes, "CALL") == 0
    return code
