"""Lesson 1: the ladder, from shuffled folds to honest ones."""

import pandas as pd
import streamlit as st

from cv_engine.experiments import ladder
from cv_engine.plot import lesson_figures as lessons
from cv_engine.plot import split_figures as splits
from cv_engine.report.sentences import number, percent
from cv_engine.splitting.purging import SplitRole, runs_in
from cv_engine.study.rungs import climb, sharpes
from cv_engine.study.settings import Settings
from cv_engine.study.split_views import Lane
from pages.lessons.guessing import Draws, guess, mean, take_away, your_guess
from pages.ui import controls, show

CLAIM = "Shuffled folds find an edge in pure noise"
_WHY = {
    "Shuffled folds": "Each test day's neighbours are in the training set. They look the same, and share 19 of the 20 "
    "days in its label. So the model looks the answer up.",
    "Contiguous folds": "Unshuffled folds keep most neighbours out. But just outside each fold are training days whose "
    "labels still overlap the fold's.",
    "Purged before only": "To purge is to drop the training days whose label overlaps a test label. Here only those "
    "before the fold are dropped, so the other side still leaks.",
    "Purged on both sides": "Now no training label overlaps a test label. The days still marked only read test days "
    "in their features, which this model cannot exploit.",
    "Purged and embargoed": "The embargo also drops the later days whose features read a test label. Nothing leaks.",
    "Walk-forward, unpurged": "Training on the past alone is not enough: the last training labels run into the fold.",
    "Walk-forward, purged": "The past alone, less the 20 days whose labels run into the fold. Nothing leaks.",
    "Shuffled, purged, embargoed": "Purging shuffled folds closes the leak, but every test day now knocks out the 100 "
    "days around it. With five folds, not 50, {left} of the rows would be left to train on.",
}


def sidebar(s: Settings) -> None:
    controls.switch("plant", s)
    if s.reveal:
        controls.select("rung", s, radio=True)


def draw(s: Settings) -> None:
    if not s.reveal:
        truth = "random numbers plus a slow trend" if s.plant else "random numbers, so **nothing can predict it**"
        set_up = (
            f"This price is made of {ladder.N_ROWS:,} days of {truth}.\n\n"
            f"A model finds the five most similar days in its training set, and bets on what followed them over the "
            f"next {ladder.HORIZON} days: their *label*. We test it the usual way, in {ladder.N_FOLDS} shuffled "
            "folds.\n\nThe *Sharpe ratio* is yearly return over risk: 0 is no skill, 1 is good, 2 is rare."
        )
        with guess(s, set_up, "What Sharpe will it report?", ["About 0", "About 1", "Above 3"]):
            returns = ladder.market(s.seed, edge=s.plant).returns
            show.chart(lessons.growth({"The simulated price": returns}, height=280), "The simulated price")
            show.chart(lessons.daily(returns), "Its daily returns")
        return

    def summary(table: pd.DataFrame) -> None:
        first, honest = mean(table["Shuffled folds"]), mean(table["Purged and embargoed"])
        truth = "the planted edge survives" if s.plant else "and the truth is 0"
        sentence = f"Shuffled folds report a Sharpe of {first}. Purged and embargoed folds report {honest}"
        show.chart(
            lessons.draws(table, height=380, lit=int(s.rung)),
            "The ladder",
            f"{your_guess(s)}{sentence}{': ' if s.plant else ', '}{truth}.",
        )

    left, right = st.columns(2, gap="large")
    with left:
        draws = Draws(sharpes, s.seed, summary, edge=s.plant)
    with right:
        _close_look(ladder.RUNGS[int(s.rung)], s)
    take_away(
        {"Draws": draws.finish()}, "ladder", *(f"climb({name!r}, {s.seed}, edge={s.plant})" for name in ladder.RUNGS)
    )


def _close_look(name: str, s: Settings) -> None:
    rung, folds = climb(s.seed, name, s.plant), ladder.folds(name, s.seed)
    first = ladder.N_FOLDS - len(folds)
    lanes = [Lane.of(first + n, segments, ladder.HORIZON, ladder.LOOKBACK) for n, segments in enumerate(folds)]
    train = _rows([runs_in(segments, SplitRole.TRAIN) for segments in folds])
    few = _rows([runs_in(segments, SplitRole.TRAIN) for segments in ladder.folds(name, s.seed, n_folds=5)])
    shown = lanes[len(lanes) // 2 :][:4]
    show.chart(splits.timeline(shown, pd.RangeIndex(ladder.N_ROWS), height=185, unit="Fold"), "Four of the folds")
    show.chart(
        lessons.growth({f"{name}: Sharpe {number(rung.sharpe)}": rung.returns}, height=180),
        "This rung's equity curve",
        f"{_WHY[name].format(left=percent(few / ladder.N_ROWS, 1))} "
        f"Here, of a fold's {train:,.0f} training rows, {_rows([lane.leaks for lane in lanes]):,.0f} leak.",
    )
    st.caption("Step down the ladder under **Look closer at**, in the sidebar.")


def _rows(runs_by_fold: list[list[tuple[int, int]]]) -> float:
    return sum(stop - start for runs in runs_by_fold for start, stop in runs) / len(runs_by_fold)
