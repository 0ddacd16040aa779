"""A compiled function updates its inputs in place."""

import copy

import pytest
import tc_mlir as tc
import torch
from torch import nn
from torch.testing import assert_close

from support.cuda_arrays import launches
from support.torch_compile import build


def run(function, *inputs):
    """Compares the results and the inputs with eager mode's. Gives the report and the launches."""
    twins, before = copy.deepcopy(inputs), len(launches())
    compiled, report = build(function)
    assert_close((compiled(*inputs), inputs), (function(*twins), twins))
    return report, launches()[before:]


def assign(cache, position, row):
    cache[position] = row


@pytest.mark.parametrize("write", [lambda cache, *rest: cache.index_copy_(0, *rest), assign])
def test_one_token_of_a_cache_is_all_that_is_written(write):
    def step(cache, position, x, w):
        write(cache, position, x @ w)
        return cache.sum(0)

    inputs = torch.randn(1024, 32), torch.tensor([5]), torch.randn(1, 32), torch.randn(32, 32)
    report, ran = run(step, *inputs)
    assert not report.left and sum(launch["global_bytes_written"] for launch in ran) < 1024 * 32


@pytest.mark.parametrize("write", [lambda cache, *rest: cache.index_copy_(0, *rest), assign])
def test_several_tokens_of_a_cache_are_all_that_is_written(write):
    def step(cache, positions, x, w):
        write(cache, positions, x @ w)
        return cache.sum(0)

    inputs = torch.randn(1024, 32), torch.tensor([5, 9, 2]), torch.randn(3, 32), torch.randn(32, 32)
    report, ran = run(step, *inputs)
    assert not report.left and sum(launch["global_bytes_written"] for launch in ran) < 1024 * 32


def test_an_update_that_is_left_to_pytorch_is_in_place():
    def step(counts, places, x):
        counts.index_add_(0, places, x * 2)
        return counts.sum(0)

    report, ran = run(step, torch.randn(1 << 16), torch.arange(5000), torch.randn(5000))
    assert report.left == ["aten.index_add_.default"]
    assert sum(launch["global_bytes_written"] for launch in ran) < 1 << 16


def test_a_slice():
    def function(x, y):
        x[2:4, 8:] += y
        return x.amax(1)

    report, ran = run(function, torch.randn(256, 32), torch.randn(2, 24))
    assert not report.left and sum(launch["global_bytes_written"] for launch in ran) < 256 * 32


def swap(x, y):
    old = x.clone()
    x.copy_(y)
    y.copy_(old)


def read_after_a_node_of_pytorch(x, y):
    ordered = (x + y).sort().values + x
    x.mul_(2)
    return ordered, x + 1


@pytest.mark.parametrize(
    "function",
    [
        swap,
        read_after_a_node_of_pytorch,
        lambda x, y: x.copy_(x.T + y),
        lambda x, y: x.copy_(x @ y),
        lambda x, y: x.copy_(x.flip(0)),
        lambda x, y: x.add_(x.diagonal().clone()),
        lambda x, y: x.sub_(x.mean(0)),
        lambda x, y: (x.mul_(y), y.add_(x), x * y),
        lambda x, y: (x.sort(), x.add_(y) + 1),
        lambda x, y: x.copy_(y[0].half()),
    ],
)
@pytest.mark.parametrize("shape", [lambda x: x, lambda x: x.T, lambda x: x.repeat(1, 2)[:, ::2]])
def test_the_old_value_lasts_as_long_as_it_is_needed(function, shape):
    run(function, *(shape(torch.randint(-3, 4, (64, 64)).float()) for _ in "xy"))


@pytest.mark.parametrize("compute", [lambda y: y.flip(0) + 1, lambda y: y @ y, lambda y: y.T * 2])
def test_an_alias_that_comes_after_tracing(compute):
    compiled, _ = build(lambda x, y: x.copy_(compute(y)))
    x, y = (torch.randint(-3, 4, (200, 200)).float() for _ in "xy")
    expected = compute(y)
    assert_close(compiled(x, y), expected)
    assert_close(compiled(y.detach(), y), expected)


@pytest.mark.parametrize("foreach", [False, True])
@pytest.mark.parametrize(
    ("kind", "options"), [(torch.optim.SGD, {"momentum": 0.9}), (torch.optim.AdamW, {})]
)
def test_optimisers(kind, options, foreach):
    models = [nn.Linear(64, 256)]
    models.append(copy.deepcopy(models[0]))
    ours, theirs = (kind(x.parameters(), lr=0.1, foreach=foreach, **options) for x in models)
    step, report = build(ours.step, fullgraph=False)
    for _ in range(3):
        for parameters in zip(*(model.parameters() for model in models), strict=True):
            parameters[0].grad = parameters[1].grad = torch.randn_like(parameters[0])
        costs = tc.explain(step)
        theirs.step()
        assert_close(*(model.state_dict() for model in models))
    # The weights and their state are read and written once, and the gradient is read.
    tensors = 2 + (kind is torch.optim.AdamW)
    moved = sum(launch.bytes_read + launch.bytes_written for launch in costs.launches)
    assert not report.left and moved < 1.05 * (2 * tensors + 1) * 4 * 64 * 256, (report, costs)


def test_a_node_of_pytorch_reads_one_of_several_updated_tensors():
    def function(w, b, g):
        solution = torch.linalg.solve(w, g * 2)
        torch._foreach_mul_([w, b], 0.5)
        return solution

    run(function, torch.eye(4) * 2, torch.randn(4), torch.randn(4))


@pytest.mark.parametrize(
    "view", [lambda x: x.conj(), lambda x: x.as_strided((3, 2), (2, 3)), lambda x: x.view(4, 3)[1:]]
)
def test_updates_of_unusual_views(view):
    def function(x):
        x[0] = 1
        return x.as_strided((2,), (1,), 4) + 0

    bases = torch.randn(12, dtype=torch.cfloat).repeat(2, 1)
    ours, theirs = (base.clone() for base in bases)
    assert_close((build(function)[0](view(ours)), ours), (function(view(theirs)), theirs))
