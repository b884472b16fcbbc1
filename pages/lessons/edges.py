"""Lesson 2: skill by distance from a fold's edge, and by the number of folds."""

import pandas as pd

from cv_engine import plot
from cv_engine._core.wording import number_text
from cv_engine.experiments import ladder
from cv_engine.report.panels import lessons
from cv_engine.report.panels.panel import Chart, Panel
from cv_engine.study.settings import Settings
from cv_engine.study.study import Study
from pages.lessons import guessing
from pages.lessons.draws import Draws, mean_text, print_means
from pages.ui import controls, live

_OPTIONS = {"About 0": 0.0, "About 0.2": 0.2, "Above 0.5": 0.6}
_DISTANCE, _FOLDS = "Days from the fold's edge", "Number of folds, unpurged"
_SET_UP = """
The market and the model are those of lesson 1. Now there are ten folds of 100 days. They are not shuffled, and no
day is dropped.

We measure skill by the *IC*: the correlation of the forecasts with what really followed. 0 is none, and 1 is perfect.
"""


def claim(settings: Settings) -> str:
    return "The leak lives at the edges"


def ask(study: Study) -> None:
    question = "What IC will the model show on the first and last day of a test fold?"
    guessing.ask(study, lessons.ten_folds, _SET_UP, question, list(_OPTIONS), needs=_draws(study.settings))


def reveal(study: Study) -> dict[str, pd.DataFrame]:
    by_distance, by_folds = (draws.table() for draws in _draws(study.settings))
    at_edge, model = by_distance["Unpurged", "1"], "Nearest neighbours"
    near = (
        f"At the edge the IC is {mean_text(at_edge)}, and deep inside the fold it is "
        f"{number_text(by_distance['Unpurged', '16–50'].mean())}. With purging, the edge gets "
        f"{number_text(by_distance['Purged', '1'].mean())}."
    )
    many = (
        f"More folds have more edges, so the IC rises from {number_text(by_folds[model, '5'].mean())} to "
        f"{mean_text(by_folds[model, '50'])}. Ridge gains less, because a straight line cannot memorise single days."
    )
    charts = [
        Chart("Skill by distance from the edge", plot.profiles.drawing(by_distance, _DISTANCE), near),
        Chart("Skill by the number of folds", plot.profiles.drawing(by_folds, _FOLDS), many),
    ]
    live.still(Panel(charts, side_by_side=True), key="edges")
    guessing.check(study.settings, guessing.nearest(_OPTIONS, at_edge.mean()))
    controls.switch("plant_edge", study.settings)
    tables = {"By distance": by_distance, "By folds": by_folds}
    return {label: table.set_axis(table.columns.map(" ".join), axis=1) for label, table in tables.items()}


def code(settings: Settings) -> str:
    lines = []
    for name, draws, title in zip(("by_distance", "by_folds"), _draws(settings), (_DISTANCE, _FOLDS), strict=True):
        lines += [f"{name} = {draws.code}", print_means(name), f"cv.plot.profiles({name}, {title!r}).show()", ""]
    return guessing.script("ladder, repeat", *lines[:-1])


def _draws(settings: Settings) -> list[Draws]:
    """Few rows lie right at an edge, so their IC needs more draws."""
    edge = (settings.plant_edge,)
    return [
        Draws(ladder.skill_by_distance, settings.seed, 60, edge),
        Draws(ladder.skill_by_folds, settings.seed, 20, edge),
    ]
