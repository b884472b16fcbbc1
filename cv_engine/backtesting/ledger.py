"""From positions to returns: how long each is held, what it earns and trades, and the mean over the assets."""

import numpy as np
import pandas as pd

from cv_engine._core.checks import Bools, Floats, Ints
from cv_engine._core.errors import InputError
from cv_engine._core.periods import Timeline
from cv_engine.backtesting.costs import net_of_costs
from cv_engine.backtesting.fitting.alignment import period_labels
from cv_engine.backtesting.market_returns import MarketReturns, asset_numbers, by_asset_and_time, refuse_repeats

Hold = int | pd.Index
"""How many of its asset's rows a position lasts, or the time at which each row's position ends."""


class Ledger:
    """Books one position for each row of X, from the period `first` on, starting flat.

    A position earns each of its asset's returns that is dated after it opens, up to the one on which it ends.
    An asset's holding is the mean of its open positions, where a `hold` of h rows always divides by h.
    A date's return is the mean over the assets present or, for a book of weights, the sum.

    The holding changes only where a position opens or ends. The market's returns are cut into spans at those places
    once, so that booking a path needs only one holding for each span.

    Attributes
    ----------
    dates : the dates of the returns that `book` gives.
    period_starts : for each period of X from `first` on, the first place in `dates` that comes after it.
    """

    def __init__(
        self, timeline: Timeline, market: MarketReturns, hold: Hold, *, first: int = 0, is_book: bool = False
    ) -> None:
        times, asset_of_row = period_labels(timeline), asset_numbers(timeline)
        trading_dates = market.trading_dates(times[first:])
        _check_coverage(market, times[first:], trading_dates, hold)
        self._rows = by_asset_and_time(timeline.period_of_row >= first, asset_of_row, timeline.period_of_row)
        assets, periods = asset_of_row[self._rows], timeline.period_of_row[self._rows] - first
        if isinstance(hold, int):
            refuse_repeats(assets, periods, times[first:])
            if is_book:
                closing_periods = _periods_ahead_in_book(assets, periods, hold, market, trading_dates)
            else:
                closing_periods = _periods_ahead(assets, periods, hold)
            closing_dates = trading_dates.take(closing_periods, mode="clip")  # The path ends with X's last period.
        else:
            closing_dates = np.maximum(market.last_dates_by(hold)[self._rows], trading_dates[periods])

        self._booked = slice(trading_dates[0] + 1, closing_dates.max() + 1)
        self.dates = market.calendar[self._booked]
        self.period_starts = np.minimum(trading_dates - trading_dates[0], len(self.dates))
        if len(self.dates) < 2:
            raise InputError("The positions earn fewer than two returns, so the path has no spread. Bring more data.")

        # A position earns the market's returns from its `start` up to, and not including, its `stop`.
        self._market = market
        starts, stops = market.places_after(assets, trading_dates[periods], closing_dates)
        if (starts == stops).all():
            raise InputError("Every position ends before its asset's next return. Give later label ends, or hold=.")
        self._cut_into_spans(starts, stops)

        n_open = self._opened - self._closed
        self._divisors = np.where(n_open > 0, hold if isinstance(hold, int) else n_open, np.inf)
        if is_book:
            self._n_present = np.ones(len(self.dates))
        else:  # Between its events an asset is flat, and keeps its share of the capital.
            is_held = np.repeat(n_open > 0, self._lengths) if isinstance(hold, int) else None
            self._n_present = np.maximum(self._by_date(market.dates, is_held), 1)

    def book(self, positions: Floats) -> tuple[Floats, Floats]:
        """Each date's return before costs, and its turnover, from one position for each row of X."""
        positions = positions.take(self._rows)
        opened = _running_total(positions)
        closed = opened if self._closing_order is None else _running_total(positions.take(self._closing_order))
        holdings = (opened.take(self._opened) - closed.take(self._closed)) / self._divisors
        trades = holdings.copy()
        trades[1:] -= holdings[:-1] * self._follows_on
        earned = self._market.values * (holdings if self._has_single_spans else np.repeat(holdings, self._lengths))
        returns, turnover = self._by_date(self._market.dates, earned), self._by_date(self._span_dates, np.abs(trades))
        return returns / self._n_present, turnover / self._n_present

    def net_returns(self, positions: Floats, cost_bps: float = 0.0) -> "pd.Series[float]":
        """`book`, net of costs and with its dates."""
        return pd.Series(net_of_costs(*self.book(positions), cost_bps), self.dates)

    def _cut_into_spans(self, starts: Ints, stops: Ints) -> None:
        market = self._market
        is_cut = np.zeros(len(market.values) + 1, dtype=bool)
        is_cut[0] = is_cut[starts] = is_cut[stops] = True
        cuts = np.flatnonzero(is_cut[:-1])
        self._lengths = np.diff(cuts, append=len(market.values))
        self._has_single_spans = len(cuts) == len(market.values)
        self._span_dates, span_assets = market.dates[cuts], market.assets[cuts]
        self._follows_on = span_assets[1:] == span_assets[:-1]

        # How many positions have opened, and how many have closed, by the start of each span.
        self._closing_order = np.argsort(stops, kind="stable") if (stops[1:] < stops[:-1]).any() else None
        self._opened = np.cumsum(np.bincount(starts, minlength=len(is_cut)))[cuts]
        self._closed = np.cumsum(np.bincount(stops, minlength=len(is_cut)))[cuts]

    def _by_date(self, dates: Ints, amounts: Floats | Bools | None) -> Floats:
        return np.bincount(dates, amounts, len(self._market.calendar))[self._booked].astype(np.float64)


