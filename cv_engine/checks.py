"""Argument checks shared by the public functions, and how errors cite users' text."""

import math
from collections.abc import Sequence
from numbers import Integral, Real

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Bools = NDArray[np.bool_]
Seed = int | np.random.Generator | None


def quote(text: object) -> str:
    """A user's own text, as messages cite it. The opening mark tells a page not to format the message."""
    shown = str(text)
    return f"“{shown[:57]}…”" if len(shown) > 60 else f"“{shown}”"


def quote_some(names: Sequence[object], most: int = 5) -> str:
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(quote(name) for name in names[:most]) + rest


def when(label: object) -> str:
    """A row's label as people write it: dates lose a time of midnight."""
    return str(label).removesuffix(" 00:00:00")


def whole_number(name: str, value: object, least: int = 0) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    return int(value)


def real_number(name: str, value: object, *, least: float = -math.inf, above: float = -math.inf) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
        raise ValueError(f"{name} must be a finite number, not {value!r}.")
    if float(value) < least or float(value) <= above:
        bound = f"at least {least:g}" if least > above else f"above {above:g}"
        raise ValueError(f"{name} must be {bound}, not {value!r}.")
    return float(value)


def one_of(name: str, value: object, choices: Sequence[object]) -> None:
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")


def returns_frame(returns: ArrayLike | pd.DataFrame) -> pd.DataFrame:
    """Finite returns as a float frame with one column per strategy, oldest first."""
    if np.ndim(returns) not in (1, 2):
        raise ValueError("returns must be a table with one row per period and one column per strategy.")
    frame = pd.DataFrame(returns, copy=False)  # type: ignore[arg-type]
    if frame.empty:
        raise ValueError("returns is empty. Give one row per period and one column per strategy.")
    for dtype in set(frame.dtypes.to_numpy()):
        if dtype.kind not in "fiu":
            for name, column in frame.loc[:, frame.dtypes == dtype].items():
                if dtype.kind in "mM" or pd.to_numeric(column, errors="coerce").count() < column.count():
                    raise ValueError(f"Column {quote(name)} does not hold numbers. Drop it or make it the index.")
    values = frame.to_numpy(dtype=np.float64, na_value=np.nan)
    if not np.isfinite(np.einsum("ij->", values)):
        row, place = divmod(int(np.argmin(np.isfinite(values))), values.shape[1])
        label = "" if isinstance(frame.index, pd.RangeIndex) else f" ({when(frame.index[row])})"
        raise ValueError(
            f"Column {quote(frame.columns[place])} is {'NaN' if np.isnan(values[row, place]) else 'infinite'} in "
            f"row {row}{label}. Drop that row or column, or cut the table to dates that every column covers."
        )
    frame = pd.DataFrame(values, frame.index, frame.columns, copy=False)
    if isinstance(frame.index, pd.DatetimeIndex | pd.PeriodIndex):
        if frame.index.has_duplicates:
            repeated = frame.index[frame.index.duplicated()][0]
            raise ValueError(f"returns has {when(repeated)} more than once. Give one row per period.")
        if not frame.index.is_monotonic_increasing:
            frame = frame.sort_index()
    return frame
