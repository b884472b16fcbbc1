"""A user's file in Chromium: what it survives, whom it reaches, and that the pages judge it as it is."""

import os
import re

import pytest

import cv_engine as cv
from cv_engine.reading import MAX_BYTES
from tests.browser import CHROMIUM, chromium, numbers, settle
from tests.dashboard.driving import csv, returns_table
from tests.dashboard.serving import dashboard

pytestmark = pytest.mark.skipif(CHROMIUM is None and not os.environ.get("CI"), reason="Chromium is not on the PATH")

VARIANTS = {"variants.csv": csv(returns_table())}
GONE = "no longer here"

# A tab that loses its connection loses its session at once, as it does after a long sleep.
_NO_WAITING = "from pages.server import sessions; sessions.SECONDS_TO_RECONNECT = 0"
# Anything written to a temporary file leaves a mark.
_WATCH_SPOOLING = "import tempfile; tempfile.SpooledTemporaryFile.rollover = lambda file: pathlib.Path({!r}).touch()"
_LIST_SOCKETS = """
    window.sockets = [];
    window.WebSocket = class extends WebSocket { constructor(...given) { super(...given); sockets.push(this); } };
"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("server")
    spooled = folder / "spooled"
    with dashboard(folder, first=f"{_NO_WAITING}\n{_WATCH_SPOOLING.format(str(spooled))}") as running:
        yield running
    assert not spooled.exists()


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def new_page(browser):
    """Gives pages that each have cookies of their own, as different browsers do."""
    contexts = []

    def open_one(url):
        contexts.append(browser.new_context(viewport={"width": 1280, "height": 720}))
        contexts[-1].add_init_script(_LIST_SOCKETS)
        return go(contexts[-1].new_page(), url)

    yield open_one
    for context in contexts:
        context.close()


def go(page, url):
    page.goto(url)
    settle(page)
    return page


def menu(page, name):
    page.get_by_role("link", name=name, exact=True).first.click()
    page.wait_for_url(re.compile(rf"/{'' if name == 'Start' else name.lower()}(\?|$)"))
    settle(page)
    return page


def drop(page, files, then):
    """Drop contents by name, and wait for the text `then`."""
    payloads = [{"name": name, "mimeType": "text/csv", "buffer": content} for name, content in files.items()]
    page.locator("input[type=file]").set_input_files(payloads)
    return wait_for(page, then)


def wait_for(page, text, seconds=60):
    page.get_by_text(text).first.wait_for(timeout=1000 * seconds)
    settle(page)
    return page


def text_of(page):
    return page.get_by_test_id("stMain").inner_text()


def overfitting_with_trials(server, new_page):
    page = drop(new_page(f"{server.url}/data"), VARIANTS, then="400 periods")
    return go(page, page.url.replace("/data?", "/overfitting?trials=500&"))


def test_an_upload_survives_a_reload_and_opens_in_another_tab(server, new_page):
    page = overfitting_with_trials(server, new_page)
    before = text_of(page)
    assert "variants.csv" in before
    assert text_of(go(page, page.url)) == before
    assert text_of(go(page.context.new_page(), page.url)) == before


def test_an_upload_survives_a_dropped_connection(server, new_page):
    page = overfitting_with_trials(server, new_page)
    before = text_of(page)
    page.context.set_offline(True)
    page.evaluate("sockets.at(-1).close()")
    page.wait_for_timeout(1000)
    page.context.set_offline(False)
    page.wait_for_function("sockets.length > 1 && sockets.at(-1).readyState === WebSocket.OPEN")
    settle(page)
    assert text_of(page) == before
    assert "variants.csv" in text_of(menu(page, "Paths"))
    assert "trials=500" in page.url


def test_a_second_browser_gets_no_numbers_until_it_brings_the_same_file(server, new_page):
    first = overfitting_with_trials(server, new_page)
    second = new_page(first.url)
    assert GONE in text_of(second)
    assert not second.locator(".js-plotly-plot").count()
    assert text_of(drop(second, VARIANTS, then="variants.csv: 400 periods")) == text_of(first)


def test_a_role_is_corrected_in_the_table_and_survives_a_reload(server, new_page):
    page = drop(new_page(f"{server.url}/data"), VARIANTS, then="400 periods")
    table = page.get_by_test_id("stDataFrame").first
    table.locator("canvas").first.focus()
    for key in "Control+End", "Home", "ArrowUp", "ArrowRight", "Enter":  # The last role, above the dates' row.
        page.keyboard.press(key, delay=100)
    page.get_by_role("option", name="Benchmark").click()
    page.wait_for_url(re.compile(r"file=\w+\."))
    settle(page)
    assert "“v5”" in text_of(menu(go(page, page.url), "Start"))


def test_the_opened_holdout_survives_a_reload_and_reaches_the_report(server, new_page, tmp_path):
    page = new_page(f"{server.url}/data")
    page.get_by_text("Hold out the last").click()
    settle(page)
    drop(page, VARIANTS, then="No result on these dates").get_by_role("button", name="Open the holdout").click()
    score = wait_for(page, "periods held out").get_by_text("periods held out").inner_text()
    assert score in text_of(go(page, page.url))
    with page.expect_download() as download:
        page.get_by_role("button", name="Report (HTML)").click()
    assert score in download.value.path().read_text(encoding="utf-8")


def test_many_files_dropped_together_are_one_upload(server, new_page):
    table = returns_table(n_columns=30)
    files = {f"{name}.csv": csv(table[name].rename("return")) for name in table}
    page = drop(new_page(f"{server.url}/data"), files, then="29 more files")
    assert f"{cv.cscv(table).pbo:.2f}" in text_of(menu(page, "Overfitting"))


def test_an_upload_near_the_size_limit_is_read_and_one_above_is_refused(server, new_page, tmp_path):
    table, file = returns_table(10_000, 2), tmp_path / "large.csv"
    with file.open("wb") as large:  # Long remarks make it large, but quick to read.
        header, *rows = csv(table).splitlines()
        large.write(header + b",remark\n")
        large.writelines(row.ljust(MAX_BYTES // len(rows) - 100, b"x").replace(b"x", b",", 1) + b"\n" for row in rows)
    assert 0.99 * MAX_BYTES < file.stat().st_size < MAX_BYTES
    page = new_page(f"{server.url}/data")
    assert "up to 600 MB" in text_of(page)
    assert not re.search(r"\d ?GB", page.get_by_test_id("stFileUploader").inner_text())
    page.locator("input[type=file]").set_input_files(file)
    wait_for(page, "large.csv: 10,000 periods", seconds=300)

    os.truncate(file, MAX_BYTES + 1)
    page.locator("input[type=file]").set_input_files(file)
    page.get_by_test_id("stFileUploader").get_by_role("alert").wait_for(state="attached")
    file.unlink()
    assert "large.csv: 10,000 periods" in text_of(page)


def test_one_curve_has_its_own_sharpe_on_every_page_that_shows_one(server, new_page):
    returns = returns_table(1000, 1)["v0"] + 0.0015
    equity = (100_000 * (1 + returns).cumprod()).rename("equity")
    earned = returns.iloc[1:]
    sharpe = f"{earned.mean() / earned.std() * 261**0.5:.2f}"
    page = drop(new_page(server.url), {"account.csv": csv(equity)}, then="Data: account.csv")
    for name in "Start", "Paths", "Overfitting":
        shown = text_of(page if name == "Start" else menu(page, name))
        assert numbers(page)["Sharpe"] == sharpe, name
        assert "An example" not in shown
