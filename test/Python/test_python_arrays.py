"""An array that is more than its elements, or has none, is handled or is a TypeError."""

import numpy as np
import pytest
import tc_mlir as tc
from numpy.testing import assert_array_equal

from support.cuda_arrays import CudaArray, CupyArray

X = np.arange(64, dtype="f2").reshape(8, 8) % 3


class WithUnits(np.ndarray):
    def __array_ufunc__(self, *_, **__):
        return NotImplemented


class Dispatching(np.ndarray):
    def __array_function__(self, *_):
        return NotImplemented


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.ma.masked_equal(X, 2), "would lose its mask"),
        (X.copy().view(WithUnits), "a WithUnits has its own __array_ufunc__"),
        (X.copy().view(Dispatching), "a Dispatching has its own __array_function__"),
    ],
    ids=["masked", "ufunc", "function"],
)
def test_a_subclass_with_more_meaning_is_refused(array, message):
    for call in (
        lambda: tc.matmul(array, X),
        lambda: tc.matmul(CupyArray(X), CupyArray(X), array),
        lambda: tc.matmul(X, X, out=array),
        lambda: tc.fft.rfft(array),
    ):
        with pytest.raises(TypeError, match=message):
            call()


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
def test_other_arrays_give_what_numpy_gives(tmp_path):
    mapped = np.memmap(tmp_path / "x", X.dtype, "w+", shape=X.shape)
    mapped[...] = X
    for array in (np.asmatrix(X), mapped, X.astype(X.dtype.newbyteorder())):
        ours, theirs = tc.matmul(array, X), array @ X
        assert type(ours) is type(theirs)
        assert_array_equal(ours, theirs, strict=True)


@pytest.mark.parametrize("kind", [CudaArray, CupyArray])
def test_a_null_pointer_reaches_no_launch(kind, launched):
    array, null = kind(X), kind(X)
    tc.matmul(array, array, out=kind(X))
    assert launched()
    null.base = 0
    for a, out in [(null, kind(X)), (array, null)]:
        with pytest.raises(TypeError, match="has elements but no memory"):
            tc.matmul(a, array, out=out)
    assert not launched()
