"""Lesson 1: the ladder, from shuffled folds to honest ones."""

import pandas as pd
import streamlit as st

from cv_engine import plot
from cv_engine.experiments import ladder
from cv_engine.plot import style
from cv_engine.report.panels import lessons
from cv_engine.study.settings import Settings
from cv_engine.study.study import Study
from pages.lessons import guessing
from pages.lessons.draws import Draws, mean_text, print_means
from pages.ui import controls, live

_OPTIONS = {"About 0": 0.0, "About 1": 1.0, "Above 3": 3.0}


def claim(settings: Settings) -> str:
    return (
        "Shuffled folds inflate a real edge too" if settings.plant_edge else "Shuffled folds find an edge in pure noise"
    )


def ask(study: Study) -> None:
    settings = study.settings
    truth = " and a slow trend" if settings.plant_edge else ", so **nothing can predict it**"
    set_up = (
        f"This price is made of random numbers{truth}.\n\n"
        "A model finds the five most similar days in its training set. It bets on what followed them over the next "
        f"{ladder.HORIZON} days, which is their *label*. We test it the usual way, in {ladder.N_FOLDS} shuffled "
        "folds.\n\nThe *Sharpe ratio* is the yearly return divided by the risk. 0 is no skill, 1 is good, 2 is rare."
    )
    question = "What Sharpe will the test report?"
    guessing.ask(
        study, lessons.simulated_price, set_up, question, list(_OPTIONS), needs=[_draws(settings)], is_random=True
    )


def reveal(study: Study) -> dict[str, pd.DataFrame]:
    settings = study.settings
    left, right = st.columns(2, gap="large")
    place = left.empty()

    def show_first(first: pd.DataFrame) -> None:
        with place:
            live.chart(plot.draws.drawing(first, height=360), "The first draw", "This is one draw. More are coming.")

    table = _draws(settings).table(show_first)
    shuffled, honest = table["Shuffled folds"], table["Purged and embargoed"]
    truth = "The planted edge survives the honest test." if settings.plant_edge else "The truth is 0."
    sentence = f"Shuffled folds report a Sharpe of {mean_text(shuffled)}. Purged and embargoed folds report "
    sentence += f"{mean_text(honest)}. {truth}"
    drawing = plot.draws.drawing(table, lit=int(settings.rung), height=360)
    drawing["data"][0] |= style.click(rung=range(len(ladder.RUNGS)))

    with place:
        live.chart(drawing, "The Sharpe that each way of testing reports", sentence, key="ladder")
    with left:
        guessing.check(settings, guessing.nearest(_OPTIONS, shuffled.mean()))
        controls.switch("plant_edge", settings)
    with right:
        controls.select("rung", settings)
        live.panel(lessons.one_rung, study)
    return {"Draws": table}


def code(settings: Settings) -> str:
    name = ladder.RUNGS[int(settings.rung)]
    shown = lessons.shown_folds(len(ladder.folds(name)))
    return guessing.script(
        "ladder, repeat",
        f"draws = {_draws(settings).code}",
        print_means("draws"),
        "cv.plot.draws(draws).show()",
        "",
        f"folds = ladder.splits({name!r}, {settings.seed})",
        f"layout = lay_out(folds, {ladder.N_ROWS}, horizon={ladder.HORIZON}, lookback={ladder.LOOKBACK})",
        'print(f"A fold trains on {layout.counts.train:.0f} days, and {layout.counts.leaking:.0f} leak.")',
        f"cv.plot.splits(layout, numbers={shown}).show()",
        "",
        f"rung = ladder.climb({name!r}, {settings.seed}, edge={settings.plant_edge})",
        'print(f"Sharpe of this draw: {rung.sharpe:.2f}")',
        "cv.plot.growth(rung.returns).show()",
    )


def _draws(settings: Settings) -> Draws:
    return Draws(ladder.sharpes, settings.seed, 20, (settings.plant_edge,))
