"""Lesson 7: how PBO is counted, one split at a time."""

import pandas as pd
import streamlit as st

from cv_engine._core.wording import number_text
from cv_engine.experiments import walkthroughs
from cv_engine.report.panels import lessons
from cv_engine.study.settings import Settings
from cv_engine.study.study import Study
from pages.lessons import guessing
from pages.lessons.draws import Draws, mean_text, print_means
from pages.ui import controls, live

_STEP_MS = 450
_OPTIONS = {"Almost never": 0.0, "About half the time": 0.5, "Almost always": 1.0}


def claim(settings: Settings) -> str:
    return "PBO counts how often the winner lands in the worse half"


def ask(study: Study) -> None:
    truth = "One has a real edge, and the rest are noise." if study.settings.plant_edge else "All are pure noise."
    set_up = (
        f"We tried {walkthroughs.N_STRATEGIES} strategies. {truth}\n\n"
        f"We cut their history into {walkthroughs.N_BLOCKS} blocks. A split picks the best strategy on half of the "
        "blocks, *in sample*. It then ranks that winner on the other half, *out of sample*."
    )
    question, needs = "How often will the winner rank in the worse half?", [_draws(study.settings)]
    guessing.ask(
        study, lessons.first_halves, set_up, question, list(_OPTIONS), needs=needs, asks_about=["counted_splits"]
    )


def reveal(study: Study) -> dict[str, pd.DataFrame]:
    settings = study.settings
    live.panel(lessons.counting, study, live.Slider("counted_splits", play_ms=_STEP_MS))
    table = _draws(settings).table()
    low, high = (number_text(float(table["PBO"].quantile(share))) for share in (0.05, 0.95))
    st.text(
        "PBO is the probability of backtest overfitting. Over many such markets it averages "
        f"{mean_text(table['PBO'])}. One market can be far from that: nine in ten give {low} to {high}."
    )
    guessing.check(settings, guessing.nearest(_OPTIONS, table["PBO"].mean()))
    controls.switch("plant_edge", settings)
    return {"Draws": table}


def code(settings: Settings) -> str:
    return guessing.script(
        "repeat, walkthroughs",
        f"result = cv.cscv(walkthroughs.strategies({settings.seed}, {settings.plant_edge}), {walkthroughs.N_BLOCKS})",
        f"counted = cv.plot.counting_order(result)[:{settings.counted_splits}]",
        'print(result.winner_of(counted[-1]), "ranks", result.ranks[counted[-1]], "of", result.n_strategies)',
        'print("In the worse half:", (result.logits[counted] > 0).sum(), "of", len(counted))',
        'print(f"PBO over all the splits: {result.pbo:.2f}")',
        "cv.plot.split_outcome(result, counted[-1], with_blocks=True).show()",
        "cv.plot.logits(result, n_splits=len(counted)).show()",
        "",
        f"draws = {_draws(settings).code}",
        print_means("draws"),
        "print(draws.quantile([0.05, 0.95]).round(2))",
    )


def _draws(settings: Settings) -> Draws:
    return Draws(walkthroughs.pbo, settings.seed, 200, (settings.plant_edge,))
