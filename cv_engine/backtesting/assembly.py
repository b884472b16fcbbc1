"""Paths from the test returns of splits that another tool ran."""

from collections.abc import Iterator
from itertools import count
from math import comb
from typing import Any

import numpy as np
import pandas as pd

from cv_engine._core.checks import Bools, Floats, Ints, risk_free_rate
from cv_engine._core.errors import InputError
from cv_engine._core.periods import Timeline, year_length
from cv_engine._core.subsets import subsets
from cv_engine._core.wording import quote, time_text
from cv_engine.backtesting.paths import Paths, path_frame

_MAX_CELLS = 200_000_000


def assemble_paths(table: pd.DataFrame, *, periods_per_year: float | None = None, risk_free: float = 0.0) -> Paths:
    """Paths from the test returns of splits that another tool ran. N, k and the groups are read from the table.

    Parameters
    ----------
    table : DataFrame
        The columns `split`, `date` and `return`, over each split's test rows, with splits counted from 0.
        A `path` column, as `Paths.to_frame` writes, is followed. With a `role` column, only test rows are read.
    periods_per_year : float, optional
        By default it is read from the dates, and is 252 without dates.
    risk_free : float
        The annual rate that every Sharpe is measured above.

    Returns
    -------
    Paths
        They keep the table's dates. Returns alone cannot show whether the splits were purged.

    Examples
    --------
    >>> table = pd.DataFrame({"split": [0, 0, 1, 1, 2, 2], "date": [0, 1, 0, 2, 1, 2]})
    >>> table["return"] = [0.01, 0.02, -0.01, 0.03, -0.02, -0.03]
    >>> assemble_paths(table).returns.T.to_numpy().tolist()
    [[0.01, 0.02, 0.03], [-0.01, -0.02, -0.03]]
    """
    if missing := [name for name in ("split", "date", "return") if name not in table]:
        raise InputError(f"The table needs the columns split, date and return. It lacks {', '.join(missing)}.")
    if "role" in table:  # The split table itself, with a column of returns added.
        table = table[table["role"] == "test"]
    if table.empty:
        raise InputError("The table has no test rows.")
    timeline = Timeline.of(table, table["date"])
    dates, period = timeline.times, timeline.period_of_row
    split, values = _counts(table, "split"), _numbers(table["return"])
    if (wrong := ~np.isfinite(values)).any():
        row = int(wrong.argmax())
        raise InputError(
            f"Split {split[row]} has no return on {time_text(dates[period[row]])}. Every test row needs one."
        )

    if "path" in table:
        path = _counts(table, "path")
        if not (held := _presence(period, path, dates, "Path")).all():
            lacking, date = np.argwhere(~held.T)[0]
            raise InputError(
                f"Path {lacking} has no return on {time_text(dates[int(date)])}. Every path needs every date."
            )
        order = np.lexsort((period, path)).reshape(-1, len(dates))
    else:
        _check_complete(_presence(period, split, dates, "Split"), dates)
        order = np.lexsort((split, period)).reshape(len(dates), -1).T
    starts = _changes(split[order].T)
    year = year_length(periods_per_year, dates)
    returns = path_frame(values[order], dates)
    return Paths(returns, split[order[:, starts]], starts, year, risk_free_rate(risk_free))


def _numbers(column: "pd.Series[Any]") -> Floats:
    """NaN for whatever is no number."""
    return pd.to_numeric(column, errors="coerce").to_numpy(dtype=np.float64, na_value=np.nan)


def _counts(table: pd.DataFrame, name: str) -> Ints:
    numbers = _numbers(table[name])
    if (wrong := ~((numbers >= 0) & (numbers < 2**31) & (numbers == np.floor(numbers)))).any():
        raise InputError(f"{quote(table[name].iloc[wrong.argmax()])} is not a {name} number. They count from 0.")
    return numbers.astype(np.intp)


