"""The experiments' results: one draw beside the mean of many."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from cv_engine.plot import style
from cv_engine.plot.path_figures import curve
from cv_engine.plot.style import Figure, Trace, axis, dots, figure, line, rule


def draws(table: pd.DataFrame, title: str = style.SHARPE_AXIS, *, height: int = 330, lit: int | None = None) -> Figure:
    """One row for each column of `table`, whose rows are draws. The first draw is the link's own."""
    rows, hover = np.arange(table.shape[1]), "%{x:.2f}<extra></extra>"
    traces = [
        dots(table.iloc[0], rows, style.CONTRAST, size=11, symbol="diamond", name="This draw", hovertemplate=hover)
    ]
    if len(table) > 1:
        bars = {"type": "bar", "orientation": "h", "x": table.mean().to_numpy(), "y": rows, "width": 0.6}
        bars |= {"marker": {"color": style.RESULT}, "error_x": _errors(table), "hovertemplate": hover}
        traces.insert(0, bars | {"name": _many(table)})
    labels = [f"<b>▸ {name}</b>" if row == lit else name for row, name in enumerate(table.columns)]
    names = axis("", tickvals=rows.tolist(), ticktext=labels, range=[len(rows) - 0.5, -0.5])
    names |= {"zeroline": False, "showgrid": False}
    return figure(traces, x=axis(title, showgrid=True), y=names, height=height, shapes=[rule(x=0)], showlegend=True)


def profiles(table: pd.DataFrame, title: str) -> Figure:
    """Columns are (line, step). Draws the mean of each line across its steps, with its error."""
    traces = []
    for name, colour, dash in zip(
        table.columns.unique(0), (style.CONTRAST, style.RESULT), ("solid", "dash"), strict=True
    ):
        part = pd.DataFrame(table[name])
        trace = line(np.arange(part.shape[1]), part.mean(), colour, dash=dash, name=name, width=3)
        traces.append(trace | {"mode": "lines+markers"} | ({"error_y": _errors(part)} if len(table) > 1 else {}))
    across = axis(title, tickvals=list(range(part.shape[1])), ticktext=part.columns.tolist(), zeroline=False)
    down = axis(f"IC, mean of {len(table)} draws" if len(table) > 1 else "IC, this draw", hoverformat=".2f")
    return figure(traces, x=across, y=down, height=320, shapes=[rule(y=0)])


def growth(curves: Mapping[str, "pd.Series[float]"], *, height: int = 300, mark: float | None = None) -> Figure:
    """Up to two series of returns, compounded. `mark` is the period of a break."""
    looks = (style.RESULT, "solid"), (style.CONTRAST, "dash")
    traces = [
        curve(returns.index, np.asarray((1 + returns).cumprod()), colour, dash=dash, name=name)
        for (name, returns), (colour, dash) in zip(curves.items(), looks, strict=False)
    ]
    shapes = [rule(y=1)] + ([] if mark is None else [rule(x=mark, text="the break", dash="dash")])
    return figure(traces, x="Period", y="Growth of 1", height=height, shapes=shapes, showlegend=True)


def daily(returns: "pd.Series[float]") -> Figure:
    days = line(returns.index, returns, style.GREY, width=1, name="Its daily returns")
    return figure([days], x="Period", y=axis("Return", tickformat=".0%"), height=190, showlegend=True)


def _errors(table: pd.DataFrame) -> Trace:
    return {"array": 2 * table.sem().to_numpy(), "color": style.GREY, "thickness": 2, "width": 4}


def _many(table: pd.DataFrame) -> str:
    return f"Mean of {len(table)} draws"
