"""What holds for every figure, and what the figures of paths, luck and parameters claim."""

import inspect
import json
import pickle

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import pytest

import cv_engine as cv
from cv_engine import plot
from cv_engine.plot import style
from cv_engine.report.export import to_json
from cv_engine.study.settings import NAME_OF_KEY
from tests.plot import gallery

FIGURES = {name: figure for name in plot.__all__ if hasattr(figure := getattr(plot, name), "drawing")}


def named(drawing):
    return {trace["name"]: trace for trace in drawing["data"] if "name" in trace}


def note(drawing):
    return drawing["layout"]["annotations"][-1]["text"]


def test_the_gallery_has_every_figure():
    assert {figure for figure, _, _ in gallery.calls().values()} == set(FIGURES.values())


@pytest.mark.parametrize("name", FIGURES)
def test_a_figure_is_valid_plotly_on_a_page_and_on_a_phone(name):
    for figure, arguments, keywords in gallery.calls().values():
        if figure is FIGURES[name]:
            assert isinstance(figure(*arguments, **keywords), go.Figure)
            sent = json.loads(to_json(figure.drawing(*arguments, **keywords)))
            shown = go.Figure(sent)
            for path, value in sent["layout"]["meta"]["narrow"].items():
                shown.layout[path] = value
            for trace in sent["data"]:
                if "meta" in trace:
                    assert set(trace["meta"]["sets"]) <= set(NAME_OF_KEY)
                    assert np.size(trace["customdata"]) % len(trace["meta"]["sets"]) == 0


@pytest.mark.parametrize("name", FIGURES)
def test_help_explains_each_parameter_and_a_drawing_can_go_to_a_worker(name):
    figure = FIGURES[name]
    explained = inspect.getdoc(figure).partition("Parameters")[2].partition("Returns\n")[0]
    names = {word for line in explained.splitlines() for word in line.partition(" : ")[0].split(", ")}
    assert set(inspect.signature(figure).parameters) <= names
    assert pickle.loads(pickle.dumps(figure.drawing)) is figure.drawing


def test_names_stay_text_and_distinct():
    names = [f'<a{fast} href="x">$%{{y}}$ a strategy with a very long name indeed, fast={fast}' for fast in (10, 20)]
    returns = cv.simulate_strategies(400, 2, rng=3).set_axis(names, axis=1)
    result, sweep = cv.cscv(returns, 8), pd.DataFrame({names[0]: names, names[1]: [1, 2]}, names)
    winners = plot.winners.drawing(result)
    for drawing in (
        winners,
        plot.growth.drawing(returns, benchmark=returns[names[0]]),
        plot.split_outcome.drawing(result, 0),
        plot.luck.drawing(cv.reality_check(returns)),
        plot.parameters.drawing(sweep, returns.mean()),
        plot.sharpe_spreads.drawing(dict.fromkeys(names, gallery.paths())),
    ):
        sent = to_json(drawing).decode()
        assert "&lt;a" in sent
        assert "<a" not in sent
        assert "$" not in sent
    assert len(set(winners["layout"]["yaxis"]["ticktext"])) == 2
    assert len(set(winners["layout"]["meta"]["narrow"]["yaxis.ticktext"])) == 2


@pytest.mark.parametrize(
    ("names", "shown"),
    [
        (["MA 5/20", "MA 5/40"], ["MA 5/20", "MA 5/40"]),
        ([f"A long crossover rule fast={n}, slow=50" for n in (5, 10)], ["…fast=5, …", "…fast=10, …"]),
        ([f"a_long_run_of_{n}_days_net_of_costs" for n in (5, 10)], ["…5_…", "…10_…"]),
        ([f"{'x' * 20}{n}{'x' * 20}" for n in (1, 2)], [f"{'x' * 9}…{'x' * 10} ({n})" for n in (1, 2)]),
        (["", "x" * 21], ["", f"{'x' * 9}…{'x' * 10}"]),
    ],
)
def test_long_names_keep_the_part_that_tells_them_apart(names, shown):
    assert style.distinct(names, 20) == shown


