"""From the file that a researcher already has to a table of returns.

Bytes become a grid of cells (`delimited`, `workbooks`, `parquet`, with `headers` and `footers`), the grid becomes
dated series (`series`, with `dates`, `columns` and `panels`), and those become returns (`conversion`, with `shapes`).
"""

from cv_engine.reading.ambiguity import Ambiguity
from cv_engine.reading.files.limits import MAX_BYTES, MAX_ROWS, MAX_SERIES
from cv_engine.reading.table import Table, read_table

__all__ = ["MAX_BYTES", "MAX_ROWS", "MAX_SERIES", "Ambiguity", "Table", "read_table"]
