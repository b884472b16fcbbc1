"""Time as the unit: which rows share a period, and how many periods make a year."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from cv_engine._core.checks import Floats, Ints, real_number
from cv_engine._core.dates import as_times, in_utc, is_dated, read_dates, time_level
from cv_engine._core.errors import InputError
from cv_engine._core.wording import quote, time_text

Runs = Sequence[tuple[int, int]]
"""Stretches of periods as (start, stop), stop excluded."""

UNDATED_PERIODS_PER_YEAR = 252.0

HOW_TO_GIVE_TIMES = "Index X by date, or give the splitter times=, with one date for each row"

_NAME_OF_ASSETS = re.compile(
    r"(asset|code|coin|cusip|gvkey|instrument|isin|order_book|pair|permno|secid|security|sedol|sid|stock|symbol|ticker)"
    r"([ _]?(id|code|name))?|ts_code|(股票|证券)?代码",
    re.IGNORECASE,
)
_NAME_OF_TIMES = re.compile(r"(trade_)?date|datetime|timestamp|(date|time)_id|era|日期", re.IGNORECASE)
_DAYS_A_YEAR = 365.25
_SHORTEST_NIGHT_IN_DAYS, _SHORTEST_WEEKEND_IN_DAYS = 0.25, 1.5
_SHORT_HISTORY_IN_DAYS = 120
"""Below this, the weekend that is missing after the last session distorts a count of periods a year."""


@dataclass(frozen=True, eq=False)
class Timeline:
    """The distinct times in a table, oldest first, and the period of each row.

    Attributes
    ----------
    times : pandas.Index
        Dates, or numbers if the table has no dates.
    period_of_row : ndarray
        Each row's position in `times`.
    assets : pandas.Index or None
        Each row's asset, where the table names them.
    index : pandas.Index or None
        The table's own index, if it has one.
    is_assumed : bool
        True for a bare array, of which nothing shows that each row is a period.
    """

    times: pd.Index
    period_of_row: Ints
    assets: pd.Index | None = field(default=None, repr=False)
    index: pd.Index | None = field(default=None, repr=False)
    is_assumed: bool = False

    @classmethod
    def of(
        cls,
        X: Any,
        groups: ArrayLike | None = None,
        *,
        times: ArrayLike | None = None,
        assets: ArrayLike | None = None,
        y: Any = None,
    ) -> "Timeline":
        """What times any X has: those of its date index or level, of `times` and of `groups`, which must agree.

        Where these hold no dates, those of `y` count too. With no times at all, each row is a period, unless X itself
        shows that its rows are not.

        >>> Timeline.of(pd.Series(0.0, [20180103, 20180102, 20180103])).period_of_row.tolist()
        [1, 0, 1]
        """
        given = {name: values for name, values in [("times=", times), ("groups=", groups)] if values is not None}
        if X is None and not given:
            raise InputError("X is None. Pass the table to split, or its timestamps as times=.")
        n_rows = count_rows(next(iter(given.values())) if X is None else X)
        index = index_of(X)
        sources = {} if index is None or (own := cls.of_dates(index)) is None else {"X's index": own}
        for name, values in given.items():
            sources[name] = cls._of_labels(one_for_each_row(name, values, n_rows, index), name)
        if not any(source.is_dated for source in sources.values()):
            if (sources or index is not None) and (labelled := _dates_of_labels(y, n_rows)) is not None:
                sources = {"y's index": labelled, **sources}
            elif groups is not None:
                _refuse_groups_that_are_not_times(X, sources["groups="])
        timeline = _agreed(sources) if sources else cls._of_rows(X, n_rows)
        named = timeline.assets if assets is None else one_for_each_row("assets", assets, n_rows, index)
        if named is None:
            named = _asset_column(X)
        if not sources and named is not None and named.nunique() > 1:
            raise InputError(
                f"X holds several assets but no dates, so it would pass for one series. {HOW_TO_GIVE_TIMES}."
            )
        return cls(timeline.times, timeline.period_of_row, named, index, timeline.is_assumed)

    @classmethod
    def of_dates(cls, index: pd.Index) -> "Timeline | None":
        """From an index or a level of dates. The other levels name the assets."""
        if not isinstance(index, pd.MultiIndex):
            dates = read_dates(index)
            return None if dates is None else cls._of_times(dates)
        if (level := time_level(index)) is None:
            return None
        codes, labels = np.asarray(index.codes[level], dtype=np.intp), index.levels[level]
        _refuse_missing(codes)
        used = np.zeros(len(labels), dtype=bool)
        used[codes] = True
        distinct = cls._of_times(as_times(labels[used]))
        if not np.array_equal(distinct.period_of_row, np.arange(len(labels))):
            period_of_label = np.zeros(len(labels), dtype=np.intp)
            period_of_label[used] = distinct.period_of_row
            codes = period_of_label[codes]
        return cls(distinct.times, codes, _other_levels(index, level))

    @classmethod
    def _of_labels(cls, labels: pd.Index, name: str) -> "Timeline":
        if (dated := cls.of_dates(labels)) is not None:
            return dated
        return cls._of_times(as_times(labels, f"The timestamps in {name}"))

    @classmethod
    def _of_times(cls, times: pd.Index) -> "Timeline":
        if times.is_monotonic_increasing and times.is_unique and not times.hasnans:
            return cls(times, np.arange(len(times)))
        periods, distinct = times.factorize(sort=True)
        _refuse_missing(periods)
        return cls(pd.Index(distinct, name=times.name), periods)

    @classmethod
    def _of_rows(cls, X: Any, n_rows: int) -> "Timeline":
        """Each row as a period. A panel counted in this way would lose a fraction of the rows that it should."""
        if (index := index_of(X)) is not None:
            _refuse_unordered_index(index)
        _refuse_unordered_date_column(X)
        return cls(pd.RangeIndex(n_rows), np.arange(n_rows), is_assumed=index is None and not isinstance(X, range))

    def __len__(self) -> int:
        return len(self.times)

    @property
    def is_dated(self) -> bool:
        return is_dated(self.times)

    @cached_property
    def asset_of_row(self) -> Ints | None:
        """A number from 0 for each row's asset, where the table names them. Some numbers may be unused."""
        if self.assets is None:
            return None
        if isinstance(self.assets, pd.MultiIndex) and self.assets.nlevels == 1 and self.assets.codes[0].min() >= 0:
            return np.asarray(self.assets.codes[0], dtype=np.intp)
        return np.asarray(self.assets.factorize(use_na_sentinel=False)[0])

    @property
    def period_sizes(self) -> Ints:
        """How many rows each period has."""
        return np.bincount(self.period_of_row) if self._first_row is None else np.diff(self._first_row)

    def rows(self, runs: Runs) -> Ints:
        """Positions, ascending, of the rows in these periods."""
        if (first_row := self._first_row) is not None:
            pieces = [self._positions[first_row[start] : first_row[stop]] for start, stop in runs]
            return np.concatenate(pieces) if pieces else np.empty(0, dtype=np.intp)
        wanted = np.zeros(len(self.period_of_row), dtype=bool)
        for start, stop in runs:
            wanted |= (self._narrow >= start) & (self._narrow < stop)
        return np.flatnonzero(wanted)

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
        """The periods in the smallest type that holds them, which is the quickest to compare."""
        return self.period_of_row.astype(np.min_scalar_type(len(self)))


