"""SciPy's tests of `workers`."""

from upstream import load

globals().update(load("scipy.fft.tests.test_multithreading"))
