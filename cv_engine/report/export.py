"""Results in the forms that leave Python: CSV that a spreadsheet opens safely, and JSON."""

from pathlib import Path
from typing import Any

import orjson
import pandas as pd

DRAWING_SCRIPT = Path(__file__).with_name("draw.js").read_text(encoding="utf-8")
"""The JavaScript that draws a figure's JSON."""

INVISIBLE_MARK = "\N{WORD JOINER}"

_FORMULA = r"^(\s*[=+\-@＝＋－＠]|[\t\r])"


def to_csv(table: pd.DataFrame) -> bytes:
    """Text that would be run as a formula gets a leading apostrophe. The BOM lets Excel show Chinese names."""
    table = table.reset_index(drop=table.index.name is None, allow_duplicates=True)
    return without_formulas(table, "'").to_csv(index=False).encode("utf-8-sig")


def without_formulas(table: pd.DataFrame, mark: str) -> pd.DataFrame:
    """The table, with `mark` before each header and cell that a spreadsheet would run as a formula."""
    table = table.set_axis(_marked(table.columns.to_series(), mark), axis=1)
    for place, dtype in enumerate(table.dtypes):
        if pd.api.types.is_string_dtype(dtype):
            table.isetitem(place, _marked(table.iloc[:, place], mark).array)
    return table


def to_json(value: object, *, indent: bool = False) -> bytes:
    """Arrays become lists, and what is undefined or infinite becomes null."""
    return orjson.dumps(value, _plain, orjson.OPT_SERIALIZE_NUMPY | (orjson.OPT_INDENT_2 if indent else 0))


def _plain(value: Any) -> object:
    """For what orjson does not write itself: arrays of text, slices of arrays, and pandas' own types."""
    return value.tolist() if hasattr(value, "tolist") else str(value)


def _marked(texts: "pd.Series[str]", mark: str) -> "pd.Series[str]":
    return texts.astype(str).str.replace(_FORMULA, rf"{mark}\1", regex=True).where(texts.notna())
