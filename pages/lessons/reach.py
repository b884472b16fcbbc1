"""Lesson 3: the two ways to leak, row by row, under each embargo rule."""

import pandas as pd
import streamlit as st

from cv_engine import plot
from cv_engine.experiments import embargo
from cv_engine.report.panels import lessons
from cv_engine.study.settings import Settings
from cv_engine.study.study import Study
from pages.lessons import guessing
from pages.lessons.draws import Draws, mean_text, print_means
from pages.ui import controls, live

_HORIZON, _LOOKBACK = Settings.lesson_horizon, Settings.lesson_lookback
_SLIDERS = ("lesson_horizon", "lesson_lookback", "hidden_lookback")
_ANSWER = f"{_LOOKBACK} after the block"
_OPTIONS = ("None", f"{_HORIZON} after the block", _ANSWER, f"{_LOOKBACK} on each side")
_GAIN = "Sharpe gained (annualised)"
_SET_UP = f"""
Each line is one day. Its features read the last **w = {_LOOKBACK}** days: the thin bar. Its label runs
**h = {_HORIZON}** days ahead: the thick bar. The shade marks the days that the test labels cover.

We have *purged* each training day whose label touches the shade.
"""


def claim(settings: Settings) -> str:
    return "Labels reach forward and features reach back"


def ask(study: Study) -> None:
    question, needs = "How many training days still touch the shade?", [_draws(study.settings)]
    guessing.ask(
        study, lessons.purged_rows, _SET_UP, question, _OPTIONS, needs=needs, asks_about=["lesson_rule", *_SLIDERS]
    )


def reveal(study: Study) -> dict[str, pd.DataFrame]:
    settings = study.settings
    left, right = st.columns([3, 2], gap="large")
    with left:
        live.panel(lessons.rows_under_rule, study, *_SLIDERS)
    with right:
        controls.select("lesson_rule", settings, radio=True)
        guessing.check(settings, _ANSWER)
        st.subheader("How much does a short embargo flatter?", anchor=False)
        table = _draws(settings).table()
        sentence = (
            f"Only a little, on average. On noise, a model with a {embargo.LOOKBACK}-day feature gains "
            f"{mean_text(table['No embargo'])} in Sharpe from having no embargo."
        )
        live.chart(plot.draws.drawing(table, _GAIN, height=190), "What a short embargo gains", sentence, key="gains")
    return {"Draws": table}


def code(settings: Settings) -> str:
    rows = f"splitter, {embargo.SMALL_ROWS}, lookback={settings.lesson_lookback + settings.hidden_lookback}"
    return guessing.script(
        "embargo, repeat",
        f"splitter = cv.{lessons.small_splitter(settings)!r}",
        f"layout = lay_out({rows})",
        f"(lane,) = layout.lanes([{embargo.SMALL_SPLIT}])",
        'print("Rows that leak:", sum(stop - start for start, stop in lane.leaking))',
        f"cv.plot.close_up(layout, split={embargo.SMALL_SPLIT}, height=420).show()",
        "",
        f"draws = {_draws(settings).code}",
        print_means("draws"),
        f"cv.plot.draws(draws, {_GAIN!r}).show()",
    )


def _draws(settings: Settings) -> Draws:
    """The gain is small beside one draw's noise, so it needs many."""
    return Draws(embargo.gains, settings.seed, 300)
