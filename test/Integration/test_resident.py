"""A block whose tile covers K keeps its B for all its tiles."""

import re
import subprocess

import pytest

from support import tools
from support.convolutions import conv, relu
from support.machine_code import assemble_cleanly
from support.paths import BUILD
from support.programs import Program

SHARED = [
    ("sm_80", "tile = [64, 64, 128], stages = 1"),
    ("sm_80", "tile = [64, 64, 128], stages = 3, swap = true"),
    ("sm_86", "tile = [64, 64, 128], stages = 2"),
    ("sm_90a", "tile = [64, 64, 128], stages = 2, cluster = [1, 1]"),
    ("sm_90a", "tile = [64, 64, 128], stages = 3, cluster = [1, 2], pingpong = true"),
    ("sm_90a", "tile = [64, 64, 128], stages = 2, cluster = [2, 1]"),
]
REGISTERS = [
    ("sm_90a", "tile = [64, 64, 128], stages = 2, cluster = [1, 2], swap = true"),
    ("sm_90a", "tile = [64, 64, 128], stages = 3, cluster = [1, 1], swap = true, pingpong = true"),
]
SMS = 4


def gemm(sizes, fields, element="f16", result="f16", k_major=True, dynamic=False):
    m, n, k = sizes
    p = Program()
    a = p.argument((m, k), element, dynamic=(dynamic, False))
    b = p.argument((n, k) if k_major else (k, n), element)
    c = p.argument((m, n), result, dynamic=(dynamic, False))
    attributes = [f"schedule = #tc.schedule<{fields}>"]
    p.output(p.matmul(a, b, result, c, transposes=(False, k_major), attributes=attributes))
    return p


def lower(p, chip, level, sms=SMS):
    source = f"module attributes {{tc.multiprocessors = {sms}}} {{ {p} }}"
    return tools.call("tc-opt", source, f"--lower-to-tensorcore=chip={chip} stop-after={level}")


def resident_ops(p, chip, sms=SMS):
    return set(re.findall(r"(tile\.\w+) [^\n]*tile\.resident", lower(p, chip, "tile", sms)))


@pytest.mark.parametrize(("chip", "fields"), SHARED + REGISTERS)
def test_each_block_reads_its_b_once(chip, fields):
    m, n, k = 2048, 128, 128
    p = gemm((m, n, k), fields)
    assert resident_ops(p, chip) == {"tile.copy_in" if (chip, fields) in SHARED else "tile.load"}
    (launch,) = p.check(chip, sms=SMS).launches
    blocks = launch["grid"][0]
    assert blocks < m // 64 * 2
    copies_of_a = 1 if "[1, 2]" in fields else 2
    # Each ping-pong consumer has registers of its own.
    tiles_of_b = blocks * (2 if (chip, fields) == REGISTERS[1] else 1)
    assert launch["global_bytes_read"] == 2 * (copies_of_a * m * k + m * n + tiles_of_b * 64 * k)


@pytest.mark.parametrize(("chip", "fields"), SHARED + REGISTERS)
@pytest.mark.parametrize(
    ("sizes", "options"),
    [
        ((530, 200, 72), {}),
        ((530, 104, 120), {"k_major": False, "result": "f32"}),
        ((130, 72, 96), {"dynamic": True}),
        ((530, 64, 112), {"element": "i8", "result": "i32"}),
    ],
)
def test_ragged_edges(chip, fields, sizes, options):
    p = gemm(sizes, fields, **options)
    assert resident_ops(p, chip)
    p.check(chip, sms=SMS)


@pytest.mark.parametrize(("chip", "fields"), SHARED + REGISTERS)
def test_the_schedule_predicts_the_shared_memory(chip, fields):
    p = gemm((2048, 128, 128), fields)
    command = [BUILD / "bin/tc-opt", "--tc-select-schedule=explain-given"]
    scheduled = lower(p, chip, "tc")
    done = subprocess.run(command, input=scheduled, text=True, capture_output=True, check=True)
    predicted = re.search(r"(\d+) shared bytes \(persistent\) and a resident B", done.stderr)[1]
    assert re.search(r"shared_bytes = (\d+)", lower(p, chip, "pipeline"))[1] == predicted


@pytest.mark.parametrize("sms", [1, 3, 5])
@pytest.mark.parametrize("swap", ["false", "true"])
def test_a_b_too_large_for_the_stages_on_any_device(sms, swap):
    """The device may hold fewer blocks than there are columns, or no multiple of them."""
    p = gemm((200, 256, 512), f"tile = [64, 128, 512], stages = 1, swap = {swap}")
    assert resident_ops(p, "sm_90a", sms)
    assert p.check("sm_90a", sms=sms).launches[0]["grid"][0] == max(sms // 2, 1) * 2


@pytest.mark.parametrize("chip", ["sm_80", "sm_90a"])
def test_a_schedule_for_many_rows_fits_few_too(chip):
    p = gemm((70, 128, 128), "tile = [64, 128, 128], stages = 6")
    assert resident_ops(p, chip)
    p.check(chip)


@pytest.mark.parametrize("chip", ["sm_80", "sm_90a"])
def test_few_tiles_and_a_k_loop_keep_nothing(chip):
    assert not resident_ops(gemm((128, 128, 128), "tile = [64, 64, 128]"), chip)
    assert not resident_ops(gemm((2048, 128, 128), "tile = [64, 64, 64]"), chip)


@pytest.mark.parametrize(("chip", "fields"), [SHARED[1], SHARED[4], REGISTERS[0]])
@pytest.mark.parametrize("channels_first", [False, True])
def test_a_strided_convolution(chip, fields, channels_first):
    p = Program()
    shapes = [(2, 96, 47, 47), (128, 96, 1, 1)]
    x, w = (p.argument(s if channels_first else (s[0], *s[2:], s[1]), "f16") for s in shapes)
    attributes = [f"schedule = #tc.schedule<{fields}>"]
    y = conv(p, x, w, "f16", strides=2, channels_first=channels_first, attributes=attributes)
    p.output(relu(p, y, p.argument(y.array.shape, "f16")))
    assert resident_ops(p, chip)
    p.check(chip, sms=SMS)


@pytest.mark.parametrize(
    ("chip", "fields", "k"),
    [
        ("sm_80", "tile = [64, 256, 128], stages = 1", 128),
        ("sm_90a", "tile = [64, 256, 256], stages = 2, pingpong = true", 256),
        ("sm_90a", "tile = [64, 128, 512], stages = 2, swap = true", 512),
        ("sm_90a", "tile = [80, 128, 512], stages = 2, swap = true", 512),
    ],
)
def test_machine_code(chip, fields, k):
    assemble_cleanly(str(gemm((7, 1024, k), fields)).replace("<7x", "<50176x"), chip)
