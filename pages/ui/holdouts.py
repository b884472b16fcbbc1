"""The holdout's "once": noting what has been seen, asking before more is, and opening it."""

import pandas as pd
import streamlit as st

from cv_engine._core.wording import counted, number_text, quote, time_text
from cv_engine.holdout import cut_holdout
from cv_engine.study.datasets import Dataset
from cv_engine.study.path_views import score_holdout
from cv_engine.study.settings import CONTROLS
from cv_engine.study.study import Study
from pages.server.seen import MARKS, Mark
from pages.ui import state, uploads


def mark_seen(study: Study) -> None:
    """Call this before a page shows a result. If that would give away an untouched holdout, it asks first."""
    protect(study)
    mark_of(study.data).see(study.data.returns.index)


def protect(study: Study) -> None:
    """Stop the page and ask, if a click, a link or the Back button would shrink a holdout that is still untouched."""
    data, mark = study.data, mark_of(study.data)
    _, set_aside = _cut(data, mark.set_aside)
    if data.holdout_percent < mark.set_aside and not mark.has_seen(set_aside.index):
        st.warning(
            f"You set aside the last {mark.set_aside} % of the dates. "
            "Any that you bring back count as seen, and can never be a holdout again."
        )
        with st.container(horizontal=True):
            keep = {"holdout_percent": mark.set_aside}
            st.button("Keep them aside", type="primary", on_click=state.choose, kwargs=keep)
            st.button("Bring them back", on_click=mark.see, args=(data.returns.index,))
        st.stop()
    mark.set_aside = data.holdout_percent


def holdout_sentence(study: Study) -> str | None:
    """Where the holdout stands, for the Data page and the report. None if there is none."""
    held, mark = study.data.held.index, mark_of(study.data)
    if mark.score is not None:
        return f"{mark.score} The holdout has now been seen, so it cannot test any later change."
    if held.empty:
        return None
    dates = f"The holdout is the last {counted(len(held), 'period')}, from {time_text(held[0])}."
    if mark.has_seen(held):
        return f"{dates} These dates have been seen before, so they are no fair test."
    return f"{dates} No result on these dates has been shown."


def before_any_holdout(study: Study) -> str:
    """Whether a holdout could still be a fair test."""
    if mark_of(study.data).has_seen(study.data.returns.index[-1:]):
        return "You have seen results on all these dates, so a holdout would be no fair test."
    return "Set it before you look at any result. Switching it off again counts as seeing those dates."


def open_holdout(study: Study) -> None:
    """Score the present choice on the holdout, for good."""
    data, mark = study.data, mark_of(study.data)
    name, found = score_holdout(study)
    low, high = map(number_text, found.sampling_interval())
    mark.score = (
        f"{quote(name)} has a Sharpe of {number_text(found.sharpe[0])} on the "
        f"{counted(len(found.returns), 'period')} held out (95 % interval: {low} to {high})."
    )
    if mark.has_seen(data.held.index):
        mark.score += " Those dates had been seen before, so this was no fair test."
    mark.see(data.held.index)


def harmless_returns(data: Dataset) -> pd.DataFrame:
    """The returns that can be shown while every holdout that is still possible stays so."""
    never_held, _ = _cut(data, CONTROLS["holdout_percent"].high or 0)
    return data.returns.iloc[: max(len(never_held), mark_of(data).count_seen(data.returns.index))]


def mark_of(data: Dataset) -> Mark:
    return MARKS.of(uploads.browser(), data)


def _cut(data: Dataset, percent: float) -> tuple[pd.DataFrame, pd.DataFrame]:
    return cut_holdout(data.table.returns, percent / 100)
