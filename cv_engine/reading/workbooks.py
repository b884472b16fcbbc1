"""Spreadsheets: which sheet, and its cells."""

import io
import re
import zipfile
from dataclasses import replace
from datetime import timedelta
from typing import Any

import numpy as np
import pyarrow as pa

from cv_engine.checks import quote, quote_some
from cv_engine.reading.ambiguity import Ambiguity
from cv_engine.reading.footers import data_rows
from cv_engine.reading.grid import Cells, Grid
from cv_engine.reading.headers import HEAD_ROWS, find_header
from cv_engine.reading.limits import MAX_SHEET_CELLS, check_bytes, check_shape
from cv_engine.reading.spelling import Content, content_of

_DAMAGED = "The file is not a workbook that can be opened: it is damaged, locked or an archive. Save the table as CSV."
_ROWS_OF_A_TABLE = 10

Cell = tuple[int, int]


def read_workbook(data: bytes, sheet: str | None) -> Grid:
    import python_calamine as calamine

    if data.startswith(b"PK"):
        _check_archive(data)
    is_open_document = b"opendocument" in data[:100]
    try:
        book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheets = [meta for meta in book.sheets_metadata if meta.typ == calamine.SheetTypeEnum.WorkSheet]
        names = tuple(meta.name for meta in sheets)
        if sheet is not None and sheet not in names:
            message = f"There is no sheet {quote(sheet)}. Choose one of {quote_some(names)}."
            raise Ambiguity(message, "sheet", {name: name for name in names})
        visible = [meta.name for meta in sheets if meta.visible == calamine.SheetVisibleEnum.Visible]
        loaded = {
            name: book.get_sheet_by_name(name, load_merged_cells=not is_open_document)
            for name in (visible if sheet is None else [sheet])
        }
        name = _sheet_with_a_table(loaded)
        check_shape(loaded[name].height, loaded[name].width, f"Sheet {quote(name)}", MAX_SHEET_CELLS)
        rows, corner = loaded[name].to_python(), loaded[name].start or (0, 0)
        merged = [] if is_open_document else loaded[name].merged_cell_ranges
    except (ValueError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # A panic in calamine is not an Exception.
        raise ValueError(_DAMAGED) from error
    if not rows:
        raise ValueError(f"Sheet {quote(name)} is empty. Choose another sheet or file.")
    header = find_header([[_as_text(cell).strip() for cell in row] for row in rows[:HEAD_ROWS]], len(rows[0]))
    if header.start == len(rows):
        raise ValueError(f"Sheet {quote(name)} has a header and no rows. Save it again with its data.")
    _fill_down(rows, merged, corner, header.start)
    cells = [_column(column) for column in zip(*rows[header.start :], strict=True)]
    grid = data_rows(header, cells, np.arange(header.start, len(rows)) + corner[0] + 1, {})
    notes = (f"Read from sheet {quote(name)}.",) if len(names) > 1 else ()
    return replace(grid, sheets=names, notes=notes + grid.notes)


def _check_archive(data: bytes) -> None:
    """Calamine allocates the whole rectangle between a sheet's farthest cells, so they are found first."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            check_bytes(sum(member.file_size for member in archive.infolist()), "Unpacked, the workbook is")
            extents = [_extent(archive.read(name)) for name in archive.namelist() if name.endswith(".xml")]
    except ValueError as error:
        raise error if "limit" in str(error) else ValueError(_DAMAGED) from None
    except Exception as error:  # zipfile raises whatever its decompressors do.
        raise ValueError(_DAMAGED) from error
    for rows, columns in extents:
        check_shape(rows, columns, "With its farthest cell, a sheet", MAX_SHEET_CELLS)
    check_shape(sum(rows * columns for rows, columns in extents) // 1000, 1000, "The workbook")


def _extent(xml: bytes) -> tuple[int, int]:
    """Rows and columns up to the farthest filled cell. Cells that only carry a format do not count."""
    if b"sheetData" not in xml:
        return 0, 0
    filled = rb"""[^>]*[^/>]>|["']>"""
    letters = set(re.findall(rb""" r=["']([A-Z]+)\d+(?:%s)""" % filled, xml))
    numbers = set(re.findall(rb""" r=["'][A-Z]+(\d+)(?=["'])(?:%s)""" % filled, xml))
    last = max(letters, key=lambda name: (len(name), name), default=b"")
    columns = sum((letter - 64) * 26**power for power, letter in enumerate(reversed(last[:9])))
    return max((int(number[:12]) for number in numbers), default=0), columns


def _sheet_with_a_table(sheets: dict[str, Any]) -> str:
    """The one sheet that has rows of numbers; notes and summaries beside it have few."""
    if not sheets:
        raise ValueError("The workbook has no sheet to read. Save the table as CSV.")
    if len(sheets) == 1:
        return next(iter(sheets))
    sizes = {
        name: sum(
            any(content_of(_as_text(cell)) is Content.NUMBER for cell in row[:20]) for row in sheet.to_python(nrows=100)
        )
        for name, sheet in sheets.items()
    }
    enough = min(_ROWS_OF_A_TABLE, max(sizes.values()))
    tables = [name for name, size in sizes.items() if size >= enough]
    if len(tables) > 1 and enough:
        message = f"The sheets {quote_some(tables)} each hold a table. Choose the sheet to read."
        raise Ambiguity(message, "sheet", {name: name for name in tables})
    return tables[0]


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
