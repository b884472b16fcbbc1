"""Colours, axes and the one way a figure is made. Every colour reads on a light and on a dark page."""

import html
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from cv_engine._core.checks import Floats

Trace = dict[str, Any]
Figure = dict[str, Any]
"""A Plotly figure in its plain form. Building and validating Plotly's objects would cost more than the analysis."""

TRAIN, TEST, PURGED, EMBARGOED, LEAKING = "#A8C8E0", "#0B76BC", "#EDBD1C", "#A06CD5", "#E04A12"
"""These five mean a row's role, and nothing else."""
RESULT, CONTRAST, GREY = "#0A9C7A", "#D4589A", "#8A9099"
RESULT_FAINT, GREY_FAINT = "rgba(10,156,122,0.25)", "rgba(138,144,153,0.2)"
SHARPE_AXIS = "Sharpe ratio (annualised)"
CONFIG = {"displaylogo": False, "modeBarButtons": [["toImage", "zoom2d", "resetScale2d"]]}


def figure(traces: list[Trace], *, x: str | Trace, y: str | Trace, height: int = 340, **layout: Any) -> Figure:
    """Axes are a title, or `axis(...)`."""
    defaults: Trace = {
        "height": height,
        "template": {"layout": {}},
        "margin": {"l": 70, "r": 16, "t": 34, "b": 50},
        "font": {"size": 13},
        "legend": {
            "orientation": "h",
            "x": 0,
            "y": 1.01,
            "yanchor": "bottom",
            "font": {"size": 13},
        },
        "showlegend": sum(trace.get("showlegend", "name" in trace) for trace in traces) > 1,
        "hovermode": "closest",
        "xaxis": axis(x) if isinstance(x, str) else x,
        "yaxis": axis(y) if isinstance(y, str) else y,
    }
    data = [{"type": "scatter", "showlegend": "name" in trace, **trace} for trace in traces]
    return {"data": data, "layout": defaults | layout}


def axis(title: str, **options: Any) -> Trace:
    return {"title": {"text": title, "standoff": 10}, "tickfont": {"size": 13}, "automargin": True, **options}


def line(x: ArrayLike, y: ArrayLike, colour: str, *, width: float = 2, dash: str = "solid", **more: Any) -> Trace:
    style = {"color": colour, "width": width, "dash": dash, "shape": more.pop("shape", "linear")}
    return {"x": np.asarray(x), "y": np.asarray(y), "mode": "lines", "line": style, **more}


def dots(x: ArrayLike, y: ArrayLike, colour: str, *, size: float = 9, symbol: str = "circle", **more: Any) -> Trace:
    marker = {"color": colour, "size": size, "symbol": symbol}
    return {"x": np.asarray(x), "y": np.asarray(y), "mode": "markers", "marker": marker, **more}


def band(x: ArrayLike, low: ArrayLike, high: ArrayLike, colour: str, **more: Any) -> Trace:
    outline = np.concatenate([x, np.flip(x)]), np.concatenate([low, np.flip(high)])
    return line(*outline, colour, width=0, fill="toself", fillcolor=colour, hoverinfo="skip", **more)


def rule(
    *, x: float | None = None, y: float | None = None, text: str = "", dash: str = "dot", at_end: bool = False
) -> Trace:
    """A grey reference line right across the plot, for a layout's `shapes`."""
    across, along, at = ("x", "y", x) if x is not None else ("y", "x", y)
    label: Trace = {
        "text": text,
        "textposition": "end" if y is None or at_end else "start",
        "font": {"size": 13, "color": GREY},
    }
    label |= {"textangle": 0, "xanchor": "right" if at_end else "left", "yanchor": "top" if y is None else "bottom"}
    ends = {f"{across}0": at, f"{across}1": at, f"{along}0": 0, f"{along}1": 1, f"{along}ref": "paper"}
    return {"type": "line", "line": {"color": GREY, "width": 1, "dash": dash}, "label": label, "layer": "below", **ends}


def plain(name: object, most: int = 40) -> str:
    """A user's text, made inert: Plotly renders tags and links, and fills in %{…}."""
    text = str(name)
    text = text if len(text) <= most else text[: most - 1] + "…"
    return html.escape(text, quote=False).replace("%{", "%&#123;")


def clock(index: pd.Index, positions: ArrayLike) -> Floats:
    """Where these periods sit on a time axis. One past the last is allowed."""
    places = np.asarray(positions)
    inside = np.minimum(places, len(index) - 1)
    if not isinstance(index, pd.DatetimeIndex):
        numbers = index[inside] if pd.api.types.is_numeric_dtype(index) else inside
        return np.asarray(np.asarray(numbers, dtype=np.float64) + places - inside)
    times = index.to_numpy()[[0, -1, *inside.tolist()]].astype("datetime64[ms]").astype(np.float64)
    return np.asarray(times[2:] + (places - inside) * (times[1] - times[0]) / len(index))


def time_axis(index: pd.Index) -> Trace:
    return axis("", type="date") if isinstance(index, pd.DatetimeIndex) else axis("Period")
