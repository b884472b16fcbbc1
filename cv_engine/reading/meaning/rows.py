"""What a grid's rows are: periods or trades, of one series or of several."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from cv_engine._core.checks import Bools, Ints
from cv_engine._core.errors import InputError
from cv_engine.reading.cells.dates import Dates, Times, find_dates
from cv_engine.reading.cells.vocabulary import ASIDE, RESULT
from cv_engine.reading.files.grid import Grid, distinct, matches
from cv_engine.reading.meaning.panels import Panel, find_panel

_MOST_COLUMNS = 32
_REGULAR = 0.85
"""The share of its places that a regular calendar fills."""
_SAME_GAP = 0.25
_FEWEST_DAYS_OF_EVENTS = np.timedelta64(14, "D")
"""An account's irregular record over a shorter time keeps its own rows."""


@dataclass(frozen=True, eq=False)
class Rows:
    """`one_series` are the rows of the longest series, oldest first.

    `are_events` is whether the rows were written whenever something happened, at any time of day. Where a trade has
    one row for its entry and one for its exit, `entries` marks the former.
    """

    dates: Dates | None
    panel: Panel | None
    one_series: Ints
    are_trades: bool = False
    are_events: bool = False
    entries: Bools | None = None


def find_rows(grid: Grid, date_order: str | None) -> Rows:
    dates = find_dates(grid, date_order)
    if dates is None:
        rows = np.arange(len(grid.lines))
        return Rows(None, find_panel(grid, None), rows, entries=_entry_rows(grid, rows))
    if np.isnat(dates.times).all():
        raise InputError(f"{grid.cite(dates.columns[0], 0)}, which is not a date. Check the order of day and month.")
    entries = _entry_rows(grid, dates.times.view(np.int64))
    has_exits = dates.opened is not None or entries is not None
    panel = find_panel(grid, dates, of_strategies=has_exits)
    rows = _longest_series(dates.times, panel)
    times = dates.times[rows]
    if not grid.names_results or _are_periods(times):
        return Rows(dates, panel, rows)
    if has_exits or any(column.meaning.says("profit") for column in grid.columns):
        panel = find_panel(grid, dates, of_strategies=True)  # The trades in all symbols make one account.
        return Rows(dates, panel, _longest_series(dates.times, panel), are_trades=True, entries=entries)
    is_timed = bool((times != times.astype("datetime64[D]")).any())
    return Rows(dates, panel, rows, are_events=is_timed and times[-1] - times[0] >= _FEWEST_DAYS_OF_EVENTS)


def _longest_series(times: Times, panel: Panel | None) -> Ints:
    rows = np.flatnonzero(~np.isnat(times))
    if panel:
        rows = rows[panel.series[rows] == np.bincount(panel.series[rows]).argmax()]
    return rows[np.argsort(times[rows].view(np.int64), kind="stable")]


def _are_periods(times: Times) -> bool:
    """Whether rows in time order keep a regular calendar of bars, days, weeks or months, holidays aside."""
    days = times.astype("datetime64[D]")
    starts: Times = np.unique(days)
    if len(starts) < len(times):
        # Summer time may move the bars, and so double their times of day.
        bars_a_day = len(pd.unique((times - days).view(np.int64))) / 2
        if np.mean(times[1:] != times[:-1]) < _REGULAR or len(times) < _REGULAR * len(starts) * bars_a_day:
            return False
    gaps = np.diff(starts).astype(float)
    if len(gaps) < 2 or np.mean(np.busday_count(starts[:-1], starts[1:]) <= 1) >= _REGULAR:
        return True
    usual_gap = float(np.median(gaps))
    is_usual = np.abs(gaps / usual_gap - 1) < _SAME_GAP
    return usual_gap >= 5 and bool(is_usual.mean() >= _REGULAR)


def _entry_rows(grid: Grid, times: Ints) -> Bools | None:
    """Where the trades' numbers come in pairs that repeat one profit: the earlier row of each pair."""
    profit = next((column for column in grid.columns if column.meaning.says("profit")), None)
    if profit is None:
        return None
    for column in grid.columns[:_MOST_COLUMNS]:
        if column.plain is None or column.meaning.says(*RESULT, *ASIDE):
            continue
        numbered = np.flatnonzero(~np.isnan(column.plain))
        if not len(numbered) or (column.plain[numbered] % 1).any():
            continue
        trades, profits = distinct(column.text)[0], distinct(profit.text)[0]
        order = numbered[np.lexsort((times[numbered], trades[numbered]))]
        is_repeated = (np.diff(trades[order]) == 0) & (np.diff(profits[order]) == 0)
        n_profits = np.count_nonzero(matches(profit.text, "."))
        if np.bincount(trades[order]).max() == 2 and 2 * is_repeated.sum() >= _REGULAR * n_profits:
            return np.isin(np.arange(len(times)), order[:-1][is_repeated])
    return None
