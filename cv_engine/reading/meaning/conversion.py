"""Series as the file holds them into simple returns."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from cv_engine._core.checks import Floats
from cv_engine._core.errors import InputError
from cv_engine._core.wording import counted, quote, quote_some
from cv_engine.reading.cells.vocabulary import SAYS_LOG, SAYS_PERCENT
from cv_engine.reading.meaning.series import Series
from cv_engine.reading.meaning.shapes import (
    Profile,
    Shape,
    ask_for_columns,
    group_by_shape,
    infer_kind,
    infer_percent,
    profile,
)


@dataclass(frozen=True, eq=False)
class Converted:
    returns: pd.DataFrame
    kind: str
    percent: bool
    equity_curves: bool


def to_returns(
    series: Series, kind: str | None, percent: bool | None, periods_per_year: float, is_chosen: bool, notes: list[str]
) -> Converted:
    """`is_chosen` is whether the caller named the columns. The series' values may be overwritten."""
    values, closes, used = series.values, series.choice.closes, [column.name for column in series.choice.columns]
    profiles = [
        profile(row, column.name, column in closes, sign)
        for row, column, sign in zip(values, series.sources, series.has_percent_sign, strict=True)
    ]
    groups = group_by_shape(profiles)
    if len(groups) > 1 and not is_chosen and not closes and used == series.names:
        raise ask_for_columns(groups, used)
    # A cash rate picked from among returns is a return, in their unit.
    peers = [profile(row, name, False, False) for name, row in series.neighbours.items()]
    if not peers or closes or list(group_by_shape(profiles + peers)) != [Shape.RETURNS]:
        peers = []
    are_returns = list(groups) == [Shape.RETURNS] and not closes and kind != "prices"
    negative = None if are_returns else _negative_price(series, profiles, is_known=kind == "prices")
    kind = kind or ("returns" if peers else infer_kind(groups, series.names, negative))

    if kind == "prices":
        if negative:
            raise InputError(f"{negative}, and a negative price has no return. Correct it, or choose another kind.")
        what, percent, returns = "prices", False, _from_prices(series, notes)
    elif kind == "returns" and list(groups) == [Shape.GROWTH] and not percent:
        what, percent, returns = "returns written as 1 + r", False, values - 1
    else:
        percent = _to_fractions(series, profiles, peers, kind != "returns", percent, periods_per_year)
        what = f"{'' if kind == 'returns' else kind + ' '}returns, {'in percent' if percent else 'in fractions'}"
        if kind == "returns":
            returns = _from_returns(series, notes)
            if next(iter(groups)) in (Shape.CUMULATIVE, Shape.PRICES):
                notes.append("These values build on each other, which each period's returns do not. Check the kind.")
        else:
            returns = _from_cumulative(series) if kind == "cumulative" else _from_sums(series.values)
    notes.insert(0, f"Read as {what}: {quote_some(used)}.")
    are_curves = kind in ("cumulative", "summed") or (kind == "prices" and not closes and _start_alike(values))
    frame = _frame(returns, series, kind, notes)
    return Converted(frame, "returns" if kind == "returns" else "prices", bool(percent), are_curves)


def _negative_price(series: Series, profiles: list[Profile], is_known: bool) -> str | None:
    """Where a price is first below 0. Unless they are known to be prices, it takes a close or a rare dip."""
    for place, found in enumerate(profiles):
        if found.lowest < 0:
            values = series.values[place]
            below, first = values < 0, values[~np.isnan(values)][0]
            is_dip = found.shape is Shape.CUMULATIVE and below.mean() < 0.05 and first > 10 * found.step
            if is_known or is_dip or series.sources[place] in series.choice.closes:
                return series.cite(place, int(below.argmax()))
    return None


def _changes(prices: Floats) -> Floats:
    """The return since the last price there was. A missing price, or one of 0, has no return."""
    returns = np.empty(prices.shape)
    returns[:, 0] = np.nan
    np.divide(prices[:, 1:], prices[:, :-1], out=returns[:, 1:])
    for place in np.flatnonzero(~(prices.min(axis=1) > 0)):
        known = np.flatnonzero(prices[place] > 0)
        returns[place] = np.nan
        returns[place, known[1:]] = prices[place, known[1:]] / prices[place, known[:-1]]
    returns -= 1
    return returns


