"""Every page on the built-in data."""

import random

import pytest

import cv_engine as cv
from cv_engine.study.settings import CONTROLS, SOURCES, STRATEGIES
from tests.dashboard.driving import PAGES, ROOT, TABS, charts, checked, click, metrics, visit, words


@pytest.mark.parametrize("page", PAGES)
def test_page_shows_a_chart_with_no_click(page):
    app = visit(page)
    assert charts(app)
    assert app.title[0].value.endswith("?")
    assert not app.warning


@pytest.mark.parametrize("page", ["splits", "paths", "overfitting", "trade_offs"])
def test_both_ends_of_each_slider_give_a_chart_or_a_reason(page):
    app = visit(page, compare="Table of blocks")
    for key in [slider.key for slider in app.slider]:
        start = app.slider(key).value
        for end in app.slider(key).min, app.slider(key).max, start:
            checked(app.slider(key).set_value(type(start)(end)).run())
            assert app.slider(key).value == end
            assert charts(app) or "w" in app.warning[0].value


@pytest.mark.parametrize(("page", "tab"), [(page, tab) for page, (_, tabs) in TABS.items() for tab in tabs])
def test_each_tab_fills(page, tab):
    app = visit(page, **{TABS[page][0]: tab})
    (opened,) = [each for each in app.tabs if len(each.children)]
    assert opened.label == tab
    assert not app.warning


@pytest.mark.parametrize("source", [source for source in SOURCES if source != "file"])
def test_each_source_with_each_strategy(source):
    app = None
    for strategy in STRATEGIES:
        app = visit("paths", app, data=source, strategy=strategy)
        assert metrics(app)["Paths"] == "5"
    assert charts(visit("overfitting", data=source))


def test_textbook_example():
    app = click(visit("splits"), "Textbook example")
    found = metrics(app)
    assert (found["Splits"], found["Paths"]) == ("15", "5")
    assert float(found["Purged"]) + float(found["Embargoed"]) == pytest.approx(86.7)
    assert "4.3 %" in words(app)
    assert "rows 328–332" in charts(app)[0]
    assert "rows 666–725" in charts(app)[0]


def test_millions_of_splits_are_counted_paged_and_sampled():
    app = visit("splits", N=24, k=12, sheet=10**6)
    assert metrics(app)["Splits"] == "2,704,156"
    assert "–2,704,155 of 2,704,156 are drawn" in words(app)
    assert "seeded sample of all 1,352,078" in words(visit("paths", app))


def test_no_training_rows_still_draws_and_names_the_setting():
    app = visit("splits", T=300, w=500)
    assert charts(app)
    assert "Lower the feature lookback w" in app.warning[0].value


def test_k_cannot_reach_n():
    app = visit("splits", N=8, k=7)
    assert checked(app.slider("N").set_value(4).run()).slider("k").value == 3


def test_settings_go_into_the_url_and_follow_to_other_pages():
    app = checked(visit("splits").slider("N").set_value(9).run())
    assert app.query_params["N"] in ("9", ["9"])
    app = visit("paths", app)
    assert (app.slider("N").value, metrics(app)["Paths"]) == (9, "8")


def test_overfitting_page_shows_the_engines_pbo():
    rates = cv.read_table(ROOT / "assets" / "ecb_euro_rates.csv").returns["USD"]
    expected = cv.cscv(cv.moving_average_rules(rates, lookback=60).returns, 10).pbo
    assert metrics(visit("overfitting", S=10))["PBO"] == f"{expected:.2f}"


def test_a_selection_that_never_changes_says_why_its_paths_coincide():
    app = visit("paths", data="lasting", edge=3, M=2)
    assert "every split picks “Strategy 0”" in words(app)
    assert app.slider("cost").disabled


def test_a_weak_embargo_is_compared_with_the_full_gap():
    assert "under the full gap" in words(visit("paths", embargo="none", view="Leak checks"))


NONSENSE = ["", "abc", "-1", "0", "1e99", "nan", "inf", "3.7", "９", "<b>", "1,5", "True", "[1]"]


@pytest.mark.parametrize("seed", range(4))
def test_random_walk_through_controls_and_urls(seed):
    pick, app = random.Random(seed), None
    for page in pick.sample(PAGES * 2, 2 * len(PAGES)):
        query = {}
        for key in pick.sample(sorted(CONTROLS.keys() - {"reveal"}), 10):
            control = CONTROLS[key]
            sensible = list(control.choices or [control.low, control.high, (control.high or 1) // 7])
            query[key] = pick.choice(sensible if pick.random() < 0.6 else NONSENSE)
        if page in TABS:
            query[TABS[page][0]] = pick.choice([*TABS[page][1][1:3], "nonsense"])
        app = visit(page, app, **query)
        if boxes := [box for box in app.selectbox if box.key in CONTROLS and CONTROLS[box.key].choices]:
            box = pick.choice(boxes)
            checked(box.select_index(pick.randrange(len(box.options))).run())
        assert charts(app) or app.warning
