"""What CSCV found: the winners' ranks over all splits, and one split at a time."""

import math

import numpy as np

from cv_engine._core.checks import Floats, Ints, whole_number
from cv_engine._core.wording import counted
from cv_engine.overfitting.comparisons import Dominance
from cv_engine.overfitting.pbo import CSCVResult, overfit
from cv_engine.plot import style
from cv_engine.plot.style import Drawing, Trace, axis, dots, drawing, faint, line, picture, plain, rule, share_axis
from cv_engine.plot.thinning import spaced

_MOST_STEPS = 400
_MOST_DOTS = 800
_MOST_BARS = 50
_MOST_WINNERS = 12
_MOST_VARIANTS = 200
_SCORE_AXES = {
    "sharpe": axis(style.SHARPE_AXIS),
    "sortino": axis("Sortino ratio (annualised)"),
    "mean": axis("Mean return a year", tickformat=".1~%"),
}


def counting_order(result: CSCVResult) -> Ints:
    """Give the order in which `logits` counts the splits.

    It is a fixed shuffle, because in their own order the first splits share most of their blocks.

    Parameters
    ----------
    result : CSCVResult
        From `cscv`.

    Returns
    -------
    ndarray
        Each split's number, once.

    Examples
    --------
    >>> import cv_engine as cv
    >>> sorted(cv.plot.counting_order(cv.cscv(cv.simulate_strategies(500, 10, rng=0), 4)).tolist())
    [0, 1, 2, 3, 4, 5]
    """
    return np.random.default_rng(0).permutation(result.n_splits)


@picture
def logits(result: CSCVResult, *, n_splits: int | None = None, pbo: float | None = None, height: int = 340) -> Drawing:
    """Draw the CDF of the winners' logit ranks, from which PBO is read at 0.

    Parameters
    ----------
    result : CSCVResult
        From `cscv`.
    n_splits : int, optional
        Count only this many splits, in a fixed shuffled order, to show how the curve is built. The axis then
        gives ranks.
    pbo : float, optional
        The number to print, such as `pbo_test`'s. By default it is that of the splits counted.
    height : int
        In pixels.

    Returns
    -------
    plotly.graph_objects.Figure
        PBO is the height above the curve at 0. A step exactly at 0 counts half.

    Examples
    --------
    >>> import cv_engine as cv
    >>> result = cv.cscv(cv.simulate_strategies(500, 10, rng=0), 8)
    >>> [trace.name for trace in cv.plot.logits(result).data if trace.name]
    ['The winners', 'No skill', 'Standard normal']
    """
    counted_ranks = result.ranks
    if n_splits is not None:
        counted_ranks = counted_ranks[counting_order(result)[: whole_number("n_splits", n_splits, 1)]]
    n_variants = result.n_strategies
    above_curve = float(overfit(counted_ranks, n_variants).mean())
    reach = max(3.0, math.log(n_variants) + 0.4)

    def logit(rank: Floats | Ints) -> Floats:
        return np.asarray(np.log(rank / (n_variants + 1 - rank)))

    def steps(at: Floats, shares: Floats, colour: str, width: float, name: str) -> Trace:
        kept = spaced(len(at), _MOST_STEPS)
        x, y = np.r_[-reach, at[kept], reach], np.r_[0, shares[kept], 1]
        tip = "%{y:.0%} of splits at or below %{x:.2f}<extra></extra>"
        return line(x, y, colour, shape="hv", width=width, name=name, hovertemplate=tip)

    seen, counts = np.unique(counted_ranks, return_counts=True)
    shares = np.cumsum(counts) / len(counted_ranks)
    every_rank, smooth = np.arange(1, n_variants + 1), np.linspace(-reach, reach, 61)
    normal = [(1 + math.erf(x / math.sqrt(2))) / 2 for x in smooth]
    so_far = " so far" if len(counted_ranks) < result.n_splits else ""
    label = f"<b>PBO{so_far} = {above_curve if pbo is None else pbo:.2f}</b>"
    traces = [
        steps(logit(seen), shares, style.RESULT, 3, "The winners") | {"zorder": 1},
        steps(logit(every_rank), every_rank / n_variants, faint(style.GREY, 0.8), 1.5, "No skill"),
        line(smooth, normal, style.GREY, width=1.5, dash="dash", name="Standard normal", hoverinfo="skip"),
        line([0, 0], [1 - above_curve, 1], style.CONTRAST, width=7, hoverinfo="skip", zorder=2),
        # No curve rises above 1, so none can strike through these labels.
        style.words([0], [1.07], [label], textfont={"color": style.CONTRAST, "size": 16}),
        style.words([reach], [1.06], ["Worse half"], "middle left", textfont={"color": style.CONTRAST}),
    ]
    if n_splits is not None:
        newest = counted_ranks[-1:]
        mark = dots(logit(newest), shares[seen.searchsorted(newest)], style.RESULT, size=15, hoverinfo="skip")
        traces.append(mark | {"name": f"This split: rank {newest[0]:,g}", "zorder": 3})
    across = axis("The winner's logit rank λ, out of sample", range=[-reach, reach], showgrid=False)
    down = share_axis("Share of splits at or below λ", range=[-0.02, 1.14], tickvals=[0, 0.25, 0.5, 0.75, 1])
    if n_splits is not None:  # Someone who is learning the count thinks in ranks.
        marked = np.unique(np.round([1, n_variants / 4, n_variants * 3 / 4 + 1, n_variants]).clip(1, n_variants))
        across |= {"tickvals": [0, *logit(marked).tolist()], "ticktext": ["middle", *(f"{rank:,g}" for rank in marked)]}
        across["title"]["text"] = "The winner's rank out of sample (logit scale)"
        down["title"]["text"] = "Splits with this rank or better"
    worse_half = style.shade(faint(style.CONTRAST, 0.09), x0=0, x1=reach, y0=0, y1=1)
    note = ""
    if so_far:
        note = f"Counted: {len(counted_ranks):,} of {counted(result.n_splits, 'split')}."
    elif result.n_splits < result.total_splits:
        note = f"A random sample of {result.n_splits:,} splits."
    return drawing(traces, x=across, y=down, height=height, note=note, shapes=[worse_half])


