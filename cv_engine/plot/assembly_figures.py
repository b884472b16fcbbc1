"""From splits to paths: how one test block for each group becomes a whole history."""

import math

import numpy as np

from cv_engine._core.checks import Floats, Ints
from cv_engine._core.wording import counted, number_text
from cv_engine.backtesting.paths import Paths
from cv_engine.plot import style
from cv_engine.plot.curve_figures import curve, growth_axis
from cv_engine.plot.path_figures import sample_note
from cv_engine.plot.style import Drawing, Trace, axis, boxes, drawing, faint, line, picture

_LIT, _FIRST_DROP = 1, 2
"""The steps at which the path's blocks light up, and at which the first of them joins the history."""
_MOST_ROWS = 28
_MOST_TICKS = 15
_MOST_NAMED_TILES = 6


def assembly_steps(paths: Paths) -> int:
    """Give the last step of `path_assembly`, at which the path is whole.

    Parameters
    ----------
    paths : Paths
        From `backtest`, `select_best` or `assemble_paths`.

    Returns
    -------
    int
        One more than the number of groups.

    Examples
    --------
    >>> import cv_engine as cv
    >>> splitter = cv.CombinatorialPurgedCV(4, 2, horizon=0, lookback=0)
    >>> cv.plot.assembly_steps(cv.select_best(cv.simulate_strategies(500, 10, rng=0), splitter))
    5
    """
    return len(paths.group_starts) + _LIT


def assembly_caption(paths: Paths, path: int = 0, step: int | None = None) -> str:
    """Say in words what `path_assembly` shows at one step.

    Parameters
    ----------
    paths, path, step
        As for `path_assembly`.

    Returns
    -------
    str

    Examples
    --------
    >>> import cv_engine as cv
    >>> splitter = cv.CombinatorialPurgedCV(4, 2, horizon=0, lookback=0)
    >>> found = cv.select_best(cv.simulate_strategies(500, 10, rng=0), splitter)
    >>> cv.plot.assembly_caption(found, 1, 3)
    'Group 1 comes from split 3, which did not train on it. Its returns extend the curve.'
    """
    suppliers, step = _suppliers_and_step(paths, path, step)
    if step < _LIT:
        times = "once" if paths.total_paths == 1 else f"{paths.total_paths:,} times"
        return f"Each split tests only part of the history. Together they test every group {times}."
    if step < _FIRST_DROP:
        return f"Path {path} takes one test block for each group. No other path uses these blocks."
    if step < assembly_steps(paths):
        group = step - _FIRST_DROP
        curve_does = "start" if group == 0 else "extend"
        return (
            f"Group {group} comes from split {suppliers[group]:,}, which did not train on it. "
            f"Its returns {curve_does} the curve."
        )
    return (
        f"Path {path} is whole: one out-of-sample history, made from {counted(len(set(suppliers)), 'split')}. "
        f"Its Sharpe is {number_text(paths.sharpe[path])}."
    )


