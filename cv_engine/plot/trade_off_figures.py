"""More blocks or longer blocks, for CSCV; more paths or more training, for CPCV."""

import math

import numpy as np
import pandas as pd

from cv_engine._core.checks import one_of, real_number, whole_number
from cv_engine._core.errors import InputError
from cv_engine._core.wording import counted, percent_text, time_text
from cv_engine.plot import style
from cv_engine.plot.curve_figures import growth_axis, growth_curve
from cv_engine.plot.style import Drawing, Trace, axis, dots, drawing, faint, hover, line, picture, rule, share_axis
from cv_engine.trade_offs import BLOCK_GUIDES

MAP_QUANTITIES = {
    "training_share": "Share of rows trained on",
    "lost_share": "Share of rows purged or embargoed",
    "paths": "Paths",
    "fits": "Model fits",
}
"""What `group_map` can show: a column of `group_choices`, and its label."""

_TRADING_DAYS = 252
_RULER_PIXELS, _DATES_PIXELS, _BLOCK_MARGINS = 20, 30, 52
_LABEL_PIXELS, _FORCE_MARGINS = 17, 112
"""The height of a mark's label, and of all that is not the scale from 0 to 100 %."""
_LABELS_APART = 0.48
"""From this share of the axis on, two labels fit on one line, even on a phone."""
_FEW_BARS = 9
"""Up to this many bars each have room for their number."""


@picture
def blocks(
    periods: pd.Index,
    n_blocks: int,
    *,
    periods_per_year: float,
    returns: "pd.Series[float] | None" = None,
    height: int = 240,
) -> Drawing:
    """Draw a history cut into CSCV's blocks, and one block's length against the usual guides.

    Parameters
    ----------
    periods : pandas.Index
        The history's dates or row numbers.
    n_blocks : int
        How many blocks to cut.
    periods_per_year : float
        To give a block's length in years, and to scale the guides of 60, 120 and 250 trading days.
    returns : pandas.Series, optional
        Returns on `periods`, drawn compounded over the blocks.
    height : int
        In pixels.

    Returns
    -------
    plotly.graph_objects.Figure

    Examples
    --------
    >>> import pandas as pd
    >>> import cv_engine as cv
    >>> figure = cv.plot.blocks(pd.RangeIndex(1260), 10, periods_per_year=252)
    >>> figure.layout.annotations[-1].text
    '10 blocks of 126 periods (6.0 months) each.'
    """
    periods = pd.Index(periods)
    length, left_out = divmod(len(periods), whole_number("n_blocks", n_blocks, 1))
    if not length:
        raise InputError(f"{len(periods):,} periods cannot fill {n_blocks:,} blocks. Use fewer blocks.")
    years = length / real_number("periods_per_year", periods_per_year, above=0)
    times, edges = style.clock(periods), np.arange(n_blocks + 1) * length
    firsts, lasts = periods[edges[:-1]], periods[edges[1:] - 1]
    tips = [
        f"Block {number}: {style.plain(time_text(first))} to {style.plain(time_text(last))}"
        for number, (first, last) in enumerate(zip(firsts, lasts, strict=True))
    ]
    colours = [faint(style.GREY, 0.14 if number % 2 else 0.34) for number in range(n_blocks)]
    cut = style.spans(np.zeros(n_blocks), times[edges[:-1]], times[edges[1:]], colours, width=1, **hover(tips))
    traces = [cut, *_ruler(years)]
    guides = {name: days / _TRADING_DAYS for name, days in BLOCK_GUIDES.items()}
    months = [f"{round(12 * years)} months" for years in guides.values()]
    labels = [f"{length}: {name}" for length, name in zip(months, guides, strict=True)]
    scale = axis(anchor="y2", range=[0, _ruler_length()], tickvals=list(guides.values()), ticktext=labels)
    scale |= {"showgrid": False, "ticks": "outside", "tickcolor": style.GREY, "tickfont": {"size": 12}, "tickangle": 0}
    ruler_share, dates_share = (pixels / (height - _BLOCK_MARGINS) for pixels in (_RULER_PIXELS, _DATES_PIXELS))
    history = [min(ruler_share + dates_share, 0.9), 1]
    layout: Trace = {
        "xaxis2": scale,
        "yaxis2": axis(anchor="x2", domain=[0, min(ruler_share, 0.4)], range=[-0.5, 0.5], visible=False),
        "narrow": {"xaxis2.ticktext": months},
    }
    if returns is not None:
        traces.append(growth_curve(returns, style.RESULT, yaxis="y3", hoverinfo="skip"))
        layout["yaxis3"] = growth_axis(traces[-1:]) | {"overlaying": "y", "visible": False}
    duration = f"{years:.1f} years" if years >= 1 else f"{12 * years:.1f} months"
    note = f"{counted(n_blocks, 'block')} of {counted(length, 'period')} ({duration}) each."
    if left_out:
        note += f" Left out at the end: {left_out:,}."
    across = style.time_axis(periods, range=[times[0], times[-1]]) | {"title": {"text": ""}}
    down = axis(domain=history, range=[-0.5, 0.5], visible=False)
    return drawing(traces, x=across, y=down, height=height, note=note, margin={"l": 14, "t": 4, "b": 30}, **layout)


