"""Sliders, clicks, Back and touch, in Chromium."""

import os
import sys
import time
from urllib.parse import parse_qs, urlsplit

import pytest
from playwright.sync_api import expect

from tests.browser import CHROMIUM, chromium, move_slider, numbers, serve, settle, slider
from tests.dashboard.driving import ROOT

pytestmark = pytest.mark.skipif(CHROMIUM is None and not os.environ.get("CI"), reason="Chromium is not on the PATH")

DELAY_THE_SOCKET = """
const Plain = WebSocket;
window.socketDelay = 0;
window.WebSocket = class extends Plain {
    addEventListener(kind, listener, ...more) {
        const late = event => setTimeout(() => listener(event), window.socketDelay);
        super.addEventListener(kind, kind === 'message' ? late : listener, ...more);
    }
};
"""


@pytest.fixture(scope="module")
def url():
    with serve([sys.executable, "-m", "cv_engine.cli", "--no-browser"], ROOT) as server:
        yield server.url


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def open_page(browser, url):
    pages, errors = [], []

    def opened(path, *, script=None, **options):
        pages.append(page := browser.new_page(**{"viewport": {"width": 1280, "height": 720}} | options))
        page.on("pageerror", lambda error: errors.append(error))
        if script:
            page.add_init_script(script)
        page.goto(url + path)
        settle(page)
        return page

    yield opened
    for page in pages:
        page.close()
    assert not errors


def query(page):
    return {key: values[0] for key, values in parse_qs(urlsplit(page.url).query).items()}


def value(page, label):
    return slider(page, label).get_attribute("aria-valuenow")


def click_on_chart(page, name, across, down):
    box = page.get_by_role("img", name=name).bounding_box()
    place = box["x"] + across * box["width"], box["y"] + down * box["height"]
    page.mouse.move(*place, steps=3)
    page.wait_for_timeout(200)
    page.mouse.click(*place)
    settle(page)


def test_a_drag_redraws_before_the_release_and_the_url_follows_after_it(open_page):
    page = open_page("/splits")
    box, drawn = slider(page, "Groups N").bounding_box(), page.locator(".cartesianlayer").first.inner_html()
    middle = box["y"] + box["height"] / 2
    page.mouse.move(box["x"] + 0.2 * box["width"], middle)
    page.mouse.down()
    page.mouse.move(box["x"] + 0.5 * box["width"], middle, steps=8)
    n_groups = int(value(page, "Groups N"))
    page.locator(".cv-number strong").get_by_text(str(n_groups * (n_groups - 1) // 2), exact=True).wait_for()
    page.wait_for_function("before => document.querySelector('.cartesianlayer').innerHTML !== before", arg=drawn)
    assert n_groups > 10 and query(page) == {}
    page.mouse.up()
    settle(page)
    assert query(page) == {"N": str(n_groups)}


def test_no_move_is_lost_on_a_slow_connection(open_page):
    page = open_page("/splits", script=DELAY_THE_SOCKET)
    page.evaluate("window.socketDelay = 1500")
    slider(page, "Groups N").press("ArrowRight")
    page.wait_for_timeout(600)
    slider(page, "Test groups k").press("ArrowRight")
    seen, until = set(), time.monotonic() + 30
    while query(page) != {"N": "7", "k": "3"} and time.monotonic() < until:
        seen.add(value(page, "Test groups k"))
        page.wait_for_timeout(30)
    settle(page)
    assert seen == {"3"} and query(page) == {"N": "7", "k": "3"} and numbers(page)["Splits"] == "35"


def test_k_stays_below_n_and_comes_back(open_page):
    page = open_page("/splits?N=4&k=3")
    move_slider(page, "Groups N", "ArrowLeft")
    assert value(page, "Test groups k") == "2"
    move_slider(page, "Groups N")
    assert value(page, "Test groups k") == "3"


def test_back_retraces_sliders_tabs_and_pages(open_page):
    page, visited = open_page("/paths"), []

    def view():
        tabs = page.get_by_role("tab", selected=True).all_inner_texts()
        return page.url, tabs, numbers(page)

    for step in (
        lambda: slider(page, "Groups N").press("ArrowRight"),
        lambda: page.get_by_role("tab", name="Drawdowns").click(),
        lambda: page.get_by_role("link", name="Splits", exact=True).click(),
        lambda: slider(page, "Test groups k").press("ArrowRight"),
    ):
        visited.append(view())
        step()
        settle(page)
    assert query(page) == {"N": "7", "view": "Drawdowns", "k": "3"}
    for earlier in reversed(visited):
        page.go_back()
        settle(page)
        assert view() == earlier


def test_clicking_a_split_opens_its_close_up(open_page):
    page = open_page("/splits")
    click_on_chart(page, "Timeline of the splits", 0.5, 0.6)
    assert page.get_by_text(f"Split {query(page)['split']}, row by row").is_visible()


def test_one_click_applies_a_recommendation_or_a_cell_of_the_map(open_page):
    page = open_page("/trade-offs?S=6", viewport={"width": 1280, "height": 1600})
    page.get_by_role("button", name="Use 16 blocks").click()
    settle(page)
    assert value(page, "Blocks S") == query(page)["S"] == "16"
    click_on_chart(page, "Map over N and k", 0.7, 0.65)
    assert int(value(page, "Groups N")) > 15 and query(page)["k"] == value(page, "Test groups k") != "2"


def test_a_swipe_over_a_chart_scrolls_the_page(open_page):
    page = open_page("/paths", viewport={"width": 390, "height": 844}, has_touch=True, is_mobile=True)
    chart = page.locator(".cv-plot").first
    box, ticks = chart.bounding_box(), chart.locator(".xtick").all_text_contents()
    assert box["y"] + box["height"] <= 844
    touch = page.context.new_cdp_session(page)
    for step in range(11):
        finger = {"x": 200, "y": box["y"] + 250 - 20 * step}
        touch.send("Input.dispatchTouchEvent", {"type": "touchMove" if step else "touchStart", "touchPoints": [finger]})
        page.wait_for_timeout(20)
    touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    settle(page)
    assert chart.bounding_box()["y"] < box["y"] - 100
    assert chart.locator(".xtick").all_text_contents() == ticks


def test_the_python_has_a_copy_button(open_page):
    page = open_page("/splits")
    page.get_by_text("Python for this view").click()
    settle(page)
    page.get_by_test_id("stCode").hover()
    expect(page.get_by_test_id("stCode").get_by_role("button", name="Copy")).to_be_visible(timeout=30_000)
