"""An experiment's many draws, computed in the workers and shared by everyone who asks for the same."""

from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import pandas as pd
import streamlit as st

from cv_engine._core.wording import number_text
from cv_engine.experiments.repeating import Experiment, repeat
from cv_engine.plot.lesson_figures import error_of_mean
from pages.server import workers
from pages.ui.waiting import result_of

Job = tuple[Hashable, ...]
"""The arguments of `repeat` for a part of the draws."""

_one_at_a_time = ThreadPoolExecutor(1, "early draws")
"""Nobody waits for an early draw, so all of them together take only one worker."""
_JOBS = 10
"""Several short jobs use every core, and let other people's pages in between."""


@dataclass(frozen=True)
class Draws:
    """`experiment(seed, *arguments)` for `count` seeds, from the link's own on."""

    experiment: Experiment
    first_seed: int
    count: int
    arguments: tuple[Hashable, ...] = ()

    @property
    def seeds(self) -> range:
        return range(self.first_seed, self.first_seed + self.count)

    @property
    def code(self) -> str:
        """The Python expression for `table()`."""
        module = self.experiment.__module__.rpartition(".")[2]
        arguments = "".join(f", {argument!r}" for argument in self.arguments)
        return f"repeat({module}.{self.experiment.__name__}, {self.seeds}{arguments})"

    @property
    def jobs(self) -> list[Job]:
        return [(self.experiment, self.seeds[first::_JOBS], *self.arguments) for first in range(_JOBS)]

    def table(self, meanwhile: Callable[[pd.DataFrame], object] | None = None) -> pd.DataFrame:
        """One row for each draw. Unless they are known already, `meanwhile` is given the first to show."""
        known: pd.DataFrame | None = workers.CACHE.peek((self,))
        if known is not None:
            return known
        if meanwhile is not None:
            meanwhile(result_of(workers.submit(repeat, self.experiment, self.seeds[:1], *self.arguments)))
        started = [workers.submit(repeat, *job) for job in self.jobs]
        try:
            table = pd.concat([result_of(job) for job in started]).sort_index()
        finally:
            for job in started:
                job.cancel()
        return workers.CACHE.get((self,), lambda: table)


def start_early(needed: Sequence[Draws]) -> None:
    """Have these draws computed for later, in place of any that this user's last question still waits for."""
    for waiting in st.session_state.get("early jobs", ()):
        waiting.cancel()
    st.session_state["early jobs"] = [_one_at_a_time.submit(_run, job) for draws in needed for job in draws.jobs]


def mean_text(values: "pd.Series[float]") -> str:
    """The mean of the draws, with its error."""
    return f"{number_text(values.mean())}\N{NO-BREAK SPACE}±\N{NO-BREAK SPACE}{number_text(error_of_mean(values))}"


def print_means(name: str) -> str:
    """The Python that prints what `mean_text` writes, for each column of the table called `name`."""
    return f'print(pd.DataFrame({{"mean": {name}.mean(), "±": 2 * {name}.sem()}}).round(2))'


def _run(job: Job) -> None:
    workers.submit(repeat, *job).result()
