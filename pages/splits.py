from dataclasses import replace

import pandas as pd
import streamlit as st

import cv_engine as cv
from cv_engine.plot import split_figures as figures
from cv_engine.report import sentences, snippets
from cv_engine.study.split_views import SplitView
from pages.ui import controls, show, state

TEXTBOOK = {"T": 2000, "N": 6, "k": 2, "h": 5, "w": 60, "embargo": "max", "scheme": "cpcv", "split": 7}
MAX_TABLE_ROWS = 5_000_000
HOW_IT_WORKS = r"""
Row $t$ has features that read $[t-w,\,t]$ and a label that covers $[t,\,t+h]$.

- **Purged** rows have a label that overlaps a test label: $h$ rows on each side of a test block.
- **Embargoed** rows come after those, and have features that read a test label: $w$ more rows.
- A **split** tests $k$ of the $N$ groups, so there are $\binom{N}{k}$ of them. A **path** takes each group from one
  split, and so covers the history once. There are $\binom{N-1}{k-1}$ paths.

Walk-forward trains on the past alone, so it purges but needs no embargo. Rows, groups, splits and paths count from 0.
"""

study = state.study("splits")
s = study.settings
forward = s.scheme in ("expanding", "rolling")

with st.sidebar:
    controls.select("scheme", s)
    controls.splitting(
        s if s.scheme == "cpcv" else replace(s, k=1),
        k_off=None if s.scheme == "cpcv" else "This splitter tests one group at a time.",
        w_off="Walk-forward needs no embargo." if forward else None,
    )
    if s.scheme == "rolling":
        controls.slider("window", s, high=s.N - 1)
    st.button("Textbook example", on_click=state.choose, kwargs=TEXTBOOK, help="2,000 rows and a max(h, w) embargo.")
    controls.number("T", s, placeholder="from the data")
    if s.T is None:
        controls.data(study)

show.title("Which rows does each split train on?")
if study.data.paths and s.T is None:
    st.info("These are the splits that the settings would give on your dates. Your results' own purging is not known.")
with show.explaining(stop=True):
    view = SplitView.of(s, study.periods if s.T is None else pd.RangeIndex(s.T))
splitter, counts, periods = view.plan.cv, view.counts, view.periods

show.figures(
    {
        "Splits": (f"{view.n_splits:,}", "Each split is one fit, with its own training and test rows."),
        "Paths": (f"{splitter.n_paths:,}", "Each path is one whole out-of-sample history, made from several splits."),
        "Training share": (sentences.percent(counts.train / len(periods), 1), "Of all rows, in the average split."),
        "Purged": (sentences.number(counts.purged, 1), "Rows a split whose label overlaps a test label."),
        "Embargoed": (sentences.number(counts.embargoed, 1), "Further rows a split dropped after the test blocks."),
        "Still leaking": (sentences.number(counts.leaking, 1), "Training rows a split that touch a test label."),
    }
)
show.chart(figures.timeline(view.lanes(), periods, height=380), "Timeline of the splits", sentences.splits(view))
if not counts.least_train:
    show.problem(sentences.nothing_to_train_on(view))
if view.n_sheets > 1:
    with st.container(width=220):
        controls.number("sheet", s, high=view.n_sheets)

for tab in show.tabs("detail", "Path map", "Close-up: why a row is dropped"):
    if tab == "Path map":
        cells = view.path_cells()
        lit = None if s.path is None else min(s.path, splitter.n_paths - 1)
        with st.container(width=220):
            listed = sorted({path for _, _, path in cells} | {lit or 0})
            controls.select(
                "path", replace(s, path=lit), {None: "All paths"} | {path: f"Path {path}" for path in listed}
            )
        show.chart(
            figures.path_map(cells, s.N, lit),
            "Path map",
            "Each tile is a tested group, numbered by the path it joins. A path takes each group once.",
        )
    else:
        split = view.shown[len(view.shown) // 2] if s.split is None else min(s.split, view.n_splits - 1)
        with st.container(width=220):
            controls.number("split", replace(s, split=split), high=view.n_splits - 1)
        (lane,) = view.lanes(range(split, split + 1))
        show.chart(
            figures.close_up(lane, s.h, s.w),
            "Close-up of a test block's edges",
            f"Single rows of split {split:,}: the thin bar is a row's feature window, the thick bar its label. "
            "A training row leaks if either reaches into the shaded test labels. Long runs of like rows are skipped.",
        )

too_large = view.n_splits * len(periods) > MAX_TABLE_ROWS
with st.container(horizontal=True):
    show.download(
        "Split table",
        lambda: cv.split_table(splitter, periods, groups=periods),
        off=f"It would have more than {MAX_TABLE_ROWS:,} rows. Lower N or k." if too_large else None,
    )
    st.caption("Run any tool on it, then upload `split, date, return` for the test rows to see its paths.")
show.small_print(study if s.T is None else None, HOW_IT_WORKS, lambda: snippets.splits(view))
