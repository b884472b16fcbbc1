"""Spreadsheets: which sheet, and its cells."""

import io
import re
import zipfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import timedelta
from itertools import islice
from typing import Any
from xml.etree import ElementTree

import numpy as np
import pyarrow as pa

from cv_engine._core.errors import InputError
from cv_engine._core.wording import quote, quote_some
from cv_engine.reading.ambiguity import Ambiguity
from cv_engine.reading.cells.spelling import Content, content_of
from cv_engine.reading.cells.vocabulary import read_name
from cv_engine.reading.files import limits
from cv_engine.reading.files.footers import data_rows
from cv_engine.reading.files.grid import Cells, Grid
from cv_engine.reading.files.headers import HEAD_ROWS, find_header

_SHARED_TEXT = re.compile(rb""" t=["']s["'][^<]*<(?:\w+:)?v>(\d{1,10})""")
_NUMBER_CELL = re.compile(rb' r="(?P<column>[A-Z]+)\d+"(?: s="(?P<style>\d+)")?(?: t="n")?>')
_PERCENT_FORMATS = {"9": "0%", "10": "0.00%"}
_ROWS_OF_A_TABLE = 10
_PROBED_CELLS = 20
_NAMES_OF_A_STATEMENT = 5

Cell = tuple[int, int]


def read_workbook(data: bytes, sheet: str | None) -> Grid:
    import python_calamine as calamine

    parts = _unpacked(data) if data.startswith(b"PK") else {}
    with as_damage():
        book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(data))
    sheets = [meta for meta in book.sheets_metadata if meta.typ == calamine.SheetTypeEnum.WorkSheet]
    names = tuple(meta.name for meta in sheets)
    if sheet is not None and sheet not in names:
        message = f"There is no sheet {quote(sheet)}. Choose one of {quote_some(names)}."
        raise Ambiguity(message, "sheet", {name: name for name in names})
    visible = [meta.name for meta in sheets if meta.visible == calamine.SheetVisibleEnum.Visible]
    with as_damage():
        loaded = {
            name: book.get_sheet_by_name(name, load_merged_cells=True) for name in ([sheet] if sheet else visible)
        }
    name = _sheet_with_a_table(loaded)
    limits.check_shape(loaded[name].height, loaded[name].width, f"Sheet {quote(name)}", limits.MAX_SHEET_CELLS)
    with as_damage():
        rows, corner, merged = loaded[name].to_python(), loaded[name].start or (0, 0), loaded[name].merged_cell_ranges
    if not rows:
        raise InputError(f"Sheet {quote(name)} is empty. Choose another sheet or file.")
    skipped = _rows_before_results(rows)
    rows, corner = rows[skipped:], (corner[0] + skipped, corner[1])
    header = find_header([[_as_text(cell).strip() for cell in row] for row in rows[:HEAD_ROWS]], len(rows[0]))
    if header.start == len(rows):
        raise InputError(f"Sheet {quote(name)} has a header and no rows. Save it again with its data.")
    _fill_down(rows, merged, corner, header.start)
    cells = [_column(column) for column in zip(*rows[header.start :], strict=True)]
    grid = data_rows(header, cells, np.arange(header.start, len(rows)) + corner[0] + 1, {})
    in_percent = _percent_columns(parts, name)
    columns = [replace(each, shows_percent=at in in_percent) for at, each in enumerate(grid.columns, corner[1] + 1)]
    notes: tuple[str, ...] = (f"Read from sheet {quote(name)}.",) if len(names) > 1 else ()
    notes += (f"The tables above row {corner[0] + 1:,} name no results, and are left out.",) if skipped else ()
    return replace(grid, columns=columns, sheets=names, sheet=name, notes=notes + grid.notes)


def sheet_names(data: bytes) -> tuple[str, ...]:
    """A workbook's sheets, or none for another file."""
    import python_calamine as calamine

    with suppress(InputError), as_damage():
        if data.startswith(b"PK"):
            _unpacked(data)
        return tuple(calamine.CalamineWorkbook.from_filelike(io.BytesIO(data)).sheet_names)
    return ()


def _unpacked(data: bytes) -> dict[str, bytes]:
    """The parts of an xlsx file. Calamine allocates all up to a sheet's farthest cell, so that is checked first."""
    with as_damage(), zipfile.ZipFile(io.BytesIO(data)) as archive:
        size = sum(member.file_size for member in archive.infolist())
        names = archive.namelist() if size <= limits.MAX_BYTES else []
        parts = [archive.read(name) for name in names]
    limits.check_bytes(size, "Unpacked, the workbook is")
    if not any(name.lower().endswith("workbook.xml") for name in names):
        raise InputError("The workbook is of another kind than xlsx or xls. Save it as xlsx or CSV.")
    sheets = [part for part in parts if b"sheetData" in part]
    extents = [_extent(sheet) for sheet in sheets]
    for rows, columns in extents:
        limits.check_shape(rows, columns, "With its farthest cell, a sheet", limits.MAX_SHEET_CELLS)
    if sum(rows * columns for rows, columns in extents) > limits.MAX_CELLS:
        raise InputError(f"The sheets together are over the limit of {limits.MAX_CELLS:,} cells. Keep only one.")
    # Text is stored once and copied to each cell that shows it.
    shared = [part for name, part in zip(names, parts, strict=True) if name.lower().endswith("sharedstrings.xml")]
    lengths = dict(enumerate(map(len, re.split(rb"</(?:\w+:)?si>", b"".join(shared)))))
    uses = (found[1] for sheet in sheets for found in _SHARED_TEXT.finditer(sheet))
    limits.check_bytes(sum(lengths.get(int(use), 0) for use in uses), "Unpacked, the workbook is")
    return {name.rpartition("/")[2].lower(): part for name, part in zip(names, parts, strict=True)}


