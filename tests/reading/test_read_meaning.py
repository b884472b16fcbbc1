"""Which columns are series, and whether they are prices or returns."""

import pickle

import numpy as np
import pandas as pd
import pytest

from tests.reading.samples import BARS, DAYS, PRICE_RETURNS, PRICES, RETURNS, asked, assert_returns, noted, read

CLOSES = PRICE_RETURNS["ash"]
MONTHS = pd.date_range("2015-01-31", periods=80, freq="ME")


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
def test_bars_without_known_names_show_in_the_numbers(header):
    table = read(BARS.to_csv(header=header))
    assert table.subject == "market"
    assert_returns(table, CLOSES)


def test_bars_of_one_quote_a_day_are_one_series():
    assert_returns(read(pd.concat([PRICES["ash"]] * 4, axis=1).assign(ticks=1).to_csv(header=False)), CLOSES)


def test_curves_that_keep_their_order_are_no_bars():
    curves = pd.DataFrame({f"{cost} bp": (1 + RETURNS["ash"] - cost / 1e4).cumprod() for cost in (0, 1, 2, 5)})
    assert_returns(read(curves), curves.pct_change()[1:])


@pytest.mark.parametrize(
    ("raw", "adjusted"),
    [
        ("Close", "Close (Adjusted)"),
        ("收盘价", "收盘价(后复权)"),
        ("收盘价(不复权)", "前复权收盘价"),
        ("close", "close_hfq"),
        ("close", "adjClose"),
        ("XY.Close", "XY.Adjusted"),
        ("close_unadj", "closeadj"),
        ("4. close", "5. adjusted close"),
    ],
)
def test_an_adjusted_close_beats_the_raw_one(raw, adjusted):
    assert_returns(read(PRICES[["ash", "birch"]].set_axis([raw, adjusted], axis=1)), PRICE_RETURNS["birch"])


@pytest.mark.parametrize("frame", [RETURNS, (1 + RETURNS).cumprod()], ids=["returns", "curves"])
def test_variants_named_like_the_parts_of_a_bar_all_stay(frame):
    names = ["mom_low", "mom_high", "mom_vol", "mom_close", "rev_close"]
    five = pd.concat([frame, frame[::-1].set_axis(DAYS).iloc[:, :2]], axis=1).set_axis(names, axis=1)
    assert list(read(five).returns) == names


def test_a_previous_close_that_was_never_adjusted_is_not_said_to_allow_for_splits():
    bars = BARS.assign(pre_close=BARS["close"].shift())
    assert not noted(read(bars), "splits")
    bars.iloc[40:, [0, 1, 2, 3, 5]] /= 2
    assert noted(read(bars), "splits")


def test_volumes_and_drawdowns_are_not_series():
    curve = pd.DataFrame({"equity": PRICES["ash"], "drawdown": PRICES["ash"] / PRICES["ash"].cummax() - 1})
    table = read(curve.assign(volume=BARS["volume"]))
    assert_returns(table, CLOSES)
    assert noted(table, "“drawdown”, “volume”")


@pytest.mark.parametrize("names", [["equity", "daily"], ["north", "south"]])
def test_a_curve_and_its_own_returns_are_one_strategy(names):
    table = read(pd.concat([PRICES["ash"], RETURNS["ash"]], axis=1, keys=names))
    assert table.columns == (names[0],)
    assert_returns(table, CLOSES)


@pytest.mark.parametrize("step", [1, -1])
def test_strategies_beside_their_close_are_asked_about_but_its_own_change_is_not(step):
    bars = BARS.assign(change=BARS["close"].diff(), daily_return=CLOSES)[::step]
    assert_returns(read(bars), CLOSES)
    both = bars.assign(long_or_flat=CLOSES.where(RETURNS["birch"] > 0, 0), other=RETURNS["cedar"])
    asked(both, "subject")
    table = read(both, subject="strategy")
    assert (table.columns, table.benchmark.name) == (("long_or_flat", "other"), "close")
    assert_returns(read(both, subject="market"), CLOSES)


