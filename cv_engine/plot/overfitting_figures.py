"""What CSCV found, and the deflated Sharpe."""

import numpy as np

from cv_engine import CSCVResult
from cv_engine._core.checks import Floats
from cv_engine.overfitting.comparisons import Dominance
from cv_engine.plot import style
from cv_engine.plot.style import Figure, Trace, axis, dots, figure, line, plain, rule
from cv_engine.plot.thinning import spaced
from cv_engine.sharpe import NORMAL, Deflation

_SHARE = {"tickformat": ".0%"}


def logit_cdf(result: CSCVResult, *, height: int = 340) -> Figure:
    """PBO is the height above the curve at 0; a step exactly there counts half."""
    m, pbo = result.n_strategies, result.pbo
    values, counts = np.unique(result.logits, return_counts=True)
    reach = max(3.0, float(np.log(m)) + 0.4)
    ranks, smooth = spaced(m, 400) + 1, np.linspace(-reach, reach, 61)
    kept = spaced(len(values), 1000)

    def steps(at: Floats, heights: Floats, colour: str, name: str, width: float) -> Trace:
        return line([-reach, *at, reach], [0, *heights, 1], colour, shape="hv", name=name, width=width)

    traces = [
        steps(np.log(ranks / (m + 1 - ranks)), ranks / m, "rgba(138,144,153,0.55)", "No skill (logistic)", 1.5),
        line(smooth, [NORMAL.cdf(x) for x in smooth], style.GREY, dash="dash", name="Standard normal"),
        steps(values[kept], np.cumsum(counts)[kept] / result.n_splits, style.RESULT, "The winners", 3),
        line([0, 0], [1 - pbo, 1], style.CONTRAST, width=6, hoverinfo="skip"),
    ]
    note = {"x": 0, "y": min(1 - pbo / 2, 0.96), "text": f"<b>PBO = {pbo:.2f}</b>", "xanchor": "right", "xshift": -8}
    note |= {"showarrow": False, "font": {"color": style.CONTRAST, "size": 15}}
    across = axis("Logit rank λ out of sample (← better, worse →)", range=[-reach, reach], hoverformat=".2f")
    down = axis("Share of splits at or below λ", range=[-0.02, 1.02], **_SHARE)
    return figure(traces, x=across, y=down, height=height, annotations=[note], shapes=[rule(x=0)])


def rank_histogram(result: CSCVResult) -> Figure:
    """Each bar holds the same number of whole ranks, but perhaps the last."""
    m = result.n_strategies
    edges = np.unique([*range(0, m, -(-m // 50)), m]) + 0.5
    # A tie's mean rank may fall on an edge, and then counts half on each side.
    counts, _ = np.histogram([np.floor(result.ranks), np.ceil(result.ranks)], edges)
    bars = _columns(edges, counts / (2 * result.n_splits), name="The winners")
    even = line(
        edges, np.diff(edges)[[*range(len(edges) - 1), -1]] / m, style.GREY, dash="dash", shape="hv", name="No skill"
    )
    return figure([bars, even], x="The winner's rank out of sample (1 = best)", y=axis("Share of splits", **_SHARE))


def in_against_out(result: CSCVResult) -> Figure:
    shown = np.random.default_rng(0).permutation(result.n_splits)[:1500]
    inside, outside = result.in_sample_sharpe[shown], result.out_of_sample_sharpe[shown]
    ends = [inside.min(), inside.max()]
    traces = [
        dots(inside, outside, style.RESULT, size=5, opacity=0.5, name="One split's winner"),
        line(ends, ends, style.GREY, dash="dash", name="As good as in sample"),
    ]
    return figure(traces, x=f"In-sample {style.SHARPE_AXIS}", y="Out of sample", shapes=[rule(y=0)])


def who_wins(result: CSCVResult) -> Figure:
    shares = result.win_share.nlargest(12)
    shares, marker = shares[shares > 0], {"color": style.RESULT}
    bars = {"type": "bar", "orientation": "h", "x": shares.to_numpy(), "marker": marker, "hoverinfo": "x"}
    names = axis("", tickvals=list(range(len(shares))), ticktext=list(map(plain, shares.index)), autorange="reversed")
    return figure([bars], x=axis("Share of splits won in sample", **_SHARE), y=names)


def dominance(found: Dominance) -> Figure:
    curves = found.curves()
    traces = [
        line(curves.index, curves["winner"], style.RESULT, width=3, name="The in-sample winner"),
        line(curves.index, curves["random_pick"], style.GREY, dash="dash", name="A random pick"),
    ]
    return figure(traces, x=f"Out-of-sample {style.SHARPE_AXIS}", y=axis("Share at or below", **_SHARE))


def deflation(found: Deflation) -> Figure:
    trials = np.geomspace(1, max(1000, 10 * found.n_trials), 60)
    effective = found.effective_trials
    traces = [
        line(trials, [found.at(n) for n in trials], style.RESULT, width=3),
        dots([found.n_trials], [found.dsr], style.RESULT, size=14, name=f"Trials: {found.n_trials:,.0f}"),
        dots(
            [effective],
            [found.at(effective)],
            style.CONTRAST,
            size=13,
            symbol="diamond",
            name=f"Effective: {effective:,.1f}",
        ),
    ]
    across = axis("Number of trials (log scale)", type="log", dtick=1, hoverformat=",.0f")
    down = axis("Deflated Sharpe (a probability)", range=[-0.04, 1.06], hoverformat=".3f")
    return figure(traces, x=across, y=down, shapes=[rule(y=0.95, text="0.95", at_end=True)])


def split_blocks(result: CSCVResult, split: int) -> Figure:
    inside = result.in_sample[split]
    traces = [
        {"type": "bar", "x": at, "y": np.full(len(at), tall), "width": 0.92, "marker": {"color": colour}, "name": name}
        | {"hovertemplate": "block %{x}"}
        for name, at, colour, tall in (
            ("In sample", np.flatnonzero(inside), style.TRAIN, 0.6),
            ("Out of sample", np.flatnonzero(~inside), style.TEST, 1),
        )
    ]
    return figure(traces, x=axis("Block", tickformat="d"), y=axis("", visible=False), height=125, barmode="overlay")


def split_outcome(result: CSCVResult, split: int) -> Figure:
    """Each strategy as a line from its in-sample Sharpe to its out-of-sample one."""
    both = result.split_sharpes(split).to_numpy()
    others = both[np.argsort(both[:, 1])[spaced(len(both), 200)]]
    winner = int(result.winners[split])
    y = np.column_stack([others, np.full(len(others), np.nan)]).ravel()
    traces = [
        line(np.tile([0, 1, np.nan], len(others)), y, "rgba(138,144,153,0.5)", width=1, name="Others"),
        line([0, 1], both[winner], style.RESULT, width=4, name=f"Winner: {plain(result.names[winner])}"),
    ]
    across = axis("", tickvals=[0, 1], ticktext=["In sample", "Out of sample"], range=[-0.15, 1.15], zeroline=False)
    return figure(traces, x=across, y=style.SHARPE_AXIS, height=280)


def degradation(differences: Floats) -> Figure:
    counts, edges = np.histogram(differences, 31)
    across = f"In-sample minus out-of-sample {style.SHARPE_AXIS}"
    return figure([_columns(edges, counts / len(differences))], x=across, y=axis("Share of splits", **_SHARE))


def _columns(edges: Floats, heights: Floats, **more: str) -> Trace:
    shape = {"x": (edges[1:] + edges[:-1]) / 2, "y": heights, "width": 0.92 * np.diff(edges)}
    return {"type": "bar", "marker": {"color": style.RESULT}, **shape, **more}
