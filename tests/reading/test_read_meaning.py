"""Which columns are series, and whether they are prices or returns."""

import pickle

import numpy as np
import pandas as pd
import pytest

from tests.reading.samples import BARS, DAYS, PRICE_RETURNS, PRICES, RETURNS, asked, assert_returns, noted, read

CLOSES = PRICE_RETURNS["ash"]


@pytest.mark.parametrize(
    "names",
    [
        "Open,High,Low,Close,Volume",
        "<OPEN>,<HIGH>,<LOW>,<CLOSE>,<VOL>",
        "Open,High,Low,Price,Vol.",
        "o,h,l,c,v",
        "开盘价(元),最高价(元),最低价(元),收盘价(元),成交量",
        "开盘Open,最高High,最低Low,收盘Close,成交量Volume",
        "XY.Open,XY.High,XY.Low,XY.Close,XY.Volume",
        "open_xy,high_xy,low_xy,close_xy,volume_xy",
        "1. open,2. high,3. low,4. close,5. volume",
    ],
)
def test_bars_are_one_series(names):
    names = names.split(",")
    table = read(BARS.set_axis(names, axis=1))
    assert (table.kind, table.columns, table.available) == ("prices", (names[3],), tuple(names))
    assert_returns(table, CLOSES)


def test_the_adjusted_close_comes_first_and_can_be_overridden():
    bars = BARS.assign(**{"Adj Close": PRICES["birch"]})
    assert_returns(read(bars), PRICE_RETURNS["birch"])
    assert_returns(read(bars, columns=["close"]), CLOSES)
    assert "close" in asked(bars, "columns", columns=["shut"]).choices


def test_the_previous_close_gives_the_return_across_a_split():
    bars = BARS.assign(pre_close=BARS["close"].shift()).astype(float)
    bars.iloc[40:] /= 2
    assert_returns(read(bars), CLOSES)
    assert_returns(read(bars, columns=["close"]), CLOSES)


def test_the_previous_close_is_not_used_where_days_were_left_out():
    bars = BARS.assign(pre_close=BARS["close"].shift())[::5]
    assert_returns(read(bars), bars["close"].pct_change()[1:])


@pytest.mark.parametrize("swap", [False, True])
def test_bars_of_several_tickers(swap):
    bars = pd.concat({"LOW": BARS, "C": BARS * 2}, axis=1)
    table = read(bars.swaplevel(axis=1) if swap else bars)
    assert_returns(table, pd.concat([CLOSES, CLOSES], axis=1))


@pytest.mark.parametrize("names", [["LOW", "OPEN", "V"], ["price", "b", "c"], ["a_close", "b_close", "c_close"]])
def test_tickers_named_like_fields_are_series(names):
    assert_returns(read(PRICES.set_axis(names, axis=1)), PRICE_RETURNS)


@pytest.mark.parametrize("names", [["low", "mid", "high"], ["close", "open", "vol"], ["day", "month", "year"]])
def test_strategies_named_like_fields_are_series(names):
    assert_returns(read(RETURNS.set_axis(names, axis=1)), RETURNS)


@pytest.mark.parametrize("header", [False, ["Apertura", "Massimo", "Minimo", "Chiusura", "Volumi"]])
def test_bars_without_known_names_are_asked_about(header):
    text = BARS.to_csv(header=header)
    likeliest = next(iter(asked(text, "columns").choices.values()))
    assert_returns(read(text, columns=likeliest), CLOSES)


def test_volumes_and_drawdowns_are_not_series():
    curve = pd.DataFrame({"equity": PRICES["ash"], "drawdown": PRICES["ash"] / PRICES["ash"].cummax() - 1})
    table = read(curve.assign(volume=BARS["volume"]))
    assert_returns(table, CLOSES)
    assert noted(table, "“drawdown”, “volume”")