def _from_prices(series: Series, notes: list[str]) -> Floats:
    returns, is_corrected = _changes(series.values), False
    for place, previous in series.previous.items():
        usable = ~np.isnan(returns[place]) & (previous > 0)
        true = series.values[place, usable] / previous[usable] - 1
        # Where the file skips days, the previous close is not that of the row before.
        if usable.any() and np.mean(np.abs(true - returns[place, usable]) < 1e-4) >= 0.5:
            returns[place, usable], is_corrected = true, True
    if is_corrected:
        names = quote_some([column.name for column in series.choice.previous.values()])
        notes.append(f"Returns are measured from {names}, which allows for splits and dividends.")
    if zeros := np.count_nonzero(series.values == 0):
        notes.append(f"A price of 0 counts as missing: {counted(int(zeros), 'cell')}.")
    return returns


def _to_fractions(
    series: Series,
    profiles: list[Profile],
    peers: list[Profile],
    is_cumulative: bool,
    percent: bool | None,
    periods_per_year: float,
) -> bool:
    """Divide in place what is in percent. A percent sign in the cells always counts."""
    bare = [place for place, sign in enumerate(series.has_percent_sign) if not sign]
    if not bare:
        percent = True
    elif percent is None:
        says = all(SAYS_PERCENT.search(f"{series.sources[at].name} ({series.sources[at].unit})") for at in bare)
        witnesses = [profiles[place] for place in bare] + peers
        names = [series.names[place] for place in bare] + list(series.neighbours)
        percent = infer_percent(witnesses, names, is_cumulative, periods_per_year, says)
    series.values[slice(None) if percent else np.array(series.has_percent_sign)] /= 100
    return percent


def _from_cumulative(series: Series) -> Floats:
    if (ruined := series.values <= -1).any():
        raise InputError(
            f"As a fraction, {series.cite(*np.argwhere(ruined)[0])}: all is lost, and no return can follow. "
            "Check the unit, or give the account's value."
        )
    return _changes(1 + series.values)


def _from_sums(totals: Floats) -> Floats:
    """The change since the last total there was."""
    changes = pd.DataFrame(totals.T).ffill().diff().to_numpy().T
    return np.where(np.isnan(totals), np.nan, changes)


def _from_returns(series: Series, notes: list[str]) -> Floats:
    if logs := [place for place, column in enumerate(series.sources) if SAYS_LOG.search(column.name)]:
        series.values[logs] = np.expm1(series.values[logs])
        notes.append(f"Log returns are turned into simple ones: {quote_some([series.names[at] for at in logs])}.")
    return series.values


def _start_alike(levels: Floats) -> bool:
    """Whether several series start from one value, or within a period's move of one round value."""
    priced = levels > 0
    first = levels[np.arange(len(levels)), priced.argmax(axis=1)][priced.any(axis=1)]
    if len(first) < 2:
        return False
    base = 10 ** np.round(np.log10(np.median(first)))
    return bool(np.allclose(first, first[0], rtol=1e-9, atol=0) or (np.abs(first / base - 1) < 0.05).all())


def _frame(returns: Floats, series: Series, kind: str, notes: list[str]) -> pd.DataFrame:
    """The returns without the series and the dates that have none."""
    if (infinite := np.isinf(returns)).any():
        raise InputError(f"{series.cite(*np.argwhere(infinite)[0])}, which gives an infinite return. Correct it.")
    known = ~np.isnan(returns)
    has_series, has_date = np.asarray(known.any(axis=1)), np.asarray(known.any(axis=0))
    if not has_series.any():
        raise InputError(f"{quote(series.names[0])} has too few values to give a return. Give one for each period.")
    names, index = pd.Index(series.names, dtype=str), series.index
    if not has_series.all():
        notes.append(f"Left out for having too few values: {quote_some(list(names[~has_series]))}.")
        returns, names = returns[has_series], names[has_series]
    if not has_date.all():
        returns = returns[:, 1:] if has_date[1:].all() else returns.compress(has_date, axis=1)
        index = index[has_date]
    if empty := int(np.isnan(series.values[:, ~has_date]).all(axis=0).sum()):
        bridged = "" if kind == "returns" else " The next return spans the gap."
        notes.append(f"Left out for having no value: {counted(empty, 'row')}.{bridged}")
    if not isinstance(index, pd.DatetimeIndex):
        index = pd.RangeIndex(len(index))
    return pd.DataFrame(returns.T, index, names, copy=False)
