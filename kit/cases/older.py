"""The kernels of Volta and Turing, which later cards run too, and GEMMs of i4."""

from support import sources
from support.conv_sources import square

from .case import Case, family
from .matmul import RAGGED


def older_cases() -> list[Case]:
    layouts = ("", "transpose_a", "transpose_b", "transpose_a, transpose_b")
    both = {
        **{f"f16 {x}".strip(): sources.matmul(*RAGGED, "f16", "f32", x) for x in layouts},
        "odd pitches": sources.matmul(67, 131, 511, "f16", "f16"),
        "conv": square(2, 14, 64, 72, 3).source(epilogue=True),
    }
    i8, i4 = (sources.matmul(144, 208, 320, x, "i32", "transpose_b") for x in ("i8", "i4"))
    return family(
        "older chips",
        # A later card may widen these instructions, and round in a way that nobody has recorded.
        *(Case(f"older {x}", both[x], chips=("sm_70", "sm_75"), exact=False) for x in both),
        Case("older i8", i8, chips=("sm_75",)),
        Case("older FFT", sources.fft((5, 600), "f32"), chips=("sm_75",), whole=False, exact=False),
        Case("matmul i4", i4, chips=("sm_75", "sm_80", "sm_86", "sm_89")),
    )
