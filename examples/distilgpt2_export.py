"""Exports a layer of DistilGPT2 with torch-mlir, in f16 and with its weights, and runs it in TC.

    python examples/distilgpt2_export.py [layer.mlir]

It needs PyTorch, transformers and torch-mlir, and fetches the weights from Hugging Face. Without
a GPU the kernels run on the emulator. The status is 1 if the result is not PyTorch's.
"""

import argparse
import copy
import sys
from pathlib import Path
from typing import Any

import tc_mlir as tc
import torch
from torch_mlir import fx
from transformers import AutoModel, AutoTokenizer

NAME = "distilbert/distilgpt2"
PROMPT = "She was elected president of the United States in a vote that surprised almost no one"
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


class Layer(torch.nn.Module):  # type: ignore[misc]
    """A transformer block under a causal mask, as a function of one tensor."""

    def __init__(self, block: Any, length: int) -> None:
        super().__init__()
        self.block = block
        self.register_buffer("mask", torch.full((1, 1, length, length), -torch.inf).triu(1).half())

    def forward(self, hidden: torch.Tensor) -> torch.Tensor:
        return self.block(hidden, attention_mask=self.mask)


def load() -> tuple[Layer, torch.Tensor]:
    """The first layer, and the prompt's embeddings."""
    model = AutoModel.from_pretrained(NAME, dtype=torch.float16, attn_implementation="eager")
    model.eval().requires_grad_(False)
    tokens = AutoTokenizer.from_pretrained(NAME)(PROMPT, return_tensors="pt").input_ids
    hidden = model.wte(tokens) + model.wpe(torch.arange(tokens.shape[1]))
    return Layer(model.h[0], tokens.shape[1]), hidden


def export(layer: Layer, hidden: torch.Tensor, path: Path) -> None:
    """The weights become `dense_resource` constants at the end of the file."""
    path.write_text(str(fx.export_and_import(layer, hidden, output_type="linalg-on-tensors")))


def compare(layer: Layer, hidden: torch.Tensor, path: Path) -> tuple[float, float]:
    """The RMS errors of TC and of PyTorch in f16, relative to PyTorch's result in f64."""
    exact = copy.deepcopy(layer).double()(hidden.double())
    results = tc.compile(path)(hidden.to(DEVICE)).cpu(), layer(hidden)
    ours, theirs = (float((result - exact).norm() / exact.norm()) for result in results)
    return ours, theirs


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Exports a layer of DistilGPT2, and runs it.")
    parser.add_argument("path", nargs="?", type=Path, default=Path("layer.mlir"))
    path = parser.parse_args().path
    try:
        layer, hidden = load()
        export(layer, hidden, path)
    except OSError as error:
        sys.exit(f"error: cannot export {NAME}: {error}")
    ours, theirs = compare(layer, hidden, path)
    print(f"Wrote {path}. The relative error is {ours:.1e} in TC, and {theirs:.1e} in PyTorch.")
    sys.exit(int(not ours <= 2 * theirs))
