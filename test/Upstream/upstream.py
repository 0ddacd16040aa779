"""Takes the tests of an installed package as they are, and turns them on tc.fft."""

import importlib
import re
from contextlib import contextmanager

import pytest
import scipy.fft
import tc_mlir as tc

TRANSFORM = re.compile("i?[rh]?fft[2n]?")


@contextmanager
def replacing(module, source):
    """Gives `module` the transforms of `source`."""
    with pytest.MonkeyPatch.context() as patch:
        for name in filter(TRANSFORM.fullmatch, dir(module)):
            patch.setattr(module, name, getattr(source, name))
        yield


@contextmanager
def serving_scipy_alone():
    """For all threads. A call that TC declines is an error."""
    scipy.fft.set_global_backend(tc.fft, only=True)
    try:
        yield
    finally:
        scipy.fft.set_global_backend("scipy", try_last=True)


def load(name, **replacements):
    """The tests and fixtures of a module, in which some global names are rebound."""
    module = importlib.import_module(name)
    vars(module).update(replacements)
    return {key: value for key, value in vars(module).items() if not key.startswith("_")}
