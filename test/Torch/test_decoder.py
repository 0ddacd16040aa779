"""The decoder of examples/ against PyTorch."""

import pytest
import torch

from examples.decoder import Decoder
from examples.decoder_torch import forward, random_arguments
from support import tools
from support.docs import run_examples


def widen(tensor):
    return tensor.double() if tensor.is_floating_point() else tensor


@pytest.mark.parametrize(
    ("model", "chip"),
    [
        (Decoder(layers=2, hidden=128, vocabulary=512, batch=2, tokens=48), "sm_90a"),
        (Decoder(layers=1, hidden=96, vocabulary=301, heads=3, tokens=37), "sm_80"),
        # The norms run in the sums of split-K partials.
        (Decoder(layers=2, hidden=768, vocabulary=0, tokens=5), "sm_80"),
        (Decoder(layers=1, hidden=256, vocabulary=0, tokens=136, dtype="bf16"), "sm_90a"),
    ],
    ids=["two layers", "ragged", "split-K", "bf16 layer"],
)
def test_matches_pytorch(model, chip):
    arguments = random_arguments(model)
    run = tools.run(str(model), chip, [widen(tensor).numpy() for tensor in arguments])
    exact = forward(model, *map(widen, arguments))
    ours, theirs = torch.from_numpy(run.results[0]), forward(model, *arguments)

    # PyTorch's own error in the same format sets the scale.
    assert (ours - exact).norm() <= 1.25 * (theirs - exact).norm()
    assert (ours - exact).abs().max() <= 2 * (theirs - exact).abs().max()
    # Without a head, no norm follows to take in a last sum of split-K partials.
    ends = 3 if model.vocabulary else run.launches[-1]["kernel"].count("_sum")
    assert len(run.launches) <= 7 * model.layers + ends


def test_getting_started():
    run_examples("docs/getting-started.md", start="Compare it with PyTorch")
