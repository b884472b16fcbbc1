"""The best variant against what luck alone would give."""

import math

import numpy as np

from cv_engine._core.wording import number_text
from cv_engine.overfitting.deflation import CONFIDENCE, Deflation
from cv_engine.overfitting.luck import RealityCheck
from cv_engine.plot import style
from cv_engine.plot.style import Drawing, axis, dots, drawing, faint, line, picture, plain, rule

_BARS = 36


@picture
def luck(check: RealityCheck, *, height: int = 340) -> Drawing:
    """Draw the best variant's Sharpe among the best Sharpes that luck alone gives.

    Parameters
    ----------
    check : RealityCheck
        From `reality_check`.
    height : int
        In pixels.

    Returns
    -------
    plotly.graph_objects.Figure
        The share of the draws to the right of the line is about the p-value.

    Examples
    --------
    >>> import cv_engine as cv
    >>> figure = cv.plot.luck(cv.reality_check(cv.simulate_strategies(500, 10, rng=0)))
    >>> round(float(sum(sum(trace.y) for trace in figure.data if trace.type == "bar")), 6)
    1.0
    """
    found, drawn = check.statistic, check.null[np.isfinite(check.null)]
    low, high = np.min(drawn, initial=found), np.max(drawn, initial=found)
    # One edge falls on the observed Sharpe, so that no bar lies on both sides of it.
    width = (high - low) / _BARS or 1
    edges = found + width * np.arange(math.floor((low - found) / width) - 1, math.ceil((high - found) / width) + 2)
    shares = np.histogram(drawn, edges)[0] / len(check.null)
    cut, top = int(np.abs(edges - found).argmin()), 1.12 * (shares.max() or 1)
    side = "top left" if found > (low + high) / 2 else "top right"
    name = "Yours" if check.n_trials == 1 else "Your best"
    traces = [
        style.histogram(edges[: cut + 1], shares[:cut], faint(style.GREY, 0.55), name="Luck did worse"),
        style.histogram(edges[cut:], shares[cut:], style.CONTRAST, name="Luck did as well or better"),
        line([found, found], [0, top], style.RESULT, width=4, **style.hover([plain(check.best, 80)] * 2)),
        style.words([found], [top], [f"<b>{name}: {number_text(found)}</b>"], side, textfont={"color": style.RESULT}),
    ]
    beyond = "" if check.benchmark is None else " beyond the benchmark"
    across = axis(f"Sharpe{beyond} (annualised)", showgrid=False)
    down = style.share_axis("Share of draws", range=[0, 1.1 * top])
    luckiest = "one strategy" if check.n_trials == 1 else f"the luckiest of {check.n_trials:,.0f}"
    return drawing(traces, x=across, y=down, height=height, note=f"Each draw is {luckiest} with no skill.")


@picture
def deflation(found: Deflation, *, height: int = 340) -> Drawing:
    """Draw how the deflated Sharpe ratio falls as more variants are tried.

    Parameters
    ----------
    found : Deflation
        From `deflate_best`.
    height : int
        In pixels.

    Returns
    -------
    plotly.graph_objects.Figure

    Examples
    --------
    >>> import cv_engine as cv
    >>> cv.plot.deflation(cv.deflate_best(cv.simulate_strategies(500, 10, rng=0))).data[-1].name
    'Yours: 10 tried'
    """
    most = max(1000, 10 * found.n_trials)
    trials = np.unique([*np.geomspace(1, most, 40).round(), found.n_trials])
    tip = "%{x:,} tried: %{y:.3f}<extra></extra>"
    yours = f"Yours: {found.n_trials:,.0f} tried"
    traces = [
        line([1, most], [CONFIDENCE] * 2, style.GREY, dash="dash", name=f"Passes from {CONFIDENCE}", hoverinfo="skip"),
        line(trials, [found.at(count) for count in trials.tolist()], style.RESULT, width=3, hovertemplate=tip),
        dots([found.n_trials], [found.dsr], style.RESULT, size=14, name=yours, hovertemplate=tip),
    ]
    across = axis("Variants tried (log scale)", type="log", dtick=math.ceil(math.log10(most) / 6))
    down = axis("Deflated Sharpe (a probability)", range=[-0.04, 1.06])
    return drawing(traces, x=across, y=down, height=height, margin={"r": 26}, shapes=[rule(y=0)])
