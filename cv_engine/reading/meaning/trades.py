"""Rows that are events and not periods, such as trades. They are booked on a daily calendar."""

import re

import numpy as np
import pandas as pd

from cv_engine._core.checks import Bools, Floats, Ints
from cv_engine._core.wording import counted, quote
from cv_engine.reading.cells.dates import Times
from cv_engine.reading.cells.numbers import NumberReader
from cv_engine.reading.cells.spelling import Content
from cv_engine.reading.files.grid import Grid, matches
from cv_engine.reading.meaning.candidates import Candidate
from cv_engine.reading.meaning.conversion import DIVISORS, PER_PERIOD
from cv_engine.reading.meaning.panels import dated_rows
from cv_engine.reading.meaning.rows import Rows

_DEPOSIT = r"(?i)^(balance|deposit|withdrawal|credit|入金|出金)$"
_PRICE, _QUANTITY = re.compile(r"price|rate$|价", re.I), re.compile(r"qty|quantity|size|shares|lots|数量|手数", re.I)
_COMPOUNDED = ("return", "percent", "basis_points", "factor")
_SAME_MULTIPLIER = 1e-3
_MANY_ROWS, _MOST_TRADES = 0.25, 0.8


def deposit_rows(grid: Grid) -> Bools:
    """The rows that a statement marks as money paid in or out. They are no profits."""
    marks = [matches(column.text, _DEPOSIT) for column in grid.columns if column.content is Content.TEXT]
    return np.asarray(np.any([np.zeros(len(grid.lines), dtype=bool), *marks], axis=0))


def trade_results(
    account: Candidate, candidates: list[Candidate], numbers: NumberReader, rows: Rows, notes: list[str]
) -> Floats:
    """What each row of a list of trades books, net of its costs. An entry's row may repeat its exit's profit."""
    written = numbers.read(account.column)
    values = written if rows.entries is None else np.where(rows.entries, np.nan, written)
    if account.unit != "money":
        return values
    values = np.where(deposit_rows(numbers.grid), np.nan, values)
    costs = [each for each in candidates if each.name.ending == "cost" and not each.name.says("cumulative", "ratio")]
    for cost in [] if account.name.says("net") else [each for each in costs if each.shape.size]:
        paid = np.nan_to_num(numbers.read(cost.column))
        # A cost with a minus sign is booked beside the profit. So is one that is paid where no profit is.
        is_signed, stands_alone = cost.shape.lowest < 0, np.mean(np.nan_to_num(written[paid != 0]) == 0) > _MANY_ROWS
        if is_signed or stands_alone or account.name.says("gross") or _is_price_change(account, candidates):
            values = np.where(paid != 0, np.nan_to_num(values) + (paid if is_signed else -paid), values)
            cost.reason = "a cost, booked with each trade"
            notes.append(f"The costs in {quote(cost.column.name)} are booked with the profits.")
        else:
            notes.append(f"The profits are taken as already net of {quote(cost.column.name)}.")
    return values


def _is_price_change(profit: Candidate, candidates: list[Candidate]) -> bool:
    """Whether profits are the change in price times the quantity and a fixed multiplier, and so hold no costs."""
    prices = [each.values for each in candidates if _PRICE.search(each.column.name)]
    quantity = next((each.values for each in candidates if _QUANTITY.search(each.column.name)), None)
    if len(prices) < 2 or quantity is None:
        return False
    multipliers = np.abs(profit.values / (prices[1] - prices[0]) / quantity)
    multipliers = multipliers[np.isfinite(multipliers)]
    is_same = np.abs(multipliers / np.median(multipliers) - 1) < _SAME_MULTIPLIER if len(multipliers) > 2 else [False]
    return bool(np.mean(is_same) > _MOST_TRADES)


def book_daily(
    values: Floats, units: list[str], profits: Floats | None, grid: Grid, rows: Rows, notes: list[str]
) -> tuple[Floats, pd.Index]:
    """Each column's events as one value a day for each series. `profits` show what an account's value opened with."""
    assert rows.dates is not None
    is_open = np.isnat(rows.dates.times) & ~matches(rows.dates.columns[0].text, r"\d") & rows.are_trades
    if n_open := np.count_nonzero(~np.isnan(values[0, is_open])):
        notes.append(f"Left out for having no exit: {counted(int(n_open), 'row')}.")
    values[:, is_open] = np.nan
    order = dated_rows(grid, rows.dates, values, notes)
    if rows.dates.times[order[0]] > rows.dates.times[order[-1]]:  # Newest first, also among rows that share a time.
        order = order[::-1]
    order = order[np.argsort(rows.dates.times[order], kind="stable")]
    values, days = values[:, order], rows.dates.times[order].astype("datetime64[D]")
    series = rows.panel.series[order] if rows.panel else np.zeros(len(order), dtype=np.intp)
    start = days[0] if rows.dates.opened is None else min(rows.dates.opened.astype(days.dtype), days[0])
    # Weekdays, unless something happens on a Saturday. What happens on Sunday evening counts on Monday.
    week = "Mon Tue Wed Thu Fri" + (" Sat Sun" if np.is_busday(days, "Sat").any() else "")
    if units[0] == "value" and not rows.panel:
        opening = values[:, :1].copy()
        if profits is not None and profits[order[0]] < opening[0, 0]:
            opening[0] -= profits[order[0]]
        start = np.busday_offset(start, -1, "forward", week)
        values, days, series = np.column_stack([opening, values]), np.append(start, days), np.append(0, series)
    days = np.busday_offset(days, 0, "forward", week)
    calendar = np.arange(start, days[-1] + np.timedelta64(1, "D"))
    calendar = calendar[np.is_busday(calendar, week)]
    booked = [_by_day(events, unit, days, series, calendar) for events, unit in zip(values, units, strict=True)]
    what = "Each trade is booked once, at its exit," if rows.are_trades else "The last value of each day is taken,"
    notes.append(f"{what} on a daily calendar.")
    return np.concatenate(booked), pd.DatetimeIndex(calendar.astype("datetime64[us]"), name="date")


def _by_day(events: Floats, unit: str, days: Times, series: Ints, calendar: Times) -> Floats:
    """Profits add up over a day, returns compound, and a level keeps its last value."""
    scale, offset = DIVISORS.get(unit, 1), 1 if unit == "factor" else 0
    if unit in _COMPOUNDED:
        return np.expm1(_by_day(np.log1p(events / scale - offset), "log", days, series, calendar)) * scale + offset
    grouped = pd.Series(events).groupby([calendar.searchsorted(days), series])
    daily = (grouped.sum() if unit in PER_PERIOD else grouped.last()).unstack().reindex(range(len(calendar)))
    if unit not in PER_PERIOD:
        daily = daily.ffill()
    return np.asarray(daily if unit == "value" else daily.fillna(0)).T
