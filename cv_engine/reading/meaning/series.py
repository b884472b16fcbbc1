"""From one file's grid to its table of returns: the steps, in order."""

from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from cv_engine._core.checks import Floats
from cv_engine._core.errors import InputError
from cv_engine._core.periods import year_length
from cv_engine._core.wording import counted, quote, quote_some
from cv_engine.reading.ambiguity import Ambiguity, Reading
from cv_engine.reading.cells.numbers import NumberReader
from cv_engine.reading.cells.spelling import Content
from cv_engine.reading.files.grid import matches
from cv_engine.reading.files.limits import check_series
from cv_engine.reading.meaning.candidates import Candidate, blank_missing_codes, gather
from cv_engine.reading.meaning.capital import find_capital, without_cash_flows
from cv_engine.reading.meaning.conversion import DIVISORS, PER_PERIOD, Series, allow_for_splits, to_returns
from cv_engine.reading.meaning.panels import arrange
from cv_engine.reading.meaning.records import refuse_other_records
from cv_engine.reading.meaning.roles import apply_answers, having, propose_roles
from cv_engine.reading.meaning.rows import Rows, find_rows
from cv_engine.reading.meaning.trades import book_daily, trade_results
from cv_engine.reading.meaning.units import settle_units
from cv_engine.reading.options import UNITS, Answers
from cv_engine.reading.parameters import parse_parameters
from cv_engine.reading.table import Table
from cv_engine.reading.windows import shared_dates

_ROWS_FOR_THE_SCALE = 100_000
"""Enough rows to tell how long a period is, when judging whether returns are in percent."""


def read_series(numbers: NumberReader, answers: Answers, notes: list[str]) -> Table:
    grid = numbers.grid
    rows = find_rows(grid, answers.date_order)
    if not (answers.columns or answers.roles):
        refuse_other_records(grid, is_dated=rows.dates is not None and len(set(rows.dates.columns[0].sample)) > 1)
    labels = dict.fromkeys(rows.dates.columns if rows.dates else (), "dates the rows")
    labels |= dict.fromkeys(rows.panel.columns if rows.panel else (), "names each row's series")
    columns = [column for column in grid.columns if column.content is Content.NUMBER and column not in labels]
    if not columns:
        for column in grid.columns:
            if column.content is Content.TEXT and (digits := matches(column.text, r"\d")).mean() > 0.5:
                raise InputError(numbers.complaint(column, int(digits.argmax())))
        raise InputError("No column of numbers was found. The file needs a column of prices or returns.")
    candidates = gather(columns, numbers, rows.one_series)
    propose_roles(candidates, are_trades=rows.are_trades or rows.entries is not None)

    def readings() -> tuple[Reading, ...]:
        found = {each.column: (each.role, each.unit or "value", each.reason) for each in candidates}
        return tuple(
            Reading(column.name, *found.get(column, ("ignored", None, labels.get(column, "holds no numbers"))))
            for column in grid.columns
        )

    try:
        if not answers.is_for_several:
            check_names(answers, [column.name for column in columns], [column.name for column in grid.columns])
        table = _Proposal(numbers, rows, candidates, answers, notes).read()
    except Ambiguity as question:
        question.readings = readings()
        raise
    return replace(table, readings=readings())


def check_names(answers: Answers, available: list[str], every: list[str]) -> None:
    """The caller's names must be those of columns, and of columns of numbers if they are to be used."""
    known, numeric = set(every), set(available)
    for name, choice in (*dict.fromkeys(answers.columns or ()).items(), *answers.roles.items(), *answers.units.items()):
        if name not in (known if choice == "ignored" else numeric):
            message = f"There is no column of numbers called {quote(name)}. Choose from {quote_some(available)}."
            raise (
                InputError(message) if choice else Ambiguity(message, "columns", {each: (each,) for each in available})
            )


