"""The examples in the docs."""

from Support.docs import run_examples


def test_examples():
    run_examples("docs/pytorch.md")