def test_a_cash_rate_that_dips_below_zero_is_no_negative_price():
    frame = RETURNS.assign(bills=np.linspace(2e-4, -2e-6, 80))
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
    assert list(asked(panel, "columns").choices)[:2] == ["mid", "other"]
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
    frame = RETURNS.assign(idle=0.0, bills=np.linspace(1e-4, 2e-4, 80), rare=[0.0] * 78 + [0.01, 0.02])
    assert_returns(read(frame), frame)
    assert_returns(read(frame * 100), frame)


def test_a_few_columns_keep_the_unit_of_the_rest():
    frame = RETURNS.assign(bills=np.linspace(1e-4, 2e-4, 80))
    assert_returns(read(frame * 100, columns=["bills"]), frame["bills"])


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
    for scales in [1, 1, 100], [1, 100, 100]:
        likeliest = next(iter(asked(RETURNS * scales, "units").choices.values()))
        assert_returns(read(RETURNS * scales, units=likeliest), RETURNS)


def test_log_returns():
    assert_returns(read(np.log1p(RETURNS["ash"]).rename("log_return")), RETURNS["ash"])


def test_large_numbers_are_never_percent_unasked():
    assert list(asked(RETURNS * 1e5, "kind").choices.values())[:2] == ["money", "basis_points"]
    assert_returns(read(RETURNS * 1e4, kind="basis_points"), RETURNS)
    assert_returns(read((RETURNS * 1e4).add_suffix(" (bps)")), RETURNS)


STEADY = pd.Series([0.82, 0.75, 0.91, 0.66, 0.88, 0.79, 0.95, 0.71, 0.84, 0.77, 0.9, 0.8], MONTHS[:12])


@pytest.mark.parametrize("rows", [3, 12])
def test_steady_percent_returns_are_no_prices(rows):
    steady = STEADY[:rows]
    assert_returns(read(steady.rename("Return (%)")), steady / 100)
    assert_returns(read(steady.rename("Return")), steady / 100)
    assert_returns(read(steady.rename("fund"), percent=True), steady / 100)


def test_calm_percent_returns_do_not_pass_for_fractions():
    calm = pd.Series(np.random.default_rng(0).normal(0.017, 0.03, 500), pd.bdate_range("2020", periods=500))
    asked(calm.rename("bonds"), "percent")
    assert_returns(read(calm.rename("bonds"), percent=True), calm / 100)
    assert_returns(read(calm.rename("bonds (%)")), calm / 100)


@pytest.mark.parametrize("code", [-66, -77, -99, -999, float(np.float32(-99.99))])
@pytest.mark.parametrize("scale", [1, 100])
def test_codes_for_a_missing_return(code, scale):
    frame = RETURNS.copy()
    frame.iloc[[3, 50], 0] = np.nan
    assert_returns(read((frame * scale).fillna(code)), frame)


def test_a_total_or_a_profit_that_happens_to_be_a_code_is_kept():
    falling = pd.Series(np.linspace(0, -79, 80), DAYS, name="cumulative return (%)")
    assert read(falling, kind="cumulative").returns.notna().sum().item() == 79
    profits = pd.Series([10.0, -99.0, 12.0, -99.99], DAYS[:4], name="pnl")
    assert (1 + read(profits, capital=1000).returns["pnl"]).prod() == pytest.approx(1 + profits.sum() / 1000)


@pytest.mark.parametrize("after", [0, -50])
def test_an_account_that_is_used_up_has_lost_everything(after):
    curves = PRICES.copy()
    curves.iloc[50:, 0] = after
    expected = PRICE_RETURNS.copy()
    expected.iloc[49:, 0] = [-1] + [0] * 29
    table = read(curves.add_suffix(" equity"))
    assert_returns(table, expected)
    assert noted(table, "All is lost")


def test_a_market_that_ends_suspended_has_lost_nothing():
    bars = BARS.copy()
    bars.iloc[70:] = 0
    assert_returns(read(bars), CLOSES[:69])


def test_short_cumulative_returns_do_not_pass_for_returns():
    totals = pd.Series([0.01, 0.025, 0.02, 0.035, 0.05, 0.045, 0.06, 0.07], MONTHS[:8], name="fund")
    assert next(iter(asked(totals, "kind").choices.values())) == "cumulative"


def test_a_first_total_that_was_earned_before_the_file_starts_is_no_return():
    assert_returns(read(2 * (1 + RETURNS).cumprod() - 1, kind="cumulative"), RETURNS[1:])


