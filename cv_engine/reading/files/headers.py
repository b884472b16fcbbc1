"""Where a table starts among titles, and what its columns are called."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import islice

from cv_engine._core.errors import InputError
from cv_engine._core.wording import quote
from cv_engine.reading.cells.spelling import Content, content_of, number, tidy
from cv_engine.reading.cells.vocabulary import UNIT

HEAD_ROWS = 400
_PROBED_COLUMNS = 16
_MAX_LEVELS = 8
_WARM_UP = 20
"""Blank rows that show a column to be warming up."""
_UNNAMED = re.compile(r"Unnamed: \d+(_level_\d+)?(\.\d+)?")
_TUPLE = re.compile(r"\((['\"])(.*)\1, (['\"])(.*)\3\)")

Rows = list[list[str]]


@dataclass(frozen=True)
class Header:
    """`start` is the first row of data. `key` is the column of dates or row numbers, if there is one, and `values`
    are the first few columns of numbers. `rows` are the header's own rows, to know them if they come again.
    """

    start: int
    levels: list[tuple[str, ...]]
    units: list[str]
    key: int | None
    values: list[int]
    rows: Rows
    notes: tuple[str, ...]
    titles: tuple[str, ...]
    level_names: tuple[str, ...]


def find_header(head: Rows, width: int) -> Header:
    """From the first rows of a file, with their cells stripped, whose rows of data have `width` cells."""
    probed = min(width, _PROBED_COLUMNS)
    cells = [_padded(row[:probed], probed) for row in head]
    contents = [[content_of(cell) for cell in row] for row in cells]
    usual = [_usual(column) for column in zip(*contents, strict=True)]
    _refuse_dates_across(contents)
    key = _key_column(cells, contents, usual)
    values = [place for place, content in enumerate(usual) if content in (Content.NUMBER, Content.EMPTY)]
    values = [place for place in values if place != key]
    start = _first_data_row(head, contents, usual, key, values)
    if key is None:
        start += _numeric_header_rows(cells, start, values)

    block = _rows_above(head, start)
    named = [place for place in values if usual[place] is Content.NUMBER] + list(range(probed, width))
    rows, units, index_names = _header_rows(block, named or values, width)
    if rows and len(rows[-1]) < width:
        rows = _widened(rows, head[start:], width, start)
    levels = _levels(rows, index_names, {*values, *range(probed, width)}, width)
    above = [" ".join(row) for row in head[:start] if any(row)]
    titles = above[: max(0, len(above) - len(rows) - any(units) - any(index_names))]
    notes = ["Text above the table is left out."] if titles else []
    level_names = tuple(row[0] for row in rows) if key == 0 and (len(rows) > 1 or any(index_names)) else ()
    if not rows:
        notes.append("There is no header, so the columns are numbered.")
    return Header(start, levels, units, key, values, [*rows, units, index_names], (*notes,), (*titles,), level_names)


def split_name(name: str) -> tuple[str, ...]:
    """One name as levels: pandas writes flattened ones as tuples, and a blank one as "Unnamed: 0"."""
    found = _TUPLE.fullmatch(name)
    parts = (found[2], found[4]) if found else (" ".join(name.split()),)
    return tuple(part for part in parts if part and not _UNNAMED.fullmatch(part))


def _padded(row: list[str], width: int) -> list[str]:
    return row[:width] + [""] * (width - len(row))


def _usual(column: tuple[Content, ...]) -> Content:
    """What a column holds. Text above its first value has no say, and a name alone is no content."""
    last = max((row for row, content in enumerate(column) if content is not Content.EMPTY), default=0)
    found = Counter(column)
    if found[Content.TEXT] and not (found[Content.NUMBER] or found[Content.DATE] or found[Content.TIME]):
        return Content.EMPTY if last < len(column) / 2 else Content.TEXT
    best = max((Content.DATE, Content.TIME, Content.NUMBER), key=found.__getitem__)
    if not found[best]:
        return Content.EMPTY
    first = column.index(best)
    return best if 2 * found[best] >= column[first:].count(Content.TEXT) - 4 else Content.TEXT


def _refuse_dates_across(contents: list[list[Content]]) -> None:
    dated = [row.count(Content.DATE) for row in contents]
    if dated and max(dated) >= 4 and sum(map(bool, dated)) == 1 and len(contents) > 1:
        raise InputError("The dates run across the top. Transpose the table, so that each row is one date.")


def _key_column(cells: Rows, contents: list[list[Content]], usual: list[Content]) -> int | None:
    """The first column of dates, else a first column of whole numbers that count."""
    if Content.DATE in usual:
        return usual.index(Content.DATE)
    place = next((place for place, content in enumerate(usual) if content is not Content.EMPTY), None)
    if place is None or usual[place] is not Content.NUMBER or usual[place + 1 :].count(Content.EMPTY) == len(usual) - 1:
        return None
    numbers = [row[place] for row, content in zip(cells, contents, strict=True) if content[place] is Content.NUMBER]
    is_filled = len(numbers) > _MAX_LEVELS or len(cells) < _WARM_UP or any(map(any, cells[-_WARM_UP:]))
    return place if all(map(str.isdigit, numbers)) and len(set(numbers)) > 1 and is_filled else None


def _first_data_row(
    head: Rows, contents: list[list[Content]], usual: list[Content], key: int | None, values: list[int]
) -> int:
    def is_data(row: list[Content]) -> bool:
        found = [row[place] for place in values if usual[place] is Content.NUMBER]
        if key is not None:
            is_dated = usual[key] is Content.DATE
            return row[key] is usual[key] and (is_dated or Content.NUMBER in found or Content.TEXT not in found)
        return found.count(Content.NUMBER) > found.count(Content.TEXT)

    fitting = [place for place, row in enumerate(contents) if is_data(row)]
    if not fitting:
        # Every column in sight may still be warming up.
        worded = [place for place, row in enumerate(contents) if Content.TEXT in row]
        if worded and len(head) - worded[-1] > _WARM_UP:
            return worded[-1] + 1
        raise InputError("No rows of numbers were found. The file needs a column of prices or returns.")
    start = fitting[0]
    # Details such as "Capital, 10000" look like data, but the header below them is wider.
    filled = [sum(map(bool, row)) for row in head[: start + 30]]
    for place in range(start + 1, len(filled)):
        if place not in fitting and filled[place] > max(filled[:place]) and fitting[-1] > place:
            return next(row for row in fitting if row > place)
    if key is None:
        # Rows that are blank in sight may hold the first values of columns further right.
        while start and len(head[start - 1]) > 1 and set(contents[start - 1]) == {Content.EMPTY}:
            start -= 1
    return start


def _numeric_header_rows(cells: Rows, start: int, values: list[int]) -> int:
    """How many rows from `start` name the columns with numbers: 0, 1, 2, or parameters unlike the values below."""
    above = [row for row in cells[:start] if any(row)]
    if above and len({above[-1][place] for place in values} - {""}) == len(values) > 1:
        return 0
    start_of_numbers = next((row for row in range(start, len(cells)) if any(cells[row])), start)
    if start_of_numbers > start and above:
        return 0
    first = [cell for cell in cells[start_of_numbers] if cell]
    if first == [str(place) for place in range(len(first))] and (len(first) > 1 or not above):
        return start_of_numbers - start + 1
    if above and len(values) == 1:
        return 0
    for count in range(min(4, len(cells) - start_of_numbers - 8), 0, -1):
        end = start_of_numbers + count
        if all(_unlike_below(row, cells[end:], values) for row in cells[start_of_numbers:end]):
            return end - start
    return 0


def _unlike_below(row: list[str], below: Rows, values: list[int]) -> bool:
    odd = judged = 0
    for place in values:
        later = [value for cell in below if cell[place] and (value := number(tidy(cell[place]), ".")) is not None][:60]
        if (label := number(tidy(row[place]), ".")) is None:
            continue
        if len(row[place]) > 6:
            return False
        if len(below) >= _WARM_UP and not any(cell[place] for cell in below[:_WARM_UP]):
            judged, odd = judged + 1, odd + 1
        elif len(later) >= 8:
            judged += 1
            span = max(later) - min(later)
            # A few prices span little, and the one before them may be well outside.
            span = max(span, min(later) / 4)
            odd += not min(later) - span <= label <= max(later) + span
    return 2 * odd >= judged > 0


def _rows_above(head: Rows, start: int) -> Rows:
    """The unbroken block of rows above the data, nearest first."""
    block: Rows = []
    for row in reversed(head[:start]):
        if any(row) and not all(re.fullmatch(r"[-=:+ ]{3,}|", cell) for cell in row):
            block.append(row)
        elif block and not any(row):
            break
    return block[:_MAX_LEVELS]


def _header_rows(block: Rows, values: list[int], width: int) -> tuple[Rows, list[str], list[str]]:
    """The rows of names from top to bottom, the row of units, and the row that names only the index."""
    units = index_names = [""] * width

    def over_values(row: list[str]) -> list[str]:
        padded = _padded(row, width)
        return [padded[place] for place in values]

    if len(block) > 1 and not any(over_values(block[0])) and any(over_values(block[1])):
        index_names, block = _padded(block[0], width), block[1:]
    if len(block) > 1 and all(UNIT.fullmatch(cell) for cell in over_values(block[0]) if cell):
        above = over_values(block[1])
        if all(above) and len(set(above)) == len(above):
            units, block = _padded(block[0], width), block[1:]
    if not block or _is_title(block[0], values, width):
        return [], units, index_names
    rows = block[:1]
    for row in block[1:]:
        names = list(zip(*(_filled_right(over_values(level)) for level in rows), strict=True))
        needed = len(set(names)) < len(names) or not all(over_values(rows[-1]))
        complete = len(values) > 1 and all(over_values(row))
        if row[0].startswith("#") or not (complete or (needed and any(over_values(row)))):
            break
        rows.insert(0, row)
    return rows, units, index_names


def _is_title(row: list[str], values: list[int], width: int) -> bool:
    """One cell is a header only where it could name the only column of numbers."""
    if sum(map(bool, row)) > 1 or width == 1:
        return False
    if len(row) == 1:
        return width > 2 or " " in row[0]
    return len(values) > 1 and bool(row[0])


def _filled_right(row: list[str]) -> list[str]:
    """A merged cell's name, given to each column under it."""
    last = ""
    return [(last := cell or last) for cell in row]


