"""A study's backtest paths, within a budget that keeps a shared server quick."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

import cv_engine as cv
from cv_engine._core.errors import InputError
from cv_engine.backtesting.execution import Progress
from cv_engine.examples.models import Model
from cv_engine.holdout import trade_holdout
from cv_engine.splitting.splitters import Splitter
from cv_engine.study.cache import cached
from cv_engine.study.datasets import Dataset
from cv_engine.study.ranking import deflation
from cv_engine.study.study import Study

MODELS: dict[str, Model] = {"ridge": cv.Ridge(), "neighbors": cv.NearestNeighbors()}
MAX_NEIGHBOR_ROWS = 100_000
MAX_PATHS = 200
_SAMPLE = 8
"""A sample of paths gets half the budget, or this many paths if the whole budget allows them."""
_PATH_CELLS = 4_000_000
_FITTED_ROWS = {"ridge": 2_000_000, "neighbors": 500_000}
_SELECTIONS, _LEAST_FITS, _MOST_FITS = 1500, 28, 1000


@dataclass(frozen=True, eq=False)
class PathView:
    """`splitter` is None for results made elsewhere, and `forward` also where walk-forward has no past to train on."""

    paths: cv.Paths
    splitter: cv.CombinatorialPurgedCV | None
    forward: cv.Paths | None

    @classmethod
    def of(cls, study: Study, progress: Progress | None = None) -> "PathView":
        if (brought := study.data.paths) is not None:
            return cls(replace(brought, **study.rates), None, None)
        job = _Job(study, cpcv(study, study.settings.k), study.settings.w, study.cost_bps, study.settings.rf)
        return _view(job, progress=progress)

    @cached_property
    def beside_forward(self) -> cv.Paths | None:
        """The paths on just the periods that walk-forward tests."""
        return None if self.forward is None else self.paths.over(self.forward.returns.index)


def cpcv(study: Study, k: int, *, budget: float = 1.0) -> cv.CombinatorialPurgedCV:
    """All the paths if the budget allows, else a seeded sample of whole ones."""
    s, n_rows = study.settings, max(1, len(study.periods))
    fits = min(_FITTED_ROWS[s.strategy] // n_rows, _MOST_FITS) if s.strategy in MODELS else _SELECTIONS
    fits = max(int(fits * budget), _LEAST_FITS)
    most = max(7, min(MAX_PATHS, _PATH_CELLS // n_rows))
    whole = cv.CombinatorialPurgedCV(s.N, k, horizon=s.h, lookback=s.w, embargo=s.gap)
    if whole.total_splits > fits:
        most = min(most, max(2, min(fits // s.N, max(_SAMPLE, fits // 2 // s.N))))
    if whole.total_paths <= most:
        return whole
    return cv.CombinatorialPurgedCV(s.N, k, horizon=s.h, lookback=s.w, embargo=s.gap, max_paths=most, rng=s.seed)


def run(study: Study, splitter: Splitter, progress: Progress | None = None) -> cv.Paths:
    s = study.settings
    if s.strategy in MODELS:  # The fits depend on neither the cost nor the rates.
        fitted = _backtest(_Job(study, splitter, s.h, s.w), progress=progress)
        return replace(fitted, **study.rates).with_costs(s.cost)
    return _select(_Job(study, splitter, study.variants.key))


def sharpe_by_k(study: Study, progress: Progress | None = None) -> dict[int, cv.Paths]:
    """The paths for each k that leaves something to train on."""
    found, n = {}, study.settings.N
    for k in range(1, n):
        try:
            found[k] = run(study, cpcv(study, k, budget=min(1, 4 / n)))
        except ValueError:
            if k == 1:
                raise
        if progress:
            progress(k, n - 1)
    return found


def score_holdout(study: Study) -> tuple[str, cv.Paths]:
    """What was chosen or fitted on the rows in view, and its returns on the holdout, as one path."""
    s, data, held = study.settings, study.data, study.data.held
    assert held is not None
    if s.strategy in MODELS:
        seen, later = data.series(s.series), held[s.series].dropna()
        name = study.subject
        returns = trade_holdout(MODELS[s.strategy], seen, later, horizon=s.h, lookback=s.w, cost_bps=s.cost)
    else:
        name = str(deflation(study).best)
        if s.strategy == "rules":
            whole = pd.concat([data.series(s.series), held[s.series].dropna()])
            everything = cv.moving_average_rules(whole, lookback=s.w, only=name).net(s.cost)
            held = everything[everything.index.isin(held.index)]
        returns = held[name].dropna()
    if len(returns) < 3:
        raise InputError("The holdout has fewer than three returns for this strategy. Set more dates aside.")
    return name, cv.Paths(returns.to_frame(0), np.zeros((1, 1), np.intp), np.zeros(1, np.intp), **study.rates)


class _Job:
    """A study and a splitter, with a cache key of only what the result depends on."""

    def __init__(self, study: Study, splitter: Splitter, *more: object) -> None:
        self.study, self.splitter = study, splitter
        self.key = study.data.key, study.settings.series, study.settings.strategy, repr(splitter), *more


@cached
def _view(job: _Job, *, progress: Progress | None) -> PathView:
    """Cached whole, so that it takes one turn and its statistics are worked out once."""
    study, s = job.study, job.study.settings
    assert isinstance(job.splitter, cv.CombinatorialPurgedCV)
    paths = run(study, job.splitter, progress)
    try:
        forward = run(study, cv.WalkForward(s.N - 1, horizon=s.h))
    except ValueError:
        forward = None
    view = PathView(paths, job.splitter, forward)
    _ = paths.summary(), view.beside_forward  # Both are kept once asked for, and then count towards its size.
    return view


@cached
def _problem(data: Dataset, series: str | None, horizon: int, lookback: int) -> tuple[pd.DataFrame, "pd.Series[float]"]:
    return cv.features_and_labels(data.series(series), horizon=horizon, lookback=lookback)


@cached
def _backtest(job: _Job, *, progress: Progress | None) -> cv.Paths:
    s = job.study.settings
    returns = job.study.data.series(s.series)
    if s.strategy == "neighbors" and len(returns) > MAX_NEIGHBOR_ROWS:
        raise InputError(f"Nearest neighbours takes up to {MAX_NEIGHBOR_ROWS:,} rows here. Choose another strategy.")
    features, labels = _problem(job.study.data, s.series, s.h, s.w)
    year = job.study.data.periods_per_year
    return cv.backtest(
        MODELS[s.strategy], features, labels, returns, job.splitter, periods_per_year=year, progress=progress
    )


@cached
def _select(job: _Job) -> cv.Paths:
    study = job.study
    if not study.has_positions:
        return cv.select_best(study.variants.returns, job.splitter, **study.rates)
    rules = study.rules
    return cv.select_best(rules.returns, job.splitter, turnover=rules.turnover, cost_bps=study.cost_bps, **study.rates)
