"""`read_table`: the steps from a file to its returns, in order."""

import csv
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from cv_engine._core.checks import one_of, real_number
from cv_engine._core.errors import InputError
from cv_engine._core.periods import year_length
from cv_engine.backtesting.paths import Paths
from cv_engine.reading.ambiguity import Reading
from cv_engine.reading.cells.dates import ORDERS
from cv_engine.reading.cells.numbers import NumberReader
from cv_engine.reading.files.sources import Source, read_grid
from cv_engine.reading.meaning.conversion import to_returns
from cv_engine.reading.meaning.results import read_results, result_columns
from cv_engine.reading.meaning.series import read_series
from cv_engine.reading.meaning.shapes import KINDS
from cv_engine.reading.parameters import parse_parameters

_UNFORESEEN = (pa.ArrowException, csv.Error, ArithmeticError, LookupError, TypeError, MemoryError)


@dataclass(frozen=True, eq=False)
class Table:
    """A file's simple returns, as fractions and oldest first, with NaN where a series has none.

    `kind` is what the file held, "prices" or "returns", and `notes` say how it was read. `columns` are the file's
    columns that were used, out of those `available`. `equity_curves` is true where the series look like the results
    of strategies. `paths` is set for a table of `split, date, return`.
    """

    returns: pd.DataFrame = field(repr=False)
    kind: str
    periods_per_year: float
    notes: tuple[str, ...] = ()
    percent: bool = False
    columns: tuple[str, ...] = field(default=(), repr=False)
    available: tuple[str, ...] = field(default=(), repr=False)
    sheets: tuple[str, ...] = ()
    equity_curves: bool = False
    paths: Paths | None = field(default=None, repr=False)
    benchmark: "pd.Series[float] | None" = None
    subject: str = "strategy"
    capital: float | None = None
    sheet: str | None = None
    readings: tuple[Reading, ...] = ()
    parameters: pd.DataFrame | None = None
    run: Any = None
    splits: pd.DataFrame | None = None


def read_table(
    source: Source,
    *,
    kind: str | None = None,
    columns: Sequence[str] | None = None,
    percent: bool | None = None,
    periods_per_year: float | None = None,
    date_order: str | None = None,
    duplicates: str | None = None,
    sheet: str | None = None,
    decimal: str | None = None,
    capital: float | None = None,
    benchmark: str | None = None,
    subject: str | None = None,
    roles: Mapping[str, str] | None = None,
    units: Mapping[str, str] | None = None,
) -> Table:
    """Read prices, returns or out-of-sample results from text, a workbook or Parquet, given a path or a binary file.

    Each option left as None is worked out from the file. Where the file does not settle one, `Ambiguity` names the
    option and its choices. Any other fault raises `ValueError`.

    >>> from io import BytesIO
    >>> table = read_table(BytesIO(b"Date;Close\\n31.01.2024;100,0\\n29.02.2024;125,0\\n31.03.2024;100,0"))
    >>> table.kind, table.periods_per_year, table.returns["Close"].round(2).tolist()
    ('prices', 12.0, [0.25, -0.2])
    """
    one_of("kind", kind, (None, *KINDS.values()))
    one_of("percent", percent, (None, True, False))
    one_of("date_order", date_order, (None, *ORDERS))
    one_of("duplicates", duplicates, (None, "first", "last"))
    one_of("decimal", decimal, (None, ".", ","))
    if periods_per_year is not None:
        real_number("periods_per_year", periods_per_year, above=0)
    wanted = _names(columns)

    try:
        with np.errstate(all="ignore"):
            grid = read_grid(source, sheet)
            numbers, notes = NumberReader(grid, decimal), list(grid.notes)
            if results := result_columns(grid):
                paths, percent = read_results(results, numbers, percent, periods_per_year, date_order, notes)
                used, year = (results["return"].name,), paths.periods_per_year
                return Table(paths.returns, "returns", year, (*notes,), percent, used, used, grid.sheets, paths=paths)
            series = read_series(numbers, wanted, date_order, duplicates, notes)
            year = year_length(periods_per_year, series.index)
            found = to_returns(series, kind, percent, year, wanted is not None, notes)
    except _UNFORESEEN as error:
        raise InputError(
            f"The file could not be read as a table ({type(error).__name__}). "
            "Save it as CSV, with one header row and one row for each date."
        ) from error
    subject = subject or ("market" if series.choice.closes else "strategy")
    unit = "value" if found.kind == "prices" else "percent" if found.percent else "return"
    return Table(
        found.returns,
        found.kind,
        year,
        tuple(notes),
        found.percent,
        tuple(column.name for column in series.choice.columns),
        tuple(column.name for column in series.available),
        grid.sheets,
        found.equity_curves,
        subject=subject,
        sheet=sheet,
        readings=tuple(
            Reading(column.name, subject if column in series.choice.columns else "ignored", unit, "")
            for column in series.available
        ),
        parameters=parse_parameters(found.returns.columns),
    )


def _names(columns: Sequence[str] | None) -> list[str] | None:
    if columns is None:
        return None
    is_one = isinstance(columns, str) or not isinstance(columns, Iterable)
    if not (names := [str(columns)] if is_one else [str(name) for name in columns]):
        raise InputError("columns is empty. Name at least one column.")
    return names
