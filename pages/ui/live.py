"""Showing a panel, with sliders that redraw it while they move. `live.js` is the browser's half."""

import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import streamlit as st

from cv_engine.report.export import DRAWING_SCRIPT
from cv_engine.report.panels.panel import Chart, Panel, PanelMaker
from cv_engine.study.settings import CONTROLS, Settings, from_url, to_url
from cv_engine.study.study import Study
from pages.server import live as routes
from pages.server import workers
from pages.server.frames import Frame
from pages.ui import show, state
from pages.ui.waiting import result_of

_STAYS_BELOW = {"n_test_groups": "n_groups", "lesson_test_groups": "lesson_groups"}
_SCRIPT = DRAWING_SCRIPT + Path(__file__).with_suffix(".js").read_text(encoding="utf-8")
_STYLE = Path(__file__).with_suffix(".css").read_text(encoding="utf-8")


@dataclass(frozen=True)
class Slider:
    """A slider for the setting called `name`, where the name alone does not say enough.

    Attributes
    ----------
    low, high : its ends, if they are not the setting's own.
    value : where it stands, if the setting may be unset.
    play_ms : if given, a button steps through it, and waits this many milliseconds at each stop.
    """

    name: str
    low: int | None = None
    high: int | None = None
    value: float | None = None
    play_ms: int | None = None

    def for_browser(self, study: Study) -> dict[str, Any]:
        control = CONTROLS[self.name]
        stops = control.slider_stops(self.low, self.high)
        value = getattr(study.settings, self.name) if self.value is None else self.value
        below = None
        if self.name in _STAYS_BELOW:  # It keeps the user's choice while the other slider passes under it.
            below = CONTROLS[_STAYS_BELOW[self.name]].key
            value = study.chosen.get(self.name, getattr(Settings, self.name))
        value = min(max(value, stops[0]), stops[-1])
        about = {"key": control.key, "label": control.label, "help": control.help, "play": self.play_ms}
        return about | {"stops": sorted({*stops, value}), "value": value, "below": below}


def blocks_slider(study: Study) -> Slider:
    """S, as far as the data can fill it."""
    return Slider("n_blocks", high=study.most_blocks)


def panel(maker: PanelMaker, study: Study, *sliders: str | Slider) -> Panel:
    """Show `maker(study)` under sliders for the settings named. Returns its parts other than the charts."""
    frame = result_of(workers.submit_frame(maker, study))
    address = routes.offer(maker)
    wanted = [Slider(each) if isinstance(each, str) else each for each in sliders]
    _mount(frame, address, address, [each.for_browser(study) for each in wanted])
    return frame.rest


def still(ready: Panel, key: str | None = None) -> None:
    """Show a panel that is already made. With a `key` it is redrawn in place when it changes."""
    _mount(Frame.of(ready), key, None, [])


def chart(drawing: Mapping[str, Any], name: str, sentence: str = "", key: str | None = None) -> None:
    """Show one drawing. `name` is what a screen reader calls it."""
    still(Panel([Chart(name, drawing, sentence)]), key)


def _mount(frame: Frame, key: str | None, address: str | None, sliders: Sequence[Mapping[str, Any]]) -> None:
    data = frame.within(
        sliders=sliders,
        address=address,
        plotly=routes.address(routes.PLOTLY_SCRIPT),
        query=to_url(state.chosen()) if address else {},
        session=st.session_state.setdefault("session", secrets.token_hex(4)),
        seen=st.session_state.get(f"seen {key}"),
    )
    component = st.components.v2.component("cv_engine_live", js=_SCRIPT, css=_STYLE, isolate_styles=False)
    component(key=key, data=data, on_move_change=partial(_take_move, key))
    for table in frame.rest.tables:
        show.table(table)


def _take_move(key: str | None) -> None:
    if key is not None and (move := st.session_state[key].get("move")):
        st.session_state[f"seen {key}"] = move["id"]
        state.choose(**from_url({name: str(value) for name, value in move["values"].items()}))
