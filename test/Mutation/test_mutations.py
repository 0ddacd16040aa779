"""Cuts each wait, barrier and fence out of our kernels' PTX. The emulator must object.

A mutant that survives shows a gap in the emulator or a needless instruction, unless it is
listed here. docs/testing.md explains the list.
"""

import re
from dataclasses import dataclass, replace

import numpy as np
import pytest

from support import tools
from support.attention import Attention
from support.driver import ERROR_PREFIX
from support.machine_code import output_of
from support.paths import BUILD, ROOT, cuda_tool
from support.programs import Program

MOCK_DRIVER = BUILD / "test/mock/libcuda.so.1"

FAKE_PTXAS = r"""#!/bin/sh
[ "$1" = --version ] && exec echo fake
for last; do :; done
{ printf '\177ELF'; head -c 60 /dev/zero; } > "$last"
"""

SYNCHRONISATION = re.compile(
    r"^\s*(?:@!?%\w+\s+)?((?:bar|barrier|fence|membar|mbarrier\.(?:arrive|try_wait|test_wait)"
    r"|griddepcontrol\.wait"
    r"|(?:wgmma|cp\.async(?:\.bulk)?)\.(?:fence|commit_group|wait_group|wait_all))\b[^;]*);",
    re.MULTILINE,
)


@dataclass(frozen=True)
class Mutant:
    instruction: str
    line: int
    ptx: str


def mutants(ptx):
    for found in SYNCHRONISATION.finditer(ptx):
        instruction = " ".join(found[1].split())
        # A wait that answers in a predicate is cut by making it say yes at once.
        answer = re.match(r"mbarrier\.\w+_wait\S* (%?\w+),", instruction)
        stand_in = f"setp.eq.u32 {answer[1]}, 0, 0;" if answer else ""
        start = found.start(1) if answer else ptx.rfind("\n", 0, found.start(1)) + 1
        line = ptx.count("\n", 0, found.start(1)) + 1
        yield Mutant(instruction, line, ptx[:start] + stand_in + ptx[found.end() :])


@dataclass(frozen=True)
class Survivor:
    opcode: str
    count: int
    reason: str


LOOP_FENCE = Survivor(
    "wgmma.fence",
    1,
    "PTX needs none between wgmmas on one accumulator, but ptxas does: see the last test",
)
OUTER_EMPTY_WAIT = Survivor(
    "mbarrier.try_wait",
    1,
    "the inner ring holds the producer back too, but only because its loop is this long",
)
OUTER_COMMITS = Survivor(
    "cp.async.commit_group",
    2,
    "the outer ring's copies would join the inner ring's next group, if that loop runs",
)
OUTER_WAITS = Survivor(
    "cp.async.wait_group",
    3,
    "two rings count the same groups, so the inner drain and the outer wait cover each other;"
    " and the outer drain guards bytes that nothing happens to reuse",
)
OUTER_BARRIER = Survivor("bar.sync", 1, "the inner loop's barriers have published the outer copies")
RELEASE_SYNCS = Survivor(
    "bar.warp.sync",
    1,
    "one lane releases a slot that all have read, and the emulator keeps one clock for a warp",
)
LAST_RELEASE = Survivor(
    "mbarrier.arrive", 1, "a block with one tile refills no slot after its last"
)
RELEASE_FENCES = Survivor(
    "fence.proxy.async", 1, "a slot's reads may be in flight, but the emulator ends a load at once"
)
SECOND_FENCE = Survivor(
    "wgmma.fence", 1, "the fence of the step's first product covers the second, but ptxas wants it"
)
SHARED_COMMITS = Survivor(
    "wgmma.commit_group", 6, "two products that share a wait could share their commit too"
)
LAST_TURN = Survivor("bar.sync", 1, "it takes the turn that is left, so that no barrier is open")
SHORT_DRAIN = Survivor("cp.async.wait_group", 1, "a short loop copies nothing past its end")
QUERY_COPY = (
    Survivor("cp.async.commit_group", 1, "Q would join the first group of K and V"),
    Survivor("cp.async.wait_group", 2, "the wait for K covers Q, and nothing reuses the ring"),
)


