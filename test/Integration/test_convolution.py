"""Each path of the implicit GEMM: its results, and the work that the emulator counts."""

import re

import numpy as np
import pytest

from support import tools
from support.conv_sources import square
from support.convolutions import conv, relu
from support.machine_code import assemble_cleanly, count
from support.programs import FORMATS, SMALL_TILE, Program

both_chips = pytest.mark.parametrize("chip", ["sm_80", "sm_90a"])


def layer(image, filters, element="f16", result="f32", dynamic=False, **options):
    p = Program()
    x, w = p.argument(image, element, dynamic=dynamic), p.argument(filters, element)
    p.output(conv(p, x, w, result, **options))
    return p


def useful_flops(p):
    return 2 * p.results[0].array.size * p.arguments[1].array[0].size


def kinds(run):
    return [re.sub(r"^main_|_\d+$", "", launch["kernel"]) for launch in run.launches]


def schedule(fields):
    return [f"schedule = #tc.schedule<{fields}>"]


AS_GEMM = schedule("cluster = [1, 1]")
"""Any field of an implicit GEMM keeps a layer of few channels from taking strips."""


@both_chips
def test_dilation_shrinks_the_result(chip):
    p = layer((1, 8, 8, 16), (8, 3, 3, 16), dilations=2)
    assert p.check(chip).results[0].shape == (1, 4, 4, 8)


@both_chips
@pytest.mark.parametrize(
    ("image", "taps", "strides", "padding", "dilations"),
    [
        ((3, 70), (5,), (2,), (3, 1), (3,)),
        ((2, 13, 18), (2, 5), (1, 2), (1, 0, 3, 2), (2, 1)),
        ((2, 5, 9, 11), (2, 3, 4), (1, 2, 3), (0, 1, 2, 0, 1, 3), (2, 1, 1)),
    ],
)
def test_no_two_dimensions_alike(chip, image, taps, strides, padding, dilations):
    p = layer(
        (*image, 72),
        (40, *taps, 72),
        strides=strides,
        padding=padding,
        dilations=dilations,
        attributes=schedule("split = 1"),
    )
    run = p.check(chip, sms=4)
    assert (".im2col" in tools.compile_ptx(str(p), chip)) == (chip == "sm_90a")
    # Nothing but the result is written, so no im2col matrix exists.
    assert kinds(run) == ["conv"]
    assert run.total("global_bytes_written") == 4 * p.results[0].array.size


@pytest.mark.parametrize(
    ("image", "taps", "options", "fits"),
    [
        ((1, 40), (2,), {"strides": 8}, True),
        ((1, 40), (2,), {"strides": 9}, False),
        ((1, 2, 3), (1, 1), {"padding": (128, 127, 0, 0)}, True),
        ((1, 2, 3), (1, 1), {"padding": (129, 0, 0, 0)}, False),
        ((1, 2, 3), (1, 1), {"padding": (0, 0, 0, 128)}, False),
        ((1, 3, 2, 3), (1, 1, 2), {"dilations": 31, "padding": (0, 0, 0, 0, 16, 15)}, True),
        ((1, 3, 2, 3), (1, 1, 2), {"dilations": 32, "padding": (0, 0, 0, 0, 16, 16)}, False),
    ],
)
def test_beyond_the_limits_of_tma_it_gathers(image, taps, options, fits):
    p = layer((*image, 16), (8, *taps, 16), **options, attributes=schedule("halo = false"))
    p.check("sm_90a")
    ptx = tools.compile_ptx(str(p), "sm_90a")
    assert (".im2col" in ptx, "cp.async.cg" in ptx) == (fits, not fits)


