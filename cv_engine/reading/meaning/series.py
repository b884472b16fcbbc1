"""From one file's grid to its table of returns: the steps, in order."""

from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from cv_engine._core.checks import Floats, Ints
from cv_engine._core.errors import InputError
from cv_engine._core.periods import year_length
from cv_engine._core.wording import counted, quote, quote_some
from cv_engine.reading.ambiguity import Ambiguity, Reading
from cv_engine.reading.cells.dates import Dates, find_dates
from cv_engine.reading.cells.numbers import NumberReader
from cv_engine.reading.cells.spelling import Content
from cv_engine.reading.cells.vocabulary import Says
from cv_engine.reading.files.grid import Grid, matches
from cv_engine.reading.files.limits import check_series
from cv_engine.reading.meaning import trades
from cv_engine.reading.meaning.candidates import Candidate, blank_missing_codes, gather
from cv_engine.reading.meaning.conversion import DIVISORS, PER_PERIOD, Series, allow_for_splits, to_returns
from cv_engine.reading.meaning.panels import Panel, arrange, dated_rows, find_panel
from cv_engine.reading.meaning.roles import apply_answers, propose_roles
from cv_engine.reading.meaning.units import settle_units
from cv_engine.reading.options import UNITS, Answers
from cv_engine.reading.parameters import parse_parameters
from cv_engine.reading.table import Table

_FEWEST_DAYS_OF_EVENTS = np.timedelta64(14, "D")
"""An account's irregular record over a shorter time keeps its own rows."""


@dataclass(frozen=True, eq=False)
class _Rows:
    """What a grid's rows are. `one_series` are the rows of its longest series, oldest first."""

    dates: Dates | None
    panel: Panel | None
    one_series: Ints
    are_periods: bool
    are_trades: bool


def read_series(numbers: NumberReader, answers: Answers, notes: list[str]) -> Table:
    grid = numbers.grid
    rows = _find_rows(grid, answers)
    labels = {*(rows.dates.columns if rows.dates else ()), *(rows.panel.columns if rows.panel else ())}
    columns = [column for column in grid.columns if column.content is Content.NUMBER and column not in labels]
    if not columns:
        for column in grid.columns:
            if column.content is Content.TEXT and (digits := matches(column.text, r"\d")).mean() > 0.5:
                raise InputError(numbers.complaint(column, int(digits.argmax())))
        raise InputError("No column of numbers was found. The file needs a column of prices or returns.")
    candidates = gather(columns, numbers, rows.one_series)
    propose_roles(candidates, are_trades=rows.are_trades)
    try:
        table = _read_chosen(numbers, rows, candidates, answers, notes)
    except Ambiguity as question:
        question.readings = _readings(grid, rows, candidates)
        raise
    return replace(table, readings=_readings(grid, rows, candidates))


def _find_rows(grid: Grid, answers: Answers) -> _Rows:
    dates = find_dates(grid, answers.date_order)
    if dates is None:
        return _Rows(None, find_panel(grid, None), np.arange(len(grid.lines)), True, False)
    if np.isnat(dates.times).all():
        raise InputError(f"{grid.cite(dates.columns[0], 0)}, which is not a date. Check the order of day and month.")
    has_exits = dates.opened is not None or (grid.names_results and trades.entry_rows(grid) is not None)
    panel = find_panel(grid, dates, of_strategies=has_exits)
    rows = np.flatnonzero(~np.isnat(dates.times))
    if panel:
        rows = rows[panel.series[rows] == np.bincount(panel.series[rows]).argmax()]
    rows = rows[np.argsort(dates.times[rows], kind="stable")]
    are_periods = not grid.names_results or trades.are_periods(dates.times[rows])
    has_profits = not are_periods and any(Says.PROFIT in column.meaning.says for column in grid.columns)
    if has_profits and panel and not has_exits:  # The trades in all symbols make one account.
        panel = find_panel(grid, dates, of_strategies=True)
        rows = rows if panel else np.argsort(dates.times, kind="stable")[: np.count_nonzero(~np.isnat(dates.times))]
    return _Rows(dates, panel, rows, are_periods, not are_periods and (has_exits or has_profits))


