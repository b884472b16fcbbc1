"""What the lessons share: a guess before the reveal, and one draw followed by many."""

import time
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import pandas as pd
import streamlit as st

from cv_engine.report.sentences import number
from cv_engine.study.cache import cached
from cv_engine.study.settings import Settings
from pages.ui import show, state

DRAWS = 20
_REDRAW_SECONDS = 0.6
Experiment = Callable[..., Mapping[Any, float]]


@contextmanager
def guess(s: Settings, set_up: str, question: str, options: Sequence[str]) -> Iterator[None]:
    """The question, beside the picture that the caller draws in this context."""
    picture, words = st.columns([3, 2], gap="large")
    with picture:
        yield
    with words:
        st.markdown(set_up)
        answer = st.radio(f"**{question}**", options, index=None, key=f"guess_{s.lesson}")
        st.session_state[f"guessed_{s.lesson}"] = answer
        st.button("Reveal", type="primary", on_click=state.choose, kwargs={"reveal": True})


def your_guess(s: Settings) -> str:
    answer = st.session_state.get(f"guessed_{s.lesson}")
    return f"You guessed “{answer}”. " if answer else ""


class Draws:
    """An experiment's results, one row for each seed from the link's own on. `draw` shows the rows so far."""

    def __init__(
        self,
        experiment: Experiment,
        seed: int,
        draw: Callable[[pd.DataFrame], None],
        n: int = DRAWS,
        **options: Hashable,
    ) -> None:
        self._run: Callable[[int], Mapping[Any, float]] = lambda n: _one_draw(experiment, seed + n, **options)
        self._draw, self._n, self._place = draw, n, st.empty()
        self._rows = [self._run(0)]
        self._show()

    def finish(self) -> pd.DataFrame:
        """Call this last, so that the rest of the page does not wait for it."""
        due = time.monotonic() + _REDRAW_SECONDS
        for done in range(1, self._n):
            if time.monotonic() > due and done > 1:
                self._show()
                due = time.monotonic() + _REDRAW_SECONDS
            self._rows.append(self._run(done))
        return self._show()

    def _show(self) -> pd.DataFrame:
        table = pd.DataFrame(self._rows).rename_axis("draw")
        if isinstance(table.columns[0], tuple):
            table.columns = pd.MultiIndex.from_tuples(table.columns)
        with self._place.container():
            self._draw(table)
        return table


def error(values: "pd.Series[float]") -> float:
    """Two standard errors of the mean."""
    return float(2 * values.std() / len(values) ** 0.5)


def mean(values: "pd.Series[float]") -> str:
    """With two standard errors, once there are several draws."""
    return number(values.mean()) + (f" ± {number(error(values))}" if len(values) > 1 else "")


def take_away(tables: Mapping[str, pd.DataFrame], module: str, *calls: str) -> None:
    """The draws as CSV, and the Python for the first."""
    with st.container(horizontal=True):
        for label, table in tables.items():
            names = [" ".join(name) if isinstance(name, tuple) else name for name in table.columns]
            show.download(label, table.set_axis(names, axis=1).copy)
    code = "\n".join([f"from cv_engine.experiments import {module}\n", *(f"print({module}.{call})" for call in calls)])
    show.fold("Python for this view", lambda: st.code(code + "\n# Further draws use the next seeds.", wrap_lines=True))


@cached
def _one_draw(experiment: Experiment, seed: int, **options: Hashable) -> Mapping[Any, float]:
    return experiment(seed, **options)
