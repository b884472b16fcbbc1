"""How long a user waits for a chart, against a bare Streamlit page in the same browser."""

import time
from statistics import median

from tests.benchmarks.measuring import duration, table, verdict
from tests.benchmarks.servers import bare_page, dashboard, watched_page
from tests.browser import chromium, settle, slider

MOVES = [
    ("/splits", "Label horizon h", 2),
    ("/paths", "Label horizon h", 3),
    ("/overfitting", "Blocks S", 3),
    ("/trade-offs", "Label horizon h", 3),
]
BARE_SLIDER = "Feature lookback w"
HEADER = ["cv-engine", "bare page", "ratio", "target", "result"]


def run(options):
    with chromium() as browser:
        table(
            "Slider to repainted chart",
            f"From the key press until the last chart on the page is painted, in Chromium {browser.version}. "
            f"Medians of {options.moves} presses, each to a value not seen before, in turns with the bare page.",
            ["page", "slider", *HEADER],
            slider_rows(browser, options.moves),
        )
        table(
            "Lessons",
            "From pressing Reveal, with nothing cached.",
            ["lesson", "first picture", "all draws", "target", "result"],
            lesson_rows(browser),
        )
        starts = [[first_chart(browser, server) for server in (dashboard, bare_page)] for _ in range(options.starts)]
        table(
            "Command to first chart",
            f"Medians of {options.starts} starts, with the browser already running and its cache empty.",
            HEADER,
            [against_bare(starts, 1.5)],
        )


def against_bare(pairs, target):
    ours, bare = map(median, zip(*pairs, strict=True))
    return duration(ours), duration(bare), f"{ours / bare:.2f}×", f"within {target}×", verdict(ours <= target * bare)


def slider_rows(browser, n_moves):
    for path, label, target in MOVES:
        # New servers for each page, so that none profits from what another has cached.
        with dashboard() as ours, bare_page() as bare, watched_page(browser) as page, watched_page(browser) as floor:
            for tab, url in (page, ours.url + path), (floor, bare.url):
                tab.goto(url)
                settle(tab)
            pairs = [(repaint(page, label), repaint(floor, BARE_SLIDER)) for _ in range(n_moves)]
        yield path, label, *against_bare(pairs, target)


def lesson_rows(browser):
    with dashboard() as server:
        for lesson in range(1, 6):
            with watched_page(browser) as page:
                page.goto(f"{server.url}/leakage?lesson={lesson}&seed=7")
                settle(page)
                start = time.perf_counter()
                page.get_by_role("button", name="Reveal").click()
                page.wait_for_function(
                    "/this draw|mean of/i.test([...document.querySelectorAll('svg')].map(s => s.textContent))"
                )
                first = time.perf_counter() - start
                page.wait_for_function("document.querySelector('[data-testid=stDownloadButton]')")
                last = time.perf_counter() - start
            yield str(lesson), duration(first), duration(last), "1 s; 5 s", verdict(first < 1 and last < 5)


def repaint(page, label):
    slider(page, label).press("ArrowRight")
    page.wait_for_function("clock.lastPaint", polling=250)
    settle(page)
    return page.evaluate("clock.lastPaint - clock.pressed") / 1000


def first_chart(browser, start_server):
    with watched_page(browser) as page:
        start = time.time()
        with start_server() as server:
            page.goto(server.url)
            page.wait_for_function("clock.firstPaint", polling=250)
            return page.evaluate("performance.timeOrigin + clock.firstPaint") / 1000 - start