@pytest.mark.parametrize("form", ["%b", "%B", "%m月", None])
@pytest.mark.parametrize("transposed", [False, True])
def test_a_grid_of_years_by_months_is_one_series(form, transposed):
    monthly = RETURNS["ash"].set_axis(MONTHS)[2:]
    grid = monthly.set_axis([monthly.index.year, monthly.index.month]).unstack()
    grid.columns = MONTHS[:12].strftime(form) if form else grid.columns
    grid = (grid * 100).assign(YTD=1.5).rename_axis("Year")
    assert_returns(read(grid.T.rename_axis("Month") if transposed else grid), monthly)


def test_periods_a_year_come_from_the_rows_analysed():
    days = pd.bdate_range("2020-01-01", periods=600)
    stock = pd.Series(100 * np.exp(np.random.default_rng(0).normal(0, 0.01, 600).cumsum()), days)
    frame = pd.DataFrame({"north": stock, "south": stock.groupby(days.to_period("M")).tail(1)[:-1] ** 0.5})
    assert read(frame, columns=["south"]).periods_per_year == 12
    assert read(frame).periods_per_year == pytest.approx(261, abs=1)


def test_periods_a_year_also_settle_the_unit_of_a_sparse_series():
    days = pd.date_range("2015-01-01", "2021-08-31")
    frame = pd.DataFrame({"north": 0.001, "south": (RETURNS["ash"] * 8).set_axis(MONTHS)}, days)
    assert_returns(read(frame, columns=["south"]), frame["south"].dropna())


@pytest.mark.parametrize("unit", [1, 100])
@pytest.mark.parametrize("drift", [0, 0.02])
def test_cumulative_returns(unit, drift):
    returns = RETURNS + drift
    cumulative = unit * ((1 + returns).cumprod() - 1)
    assert "cumulative" in asked(cumulative, "kind").choices.values()
    table = read(cumulative, kind="cumulative")
    assert (table.kind, table.percent) == ("prices", unit == 100)
    assert_returns(table, returns)


def test_growth_factors():
    assert "1 + r" in str(asked(1 + RETURNS, "kind"))
    assert_returns(read(1 + RETURNS, kind="returns"), RETURNS)


@pytest.mark.parametrize("name", ["close", "oil"])
def test_negative_prices(name):
    prices = PRICES["birch"].rename(name)
    prices.iloc[30] = -37.5
    assert "-37.5" in str(asked(prices, "kind"))
    with pytest.raises(ValueError, match=r"-37\.5 on 2023-02-13"):
        read(prices, kind="prices", subject="market")


def test_only_bars_and_closes_are_markets_unless_the_caller_says_otherwise():
    assert [read(frame).subject for frame in (PRICES, RETURNS, BARS, BARS["close"])] == ["strategy"] * 2 + [
        "market"
    ] * 2
    assert read(PRICES, subject="market").subject == "market"
    assert read(BARS, subject="strategy").subject == "strategy"


@pytest.mark.parametrize("frame", [BARS, PRICES, RETURNS * 100, long(RETURNS, "return")])
def test_what_a_table_reports_can_be_passed_back(frame):
    table = read(frame)
    again = read(frame, kind=table.kind, columns=table.columns, percent=table.percent)
    pd.testing.assert_frame_equal(again.returns, table.returns)


def test_an_ambiguity_survives_pickling():
    error = asked(1 + RETURNS, "kind")
    copy = pickle.loads(pickle.dumps(error))
    assert (str(copy), vars(copy)) == (str(error), vars(error))


def test_summed_returns():
    returns = pd.DataFrame(
        np.random.default_rng(0).normal(0, 0.01, (300, 2)), pd.bdate_range("2020-01-01", periods=300)
    )
    assert "summed" in asked(returns.cumsum(), "kind").choices.values()
    assert read(returns.cumsum(), kind="summed").returns.to_numpy() == pytest.approx(returns.to_numpy())


def test_one_week_of_hourly_bars_counts_as_a_year_of_such_days():
    hours = [day + pd.Timedelta(hours=hour) for day in pd.bdate_range("2026-04-13", periods=5) for hour in range(9, 16)]
    assert read(pd.DataFrame({"close": np.linspace(100, 104, 35)}, hours)).periods_per_year == 7 * 252
