"""Well-known models run as one program, and match eager PyTorch."""

import pytest
import tc_mlir as tc
import torch
from torch.testing import assert_close

from support import torch_models
from support.torch_compile import build, dynamic_at_once


@pytest.mark.parametrize("make", torch_models.MODELS)
@torch.no_grad()
def test_a_model_is_one_program(make):
    model, keywords = make()
    compiled, report = build(model.eval())
    ours, theirs = compiled(**keywords), model(**keywords)
    assert len(report.taken) == 1 and not report.left, report
    assert_close(ours, theirs)


@pytest.mark.parametrize(
    ("make", "shapes"),
    [
        (torch_models.llama, [(2, 12), (3, 37)]),
        (torch_models.bert, [(2, 12), (3, 37)]),
        (torch_models.resnet, [(2, 3, 30, 34), (3, 3, 45, 39)]),
    ],
)
@torch.no_grad()
def test_one_program_serves_other_sizes(make, shapes):
    model, keywords = make()
    compiled, report = build(model.eval(), dynamic=True)
    before = tc.cache_info().compilations

    def resize(x, shape):
        if not isinstance(x, torch.Tensor):
            return x
        return torch.randn(shape) if x.is_floating_point() else torch.randint(2, shape)

    with dynamic_at_once():
        for shape in shapes:
            keywords = {name: resize(x, shape) for name, x in keywords.items()}
            assert_close(compiled(**keywords), model(**keywords))
    assert len(report.taken) == 1 and not report.left, report
    assert tc.cache_info().compilations == before + 1
