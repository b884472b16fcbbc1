"""From the file that a researcher already has to a table of returns.

`files` turns bytes into a grid of cells, `cells` reads their numbers and dates, and `meaning` gives each column a role
and a unit, from which its returns follow.
"""

from cv_engine.reading.ambiguity import Ambiguity, Reading
from cv_engine.reading.files.limits import MAX_BYTES, MAX_ROWS, MAX_SERIES
from cv_engine.reading.options import OPTIONS, ROLES, UNITS, Option
from cv_engine.reading.parameters import parse_parameters
from cv_engine.reading.read import read_table
from cv_engine.reading.table import Table

__all__ = [
    "MAX_BYTES",
    "MAX_ROWS",
    "MAX_SERIES",
    "OPTIONS",
    "ROLES",
    "UNITS",
    "Ambiguity",
    "Option",
    "Reading",
    "Table",
    "parse_parameters",
    "read_table",
]
