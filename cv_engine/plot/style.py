"""Colours, axes and the one way a drawing is made. Every colour reads on a light and on a dark page.

A drawing is a Plotly figure in plain dicts. The pages send one to the browser many times a second while a slider is
dragged, and building Plotly's own objects would cost more than the analysis.

Two entries are for the page that shows a drawing. `layout.meta.narrow` holds the changes to make on a phone, as
dotted paths into the layout. A trace's `meta.sets` names the settings that a click on it changes, and the clicked
point's `customdata` holds their values.
"""

import functools
import html
import inspect
import re
import textwrap
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import takewhile
from typing import TYPE_CHECKING, Any, Protocol, cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from cv_engine._core.checks import Floats, Ints, whole_number
from cv_engine._core.dates import is_dated
from cv_engine._core.errors import InputError
from cv_engine._core.wording import shorten
from cv_engine.plot.dates import write_dates

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

Trace = dict[str, Any]
Drawing = dict[str, Any]
"""A Plotly figure in its plain form: `data` and `layout`."""

# These five mean a row's role, and nothing else.
TRAIN, TEST, PURGED, EMBARGOED, LEAKING = "#A8C8E0", "#0B76BC", "#EDBD1C", "#A06CD5", "#E04A12"
RESULT, CONTRAST, GREY = "#0A9C7A", "#D4589A", "#80868F"
GREENS = [[0, "#DDF3EB"], [0.5, "#3DB797"], [1, "#06604B"]]
DARK_INK = "#11171A"
"""For text on a coloured mark, which is the same mark in both themes."""
_PATH_COLOURS = (
    "#14A884", "#E88A1A", "#7C8BF5", "#9AB02B", "#B9805A", "#2BB7CF", "#F08A8A", "#5DBB57", "#C79BD8", "#C9A84C",
)  # fmt: skip

SHARPE_AXIS = "Sharpe ratio (annualised)"
CLEAR = "rgba(0,0,0,0)"
UNMEASURED: Trace = {"tickangle": 0, "ticklabeloverflow": "allow"}
"""For an axis whose labels are known to fit. Plotly would otherwise measure each of them in every frame."""
BY_ROW: Trace = {"hovermode": "y", "hoverdistance": -1}
"""For the layout of a figure with `row_tips`."""

_WORD = re.compile(r"[^\s_/]+[\s_/]*|[\s_/]+")
_CHARACTER_WIDTH = 7
_LINE_HEIGHT = 16
_NOTE_WIDTH, _NARROW_NOTE_WIDTH = 86, 54
"""Characters in a line of a note, in half of a page and on a phone."""


