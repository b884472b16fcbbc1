"""How much a file may hold. Each limit is checked before the memory is spent."""

from cv_engine._core.errors import InputError

MAX_BYTES = 600_000_000
MAX_ROWS = 5_000_000
MAX_SERIES = 20_000
MAX_CELLS = 60_000_000
MAX_SHEET_CELLS = 20_000_000

_SPARE_COLUMNS = 10
"""Room for dates, labels and a benchmark, until it is known which columns are series."""


def check_bytes(size: int, subject: str = "The file is") -> None:
    if size > MAX_BYTES:
        raise InputError(f"{subject} over the limit of {MAX_BYTES // 10**6:,} MB. Keep fewer rows or columns.")


def check_series(count: int) -> None:
    if count > MAX_SERIES:
        raise InputError(f"There are more series than the limit of {MAX_SERIES:,}. Keep fewer.")


def check_shape(rows: int, columns: int, subject: str = "The table", cells: int = MAX_CELLS) -> None:
    if rows > MAX_ROWS:
        raise InputError(f"{subject} has {rows:,} rows, and the limit is {MAX_ROWS:,}. Use longer bars or fewer years.")
    if columns > MAX_SERIES + _SPARE_COLUMNS:
        raise InputError(f"{subject} has {columns:,} columns, and the limit is {MAX_SERIES:,} series. Keep fewer.")
    if rows * columns > cells:
        raise InputError(
            f"{subject} has {rows:,} rows by {columns:,} columns, and the limit is {cells:,} cells. Keep fewer."
        )
