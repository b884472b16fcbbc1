"""Time as the unit: which rows share a period, and how many periods make a year."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from cv_engine._core.checks import Ints, as_times, holds_times, real_number, time_level, whole_number
from cv_engine._core.errors import InputError
from cv_engine._core.wording import quote

Runs = Sequence[tuple[int, int]]
"""Stretches of periods as (start, stop), stop excluded."""

UNDATED_PERIODS_PER_YEAR = 252.0


@dataclass(frozen=True, eq=False)
class Timeline:
    """The distinct times in a table, oldest first, and the period of each row."""

    times: pd.Index
    period_of_row: Ints

    @classmethod
    def of(cls, X: Any, groups: ArrayLike | None = None) -> "Timeline":
        """Times come from `groups`, else from X's datetime index or level; else each row is a period."""
        if X is None and groups is None:
            raise InputError("X is None. Pass the table to split, or its timestamps as groups=.")
        n_rows = _length(groups if X is None else X)
        index = getattr(X, "index", None)
        if groups is not None:
            if np.ndim(groups) != 1 or _length(groups) != n_rows:
                raise InputError(f"groups must hold one timestamp for each of the {n_rows} rows.")
            return cls._from_codes(*_factorize(pd.Index(groups)))  # type: ignore[arg-type]
        if isinstance(index, pd.MultiIndex) and (level := time_level(index)) is not None:
            return cls._from_codes(index.codes[level], index.levels[level])
        if isinstance(index, pd.Index) and holds_times(index):
            return cls._from_codes(*_factorize(index))
        if isinstance(X, pd.DataFrame):
            _refuse_dates_in_a_column(X)
        return cls(pd.RangeIndex(n_rows), np.arange(n_rows))

    @classmethod
    def _from_codes(cls, codes: ArrayLike, labels: pd.Index) -> "Timeline":
        periods = np.asarray(codes, dtype=np.intp)
        if len(periods) and periods.min() < 0:
            raise InputError(f"Row {periods.argmin()} has no timestamp. Drop it or give it one.")
        used = np.zeros(len(labels), dtype=bool)
        used[periods] = True
        times = as_times(labels[used])
        if not (used.all() and times.is_monotonic_increasing and times.is_unique):
            place = np.zeros(len(labels), dtype=np.intp)
            place[used], distinct = times.factorize(sort=True)
            periods, times = place[periods], pd.Index(distinct)
        return cls(times.rename(labels.name), periods)

    def __len__(self) -> int:
        return len(self.times)

    def rows(self, runs: Runs) -> Ints:
        """Positions, ascending, of the rows in these periods."""
        if (first_row := self._first_row) is not None:
            pieces = [self._positions[first_row[start] : first_row[stop]] for start, stop in runs]
            return np.concatenate(pieces) if pieces else np.empty(0, dtype=np.intp)
        wanted = np.zeros(len(self.period_of_row), dtype=bool)
        for start, stop in runs:
            wanted |= (self._narrow >= start) & (self._narrow < stop)
        return np.flatnonzero(wanted)

    def label_ends(self, horizon: int | ArrayLike) -> int | Ints:
        """A fixed horizon as it is; label ends by row as the last period that each period's labels touch."""
        if np.ndim(horizon) == 0:
            return whole_number("horizon", horizon)
        ends = as_times(pd.Index(horizon))  # type: ignore[arg-type]
        if len(ends) != len(self.period_of_row):
            raise InputError(f"horizon has {len(ends)} label ends for {len(self.period_of_row)} rows. Give one a row.")
        if ends.hasnans:
            raise InputError(f"Row {ends.isna().argmax()} has no label end. Drop it, or end it on the last date.")
        mismatch = "Label ends must be timestamps like those of X, in its time zone, or row numbers if X has none."
        if holds_times(ends) != holds_times(self.times):
            raise InputError(mismatch)
        if isinstance(ends, pd.DatetimeIndex) and isinstance(self.times, pd.DatetimeIndex):
            ends = ends.as_unit(self.times.unit)  # Rounds down, which keeps each end in its period.
        try:
            last = np.asarray(self.times.searchsorted(ends, side="right")) - 1
        except TypeError as error:
            raise InputError(mismatch) from error
        if (early := last < self.period_of_row).any():
            raise InputError(
                f"The label of row {early.argmax()} ends before it starts. Give ends, not lengths, in X's row order."
            )
        latest = np.zeros(len(self), dtype=np.intp)
        np.maximum.at(latest, self.period_of_row, last)
        return latest

    @cached_property
    def _first_row(self) -> Sequence[int] | Ints | None:
        """Where each period starts, if the rows are in time order, so that a run is a slice."""
        periods = self.period_of_row
        if (periods[1:] < periods[:-1]).any():
            return None
        return range(len(self) + 1) if len(periods) == len(self) else periods.searchsorted(np.arange(len(self) + 1))

    @cached_property
    def _positions(self) -> Ints:
        return np.arange(len(self.period_of_row))

    @cached_property
    def _narrow(self) -> Ints:
        return self.period_of_row.astype(np.min_scalar_type(len(self)))


def infer_periods_per_year(index: pd.Index) -> float:
    """365, 52, 12, 4 or 1 where the dates are so spaced; else observations over years spanned; undated, 252."""
    if isinstance(index, pd.PeriodIndex):
        index = index.to_timestamp()
    if not isinstance(index, pd.DatetimeIndex) or len(index) < 2:
        return UNDATED_PERIODS_PER_YEAR
    gaps = np.diff(np.sort(index.tz_localize(None).to_numpy())) / np.timedelta64(1, "D")
    usual, mean = float(np.median(gaps)), float(gaps.mean())
    for periods in (365, 52, 12, 4, 1):
        if abs(usual * periods / 365.25 - 1) < 0.1 and abs(mean * periods / 365.25 - 1) < 0.05:
            return float(periods)
    nights = int((gaps > max(3 * usual, 0.25)).sum())
    if nights and gaps.sum() < 5 and gaps.max() < 1:  # Some trading days with no weekend, which a year would have.
        return float(index.normalize().value_counts().max()) * UNDATED_PERIODS_PER_YEAR
    return 365.25 / mean


def year_length(periods_per_year: float | None, index: pd.Index) -> float:
    """The caller's periods a year, checked, or else what the dates imply."""
    if periods_per_year is None:
        return infer_periods_per_year(index)
    return real_number("periods_per_year", periods_per_year, above=0)


def _refuse_dates_in_a_column(table: pd.DataFrame) -> None:
    """Counting a panel's rows as periods would purge a fraction of what it should."""
    for place in np.flatnonzero([dtype.kind not in "biufc" for dtype in table.dtypes]):
        column = table.iloc[:, int(place)]
        if holds_times(pd.Index(column.head(100).dropna())) and not column.is_unique:
            raise InputError(
                f"Column {quote(column.name)} holds dates that repeat, as a panel's do. Pass it as groups=, or put it "
                "in the index, so that the gaps count dates and not rows."
            )


def _length(table: Any) -> int:
    return int(table.shape[0]) if hasattr(table, "shape") else len(table)


def _factorize(index: pd.Index) -> tuple[ArrayLike, pd.Index]:
    codes, labels = index.factorize()
    return codes, pd.Index(labels, name=index.name)
