"""A convolution whose epilogue stores channels first."""

from dataclasses import replace

import numpy as np
import pytest

from support import rows, tools
from support.conv_sources import square
from support.convolutions import conv, relu
from support.machine_code import assemble_cleanly
from support.programs import Program

both_chips = pytest.mark.parametrize("chip", ["sm_80", "sm_90a"])


def layer(p, image, filters, element="f16", result="f16", dynamic=False, fields="", **options):
    x, w = p.argument(image, element, dynamic=dynamic), p.argument(filters, element)
    attributes = [f"schedule = #tc.schedule<{fields}>"] if fields else []
    return conv(p, x, w, result, channels_first=True, attributes=attributes, **options)


def check_ends_with_the_gemm(p, chip):
    last = p.check(chip).launches[-1]
    assert last["mma_flops"] > 0
    return last


@both_chips
@pytest.mark.parametrize(
    "fields",
    [
        "tile = [128, 32, 16], halo = true",
        "tile = [64, 32, 16], halo = false",
        "tile = [48, 64, 16], swap = true",
    ],
)
def test_the_result_is_stored_in_whole_sectors(chip, fields):
    p = Program()
    p.output(relu(p, layer(p, (2, 16, 24, 24), (24, 16, 3, 3), fields=fields, padding=1)))
    last = check_ends_with_the_gemm(p, chip)
    assert last["global_sectors_written"] * 32 == 2 * p.results[0].array.size
    assert last["shared_conflict_wavefronts"] == 0


@both_chips
@pytest.mark.parametrize(
    ("image", "filters", "options"),
    [
        ((2, 3, 47, 45), (20, 3, 5, 5), {"strides": 2, "padding": 2}),
        ((2, 32, 23, 23), (40, 16, 3, 3), {"groups": 2, "padding": 1, "result": "f32"}),
        ((2, 16, 23, 23), (16, 4, 3, 3), {"groups": 4, "padding": 1}),
        ((2, 64, 24, 24), (48, 32, 1, 1), {"groups": 2}),
        ((1, 32, 600), (16, 32, 4), {"element": "i8", "result": "i32"}),
        ((3, 16, 7, 5), (9, 16, 2, 2), {"dynamic": True}),
    ],
)
def test_the_other_paths(chip, image, filters, options):
    p = Program()
    p.output(layer(p, image, filters, **options))
    check_ends_with_the_gemm(p, chip)


@both_chips
@pytest.mark.parametrize("fields", ["split = 2", "tile = [64, 32, 32], split = 2, tail = 1"])
def test_split_k(chip, fields):
    p = Program()
    p.output(layer(p, (2, 32, 24, 24), (24, 32, 2, 2), fields=fields))
    p.check(chip)


@both_chips
def test_a_scale_for_each_image_a_residual_and_a_global_pool_fuse(chip):
    p = Program()
    y = layer(p, (2, 16, 24, 24), (24, 16, 2, 2), result="f32")
    body = "%y = arith.mulf %x0, %x1 : f32"
    y = p.generic(body, np.multiply, "f32", y, p.argument((2, 24, 1, 1), "f32"))
    y = relu(p, y, p.argument(y.array.shape, "f32"))
    p.output(rows.reduce(p, "addf", y, p.fill((2, 24), 0, "f32"), [2, 3]))
    launches = p.check(chip).launches
    assert max(launch["global_bytes_written"] for launch in launches) < y.array.size * 4


def find_passes(p, chip):
    """The launches that write at least an f16 result."""
    size = p.results[0].array.size
    launches = p.check(chip).launches
    return [each["kernel"] for each in launches if each["global_bytes_written"] >= 2 * size]


@both_chips
@pytest.mark.parametrize(
    ("image", "taps", "options"),
    [
        ((2, 32, 24, 24), (3, 3), {"padding": 1}),
        ((8, 40, 14, 14), (3, 3), {"padding": 1}),
        ((2, 32, 11, 13), (3, 3), {"dynamic": (True, False, True, True)}),
        ((2, 32, 29, 30), (7, 7), {}),
        ((2, 16, 600), (4,), {"fields": "halo = false"}),
    ],
)
def test_depthwise(chip, image, taps, options):
    p = Program()
    y = layer(p, image, (image[1], 1, *taps), groups=image[1], **options)
    p.output(relu(p, y, p.argument(y.array.shape, "f16", dynamic=[s is None for s in y.shape])))
    assert find_passes(p, chip)[-1] in ("main_strips", "main_strips_general", "main_depthwise")


