"""Lesson 2: skill by distance from a fold's edge, and by the number of folds."""

import pandas as pd
import streamlit as st

from cv_engine.experiments import ladder
from cv_engine.plot import lesson_figures as lessons
from cv_engine.plot import split_figures as splits
from cv_engine.study.settings import Settings
from cv_engine.study.split_views import Lane
from pages.lessons.guessing import Draws, guess, mean, take_away, your_guess
from pages.ui import controls, show

CLAIM = "The leak lives at the edges"
_DISTANCE_DRAWS = 60
"""Few rows lie right at a boundary, so their IC needs more draws."""
_SET_UP = """
The same market and model, in ten unshuffled folds of 100 days, with no purging.

We measure skill as the *IC*: the correlation of the forecasts with what really followed. 0 is none and 1 is perfect.
"""


def sidebar(s: Settings) -> None:
    controls.switch("plant", s)


def draw(s: Settings) -> None:
    if not s.reveal:
        options = ["About 0", "About 0.2", "Above 0.5"]
        with guess(s, _SET_UP, "What IC will it show on the first and last day of a test fold?", options):
            lanes = [Lane(n, segments, []) for n, segments in enumerate(ladder.folds("Contiguous folds", n_folds=10))]
            show.chart(splits.timeline(lanes, pd.RangeIndex(ladder.N_ROWS), unit="Fold"), "Ten folds")
        return

    def by_distance(table: pd.DataFrame) -> None:
        show.chart(
            lessons.profiles(table, "Days from the fold's boundary"),
            "Skill by distance from the edge",
            f"{your_guess(s)}One day from the boundary the IC is {mean(table['Unpurged', '1'])}; deep inside "
            f"the fold it is {mean(table['Unpurged', '16–50'])}. "
            f"Purged, the boundary gets {mean(table['Purged', '1'])}.",
        )

    def by_folds(table: pd.DataFrame) -> None:
        model = "Nearest neighbours"
        show.chart(
            lessons.profiles(table, "Number of folds, unpurged"),
            "Skill by number of folds",
            f"More folds mean more boundaries: the IC goes from {mean(table[model, '5'])} with 5 folds to "
            f"{mean(table[model, '50'])} with 50. Ridge, a straight line that cannot memorise single days, gets "
            f"{mean(table['Ridge', '50'])} with 50.",
        )

    left, right = st.columns(2, gap="large")
    with left:
        distances = Draws(ladder.skill_by_distance, s.seed, by_distance, _DISTANCE_DRAWS, edge=s.plant)
    with right:
        counts = Draws(ladder.skill_by_folds, s.seed, by_folds, edge=s.plant)
    st.caption("The IC is the correlation of the forecasts with what followed.")
    calls = (f"{name}({s.seed}, edge={s.plant})" for name in ("skill_by_distance", "skill_by_folds"))
    take_away({"By distance": distances.finish(), "By folds": counts.finish()}, "ladder", *calls)