class Picture[**Arguments](Protocol):
    """A function that gives a Plotly figure. Its `drawing` gives the same in plain dicts, and imports no Plotly."""

    def __call__(self, *args: Arguments.args, **kwargs: Arguments.kwargs) -> "Figure": ...

    def drawing(self, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Drawing: ...


def picture[**Arguments](draw: Callable[Arguments, Drawing]) -> Picture[Arguments]:
    """Make a public figure from the function that draws it."""

    @functools.wraps(draw)
    def figure(*args: Arguments.args, **kwargs: Arguments.kwargs) -> "Figure":
        from plotly.graph_objects import Figure

        return Figure(draw(*args, **kwargs))

    shown_by_help = inspect.signature(draw).replace(return_annotation="plotly.graph_objects.Figure")
    vars(figure).update(drawing=draw, __signature__=shown_by_help)
    draw.__qualname__ += ".drawing"  # Where pickle finds it, to send it to another process.
    return cast(Picture[Arguments], figure)


def one_from(noun: str, number: int, count: int) -> int:
    """The number of the path, split or step to draw, checked against how many there are."""
    if whole_number(noun, number) >= count:
        raise InputError(f"There is no {noun} {number:,}. Choose one from 0 to {count - 1:,}.")
    return int(number)


def path_colour(path: int) -> str:
    """The colour of this path in every picture."""
    return _PATH_COLOURS[path % len(_PATH_COLOURS)]


def faint(colour: str, opacity: float = 0.2) -> str:
    """A `#RRGGBB` colour that lets the page show through."""
    red, green, blue = bytes.fromhex(colour[1:])
    return f"rgba({red},{green},{blue},{opacity})"


def drawing(
    traces: Sequence[Trace],
    *,
    x: str | Trace,
    y: str | Trace,
    height: int,
    note: str = "",
    margin: Trace | None = None,
    narrow: Trace | None = None,
    **layout: Any,
) -> Drawing:
    """Put traces on axes. An axis is a title, or `axis(...)`. A trace with a `name` is in the legend.

    `note` stands under the picture, and says what was widened, sampled or left out. Margins are fixed, so that
    the picture stands still during a drag.
    """
    across, down = (axis(given) if isinstance(given, str) else given for given in (x, y))
    data = [{"type": "scatter", "showlegend": "name" in trace, **trace} for trace in traces]
    has_legend = any(trace["showlegend"] for trace in data)
    for trace in data:
        if trace["showlegend"]:  # Groups wrap like words. Single entries would stand in columns as wide as the widest.
            trace["legendgroup"] = trace["name"]
    margins = {"l": 60, "r": 14, "t": 34 if has_legend else 12, "b": 48 if across["title"]["text"] else 28}
    margins |= margin or {}
    on_phone = dict(narrow or {})
    if note:
        annotations, bottom = layout.get("annotations", []), margins["b"]
        wide, slim = _lines(note, _NOTE_WIDTH), _lines(note, _NARROW_NOTE_WIDTH)
        layout["annotations"] = [*annotations, _note(wide, bottom, margins["r"])]
        margins["b"] = bottom + _LINE_HEIGHT * len(wide) + 2
        if slim != wide:
            on_phone["annotations"] = [*annotations, _note(slim, bottom, margins["r"])]
            on_phone["margin.b"] = bottom + _LINE_HEIGHT * len(slim) + 2
    defaults = {
        "height": height,
        "template": {"layout": {}},
        "paper_bgcolor": CLEAR,
        "plot_bgcolor": CLEAR,
        "margin": margins,
        "font": {"size": 13},
        "showlegend": has_legend,
        "legend": {"orientation": "h", "x": 0, "xref": "container", "y": 1, "yref": "container", "yanchor": "top"}
        | {"bgcolor": CLEAR, "traceorder": "grouped", "tracegroupgap": 0},
        "hovermode": "closest",
        "hoverlabel": {
            "bgcolor": "#27323A",
            "bordercolor": GREY,
            "font": {"color": "white", "size": 12},
            "align": "left",
        },
        "barmode": "overlay",
        "xaxis": across,
        "yaxis": down,
        "meta": {"narrow": {"legend.font.size": 12, **on_phone}},
    }
    layout = defaults | layout
    if across.get("type") == "date":
        write_dates(data, layout)
    return {"data": data, "layout": layout}


def _lines(note: str, width: int) -> list[str]:
    """The note on one line if it fits, and else each sentence on lines of its own."""
    if len(note) <= width:
        return [note]
    return [line for sentence in re.split(r"(?<=\.) ", note) for line in textwrap.wrap(sentence, width)]


def _note(lines: list[str], below: int, right: int) -> Trace:
    place = {"xref": "paper", "x": 1, "xanchor": "right", "xshift": right - 2, "align": "right"}
    place |= {"yref": "paper", "y": 0, "yanchor": "top", "yshift": 2 - below}
    return {"text": "<br>".join(lines), "showarrow": False, "font": {"size": 12}, "opacity": 0.8, **place}


def axis(title: str = "", **options: Any) -> Trace:
    """An axis with a faint grid and no zero line."""
    return {
        "title": {"text": title, "standoff": 8, "font": {"size": 13}},
        "ticklabelstandoff": 3,
        "gridcolor": faint(GREY, 0.18),
        "zeroline": False,
        **options,
    }


def share_axis(title: str, **options: Any) -> Trace:
    """An axis of shares from 0 to 1, written in percent."""
    return axis(title, tickformat=".0%", **options)


def row_axis(labels: Sequence[str], title: str = "", **options: Any) -> Trace:
    """An axis whose rows 0, 1, 2 … run from the top down, and carry these labels."""
    ticks = {"tickvals": list(range(len(labels))), "ticktext": list(labels)}
    return axis(title, **ticks | UNMEASURED | {"range": [len(labels) - 0.5, -0.5], "showgrid": False} | options)


def colour_bar(title: str) -> Trace:
    return {
        "thickness": 10,
        "outlinewidth": 0,
        "xpad": 2,
        "title": {"text": title, "side": "right", "font": {"size": 13}},
    }


def room_for(labels: Sequence[str]) -> int:
    """The margin, in pixels, that these tick labels need."""
    return 12 + _CHARACTER_WIDTH * max(len(part) for label in labels for part in label.split("<br>"))


def line(
    x: ArrayLike,
    y: ArrayLike,
    colour: str,
    *,
    width: float = 2,
    dash: str = "solid",
    shape: str = "linear",
    **more: Any,
) -> Trace:
    look = {"color": colour, "width": width, "dash": dash, "shape": shape}
    return {"x": array(x), "y": array(y), "mode": "lines", "line": look, **more}


def dots(
    x: ArrayLike, y: ArrayLike, colour: str | list[str], *, size: float = 9, symbol: str = "circle", **more: Any
) -> Trace:
    marker = {"color": colour, "size": size, "symbol": symbol, "line": {"width": 0}}
    return {"x": array(x), "y": array(y), "mode": "markers", "marker": marker, **more}


def words(x: ArrayLike, y: ArrayLike, text: Sequence[str], position: str = "middle center", **more: Any) -> Trace:
    """Text at points. It may run into the margins."""
    labels = {"mode": "text", "text": list(text), "textposition": position, "cliponaxis": False}
    return {"x": array(x), "y": array(y), **labels, "hoverinfo": "skip", **more}


def band(x: ArrayLike, low: ArrayLike, high: ArrayLike, colour: str, **more: Any) -> Trace:
    """The area between two curves."""
    outline = np.concatenate([x, np.flip(x)]), np.concatenate([low, np.flip(high)])
    return line(*outline, colour, width=0, fill="toself", fillcolor=colour, hoverinfo="skip", **more)


def boxes(left: ArrayLike, right: ArrayLike, low: ArrayLike, high: ArrayLike, colour: str, **more: Any) -> Trace:
    """Filled rectangles. The browser draws them as one shape, which is far quicker than a bar for each."""
    left, right, low, high = np.broadcast_arrays(left, right, low, high)
    gap = np.full(left.shape, np.nan)
    x = np.column_stack([left, right, right, left, gap]).ravel()
    y = np.column_stack([low, low, high, high, gap]).ravel().astype(np.float32)
    return {"x": x, "y": y, "mode": "none", "fill": "toself", "fillcolor": colour, "hoverinfo": "skip", **more}


def key(name: str, colour: str, symbol: str = "square", size: int = 12) -> Trace:
    """An entry in the legend, with nothing on the axes."""
    entry = dots([np.nan], [np.nan], colour, size=size, symbol=symbol, name=name, hoverinfo="skip")
    if symbol.startswith("line"):
        entry["marker"]["line"] = {"color": colour, "width": 2}
    return entry


def columns(x: ArrayLike, heights: ArrayLike, colour: str | list[str], **more: Any) -> Trace:
    """Upright bars."""
    return {"type": "bar", "x": array(x), "y": array(heights), "marker": _fill(colour), **more}


def histogram(edges: Floats, shares: Floats, colour: str | list[str], **more: str) -> Trace:
    """Bars between these edges."""
    middles, tip = (edges[1:] + edges[:-1]) / 2, "%{y:.1%}<extra></extra>"
    return columns(middles, shares, colour, width=0.92 * np.diff(edges), hovertemplate=tip, **more)


def spans(rows: ArrayLike, starts: ArrayLike, stops: ArrayLike, colour: str | list[str], **more: Any) -> Trace:
    """Level bars, each in its row and from its start to its stop. `width` is their thickness, in rows."""
    geometry = {"y": array(rows), "base": array(starts), "x": np.asarray(stops) - np.asarray(starts)}
    return {"type": "bar", "orientation": "h", **geometry, "marker": _fill(colour), **more}


def _fill(colour: str | list[str]) -> Trace:
    return {"color": colour, "line": {"width": 0}}


def inside(text: Sequence[str], colour: str | list[str] = DARK_INK) -> Trace:
    """Options that write a text in the middle of each bar."""
    place = {"textposition": "inside", "insidetextanchor": "middle", "textangle": 0}
    return {"text": list(text), "textfont": {"color": colour, "size": 13}, **place}


def hover(text: Sequence[Any]) -> Trace:
    """Options that show a text for each point under the pointer."""
    return {"hovertext": list(text), "hoverinfo": "text"}


def click(**settings: ArrayLike) -> Trace:
    """Options by which a click on a point changes these settings to that point's values."""
    each = [np.asarray(value) for value in settings.values()]
    values = np.stack(each, axis=-1) if len(each) > 1 else each[0]
    return {"meta": {"sets": list(settings)}, "customdata": values.tolist()}


def row_tips(at: float, tips: Sequence[str]) -> Trace:
    """A text for the pointer anywhere in each of the rows 0, 1, 2 … It is shown at x = `at`, and draws nothing."""
    return line(np.full(len(tips), at), np.arange(len(tips)), CLEAR, width=0, **hover(tips))


def borders(times: Floats, periods: Ints) -> Trace:
    """Options that give a time axis a line at each of these periods. A grid is quicker to draw than shapes."""
    places = times[periods] + 1e-5 * (times[-1] - times[0])  # Plotly drops a line that falls exactly on a tick.
    look = {"showgrid": True, "gridcolor": faint(GREY, 0.4), "gridwidth": 1}
    return {"minor": {"tickvals": places.tolist(), **look}} if len(places) else {}


def rule(*, x: float | None = None, y: float | None = None, dash: str = "dot", **more: Any) -> Trace:
    """A grey reference line right across the plot, for a layout's `shapes`."""
    if x is not None:
        ends = {"x0": x, "x1": x, "y0": 0, "y1": 1, "yref": "paper"}
    else:
        ends = {"y0": y, "y1": y, "x0": 0, "x1": 1, "xref": "paper"}
    return {"type": "line", "line": {"color": GREY, "width": 1, "dash": dash}, "layer": "below", **ends, **more}


def break_line(index: pd.Index, period: Any) -> Trace:
    """A dashed line at a structural break. Its label stands at the top, on the side that has more room."""
    place = int(index.searchsorted(period))
    side = "right" if place > len(index) / 2 else "left"
    label = {"text": "<b> the break </b>", "textposition": "end", "textangle": 0, "xanchor": side, "yanchor": "top"}
    look = {"line": {"color": GREY, "width": 2, "dash": "dash"}, "layer": "above", "label": label}
    return rule(x=float(clock(index)[place])) | look


def shade(colour: str, **corners: Any) -> Trace:
    """A rectangle behind the traces, for a layout's `shapes`. It fills the plot but for the `corners` given."""
    whole = {} if "x0" in corners else {"xref": "paper", "x0": 0, "x1": 1}
    whole |= {} if "y0" in corners else {"yref": "paper", "y0": 0, "y1": 1}
    return {"type": "rect", "fillcolor": colour, "line": {"width": 0}, "layer": "below", **whole, **corners}


def joined(pieces: Sequence[ArrayLike]) -> Floats:
    """Several lines as one, with a gap after each. One trace is far quicker to draw than many."""
    return np.concatenate([np.append(piece, np.nan) for piece in pieces]) if len(pieces) else np.empty(0)


def array(values: ArrayLike) -> Any:
    """Numbers in one piece of memory, which is what fast JSON writers take."""
    return np.ascontiguousarray(values)


def plain(name: object, most: int = 40) -> str:
    """A user's text, shortened and made inert: Plotly renders tags, links and $…$, and fills in %{…}."""
    return html.escape(shorten(name, most), quote=False).replace("%{", "%&#123;").replace("$", "&#36;")


def distinct(names: Iterable[object], most: int = 40) -> list[str]:
    """`plain` for names that stand together. Long ones lose first the words that all share, and none look alike."""
    texts = [str(name) for name in names]
    if len(texts) > 1 and max(map(len, texts)) > most:
        split = [_WORD.findall(text) for text in texts]
        spare = min(map(len, split)) - 1
        head = min(_n_shared(split), spare)
        tail = min(_n_shared([parts[::-1] for parts in split]), spare - head)
        if spare > 0:
            kept = ("".join(parts[head : len(parts) - tail]) for parts in split)
            texts = ["…" * (head > 0) + text + "…" * (tail > 0) for text in kept]
    short = [plain(text, most) for text in texts]
    counts = Counter(short)
    return [f"{text} ({place})" if counts[text] > 1 else text for place, text in enumerate(short, 1)]


def _n_shared(lists: Sequence[Sequence[str]]) -> int:
    """How many of the first words are the same in all the lists."""
    return len(list(takewhile(lambda column: len(set(column)) == 1, zip(*lists, strict=False))))


def clock(index: pd.Index) -> Floats:
    """Where each period starts on a time axis, and then where the last one ends."""
    if isinstance(index, pd.PeriodIndex):
        index = index.to_timestamp()
    if isinstance(index, pd.DatetimeIndex):
        # In milliseconds, by the data's own clock: Plotly shows no time zones.
        starts = index.tz_localize(None).to_numpy().astype("datetime64[ms]").astype(np.float64)
    elif pd.api.types.is_numeric_dtype(index):
        starts = index.to_numpy(dtype=np.float64)
    else:
        starts = np.arange(len(index), dtype=np.float64)
    usual_step = (starts[-1] - starts[0]) / (len(starts) - 1) if len(starts) > 1 else 1
    return np.append(starts, starts[-1] + round(usual_step, 0 if usual_step > 1 else 9))


def time_axis(index: pd.Index, **options: Any) -> Trace:
    """An axis for the places that `clock` gives."""
    level: Trace = {"tickangle": 0, "showgrid": False, "ticks": "outside", "ticklen": 3, "tickcolor": GREY, **options}
    return axis(type="date", **level) if is_dated(index) else axis("Period", exponentformat="none", **level)
