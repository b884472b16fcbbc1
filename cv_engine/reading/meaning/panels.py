"""Rows into one row a date: sorted, without repeats, and with a long panel's series side by side."""

import re
from dataclasses import dataclass
from unicodedata import normalize

import numpy as np
import pandas as pd

from cv_engine._core.checks import Bools, Floats, Ints
from cv_engine._core.errors import InputError
from cv_engine._core.wording import counted, quote, time_text
from cv_engine.reading.ambiguity import ask
from cv_engine.reading.cells.dates import Dates, Times
from cv_engine.reading.cells.spelling import Content
from cv_engine.reading.cells.vocabulary import BAR_FIELDS, RUN_LABELS, Field
from cv_engine.reading.files.grid import Column, Grid, distinct
from cv_engine.reading.files.limits import check_shape

_MAX_KEYS = 8
_MANY_REPEATS = 0.1
"""Below this share of repeated dates, only a column named as the ticker makes a panel."""
_STRAY_DAYS, _STRAY_GAPS = 100, 10
"""A date is mistyped if it lies this many days, and this many of the longest other gaps, from the rest."""


@dataclass(frozen=True, eq=False)
class Panel:
    """The columns that say whose row it is, each row's series, and the series' names."""

    columns: tuple[Column, ...]
    series: Ints
    names: list[str]


def find_panel(grid: Grid, dates: Dates | None, *, of_strategies: bool = False) -> Panel | None:
    """A table is long if a column names several tickers, or if labels tell apart the rows that share a date.

    With `of_strategies`, only a column that names strategies counts.
    """
    if dates is None:
        _refuse_undated_panel(grid)
        return None
    dated = ~np.isnat(dates.times)
    periods = _periods(dates.times[dated])[0]
    repeats = len(periods) - int(periods.max()) - 1
    others = [column for column in grid.columns if column not in dates.columns]
    is_wide = repeats < len(periods) * _MANY_REPEATS
    labels = [
        each for each in others[: 4 * _MAX_KEYS] if (each.field is Field.TICKER or not is_wide) and _is_label(each)
    ]
    del labels[_MAX_KEYS:]
    if of_strategies:
        named = [_panel([each], dated) for each in labels if re.sub(r"[\W_]", "", each.name).lower() in RUN_LABELS]
        return next((panel for panel in named if len(panel.names) > 1), None)
    labels.sort(key=lambda column: (column.field is not Field.TICKER, column.content is not Content.TEXT))
    if not any(column.content is Content.NUMBER and column not in labels for column in others):
        labels = [column for column in labels if column.content is Content.TEXT or column.field is Field.TICKER]
    trials = [[column] for column in labels] + [labels[:count] for count in range(2, len(labels) + 1)]
    for columns in trials:
        panel = _panel(columns, dated)
        if 1 < len(panel.names) <= len(periods) / 2:
            left = len(periods) - len(pd.unique(periods * len(panel.names) + panel.series[dated]))
            if left <= repeats / 4 or (is_wide and left < repeats):
                return panel
    return None


def arrange(
    grid: Grid, dates: Dates | None, panel: Panel | None, values: Floats, duplicates: str | None, notes: list[str]
) -> tuple[Floats, pd.Index]:
    """`values` has a row for each column of the grid. So has the result, or in a panel one for each of its series."""
    if dates is None:
        notes.append("There are no dates, so the rows are taken as oldest first.")
        return values, pd.RangeIndex(values.shape[1])
    rows = dated_rows(grid, dates, values, notes)
    periods, times = _periods(dates.times[rows])
    n_series = len(panel.names) if panel else 1
    check_shape(len(times), n_series * len(values), "With its series side by side, the table")
    slots = periods + len(times) * panel.series[rows] if panel else periods
    if panel is None and (np.diff(periods) < 0).any():
        _refuse_stray_date(grid, dates, rows, periods, times)
        is_reversed = (np.diff(periods) <= 0).all()
        notes.append(f"The rows are {'newest first' if is_reversed else 'not in order'}, and are sorted by date.")
    order = np.argsort(slots, kind="stable")
    rows, slots = rows[order], slots[order]
    if (repeated := slots[1:] == slots[:-1]).any():
        # A row without values, such as the notice of a dividend, contradicts nothing.
        is_filled = ~np.asarray(np.isnan(values).all(axis=0))[rows]
        kept = is_filled | ~np.isin(slots, slots[is_filled])
        rows, slots = rows[kept], slots[kept]
    if (repeated := slots[1:] == slots[:-1]).any():
        _check_repeats(grid, dates, panel, values, rows, repeated, duplicates, notes)
        kept = np.append(~repeated, True) if duplicates == "last" else np.append(True, ~repeated)
        rows, slots = rows[kept], slots[kept]
    index = pd.DatetimeIndex(times, name="date")
    if panel is None:
        in_place = len(rows) == values.shape[1] and (np.diff(rows) > 0).all()
        return values if in_place else values.take(rows, axis=1), index
    wide = np.full((len(values), n_series * len(times)), np.nan)
    wide[:, slots] = values[:, rows]
    return wide.reshape(-1, len(times)), index


