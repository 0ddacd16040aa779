"""A rehearsal of the GPU kit's models suite."""

import pytest
import torch

from kit.harness import model_contest
from kit.harness.session import FailedError
from kit.suites.models import models
from kit.suites.networks import make_network
from support.cuda_arrays import launches

TINY = {model.name: model for model in models(tiny=True)}


@pytest.mark.parametrize("name", TINY)
def test_each_model_is_right_in_a_replay(name):
    before = len(launches())
    model_contest.rehearse_model(TINY[name], lambda step: None)
    # A program of one launch needs no graph.
    replayed = [launch.get("replayed", False) for launch in launches()[before:]]
    assert sum(replayed) > 0.4 * len(replayed)


def test_the_models_have_their_published_sizes():
    with torch.device("meta"):
        networks = {each.family: make_network(each) for each in models(tiny=False)}
    sizes = {name: sum(x.numel() for x in each.parameters()) for name, each in networks.items()}
    assert sizes == {"Llama": 1_235_814_400, "ResNet": 25_557_032, "ViT": 86_567_656}


class HostClock:
    def record(self, work):
        return lambda count: [work() or 1.0 for _ in range(count)]

    def rest(self, seconds):
        pass


def without_a_gradient(network):
    def forward(*arguments):
        frozen = {name: x.detach() for name, x in network.named_parameters() if "down" in name}
        weights = {name: x + 0 * network.get_parameter(name) for name, x in frozen.items()}
        return torch.func.functional_call(network, weights, arguments)

    return forward


def without_an_update(network):
    def forward(*arguments):
        buffers = {name: x.clone() for name, x in network.named_buffers()}
        return torch.func.functional_call(network, buffers, arguments)

    return forward


def stale_after_a_call(network):
    results = []

    def forward(*arguments):
        results.append(network(*arguments))
        return results[min(len(results) - 1, 2)]

    return forward


@pytest.mark.parametrize(
    ("name", "fault", "message"),
    [
        ("Llama training", without_a_gradient, "first call: the gradient of network.layers.0.down"),
        ("Llama decode", without_an_update, "first call: layers.0.keys"),
        ("ViT inference", stale_after_a_call, "after its timing: the result"),
    ],
)
def test_a_wrong_peer_is_left_out_and_a_wrong_tc_fails(monkeypatch, name, fault, message):
    for contender in ("tc", "Inductor"):
        monkeypatch.setitem(model_contest.MAKERS, contender, fault)
    contest = model_contest.ModelContest(TINY[name], "cpu", lambda step: None)
    assert list(contest.run(["eager", "Inductor"], HostClock())) == ["eager"]
    assert message in contest.absent["Inductor"]
    with pytest.raises(FailedError, match=message):
        contest.run(["tc"], HostClock())
