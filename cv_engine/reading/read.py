"""`read_table`: from one file or several to one table."""

import csv
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from cv_engine._core.errors import InputError
from cv_engine._core.periods import year_length
from cv_engine._core.wording import counted, quote, quote_some
from cv_engine.backtesting.saved_runs import is_saved_run
from cv_engine.reading.ambiguity import Ambiguity
from cv_engine.reading.cells.numbers import NumberReader
from cv_engine.reading.cells.vocabulary import Says, read_name
from cv_engine.reading.files.limits import check_series, check_shape
from cv_engine.reading.files.sources import Source, read_files, read_grid, short_names
from cv_engine.reading.meaning.months import unfold_months
from cv_engine.reading.meaning.results import read_results, read_run, result_columns
from cv_engine.reading.meaning.series import check_names, read_series
from cv_engine.reading.options import Answers
from cv_engine.reading.parameters import parse_parameters
from cv_engine.reading.table import Table
from cv_engine.reading.windows import shared_dates

_UNFORESEEN = (pa.ArrowException, csv.Error, ArithmeticError, LookupError, TypeError, MemoryError)
_MOST_NOTES = 20


def read_table(
    source: Source | Sequence[Source],
    *,
    subject: str | None = None,
    benchmark: str | None = None,
    capital: float | None = None,
    roles: Mapping[str, str] | None = None,
    units: Mapping[str, str] | None = None,
    columns: Sequence[str] | None = None,
    kind: str | None = None,
    percent: bool | None = None,
    periods_per_year: float | None = None,
    date_order: str | None = None,
    duplicates: str | None = None,
    sheet: str | None = None,
    decimal: str | None = None,
) -> Table:
    """Read a backtester's output, prices, returns, splits or a saved run, from text, a workbook or Parquet.

    Each column gets a role and a unit, which `Table.readings` lists. A keyword left as None is worked out from the
    file. Where the file does not settle one, `Ambiguity` names it and its choices. Any other fault is an `InputError`.

    Parameters
    ----------
    source : a path, a file opened with mode "rb", a folder, a zip, or a list of those. Of several files, each is one
        variant, named after its file.
    subject : "strategy" to judge the series as they are, or "market" to build example strategies on them.
    benchmark : the column, ticker or file that the strategies are compared with.
    capital : the account's value before its first profit in money.
    roles : for any columns by name, "strategy", "benchmark", "market" or "ignored".
    units : for any columns by name, one of `cv_engine.reading.UNITS`, such as "value", "percent" or "money".
    columns : the only columns to take as strategies or markets.
    kind : what all the series are: "prices", "returns", "cumulative" (compounded), "summed", "money",
        "cumulative_money" or "basis_points".
    percent : whether returns, cumulative or not, are in percent.
    periods_per_year : how many returns make a year.
    date_order : "dmy", "mdy" or "ymd", for dates such as 01/02/03.
    duplicates : "first" or "last", for a date that repeats with different values.
    sheet : the name of a workbook's sheet.
    decimal : "." or ",".

    Returns
    -------
    Table
        The `returns` of the strategies or markets, the `benchmark`, and `notes` on how they were read.

    Examples
    --------
    >>> from io import BytesIO
    >>> file = BytesIO(b"date,equity,cash,close\\n2024-01-31,100,9,50\\n2024-02-29,125,4,55\\n2024-03-31,100,7,44")
    >>> table = read_table(file)
    >>> table
    Table of 1 strategy: “equity”
    2 periods from 2024-02-29 to 2024-03-31, 12 a year
    Benchmark: “close”
    >>> table.returns["equity"].round(2).tolist()
    [0.25, -0.2]
    """
    answers = Answers.checked(locals())
    files = read_files(source)
    table = _read_file(files[0][1], answers) if len(files) == 1 else _read_variants(files, answers)
    if table.paths is None and table.run is None and table.splits is None:
        table = _with_benchmark(table, answers.benchmark)
        if len(dates := shared_dates(table.returns)) > 1:
            table = replace(table, periods_per_year=year_length(periods_per_year, dates))
    return table


def _read_file(content: bytes, answers: Answers) -> Table:
    if content.startswith(b"PK") and is_saved_run(content):
        return read_run(content, answers)
    try:
        with np.errstate(all="ignore"):
            grid = unfold_months(read_grid(content, answers.sheet))
            numbers, notes = NumberReader(grid, answers.decimal), list(grid.notes)
            results = result_columns(grid)
            table = read_results(results, numbers, answers, notes) if results else read_series(numbers, answers, notes)
    except _UNFORESEEN as error:
        raise InputError(
            f"The file could not be read as a table ({type(error).__name__}). "
            "Save it as CSV, with one header row and one row for each date."
        ) from error
    return replace(table, notes=tuple(notes), sheets=grid.sheets, sheet=grid.sheet)


