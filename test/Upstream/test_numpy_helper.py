"""NumPy's tests of its shifts and frequencies."""

import tc_mlir as tc
from upstream import load

globals().update(load("numpy.fft.tests.test_helper", fft=tc.fft))
