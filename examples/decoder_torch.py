"""The decoder of decoder.py in PyTorch, to compare with."""

import torch
from torch.nn import functional

from examples.decoder import WEIGHTS, Decoder


def random_arguments(model: Decoder) -> list[torch.Tensor]:
    """The arguments of `@decoder`, scaled so that activations stay near 1."""
    arguments = []
    for name, shape in model.shapes.items():
        if name == "ids":
            arguments.append(torch.randint(model.vocabulary, shape, dtype=torch.int32))
            continue
        values = torch.randn(shape)
        if len(shape) == 2:
            values /= shape[1] ** 0.5
        elif len(shape) == 1:
            values = values / 8 + ("gain" in name)
        arguments.append(values.to(torch.float16 if model.dtype == "f16" else torch.bfloat16))
    return arguments


def layer(x: torch.Tensor, heads: int, *weights: torch.Tensor) -> torch.Tensor:
    w = dict(zip(WEIGHTS, weights, strict=True))
    normed = functional.layer_norm(x, x.shape[-1:], w["norm1_gain"], w["norm1_bias"])
    qkv = functional.linear(normed, w["qkv_weight"], w["qkv_bias"])
    q, k, v = qkv.unflatten(-1, (3, heads, -1)).permute(2, 0, 3, 1, 4)
    mixed = functional.scaled_dot_product_attention(q, k, v, is_causal=True)
    x = x + functional.linear(mixed.transpose(1, 2).flatten(2), w["out_weight"], w["out_bias"])
    normed = functional.layer_norm(x, x.shape[-1:], w["norm2_gain"], w["norm2_bias"])
    inner = functional.gelu(functional.linear(normed, w["up_weight"], w["up_bias"]))
    return x + functional.linear(inner, w["down_weight"], w["down_bias"])


def forward(model: Decoder, x: torch.Tensor, *weights: torch.Tensor) -> torch.Tensor:
    """What `@decoder` gives for the same arguments."""
    if model.vocabulary:
        table, gain, bias = weights[0], weights[-2], weights[-1]
        x, weights = functional.embedding(x, table), weights[1:-2]
    for first in range(0, len(weights), len(WEIGHTS)):
        x = layer(x, model.heads, *weights[first : first + len(WEIGHTS)])
    if not model.vocabulary:
        return x
    return functional.linear(functional.layer_norm(x, x.shape[-1:], gain, bias), table)
