"""Widgets for settings. Each shows the value in force, and its key is its URL key."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import streamlit as st

from cv_engine.study.settings import CONTROLS, SOURCES, STRATEGIES, Settings
from cv_engine.study.study import Study
from pages.ui import state

_MAX_LISTED_SERIES = 1000
_TRUTHS = {
    "noise": ("rows", "M"),
    "lasting": ("edge", "rows", "M"),
    "passing": ("life", "rows", "M"),
    "break": ("at", "rows"),
}


def slider(name: str, s: Settings, *, high: int | None = None, off: str | None = None) -> None:
    """`off` is the reason that the control cannot apply."""
    control: Any = CONTROLS[name]
    top = control.high if high is None else high
    if top <= control.low:  # A slider needs two ends.
        top, off = control.low + 1, off or "There is no other choice here."
    value, style = min(getattr(s, name), top), "%g" if isinstance(control.step, float) else None
    st.slider(control.label, control.low, top, value, control.step, style, disabled=bool(off), **_wire(name, value))
    if off:
        st.caption(off)


def number(name: str, s: Settings, *, high: int | None = None, placeholder: str | None = None) -> None:
    """With a placeholder the box may be left empty, which leaves the choice to the data."""
    control: Any = CONTROLS[name]
    top, value = control.high if high is None else high, getattr(s, name)
    value = None if value is None else min(value, top)
    wiring = _wire(name, value, empty=placeholder is not None)
    start = None if placeholder else value
    st.number_input(control.label, control.low, top, start, control.step, placeholder=placeholder, **wiring)


def select(name: str, s: Settings, choices: Mapping[Any, str] | None = None, *, radio: bool = False) -> None:
    control, value = CONTROLS[name], getattr(s, name)
    labels: Mapping[Any, str] = choices or control.choices or {}
    widget: Any = st.radio if radio else partial(st.selectbox, placeholder=labels.get(None))
    widget(control.label, list(labels), list(labels).index(value), labels.__getitem__, **_wire(name, value))


def switch(name: str, s: Settings) -> None:
    st.toggle(CONTROLS[name].label, getattr(s, name), **_wire(name, getattr(s, name)))


def splitting(s: Settings, *, off: str | None = None, k_off: str | None = None, w_off: str | None = None) -> None:
    """N, k, h, w and the embargo rule."""
    if off:
        st.caption(off)
        return
    slider("N", s)
    slider("k", s, high=s.N - 1, off=k_off)
    slider("h", s)
    slider("w", s, off=w_off)
    if not w_off:
        select("embargo", s)
        if width := {"periods": "E", "share": "share"}.get(s.embargo):
            slider(width, s)


def cost(study: Study) -> None:
    slider("cost", study.settings, off=None if study.has_positions else "These returns have no positions to charge.")


def data(study: Study, *, strategies: Mapping[str, str] = STRATEGIES) -> None:
    """The source, a simulation's truth, and what is traded."""
    s = study.settings
    select("data", s, {key: label for key, label in SOURCES.items() if key != "file" or state.files().data})
    if s.data in _TRUTHS:
        for name in _TRUTHS[s.data]:
            slider(name, s)
        number("seed", s)
    if study.data.paths is None and strategies:
        select("strategy", s, strategies)
        if study.has_positions and study.data.returns.shape[1] > 1:
            names = [*study.data.returns.columns[:_MAX_LISTED_SERIES], str(s.series)]
            select("series", s, dict(zip(names, names, strict=True)))


def variants(study: Study) -> None:
    """`data`, for pages where every built strategy means the moving-average grid."""
    built = study.settings.strategy if study.has_positions else "rules"
    data(study, strategies={built: "Moving-average rules", "columns": "The columns themselves"})


def _wire(name: str, value: Any, *, empty: bool = False) -> dict[str, Any]:
    """The widget's state is written only when it differs, since writing interrupts a drag."""
    if st.session_state.get(name, None if empty else value) != value:
        st.session_state[name] = value
    return {"key": name, "help": CONTROLS[name].help, "on_change": _changed, "args": (name,)}


def _changed(name: str) -> None:
    reset = {"series": None, "strategy": None} if name == "data" else {}
    state.choose(**{name: st.session_state[name]}, **reset)
