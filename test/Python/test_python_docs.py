"""The examples in the docs."""

import pytest

from support.docs import run_examples


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_examples(page):
    run_examples(page)
