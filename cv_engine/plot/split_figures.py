"""The timeline of the splits, and the map from splits to paths."""

from __future__ import annotations

import math
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import batched
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from cv_engine._core.checks import Floats
from cv_engine._core.dates import is_dated
from cv_engine._core.errors import InputError
from cv_engine._core.wording import counted, time_text
from cv_engine.plot import style
from cv_engine.plot.style import Drawing, Trace, axis, boxes, drawing, faint, picture
from cv_engine.splitting.layout import Lane, SplitLayout, lay_out
from cv_engine.splitting.splitters import CombinatorialPurgedCV, Splitter

MOST_SPLITS = 45
"""How many splits are drawn, unless others are asked for."""


class Look(NamedTuple):
    """A role's colour, and its thickness in a lane, which tells roles apart where colour does not."""

    colour: str
    thickness: float


class _Band(NamedTuple):
    start: float
    stop: float
    role: str


# In the order of drawing: a later role lies on top.
LOOKS = {
    "train": Look(style.TRAIN, 0.42),
    "embargoed": Look(style.EMBARGOED, 0.56),
    "purged": Look(style.PURGED, 0.9),
    "leaking": Look(style.LEAKING, 0.9),
    "test": Look(style.TEST, 0.72),
}
_LEGEND_ORDER = ("train", "test", "purged", "embargoed", "leaking")
_NARROWEST_BAND = 0.008
"""As a share of the axis. It is about 2 pixels on a phone."""
_MOST_RUNS = 1000
_MOST_LISTED_RUNS = 14
_RANGES_A_LINE = 3
_MOST_SEAMS = 100
_PIXELS_A_TICK = 13


@picture
def splits(
    cv: Any,
    X: Any = None,
    *,
    horizon: Any = None,
    lookback: Any = None,
    groups: ArrayLike | None = None,
    times: ArrayLike | None = None,
    numbers: Sequence[int] | None = None,
    split: int | None = None,
    path: int | None = None,
    height: int = 340,
) -> Drawing:
    """Draw which periods each split trains on, tests and drops, with the leaking ones marked.

    Parameters
    ----------
    cv : splitter, list of (train, test) pairs, table of splits or SplitLayout
        One of this library's splitters, or anyone's.
    X : table or int
        The data that is split, or its number of periods. A `SplitLayout` needs none.
    horizon, lookback : int or duration
        How far a label looks ahead, and a feature back. `horizon` may also be each row's label end. This
        library's splitters know both.
    groups, times : array-like, optional
        As for `audit_splits`. `times` gives each row's date, if X does not.
    numbers : sequence of int, optional
        The splits to draw. By default, the first 45.
    split : int, optional
        A split to point out.
    path : int, optional
        A path whose test blocks light up. Only this library's splitters have paths.
    height : int
        In pixels.

    Returns
    -------
    plotly.graph_objects.Figure
        One row for each split, with its exact ranges on hover. A band too thin to see is widened, and the figure
        says so.

    Examples
    --------
    >>> import cv_engine as cv
    >>> unpurged = [(range(50), range(50, 100))]
    >>> [trace.name for trace in cv.plot.splits(unpurged, 100, horizon=5, lookback=10).data if trace.name]
    ['Train', 'Leaking', 'Test']
    """
    layout = layout_of(cv, X, horizon, lookback, groups, times)
    shown, note = _shown_splits(layout.n_splits, numbers, layout, path)
    if not layout.knows_reach:
        note += " Give horizon= and lookback= to see what leaks."
    lit = []
    if path is not None:
        splitter = _splitter_with_paths(layout)
        assert layout.plan is not None
        suppliers, edges = splitter.path_splits(path), layout.plan.edges
        tested = range(splitter.n_groups - len(suppliers), splitter.n_groups)  # Walk-forward never tests group 0.
        lit = [(number, edges[group], edges[group + 1]) for number, group in zip(suppliers, tested, strict=True)]
    lanes = layout.lanes(shown)
    return timeline(layout, lanes, split=split, path=path, path_blocks=lit, note=note, height=height)


