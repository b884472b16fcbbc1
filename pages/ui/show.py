"""The parts that every page has: its title, links, tabs, downloads and small print."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import pandas as pd
import streamlit as st

from cv_engine._core.errors import InputError
from cv_engine.report.export import INVISIBLE_MARK, to_csv, without_formulas
from cv_engine.study.settings import Settings, to_url
from pages.ui import controls, state

ADVICE_MARK = "⚠"


def title(question: str, whose: str | None = None) -> None:
    """The page's question and, under it, whose data and which strategy it shows."""
    with st.container(gap=None):
        st.title(question, anchor=False)
        if whose:
            st.text(whose)


def problem(message: str) -> None:
    """Advice on the data or a setting. It may cite a user's text, and Streamlit's own alerts render Markdown."""
    st.container(border=True).text(f"{ADVICE_MARK} {message}")


def table(values: pd.DataFrame, *, with_index: bool = False) -> None:
    """A sortable table. Its own menu can save it as CSV, so a user's text must not look like a formula there."""
    st.dataframe(without_formulas(values.reset_index() if with_index else values, INVISIBLE_MARK), hide_index=True)


@contextmanager
def explaining(*, stop: bool = False) -> Iterator[None]:
    """Show an `InputError` as advice. Any other error is a fault in the program, and is not caught."""
    try:
        yield
    except InputError as error:
        problem(str(error))
        if stop:
            st.stop()


def link(page: str, label: str, **changes: Any) -> None:
    """A link to the page in `pages/<page>.py`, with the user's settings and these `changes` to them."""
    settings = {name: value for name, value in (state.chosen() | changes).items() if value is not None}
    st.page_link(f"pages/{page}.py", label=f":primary[**{label} →**]", query_params=to_url(settings))


@contextmanager
def open_tab(name: str, settings: Settings, labels: Sequence[str]) -> Iterator[str]:
    """Tabs for the setting called `name`. Gives the open tab's label, inside that tab: the others cost nothing."""
    label = getattr(settings, name)
    label = label if label in labels else labels[0]
    # A tab is empty until its run arrives. Without a height, the page would shrink and scroll away from it.
    st.html("<style>[role=tabpanel] { min-height: 27rem }</style>")
    if st.session_state.get(name, labels[0]) != label:
        st.session_state[name] = label
    with st.tabs(labels, key=name, on_change=controls.changed, args=(name,))[labels.index(label)]:
        yield label


def download(label: str, table: Callable[[], pd.DataFrame], *, off: str | None = None) -> None:
    """A button for a CSV file, which is made only when it is clicked. `off` is why it cannot be."""
    name = label.lower().replace(" ", "_") + ".csv"
    st.download_button(
        f"{label} (CSV)", lambda: to_csv(table()), name, "text/csv", on_click="ignore", disabled=bool(off), help=off
    )


def fold(label: str, draw: Callable[[], object]) -> None:
    """A closed section that is drawn only once opened."""
    if (section := st.expander(label, key=label, on_change=state.choose)).open:
        with section, explaining():
            draw()


def python(code: Callable[[], str]) -> None:
    """The closed section "Python for this view"."""
    fold("Python for this view", lambda: st.code(code(), wrap_lines=True))
