"""NumPy's tests of its transforms."""

import numpy as np
import tc_mlir as tc
from upstream import load, replacing

# Its parameters are the functions themselves.
with replacing(np.fft, tc.fft):
    globals().update(load("numpy.fft.tests.test_pocketfft"))
