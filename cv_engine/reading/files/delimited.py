"""Text files: the encoding, the separator, and the cells."""

import csv
import io
import re
from collections import Counter
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from cv_engine._core.checks import Ints
from cv_engine._core.errors import InputError
from cv_engine._core.wording import quote
from cv_engine.reading.cells.spelling import Content, content_of
from cv_engine.reading.files.footers import data_rows
from cv_engine.reading.files.grid import Cells, Grid
from cv_engine.reading.files.headers import HEAD_ROWS, Rows, find_header
from cv_engine.reading.files.limits import check_shape

NOT_A_TABLE = (
    "HTML, XML and JSON are not read. Export the equity curve, the returns or the list of trades "
    "as CSV, an Excel workbook or Parquet."
)
_ONE_COLUMN = "\x1f"
_DELIMITERS = ("\t", ";", "|", _ONE_COLUMN, ",", " ")
"""In order of preference, where two split a file equally well."""

_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "gb18030", "cp1252")
_SPACES = re.compile(rb'("[^"\n]*")|[ \t]+')
_HEAD_BYTES = 200_000
_FEWEST_HEAD_LINES = 30
_WIDE, _LABELS = 100, 32


def read_delimited(data: bytes) -> Grid:
    data = _as_utf8(data)
    n_lines = data.count(b"\n")
    check_shape(n_lines - 1, 1, "The file")
    text = _head_text(data)
    if re.match(r"\s*(<(!doctype|html|\?xml|table)|\{\s*\"|\[\s*[{\[])", text, re.IGNORECASE):
        raise InputError(NOT_A_TABLE)
    delimiter = _delimiter(text)
    if delimiter == " ":
        data, delimiter = b"\n".join(_tabbed(line) for line in data.split(b"\n")), "\t"
    elif f'{delimiter} "' in text:
        data = data.replace(f'{delimiter} "'.encode(), f'{delimiter}"'.encode())
    text = _head_text(data)
    head, ends = _head(text, delimiter)
    width = _width(head)
    check_shape(n_lines - 1, width)
    header = find_header([_split_again(row, width) for row in head], width)
    skipped, offset = ends[header.start - 1] if header.start else (0, 0)
    cells, ragged = _body(data, len(text[:offset].encode()), delimiter, width)
    return data_rows(header, cells, _line_numbers(cells, skipped, n_lines, delimiter), ragged, delimiter)


def _as_utf8(data: bytes) -> bytes:
    """The text in UTF-8, with every line ended by LF or CR LF."""
    import chardet

    encoding = chardet.detect(data, include_encodings=_ENCODINGS)["encoding"]
    if encoding is None:
        raise InputError("The file is not a table. Save it as CSV, an Excel workbook or Parquet.")
    if not data.isascii() or b"\0" in data[:100]:
        data = data.decode(encoding, errors="replace").encode(errors="replace")
    if re.search(rb"\r[^\n]", data[:_HEAD_BYTES]):
        data = re.sub(rb"\r\r?\n|\r", b"\n", data)
    return data if data.endswith(b"\n") else data + b"\n"


def _head_text(data: bytes) -> str:
    """Whole lines from the start: enough to get past titles, however wide the table."""
    end = 0
    for line in range(HEAD_ROWS):
        end = data.find(b"\n", end) + 1 or len(data)
        if end > _HEAD_BYTES and line >= _FEWEST_HEAD_LINES:
            break
    return data[:end].decode()


def _delimiter(text: str) -> str:
    """The separator that leaves the most of the first lines as dates and numbers."""
    lines = [line[:200].rstrip("\r") for line in text.split("\n") if line.strip()]
    del lines[40:-30]
    present = [mark for mark in _DELIMITERS if mark == _ONE_COLUMN or any(mark in line for line in lines)]

    def score(mark: str) -> float:
        rows = [_split(line.strip() if mark == " " else line, mark) for line in lines]
        values = sum(len(cell) for row in rows for cell in row if content_of(cell) not in (Content.TEXT, Content.EMPTY))
        total = values + sum(len(row) - 1 for row in rows)
        return 0.7 * total if mark == " " else total

    best = max(present, key=score)
    # 20240131,101 is no decimal comma: what stands before the comma runs in order, as dates and row numbers do.
    if best == _ONE_COLUMN and len(lines) > 2 and all(re.fullmatch(r"\d+,\d+", line) for line in lines):
        firsts = [int(line.split(",")[0]) for line in lines]
        return "," if firsts in (sorted(set(firsts)), sorted(set(firsts), reverse=True)) else best
    return best


def _tabbed(line: bytes) -> bytes:
    """A line whose cells are set apart by spaces, which quotes may protect."""
    if b'"' not in line:
        return b"\t".join(line.split())
    return _SPACES.sub(lambda found: found[1] or b"\t", line.strip())


def _split(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])


def _head(text: str, delimiter: str) -> tuple[Rows, list[tuple[int, int]]]:
    """The first rows, and the line and the character at which each ends."""
    stream = io.StringIO(text)
    reader = csv.reader(iter(stream.readline, ""), delimiter=delimiter)
    rows, ends = [], []
    try:
        for row in reader:
            rows.append(list(map(str.strip, row)))
            ends.append((reader.line_num, stream.tell()))
    except csv.Error as error:
        raise _unclosed_quote(ends[-1][0] + 1 if ends else 1) from error
    return rows, ends


