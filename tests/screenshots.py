"""Regenerate the screenshots in docs/: `python -m tests.screenshots`."""

import sys
from pathlib import Path

from tests.browser import chromium, serve, settle

ROOT = Path(__file__).parents[1]
VIEWS = {"paths": "/paths", "leakage": "/leakage?reveal=1&rung=1"}

if __name__ == "__main__":
    with serve([sys.executable, "-m", "cv_engine.cli", "--no-browser"], cwd=ROOT) as server, chromium() as browser:
        for name, path in VIEWS.items():
            page = browser.new_page(viewport={"width": 1366, "height": 768})
            page.goto(server.url + path)
            settle(page)
            page.screenshot(path=ROOT / "docs" / f"{name}.png")
