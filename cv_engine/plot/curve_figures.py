"""One history: its growth beside a benchmark, its Sharpe group by group, and histories resampled from it."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from cv_engine._core.checks import Floats, check_returns, one_of
from cv_engine._core.dates import is_dated, read_dates
from cv_engine._core.errors import InputError
from cv_engine._core.wording import counted, number_text, percent_text, time_text
from cv_engine.overfitting.one_curve import Resampled
from cv_engine.plot import style
from cv_engine.plot.style import Drawing, Trace, axis, drawing, faint, line, picture, plain, rule
from cv_engine.plot.thinning import spaced, thin

_LOOKS = (style.RESULT, style.CONTRAST, *map(style.path_colour, (1, 2, 4)))
_FAN_POINTS = 100
_DRAWDOWN_BARS = 24
_ROOM_FOR_A_LABEL = 0.1
_WIDE_RATIO = 20
"""Curves whose highest point is this many times their lowest get a log scale."""


@picture
def growth(
    returns: "pd.Series[float] | pd.DataFrame",
    *,
    benchmark: "pd.Series[float] | None" = None,
    mark: Any = None,
    height: int = 340,
) -> Drawing:
    """Draw the growth of 1 that a series of returns gives.

    Parameters
    ----------
    returns : pandas.Series or pandas.DataFrame
        Simple returns, oldest first. Of a table, the first five columns are drawn.
    benchmark : pandas.Series, optional
        Returns to compare with, on the same stretch of time.
    mark : label of the index, optional
        Where to mark a structural break.
    height : int
        In pixels.

    Returns
    -------
    plotly.graph_objects.Figure

    Examples
    --------
    >>> import pandas as pd
    >>> import cv_engine as cv
    >>> figure = cv.plot.growth(pd.Series([0.25, -0.125], name="Mine"), benchmark=pd.Series([0.0, 0.25], name="Index"))
    >>> [(trace.name, trace.y.tolist()) for trace in figure.data]
    [('Mine', [1.25, 1.09375]), ('Benchmark: Index', [1.0, 1.25])]
    """
    table = pd.DataFrame(returns)
    shown = _checked(table.iloc[:, : len(_LOOKS)])
    if np.ndim(returns) == 1 and getattr(returns, "name", None) is None:
        shown.columns = pd.Index(["The strategy"])
    traces = [
        growth_curve(series, colour, name=name)
        for (_, series), name, colour in zip(shown.items(), style.distinct(shown.columns, 32), _LOOKS, strict=False)
    ]
    if benchmark is not None:
        traces.append(benchmark_curve(benchmark, shown.index))
    shapes, down = [rule(y=1)], growth_axis(traces, fixed=mark is not None)
    if mark is not None:
        low, high = down["range"]
        down["range"] = [low, high + _ROOM_FOR_A_LABEL * (high - low)]
        shapes.append(style.break_line(shown.index, mark))
    note = f"The first {shown.shape[1]} of {table.shape[1]:,} series." if table.shape[1] > shown.shape[1] else ""
    across = style.time_axis(shown.index)
    return drawing(traces, x=across, y=down, height=height, note=note, shapes=shapes)


@picture
def resampled(found: Resampled, *, show: str = "growth", height: int = 340) -> Drawing:
    """Draw one real history among histories that were resampled from it.

    Parameters
    ----------
    found : Resampled
        From `resample_histories`.
    show : {"growth", "drawdowns"}
        A fan of the histories' growth, or a histogram of their deepest drawdowns.
    height : int
        In pixels.

    Returns
    -------
    plotly.graph_objects.Figure

    Examples
    --------
    >>> import cv_engine as cv
    >>> found = cv.resample_histories(cv.simulate_strategies(500, 1, rng=0))
    >>> [trace.name for trace in cv.plot.resampled(found).data]
    ['90 % of 200 resampled histories', 'The middle half', 'The real history']
    """
    one_of("show", show, ("growth", "drawdowns"))
    note = f"Resampled in blocks of {counted(found.block_length, 'period')}. These are not CPCV paths."
    if show == "drawdowns":
        counts, edges = np.histogram(-found.max_drawdown, _DRAWDOWN_BARS)
        shares, real = counts / counts.sum(), -found.real_max_drawdown
        traces = [
            style.histogram(edges, shares, faint(style.GREY, 0.55), name="Resampled histories"),
            line([real] * 2, [0, shares.max()], style.RESULT, width=4, name=f"The real one: {percent_text(real)}"),
        ]
        across = axis("Deepest drawdown", tickformat=".1~%", showgrid=False)
        return drawing(traces, x=across, y=style.share_axis("Share of histories"), height=height, note=note)
    index = found.returns.index
    histories = np.cumprod(np.maximum(1 + found.histories.to_numpy(), 0), axis=0)
    traces = fan(style.clock(index), histories, style.GREY, "resampled histories")
    traces.append(growth_curve(found.returns, style.RESULT, name="The real history"))
    return drawing(traces, x=style.time_axis(index), y=growth_axis(traces), height=height, note=note)


@picture
def group_sharpes(groups: pd.DataFrame, *, height: int = 340) -> Drawing:
    """Draw one history's Sharpe in each of its groups, with its 95 % interval.

    Parameters
    ----------
    groups : pandas.DataFrame
        From `sharpe_by_group`.
    height : int
        In pixels.

    Returns
    -------
    plotly.graph_objects.Figure
        Each bar spans its group's dates.

    Examples
    --------
    >>> import cv_engine as cv
    >>> groups = cv.sharpe_by_group(cv.simulate_strategies(600, 1, rng=0), 3)
    >>> cv.plot.group_sharpes(groups).data[0].x.tolist()
    [99.5, 299.5, 499.5]
    """
    ends = pd.Index(groups["first"]).append(pd.Index(groups["last"]))
    if not (is_dated(ends) or pd.api.types.is_numeric_dtype(ends)):  # Other labels stand for their positions.
        stops = groups["periods"].cumsum()
        ends = pd.Index([*(stops - groups["periods"]), *(stops - 1)])
    firsts, lasts = style.clock(ends)[:-1].reshape(2, -1)
    values, low, high = (groups[name].to_numpy(dtype=np.float64) for name in ("sharpe", "low", "high"))
    tips = [
        f"{plain(time_text(first))} to {plain(time_text(last))}<br>Sharpe {number_text(value)}"
        for first, last, value in zip(groups["first"], groups["last"], values, strict=True)
    ]
    colours = np.where(values >= 0, style.RESULT, style.CONTRAST).tolist()
    errors = {"array": high - values, "arrayminus": values - low, "color": style.GREY, "thickness": 2, "width": 4}
    bars = style.columns((firsts + lasts) / 2, values, colours, width=0.94 * (lasts - firsts), error_y=errors)
    note = "The lines are 95 % intervals."
    across, traces = style.time_axis(ends), [bars | style.hover(tips)]
    return drawing(traces, x=across, y=style.SHARPE_AXIS, height=height, note=note, shapes=[rule(y=0)])


def curve(times: Floats, values: Floats, colour: str, *, n_points: int = 500, **more: Any) -> Trace:
    """A line over time, thinned."""
    kept = thin(values, n_points)
    return line(times[kept], values[kept].astype(np.float32), colour, **more)


def growth_curve(returns: "pd.Series[float]", colour: str, **more: Any) -> Trace:
    """The growth of 1 on the dates that have a return. An account that loses everything stays at 0."""
    values = returns.to_numpy(dtype=np.float64, na_value=np.nan)
    known = ~np.isnan(values)
    times = style.clock(returns.index)[:-1]
    return curve(times[known], np.cumprod(np.maximum(1 + values[known], 0)), colour, **more)


def benchmark_curve(benchmark: "pd.Series[float]", index: pd.Index, **more: Any) -> Trace:
    """The benchmark's growth from the first of these periods to the last, on its own calendar."""
    name = getattr(benchmark, "name", None)
    returns = _checked(pd.DataFrame(benchmark)).iloc[:, 0]
    own_times, times = style.clock(returns.index)[:-1], style.clock(index)[:-1]
    within = (own_times >= times[0]) & (own_times <= times[-1])
    if is_dated(returns.index) != is_dated(index) or not within.any():
        raise InputError("The benchmark has no returns on these dates. Give it the same kind of index as the returns.")
    label = "Benchmark" if name is None or str(name).lower() == "benchmark" else f"Benchmark: {plain(name, 24)}"
    return growth_curve(returns[within], style.GREY, name=label, width=2, **more)


