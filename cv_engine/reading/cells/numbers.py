"""A column's cells as numbers, under the decimal mark that the file shows it uses."""

from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cv_engine._core.checks import Floats, Ints
from cv_engine._core.errors import InputError
from cv_engine.reading.ambiguity import Ambiguity, ask
from cv_engine.reading.cells.spelling import CURRENCY_SIGNS, PLACEHOLDERS, Content, number, tidy
from cv_engine.reading.files.grid import Column, Grid, distinct, matches

_ORDINARY = {
    ".": r"^-?(\d+|[1-9]\d{0,2}(,\d{3})+)(\.\d+)?([eE][-+]?\d+)?$",
    ",": r"^-?(\d+(,\d+)?([eE][-+]?\d+)?|[1-9]\d{0,2}(\.\d{3})+(,\d+)?)$",
}
_WITNESSES = 20


@dataclass(frozen=True, eq=False)
class NumberReader:
    grid: Grid
    decimal: str | None
    _known: dict[Column, tuple[Floats, InputError | None]] = field(default_factory=dict)

    def read(self, column: Column) -> Floats:
        """The values as they are shown, with NaN where there is none. They are not to be changed."""
        values, fault = self._values(column)
        if fault:
            raise fault
        return values

    def peek(self, column: Column, rows: Ints) -> Floats:
        """Some rows of a column that may never be used, and so may hold anything: NaN for what is no number."""
        if column.plain is None and 2 * len(rows) < len(column.cells):
            return self._values(replace(column, cells=column.cells.take(rows)))[0]
        return self._values(column)[0][rows]

    def _values(self, column: Column) -> tuple[Floats, InputError | None]:
        if column not in self._known:
            fault: InputError | None = None
            try:
                mark = self._mark(column) if pa.types.is_string(column.cells.type) else "."
            except Ambiguity as question:
                mark, fault = ".", question
            if mark == "." and column.plain is not None:
                values = column.plain
            else:
                values, complaint = self._parse(column, mark)
                fault = fault or (InputError(complaint) if complaint else None)
            if (infinite := np.isinf(values)).any():
                fault = InputError(f"{self.grid.cite(column, int(infinite.argmax()))}. Correct it, or leave it empty.")
                values = np.where(infinite, np.nan, values)
            self._known[column] = (
                values * 100 if column.shows_percent and not column.has_percent_sign else values,
                fault,
            )
        return self._known[column]

    def complaint(self, column: Column, row: int) -> str:
        """Why a cell is no number, and what to do about it."""
        cell, place = column.text[row].as_py(), self.grid.cite(column, row)
        if _votes([cell]):
            return f"{place}, which has the wrong decimal mark. Correct it, or choose the other mark."
        garbled = "" if cell.isascii() or not self.grid.delimiter else " If it looks garbled, save the file as UTF-8."
        return f"{place}, which is not a number. Correct it, or leave the cell empty.{garbled}"

    def _parse(self, column: Column, mark: str) -> tuple[Floats, str]:
        """Ordinary cells at once and the rest one by one, and the complaint about the first that is wrong."""
        text = pc.utf8_trim(column.text, f" %{CURRENCY_SIGNS}")
        ordinary = matches(text, _ORDINARY[mark])
        digits = pc.replace_substring(text.filter(ordinary), "," if mark == "." else ".", "")
        values = np.empty(len(text))
        values[ordinary] = np.asarray((digits if mark == "." else pc.replace_substring(digits, ",", ".")).cast("f8"))
        rest = np.flatnonzero(~ordinary)
        codes, cells = distinct(column.text.take(rest))
        parsed = [np.nan if cell.rstrip("%") in PLACEHOLDERS else number(cell, mark) for cell in map(tidy, cells)]
        values[rest] = np.array(parsed, dtype=float)[codes]
        if None in parsed:
            return values, self.complaint(column, int(rest[np.argmax(codes == parsed.index(None))]))
        signed = matches(column.text, "[%％]")
        if signed.any() and (bare := ~signed & (np.abs(values) > 0)).any():
            row = int((bare if bare.sum() <= signed.sum() else signed).argmax())
            return values, f"{self.grid.cite(column, row)}. Give all its numbers a percent sign, or none."
        return values, ""

    def _mark(self, column: Column) -> str:
        if self.decimal:
            return self.decimal
        if column.plain is not None and (self._is_plain_csv or set(self._file_votes) == {"."}):
            return "."
        if votes := _votes(column.sample) or self._file_votes:
            return votes.most_common(1)[0][0]
        # Every mark in sight has three digits after it, as in 1,234.
        if votes := _votes(distinct(column.text.filter(matches(column.text, "[.,]")))[1][:10_000]):
            return votes.most_common(1)[0][0]
        doubtful = matches(column.text, ",")
        if not doubtful.any() and matches(column.text, r"^\d{3}$").any():
            doubtful = matches(column.text, r"^\d\.\d{3}$")
        if self.grid.delimiter == "," or not doubtful.any():
            return "."
        raise ask(
            f"{self.grid.cite(column, int(doubtful.argmax()))}, where the mark may set off decimals or thousands. "
            "Choose the decimal mark.",
            "decimal",
        )

    @cached_property
    def _is_plain_csv(self) -> bool:
        """Whether commas divide the cells, and stand in none of the numbers."""
        numbers = (column for column in self.grid.columns[:_WITNESSES] if column.content is Content.NUMBER)
        return self.grid.delimiter == "," and all(column.plain is not None for column in numbers)

    @cached_property
    def _file_votes(self) -> Counter[str]:
        columns = [column for column in self.grid.columns[:_WITNESSES] if pa.types.is_string(column.cells.type)]
        return _votes([cell for column in columns if column.content is Content.NUMBER for cell in column.sample])


def _votes(cells: list[str]) -> Counter[str]:
    """For each decimal mark, the cells that are a number under it alone."""
    votes: Counter[str] = Counter()
    for cell in map(tidy, cells):
        marks = [mark for mark in ".," if number(cell, mark) is not None]
        if len(marks) == 1:
            votes[marks[0]] += 1
    return votes
