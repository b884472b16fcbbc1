"""A table whose cells are not yet interpreted: what every file format is reduced to."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cv_engine._core.checks import Bools, Floats, Ints
from cv_engine._core.wording import quote
from cv_engine.reading.cells.spelling import Content, content_of
from cv_engine.reading.cells.vocabulary import WORTH, Field, Name, field_of, read_name

Cells = Any
"""A pyarrow array of text, numbers or timestamps."""

_SAMPLE = 24
_TO_FLOAT = pc.CastOptions.unsafe(pa.float64())
_USUAL_PLACEHOLDERS = ("NA", "N/A", "#N/A", "null", "NULL", "None")


@dataclass(frozen=True, eq=False)
class Column:
    """`name` is unique in its grid. `levels` are the header's cells above the column, and may be none.

    `shows_percent` is whether a spreadsheet shows its numbers, which are fractions, with a percent sign.
    """

    name: str
    levels: tuple[str, ...]
    unit: str
    cells: Cells
    shows_percent: bool = False

    @cached_property
    def meaning(self) -> Name:
        return read_name(" ".join((*self.levels, self.unit)))

    @cached_property
    def field(self) -> Field | None:
        return next(filter(None, map(field_of, reversed(self.levels))), None)

    @cached_property
    def plain(self) -> Floats | None:
        """The values, if each cell is empty or a number as a program writes it."""
        if not pa.types.is_string(self.cells.type):
            return None if pa.types.is_temporal(self.cells.type) else np.asarray(self.cells, dtype=np.float64)
        # A cast that fails still visits every cell, and slowly, so the first few go ahead.
        is_doubtful = len(self.cells) > 10_000 or (len(self.cells) > 100 and "," in str(self.cells[0]))
        if is_doubtful and _floats(self.cells[:_SAMPLE]) is None:
            return None
        return _floats(self.cells)

    @cached_property
    def has_percent_sign(self) -> bool:
        return self.plain is None and any("%" in cell or "％" in cell for cell in self.sample)

    @cached_property
    def text(self) -> Cells:
        return pc.utf8_trim_whitespace(self.cells.cast(pa.string())).fill_null("")

    @cached_property
    def sample(self) -> list[str]:
        """Some filled cells, from the first to the last."""
        cells = self.cells.drop_null()
        if sample := _spread(cells):
            return sample
        return _spread(self.text.filter(pc.not_equal(self.text, "")))

    @cached_property
    def content(self) -> Content:
        if self.plain is not None and len(self.plain):
            return Content.EMPTY if math.isnan(self.plain[-1]) and np.isnan(self.plain).all() else Content.NUMBER
        found = Counter(map(content_of, self.sample))
        del found[Content.EMPTY]
        if not found:
            return Content.NUMBER if matches(self.text, r"\d").any() else Content.EMPTY
        return max(found, key=lambda content: (found[content], content is not Content.TEXT))


@dataclass(frozen=True, eq=False)
class Grid:
    """`lines` gives each row's number in the file. `delimiter` is empty for a file that is not text.

    `titles` are the lines above the header. `level_names` name the header's rows, as a sweep's parameters do.
    """

    columns: list[Column]
    lines: Ints
    notes: tuple[str, ...] = ()
    delimiter: str = ""
    titles: tuple[str, ...] = ()
    level_names: tuple[str, ...] = ()
    sheets: tuple[str, ...] = ()
    sheet: str | None = None

    @cached_property
    def names_results(self) -> bool:
        """Whether any column is named as a profit, a return or an account."""
        return any(column.meaning.says("profit", "return", *WORTH) for column in self.columns)

    def place(self, row: int) -> str:
        return f"{'line' if self.delimiter else 'row'} {self.lines[row]:,}"

    def cite(self, column: Column, row: int) -> str:
        return f"Column {quote(column.name)} has {quote(column.text[int(row)].as_py())} in {self.place(row)}"


def named_columns(levels: list[tuple[str, ...]], units: list[str], cells: Iterable[Cells]) -> list[Column]:
    """Columns under names that differ: a blank one is numbered by its place, a repeated one by its turn."""
    columns: list[Column] = []
    taken: set[str] = set()
    turns: Counter[str] = Counter()
    for place, (header, unit, column) in enumerate(zip(levels, units, cells, strict=True), 1):
        name = base = "/".join(header) or f"Column {place}"
        while name in taken:
            turns[base] += 1
            name = f"{base} ({turns[base] + 1})"
        taken.add(name)
        columns.append(Column(name, header, unit, column))
    return columns


def matches(text: Cells, pattern: str) -> Bools:
    return np.asarray(pc.match_substring_regex(text, pattern).fill_null(False))


def distinct(text: Cells) -> tuple[Ints, list[str]]:
    """Each cell's number among the different texts, and those texts, in order of appearance."""
    encoded = pc.dictionary_encode(text.combine_chunks() if isinstance(text, pa.ChunkedArray) else text)
    return np.asarray(encoded.indices).astype(np.intp), encoded.dictionary.to_pylist()


def _floats(cells: Cells) -> Floats | None:
    try:
        return np.asarray(pc.cast(cells, options=_TO_FLOAT))
    except pa.ArrowInvalid:
        missing = pc.is_in(cells, pa.array(_USUAL_PLACEHOLDERS))
        return _floats(pc.if_else(missing, None, cells)) if pc.any(missing).as_py() else None


def _spread(cells: Cells) -> list[str]:
    places = np.linspace(0, len(cells) - 1, min(len(cells), _SAMPLE)).astype(np.intp)
    return [text for cell in cells.take(places).cast(pa.string()).to_pylist() if (text := cell.strip())]
