"""What ends a page: the report, how it works, its Python, and the data in use."""

from collections.abc import Callable

import streamlit as st

from cv_engine.report import sentences
from cv_engine.report.build import Report
from cv_engine.study.study import Study
from pages.ui import holdouts, show


def report_button(study: Study) -> None:
    """Only for a page that has called `holdouts.mark_seen`, since the report shows every result."""
    holdout = holdouts.holdout_sentence(study)
    st.download_button(
        "Report (HTML)",
        lambda: Report.of(study, holdout=holdout).html(),
        "report.html",
        "text/html",
        help="One file with the verdict and its charts. It opens offline.",
        on_click="ignore",
    )


def small_print(study: Study, how_it_works: str, code: Callable[[Study], str], *, with_data: bool = True) -> None:
    """`how_it_works` is Markdown, and `code` gives the Python for this view."""
    show.fold("How it works", lambda: st.markdown(how_it_works))
    show.python(lambda: code(study))
    if with_data:
        with show.explaining():
            st.text(sentences.data(study))