def _ruler_length() -> float:
    """In years: a little more than the longest guide."""
    return 1.3 * max(BLOCK_GUIDES.values()) / _TRADING_DAYS


def _ruler(block_years: float) -> list[Trace]:
    """One block as a bar, for the scale that has the guides."""
    on_ruler: Trace = {"xaxis": "x2", "yaxis": "y2", "hoverinfo": "skip"}
    colour = style.RESULT if block_years >= BLOCK_GUIDES["reasonable"] / _TRADING_DAYS else style.CONTRAST
    caption = " One block, " + ("longer than this ruler" if block_years > _ruler_length() else "on a ruler of months")
    bar = style.spans([0, 0], [0, 0], [_ruler_length(), block_years], [faint(style.GREY, 0.14), faint(colour, 0.5)])
    return [bar | {"width": 1} | on_ruler, style.words([0], [0], [caption], "middle right", **on_ruler)]


@picture
def block_forces(
    table: pd.DataFrame, *, current: int | None = None, recommended: int | None = None, height: int = 300
) -> Drawing:
    """Draw the two risks in choosing the number of blocks S.

    Few blocks miss an edge that lasts. Short blocks take a passing edge for a lasting one.

    Parameters
    ----------
    table : pandas.DataFrame
        Indexed by S, with the shares `found` and `fooled`.
    current, recommended : int, optional
        Values of S to mark.
    height : int
        In pixels.

    Returns
    -------
    plotly.graph_objects.Figure

    Examples
    --------
    >>> import pandas as pd
    >>> import cv_engine as cv
    >>> table = pd.DataFrame({"found": [0.66, 0.85, 0.88], "fooled": [0.07, 0.19, 0.33]}, index=[4, 8, 16])
    >>> [trace.name for trace in cv.plot.block_forces(table).data]
    ['Finds a lasting edge', 'Fooled by a passing edge']
    """
    forces = (
        ("found", "Finds a lasting edge", style.RESULT, "circle"),
        ("fooled", "Fooled by a passing edge", style.CONTRAST, "square"),
    )
    traces = []
    for column, name, colour, symbol in forces:
        tip = f"S = %{{x}}<br>{name}: %{{y:.0%}}<extra></extra>"
        force = line(table.index, table[column], colour, width=3, name=name, hovertemplate=tip)
        points = {"mode": "lines+markers", "marker": {"size": 8, "symbol": symbol}}
        traces.append(force | points | style.click(S=table.index))
    marked = [("Yours", current, "solid"), ("Recommended", recommended, "dot")]
    if current == recommended:
        marked = [("Yours, as recommended", current, "solid")]
    known = [*table.index, *(blocks for blocks in (current, recommended) if blocks)]
    top, line_height = 1.04, _LABEL_PIXELS / max(height - _FORCE_MARGINS, 4 * _LABEL_PIXELS)
    taken: list[float] = []
    for name, n_blocks, dash in marked:
        if n_blocks is not None:
            along = math.log(n_blocks / min(known)) / (math.log(max(known) / min(known)) or 1)
            if taken and abs(along - taken[0]) >= _LABELS_APART:
                top -= line_height
            taken.append(along)
            side = "middle right" if along < 0.25 else "middle left" if along > 0.75 else "middle center"
            traces.append(line([n_blocks] * 2, [0, 1.02], style.GREY, width=1.5, dash=dash, hoverinfo="skip"))
            traces.append(style.words([n_blocks], [top + line_height / 2], [f"{name}: {n_blocks}"], side))
            top += line_height
    down = share_axis("Chance", range=[-0.03, top], tickvals=[0, 0.25, 0.5, 0.75, 1])
    return drawing(traces, x=_blocks_axis(known), y=down, height=height)


