"""The experiments' results: one draw beside the mean of many."""

import textwrap
from typing import Any

import numpy as np
import pandas as pd

from cv_engine._core.wording import counted
from cv_engine.plot import style
from cv_engine.plot.style import Drawing, Trace, axis, dots, drawing, line, picture, plain, rule

_NARROW_LABEL = 17


@picture
def draws(
    table: pd.DataFrame,
    title: str = style.SHARPE_AXIS,
    *,
    lit: int | None = None,
    steps: bool = False,
    height: int = 330,
) -> Drawing:
    """Draw an experiment's mean results as bars, with the first draw beside them.

    Parameters
    ----------
    table : pandas.DataFrame
        One row for each draw, and one column for each thing measured.
    title : str
        What was measured.
    lit : int, optional
        The position of a column to stand out.
    steps : bool
        Whether each column builds on the one before. Each bar then says how much it adds.
    height : int
        In pixels.

    Returns
    -------
    plotly.graph_objects.Figure
        Error bars are two standard errors of the mean.

    Examples
    --------
    >>> import pandas as pd
    >>> import cv_engine as cv
    >>> table = pd.DataFrame({"Shuffled": [3.0, 4.0], "Purged": [0.5, -0.5]})
    >>> cv.plot.draws(table).data[0].x.tolist()
    [3.5, 0.0]
    """
    rows, tip = np.arange(table.shape[1]), "%{x:.2f}<extra></extra>"
    colours = [style.RESULT if lit in (None, row) else style.faint(style.RESULT, 0.5) for row in rows]
    means = style.spans(rows, np.zeros(len(rows)), table.mean().to_numpy(), colours, width=0.6, hovertemplate=tip)
    traces = [
        means | {"error_x": _errors(table)},
        style.key(f"Mean of {counted(len(table), 'draw')}", style.RESULT),
        dots(table.iloc[0], rows, style.CONTRAST, size=10, symbol="diamond", name="This draw", hovertemplate=tip),
    ]
    if steps and len(rows) > 1:
        added = [f" {gain:+z.2f}".replace("-", "−") for gain in table.mean().diff().iloc[1:]]
        right_of_all = max(0, *(table.mean() + error_of_mean(table)), *table.iloc[0]) + 0.02 * np.ptp(table.to_numpy())
        traces.append(style.words(np.full(len(rows), right_of_all), rows, [" Mean<br> step", *added], "middle right"))
    names = [plain(name) for name in table.columns]
    wrapped = ["<br>".join(map(plain, textwrap.wrap(str(name), _NARROW_LABEL))) for name in table.columns]
    narrow = {"yaxis.ticktext": _bold(wrapped, lit), "yaxis.tickfont.size": 12, "margin.l": style.room_for(wrapped)}
    down, margin = style.row_axis(_bold(names, lit)), {"l": style.room_for(names) + 8, "r": 44 if steps else 14}
    return drawing(traces, x=plain(title), y=down, height=height, margin=margin, narrow=narrow, shapes=[rule(x=0)])


@picture
def profiles(table: pd.DataFrame, title: str, *, height: int = 320) -> Drawing:
    """Draw how an experiment's mean IC changes over some steps, for two cases.

    Parameters
    ----------
    table : pandas.DataFrame
        One row for each draw. Its columns have two levels: the case, and the step.
    title : str
        What the steps are.
    height : int
        In pixels.

    Returns
    -------
    plotly.graph_objects.Figure
        Error bars are two standard errors of the mean.

    Examples
    --------
    >>> import pandas as pd
    >>> import cv_engine as cv
    >>> table = pd.DataFrame({("Unpurged", "1"): [0.6, 0.8], ("Purged", "1"): [0.1, -0.1]})
    >>> [trace.name for trace in cv.plot.profiles(table, "Days from the edge").data]
    ['Unpurged', 'Purged']
    """
    steps, traces = table.columns.unique(1), []
    looks = (style.CONTRAST, "solid"), (style.RESULT, "dash")
    for name, (colour, dash) in zip(table.columns.unique(0), looks, strict=False):
        case = pd.DataFrame(table[name])
        trace = line(np.arange(len(steps)), case.mean(), colour, dash=dash, name=plain(name), width=3)
        traces.append(trace | {"mode": "lines+markers", "error_y": _errors(case)})
    across = axis(plain(title), tickvals=list(range(len(steps))), ticktext=list(map(plain, steps)), tickangle=0)
    down = axis(f"Skill (IC), mean of {len(table)} draws", hoverformat=".2f")
    return drawing(traces, x=across, y=down, height=height, shapes=[rule(y=0)])


def error_of_mean(values: "pd.DataFrame | pd.Series[float]") -> Any:
    """Two standard errors of the mean over the draws."""
    error: Any = values.sem()
    return 2 * error


def _errors(table: pd.DataFrame) -> Trace:
    return {"array": error_of_mean(table).to_numpy(), "color": style.GREY, "thickness": 2, "width": 4}


def _bold(labels: list[str], lit: int | None) -> list[str]:
    return [f"<b>{label}</b>" if row == lit else label for row, label in enumerate(labels)]
