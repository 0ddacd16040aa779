"""tc.set_batch_invariant."""

import numpy as np
import pytest
import tc_mlir as tc
from numpy.testing import assert_array_equal


@pytest.fixture(autouse=True)
def restore():
    yield
    tc.set_batch_invariant(False)


def test_a_row_has_the_same_bits_in_any_batch(launched):
    random = np.random.default_rng(0)
    x, w = (random.normal(size=(rows, 4096)).astype("f2") for rows in (130, 64))

    def first_row(rows):
        return tc.matmul(x[:rows], w.T, out_dtype="f4")[0]

    def blocks_for_one_row():
        launched()
        first_row(1)
        return sum(launch["grid"][0] for launch in launched())

    # Few tiles and a long K are split, and a plan that is warm must not outlive the setting.
    split = blocks_for_one_row()
    tc.set_batch_invariant(True)
    assert blocks_for_one_row() < split
    # These sizes run the variants of a program with dynamic rows.
    for rows in (2, 3, 4, 40, 130):
        assert_array_equal(first_row(rows), first_row(1))
    tc.set_batch_invariant(False)
    assert blocks_for_one_row() == split