def _read_chosen(
    numbers: NumberReader, rows: _Rows, candidates: list[Candidate], answers: Answers, notes: list[str]
) -> Table:
    grid, panel = numbers.grid, rows.panel
    proposed = [each for each in candidates if each.role == "strategy"]
    if not answers.is_for_several:
        check_names(answers, [each.column.name for each in candidates], [column.name for column in grid.columns])
    subject = apply_answers(candidates, answers)
    studied = [each for each in candidates if each.role == subject]
    names = [each.column.name for each in studied]
    if panel and len(studied) > 1 and not answers.columns and not answers.roles:
        raise _ask_for_columns(f"Each row has the numbers {quote_some(names)}.", names, candidates)
    check_series(len(studied))
    used = studied + [each for each in candidates if each.role == "benchmark"]
    times = pd.DatetimeIndex(rows.dates.times[rows.one_series]) if rows.dates else pd.RangeIndex(0)
    year = year_length(answers.periods_per_year, times)
    settle_units(used, [each for each in proposed if each.role == "ignored"], answers, year)

    previous = [each for each in used if each.previous and each.unit == "value"]
    values, index, deposit = _read_values(numbers, rows, used, previous, candidates, answers, notes)
    capital = None
    if money := next((each for each in used if "money" in str(each.unit)), None):
        capital = answers.capital or deposit or trades.find_capital(money, candidates, grid)
        if capital is None:
            raise trades.ask_for_capital(quote(money.column.name), money.values)
        notes.append(f"The profits are added to a capital of {capital:,.10g}.")
    owners = panel.names if panel else [""]
    values = values.reshape(len(used) + len(previous), len(owners), len(index))
    series_names = [
        [f"{name}/{owner}" if len(studied) > 1 and panel else owner or name for owner in owners]
        for name in (each.column.name for each in used)
    ]
    returns = _convert(used, values, index, series_names, capital, notes)
    for each, before in zip(previous, values[len(used) :], strict=True):
        at = used.index(each)
        if allow_for_splits(returns[at], values[at], before) and each.previous:
            notes.append(
                f"Returns are measured from {quote(each.previous.name)}, which allows for splits and dividends."
            )

    studied_names = [name for some in series_names[: len(studied)] for name in some]
    frame = _frame(returns[: len(studied)].reshape(-1, len(index)), index, studied_names, notes)
    benchmark = None
    if len(used) > len(studied):
        merged = pd.DataFrame(returns[-1].T, index).bfill(axis=1).iloc[:, 0] if panel else returns[-1, 0]
        benchmark = pd.Series(merged, index, name=used[-1].column.name).dropna()
    if rows.dates is None:  # The returns count from 0, whichever rows had none.
        benchmark = None if benchmark is None else benchmark.reindex(frame.index).reset_index(drop=True).dropna()
        frame.index = pd.RangeIndex(len(frame))
    _describe(used, candidates, panel, notes)
    levels = [column.name for column in panel.columns] if panel else grid.level_names
    return Table(
        frame,
        "returns" if all(each.unit in PER_PERIOD for each in studied) else "prices",
        year,
        percent=all(DIVISORS.get(str(each.unit)) == 100 for each in studied),
        columns=tuple(names),
        available=tuple(each.column.name for each in candidates),
        benchmark=benchmark,
        subject=subject,
        capital=capital,
        parameters=parse_parameters(frame.columns, levels),
        from_trades=rows.are_trades,
    )


def check_names(answers: Answers, available: list[str], every: list[str]) -> None:
    """The caller's names must be those of columns, and of columns of numbers if they are to be used."""
    known, numeric = set(every), set(available)
    if unknown := [name for name in answers.columns or () if name not in numeric]:
        message = f"There is no column of numbers called {quote(unknown[0])}. Choose from {quote_some(available)}."
        raise Ambiguity(message, "columns", {name: (name,) for name in available})
    for name, choice in (*answers.roles.items(), *answers.units.items()):
        if name not in (known if choice == "ignored" else numeric):
            raise InputError(
                f"There is no column of numbers called {quote(name)}. Choose from {quote_some(available)}."
            )


def _ask_for_columns(finding: str, likeliest: list[str], candidates: list[Candidate]) -> Ambiguity:
    choices = {name: (name,) for name in (*likeliest, *(each.column.name for each in candidates))}
    message = f"{finding} Choose the column that holds the prices or returns."
    return Ambiguity(message, "columns", choices | {"All of the series": tuple(likeliest)})


def _read_values(
    numbers: NumberReader,
    rows: _Rows,
    used: list[Candidate],
    previous: list[Candidate],
    candidates: list[Candidate],
    answers: Answers,
    notes: list[str],
) -> tuple[Floats, pd.Index, float | None]:
    """The columns in use and then the previous closes, by date, and the deposit that opens the account."""
    dates, units, deposit = rows.dates, [str(each.unit) for each in used] + ["value"] * len(previous), None
    columns = [each.column for each in used] + [each.previous for each in previous if each.previous]
    values = np.array([numbers.read(column) for column in columns])
    if rows.are_trades:
        values[0], deposit = trades.trade_results(used[0], candidates, numbers, notes)
    suspects = np.flatnonzero(np.fmin.reduce(values, axis=1) < -1)
    if codes := sum(blank_missing_codes(values[at]) for at in suspects if "money" not in units[at]):
        notes.append(f"Codes such as -99.99 count as missing: {counted(codes, 'cell')}.")
    notes.extend(dates.notes if dates else ())
    if dates is None or not (rows.are_trades or _is_irregular_account(rows, used)) or answers.duplicates == "first":
        return *arrange(numbers.grid, dates, rows.panel, values, answers.duplicates, notes), deposit

    if rows.are_trades and (is_open := np.isnat(dates.times) & ~matches(dates.columns[0].text, r"\d")).any():
        if open_trades := int((~np.isnan(values[0, is_open])).sum()):
            notes.append(f"Left out for having no exit: {counted(open_trades, 'row')}.")
        values[:, is_open] = np.nan
    order = dated_rows(numbers.grid, dates, values, notes)
    order = order[::-1] if dates.times[order[0]] > dates.times[order[-1]] else order
    order = order[np.argsort(dates.times[order], kind="stable")]
    values, times = values[:, order], dates.times[order]
    series = rows.panel.series[order] if rows.panel else np.zeros(len(order), dtype=np.intp)
    start = times[0] if dates.opened is None else min(dates.opened, times[0])
    if units[0] == "value" and not rows.panel:  # The first day is measured from what the account opened with.
        opening = values[:, :1] - _first_profit(numbers, candidates, values[0, 0], order[0]) * rows.are_trades
        start = np.busday_offset(start.astype("datetime64[D]"), -1, "forward").astype(times.dtype)
        values, times, series = np.column_stack([opening, values]), np.append(start, times), np.append(0, series)
    what = "Each trade is booked once, at its exit," if rows.are_trades else "The last value of each day is taken,"
    notes.append(f"{what} on a daily calendar.")
    return *trades.book_daily(values, units, times, series, start), deposit


