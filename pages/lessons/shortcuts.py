"""Lesson 5: shortcuts that no purge can see, stacked from the honest Sharpe to the flattering one."""

import pandas as pd
import streamlit as st

from cv_engine import plot
from cv_engine.experiments import shortcuts
from cv_engine.report.panels import lessons
from cv_engine.study.settings import NAME_OF_KEY, Settings
from cv_engine.study.study import Study
from pages.lessons import guessing
from pages.lessons.draws import Draws, mean_text, print_means
from pages.ui import controls, live

_SWITCHES = [NAME_OF_KEY[shortcut] for shortcut in shortcuts.SHORTCUTS]
_SET_UP = f"""
The backtest is honest. Its folds are purged and embargoed, it pays {shortcuts.COST_BPS:g} basis points a trade, and
its model is tuned inside each training set.

Now we take five shortcuts, one on top of the other. The folds stay exactly as they are.
"""
_BEYOND_REPAIR = """
**No validation can repair these:**
- *Survivorship*: the assets that failed are missing from the data.
- *Capacity*: your own orders would have moved the price.
- *Execution*: you would not have got the recorded price.
- *A new regime*: the future need not resemble the past.
"""


def claim(settings: Settings) -> str:
    return "Purging does not fix everything"


def ask(study: Study) -> None:
    options = [label.capitalize() for label in shortcuts.LABELS.values()]
    needs = _draws(Settings(seed=study.settings.seed, plant_edge=study.settings.plant_edge))
    truth = "has a slow trend" if study.settings.plant_edge else "is pure noise, so any gain is luck"
    set_up = f"This market {truth}.\n{_SET_UP}"
    question = "Which shortcut flatters the Sharpe most?"
    guessing.ask(
        study, lessons.honest_backtest, set_up, question, options, needs=needs, asks_about=_SWITCHES, is_random=True
    )


def reveal(study: Study) -> dict[str, pd.DataFrame]:
    settings = study.settings
    left, right = st.columns([3, 2], gap="large")
    with right:
        for name in (*_SWITCHES, "plant_edge"):
            controls.switch(name, settings)
        st.markdown(_BEYOND_REPAIR)
    with left:
        table = pd.concat([draws.table() for draws in _draws(settings)], axis=1)
        gains, largest = table.diff(axis=1).iloc[:, 1:], ""
        sentence = f"The honest Sharpe is {mean_text(table['Honest'])}."
        if not gains.empty:
            column = str(gains.mean().idxmax())
            largest = column.removeprefix("+ ")
            sentence += f" With the shortcuts it is {mean_text(table.iloc[:, -1])}."
            sentence += f" The largest step, {mean_text(gains[column])}, comes from {largest}."
        drawing = plot.draws.drawing(table, steps=True, height=340)
        live.chart(drawing, "The shortcuts, each on top of those above it", sentence, key="shortcuts")
        guessing.check(settings, largest.capitalize())
    return {"Draws": table}


def code(settings: Settings) -> str:
    return guessing.script(
        "repeat, shortcuts",
        "stacked = [",
        *(f"    {draws.code}," for draws in _draws(settings)),
        "]",
        "draws = pd.concat(stacked, axis=1)",
        print_means("draws"),
        "steps = draws.diff(axis=1).iloc[:, 1:]",
        print_means("steps"),
        "cv.plot.draws(draws, steps=True).show()",
    )


def _draws(settings: Settings) -> list[Draws]:
    """The honest backtest, and then one more shortcut at a time."""
    taken = tuple(shortcut for shortcut in shortcuts.SHORTCUTS if getattr(settings, NAME_OF_KEY[shortcut]))
    stacks = [taken[:count] for count in range(len(taken) + 1)]
    return [Draws(shortcuts.sharpe, settings.seed, 20, (stack, settings.plant_edge)) for stack in stacks]
