"""How every page shows a chart, a problem, progress and its small print."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from cv_engine.backtesting.execution import Progress
from cv_engine.plot.style import CONFIG, Figure
from cv_engine.report import sentences
from cv_engine.report.build import Report
from cv_engine.report.export import to_csv
from cv_engine.study.study import Study
from pages.ui import state

_PATIENCE = 0.4


class _Unchecked(go.Figure):  # type: ignore[misc]
    """Streamlit validates a plain figure, trace by trace, but takes a `Figure` at its word."""

    def __init__(self, figure: Figure) -> None:
        self._plain = figure

    def to_dict(self) -> Figure:
        return self._plain


def title(question: str, study: Study | None = None) -> None:
    """Also gives a simulation's truth, and says when the data in use is not the file that the user expects."""
    st.title(question, anchor=False)
    if study is not None and study.data.table is None:
        st.caption(study.data.about)
    files = state.files()
    if files.data is None and (files.refused or state.chosen().get("data") == "file"):
        st.info("Your file is not loaded, so this is built-in data. The Data page can load it.")


def chart(figure: Figure, name: str, sentence: str | None = None) -> None:
    """`name` is what a screen reader calls it."""
    st.plotly_chart(_Unchecked(figure), height=figure["layout"]["height"], config=CONFIG, alt=name)
    if sentence:
        st.text(sentence)


def figures(values: Mapping[str, tuple[str, str]]) -> None:
    """A row of labels, each with its value and its definition."""
    with st.container(horizontal=True, gap="large"):
        for label, (value, definition) in values.items():
            st.metric(label, value, help=definition, width="content")


def problem(message: str) -> None:
    """A message that cites a user's text is shown plain, because alerts render Markdown."""
    if "“" in message:
        st.warning("Check the data:")
        st.text(message)
    else:
        st.warning(message)


@contextmanager
def explaining(*, stop: bool = False) -> Iterator[None]:
    """The engine's errors name a cause and a remedy, so they are shown as they are."""
    try:
        yield
    except ValueError as error:
        problem(str(error))
        if stop:
            st.stop()


@contextmanager
def working(text: str) -> Iterator[Progress]:
    """A spinner for work that takes a while, and a bar if it reports its steps."""
    due = time.monotonic() + _PATIENCE
    with st.spinner(text):
        bar = None

        def report(done: int, total: int) -> None:
            nonlocal due, bar
            if time.monotonic() > due:
                bar = (bar or st).progress(done / total)
                due = time.monotonic() + _PATIENCE

        try:
            yield report
        finally:
            if bar is not None:
                bar.empty()


def tabs(page: str, *labels: str) -> Iterator[str]:
    """Yields the open tab's label, inside that tab. The others cost nothing."""
    # A tab is empty until its run arrives. Without a height, the page would shrink and scroll away from it.
    st.html("<style>[role=tabpanel] { min-height: 27rem }</style>")
    for label, tab in zip(labels, st.tabs(labels, key=page, on_change="rerun", bind="query-params"), strict=True):
        if tab.open:
            with tab:
                yield label


def download(label: str, table: Callable[[], pd.DataFrame], *, off: str | None = None) -> None:
    name = label.lower().replace(" ", "_") + ".csv"
    st.download_button(
        f"{label} (CSV)", lambda: to_csv(table()), name, "text/csv", on_click="ignore", disabled=bool(off), help=off
    )


def report_button(study: Study) -> None:
    about = "One file with every chart and sentence. It opens offline."
    seen = state.holdouts_seen().get(study.data.identity)
    st.download_button(
        "Report (HTML)",
        lambda: Report.of(study, holdout=seen).html(),
        "report.html",
        "text/html",
        help=about,
        on_click="ignore",
    )


def fold(label: str, draw: Callable[[], object]) -> None:
    """A closed section that is drawn only once opened."""
    if (section := st.expander(label, key=label, on_change="rerun")).open:
        with section, explaining():
            draw()


def small_print(study: Study | None, how_it_works: str, code: Callable[[], str]) -> None:
    fold("How it works", lambda: st.markdown(how_it_works))
    fold("Python for this view", lambda: st.code(code(), wrap_lines=True))
    if study is not None:
        with explaining():
            st.text(sentences.data(study))
