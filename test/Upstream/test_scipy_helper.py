"""SciPy's tests of its fast lengths."""

import tc_mlir as tc
from upstream import load

globals().update(
    load(
        "scipy.fft.tests.test_helper",
        next_fast_len=tc.fft.next_fast_len,
        prev_fast_len=tc.fft.prev_fast_len,
    )
)