@both_chips
@pytest.mark.parametrize("name", ["bf16", "tf32", "f32", "f64", "i8"])
@pytest.mark.parametrize("groups", [1, 32])
def test_formats_against_the_reference(chip, name, groups):
    format_ = FORMATS[name]
    p = layer(
        (2, 9, 7, 32), (32, 3, 3, 32 // groups), format_.element, format_.accumulator, padding=1,
        groups=groups, attributes=format_.attributes,
    )  # fmt: skip
    tools.call("tc-run", str(p), "--device=emulator", f"--chip={chip}", "--check")


@both_chips
def test_inner_loops_hold_no_division(chip):
    """Even where every size is dynamic. A GPU divides integers by way of MUFU.RCP."""
    p = layer((2, 9, 7, 64), (64, 3, 3, 64), dynamic=True, padding=1, attributes=[SMALL_TILE])
    p.check(chip)
    code = assemble_cleanly(str(p), chip)
    assert count(code.opcodes, "MUFU") > 0
    assert count(code.shortest_loop("UTMALDG" if chip == "sm_90a" else "HMMA"), "MUFU") == 0


def test_a_warp_commits_its_copies_together():
    """Half the lanes copy a tile this small, so the warp diverges before each commit."""
    schedule = (
        "schedule = #tc.schedule<tile = [8, 16, 16], stages = 4, warps = [1, 1], swap = true>"
    )
    p = layer((1, 9, 9, 32), (32, 3, 3, 4), padding=1, groups=8, attributes=[schedule])
    p.check("sm_80")
    assert tools.compile_ptx(str(p), "sm_80").count("cp.async.commit_group") == 4


@pytest.mark.parametrize("dynamic", [False, (True, False, False, False)])
def test_one_tap_is_a_matmul(dynamic):
    p = layer((2, 9, 7, 64), (40, 1, 1, 64), dynamic=dynamic, attributes=[SMALL_TILE])
    assert kinds(p.check("sm_90a")) == ["matmul"]


@pytest.mark.parametrize("dynamic", [False, (True, False, True, True)])
def test_one_tap_alone_stays_channels_first(dynamic):
    p = Program()
    x, w = p.argument((2, 16, 6, 8), "f16", dynamic=dynamic), p.argument((24, 16, 1, 1), "f16")
    p.output(relu(p, conv(p, x, w, "f32", p.argument([24], "f16"), channels_first=True)))
    assert kinds(p.check("sm_90a")) == ["matmul"]


def test_an_epilogue_that_indexes_a_batch_of_one_with_zero_fuses():
    p = Program()
    y = conv(p, p.argument((1, 6, 6, 16), "f16"), p.argument((8, 3, 3, 16), "f16"), "f32")
    p.output(relu(p, y, p.argument(y.array.shape, "f32")))
    p.lines[-1] = p.lines[-1].replace("-> (d0, ", "-> (0, ", 2)
    assert kinds(p.check("sm_90a")) == ["conv"]


@both_chips
@pytest.mark.parametrize(
    ("image", "filters"), [((0, 5, 5, 8), (8, 3, 3, 8)), ((2, 5, 5, 0), (8, 3, 3, 0))]
)
@pytest.mark.parametrize("dynamic", [False, (True, False, False, True)])
def test_empty(chip, image, filters, dynamic):
    layer(image, filters, dynamic=dynamic, attributes=[SMALL_TILE]).check(chip)


@both_chips
def test_infinities_stay_in_their_window_and_their_group(chip):
    p = Program()
    pixels = np.ones((1, 6, 6, 48))
    pixels[0, 2, 3, 24] = np.inf
    x, w = p.argument(pixels.shape, "f16", pixels), p.argument((16, 3, 3, 24), "f16", 1)
    p.output(conv(p, x, w, "f32", padding=1, groups=2))
    assert np.isinf(p.check(chip).results[0]).sum() == 9 * 8


def test_a_halo_is_read_once_for_all_taps():
    def bytes_read(fields):
        p = layer((2, 28, 28, 64), (64, 3, 3, 64), padding=1, attributes=schedule(fields))
        return p.check("sm_90a", sms=4).total("global_bytes_read")

    tile = "tile = [256, 64, 64], cluster = [2, 1]"
    assert bytes_read(f"{tile}, halo = true") < 0.3 * bytes_read(f"{tile}, halo = false")


@pytest.mark.parametrize(
    ("side", "channels", "halo"), [(56, 64, "true"), (28, 64, "false"), (56, 256, "false")]
)
@pytest.mark.parametrize("batch", [32, "?"])
def test_few_filters_get_a_halo_that_has_no_conflicts(batch, side, channels, halo):
    x, w = f"tensor<{batch}x{side}x{side}x{channels}xf16>", f"tensor<{channels}x3x3x{channels}xf16>"
    source = f"""func.func @f(%x: {x}, %w: {w}) -> {x} {{
      %y = tc.conv %x, %w {{padding = array<i64: 1, 1, 1, 1>}} : ({x}, {w}) -> {x}
      return %y : {x}
    }}"""
    lowered = tools.call("tc-opt", source, "--lower-to-tensorcore=stop-after=tc")
    assert f"halo = {halo}" in lowered


@pytest.mark.parametrize(("batch", "epilogue"), [(256, False), (256, True), ("?", False)])
def test_few_filters_get_a_halo_on_ampere_and_do_not_spill(batch, epilogue):
    source = square(256, 56, 64, 64, 3).source(epilogue=epilogue).replace("<256x", f"<{batch}x")
    assert "halo = true" in tools.call(
        "tc-opt", source, "--lower-to-tensorcore=chip=sm_80 stop-after=tc"
    )
    assemble_cleanly(source, "sm_80")


@both_chips
@pytest.mark.parametrize(("side", "stride"), [(7, 2), (3, 2), (3, 1)])
def test_first_layer_as_a_gemm(chip, side, stride):
    options = {"strides": stride, "padding": side // 2, "attributes": AS_GEMM}
    p = layer((1, 64, 64, 3), (64, side, side, 3), **options)
    run = p.check(chip)
    assert kinds(run) == ["pad", "pad", "conv"]
    assert run.total("mma_flops") <= 3 * useful_flops(p)
    assert run.launches[0]["global_bytes_written"] <= 1.5 * 2 * p.arguments[0].array.size


@both_chips
@pytest.mark.parametrize("width", [64, 63])
def test_first_layer_of_dynamic_size(chip, width):
    dynamic = (True, True, True, False)
    options = {"dynamic": dynamic, "strides": 2, "padding": 3, "attributes": AS_GEMM}
    p = layer((1, 64, width, 3), (64, 7, 7, 3), **options)
    assert p.check(chip).total("mma_flops") <= 3 * useful_flops(p)


@both_chips
@pytest.mark.parametrize("channels", [4, 8])
def test_small_groups_share_tiles(chip, channels):
    options = {"padding": 1, "groups": 64 // channels, "attributes": AS_GEMM}
    p = layer((1, 16, 16, 64), (64, 3, 3, channels), **options)
    assert p.check(chip).total("mma_flops") <= 16 // channels * useful_flops(p)


@both_chips
@pytest.mark.parametrize(("side", "stride"), [(3, 1), (3, 2), (5, 1)])
def test_depthwise_reads_each_pixel_about_once(chip, side, stride):
    options = {"strides": stride, "padding": side // 2, "groups": 64, "attributes": AS_GEMM}
    p = layer((1, 56, 56, 64), (64, side, side, 1), **options)
    run = p.check(chip)
    assert kinds(run) == ["depthwise"]
    assert run.total("mma_flops") == 0
    # The weights, and for every eight rows of pixels the filter's reach in further rows.
    image, filters = (2 * argument.array.size for argument in p.arguments)
    assert run.total("global_bytes_read") <= (1 + (side - 1) / 8) * image + 8 * filters


@both_chips
def test_depthwise_with_more_taps_than_a_buffer_holds(chip):
    attributes = ['algorithm = "implicit_gemm"']
    layer((2, 200, 8), (8, 150, 1), groups=8, attributes=attributes).check(chip)


@both_chips
def test_a_channels_first_chain_changes_layout_at_its_ends(chip):
    """The middle block has a residual, whose value two ops read."""
    p = Program()

    def step(x, side):
        weights = p.random.integers(-1, 2, (16, 16, side, side))
        w = p.argument(weights.shape, "f32", weights)
        bias = p.argument([16], "f32")
        return conv(p, x, w, "f32", bias, padding=side // 2, channels_first=True)

    first = relu(p, step(p.argument((2, 16, 36, 30), "f32"), 3))
    second = relu(p, step(relu(p, step(first, 1)), 3), first)
    p.output(step(second, 1))
    run = p.check(chip)
    activations = [
        kind
        for kind, launch in zip(kinds(run), run.launches, strict=True)
        if launch["global_bytes_written"] == 4 * first.array.size
    ]
    assert activations == ["elementwise", "conv", "matmul", "conv", "matmul"]


@pytest.mark.parametrize(
    ("image", "problem"),
    [((1, 2, 5, 8), "smaller than the filter"), ((1, 5, 5, 16), "differ in their channels")],
)
def test_dynamic_sizes_are_checked(image, problem):
    p = layer((1, 5, 5, 8), (8, 3, 3, 8), dynamic=True, attributes=[SMALL_TILE])
    with pytest.raises(tools.ToolError, match=problem):
        tools.run(str(p), "sm_90a", [np.ones(image), np.ones((8, 3, 3, 8))])


@pytest.mark.parametrize(
    ("groups", "fields"),
    [
        (1, "tile = [128, 32, 32], cluster = [1, 2], halo = false"),
        (1, "tile = [64, 32, 32], cluster = [2, 2], stages = 1, halo = true"),
        (2, "tile = [64, 16, 32], cluster = [2, 1], stages = 3, halo = true"),
        (64, "tile = [64, 32, 8], stages = 2"),
        (64, "tile = [40, 24, 16], cluster = [2, 1], warps = [3, 1], stages = 2, halo = true"),
        (64, "halo = false"),
    ],
)
def test_schedules(groups, fields):
    """With four multiprocessors, a persistent block takes several tiles."""
    options = {"padding": (1, 2, 0, 1), "groups": groups, "attributes": schedule(fields)}
    layer((3, 11, 13, 64), (64, 3, 3, 64 // groups), **options).check("sm_90a", sms=4)


@pytest.mark.parametrize(
    ("groups", "dynamic", "fields", "problem"),
    [
        (1, True, "halo = true", "a halo needs an image of static spatial sizes"),
        (1, False, "tile = [256, 64, 256], halo = true", "bytes of shared memory"),
        (64, False, "tile = [64, 12, 8]", "must have multiples of 8 and 8"),
        (64, False, "tile = [1024, 256, 8]", "the accumulator needs 1024 registers"),
    ],
)
def test_impossible_schedules(groups, dynamic, fields, problem):
    options = {"dynamic": dynamic, "groups": groups, "attributes": schedule(fields)}
    p = layer((1, 40, 40, 64), (64, 3, 3, 64 // groups), **options)
    with pytest.raises(tools.ToolError, match=f"impossible schedule: .*{problem}"):
        tools.compile_ptx(str(p), "sm_90a")


@both_chips
def test_reads_a_slice_and_writes_into_a_concatenation(chip):
    p = Program()
    x = p.extract(p.argument((2, 12, 20, 40), "f16"), *np.s_[:, 1:9, 2::2, 8:32])
    y = conv(p, x, p.argument((16, 3, 2, 24), "f16"), "f32", padding=(1, 1, 0, 1))
    p.output(p.insert(y, p.argument((2, 8, 9, 24), "f32"), *np.s_[:, :, :, 4:20]))
    p.check(chip)


def test_a_halo_too_wide_for_a_depthwise_layer_is_refused():
    p = layer((1, 3, 33000, 8), (8, 3, 3, 1), groups=8, attributes=schedule("halo = true"))
    with pytest.raises(tools.ToolError, match=r"the halo takes [0-9]+ bytes of shared memory"):
        tools.compile_ptx(str(p), "sm_90a")
