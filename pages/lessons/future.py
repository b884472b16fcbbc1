"""Lesson 4: a structural break, under CPCV and under walk-forward."""

import pandas as pd
import streamlit as st

from cv_engine import plot
from cv_engine.experiments import future
from cv_engine.plot.lesson_figures import error_of_mean
from cv_engine.report.panels import lessons
from cv_engine.study.settings import Settings
from cv_engine.study.study import Study
from pages.lessons import guessing
from pages.lessons.draws import Draws, mean_text, print_means
from pages.ui import live

_SMALLEST_DIFFERENCE = 0.15
_EXPLANATIONS = {
    "CPCV": "CPCV is the optimist: it learnt the new regime from days that had not happened yet.",
    "Walk-forward": "CPCV is the pessimist here: it often trains on one regime and tests on the other.",
    "They agree": "The two agree.",
}


def claim(settings: Settings) -> str:
    return "CPCV trains on the future"


def ask(study: Study) -> None:
    settings = study.settings
    change = f"After {settings.break_percent} % of the history, each day tends to reverse it."
    set_up = (
        "*CPCV* (combinatorial purged cross-validation) tests every pair of six groups. It trains on the other four, "
        "even if they come later. *Walk-forward* trains only on the past. Neither leaks here.\n\n"
        "This market has a real edge: each day tends to repeat the day before. "
    ) + ("That never changes." if lessons.break_period(settings) is None else change)
    question = "Which reports the higher Sharpe?"
    guessing.ask(study, lessons.splits_and_break, set_up, question, list(_EXPLANATIONS), needs=_draws(settings))


def reveal(study: Study) -> dict[str, pd.DataFrame]:
    settings = study.settings
    break_draws, level_draws = _draws(settings)
    left, right = st.columns(2, gap="large")
    with left:
        live.panel(lessons.across_break, study, "break_percent")
    with right:
        breaks = break_draws.table()
        higher = _higher(breaks["CPCV"] - breaks["Walk-forward"])
        sentence = f"{_EXPLANATIONS[higher]} On the same days, {_both(breaks)}"
        live.chart(plot.draws.drawing(breaks, height=170), "CPCV against walk-forward", sentence, key="break")
        guessing.check(settings, higher)
        st.subheader("A feature that remembers everything leaks too", anchor=False)
        levels = level_draws.table()
        sentence = (
            f"Later prices show where earlier ones went. With the price as its feature, on pure noise, {_both(levels)}"
        )
        live.chart(plot.draws.drawing(levels, height=150), "The price as a feature", sentence, key="level")
    return {"Break": breaks, "Price level": levels}


def code(settings: Settings) -> str:
    curves = f"future.curves({settings.seed}, {settings.break_percent / 100})"
    lines = [f"cv.plot.growth({curves}, mark={lessons.break_period(settings)}).show()"]
    for name, draws in zip(("across_break", "on_price_level"), _draws(settings), strict=True):
        lines += ["", f"{name} = {draws.code}", print_means(name), f"cv.plot.draws({name}).show()"]
    return guessing.script("future, repeat", *lines)


def _draws(settings: Settings) -> list[Draws]:
    return [
        Draws(future.sharpes_across_break, settings.seed, 20, (settings.break_percent / 100,)),
        Draws(future.sharpes_on_price_level, settings.seed, 100),
    ]


def _higher(lead_of_cpcv: "pd.Series[float]") -> str:
    if abs(lead_of_cpcv.mean()) <= max(_SMALLEST_DIFFERENCE, error_of_mean(lead_of_cpcv)):
        return "They agree"
    return "CPCV" if lead_of_cpcv.mean() > 0 else "Walk-forward"


def _both(table: pd.DataFrame) -> str:
    return f"CPCV reports {mean_text(table['CPCV'])} and walk-forward {mean_text(table['Walk-forward'])}."