def count_rows(table: Any) -> int:
    if not (getattr(table, "shape", ()) or hasattr(table, "__len__")) or getattr(table, "ndim", 1) == 0:
        raise InputError(f"A table with rows is needed, not {type(table).__name__}. For n periods, pass range(n).")
    return int(table.shape[0]) if hasattr(table, "shape") else len(table)


def one_for_each_row(name: str, values: Any, n_rows: int, index: pd.Index | None = None) -> pd.Index:
    """Values that follow a table's rows by position, as an index. `index` is the table's own."""
    if isinstance(values, pd.Series) and index is not None and _is_reordered(values.index, index):
        raise InputError(f"{name} has the rows of X in another order. Put it in X's order with .loc[X.index].")
    if hasattr(values, "to_pandas"):  # Polars and Arrow, whose time zones NumPy would lose.
        values = values.to_pandas()
    if not isinstance(values, range | pd.Index) and np.ndim(values) != 1:
        raise InputError(f"{name} must hold one value for each of the {n_rows:,} rows.")
    if len(values) != n_rows:
        raise InputError(
            f"{name} must hold one value for each of the {n_rows:,} rows, not {len(values):,} values. "
            "Take it from the very rows that are split."
        )
    return values if isinstance(values, pd.Index) else pd.Index(values)


