"""Small configurations of well-known models, with random weights. They need PyTorch."""

from collections.abc import Callable
from typing import Any

import torch
import transformers
from torch import nn
from torch.nn import functional

Case = tuple[Any, dict[str, Any]]
"""A model and the keywords of a call."""


def _tokens(batch: int = 2, length: int = 12) -> Any:
    return torch.randint(100, (batch, length))


def _images(side: int = 32) -> Any:
    return torch.randn(2, 3, side, side)


def llama_model(layers: int = 2, hidden: int = 64, **options: Any) -> Any:
    config = transformers.LlamaConfig(
        vocab_size=128,
        hidden_size=hidden,
        intermediate_size=2 * hidden,
        num_hidden_layers=layers,
        num_attention_heads=4,
        num_key_value_heads=2,
        **options,
    )
    return transformers.LlamaForCausalLM(config)


def llama() -> Case:
    return llama_model(), {"input_ids": _tokens(), "use_cache": False}


def gpt2_model(layers: int = 2) -> Any:
    dropouts = dict.fromkeys(("resid_pdrop", "embd_pdrop", "attn_pdrop"), 0.0)
    sizes = {"vocab_size": 128, "n_positions": 32, "n_embd": 64, "n_layer": layers, "n_head": 4}
    config = transformers.GPT2Config(**sizes, **dropouts, bos_token_id=0, eos_token_id=0)
    return transformers.GPT2LMHeadModel(config)


def gpt2() -> Case:
    return gpt2_model(), {"input_ids": _tokens(), "use_cache": False}


_ENCODER = {
    "hidden_size": 64,
    "intermediate_size": 128,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
}


def bert() -> Case:
    model = transformers.BertModel(transformers.BertConfig(vocab_size=128, **_ENCODER))
    mask = (torch.arange(12) < torch.tensor([[12], [7]])).long()
    return model, {"input_ids": _tokens(), "attention_mask": mask}


def vit() -> Case:
    config = transformers.ViTConfig(image_size=32, patch_size=8, **_ENCODER)
    return transformers.ViTForImageClassification(config), {"pixel_values": _images()}


def whisper() -> Case:
    sizes = {"layers": 1, "attention_heads": 4, "ffn_dim": 128}
    config = transformers.WhisperConfig(
        vocab_size=128,
        num_mel_bins=16,
        d_model=64,
        max_source_positions=20,
        **{f"{side}_{name}": n for side in ("encoder", "decoder") for name, n in sizes.items()},
        **{f"{name}_token_id": 0 for name in ("pad", "bos", "eos", "decoder_start")},
    )
    call = {"input_features": torch.randn(2, 16, 40), "decoder_input_ids": _tokens(2, 5)}
    return transformers.WhisperForConditionalGeneration(config), call | {"use_cache": False}


def resnet() -> Case:
    config = transformers.ResNetConfig(embedding_size=16, hidden_sizes=[32, 64], depths=[1, 1])
    model = transformers.ResNetForImageClassification(config).to(memory_format=torch.channels_last)
    return model, {"pixel_values": _images().contiguous(memory_format=torch.channels_last)}


def mobilenet_v3() -> Case:
    from torchvision.models.mobilenetv3 import InvertedResidualConfig, MobileNetV3

    # Channels in, filter, expanded channels, channels out, squeeze-excite, activation, stride.
    blocks = [(16, 3, 16, 16, False, "RE", 1), (16, 5, 48, 24, True, "HS", 2)]
    settings = [InvertedResidualConfig(*block, dilation=1, width_mult=1) for block in blocks]
    return MobileNetV3(settings, last_channel=32, num_classes=10), {"x": _images()}


def convnext() -> Case:
    sizes = {"num_stages": 2, "hidden_sizes": [16, 32], "depths": [1, 1]}
    config = transformers.ConvNextConfig(**sizes, layer_scale_init_value=0.5)
    return transformers.ConvNextForImageClassification(config), {"pixel_values": _images()}


class _UNetBlock(nn.Module):  # type: ignore[misc]
    """One level of a diffusion model's: down, a time embedding, up, and a skip connection."""

    def __init__(self) -> None:
        super().__init__()

        def layer(inputs: int, outputs: int) -> Any:
            convolution = nn.Conv2d(inputs, outputs, 3, padding=1)
            return nn.Sequential(convolution, nn.GroupNorm(4, outputs), nn.SiLU())

        self.first, self.middle, self.last = layer(3, 16), layer(16, 16), layer(64, 16)
        self.time, self.up = nn.Linear(8, 16), nn.ConvTranspose2d(16, 16, 2, stride=2)

    def forward(self, x: Any, time: Any) -> Any:
        skip = self.first(x)
        low = self.middle(functional.max_pool2d(skip, 2) + self.time(time)[:, :, None, None])
        ups = [functional.interpolate(low, scale_factor=2, mode=m) for m in ("nearest", "bilinear")]
        return self.last(torch.cat([skip, self.up(low), *ups], 1))


def unet_block() -> Case:
    return _UNetBlock(), {"x": _images(16), "time": torch.randn(2, 8)}


class _FourierOperator(nn.Module):  # type: ignore[misc]
    """It mixes the channels of the lowest frequencies, as in Li et al. (2021)."""

    def __init__(self, width: int = 8, modes: int = 4) -> None:
        super().__init__()
        self.lift, self.bypass = nn.Linear(3, width), nn.Conv2d(width, width, 1)
        shape = (2, width, width, modes, modes)
        self.weights = nn.Parameter(torch.randn(shape, dtype=torch.cfloat) / width)
        self.modes = modes

    def forward(self, x: Any) -> Any:
        x = self.lift(x.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)
        spectrum, modes = torch.fft.rfft2(x), self.modes
        mixed = torch.zeros_like(spectrum)
        for side, rows in enumerate((slice(modes), slice(-modes, None))):
            corner = spectrum[:, :, rows, :modes]
            mixed[:, :, rows, :modes] = torch.einsum("bixy,ioxy->boxy", corner, self.weights[side])
        return functional.gelu(torch.fft.irfft2(mixed, s=x.shape[-2:]) + self.bypass(x))


def fourier_operator() -> Case:
    return _FourierOperator(), {"x": _images(16)}


MODELS: list[Callable[[], Case]] = [
    *(llama, gpt2, bert, vit, whisper),
    *(resnet, mobilenet_v3, convnext, unet_block, fourier_operator),
]