def _read_variants(files: list[tuple[str, bytes]], answers: Answers) -> Table:
    """Every file is read before units are asked about, so that one answer settles them all."""
    tables: dict[str, Table] = {}
    questions: list[Ambiguity] = []
    n_series = longest = 0
    for short_name, (name, content) in zip(short_names([name for name, _ in files]), files, strict=True):
        try:
            tables[short_name] = table = _read_file(content, replace(answers, is_for_several=True))
        except InputError as error:
            error.args = (f"{quote(name)}: {error}",)
            if not isinstance(error, Ambiguity) or error.option != "units":
                raise
            questions.append(error)
            continue
        if table.paths is not None or table.run is not None or table.splits is not None:
            raise InputError(f"{quote(name)} holds splits or a saved run, not one variant. Open it alone.")
        n_series, longest = n_series + table.returns.shape[1], max(longest, len(table.returns))
        check_series(n_series - 1)  # One may yet be the benchmark.
        check_shape(longest, n_series, "With its files side by side, the table")
    if questions:
        first, *others = questions
        for label, units in first.choices.items():
            units |= {name: unit for other in others for name, unit in other.choices[label].items()}
        raise first
    return _side_by_side(tables, answers)


def _side_by_side(tables: dict[str, Table], answers: Answers) -> Table:
    every = list(tables.values())
    readings = {reading.name: reading for table in reversed(every) for reading in table.readings}
    available = tuple(dict.fromkeys(name for table in every for name in table.available))
    check_names(answers, list(available), list(readings))
    if len({isinstance(table.returns.index, pd.DatetimeIndex) for table in every}) > 1:
        raise InputError("Some of the files have dates and some have none. Give each a column of dates.")
    dates = every[0].returns.index.append([table.returns.index for table in every[1:]]).unique().sort_values()
    check_shape(len(dates), sum(table.returns.shape[1] for table in every), "With its files side by side, the table")
    subject = "strategy" if any(table.subject == "strategy" for table in every) else "market"
    series: dict[str, pd.Series[float]] = {}
    markets = []
    for file, table in tables.items():
        # Before its first trade and after its last, a variant earns nothing.
        returns = table.returns.reindex(dates, fill_value=0.0 if table.from_trades else np.nan)
        named = {file if returns.shape[1] == 1 else f"{file}/{name}": values for name, values in returns.items()}
        if table.subject == subject or answers.benchmark in named:
            series |= named
        else:
            markets += [values.rename(name).dropna() for name, values in named.items()]
    benchmarks = [table.benchmark for table in every if table.benchmark is not None] + markets
    notes = [f"Each of {counted(len(tables), 'file')} is one series: {quote_some(list(tables))}."]
    return replace(
        every[0],
        returns=pd.DataFrame(series),
        kind="prices" if all(table.kind == "prices" for table in every) else "returns",
        notes=(*notes, *_shared_notes(tables)),
        columns=tuple(dict.fromkeys(name for table in every for name in table.columns)),
        available=available,
        benchmark=max(benchmarks, key=len, default=None),
        subject=subject,
        readings=tuple(readings.values()),
        parameters=parse_parameters(series),
    )


def _shared_notes(tables: dict[str, Table]) -> list[str]:
    """Each note once, with the files that it concerns unless that is all of them."""
    files: dict[str, list[str]] = {}
    for file, table in tables.items():
        for note in table.notes:
            files.setdefault(note, []).append(file)
    notes = [note if len(some) == len(tables) else f"{quote_some(some, 3)}: {note}" for note, some in files.items()]
    return (
        notes if len(notes) <= _MOST_NOTES else [*notes[:_MOST_NOTES], f"And {len(notes) - _MOST_NOTES:,} more notes."]
    )


def _with_benchmark(table: Table, chosen: str | None) -> Table:
    """A ticker or a file can be the benchmark, as a column can."""
    names = [str(name) for name in table.returns if name not in table.available]
    if chosen is None and table.benchmark is None and table.subject == "strategy":
        chosen = next((name for name in names if Says.BENCHMARK in read_name(name).says), None)
    if chosen in names and table.returns.shape[1] > 1:
        returns = table.returns.drop(columns=chosen).dropna(how="all")
        parameters = parse_parameters(returns) if table.parameters is None else table.parameters.drop(index=chosen)
        notes = (*table.notes, f"Benchmark: {quote(chosen)}.")
        table = replace(
            table, returns=returns, benchmark=table.returns[chosen].dropna(), parameters=parameters, notes=notes
        )
    elif chosen is not None and (table.benchmark is None or table.benchmark.name != chosen):
        others = [name for name in (*names, *table.available) if name not in table.columns or len(table.columns) > 1]
        message = f"There is no series called {quote(chosen)} to be the benchmark. Choose from {quote_some(others)}."
        raise Ambiguity(message, "benchmark", {name: name for name in others}, table.readings)
    check_series(table.returns.shape[1])
    return table