def _is_reordered(one: pd.Index, other: pd.Index) -> bool:
    comparable = len(one) == len(other) and one.nlevels == other.nlevels
    return comparable and not one.equals(other) and bool(one.isin(other).all())


def index_of(X: Any) -> pd.Index | None:
    if isinstance(X, pd.DataFrame | pd.Series):
        return X.index
    return X if isinstance(X, pd.Index) else None


def _other_levels(index: pd.MultiIndex, level: int) -> pd.MultiIndex | None:
    """Unlike `droplevel`, this keeps the codes, and so does not write out a name for each of a million rows."""
    others = [number for number in range(index.nlevels) if number != level]
    levels: Any = [index.levels[number] for number in others]
    codes: Any = [index.codes[number] for number in others]
    return pd.MultiIndex(levels, codes, verify_integrity=False) if others else None


def _columns_of(X: Any) -> list[pd.Index]:
    """A pandas, Polars or Arrow table's columns, but for floats that are not called dates."""

    def is_wanted(name: object, dtype: Any) -> bool:
        return dtype.kind != "f" or _is_called(name, _NAME_OF_TIMES)

    if isinstance(X, pd.DataFrame):
        return [pd.Index(X.iloc[:, place]) for place, column in enumerate(X.dtypes.items()) if is_wanted(*column)]
    if hasattr(X, "to_pandas") and hasattr(X, "columns"):
        dtypes = X[:0].to_pandas().dtypes
        return [pd.Index(X[name].to_pandas(), name=name) for name, dtype in dtypes.items() if is_wanted(name, dtype)]
    return []


def _is_called(name: object, pattern: re.Pattern[str]) -> bool:
    return isinstance(name, str) and pattern.fullmatch(name) is not None


def _asset_column(X: Any) -> pd.Index | None:
    if isinstance(X, pd.DataFrame) and not any(_is_called(name, _NAME_OF_ASSETS) for name in X.columns.tolist()):
        return None
    return next((column for column in _columns_of(X) if _is_called(column.name, _NAME_OF_ASSETS)), None)


def _time_columns(X: Any) -> list[pd.Index]:
    """The columns that hold dates, or that are called so and number the periods."""
    found = []
    for column in _columns_of(X):
        if (dates := read_dates(column)) is not None:
            found.append(dates)
        elif _is_called(column.name, _NAME_OF_TIMES):
            found.append(column)
    return found


def _dates_of_labels(y: Any, n_rows: int) -> Timeline | None:
    """The dates of labels that go row for row with X, which keep their index where X has lost its own."""
    index = index_of(y)
    return None if index is None or len(index) != n_rows else Timeline.of_dates(index)


def _refuse_groups_that_are_not_times(X: Any, groups: Timeline) -> None:
    """Elsewhere in scikit-learn, groups are often assets. X's own columns may show that these numbers are."""

    def divides_rows_alike(column: pd.Index) -> bool:
        return np.array_equal(column.factorize()[0], pd.factorize(groups.period_of_row)[0])

    dates, assets = _time_columns(X), _asset_column(X)
    if any(map(divides_rows_alike, dates)):
        return
    if dates or (assets is not None and assets.has_duplicates and divides_rows_alike(assets)):
        remedy = f"Pass column {quote(dates[0].name)} instead" if dates else "Pass each row's date instead"
        raise InputError(f"groups= must say when each row was known, not which asset it is. {remedy}.")


def _refuse_missing(codes: Ints) -> None:
    if len(codes) and codes.min() < 0:
        raise InputError(f"Row {codes.argmin()} has no timestamp. Drop it or give it one.")


def _refuse_unordered_index(index: pd.Index) -> None:
    if isinstance(index, pd.MultiIndex):
        fault = "No level of X's index holds dates, so a panel would pass for one series"
    elif not index.is_unique:
        fault = f"X's index is not dates, and holds {quote(index[index.duplicated()][0])} more than once"
    elif index.dtype.kind not in "iufm" and len(index):
        fault = f"X's index holds labels such as {quote(index[0])}, which are neither dates nor numbers"
    elif not index.is_monotonic_increasing:
        fault = "X's index is not dates, and is not in order"
    else:
        return
    raise InputError(f"{fault}. {HOW_TO_GIVE_TIMES}. If its rows are one series, oldest first, reset the index.")