def test_prices_beside_returns_are_asked_about():
    mixed = pd.DataFrame({"equity": PRICES["ash"], "daily": RETURNS["ash"]})
    choices = asked(mixed, "columns").choices
    assert_returns(read(mixed, columns=choices["The prices"]), CLOSES)
    assert_returns(read(mixed, columns=choices["The returns"]), RETURNS["ash"])
    asked(mixed, "kind", columns=choices["All of them"])


@pytest.mark.parametrize("step", [1, -1])
def test_strategies_beside_their_close_are_asked_about_but_its_own_change_is_not(step):
    bars = BARS.assign(change=BARS["close"].diff(), daily_return=CLOSES)[::step]
    assert_returns(read(bars), CLOSES)
    both = bars.assign(long_or_flat=CLOSES.where(RETURNS["birch"] > 0, 0), other=RETURNS["cedar"])
    assert asked(both, "columns").choices["The returns"] == ("long_or_flat", "other")


def test_a_cash_rate_that_dips_below_zero_is_no_negative_price():
    frame = RETURNS.assign(cash=np.linspace(2e-4, -2e-6, 80))
    assert_returns(read(frame), frame)


def long(frame, value, label="ticker"):
    return frame.rename_axis(columns=label).stack().rename(value).reset_index()


@pytest.mark.parametrize("label", ["ticker", "Kennung"])
@pytest.mark.parametrize("codes", [["000001", "000651", "600000"], ["A", "NA", "C"]])
@pytest.mark.parametrize("by_ticker", [False, True])
def test_a_long_panel(codes, label, by_ticker):
    panel = long(PRICES.set_axis(codes, axis=1), "close", label)
    table = read(panel.sort_values(label, kind="stable") if by_ticker else panel)
    assert (sorted(table.returns), table.columns) == (sorted(codes), ("close",))
    np.testing.assert_allclose(table.returns[codes], PRICE_RETURNS)


def test_long_returns_under_two_labels():
    frame = RETURNS.set_axis(pd.MultiIndex.from_tuples([(5, 20), (5, 50), (10, 50)], names=["fast", "slow"]), axis=1)
    table = read(frame.stack(["fast", "slow"]).rename("ret"))
    assert list(table.returns) == ["5/20", "5/50", "10/50"]
    assert_returns(table, RETURNS)


def test_a_panel_with_several_unknown_columns_is_asked_about():
    panel = long(PRICES, "mid").assign(other=1.5)
    assert list(asked(panel, "columns").choices) == ["mid", "other"]
    assert_returns(read(panel, columns=["mid"]), PRICE_RETURNS)


def test_a_panel_without_dates_is_not_run_together():
    with pytest.raises(ValueError, match="date"):
        read(long(PRICES, "close").drop(columns="date").to_csv(index=False))


@pytest.mark.parametrize("gap", [np.nan, 0])
def test_a_missing_price_is_no_return(gap):
    prices = PRICES.copy()
    prices.iloc[10:12, 0] = gap
    returns = read(prices).returns["ash"]
    assert returns[DAYS[10:12]].isna().all()
    assert returns[DAYS[12]] == pytest.approx(PRICES.iloc[12, 0] / PRICES.iloc[9, 0] - 1)


@pytest.mark.parametrize("scale", [1e-8, 1e-3, 1, 1e6])
@pytest.mark.parametrize("rows", [4, 80])
def test_prices_of_any_size(scale, rows):
    table = read(PRICES[:rows] * scale)
    assert (table.kind, table.percent) == ("prices", False)
    assert_returns(table, PRICE_RETURNS[: rows - 1])


def test_returns_of_100_percent_or_more():
    frame = RETURNS.copy()
    frame.iloc[3, 0], frame.iloc[9, 1] = 1.0, 4.5
    assert_returns(read(frame), frame)


def test_idle_and_cash_columns_go_with_the_returns():
    frame = RETURNS.assign(idle=0.0, cash=np.linspace(1e-4, 2e-4, 80), rare=[0.0] * 78 + [0.01, 0.02])
    assert_returns(read(frame), frame)
    assert_returns(read(frame * 100), frame)


