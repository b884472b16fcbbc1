"""Lesson 6: from splits to paths, step by step."""

import pandas as pd

from cv_engine.experiments import walkthroughs
from cv_engine.report.panels import lessons
from cv_engine.study.settings import Settings
from cv_engine.study.study import Study
from pages.lessons import guessing
from pages.ui import live
from pages.ui.waiting import compute

_STEP_MS = 1500
_ASKED = walkthroughs.splitter(Settings.lesson_groups, Settings.lesson_test_groups)
_SET_UP = f"""
CPCV cuts this history into **N = {_ASKED.n_groups}** groups. Each split tests **k = {_ASKED.n_test_groups}** of them,
and trains a new model on the rest. That gives {_ASKED.get_n_splits()} splits, and none tests the whole history.

A *path* is a whole history, joined from one test block for each group. No block may be used twice.
"""


def claim(settings: Settings) -> str:
    return "Test blocks from different splits join into paths"


def ask(study: Study) -> None:
    question, asked = "How many paths can be made?", ["lesson_groups", "lesson_test_groups", "assembly_step", "path"]
    guessing.ask(study, lessons.six_splits, _SET_UP, question, ["1", "3", "6", "12"], needs=[], asks_about=asked)


def reveal(study: Study) -> dict[str, pd.DataFrame]:
    n_groups, n_test_groups, path, step = lessons.assembly_choice(study.settings)
    paths = compute(walkthroughs.ridge_paths, study.settings.seed, n_groups, n_test_groups)
    steps = live.Slider("assembly_step", high=n_groups + 1, value=step, play_ms=_STEP_MS)
    which = live.Slider("path", high=paths.n_paths - 1, value=path)
    live.panel(lessons.assembly, study, steps, which, "lesson_groups", "lesson_test_groups")
    guessing.check(study.settings, str(_ASKED.n_paths))
    return {"Paths": paths.to_frame()}


def code(settings: Settings) -> str:
    n_groups, n_test_groups, path, step = lessons.assembly_choice(settings)
    return guessing.script(
        "walkthroughs",
        f"paths = walkthroughs.ridge_paths({settings.seed}, n_groups={n_groups}, n_test_groups={n_test_groups})",
        'print(paths.path_table.max() + 1, "splits,", paths.path_table.size, "blocks,", paths.n_paths, "paths")',
        'print("The split that gives each group to each path:", paths.path_table, sep="\\n")',
        f"print(cv.plot.assembly_caption(paths, {path}, step={step}))",
        f"cv.plot.path_assembly(paths, {path}, step={step}).show()",
        f"cv.plot.paths(paths, path={path}).show()",
    )
