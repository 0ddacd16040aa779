"""The examples in the docs."""

import pytest

from support.docs import run_examples
from support.paths import ROOT


@pytest.mark.parametrize(
    ("page", "needs_torch_from"),
    [
        ("README.md", ""),
        ("docs/getting-started.md", "Compare it with PyTorch"),
        ("docs/python.md", "PyTorch"),
    ],
)
def test_examples(page, needs_torch_from, monkeypatch):
    monkeypatch.chdir(ROOT)
    run_examples(page, stop=needs_torch_from)