@picture
def pbo_by_blocks(sweep: pd.DataFrame, *, height: int = 300) -> Drawing:
    """Draw PBO for each number of blocks, over the range that variants without skill would give.

    Parameters
    ----------
    sweep : pandas.DataFrame
        From `block_sweep`.
    height : int
        In pixels.

    Returns
    -------
    plotly.graph_objects.Figure

    Examples
    --------
    >>> import cv_engine as cv
    >>> sweep = cv.block_sweep(cv.simulate_strategies(500, 10, rng=0), [4, 6, 8])
    >>> cv.plot.pbo_by_blocks(sweep).data[1].x.tolist()
    [4, 6, 8]
    """
    tested = sweep.dropna(subset="no_skill_low")
    tips = [
        f"S = {n_blocks}<br>PBO {pbo:.2f}" + ("" if np.isnan(p_value) else f"<br>p = {p_value:.3f}")
        for n_blocks, pbo, p_value in zip(sweep.index, sweep["pbo"], sweep["p_value"], strict=True)
    ]
    low, high = tested["no_skill_low"], tested["no_skill_high"]
    traces = [
        style.band(tested.index, low, high, faint(style.GREY), name="No skill, 5–95 %"),
        line(sweep.index, sweep["pbo"], style.RESULT, name="PBO", **hover(tips)) | {"mode": "lines+markers"},
    ]
    down = axis("PBO", range=[-0.03, 1.03])
    return drawing(traces, x=_blocks_axis(list(sweep.index)), y=down, height=height, shapes=[rule(y=0.5)])


def _blocks_axis(counts: list[int]) -> Trace:
    span = [math.log10(min(counts) / 1.08), math.log10(max(counts) * 1.08)]
    ticks = sorted(set(counts)) if max(counts) <= 16 else [2, 4, 6, 8, 12, 16, 24, 32, 48, 64]
    return axis("Blocks S (more, and so shorter →)", type="log", range=span, tickvals=ticks, showgrid=False)


@picture
def group_forces(choices: pd.DataFrame, *, n_groups: int, n_test_groups: int, height: int = 320) -> Drawing:
    """Draw what testing more of the N groups gains in paths, and costs in training rows.

    Parameters
    ----------
    choices : pandas.DataFrame
        From `trade_offs.group_choices`.
    n_groups, n_test_groups : int
        N, and the k to mark.
    height : int
        In pixels.

    Returns
    -------
    plotly.graph_objects.Figure
        Two rows of bars over k. A k that leaves some split with nothing to train on is grey.

    Examples
    --------
    >>> import cv_engine as cv
    >>> choices = cv.trade_offs.group_choices(2000, horizon=5, lookback=60)
    >>> cv.plot.group_forces(choices, n_groups=6, n_test_groups=2).data[0].y.tolist()
    [1, 5, 10, 10, 5]
    """
    own = _with_groups(choices, n_groups)
    tested, possible = own["k"].to_numpy(), own["possible"].to_numpy()
    paths, shares = own["paths"].to_numpy(), own["training_share"].to_numpy()
    chosen = tested == n_test_groups

    def bars(heights: np.ndarray, labels: list[str], colour: str, name: str, **more: str) -> Trace:
        colours = np.where(possible, np.where(chosen, colour, faint(colour, 0.4)), faint(style.GREY, 0.3))
        written = np.where(chosen | (len(own) <= _FEW_BARS), labels, "")
        text = {"text": written.tolist(), "textposition": "outside", "constraintext": "none", "cliponaxis": False}
        tips = hover([f"k = {k}<br>{name}: {label}" for k, label in zip(tested, labels, strict=True)])
        return style.columns(tested, heights, colours.tolist(), **text, **tips, **style.click(k=tested), **more)

    traces = [
        bars(paths, [f"{count:,}" for count in paths], style.RESULT, "Paths", yaxis="y2"),
        bars(shares, [percent_text(share) for share in shares], style.CONTRAST, "Rows trained on"),
    ]
    across = axis(f"Test groups k, of N = {n_groups}", dtick=math.ceil(len(own) / 12), tick0=1, tickangle=0)
    across["showgrid"] = False
    above = axis("Paths", domain=[0.55, 1], range=[0, 1.25 * float(paths.max())], nticks=4, tickformat="~s")
    if paths.max() < 5:
        above["dtick"] = 1
    below = share_axis("Trained on", domain=[0, 0.45], range=[0, 1.15], dtick=0.5)
    note = "" if possible.all() else "Grey: some split has nothing left to train on."
    return drawing(traces, x=across, y=below, height=height, note=note, yaxis2=above)


