"""What every lesson has: a claim, a guess before the reveal, and the Python that repeats it."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import pandas as pd
import streamlit as st

from cv_engine.report.panels.panel import PanelMaker
from cv_engine.study.settings import Settings
from cv_engine.study.study import Study
from pages.lessons.draws import Draws, start_early
from pages.ui import live, state

_GUESS, _REPLY = "lesson's guess", "lesson's reply"
_SEEDS_A_DRAW, _SEEDS = 1000, 1_000_000


class Lesson(Protocol):
    def claim(self, settings: Settings) -> str:
        """The heading."""

    def ask(self, study: Study) -> None:
        """Show the set-up and the question."""

    def reveal(self, study: Study) -> Mapping[str, pd.DataFrame]:
        """Show the answer. Returns the tables of draws, for download."""

    def code(self, settings: Settings) -> str:
        """Python that draws the answer's pictures and prints its numbers."""


def ask(
    study: Study,
    picture: PanelMaker,
    set_up: str,
    question: str,
    options: Sequence[str],
    *,
    needs: Sequence[Draws],
    asks_about: Sequence[str] = (),
    is_random: bool = False,
) -> None:
    """The question beside its picture. The draws that the answer `needs` start while the class thinks.

    The reveal gives the settings that the question `asks_about` their defaults, whatever an earlier visit left.
    A picture that `is_random` can be drawn again.
    """
    chart, words = st.columns([3, 2], gap="large")
    with chart:
        live.panel(picture, study)
    with words:
        st.markdown(set_up)
        key = f"guess {study.settings.lesson}"
        st.radio(f"**{question}**", options, index=None, key=key, on_change=state.choose)
        with st.container(horizontal=True):
            st.button("Reveal", type="primary", on_click=_reveal, args=(study.settings.lesson, key, asks_about))
            if is_random:
                draw_again(study.settings)
    start_early(needs)


def draw_again(settings: Settings) -> None:
    """A button for the next seed whose draws share none with this one's."""
    st.button("Draw again", on_click=state.choose, kwargs={"seed": (settings.seed + _SEEDS_A_DRAW) % _SEEDS})


def check(settings: Settings, answer: str) -> None:
    """Compare the guess with the answer. The reply stays as it was, when the settings then change the answer."""
    if (guess := _guess(settings)) is not None:
        outcome = ":green[**That was right.**]" if guess == answer else f"The answer was **“{answer}”**."
        st.session_state.setdefault(_REPLY, f"You guessed “{guess}”. {outcome}")


def reply(settings: Settings) -> str:
    """What `check` made of this lesson's guess, if there was one."""
    return "" if _guess(settings) is None else str(st.session_state.get(_REPLY, ""))


def nearest(options: Mapping[str, float], value: float) -> str:
    """The option whose number is closest to `value`."""
    return min(options, key=lambda option: abs(options[option] - value))


def script(experiments: str, *lines: str) -> str:
    """These lines of Python, after the imports that they need."""
    imports = ["import pandas as pd"] if any("pd." in line for line in lines) else []
    imports += ["import cv_engine as cv", f"from cv_engine.experiments import {experiments}"]
    if any("lay_out(" in line for line in lines):
        imports.append("from cv_engine.splitting.layout import lay_out")
    return "\n".join([*imports, "", *lines])


def _guess(settings: Settings) -> str | None:
    lesson, guess = st.session_state.get(_GUESS, (None, None))
    return guess if lesson == settings.lesson else None


def _reveal(lesson: int, key: str, asks_about: Sequence[str]) -> None:
    st.session_state[_GUESS] = lesson, st.session_state[key]
    st.session_state.pop(_REPLY, None)
    defaults: dict[str, Any] = dict.fromkeys(asks_about)
    state.choose(reveal=True, **defaults)
