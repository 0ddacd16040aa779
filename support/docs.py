"""The Python examples of a page."""

import re

from .paths import ROOT


def run_examples(page: str) -> None:
    """Runs them in order and in one namespace. An error names the page's line."""
    text, names = (ROOT / page).read_text(), {"__name__": "example"}
    blocks = list(re.finditer(r"^```python\n(.*?)^```", text, re.MULTILINE | re.DOTALL))
    assert blocks, f"{page} has no examples"
    for block in blocks:
        before = "\n" * text.count("\n", 0, block.start(1))
        exec(compile(before + block[1], ROOT / page, "exec"), names)
