"""Choosing hyperparameters: by CPCV, by nested selection, and the grid's returns for CSCV."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, Unpack

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from cv_engine._core.checks import whole_number
from cv_engine._core.errors import InputError
from cv_engine._core.periods import Runs
from cv_engine.backtesting.fitting import Fit, Forecast
from cv_engine.backtesting.model_paths import Options, Trial
from cv_engine.backtesting.paths import Paths
from cv_engine.examples.models import Model, fresh
from cv_engine.sharpe import column_sharpes
from cv_engine.splitting.purging import SplitRole, roles_of, runs_of
from cv_engine.splitting.splitters import Splitter, WalkForward

Grid = Mapping[str, Sequence[Any]] | Sequence[Mapping[str, Sequence[Any]]]


@dataclass(frozen=True, eq=False)
class GridResult:
    """`sharpe` has a row for each candidate and a column for each path. The best was picked on the test
    rows, so its score flatters it; `nested_backtest` gives the honest estimate.
    """

    candidates: tuple[dict[str, Any], ...]
    sharpe: pd.DataFrame
    best_params: dict[str, Any]
    best: Paths


def count_fits(grid: Grid, cv: Splitter, *, inner_splits: int | None = None) -> int:
    """The fits that `grid_search` or `walk_forward_returns` will make, or with `inner_splits`, `nested_backtest`."""
    size = len(_candidates(grid))
    return cv.get_n_splits() * (size if inner_splits is None else size * inner_splits + 1)


def grid_search(
    model: Model, grid: Grid, X: Any, y: ArrayLike, returns: ArrayLike, cv: Splitter, **options: Unpack[Options]
) -> GridResult:
    """Backtest every candidate and pick the best mean path Sharpe, net of costs."""
    candidates, trial = _candidates(grid, model), Trial(model, X, y, returns, cv, **options)
    forecasts = _run_grid(trial, candidates)
    sharpe = pd.DataFrame([trial.paths(its).sharpe for its in forecasts], _labels(candidates))
    best = int(sharpe.fillna(0).mean(axis=1).argmax())
    return GridResult(candidates, sharpe.rename_axis(columns="path"), candidates[best], trial.paths(forecasts[best]))


def walk_forward_returns(
    model: Model, grid: Grid, X: Any, y: ArrayLike, returns: ArrayLike, cv: WalkForward, **options: Unpack[Options]
) -> pd.DataFrame:
    """One column of purged walk-forward returns for each candidate: the matrix that `cscv` takes."""
    if not isinstance(cv, WalkForward):
        raise InputError(
            f"cv must be a WalkForward, not {type(cv).__name__}: a model that was trained on the other blocks "
            "biases PBO down. Pass WalkForward(n_splits, horizon=...)."
        )
    candidates, trial = _candidates(grid, model), Trial(model, X, y, returns, cv, **options)
    columns = [trial.paths(its).returns for its in _run_grid(trial, candidates)]
    return pd.concat(columns, axis=1).set_axis(_labels(candidates), axis=1)


def nested_backtest(
    model: Model,
    grid: Grid,
    X: Any,
    y: ArrayLike,
    returns: ArrayLike,
    cv: Splitter,
    *,
    inner_splits: int = 3,
    **options: Unpack[Options],
) -> Paths:
    """Paths on which each split chose its own candidate, by purged k-fold within its training rows.

    The inner folds keep the outer splitter's gaps; under walk-forward they walk forward too.
    `Paths.chosen` lists the choices.
    """
    candidates, trial = _candidates(grid, model), Trial(model, X, y, returns, cv, **options)
    whole_number("inner_splits", inner_splits, 2)
    folds = [list(_inner_folds(trial, split, inner_splits)) for split in range(len(trial.splits))]
    fits = [
        Fit(f"split {split}, inner fold {fold}", model, train, test, candidate, options.get("position"))
        for split, its_folds in enumerate(folds)
        for candidate in candidates
        for fold, (train, test) in enumerate(its_folds)
    ]
    forecasts = iter(trial.run(fits, to_follow=len(folds)))
    chosen = tuple(
        candidates[int(np.argmax([_inner_score(trial, its_folds, forecasts) for _ in candidates]))]
        for its_folds in folds
    )
    return trial.paths(trial.run(trial.fits(chosen, residuals=True), done=len(fits)), chosen)


def _inner_folds(trial: Trial, split: int, n_folds: int) -> Iterator[tuple[Runs, Runs]]:
    """Folds of one split's training periods, purged on the whole timeline so that the gaps keep their length."""
    n_periods, forward = trial.plan.gaps.n_periods, isinstance(trial.plan.cv, WalkForward)
    available = np.zeros(n_periods, dtype=bool)
    for start, stop in trial.splits[split][0]:
        available[start:stop] = True
    for periods in np.array_split(np.flatnonzero(available), n_folds + forward)[forward:]:
        tested = np.zeros(n_periods, dtype=bool)
        tested[periods] = True
        train = available & (roles_of(trial.plan.gaps.segments(runs_of(tested))) == SplitRole.TRAIN)
        if forward:
            train[tested.argmax() :] = False
        if not (train.any() and tested.any()):
            raise InputError(f"An inner fold of split {split} has no training rows. Lower horizon or lookback.")
        yield runs_of(train), runs_of(tested)


def _inner_score(trial: Trial, folds: Sequence[tuple[Runs, Runs]], forecasts: Iterator[Forecast]) -> float:
    positions = np.zeros(len(trial.sample.y))
    scored = np.zeros(len(trial.sample.timeline), dtype=bool)
    for _, test in folds:
        positions[trial.sample.timeline.rows(test)] = next(forecasts).positions
        for start, stop in test:
            scored[start:stop] = True
    gross, turnover = trial.whole_ledger.book(positions)
    net = (gross - trial.cost_bps / 1e4 * turnover)[scored[:-1]]
    return float(np.nan_to_num(column_sharpes(net[:, np.newaxis], trial.periods_per_year, trial.risk_free)[0]))


def _run_grid(trial: Trial, candidates: Sequence[Mapping[str, Any]]) -> list[list[Forecast]]:
    n = len(trial.splits)
    forecasts = trial.run([fit for candidate in candidates for fit in trial.fits([candidate] * n)])
    return [forecasts[start : start + n] for start in range(0, len(forecasts), n)]


def _candidates(grid: Grid, model: Model | None = None) -> tuple[dict[str, Any], ...]:
    found: list[dict[str, Any]] = []
    for part in [grid] if isinstance(grid, Mapping) else grid:
        for name, values in part.items():
            if isinstance(values, str) or not hasattr(values, "__len__") or not len(values):
                raise InputError(f"The grid's {name!r} must be a list of values to try, not {values!r}.")
        found += [dict(zip(part, values, strict=True)) for values in product(*part.values())]
    if not found:
        raise InputError("The grid is empty. Map each setting's name to a list of values.")
    for candidate in found if model is not None else ():
        fresh(model, candidate)  # A misspelt setting fails now, before any fit.
    return tuple(found)


def _labels(candidates: Sequence[Mapping[str, Any]]) -> pd.Index:
    return pd.Index([", ".join(f"{name}={value}" for name, value in each.items()) for each in candidates])
