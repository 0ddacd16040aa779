"""The manual's commands run and print what it quotes, and its links lead somewhere."""

import os
import re
import subprocess

import pytest

from support.docs import code_blocks
from support.paths import BUILD, ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/**/*.md"))]


def run_commands(page, folder):
    env = {**os.environ, "PATH": f"{BUILD / 'bin'}{os.pathsep}{os.environ['PATH']}"}
    output = ""
    for language, block, _ in code_blocks(page):
        if language == "sh":
            command = ["bash", "-eo", "pipefail", "-c", block]
            output = subprocess.check_output(command, cwd=folder, env=env, text=True)
        elif language == "text":
            assert [line for line in block.splitlines() if line not in output] == []
    return output


def program_of(page):
    (program,) = (block for language, block, _ in code_blocks(page) if language == "mlir")
    return program


def test_getting_started(tmp_path):
    assert program_of("docs/getting-started.md") in (ROOT / "examples/matmul.mlir").read_text()
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    run_commands("docs/getting-started.md", tmp_path)
    assert ".entry" in (tmp_path / "small.ptx").read_text()


def test_writing_tile_ir(tmp_path):
    (tmp_path / "gemm.mlir").write_text(program_of("docs/tile-ir.md"))
    output = run_commands("docs/tile-ir.md", tmp_path)
    assert "by tma" in output and "by async" in output


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"
