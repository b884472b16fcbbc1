"""Argument checks shared by the public functions."""

import math
from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from cv_engine._core.dates import read_dates, time_level
from cv_engine._core.errors import InputError
from cv_engine._core.wording import quote, time_text

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Bools = NDArray[np.bool_]
Seed = int | np.random.Generator | None

_FIRST_ROWS = 32
_FEWEST_TO_JUDGE = 8
"""Fewer values than this may be anything."""
_VALUES_LOOKED_AT, _ROWS_LOOKED_AT = 100_000, 250
"""A large table is judged by evenly spaced rows: at least this many values, and this many rows."""
_LEVEL_OF_A_PRICE = 0.5
"""Nothing that never loses earns this much in a typical period."""
_YEARLY_LEVEL_OF_A_SMALL_PRICE = 1.5
"""Nor this much a year at a rate that barely changes, as the price of a penny share or of the yen would suggest."""
_PERSISTENCE_OF_A_PRICE = 0.9
_LEAST_STEPS_IN_A_TOTAL, _LEAST_SHARE_OF_STEPS = 25, 1 / 30
"""A running total's mean square is that of this many of its steps, and of this share of them all. Returns that overlap
by h periods reach h/2."""
_STEPS_IN_A_FIRST_VALUE = 4
_SHARE_OF_ORDINARY_STEPS = 0.95
_REVERSAL, _REVERSAL_IN_ERRORS = 0.25, 3
"""The steps of returns that overlap by h periods correlate −0.5 at lag h, and those of a total at no lag."""
_YEARLY_MOVE_IN_PERCENT = 2.5
"""A typical move, scaled to a year, that means a volatility of about 400 %. The wildest markets have half of that."""
_SHARE_OF_IMPOSSIBLE_LOSSES = 0.02
"""A leveraged or short position can lose more than everything, but not in this share of its losses."""


def whole_number(name: str, value: object, least: int = 0) -> int:
    if isinstance(value, bool | np.timedelta64) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    return int(value)


def real_number(name: str, value: object, *, least: float = -math.inf, above: float = -math.inf) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
        raise InputError(f"{name} must be a finite number, not {value!r}.")
    if float(value) < least or float(value) <= above:
        bound = f"at least {least:g}" if least > above else f"above {above:g}"
        raise InputError(f"{name} must be {bound}, not {value!r}.")
    return float(value)


def risk_free_rate(value: object) -> float:
    if abs(rate := real_number("risk_free", value)) > 1:
        raise InputError(f"risk_free is a fraction, so {rate:g} would be {100 * rate:g} % a year. Divide it by 100.")
    return rate


def one_of(name: str, value: object, choices: Sequence[object]) -> None:
    if value not in choices:
        raise InputError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")


def returns_frame(returns: ArrayLike | pd.DataFrame, *, fractions: bool = False) -> pd.DataFrame:
    """Finite returns as a float frame with one column per strategy, oldest first. See `check_returns`."""
    frame = number_frame(returns, "returns")
    check_returns(frame.to_numpy(), names=frame.columns, times=frame.index, fractions=fractions)
    return frame


def number_frame(table: Any, name: str) -> pd.DataFrame:
    """Any table of finite numbers with a row for each period, as a float frame, oldest first."""
    if hasattr(table, "to_pandas"):  # Polars and Arrow, whose dates NumPy would turn into numbers.
        table = table.to_pandas()
    if np.ndim(table) not in (1, 2):
        raise InputError(f"{name} must be a table with one row per period and one column per strategy.")
    frame = pd.DataFrame(table, copy=False)
    if frame.empty:
        raise InputError(f"{name} is empty. Give one row per period and one column per strategy.")
    for dtype in set(frame.dtypes.to_numpy()):
        if dtype.kind not in "fiu":
            for label, column in frame.loc[:, frame.dtypes == dtype].items():
                if dtype.kind in "mM" or pd.to_numeric(column, errors="coerce").count() < column.count():
                    raise InputError(f"Column {quote(label)} does not hold numbers. Drop it or make it the index.")
    values = frame.to_numpy(dtype=np.float64, na_value=np.nan)
    if not np.isfinite(np.einsum("ij->", values)):
        row, place = divmod(int(np.argmin(np.isfinite(values))), values.shape[1])
        label = "" if isinstance(frame.index, pd.RangeIndex) else f" ({time_text(frame.index[row])})"
        raise InputError(
            f"Column {quote(frame.columns[place])} is {'NaN' if np.isnan(values[row, place]) else 'infinite'} in "
            f"row {row}{label}. Drop that row or column, or cut the table to dates that every column covers."
        )
    return _in_time_order(pd.DataFrame(values, frame.index, frame.columns, copy=False), name)