def _widened(rows: Rows, data: Rows, width: int, line: int) -> Rows:
    """A header that is short of names: either the last columns are empty, or the first holds row names."""
    short = len(rows[-1])
    full = list(islice((row for row in data if len(row) == width), 50))
    if not any(content_of(cell) is Content.NUMBER for row in full for cell in row[short:]):
        return rows
    # A first name that says date belongs to the first cell, unless that is a row's number, as R writes it.
    names_first_cell = re.search("date|time", tidy(rows[-1][0])) and not re.fullmatch(r"\d{1,4}", full[0][0])
    if short == width - 1 and len({row[0] for row in full}) == len(full) and not names_first_cell:
        return [["", *row] for row in rows]
    raise InputError(
        f"The header {quote(', '.join(rows[-1]))} names {short} of the {width} cells in line {line + 1}. "
        "Name every column, and put quotes around numbers that contain the separator."
    )


def _levels(rows: Rows, index_names: list[str], values: set[int], width: int) -> list[tuple[str, ...]]:
    rows = [_padded(row, width) for row in rows]
    for row in rows[:-1]:
        places = sorted(values)
        for place, name in zip(places, _filled_right([row[place] for place in places]), strict=True):
            row[place] = name if rows[-1][place] else row[place]
    return [
        split_name(index_names[place]) or tuple(part for row in rows for part in split_name(row[place]))
        for place in range(width)
    ]
