"""The programs whose results the kit checks. Each family of them has a file of its own."""

from .case import Case
from .conv_cases import conv_cases
from .fft_cases import fft_cases
from .matmul_cases import matmul_cases
from .older_cases import older_cases
from .row_cases import row_cases
from .schedule_cases import schedule_cases


def all_cases(tiny: bool) -> list[Case]:
    return [
        *matmul_cases(tiny),
        *schedule_cases(tiny),
        *row_cases(),
        *fft_cases(tiny),
        *conv_cases(tiny),
        *older_cases(),
    ]
