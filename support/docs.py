"""The examples of a page."""

import re
from collections.abc import Iterator

from .paths import ROOT


def code_blocks(page: str, start: str = "", stop: str = "") -> Iterator[tuple[str, str, int]]:
    """Each block's language and text, and the lines before it, from one heading to another."""
    text = (ROOT / page).read_text()
    first = text.index(f"# {start}\n") if start else 0
    last = text.index(f"# {stop}\n", first) if stop else len(text)
    pattern = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
    for block in pattern.finditer(text, first, last):
        yield block[1], block[2], text.count("\n", 0, block.start(2))


def run_examples(page: str, start: str = "", stop: str = "") -> None:
    """Runs the Python blocks in order and in one namespace. An error names the page's line."""
    names = {"__name__": "example"}
    blocks = [block for block in code_blocks(page, start, stop) if block[0] == "python"]
    assert blocks, f"{page} has no examples"
    for _, code, lines_before in blocks:
        exec(compile("\n" * lines_before + code, ROOT / page, "exec"), names)