def timeline(
    layout: SplitLayout,
    lanes: Sequence[Lane],
    *,
    split: int | None = None,
    path: int | None = None,
    path_blocks: Sequence[tuple[int, int, int]] = (),
    mark: Any = None,
    unit: str = "Split",
    note: str = "",
    height: int,
) -> Drawing:
    """These lanes, one in each row. A path's blocks are (split, start, stop), and `mark` is the period of a break."""
    periods = layout.periods
    times = style.clock(periods)
    drawn: dict[str, list[tuple[float, float, int]]] = {role: [] for role in LOOKS}
    widened: set[str] = set()
    for row, lane in enumerate(lanes):
        for start, stop, role in _visible_bands(lane, times, widened):
            drawn[role].append((start, stop, row))

    traces = []
    for role, (colour, thickness) in LOOKS.items():
        if drawn[role]:
            starts, stops, rows = np.array(drawn[role]).T
            legend = {"name": role.capitalize(), "legendrank": _LEGEND_ORDER.index(role)}
            colour = faint(colour, 0.65) if path_blocks and role in ("train", "test") else colour
            traces.append(boxes(starts, stops, rows - thickness / 2, rows + thickness / 2, colour) | legend)
    numbers = [lane.number for lane in lanes]
    if path is not None:
        rows, starts, stops = np.array([(numbers.index(number), *run) for number, *run in path_blocks]).T
        colour = style.path_colour(path)
        traces.append(boxes(times[starts], times[stops], rows - 0.45, rows + 0.45, colour, name=f"Path {path:,}"))
    seams = [] if layout.plan is None else _seams(lanes, list(layout.plan.edges))
    if 0 < len(seams) <= _MOST_SEAMS:
        x, y = [[times[edge]] * 2 for edge, _ in seams], [[row - 0.36, row + 0.36] for _, row in seams]
        traces.append(style.line(style.joined(x), style.joined(y), style.TRAIN, width=1, hoverinfo="skip"))
    traces.append(_hover_rows(lanes, periods, times, unit))

    most_ticks = (height - 90) // _PIXELS_A_TICK
    down = _number_axis(numbers, unit, most_ticks if len(numbers) <= most_ticks else most_ticks // 2)
    down["range"] = [len(lanes) - 0.4, -0.6]
    shapes = []
    if split in numbers:
        row = numbers.index(split)
        frame = style.shade(faint(style.GREY, 0.2), y0=row - 0.5, y1=row + 0.5)
        shapes.append(frame | {"line": {"color": style.GREY, "width": 1}})
    if mark is not None:
        shapes.append(style.break_line(periods, mark))
        down["range"][1] -= 0.08 * len(lanes)
    if widened:
        names = [role for role in _LEGEND_ORDER if role in widened]
        note += f" Thin bands are widened to be seen: {', '.join(names)}."
    if any(len(getattr(lane, role)) > _MOST_RUNS for lane in lanes for role in LOOKS):
        note += " Bands that nearly touch are drawn as one."
    across = style.time_axis(periods, range=[times[0], times[-1]])
    margin = {"l": style.room_for(down["ticktext"][-1:]) + 24}
    placing = {"margin": margin, "shapes": shapes, **style.BY_ROW}
    return drawing(traces, x=across, y=down, height=height, note=note.strip(), **placing)


@picture
def path_map(
    cv: Splitter | SplitLayout,
    *,
    numbers: Sequence[int] | None = None,
    path: int | None = None,
    height: int | None = None,
) -> Drawing:
    """Draw which path each split's test groups go to.

    Parameters
    ----------
    cv : CombinatorialPurgedCV, PurgedKFold, WalkForward or a SplitLayout of one
        The splitter. The map is the same for any data.
    numbers : sequence of int, optional
        The splits to draw. By default, the first 45.
    path : int, optional
        A path to light up. All its tiles are drawn, whichever splits they are in.
    height : int, optional
        In pixels. By default it fits the groups.

    Returns
    -------
    plotly.graph_objects.Figure
        One tile for each tested group of each split, with its path's number and colour.

    Examples
    --------
    >>> import cv_engine as cv
    >>> figure = cv.plot.path_map(cv.CombinatorialPurgedCV(3, 2, horizon=1, lookback=1))
    >>> figure.data[0].text
    ('0', '0', '1', '0', '1', '1')
    """
    splitter = _splitter_with_paths(cv)
    shown, note = _shown_splits(splitter.get_n_splits(), numbers, splitter, path)
    columns, groups, owners = np.array(_tiles(splitter, shown)).T
    is_lit = [path in (None, owner) for owner in owners.tolist()]
    colours = [faint(style.path_colour(owner), 1 if lit else 0.2) for owner, lit in zip(owners, is_lit, strict=True)]
    inks = [style.DARK_INK if lit else style.GREY for lit in is_lit]
    tips = [
        f"Split {shown[column]:,} gives group {group} to path {owner:,}"
        for column, group, owner in zip(columns.tolist(), groups.tolist(), owners.tolist(), strict=True)
    ]
    tiles = style.spans(groups, columns - 0.46, columns + 0.46, colours, width=0.9)
    tiles |= style.inside([str(owner) for owner in owners], inks) | style.hover(tips) | style.click(path=owners)

    def split_axis(most_digits: int) -> Trace:
        return _number_axis(shown, "Split", most_digits // (1 + len(f"{shown[-1]:,}")))

    across, narrow = split_axis(70) | {"range": [-0.5, len(shown) - 0.5]}, split_axis(32)
    return drawing(
        [tiles],
        x=across,
        y=style.row_axis([str(group) for group in range(splitter.n_groups)], "Group"),
        height=height or max(260, 100 + 21 * splitter.n_groups),
        note=f"{note} A tile's number and colour are its path's.".strip(),
        margin={"l": 48},
        narrow={"xaxis.tickvals": narrow["tickvals"], "xaxis.ticktext": narrow["ticktext"]},
        uniformtext={"minsize": 8, "mode": "hide"},
    )


def layout_of(
    cv: Any, X: Any, horizon: Any, lookback: Any, groups: ArrayLike | None, times: ArrayLike | None
) -> SplitLayout:
    """A layout as it is, and anything else laid out."""
    if not isinstance(cv, SplitLayout):
        return lay_out(cv, X, horizon=horizon, lookback=lookback, groups=groups, times=times)
    if any(given is not None for given in (X, horizon, lookback, groups, times)):
        raise InputError("A SplitLayout already has its data, horizon and lookback. Give them to lay_out instead.")
    return cv


def period_texts(periods: pd.Index, places: Sequence[int]) -> dict[int, str]:
    """The date of each of these periods. Undated periods have none."""
    if not is_dated(periods):
        return {}
    wanted = sorted(set(places))
    return dict(zip(wanted, map(time_text, periods[wanted].astype(str).tolist()), strict=True))


def _splitter_with_paths(cv: Splitter | SplitLayout) -> Splitter:
    if isinstance(cv, SplitLayout) and cv.plan is not None:
        return cv.plan.cv
    if not isinstance(cv, Splitter):
        raise InputError("Only CombinatorialPurgedCV, PurgedKFold and WalkForward say which splits make a path.")
    return cv


def _shown_splits(
    n_splits: int, numbers: Sequence[int] | None, cv: Splitter | SplitLayout, path: int | None
) -> tuple[list[int], str]:
    """The splits to draw, and a note if they are not all. A lit path's splits are always among them."""
    asked = range(min(n_splits, MOST_SPLITS)) if numbers is None else numbers
    shown = [style.one_from("split", number, n_splits) for number in asked]
    if not shown:
        raise InputError("numbers is empty. Name at least one split to draw.")
    if path is not None:
        splitter = _splitter_with_paths(cv)
        needed = sorted(set(splitter.path_splits(style.one_from("path", path, splitter.n_paths))))
        if not set(needed) <= set(shown):
            return needed, f"The {len(needed)} of {n_splits:,} splits that path {path:,} uses."
    return shown, "" if len(shown) == n_splits else f"{len(shown)} of {counted(n_splits, 'split')}."


def _tiles(splitter: Splitter, shown: list[int]) -> list[tuple[int, int, int]]:
    """(position among the splits shown, group, path) for each tested group that a path uses."""
    if isinstance(splitter, CombinatorialPurgedCV) and splitter.is_sampled:
        table = splitter.path_table
        return [
            (column, group, path)
            for column, number in enumerate(shown)
            for path, group in np.argwhere(table == number).tolist()
        ]
    return [
        (column, group, path)
        for column, tested in enumerate(splitter.test_groups(shown))
        for group, path in zip(tested, splitter.paths_fed(tested), strict=True)
    ]


def _number_axis(numbers: list[int], title: str, most_ticks: int) -> Trace:
    """An axis with a place for each of these numbers, and a tick at as many as fit."""
    places = range(0, len(numbers), math.ceil(len(numbers) / max(most_ticks, 2)))
    ticks = [f"{numbers[place]:,}" for place in places]
    labels = {"tickvals": list(places), "ticktext": ticks, "tickfont": {"size": 12}}
    return axis(title, showgrid=False, **labels, **style.UNMEASURED)


def _seams(lanes: Sequence[Lane], edges: list[int]) -> list[tuple[int, int]]:
    """(period, row) wherever two test groups meet. Without a line there, they would look like one group."""
    return [
        (edge, row)
        for row, lane in enumerate(lanes)
        for start, stop in lane.test
        for edge in edges[bisect_right(edges, start) : bisect_left(edges, stop)]
    ]


def _visible_bands(lane: Lane, times: Floats, widened: set[str]) -> list[_Band]:
    """A lane's bands on the time axis, each wide enough to see. Their roles are added to `widened` if they were not.

    A thin band grows away from the test block that it touches, and pushes the next band along.
    """
    bands = [_Band(start, stop, role) for role in LOOKS for start, stop in _spans(getattr(lane, role), times)]
    shown = [band for band in bands if band.role == "train"]
    marked = sorted(band for band in bands if band.role != "train")
    narrowest = (times[-1] - times[0]) * min(_NARROWEST_BAND, 0.5 / max(len(marked), 1))
    test_starts = {band.start for band in marked if band.role == "test"}
    pushed_to: dict[float, float] = {}
    for start, stop, role in marked:
        if stop - start < narrowest:
            widened.add(role)
        if role != "test" and stop in test_starts:
            shown.append(_Band(min(start, stop - narrowest), stop, role))
        else:
            left = start if role == "test" else pushed_to.get(start, start)
            pushed_to[stop] = max(stop, left + narrowest)
            shown.append(_Band(left, pushed_to[stop], role))
    return shown


def _spans(runs: Sequence[tuple[int, int]], times: Floats) -> list[list[float]]:
    """Runs of periods as places on the time axis. Very many are joined wherever the gap is too small to see."""
    if len(runs) <= _MOST_RUNS:
        return [[times[start], times[stop]] for start, stop in runs]
    starts, stops = times[np.array(runs).T]
    apart = starts[1:] - stops[:-1] > (times[-1] - times[0]) / _MOST_RUNS
    joined: list[list[float]] = np.column_stack([starts[np.r_[True, apart]], stops[np.r_[apart, True]]]).tolist()
    return joined


def _hover_rows(lanes: Sequence[Lane], periods: pd.Index, times: Floats, unit: str) -> Trace:
    """A tip for each lane. It lists the exact ranges, even those too thin to point at, and takes the click."""
    listed: list[list[tuple[int, int, str]]] = []
    for lane in lanes:
        firsts = [(start, stop, role) for role in LOOKS for start, stop in getattr(lane, role)[:_MOST_LISTED_RUNS]]
        listed.append(sorted(firsts)[:_MOST_LISTED_RUNS])
    tested = [place for runs in listed for start, stop, role in runs if role == "test" for place in (start, stop - 1)]
    dates = period_texts(periods, tested)
    tips = []
    for lane, runs in zip(lanes, listed, strict=True):
        lines = [f"<b>{unit} {lane.number:,}</b>, in periods"]
        for role in _LEGEND_ORDER:
            own = [(start, stop - 1) for start, stop, its_role in runs if its_role == role]
            ranges = [f"{first:,}–{last:,}" if first < last else f"{first:,}" for first, last in own]
            lines += [
                f"{role.capitalize()} {', '.join(some)}" for some in batched(ranges, _RANGES_A_LINE, strict=False)
            ]
            if dates and role == "test":
                lines += [f"   {dates[first]} to {dates[last]}" for first, last in own]
        if more := sum(len(getattr(lane, role)) for role in LOOKS) - len(runs):
            lines.append(f"and {more:,} more")
        tips.append("<br>".join(lines))
    rows = style.row_tips(times[0], tips)
    return rows | style.click(split=[lane.number for lane in lanes]) if unit == "Split" else rows