def _width(head: Rows) -> int:
    """The usual length of the first table's rows, or its header's where rows omit their last cells."""
    has_values = [any(content_of(cell) in (Content.NUMBER, Content.DATE) for cell in row[:8]) for row in head]
    lengths = [len(row) for row, valued in zip(head, has_values, strict=True) if valued]
    if not lengths:
        return max(1, *map(len, head))
    usual = Counter(lengths[:60]).most_common(1)[0][0]
    first = next(place for place, row in enumerate(head) if has_values[place] and len(row) == usual)
    above = next((row for row, valued in zip(head[first::-1], has_values[first::-1], strict=True) if not valued), [])
    return len(above) if len(above) > usual and (above[-1] or len(above) in lengths) else usual


def _split_again(row: list[str], width: int) -> list[str]:
    """A header that uses another separator than the rows."""
    if len(row) == 1 and width > 1:
        for mark in "\t;,| ":
            cells = row[0].split() if mark == " " else [cell.strip() for cell in _split(row[0].split("\n")[0], mark)]
            if len(cells) == width and (mark != " " or width > 3):
                return cells
    return row


def _body(data: bytes, start: int, delimiter: str, width: int) -> tuple[list[Cells], dict[int, list[str]]]:
    """Every row as text, with those of another length padded or cut, and also given whole."""
    if start == len(data):
        raise InputError("The table has a header and no rows. Save it again with its data.")
    names = [str(place) for place in range(width)]
    ragged: dict[int, list[str]] = {}
    unsplit: dict[int, str] = {}
    has_quotes = data.find(b'"', start) >= 0

    def set_aside(row: Any) -> str:
        unsplit[row.number - 1] = row.text
        return "skip"

    def parse(*, threads: bool, block_size: int, n_text: int = width) -> Any:
        return pyarrow.csv.read_csv(
            pa.BufferReader(pa.py_buffer(data)[start:]),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=threads, block_size=block_size),
            pyarrow.csv.ParseOptions(
                delimiter=delimiter,
                newlines_in_values=has_quotes,
                ignore_empty_lines=False,
                invalid_row_handler=None if threads else set_aside,
            ),
            pyarrow.csv.ConvertOptions(
                check_utf8=False,
                column_types=dict.fromkeys(names, pa.float64()) | dict.fromkeys(names[:n_text], pa.string()),
                null_values=[""],
                strings_can_be_null=True,
            ),
        )

    # Blocks are long, as each costs one array a column. Only a single thread can number the rows that it sets aside.
    if width > _WIDE:
        # Past its labels, a wide table is most likely plain numbers, and parsing them at once saves a pass.
        for n_text in (_LABELS, width) if delimiter == "," and not has_quotes else (width,):
            with suppress(pa.ArrowInvalid):
                return parse(threads=True, block_size=max(2**22, width * 2**12), n_text=n_text).columns, ragged
    table = parse(threads=False, block_size=max(2**26, width * 2**14))
    if not unsplit:
        return table.columns, ragged
    for place, line in unsplit.items():
        if line.count("\n") > 1 or len(line) > csv.field_size_limit() * width:
            raise _unclosed_quote(None, line)
        ragged[place] = next(csv.reader(io.StringIO(line), delimiter=delimiter), [])
    padded = zip(*((row + [""] * width)[:width] for row in ragged.values()), strict=True)
    extra = pa.table([pa.array([cell or None for cell in column], pa.string()) for column in padded], names)
    is_ragged = np.zeros(len(table) + len(extra), dtype=bool)
    is_ragged[list(ragged)] = True
    table = pa.concat_tables([table, extra])
    if not is_ragged[-len(extra) :].all():
        table = table.take(np.argsort(np.argsort(is_ragged, kind="stable")))
    return table.columns, ragged


def _line_numbers(cells: list[Cells], skipped: int, n_lines: int, delimiter: str) -> Ints:
    """Each row's line. A quoted cell may span lines, unless what it swallows is rows of the table."""
    lines = np.arange(len(cells[0])) + skipped + 1
    if skipped + len(lines) == n_lines:
        return lines
    swallowed = rf"\n([^\n{delimiter}]*[{delimiter}]){{{min(len(cells) - 1, 3)}}}[^\n]*\d"
    breaks = sum(np.asarray(pc.count_substring(column, "\n").fill_null(0)) for column in cells)
    lines[1:] += np.cumsum(breaks)[:-1]
    for column in cells:
        if (row := pc.index(pc.match_substring_regex(column, swallowed), True).as_py()) >= 0:
            raise _unclosed_quote(int(lines[row]))
    return lines


def _unclosed_quote(line: int | None, text: str = "") -> InputError:
    where = f"Line {line:,}" if line else f"The line {quote(text.partition(chr(10))[0])}"
    return InputError(f"{where} opens a quotation mark that it does not close. Close or delete the mark.")