def check_returns(
    values: Floats, *, names: pd.Index | None = None, times: pd.Index | None = None, fractions: bool = True
) -> None:
    """Refuse prices, running totals and dates that were passed as returns. NaN is passed over.

    With `fractions`, refuse percent too. Costs, compounding and a risk-free rate need fractions, whereas a Sharpe
    ratio or a rank is the same in any unit. `times` are the distinct dates, which say how long a period is.
    """
    columns = values.reshape(len(values), -1)

    def called(place: int) -> str:
        return "returns" if names is None else f"Column {quote(names[place])}"

    # Returns soon show a loss, so the first rows clear nearly every column.
    for place in np.flatnonzero(~(columns[:_FIRST_ROWS] < 0).any(axis=0)).tolist():
        column = columns[:, place][np.isfinite(columns[:, place])]
        if not _are_prices(column, times):
            continue
        if read_dates(pd.Index(column)) is not None:
            raise InputError(f"{called(place)} holds dates, such as {column[0]:.0f}. Drop it or make it the index.")
        raise InputError(
            f"{called(place)} looks like prices, not returns: it never falls below 0, and is typically "
            f"{np.median(column):.4g}. Pass prices.pct_change(), as fractions such as 0.01 for 1 %."
        )
    for place in np.flatnonzero(_start_smoothly(columns)).tolist():
        if _is_running_total(columns[:, place][np.isfinite(columns[:, place])], times):
            raise InputError(
                f"{called(place)} looks like cumulative returns: it starts near 0, and each value stays close to the "
                "last. Pass each period's own return: (1 + total).pct_change(), or total.diff() for a sum."
            )
    if fractions and (in_percent := are_percent(columns, times)).any():
        place = int(in_percent.argmax())
        raise InputError(
            f"{called(place)} looks like percent: it runs from {np.nanmin(columns[:, place]):.4g} to "
            f"{np.nanmax(columns[:, place]):.4g}, where −1 is the loss of everything. Divide it by 100."
        )


def _are_prices(column: Floats, times: pd.Index | None) -> bool:
    if len(column) < _FEWEST_TO_JUDGE or column.min() < 0:
        return False
    level = float(np.median(column))
    if level > _LEVEL_OF_A_PRICE:
        return True
    apart = column - column.mean()
    persists = np.ptp(column) > 0 and apart[1:] @ apart[:-1] > _PERSISTENCE_OF_A_PRICE * (apart @ apart)
    return bool(persists and level * _rough_year(times, undated=252) > _YEARLY_LEVEL_OF_A_SMALL_PRICE)


def _start_smoothly(columns: Floats) -> Bools:
    """For each column: whether its first values are no smaller than the steps between them. Returns seldom are."""
    first = np.nan_to_num(columns[:_FIRST_ROWS], posinf=0, neginf=0)
    steps = np.diff(first, axis=0)
    return np.asarray(np.einsum("ij,ij->j", steps, steps) <= np.einsum("ij,ij->j", first, first))


def _is_running_total(column: Floats, times: pd.Index | None) -> bool:
    if len(column) < _FEWEST_TO_JUDGE:
        return False
    steps = np.diff(column)
    if abs(column[0]) > _STEPS_IN_A_FIRST_VALUE * _size(steps) or not _wanders_far(column, steps):
        return False
    if _size(column) * _rough_year(times, undated=252) <= _YEARLY_LEVEL_OF_A_SMALL_PRICE:
        return False  # An interest rate wanders too.
    largest = np.quantile(np.abs(steps), _SHARE_OF_ORDINARY_STEPS)
    ordinary = np.clip(steps, -largest, largest)  # Returns whose mean jumps get far in a few steps.
    return _wanders_far(np.cumsum(ordinary), ordinary) and not _are_taken_back(ordinary)


def _are_taken_back(steps: Floats) -> bool:
    """Whether steps come back with the other sign at some fixed lag, as when they leave an overlapping return."""
    power = np.abs(np.fft.rfft(steps - steps.mean(), 2 * len(steps))) ** 2
    covariances = np.fft.irfft(power)
    return bool(covariances.min() < -covariances[0] * max(_REVERSAL, _REVERSAL_IN_ERRORS / math.sqrt(len(steps))))


def _wanders_far(total: Floats, steps: Floats) -> bool:
    return _size(total) > _size(steps) * math.sqrt(max(_LEAST_STEPS_IN_A_TOTAL, _LEAST_SHARE_OF_STEPS * len(steps)))


def _size(values: Floats) -> float:
    """The root of the mean square."""
    return math.sqrt(np.einsum("i,i", values, values) / len(values))


def are_percent(columns: Floats, times: pd.Index | None) -> Bools:
    """For each column: whether it often loses more than everything, or its losses are wilder than any market's."""
    sample = columns[:: max(1, min(columns.size // _VALUES_LOOKED_AT, len(columns) // _ROWS_LOOKED_AT))]
    wild_loss = -_YEARLY_MOVE_IN_PERCENT / math.sqrt(_rough_year(times, undated=52))
    n_losses, n_wild, n_impossible = (np.count_nonzero(sample < bound, axis=0) for bound in (0, wild_loss, -1))
    often_impossible = n_impossible > np.maximum(1, _SHARE_OF_IMPOSSIBLE_LOSSES * n_losses)
    return np.asarray(often_impossible | ((n_losses >= _FEWEST_TO_JUDGE) & (n_wild > n_losses / 2)))


def _rough_year(times: pd.Index | None, *, undated: float) -> float:
    """About how many periods make a year. Bars shorter than a day count as days, which errs towards accepting."""
    if isinstance(times, pd.PeriodIndex):
        times = times.to_timestamp()
    if not isinstance(times, pd.DatetimeIndex) or len(times) < 2:
        return undated
    days_apart = (times.max() - times.min()) / pd.Timedelta(days=1) / (len(times) - 1)
    return 365.25 / max(days_apart, 1)


def _in_time_order(frame: pd.DataFrame, name: str) -> pd.DataFrame:
    index = frame.index
    if isinstance(index, pd.MultiIndex) and (level := time_level(index)) is not None:
        index = index.get_level_values(level)
    if (dates := read_dates(index)) is None:
        return frame
    frame.index = dates
    if dates.hasnans:
        raise InputError(f"Row {dates.isna().argmax()} of {name} has no date. Drop it or give it one.")
    if dates.has_duplicates:
        raise InputError(
            f"{name} has {time_text(dates[dates.duplicated()][0])} more than once. "
            "Give one row per period, and a column to each strategy or asset."
        )
    return frame if dates.is_monotonic_increasing else frame.sort_index()
