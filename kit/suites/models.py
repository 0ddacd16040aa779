"""Whole models under torch.compile. Their layers are in networks.py, which needs PyTorch."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Llama:
    """By default with the sizes of Llama 3.2 1B."""

    layers: int = 16
    hidden: int = 2048
    heads: int = 32
    kv_heads: int = 8
    inner: int = 8192
    vocabulary: int = 128_256
    context: int = 2048


@dataclass(frozen=True)
class ResNet:
    """By default ResNet-50."""

    stages: tuple[int, ...] = (3, 4, 6, 3)
    width: int = 64
    side: int = 224
    classes: int = 1000


@dataclass(frozen=True)
class ViT:
    """By default ViT-B/16."""

    layers: int = 12
    hidden: int = 768
    heads: int = 12
    patch: int = 16
    side: int = 224
    classes: int = 1000


@dataclass(frozen=True)
class Model:
    """Unlike a Problem it has no source, since the backend writes its programs."""

    family: str
    task: str
    """One of "prefill", "decode", "inference" and "training"."""
    sizes: Llama | ResNet | ViT
    batch: int
    tokens: int = 0

    suite = "models"

    @property
    def name(self) -> str:
        return f"{self.family} {self.task}"

    @property
    def is_training(self) -> bool:
        return self.task == "training"

    @property
    def group(self) -> str:
        return "training" if self.is_training else "inference"


def models(tiny: bool) -> list[Model]:
    """Those that compile soonest come first."""
    llama = Llama(1, 32, 2, 1, 48, 72, 24) if tiny else Llama()
    resnet = ResNet((1,), 8, 16, 10) if tiny else ResNet()
    vit = ViT(1, 32, 2, 4, 8, 10) if tiny else ViT()
    images = 4 if tiny else 64
    return [
        Model("Llama", "decode", llama, 1, 1),
        Model("Llama", "prefill", llama, 1, llama.context),
        Model("ViT", "inference", vit, images),
        Model("ResNet", "inference", resnet, images),
        Model("Llama", "training", llama, 2, llama.context // 2),
        Model("ViT", "training", vit, images),
        Model("ResNet", "training", resnet, images),
    ]
