"""Work done elsewhere: a saved run, or a table of splits with their dates, and their roles or returns or both."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from cv_engine._core.checks import Bools
from cv_engine._core.errors import InputError
from cv_engine._core.periods import year_length
from cv_engine._core.wording import counted
from cv_engine.backtesting.assembly import assemble_paths
from cv_engine.backtesting.saved_runs import load_run
from cv_engine.reading.ambiguity import Reading
from cv_engine.reading.cells.dates import read_dates
from cv_engine.reading.cells.numbers import NumberReader
from cv_engine.reading.cells.spelling import Content, tidy
from cv_engine.reading.cells.vocabulary import Field
from cv_engine.reading.files.grid import Column, Grid, distinct, matches
from cv_engine.reading.meaning.candidates import gather
from cv_engine.reading.meaning.conversion import DIVISORS, PER_PERIOD, Series, to_returns
from cv_engine.reading.meaning.units import settle_units
from cv_engine.reading.options import UNITS, Answers
from cv_engine.reading.table import Table

_LARGEST_ROW_NUMBER = 7_000
"""Dates that start below this are row numbers: it is below any date written as a number."""
_WORDS_OF_ROLE = {
    "train": "train training insample is",
    "test": "test testing outofsample oos",
    "validation": "validation valid val",
    "purged": "purged purge",
    "embargoed": "embargoed embargo",
    "unused": "unused gap",
}
_ROLE_OF_WORD = {word: role for role, words in _WORDS_OF_ROLE.items() for word in words.split()}


def read_run(content: bytes, answers: Answers) -> Table:
    run = load_run(content)
    year = answers.periods_per_year or run.periods_per_year
    paths = run.paths and run.paths.with_rates(periods_per_year=year)
    returns = paths.returns if paths and run.variants is None else run.variants
    assert returns is not None
    return Table(
        returns, "returns", year, (f"{run}.",), paths=paths, benchmark=run.benchmark, parameters=run.parameters, run=run
    )


def result_columns(grid: Grid) -> dict[str, Column] | None:
    """The table's columns by their standard names, if it is a table of splits."""
    named = {tidy(column.levels[-1]): column for column in grid.columns if column.levels}
    if "fold" in named and "role" in named:
        named.setdefault("split", named["fold"])
    # Prices may come with a column of stock splits.
    if "split" not in named or any(column.field is Field.CLOSE for column in grid.columns):
        return None
    found: dict[str, Column] = {
        name: named[name] for name in ("split", "date", "return", "path", "role") if name in named
    }
    for column in grid.columns:
        if column.field in (Field.DATE, Field.TIME):
            found.setdefault("date", column)
        elif column.meaning.says("return"):
            found.setdefault("return", column)
    if "role" in found and "return" in found and found["return"].content is Content.EMPTY:
        del found["return"]
    return found if "date" in found and found.keys() & {"return", "role"} else None


def read_results(columns: dict[str, Column], numbers: NumberReader, answers: Answers, notes: list[str]) -> Table:
    grid = numbers.grid
    filled = matches(columns["split"].text, ".") | matches(columns["date"].text, ".")
    rows = pd.DataFrame({name: numbers.read(columns[name]) for name in ("split", "path") if name in columns})
    rows["date"] = _dates(numbers, columns["date"], filled, answers.date_order, notes)
    if (wrong := filled & ~((rows["split"] >= 0) & (rows["split"] % 1 == 0)).to_numpy()).any():
        raise InputError(f"{grid.cite(columns['split'], int(wrong.argmax()))}. Number the splits from 0.")
    splits, tested = None, filled
    if "role" in columns:
        rows["role"] = roles = _roles(grid, columns["role"], filled)
        tested = filled & (rows["role"] == "test").to_numpy()
        if "train" in roles.categories or "return" not in columns:
            splits = rows.loc[filled, ["split", "date", "role"]].astype({"split": int}).reset_index(drop=True)
    dates = pd.Index(rows["date"][tested if "return" in columns else filled].unique(), name="date").sort_values()
    year, n_splits = year_length(answers.periods_per_year, dates), counted(rows["split"].nunique(), "split")
    uses = {column: f"holds each row's {name}" for name, column in columns.items()}
    readings = {column: Reading(column.name, "ignored", None, uses.get(column, "not used")) for column in grid.columns}
    if "return" not in columns:
        notes.insert(0, f"Read as the training and test rows of {n_splits}, without returns.")
        return Table(pd.DataFrame(index=dates), "returns", year, readings=(*readings.values(),), splits=splits)

    (result,) = gather([columns["return"]], numbers, np.flatnonzero(tested))
    result.unit, name = "return", result.column.name
    settle_units([result], [], answers, year)
    if (unit := result.unit) not in PER_PERIOD or unit == "money":
        raise InputError("The results of splits must be each period's returns. Divide profits by the capital.")
    written = Series(numbers.read(result.column)[None], rows.index, [name], unit, "strategy")
    rows["return"] = to_returns(written, None, notes)[0]
    paths = assemble_paths(rows[tested], periods_per_year=year)
    notes.insert(0, f"Read as the test returns of {n_splits}, which make {counted(paths.n_paths, 'path')}.")
    notes.insert(1, f"Their unit is {UNITS[unit].lower()}.")
    if splits is None:
        notes.append("The file does not say what each split trained on, so its purging cannot be checked.")
    readings[result.column] = replace(readings[result.column], role="strategy", unit=unit)
    table = Table(paths.returns, "returns", year, (), DIVISORS.get(unit) == 100, (name,), (name,), paths=paths)
    return replace(table, readings=(*readings.values(),), splits=splits)


def _roles(grid: Grid, column: Column, filled: Bools) -> pd.Categorical:
    """An unknown role is refused: a training row that was passed over could hide a leak."""
    codes, texts = distinct(column.text)
    roles = [_ROLE_OF_WORD.get(re.sub(r"[\W_]", "", tidy(text))) for text in texts]
    # Rows that chose the model are part of its training, unless they are all that it was tested on.
    roles = [("train" if "test" in roles else "test") if role == "validation" else role for role in roles]
    merged, names = pd.factorize(np.array(roles, dtype=object))
    if (unknown := filled & (merged[codes] < 0)).any():
        raise InputError(f"{grid.cite(column, int(unknown.argmax()))}. Write train, test, purged, embargoed or unused.")
    return pd.Categorical.from_codes(merged[codes], pd.Index(names))


def _dates(numbers: NumberReader, column: Column, filled: Bools, order: str | None, notes: list[str]) -> pd.Index:
    """Dates, or else row numbers, which start low or count without gaps."""
    known = np.unique(np.array([]) if column.plain is None else column.plain[filled])
    if column.plain is not None and len(known) and (known[0] < _LARGEST_ROW_NUMBER or (np.diff(known) == 1).all()):
        labels = pd.Index(column.plain.astype(np.int64))
        wrong = filled & (column.plain != labels)
    else:
        dates = read_dates(numbers.grid, column, order)
        labels, wrong = pd.Index(dates.times), filled & np.isnat(dates.times)
        notes.extend(dates.notes)
    if wrong.any():
        raise InputError(f"{numbers.grid.cite(column, int(wrong.argmax()))}, which is not a date. Correct it.")
    return labels
