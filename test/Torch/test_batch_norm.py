"""Batch norms. One by running statistics joins the convolution or the GEMM before it."""

import copy

import pytest
import torch
from tc_mlir.torch import Report, explain
from torch import nn
from torch.testing import assert_close

from support.cuda_arrays import launches

BATCH_NORM = "_native_batch_norm_legit_no_training"


def norm(kind, channels, **options):
    layer = kind(channels, eps=0.25, **options).eval()
    for tensor in (layer.weight, layer.bias, layer.running_mean, layer.running_var):
        if tensor is not None:
            tensor.data.uniform_(0.5, 2)
    return layer


class Residual(nn.Module):
    def __init__(self, **options):
        super().__init__()
        self.first, self.second = (nn.Conv2d(16, 16, 3, padding=1) for _ in range(2))
        self.norms = nn.ModuleList(norm(nn.BatchNorm2d, 16, **options) for _ in range(2))
        self.gain = nn.Parameter(torch.randn(16, 1, 1))

    def forward(self, x):
        y = self.norms[0](self.first(x)).relu()
        return (self.norms[1](self.second(y)) * self.gain + y).relu()


def run(model, x, **options):
    """Compares with eager mode, and gives the report and the number of launches."""
    torch.compiler.reset()
    report, before = Report(), len(launches())
    compiled = torch.compile(model, backend="tc", options={"report": report}, **options)
    tolerance = {"rtol": 2e-3, "atol": 4e-3} if x.dtype == torch.float16 else {}
    assert_close(compiled(x), model(x), check_stride=True, **tolerance)
    return report, len(launches()) - before


@pytest.mark.parametrize(("affine", "dynamic"), [(True, False), (False, True)])
@torch.no_grad()
def test_it_takes_no_launch_with_the_channels_last(affine, dynamic):
    place = {"dtype": torch.float16, "memory_format": torch.channels_last}
    x = torch.randn(2, 16, 5, 7).to(**place)
    report, count = run(Residual(affine=affine).to(**place), x, dynamic=dynamic)
    assert (report.count(BATCH_NORM), count) == ((2, 0), 2)


@torch.no_grad()
def test_channels_first():
    report, _ = run(Residual(), torch.randn(2, 16, 5, 7))
    assert report.count(BATCH_NORM) == (2, 0)


@torch.no_grad()
def test_it_follows_the_statistics_when_they_change():
    model, x = nn.Sequential(nn.Linear(8, 8), norm(nn.BatchNorm1d, 8)), torch.randn(8, 8)
    assert run(model, x)[1] == 1
    compiled = torch.compile(model, backend="tc")
    for _ in range(2):
        assert_close(compiled(x), model(x))
        model[1].running_mean += 1


@pytest.mark.parametrize("training", [False, True])
def test_one_that_trains_or_needs_a_gradient(training):
    model = nn.Sequential(nn.Linear(8, 8), norm(nn.BatchNorm1d, 8)).train(training)
    twin, report, x = copy.deepcopy(model), Report(), torch.randn(16, 8)
    for each in (torch.compile(model, backend="tc", options={"report": report}), twin):
        (each(x) * x).sum().backward()
    assert len(report.taken) == 1 and not report.left and not report.backward.left
    assert_close(model.state_dict(), twin.state_dict())
    assert_close(*([p.grad for p in each.parameters()] for each in (model, twin)))


def test_training_in_half_precision_stores_no_copy_in_f32():
    model = nn.Sequential(nn.Conv2d(16, 16, 3, padding=1, bias=False), nn.BatchNorm2d(16))
    x = torch.randn(8, 16, 32, 32).half().to(memory_format=torch.channels_last)
    with torch.no_grad():
        report = explain(model.half().to(memory_format=torch.channels_last), x)
    assert sum(launch.bytes_written for launch in report.costs.launches) < 2.1 * x.nbytes
