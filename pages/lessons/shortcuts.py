"""Lesson 5: shortcuts that no purge can see, stacked from the honest Sharpe to the flattering one."""

from collections.abc import Sequence

import pandas as pd
import streamlit as st

from cv_engine.experiments import shortcuts
from cv_engine.plot import lesson_figures as lessons
from cv_engine.study.cache import cached
from cv_engine.study.settings import CONTROLS, Settings
from pages.lessons.guessing import Draws, guess, mean, take_away, your_guess
from pages.ui import controls, show

CLAIM = "Purging does not fix everything"
_SET_UP = f"""
This backtest is honest: purged and embargoed folds, {shortcuts.COST_BPS:g} basis points a trade, and a model tuned
inside each training set (*nested selection*). One draw can still gain or lose by luck, so we will average twenty.

Now take the shortcuts that are switched on in the sidebar. The folds stay exactly as they are.
"""
_BEYOND_REPAIR = """
**And some things no validation repairs.** *Survivorship*: the assets that failed are missing from the data.
*Capacity*: your own orders would have moved the price. *Execution*: you would not have got the recorded price.
*A change of regime*: the future need not resemble any part of the past.
"""


def sidebar(s: Settings) -> None:
    for name in (*shortcuts.SHORTCUTS, "plant"):
        controls.switch(name, s)


@cached
def _sharpe(seed: int, taken: Sequence[str], edge: bool) -> float:
    return float(shortcuts.with_shortcuts(seed, taken, edge=edge).sharpe[0])


def stack(seed: int, taken: Sequence[str], edge: bool) -> dict[str, float]:
    names = ["Honest", *(f"+ {CONTROLS[name].label.lower()}" for name in taken)]
    return {name: _sharpe(seed, taken[:n], edge) for n, name in enumerate(names)}


def draw(s: Settings) -> None:
    if not s.reveal:
        market = "a real edge" if s.plant else "pure noise"
        with guess(s, _SET_UP, "Which flatters the Sharpe most?", [CONTROLS[n].label for n in shortcuts.SHORTCUTS]):
            honest = shortcuts.with_shortcuts(s.seed, edge=s.plant).returns[0]
            show.chart(lessons.growth({f"The honest backtest, on {market}": honest}, height=380), "The honest backtest")
        return

    def stacked(table: pd.DataFrame) -> None:
        steps = table.diff(axis=1).iloc[:, 1:]
        sentence = f"{your_guess(s)}The honest Sharpe is {mean(table['Honest'])}"
        if taken:
            effects = "; ".join(f"{str(name).removeprefix('+ ')} {mean(step)}" for name, step in steps.items())
            sentence += f", and the flattering one {mean(table.iloc[:, -1])}. Each adds to those above it: {effects}"
            sentence += f". The largest is {str(steps.mean().idxmax()).removeprefix('+ ')}"
        show.chart(lessons.draws(table), "The shortcuts, stacked", sentence + ".")

    taken = tuple(name for name in shortcuts.SHORTCUTS if getattr(s, name))
    draws = Draws(stack, s.seed, stacked, taken=taken, edge=s.plant)
    st.markdown(_BEYOND_REPAIR)
    take_away({"Draws": draws.finish()}, "shortcuts", f"with_shortcuts({s.seed}, {taken}, edge={s.plant}).sharpe")
