"""The models suite in plain torch.nn, with random weights."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from .models import Llama, Model, ResNet, ViT


def split_heads(x: Tensor, size: int) -> Tensor:
    return x.unflatten(-1, (-1, size)).transpose(1, 2)


def join_heads(x: Tensor) -> Tensor:
    return x.transpose(1, 2).flatten(2)


def rotate(x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    first, second = x.chunk(2, -1)
    return (x * cos + torch.cat((-second, first), -1) * sin).to(x.dtype)


class LlamaLayer(nn.Module):  # type: ignore[misc]
    def __init__(self, sizes: Llama, model: Model) -> None:
        super().__init__()
        self.task, self.depth, hidden = model.task, sizes.hidden // sizes.heads, sizes.hidden
        self.norm1, self.norm2 = (nn.RMSNorm(hidden, 1e-5) for _ in range(2))
        self.q, self.out = (nn.Linear(hidden, hidden, False) for _ in range(2))
        self.k, self.v = (nn.Linear(hidden, sizes.kv_heads * self.depth, False) for _ in range(2))
        self.gate, self.up = (nn.Linear(hidden, sizes.inner, False) for _ in range(2))
        self.down = nn.Linear(sizes.inner, hidden, False)
        for name in () if model.is_training else ("keys", "values"):
            cache = torch.randn(model.batch, sizes.kv_heads, sizes.context, self.depth)
            self.register_buffer(name, cache)

    def forward(self, x: Tensor, places: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
        normed, mask = self.norm1(x), None
        q, k, v = (split_heads(each(normed), self.depth) for each in (self.q, self.k, self.v))
        q, k = rotate(q, cos, sin), rotate(k, cos, sin)
        if self.task == "prefill":
            self.keys[:, :, : len(places)] = k
            self.values[:, :, : len(places)] = v
        elif self.task == "decode":
            k, v = self.keys.index_copy_(2, places, k), self.values.index_copy_(2, places, v)
            mask = torch.arange(k.shape[2], device=k.device) <= places[:, None]
        mixed = functional.scaled_dot_product_attention(
            q, k, v, mask, is_causal=mask is None, enable_gqa=True
        )
        x = x + self.out(join_heads(mixed))
        normed = self.norm2(x)
        return x + self.down(functional.silu(self.gate(normed)) * self.up(normed))


class LlamaNetwork(nn.Module):  # type: ignore[misc]
    """Outside training it gives only the last token's logits."""

    def __init__(self, sizes: Llama, model: Model) -> None:
        super().__init__()
        self.embedding = nn.Embedding(sizes.vocabulary, sizes.hidden)
        nn.init.normal_(self.embedding.weight, std=0.02)
        self.layers = nn.ModuleList(LlamaLayer(sizes, model) for _ in range(sizes.layers))
        self.norm = nn.RMSNorm(sizes.hidden, 1e-5)
        self.head = nn.Linear(sizes.hidden, sizes.vocabulary, False)
        self.head.weight = self.embedding.weight
        depth = sizes.hidden // sizes.heads
        rates = 500_000 ** (torch.arange(0, depth, 2) / -depth)
        angles = torch.outer(torch.arange(sizes.context), rates).repeat(1, 2)
        self.register_buffer("cos", angles.cos())
        self.register_buffer("sin", angles.sin())

    def forward(self, tokens: Tensor, places: Tensor) -> Tensor:
        x, cos, sin = self.embedding(tokens), self.cos[places], self.sin[places]
        for layer in self.layers:
            x = layer(x, places, cos, sin)
        return self.head(self.norm(x if self.training else x[:, -1]))