@dataclass(frozen=True, eq=False)
class _Proposal:
    """A file whose columns have their proposed roles, and what the caller says of them."""

    numbers: NumberReader
    rows: Rows
    candidates: list[Candidate]
    answers: Answers
    notes: list[str]

    def read(self) -> Table:
        subject, studied, used = self._settle()
        closes = [each for each in used if each.previous and each.unit == "value"]
        values, index = self._values_by_date(used, closes)
        capital = None
        if money := next((each for each in used if "money" in str(each.unit)), None):
            capital = self.answers.capital or find_capital(money, self.candidates, self.numbers)
            self.notes.append(f"The profits are added to a capital of {capital:,.10g}.")

        panel = self.rows.panel
        names = [[each.column.name] for each in used]
        if panel:
            names = [[f"{name}/{owner}" if len(studied) > 1 else owner for owner in panel.names] for (name,) in names]
        values = values.reshape(-1, len(names[0]), len(index))
        returns = self._convert(used, values[: len(used)], index, names, capital)
        for close, previous in zip(closes, values[len(used) :], strict=True):
            if close.previous and allow_for_splits(returns[used.index(close)], values[used.index(close)], previous):
                source = quote(close.previous.name)
                self.notes.append(f"Returns are measured from {source}, which allows for splits and dividends.")
        frame = self._frame(returns[: len(studied)], index, [name for some in names[: len(studied)] for name in some])
        benchmark = None
        if len(used) > len(studied):  # A panel repeats its benchmark beside each series.
            first_given = np.isnan(returns[-1]).argmin(axis=0)
            benchmark = pd.Series(returns[-1, first_given, np.arange(len(index))], index, name=used[-1].column.name)
        if self.rows.dates is None:  # The returns count from 0, whichever rows had none.
            benchmark = None if benchmark is None else benchmark[frame.index].reset_index(drop=True)
            frame.index = pd.RangeIndex(len(frame))
        self._describe(used)
        levels = [column.name for column in panel.columns] if panel else self.numbers.grid.level_names
        return Table(
            frame,
            "returns" if all(each.unit in PER_PERIOD for each in studied) else "prices",
            year_length(self.answers.periods_per_year, shared_dates(frame) if len(frame) > 1 else index),
            percent=all(DIVISORS.get(str(each.unit)) == 100 for each in studied),
            columns=tuple(each.column.name for each in studied),
            available=tuple(each.column.name for each in self.candidates),
            benchmark=None if benchmark is None else benchmark.dropna(),
            subject=subject,
            capital=capital,
            parameters=parse_parameters(frame.columns, levels),
            from_trades=self.rows.are_trades,
        )

    def _settle(self) -> tuple[str, list[Candidate], list[Candidate]]:
        """The subject, its columns, and those followed by the benchmark. Each has its final unit."""
        rows, answers, proposed = self.rows, self.answers, having(self.candidates, "strategy")
        subject = apply_answers(self.candidates, answers)
        studied = having(self.candidates, subject)
        check_series(len(studied))
        if rows.panel and len(studied) > 1 and not (answers.columns or answers.roles):
            names = tuple(each.column.name for each in studied)
            choices = {each.column.name: (each.column.name,) for each in studied + self.candidates}
            message = f"Each row has the numbers {quote_some(names)}. Choose the column of prices or returns."
            raise Ambiguity(message, "columns", choices | {"All of the series": names})
        used = studied + having(self.candidates, "benchmark")
        times = pd.Index(rows.dates.times[rows.one_series[:_ROWS_FOR_THE_SCALE]] if rows.dates else [])
        settle_units(used, having(proposed, "ignored"), answers, year_length(answers.periods_per_year, times))
        return subject, studied, used

    def _values_by_date(self, used: list[Candidate], closes: list[Candidate]) -> tuple[Floats, pd.Index]:
        """A row for each series of each column in use, and then for the previous closes of `closes`."""
        numbers, rows, notes = self.numbers, self.rows, self.notes
        columns = [each.column for each in used] + [each.previous for each in closes if each.previous]
        units = [str(each.unit) for each in used] + ["value"] * len(closes)
        values = np.array([numbers.read(column) for column in columns])
        if rows.are_trades or rows.entries is not None:
            values[0] = trade_results(used[0], self.candidates, numbers, rows, notes)
        is_one_account = not rows.panel and [each.role for each in used].count("strategy") == 1
        if is_one_account and units[0] == "value":
            values[0] = without_cash_flows(values[0], rows.one_series, self.candidates, numbers, notes)
        suspects = np.flatnonzero(np.fmin.reduce(values, axis=1) < -1)
        if codes := sum(blank_missing_codes(values[at]) for at in suspects if "money" not in units[at]):
            notes.append(f"Codes such as -99.99 count as missing: {counted(codes, 'cell')}.")
        notes.extend(rows.dates.notes if rows.dates else ())
        if rows.are_trades or (rows.are_events and used[0].role == "strategy"):
            profit = next((each.column for each in self.candidates if each.unit == "money"), None)
            profits = numbers.peek(profit, np.arange(values.shape[1])) if profit else None
            return book_daily(values, units, profits, numbers.grid, rows, notes)
        return arrange(numbers.grid, rows.dates, rows.panel, values, self.answers.duplicates, notes)

    def _convert(
        self, used: list[Candidate], values: Floats, index: pd.Index, names: list[list[str]], capital: float | None
    ) -> Floats:
        """Columns by series by dates, into returns. Columns of one unit and role go together."""
        groups = _by_role_and_unit(used)
        returns = np.empty(values.shape)
        for (role, unit), places in groups.items():
            some = values if len(groups) == 1 else values[places]
            series = Series(some.reshape(-1, len(index)), index, [n for at in places for n in names[at]], unit, role)
            converted = to_returns(series, capital, self.notes).reshape(some.shape)
            if len(groups) == 1:
                return converted
            returns[places] = converted
        return returns

    def _frame(self, returns: Floats, index: pd.Index, names: list[str]) -> pd.DataFrame:
        """The returns without the series and the dates that have none."""
        returns, columns = returns.reshape(len(names), -1), pd.Index(names, dtype=str)
        known = ~np.isnan(returns)
        has_series, has_date = np.asarray(known.any(axis=1)), np.asarray(known.any(axis=0))
        if not has_series.any():
            raise InputError(f"{quote(names[0])} has too few values to give a return. Give one for each period.")
        if not has_series.all():
            self.notes.append(f"Left out for having too few values: {quote_some(list(columns[~has_series]))}.")
            returns, columns = returns[has_series], columns[has_series]
        if not has_date.all():
            returns = returns[:, 1:] if has_date[1:].all() else returns.compress(has_date, axis=1)
        if empty := int((~has_date[1:]).sum()):
            self.notes.append(f"Left out for having no return: {counted(empty, 'row')}.")
        return pd.DataFrame(returns.T, index[has_date], columns, copy=False)

    def _describe(self, used: list[Candidate]) -> None:
        for turn, ((role, unit), places) in enumerate(_by_role_and_unit(used).items()):
            names = quote_some([used[at].column.name for at in places])
            self.notes.insert(turn, f"{role.capitalize()}: {names} ({UNITS[unit].partition(':')[0].lower()}).")
        if panel := self.rows.panel:
            labels = quote_some([column.name for column in panel.columns])
            self.notes.append(f"The rows hold {len(panel.names):,} series, named by {labels}.")
        if ignored := [each.column.name for each in having(self.candidates, "ignored")]:
            self.notes.append(f"Ignored: {quote_some(ignored)}.")


def _by_role_and_unit(used: list[Candidate]) -> dict[tuple[str, str], list[int]]:
    groups = defaultdict(list)
    for at, each in enumerate(used):
        groups[each.role, str(each.unit)].append(at)
    return groups
