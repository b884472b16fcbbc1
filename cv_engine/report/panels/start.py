"""One picture for each of the three uses."""

import pandas as pd

from cv_engine import plot
from cv_engine._core.wording import number_text
from cv_engine.experiments import ladder
from cv_engine.report import sentences
from cv_engine.report.panels import trade_offs
from cv_engine.report.panels.panel import Chart, Panel
from cv_engine.study.path_views import PathView
from cv_engine.study.study import Study

_HEIGHT = 270
_RUNGS = ("Shuffled folds", "Purged and embargoed")


def leak(study: Study) -> Panel:
    rungs = {name: study.cache.call(ladder.climb, name, study.settings.seed) for name in _RUNGS}
    leaky, honest = (number_text(rung.sharpe, 1) for rung in rungs.values())
    drawing = plot.growth.drawing(pd.DataFrame({name: rung.returns for name, rung in rungs.items()}), height=_HEIGHT)
    sentence = (
        f"On pure noise, shuffled folds report a Sharpe of {leaky}. With the leak closed, the same model gets {honest}."
    )
    return Panel([Chart("Equity curves on noise", drawing, sentence)])


def some_paths(study: Study) -> Panel:
    found = PathView.of(study).paths
    sentence = f"{sentences.whose(study)} The mean Sharpe is {number_text(found.summary()['mean'])}."
    drawing = plot.paths.drawing(found, benchmark=study.variants.benchmark(), height=_HEIGHT)
    return Panel([Chart("Equity curves of the paths", drawing, sentence)])


def forces(study: Study) -> Panel:
    chart = trade_offs.forces_chart(study, _HEIGHT)
    sentence = "Few blocks miss a lasting edge. Short blocks mistake a passing edge for a lasting one."
    return Panel([Chart(chart.name, chart.drawing, sentence)])
