"""mode="reduce-overhead". test/Python/test_python_replay.py has the cases with streams."""

import copy
from contextlib import nullcontext

import pytest
import tc_mlir as tc
import torch
from tc_mlir import _kernels, _replay
from tc_mlir._array import Pool
from tc_mlir._capi import get_device
from tc_mlir.torch import replay
from torch import nn
from torch.testing import assert_close

from kit.suites.models import models
from kit.suites.networks import make_arguments, make_network
from support.cuda_arrays import launches
from support.torch_compile import dynamic_at_once


@pytest.fixture
def replays():
    """replays() tells for the launches since its last call whether they were replayed."""
    tc.cache_clear()
    seen = len(launches())

    def get():
        nonlocal seen
        new = launches()[seen:]
        seen += len(new)
        return {launch.get("replayed", False) for launch in new}

    return get


def build(model, **options):
    return torch.compile(model, backend="tc", mode="reduce-overhead", fullgraph=True, **options)


def mlp():
    layers = nn.Linear(16, 16), nn.Softmax(0), nn.Linear(16, 16), nn.Softmax(0)
    return nn.Sequential(nn.Embedding(10, 16), *layers)


@torch.no_grad()
def test_results_last_and_weights_may_change(replays):
    model = mlp()
    compiled, ours, theirs = build(model), [], []
    for call in range(4):
        model[1].weight.mul_(2)
        tokens = torch.randint(10, (8,))
        ours.append(compiled(tokens))
        theirs.append(model(tokens))
        assert replays() == {call > 0}
    assert_close(ours, theirs)


@torch.no_grad()
def test_decoding_stages_only_its_tokens_and_its_logits(replays, monkeypatch):
    [problem] = [each for each in models(tiny=True) if each.task == "decode"]
    model = make_network(problem).float()
    twin, compiled, sizes = copy.deepcopy(model), build(model), set()
    copy_bytes = _replay.Device.copy

    def spy(device, to, source, size, stream):
        sizes.add(size)
        copy_bytes(device, to, source, size, stream)

    monkeypatch.setattr(_replay.Device, "copy", spy)
    token, _ = make_arguments(problem)
    for place in range(5):
        logits = compiled(token, torch.tensor([place]))
        assert_close(logits, twin(token, torch.tensor([place])))
        token = logits.argmax(-1, keepdim=True)
        assert replays() == {place > 1}
        # As the tokens and logits that a caller keeps do on a GPU, this moves the next ones.
        for size in (token.nbytes, logits.nbytes):
            _kernels.plans[Pool, get_device()].take(size)
    assert_close(model.state_dict(), twin.state_dict())
    assert sizes == {token.nbytes, logits.nbytes}


def test_training_steps_match_eager(replays):
    model = mlp()
    twin = copy.deepcopy(model)
    compiled = build(model)
    for _ in range(4):
        # Both forward passes come first, so the second must leave what the first has saved.
        batches = torch.randint(10, (2, 8))
        replays()
        for forward, each in ((compiled, model), (twin, twin)):
            each.zero_grad()
            sum(forward(tokens).square().sum() for tokens in batches).backward()
            torch.optim.SGD(each.parameters(), lr=1).step()
        assert_close(model.state_dict(), twin.state_dict())
    assert replays() == {True}


def test_both_passes_know_which_inputs_are_weights(monkeypatch):
    static, start = [], replay.ReplayedRegion.__init__

    def spy(region, *arguments):
        start(region, *arguments)
        nodes = [region.boundary.tensors[place] for place in region.static_inputs]
        static.append(sorted(node.meta["val"].numel() for node in nodes))

    monkeypatch.setattr(replay.ReplayedRegion, "__init__", spy)
    build(nn.Linear(16, 8))(torch.randn(4, 16, requires_grad=True)).sum().backward()
    assert static == [[8, 128], [128]]


@torch.no_grad()
def test_symbolic_sizes_keep_to_the_bound(replays, monkeypatch):
    monkeypatch.setattr(_replay, "MAX_GRAPHS", 3)
    model = mlp()
    compiled, replayed = build(model, dynamic=True), []
    for length in (5, 6, 7, 8, 5):
        for _ in range(3):
            replays()
            tokens = torch.randint(10, (length,))
            assert_close(compiled(tokens), model(tokens))
        replayed.append(replays())
    assert replayed == [{True}, {True}, {True}, {False}, {True}] and _replay.count_graphs() == 3


@torch.no_grad()
def test_nodes_that_are_left_run_between_graphs(replays):
    first, second = mlp(), mlp()[1:]

    def model(tokens):
        return second(nn.functional.dropout(first(tokens)).sort(0).values)

    compiled = build(model)
    for seed in range(3):
        replays()
        tokens, results = torch.randint(10, (8,)), []
        for forward in (compiled, model):
            torch.manual_seed(seed)
            results.append(forward(tokens))
        assert_close(*results)
    assert replays() == {True} and _replay.count_graphs() == 2


@torch.no_grad()
def test_a_bad_index_fails_a_replay(replays):
    model, tokens = mlp(), torch.arange(8)
    compiled = build(model)
    for _ in range(2):
        compiled(tokens)
    replays()
    with pytest.raises(ValueError, match=r"an index of aten\.embedding is out of range"):
        compiled(tokens + 5)
    assert replays() == {True}
    assert_close(compiled(tokens), model(tokens))


@pytest.mark.parametrize("is_dynamic", [False, True])
def test_the_sort_of_a_scatter_needs_no_wait(replays, is_dynamic):
    compiled = build(torch.index_add, dynamic=is_dynamic)
    inputs = torch.randn(8, 16), 0, torch.randint(8, (50,)), torch.randn(50, 16)
    with dynamic_at_once() if is_dynamic else nullcontext():
        for _ in range(4):
            replays()
            assert_close(compiled(*inputs), torch.index_add(*inputs))
    assert replays() == {True}