@picture
def path_assembly(paths: Paths, path: int = 0, *, step: int | None = None, height: int = 420) -> Drawing:
    """Draw how one path is put together: its test blocks, the history that they line up into, and its growth.

    Parameters
    ----------
    paths : Paths
        From `backtest`, `select_best` or `assemble_paths`.
    path : int
        The path to assemble.
    step : int, optional
        0 shows the splits, and 1 lights the path's blocks. Each further step adds one group to the history, up to
        `assembly_steps(paths)`, which is the default.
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
    >>> [trace.text for trace in cv.plot.path_assembly(found, 1).data if trace.text]
    [('split 1', 'split 3', 'split 3', 'split 4')]
    """
    suppliers, step = _suppliers_and_step(paths, path, step)
    colour, n_joined = style.path_colour(path), max(0, step - _LIT)
    index = paths.returns.index
    times, edges = style.clock(index), np.append(paths.group_starts, len(index))
    inset = np.round(0.002 * (times[-1] - times[0]), 3)
    lefts, rights = times[edges[:-1]] + inset, times[edges[1:]] - inset

    every_split = np.unique(paths.path_table)
    splits = every_split if len(every_split) <= _MOST_ROWS else np.unique(suppliers)
    own_rows, history_row = splits.searchsorted(suppliers), len(splits) + 0.2 + 0.09 * len(splits)
    others = style.TEST if step < _LIT else faint(style.GREY, 0.35)
    traces = _test_blocks(paths, splits, lefts, rights, others)
    if step >= _LIT:
        traces.append(boxes(lefts, rights, own_rows - 0.42, own_rows + 0.42, colour))
    if 0 < n_joined < len(suppliers):
        newest = n_joined - 1
        traces.append(boxes(lefts[newest], rights[newest], own_rows[newest], history_row, faint(colour, 0.25)))
    thickness = max(0.84, 0.13 * len(splits))
    traces += _history(suppliers[:n_joined], lefts, rights, history_row, thickness, colour)

    whole = curve(times, paths.equity()[:, path], colour, width=2.4, yaxis="y")
    so_far = whole["x"] < times[edges[n_joined]]
    traces = [trace | {"yaxis": "y2"} for trace in traces]
    traces += [whole | {"x": whole["x"][so_far], "y": whole["y"][so_far]}]
    traces.append(style.key("Test blocks", others))
    if step >= _LIT:
        traces.append(style.key(f"Those of path {path}", colour))

    ticks = np.arange(0, len(splits), math.ceil(len(splits) / _MOST_TICKS))
    rows = axis("Split", domain=[0.4, 1], range=[history_row + thickness / 2 + 0.1, -0.6], showgrid=False)
    rows |= {"tickvals": [*ticks.tolist(), history_row], "tickfont": {"size": 12}}
    rows["ticktext"] = [*(f"{split:,}" for split in splits[ticks]), f"<b>Path {path}</b>"]
    note = sample_note(paths)
    if len(splits) < len(every_split):
        note += f" Only the splits that path {path} uses are drawn."
    return drawing(
        traces,
        x=style.time_axis(index, range=[times[0], times[-1]], **style.borders(times, edges[1:-1])),
        y=growth_axis([whole], fixed=True) | {"domain": [0, 0.37], "nticks": 5},
        yaxis2=rows,
        height=height,
        note=note.strip(),
        margin={"l": 66},
    )


def _suppliers_and_step(paths: Paths, path: int, step: int | None) -> tuple[Ints, int]:
    last = assembly_steps(paths)
    suppliers = paths.path_table[style.one_from("path", path, paths.n_paths)]
    return suppliers, last if step is None else style.one_from("step", step, last + 1)


def _test_blocks(paths: Paths, splits: Ints, lefts: Floats, rights: Floats, colour: str) -> list[Trace]:
    """A thin lane for each split, and on it the blocks that it tests. A click on a block chooses its path."""
    owners, groups = np.nonzero(np.isin(paths.path_table, splits))
    tested_by = paths.path_table[owners, groups]
    rows, lanes = splits.searchsorted(tested_by), np.arange(len(splits))
    tips = [
        f"Split {split:,} tests group {group} for path {owner:,}"
        for split, group, owner in zip(tested_by.tolist(), groups.tolist(), owners.tolist(), strict=True)
    ]
    blocks = style.spans(rows, lefts[groups], rights[groups], colour, width=0.72, **style.hover(tips))
    lane_lines = style.joined([[lefts[0], rights[-1]]] * len(lanes)), style.joined([[lane, lane] for lane in lanes])
    return [line(*lane_lines, faint(style.GREY, 0.25), width=1, hoverinfo="skip"), blocks | style.click(path=owners)]


def _history(suppliers: Ints, lefts: Floats, rights: Floats, row: float, thickness: float, colour: str) -> list[Trace]:
    """A slot for each group, filled as far as there are `suppliers`, each with its split's number."""
    low, high, filled = row - thickness / 2, row + thickness / 2, slice(len(suppliers))
    labels = [f"split {split}" if len(lefts) <= _MOST_NAMED_TILES else str(split) for split in suppliers]
    middles = (lefts + rights)[filled] / 2
    font = {"color": style.DARK_INK, "size": 12 if len(lefts) <= 12 else 9}
    return [
        boxes(lefts, rights, low, high, faint(style.GREY, 0.18)),
        boxes(lefts[filled], rights[filled], low, high, colour),
        style.words(middles, np.full(len(middles), row), labels, textfont=font),
    ]
