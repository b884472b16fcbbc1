"""Backtest paths: their growth, their drawdowns and the spread of their Sharpes."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from cv_engine._core.checks import Floats
from cv_engine.backtesting.paths import Paths
from cv_engine.plot import style
from cv_engine.plot.curve_figures import benchmark_curve, curve, fan, growth_axis
from cv_engine.plot.style import Drawing, Trace, dots, drawing, faint, line, picture, rule
from cv_engine.plot.thinning import spaced, thin

_MOST_COLOURED = 10
_MOST_CURVES = 35
_POINTS_IN_ALL = 1100
_FEWEST_POINTS = 60
_POINTS_OF_A_RIVAL = 240
_MOST_BORDERS = 30
_MOST_DOTS = 300
_GOLDEN_RATIO = 0.618
"""Its multiples spread evenly from 0 to 1, which keeps neighbouring dots apart."""


@picture
def paths(
    paths: Paths,
    *,
    benchmark: "pd.Series[float] | None" = None,
    walk_forward: Paths | None = None,
    path: int | None = None,
    height: int = 340,
) -> Drawing:
    """Draw the growth of 1 along each backtest path.

    Parameters
    ----------
    paths : Paths
        From `backtest`, `select_best` or `assemble_paths`.
    benchmark : pandas.Series, optional
        Returns to draw over the paths.
    walk_forward : Paths, optional
        The same strategy under `WalkForward`. It has no first group, so it sets out from the median path.
    path : int, optional
        A path to light up.
    height : int
        In pixels.

    Returns
    -------
    plotly.graph_objects.Figure
        Up to 10 paths each have their colour. More than 35 are drawn as a fan.

    Examples
    --------
    >>> import cv_engine as cv
    >>> splitter = cv.CombinatorialPurgedCV(4, 2, horizon=0, lookback=0)
    >>> found = cv.select_best(cv.simulate_strategies(500, 10, rng=0), splitter)
    >>> sorted(trace.name[:6] for trace in cv.plot.paths(found).data)
    ['Path 0', 'Path 1', 'Path 2']
    """
    index, growth = paths.returns.index, paths.equity()
    times = style.clock(index)
    traces = _bundle(paths, times, growth, path)
    if walk_forward is not None:
        later_times = style.clock(walk_forward.returns.index)
        skipped = int(times.searchsorted(later_times[0]))
        start = growth[skipped - 1, paths.median_path] if skipped else 1.0
        values = start * walk_forward.equity()[:, 0]
        traces.append(curve(later_times, values, style.CONTRAST, n_points=_POINTS_OF_A_RIVAL, name="Walk-forward"))
    if benchmark is not None:
        traces.append(benchmark_curve(benchmark, index, n_points=_POINTS_OF_A_RIVAL))
    return _over_time(paths, times, traces, growth_axis(traces), height)


@picture
def drawdowns(paths: Paths, *, path: int | None = None, height: int = 340) -> Drawing:
    """Draw how far each path stands below its previous peak.

    Parameters
    ----------
    paths : Paths
        From `backtest`, `select_best` or `assemble_paths`.
    path : int, optional
        A path to light up.
    height : int
        In pixels.

    Returns
    -------
    plotly.graph_objects.Figure

    Examples
    --------
    >>> import cv_engine as cv
    >>> splitter = cv.CombinatorialPurgedCV(4, 2, horizon=0, lookback=0)
    >>> found = cv.select_best(cv.simulate_strategies(500, 10, rng=0), splitter)
    >>> len(cv.plot.drawdowns(found).data)
    3
    """
    times = style.clock(paths.returns.index)
    traces = _bundle(paths, times, paths.drawdown(), path)
    return _over_time(paths, times, traces, style.share_axis("Below the previous peak"), height)


@picture
def sharpes(
    paths: Paths,
    *,
    walk_forward: Paths | None = None,
    threshold: float = 0.0,
    path: int | None = None,
    height: int | None = None,
) -> Drawing:
    """Draw each path's Sharpe beside the sampling interval. The paths' own spread is no such interval.

    Parameters
    ----------
    paths : Paths
        From `backtest`, `select_best` or `assemble_paths`.
    walk_forward : Paths, optional
        The same strategy under `WalkForward`. It is compared with the paths on the dates that both test.
    threshold : float
        A Sharpe to mark.
    path : int, optional
        A path to light up.
    height : int, optional
        In pixels. By default it fits the rows.

    Returns
    -------
    plotly.graph_objects.Figure

    Examples
    --------
    >>> import cv_engine as cv
    >>> splitter = cv.CombinatorialPurgedCV(4, 2, horizon=0, lookback=0)
    >>> found = cv.select_best(cv.simulate_strategies(500, 10, rng=0), splitter)
    >>> cv.plot.sharpes(found).layout.yaxis.ticktext
    ('Each path', 'Mean, with its<br>95 % interval')
    """
    lit = None if path is None else style.one_from("path", path, paths.n_paths)
    low, high = paths.sampling_interval()
    tip = {"hovertemplate": "%{x:.2f}<extra></extra>"}
    rows = ["Each path", "Mean, with its<br>95 % interval"]
    traces = [
        _strip(paths.sharpe, 0, lit, clickable=True),
        line([low, high], [1, 1], style.GREY, width=3) | tip,
        dots([low, high], [1, 1], style.GREY, size=8) | tip,
        dots([(low + high) / 2], [1], style.GREY, size=14, symbol="square") | tip,
    ]
    if walk_forward is not None:
        rows += ["Walk-forward", "Each path, on<br>the same dates"]
        traces.append(dots(walk_forward.sharpe, [2], style.CONTRAST, size=15, symbol="diamond") | tip)
        traces.append(_strip(paths.over(walk_forward.returns.index).sharpe, 3, lit, clickable=True))
    return _strips(traces, rows, threshold, height, sample_note(paths))


@picture
def sharpe_spreads(by_label: Mapping[str, Paths | Floats], *, height: int | None = None) -> Drawing:
    """Draw the paths' Sharpes of several backtests, one row for each.

    Parameters
    ----------
    by_label : mapping of str to Paths or array
        Each backtest, or its paths' Sharpes, under the label of its row.
    height : int, optional
        In pixels. By default it fits the rows.

    Returns
    -------
    plotly.graph_objects.Figure

    Examples
    --------
    >>> import cv_engine as cv
    >>> returns = cv.simulate_strategies(500, 10, rng=0)
    >>> splitters = {f"k = {k}": cv.CombinatorialPurgedCV(4, k, horizon=0, lookback=0) for k in (1, 2)}
    >>> figure = cv.plot.sharpe_spreads({label: cv.select_best(returns, each) for label, each in splitters.items()})
    >>> [len(trace.x) for trace in figure.data]
    [1, 3]
    """
    rows = [found.sharpe if isinstance(found, Paths) else found for found in by_label.values()]
    traces = [_strip(sharpes, row, None, clickable=False) for row, sharpes in enumerate(rows)]
    sampled = any(sample_note(found) for found in by_label.values() if isinstance(found, Paths))
    note = "Rows with many paths show a random sample of them." if sampled else ""
    return _strips(traces, style.distinct(by_label, 24), 0, height, note)


def sample_note(paths: Paths) -> str:
    """Says so where the paths are a sample."""
    if paths.n_paths < paths.total_paths:
        return f"A random sample of {paths.n_paths:,} of the {paths.total_paths:,} paths."
    return ""


def _over_time(paths: Paths, times: Floats, traces: list[Trace], down: Trace, height: int) -> Drawing:
    starts = paths.group_starts[1:]
    borders = style.borders(times, np.asarray(starts)) if len(starts) <= _MOST_BORDERS else {}
    across = style.time_axis(paths.returns.index, range=[times[0], times[-1]], **borders)
    return drawing(traces, x=across, y=down, height=height, note=sample_note(paths))


def _bundle(paths: Paths, times: Floats, values: Floats, path: int | None) -> list[Trace]:
    """A coloured curve for each path if they are few. Else the lit one, or the median and the worst, over the rest."""
    lit = None if path is None else style.one_from("path", path, paths.n_paths)
    if paths.n_paths == 1 or paths.coincide:
        name = "Every path" if paths.coincide else "The path"
        return [curve(times, values[:, 0], style.path_colour(lit or 0), name=name)]
    worst = int(np.nan_to_num(paths.sharpe).argmin())
    remarks = {worst: " (worst)", paths.median_path: " (median)"}
    everyone = range(paths.n_paths)
    few = paths.n_paths <= _MOST_COLOURED
    coloured = list(everyone) if few else sorted(remarks) if lit is None else [lit]
    traces = []
    if paths.n_paths > _MOST_CURVES:
        traces += fan(times, values, style.GREY, "paths")
    elif others := [number for number in everyone if number not in coloured]:
        traces.append(_in_grey(times, values[:, others]))
    n_points = _POINTS_IN_ALL // max(len(coloured), 4)
    for number in coloured:
        name, colour = f"Path {number}{remarks.get(number, '')}", style.path_colour(number)
        stands_out = number == (paths.median_path if lit is None else lit)
        if lit is not None and not stands_out:
            colour = faint(colour, 0.6)
        trace = curve(times, values[:, number], colour, n_points=n_points, name=name, width=2.6 if stands_out else 1.4)
        if not stands_out and lit is None and colour == style.path_colour(paths.median_path):  # Colours repeat.
            trace["line"]["dash"] = "dash"
        traces.append(trace | style.click(path=np.full(len(trace["x"]), number)))
    return traces


def _in_grey(times: Floats, values: Floats) -> Trace:
    n_points = max(_FEWEST_POINTS, _POINTS_IN_ALL // values.shape[1])
    kept = [thin(column, n_points) for column in values.T]
    x = style.joined([times[at] for at in kept])
    y = style.joined([column[at] for column, at in zip(values.T, kept, strict=True)]).astype(np.float32)
    return line(x, y, faint(style.GREY, 0.45), width=1, name=f"{values.shape[1]} other paths", hoverinfo="skip")


def _strips(traces: list[Trace], labels: Sequence[str], mark: float, height: int | None, note: str) -> Drawing:
    height = height or 80 + len(labels) * (46 if len(labels) < 9 else 22)
    margin = {"l": style.room_for(labels)}
    down = style.row_axis(labels)
    return drawing(traces, x=style.SHARPE_AXIS, y=down, height=height, note=note, margin=margin, shapes=[rule(x=mark)])


def _strip(sharpes: Floats, row: int, lit: int | None, *, clickable: bool) -> Trace:
    """One row of dots. Among very many paths they are evenly spaced by Sharpe, from the worst to the best."""
    shown = np.argsort(sharpes)[spaced(len(sharpes), _MOST_DOTS)]
    if lit is not None:
        shown = np.append(shown[shown != lit], lit)
    few = len(shown) <= _MOST_COLOURED
    offsets = (0.3 if few else 0.6) * ((0.5 + shown * _GOLDEN_RATIO) % 1 - 0.5)
    colours = [style.path_colour(number) for number in shown]
    trace = dots(sharpes[shown], row + offsets, colours)
    trace["marker"]["opacity"] = 0.9
    trace["marker"]["size"] = [20 if number == lit else 12 if few else 7 for number in shown.tolist()]
    trace |= style.hover([f"Path {number}: {sharpes[number]:.2f}" for number in shown.tolist()])
    return trace | style.click(path=shown) if clickable else trace