def _percent_columns(parts: dict[str, bytes], sheet: str) -> set[int]:
    """The columns, counted from 1, in which most numbers are shown as percent. Calamine does not give formats."""

    def elements(part: str, path: str) -> list[dict[str, str]]:
        found = ElementTree.fromstring(parts[part]).iterfind(path)
        return [{name.rpartition("}")[2]: value for name, value in each.items()} for each in found]

    with suppress(KeyError, StopIteration, ElementTree.ParseError):
        custom = {each["numFmtId"]: each["formatCode"] for each in elements("styles.xml", "{*}numFmts/*")}
        formats = [
            (_PERCENT_FORMATS | custom).get(each["numFmtId"], "") for each in elements("styles.xml", "{*}cellXfs/*")
        ]
        # A percent sign in quotes or after a backslash is only a label.
        styles = {str(at).encode() for at, code in enumerate(formats) if "%" in re.sub(r'".*?"|[\\_].', "", code)}
        link = next(each["id"] for each in elements("workbook.xml", "{*}sheets/*") if each["name"] == sheet)
        target = next(each["Target"] for each in elements("workbook.xml.rels", "*") if each["Id"] == link)
        votes: Counter[bytes] = Counter()
        for cell in _NUMBER_CELL.finditer(parts[target.rpartition("/")[2].lower()] if styles else b""):
            votes[cell["column"]] += 1 if cell["style"] in styles else -1
        return {_column_number(letters) for letters, lead in votes.items() if lead > 0}
    return set()


@contextmanager
def as_damage(subject: str = "The workbook") -> Iterator[None]:
    """zipfile raises whatever its decompressors do, and a panic in calamine is not even an Exception."""
    try:
        yield
    except KeyboardInterrupt, SystemExit:
        raise
    except BaseException as error:
        raise InputError(f"{subject} is damaged or locked. Save it again, without a password.") from error


def _extent(xml: bytes) -> tuple[int, int]:
    """Rows and columns up to the farthest filled cell. Cells that only carry a format do not count."""
    filled = rb"""[^>]*[^/>]>|["']>"""
    letters = set(re.findall(rb""" r=["']([A-Z]+)\d+(?:%s)""" % filled, xml))
    numbers = set(re.findall(rb""" r=["'][A-Z]+(\d+)(?=["'])(?:%s)""" % filled, xml))
    last = max(letters, key=lambda name: (len(name), name), default=b"")
    return max((int(number[:12]) for number in numbers), default=0), _column_number(last)


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters[:9])))


def _sheet_with_a_table(sheets: dict[str, Any]) -> str:
    """The one sheet that has rows of numbers. Notes have few, and a summary has a label and no date in each."""
    if not sheets:
        raise InputError("The workbook has no sheet to read. Save the table as CSV.")
    if len(sheets) == 1:
        return next(iter(sheets))
    with as_damage():
        heads = {name: sheet.to_python(nrows=100) for name, sheet in sheets.items()}
    sizes = {name: sum(map(_is_a_period, head)) for name, head in heads.items()}
    enough = min(_ROWS_OF_A_TABLE, max(sizes.values()))
    tables = [name for name, size in sizes.items() if size >= enough]
    if len(tables) > 1 and enough:
        message = f"The sheets {quote_some(tables)} each hold a table. Choose the sheet to read."
        raise Ambiguity(message, "sheet", {name: name for name in (*tables, *sheets)})
    return tables[0]


def _is_a_period(row: list[Any]) -> bool:
    contents = [content_of(_as_text(cell)) for cell in islice(filter(lambda cell: cell != "", row), _PROBED_CELLS)]
    is_labelled = contents[:1] == [Content.TEXT] and not re.search(r"\d{4}", str(row[0]))
    return Content.NUMBER in contents and (Content.DATE in contents or not is_labelled)


def _rows_before_results(rows: list[list[Any]]) -> int:
    """A statement stacks titled tables, such as its orders and its deals. The first that names results is read."""
    headers = [
        place
        for place in range(1, len(rows) - 1)
        if len(rows[place - 1]) - rows[place - 1].count("") == 1  # The title.
        if len(names := [cell for cell in rows[place] if cell != ""]) >= _NAMES_OF_A_STATEMENT
        if all(isinstance(name, str) and content_of(name) is Content.TEXT for name in names)
    ]
    has_results = [any(read_name(name).is_an_accounts_result for name in rows[place]) for place in headers]
    return headers[has_results.index(True)] if any(has_results) and not has_results[0] else 0


def _fill_down(rows: list[list[Any]], merged: list[tuple[Cell, Cell]], corner: Cell, start: int) -> None:
    """A date or ticker merged over several rows, as pandas saves a panel, belongs to each of them."""
    for (top, left), (bottom, _) in merged:
        top, bottom, left = top - corner[0], bottom - corner[0], left - corner[1]
        if start <= top < len(rows) and 0 <= left < len(rows[0]):
            for row in rows[top + 1 : bottom + 1]:
                row[left] = rows[top][left]


def _as_text(cell: object) -> str:
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e19:
        return str(int(cell))
    return str(cell).zfill(8) if isinstance(cell, timedelta) else str(cell)


def _column(cells: tuple[object, ...]) -> Cells:
    if all(type(cell) in (float, int) or cell == "" for cell in cells):
        return pa.array([None if cell == "" else float(cell) for cell in cells], pa.float64())  # type: ignore[arg-type]
    # The exponent marks a stored number's point as decimal, whatever the text cells beside it use.
    return pa.array(
        [f"{cell:.16e}" if isinstance(cell, float) and not cell.is_integer() else _as_text(cell) for cell in cells]
    )
