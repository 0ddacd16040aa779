"""GEMMs in every shape, format and layout, and programs around them."""

from dataclasses import replace

from support import sources
from support.device import FP8_CHIPS

from .. import ROOT
from . import small_programs
from .case import Case, family

RAGGED = (264, 392, 200)
BF16 = ("bf16", "bf16")


def matmul(
    name: str,
    sizes: tuple[int, int, int],
    types: tuple[str, str] = ("f16", "f32"),
    attributes: str = "",
    sanitize: bool = False,
    tiny: bool = False,
) -> Case:
    # A shrunken size keeps its ragged end.
    m, n, k = (min(size, 256 + size % 64) if tiny else size for size in sizes)
    case = Case(
        f"matmul {name}",
        sources.matmul(m, n, k, *types, attributes),
        small=m * n * k <= 2**28,
        sanitize=sanitize,
    )
    return replace(case, chips=FP8_CHIPS) if types[0].startswith("f8") else case


def shape_cases(tiny: bool) -> list[Case]:
    def scheduled(fields: str, hopper: bool = False, sanitize: bool = False) -> Case:
        attributes = f"schedule = #tc.schedule<{fields}>"
        case = matmul(fields, (392, 520, 456), BF16, attributes, sanitize, tiny)
        return replace(case, chips=("sm_90a",)) if hopper else case

    return [
        matmul("f16 to f32", RAGGED, sanitize=True),
        matmul("f16 to f16", RAGGED, ("f16", "f16")),
        matmul("bf16 to f32", RAGGED, ("bf16", "f32")),
        matmul("bf16 to bf16", RAGGED, BF16),
        matmul("transpose_a", RAGGED, BF16, "transpose_a"),
        matmul("transpose_b", RAGGED, BF16, "transpose_b", sanitize=True),
        matmul("both transposed", RAGGED, BF16, "transpose_a, transpose_b"),
        matmul("one row", (1, 8, 8)),
        matmul("short tail", (64, 64, 24)),
        matmul("odd rows", (514, 504, 136), tiny=tiny),
        matmul("odd tile count", (384, 768, 128), tiny=tiny),
        *(matmul(f"K of {k}", (128, 256, k)) for k in (0, 64, 128, 192, 256, 320)),
        scheduled("stages = 2"),
        scheduled("tile = [64, 64, 16]"),
        scheduled("tile = [128, 128, 32]"),
        scheduled("tile = [128, 256, 64], cluster = [2, 1]", hopper=True, sanitize=True),
        scheduled("tile = [128, 256, 64], cluster = [1, 1]", hopper=True),
        scheduled("tile = [128, 128, 64], cluster = [1, 2]", hopper=True),
        scheduled("evict = [-1, 1, -1]", hopper=True),
        matmul("long K", (128, 128, 14336), BF16, tiny=tiny),
        matmul("many tiles a block", (4104, 4104, 264), tiny=tiny),
        matmul("4096 cubed", (4096, 4096, 4096), BF16, tiny=tiny),
        matmul("4096 cubed, transpose_b", (4096, 4096, 4096), BF16, "transpose_b", tiny=tiny),
    ]


def format_cases() -> list[Case]:
    formats = {
        "e4m3": (("f8E4M3FN", "f32"), ""),
        "tf32": (("f32", "f32"), ', precision = "tf32"'),
        "f32 as 3xTF32": (("f32", "f32"), ""),
        "f64": (("f64", "f64"), ""),
        "i8": (("i8", "i32"), ""),
        "e5m2": (("f8E5M2", "bf16"), ""),
    }
    # One layout has K contiguous in both operands, and the other in neither.
    return [
        matmul(f"{name}, {layout}", (144, 208, 304), types, layout + attributes)
        for name, (types, attributes) in formats.items()
        for layout in ("transpose_b", "transpose_a")
    ]


def layout_cases(tiny: bool) -> list[Case]:
    gemm = small_programs.gemm
    batch = 300 if tiny else 65537

    def dynamic(name: str, a: str, b: str, c: str, beta: int) -> Case:
        inputs = (f"{a}xf16", f"{b}xf16", f"{c}", "f32=0.5", f"f32={beta}")
        return Case(
            f"dynamic, {name}", small_programs.DYNAMIC, tuple(f"--input={x}" for x in inputs)
        )

    return [
        matmul("odd pitches", (67, 131, 511), BF16, sanitize=True),
        matmul("vocabulary as N", (1024, 50257, 256), BF16, tiny=tiny),
        matmul("vocabulary as K", (1024, 256, 50257), BF16, tiny=tiny),
        Case("views, aligned", small_programs.views(8, 1)),
        Case("views, misaligned", small_programs.views(1, 1), sanitize=True),
        Case("views, strided", small_programs.views(0, 2)),
        Case("offsets past 32 bits", small_programs.far_batches(), ("--slices-only",)),
        Case(
            "broadcast batches",
            gemm([(2, 1, 72, 40), (3, 40, 88), (88,)], (2, 3, 72, 88), "beta = 2.0 : f32"),
        ),
        Case("many batches", gemm([(batch, 4, 8), (batch, 8, 8)], (batch, 4, 8)), small=tiny),
        dynamic("aligned", "2x136x200", "1x200x264", "2x136x264xf32", 2),
        dynamic("misaligned", "2x67x101", "2x101x131", "1x1x131xf32", 2),
        dynamic("beta of 0", "1x64x64", "1x64x64", "1x64x64xf32=nan", 0),
        dynamic("no rows", "1x0x64", "1x64x64", "1x0x64xf32", 1),
    ]


def program_cases() -> list[Case]:
    return [
        Case("bias and GELU", sources.bias_gelu(*RAGGED), whole=False),
        Case("SwiGLU", sources.swiglu(*RAGGED), whole=False, sanitize=True),
        Case("residual", sources.residual(*RAGGED)),
        Case("fp8 with scales", small_programs.scaled_fp8(), chips=FP8_CHIPS),
        Case("requantised i8", small_programs.requantise()),
        Case("two layers", small_programs.two_layers(136, 200, 203, 72)),
        Case("linalg from a front end", small_programs.front_end(), results=2),
        Case(
            "chained GEMMs in tile IR",
            (ROOT / "examples/chained_gemms.mlir").read_text(),
            equivalent=small_programs.two_layers(328, 264, 200, 64),
        ),
    ]


def matmul_cases(tiny: bool) -> list[Case]:
    return [
        *family("matmul", *shape_cases(tiny)),
        *family("formats", *format_cases()),
        *family("layouts", *layout_cases(tiny)),
        *family("epilogues", *program_cases()),
        *family(
            "complex matmul",
            matmul("of complex64", (144, 208, 152), ("complex<f32>", "complex<f32>")),
            matmul("of complex128", (144, 208, 152), ("complex<f64>", "complex<f64>")),
        ),
        *family("Strassen", matmul("by Strassen", (144, 208, 304), BF16, 'algorithm = "strassen"')),
    ]
