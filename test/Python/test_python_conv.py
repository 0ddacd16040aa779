"""The algorithms of tc.conv. test/Torch holds its other options to PyTorch's."""

import logging

import numpy as np
import pytest
import tc_mlir as tc


def signal(length, taps):
    random = np.random.default_rng(length)
    return (random.standard_normal((1, 1, size)).astype("f4") for size in (length, taps))


def test_by_default_a_sample_reaches_only_its_own_outputs_and_the_fft_is_suggested(caplog):
    x, w = signal(2048, 160)
    x[0, 0, 5], x[0, 0, -1] = 1e9, np.nan
    with caplog.at_level(logging.INFO, logger="tc_mlir"):
        y = tc.conv(x, w)[0, 0]
    assert np.isnan(y[-1])
    expected = np.correlate(x[0, 0].astype("f8"), w[0, 0])
    np.testing.assert_allclose(y[6:-1], expected[6:-1], atol=1e-4)
    assert 'algorithm = "fft" is estimated' in caplog.text


def test_the_fft_takes_more_lengths_than_are_compiled_apart(launched):
    for length in (60, 61, 62):
        x, w = signal(length, 9)
        y = tc.conv(x, w, algorithm="fft")
        np.testing.assert_allclose(y[0, 0], np.correlate(x[0, 0], w[0, 0]), atol=1e-4)
        assert any("fft" in launch["kernel"] for launch in launched())


def test_a_depthwise_fft_is_one_kernel_after_the_filters(launched):
    x, w, bias = (
        np.random.default_rng(0).normal(size=s).astype("f4") for s in ((2, 3, 90), (3, 1, 31), 3)
    )
    y = tc.conv(x, w, bias, padding="same", groups=3, activation="relu", algorithm="fft")
    expected = [[np.correlate(row[c], w[c, 0], "same") + bias[c] for c in range(3)] for row in x]
    np.testing.assert_allclose(y, np.maximum(expected, 0), atol=1e-4)
    assert len(launched()) == 2


def test_winograd(launched):
    x, w = np.ones((1, 8, 6, 6), "f2"), np.ones((8, 8, 3, 3), "f2")
    assert (tc.conv(x, w, algorithm="winograd") == 72).all()
    assert not any("conv" in launch["kernel"] for launch in launched())


def test_an_algorithm_that_does_not_exist_or_apply():
    x, w = signal(20, 3)
    with pytest.raises(ValueError, match=r"algorithm is 'direct', but must be one of .*'fft'"):
        tc.conv(x, w, algorithm="direct")
    with pytest.raises(tc.CompileError, match="it needs a 3x3 filter"):
        tc.conv(x, w, algorithm="winograd")


@pytest.mark.parametrize("algorithm", ["auto", "fft"])
def test_causal_padding(algorithm):
    random = np.random.default_rng(0)
    x, w = (random.standard_normal(shape, np.float32) for shape in [(1, 4, 50), (4, 1, 20)])
    y = tc.conv(x, w, padding=[(19, 0)], groups=4, algorithm=algorithm)
    expected = [np.convolve(x[0, c], w[c, 0, ::-1])[:50] for c in range(4)]
    np.testing.assert_allclose(y[0], expected, atol=1e-5)
    with pytest.raises(ValueError, match="padding has 2 pairs, but must have 1"):
        tc.conv(x, w, padding=[(19, 0), (0, 0)], groups=4)
