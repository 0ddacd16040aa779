"""SciPy's tests of its Hankel transforms, which call rfft and irfft."""

from upstream import load

globals().update(load("scipy.fft.tests.test_fftlog"))
