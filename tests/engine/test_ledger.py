"""Calendars, portfolios and events, against a day-by-day replay."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats
from sklearn.linear_model import LogisticRegression

import cv_engine as cve
from tests.engine.replay import FirstFeature, assert_same, ranked, replay_paths, stitched

DAYS = pd.bdate_range("2020-01-01", periods=330, name="date")
MONTH_ENDS = pd.date_range(DAYS[0], DAYS[-1], freq="ME", name="date")  # Some are Saturdays and Sundays.
ASSETS = pd.Index(list("ABCDE"), name="asset")


def folds(horizon=1):
    return cve.PurgedKFold(3, horizon=horizon, lookback=0)


def noise(index, seed=0):
    return pd.Series(np.random.default_rng(seed).normal(0, 0.01, len(index)), index)


def market():
    """D is listed late, E is delisted with a heavy loss, and C has holidays."""
    wide = pd.DataFrame(np.random.default_rng(0).normal(0, 0.01, (len(DAYS), 5)), DAYS, ASSETS)
    wide.iloc[:70, 3] = wide.iloc[205:, 4] = wide.iloc[3::11, 2] = np.nan
    wide.iloc[204, 4] = -0.6
    return wide


def signals(dates):
    """A signal for each asset that is listed, with ties and with rows left out, in no order."""
    listed = market().ffill(limit=1).reindex(dates, method="ffill").stack().dropna().index
    return noise(listed, 1).round(2).sample(frac=0.9, random_state=0)


def trade(signal, returns, cv, **options):
    return cve.backtest(FirstFeature(), signal.to_frame(), noise(signal.index, 2), returns, cv, **options)


@pytest.mark.parametrize("dates", [DAYS, MONTH_ENDS, MONTH_ENDS.to_period("M"), DAYS[::5]], ids=len)
def test_always_long_earns_every_return_on_its_own_date(dates):
    returns = noise(DAYS)
    paths = trade(pd.Series(1.0, dates), returns, folds())
    first, last = (dates.to_timestamp(how="end") if isinstance(dates, pd.PeriodIndex) else dates)[[0, -1]]
    assert paths.returns[0].equals(returns[(returns.index > first) & (returns.index <= last)])
    assert paths.periods_per_year == pytest.approx(261, abs=1)


def test_numbered_rows_book_on_the_returns_own_numbers():
    returns = noise(pd.RangeIndex(200))
    paths = trade(pd.Series(1.0, returns.index[10::20]), returns, folds())
    assert paths.returns[0].to_dict() == returns.loc[11:190].to_dict()


@pytest.mark.parametrize("layout", ["wide", "long", "asset first"])
@pytest.mark.parametrize(("dates", "hold"), [(MONTH_ENDS, 1), (MONTH_ENDS, 2), (DAYS[60:130:2], 3)], ids=[1, 2, 3])
@pytest.mark.parametrize("position", ["sign", "rank"])
def test_a_panel_against_the_replay(position, dates, hold, layout):
    signal, wide = signals(dates), market().assign(unused=0.3)
    returns = {"wide": wide.iloc[::-1, ::-1], "long": wide.stack(), "asset first": wide.unstack()}[layout]
    paths = trade(signal, returns, folds(hold), position=position, cost_bps=9)
    rule, book = (ranked, True) if position == "rank" else (np.sign, False)
    assert_same(paths, replay_paths(signal.to_frame(), wide, rule, hold=hold, book=book, cost_bps=9))


def test_a_ranked_book_is_neutral_with_a_gross_exposure_of_one():
    signal = signals(MONTH_ENDS) + 1e-3 * noise(signals(MONTH_ENDS).index, 3)
    weights = [
        trade(signal, pd.DataFrame(1e-6, DAYS, ASSETS) * (asset == ASSETS), folds(), position="rank").returns[0] / 1e-6
        for asset in ASSETS
    ]
    np.testing.assert_allclose(np.sum(weights, axis=0), 0, atol=1e-12)
    np.testing.assert_allclose(np.abs(weights).sum(axis=0), 1)


def test_a_delisted_asset_takes_its_last_loss():
    always = signals(MONTH_ENDS).abs() + 1
    always = always.reindex(always.index.union([(MONTH_ENDS[8], "E")]), fill_value=1.0)
    assert trade(always, market(), folds()).returns.loc[DAYS[204], 0] < -0.1


def test_a_position_function_gets_dates_and_assets_and_is_matched_by_them():
    signal = signals(MONTH_ENDS)
    expected = trade(signal, market(), folds(), position=ranked).returns
    assert_same(trade(signal, market(), folds(), position=lambda found: ranked(found).sort_values()), expected)
    where = {"groups": signal.index.get_level_values("date"), "assets": signal.index.get_level_values("asset")}
    values = signal.to_numpy()
    bare = cve.backtest(FirstFeature(), values[:, None], values, market(), folds(), position=ranked, **where)
    assert_same(bare, expected)


def test_rank_ic_is_spearmans_on_each_date():
    signal = signals(MONTH_ENDS)
    labels = noise(signal.index, 2).mask(np.arange(len(signal)) % 20 == 0)
    paths = cve.backtest(FirstFeature(), signal.to_frame(), labels, market(), folds())
    for date, rows in pd.DataFrame({"signal": signal, "label": labels}).dropna().groupby("date"):
        expected = stats.spearmanr(rows["signal"], rows["label"])[0] if rows["signal"].nunique() > 1 else np.nan
        assert paths.rank_ic.loc[date, 0] == pytest.approx(expected, nan_ok=True)
    assert "Mean rank IC" in repr(paths)
    assert trade(noise(DAYS), noise(DAYS), folds()).rank_ic is None


def events(signal):
    """Label ends from 1 to 25 days on, so that events overlap, close out of order and leave gaps."""
    lengths = pd.to_timedelta(np.random.default_rng(0).integers(1, 26, len(signal)), "D")
    return pd.Series(signal.index.get_level_values("date") + lengths, signal.index)


@pytest.mark.parametrize("is_panel", [False, True])
@pytest.mark.parametrize("cv", [folds, lambda ends: cve.WalkForward(2, horizon=ends)])
def test_an_event_is_held_to_its_own_end(cv, is_panel):
    signal = signals(DAYS).iloc[:90] if is_panel else noise(DAYS).sample(40, random_state=0)
    returns, ends = market() if is_panel else noise(DAYS, 5), events(signal)
    paths = trade(signal, returns, cv(ends), cost_bps=9)
    assert_same(paths, replay_paths(paths.predictions, returns, ends=ends, cost_bps=9))


def test_a_duration_is_a_label_end_for_each_row():
    signal, returns, week = noise(DAYS).iloc[::3], noise(DAYS, 5), pd.Timedelta("7D")
    expected = replay_paths(signal.to_frame(), returns, ends=pd.Series(signal.index + week, signal.index))
    assert_same(trade(signal, returns, folds(week)), expected)
    assert_same(trade(signal, returns, folds(events(signal)), hold=week), expected)


def test_label_ends_of_an_undated_table_are_row_numbers():
    signal, ends = noise(DAYS[:60]), np.minimum(np.arange(60) + np.arange(60) % 4 + 1, 59)
    dated = trade(signal, signal, folds(DAYS[ends]))
    numbered = signal.set_axis(range(100, 160))
    np.testing.assert_array_equal(trade(numbered, numbered, folds(ends)).returns, dated.returns)


@pytest.mark.parametrize("labels", [lambda y: y > 0, lambda y: np.sign(y.round(2))], ids=["0 and 1", "−1, 0 and 1"])
def test_a_classifier_sizes_by_the_chance_of_up_less_that_of_down(labels):
    X, y, returns = 100 * noise(DAYS[:90]).to_frame(), labels(noise(DAYS[:90], 1)), noise(DAYS, 2)
    lean = stitched(
        LogisticRegression(), X, y, folds(), predict=lambda model, X: model.predict_proba(X)[:, [-1, 0]] @ [1, -1]
    )
    paths = cve.backtest(LogisticRegression(), X, y, returns, folds(), predict_proba=True)
    assert_same(paths, replay_paths(lean, returns, lambda size: size, hold=1))
    signs = cve.backtest(LogisticRegression(), X, y, returns, folds(), predict_proba=True, position="sign")
    assert_same(signs, replay_paths(lean, returns, hold=1))


BARS = pd.DatetimeIndex([day + pd.Timedelta(hours=hour) for day in DAYS[:30] for hour in range(10, 17)])


def test_a_day_trades_at_its_last_bar():
    returns = noise(BARS)
    paths = trade(pd.Series(1.0, DAYS[:30]), returns, folds())
    assert paths.returns[0].to_dict() == returns.iloc[7:].to_dict()


def test_a_trade_within_a_bar_does_not_earn_that_bar():
    returns = noise(BARS)
    knows_its_bar = returns.iloc[::3].set_axis(BARS[::3] - pd.Timedelta("1min"))
    on_the_close = trade(returns.iloc[::3], returns, folds()).returns
    assert_same(trade(knows_its_bar, returns, folds()), on_the_close)


def test_months_with_no_day_are_refused_beside_daily_returns():
    with pytest.raises(cve.InputError, match="on which day"):
        trade(noise(MONTH_ENDS.strftime("%Y-%m")), noise(DAYS), folds())


def test_groups_start_with_the_first_return_that_their_positions_earn():
    paths = trade(noise(MONTH_ENDS), noise(DAYS), folds())
    assert paths.returns.index[paths.group_starts].tolist() == [DAYS[day < DAYS][0] for day in MONTH_ENDS[::5]]


@pytest.mark.parametrize(
    ("returns", "message"),
    [
        (market().drop(columns="B"), "no asset “B”"),
        (market()["A"], "returns is one series"),
        (100 * market(), "looks like percent"),
        ((1 + market()).cumprod(), "looks like prices"),
        (pd.concat([market().stack()] * 2), "several rows for one asset"),
    ],
)
def test_a_panels_bad_returns_are_named(returns, message):
    with pytest.raises(cve.InputError, match=message):
        trade(signals(MONTH_ENDS), returns, folds())


@pytest.mark.parametrize(
    "position",
    [lambda p: p.rank(pct=True) - 0.5, lambda p: np.sign(p - p.quantile(0.7)), lambda p: p / p.std()],
    ids=["rank", "quantile", "scale"],
)
def test_a_position_function_may_not_read_later_dates(position):
    with pytest.raises(cve.InputError, match="looks ahead"):
        trade(signals(MONTH_ENDS), market(), folds(), position=position)


def test_a_position_function_may_read_earlier_dates_or_draw_at_random():
    signal, rng = noise(DAYS, 1), np.random.default_rng(0)
    for position in lambda p: p.ewm(span=5).mean(), lambda p: rng.normal(size=len(p)):
        assert len(trade(signal, noise(DAYS), folds(), position=position).returns) == len(DAYS) - 1


@pytest.mark.parametrize(
    "position",
    [
        lambda p: p.unstack().rank(axis=1),
        lambda p: p.unstack("date").rank(),
        lambda p: p.groupby("date").apply(lambda day: day.rank()),
    ],
    ids=["dates by assets", "assets by dates", "groupby"],
)
def test_positions_that_were_reshaped_are_matched_by_their_labels(position):
    signal = signals(MONTH_ENDS)
    expected = trade(signal, market(), folds(), position=lambda p: p.groupby("date").rank())
    assert_same(trade(signal, market(), folds(), position=position), expected.returns)


def test_a_book_is_the_same_in_any_order_of_rows():
    signal = signals(MONTH_ENDS)
    shuffled, ordered = (trade(rows, market(), folds(), position="rank") for rows in (signal, signal.sort_index()))
    assert_same(ordered, shuffled.returns)


def test_a_polars_table_of_returns_is_dated_by_its_date_column():
    signal, table = signals(MONTH_ENDS), pl.from_pandas(market().reset_index())
    np.testing.assert_allclose(trade(signal, table, folds()).returns, trade(signal, market(), folds()).returns)
