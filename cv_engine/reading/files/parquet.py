"""Parquet files, with the index that pandas keeps in them."""

import numpy as np
import pandas as pd
import pyarrow as pa

from cv_engine._core.errors import InputError
from cv_engine.reading.files.grid import Cells, Grid, named_columns
from cv_engine.reading.files.headers import split_name
from cv_engine.reading.files.limits import check_bytes, check_shape

_DAMAGED = "The Parquet file is damaged or cut short. Save it again."


def read_parquet(data: bytes) -> Grid:
    import pyarrow.parquet as pq

    try:
        metadata = pq.read_metadata(pa.BufferReader(data))
        fields = [field for field in metadata.schema.to_arrow_schema() if not pa.types.is_nested(field.type)]
        unpacked = sum(metadata.row_group(group).total_byte_size for group in range(metadata.num_row_groups))
    except (pa.ArrowException, OSError, ValueError) as error:
        raise InputError(_DAMAGED) from error
    check_shape(metadata.num_rows, metadata.num_columns)
    check_bytes(unpacked, "Unpacked, the Parquet file is")
    names = [field.name for field in fields]
    try:
        # Text stays encoded until its full size is known: one long value may be repeated a million times.
        file = pq.ParquetFile(pa.BufferReader(data), metadata=metadata, read_dictionary=names)
        frame = file.read(names).to_pandas(date_as_object=False)
    except Exception as error:  # pandas trusts the metadata that it finds, and fails in many ways.
        raise InputError(_DAMAGED) from error
    if frame.empty:
        raise InputError("The Parquet file has no rows of plain values. Save a column of prices or returns.")
    index = [] if isinstance(frame.index, pd.RangeIndex) else range(frame.index.nlevels)
    labelled = [(frame.index.names[level], pd.Series(frame.index.get_level_values(level))) for level in index]
    labelled += frame.items()
    check_bytes(sum(_text_size(values) for _, values in labelled), "Unpacked, the Parquet file is")
    levels = [
        tuple(part for name in (label if isinstance(label, tuple) else (label,)) for part in _parts(name))
        for label, _ in labelled
    ]
    columns = named_columns(levels, [""] * len(levels), (_cells(values) for _, values in labelled))
    return Grid(columns, np.arange(len(frame)) + 1, level_names=tuple(str(name or "") for name in frame.columns.names))


def _parts(name: object) -> tuple[str, ...]:
    return () if name is None else split_name(str(name))


def _text_size(values: pd.Series) -> int:
    if not isinstance(values.dtype, pd.CategoricalDtype):
        return 0
    lengths = np.array([*(len(str(text)) for text in values.cat.categories), 0])
    return int(lengths[values.cat.codes].sum())


def _cells(values: pd.Series) -> Cells:
    if values.dtype == np.float64:  # Arrow takes an array several times faster than a Series.
        return pa.array(values.to_numpy(), from_pandas=True)
    if values.dtype.kind in "fiuM":
        return pa.array(values)
    return pa.array(values.astype(str), from_pandas=True).cast(pa.string())
