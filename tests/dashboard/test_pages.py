"""Every page and tab, in Streamlit's AppTest. Any exception fails a test; only `InputError` becomes advice."""

import plotly.graph_objects as go
import pytest

import cv_engine as cv
from cv_engine.report.panels import paths as path_panels
from tests.dashboard.driving import PAGES, TABS, charts, checked, click, metrics, problems, sliders, visit, words

SMALL = {"data": "noise", "rows": 480, "M": 6}


@pytest.mark.parametrize("source", ["ecb", "noise", "lasting", "passing", "break"])
@pytest.mark.parametrize("page", PAGES)
def test_each_page_draws_valid_plotly_for_each_source(page, source):
    app = visit(page, data=source)
    assert charts(app) and not problems(app)
    for chart in charts(app):
        assert go.Figure(chart["drawing"]).data


@pytest.mark.parametrize("source", [{"data": "break"}, SMALL])
@pytest.mark.parametrize(
    ("page", "key", "tab"), [(page, key, tab) for page, (key, tabs) in TABS.items() for tab in tabs]
)
def test_each_tab_opens_from_its_link(page, key, tab, source):
    if tab == "Parameters" and source is SMALL:
        tab = "Every variant"
    app = visit(page, **source, **{key: tab})
    (opened,) = [each for each in app.tabs if each.label == tab]
    assert opened.children and not problems(app)
    for chart in charts(app):
        assert go.Figure(chart["drawing"]).data


def test_a_fault_in_the_program_is_not_shown_as_advice(monkeypatch):
    def broken(*arguments):
        raise ValueError("operands could not be broadcast together")

    monkeypatch.setattr(path_panels, "outcome", broken)
    with pytest.raises(AssertionError):
        visit("paths", seed=4321)
    monkeypatch.undo()
    assert not problems(visit("paths", seed=4321))


@pytest.mark.parametrize(
    ("page", "query", "remedy"),
    [
        ("splits", {"T": 100, "w": 500}, "Lower the feature lookback w"),
        ("splits", {"T": 24, "N": 2, "k": 1}, "Lower the feature lookback w"),
        ("splits", {"T": 100, "h": 250}, "Lower the label horizon h"),
        ("splits", {"T": 100, "h": 250, "scheme": "expanding"}, "Lower the label horizon h"),
        ("paths", {**SMALL, "w": 500}, "lookback"),
        ("overfitting", {"w": 0}, "lookback w"),
        ("trade_offs", {"data": "break", "rows": 240, "w": 500, "strategy": "rules"}, "lookback w"),
    ],
)
def test_an_impossible_setting_names_the_one_to_change_and_keeps_its_slider(page, query, remedy):
    app = visit(page, **query)
    assert remedy in " ".join(problems(app))
    assert ("h" if "horizon" in remedy else "w") in sliders(app)
    assert "n_periods" not in words(app)


def test_the_timeline_is_still_drawn_with_nothing_to_train_on():
    assert "Timeline of the splits" in [chart["name"] for chart in charts(visit("splits", T=100, w=500))]


def test_splits_with_nothing_to_train_on_are_not_praised_for_not_leaking():
    said = words(visit("splits", N=24, k=23, h=250, w=500))
    assert "remove every training row" in said and "No training row touches" not in said


def test_the_textbook_example_has_the_published_counts():
    shown = metrics(click(visit("splits"), "Textbook example"))
    assert (shown["Splits"], shown["Paths"]) == ("15", "5")
    dropped = sum(float(shown[f"{role} per split"].split()[0]) for role in ("Purged", "Embargoed"))
    assert dropped == pytest.approx(86.67, abs=0.1)


def test_a_link_is_moved_into_range_and_nonsense_is_ignored():
    app = visit("splits", N=999, h="many", w=-3)
    assert sliders(app) == {"N": 24, "k": 2, "h": 5, "w": 0}
    assert metrics(visit("splits", N=3, k=9))["Splits"] == "3"


def test_overfitting_shows_the_engines_pbo_and_range():
    test = cv.pbo_test(cv.simulate_strategies(480, 6, rng=0), 8)
    shown = metrics(visit("overfitting", **SMALL, S=8))
    assert float(shown["PBO"]) == pytest.approx(test.pbo, abs=0.005)
    assert [float(end) for end in shown["No skill would give"].split(" to ")] == pytest.approx(test.band, abs=0.005)


def test_the_deflated_sharpe_says_that_noise_fails():
    said = words(visit("overfitting", data="noise", reading="Deflated Sharpe", trials=100_000))
    assert "fails this test" in said and "count as" not in said


def test_moving_s_does_not_hide_a_passing_edges_memory():
    for n_blocks in 8, 16, 32:
        said = words(visit("overfitting", data="passing", S=n_blocks))
        assert "cannot tell whether picking" in said and "persists" not in said


def test_the_model_chosen_on_paths_outlives_a_switch_on_overfitting():
    app = visit("overfitting", strategy="neighbors", data="break", rows=480)
    for subject in "strategy", "market":
        checked(app.radio(key="subject").set_value(subject).run())
    assert checked(app.switch_page("pages/paths.py").run()).selectbox(key="strategy").value == "neighbors"


def test_the_break_even_cost_does_not_follow_the_cost_slider():
    def break_even(cost):
        said = words(visit("paths", data="break", at=100, strategy="rules", w=5, cost=cost, view="More"))
        return said[said.index("A cost of") :].split(" basis")[0]

    assert break_even(0) == break_even(5) == break_even(20)


@pytest.mark.parametrize(("tab", "keys"), [("PBO for each S", {"cost"}), ("Sharpe for each k", {"cost"})])
def test_trade_offs_shows_the_cost_that_it_applies(tab, keys):
    app = visit("trade_offs", data="break", rows=480, cost=7, metric="mean", compare=tab)
    assert keys <= sliders(app).keys() and sliders(app)["cost"] == 7
    if tab == "PBO for each S":
        assert app.selectbox(key="metric").value == "mean"


def test_coinciding_paths_say_why():
    assert "coincide, because every split picks" in words(visit("paths", data="lasting", edge=3, M=3))


def test_a_sample_of_paths_says_that_it_is_one():
    assert "sample of" in str(charts(visit("paths", **SMALL, N=16, k=8, w=0))[0]["drawing"]["layout"])
