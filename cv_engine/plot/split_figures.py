"""The split timeline, the close-up of a test block's edges, and the path map."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cv_engine._core.wording import time_text
from cv_engine.plot import style
from cv_engine.plot.style import Figure, Trace, axis, clock, figure
from cv_engine.splitting.purging import SplitRole, runs_in
from cv_engine.study.split_views import Lane


class _Look(NamedTuple):
    colour: str
    height: float
    pattern: str = ""


_LOOKS = {
    "Train": _Look(style.TRAIN, 0.4),
    "Test": _Look(style.TEST, 0.8),
    "Purged": _Look(style.PURGED, 0.9, "|"),
    "Embargoed": _Look(style.EMBARGOED, 0.62, "."),
    "Leaking": _Look(style.LEAKING, 0.9, "x"),
}
_PATH_COLOURS = ("#8FD6C0", "#F2B5D4", "#C9CDD3", "#D9C7A3", "#C5E1A5", "#9FE0E6", "#F5C9B0")
_NEAR = 2


def _bars(name: str, rows: Sequence[float], starts: Any, stops: Any, **more: Any) -> Trace:
    look = _LOOKS[name]
    pattern = {"shape": look.pattern, "fillmode": "overlay", "fgcolor": "white", "size": 6, "solidity": 0.12}
    marker = {"color": look.colour, "line": {"width": 0}} | ({"pattern": pattern} if look.pattern else {})
    geometry = {"y": list(rows), "base": np.asarray(starts), "x": np.subtract(stops, starts), "width": look.height}
    return {"type": "bar", "orientation": "h", "name": name, "marker": marker, **geometry, **more}


def _runs(lane: Lane, name: str) -> list[tuple[int, int]]:
    return lane.leaks if name == "Leaking" else runs_in(lane.segments, SplitRole[name.upper()])


def timeline(
    lanes: Sequence[Lane], periods: pd.Index, *, height: int = 330, unit: str = "Split", mark: float | None = None
) -> Figure:
    """`mark` is the period of a break."""
    traces, dated = [], isinstance(periods, pd.DatetimeIndex)
    for name in _LOOKS:
        if not (found := [(lane.number, *run) for lane in lanes for run in _runs(lane, name)]):
            continue
        rows, starts, stops = np.array(found).T
        hover = [f"{unit} {row}: {name.lower()}<br>rows {a:,}–{b - 1:,} ({b - a:,})" for row, a, b in found]
        if dated:
            spans = np.datetime_as_string(periods.to_numpy()[np.stack([starts, stops - 1])], "s").T.tolist()
            hover = [f"{text}<br>{_day(a)} to {_day(b)}" for text, (a, b) in zip(hover, spans, strict=True)]
        ends = clock(periods, starts), clock(periods, stops)
        traces.append(_bars(name, rows.tolist(), *ends, hovertext=hover, hoverinfo="text"))
        if name == "Test":  # Drawn last and outlined, so that a single test row shows between leaking ones.
            traces[-1] |= {"zorder": 1, "marker": {"color": style.TEST, "line": {"color": style.TEST, "width": 1}}}
    first, last = lanes[0].number, lanes[-1].number
    rows_axis = axis(
        unit, range=[last + 0.6, first - (0.6 if mark is None else 1.6)], showgrid=False, zeroline=False, tickformat="d"
    )
    rows_axis["tickvals"] = list(range(first, last + 1, 1 if len(lanes) <= 15 else 1 + len(lanes) // 9))
    shapes = [] if mark is None else [style.rule(x=mark, text="the break", dash="dash") | {"layer": "above"}]
    return figure(traces, x=style.time_axis(periods), y=rows_axis, height=height, barmode="overlay", shapes=shapes)


def _day(stamp: str) -> str:
    return time_text(stamp.replace("T", " "))


def close_up(lane: Lane, horizon: int, lookback: int, *, height: int = 400) -> Figure:
    """Single rows on both sides of a test block: a thin feature window, then a thick label."""
    n_periods, blocks = lane.segments[-1].stop, runs_in(lane.segments, SplitRole.TEST)
    start, _ = before = next((block for block in blocks if block[0] > 0), blocks[0])
    _, stop = after = next((block for block in blocks if block[1] < n_periods), blocks[-1])
    reach = horizon + lookback
    left = _telling_rows(lane, start - horizon - _NEAR, min(start + _NEAR, before[1]))
    right = _telling_rows(lane, max(stop - _NEAR, after[0]), stop + reach + _NEAR)
    panels = [
        ("", left, before, [start - horizon - min(lookback, horizon + 4) - 3, start + horizon + 3], "Period, before"),
        ("2", right, after, [stop - max(5, reach // 4), stop + reach + horizon + 3], "Period, after"),
    ]
    traces: list[Trace] = []
    layout: dict[str, Any] = {"shapes": []}
    for n, rows, block, span, title in panels:
        on = {"xaxis": f"x{n}", "yaxis": f"y{n}"}
        for name in _LOOKS:
            if own := [(place, row) for place, (row, role) in enumerate(rows) if role == name]:
                places, t = np.array(own).T
                first = all(trace["name"] != name for trace in traces)
                text = [
                    f"Row {r:,}: {name.lower()}<br>features {max(0, r - lookback):,}–{r:,}<br>"
                    f"label {r:,}–{r + horizon:,}"
                    for r in t
                ]
                shared = {"hovertext": text, "hoverinfo": "text", "legendgroup": name, **on}
                rank = list(_LOOKS).index(name)
                windows = _bars(name, places.tolist(), np.maximum(t - lookback, 0), t, **shared)
                traces.append(windows | {"width": 0.2, "showlegend": False})
                labels = _bars(name, places.tolist(), t, t + horizon, **shared)
                traces.append(labels | {"width": 0.72, "showlegend": first, "legendrank": rank})
        ticks = [f"{row:,} {role.lower()}" for row, role in rows]
        layout[f"xaxis{n}"] = axis(title, range=span, anchor=f"y{n}", domain=[0.48, 1] if n else [0, 0.41])
        layout[f"xaxis{n}"] |= {"tickformat": ",d", "nticks": 6, "zeroline": False}
        layout[f"yaxis{n}"] = axis("", anchor=f"x{n}", tickvals=list(range(len(rows))), ticktext=ticks, showgrid=False)
        layout[f"yaxis{n}"] |= {"range": [max(len(left), len(right)) - 0.4, -1.6], "zeroline": False}
        layout[f"yaxis{n}"]["side"] = "right" if n else "left"
        covered = max(block[0] - 0.3, span[0]), min(block[1] - 1 + horizon + 0.3, span[1])
        shade = {"type": "rect", "xref": f"x{n}", "yref": "paper", "x0": covered[0], "x1": covered[1], "y0": 0, "y1": 1}
        layout["shapes"].append(shade | {"fillcolor": style.GREY_FAINT, "line": {"width": 0}, "layer": "below"})
        where = {"xref": f"x{n}", "yref": f"y{n}", "x": covered[0], "y": -1.1, "xanchor": "left"}
        layout["annotations"] = [where | {"text": "test labels", "showarrow": False}]  # Two would collide on a phone.
    return figure(traces, x="", y="", height=height, barmode="overlay", **layout)


def _telling_rows(lane: Lane, start: int, stop: int) -> list[tuple[int, str]]:
    """The rows from `start` to `stop` with their roles: all if they are few, else those beside a change of role."""
    start, stop = max(start, 0), min(stop, lane.segments[-1].stop)
    roles = {row: name for name in _LOOKS for a, b in _runs(lane, name) for row in range(max(a, start), min(b, stop))}
    shown = sorted(roles.items())
    if len(shown) > 18:
        shown = [(row, role) for row, role in shown if {roles.get(row - _NEAR), roles.get(row + _NEAR)} != {role}]
    return shown[:24]


def path_map(cells: Sequence[tuple[int, int, int]], n_groups: int, lit: int | None) -> Figure:
    """Cells are (split, group, path)."""
    splits, groups, paths = np.array(cells).T
    colours = [_PATH_COLOURS[path % len(_PATH_COLOURS)] if lit in (None, path) else style.GREY_FAINT for path in paths]
    inks = ["#1A1F24" if lit in (None, path) else style.GREY for path in paths]
    outline = {"color": style.RESULT, "width": [3 * int(path == lit) for path in paths]}
    tiles = {
        "type": "bar",
        "x": splits,
        "base": groups - 0.45,
        "y": np.full(len(cells), 0.9),
        "width": 0.9,
        "marker": {"color": colours, "line": outline},
        "text": paths.astype(str).tolist(),
        "textposition": "inside",
        "insidetextanchor": "middle",
        "textangle": 0,
        "textfont": {"color": inks, "size": 14},
        "hovertext": [f"Split {split:,} gives group {group} to path {path:,}" for split, group, path in cells],
        "hoverinfo": "text",
    }
    across = axis("Split", tickformat="d", dtick=1 + len(set(splits)) // 30, zeroline=False)
    down = axis("Group", range=[n_groups - 0.5, -0.5], dtick=1, showgrid=False, zeroline=False)
    return figure([tiles], x=across, y=down, height=max(280, 80 + 19 * n_groups), barmode="overlay")