def test_a_path_has_one_colour_everywhere():
    paths, splitter = gallery.paths(), gallery.cpcv()
    curves = [trace["line"]["color"] for trace in plot.paths.drawing(paths)["data"]]
    assert len(set(curves)) == paths.n_paths
    assert [trace["line"]["color"] for trace in plot.drawdowns.drawing(paths)["data"]] == curves
    dots, tiles = plot.sharpes.drawing(paths)["data"][0], plot.path_map.drawing(splitter)["data"][0]
    assert dots["marker"]["color"] == [curves[path] for path in dots["customdata"]]
    assert tiles["marker"]["color"] == [style.faint(curves[path], 1) for path in tiles["customdata"]]
    assert plot.sharpe_spreads.drawing({"Net": paths})["data"][0]["marker"]["color"] == dots["marker"]["color"]
    for path, colour in enumerate(curves):
        assert named(plot.splits.drawing(splitter, 3000, path=path))[f"Path {path}"]["fillcolor"] == colour
        assert named(plot.path_assembly.drawing(paths, path))[f"Those of path {path}"]["marker"]["color"] == colour


@pytest.mark.parametrize("figure", [plot.paths, plot.drawdowns, plot.sharpes, plot.path_assembly])
def test_a_sample_of_paths_says_so(figure):
    assert "A random sample of 8 of the 6,435 paths" in note(figure.drawing(gallery.paths((16, 8), 8)))
    assert "annotations" not in figure.drawing(gallery.paths())["layout"]


def test_the_assembly_adds_one_group_at_each_step():
    paths, path = gallery.paths(), 3
    dates, ends = paths.returns.index, [*paths.group_starts[1:], len(paths.returns)]
    for n_joined in range(7):
        traces = plot.path_assembly.drawing(paths, path, step=n_joined + 1)["data"]
        (tiles,) = (trace["text"] for trace in traces if trace.get("mode") == "text")
        (curve,) = (trace for trace in traces if trace.get("yaxis") == "y")
        assert tiles == [f"split {split}" for split in paths.path_table[path, :n_joined]]
        rows = dates.get_indexer(pd.to_datetime(curve["x"]))
        assert (rows < ([0, *ends][n_joined])).all()
        assert curve["y"] == pytest.approx((1 + paths.returns[path]).cumprod().to_numpy()[rows])
    assert rows[-1] == len(paths.returns) - 1


def test_the_benchmark_grows_from_the_first_date_of_the_paths():
    paths = gallery.paths(())
    drawn = named(plot.paths.drawing(paths, benchmark=gallery.MARKET))["Benchmark: The index"]
    assert drawn["y"][-1] == pytest.approx((1 + gallery.MARKET[paths.returns.index]).prod())
    with pytest.raises(cv.InputError, match="no returns on these dates"):
        plot.paths(paths, benchmark=gallery.MARKET.reset_index(drop=True))


@pytest.mark.parametrize("n_splits", [1, 7, 70, None])
def test_pbo_is_the_height_above_the_curve_at_zero(n_splits):
    result = cv.cscv(cv.simulate_strategies(400, 20, rng=4), 8)
    drawing = plot.logits.drawing(result, n_splits=n_splits)
    worse = np.mean(result.logits[plot.counting_order(result)[:n_splits]] > 0)
    curve = named(drawing)["The winners"]
    assert 1 - curve["y"][curve["x"] <= 0][-1] == pytest.approx(worse)
    assert f"PBO{' so far' * (n_splits in (1, 7))} = {worse:.2f}" in to_json(drawing).decode()


def test_the_share_of_luck_beyond_the_line_is_the_p_value():
    check = cv.reality_check(gallery.VARIANTS)
    share = named(plot.luck.drawing(check))["Luck did as well or better"]["y"].sum()
    assert share == pytest.approx(check.p_value, abs=0.002)


def test_parameters_against_a_pivot_table():
    sweep = gallery.SWEEP.assign(stop=np.arange(20) % 3).iloc[1:]
    values = pd.Series(np.random.default_rng(0).random(len(sweep)), sweep.index)
    for show, summary in ("sharpe", "mean"), ("wins", "sum"):
        drawing = plot.parameters.drawing(sweep, values, wins=values, across="stop", up="fast", show=show)
        expected = sweep.assign(value=values).pivot_table("value", "fast", "stop", summary)
        np.testing.assert_allclose(drawing["data"][0]["z"], expected)
        assert "over the other parameters" in note(drawing)


