"""Putting returns and their benchmark on one calendar."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from cv_engine._core.checks import Bools, Floats, are_percent, check_returns
from cv_engine._core.dates import is_dated
from cv_engine._core.errors import InputError
from cv_engine._core.periods import infer_periods_per_year
from cv_engine._core.wording import counted
from cv_engine.sharpe import one_series

_FEWEST_SHARED = 3
"""A line through fewer points leaves nothing beyond it."""
_COARSER = 1.2
"""A calendar whose dates are this many times as far apart is coarser, and does not merely differ in holidays."""
_HOLE = 5
"""A gap of more than this many usual gaps is a hole in the data, and no period."""
_SHORTEST_MONTH = 28
_EARLIEST_MONTH_END = 24
"""The last trading day of a month falls on this day or later, even before a long holiday."""


class Aligned(NamedTuple):
    """Returns and a benchmark with the same rows. `periods_per_year` is set if the returns had to be compounded."""

    returns: pd.DataFrame
    benchmark: "pd.Series[float]"
    periods_per_year: float | None = None


def align(returns: pd.DataFrame, benchmark: ArrayLike | pd.DataFrame, *, fractions: bool = False) -> Aligned:
    """Both over the same stretches of time, where both have returns. The finer calendar is compounded to the other."""
    has_labels = isinstance(benchmark, pd.Series | pd.DataFrame)
    known = benchmark.dropna() if isinstance(benchmark, pd.Series | pd.DataFrame) else benchmark
    market = one_series(known, "benchmark", fractions=fractions)
    if (
        are_percent(market.to_frame().to_numpy(), market.index)[0]
        and not are_percent(returns.to_numpy(), returns.index).any()
    ):
        raise InputError("benchmark looks like percent, and the returns like fractions. Give both as fractions.")
    new_year = None
    if is_dated(returns.index) and is_dated(market.index):
        returns, market, new_year = _on_one_calendar(returns, market)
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
    return Aligned(returns, market, new_year)


def _on_one_calendar(returns: pd.DataFrame, market: "pd.Series[float]") -> Aligned:
    if returns.index.equals(market.index) or min(len(returns), len(market)) < _FEWEST_SHARED:
        return Aligned(returns, market)
    own_ends, market_ends = _period_ends(returns.index), _period_ends(market.index)
    if own_ends.tz is None or market_ends.tz is None:
        own_ends, market_ends = own_ends.tz_localize(None), market_ends.tz_localize(None)
    returns, market = returns.set_axis(own_ends), market.set_axis(market_ends)
    own_days, market_days = _days_apart(own_ends), _days_apart(market_ends)
    if own_days > _COARSER * market_days:
        return Aligned(returns, _compounded(market.to_frame(), own_ends).iloc[:, 0])
    if market_days > _COARSER * own_days:
        return Aligned(_compounded(returns, market_ends), market, infer_periods_per_year(market_ends))
    return Aligned(returns, market)


def _period_ends(index: pd.Index) -> pd.DatetimeIndex:
    """When each period ends, written so that two sources agree on it. A day or a month ends at its last second."""
    times = index.to_timestamp(how="end") if isinstance(index, pd.PeriodIndex) else pd.DatetimeIndex(index)
    days = times.tz_localize(None).normalize()
    if days.has_duplicates:  # Intraday bars.
        return times
    names_months = (days.day == 1).all() or (days.day >= _EARLIEST_MONTH_END).all()
    if names_months and _days_apart(days) >= _SHORTEST_MONTH:
        days = days + pd.offsets.MonthEnd(0)
    return days + pd.Timedelta(days=1, seconds=-1)


def _gaps(times: pd.DatetimeIndex) -> tuple[Floats, Bools]:
    """The days from each time to the next, and which of those gaps are no hole."""
    days = np.asarray((times[1:] - times[:-1]) / pd.Timedelta(days=1))
    return days, days <= _HOLE * np.median(days)


def _days_apart(times: pd.DatetimeIndex) -> float:
    days, is_period = _gaps(times)
    return float(days[is_period].mean())


def _compounded(fine: pd.DataFrame, ends: pd.DatetimeIndex) -> pd.DataFrame:
    """The return from each of `ends` to the next, for the stretches that `fine` covers from start to end."""
    check_returns(fine.to_numpy(), times=fine.index, fractions=True)
    stretch = np.asarray(ends.searchsorted(fine.index))
    n_ended = ends.searchsorted(fine.index[-1], side="right")
    is_period = np.concatenate([[False], _gaps(ends)[1], [False]])
    is_whole = (stretch > stretch[0]) & (stretch < n_ended) & is_period[stretch]
    growth: pd.DataFrame = (1 + fine[is_whole]).groupby(ends[stretch[is_whole]]).prod()
    return growth - 1
