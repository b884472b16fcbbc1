"""The import rules of docs/architecture.md, read from its own table."""

import ast
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
ROW = re.compile(r"^\| (\d) \| (.+?) \|.*\| (.*?) ?\|$", re.MULTILINE)
SOURCES = [ROOT / "app.py", *sorted(ROOT.glob("cv_engine/**/*.py")), *sorted(ROOT.glob("pages/**/*.py"))]
HEAVY = {"streamlit", "starlette", "plotly", "jinja2"}
MOST_MODULES = 13


def layers():
    """Each layer's modules, and the heavy libraries that it may import."""
    rows = ROW.findall((ROOT / "docs" / "architecture.md").read_text("utf-8"))
    return [
        (int(level), name.removesuffix(".py").strip("/").replace("/", "."), set(re.findall(r"\w+", libraries.lower())))
        for level, names, libraries in rows
        for name in re.findall(r"`(.+?)`", names)
    ]


def layer_of(module):
    """The most specific entry wins."""
    full = [(level, name if name in ("pages", "app") else f"cv_engine.{name}", may) for level, name, may in layers()]
    matches = [entry for entry in full if f"{module}.".startswith(f"{entry[1]}.")]
    return max(matches, key=lambda entry: len(entry[1]), default=None)


def imports(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("path", [path for path in SOURCES if path != ROOT / "cv_engine" / "__init__.py"], ids=str)
def test_a_module_imports_nothing_from_a_later_layer(path):
    level, _, may_import = layer_of(".".join(path.relative_to(ROOT).with_suffix("").parts))
    for name in imports(path):
        assert name.split(".")[0] not in HEAVY - may_import, name
        assert (layer_of(name) or [0])[0] <= level, name


def test_importing_the_library_loads_no_heavy_library_and_starts_no_thread():
    code = "import sys, threading, cv_engine; print(threading.active_count(), *sys.modules)"
    n_threads, *loaded = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).split()
    assert n_threads == "1" and not {*HEAVY, "sklearn", "pages"} & set(loaded)


def test_a_worker_process_needs_no_streamlit():
    code = "import sys, pages.server.workers; print(*sys.modules)"
    assert "streamlit" not in subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).split()


def test_no_folder_is_crowded():
    sizes = Counter(path.parent for path in SOURCES if path.name != "__init__.py")
    assert [folder for folder, size in sizes.items() if size > MOST_MODULES] == []
