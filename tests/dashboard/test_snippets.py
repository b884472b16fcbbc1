"""“Python for this view” gives the page's own numbers."""

import pandas as pd
import pytest

from cv_engine._core.folders import ASSETS
from cv_engine.report import snippets
from cv_engine.study import ranking as overfitting
from cv_engine.study.path_views import PathView
from cv_engine.study.split_views import SplitView
from cv_engine.study.study import Study

VIEWS = [
    {},
    {"strategy": "rules", "cost": 5.0, "rf": 2.0, "series": "JPY", "w": 25, "holdout": 20, "embargo": "share"},
    {"strategy": "neighbors", "data": "break", "cost": 2.0, "N": 5, "scheme": "rolling"},
    {"data": "passing", "seed": 3, "N": 16, "k": 8, "metric": "sortino", "trials": 500, "year": 12.0},
]


def run(code):
    names = {}
    exec(code, names)
    return names


@pytest.mark.parametrize("chosen", VIEWS)
def test_snippets_reproduce_the_pages(chosen, monkeypatch):
    monkeypatch.chdir(ASSETS)
    study = Study.of(chosen)
    splits, paths = SplitView.of(study.settings, study.periods), PathView.of(study)
    assert run(snippets.splits(splits))["counts"] == splits.counts
    pd.testing.assert_frame_equal(run(snippets.paths(study, paths))["paths"].returns, paths.paths.returns)
    found = run(snippets.overfitting(study))
    assert found["result"].summary() == overfitting.ranking(study).summary
    assert found["best"].dsr == overfitting.deflation(study).dsr
    assert run(snippets.trade_offs(study))["sweep"]["pbo"].equals(overfitting.sweep(study)["pbo"])
