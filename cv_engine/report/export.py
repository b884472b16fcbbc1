"""Tables as CSV that a spreadsheet opens safely."""

import pandas as pd

_FORMULA = r"^(\s*[=+\-@＝＋－＠]|[\t\r])"


def to_csv(table: pd.DataFrame) -> bytes:
    """Text that would be run as a formula gets a leading apostrophe. The BOM lets Excel show Chinese names."""
    table = table.reset_index(drop=table.index.name is None, allow_duplicates=True)
    for place, dtype in enumerate(table.dtypes):
        if pd.api.types.is_string_dtype(dtype):
            table.isetitem(place, _inert(table.iloc[:, place]).array)
    return table.set_axis(_inert(table.columns.to_series()), axis=1).to_csv(index=False).encode("utf-8-sig")


def _inert(texts: "pd.Series[str]") -> "pd.Series[str]":
    return texts.astype(str).str.replace(_FORMULA, r"'\1", regex=True)
