"""Backtest paths: equity, drawdown and the spread of their Sharpes."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from cv_engine import Paths
from cv_engine._core.checks import Floats
from cv_engine.plot import style
from cv_engine.plot.style import Figure, Trace, axis, band, clock, dots, figure, line, rule
from cv_engine.plot.thinning import spaced, thin
from cv_engine.study.path_views import PathView

MAX_CURVES = 35


def curve(index: pd.Index, values: Floats, colour: str, **more: Any) -> Trace:
    kept = thin(values, 500)
    return line(clock(index, kept), values[kept].astype(np.float32), colour, **more)


def equity(view: PathView, *, height: int = 360) -> Figure:
    """Walk-forward has no first group, so it sets out from where the median path stands."""
    paths, growth = view.paths, view.paths.equity()
    traces, index = _bundle(paths, growth), paths.returns.index
    if view.forward is not None:
        skipped = len(index) - len(view.forward.returns)
        values = view.forward.equity()[:, 0] * growth[skipped - 1, paths.median_path]
        traces.append(curve(view.forward.returns.index, values, style.CONTRAST, name="Walk-forward", dash="dash"))
    wide = growth.min() > 0 and growth.max() / growth.min() > 20
    scale = axis("Growth of 1" + " (log scale)" * bool(wide), type="log" if wide else "linear", hoverformat=".3f")
    return figure(
        traces, x=style.time_axis(index) | {"showgrid": False}, y=scale, height=height, shapes=_borders(paths)
    )


def drawdown(paths: Paths) -> Figure:
    depth = axis("Below the previous peak", tickformat=".0%")
    return figure(_bundle(paths, paths.drawdown()), x=style.time_axis(paths.returns.index), y=depth, height=300)


def history(returns: pd.DataFrame) -> Figure:
    """The first few series, compounded."""
    looks = (style.RESULT, "solid"), (style.CONTRAST, "dash"), (style.GREY, "dot")
    traces = [
        curve(returns.index, np.cumprod(1 + series.fillna(0).to_numpy()), colour, dash=dash, name=style.plain(name))
        for (name, series), (colour, dash) in zip(returns.items(), looks, strict=False)
    ]
    return figure(traces, x=style.time_axis(returns.index), y="Growth of 1", height=320, showlegend=True)


def sharpes(view: PathView, threshold: float) -> Figure:
    paths, (low, high) = view.paths, view.paths.sampling_interval()
    rows = ["95 % sampling interval", "Paths"]
    traces = [
        line([low, high], [0, 0], style.GREY, width=8, hovertemplate="%{x:.2f}<extra></extra>"),
        dots(
            [(low + high) / 2],
            [0],
            style.RESULT,
            size=14,
            symbol="square",
            hovertemplate="mean %{x:.2f}<extra></extra>",
        ),
        _strip(paths.sharpe, 1),
    ]
    if view.forward is not None and (beside := view.beside_forward) is not None:
        rows += ["Paths, on walk-forward's dates", "Walk-forward"]
        hover = "%{x:.2f}<extra></extra>"
        traces.append(_strip(beside.sharpe, 2))
        traces.append(dots(view.forward.sharpe, [3], style.CONTRAST, size=14, symbol="diamond", hovertemplate=hover))
    return _strips(traces, rows, [rule(x=threshold)])


def spreads(by_label: Mapping[str, Floats]) -> Figure:
    """One row of path Sharpes for each label."""
    return _strips([_strip(values, row) for row, values in enumerate(by_label.values())], by_label, [rule(x=0)])


def _strips(traces: list[Trace], labels: Iterable[str], shapes: list[Trace]) -> Figure:
    names = list(labels)
    down = axis("", tickvals=list(range(len(names))), ticktext=names, range=[len(names) - 0.5, -0.5], zeroline=False)
    across = axis(style.SHARPE_AXIS, zeroline=False)
    return figure(traces, x=across, y=down, height=90 + len(names) * (38 if len(names) < 9 else 20), shapes=shapes)


def _strip(values: Floats, row: int) -> Trace:
    shown = np.argsort(values)[spaced(len(values), 500)]
    scatter = 0.5 * (shown * 0.618 % 1 - 0.5) * (len(values) > 12)
    hover: Trace = {"customdata": shown, "hovertemplate": "path %{customdata}: %{x:.2f}<extra></extra>"}
    return dots(values[shown], row + scatter, style.RESULT, size=10 if len(values) <= 12 else 6, opacity=0.75, **hover)


def _bundle(paths: Paths, values: Floats) -> list[Trace]:
    """All curves joined in one trace, or a fan if they are many; then the median and the worst."""
    index, median, worst = paths.returns.index, paths.median_path, int(np.nan_to_num(paths.sharpe).argmin())
    if paths.n_paths == 1 or paths.coincide:
        return [curve(index, values[:, 0], style.RESULT, name="Every path" if paths.coincide else "The path")]
    traces, others = [], [path for path in range(paths.n_paths) if path not in (median, worst)]
    if paths.n_paths > MAX_CURVES:
        at = spaced(len(index), 300)
        q05, q25, q75, q95 = np.quantile(values[at], [0.05, 0.25, 0.75, 0.95], axis=1)
        traces.append(band(clock(index, at), q05, q95, "rgba(10,156,122,0.12)", name="5–95 % of paths"))
        traces.append(band(clock(index, at), q25, q75, style.RESULT_FAINT, name="25–75 %"))
        others = others[:3]
    if others:
        kept = [thin(values[:, path], max(200, min(500, 4000 // len(others)))) for path in others]
        x = np.concatenate([np.append(clock(index, at), np.nan) for at in kept])
        y = np.concatenate([np.append(values[at, path], np.nan) for at, path in zip(kept, others, strict=True)])
        traces.append(line(x, y.astype(np.float32), "rgba(138,144,153,0.6)", width=1, name="Other paths"))
    if worst != median:
        traces.append(curve(index, values[:, worst], "#A0763C", width=1.6, name=f"Worst (path {worst})", dash="dot"))
    return [*traces, curve(index, values[:, median], style.RESULT, width=2.6, name=f"Median (path {median})")]


def _borders(paths: Paths) -> list[Trace]:
    starts = paths.group_starts[1:]
    return [rule(x=x) for x in clock(paths.returns.index, starts[spaced(len(starts), 60)]).tolist()]
