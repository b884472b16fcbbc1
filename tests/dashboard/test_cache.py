"""The cache never serves one setting's result for another, and stays within its bound."""

import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import fields

import numpy as np
import pytest

from cv_engine.report.panels import overfitting, paths, splits, trade_offs, verdict
from cv_engine.report.panels.panel import make
from cv_engine.study.cache import Cache
from cv_engine.study.settings import CONTROLS, Settings
from cv_engine.study.study import Study
from pages.server import workers
from pages.server.frames import Frame

PANELS = splits.timeline, paths.equity, paths.haircuts, overfitting.pbo, verdict.answers, trade_offs.groups
STARTS = {
    "a model": {"source": "break", "simulated_periods": 360, "lookback": 10, "n_blocks": 6},
    "rules": {"source": "break", "simulated_periods": 360, "lookback": 10, "n_blocks": 6, "strategy": "rules"},
    "variants": {"source": "passing", "simulated_periods": 360, "n_strategies": 4, "lookback": 10, "n_blocks": 6},
}
OTHER_VALUES = {"n_periods": 300, "periods_per_year": 52.0, "n_trials": 500, "source": "lasting", "series": "JPY"}
NAMES = [field.name for field in fields(Settings)]
ANALYSIS_SETTINGS = [name for name in NAMES[: NAMES.index("split")] if name != "file"]


def other_value(name, settings):
    control, value = CONTROLS[name], getattr(settings, name)
    if name in OTHER_VALUES:
        return OTHER_VALUES[name]
    if control.choices:
        return next(choice for choice in control.choices if choice != value)
    return control.parse(str((value or 0) + max(2, control.step)))


@pytest.mark.parametrize("start", STARTS.values(), ids=STARTS)
def test_a_result_is_the_same_whatever_was_computed_before(start):
    before = Study.of(start, cache=workers.CACHE)
    for maker in PANELS:
        workers.submit_frame(maker, before).result()
    for name in ANALYSIS_SETTINGS:
        chosen = start | {name: other_value(name, before.settings)}
        served, afresh = Study.of(chosen, cache=workers.CACHE), Study.of(chosen, cache=Cache(max_bytes=1))
        assert chosen[name] != getattr(before.settings, name)
        for maker in PANELS:
            assert workers.submit_frame(maker, served).result().json == Frame.of(make(maker, afresh)).json, name


def test_the_cache_is_bounded_in_bytes():
    made, cache = [], Cache(max_bytes=1_000_000)

    def large(number):
        made.append(number)
        return {"values": np.empty(300_000, dtype=np.uint8)}

    for number in 0, 1, 1, 2, 0:
        cache.call(large, number)
    assert made == [0, 1, 2, 0]


def test_a_long_computation_does_not_hold_up_others():
    started, released, cache = threading.Event(), threading.Event(), Cache()

    def heavy():
        started.set()
        return released.wait(60)

    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(cache.call, heavy)
        started.wait(60)
        cache.call(released.set)
        assert waiting.result()


def test_a_job_that_has_not_begun_can_be_dropped():
    released, ran = threading.Event(), []
    blockers = [workers.submit(released.wait, 60 + number) for number in range(workers.N_WORKERS)]
    outdated = workers.submit(lambda: ran.append(True))
    assert workers.are_busy() and outdated.cancel()
    released.set()
    assert all(blocker.result() for blocker in blockers) and not ran
