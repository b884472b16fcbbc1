"""A sweep's results over its parameters, where a plateau can be told from a spike."""

import math
from collections.abc import Hashable

import numpy as np
import pandas as pd

from cv_engine._core.checks import Floats, Ints, one_of
from cv_engine._core.errors import InputError
from cv_engine._core.wording import number_text, percent_text
from cv_engine.plot import style
from cv_engine.plot.style import Drawing, Trace, axis, dots, drawing, line, picture, plain, rule
from cv_engine.plot.thinning import spaced

_LOSS_TO_GAIN = [[0, "#B03A78"], [0.5, "#F1F0EE"], [1, "#06785D"]]
_MOST_TICKS = 10
_MOST_WRITTEN_COLUMNS = 12
_MOST_CELLS = 250_000
_MOST_DOTS = 800


@picture
def parameters(
    parameters: pd.DataFrame,
    sharpes: "pd.Series[float]",
    *,
    wins: "pd.Series[float] | None" = None,
    across: Hashable | None = None,
    up: Hashable | None = None,
    show: str = "sharpe",
    height: int = 340,
) -> Drawing:
    """Draw a sweep's Sharpe, or its share of wins, over one or two parameters.

    A broad plateau is more likely to last than a lone spike.

    Parameters
    ----------
    parameters : pandas.DataFrame
        One row for each variant, and one column for each parameter, such as `Table.parameters`.
    sharpes : pandas.Series
        Each variant's Sharpe, under the same names.
    wins : pandas.Series, optional
        Each variant's share of the splits won: `CSCVResult.win_share`.
    across, up : column names, optional
        The parameters on the two axes. By default they are the first two that vary. `up=""` draws only one.
    show : {"sharpe", "wins"}
        What to draw. Over the other parameters, Sharpes are averaged and wins are added up.
    height : int
        In pixels.

    Returns
    -------
    plotly.graph_objects.Figure

    Examples
    --------
    >>> import pandas as pd
    >>> import cv_engine as cv
    >>> sweep = pd.DataFrame({"fast": [5, 5, 10, 10], "slow": [50, 100, 50, 100]})
    >>> cv.plot.parameters(sweep, pd.Series([0.5, 0.75, 1.0, 0.25])).data[0].z.tolist()
    [[0.5, 1.0], [0.75, 0.25]]
    """
    one_of("show", show, ("sharpe", "wins"))
    measured = sharpes if show == "sharpe" else wins
    if measured is None:
        raise InputError("show='wins' needs wins=. Pass the win_share of cscv's result.")
    values = measured.reindex(parameters.index).to_numpy(dtype=np.float64)
    if np.isnan(values).all():
        raise InputError("No variant in parameters has a value to draw. Index both by the variants' names.")
    names = _axes(parameters, across, up)
    places, levels = zip(*(_levels(parameters[name]) for name in names), strict=True)
    shape = tuple(len(each) for each in reversed(levels))
    if math.prod(shape) > _MOST_CELLS:
        raise InputError("These two parameters have too many values for a map. Draw one at a time.")
    known = ~np.isnan(values)
    cells = np.ravel_multi_index(places[::-1], shape)[known]
    counts = np.bincount(cells, minlength=math.prod(shape)).reshape(shape)
    totals = np.bincount(cells, values[known], math.prod(shape)).reshape(shape)
    summary = np.where(counts > 0, totals / np.maximum(counts, 1) if show == "sharpe" else totals, np.nan)

    note = ""
    if counts.max() > 1:
        note = ("Averaged" if show == "sharpe" else "Added up") + " over the other parameters."
    axes = [_level_axis(name, own) for name, own in zip(names, levels, strict=True)]
    if len(names) == 2:
        traces, narrow = _map(summary, names, levels, show), {"xaxis.tickfont.size": 11}
        return drawing(traces, x=axes[0], y=axes[1] | {"automargin": True}, height=height, note=note, narrow=narrow)
    steps = np.arange(len(summary))
    tips = style.hover([f"{level}: {_text(value, show)}" for level, value in zip(levels[0], summary, strict=True)])
    if show == "wins":
        bars = style.columns(steps, summary, style.RESULT, **tips)
        return drawing([bars], x=axes[0], y=style.share_axis("Share of splits won"), height=height, note=note)
    traces = [line(steps, summary, style.RESULT, width=3, **tips) | {"mode": "lines+markers"}]
    if note:
        some = spaced(len(values), _MOST_DOTS)
        name = "Each variant" if len(some) == len(values) else f"{len(some)} of the variants"
        traces.insert(0, dots(places[0][some], values[some], style.GREY, size=5, name=name, hoverinfo="skip"))
    return drawing(traces, x=axes[0], y=style.SHARPE_AXIS, height=height, note=note, shapes=[rule(y=0)])


def _axes(parameters: pd.DataFrame, across: Hashable | None, up: Hashable | None) -> list[Hashable]:
    """The one or two parameters to draw."""
    varying = [name for name, column in parameters.items() if column.nunique() > 1] or list(parameters.columns)
    if across is None:
        across = next((name for name in varying if name != up), up)
    one_of("across", across, list(parameters.columns))
    if up is None:
        up = next((name for name in varying if name != across), "")
    if up in ("", across):
        return [across]
    one_of("up", up, list(parameters.columns))
    return [across, up]


def _levels(column: "pd.Series[float]") -> tuple[Ints, list[str]]:
    """Each variant's place among a parameter's sorted values, and those values as text."""
    places, values = pd.factorize(column, sort=True, use_na_sentinel=False)
    return places, style.distinct(
        (f"{value:g}" if isinstance(value, float) else value for value in values.tolist()), 14
    )


def _level_axis(name: Hashable, levels: list[str]) -> Trace:
    ticks = range(0, len(levels), math.ceil(len(levels) / _MOST_TICKS))
    return axis(plain(name), tickvals=list(ticks), ticktext=[levels[tick] for tick in ticks], showgrid=False)


def _text(value: float, show: str) -> str:
    if math.isnan(value):
        return ""
    return number_text(value) if show == "sharpe" else percent_text(value)


def _map(summary: Floats, names: list[Hashable], levels: tuple[list[str], ...], show: str) -> list[Trace]:
    texts = [[_text(value, show) for value in row] for row in summary.tolist()]
    tips = [
        [
            text and f"{plain(names[0])} = {across}<br>{plain(names[1])} = {up}<br>{text}"
            for across, text in zip(levels[0], row, strict=True)
        ]
        for up, row in zip(levels[1], texts, strict=True)
    ]
    cells = {"type": "heatmap", "z": summary, "hoverongaps": False, **style.hover(tips)}
    if max(summary.shape) <= _MOST_WRITTEN_COLUMNS:
        cells |= {"text": texts, "texttemplate": "%{text}", "xgap": 1, "ygap": 1}
    if show == "sharpe":
        return [cells | {"colorscale": _LOSS_TO_GAIN, "zmid": 0, "colorbar": style.colour_bar(style.SHARPE_AXIS)}]
    bar = style.colour_bar("Share of splits won") | {"tickformat": ".0%"}
    return [cells | {"colorscale": style.GREENS, "zmin": 0, "colorbar": bar}]