@picture
def group_map(
    choices: pd.DataFrame,
    quantity: str = "training_share",
    *,
    current: tuple[int, int] | None = None,
    recommended: tuple[int, int] | None = None,
    height: int = 360,
) -> Drawing:
    """Draw one quantity for every choice of N and k.

    Parameters
    ----------
    choices : pandas.DataFrame
        From `trade_offs.group_choices`.
    quantity : {"training_share", "lost_share", "paths", "fits"}
        What the colour shows.
    current, recommended : (int, int), optional
        Choices of (N, k) to mark.
    height : int
        In pixels.

    Returns
    -------
    plotly.graph_objects.Figure
        A choice that leaves some split with nothing to train on is blank.

    Examples
    --------
    >>> import cv_engine as cv
    >>> choices = cv.trade_offs.group_choices(2000, horizon=5, lookback=60)
    >>> cv.plot.group_map(choices, "paths", current=(6, 2)).data[-1].name
    'Yours: N = 6, k = 2'
    """
    one_of("quantity", quantity, list(MAP_QUANTITIES))
    groups, tested = choices["N"].to_numpy(), choices["k"].to_numpy()
    all_groups, all_tested = np.meshgrid(np.arange(2, groups.max() + 1), np.arange(1, tested.max() + 1))
    values = np.full(all_groups.shape, np.nan)
    values[tested - 1, groups - 2] = np.where(choices["possible"], choices[quantity], np.nan)
    is_share = quantity.endswith("share")
    write = "{:.1%}" if is_share else "{:,.0f}"
    powers = {"tickvals": list(range(7)), "ticktext": ["1", "10", "100", "1k", "10k", "100k", "1M"]}
    cells = {
        "type": "heatmap",
        "x": all_groups[0].tolist(),
        "y": all_tested[:, 0].tolist(),
        "z": (values if is_share else np.log10(values)).astype(np.float32),
        "text": [["" if math.isnan(value) else write.format(value) for value in row] for row in values.tolist()],
        "hovertemplate": f"N = %{{x}}, k = %{{y}}<br>{MAP_QUANTITIES[quantity]}: %{{text}}<extra></extra>",
        "hoverongaps": False,
        "xgap": 1,
        "ygap": 1,
        "colorscale": style.GREENS,
        "colorbar": style.colour_bar(MAP_QUANTITIES[quantity]) | ({"tickformat": ".0%"} if is_share else powers),
    }
    traces = [cells | style.click(N=all_groups, k=all_tested)]
    for name, choice, colour, symbol, size in (
        ("Recommended", recommended, "white", "star", 16),
        ("Yours", current, style.CONTRAST, "circle", 10),
    ):
        if choice is not None:
            label = f"{name}: N = {choice[0]}, k = {choice[1]}"
            mark = dots(choice[:1], choice[1:], colour, size=size, symbol=symbol, name=label, hoverinfo="skip")
            mark["marker"]["line"] = {"color": style.DARK_INK, "width": 1}
            traces.append(mark | {"cliponaxis": False})
    across = axis("Groups N", showgrid=False, range=[1.5, int(groups.max()) + 0.5], tickformat="d")
    down = axis("Test groups k", showgrid=False, range=[0.5, int(tested.max()) + 0.5], tickformat="d")
    note = "" if choices["possible"].all() else "Gaps: some split has nothing left to train on."
    return drawing(traces, x=across, y=down, height=height, note=note, margin={"l": 48})


@picture
def fits_against_paths(choices: pd.DataFrame, *, n_groups: int, n_test_groups: int, height: int = 340) -> Drawing:
    """Draw how many models must be fitted for how many paths.

    Parameters
    ----------
    choices : pandas.DataFrame
        From `trade_offs.group_choices`.
    n_groups, n_test_groups : int
        The N and k to mark.
    height : int
        In pixels.

    Returns
    -------
    plotly.graph_objects.Figure
        One dot for each possible N and k, on log scales.

    Examples
    --------
    >>> import cv_engine as cv
    >>> choices = cv.trade_offs.group_choices(2000, horizon=5, lookback=60)
    >>> yours = cv.plot.fits_against_paths(choices, n_groups=6, n_test_groups=2).data[-1]
    >>> yours.x.tolist(), yours.y.tolist()
    ([5], [15])
    """
    groups, tested, paths, fits = (choices[name].to_numpy() for name in ("N", "k", "paths", "fits"))
    possible = choices["possible"].to_numpy()
    if not possible.any():
        raise InputError("Every N and k leaves some split with nothing to train on. Lower the horizon or the lookback.")
    tip = "N = %{customdata[0]}, k = %{customdata[1]}<br>Paths: %{x:,}<br>Model fits: %{y:,}<extra></extra>"
    same_groups = possible & (groups == n_groups)
    traces = [
        dots(paths[rows], fits[rows], colour, size=size, symbol=symbol, name=name, hovertemplate=tip)
        | style.click(N=groups[rows], k=tested[rows])
        for rows, colour, size, symbol, name in (
            (possible, style.GREY, 4, "circle", "Every N and k"),
            (same_groups, style.RESULT, 10, "circle", f"N = {n_groups}"),
            (same_groups & (tested == n_test_groups), style.CONTRAST, 14, "diamond", "Yours"),
        )
    ]
    across, down = (axis(f"{name} (log scale)", type="log", dtick=1) for name in ("Paths", "Model fits"))
    return drawing(traces, x=across, y=down, height=height)


def _with_groups(choices: pd.DataFrame, n_groups: int) -> pd.DataFrame:
    own = choices[choices["N"] == n_groups]
    if own.empty:
        raise InputError(f"choices has no rows for {n_groups} groups. Choose from 2 to {choices['N'].max()}.")
    return own
