"""One piece of a page or of the report: charts with their numbers and words, and nothing about how they are laid out.

All text here is plain, never Markdown or HTML, because it may hold a user's names.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from cv_engine._core.errors import InputError
from cv_engine.study.study import Study


@dataclass(frozen=True)
class Number:
    """A headline figure, written out with its unit, and the definition that its tooltip gives."""

    label: str
    value: str
    definition: str


@dataclass(frozen=True)
class Chart:
    """A drawing from `cv_engine.plot`.

    `name` is what a screen reader calls it, and `sentence` says what to see. `hint` says what a click does, so only
    a page shows it.
    """

    name: str
    drawing: Mapping[str, Any]
    sentence: str = ""
    hint: str = ""


@dataclass(frozen=True)
class Action:
    """A button that changes settings, which are given by their full names."""

    label: str
    settings: Mapping[str, Any]


@dataclass(frozen=True)
class Answer:
    """One of the verdict's questions.

    Attributes
    ----------
    question : as a reader would ask it.
    answer : "yes", "no" or "cannot tell".
    reason : a sentence with the one number that decides it.
    """

    question: str
    answer: str
    reason: str


@dataclass(frozen=True)
class Panel:
    """Any of the parts may be missing.

    Attributes
    ----------
    charts : the pictures, each with its sentence.
    numbers : the headline figures.
    sentences : further words, which follow the charts.
    tables : tables for people to read, rounded and with units.
    actions : buttons, which only a page shows.
    answers : the verdict.
    problem : what is wrong with the data or the settings, and what to change.
    side_by_side : whether the charts share a row where there is room.
    """

    charts: Sequence[Chart] = ()
    numbers: Sequence[Number] = ()
    sentences: Sequence[str] = ()
    tables: Sequence[pd.DataFrame] = field(default=(), repr=False)
    actions: Sequence[Action] = ()
    answers: Sequence[Answer] = ()
    problem: str | None = None
    side_by_side: bool = False


PanelMaker = Callable[[Study], Panel]


def make(maker: PanelMaker, study: Study) -> Panel:
    """The panel or, where the data or a setting does not allow it, one that says why."""
    try:
        return maker(study)
    except InputError as error:
        return Panel(problem=str(error))