def _periods(times: Times) -> tuple[Ints, Times]:
    """Each row's place among the different times, and those in order."""
    if (times[1:] > times[:-1]).all():
        return np.arange(len(times)), times
    return pd.factorize(times, sort=True)


def _refuse_undated_panel(grid: Grid) -> None:
    for column in grid.columns[: 4 * _MAX_KEYS]:
        if column.field is Field.TICKER and _is_label(column):
            names = set(distinct(column.text)[1]) - {""}
            if 1 < len(names) <= len(grid.lines) / 2:
                raise InputError(
                    f"Column {quote(column.name)} names {len(names):,} series, and there are no dates to line them "
                    "up by. Add a date column, or give each series a column of its own."
                )


def _is_label(column: Column) -> bool:
    if column.content is Content.TEXT or (column.field is Field.TICKER and column.content is not Content.EMPTY):
        values = column.plain
        return values is None or bool((np.nan_to_num(values) % 1 == 0).all())
    if (
        column.plain is None
        or column.content is Content.EMPTY
        or column.field in BAR_FIELDS
        or column.meaning.says("part", "profit", "account", "balance")
    ):
        return False
    return bool((np.nan_to_num(column.plain) % 1 == 0).all())


def _panel(columns: list[Column], dated: Bools) -> Panel:
    series, names = np.zeros(int(dated.sum()), dtype=np.intp), [""]
    for column in columns:
        codes, texts = distinct(column.text.filter(dated))
        series, pairs = pd.factorize(series * len(texts) + codes)
        names = [f"{names[pair // len(texts)]}/{texts[pair % len(texts)].lstrip(chr(39))}" for pair in pairs.tolist()]
    of_rows = np.zeros(len(dated), dtype=np.intp)
    of_rows[dated] = series
    merged, unique = pd.factorize(np.array([normalize("NFKC", name[1:]) or "(blank)" for name in names], dtype=object))
    return Panel(tuple(columns), merged[of_rows], list(unique))


def dated_rows(grid: Grid, dates: Dates, values: Floats, notes: list[str]) -> Ints:
    """A row without a date must be empty, or a total just under the table."""
    undated = np.flatnonzero(np.isnat(dates.times))
    rows = np.flatnonzero(~np.isnat(dates.times))
    filled = undated[~np.isnan(values[:, undated]).all(axis=0)]
    for row in filled.tolist():
        if dates.columns[0].text[row].as_py():
            raise InputError(f"{grid.cite(dates.columns[0], row)}, which is not a date like the others. Correct it.")
        if row < rows[-1] or len(filled) > 3:
            raise InputError(
                f"Column {quote(dates.columns[0].name)} has no date in {grid.place(row)}. Date the row or delete it."
            )
    if len(filled):
        notes.append(f"Left out for having no date: {counted(len(filled), 'row')} under the table.")
    return rows


def _refuse_stray_date(grid: Grid, dates: Dates, rows: Ints, periods: Ints, times: Times) -> None:
    """A mistyped year puts one row from the middle of the file far from all the others."""
    gaps = np.diff(times) / np.timedelta64(1, "D")
    for end, period in (0, 0), (-1, len(times) - 1):
        place = int(np.argmax(periods == period))
        if (
            0 < place < len(rows) - 1
            and len(gaps) > 10
            and gaps[end] > max(_STRAY_DAYS, _STRAY_GAPS * gaps[1:-1].max())
        ):
            raise InputError(f"{grid.cite(dates.columns[0], rows[place])}, far from all the other dates. Correct it.")


def _check_repeats(
    grid: Grid,
    dates: Dates,
    panel: Panel | None,
    values: Floats,
    rows: Ints,
    repeated: Bools,
    duplicates: str | None,
    notes: list[str],
) -> None:
    earlier, later = rows[:-1][repeated], rows[1:][repeated]
    one, other = values[:, earlier], values[:, later]
    conflicts = ((one != other) & ~(np.isnan(one) & np.isnan(other))).any(axis=0)
    if not conflicts.any():
        notes.append(f"Left out as exact repeats: {counted(len(later), 'row')}.")
    elif duplicates:
        notes.append(f"Where a date repeats, its {duplicates} row is kept: {counted(len(later), 'row')} left out.")
    else:
        first, second = earlier[conflicts][0], later[conflicts][0]
        whose = f" for {quote(panel.names[panel.series[first]])}" if panel else ""
        remedy = "name each row's series in a ticker column" if repeated.mean() > 0.4 else "correct the file"
        raise ask(
            f"{time_text(pd.Timestamp(dates.times[first]))} has different values{whose} in {grid.place(first)} and "
            f"{grid.place(second)} ({counted(int(conflicts.sum()), 'such conflict')} in all). "
            f"Choose which row to keep, or {remedy}.",
            "duplicates",
        )
