"""Lesson 3: the two channels, row by row, under each embargo rule."""

import pandas as pd
import streamlit as st

from cv_engine.experiments import embargo
from cv_engine.plot import lesson_figures as lessons
from cv_engine.plot import split_figures as splits
from cv_engine.report.sentences import count
from cv_engine.splitting.purging import Gaps
from cv_engine.study.settings import Settings
from cv_engine.study.split_views import Lane
from pages.lessons.guessing import Draws, guess, mean, take_away, your_guess
from pages.ui import controls, show

CLAIM = "Labels reach forward and features reach back"
HORIZON, LOOKBACK, BLOCK = 3, 4, (20, 30)
_DRAWS = 300
_SET_UP = f"""
Each line is one day. Its thin bar is what its features read: the last **w = {LOOKBACK}** days. Its thick bar is its
label: the next **h = {HORIZON}** days. The shade is the days that the test labels cover.

Training days whose *label* touches the shade are purged, on both sides.
"""


def sidebar(s: Settings) -> None:
    if s.reveal:
        controls.select("rule", s, radio=True)
        controls.slider("hidden", s)


def segments(rule: str) -> Lane:
    gaps = Gaps(50, HORIZON, LOOKBACK, {"purge": 0, "full": None}.get(rule, rule))
    return Lane(0, gaps.segments([BLOCK]), [])


def gains(seed: int) -> dict[str, float]:
    return {f"Embargo of {days} days": gain for days, gain in embargo.embargo_gain(seed).items()}


def draw(s: Settings) -> None:
    if not s.reveal:
        options = ["None", f"{HORIZON} after the block", f"{LOOKBACK} after the block", f"{LOOKBACK} on each side"]
        with guess(s, _SET_UP, "How many training days still touch the test labels?", options):
            show.chart(splits.close_up(segments("purge"), HORIZON, LOOKBACK), "Close-up after purging")
        return

    lane = Lane.of(0, segments(s.rule).segments, HORIZON, LOOKBACK + s.hidden)
    leaking = sum(stop - start for start, stop in lane.leaks)
    if not leaking:
        verdict = f"Nothing leaks: it takes h + w = {HORIZON + LOOKBACK} rows after the block, and only h before it."
    else:
        verdict = f"This rule keeps {count(leaking, 'training row')} reaching into the test labels."
        if s.hidden:
            verdict += f" The feature really reads {LOOKBACK + s.hidden} days, but only w was declared."
    figure = splits.close_up(lane, HORIZON, LOOKBACK + s.hidden, height=390)
    show.chart(
        figure, "Close-up under the embargo rule", f"{your_guess(s)}Here h = {HORIZON} and w = {LOOKBACK}. {verdict}"
    )

    def measured(table: pd.DataFrame) -> None:
        show.chart(
            lessons.draws(table, "Annualised Sharpe gained", height=210),
            "What a short embargo gains",
            f"On noise, ridge with a {embargo.LOOKBACK}-day feature gains {mean(table.iloc[:, 0])} in Sharpe from "
            "having no embargo at all. Beside overlapping labels this leak is small, and one draw is mostly noise.",
        )

    st.subheader("How much does a missing embargo flatter?", anchor=False)
    take_away({"Draws": Draws(gains, s.seed, measured, _DRAWS).finish()}, "embargo", f"embargo_gain({s.seed})")
