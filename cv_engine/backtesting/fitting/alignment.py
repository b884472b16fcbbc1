"""Matching labels, weights and returns to the rows of X."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cv_engine._core.checks import Floats
from cv_engine._core.dates import read_dates, time_level
from cv_engine._core.errors import InputError
from cv_engine._core.periods import Timeline, count_rows, one_for_each_row
from cv_engine._core.wording import quote, time_text

_NAMES_OF_DATES = ("date", "datetime", "time", "timestamp", "trade_date", "日期")


def values_by_row(name: str, values: Any, timeline: Timeline) -> NDArray[Any]:
    """One value for each row of X. A Series is matched by label where both have labels, and all else by position."""
    n_rows, index = len(timeline.period_of_row), timeline.index
    if isinstance(values, pd.DataFrame) and values.shape[1] == 1:
        values = values.iloc[:, 0]
    if isinstance(values, pd.Series) and index is not None and not follows_rows(values.index, timeline):
        if is_row_count(index) and values.index.dtype.kind in "iu":
            raise InputError(
                f"X's {n_rows:,} rows are numbered from 0, as after reset_index, but {name} has {len(values):,} rows "
                "with other numbers, so they may not be the same rows. Keep X's old index, or drop rows from "
                f"X and {name} together."
            )
        values = reordered(name, values, index)
    array = np.asarray(values)
    if array.shape not in ((n_rows,), (n_rows, 1)):
        raise InputError(f"{name} must hold one value for each of X's {n_rows:,} rows, not shape {array.shape}.")
    return array.reshape(n_rows)


def reordered(name: str, values: "pd.Series[Any]", index: pd.Index) -> "pd.Series[Any]":
    """The values with these labels, in this order."""
    if not values.index.is_unique or values.index.nlevels != index.nlevels:
        raise InputError(f"{name} and X have different indexes. Give both the same levels, and the same rows.")
    if index.nlevels > 1 and len(set(index.names)) > 1 and set(values.index.names) == set(index.names):
        values = values.reorder_levels([values.index.names.index(level) for level in index.names])
    places = values.index.get_indexer(index)
    if (lacking := places < 0).any():
        raise InputError(f"{name} has no row {quote(time_text(index[lacking][0]))}. Give it X's index.")
    return values.iloc[places]


def follows_rows(labels: pd.Index, timeline: Timeline) -> bool:
    """Whether these labels go row for row with X: they are X's own, or one side only counts the rows of the other."""
    index = timeline.index
    if len(labels) != len(timeline.period_of_row):
        return False
    if index is None or labels.equals(index):
        return True
    both_are_numbers = labels.dtype.kind in "iuf" and index.dtype.kind in "iuf"
    return (is_row_count(labels) or is_row_count(index)) and not both_are_numbers


def is_row_count(index: pd.Index) -> bool:
    """Whether an index only counts rows from 0, and so says nothing about which rows they are."""
    return index.dtype.kind in "iu" and index.equals(pd.RangeIndex(len(index)))


def as_floats(name: str, values: Any) -> Floats:
    """Numbers of any type as floats, with NaN for those that are missing."""
    if hasattr(values, "to_pandas"):  # Polars and Arrow, whose dates NumPy would turn into numbers.
        values = values.to_pandas()
    if not isinstance(values, pd.Series | pd.DataFrame):
        values = np.asarray(values)
    if any(dtype.kind in "mM" for dtype in (values.dtypes if isinstance(values, pd.DataFrame) else [values.dtype])):
        raise InputError(f"{name} must hold only numbers, but holds dates. Drop them, or make them the index.")
    try:
        if isinstance(values, pd.Series | pd.DataFrame):
            return np.asarray(values.to_numpy(dtype=np.float64, na_value=np.nan))
        return np.asarray(np.where(pd.isna(values), np.nan, values) if values.dtype == object else values, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold only numbers: {error}.") from error


def stated_dates(X: Any, y: Any, returns: Any) -> pd.Index | None:
    """For an X that only counts its rows: their dates, from the index of `y` or `returns`, or from a date column."""
    for other in y, returns:
        is_row_for_row = isinstance(other, pd.Series | pd.DataFrame) and len(other) == count_rows(X)
        if is_row_for_row and Timeline.of_dates(other.index) is not None:
            dates: pd.Index = other.index
            return dates
    for name in getattr(X, "columns", ()):
        if isinstance(name, str) and name.lower() in _NAMES_OF_DATES:
            return read_dates(one_for_each_row(name, X[name], count_rows(X)))
    return None


def row_labels(timeline: Timeline) -> pd.Index:
    """Each row's date and, on a panel, its asset. X's own levels keep their order and their names."""
    index = timeline.index
    if isinstance(index, pd.MultiIndex) and (level := time_level(index)) is not None and index.nlevels == 2:
        usual_names = ["date", "asset"] if level == 0 else ["asset", "date"]
        return index.set_names([name or usual for name, usual in zip(index.names, usual_names, strict=True)])
    if timeline.asset_of_row is None:
        times = period_labels(timeline)
        return times if times is index else times.take(timeline.period_of_row)
    levels: Any = [timeline.times, asset_names(timeline).to_flat_index()]
    codes: Any = [timeline.period_of_row, timeline.asset_of_row]
    return pd.MultiIndex(levels, codes, names=["date", "asset"], verify_integrity=False)


def period_labels(timeline: Timeline) -> pd.Index:
    """The periods' dates or, for an undated table, its own row labels."""
    index = timeline.index
    rows_are_periods = isinstance(timeline.times, pd.RangeIndex) and len(timeline) == len(timeline.period_of_row)
    if rows_are_periods and index is not None and index.dtype.kind in "iufm" and index.is_monotonic_increasing:
        return index
    return timeline.times


def asset_names(timeline: Timeline) -> pd.Index:
    """The name of each number in `timeline.asset_of_row`."""
    assets, numbers = timeline.assets, timeline.asset_of_row
    assert assets is not None and numbers is not None
    if isinstance(assets, pd.MultiIndex) and assets.nlevels == 1 and assets.codes[0].min() >= 0:
        return assets.levels[0]
    a_row_of_each = np.zeros(numbers.max() + 1, dtype=np.intp)
    a_row_of_each[numbers] = np.arange(len(numbers))
    names = assets.take(a_row_of_each)
    return names.get_level_values(0) if names.nlevels == 1 else names
