"""Decoding with a Llama: its launches, its compilations and its cache."""

import copy

import pytest
import tc_mlir as tc
import torch
import transformers
from tc_mlir.torch import explain, region
from torch.testing import assert_close

from support.torch_compile import build
from support.torch_models import llama_model


@pytest.fixture(autouse=True)
def inference():
    with torch.no_grad():
        yield


def start(model, cache, length=12):
    """Fills the cache in eager mode, and gives the keywords of a step."""
    model(torch.randint(100, (1, length)), past_key_values=cache)
    return {"input_ids": torch.tensor([[7]]), "past_key_values": cache}


def count_launches(get_keywords):
    """Of one layer, as the difference between two models."""
    reports = []
    for layers in (1, 2):
        model = llama_model(layers, hidden=256).half().eval()
        reports.append(explain(model, **get_keywords(model)))
    assert len(reports[1].taken) == 1 and not reports[1].left, reports[1]
    return len(reports[1].costs.launches) - len(reports[0].costs.launches), reports[1]


def make_static_cache(model):
    cache = transformers.StaticCache(model.config, max_cache_len=512)
    model(torch.tensor([[1]]), past_key_values=cache)
    cache.reset()
    return cache


@pytest.mark.parametrize(
    "get_keywords",
    [
        lambda _: {"use_cache": False},
        lambda _: {"use_cache": True},
        lambda model: {"past_key_values": make_static_cache(model)},
    ],
    ids=["no cache", "growing cache", "static cache"],
)
def test_the_launches_of_a_layer_in_prefill(get_keywords):
    prompt = {"input_ids": torch.randint(100, (1, 160))}
    count, report = count_launches(lambda model: prompt | get_keywords(model))
    assert count <= 9, report


@pytest.mark.parametrize("make_cache", [lambda _: transformers.DynamicCache(), make_static_cache])
def test_the_launches_of_a_layer_in_decode(make_cache):
    count, report = count_launches(lambda model: start(model, make_cache(model)))
    assert count <= 10, report


def test_a_static_cache_is_read_once_and_not_copied():
    model = llama_model(layers=1).eval()
    caches = [transformers.StaticCache(model.config, max_cache_len=4096) for _ in range(2)]
    ours, theirs = (start(model, cache) for cache in caches)
    caches[1].layers = copy.deepcopy(caches[0].layers)
    compiled, report = build(model)
    for _ in range(2):
        assert_close(compiled(**ours).logits, model(**theirs).logits)
    assert len(report.taken) == 1 and not report.left
    launches, size = tc.explain(compiled, **ours).launches, caches[0].layers[0].keys.nbytes
    assert sum(launch.bytes_written for launch in launches) < size / 10
    assert sum(launch.bytes_read for launch in launches) < 2.5 * size


def test_a_growing_cache_stops_compiling_and_writing_programs(monkeypatch):
    model = llama_model(layers=1).eval()
    compiled, _ = build(model)
    ours, theirs = (transformers.DynamicCache() for _ in range(2))
    prompt = torch.randint(100, (1, 5))
    for cache in (ours, theirs):
        model(prompt, past_key_values=cache)
    for step in range(10):
        if step == 6:
            settled = tc.cache_info().compilations
            monkeypatch.delattr(region.Region, "_lower")
        token = torch.tensor([[step]])
        logits = compiled(token, past_key_values=ours).logits
        assert_close(logits, model(token, past_key_values=theirs).logits)
    assert tc.cache_info().compilations == settled


@pytest.mark.parametrize("token", [-1, 128])
def test_a_bad_token_fails_the_call(token):
    compiled, _ = build(torch.nn.Embedding(128, 16))
    with pytest.raises(ValueError, match=r"an index of aten\.embedding is out of range"):
        compiled(torch.tensor([3, token]))