def convolve(inputs: int, outputs: int, side: int, stride: int = 1, gain: float = 1) -> Any:
    conv, norm = (
        nn.Conv2d(inputs, outputs, side, stride, side // 2, bias=False),
        nn.BatchNorm2d(outputs),
    )
    nn.init.kaiming_normal_(conv.weight)
    nn.init.constant_(norm.weight, gain)
    return nn.Sequential(conv, norm)


class Bottleneck(nn.Module):  # type: ignore[misc]
    def __init__(self, inputs: int, width: int, stride: int) -> None:
        super().__init__()
        # With a gain of 1, fifty random layers amplify rounding errors until no check can judge.
        self.branch = nn.Sequential(
            *(convolve(inputs, width, 1), nn.ReLU()),
            *(convolve(width, width, 3, stride), nn.ReLU()),
            convolve(width, 4 * width, 1, gain=0.1),
        )
        is_alike = inputs == 4 * width and stride == 1
        self.shortcut = nn.Identity() if is_alike else convolve(inputs, 4 * width, 1, stride)

    def forward(self, x: Tensor) -> Tensor:
        return functional.relu(self.branch(x) + self.shortcut(x))


def make_resnet(sizes: ResNet) -> Any:
    layers, channels = (
        [convolve(3, sizes.width, 7, 2), nn.ReLU(), nn.MaxPool2d(3, 2, 1)],
        sizes.width,
    )
    for stage, blocks in enumerate(sizes.stages):
        for block in range(blocks):
            layers.append(
                Bottleneck(channels, sizes.width << stage, 2 if stage and not block else 1)
            )
            channels = 4 * sizes.width << stage
    head = nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(channels, sizes.classes)
    return nn.Sequential(*layers, *head)


class EncoderLayer(nn.Module):  # type: ignore[misc]
    def __init__(self, hidden: int, heads: int) -> None:
        super().__init__()
        self.depth, self.out = hidden // heads, nn.Linear(hidden, hidden)
        self.qkv = nn.Sequential(nn.LayerNorm(hidden), nn.Linear(hidden, 3 * hidden))
        up, down = nn.Linear(hidden, 4 * hidden), nn.Linear(4 * hidden, hidden)
        self.mlp = nn.Sequential(nn.LayerNorm(hidden), up, nn.GELU(), down)

    def forward(self, x: Tensor) -> Tensor:
        q, k, v = split_heads(self.qkv(x), self.depth).chunk(3, 1)
        x = x + self.out(join_heads(functional.scaled_dot_product_attention(q, k, v)))
        return x + self.mlp(x)


class ViTNetwork(nn.Module):  # type: ignore[misc]
    def __init__(self, sizes: ViT) -> None:
        super().__init__()
        hidden, tokens = sizes.hidden, 1 + (sizes.side // sizes.patch) ** 2
        self.patches = nn.Conv2d(3, hidden, sizes.patch, sizes.patch)
        self.first = nn.Parameter(0.02 * torch.randn(1, 1, hidden))
        self.places = nn.Parameter(0.02 * torch.randn(tokens, hidden))
        self.layers = nn.Sequential(
            *(EncoderLayer(hidden, sizes.heads) for _ in range(sizes.layers))
        )
        self.head = nn.Sequential(nn.LayerNorm(hidden), nn.Linear(hidden, sizes.classes))

    def forward(self, images: Tensor) -> Tensor:
        x = self.patches(images).flatten(2).transpose(1, 2)
        x = torch.cat((self.first.expand(len(x), -1, -1), x), 1) + self.places
        return self.head(self.layers(x)[:, 0])


class WithLoss(nn.Module):  # type: ignore[misc]
    """Its last argument is the labels."""

    def __init__(self, network: Any) -> None:
        super().__init__()
        self.network = network

    def forward(self, *arguments: Tensor) -> Tensor:
        logits = self.network(*arguments[:-1])
        return functional.cross_entropy(logits.flatten(0, -2), arguments[-1].flatten())


def make_network(model: Model) -> Any:
    """In f32 for training, which runs under autocast, and otherwise in bf16."""
    sizes = model.sizes
    if isinstance(sizes, Llama):
        network = LlamaNetwork(sizes, model)
    else:
        network = make_resnet(sizes) if isinstance(sizes, ResNet) else ViTNetwork(sizes)
        network = network.to(memory_format=torch.channels_last)
    return WithLoss(network) if model.is_training else network.bfloat16().eval()


def make_arguments(model: Model) -> list[Tensor]:
    sizes = model.sizes
    if isinstance(sizes, Llama):
        tokens, labels = (
            torch.randint(sizes.vocabulary, (model.batch, model.tokens)) for _ in range(2)
        )
        # A step of decoding finds its cache nearly full.
        start = sizes.context - 3 if model.task == "decode" else 0
        arguments = [tokens, torch.arange(start, start + model.tokens)]
    else:
        images = torch.randn(model.batch, sizes.side, sizes.side, 3).permute(0, 3, 1, 2)
        labels = torch.randint(sizes.classes, (model.batch,))
        arguments = [images if model.is_training else images.bfloat16()]
    return [*arguments, labels] if model.is_training else arguments
