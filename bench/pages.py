"""Markdown tables, and the blocks of the docs that hold generated ones."""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

DOCS = Path(__file__).resolve().parents[1] / "docs"


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [f"| {' | '.join(map(str, row))} |" for row in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


def stress(text: str, is_miss: bool) -> str:
    return f"**{text}**" if is_miss else text


def fill(page: Path, block: str, content: str) -> None:
    """Replaces what stands between `<!-- block -->` and `<!-- end -->`."""
    pattern = rf"(?<=<!-- {re.escape(block)} -->\n).*?(?=<!-- end -->)"
    text, found = re.subn(pattern, lambda _: f"\n{content}\n\n", page.read_text(), flags=re.S)
    if found != 1:
        raise ValueError(f"{page} must have one block named '{block}', not {found}")
    draft = page.with_suffix(".draft")
    draft.write_text(text)
    os.replace(draft, page)
