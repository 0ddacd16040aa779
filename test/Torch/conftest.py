"""Tests with PyTorch, which has an environment of its own. Its tensors are on the CPU."""

import pytest
import torch


@pytest.fixture(autouse=True)
def start_afresh():
    torch.manual_seed(0)
    torch.compiler.reset()
