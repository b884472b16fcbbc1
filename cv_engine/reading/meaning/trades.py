"""Rows that are events and not periods, such as trades. They are booked on a daily calendar."""

import re

import numpy as np
import pandas as pd

from cv_engine._core.checks import Bools, Floats, Ints
from cv_engine.reading.ambiguity import Ambiguity
from cv_engine.reading.cells.dates import Times
from cv_engine.reading.cells.numbers import NumberReader
from cv_engine.reading.cells.spelling import Content, number, tidy
from cv_engine.reading.cells.vocabulary import Says, read_name
from cv_engine.reading.files.grid import Grid, matches
from cv_engine.reading.meaning.candidates import Candidate
from cv_engine.reading.meaning.conversion import DIVISORS, PER_PERIOD

_ENTRY = r"(?i)^(entry|in|open)\b|开仓|进场|入场"
_EXIT = r"(?i)^(exit|out|close)\b|平仓|出场"
_DEPOSIT = r"(?i)^(balance|deposit|withdrawal|credit|入金|出金)$"
_MANY_ROWS = 0.25
_REGULAR = 0.85
"""The share of its places that a regular calendar fills."""
_CAPITAL_FIT = 0.02


def are_periods(times: Times) -> bool:
    """Whether rows in time order keep a regular calendar of bars, days, weeks or months, holidays aside."""
    days = times.astype("datetime64[D]")
    starts = days[np.append(True, days[1:] != days[:-1])]
    if len(starts) < len(times):
        bars = len(pd.unique((times - days).view(np.int64)))
        # Summer time may move the bars, and so double their times of day.
        if np.mean(times[1:] != times[:-1]) < _REGULAR or len(times) < _REGULAR * len(starts) * bars / 2:
            return False
    gaps = np.diff(starts).astype(float)
    if len(gaps) < 2 or np.mean(np.busday_count(starts[:-1], starts[1:]) <= 1) >= _REGULAR:
        return True
    return bool(np.median(gaps) >= 5 and np.mean(np.abs(gaps / np.median(gaps) - 1) < 0.25) >= _REGULAR)


def entry_rows(grid: Grid) -> Bools | None:
    """Where each trade has one row for its entry and one for its exit: the former, which may repeat its profit."""
    for column in grid.columns:
        if column.content is Content.TEXT and any(re.search(_EXIT, cell) for cell in column.sample):
            entries = matches(column.text, _ENTRY)
            if min(entries.mean(), matches(column.text, _EXIT).mean()) > _MANY_ROWS:
                return entries
    return None


def trade_results(
    account: Candidate, candidates: list[Candidate], numbers: NumberReader, notes: list[str]
) -> tuple[Floats, float | None]:
    """What each row of a list of trades books, and the deposit that the list opens with, if it does."""
    grid, values = numbers.grid, numbers.read(account.column).copy()
    deposits = np.zeros(len(values), dtype=bool)
    for column in grid.columns if account.unit == "money" else ():
        deposits |= matches(column.text, _DEPOSIT) if column.content is Content.TEXT else False
    deposit = float(values[deposits][0]) if deposits.any() and values[deposits][0] > 0 else None
    entries = entry_rows(grid)
    values[deposits if entries is None else deposits | entries] = np.nan
    # A cost written with its sign is booked beside the profit. One without is taken as already in it.
    for cost in candidates if account.unit == "money" and not account.says(Says.NET) else ():
        if cost.name.says == Says.COST and cost.name.is_known and cost.shape.lowest < 0:
            booked = numbers.read(cost.column)
            values = np.where(np.abs(booked) > 0, np.nan_to_num(values) + booked, values)
            cost.reason = "a cost, added to each trade's profit"
            notes.append(f"Each trade's profit includes its {cost.column.name}.")
    return values, deposit


def book_daily(
    values: Floats, units: list[str], times: Times, series: Ints, start: np.datetime64
) -> tuple[Floats, pd.DatetimeIndex]:
    """Each column's events, which are in time order, as one value a day for each series, from `start` on.

    The days are weekdays, unless something happens on a Saturday. An event on Sunday then counts on Monday.
    """
    days = times.astype("datetime64[D]")
    week = "Mon Tue Wed Thu Fri" + (" Sat Sun" if np.is_busday(days, "Sat").any() else "")
    days = np.busday_offset(days, 0, "forward", week)
    calendar = np.arange(min(start.astype("datetime64[D]"), days[0]), days[-1] + 1)
    index = pd.DatetimeIndex(calendar[np.is_busday(calendar, week)].astype("datetime64[us]"), name="date")
    booked = []
    for events, unit in zip(values, units, strict=True):
        scale, is_compounded = DIVISORS.get(unit, 1), unit in ("return", "percent", "basis_points", "factor")
        gains = pd.Series(np.log1p(events / scale - (unit == "factor")) if is_compounded else events)
        by_day = gains.groupby([days.astype("datetime64[us]"), series])
        daily = (by_day.sum() if unit in PER_PERIOD else by_day.last()).unstack().reindex(index)
        daily = daily.fillna(0) if unit in PER_PERIOD else daily.ffill()
        booked.append(
            np.expm1(daily.to_numpy().T) * scale + (unit == "factor") if is_compounded else daily.to_numpy().T
        )
    return np.concatenate(booked), index


def find_capital(money: Candidate, candidates: list[Candidate], grid: Grid) -> float | None:
    """From a column or a title that states it, or from the same running profit in money and in percent."""
    for each in candidates:
        is_named = each.says(Says.CAPITAL) or each.name.words == ("capital",)
        if is_named and not each.shape.step and each.shape.first > 0:
            return each.shape.first
    for title in grid.titles:
        for label, amount in re.findall(r"([^\d]+)(\d(?:[\d.,']| (?=\d{3}))*)", title):
            if Says.CAPITAL in read_name(label).says and (capital := number(tidy(amount.rstrip(".,")), ".")):
                return capital
    totals = [each.values for each in candidates if each.unit == "cumulative_money"] or [np.nancumsum(money.values)]
    for each in candidates:
        is_share = each.says(Says.CUMULATIVE) and each.says(Says.PROFIT | Says.RETURN) and each.unit == "cumulative"
        if is_share and (capital := _common_ratio(totals[0], each.values / (100 if each.says_percent else 1))):
            return capital
    return None


def ask_for_capital(name: str, values: Floats) -> Ambiguity:
    """Offers round amounts that dwarf a single profit or loss."""
    least = 10 ** max(3, int(np.ceil(np.log10(1 + np.fmax.reduce(np.abs(values), axis=None, initial=0)))))
    return Ambiguity(
        f"{name} holds profits in money, and the file does not say on what capital. Give the starting capital.",
        "capital",
        {f"{least * times:,}": float(least * times) for times in (10, 100, 1000, 1)},
    )


def _common_ratio(money: Floats, shares: Floats) -> float | None:
    """The roundest amount that these shares, which are themselves rounded, are shares of."""
    known = ~np.isnan(money + shares)
    money, shares = money[known], shares[known]
    if not shares.any() or (fitted := float(money @ shares / (shares @ shares))) <= 0:
        return None

    def error(capital: float) -> float:
        return float(np.abs(money / capital - shares).max())

    if error(fitted) > _CAPITAL_FIT * np.abs(shares).max():
        return None
    rounded = (float(f"{fitted:.{digits}g}") for digits in range(1, 10))
    return next((capital for capital in rounded if error(capital) <= 2 * error(fitted) + 1e-12), fitted)
