"""From a path or an open file to its grid, by what the bytes are and never by the file's name."""

import os
from typing import BinaryIO

from cv_engine._core.errors import InputError
from cv_engine._core.wording import quote
from cv_engine.reading.files.delimited import read_delimited
from cv_engine.reading.files.grid import Grid
from cv_engine.reading.files.limits import MAX_BYTES, check_bytes
from cv_engine.reading.files.parquet import read_parquet
from cv_engine.reading.files.workbooks import read_workbook

Source = str | os.PathLike[str] | BinaryIO

_PIECE = 1 << 25
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_ARCHIVES = (b"\x1f\x8b", b"BZh9", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"7z\xbc\xaf", b"Rar!")


def read_grid(source: Source, sheet: str | None) -> Grid:
    grid = _by_format(read_bytes(source), sheet)
    if len(grid.lines) < 2:
        raise InputError("The table has fewer than two rows of data. Give one row for each period.")
    return grid


def _by_format(data: bytes, sheet: str | None) -> Grid:
    if not data or data.isspace():
        raise InputError("The file is empty. Save it again with its data.")
    if data.startswith(_WORKBOOKS):
        return read_workbook(data, sheet)
    if data.startswith(_ARCHIVES):
        raise InputError("The file is compressed. Unpack it first.")
    return read_parquet(data) if data.startswith(b"PAR1\x15") or data.endswith(b"\0PAR1") else read_delimited(data)


def read_bytes(source: Source) -> bytes:
    if isinstance(source, str | os.PathLike):
        try:
            check_bytes(os.stat(source).st_size)
            with open(source, "rb") as file:
                return read_bytes(file)
        except OSError as error:
            raise InputError(f"Cannot read {quote(os.fspath(source))}: {error.strerror}. Check the path.") from error
    try:
        if source.seekable():
            source.seek(0)
        # One read of the whole limit would reserve that much memory, however small the file.
        pieces = [source.read(_PIECE)]
        while pieces[-1] and sum(map(len, pieces)) <= MAX_BYTES:
            pieces.append(source.read(_PIECE))
    except (AttributeError, OSError, UnicodeError) as error:
        raise InputError("source must be a path, or a file opened for reading with mode 'rb'.") from error
    if not isinstance(pieces[0], bytes):
        raise InputError("source is open as text. Open it with mode 'rb'.")
    check_bytes(sum(map(len, pieces)))
    return b"".join(filter(None, pieces))
