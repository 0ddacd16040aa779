"""The programs whose results the kit checks. A new op joins by adding rows."""

from dataclasses import dataclass, replace

from . import programs


@dataclass(frozen=True)
class Case:
    name: str
    source: str
    small: bool = True
    """Whether the emulator runs it in seconds."""
    sanitize: bool = False
    has_reference: bool = True
    """Whether `tc-run --check` knows its ops."""
    chip: str | None = None
    """The one chip that it is for, if not for all."""


def all_cases(tiny: bool) -> list[Case]:
    def matmul(
        name: str,
        sizes: tuple[int, int, int],
        types: tuple[str, str] = ("f16", "f32"),
        attributes: str = "",
        sanitize: bool = False,
    ) -> Case:
        # A shrunken size keeps its ragged end.
        m, n, k = (min(size, 256 + size % 64) if tiny else size for size in sizes)
        source = programs.matmul(m, n, k, *types, attributes)
        return Case(f"matmul {name}", source, small=m * n * k <= 2**28, sanitize=sanitize)

    ragged = (264, 392, 200)
    bf16 = ("bf16", "bf16")

    def scheduled(fields: str, chip: str | None = None, sanitize: bool = False) -> Case:
        attributes = f"schedule = #tc.schedule<{fields}>"
        return replace(matmul(fields, (392, 520, 456), bf16, attributes, sanitize), chip=chip)

    return [
        matmul("f16 to f32", ragged, sanitize=True),
        matmul("f16 to f16", ragged, ("f16", "f16")),
        matmul("bf16 to f32", ragged, ("bf16", "f32")),
        matmul("bf16 to bf16", ragged, bf16),
        matmul("transpose_a", ragged, bf16, "transpose_a"),
        matmul("transpose_b", ragged, bf16, "transpose_b", sanitize=True),
        matmul("both transposed", ragged, bf16, "transpose_a, transpose_b"),
        matmul("one row", (1, 8, 8)),
        matmul("short tail", (64, 64, 24)),
        matmul("odd rows", (514, 504, 136)),
        matmul("odd tile count", (384, 768, 128)),
        *(matmul(f"K of {k}", (128, 256, k)) for k in (64, 128, 192, 256, 320)),
        scheduled("stages = 2"),
        scheduled("tile = [64, 64, 16]"),
        scheduled("tile = [128, 128, 32]"),
        scheduled("tile = [128, 256, 64], cluster = [2, 1]", "sm_90a", sanitize=True),
        scheduled("tile = [128, 256, 64], cluster = [1, 1]", "sm_90a"),
        scheduled("tile = [128, 128, 64], cluster = [1, 2]", "sm_90a"),
        matmul("long K", (128, 128, 14336), bf16),
        matmul("many tiles a block", (4104, 4104, 264)),
        matmul("4096 cubed", (4096, 4096, 4096), bf16),
        matmul("4096 cubed, transpose_b", (4096, 4096, 4096), bf16, "transpose_b"),
    ]
