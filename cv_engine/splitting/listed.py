"""Anyone's splits as lists of rows: from a splitter, from index pairs, or from a `split, date, role` table."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from cv_engine._core.checks import Ints, whole_number
from cv_engine._core.errors import InputError
from cv_engine._core.periods import Timeline, index_of
from cv_engine._core.wording import quote, time_text
from cv_engine.splitting.purging import SplitRole, row_numbers
from cv_engine.splitting.splitters import Splitter

MAX_SPLITS = 200_000
MAX_CELLS = 2_000_000_000
"""The most splits times rows that are gone through one by one."""

_ROLE_NAMES = pd.Index([role.name.lower() for role in SplitRole])


class Listed(NamedTuple):
    """One split's rows. Only a table says which of the others were purged or embargoed."""

    name: Any
    train: Ints
    test: Ints
    purged: Ints | None = None
    embargoed: Ints | None = None


@dataclass(frozen=True, eq=False)
class Listing:
    """Splits that can be gone through once, and the timeline of their rows."""

    timeline: Timeline
    splits: Iterator[Listed]


def as_table(X: Any) -> Any:
    """A bare number stands for that many periods."""
    return range(whole_number("X", X, 1)) if isinstance(X, int | np.integer) else X


def list_splits(cv: Any, X: Any, y: Any, groups: ArrayLike | None, times: ArrayLike | None) -> Listing:
    X = as_table(X)
    if isinstance(cv, pd.DataFrame):
        return _list_table(
            cv, None if X is None and times is None and groups is None else Timeline.of(X, groups, times=times)
        )
    pairs: Iterable[Any]
    if isinstance(cv, Splitter):
        timeline = cv.timeline(X, groups, times=times, y=y)
        pairs = ((timeline.rows(train), timeline.rows(test)) for train, test in cv.plan(timeline).runs())
    elif hasattr(cv, "split") and not isinstance(cv, str | bytes | type):
        timeline = _timeline_beside_groups(X, y, groups, times)
        has_columns = hasattr(X, "shape") and not isinstance(X, pd.Index)
        table = X if has_columns else np.zeros((len(timeline.period_of_row), 1))
        given = {name: values for name, values in [("y", y), ("groups", groups)] if values is not None}
        pairs = cv.split(table, **given)
    elif isinstance(cv, Iterable) and not isinstance(cv, str | bytes):
        timeline, pairs = Timeline.of(X, groups, times=times, y=y), cv
    else:
        raise InputError(
            "cv must be a splitter, a list of (train, test) pairs, or a table of split, date and role, "
            f"not {type(cv).__name__}."
        )
    n_rows = len(timeline.period_of_row)
    if isinstance(cv, Splitter):
        _check_size(cv.get_n_splits(), n_rows)
    return Listing(timeline, _list_pairs(pairs, n_rows))


def _timeline_beside_groups(X: Any, y: Any, groups: ArrayLike | None, times: ArrayLike | None) -> Timeline:
    """Another library's splitter may group by asset or by month, so its groups are times only for want of others."""
    if times is not None:
        return Timeline.of(X, times=times)
    if (index := index_of(X)) is not None and Timeline.of_dates(index) is not None:
        return Timeline.of(X)
    if (index := index_of(y)) is not None and Timeline.of_dates(index) is not None:
        return Timeline.of(X, times=index)
    return Timeline.of(X, groups)


def _check_size(n_splits: int, n_rows: int) -> None:
    if n_splits > MAX_SPLITS or n_splits * n_rows > MAX_CELLS:
        most = min(MAX_SPLITS, MAX_CELLS // n_rows)
        raise InputError(f"At most {most:,} splits of {n_rows:,} rows can be checked one by one. Pass some of them.")


def _list_pairs(pairs: Iterable[Any], n_rows: int) -> Iterator[Listed]:
    number = -1
    for number, pair in enumerate(pairs):
        _check_size(number + 1, n_rows)
        if not isinstance(pair, tuple | list | np.ndarray) or len(pair) < 2:
            raise InputError(f"Split {number} is not a pair of training rows and test rows.")
        train = _joined(f"The training set of split {number}", pair[0], n_rows)
        yield Listed(number, train, _joined(f"The test set of split {number}", pair[1], n_rows))
    if number < 0:
        raise InputError("There are no splits. If cv is a generator, it has been used up: pass a list.")


def _joined(name: str, rows: Any, n_rows: int) -> Ints:
    """Row numbers, which may come as one array for each group, as skfolio's test sets do."""
    if isinstance(rows, tuple | list | np.ndarray) and len(rows) and np.ndim(rows[0]):
        return np.concatenate([row_numbers(name, part, n_rows) for part in rows])
    return row_numbers(name, rows, n_rows)


def _list_table(table: pd.DataFrame, timeline: Timeline | None) -> Listing:
    if missing := [name for name in ("split", "date", "role") if name not in table]:
        raise InputError(f"A table of splits needs the columns split, date and role. It lacks {', '.join(missing)}.")
    if table.empty:
        raise InputError("The table of splits has no rows.")
    split, names = pd.factorize(table["split"], sort=True)
    if split.min() < 0:
        raise InputError(f"Row {split.argmin()} of the table names no split. Drop it or give it one.")
    role = _role_numbers(table["role"])
    listed = Timeline.of(None, table["date"])
    timeline = _covering(listed.times, timeline)
    period = timeline.times.get_indexer(listed.times)[listed.period_of_row]
    _check_size(len(names), len(timeline.period_of_row))

    def splits() -> Iterator[Listed]:
        by_split = np.split(np.argsort(split, kind="stable"), np.cumsum(np.bincount(split))[:-1])
        for name, lines in zip(names, by_split, strict=True):
            has_role = np.zeros((len(SplitRole), len(timeline)), dtype=bool)
            has_role[role[lines], period[lines]] = True
            train, test, purged, embargoed, _ = (np.flatnonzero(flags[timeline.period_of_row]) for flags in has_role)
            is_stated = len(purged) or len(embargoed)
            yield Listed(name, train, test, purged, embargoed) if is_stated else Listed(name, train, test)

    return Listing(timeline, splits())


def _role_numbers(roles: "pd.Series[Any]") -> Ints:
    codes, words = pd.factorize(roles, use_na_sentinel=False)
    numbers = _ROLE_NAMES.get_indexer(pd.Index([str(word).strip().lower() for word in words]))
    if numbers.min() < 0:
        raise InputError(f"{quote(words[int(numbers.argmin())])} is not a role. Use {', '.join(_ROLE_NAMES)}.")
    return np.asarray(numbers[codes])


def _covering(dates: pd.Index, timeline: Timeline | None) -> Timeline:
    """X's timeline if it has all the table's dates. Results often lack those that were only trained on."""
    if timeline is None:
        return Timeline(dates, np.arange(len(dates)))
    shared = dates.isin(timeline.times)
    if shared.all():
        return timeline
    if not shared.any() or len(timeline) < len(timeline.period_of_row):
        raise InputError(
            f"X has no row for {quote(time_text(dates[~shared][0]))}. Pass the rows that were split, or no X at all."
        )
    return _covering(dates.union(timeline.times), None)