def test_no_curve_reaches_the_label_of_a_break():
    drawing = plot.growth.drawing(pd.Series([0.01, 0.02, -0.01] * 30), mark=85)
    low, high = drawing["layout"]["yaxis"]["range"]
    assert drawing["data"][0]["y"].max() < high - 0.1 * (high - low)


def test_no_possible_choice_is_said_and_not_drawn_as_empty_axes():
    choices = cv.trade_offs.group_choices(100, horizon=100, lookback=400)
    with pytest.raises(cv.InputError, match="nothing to train on"):
        plot.fits_against_paths(choices, n_groups=6, n_test_groups=2)


def test_a_cell_of_the_map_sets_its_own_groups():
    choices = cv.trade_offs.group_choices(2000, horizon=5, lookback=20)
    cells = plot.group_map.drawing(choices, "paths")["data"][0]
    assert (cells["customdata"][2][8], cells["text"][2][8]) == ([10, 3], "36")


@pytest.mark.parametrize(
    "index",
    [
        pd.period_range("2000-01", periods=60, freq="M"),
        pd.date_range("2020-01-01", periods=60, freq="h", tz="Asia/Shanghai"),
        pd.date_range("2020-01-01", periods=60).strftime("%Y-%m-%d")[::-1],
        pd.Index([f"week {number}" for number in range(60)]),
    ],
)
def test_any_index_has_a_time_axis(index):
    returns = cv.simulate_strategies(60, 1, rng=0).iloc[:, 0].set_axis(index)
    for trace in plot.growth(returns, benchmark=returns).data:
        assert len(trace.x) == 60
        assert list(trace.x) == sorted(set(trace.x))
    middles = plot.group_sharpes(cv.sharpe_by_group(returns, 3)).data[0].x
    assert list(middles) == sorted(set(middles))
    assert len(plot.blocks(index, 4, periods_per_year=12).data[0].x) == 4


def test_dates_are_text_which_plotly_does_not_move_into_the_reader_s_time_zone():
    hours = pd.date_range("2020-01-02 09:30", periods=3, freq="h", tz="Asia/Shanghai")
    (curve,) = plot.growth(pd.Series([0.01, -0.01, 0.02], hours)).data
    assert curve.x == ("2020-01-02T09:30", "2020-01-02T10:30", "2020-01-02T11:30")
    for figure, arguments, keywords in gallery.calls().values():
        drawing = figure.drawing(*arguments, **keywords)
        if (across := drawing["layout"]["xaxis"]).get("type") == "date":
            places = [*across.get("range", ()), *across.get("minor", {}).get("tickvals", ())]
            places += [shape["x0"] for shape in drawing["layout"].get("shapes", ()) if "xref" not in shape]
            for trace in drawing["data"]:
                places += [] if "xaxis" in trace else trace.get("base", trace["x"])
            assert all(place is None or "2011" < place < "2025" for place in places)


def test_the_paths_are_light_enough_to_follow_a_drag():
    for name in "paths", "paths, lit", "paths, a fan":
        figure, arguments, keywords = gallery.calls()[name]
        assert len(to_json(figure.drawing(*arguments, **keywords))) < 60_000


def test_prices_are_not_drawn_as_returns():
    prices = 100 * (1 + gallery.MARKET).cumprod()
    with pytest.raises(cv.InputError, match="looks like prices"):
        plot.growth(prices)
    with pytest.raises(cv.InputError, match="looks like prices"):
        plot.paths(gallery.paths(), benchmark=prices)


def test_a_strategy_that_never_trades_or_loses_everything_is_drawn():
    for returns in pd.Series(np.zeros(60)), pd.Series([0.01, -0.01] * 20 + [-1.0] + [0.0] * 19):
        paths = cv.Paths.of_series(returns)
        for figure in plot.paths(paths), plot.path_assembly(paths), plot.growth(returns):
            assert figure.layout.yaxis.type != "log"
        assert len(plot.sharpes(paths).data[0].x) == 1
