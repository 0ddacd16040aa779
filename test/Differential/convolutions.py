"""Random convolutions. Each attribute is drawn apart from the others."""

import numpy as np
from problems import pick_form

from support.convolutions import conv, draw_channels, draw_window, relu, spoilt
from support.programs import FORMATS, Program


@np.errstate(invalid="ignore")
def draw_conv(p, r, chip):
    format_ = r.choice([f for f in FORMATS.values() if chip in f.chips] + [FORMATS["f16"]] * 3)
    pixels, taps, window = draw_window(r, r.choice([1, 2, 2, 3]))
    inputs, outputs, groups = draw_channels(r)
    first = r.random() < 0.3
    hidden = r.choice(["", "", "", "n", "n", "ns", "nsc"])

    def argument(outer, spatial, channels, dynamic):
        dims = [(outer, dynamic[0]), *((size, dynamic[1]) for size in spatial)]
        dims.insert(1 if first else len(dims), (channels, dynamic[2]))
        shape, unknown = zip(*dims, strict=True)
        if format_.accumulator != "i32" and p.random.random() < 0.3:
            return spoilt(p, shape, format_.element, unknown)
        return p.argument(shape, format_.element, dynamic=unknown)

    x = argument(r.choice([1, 2, 3]), pixels, groups * inputs, [d in hidden for d in "nsc"])
    w = argument(groups * outputs, taps, inputs, ["c" in hidden, False, "c" in hidden])
    bias = r.choice([None, format_.element, format_.accumulator])
    bias = bias and p.argument([groups * outputs], bias, dynamic="c" in hidden)

    # Dynamic sizes would get the largest tile, which is slow to compile.
    fields = ["tile = [64, 32, 32]"] if hidden else []
    if "s" not in hidden and r.random() < 0.3 and len(taps) < 3:
        fields = ["tile = [64, 32, 32]", "stages = 2", "halo = true"]
        if format_.element in ("f32", "f64") or max(window["strides"]) > 2:
            fields = fields[:2]
    attributes = list(format_.attributes)
    if fields:
        attributes.append(f"schedule = #tc.schedule<{', '.join(fields)}>")
    y = conv(
        p, x, w, format_.accumulator, bias, **window, groups=groups, channels_first=first,
        attributes=attributes,
    )  # fmt: skip
    if format_.accumulator != "i32" and r.random() < 0.5:
        y = relu(p, y, p.argument(y.array.shape, y.element, dynamic=[s is None for s in y.shape]))
    p.output(y)


def draw_conv_form(p, r, chip):
    """Swapped operands, ping-pong and split-K serve convolutions too."""
    format_ = r.choice([f for f in FORMATS.values() if chip in f.chips] + [FORMATS["f16"]] * 3)
    pixels, taps, window = draw_window(r, r.choice([1, 2, 2, 3]))
    inputs, outputs = r.choice([16, 32, 48, 80]), r.choice([16, 24, 64, 136])
    x = p.argument([r.randint(1, 3), *pixels, inputs], format_.element)
    w = p.argument([outputs, *taps, inputs], format_.element)
    bias = r.choice([None, p.argument([outputs], format_.accumulator)])
    rows = conv(Program(), x, w, format_.accumulator, **window).array.size // outputs
    schedule = pick_form(r, chip, format_.element, rows, outputs, is_static=True)
    p.output(
        conv(
            p, x, w, format_.accumulator, bias, **window, attributes=[*format_.attributes, schedule]
        )
    )


def draw_patches(p, r, chip):
    """A halo with swapped operands. A chip without `wgmma` gets the halo alone."""
    element = r.choice(["f16", "bf16"])
    pixels, taps, window = draw_window(r, 2)
    window["strides"] = 1
    inputs, outputs = r.choice([16, 20, 32, 64, 72]), r.choice([8, 19, 64, 136])
    dynamic = [r.random() < 0.3, False, False, False]
    x = p.argument([r.randint(1, 4), *pixels, inputs], element, dynamic=dynamic)
    w = p.argument([outputs, *taps, inputs], element)
    bias = r.choice([None, p.argument([outputs], "f32")])
    fields = [f"tile = [{r.choice([32, 64, 96])}, 64, {r.choice([16, 32])}]", "halo = true"]
    if chip == "sm_90a":
        fields += ["swap = true", f"pingpong = {r.choice(['true', 'false'])}"]
        fields += [f"cluster = {r.choice([[1, 1], [2, 1], [1, 2]])}"]
    schedule = f"schedule = #tc.schedule<{', '.join(fields)}>"
    y = conv(p, x, w, "f32", bias, **window, attributes=[schedule])
    if r.random() < 0.5:
        y = relu(p, y, p.argument(y.array.shape, "f32", dynamic=dynamic))
    p.output(y)