def test_a_few_columns_keep_the_unit_of_the_rest():
    frame = RETURNS.assign(cash=np.linspace(1e-4, 2e-4, 80))
    assert_returns(read(frame * 100, columns=["cash"]), frame["cash"])


def test_percent_is_inferred_and_can_be_overridden():
    table = read(RETURNS * 100)
    assert (table.kind, table.percent) == ("returns", True)
    assert_returns(table, RETURNS)
    assert_returns(read(RETURNS, percent=True), RETURNS / 100)
    assert_returns(read(RETURNS * 100, percent=False), RETURNS * 100)


def test_a_size_that_fits_either_unit_is_asked_about_unless_the_header_tells():
    asked(RETURNS * 15, "percent")
    assert read((RETURNS * 15).add_suffix(" (%)")).percent


def test_percent_beside_fractions_is_asked_about():
    asked(RETURNS * [1, 1, 100], "columns")
    asked(RETURNS * [1, 100, 100], "columns")


def test_log_returns():
    assert_returns(read(np.log1p(RETURNS["ash"]).rename("log_return")), RETURNS["ash"])


def test_profits_in_money_are_refused():
    with pytest.raises(ValueError, match="amounts of money"):
        read(RETURNS * 1e5)


@pytest.mark.parametrize("unit", [1, 100])
@pytest.mark.parametrize("drift", [0, 0.02])
def test_cumulative_returns(unit, drift):
    returns = RETURNS + drift
    cumulative = unit * ((1 + returns).cumprod() - 1)
    assert "cumulative" in asked(cumulative, "kind").choices.values()
    table = read(cumulative, kind="cumulative")
    assert (table.kind, table.percent, table.equity_curves) == ("prices", unit == 100, True)
    assert_returns(table, returns[1:])


def test_growth_factors():
    assert "1 + r" in str(asked(1 + RETURNS, "kind"))
    assert_returns(read(1 + RETURNS, kind="returns"), RETURNS)


@pytest.mark.parametrize("name", ["close", "oil"])
def test_negative_prices(name):
    prices = PRICES["birch"].rename(name)
    prices.iloc[30] = -37.5
    assert "-37.5 on 2023-02-13" in str(asked(prices, "kind"))
    with pytest.raises(ValueError, match="negative price"):
        read(prices, kind="prices")


def test_equity_curves_start_alike():
    assert read(1e4 * PRICES / PRICES.iloc[0]).equity_curves
    assert read((1 + RETURNS).cumprod()).equity_curves
    assert not read(PRICES).equity_curves


@pytest.mark.parametrize("frame", [BARS, PRICES, RETURNS * 100, long(RETURNS, "return")])
def test_what_a_table_reports_can_be_passed_back(frame):
    table = read(frame)
    again = read(frame, kind=table.kind, columns=table.columns, percent=table.percent)
    pd.testing.assert_frame_equal(again.returns, table.returns)


def test_an_ambiguity_survives_pickling():
    error = asked(1 + RETURNS, "kind")
    copy = pickle.loads(pickle.dumps(error))
    assert (str(copy), copy.option, copy.choices) == (str(error), error.option, error.choices)


def test_summed_returns():
    returns = pd.DataFrame(
        np.random.default_rng(0).normal(0, 0.01, (300, 2)), pd.bdate_range("2020-01-01", periods=300)
    )
    assert "summed" in asked(returns.cumsum(), "kind").choices.values()
    assert read(returns.cumsum(), kind="summed").returns.to_numpy() == pytest.approx(returns.to_numpy()[1:])


def test_one_week_of_hourly_bars_counts_as_a_year_of_such_days():
    hours = [day + pd.Timedelta(hours=hour) for day in pd.bdate_range("2026-04-13", periods=5) for hour in range(9, 16)]
    assert read(pd.DataFrame({"close": np.linspace(100, 104, 35)}, hours)).periods_per_year == 7 * 252
