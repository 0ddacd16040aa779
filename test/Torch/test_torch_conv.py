"""tc.conv against PyTorch. Small integers make the comparisons exact."""

import pytest
import tc_mlir as tc
import torch
from torch.nn import functional
from torch.testing import assert_close

from support.cuda_arrays import CudaArray


def integers(*shape, dtype=torch.float16):
    return torch.randint(-2, 3, shape).to(dtype)


def reference(x, w, bias=None, *arguments, **keywords):
    keywords = {k: tuple(v) if isinstance(v, range) else v for k, v in keywords.items()}
    convolve = getattr(functional, f"conv{w.dim() - 2}d")
    return convolve(
        x.double(), w.double(), bias if bias is None else bias.double(), *arguments, **keywords
    )


@pytest.mark.filterwarnings("ignore:Using padding='same'")
@pytest.mark.parametrize(
    ("x", "w", "options"),
    [
        ((2, 8, 19), (8, 8, 3), {"stride": 2}),
        (
            (2, 8, 9, 8),
            (16, 8, 3, 2),
            {"stride": (2, 1), "padding": [1, 0], "dilation": range(1, 3)},
        ),
        ((8, 6, 6), (8, 8, 2, 3), {"padding": "same"}),
        ((1, 16, 6, 6), (8, 8, 3, 3), {"groups": 2, "padding": "valid"}),
        ((1, 3, 4, 5, 6), (5, 3, 2, 2, 2), {"padding": 1}),
        ((0, 8, 6, 6), (8, 8, 3, 3), {}),
    ],
    ids=str,
)
def test_geometry(x, w, options):
    x, w, bias = integers(*x), integers(*w), integers(w[0])
    assert_close(
        tc.conv(x, w, bias, **options), reference(x, w, bias, **options).half(), rtol=0, atol=0
    )


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32, torch.int8])
def test_dtypes_with_the_channels_last(dtype):
    x = integers(2, 16, 6, 6, dtype=dtype).contiguous(memory_format=torch.channels_last)
    w = integers(8, 16, 3, 3, dtype=dtype)
    y = tc.conv(x, w, activation="relu")
    assert y.dtype == (dtype if dtype.is_floating_point else torch.int32)
    assert y.is_contiguous(memory_format=torch.channels_last)
    assert torch.equal(y, reference(x, w).relu().to(y.dtype))


def test_views_on_the_device():
    x, w, around = integers(2, 9, 8, 24), integers(8, 8, 3, 6), torch.zeros(2, 6, 6, 20)
    out = CudaArray(around.numpy())[..., 1:9].transpose((0, 3, 1, 2))
    images = CudaArray(x.numpy())[:, 1:, :, 8:16].transpose((0, 3, 1, 2))
    tc.conv(images, CudaArray(w.numpy())[..., ::2], out=out)
    expected = reference(x[:, 1:, :, 8:16].permute(0, 3, 1, 2), w[..., ::2])
    around[..., 1:9] = expected.permute(0, 2, 3, 1)
    out.get()
    assert torch.equal(torch.from_numpy(out.whole), around)


def test_new_batch_sizes_stop_compiling():
    x, w, before = integers(8, 8, 5, 7), integers(8, 8, 3, 3), tc.cache_info().compilations
    for batch in range(2, 9):
        assert torch.equal(tc.conv(x[:batch], w).double(), reference(x[:batch], w))
    assert tc.cache_info().compilations - before == 1


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"w": integers(8, 8, 3, 3).float()}, TypeError, "w is float32.*cast it to float16"),
        ({"w": integers(8, 4, 3, 3)}, ValueError, "do not fit together in 1 groups"),
        ({"w": integers(8, 8, 7, 3)}, ValueError, "the filter spans"),
        ({"w": integers(8, 8)}, ValueError, "1 to 3 positive sizes"),
        ({"bias": integers(7)}, ValueError, "bias has the shape"),
        ({"stride": 0}, ValueError, "stride is 0"),
        ({"padding": (1, 1, 1)}, ValueError, "1 or 2 numbers"),
        ({"padding": "same", "stride": 2}, ValueError, "with a stride of 1"),
    ],
)
def test_errors(options, error, message):
    with pytest.raises(error, match=message):
        tc.conv(**{"x": integers(1, 8, 6, 6), "w": integers(8, 8, 3, 3), **options})