@picture
def ranks(result: CSCVResult, *, height: int = 340) -> Drawing:
    """Draw how often the in-sample winner lands at each rank out of sample.

    Parameters
    ----------
    result : CSCVResult
        From `cscv`.
    height : int
        In pixels.

    Returns
    -------
    plotly.graph_objects.Figure
        A histogram, with the level that a winner without skill would reach.

    Examples
    --------
    >>> import cv_engine as cv
    >>> result = cv.cscv(cv.simulate_strategies(500, 10, rng=0), 8)
    >>> len(cv.plot.ranks(result).data[0].x)
    10
    """
    n_variants = result.n_strategies
    ranks_in_a_bar = math.ceil(n_variants / _MOST_BARS)
    edges = np.unique([*range(0, n_variants, ranks_in_a_bar), n_variants]) + 0.5
    # A tie's mean rank may fall on an edge, and then counts half on each side.
    counts, _ = np.histogram([np.floor(result.ranks), np.ceil(result.ranks)], edges)
    without_skill = np.diff(edges) / n_variants
    level = np.append(without_skill, without_skill[-1])
    traces = [
        style.histogram(edges, counts / (2 * result.n_splits), style.RESULT, name="The winners"),
        line(edges, level, style.GREY, dash="dash", shape="hv", name="No skill", hoverinfo="skip"),
    ]
    across = axis("The winner's rank out of sample (1 = best)", showgrid=False)
    if n_variants <= 10:
        across["dtick"] = 1
    return drawing(traces, x=across, y=axis("Share of splits", tickformat=".1~%"), height=height)


@picture
def in_against_out(result: CSCVResult, *, height: int = 340) -> Drawing:
    """Draw each split's winner: its Sharpe in sample against its Sharpe out of sample.

    Parameters
    ----------
    result : CSCVResult
        From `cscv`.
    height : int
        In pixels.

    Returns
    -------
    plotly.graph_objects.Figure
        One dot for each split, or for a sample of 800 of them.

    Examples
    --------
    >>> import cv_engine as cv
    >>> result = cv.cscv(cv.simulate_strategies(500, 10, rng=0), 8)
    >>> len(cv.plot.in_against_out(result).data[0].x)
    70
    """
    shown = counting_order(result)[:_MOST_DOTS]
    inside, outside = result.in_sample_sharpe[shown], result.out_of_sample_sharpe[shown]
    ends = [inside.min(), inside.max()]
    tip = "%{x:.2f} in sample, %{y:.2f} out of sample<extra></extra>"
    traces = [
        dots(inside, outside, faint(style.RESULT, 0.55), size=6, name="One split's winner", hovertemplate=tip),
        line(ends, ends, style.GREY, dash="dash", name="As good as in sample", hoverinfo="skip"),
    ]
    note = f"A sample of {len(shown):,} of the {result.n_splits:,} splits." if len(shown) < result.n_splits else ""
    across, down = f"In-sample {style.SHARPE_AXIS}", "Out-of-sample Sharpe ratio"
    return drawing(traces, x=across, y=down, height=height, note=note, shapes=[rule(y=0)])


