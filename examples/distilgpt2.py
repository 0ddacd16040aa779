"""Predicts the next token with DistilGPT2 in f16, as one program of TC's.

    python examples/distilgpt2.py ["a prompt"]

It needs PyTorch and transformers, and fetches the weights from Hugging Face. Without a GPU the
kernels run on the emulator. The status is 1 if PyTorch alone predicts another token.
"""

import argparse
import sys
from typing import Any

import torch
from tc_mlir.torch import Report
from transformers import AutoModelForCausalLM, AutoTokenizer

NAME = "distilbert/distilgpt2"
PROMPT = "She was elected president of the United"
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def load() -> tuple[Any, Any]:
    model = AutoModelForCausalLM.from_pretrained(NAME, dtype=torch.float16)
    return model.eval().to(DEVICE), AutoTokenizer.from_pretrained(NAME)


def predict(model: Any, tokens: torch.Tensor) -> torch.Tensor:
    """The logits of the token after the last."""
    with torch.no_grad():
        return model(tokens, use_cache=False, logits_to_keep=1).logits[0, -1]


def compare(model: Any, tokenizer: Any, prompt: str) -> tuple[torch.Tensor, torch.Tensor, Report]:
    """Our logits, PyTorch's, and what TC took."""
    tokens = tokenizer(prompt, return_tensors="pt").input_ids.to(DEVICE)
    if not 0 < tokens.numel() <= model.config.n_positions:
        sys.exit(f"error: the prompt must have 1 to {model.config.n_positions} tokens")
    report = Report()
    compiled = torch.compile(model, backend="tc", options={"report": report})
    ours, theirs = predict(compiled, tokens), predict(model, tokens)

    print(report)
    for name, logits in (("TC", ours), ("PyTorch", theirs)):
        print(f"{name:<8}{prompt}[{tokenizer.decode(logits.argmax())}]")
    print(f"The logits differ by at most {(ours - theirs).abs().max():.3f}.")
    return ours, theirs, report


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Runs DistilGPT2 through TC.")
    parser.add_argument("prompt", nargs="?", default=PROMPT)
    prompt = parser.parse_args().prompt
    try:
        model, tokenizer = load()
    except OSError as error:
        sys.exit(f"error: cannot load {NAME}: {error}")
    ours, theirs, _ = compare(model, tokenizer, prompt)
    sys.exit(int(ours.argmax() != theirs.argmax()))