@both_chips
@pytest.mark.parametrize(("images", "side"), [(260, 1), (29, 3), (17, 4), (6, 7), (3, 14)])
def test_tiles_span_small_images(chip, images, side):
    p = Program()
    fields = "tile = [128, 32, 16]"
    y = layer(p, (images, 16, side, side), (32, 16, 3, 3), fields=fields, padding=1)
    p.output(relu(p, y, p.argument(y.array.shape, "f16")))
    last = check_ends_with_the_gemm(p, chip)
    tiles = -(-images * side**2 // 128)
    assert last["mma_flops"] == 2 * tiles * 128 * 32 * 16 * 9
    assert last["global_bytes_written"] == 2 * y.array.size


@pytest.mark.parametrize(
    ("chip", "fields"),
    [
        ("sm_70", ""),
        ("sm_80", "split = 3"),
        ("sm_80", "tile = [64, 32, 16], halo = true"),
        ("sm_90a", "split = 3"),
        ("sm_90a", "tile = [40, 64, 16], swap = true, split = 2"),
        ("sm_90a", "tile = [64, 32, 16], pingpong = true, cluster = [2, 1]"),
    ],
)
def test_spanning_tiles_of_every_form_take_a_scale_for_each_image(chip, fields):
    p = Program()
    y = layer(p, (7, 16, 6, 6), (40, 16, 3, 3), result="f32", fields=fields, padding=1)
    body = "%y = arith.mulf %x0, %x1 : f32"
    p.output(p.generic(body, np.multiply, "f32", y, p.argument((7, 40, 1, 1), "f32")))
    assert "elementwise" not in p.check(chip).launches[-1]["kernel"]


def check_stores_channels_first(p, chip):
    assert "elementwise" not in p.check(chip).launches[-1]["kernel"]


@both_chips
@pytest.mark.parametrize("taps", [1, 3])
@pytest.mark.parametrize(("images", "side"), [(9, 7), (4, 16), (2, 23)])
def test_a_tail_counts_the_tiles_of_all_images(chip, taps, images, side):
    """No one image has more tiles than the tail."""
    p = Program()
    fields = f"tile = [64, 32, 16], split = 2, tail = {max(5, -(-(side**2) // 64))}"
    image, filters = (images, 32, side, side), (32, 32, taps, taps)
    y = layer(p, image, filters, fields=fields, padding=taps // 2)
    p.output(relu(p, y, p.argument(y.array.shape, "f16")))
    check_stores_channels_first(p, chip)


@both_chips
@pytest.mark.parametrize("user", ["index", "channels last"])
def test_a_tail_beside_an_epilogue_that_tells_the_images_apart(chip, user):
    p = Program()
    fields = "tile = [64, 32, 16], split = 2, tail = 5"
    y = layer(p, (9, 32, 7, 7), (32, 32, 3, 3), result="f32", fields=fields, padding=1)
    body = "%y = arith.mulf %x0, %x1 : f32"
    y = p.generic(body, np.multiply, "f32", y, p.argument((9, 32, 1, 1), "f32"))
    if user == "index":
        body = """%i = linalg.index 0 : index
          %n = arith.index_cast %i : index to i32
          %f = arith.sitofp %n : i32 to f32
          %y = arith.addf %x0, %f : f32"""
        p.output(p.generic(body, lambda x: x + np.arange(9).reshape(9, 1, 1, 1), "f32", y))
    else:
        p.output(p.transpose(y, 0, 2, 3, 1))
    p.check(chip)


@both_chips
@pytest.mark.parametrize("image", [(2, 32, 24, 24), (1, 32, 23, 23), (12, 32, 7, 7)])
@pytest.mark.parametrize(
    ("fields", "element", "result"),
    [
        ("tile = [64, 32, 16]", "f16", "f16"),
        ("tile = [24, 64, 32], swap = true", "f16", "f16"),
        ("tile = [24, 64, 32], swap = true", "i8", "i32"),
        ("tile = [64, 32, 16], halo = true", "f16", "f16"),
        ("tile = [64, 32, 8], split = 2", "f32", "f32"),
    ],
)
def test_a_lone_1x1_layer_with_a_schedule(chip, image, fields, element, result):
    p = Program()
    p.output(layer(p, image, (48, 32, 1, 1), element, result, fields=fields))
    check_stores_channels_first(p, chip)


@both_chips
@pytest.mark.parametrize("image", [(1, 16, 5, 5), (3, 16, 4, 6), (2, 16, 3, 3)])
def test_a_tiny_result(chip, image):
    p = Program()
    p.output(layer(p, image, (8, 16, 3, 3)))
    check_ends_with_the_gemm(p, chip)


@both_chips
def test_tiles_span_a_dynamic_batch_in_groups(chip):
    p = Program()
    dynamic = (True, False, False, False)
    p.output(layer(p, (11, 64, 7, 7), (48, 32, 3, 3), dynamic=dynamic, padding=1, groups=2))
    check_ends_with_the_gemm(p, chip)


@both_chips
@pytest.mark.parametrize("layer_", [square(256, 7, 512, 512, 3), square(256, 14, 256, 256, 3)])
def test_a_large_batch_of_small_images_is_stored_by_its_gemm(chip, layer_):
    source = replace(layer_, layout="channels_first").source(epilogue=True)
    lowered = tools.call("tc-opt", source, f"--lower-to-tensorcore=chip={chip} stop-after=tc")
    assert "tc.contract" in lowered.split("tc.group ")[-1]
    assemble_cleanly(source, chip)


def test_a_pool_reads_tiny_images_channels_last():
    """Tiles that ended with each image, as a fused pool's must, would be nearly all padding."""
    p = Program()
    y = layer(p, (1, 512, 3, 3), (512, 512, 3, 3), result="f32", padding=1)
    p.output(rows.reduce(p, "addf", y, p.fill((1, 512), 0, "f32"), [2, 3]))
    source = str(p).replace("<1x", "<256x")
    lowered = tools.call("tc-opt", source, "--lower-to-tensorcore=stop-after=tc")
    assert "tc.group [2304, 512," in lowered


@both_chips
@pytest.mark.parametrize(
    ("image", "side", "groups"),
    [
        *(((2, 32, 24, 24), side, groups) for side, groups in [(1, 1), (3, 1), (3, 32)]),
        *(((24, 32, 7, 7), side, 1) for side in (1, 3)),
    ],
)
def test_the_last_layer_of_a_chain_with_a_residual(chip, image, side, groups):
    p = Program()

    def step(x, side, groups=1):
        shape = (32, 32 // groups, side, side)
        w = p.argument(shape, "f16", p.random.integers(-1, 2, shape))
        return conv(p, x, w, "f16", padding=side // 2, groups=groups, channels_first=True)

    pixels = p.random.integers(0, 2, image) * (p.random.random(image) < 0.1)
    first = relu(p, step(p.argument(pixels.shape, "f16", pixels), 3))
    p.output(relu(p, step(first, side, groups), first))
    # The image's transpose, and the two layers.
    passes = find_passes(p, chip)
    assert len(passes) == 3 and "elementwise" not in passes[-1]


def test_the_transpose_behind_a_linalg_convolution_goes_too():
    p, like = Program(), Program()
    expected = layer(like, (2, 16, 24, 24), (24, 16, 2, 2), result="f32")
    x, w = (p.argument(each.array.shape, "f16", each.array) for each in like.arguments)
    init = p.fill(expected.array.shape, 0, "f32")
    operands = f"ins({x.name}, {w.name} : {x.type}, {w.type}) outs({init.name} : {init.type})"
    p.output(p.op(f"linalg.conv_2d_nchw_fchw {operands} -> {init.type}", init.type, expected.array))
    check_ends_with_the_gemm(p, "sm_90a")


def test_machine_code():
    p = Program()
    p.output(layer(p, (1, 64, 56, 56), (64, 64, 3, 3), padding=1))
    code = assemble_cleanly(str(p).replace("<1x", "<256x"), "sm_90a")
    assert any(opcode.startswith("UTMASTG") for opcode in code.opcodes)
