"""Tests with PyTorch, which has an environment of its own. Its tensors are on the CPU."""

import os

import pytest
import torch

os.environ["TC_DEVICE"] = "emulator"


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)
