"""Runs NumPy's and SciPy's tests on tc.fft, with the exceptions in exclusions.py."""

import re

import numpy as np
import pytest
import scipy.fft
import tc_mlir as tc
from exclusions import DECLINED, REFUSED, REWORDED, SKIPPED
from upstream import replacing, serving_scipy_alone


def find_reason(table, item):
    name = item.nodeid.rpartition("/")[2]
    return next((reason for pattern, reason in table.items() if re.search(pattern, name)), None)


def pytest_itemcollected(item):
    if reason := find_reason(SKIPPED, item):
        item.add_marker(pytest.mark.skip(reason=reason))
    elif reason := find_reason(REFUSED, item):
        item.add_marker(pytest.mark.xfail(reason=reason, raises=TypeError, strict=True))


@pytest.fixture
def xp():
    """The array library of SciPy's tests."""
    return np


@pytest.fixture(autouse=True)
def on_tc(request):
    # Some tests draw from the global generator without a seed.
    np.random.seed(0)
    if request.path.name.startswith("test_numpy"):
        context = replacing(np.fft, tc.fft)
    elif find_reason(DECLINED, request.node):
        context = scipy.fft.set_backend(tc.fft)
    else:
        context = serving_scipy_alone()
    with context:
        yield


@pytest.fixture(autouse=True)
def in_other_words(request, monkeypatch):
    if find_reason(REWORDED, request.node):

        def raises(kind, *arguments, match=None, original=pytest.raises, **options):
            return original(kind, *arguments, **options)

        monkeypatch.setattr(pytest, "raises", raises)
        monkeypatch.setitem(request.function.__globals__, "assert_raises", raises)
