"""`read_table`: the steps from a file to its returns, in order."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from cv_engine.checks import Floats, one_of, quote, quote_some, real_number, when
from cv_engine.paths import Paths
from cv_engine.periods import year_length
from cv_engine.reading.columns import Choice, choose_columns, numeric_columns
from cv_engine.reading.conversion import SENTINELS, price_returns, start_alike, use_previous_close
from cv_engine.reading.dates import ORDERS, find_dates
from cv_engine.reading.grid import Column, Grid, counted
from cv_engine.reading.numbers import NumberReader
from cv_engine.reading.panels import arrange, find_panel
from cv_engine.reading.results import result_columns, tested_rows
from cv_engine.reading.shapes import (
    KINDS,
    Profile,
    Shape,
    ask_for_columns,
    group_by_shape,
    infer_kind,
    infer_percent,
    profile,
)
from cv_engine.reading.sources import Source, read_grid
from cv_engine.reading.spelling import Content
from cv_engine.reading.vocabulary import SAYS_LOG, SAYS_PERCENT
from cv_engine.split_tables import assemble_paths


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

    grid = read_grid(source, sheet)
    if len(grid.lines) < 2:
        raise ValueError("The table has fewer than two rows of data. Give one row for each period.")
    numbers, notes = NumberReader(grid, decimal), list(grid.notes)
    with np.errstate(all="ignore"):
        if results := result_columns(grid):
            return _read_results(results, numbers, percent, periods_per_year, date_order, notes)
        series = _read_series(numbers, wanted, date_order, duplicates, notes)
        year = year_length(periods_per_year, series.index)
        return _to_table(series, grid, kind, percent, year, wanted is not None, notes)


@dataclass(frozen=True, eq=False)
class _Series:
    """One row of `values` for each series, as written. `sources` is the column that each comes from."""

    values: Floats
    index: pd.Index
    names: list[str]
    sources: list[Column]
    has_sign: list[bool]
    previous: dict[int, Floats]
    choice: Choice
    available: list[Column]


def _names(columns: Sequence[str] | None) -> list[str] | None:
    if columns is None:
        return None
    names = (
        [str(name) for name in columns]
        if isinstance(columns, Iterable) and type(columns) is not str
        else [str(columns)]
    )
    if not names:
        raise ValueError("columns is empty. Name at least one column.")
    return names


def _read_series(
    numbers: NumberReader, wanted: list[str] | None, order: str | None, duplicates: str | None, notes: list[str]
) -> _Series:
    grid = numbers.grid
    dates = find_dates(grid, order)
    if dates and np.isnat(dates.times).all():
        raise ValueError(f"{grid.cite(dates.columns[0], 0)}, which is not a date in this order. Choose another.")
    panel = find_panel(grid, dates) if dates else None
    labels = (*(dates.columns if dates else ()), *(panel.columns if panel else ()))
    available = numeric_columns(grid, labels)
    if not available:
        raise ValueError("No column of numbers was found. The file needs a column of prices or returns.")
    choice = choose_columns(available, wanted, numbers, panel is not None, notes)
    if wanted is None and not choice.closes:
        if text := [c.name for c in grid.columns if c.content is Content.TEXT and c not in labels]:
            notes.append(f"Left out as text: {quote_some(text)}.")

    read = [numbers.read(column) for column in (*choice.columns, *choice.previous.values())]
    values = np.array([column for column, _ in read])
    if np.fmin.reduce(values, axis=None) <= max(SENTINELS) and (missing := np.isin(values, SENTINELS)).any():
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
    has_sign = [sign for _, sign in read[: len(choice.columns)] for _ in range(each)]
    return _Series(values[: len(names)], index, names, sources, has_sign, previous, choice, available)


def _to_table(
    series: _Series, grid: Grid, kind: str | None, percent: bool | None, year: float, chosen: bool, notes: list[str]
) -> Table:
    values, used = series.values, [column.name for column in series.choice.columns]
    profiles = [
        profile(row, column.name, column in series.choice.closes, sign)
        for row, column, sign in zip(values, series.sources, series.has_sign, strict=True)
    ]
    groups = group_by_shape(profiles)
    negative = _negative_price(series, profiles, only_closes=kind is None)
    if len(groups) > 1 and not chosen and not series.choice.closes and used == series.names:
        raise ask_for_columns(groups, used)
    kind = kind or infer_kind(groups, series.names, negative)

    if kind == "prices":
        if negative:
            raise ValueError(f"{negative}, and a negative price has no return. Correct it, or choose another kind.")
        what, percent, returns = "prices", False, _from_prices(series, notes)
    elif kind == "returns" and list(groups) == [Shape.GROWTH] and not percent:
        what, percent, returns = "returns written as 1 + r", False, values - 1
    else:
        percent = _to_fractions(series, profiles, kind == "cumulative", percent, year)
        what = f"{'cumulative ' if kind == 'cumulative' else ''}returns {'in percent' if percent else 'as fractions'}"
        returns = _from_cumulative(series) if kind == "cumulative" else _from_returns(series, notes)
    notes.insert(0, f"Read as {what}: {quote_some(used)}.")
    return Table(
        _frame(returns, series, kind, notes),
        "returns" if kind == "returns" else "prices",
        year,
        tuple(notes),
        bool(percent),
        tuple(used),
        tuple(column.name for column in series.available),
        grid.sheets,
        kind == "cumulative" or (kind == "prices" and not series.choice.closes and start_alike(values)),
    )


def _cite(series: _Series, place: int, row: int) -> str:
    label = series.index[row]
    where = f"on {when(label)}" if isinstance(series.index, pd.DatetimeIndex) else f"in row {row + 1:,} of the data"
    return f"{quote(series.names[place])} is {series.values[place, row]:g} {where}"


def _negative_price(series: _Series, profiles: list[Profile], only_closes: bool) -> str | None:
    for place, found in enumerate(profiles):
        if found.lowest < 0:
            below = series.values[place] < 0
            is_rare = found.shape is Shape.CUMULATIVE and below.mean() < 0.05 and found.step < found.size / 10
            starts_high = np.abs(series.values[place][~np.isnan(series.values[place])][0]) > 10 * found.step
            if not only_closes or series.sources[place] in series.choice.closes or (is_rare and starts_high):
                return _cite(series, place, int(below.argmax()))
    return None


def _from_prices(series: _Series, notes: list[str]) -> Floats:
    returns = price_returns(series.values)
    corrected = [use_previous_close(returns[at], series.values[at], row) for at, row in series.previous.items()]
    if any(corrected):
        names = quote_some([column.name for column in series.choice.previous.values()])
        notes.append(f"Returns are measured from {names}, which allows for splits and dividends.")
    if zeros := np.count_nonzero(series.values == 0):
        notes.append(f"A price of 0 counts as missing: {counted(int(zeros), 'cell')}.")
    return returns


def _to_fractions(
    series: _Series, profiles: list[Profile], is_cumulative: bool, percent: bool | None, year: float
) -> bool:
    """Divide in place what is in percent. A percent sign in the cells always counts."""
    bare = [place for place, sign in enumerate(series.has_sign) if not sign]
    divided = np.array(series.has_sign)
    if not bare:
        percent = True
    elif percent is None:
        says = [bool(SAYS_PERCENT.search(f"{series.sources[at].name} ({series.sources[at].unit})")) for at in bare]
        names = [series.names[place] for place in bare]
        percent = infer_percent([profiles[place] for place in bare], names, is_cumulative, year, all(says))
    series.values[divided | percent] /= 100
    return percent


def _from_cumulative(series: _Series) -> Floats:
    if (ruined := series.values <= -1).any():
        place, row = np.argwhere(ruined)[0]
        raise ValueError(
            f"As a fraction, {_cite(series, place, row)}: all is lost, and no return can follow. "
            "Check the unit, or give the account's value."
        )
    return price_returns(1 + series.values)


def _from_returns(series: _Series, notes: list[str]) -> Floats:
    if logs := [place for place, column in enumerate(series.sources) if SAYS_LOG.search(column.name)]:
        series.values[logs] = np.expm1(series.values[logs])
        notes.append(f"Log returns are turned into simple ones: {quote_some([series.names[at] for at in logs])}.")
    return series.values


def _frame(returns: Floats, series: _Series, kind: str, notes: list[str]) -> pd.DataFrame:
    """The returns without the series and the dates that have none."""
    if (infinite := np.isinf(returns)).any():
        raise ValueError(f"{_cite(series, *np.argwhere(infinite)[0])}, which gives an infinite return. Correct it.")
    known = ~np.isnan(returns)
    has_series, has_date = known.any(axis=1), known.any(axis=0)
    if not has_series.any():
        raise ValueError(f"{quote(series.names[0])} has too few values to give a return. Give one for each period.")
    names, index = pd.Index(series.names, dtype=str), series.index
    if not has_series.all():
        notes.append(f"Left out for having too few values: {quote_some(list(names[~has_series]))}.")
        returns, names = returns[has_series], names[has_series]
    if not has_date.all():
        returns, index = returns.compress(has_date, axis=1), index[has_date]
    is_dated = isinstance(index, pd.DatetimeIndex)
    if empty := int(np.isnan(series.values[:, ~has_date]).all(axis=0).sum()):
        bridged = "" if kind == "returns" else " The next return spans the gap."
        notes.append(f"Left out for having no value: {counted(empty, 'row')}.{bridged}")
    return pd.DataFrame(returns.T, index if is_dated else pd.RangeIndex(len(index)), names, copy=False)


def _read_results(
    columns: dict[str, Column],
    numbers: NumberReader,
    percent: bool | None,
    periods_per_year: float | None,
    order: str | None,
    notes: list[str],
) -> Table:
    rows, has_sign = tested_rows(columns, numbers, order, notes)
    paths, name = assemble_paths(rows, periods_per_year=periods_per_year), columns["return"].name
    # A table with a path column was saved by Paths.to_csv, in fractions.
    if percent is None and not has_sign and "path" not in columns:
        found = profile(paths.returns.to_numpy()[:, 0], name, False, False)
        percent = infer_percent([found], [name], False, paths.periods_per_year, bool(SAYS_PERCENT.search(name)))
    if percent := bool(percent or has_sign):
        paths = assemble_paths(rows.assign(**{"return": rows["return"] / 100}), periods_per_year=periods_per_year)
    made = f"{counted(rows['split'].nunique(), 'split')}, which make {counted(paths.n_paths, 'path')}"
    notes.insert(0, f"Read as the test returns, {'in percent' if percent else 'as fractions'}, of {made}.")
    notes.append("How these splits were purged cannot be checked from their results.")
    year, sheets = paths.periods_per_year, numbers.grid.sheets
    return Table(paths.returns, "returns", year, tuple(notes), percent, (name,), (name,), sheets, paths=paths)