def growth_axis(traces: Sequence[Trace], *, fixed: bool = False) -> Trace:
    """An axis for these curves of growth. A `fixed` one keeps their whole range while only part is drawn."""
    heights = np.concatenate([[1.0], *(trace["y"] for trace in traces)])
    low, high = float(np.nanmin(heights)), float(np.nanmax(heights))
    if low > 0 and high / low > _WIDE_RATIO:
        # Plotly writes these ticks in the hover's format, where a fixed number of decimals would show 0.0001 as 0.
        scale = axis("Growth of 1 (log scale)", type="log", hoverformat=".4~r", minorloglabels="complete")
        low, high = math.log10(low), math.log10(high)
    else:
        scale = axis("Growth of 1", hoverformat=".3~f")
    padding = 0.05 * (high - low or 1)
    return scale | {"range": [low - padding, high + padding]} if fixed else scale


def fan(times: Floats, values: Floats, colour: str, noun: str) -> list[Trace]:
    """Where the middle half, and the middle 90 %, of many curves lie."""
    at = spaced(len(values), _FAN_POINTS)
    lowest, low, high, highest = np.quantile(values[at], [0.05, 0.25, 0.75, 0.95], axis=1).astype(np.float32)
    return [
        style.band(times[at], lowest, highest, faint(colour, 0.18), name=f"90 % of {values.shape[1]:,} {noun}"),
        style.band(times[at], low, high, faint(colour, 0.3), name="The middle half"),
    ]


def _checked(returns: pd.DataFrame) -> pd.DataFrame:
    """Returns as fractions, oldest first, with any dates read. Unlike the statistics, a curve may have gaps."""
    if returns.empty:
        raise InputError("There are no returns to draw. Give one row for each period.")
    try:
        values = returns.to_numpy(dtype=np.float64, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise InputError("Returns must be numbers. Make a column of dates the index, and drop any text.") from error
    dates = read_dates(returns.index)
    check_returns(values, names=returns.columns, times=dates)
    checked = pd.DataFrame(values, returns.index if dates is None else dates, returns.columns, copy=False)
    return checked if dates is None or dates.is_monotonic_increasing else checked.sort_index()
