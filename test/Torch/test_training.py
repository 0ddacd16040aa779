"""Training under the backend gives eager mode's losses and gradients, in as little memory."""

import copy
from itertools import accumulate

import pytest
import torch
from tc_mlir._dispatch import Inspector, call, inspecting
from tc_mlir.torch import region
from torch import nn
from torch.nn import functional
from torch.testing import assert_close

from support.torch_compile import build
from support.torch_models import gpt2_model, llama_model


class Loss(nn.Module):
    def __init__(self, model, dtype=None):
        super().__init__()
        self.model, self.dtype = model, dtype

    def forward(self, x, labels):
        with torch.autocast("cpu", self.dtype, enabled=self.dtype is not None):
            y = self.model(x)
        return functional.cross_entropy(getattr(y, "logits", y).float().flatten(0, -2), labels)


def train(model, forward, batch):
    """The loss and the gradients of three steps."""
    optimiser, steps = torch.optim.SGD(model.parameters(), lr=0.05), []
    for _ in range(3):
        optimiser.zero_grad()
        loss = forward(*batch)
        loss.backward()
        gradients = torch.cat([p.grad.flatten() for p in model.parameters()])
        steps.append((loss.detach(), gradients))
        optimiser.step()
    return steps


def transformer(make, dtype=None):
    model = make(layers=1)
    model.config.use_cache = False
    return Loss(model, dtype), (torch.randint(100, (2, 16)), torch.randint(100, (32,)))


@pytest.mark.parametrize("make", [llama_model, gpt2_model])
def test_a_transformer_under_autocast(make):
    model, batch = transformer(make, torch.bfloat16)
    twin, exact = copy.deepcopy(model), Loss(copy.deepcopy(model.model))
    compiled, report = build(model)
    runs = train(model, compiled, batch), train(twin, twin, batch), train(exact, exact, batch)
    for ours, theirs, wide in zip(*runs, strict=True):
        assert_close(ours[0], theirs[0], rtol=2**-9, atol=0)
        assert (ours[1] - wide[1]).norm() <= 1.5 * (theirs[1] - wide[1]).norm()
    assert len(report.taken) == 1 and not report.left
    assert not report.backward.left


def test_a_convnet_with_batch_norm():
    layers = [nn.Conv2d(8, 16, 3, bias=False), nn.BatchNorm2d(16), nn.ReLU(), nn.MaxPool2d(3, 2)]
    layers += [nn.Conv2d(16, 16, 3, 2, 2), nn.AvgPool2d(2, 1)]
    model = Loss(nn.Sequential(*layers, nn.Flatten(), nn.Linear(64, 10)))
    twin, batch = copy.deepcopy(model), (torch.randn(4, 8, 12, 12), torch.randint(10, (4,)))
    compiled, report = build(model)
    assert_close(train(model, compiled, batch), train(twin, twin, batch))
    assert_close(model.state_dict(), twin.state_dict())
    assert len(report.taken) == 1 and not report.left
    # With no node left to PyTorch, TC has all the FLOPs of both passes.
    assert report.backward.count("convolution_backward") == (2, 0) and not report.backward.left


def call_with_workspace(*arguments):
    """The workspace is the emulator's memory, so the profiler is shown a tensor of its size."""
    held = []

    def hold(plan, *_):
        held.append(torch.empty(plan.scratch_bytes, dtype=torch.uint8))

    with inspecting(Inspector(hold)):
        return call(*arguments)


def measure_peak(model, forward, batch):
    """The bytes of one step, with those of the weights."""
    forward(*batch).backward()
    model.zero_grad()
    with torch.profiler.profile(profile_memory=True) as profile:
        forward(*batch).backward()
    model.zero_grad()
    events = [x for x in profile.profiler.kineto_results.events() if x.name() == "[memory]"]
    changes = (event.nbytes() for event in sorted(events, key=lambda event: event.start_ns()))
    return max(accumulate(changes)) + sum(p.nbytes for p in model.parameters())


def deep_transformer():
    model = Loss(llama_model(layers=3, use_cache=False), torch.bfloat16)
    return model, (torch.randint(100, (2, 64)), torch.randint(100, (128,)))


def deep_convnet():
    def block():
        return nn.Conv2d(16, 16, 3, padding=1, bias=False), nn.BatchNorm2d(16), nn.ReLU()

    head = nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(16, 10)
    model = nn.Sequential(*block(), *block(), *block(), *head).to(memory_format=torch.channels_last)
    images = torch.randn(4, 16, 16, 16).to(memory_format=torch.channels_last)
    return Loss(model), (images, torch.randint(10, (4,)))


@pytest.mark.parametrize("make", [deep_transformer, deep_convnet])
def test_peak_memory(make, monkeypatch):
    monkeypatch.setattr(region, "call", call_with_workspace)
    model, batch = make()
    ours = measure_peak(model, build(model)[0], batch)
    theirs = measure_peak(model, torch.compile(model, backend="aot_eager"), batch)
    assert ours <= 1.1 * theirs
