"""Generates text with SmolLM2-135M. Each step, with its KV cache, is one program of TC's.

    python examples/smollm2.py ["a question"] [--tokens N]

It needs PyTorch and transformers, and fetches the weights from Hugging Face. Without a GPU the
kernels run on the emulator. The status is 1 if PyTorch alone generates other tokens.
"""

import argparse
import sys
from typing import Any

import torch
from tc_mlir.torch import Report
from transformers import AutoModelForCausalLM, AutoTokenizer, StaticCache

NAME = "HuggingFaceTB/SmolLM2-135M-Instruct"
QUESTION = "What is the capital of France?"
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def load() -> tuple[Any, Any]:
    model = AutoModelForCausalLM.from_pretrained(NAME, dtype=torch.float16)
    return model.eval().to(DEVICE), AutoTokenizer.from_pretrained(NAME)


def generate(model: Any, forward: Any, prompt: torch.Tensor, count: int) -> list[int]:
    """Takes the likeliest token at each step. The cache keeps its shape, so steps compile once."""
    config, tokens = model.config, []
    cache = StaticCache(config, max_cache_len=prompt.shape[1] + count)
    cache.early_initialization(1, config.num_key_value_heads, config.head_dim, model.dtype, DEVICE)
    with torch.no_grad():
        for _ in range(count):
            prompt = forward(prompt, past_key_values=cache, logits_to_keep=1).logits.argmax(-1)
            tokens.append(int(prompt))
            if tokens[-1] == config.eos_token_id:
                break
    return tokens


def compare(model: Any, tokenizer: Any, question: str, count: int) -> tuple[Any, Any, Report]:
    """Our tokens, PyTorch's, and what TC took."""
    chat = [{"role": "user", "content": question}]
    text = tokenizer.apply_chat_template(chat, tokenize=False, add_generation_prompt=True)
    prompt, report = tokenizer(text, return_tensors="pt").input_ids.to(DEVICE), Report()
    compiled = torch.compile(model, backend="tc", dynamic=False, options={"report": report})
    ours, theirs = (generate(model, forward, prompt, count) for forward in (compiled, model))
    for name, tokens in (("TC", ours), ("PyTorch", theirs)):
        print(f"{name:<8}{tokenizer.decode(tokens, skip_special_tokens=True)}")
    return ours, theirs, report


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Runs SmolLM2 through TC.")
    parser.add_argument("question", nargs="?", default=QUESTION)
    parser.add_argument("--tokens", type=int, default=8, metavar="N", help="(%(default)s)")
    options = parser.parse_args()
    if options.tokens < 1:
        parser.error("--tokens must be 1 or more")
    try:
        model, tokenizer = load()
    except OSError as error:
        sys.exit(f"error: cannot load {NAME}: {error}")
    ours, theirs, _ = compare(model, tokenizer, options.question, options.tokens)
    sys.exit(int(ours != theirs))
