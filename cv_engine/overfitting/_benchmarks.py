"""Putting returns and their benchmark on one calendar."""

from typing import TypeVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from cv_engine._core.checks import check_returns
from cv_engine._core.dates import is_dated
from cv_engine._core.errors import InputError
from cv_engine._core.periods import infer_periods_per_year
from cv_engine._core.wording import counted
from cv_engine.sharpe import one_series

Returns = TypeVar("Returns", pd.DataFrame, "pd.Series[float]")

_FEWEST_SHARED = 3
"""A line through fewer points leaves nothing beyond it."""
_FINER = 1.2
"""A calendar with this many times the periods a year of another is finer, and does not merely differ in holidays."""
_EARLIEST_MONTH_END = 24
"""The last trading day of a month falls on this day or later, even before a long holiday."""


def align(
    returns: pd.DataFrame, benchmark: ArrayLike | pd.DataFrame, *, fractions: bool = False
) -> tuple[pd.DataFrame, "pd.Series[float]"]:
    """Both over the same stretches of time, where both have returns. The finer calendar is compounded to the other."""
    has_labels = isinstance(benchmark, pd.Series | pd.DataFrame)
    known = benchmark.dropna() if isinstance(benchmark, pd.Series | pd.DataFrame) else benchmark
    market = one_series(known, "benchmark", fractions=fractions)
    if is_dated(returns.index) and is_dated(market.index):
        returns, market = _on_one_calendar(returns, market)
    elif not has_labels or is_dated(returns.index) != is_dated(market.index):
        if len(market) != len(returns):
            raise InputError(
                f"benchmark has {counted(len(market), 'return')} for {counted(len(returns), 'period')}. "
                "Give one for each period, or put dates on both."
            )
        market = market.set_axis(returns.index)

    if not returns.index.equals(market.index):
        if returns.index.has_duplicates or market.index.has_duplicates:
            raise InputError("returns and benchmark cannot be matched, as their row labels repeat. Put dates on both.")
        returns = returns[returns.index.isin(market.index)]
        market = market.reindex(returns.index)
    if len(returns) < _FEWEST_SHARED:
        raise InputError(
            f"The benchmark shares {counted(len(returns), 'period')} with the returns, too few to compare them. "
            "Give a benchmark for the same dates, or none."
        )
    return returns, market


def _on_one_calendar(returns: pd.DataFrame, market: "pd.Series[float]") -> tuple[pd.DataFrame, "pd.Series[float]"]:
    if returns.index.equals(market.index):
        return returns, market
    own_year, market_year = infer_periods_per_year(returns.index), infer_periods_per_year(market.index)
    own_ends, market_ends = _period_ends(returns.index, own_year), _period_ends(market.index, market_year)
    if own_ends.tz is None or market_ends.tz is None:
        own_ends, market_ends = own_ends.tz_localize(None), market_ends.tz_localize(None)
    returns, market = returns.set_axis(own_ends), market.set_axis(market_ends)
    if market_year > _FINER * own_year:
        return returns, _compounded(market, own_ends)
    if own_year > _FINER * market_year:
        return _compounded(returns, market_ends), market
    return returns, market


def _period_ends(index: pd.Index, periods_per_year: float) -> pd.DatetimeIndex:
    """When each period ends, written so that two sources agree on it. A day or a month ends at its last second."""
    times = index.to_timestamp(how="end") if isinstance(index, pd.PeriodIndex) else pd.DatetimeIndex(index)
    days = times.tz_localize(None).normalize()
    if days.has_duplicates:  # Intraday bars.
        return times
    names_months = (days.day == 1).all() or (days.day >= _EARLIEST_MONTH_END).all()
    if periods_per_year <= 12 and names_months:
        days = days + pd.offsets.MonthEnd(0)
    return days + pd.Timedelta(days=1, seconds=-1)


def _compounded(fine: Returns, ends: pd.DatetimeIndex) -> Returns:
    """The return from each of `ends` to the next. The first stretch, and one that `fine` ends in, may not be whole."""
    check_returns(fine.to_numpy(), times=fine.index, fractions=True)
    stretch = ends.searchsorted(fine.index)
    n_ended = ends.searchsorted(fine.index[-1], side="right")
    is_whole = (stretch > stretch[0]) & (stretch < n_ended)
    growth = (1 + fine[is_whole]).groupby(ends[np.asarray(stretch)[is_whole]]).prod()
    return growth - 1
