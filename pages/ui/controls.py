"""Streamlit's own widgets for settings. Each takes a setting's full name, and shows the value in force."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import streamlit as st

from cv_engine.study.settings import CONTROLS, EXAMPLES, SOURCES, Settings
from cv_engine.study.study import Study
from pages.ui import state, uploads

_MOST_LISTED_SERIES = 1000
_TRUTHS = {
    "noise": ("simulated_periods", "n_strategies"),
    "lasting": ("true_sharpe", "simulated_periods", "n_strategies"),
    "passing": ("half_life", "simulated_periods", "n_strategies"),
    "break": ("break_percent", "simulated_periods"),
}
_RESET_BY = {
    "source": ("series", "subject", "strategy", "n_trials", "periods_per_year", "n_periods"),
    "scheme": ("split", "path", "page_of_splits"),
}
"""Settings that lose their meaning when another changes."""


def slider(name: str, settings: Settings, *, high: int | None = None) -> None:
    """A slider that acts on release, for a setting that no chart follows live."""
    control: Any = CONTROLS[name]
    high = control.high if high is None else high
    if high > control.low:
        value, style = min(getattr(settings, name), high), "%g" if isinstance(control.step, float) else None
        st.slider(control.label, control.low, high, value, control.step, style, **wire(name, value))


def number(name: str, settings: Settings, *, high: int | None = None, placeholder: str | None = None) -> None:
    """With a placeholder the box may be left empty, which leaves the choice to the data."""
    control: Any = CONTROLS[name]
    high, value = control.high if high is None else high, getattr(settings, name)
    value = None if value is None else min(value, high)
    wiring = wire(name, value, starts_empty=placeholder is not None)
    start = None if placeholder else value
    st.number_input(control.label, control.low, high, start, control.step, placeholder=placeholder, **wiring)


def select(name: str, settings: Settings, choices: Mapping[Any, str] | None = None, *, radio: bool = False) -> None:
    """`choices` maps each value to its label. Use `radio` only for our own labels, since it renders Markdown."""
    control, value = CONTROLS[name], getattr(settings, name)
    labels: Mapping[Any, str] = choices or control.choices or {}
    widget: Any = st.radio if radio else partial(st.selectbox, placeholder=labels.get(None))
    widget(control.label, list(labels), list(labels).index(value), labels.__getitem__, **wire(name, value))


def switch(name: str, settings: Settings) -> None:
    value = getattr(settings, name)
    st.toggle(CONTROLS[name].label, value, **wire(name, value))


def embargo(settings: Settings) -> None:
    """The embargo rule, and its width if it has one."""
    select("embargo_rule", settings)
    if width := {"periods": "embargo_periods", "share": "embargo_percent"}.get(settings.embargo_rule):
        slider(width, settings)


def data(study: Study, *, with_strategy: bool = True, without: tuple[str, ...] = ()) -> None:
    """The source, a simulation's truth, and whose strategy is judged. `without` names settings shown elsewhere."""
    settings, table = study.settings, study.data.table
    has_file = settings.source == "file" or uploads.has_file(state.chosen())
    select("source", settings, {key: label for key, label in SOURCES.items() if key != "file" or has_file})
    for name in _TRUTHS.get(settings.source, ()):
        if name not in without:
            slider(name, settings)
    if study.data.is_simulated:
        number("seed", settings)
    if "subject" not in without:
        subject(study)
    if study.market is not None:
        if table.returns.shape[1] > 1:
            select(
                "series",
                settings,
                {name: name for name in [*table.returns.columns[:_MOST_LISTED_SERIES], study.market]},
            )
        if with_strategy:
            select("strategy", settings, EXAMPLES)


def subject(study: Study) -> None:
    """The one switch between judging the series as they are and trying example strategies on them."""
    if study.data.table.paths is None and study.data.table.run is None and study.has_returns:
        select("subject", study.settings, radio=True)


def trials(study: Study) -> None:
    """How many variants were tried, counting those that are not in the data."""
    paths = study.data.table.paths
    placeholder = "only these" if study.has_variants else "only this one"
    if paths is not None and paths.n_trials > 1:
        placeholder = f"{study.variants.trials(None):,}, from the run"
    number("n_trials", study.settings, placeholder=placeholder)


def variants(study: Study, *, live_sliders: bool = True) -> None:
    """What the ranking of the variants depends on. With `live_sliders`, the sliders stand with the chart instead."""
    settings = study.settings
    if not live_sliders:
        if study.variants_have_costs:
            slider("cost_bps", settings)
        if study.market is not None:
            slider("lookback", settings)
        if study.has_variants:
            slider("n_blocks", settings, high=study.most_blocks)
    if study.has_variants:
        select("metric", settings)
    rates(study)


def rates(study: Study) -> None:
    """What every Sharpe depends on."""
    number("risk_free_percent", study.settings)
    if study.settings.periods_per_year is not None:  # It is set on the Data page, and seldom.
        number("periods_per_year", study.settings, placeholder="from the dates")


def wire(name: str, value: Any, *, starts_empty: bool = False) -> dict[str, Any]:
    """The keywords that tie a widget to a setting. Its state is written only when it differs: that ends a drag."""
    if st.session_state.get(name, None if starts_empty else value) != value:
        st.session_state[name] = value
    return {"key": name, "help": CONTROLS[name].help, "on_change": changed, "args": (name,)}


def changed(name: str) -> None:
    """The callback of the widget whose key is this setting's name."""
    if (name, st.session_state[name]) == ("source", "file"):
        uploads.return_to_file()
    else:
        state.choose(**{name: st.session_state[name]}, **dict.fromkeys(_RESET_BY.get(name, ())))
