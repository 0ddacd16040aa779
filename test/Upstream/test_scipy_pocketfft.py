"""SciPy's tests of its own backend, which include those of accuracy."""

import scipy.fft
from upstream import load, replacing

with replacing(scipy.fft._pocketfft, scipy.fft):
    globals().update(load("scipy.fft._pocketfft.tests.test_basic"))
