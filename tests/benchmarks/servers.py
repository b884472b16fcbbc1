"""The commands that the benchmarks start, and opening their pages."""

import sys
from contextlib import contextmanager
from pathlib import Path

from tests.browser import HOST, serve

ROOT = Path(__file__).parents[2]
LAUNCHER = [sys.executable, "-m", "cv_engine.cli"]
PAGES = ["/splits", "/paths", "/overfitting", "/trade-offs"]
N_LESSONS = 7
WARM_UP_SECONDS = 5
"""How long a new server is left to start its workers. "Command to first chart" measures the start itself."""

# After a key press on a live slider, only its own charts count.
# Charts are drawn on the main thread, so a task queued from the next frame runs once that frame is painted.
_WATCH_CHARTS = """
window.clock = {};
addEventListener('keydown', event => { window.clock = {pressed: event.timeStamp}; }, true);
new MutationObserver(changes => {
    const near = document.activeElement?.closest('.cv-live') ?? document;
    if (!changes.some(({target}) => target.closest?.('.main-svg') && near.contains(target))) return;
    requestAnimationFrame(() => setTimeout(() => {
        clock.lastPaint = performance.now();
        clock.firstPaint ??= clock.lastPaint;
    }));
}).observe(document, {subtree: true, childList: true, attributes: true});
"""


def dashboard(*arguments):
    return serve([*LAUNCHER, *arguments, "--no-browser"], ROOT)


def bare_page():
    """Started from its own folder, where Streamlit does not find the dashboard's configuration."""
    settings = f"server.address={HOST}", "server.port={port}", "server.headless=true", "browser.gatherUsageStats=false"
    command = [sys.executable, "-m", "streamlit", "run", "bare_page.py", *(f"--{setting}" for setting in settings)]
    return serve(command, Path(__file__).parent)


@contextmanager
def watched_page(browser):
    """A tab with an empty cache. Its `clock` holds the last key press and the chart paints since, in milliseconds."""
    page = browser.new_page(viewport={"width": 1366, "height": 768})
    page.add_init_script(_WATCH_CHARTS)
    try:
        yield page
    finally:
        page.close()
