"""mode="max-autotune", with the stand-in for the driver."""

import pytest
import torch
from torch import nn
from torch.testing import assert_close

from support.paths import BUILD
from support.torch_compile import start_python


def test_both_passes_are_tuned_once(tmp_path):
    process = start_python(
        __file__,
        TC_DEVICE="cuda",
        TC_TUNING_DIR=str(tmp_path),
        LD_LIBRARY_PATH=str(BUILD / "test/mock"),
        CUDA_VISIBLE_DEVICES="",
        MOCK_TIMES="30 10 20 40",
        TC_PTXAS="",
    )
    assert process.communicate()[0].split() == ["1", "3", "3", "3"]


def test_the_emulator_cannot_tune():
    with pytest.raises(RuntimeError, match="tuning needs a GPU"):
        torch.compile(torch.mm, backend="tc", mode="max-autotune")(*torch.ones(2, 8, 8))


if __name__ == "__main__":
    import os
    from pathlib import Path

    def count_records():
        print(sum(path.is_file() for path in Path(os.environ["TC_TUNING_DIR"]).rglob("*")))

    # The tuner must run on the call's own tokens, since others could be out of range.
    model = nn.Sequential(nn.Embedding(10, 64), nn.LayerNorm(64), nn.Linear(64, 128))
    compiled, tokens = (
        torch.compile(model, backend="tc", mode="max-autotune"),
        torch.arange(32) % 10,
    )
    for _ in range(2):
        result = compiled(tokens)
        assert_close(result, model(tokens))
        count_records()
        result.square().sum().backward()
        count_records()
