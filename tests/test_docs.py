"""The Python in the README and the docs runs: each file's blocks in order, in one namespace."""

import re
import textwrap
from pathlib import Path

import pytest

import cv_engine

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^ *```python\n(.*?)^ *```", re.MULTILINE | re.DOTALL)
PAGES = [
    page for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))) if BLOCK.search(page.read_text("utf-8"))
]


def python_blocks(page):
    """Blank lines in front of each make a traceback point at the page's own line."""
    text = page.read_text("utf-8")
    return ["\n" * text.count("\n", 0, block.start(1)) + textwrap.dedent(block[1]) for block in BLOCK.finditer(text)]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_python_blocks_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__main__"}
    for source in python_blocks(page):
        exec(compile(source, page, "exec"), namespace)
    assert namespace.keys() > {"__name__", "__builtins__"}


def test_every_public_name_is_in_the_reference():
    text = " ".join(page.read_text("utf-8") for page in ROOT.glob("docs/*.md"))
    assert [name for name in cv_engine.__all__ if not re.search(rf"`{name}\b", text)] == []
