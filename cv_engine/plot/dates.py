"""Dates as Plotly must be given them.

Figures are worked out in milliseconds. Plotly would move such numbers into the reader's time zone, so that in New York
every day would show as the evening before. It leaves text alone.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

_DAY = 86_400_000
_DAYS_THAT_FILL_A_CHART = 1000
"""Over a longer stretch, a day is at most a pixel wide."""


def write_dates(data: list[dict[str, Any]], layout: dict[str, Any]) -> None:
    """Turn every place on the figure's first x axis from milliseconds into text."""
    across = layout["xaxis"]
    if "range" in across:
        across["range"] = _as_text(across["range"])
    if "minor" in across:
        across["minor"]["tickvals"] = _as_text(across["minor"]["tickvals"])
    for shape in layout.get("shapes", ()):
        if "xref" not in shape:
            shape["x0"], shape["x1"] = _as_text([shape["x0"], shape["x1"]])
    for trace in data:
        if "xaxis" not in trace:
            name = "base" if "base" in trace else "x"  # A level bar's x is its length.
            trace[name] = _as_text(trace[name], is_read=trace.get("hoverinfo") != "skip")


def _as_text(places: ArrayLike, *, is_read: bool = True) -> list[str | None]:
    """Each date as briefly as it can be written. Where nobody reads it, a time too fine to see is left off."""
    milliseconds = np.asarray(places, dtype=np.float64)
    known = ~np.isnan(milliseconds)
    moments = milliseconds[known].round().astype(np.int64)
    if not is_read and known.any() and np.ptp(moments) > _DAYS_THAT_FILL_A_CHART * _DAY:
        moments -= moments % _DAY
    texts = np.full(len(milliseconds), None)
    texts[known] = np.datetime_as_string(moments.astype("datetime64[ms]"), unit="auto")
    written: list[str | None] = texts.tolist()
    return written
