"""Argument checks shared by the public functions."""

import math
from collections.abc import Sequence
from numbers import Integral, Real

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from cv_engine._core.errors import InputError
from cv_engine._core.wording import quote, time_text

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Bools = NDArray[np.bool_]
Seed = int | np.random.Generator | None

_DATE_AS_TEXT = r"(19|20)\d\d([-/.]\d\d?[-/.]\d\d?|-(0[1-9]|1[0-2])$|(0[1-9]|1[0-2])[0-3]\d$)"


def whole_number(name: str, value: object, least: int = 0) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    return int(value)


def real_number(name: str, value: object, *, least: float = -math.inf, above: float = -math.inf) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
        raise InputError(f"{name} must be a finite number, not {value!r}.")
    if float(value) < least or float(value) <= above:
        bound = f"at least {least:g}" if least > above else f"above {above:g}"
        raise InputError(f"{name} must be {bound}, not {value!r}.")
    return float(value)


def one_of(name: str, value: object, choices: Sequence[object]) -> None:
    if value not in choices:
        raise InputError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")


def returns_frame(returns: ArrayLike | pd.DataFrame) -> pd.DataFrame:
    """Finite returns as a float frame with one column per strategy, oldest first."""
    if np.ndim(returns) not in (1, 2):
        raise InputError("returns must be a table with one row per period and one column per strategy.")
    frame = pd.DataFrame(returns, copy=False)  # type: ignore[arg-type]
    if frame.empty:
        raise InputError("returns is empty. Give one row per period and one column per strategy.")
    for dtype in set(frame.dtypes.to_numpy()):
        if dtype.kind not in "fiu":
            for name, column in frame.loc[:, frame.dtypes == dtype].items():
                if dtype.kind in "mM" or pd.to_numeric(column, errors="coerce").count() < column.count():
                    raise InputError(f"Column {quote(name)} does not hold numbers. Drop it or make it the index.")
    values = frame.to_numpy(dtype=np.float64, na_value=np.nan)
    if not np.isfinite(np.einsum("ij->", values)):
        row, place = divmod(int(np.argmin(np.isfinite(values))), values.shape[1])
        label = "" if isinstance(frame.index, pd.RangeIndex) else f" ({time_text(frame.index[row])})"
        raise InputError(
            f"Column {quote(frame.columns[place])} is {'NaN' if np.isnan(values[row, place]) else 'infinite'} in "
            f"row {row}{label}. Drop that row or column, or cut the table to dates that every column covers."
        )
    return _in_time_order(pd.DataFrame(values, frame.index, frame.columns, copy=False))


def holds_times(index: pd.Index) -> bool:
    """Dates left as text or as `datetime.date` count: taking a panel's rows for periods would leak."""
    if isinstance(index, pd.CategoricalIndex):
        return holds_times(index.categories)
    if index.inferred_type == "string":
        first = index[:100].dropna()
        return bool(len(first) and np.all(first.str.match(_DATE_AS_TEXT)))
    return index.inferred_type in ("datetime64", "datetime", "date", "period")


def time_level(index: pd.MultiIndex) -> int | None:
    return next((number for number, level in enumerate(index.levels) if holds_times(level)), None)


def as_times(index: pd.Index) -> pd.Index:
    """Dates in any form as an index that sorts by time. Numbers stay as they are."""
    if isinstance(index, pd.CategoricalIndex):
        index = pd.Index(np.asarray(index), name=index.name)
    if isinstance(index, pd.DatetimeIndex | pd.PeriodIndex) or pd.api.types.is_numeric_dtype(index):
        return index
    if not holds_times(index):
        raise InputError("Timestamps must be dates or numbers. Convert them with pandas.to_datetime.")
    try:
        return pd.DatetimeIndex(pd.to_datetime(index))
    except ValueError:  # Offsets differ between summer and winter.
        return pd.DatetimeIndex(pd.to_datetime(index, utc=True))


def _in_time_order(frame: pd.DataFrame) -> pd.DataFrame:
    index = frame.index
    if isinstance(index, pd.MultiIndex) and (level := time_level(index)) is not None:
        index = index.get_level_values(level)
    if not holds_times(index):
        return frame
    frame.index = index = as_times(index)
    if index.hasnans:
        raise InputError(f"Row {index.isna().argmax()} of returns has no date. Drop it or give it one.")
    if index.has_duplicates:
        raise InputError(
            f"returns has {time_text(index[index.duplicated()][0])} more than once. "
            "Give one row per period, and a column to each strategy or asset."
        )
    return frame if index.is_monotonic_increasing else frame.sort_index()
