"""Single rows at the two edges of a test block, which show why a row is dropped."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Sequence
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cv_engine._core.errors import InputError
from cv_engine.plot import style
from cv_engine.plot.split_figures import LOOKS, MOST_SPLITS, layout_of, period_texts
from cv_engine.plot.style import Drawing, Trace, axis, boxes, drawing, faint, picture
from cv_engine.splitting.layout import Lane, SplitLayout

Roles = NDArray[np.int8]
"""Each period's role, as a position in `_COLOURS`."""

_NEAR = 2
"""How many test rows are drawn at an edge, and how many rows beyond the last one that reaches the test labels."""
_FEWEST_LINES = 10
_PIXELS_A_LINE = 13
_NOTE, _NOTE_PIXELS = "Thin: features. Thick: label. Shade: the test labels.", 18
_STACKED_FROM = 300
"""From this height on, the two edges stand one above the other, and each has the whole width."""
_COLOURS = {role: look.colour for role, look in LOOKS.items()} | {"unused": style.GREY, "rows": style.GREY}


class _Line(NamedTuple):
    """One row, or the rows from `first` to `last` folded into one line."""

    first: int
    last: int
    role: str

    @property
    def n_rows(self) -> int:
        return self.last - self.first + 1


class _Edge(NamedTuple):
    """The runs of rows at one edge of a block, the periods that the block's labels cover, and those in view."""

    title: str
    runs: list[_Line]
    covered: tuple[int, int]
    in_view: tuple[float, float]


@picture
def close_up(
    cv: Any,
    X: Any = None,
    *,
    split: int | None = None,
    horizon: Any = None,
    lookback: Any = None,
    groups: ArrayLike | None = None,
    times: ArrayLike | None = None,
    height: int = 340,
) -> Drawing:
    """Draw single rows on both sides of a test block, each with what its features read and what its label covers.

    Parameters
    ----------
    cv, X, horizon, lookback, groups, times
        As for `plot.splits`.
    split : int, optional
        The split to look at. By default, the first that trains on both sides of a test block.
    height : int
        In pixels. A taller figure shows more rows.

    Returns
    -------
    plotly.graph_objects.Figure
        A training row leaks if one of its bars touches the shade from the right, or its label touches it from the
        left. Rows for which there is no room are folded into one line that counts them.

    Examples
    --------
    >>> import cv_engine as cv
    >>> figure = cv.plot.close_up(cv.PurgedKFold(3, horizon=1, lookback=2), 30)
    >>> figure.layout.yaxis2.ticktext
    ('18 test', '19 test', '20 purged', '21 embargoed', '22 embargoed', '23 train', '24 train')
    """
    layout = layout_of(cv, X, horizon, lookback, groups, times)
    if not layout.knows_reach:
        raise InputError("A close-up shows how far labels and features reach. Give horizon= and lookback=.")
    number = telling_split(layout) if split is None else style.one_from("split", split, layout.n_splits)
    (lane,) = layout.lanes([number])
    return edges(layout, lane, name=f"Split {number:,}: ", height=height)


def telling_split(layout: SplitLayout, numbers: Sequence[int] | None = None) -> int:
    """Choose a split whose close-up shows both edges of one test block.

    Parameters
    ----------
    layout : SplitLayout
        From `lay_out`.
    numbers : sequence of int, optional
        The splits to choose from. By default, the first 45.

    Returns
    -------
    int
        The first that trains on both sides of a test block, or else the first.

    Examples
    --------
    >>> import cv_engine as cv
    >>> from cv_engine.splitting.layout import lay_out
    >>> cv.plot.telling_split(lay_out(cv.PurgedKFold(3, horizon=1, lookback=2), 30))
    1
    """
    numbers = range(min(layout.n_splits, MOST_SPLITS)) if numbers is None else numbers
    return next((lane.number for lane in layout.lanes(numbers) if _inner_block(lane)), numbers[0])