@dataclass(frozen=True)
class Kernel:
    chip: str
    source: str
    inputs: list
    survivors: tuple[Survivor, ...]
    fewest_cuts: int = 8


def matmul(chip, schedule, *survivors, depth=160):
    """Every block takes several tiles, every ring wraps, and a store has several chunks."""
    p = Program()
    a, b = p.argument((384, depth), "bf16"), p.argument((depth, 192), "bf16")
    p.output(p.matmul(a, b, "f32", attributes=[f"schedule = #tc.schedule<{schedule}>"]))
    return Kernel(chip, str(p), [a.array, b.array], survivors)


def chained_gemms(chip, *survivors):
    source = (ROOT / "examples/chained_gemms.mlir").read_text()
    inputs = [np.ones(shape) for shape in [(328, 264), (264, 200), (200, 64)]]
    return Kernel(chip, source, inputs, survivors)


def fft(chip, length, schedule, *survivors, fewest_cuts=8):
    """With a ring, every block takes several rows."""
    rows = f"tensor<5x{length}xcomplex<f32>>"
    source = f"""func.func @rows(%x: {rows}) -> {rows} {{
      %y = tc.fft %x {{schedule = #tc.schedule<warps = [4, 1], stages = 3, {schedule}>}}
          : ({rows}) -> {rows}
      return %y : {rows}
    }}"""
    return Kernel(chip, source, [np.ones((5, length), np.complex64)], survivors, fewest_cuts)


def attention(chip, schedule, *survivors, backward=False):
    """Every block takes several tiles of several steps, and some tiles have no step."""
    problem = Attention(1, 2, 1, 512, 320, 32, 32, causal="lower_right")
    problem.attributes = [f"schedule = #tc.schedule<split = 1, {schedule}>"]
    source = problem.backward_source() if backward else problem.source()
    names = ["q", "k", "v"] + ["do"] * backward
    return Kernel(chip, source, [problem.get(name) for name in names], survivors)


STAGGERED = "tile = [128, 32], stages = 2, warps = [8, 1], pingpong = true"
ROWS = "radices = [10, 20, 10], strip = 1"
KERNELS = {
    "hopper": matmul("sm_90a", "tile = [128, 96, 32], stages = 3, cluster = [1, 1]", LOOP_FENCE),
    "hopper-cluster": matmul(
        "sm_90a", "tile = [128, 96, 32], stages = 3, cluster = [2, 1]", LOOP_FENCE
    ),
    "pingpong": matmul(
        "sm_90a", "tile = [64, 96, 32], stages = 3, cluster = [1, 1], pingpong = true", LOOP_FENCE
    ),
    "pingpong-cluster": matmul(
        "sm_90a", "tile = [64, 96, 32], stages = 3, cluster = [2, 1], pingpong = true", LOOP_FENCE
    ),
    "swap": matmul("sm_90a", "tile = [96, 64, 32], stages = 3, swap = true", LOOP_FENCE),
    "split-cluster": matmul(
        "sm_90a", "tile = [128, 96, 16], stages = 3, split = 2", LOOP_FENCE, LAST_RELEASE
    ),
    "tail": matmul(
        "sm_90a",
        "tile = [128, 96, 16], stages = 3, cluster = [1, 1], split = 2, tail = 1",
        replace(LOOP_FENCE, count=2),
        LAST_RELEASE,
    ),
    "split-ampere": matmul(
        "sm_80", "tile = [128, 96, 16], stages = 3, warps = [2, 2], split = 2", depth=544
    ),
    "ampere": matmul("sm_80", "tile = [128, 96, 32], stages = 3, warps = [2, 2]", depth=544),
    "short-ampere": matmul(
        "sm_80", "tile = [128, 96, 32], stages = 3, warps = [2, 2]", SHORT_DRAIN
    ),
    "chained-hopper": chained_gemms("sm_90a", LOOP_FENCE, OUTER_EMPTY_WAIT),
    "chained-ampere": chained_gemms("sm_80", OUTER_COMMITS, OUTER_WAITS, OUTER_BARRIER),
    "attention-hopper": attention("sm_90a", STAGGERED, SECOND_FENCE, RELEASE_SYNCS, LAST_TURN),
    "attention-ampere": attention(
        "sm_80", "tile = [64, 32], stages = 2, warps = [4, 1]", *QUERY_COPY
    ),
    "attention-backward": attention(
        "sm_90a",
        STAGGERED,
        replace(SECOND_FENCE, count=11),
        SHARED_COMMITS,
        replace(RELEASE_SYNCS, count=3),
        replace(LAST_TURN, count=3),
        backward=True,
    ),
    "fft-hopper": fft("sm_90a", 2000, ROWS, RELEASE_SYNCS, RELEASE_FENCES),
    "fft-ampere": fft("sm_80", 2000, ROWS, fewest_cuts=2),
    "fft-cluster": fft("sm_90a", 4096, "cluster = [2, 1], radices = [8, 8, 8, 8]", fewest_cuts=6),
}


