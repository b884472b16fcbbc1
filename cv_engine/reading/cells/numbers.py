"""A column's cells as numbers, under the decimal mark that the file shows it uses."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cv_engine._core.checks import Floats
from cv_engine._core.errors import InputError
from cv_engine.reading.ambiguity import Ambiguity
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

    def read(self, column: Column) -> tuple[Floats, bool]:
        """The values as written, NaN where there is none, and whether they carry a percent sign."""
        mark = self._mark(column) if pa.types.is_string(column.cells.type) else "."
        if mark == "." and column.plain is not None:
            values, has_sign = column.plain, False
        else:
            values = self._parse(column, mark)
            has_sign = self._has_percent_signs(column, values)
        if (infinite := np.isinf(values)).any():
            raise InputError(f"{self.grid.cite(column, int(infinite.argmax()))}. Correct it, or leave the cell empty.")
        return values, has_sign

    def complaint(self, column: Column, row: int) -> str:
        """Why a cell is no number, and what to do about it."""
        cell, place = column.text[row].as_py(), self.grid.cite(column, row)
        if _votes([cell]):
            return f"{place}, which has the wrong decimal mark. Correct it, or choose the other mark."
        garbled = "" if cell.isascii() or not self.grid.delimiter else " If it looks garbled, save the file as UTF-8."
        return f"{place}, which is not a number. Correct it, or leave the cell empty.{garbled}"

    def _parse(self, column: Column, mark: str) -> Floats:
        """Ordinary cells at once, and the rest one by one."""
        text = pc.utf8_trim(column.text, f" %{CURRENCY_SIGNS}")
        ordinary = matches(text, _ORDINARY[mark])
        digits = pc.replace_substring(text.filter(ordinary), "," if mark == "." else ".", "")
        values = np.empty(len(text))
        values[ordinary] = np.asarray((digits if mark == "." else pc.replace_substring(digits, ",", ".")).cast("f8"))
        rest = np.flatnonzero(~ordinary)
        codes, cells = distinct(column.text.take(rest))
        parsed = []
        for code, cell in enumerate(map(tidy, cells)):
            value = np.nan if cell.rstrip("%") in PLACEHOLDERS else number(cell, mark)
            if value is None:
                raise InputError(self.complaint(column, int(rest[np.argmax(codes == code)])))
            parsed.append(value)
        values[rest] = np.array(parsed)[codes]
        return values

    def _has_percent_signs(self, column: Column, values: Floats) -> bool:
        signed = matches(column.text, "[%％]")
        if signed.any() and (bare := ~signed & (np.abs(values) > 0)).any():
            row = int((bare if bare.sum() <= signed.sum() else signed).argmax())
            raise InputError(f"{self.grid.cite(column, row)}. Give all its numbers a percent sign, or none.")
        return bool(signed.any())

    def _mark(self, column: Column) -> str:
        if self.decimal:
            return self.decimal
        if column.plain is not None and set(self._file_votes) == {"."}:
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
        raise Ambiguity(
            f"{self.grid.cite(column, int(doubtful.argmax()))}, where the mark may set off decimals or thousands. "
            "Choose the decimal mark.",
            "decimal",
            {"Decimal point: 1,234.5": ".", "Decimal comma: 1.234,5": ","},
        )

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
