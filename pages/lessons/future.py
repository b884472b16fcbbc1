"""Lesson 4: a structural break, under CPCV and under walk-forward."""

import numpy as np
import pandas as pd
import streamlit as st

import cv_engine as cv
from cv_engine.experiments import future
from cv_engine.plot import lesson_figures as lessons
from cv_engine.plot import split_figures as splits
from cv_engine.study.settings import Settings
from cv_engine.study.split_views import SplitView
from pages.lessons.guessing import Draws, error, guess, mean, take_away, your_guess
from pages.ui import controls, show

CLAIM = "CPCV trains on the future"
_LEVEL_DRAWS = 100


def sidebar(s: Settings) -> None:
    controls.slider("at", s)


def _sharpes(cpcv: cv.Paths, forward: cv.Paths) -> dict[str, float]:
    return {"CPCV": float(np.mean(cpcv.sharpe)), "Walk-forward": float(forward.sharpe[0])}


def across_break(seed: int, at: int) -> dict[str, float]:
    return _sharpes(*future.across_break(seed, at / 100))


def on_price_level(seed: int) -> dict[str, float]:
    return _sharpes(*future.on_price_level(seed))


def draw(s: Settings) -> None:
    if not s.reveal:
        change = "That never changes" if s.at == 100 else f"Then, {s.at} % of the way through, it starts to reverse it"
        set_up = (
            "*CPCV* (combinatorial purged cross-validation) tests every pair of six groups, and trains on the rest, "
            "later ones included. *Walk-forward* trains only on the past. Neither leaks here.\n\n"
            f"This market has a real edge: each day tends to repeat the day before. {change}."
        )
        with guess(s, set_up, "Which reports the higher Sharpe?", ["CPCV", "Walk-forward", "They agree"]):
            view = SplitView.of(Settings(h=1, w=1), pd.RangeIndex(future.N_ROWS))
            mark = None if s.at == 100 else future.N_ROWS * s.at / 100
            show.chart(splits.timeline(view.lanes(), view.periods, height=380, mark=mark), "CPCV's splits")
        return

    def compared(table: pd.DataFrame) -> None:
        gap = table["CPCV"] - table["Walk-forward"]
        verdict = (
            "They agree."
            if not abs(gap.mean()) > max(0.15, error(gap))
            else (
                "CPCV learnt the new regime from days that had not happened yet."
                if gap.mean() > 0
                else "Here CPCV is the pessimist: it often trains on one regime and tests on the other."
            )
        )
        show.chart(
            lessons.draws(table, height=300),
            "CPCV against walk-forward",
            f"{your_guess(s)}On the same days CPCV reports {mean(table['CPCV'])} and walk-forward "
            f"{mean(table['Walk-forward'])}. {verdict} The answer depends on the date of the break: try 50 and 100.",
        )

    def level(table: pd.DataFrame) -> None:
        show.chart(
            lessons.draws(table, height=190),
            "The price level as a feature",
            f"On pure noise, with the price itself as the feature, CPCV reports {mean(table['CPCV'])} and walk-forward "
            f"{mean(table['Walk-forward'])}. Later prices tell where earlier ones went, and no embargo is long enough.",
        )

    left, right = st.columns(2, gap="large")
    with left:
        breaks = Draws(across_break, s.seed, compared, at=s.at)
    with right:
        cpcv, forward = future.across_break(s.seed, s.at / 100)
        curves = {"CPCV, mean of the paths": cpcv.returns.mean(axis=1), "Walk-forward": forward.returns[0]}
        figure = lessons.growth(curves, mark=None if s.at == 100 else future.N_ROWS * s.at / 100)
        show.chart(figure, "Equity curves", "This draw. Walk-forward is what a trader could have lived through.")
    st.subheader("A feature that remembers everything leaks too", anchor=False)
    levels = Draws(on_price_level, s.seed, level, _LEVEL_DRAWS)
    calls = f"across_break({s.seed}, {s.at / 100})", f"on_price_level({s.seed})"
    take_away({"Break": breaks.finish(), "Price level": levels.finish()}, "future", *calls)
