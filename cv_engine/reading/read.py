"""`read_table`: from one file or several to one table."""

import csv
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from cv_engine._core.errors import InputError
from cv_engine._core.periods import year_length
from cv_engine._core.wording import quote, quote_some
from cv_engine.backtesting.saved_runs import is_saved_run
from cv_engine.reading.ambiguity import Ambiguity
from cv_engine.reading.cells.numbers import NumberReader
from cv_engine.reading.files.limits import check_series
from cv_engine.reading.files.sources import Source, read_files, read_grid
from cv_engine.reading.meaning.results import read_results, read_run, result_columns
from cv_engine.reading.meaning.roles import benchmark_among
from cv_engine.reading.meaning.series import read_series
from cv_engine.reading.options import Answers
from cv_engine.reading.parameters import parse_parameters
from cv_engine.reading.table import Table
from cv_engine.reading.variants import read_variants
from cv_engine.reading.windows import shared_dates

_UNFORESEEN = (pa.ArrowException, csv.Error, ArithmeticError, LookupError, TypeError, MemoryError)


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
    table = _read_file(files[0][1], answers) if len(files) == 1 else read_variants(files, answers, _read_file)
    if table.paths is None and table.run is None and table.splits is None:
        table = _with_benchmark(table, answers)
        check_series(table.returns.shape[1])
    elif given := [name for name in ("benchmark", "capital", "roles") if getattr(answers, name)]:
        raise InputError(f"A saved run or a table of splits is read as it is. Leave out the choice of {given[0]}.")
    return table


def _read_file(content: bytes, answers: Answers) -> Table:
    if content.startswith(b"PK") and is_saved_run(content):
        return read_run(content, answers)
    try:
        with np.errstate(all="ignore"):
            grid = read_grid(content, answers.sheet)
            numbers, notes = NumberReader(grid, answers.decimal), list(grid.notes)
            results = result_columns(grid)
            table = read_results(results, numbers, answers, notes) if results else read_series(numbers, answers, notes)
    except _UNFORESEEN as error:
        raise InputError(
            f"The file could not be read as a table ({type(error).__name__}). "
            "Save it as CSV, with one header row and one row for each date."
        ) from error
    return replace(table, notes=tuple(notes), sheets=grid.sheets, sheet=grid.sheet)


def _with_benchmark(table: Table, answers: Answers) -> Table:
    """A panel's ticker or a file can be the benchmark, as a column can."""
    chosen, columns = answers.benchmark, set(table.available)
    others = [str(name) for name in table.returns if name not in columns and table.returns.shape[1] > 1]
    if chosen is None and table.benchmark is None and table.subject == "strategy":
        chosen = benchmark_among(others)
    if chosen in others:
        returns = table.returns.drop(columns=chosen).dropna(how="all")
        return replace(
            table,
            returns=returns,
            periods_per_year=year_length(answers.periods_per_year, shared_dates(returns)),
            notes=(*table.notes, f"Benchmark: {quote(chosen)}."),
            benchmark=table.returns[chosen].dropna(),
            parameters=parse_parameters(returns) if table.parameters is None else table.parameters.drop(index=chosen),
        )
    if chosen is not None and (table.benchmark is None or table.benchmark.name != chosen):
        others += [name for name in table.available if (name,) != table.columns]
        if not others:
            raise InputError(f"There is no {quote(chosen)} to be the benchmark. Add it to the file as a column.")
        message = f"There is no {quote(chosen)} to be the benchmark. Choose from {quote_some(others)}."
        raise Ambiguity(message, "benchmark", {name: name for name in others}, table.readings)
    return table
