"""“Python for this view” prints the page's own numbers and draws its picture."""

import shutil

import pandas as pd
import plotly.graph_objects as go
import pytest

import cv_engine as cv
from cv_engine.report import snippets
from cv_engine.report.panels import one_curve, overfitting, paths
from cv_engine.study import split_views
from cv_engine.study.cache import Cache
from cv_engine.study.datasets import ECB_FILE
from cv_engine.study.path_views import PathView
from cv_engine.study.settings import from_url
from cv_engine.study.study import Study
from cv_engine.study.uploads import Upload
from tests.dashboard.driving import returns_table

VIEWS = [
    (None, {}),
    (None, {"strategy": "rules", "cost": 5, "rf": 2, "series": "JPY", "w": 25, "holdout": 20, "embargo": "share"}),
    (None, {"strategy": "neighbors", "data": "break", "cost": 2, "N": 5, "scheme": "rolling"}),
    (None, {"data": "passing", "seed": 3, "N": 16, "k": 8, "metric": "sortino", "trials": 500, "year": 12}),
    ("curve.csv", {"rf": 1}),
    ("variants.csv", {"holdout": 25}),
    ("run.zip", {"cost": 3}),
]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(ECB_FILE, tmp_path)
    table = returns_table().rename(columns={"v5": "benchmark"})
    table.to_csv("variants.csv")
    table[["v0", "benchmark"]].to_csv("curve.csv")
    X, y = cv.features_and_labels(table["v0"], horizon=2, lookback=5)
    found = cv.backtest(cv.Ridge(), X, y, table["v0"], cv.CombinatorialPurgedCV(horizon=2, lookback=5), cost_bps=10)
    cv.save_run("run.zip", paths=found, benchmark=table["benchmark"])
    return tmp_path


@pytest.fixture
def run(monkeypatch, capsys):
    def run_and_draw(code):
        names, shown = {}, []
        monkeypatch.setattr(go.Figure, "show", lambda figure: shown.append(figure))
        exec(code, names)
        assert shown and all(figure.data for figure in shown)
        return names, capsys.readouterr().out

    return run_and_draw


@pytest.mark.parametrize(("file", "query"), VIEWS)
def test_snippets_reproduce_the_pages(file, query, folder, run):
    data = file and Upload.from_paths([folder / file]).read(Cache())
    study = Study.of(from_url({key: str(value) for key, value in query.items()}), data)

    assert run(snippets.splits(study))[0]["layout"].counts == split_views.SplitView(study).layout.counts

    names, printed = run(snippets.paths(study))
    sharpe, interval, *_ = (one_curve.growth if study.is_one_curve else paths.equity)(study).numbers
    assert sharpe.value in printed and interval.value in printed
    if not study.is_one_curve:
        pd.testing.assert_frame_equal(names["paths"].returns, PathView.of(study).paths.returns)

    names, printed = run(snippets.verdict(study))
    assert (names["verdict"].p_value, names["verdict"].deflation.dsr) == (
        study.verdict.p_value,
        study.verdict.deflation.dsr,
    )
    if study.has_variants:
        assert f"PBO is {overfitting.pbo(study).numbers[0].value}" in printed

    pd.testing.assert_frame_equal(run(snippets.trade_offs(study))[0]["forces"], split_views.block_forces(study))
