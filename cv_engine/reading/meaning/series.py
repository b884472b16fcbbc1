"""From a grid to its series as they are written, one value for each date."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd

from cv_engine._core.checks import Floats
from cv_engine._core.errors import InputError
from cv_engine._core.wording import counted, quote, quote_some, time_text
from cv_engine.reading.cells.dates import find_dates
from cv_engine.reading.cells.numbers import NumberReader
from cv_engine.reading.cells.spelling import Content
from cv_engine.reading.files.grid import Column, matches
from cv_engine.reading.meaning.columns import Choice, choose_columns, numeric_columns
from cv_engine.reading.meaning.panels import arrange, find_panel

_SENTINELS = (-99.99, -999.0, -999.99, -9999.0, -99999.0)
"""Numbers that data libraries write for a missing value."""

_MOST_NEIGHBOURS = 20


@dataclass(frozen=True, eq=False)
class Series:
    """`values` has a row for each of `names`, as have `sources` and `has_percent_sign`. `previous` has the previous
    closes of some. `neighbours` are a few columns that the caller passed over, which may still show the unit.
    """

    values: Floats
    index: pd.Index
    names: list[str]
    sources: list[Column]
    has_percent_sign: list[bool]
    previous: dict[int, Floats]
    choice: Choice
    available: list[Column]
    neighbours: dict[str, Floats]

    def cite(self, place: int, row: int) -> str:
        is_dated = isinstance(self.index, pd.DatetimeIndex)
        where = f"on {time_text(self.index[row])}" if is_dated else f"in row {row + 1:,} of the data"
        return f"{quote(self.names[place])} is {self.values[place, row]:g} {where}"


def read_series(
    numbers: NumberReader, wanted: list[str] | None, order: str | None, duplicates: str | None, notes: list[str]
) -> Series:
    grid = numbers.grid
    dates = find_dates(grid, order)
    if dates and np.isnat(dates.times).all():
        raise InputError(f"{grid.cite(dates.columns[0], 0)}, which is not a date. Check the order of day and month.")
    panel = find_panel(grid, dates)
    labels = (*(dates.columns if dates else ()), *(panel.columns if panel else ()))
    available = numeric_columns(grid, labels)
    if not available:
        for column in grid.columns:
            if column.content is Content.TEXT and (digits := matches(column.text, r"\d")).mean() > 0.5:
                raise InputError(numbers.complaint(column, int(digits.argmax())))
        raise InputError("No column of numbers was found. The file needs a column of prices or returns.")
    choice = choose_columns(available, wanted, numbers, panel is not None, notes)
    text = [column.name for column in grid.columns if column.content is Content.TEXT and column not in labels]
    if text and wanted is None and not choice.closes:
        notes.append(f"Left out as text: {quote_some(text)}.")

    read = [numbers.read(column) for column in (*choice.columns, *choice.previous.values())]
    values = np.array([column for column, _ in read])
    if np.fmin.reduce(values, axis=None) <= max(_SENTINELS) and (missing := np.isin(values, _SENTINELS)).any():
        values[missing] = np.nan
        notes.append(f"Codes such as -99.99 count as missing: {counted(int(missing.sum()), 'cell')}.")
    notes.extend(dates.notes if dates else ())
    values, index = arrange(grid, dates, panel, values, duplicates, notes)

    each = len(panel.names) if panel else 1
    names = [column.name for column in choice.columns]
    if panel:
        notes.append(f"The rows hold {each:,} series, named by {quote_some([c.name for c in panel.columns])}.")
        names = [f"{name}/{owner}" if len(names) > 1 else owner for name in names for owner in panel.names]
    previous = {
        choice.columns.index(close) * each + owner: values[len(names) + turn * each + owner]
        for turn, close in enumerate(choice.previous)
        for owner in range(each)
    }
    sources = [column for column in choice.columns for _ in range(each)]
    signs = [sign for _, sign in read[: len(choice.columns)] for _ in range(each)]
    neighbours = _neighbours(numbers, available, choice.columns) if wanted and not panel else {}
    return Series(values[: len(names)], index, names, sources, signs, previous, choice, available, neighbours)


def _neighbours(numbers: NumberReader, available: list[Column], chosen: list[Column]) -> dict[str, Floats]:
    picked, found = set(chosen), {}
    for column in [column for column in available if column not in picked][:_MOST_NEIGHBOURS]:
        with suppress(ValueError):
            values, has_sign = numbers.read(column)
            if not has_sign:
                found[column.name] = values
    return found
