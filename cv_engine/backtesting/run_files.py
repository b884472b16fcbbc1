"""The saved run's container: a zip of one JSON file and some CSV tables. docs/backtests.md defines the format."""

import io
import json
import re
import zipfile
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from cv_engine._core.checks import Floats
from cv_engine._core.errors import InputError

FORMAT, VERSION = "cv-engine run", 1
MAX_VALUES = 20_000_000
"""Numbers in all of a run's tables together."""
MAX_ROWS, MAX_COLUMNS = 5_000_000, 20_000

_MANIFEST = "cv-engine-run.json"
_MAX_MANIFEST_BYTES = 10_000_000
_MAX_VALUE_BYTES, _MAX_DATE_BYTES = 26, 40
_ZONE_NAME = re.compile(r"(?!dateutil)[A-Za-z][\w/:+-]*")
_PARSED_AT_A_TIME = 1 << 24


def is_saved_run(content: bytes) -> bool:
    """Whether these are the bytes of a file that `save_run` wrote, in any version of the format."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            return _MANIFEST in archive.namelist()
    except zipfile.BadZipFile, ValueError, NotImplementedError:
        # A file that was cut short has lost its list of members, but still starts with the first one's name.
        return content.startswith(b"PK") and _MANIFEST.encode() in content[:100]


def pack(facts: Mapping[str, Any], tables: Mapping[str, pd.DataFrame]) -> bytes:
    """The file that holds `facts` as JSON, and each table of numbers as CSV. The same run gives the same bytes."""
    shapes = {name: _describe(table) for name, table in tables.items()}
    _check_size(shapes)
    manifest = {"format": FORMAT, "version": VERSION, **facts, "tables": shapes}
    text = json.dumps(manifest, ensure_ascii=False, allow_nan=False).encode()
    if len(text) > _MAX_MANIFEST_BYTES:
        raise InputError("The run's names, parameters and splits are too many to save. Keep fewer variants or paths.")
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_MANIFEST), text, zipfile.ZIP_DEFLATED)
        for name, table in tables.items():
            archive.writestr(zipfile.ZipInfo(f"{name}.csv"), _to_csv(table), zipfile.ZIP_DEFLATED, compresslevel=1)
    return buffer.getvalue()


def unpack(content: bytes) -> tuple[dict[str, Any], dict[str, pd.DataFrame]]:
    """The facts and the tables, whose columns count from 0. Every size is checked before it is unpacked."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        facts = json.loads(_member(archive, _MANIFEST, _MAX_MANIFEST_BYTES))
        if facts["format"] != FORMAT:
            raise ValueError("it names another format")
        if facts["version"] > VERSION:
            raise InputError(
                f"This run was saved in version {int(facts['version'])} of the format, and this cv-engine reads "
                f"up to version {VERSION}. Upgrade cv-engine to open it."
            )
        _check_size(facts["tables"])
        return facts, {name: _read_table(archive, name, shape) for name, shape in facts["tables"].items()}


def _check_size(shapes: Mapping[str, Mapping[str, Any]]) -> None:
    sizes = [(int(shape["rows"]), int(shape["columns"])) for shape in shapes.values()]
    for count, most, what in (
        (max((rows for rows, _ in sizes), default=0), MAX_ROWS, "periods"),
        (max((columns for _, columns in sizes), default=0), MAX_COLUMNS, "paths or variants"),
        (sum(abs(rows * columns) for rows, columns in sizes), MAX_VALUES, "numbers"),
    ):
        if count > most:
            raise InputError(f"The run has {count:,} {what}, and a saved run holds {most:,} at most. Keep fewer.")


def _member(archive: zipfile.ZipFile, name: str, most_bytes: int) -> bytes:
    entry = archive.getinfo(name)
    if entry.file_size > most_bytes or entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError(f"{name} is larger than it should be, or packed in another way")
    with archive.open(entry) as stream:
        return stream.read(entry.file_size)