def _running_total(values: Floats) -> Floats:
    """The sum of the first 0, 1, 2... values."""
    total = np.zeros(len(values) + 1)
    np.cumsum(values, out=total[1:])
    return total


def _check_coverage(market: MarketReturns, times: pd.Index, trading_dates: Ints, hold: Hold) -> None:
    """Each period of X needs a return of its own. Events may share one, but not lie beyond all of them."""
    shared = trading_dates[1:] == trading_dates[:-1]
    if not isinstance(hold, int):
        shared &= (trading_dates[1:] < 0) | (trading_dates[1:] == len(market.calendar) - 1)
    if shared.any():
        raise InputError(market.no_value_for(times[int(shared.argmax()) + 1]))


def _periods_ahead(assets: Ints, periods: Ints, n_rows: int) -> Ints:
    """The period of the row `n_rows` later, among rows by asset and time. After an asset's last row, periods count."""
    last_of_asset = (np.cumsum(np.bincount(assets)) - 1)[assets]
    later = np.arange(len(periods)) + n_rows
    beyond_last = np.maximum(later - last_of_asset, 0)
    return np.asarray(periods[later - beyond_last] + beyond_last)


def _periods_ahead_in_book(
    assets: Ints, periods: Ints, n_rows: int, market: MarketReturns, trading_dates: Ints
) -> Ints:
    """The same for a book, which is replaced as a whole: an asset that has a return but no row has left it."""
    n_periods = len(trading_dates)
    period_of_date = np.full(len(market.calendar) + 1, -1)  # The spare place takes a trade before every return.
    period_of_date[trading_dates] = np.arange(n_periods)
    period_of_return = period_of_date[market.dates]
    is_tradable = period_of_return >= 0
    with_row = assets * n_periods + periods
    with_return = market.assets[is_tradable] * n_periods + period_of_return[is_tradable]
    with_either = np.sort(np.concatenate([with_row, with_return]), kind="stable")
    with_either = with_either[np.diff(with_either, prepend=-1) > 0]
    if len(with_either) == len(with_row):
        return _periods_ahead(assets, periods, n_rows)
    all_assets, all_periods = np.divmod(with_either, n_periods)
    return _periods_ahead(all_assets, all_periods, n_rows)[with_either.searchsorted(with_row)]