# The emulator's seed decides the order of warps and of asynchronous work.
FORMS = ("pingpong", "pingpong-cluster", "swap", "split-cluster", "tail", "split-ampere")
RUNS = [(name, seed) for name in KERNELS for seed in range(3 if name in FORMS else 1)]


class Bench:
    """Runs a kernel's own host code around any PTX.

    The mock driver takes every cubin to stand for the PTX in a file, so ptxas need not run.
    """

    def __init__(self, kernel, folder, seed):
        assert MOCK_DRIVER.exists(), f"{MOCK_DRIVER} is missing: build TCTestPrograms"
        ptxas = folder / "ptxas"
        ptxas.write_text(FAKE_PTXAS)
        ptxas.chmod(0o755)
        self.source = tools.call(
            "tc-opt", kernel.source, f"--lower-to-tensorcore=chip={kernel.chip}"
        )
        self.flags = ["--device=cuda", *tools.save(folder, "input", kernel.inputs)]
        self.ptx_file = folder / "mutant.ptx"
        self.env = {
            "LD_LIBRARY_PATH": str(MOCK_DRIVER.parent),
            "MOCK_PTX": str(self.ptx_file),
            "TC_PTXAS": str(ptxas),
            "TC_EMULATOR_CHIP": kernel.chip,
            "TC_EMULATOR_SMS": "2",
            "TC_EMULATOR_SEED": str(seed),
        }

    def objects_to(self, ptx):
        """A wrong result is no objection: only a report from the launch counts."""
        self.ptx_file.write_text(ptx)
        try:
            tools.call("tc-run", self.source, *self.flags, env=self.env)
        except tools.ToolError as error:
            assert f"{ERROR_PREFIX}cuLaunchKernel" in str(error)
            return True
        return False


@pytest.mark.parametrize(("name", "seed"), RUNS)
def test_every_cut_is_noticed(name, seed, tmp_path):
    kernel = KERNELS[name]
    bench = Bench(kernel, tmp_path, seed)
    ptx = tools.compile_ptx(kernel.source, kernel.chip)
    assert not bench.objects_to(ptx)

    cuts = list(mutants(ptx))
    survivors = [mutant for mutant in cuts if not bench.objects_to(mutant.ptx)]
    print(f"{name}: {len(cuts)} mutants, of which these survive:")
    for mutant in survivors:
        print(f"  line {mutant.line}: {mutant.instruction}")
    assert len(cuts) >= kernel.fewest_cuts
    waits_for_grid = any(mutant.instruction == "griddepcontrol.wait" for mutant in cuts)
    assert waits_for_grid == (kernel.chip == "sm_90a")
    assert len(survivors) == sum(known.count for known in kernel.survivors)
    for known in kernel.survivors:
        found = [mutant for mutant in survivors if mutant.instruction.startswith(known.opcode)]
        assert len(found) == known.count, known


def test_ptxas_wants_every_wgmma_fence(tmp_path):
    """Without one it adds its own, with one of the notes that our kernels must not draw."""
    ptx = tools.compile_ptx(KERNELS["hopper"].source, "sm_90a")
    cuts = [mutant for mutant in mutants(ptx) if mutant.instruction.startswith("wgmma.fence")]
    assert cuts
    source, cubin = tmp_path / "mutant.ptx", tmp_path / "mutant.cubin"
    for mutant in cuts:
        source.write_text(mutant.ptx)
        assert "(C75" in output_of(cuda_tool("ptxas"), "-v", "-arch=sm_90a", source, "-o", cubin)
