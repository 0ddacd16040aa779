"""Markdown tables, and the blocks of the docs that hold generated ones."""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

REFERENCE = Path(__file__).resolve().parents[1] / "docs" / "reference"


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [f"| {' | '.join(map(str, row))} |" for row in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


def stress(text: str, is_miss: bool) -> str:
    return f"**{text}**" if is_miss else text


def fill(page: Path, block: str, content: str) -> None:
    """Replaces what stands between `<!-- block -->` and `<!-- end -->`."""
    start, end = f"<!-- {block} -->", "<!-- end -->"
    filled = f"{start}\n\n{content}\n\n{end}"
    pattern = f"{re.escape(start)}.*?{end}"
    text, found = re.subn(pattern, lambda _: filled, page.read_text(), flags=re.S)
    if found != 1:
        raise ValueError(f"{page} must have one block named '{block}', not {found}")
    draft = page.with_suffix(".draft")
    draft.write_text(text)
    os.replace(draft, page)
