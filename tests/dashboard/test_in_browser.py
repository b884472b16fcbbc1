"""The installed wheel, in Chromium."""

import os
import subprocess
import sys
import zipfile

import pytest

import cv_engine as cv
from tests.browser import CHROMIUM, chromium, move_slider, numbers, serve, settle
from tests.dashboard.driving import ROOT, returns_table
from tests.test_docs import python_blocks

pytestmark = pytest.mark.skipif(CHROMIUM is None and not os.environ.get("CI"), reason="Chromium is not on the PATH")
QUESTIONS = {
    "": "Can this backtest be believed?",
    "splits": "Which rows does each split train on?",
    "paths": "How does the strategy do across backtest paths?",
    "overfitting": "Was picking the best backtest just luck?",
    "trade-offs": "How many blocks, and how long?",
    "leakage": "How does noise come to look like skill?",
    "data": "What data is this, and how was it read?",
}


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """A folder with the wheel, and the wheel installed under `site`. Its libraries are this environment's."""
    folder, uv = tmp_path_factory.mktemp("installed"), [sys.executable, "-m", "uv", "--quiet"]
    subprocess.run([*uv, "build", "--wheel", "--python", sys.executable, "--out-dir", folder, ROOT], check=True)
    install = ["pip", "install", "--no-deps", "--python", sys.executable, "--target", folder / "site"]
    subprocess.run([*uv, *install, *folder.glob("*.whl")], check=True)
    return folder


@pytest.fixture
def start(installed, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(installed / "site"))
    return lambda *words: serve([installed / "site" / "bin" / "cv-engine", "--no-browser", *words], cwd=installed)


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def page(browser):
    """Fails if the page asks any other host for anything, or raises an error."""
    page, requested, errors = browser.new_page(viewport={"width": 1366, "height": 768}), [], []
    page.on("request", lambda request: requested.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    yield page
    page.close()
    assert not errors
    assert not [url for url in requested if not url.startswith(("http://127.0.0.1:", "data:", "blob:", "file:"))]


def test_the_python_page_runs_on_the_wheel_without_streamlit(installed, tmp_path):
    blocks = python_blocks(ROOT / "docs" / "python.md")
    check = "import sys, cv_engine; assert 'site' in cv_engine.__file__ and 'streamlit' not in sys.modules"
    environment = os.environ | {"PYTHONPATH": str(installed / "site")}
    subprocess.run([sys.executable, "-c", "\n".join([*blocks, check])], cwd=tmp_path, env=environment, check=True)
    assert "Did it beat" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_the_wheel_has_one_top_level_name(installed):
    names = {name.split("/")[0] for name in zipfile.ZipFile(next(installed.glob("*.whl"))).namelist()}
    assert {name for name in names if not name.endswith(".dist-info")} == {"cv_engine"}


@pytest.mark.parametrize("path", QUESTIONS)
def test_a_cold_deep_link_opens_its_page_with_the_chart_on_the_first_screen(start, page, path):
    with start() as server:
        page.goto(f"{server.url}/{path}")
        settle(page)
        assert page.get_by_role("heading", level=1).inner_text() == QUESTIONS[path]
        assert page.get_by_role("link", name="Trade-offs").is_visible()
        box = page.locator(".cv-plot").first.bounding_box()
        assert box["y"] + box["height"] <= 768
        if label := {
            "splits": "Groups N",
            "paths": "Groups N",
            "overfitting": "Blocks S",
            "trade-offs": "Blocks S",
        }.get(path):
            before = page.locator(".cartesianlayer").first.inner_html()
            move_slider(page, label)
            assert page.locator(".cartesianlayer").first.inner_html() != before
            assert page.url.endswith(("?N=7", "?S=18"))


def test_settings_follow_between_pages_and_through_a_reload(start, page):
    with start() as server:
        page.goto(f"{server.url}/splits?N=8")
        settle(page)
        move_slider(page, "Test groups k")
        page.get_by_role("link", name="Paths", exact=True).click()
        settle(page)
        page.reload()
        settle(page)
        assert numbers(page)["Paths"] == "21"


def test_upload_read_the_pbo_and_download_the_report(start, page, tmp_path):
    table = returns_table().rename(columns={"v0": "<b>x</b></script>"})
    table.to_csv(tmp_path / "variants.csv")
    pbo = f"{cv.cscv(table).pbo:.2f}"
    with start() as server:
        page.goto(f"{server.url}/data")
        settle(page)
        page.locator("input[type=file]").set_input_files(tmp_path / "variants.csv")
        page.get_by_text("variants.csv: 400 periods").wait_for()
        page.get_by_role("link", name="Overfitting").click()
        settle(page)
        assert numbers(page)["PBO"] == pbo
        with page.expect_download() as download:
            page.get_by_role("button", name="Report (HTML)").click()
        download.value.save_as(tmp_path / "report.html")
    page.goto((tmp_path / "report.html").as_uri())
    assert page.get_by_text(f"PBO = {pbo}").is_visible()
    assert page.locator(".js-plotly-plot").count() == page.locator("figure").count()


def test_a_file_on_the_command_line_is_what_the_pages_show(start, page, tmp_path):
    returns_table().to_csv(tmp_path / "variants.csv")
    with start(tmp_path / "variants.csv") as server:
        page.goto(f"{server.url}/paths")
        settle(page)
        assert page.get_by_text("variants.csv: 400 periods").count() == 1


def test_streamlit_run_works_in_a_checkout(page):
    with serve([sys.executable, "-m", "streamlit", "run", "app.py", "--server.port={port}"], cwd=ROOT) as server:
        page.goto(f"{server.url}/splits")
        settle(page)
        assert numbers(page)["Splits"] == "15"
