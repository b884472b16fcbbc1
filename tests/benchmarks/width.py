"""Each feature at the usual size and at ten times that: through the API, the report command and the browser."""

import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import cv_engine
from tests.benchmarks.measuring import (
    best_time,
    duration,
    noise,
    peak_bytes,
    resident_bytes,
    size,
    strategies,
    table,
    verdict,
    write_csv,
)
from tests.benchmarks.servers import LAUNCHER, PAGES, ROOT, dashboard, watched_page
from tests.browser import chromium, settle

SLACK = 2
"""Cost may grow this much faster than the data: a larger table leaves the cache, and a sort takes n log n."""
CPCV = cv_engine.CombinatorialPurgedCV(6, 2, horizon=5, lookback=60)


def prices(n_rows, spacing):
    steps = noise(n_rows) / (1 if spacing == "D" else 30)
    dates = pd.date_range("1830-01-01" if spacing == "D" else "2020-01-01", periods=n_rows, freq=spacing, name="date")
    return pd.DataFrame({"close": 100 * np.exp(steps.cumsum())}, dates)


def series_work(path):
    returns = cv_engine.read_table(path).returns.iloc[:, 0]
    problem = partial(cv_engine.features_and_labels, returns, horizon=5, lookback=60)
    grid = partial(cv_engine.moving_average_rules, returns, lookback=60)
    (X, y), rules = problem(), grid().returns
    paths = cv_engine.backtest(cv_engine.Ridge(), X, y, returns, CPCV)
    saved = paths.to_frame()
    return {
        "`read_table`": lambda: cv_engine.read_table(path),
        "`features_and_labels`": problem,
        "CPCV index arrays": lambda: list(CPCV.split(X)),
        "`split_table`": lambda: cv_engine.split_table(CPCV, X),
        "`backtest`, ridge": lambda: cv_engine.backtest(cv_engine.Ridge(), X, y, returns, CPCV).summary(),
        "`assemble_paths`": lambda: cv_engine.assemble_paths(saved),
        "`moving_average_rules`": grid,
        "`cscv` of the rules": lambda: cv_engine.cscv(rules).summary(),
        "`degradation`": lambda: cv_engine.degradation(returns),
    }


def matrix_work(path):
    returns = cv_engine.read_table(path).returns
    result = cv_engine.cscv(returns)
    return {
        "`read_table`": lambda: cv_engine.read_table(path),
        "`select_best`": lambda: cv_engine.select_best(returns, CPCV),
        "`cscv`": lambda: cv_engine.cscv(returns).summary(),
        "`pbo_test`": lambda: cv_engine.pbo_test(returns),
        "`dominance`": lambda: cv_engine.dominance(result),
        "`deflate_best`": lambda: cv_engine.deflate_best(returns),
        "`effective_trials`": lambda: cv_engine.effective_trials(returns),
    }


# In each family the first is the usual size, and the number is the size relative to it.
SERIES = [
    ("7,000 days", 1, partial(prices, 7000, "D")),
    ("70,000 days", 10, partial(prices, 70_000, "D")),
    ("1,000,000 minute bars", 1_000_000 / 7000, partial(prices, 1_000_000, "min")),
]
MATRICES = [
    ("1,000 strategies", 1, partial(strategies, 2520, 1000)),
    ("10,000 strategies", 10, partial(strategies, 2520, 10_000)),
]


def run(options):
    for title, family, work in ("One price series", SERIES, series_work), ("2,520 days", MATRICES, matrix_work):
        names, scales, makers = zip(*family, strict=True)
        with tempfile.TemporaryDirectory() as folder:
            files = [write_csv(make(), Path(folder, f"{n}.csv"), decimals=4) for n, make in enumerate(makers)]
            table(
                f"{title}: the API and the report",
                "Best time, and peak memory: for a call, what Python and NumPy allocate; for the command, its whole "
                f"process. Target: neither grows more than {SLACK}× as fast as the data.",
                ["work", *names, "result"],
                cost_rows(files, scales, work),
            )
            table(
                f"{title}: `cv-engine FILE` in Chromium",
                "From opening the page in a new tab to its first chart, and the bytes that the websocket brings. "
                f"Target: no more than {SLACK}× the bytes of the usual size.",
                ["page", *names, "result"],
                page_rows(files),
            )


def cost_rows(files, scales, work):
    def row(name, costs):
        growth = np.array(costs) / costs[0] / np.array(scales)[:, np.newaxis]
        cells = [f"{duration(seconds)}, {size(peak)}" for seconds, peak in costs]
        return name, *cells, verdict(growth.max() <= SLACK)

    calls = [work(path) for path in files]
    for name in calls[0]:
        yield row(name, [(best_time(its[name], 0.3), peak_bytes(its[name])) for its in calls])
    yield row("`cv-engine report`", [report_cost(path) for path in files])


def report_cost(path):
    command = [*LAUNCHER, "report", path, "-o", path.with_suffix(".html")]
    start, peak = time.perf_counter(), 0
    with tempfile.TemporaryFile() as log, subprocess.Popen(command, cwd=ROOT, stdout=log, stderr=log) as process:
        while process.poll() is None:
            peak = max(peak, resident_bytes(process))
            time.sleep(0.05)
        if process.returncode:
            log.seek(0)
            raise RuntimeError(f"The report on {path} failed:\n{log.read().decode(errors='replace')}")
    return time.perf_counter() - start, peak


def page_rows(files):
    visits = {path: [] for path in ["/", *PAGES, "/data"]}
    with chromium() as browser:
        for file in files:
            with dashboard(file) as server:
                for path, its in visits.items():
                    its.append(visit(browser, server.url + path))
    for path, its in visits.items():
        cells, received, failed = zip(*its, strict=True)
        yield path, *cells, verdict(max(received) <= SLACK * received[0] and not any(failed))


def visit(browser, url):
    """A table cell, the bytes received, and whether the page showed an exception."""
    frames = []
    with watched_page(browser) as page:
        page.on("websocket", lambda socket: socket.on("framereceived", lambda frame: frames.append(len(frame))))
        page.goto(url)
        settle(page, timeout=300)
        painted, failed = page.evaluate("clock.firstPaint"), page.get_by_test_id("stException").count() > 0
    shown = "an exception" if failed else duration(painted / 1000) if painted else "no chart"
    return f"{shown}, {size(sum(frames))}", sum(frames), failed
