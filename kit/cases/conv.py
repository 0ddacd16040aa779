"""Convolutions, at least one for each kind of kernel."""

from dataclasses import replace

from support.conv_sources import Layer, square
from support.sources import with_schedule

from .case import Case, family


def conv_cases(tiny: bool) -> list[Case]:
    # Nothing in it is the same along its two dimensions, so that no mix-up can pass.
    uneven = Layer(3, (17, 22), 64, 136, (2, 3), (2, 1), (1, 0, 2, 1), (1, 2))
    volume = Layer(2, (5, 7, 9), 32, 40, (3, 2, 3), (1, 2, 1), (1, 1, 0, 1, 2, 0))
    signal = Layer(2, (1000,), 16, 16, (129,), padding=(64, 64))
    causal = replace(signal, padding=(128, 0), groups=16)
    first = replace(square(2, 12, 32, 48, 3), layout="channels_first")
    winograd = square(2, 14, 64, 64, 3).source(more='algorithm = "winograd"')
    halo = square(2, 28, 64, 64, 3).source(epilogue=True)
    stem, grouped = square(2, 38, 3, 64, 7, 2), square(2, 7, 128, 128, 3, groups=32)
    depthwise = square(2, 19, 96, 96, 3, groups=96)
    fields = "tile = [64, 64, 64], halo = true, swap = true, pingpong = true"
    patches = square(6, 52, 64, 64, 3).source(more=with_schedule("", fields), epilogue=True)
    large = {
        "3x3 at batch 32": square(32, 28, 128, 128, 3),
        "7x7 on 224": square(8, 224, 3, 64, 7, 2),
    }
    return [
        *family(
            "implicit GEMM",
            Case("conv uneven", uneven.source(result="f32"), sanitize=True),
            Case("conv 3D in bf16", volume.source("bf16", "bf16")),
            Case("conv of 3 channels", stem.source()),
            Case("conv in groups", grouped.source()),
            # Groups that share a tile must not share a NaN.
            Case("conv in groups with NaNs", square(1, 9, 32, 32, 3, groups=8).source(nans=True)),
            Case("conv in i8", square(2, 9, 64, 48, 3, 2).source("i8", "i32")),
            Case("conv channels first in f32", first.source("f32", "f32")),
            Case("weight gradient uneven", uneven.gradient_source("weights"), sanitize=True),
            Case("data gradient uneven", uneven.gradient_source("data"), sanitize=True),
            Case("weight gradient 3D", volume.gradient_source("weights", "bf16", "f32")),
            Case("weight gradient of 3 channels", stem.gradient_source("weights")),
            Case("weight gradient in groups", grouped.gradient_source("weights")),
            Case("weight gradient depthwise", depthwise.gradient_source("weights")),
            Case("weight gradient in f32", first.gradient_source("weights", "f32", "f32")),
            Case("data gradient in groups", grouped.gradient_source("data")),
            *(
                Case(f"conv {name}", large[name].source(), small=False)
                for name in large
                if not tiny
            ),
        ),
        *family(
            "halo",
            Case("conv 3x3 with an epilogue", halo, sanitize=True),
            Case("conv 3x3 in patches", patches, sanitize=True, chips=("sm_90a",)),
        ),
        *family("depthwise", Case("conv depthwise", square(2, 19, 96, 96, 7, groups=96).source())),
        *family(
            "strips",
            Case("conv strips depthwise", depthwise.source(), sanitize=True),
            Case(
                "conv strips in groups", square(2, 20, 64, 64, 3, groups=16).source(epilogue=True)
            ),
            Case("conv strips of 3 channels", square(1, 72, 3, 64, 7, 2).source(), sanitize=True),
        ),
        *family(
            "conv algorithms",
            Case("conv by Winograd", winograd, whole=False),
            Case("conv by FFT", signal.source("f32", "f32", 'algorithm = "fft"'), whole=False),
            Case(
                "conv by FFT on chip", causal.source("f32", "f32", 'algorithm = "fft"'), whole=False
            ),
        ),
    ]
