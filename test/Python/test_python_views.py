"""The arithmetic of strided views, against NumPy's, on seeded random ones."""

import numpy as np
import pytest
from tc_mlir._dtypes import FLOAT16
from tc_mlir._embedding import embed
from tc_mlir._memory import CUDA, Memory


def random_view(random):
    """Its elements are their own offsets."""
    shape = random.integers(1, 12, random.integers(0, 5))
    start = random.integers(0, 8) * (random.random() < 0.3)
    view = np.arange(start, start + shape.prod()).reshape(shape)
    cuts = [slice(random.integers(0, n), None, random.integers(1, 4)) for n in shape]
    view = view[(*(cut if random.random() < 0.6 else slice(None) for cut in cuts), ...)]
    view = view.transpose(random.permutation(view.ndim))
    strides = tuple(stride // view.itemsize for stride in view.strides)
    return view, Memory(4096 + 2 * int(view.flat[0]), (CUDA, 0), FLOAT16, view.shape, strides)


@pytest.mark.parametrize("seed", range(4))
def test_every_slice_of_a_dense_array_embeds(seed):
    random = np.random.default_rng(seed)
    for _ in range(500):
        view, memory = random_view(random)
        memory.check_writable()
        embedding = embed(memory)
        first = view.flat[0] - embedding.start
        assert first % 8 == 0
        parent = np.arange(np.prod(embedding.parent, dtype=int)).reshape(embedding.parent)
        ordered = view.transpose(embedding.order)
        places = zip(embedding.offsets, ordered.shape, embedding.steps, strict=True)
        cut = parent[tuple(slice(at, at + n * step, step) for at, n, step in places)]
        np.testing.assert_array_equal(first + embedding.lead + cut, ordered, strict=True)


def test_merging_agrees_with_reshaping():
    random, merged = np.random.default_rng(0), 0
    for _ in range(1000):
        view, memory = random_view(random)
        count = random.integers(0, view.ndim + 1)
        reshaped = view.reshape(-1, *view.shape[count:])
        result = memory.merge_leading(count)
        assert bool(result) == np.shares_memory(reshaped, view)
        if result and result.shape[0] > 1:
            merged += 1
            assert result.shape == reshaped.shape
            assert result.strides[0] * view.itemsize == reshaped.strides[0]
    assert merged > 100
