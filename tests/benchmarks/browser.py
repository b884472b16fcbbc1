"""How long a user waits for a chart, against a bare Streamlit page in the same browser."""

import time
from statistics import median

from tests.benchmarks.measuring import duration, table, verdict
from tests.benchmarks.servers import N_LESSONS, WARM_UP_SECONDS, bare_page, dashboard, watched_page
from tests.browser import chromium, settle, slider

MOVES = [
    ("/splits", "Label horizon h"),
    ("/paths", "Label horizon h"),
    ("/overfitting", "Blocks S"),
    ("/trade-offs", "Blocks S"),
]
DRAGS = [
    ("/splits", "Groups N", 10),
    ("/splits", "Label horizon h", 10),
    ("/leakage?lesson=3&reveal=1", "Feature lookback w", 10),
    ("/paths", "Groups N", 6),
    ("/paths", "Label horizon h", 6),
    ("/paths", "Cost (basis points)", 6),
    ("/overfitting", "Blocks S", 6),
    ("/overfitting", "Cost (basis points)", 6),
    ("/trade-offs", "Blocks S", 6),
    ("/trade-offs", "Label horizon h", 6),
]
"""Each with the fewest redraws a second that it should reach. The aim is twice that."""

MARKETS = "USD", "JPY", "GBP"

# A hand that crosses the whole slider at 20 stops a second. No value comes twice, so none is cached.
_SWEEP = """async slider => {
    let redraws = 0;
    slider.closest('.cv-live').querySelector('.cv-plot').on('plotly_react', () => redraws++);
    slider.dispatchEvent(new Event('pointerdown'));
    const start = performance.now();
    for (let stop = 0; stop <= slider.max; stop = Math.floor((performance.now() - start) / 50)) {
        if (slider.value != stop) {
            slider.value = stop;
            slider.dispatchEvent(new Event('input'));
        }
        await new Promise(requestAnimationFrame);
    }
    return 1000 * redraws / (performance.now() - start);
}"""
BARE_SLIDER = "Feature lookback w"
HEADER = ["cv-engine", "bare page", "ratio", "target", "result"]


def run(options):
    with chromium() as browser:
        table(
            "Redraws during a drag",
            "The hand crosses the whole slider at 20 stops a second, with nothing cached. Medians of three markets.",
            ["page", "slider", "redraws a second", "target", "result"],
            drag_rows(browser),
        )
        table(
            "Key press to repainted chart",
            f"From the key press until the slider's chart is painted, in Chromium {browser.version}. "
            f"Medians of {options.moves} presses, each to a value not seen before, in turns with the bare page.",
            ["page", "slider", *HEADER],
            slider_rows(browser, options.moves),
        )
        table(
            "Lessons",
            "From pressing Reveal, with nothing cached.",
            ["lesson", "first picture", "whole page", "target", "result"],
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


def drag_rows(browser):
    for path, label, target in DRAGS:
        with dashboard() as server:
            time.sleep(WARM_UP_SECONDS)
            address = f"{server.url}{path}{'&' if '?' in path else '?'}series="
            rate = median(sweep(browser, address + market, label) for market in MARKETS)
        yield path, label, f"{rate:.1f}", target, verdict(rate >= target)


def sweep(browser, url, label):
    with watched_page(browser) as page:
        page.goto(url)
        settle(page)
        slider(page, label).scroll_into_view_if_needed()
        return slider(page, label).evaluate(_SWEEP)


def slider_rows(browser, n_moves):
    for path, label in MOVES:
        # New servers for each page, so that none profits from what another has cached.
        with dashboard() as ours, bare_page() as bare, watched_page(browser) as page, watched_page(browser) as floor:
            time.sleep(WARM_UP_SECONDS)
            for tab, url in (page, ours.url + path), (floor, bare.url):
                tab.goto(url)
                settle(tab)
            pairs = [(repaint(page, label), repaint(floor, BARE_SLIDER)) for _ in range(n_moves)]
        yield path, label, *against_bare(pairs, 1)


def lesson_rows(browser):
    with dashboard() as server:
        time.sleep(WARM_UP_SECONDS)
        for lesson in range(1, N_LESSONS + 1):
            with watched_page(browser) as page:
                page.goto(f"{server.url}/leakage?lesson={lesson}&seed=7")
                settle(page)
                page.evaluate("document.querySelectorAll('.cv-plot').forEach(chart => chart.isOld = true)")
                start = time.perf_counter()
                page.get_by_role("button", name="Reveal").click()
                page.wait_for_function("[...document.querySelectorAll('.cv-plot.js-plotly-plot')].some(c => !c.isOld)")
                first = time.perf_counter() - start
                page.get_by_text("Python for this view").wait_for()
                last = time.perf_counter() - start
            yield str(lesson), duration(first), duration(last), "1 s; 5 s", verdict(first < 1 and last < 5)


def repaint(page, label):
    page.get_by_role("slider", name=label).press("ArrowRight")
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
