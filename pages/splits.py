from dataclasses import replace
from functools import partial

import streamlit as st

import cv_engine as cv
from cv_engine.report import sentences, snippets
from cv_engine.report.panels import splits
from cv_engine.study.split_views import SplitView
from pages.ui import controls, current, footer, live, show, state

TEXTBOOK = {
    "n_periods": 2000,
    "n_groups": 6,
    "n_test_groups": 2,
    "horizon": 5,
    "lookback": 60,
    "embargo_rule": "max",
    "scheme": "cpcv",
    "split": 7,
}
MOST_TABLE_ROWS = 5_000_000
HOW_IT_WORKS = r"""
Row $t$ has features that read $[t-w,\,t]$ and a label that covers $[t,\,t+h]$.

- **Purged** rows have a label that overlaps a test label. There are $h$ on each side of a test block.
- **Embargoed** rows come after those, and have features that read a test label. There are $w$ of them.
- A **split** tests $k$ of the $N$ groups, so there are $\binom{N}{k}$ splits.
- A **path** takes each group from one split, and so covers the history once. There are $\binom{N-1}{k-1}$ paths.

Walk-forward trains on the past alone, so it needs no embargo. Rows, groups, splits and paths count from 0.
"""

study = current.study()
settings, view = study.settings, SplitView(study)

with st.sidebar:
    if not view.is_users:
        controls.select("scheme", settings)
        if not settings.is_walk_forward:
            controls.embargo(settings)
        if settings.scheme == "rolling":
            controls.slider("window_groups", settings, high=settings.n_groups - 1)
        about = "2,000 rows and a max(h, w) embargo."
        st.button("Textbook example", on_click=state.choose, kwargs=TEXTBOOK, help=about)
        controls.number("n_periods", settings, placeholder="from the data")
    if settings.n_periods is None:
        controls.data(study)

if view.is_users:
    whose, sliders = (
        f"Your own splits, from {study.data.name}. Set h and w to those of your model.",
        ["horizon", "lookback"],
    )
else:
    whose = f"On {settings.n_periods:,} rows." if settings.n_periods else sentences.of_length(study, len(study.periods))
    if study.data.table.paths is not None and settings.n_periods is None:
        whose += " These are the splits that the sliders give. They do not change your saved paths."
    sliders = ["n_groups", "n_test_groups", "horizon", "lookback"]
    if settings.scheme != "cpcv":
        sliders.remove("n_test_groups")
    if settings.is_walk_forward:
        sliders.remove("lookback")

show.title("Which rows does each split train on?", whose)
if not live.panel(splits.timeline, study, *sliders).numbers:
    st.stop()

with st.container(horizontal=True):
    with st.container(width=200):
        chosen = replace(settings, split=None) if (settings.split or 0) >= view.n_splits else settings
        controls.number("split", chosen, high=view.n_splits - 1, placeholder="a typical one")
    if view.n_pages > 1:
        with st.container(width=200):
            controls.number("page_of_splits", settings, high=view.n_pages)
    if view.splitter is not None and view.splitter.n_paths > 1:
        with st.container(width=200):
            controls.number(
                "path", replace(settings, path=view.lit_path), high=view.splitter.n_paths - 1, placeholder="none"
            )

if (splitter := view.splitter) is not None:
    st.subheader("Which splits make a path?", anchor=False)
    live.panel(splits.path_map, study)
    show.link("leakage", "Watch a path being put together", lesson=6, reveal=True)
    is_too_large = view.n_splits * len(view.periods) > MOST_TABLE_ROWS
    with st.container(horizontal=True, vertical_alignment="center"):
        show.download(
            "Split table",
            partial(cv.split_table, splitter, view.periods, groups=view.periods),
            off=f"It would have more than {MOST_TABLE_ROWS:,} rows. Lower N or k." if is_too_large else None,
        )
        st.caption("Run any tool on it, add a `return` column for the test rows, and upload it to see its paths.")
else:
    show.download(
        "Leaks by split",
        lambda: cv.audit_splits(study.data.table.splits, None, horizon=settings.horizon, lookback=settings.lookback),
    )
footer.small_print(study, HOW_IT_WORKS, snippets.splits, with_data=settings.n_periods is None)
