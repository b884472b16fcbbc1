"""Blocks against block length, and maps over N and k."""

import numpy as np
import pandas as pd

from cv_engine.plot import style
from cv_engine.plot.style import Figure, Trace, axis, band, dots, figure, line, rule
from cv_engine.study.settings import MAPS
from cv_engine.trade_offs import BLOCK_GUIDES

_BLOCKS = "Blocks S (the k of some texts)"
_GREENS = [[0, "#DDF3EB"], [0.5, "#3DB797"], [1, "#06604B"]]


def block_lengths(choices: pd.DataFrame, periods_per_year: float, current: int, recommended: int) -> Figure:
    """The guides are in trading days, so they are scaled to the data's own frequency."""
    lengths = choices["block_length"]
    hover = [
        f"S = {blocks}<br>{splits:,} splits<br>{length:,} periods a block<br>a block's Sharpe: ± {error:.2f}"
        for blocks, splits, length, error in zip(
            choices.index, choices["splits"], lengths, choices["sharpe_error"], strict=True
        )
    ]
    traces = [line(choices.index, lengths, style.RESULT, hovertext=hover, hoverinfo="text") | {"mode": "lines+markers"}]
    traces += _marks(lengths, current, recommended)
    scale = 1 if 230 <= periods_per_year <= 270 else periods_per_year / 252
    guides = {f"{name}: {days * scale:,.0f}": days * scale for name, days in BLOCK_GUIDES.items()}
    span = np.log10([min(lengths.min(), *guides.values()) / 1.4, max(lengths.max(), *guides.values()) * 1.4])
    down = axis("Periods a block (log scale)", type="log", range=span.tolist(), dtick="D2", showgrid=False)
    down |= {"minorloglabels": "complete"}
    # A label sits at the right, unless the curve passes through there.
    last = lengths.iloc[-1]
    shapes = [rule(y=y, text=text, at_end=not last / 1.25 < y < 1.8 * last) for text, y in guides.items()]
    return figure(traces, x=_BLOCKS, y=down, shapes=shapes)


def pbo_by_blocks(sweep: pd.DataFrame) -> Figure:
    tested = sweep.dropna(subset="no_skill_low")
    hover = [
        f"S = {blocks}<br>PBO {pbo:.2f}" + ("" if np.isnan(p) else f"<br>p = {p:.3f}")
        for blocks, pbo, p in zip(sweep.index, sweep["pbo"], sweep["p_value"], strict=True)
    ]
    traces = [
        band(tested.index, tested["no_skill_low"], tested["no_skill_high"], style.GREY_FAINT, name="No skill, 5–95 %"),
        line(sweep.index, sweep["pbo"], style.RESULT, name="PBO", hovertext=hover, hoverinfo="text")
        | {"mode": "lines+markers"},
    ]
    across = axis(_BLOCKS, type="log", tickvals=tested.index.tolist())
    return figure(traces, x=across, y=axis("PBO", range=[-0.03, 1.03]), height=300, shapes=[rule(y=0.5)])


def group_map(choices: pd.DataFrame, quantity: str, n: int, k: int, advised: tuple[int, int] | None) -> Figure:
    ks, ns, values, possible = (choices[name].to_numpy() for name in ("k", "N", quantity, "possible"))
    z, share = np.full((ks.max(), ks.max()), np.nan), quantity.endswith("share")
    z[ks - 1, ns - 2] = np.where(possible, values, np.nan)
    ticks = {"tickvals": [0, 2, 4, 6], "ticktext": ["1", "100", "10k", "1M"]}
    heat = {
        "type": "heatmap",
        "x0": 2,
        "y0": 1,
        "z": z if share else np.log10(z),
        "customdata": z,
        "colorscale": _GREENS,
        "hoverongaps": False,
        "colorbar": {"thickness": 10, "title": {"text": MAPS[quantity], "side": "right"}}
        | ({"tickformat": ".0%"} if share else ticks),
        "hovertemplate": f"N = %{{x}}, k = %{{y}}<br>%{{customdata:{'.1%' if share else ',d'}}}<extra></extra>",
    }
    here = dots([n], [k], style.CONTRAST, size=12, symbol="x", name=f"Yours: N = {n}, k = {k}", hoverinfo="skip")
    star = {"marker": {"color": "white", "size": 15, "symbol": "star", "line": {"color": style.RESULT, "width": 1.5}}}
    start = (
        [] if advised is None else [dots(advised[:1], advised[1:], "", name="A good start", hoverinfo="skip") | star]
    )
    return figure([heat, *start, here], x="Groups N", y=axis("Test groups k", showgrid=False), showlegend=True)


def fits_against_paths(choices: pd.DataFrame, n: int, k: int) -> Figure:
    possible = choices[choices["possible"]]
    own = possible[possible["N"] == n]

    def points(rows: pd.DataFrame, colour: str, name: str, size: int, symbol: str = "circle") -> Trace:
        hover = [f"N = {r.N}, k = {r.k}<br>{r.paths:,} paths, {r.fits:,} fits" for r in rows.itertuples()]
        return dots(
            rows["paths"], rows["fits"], colour, size=size, symbol=symbol, name=name, hovertext=hover, hoverinfo="text"
        )

    traces = [
        points(possible, style.GREY, "Every N and k", 4),
        points(own, style.RESULT, f"N = {n}", 10),
        points(own[own["k"] == k], style.CONTRAST, "Yours", 14, "x"),
    ]
    return figure(
        traces, x=axis("Paths (log scale)", type="log", dtick=1), y=axis("Fits (log scale)", type="log", dtick=1)
    )


def _marks(values: "pd.Series[float]", current: int, recommended: int) -> list[Trace]:
    marks = (recommended, "Recommended", style.RESULT, "star", 17), (current, "Yours", style.CONTRAST, "x", 11)
    return [
        dots(
            [blocks], [values[blocks]], colour, size=size, symbol=symbol, name=f"{name}: S = {blocks}", hoverinfo="skip"
        )
        for blocks, name, colour, symbol, size in marks
        if blocks in values.index
    ]
