"""The checks at the door: whether a table holds returns, and how many of its periods make a year."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from cv_engine import InputError, cscv, deflate_best, sharpe_ratio
from cv_engine._core.checks import check_returns, returns_frame
from cv_engine._core.periods import infer_periods_per_year

DAYS = pd.bdate_range("2018-01-01", periods=1000)
MONTHS = pd.date_range("2000-01-01", periods=120, freq="MS")
NOISE = pd.DataFrame(np.random.default_rng(0).normal(0, 0.01, (1000, 3)), DAYS, list("abc"))
GROWTH = (1 + NOISE).cumprod()


@pytest.mark.parametrize(
    "prices",
    [100 * GROWTH, GROWTH.to_numpy(), 0.3 * GROWTH, 0.01 * GROWTH, 1 + NOISE, 100 * GROWTH[:10], NOISE.assign(c=50.0)],
    ids=["shares", "an array", "below 1", "the yen", "gross returns", "ten rows", "one column"],
)
@pytest.mark.parametrize("function", [deflate_best, cscv])
def test_prices_are_refused(function, prices):
    with pytest.raises(InputError, match=r"looks like prices.*pct_change"):
        function(prices)


def test_a_column_of_dates_is_refused():
    with pytest.raises(InputError, match="“date” does not hold numbers"):
        deflate_best(pl.from_pandas(NOISE.reset_index(names="date")))
    with pytest.raises(InputError, match="“date” holds dates, such as 20180101"):
        deflate_best(NOISE.assign(date=DAYS.strftime("%Y%m%d").astype(int)))


def test_polars_columns_keep_their_names():
    assert returns_frame(pl.from_pandas(NOISE)).equals(NOISE.reset_index(drop=True))


@pytest.mark.parametrize(
    "percent",
    [100 * NOISE, 30 * NOISE, 100 * NOISE.to_numpy(), 300 * NOISE[:120].set_axis(MONTHS), NOISE.eval("c = 100 * c")],
    ids=["shares", "a calm currency", "an array", "monthly", "one column"],
)
def test_percent_is_refused_only_where_the_scale_matters(percent):
    with pytest.raises(InputError, match=r"looks like percent.*Divide it by 100"):
        returns_frame(percent, fractions=True)
    assert np.array_equal(returns_frame(percent), percent)


def test_missing_values_hide_neither_prices_nor_percent():
    for values, message in (GROWTH, "prices"), (100 * NOISE, "percent"):
        with pytest.raises(InputError, match=message):
            check_returns(values["a"].shift(100).to_numpy(), times=DAYS)


def with_values(*values):
    return NOISE["a"].mask(np.arange(1000) < len(values), np.resize(values, 1000))


@pytest.mark.parametrize(
    "returns",
    [
        pytest.param(with_values(1.0, 2.5, 14.0), id="gains of 100 % and more"),
        pytest.param(with_values(-1.0, -1.4), id="a short that lost more than everything"),
        pytest.param([1.5, 1.0, 2.0], id="three great years"),
        pytest.param(np.exp(10 * NOISE) - 1, id="a coin with a volatility of 160 %"),
        pytest.param(np.exp(30 * NOISE[:120].set_axis(MONTHS)) - 1, id="a coin by month"),
        pytest.param(np.exp(30 * NOISE[:120].to_numpy()) - 1, id="the same without dates"),
        pytest.param(pd.Series(np.linspace(0.002, 0.012, 120), MONTHS), id="Treasury bills"),
        pytest.param(NOISE.abs(), id="never a loss"),
        pytest.param([0.01] * 250, id="constant"),
        pytest.param(np.zeros(250), id="flat"),
        pytest.param(NOISE.clip(lower=0) * (NOISE > 0.02) * 50, id="rare payouts"),
    ],
)
def test_true_returns_pass(returns):
    assert np.array_equal(returns_frame(returns, fractions=True), pd.DataFrame(returns))


@pytest.mark.parametrize(
    "index",
    [
        MONTHS.strftime("%Y%m").astype(int),
        MONTHS.to_period(),
        *(MONTHS.strftime(spelling) for spelling in ("%Y%m", "%b %Y", "%B %Y", "%b-%y", "%Y-%m", "%YM%m", "%m/%Y")),
        *(MONTHS.strftime(spelling) for spelling in ("%d/%m/%Y", "%m/%d/%Y", "%Y %b", "%Y年%m月")),
    ],
    ids=lambda index: str(index[1]),
)
def test_months_are_annualised_at_12_however_they_are_written(index):
    returns = pd.Series(NOISE["a"].to_numpy()[:120], index)
    assert sharpe_ratio(returns[::-1]) == pytest.approx(returns.mean() / returns.std() * 12**0.5)


@pytest.mark.parametrize(
    ("index", "expected"),
    [
        (pd.period_range("2000Q1", periods=40, freq="Q").astype(str), 4),
        (pd.Index(range(1950, 2020), name="Year"), 1),
        (pd.RangeIndex(1950, 2020), 252),
        (pd.RangeIndex(200001, 200500), 252),
        (pd.Index(["first", "second"]), 252),
        (pd.MultiIndex.from_product([["A", "B"], MONTHS]), 12),
    ],
)
def test_quarters_years_and_labels_that_are_not_dates(index, expected):
    assert infer_periods_per_year(index) == expected


def bars(days, first="9h30min", count=13):
    return pd.DatetimeIndex(
        [day + pd.Timedelta(first) + pd.Timedelta(minutes=30 * n) for day in days for n in range(count)]
    )


@pytest.mark.parametrize("first_day", range(5))
@pytest.mark.parametrize("n_sessions", [2, 4, 5, 6, 10, 11, 22, 60])
@pytest.mark.parametrize("opening", ["9h30min", "21h30min"], ids=["by day", "across midnight"])
def test_a_few_intraday_sessions_imply_252_days_a_year(opening, n_sessions, first_day):
    assert infer_periods_per_year(bars(DAYS[first_day : first_day + n_sessions], opening)) == 13 * 252


def test_short_histories_of_other_calendars():
    assert infer_periods_per_year(DAYS[:10]) == 252
    assert infer_periods_per_year(DAYS[:20].delete(7)) == 252
    assert infer_periods_per_year(DAYS[[0, 1, 2, 3, 30, 31, 32]]) == pytest.approx(
        4 / 5 * 252
    )  # Empty weeks are a gap.
    assert infer_periods_per_year(bars(pd.date_range("2020", periods=10))) == pytest.approx(13 * 365.25)
    assert infer_periods_per_year(bars(pd.date_range("2020", periods=10), "0h", 48)) == pytest.approx(48 * 365.25)


def test_a_long_history_shows_its_own_holidays():
    sessions = DAYS[np.arange(1000) % 15 != 7]
    assert infer_periods_per_year(bars(sessions)) == pytest.approx(13 * 243.5, rel=0.005)
