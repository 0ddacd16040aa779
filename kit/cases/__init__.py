"""The programs whose results the kit checks. Each family of them has a file of its own."""

from .attention import attention_cases
from .case import Case
from .conv import conv_cases
from .fft import fft_cases
from .matmul import matmul_cases
from .older import older_cases
from .rows import row_cases
from .schedules import schedule_cases


def all_cases(tiny: bool) -> list[Case]:
    return [
        *matmul_cases(tiny),
        *schedule_cases(tiny),
        *attention_cases(tiny),
        *row_cases(),
        *fft_cases(tiny),
        *conv_cases(tiny),
        *older_cases(),
    ]
