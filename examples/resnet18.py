"""Classifies a picture with ResNet-18 in f16, as one program of TC's.

    python examples/resnet18.py [picture]

It needs PyTorch and timm, and fetches the weights from Hugging Face. The default picture is
scikit-image's cup of espresso, by Rachel Michetti (CC0). Without a GPU the kernels run on the
emulator. The status is 1 if PyTorch alone gives another class.
"""

import argparse
import sys
from typing import Any

import timm
import torch
from PIL import Image
from tc_mlir.torch import Report

NAME = "timm/resnet18.a1_in1k"
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def place(thing: Any) -> Any:
    # With the channels last, as the kernels have them, nothing is transposed.
    return thing.to(DEVICE, torch.float16, memory_format=torch.channels_last)


def load() -> Any:
    return place(timm.create_model(f"hf_hub:{NAME}", pretrained=True).eval())


def espresso() -> Image.Image:
    from skimage import data  # Only the default picture needs it.

    return Image.fromarray(data.coffee())


def compare(model: Any, picture: Image.Image) -> tuple[torch.Tensor, torch.Tensor, Report]:
    """Our logits, PyTorch's, and what TC took."""
    prepare = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    batch = place(prepare(picture).unsqueeze(0))
    report = Report()
    compiled = torch.compile(model, backend="tc", options={"report": report})
    with torch.no_grad():
        ours, theirs = compiled(batch)[0], model(batch)[0]

    print(report)
    classes = timm.data.ImageNetInfo()
    for name, logits in (("TC", ours), ("PyTorch", theirs)):
        chance, index = logits.float().softmax(0).max(0)
        print(f"{name:<8}{classes.index_to_description(int(index))}, {chance:.1%}")
    print(f"The logits differ by at most {(ours - theirs).abs().max():.3f}.")
    return ours, theirs, report


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Runs ResNet-18 through TC.")
    parser.add_argument("picture", nargs="?")
    path = parser.parse_args().picture
    try:
        picture, model = Image.open(path).convert("RGB") if path else espresso(), load()
    except OSError as error:
        sys.exit(f"error: cannot load the picture or {NAME}: {error}")
    ours, theirs, _ = compare(model, picture)
    sys.exit(int(ours.argmax() != theirs.argmax()))