@picture
def winners(result: CSCVResult, *, height: int = 340) -> Drawing:
    """Draw the variants that win most often in sample.

    Parameters
    ----------
    result : CSCVResult
        From `cscv`.
    height : int
        In pixels.

    Returns
    -------
    plotly.graph_objects.Figure
        One bar for each of the twelve most frequent winners.

    Examples
    --------
    >>> import cv_engine as cv
    >>> result = cv.cscv(cv.simulate_strategies(500, 10, rng=0), 8)
    >>> round(float(sum(cv.plot.winners(result).data[0].x)), 6)
    1.0
    """
    shares = result.win_share
    ever_win = shares[shares > 0]
    most = ever_win.nlargest(_MOST_WINNERS)
    tips = [f"{plain(name, 80)}: {share:.1%}" for name, share in most.items()]
    bars = style.spans(np.arange(len(most)), np.zeros(len(most)), most.to_numpy(), style.RESULT, **style.hover(tips))
    names = style.row_axis(style.distinct(most.index), automargin=True)
    note = f"The top {len(most)} of {len(ever_win):,} variants that ever win." if len(most) < len(ever_win) else ""
    narrow = {"yaxis.ticktext": style.distinct(most.index, 20)}
    return drawing([bars], x=share_axis("Share of splits won"), y=names, height=height, note=note, narrow=narrow)


@picture
def dominance(found: Dominance, *, height: int = 340) -> Drawing:
    """Draw the out-of-sample Sharpes of the in-sample winners beside those of a random pick.

    Parameters
    ----------
    found : Dominance
        From `cv_engine.dominance`.
    height : int
        In pixels.

    Returns
    -------
    plotly.graph_objects.Figure
        Two CDFs. The one further to the right is the better.

    Examples
    --------
    >>> import cv_engine as cv
    >>> found = cv.dominance(cv.cscv(cv.simulate_strategies(500, 10, rng=0), 8))
    >>> [trace.name for trace in cv.plot.dominance(found).data]
    ['The in-sample winner', 'A random pick']
    """
    curves = found.curves()
    traces = [
        line(curves.index, curves["winner"], style.RESULT, width=3, name="The in-sample winner"),
        line(curves.index, curves["random_pick"], style.GREY, dash="dash", name="A random pick"),
    ]
    across = axis(f"Out-of-sample {style.SHARPE_AXIS}", hoverformat=".2f")
    return drawing(traces, x=across, y=share_axis("Share at or below"), height=height)


@picture
def split_blocks(result: CSCVResult, split: int, *, height: int = 115) -> Drawing:
    """Draw which blocks one CSCV split picks the winner on, and which it judges the winner on.

    Parameters
    ----------
    result : CSCVResult
        From `cscv`.
    split : int
        The split's number, from 0.
    height : int
        In pixels.

    Returns
    -------
    plotly.graph_objects.Figure

    Examples
    --------
    >>> import cv_engine as cv
    >>> result = cv.cscv(cv.simulate_strategies(500, 10, rng=0), 8)
    >>> cv.plot.split_blocks(result, 0).data[0].x.tolist()
    [0, 1, 2, 3]
    """
    traces = _halves(result, split)
    across = axis("Block", dtick=math.ceil(result.n_blocks / 16), tickangle=0, range=[-0.5, result.n_blocks - 0.5])
    across["showgrid"] = False
    return drawing(traces, x=across, y=axis(visible=False), height=height, margin={"l": 14})