def _presence(period: Ints, number: Ints, dates: pd.Index, what: str) -> Bools:
    """Dates by splits (or paths): where there is a row. There may be only one."""
    if (number.max() + 1) * len(dates) > _MAX_CELLS:
        raise InputError(f"{what} {number.max():,} is too high a number for this table. They count from 0.")
    held = np.zeros((len(dates), number.max() + 1), dtype=bool)
    held[period, number] = True
    if np.count_nonzero(held) < len(period):
        cells = np.sort(number * len(dates) + period)
        which, date = divmod(cells[np.argmax(np.diff(cells) == 0)], len(dates))
        raise InputError(
            f"{what} {which} has {time_text(dates[date])} more than once. Give one return a date; "
            "for a panel, average over the assets first."
        )
    return held


def _changes(rows: Ints | Bools) -> Ints:
    return np.flatnonzero(np.concatenate([[True], (rows[1:] != rows[:-1]).any(axis=1)]))


def _check_complete(held: Bools, dates: pd.Index) -> None:
    """Every choice of k out of N groups must be there once. If not, blame the nearest design that would be."""
    if held.all() and held.shape[1] > 1:
        raise InputError(f"Split 0 and every other cover all dates from {time_text(dates[0])}. Give test rows only.")
    starts = _changes(held)
    tested = held[starts].T
    sizes = tested.sum(axis=1)
    regular = len(starts) <= len(tested) and (sizes == sizes[0]).all()
    if regular and comb(len(starts), sizes[0]) == len(tested) == len(np.unique(tested, axis=0)):
        return
    if not sizes[0]:
        raise InputError(f"Split 0, which should test {time_text(dates[0])}, has no rows. Splits count from 0.")
    usual = int(np.bincount(held.sum(axis=1)).argmax())
    lengths = np.diff([*starts, len(dates)])
    faults = [_first_fault(tested, lengths, n, k) for n, k in _designs(len(tested), usual)]
    if not faults:
        raise InputError(
            f"Split 0 starts on {time_text(dates[held[:, 0]][0])}, but {len(tested)} splits that test most dates "
            f"{usual} times are no complete set of k out of N groups. Give the test rows of every split, and no others."
        )
    _, n, k, split, run, lacks = min(faults)
    fault = "has no return on" if lacks else "should not test"
    raise InputError(
        f"Split {split} {fault} {time_text(dates[starts[run]])}. The table is closest to N = {n} groups "
        f"with k = {k}, which needs the test rows, and no others, of all {comb(n, k)} splits."
    )


def _designs(n_splits: int, usual: int) -> Iterator[tuple[int, int]]:
    """(N, k) with about these splits and paths, given that some may be missing."""
    for n in range(2, min(n_splits + 2, 300)):
        for k in count(1):
            if k >= n or (comb(n, k) > 2 * n_splits and n > 40):
                break
            if n_splits <= comb(n, k) <= 2 * n_splits and 0 <= comb(n - 1, k - 1) - usual <= 1 + usual // 4:
                yield n, k


def _first_fault(tested: Bools, lengths: Ints, n: int, k: int) -> tuple[int, int, int, int, int, bool]:
    """Against the design (n, k): how many rows are wrong, and the first split and run of dates that is."""
    design = subsets(n, k, np.arange(comb(n, k)))
    found = np.zeros((len(design), tested.shape[1]), dtype=bool)
    found[: len(tested)] = tested
    # Each run of dates goes to the group it resembles most; groups cannot go back in time.
    groups = (design.T.astype(np.float32) @ found).argmax(axis=0)
    groups = np.maximum.accumulate(np.minimum.accumulate(groups[::-1])[::-1])
    wrong = found != design[:, groups]
    split, run = divmod(int(wrong.argmax()), wrong.shape[1])
    absent = (n - len(set(groups))) * int(lengths.sum())
    return int(wrong.sum(axis=0) @ lengths) + absent, n, k, split, run, not found[split, run]
