"""The examples that run models from Hugging Face, on the emulator."""

import re

import pytest
import torch
from torch.testing import assert_close

from examples import distilgpt2, distilgpt2_export, resnet18, smollm2
from support.cuda_arrays import launches
from support.tools import call


def load(example, monkeypatch):
    monkeypatch.setattr(example, "DEVICE", "cpu")
    torch.compiler.reset()
    try:
        return example.load()
    except OSError as error:
        pytest.skip(f"the weights of {example.NAME} cannot be had: {error}")


def check_logits(ours, theirs):
    """To a few units in the last place of the largest."""
    assert ours.dtype == torch.float16 and ours.argmax() == theirs.argmax()
    assert_close(ours, theirs, rtol=0, atol=2**-9 * float(theirs.abs().max()))


def test_distilgpt2(monkeypatch):
    model, tokenizer = load(distilgpt2, monkeypatch)
    before = len(launches())
    ours, theirs, report = distilgpt2.compare(model, tokenizer, distilgpt2.PROMPT)
    check_logits(ours, theirs)
    assert tokenizer.decode(ours.argmax()) == " States"
    # Four in each of six layers and the vocabulary head, with their biases, GELU and residuals.
    assert report.count("addmm", "mm") == (25, 0)
    assert report.count("attention_forward") == (6, 0) and len(report.taken) == 1
    assert not report.left
    assert sum(launch["mma_flops"] > 0 for launch in launches()[before:]) == 31
    # The first of the 13 norms takes in the embeddings. The positions and the mask take four.
    assert len(launches()) - before == 31 + 13 + 4


def test_smollm2(monkeypatch):
    model, tokenizer = load(smollm2, monkeypatch)
    ours, theirs, report = smollm2.compare(model, tokenizer, smollm2.QUESTION, 2)
    assert ours == theirs and tokenizer.decode(ours) == "The capital"
    assert not report.left, report


def test_a_layer_that_torch_mlir_exports(monkeypatch, tmp_path):
    layer, hidden = load(distilgpt2_export, monkeypatch)
    path = tmp_path / "layer.mlir"
    distilgpt2_export.export(layer, hidden, path)
    before = len(launches())
    ours, theirs = distilgpt2_export.compare(layer, hidden, path)
    assert ours <= 2 * theirs < 2**-9

    # The weights of the four linear layers are read once, in f16 and where they were uploaded.
    text = call("tc-compile", path.read_text(), "--chip=sm_90a")
    kernels = {each.partition("(")[0].strip(): each for each in text.split(".entry")[1:]}
    heavy = [each for each in launches()[before:] if each["global_bytes_read"] >= 2 * 768 * 768]
    assert len(heavy) == 4
    for launch in heavy:
        assert re.search(r"wgmma\.mma_async\S+f32\.f16\.f16", kernels[launch["kernel"]])
        assert "cp.async.bulk.tensor" in kernels[launch["kernel"]]


def test_resnet18(monkeypatch):
    model = load(resnet18, monkeypatch)
    before = len(launches())
    ours, theirs, report = resnet18.compare(model, resnet18.espresso())
    check_logits(ours, theirs)
    assert ours.argmax() == 967  # ImageNet's espresso.
    assert report.count("convolution") == (20, 0) and len(report.taken) == 1 and not report.left
    assert sum(launch["mma_flops"] > 0 for launch in launches()[before:]) == 21
    # No batch norm has a launch, and the first layer pads in its loader. Two layers pool.
    assert len(launches()) - before == 21 + 2
