"""From paths, open files, folders and zips to each file's bytes, and from those to a grid by what they are."""

import io
import os
import re
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

from cv_engine._core.errors import InputError
from cv_engine._core.wording import quote
from cv_engine.backtesting.saved_runs import is_saved_run
from cv_engine.reading.files.delimited import NOT_A_TABLE, read_delimited
from cv_engine.reading.files.grid import Grid
from cv_engine.reading.files.limits import MAX_BYTES, check_bytes, check_series
from cv_engine.reading.files.months import unfold_months
from cv_engine.reading.files.parquet import read_parquet
from cv_engine.reading.files.workbooks import as_damage, read_workbook

Source = str | os.PathLike[str] | BinaryIO

_LITTER = re.compile(r"(?i)(^|/)(\.|__macosx|~\$|readme)")
_PIECE = 1 << 25
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_ARCHIVES = (b"\x1f\x8b", b"BZh9", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"7z\xbc\xaf", b"Rar!")
TABLE_ENDINGS = (".csv", ".tsv", ".txt", ".xlsx", ".xlsm", ".xls", ".parquet", ".pq")
"""The endings by which the tables in a folder or a zip are told from its pictures, logs and settings."""


def read_files(source: Source | Sequence[Source]) -> list[tuple[str, bytes]]:
    """The name and the content of each file, with folders and zips opened. The limit on bytes holds for their sum."""
    files, size = [], 0
    sources = source if isinstance(source, Sequence) and not isinstance(source, str) else [source]
    for place, each in enumerate(sources, 1):
        for name, content in _files_in(each, f"File {place}"):
            files.append((name, content))
            check_bytes(size := size + len(content), "Together, the files are")
            check_series(len(files) - 1)
    if not files:
        raise InputError(f"There is no table among the files. {NOT_A_TABLE}")
    return files


def _files_in(source: Source, unnamed: str) -> Iterator[tuple[str, bytes]]:
    is_path = isinstance(source, str | os.PathLike)
    name = os.fspath(source) if isinstance(source, str | os.PathLike) else str(getattr(source, "name", unnamed))
    if is_path and os.path.isdir(name):
        folder = Path(name).resolve()
        for path in sorted(folder.rglob("*")):
            if is_table(inner := path.relative_to(folder).as_posix()) and path.is_file():
                yield f"{folder.name}/{inner}", read_bytes(path)
        return
    content = read_bytes(source)
    if not content.startswith(b"PK\x03\x04") or is_saved_run(content):
        yield name, content
        return
    with as_damage("The zip or workbook"):
        archive = zipfile.ZipFile(io.BytesIO(content))
    if any(
        member.lower().endswith(("workbook.xml", "[content_types].xml", "mimetype")) for member in archive.namelist()
    ):
        yield name, content
        return
    members = [member for member in archive.infolist() if is_table(member.filename)]
    check_bytes(sum(member.file_size for member in members), "Unpacked, the zip is")
    for member in sorted(members, key=lambda member: member.filename):
        with as_damage("The zip"):
            content = archive.read(member)
        yield f"{os.path.splitext(name)[0]}/{member.filename}", content


def is_table(path: str) -> bool:
    """Whether a file in a folder is named as a table, and is neither hidden nor left behind by macOS or Excel."""
    return path.lower().endswith(TABLE_ENDINGS) and not _LITTER.search(path)


def read_grid(content: bytes, sheet: str | None) -> Grid:
    grid = unfold_months(_by_format(content, sheet))
    if len(grid.lines) < 2:
        raise InputError("The table has fewer than two rows of data. Give one row for each period.")
    return grid


def _by_format(data: bytes, sheet: str | None) -> Grid:
    if not data or data.isspace():
        raise InputError("The file is empty. Save it again with its data.")
    if data.startswith(_WORKBOOKS):
        return read_workbook(data, sheet)
    if data.startswith(_ARCHIVES):
        raise InputError("The file is compressed, and is no zip. Unpack it first.")
    return read_parquet(data) if data.startswith(b"PAR1\x15") or data.endswith(b"\0PAR1") else read_delimited(data)


def read_bytes(source: Source) -> bytes:
    if isinstance(source, str | os.PathLike):
        try:
            check_bytes(size := os.stat(source).st_size)
            with open(source, "rb") as file:
                return file.read(size) if size else read_bytes(file)  # A pipe has no size.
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
        raise InputError(
            "source must be a path, a file opened for reading with mode 'rb', or a list of those."
        ) from error
    if not isinstance(pieces[0], bytes):
        raise InputError("source is open as text. Open it with mode 'rb'.")
    check_bytes(sum(map(len, pieces)))
    return b"".join(filter(None, pieces))
