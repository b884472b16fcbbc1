"""The rows under a header that are not its data: comments, totals, footers and further tables."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cv_engine._core.checks import Bools, Ints
from cv_engine._core.errors import InputError
from cv_engine._core.wording import counted, quote
from cv_engine.reading.cells.spelling import CURRENCY_SIGNS, Content, content_of
from cv_engine.reading.cells.vocabulary import SAYS_TOTAL
from cv_engine.reading.files.grid import Cells, Grid, matches, named_columns
from cv_engine.reading.files.headers import Header

_LIKE_A_VALUE = rf"^[\s'(+−{CURRENCY_SIGNS}-]*(\.?\d[\d\WTZeE]*([AP]M|UTC)?)?$"


@dataclass(frozen=True)
class _Row:
    place: int
    cells: list[str]
    words: list[str]
    has_numbers: bool


def data_rows(
    header: Header, cells: list[Cells], lines: Ints, ragged: Mapping[int, list[str]], delimiter: str = ""
) -> Grid:
    """The grid of the rows that hold data. `ragged` has, by place, the rows with too few or too many cells."""
    probes = ([] if header.key is None else [header.key]) + header.values[:2]
    blank, doubtful = np.ones(len(lines), dtype=bool), np.zeros(len(lines), dtype=bool)
    for place in probes:
        # Words beside a date are reported later, so only rows without one need a further look.
        rows = np.flatnonzero(blank) if header.key not in (None, place) else slice(None)
        text = (cells[place] if isinstance(rows, slice) else cells[place].take(rows)).cast(pa.string()).fill_null("")
        doubtful[rows] |= ~matches(text, _LIKE_A_VALUE)
        blank[rows] &= np.asarray(pc.equal(pc.utf8_trim_whitespace(text), ""))
    doubtful[list(ragged)] = True
    unit = "line" if delimiter else "row"
    keep, notes = _sort_out(header, _wordy_rows(header, cells, np.flatnonzero(doubtful)), blank, lines, unit)
    for place, row in ragged.items():
        if keep[place]:
            _check_ragged(row, place, cells, lines, ragged, header)
    if not keep.all():
        end = int(keep.sum())
        cells = [column[:end] if keep[:end].all() else column.filter(keep) for column in cells]
    columns = named_columns(header.levels, header.units, cells)
    return Grid(columns, lines[keep], (*header.notes, *notes), delimiter, header.titles, header.level_names)


def _wordy_rows(header: Header, cells: list[Cells], places: Ints) -> list[_Row]:
    """Those of these rows that have words where a date or a number belongs."""
    shown = max([header.key or 0, *header.values]) + 1
    columns = [column.take(places).cast(pa.string()).fill_null("").to_pylist() for column in cells[:shown]]
    judged = sorted({*header.values, *([] if header.key is None else [header.key])})
    rows = []
    for place, row in zip(places.tolist(), zip(*columns, strict=True), strict=True):
        if header.key is not None and content_of(row[header.key]) in (Content.DATE, Content.NUMBER):
            continue
        found = [(row[column].strip(), content_of(row[column])) for column in judged]
        if words := [cell for cell, content in found if content is Content.TEXT]:
            numbers = any(content is Content.NUMBER for _, content in found)
            rows.append(_Row(place, [cell.strip() for cell in row], words, numbers))
    return rows


def _sort_out(header: Header, rows: list[_Row], blank: Bools, lines: Ints, unit: str) -> tuple[Bools, list[str]]:
    is_data = ~blank
    is_data[[row.place for row in rows]] = False
    last = int(np.flatnonzero(is_data)[-1]) if is_data.any() else -1
    keep, notes = np.ones(len(lines), dtype=bool), []
    has_title = False
    for row in rows:
        place = row.place
        follows_data = place == 0 or bool(is_data[place - 1])
        has_title &= not is_data[max(place - 3, 0) : place].any() or not keep[max(place - 1, 0)]
        if row.has_numbers or (len(header.levels) == 1 and follows_data and not row.words[0].startswith("#")):
            # Anything else stays, and is reported as the bad date or number that it is.
            is_label = not re.search(r"\d", row.words[0]) or (not follows_data and row.words[0][0].isalpha())
            keep[place] = not (SAYS_TOTAL.match(row.words[0]) or (place > last and is_label))
            continue
        repeats = any(row.cells == (names + [""] * len(row.cells))[: len(row.cells)] for names in header.rows)
        names_columns = len(row.words) > 1 or not (row.cells[0] or header.key)
        if place < last and (names_columns or repeats) and (has_title or not repeats):
            if follows_data:
                raise InputError(
                    f"{unit.title()} {lines[place]:,} has {quote(row.words[0])} and no numbers, in the middle of the "
                    "table. Delete it, or keep one table to a file."
                )
            notes.append(f"A second table, from {unit} {lines[place]:,}, is left out.")
            keep[int(np.flatnonzero(is_data[:place]).max(initial=-1)) + 1 :] = False
            return keep, notes
        keep[place] = False
        has_title = not repeats
    if not keep.all():
        first = lines[keep.argmin()]
        notes.append(f"Left out as text or totals: {counted(int((~keep).sum()), unit)}, first {unit} {first:,}.")
    return keep, notes


def _check_ragged(
    row: list[str], place: int, cells: list[Cells], lines: Ints, ragged: Mapping[int, list[str]], header: Header
) -> None:
    """A row may omit its last cells where a neighbour has no number in them either. Otherwise it may be shifted."""
    width = len(cells)
    if len(row) > width:
        fits = not any(cell.strip() for cell in row[width:])
    elif sum(bool(cell.strip()) for cell in row) <= (header.key is not None):
        fits = True
    else:
        near = [other for other in (place - 1, place + 1) if 0 <= other < len(lines)]
        fits = any(
            len(ragged[other]) == len(row)
            if other in ragged
            else all(content_of(column[other].as_py() or "") is not Content.NUMBER for column in cells[len(row) :])
            and any(column[other].as_py() for column in cells[: len(row)])
            for other in near
        )
    if not fits:
        raise InputError(
            f"Line {lines[place]:,} has {counted(len(row), 'cell')} where the table has {width:,}. "
            "Mend or delete it, and put quotes around cells that contain the separator."
        )
