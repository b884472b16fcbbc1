"""Out-of-sample results made elsewhere: a table of split, date and return."""

from dataclasses import replace

import numpy as np
import pandas as pd

from cv_engine._core.checks import Floats
from cv_engine._core.errors import InputError
from cv_engine._core.wording import counted
from cv_engine.backtesting.assembly import assemble_paths
from cv_engine.backtesting.paths import Paths
from cv_engine.reading.cells.dates import Dates, read_dates
from cv_engine.reading.cells.numbers import NumberReader
from cv_engine.reading.cells.spelling import Content, tidy
from cv_engine.reading.cells.vocabulary import SAYS_PERCENT, SAYS_RETURNS, Field
from cv_engine.reading.files.grid import Column, Grid, distinct, matches
from cv_engine.reading.meaning.shapes import infer_percent, profile


def result_columns(grid: Grid) -> dict[str, Column] | None:
    """The table's columns by their standard names, if it is a table of results."""
    named = {tidy(column.levels[-1]): column for column in grid.columns if column.levels}
    if "split" not in named:
        return None
    found: dict[str, Column] = {
        name: named[name] for name in ("split", "date", "return", "path", "role") if name in named
    }
    for column in grid.columns:
        if column.role in (Field.DATE, Field.TIME):
            found.setdefault("date", column)
        elif SAYS_RETURNS.search(column.name):
            found.setdefault("return", column)
    if "return" not in found and "role" in found:
        raise InputError("This table of splits has no results. Add a column called return, filled in on the test rows.")
    # Prices may come with a column of stock splits, but then no date is repeated.
    is_results = found.keys() >= {"date", "return"} and not any(c.role is Field.CLOSE for c in grid.columns)
    return found if is_results else None


def read_results(
    columns: dict[str, Column],
    numbers: NumberReader,
    percent: bool | None,
    periods_per_year: float | None,
    order: str | None,
    notes: list[str],
) -> tuple[Paths, bool]:
    """The paths, and whether the returns were in percent."""
    rows, has_sign = _tested_rows(columns, numbers, order, notes)
    paths, name = assemble_paths(rows, periods_per_year=periods_per_year), columns["return"].name
    # A table with a path column was saved by Paths.to_csv, in fractions.
    if percent is None and not has_sign and "path" not in columns:
        found = profile(paths.returns.to_numpy()[:, 0], name, False, False)
        percent = infer_percent([found], [name], False, paths.periods_per_year, bool(SAYS_PERCENT.search(name)))
    percent = bool(percent or has_sign)
    if percent:
        paths = replace(paths, returns=paths.returns / 100)
    made = f"{counted(rows['split'].nunique(), 'split')}, which make {counted(paths.n_paths, 'path')}"
    notes.insert(0, f"Read as the test returns, in {'percent' if percent else 'fractions'}, of {made}.")
    notes.append("How these splits were purged cannot be checked from their results.")
    return paths, percent


def _tested_rows(
    columns: dict[str, Column], numbers: NumberReader, order: str | None, notes: list[str]
) -> tuple[pd.DataFrame, bool]:
    """The table that `assemble_paths` takes, and whether its returns carry a percent sign."""
    grid = numbers.grid
    keep = matches(columns["split"].text, ".") | matches(columns["date"].text, ".")
    if "role" in columns:
        codes, roles = distinct(columns["role"].text)
        tested = np.array([tidy(role) == "test" for role in roles])[codes]
        if others := int((keep & ~tested).sum()):
            notes.append(f"Left out because their role is not test: {counted(others, 'row')}.")
        keep &= tested
    returns, has_sign = numbers.read(columns["return"])
    table: dict[str, Floats] = {name: numbers.read(columns[name])[0] for name in ("split", "path") if name in columns}
    dates = _dates(grid, columns["date"], order)
    labels: pd.Index
    if dates:
        labels, wrong = pd.Index(dates.times), keep & np.isnat(dates.times)
    else:
        rows = numbers.read(columns["date"])[0]
        labels, wrong = pd.Index(rows.astype(np.int64)), keep & (rows != rows.astype(np.int64))
    if wrong.any():
        raise InputError(f"{grid.cite(columns['date'], int(wrong.argmax()))}, which is not a date. Correct it.")
    notes.extend(dates.notes if dates else ())
    return pd.DataFrame(table | {"return": returns}).assign(date=labels)[keep], has_sign


def _dates(grid: Grid, column: Column, order: str | None) -> Dates | None:
    """None where the dates are row numbers, which count without gaps or stay below any date written as a number."""
    if column.content is Content.NUMBER and column.plain is not None:
        values = np.unique(column.plain[~np.isnan(column.plain)])
        if values[0] < 20_000 or (np.diff(values) == 1).all():
            return None
    return read_dates(grid, column, order)