def edges(layout: SplitLayout, lane: Lane, *, name: str = "", height: int) -> Drawing:
    """The close-up of one lane."""
    found = _edges_of(layout, lane)
    stacked = height >= _STACKED_FROM and len(found) == 2
    top, bottom, between = 22, 26, 46
    pixels = height - top - bottom - _NOTE_PIXELS - between * stacked
    panels = _fold_to_fit(found, max(pixels // _PIXELS_A_LINE, _FEWEST_LINES * (1 + stacked)), together=stacked)

    ticks = [[_tick(line) for line in lines] for lines in panels]
    room = max(map(style.room_for, ticks))
    placing: dict[str, Any] = {"shapes": [], "annotations": []}
    traces: list[Trace] = []
    narrow: Trace = {}
    for number, (edge, lines) in enumerate(zip(found, panels, strict=True)):
        x, y = ("x2", "y2") if number else ("x", "y")
        across = axis(range=list(edge.in_view), anchor=y, tickformat=",d", tickangle=0, tickfont={"size": 11})
        across |= {"showgrid": False, "ticks": "outside", "ticklen": 3, "tickcolor": style.GREY, "nticks": 7}
        down = style.row_axis(ticks[number], anchor=x, tickfont={"size": 11})
        title = f"{name}{edge.title}" if name and not number else edge.title.capitalize()
        narrow[f"xaxis{x[1:]}.nticks"] = 5
        if stacked:
            share = len(lines) / sum(map(len, panels)) * pixels / (pixels + between)
            down["domain"] = [0, share] if number else [1 - share, 1]
        elif len(found) == 2:
            across["domain"] = [0.44, 1] if number else [0, 0.4]
            down |= {"side": "right" if number else "left", "range": [max(map(len, panels)) - 0.5, -0.5]}
            narrow[f"yaxis{y[1:]}.ticktext"] = [_tick(line, short=True) for line in lines]
            narrow |= {f"xaxis{x[1:]}.nticks": 3, "margin.l": 48, "margin.r": 48}
            narrow[f"annotations[{number}].text"] = title.removesuffix(" the test block")
            narrow["annotations[0].xshift"] = 0
        placing |= {f"xaxis{x[1:]}": across, f"yaxis{y[1:]}": down}
        traces += [trace | {"xaxis": x, "yaxis": y} for trace in _bars(layout, lines, edge.in_view)]
        shade = {"xref": x, "x0": edge.covered[0] - 0.5, "x1": edge.covered[1] + 0.5, "yref": f"{y} domain"}
        placing["shapes"].append(style.shade(faint(style.GREY, 0.26), y0=0, y1=1, **shade))
        heading = {"xref": f"{x} domain", "x": 0, "xanchor": "left", "yref": f"{y} domain", "y": 1, "yanchor": "bottom"}
        heading["xshift"] = 0 if number and not stacked else 6 - room
        placing["annotations"].append(heading | {"text": f"<b>{title}</b>", "showarrow": False, "font": {"size": 12}})

    margin = {"l": room, "r": room if len(found) == 2 and not stacked else 18, "t": top, "b": bottom}
    across, down = placing.pop("xaxis"), placing.pop("yaxis")
    placing |= style.BY_ROW
    return drawing(traces, x=across, y=down, height=height, note=_NOTE, margin=margin, narrow=narrow, **placing)


def _inner_block(lane: Lane) -> tuple[int, int] | None:
    """The first test block with training rows somewhere before it and somewhere after it."""
    if not lane.train:
        return None
    first, last = lane.train[0][0], lane.train[-1][1]
    return next(((start, stop) for start, stop in lane.test if first < start and stop < last), None)


def _edges_of(layout: SplitLayout, lane: Lane) -> list[_Edge]:
    """The edge before a test block and the edge after one, as far as the split trains on that side."""
    first = last = _inner_block(lane)
    if first is None:
        used = sorted([*lane.train, *lane.purged, *lane.embargoed]) or [(0, 0)]
        first = next((block for block in lane.test if used[0][0] < block[0]), None)
        last = next((block for block in lane.test if block[1] < used[-1][1]), None)
    if first is None and last is None:
        first = lane.test[0]
    roles, found = _roles(lane), []
    if first is not None:
        found.append(_edge("before", _rows_before(layout, lane, *first), first, layout, roles))
    if last is not None:
        found.append(_edge("after", _rows_after(layout, lane, *last), last, layout, roles))
    return found


def _edge(side: str, rows: range, block: tuple[int, int], layout: SplitLayout, roles: Roles) -> _Edge:
    runs = _runs(roles, rows)
    ends = [layout.reach(row)[1] for run in runs for row in (run.first, run.last)]
    # Long feature windows run out of view on the left. What matters is whether they touch the shade.
    in_view = rows[0] - max(2.5, len(rows) / (2 if side == "before" else 6)), max(ends) + 1.5
    return _Edge(f"{side} the test block", runs, (block[0], layout.last_label_end(*block)), in_view)


def _rows_before(layout: SplitLayout, lane: Lane, start: int, stop: int) -> range:
    """From the earliest row whose label reaches the block."""
    previous = max((end for _, end in lane.test if end <= start), default=0)
    runs = sorted([*lane.purged, *lane.leaking])
    suspects = (row for first, after in runs for row in range(max(first, previous), min(after, start)))
    earliest = next((row for row in suspects if layout.reach(row)[1] >= start), start)
    return range(max(earliest - _NEAR, 0), min(start + _NEAR, stop))


def _rows_after(layout: SplitLayout, lane: Lane, start: int, stop: int) -> range:
    """Up to the last row that reads the block's labels, or that the embargo drops."""
    following = min((begin for begin, _ in lane.test if begin >= stop), default=lane.n_periods)
    label_end = layout.last_label_end(start, stop)
    clear = stop + bisect_right(range(stop, following), label_end, key=lambda row: layout.reach(row)[0])
    embargo_stop = next((after for first, after in lane.embargoed if stop <= first <= clear), stop)
    return range(max(stop - _NEAR, start), min(max(clear, embargo_stop) + _NEAR, lane.n_periods))


def _roles(lane: Lane) -> Roles:
    """A period that is both tested and trained on counts as leaking."""
    names = list(_COLOURS)
    roles = np.full(lane.n_periods, names.index("unused"), dtype=np.int8)
    for role in "train", "purged", "embargoed", "test", "leaking":
        for start, stop in getattr(lane, role):
            roles[start:stop] = names.index(role)
    return roles


def _runs(roles: Roles, rows: range) -> list[_Line]:
    own, names = roles[rows.start : rows.stop], list(_COLOURS)
    firsts = [0, *(np.flatnonzero(own[1:] != own[:-1]) + 1).tolist()]
    stops = [*firsts[1:], len(own)]
    return [_Line(rows[first], rows[stop - 1], names[own[first]]) for first, stop in zip(firsts, stops, strict=True)]


def _fold_to_fit(found: list[_Edge], most_lines: int, *, together: bool) -> list[list[_Line]]:
    """Each edge's lines, with as few rows folded as `most_lines` allows, for each edge or for all `together`."""
    for lines_a_run in range(most_lines, 2, -1):
        counts = [sum(min(run.n_rows, lines_a_run) for run in edge.runs) for edge in found]
        if (sum(counts) if together else max(counts)) <= most_lines:
            return [[line for run in edge.runs for line in _unfold(run, lines_a_run)] for edge in found]
    # The role changes too often, as it can with a label end for each row. So the middle of each edge is folded.
    panels, kept = [], (most_lines // (len(found) if together else 1) - 1) // 2
    for edge in found:
        lines = [line for run in edge.runs for line in _unfold(run, 3)]
        if len(lines) > 2 * kept + 2:
            # A fold that stood next to the new one would be a second "more" in a row.
            head, tail = kept - (lines[kept - 1].n_rows > 1), kept - (lines[-kept].n_rows > 1)
            lines[head:-tail] = [_Line(lines[head].first, lines[-tail - 1].last, "rows")]
        panels.append(lines)
    return panels


def _unfold(run: _Line, n_lines: int) -> list[_Line]:
    """A run's first rows and its last rows, and one line for those between."""
    rows = range(run.first, run.last + 1)
    if len(rows) <= n_lines:
        return [_Line(row, row, run.role) for row in rows]
    head, tail = rows[: n_lines // 2], rows[len(rows) - (n_lines - 1) // 2 :]
    first_rows, last_rows = ([_Line(row, row, run.role) for row in part] for part in (head, tail))
    return [*first_rows, _Line(head.stop, tail.start - 1, run.role), *last_rows]


def _tick(line: _Line, *, short: bool = False) -> str:
    if line.n_rows > 1:
        return f"⋮ +{line.n_rows:,}" if short else f"⋮ {line.n_rows:,} more"
    return f"{line.first:,}" if short else f"{line.first:,} {line.role}"


def _bars(layout: SplitLayout, lines: list[_Line], in_view: tuple[float, float]) -> list[Trace]:
    """Period t spans t ± 0.5, so bars that share a period overlap. A folded line is a faint sweep over its rows."""
    traces, tips = [], [""] * len(lines)
    dates = period_texts(layout.periods, [line.first for line in lines])
    for role, members in groupby(sorted(enumerate(lines), key=lambda item: item[1].role), lambda item: item[1].role):
        single, colour = [], _COLOURS[role]
        for place, line in members:
            first_read, label_end = layout.reach(line.first)
            if line.n_rows == 1:
                single.append((place, first_read, line.first, label_end))
                date = f"{dates[line.first]}<br>" if dates else ""
                tips[place] = (
                    f"<b>Row {line.first:,}: {role}</b><br>{date}"
                    f"Features read {first_read:,}–{line.first:,}<br>Label covers {line.first:,}–{label_end:,}"
                )
            else:
                last_read, last_end = layout.reach(line.last)
                x = [first_read - 0.5, label_end + 0.5, last_end + 0.5, last_read - 0.5]
                y = [place - 0.4, place - 0.4, place + 0.4, place + 0.4]
                sweep = {"x": x, "y": y, "mode": "none", "fill": "toself", "fillcolor": faint(colour, 0.25)}
                traces.append(sweep | {"hoverinfo": "skip"})
                tips[place] = f"Rows {line.first:,}–{line.last:,}: {'mixed' if role == 'rows' else role}"
        if single:
            places, reads, rows, ends = np.array(single).T
            lefts, rights = np.r_[reads, rows] - 0.5, np.r_[rows - 1, ends] + 0.5
            middles, halves = np.tile(places, 2), np.repeat([0.11, 0.38], len(places))
            traces.append(boxes(lefts, rights, middles - halves, middles + halves, colour))
    return [*traces, style.row_tips(in_view[0], tips)]