def _refuse_unordered_date_column(X: Any) -> None:
    columns = _time_columns(X)
    if columns and not any(dates.is_monotonic_increasing and dates.is_unique for dates in columns):
        fault = "repeat, as a panel's do" if columns[0].has_duplicates else "are not in order"
        raise InputError(
            f"Column {quote(columns[0].name)} holds dates that {fault}. Put each row's date in the index, or pass it "
            "as times= or groups=, so that the gaps count dates and not rows."
        )


def _agreed(sources: dict[str, Timeline]) -> Timeline:
    """One timeline from all that were given, with the dates and the assets of whichever has them."""
    (first_name, first), *others = sources.items()
    for name, other in others:
        if (row := _first_difference(first, other)) is not None:
            one, another = (time_text(each.times[each.period_of_row[row]]) for each in (first, other))
            raise InputError(
                f"{name} and {first_name} disagree about time: row {row} has {another} in one and {one} in the other. "
                f"Both must say when each row was known, not which asset it is. Leave out {name}, or mend it."
            )
        dated = other if other.is_dated and not first.is_dated else first
        first = replace(dated, assets=other.assets if first.assets is None else first.assets)
    return first


def _first_difference(one: Timeline, other: Timeline) -> int | None:
    """A row that the two put in different periods, or on different dates."""
    differs = one.period_of_row != other.period_of_row
    mine, theirs = one.times, other.times
    if not differs.any() and isinstance(mine, pd.DatetimeIndex) and isinstance(theirs, pd.DatetimeIndex):
        # A zoned time loses its zone in two ways: as the time on the wall, or as UTC.
        on_the_wall = mine.tz_localize(None) != theirs.tz_localize(None)
        differs = (on_the_wall & (in_utc(mine) != in_utc(theirs)))[one.period_of_row]
    return int(differs.argmax()) if differs.any() else None


def infer_periods_per_year(index: pd.Index) -> float:
    """365, 52, 12, 4 or 1 where the dates are so spaced; else observations over years spanned; undated, 252."""
    if isinstance(index, pd.MultiIndex) and (level := time_level(index)) is not None:
        index = index.unique(level)
    dates = read_dates(index)
    if isinstance(dates, pd.PeriodIndex):
        dates = dates.to_timestamp()
    if not isinstance(dates, pd.DatetimeIndex):
        return UNDATED_PERIODS_PER_YEAR
    moments = np.sort(dates.dropna().unique().tz_localize(None).to_numpy())
    if len(moments) < 2:
        return UNDATED_PERIODS_PER_YEAR
    days = (moments - moments[0]) / np.timedelta64(1, "D")
    gaps = np.diff(days)
    usual_gap, mean_gap = float(np.median(gaps)), float(gaps.mean())
    for periods in (365, 52, 12, 4, 1):
        spacing = _DAYS_A_YEAR / periods
        if abs(usual_gap / spacing - 1) < 0.1 and abs(mean_gap / spacing - 1) < 0.05:
            return float(periods)
    closes = usual_gap <= 1 and gaps.max() > max(1.5 * usual_gap, _SHORTEST_NIGHT_IN_DAYS)
    if closes and days[-1] < _SHORT_HISTORY_IN_DAYS and (periods_a_year := _year_of_ordinary_weeks(days)):
        return periods_a_year
    return _DAYS_A_YEAR / mean_gap


def _year_of_ordinary_weeks(days: Floats) -> float:
    """Periods a year for a market that closes, from the days since its first period. 0 if most weeks are empty."""
    if days[-1] < 7:
        fullest_day = np.bincount(days.astype(np.intp)).max()
        return float(fullest_day) * UNDATED_PERIODS_PER_YEAR
    whole_weeks = np.bincount((days // 7).astype(np.intp))[:-1]
    ordinary_week = float(np.quantile(whole_weeks[whole_weeks > 0], 0.5, method="higher"))
    if np.diff(days).max() > _SHORTEST_WEEKEND_IN_DAYS:
        return ordinary_week * UNDATED_PERIODS_PER_YEAR / 5
    return ordinary_week * _DAYS_A_YEAR / 7


def year_length(periods_per_year: float | None, index: pd.Index) -> float:
    """The caller's periods a year, checked, or else what the dates imply."""
    if periods_per_year is None:
        return infer_periods_per_year(index)
    return real_number("periods_per_year", periods_per_year, above=0)
