"""Series in any unit into simple returns."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from cv_engine._core.checks import Floats
from cv_engine._core.errors import InputError
from cv_engine._core.wording import counted, quote, time_text

DIVISORS = {
    "percent": 100,
    "log_percent": 100,
    "cumulative_percent": 100,
    "summed_percent": 100,
    "basis_points": 10_000,
}
PER_PERIOD = ("return", "percent", "basis_points", "log", "log_percent", "factor", "money")
"""The units in which a row stands alone. In the others, the return after a gap spans that gap."""

_SAME_RETURN = 1e-4
_LARGEST_FIRST_STEP = 3
"""A first total that is this many times any later step was earned before the file starts, not in one period."""


@dataclass(frozen=True, eq=False)
class Series:
    """Series of one unit and role, as they are written. `values` has a row for each name."""

    values: Floats
    index: pd.Index
    names: list[str]
    unit: str
    role: str

    def when(self, row: int) -> str:
        is_dated = isinstance(self.index, pd.DatetimeIndex)
        return f"on {time_text(self.index[row])}" if is_dated else f"in row {row + 1:,} of the data"

    def cite(self, place: int, row: int) -> str:
        return f"{quote(self.names[place])} is {self.values[place, row]:g} {self.when(row)}"


def to_returns(series: Series, capital: float | None, notes: list[str]) -> Floats:
    """Simple returns as fractions, with NaN where there is none. `capital` is needed for money."""
    unit = series.unit
    values = series.values / DIVISORS[unit] if unit in DIVISORS else series.values
    if unit == "value":
        returns = _changes(_ended_by_ruin(series, values, notes))
    elif unit.startswith("log"):
        returns = np.expm1(values)
    elif unit in PER_PERIOD and unit != "money":
        returns = values - 1 if unit == "factor" else values
    else:
        totals = np.where(np.isnan(values), np.nan, np.nancumsum(values, axis=1)) if unit == "money" else values
        totals = _from_zero(totals, keeps_first=unit == "money")
        if unit.startswith("summed"):
            returns = np.where(np.isnan(totals), np.nan, pd.DataFrame(totals.T).ffill().diff().to_numpy().T)[:, 1:]
        else:
            account = totals + (capital if capital and "money" in unit else 1)
            account[:, 1:] = _ended_by_ruin(series, account[:, 1:], notes)
            returns = _changes(account)[:, 1:]
    if (infinite := np.isinf(returns)).any():
        raise InputError(f"{series.cite(*np.argwhere(infinite)[0])}, which gives an infinite return. Correct it.")
    return returns


def allow_for_splits(returns: Floats, closes: Floats, previous: Floats) -> bool:
    """Measure from the previous close where it was adjusted, in place, and say whether it ever was."""
    stated = np.where(previous > 0, closes / previous - 1, np.nan)
    gaps = np.abs(stated - returns)
    differs = gaps >= _SAME_RETURN
    # Where the file skips days, the previous close is not that of the row before.
    differs &= (differs.sum(axis=1) <= (gaps < _SAME_RETURN).sum(axis=1))[:, None]
    returns[differs] = stated[differs]
    return bool(differs.any())


def _from_zero(totals: Floats, *, keeps_first: bool) -> Floats:
    """Running totals with a 0 put before them, unless their first is itself the start."""
    first = totals[np.arange(len(totals)), np.isnan(totals).argmin(axis=1)]
    largest = np.fmax.reduce(np.abs(np.diff(totals)), axis=1, initial=0)
    is_earned = keeps_first | ((first != 0) & (np.abs(first) <= _LARGEST_FIRST_STEP * largest))
    return np.column_stack([np.where(is_earned, 0, np.nan), totals])


def _ended_by_ruin(series: Series, levels: Floats, notes: list[str]) -> Floats:
    """An account that is used up stays at 0. Any other 0 is a gap, and a market's price cannot be negative."""
    touching = np.flatnonzero(np.fmin.reduce(levels, axis=1) <= 0)
    levels, gaps, ruined = levels.copy() if len(touching) else levels, 0, []
    for place in touching.tolist():
        level = levels[place]
        if series.unit == "value" and series.role != "strategy":
            if (level < 0).any():
                where = series.cite(place, int((level < 0).argmax()))
                raise InputError(f"{where}, and a negative price has no return. Correct it, or choose another unit.")
            is_lost = np.zeros(len(level), dtype=bool)
        elif series.unit == "value":
            recovers = np.logical_or.accumulate(level[::-1] > 0)[::-1]
            is_lost = np.logical_or.accumulate(level > 0) & ((level < 0) | ((level == 0) & ~recovers))
        else:
            is_lost = level <= 0
        end = int(is_lost.argmax()) if is_lost.any() else len(level)
        gaps += int((level[:end] == 0).sum())
        level[:end][level[:end] <= 0] = np.nan
        level[end:] = 0
        ruined += [f"{quote(series.names[place])} {series.when(end)}"] if end < len(level) else []
    if ruined:
        notes.append(
            f"All is lost, and later returns are 0: {', '.join(ruined[:3])}{' and more' if ruined[3:] else ''}."
        )
    if gaps:
        notes.append(f"A price of 0 counts as missing: {counted(gaps, 'cell')}.")
    return levels


def _changes(levels: Floats) -> Floats:
    """The return since the last level there was. Once a level is 0, nothing more is gained or lost."""
    returns = np.empty(levels.shape)
    returns[:, 0] = np.nan
    np.divide(levels[:, 1:], levels[:, :-1], out=returns[:, 1:])
    for place in np.flatnonzero(~(levels.min(axis=1) > 0)):
        known = np.flatnonzero(~np.isnan(levels[place]))
        before, after = levels[place, known[:-1]], levels[place, known[1:]]
        returns[place] = np.nan
        returns[place, known[1:]] = np.where(before > 0, after / before, 1)
    returns -= 1
    return returns
