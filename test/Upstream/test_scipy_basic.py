"""SciPy's tests of its transforms."""

from upstream import load

globals().update(load("scipy.fft.tests.test_basic"))