def _is_irregular_account(rows: _Rows, used: list[Candidate]) -> bool:
    """Whether the rows record an account whenever something happened to it, several times on some days."""
    if rows.are_periods or rows.dates is None or used[0].role != "strategy" or used[0].unit in PER_PERIOD:
        return False
    times = rows.dates.times[rows.one_series]
    return bool((times != times.astype("datetime64[D]")).any() and times[-1] - times[0] >= _FEWEST_DAYS_OF_EVENTS)


def _first_profit(numbers: NumberReader, candidates: list[Candidate], balance: float, row: int) -> float:
    """What the first row added to the account, unless that row is the opening deposit."""
    profits = [numbers.peek(each.column, np.array([row]))[0] for each in candidates if each.unit == "money"]
    return float(profits[0]) if profits and profits[0] < balance else 0.0


def _convert(
    used: list[Candidate],
    values: Floats,
    index: pd.Index,
    names: list[list[str]],
    capital: float | None,
    notes: list[str],
) -> Floats:
    """Columns by series by dates, into returns. Columns of one unit and role go together."""
    groups: dict[tuple[str, str], list[int]] = defaultdict(list)
    for at, each in enumerate(used):
        groups[str(each.unit), each.role].append(at)
    converted = []
    for (unit, role), places in groups.items():
        some = values[: len(used)] if len(groups) == 1 else values[places]
        series = Series(some.reshape(-1, len(index)), index, [name for at in places for name in names[at]], unit, role)
        converted.append(to_returns(series, capital, notes).reshape(some.shape))
    if len(groups) == 1:
        return converted[0]
    return np.concatenate(converted)[np.argsort(np.concatenate(list(groups.values())))]


def _frame(returns: Floats, index: pd.Index, names: list[str], notes: list[str]) -> pd.DataFrame:
    """The returns without the series and the dates that have none."""
    known = ~np.isnan(returns)
    has_series, has_date = np.asarray(known.any(axis=1)), np.asarray(known.any(axis=0))
    if not has_series.any():
        raise InputError(f"{quote(names[0])} has too few values to give a return. Give one for each period.")
    columns = pd.Index(names, dtype=str)
    if not has_series.all():
        notes.append(f"Left out for having too few values: {quote_some(list(columns[~has_series]))}.")
        returns, columns = returns[has_series], columns[has_series]
    if not has_date.all():
        returns = returns[:, 1:] if has_date[1:].all() else returns.compress(has_date, axis=1)
        index = index[has_date]
    if empty := int((~has_date[1:]).sum()):
        notes.append(f"Left out for having no return: {counted(empty, 'row')}.")
    return pd.DataFrame(returns.T, index, columns, copy=False)


def _describe(used: list[Candidate], candidates: list[Candidate], panel: Panel | None, notes: list[str]) -> None:
    by_unit: dict[tuple[str, str], list[str]] = defaultdict(list)
    for each in used:
        by_unit[each.role, str(each.unit)].append(each.column.name)
    notes[:0] = [
        f"{role.capitalize()}: {quote_some(names)} ({UNITS[unit].lower()})." for (role, unit), names in by_unit.items()
    ]
    if panel:
        notes.append(
            f"The rows hold {len(panel.names):,} series, named by {quote_some([c.name for c in panel.columns])}."
        )
    if ignored := [each.column.name for each in candidates if each.role == "ignored"]:
        notes.append(f"Ignored: {quote_some(ignored)}.")


def _readings(grid: Grid, rows: _Rows, candidates: list[Candidate]) -> tuple[Reading, ...]:
    found = {each.column: (each.role, each.unit or "value", each.reason) for each in candidates}
    labels = dict.fromkeys(rows.dates.columns if rows.dates else (), "dates the rows")
    labels |= dict.fromkeys(rows.panel.columns if rows.panel else (), "names each row's series")
    return tuple(
        Reading(column.name, *found[column])
        if column in found
        else Reading(column.name, "ignored", None, labels.get(column, "holds no numbers"))
        for column in grid.columns
    )