@picture
def split_outcome(result: CSCVResult, split: int, *, with_blocks: bool = False, height: int = 280) -> Drawing:
    """Draw every variant in one CSCV split, as a line from its score in sample to its score out of sample.

    Parameters
    ----------
    result : CSCVResult
        From `cscv`.
    split : int
        The split's number, from 0.
    with_blocks : bool
        Whether to draw the split's blocks above, as `split_blocks` does.
    height : int
        In pixels.

    Returns
    -------
    plotly.graph_objects.Figure
        The winner stands out, with the rank at which it lands. The worse half of the ranks is shaded.

    Examples
    --------
    >>> import cv_engine as cv
    >>> result = cv.cscv(cv.simulate_strategies(500, 10, rng=0), 8)
    >>> cv.plot.split_outcome(result, 0).layout.xaxis.ticktext
    ('In sample', 'Out of sample')
    """
    both = result.split_scores(style.one_from("split", split, result.n_splits)).to_numpy()
    finite = both[np.isfinite(both)]
    both = both.clip(finite.min(initial=0), finite.max(initial=0))  # With no loss at all, a Sortino is infinite.
    others = both[np.argsort(both[:, 1])[spaced(len(both), _MOST_VARIANTS)]]
    winner = int(result.winners[split])
    sides = style.joined([[0, 1]] * len(others))
    name = f"Winner: {style.distinct(result.names, 24)[winner]}"
    landing = f"<b>  rank {result.ranks[split]:,g}<br>  of {result.n_strategies:,}</b>"
    traces = [
        line(sides, style.joined(list(others)), faint(style.GREY, 0.55), width=1, hoverinfo="skip"),
        line([0, 1], both[winner], style.RESULT, width=4, name=name, hovertemplate="%{y:.3~f}<extra></extra>")
        | {"mode": "lines+markers", "marker": {"size": 11}},
        style.words([1.03], [both[winner, 1]], [landing], "middle right", textfont={"color": style.RESULT}),
    ]
    lowest, middle = np.quantile(both[:, 1], [0, 0.5]).tolist()
    worse_half = style.shade(faint(style.CONTRAST, 0.3), x0=0.97, x1=1.03, y0=lowest, y1=middle)
    across = axis(tickvals=[0, 1], ticktext=["In sample", "Out of sample"], range=[-0.08, 1.05])
    note = "Each line is a variant. Pink marks the worse half."
    if len(others) < len(both):
        note += f" {len(others)} of {len(both):,} variants are drawn."
    down, strip = _SCORE_AXES[result.metric].copy(), {}
    if with_blocks:
        down["domain"] = [0, 0.84]
        traces += [trace | {"xaxis": "x2", "yaxis": "y2"} for trace in _halves(result, split)]
        strip["xaxis2"] = axis(anchor="y2", visible=False, range=[-0.5, result.n_blocks - 0.5])
        strip["yaxis2"] = style.row_axis(["Blocks"], anchor="x2", domain=[0.89, 0.99], range=[0, 1], tickvals=[0.5])
    return drawing(traces, x=across, y=down, height=height, note=note, margin={"r": 76}, shapes=[worse_half], **strip)


@picture
def degradation(differences: Floats, *, height: int = 340) -> Drawing:
    """Draw how far one strategy's Sharpe differs between the two halves of each split.

    Parameters
    ----------
    differences : ndarray
        From `cv_engine.degradation`.
    height : int
        In pixels.

    Returns
    -------
    plotly.graph_objects.Figure
        A histogram. It is always symmetric, so only its width says anything.

    Examples
    --------
    >>> import cv_engine as cv
    >>> differences = cv.degradation(cv.simulate_strategies(500, 1, rng=0), 8)
    >>> round(float(sum(cv.plot.degradation(differences).data[0].y)), 6)
    1.0
    """
    counts, edges = np.histogram(differences, 31)
    bars = style.histogram(edges, counts / len(differences), style.RESULT)
    across = axis("Sharpe in sample minus out of sample<br>(annualised)", showgrid=False)
    return drawing([bars], x=across, y=share_axis("Share of splits"), height=height, margin={"b": 66})


def _halves(result: CSCVResult, split: int) -> list[Trace]:
    """A bar for each block, in the colour of its half."""
    in_sample = result.in_sample[style.one_from("split", split, result.n_splits)]
    halves = ("In sample", in_sample, style.TRAIN, 0.7), ("Out of sample", ~in_sample, style.TEST, 1)
    traces = []
    for name, members, colour, tall in halves:
        at = np.flatnonzero(members)
        tip = f"Block %{{x}}: {name.lower()}<extra></extra>"
        traces.append(style.columns(at, np.full(len(at), tall), colour, width=0.92, name=name, hovertemplate=tip))
    return traces
