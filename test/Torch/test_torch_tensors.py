"""A tensor that is more than its memory, or has none, is handled or is a TypeError."""

import numpy as np
import pytest
import tc_mlir as tc
import torch
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.autograd import forward_ad
from torch.testing import assert_close

from support.cuda_arrays import launches

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::FutureWarning")

X = torch.ones(8, 8)


class Wrapper(torch.Tensor):
    @classmethod
    def __torch_dispatch__(cls, *_):
        raise NotImplementedError


class Labelled(torch.Tensor):
    """It changes no op."""


def freed():
    """Its offset makes its address other than null."""
    tensor = torch.ones(2, 8, 8)[1]
    tensor.untyped_storage().resize_(0)
    return tensor


REFUSED = {
    "coo": (X.to_sparse, "the layout torch.sparse_coo"),
    "csr": (X.to_sparse_csr, "the layout torch.sparse_csr"),
    "mkldnn": (X.to_mkldnn, "the layout torch._mkldnn"),
    "nested": (lambda: torch.nested.nested_tensor([X, X]), "is nested"),
    "jagged": (lambda: torch.nested.nested_tensor([X], layout=torch.jagged), "a NestedTensor has"),
    "quantized": (lambda: torch.quantize_per_tensor(X, 0.5, 0, torch.qint8), "is quantized"),
    "masked": (lambda: torch.masked.masked_tensor(X, X > 0), "a MaskedTensor has"),
    "meta": (lambda: X.to("meta"), "on the meta device"),
    "fake": (lambda: FakeTensorMode().from_tensor(X), "a FakeTensor has"),
    "wrapper": (lambda: torch.Tensor._make_wrapper_subclass(Wrapper, (8, 8)), "a Wrapper has"),
    "dispatching": (lambda: torch.Tensor._make_subclass(Wrapper, X), "a Wrapper has"),
    "functional": (lambda: torch._to_functional_tensor(X), "has no memory"),
    "freed": (freed, "has no memory"),
}


@pytest.mark.parametrize("kind", REFUSED)
def test_refused(kind):
    make, message = REFUSED[kind]
    tensor, before = make(), len(launches())
    for first, second, out in [
        (tensor, X, None),
        (np.ones((8, 8), "f4"), tensor, None),
        (X, X, tensor),
    ]:
        with pytest.raises(TypeError, match=message):
            tc.matmul(first, second, out=out)
    assert len(launches()) == before


@pytest.mark.parametrize(
    "transform",
    [
        lambda f: torch.vmap(f)(X),
        lambda f: torch.func.functionalize(f)(X),
        lambda f: torch.func.jvp(f, (X,), (X,)),
    ],
    ids=["vmap", "functionalize", "jvp"],
)
def test_transforms_are_refused(transform):
    with pytest.raises(TypeError, match=r"no memory|lose its tangent"):
        transform(lambda x: tc.matmul(x, X))


def test_a_tangent_is_never_dropped():
    with forward_ad.dual_level():
        dual = forward_ad.make_dual(X.clone(), X)
        for a, out in [(dual, None), (X, dual)]:
            with pytest.raises(TypeError, match="would lose its tangent"), torch.no_grad():
                tc.matmul(a, X, out=out)
        assert_close(tc.matmul(forward_ad.unpack_dual(dual).primal, X), X @ X)


def test_lazy_zeros_are_read_but_not_written():
    zeros = torch._efficientzerotensor(8, 8)
    assert_close(tc.matmul(zeros, X), 0 * X)
    with pytest.raises(ValueError, match="lazily zero"):
        tc.matmul(X, X, out=zeros)


def test_tensors_that_are_only_their_memory_pass():
    with torch.inference_mode():
        for tensor in (X.as_subclass(Labelled), torch.nn.Parameter(X), X.clone()):
            assert_close(tc.matmul(tensor, X), X @ X)
    empty = torch.empty(0, 8)
    assert tc.matmul(empty, X, out=empty) is empty


def test_a_result_owns_its_memory():
    result = tc.matmul(X, X)
    assert_close(result.resize_(2, 8, 8)[0], X @ X)


def test_a_half_plan_without_a_scale_stays_in_half_between_its_axes():
    x = torch.view_as_complex(torch.randn(256, 1024, 2).half())
    plan = tc.fft.plan(x.shape, x.dtype)
    plain, scaled = (tc.explain(plan, x, scale=scale).launches for scale in (1, 0.5))
    assert [launch.bytes_written for launch in plain] == [x.nbytes, x.nbytes]
    assert [launch.bytes_written for launch in scaled] == [2 * x.nbytes, x.nbytes]


def test_a_tensor_may_give_the_sizes_of_a_convolution():
    x, w = torch.ones(1, 8, 6, 6), torch.ones(8, 8, 3, 3)
    assert_close(tc.conv(x, w, padding=torch.tensor([1, 2])), tc.conv(x, w, padding=(1, 2)))