def _describe(table: pd.DataFrame) -> dict[str, Any]:
    """A table's shape, and how to read its dates."""
    index = table.index
    dates: dict[str, Any]
    if isinstance(index, pd.DatetimeIndex):
        dates = {"dates": "timestamps", "unit": index.unit, "time_zone": _zone_name(index)}
    elif isinstance(index, pd.PeriodIndex):
        dates = {"dates": "periods", "frequency": index.freqstr}
    elif pd.api.types.is_numeric_dtype(index):
        dates = {"dates": "numbers"}
    else:
        raise InputError("Only returns that are indexed by dates or numbers can be saved. Use pandas.to_datetime.")
    return {"rows": len(table), "columns": table.shape[1], "index_name": index.name and str(index.name), **dates}


def _zone_name(index: pd.DatetimeIndex) -> str | None:
    """A name such as Asia/Tokyo. A zone that has none is saved as its offset from UTC."""
    if index.tz is None:
        return None
    if _ZONE_NAME.fullmatch(name := str(index.tz)):
        return name
    offset = index[0].strftime("%z")
    return f"UTC{offset[:3]}:{offset[3:5]}"


def _to_csv(table: pd.DataFrame) -> bytes:
    import pyarrow as pa
    import pyarrow.csv

    index = table.index
    if isinstance(index, pd.PeriodIndex):
        index = index.to_timestamp()
    elif isinstance(index, pd.DatetimeIndex) and index.tz is not None:
        index = index.tz_convert(None)
    columns = {str(number): values for number, values in enumerate(table.to_numpy(dtype=np.float64).T)}
    buffer = io.BytesIO()
    options = pyarrow.csv.WriteOptions(quoting_style="none")
    pyarrow.csv.write_csv(pa.table({"date": index.astype(str).tolist(), **columns}), buffer, options)
    return buffer.getvalue()


def _read_table(archive: zipfile.ZipFile, name: str, shape: Mapping[str, Any]) -> pd.DataFrame:
    import pyarrow as pa
    import pyarrow.csv

    n_rows, n_columns = int(shape["rows"]), int(shape["columns"])
    text = _member(archive, f"{name}.csv", (n_rows + 1) * (_MAX_DATE_BYTES + n_columns * _MAX_VALUE_BYTES))
    if min(n_rows, n_columns) < 1 or text.count(b",") != (n_rows + 1) * n_columns:
        raise ValueError(f"{name}.csv does not have {n_rows:,} rows of {n_columns:,} numbers")
    types = {"date": pa.string(), **{str(number): pa.float64() for number in range(n_columns)}}
    table = pyarrow.csv.read_csv(
        pa.BufferReader(text),
        read_options=pyarrow.csv.ReadOptions(column_names=list(types), skip_rows=1, block_size=_PARSED_AT_A_TIME),
        convert_options=pyarrow.csv.ConvertOptions(column_types=types),
    )
    values: Floats = np.array([column.to_numpy() for column in table.columns[1:]])
    index = _read_dates(pd.Index(table["date"].to_pandas()), shape).rename(shape["index_name"] or None)
    if not (index.is_monotonic_increasing and index.is_unique):
        raise ValueError(f"the dates in {name}.csv are not in order")
    return pd.DataFrame(values.T, index, copy=False)


def _read_dates(texts: pd.Index, shape: Mapping[str, Any]) -> pd.Index:
    if shape["dates"] == "numbers":
        return pd.Index(pd.to_numeric(texts.to_numpy()))
    times = pd.DatetimeIndex(pd.to_datetime(texts, format="ISO8601"))
    if shape["dates"] == "periods":
        return times.to_period(shape["frequency"])
    times = times.as_unit(shape["unit"])
    if (zone := shape["time_zone"]) is None:
        return times
    if not _ZONE_NAME.fullmatch(zone):
        raise ValueError("its time zone has no proper name")
    return times.tz_localize("UTC").tz_convert(zone)
