"""Choosing hyperparameters: by CPCV, by nested selection, and the grid's returns for CSCV."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from itertools import islice, product
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from cv_engine._core.checks import whole_number
from cv_engine._core.errors import InputError
from cv_engine._core.periods import Runs
from cv_engine._core.wording import counted, number_text
from cv_engine.backtesting.costs import net_of_costs
from cv_engine.backtesting.execution import Progress
from cv_engine.backtesting.fitting.copies import describe
from cv_engine.backtesting.fitting.fits import Fit, Forecast
from cv_engine.backtesting.fitting.positions import PositionRule
from cv_engine.backtesting.model_paths import Backtester, Options
from cv_engine.backtesting.paths import Paths
from cv_engine.backtesting.variants import Search
from cv_engine.examples.models import Model
from cv_engine.sharpe import column_sharpes
from cv_engine.splitting.purging import SplitRole, roles_of, runs_of
from cv_engine.splitting.reach import Duration
from cv_engine.splitting.splitters import Splitter, WalkForward

Grid = Mapping[str, Sequence[Any]] | Iterable[Mapping[str, Sequence[Any]]]
Candidate = dict[str, Any]

MAX_CANDIDATES = 100_000


@dataclass(frozen=True, eq=False, repr=False)
class GridResult:
    """What `grid_search` found. The best was picked on the test rows, so its score flatters it.

    Attributes
    ----------
    candidates : tuple of dict
        The settings that were tried.
    sharpe : DataFrame
        A row for each candidate, and a column for each path.
    best_params : dict
        The candidate with the best mean Sharpe.
    best : Paths
        That candidate's paths. They remember how many were tried, and `judge` allows for it.
    """

    candidates: tuple[Candidate, ...]
    sharpe: pd.DataFrame
    best_params: Candidate
    best: Paths

    def __repr__(self) -> str:
        return (
            f"The best of {counted(len(self.candidates), 'candidate')}: {_name(self.best_params)}\n"
            f"  Mean Sharpe: {number_text(self.best.summary()['mean'])}, which the search flatters"
        )


def count_fits(grid: Grid, cv: Splitter, *, inner_splits: int | None = None) -> int:
    """How many fits a search will make, before it is run.

    Parameters
    ----------
    grid : dict, list of dicts or ParameterGrid
        Each setting's name, with the values to try.
    cv : CombinatorialPurgedCV, PurgedKFold or WalkForward
        The splits.
    inner_splits : int, optional
        Count for `nested_backtest`, and not for `grid_search` or `walk_forward_returns`.

    Returns
    -------
    int

    Examples
    --------
    >>> count_fits({"alpha": [1, 10, 100]}, WalkForward(5, horizon=1))
    15
    """
    size = len(_candidates(grid))
    if inner_splits is None:
        return cv.get_n_splits() * size
    return cv.get_n_splits() * (size * whole_number("inner_splits", inner_splits, 2) + 1)


def grid_search(
    model: Model,
    grid: Grid,
    X: Any,
    y: ArrayLike,
    returns: ArrayLike | pd.DataFrame,
    cv: Splitter,
    *,
    cost_bps: float = 0.0,
    position: PositionRule | None = None,
    predict_proba: bool = False,
    hold: int | Duration | None = None,
    sample_weight: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    assets: ArrayLike | None = None,
    periods_per_year: float | None = None,
    risk_free: float = 0.0,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> GridResult:
    """Backtest every candidate, and pick the one with the best mean Sharpe over its paths, net of costs.

    The pick is made on the test rows. `nested_backtest` gives the honest estimate of what picking earns.

    Parameters
    ----------
    model, X, y, returns, cv
        As in `backtest`.
    grid : dict, list of dicts or ParameterGrid
        Each setting's name, with the values to try.
    cost_bps, position, predict_proba, hold, sample_weight, groups, assets
        As in `backtest`.
    periods_per_year, risk_free, executor, progress
        As in `backtest`.

    Returns
    -------
    GridResult

    Examples
    --------
    >>> import cv_engine as cv
    >>> returns = cv.simulate_break(1000, before=0.3, after=0.3)
    >>> X, y = cv.features_and_labels(returns, horizon=1, lookback=1)
    >>> folds = cv.PurgedKFold(4, horizon=1, lookback=1)
    >>> cv.grid_search(cv.NearestNeighbors(), {"n_neighbors": [1, 100]}, X, y, returns, folds).best_params
    {'n_neighbors': 100}
    """
    options, candidates = Options.among(locals()), _candidates(grid)
    backtester = Backtester(model, X, y, returns, cv, options, candidates)
    sharpes, best_score = [], -np.inf
    for candidate, paths in _backtest_each(backtester, candidates):
        sharpes.append(paths.sharpe)
        if (score := np.nan_to_num(paths.sharpe).mean()) > best_score:
            best_score, best_params, best = score, candidate, paths
    table = pd.DataFrame(sharpes, _names(candidates), best.returns.columns)
    return GridResult(candidates, table, best_params, best)


def walk_forward_returns(
    model: Model,
    grid: Grid,
    X: Any,
    y: ArrayLike,
    returns: ArrayLike | pd.DataFrame,
    cv: WalkForward,
    *,
    cost_bps: float = 0.0,
    position: PositionRule | None = None,
    predict_proba: bool = False,
    hold: int | Duration | None = None,
    sample_weight: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    assets: ArrayLike | None = None,
    periods_per_year: float | None = None,
    risk_free: float = 0.0,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> pd.DataFrame:
    """Each candidate's purged walk-forward returns: the table that `judge`, `cscv` and `save_run` take.

    Parameters
    ----------
    model, X, y, returns
        As in `backtest`.
    grid : dict, list of dicts or ParameterGrid
        Each setting's name, with the values to try.
    cv : WalkForward
        No other splitter will do, because a model that has seen the later blocks biases PBO down.
    cost_bps, position, predict_proba, hold, sample_weight, groups, assets
        As in `backtest`.
    periods_per_year, risk_free, executor, progress
        As in `backtest`.

    Returns
    -------
    DataFrame
        One column for each candidate, net of costs. It remembers their parameters and turnover for `save_run`.

    Examples
    --------
    >>> import cv_engine as cv
    >>> returns = cv.simulate_break(400)
    >>> X, y = cv.features_and_labels(returns, horizon=1, lookback=4)
    >>> variants = cv.walk_forward_returns(cv.Ridge(), {"alpha": [1, 100]}, X, y, returns, cv.WalkForward(3, horizon=1))
    >>> variants.columns.tolist(), len(variants)
    (['alpha=1', 'alpha=100'], 299)
    """
    options, candidates = Options.among(locals()), _candidates(grid)
    if not isinstance(cv, WalkForward):
        raise InputError(
            f"cv must be a WalkForward, not {type(cv).__name__}: a model that was trained on the other blocks "
            "biases PBO down. Pass WalkForward(n_splits, horizon=...)."
        )
    backtester = Backtester(model, X, y, returns, cv, options, candidates)
    dates, names = backtester.ledger.dates, _names(candidates)
    before_costs, turnover = np.empty((2, len(candidates), len(dates)))
    with backtester.run(_fits_of_each(backtester, candidates)) as forecasts:
        for number in range(len(candidates)):
            before_costs[number], turnover[number] = backtester.ledger.book(backtester.stitch(forecasts).positions[0])
    search = Search(
        before_costs=pd.DataFrame(before_costs.T, dates, names),
        turnover=turnover.T,
        parameters=pd.DataFrame(candidates, names),
        cost_bps=backtester.cost_bps,
        periods_per_year=backtester.periods_per_year,
        risk_free=backtester.risk_free,
    )
    return search.returns()


def nested_backtest(
    model: Model,
    grid: Grid,
    X: Any,
    y: ArrayLike,
    returns: ArrayLike | pd.DataFrame,
    cv: Splitter,
    *,
    inner_splits: int = 3,
    cost_bps: float = 0.0,
    position: PositionRule | None = None,
    predict_proba: bool = False,
    hold: int | Duration | None = None,
    sample_weight: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    assets: ArrayLike | None = None,
    periods_per_year: float | None = None,
    risk_free: float = 0.0,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> Paths:
    """Paths on which each split chose its own candidate, from its own training rows alone.

    Parameters
    ----------
    model, X, y, returns, cv
        As in `backtest`.
    grid : dict, list of dicts or ParameterGrid
        Each setting's name, with the values to try.
    inner_splits : int
        The purged folds within each training set. They keep the gaps of `cv`, and walk forward if it does.
    cost_bps, position, predict_proba, hold, sample_weight, groups, assets
        As in `backtest`.
    periods_per_year, risk_free, executor, progress
        As in `backtest`.

    Returns
    -------
    Paths
        Its `chosen` lists each split's settings, which had the best Sharpe on the inner folds, net of costs.

    Examples
    --------
    >>> import cv_engine as cv
    >>> returns = cv.simulate_break(1000, before=0.3, after=0.3)
    >>> X, y = cv.features_and_labels(returns, horizon=1, lookback=1)
    >>> folds = cv.PurgedKFold(2, horizon=1, lookback=1)
    >>> cv.nested_backtest(cv.NearestNeighbors(), {"n_neighbors": [1, 50]}, X, y, returns, folds).chosen
    ({'n_neighbors': 50}, {'n_neighbors': 50})
    """
    options, candidates = Options.among(locals()), _candidates(grid)
    whole_number("inner_splits", inner_splits, 2)
    backtester = Backtester(model, X, y, returns, cv, options, candidates)
    folds_by_split = [list(_inner_folds(backtester, split, inner_splits)) for split in range(len(backtester.splits))]
    inner_fits = [
        Fit(f"split {split}, inner fold {fold}", model, train, test, candidate, predict_proba)
        for split, folds in enumerate(folds_by_split)
        for candidate in candidates
        for fold, (train, test) in enumerate(folds)
    ]
    chosen = []
    with backtester.run(inner_fits, to_follow=len(folds_by_split)) as forecasts:
        for folds in folds_by_split:
            scores = [_inner_score(backtester, folds, forecasts) for _ in candidates]
            chosen.append(candidates[int(np.argmax(scores))])
    in_words = f"{describe(model)}, tuned in each split among {counted(len(candidates), 'candidate')}"
    with backtester.run(backtester.fits(chosen), done=len(inner_fits)) as forecasts:
        return backtester.paths(forecasts, in_words, tuple(chosen))


def _inner_folds(backtester: Backtester, split: int, n_folds: int) -> Iterator[tuple[Runs, Runs]]:
    """Folds of one split's training periods, purged on the whole timeline so that the gaps keep their length."""
    gaps, walks_forward = backtester.plan.gaps, isinstance(backtester.cv, WalkForward)
    available = np.zeros(gaps.n_periods, dtype=bool)
    for start, stop in backtester.splits[split][0]:
        available[start:stop] = True
    never_tested = 1 if walks_forward else 0
    for periods in np.array_split(np.flatnonzero(available), never_tested + n_folds)[never_tested:]:
        tested = np.zeros(gaps.n_periods, dtype=bool)
        tested[periods] = True
        train = available & (roles_of(gaps.segments(runs_of(tested))) == SplitRole.TRAIN)
        if walks_forward:
            train[tested.argmax() :] = False
        if not (train.any() and tested.any()):
            raise InputError(f"An inner fold of split {split} has no training rows. Lower horizon or lookback.")
        yield runs_of(train), runs_of(tested)


def _inner_score(backtester: Backtester, folds: Sequence[tuple[Runs, Runs]], forecasts: Iterator[Forecast]) -> float:
    """Take one forecast for each fold, and give their Sharpe on the returns that follow the folds' periods."""
    ledger = backtester.whole_ledger
    starts = np.append(ledger.period_starts, len(ledger.dates))
    positions, is_scored = np.zeros(len(backtester.sample.y)), np.zeros(len(ledger.dates), dtype=bool)
    for _, test in folds:
        rows = backtester.sample.timeline.rows(test)
        positions[rows] = backtester.sizing.positions(next(forecasts).predictions, rows)
        for start, stop in test:
            is_scored[starts[start] : starts[stop]] = True
    net = net_of_costs(*ledger.book(positions), backtester.cost_bps)[is_scored, np.newaxis]
    return float(np.nan_to_num(column_sharpes(net, backtester.periods_per_year, backtester.risk_free)[0]))


def _fits_of_each(backtester: Backtester, candidates: Sequence[Candidate]) -> list[Fit]:
    return [fit for candidate in candidates for fit in backtester.fits([candidate] * len(backtester.splits))]


def _backtest_each(backtester: Backtester, candidates: Sequence[Candidate]) -> Iterator[tuple[Candidate, Paths]]:
    """One candidate's paths at a time, so that a large grid needs no more memory than one backtest."""
    model = describe(backtester.model)
    with backtester.run(_fits_of_each(backtester, candidates)) as forecasts:
        for candidate in candidates:
            in_words = f"{model} with {_name(candidate)}, the best of {counted(len(candidates), 'candidate')}"
            yield candidate, replace(backtester.paths(forecasts, in_words), n_trials=len(candidates))


def _candidates(grid: Any) -> tuple[Candidate, ...]:
    """Every combination of the grid's values."""
    grid = getattr(grid, "param_grid", grid)  # A ParameterGrid holds its grids as a list.
    found: list[Candidate] = []
    is_list = isinstance(grid, Iterable) and not isinstance(grid, Mapping)
    parts = list(islice(grid, MAX_CANDIDATES + 1)) if is_list else [grid]
    if is_list and _are_candidates(parts):
        parts = [{name: [value] for name, value in part.items()} for part in parts]
    for part in parts:
        if not isinstance(part, Mapping):
            raise InputError(f"A grid maps each setting's name to a list of values, which {part!r} does not.")
        for name, values in part.items():
            if isinstance(values, str) or not hasattr(values, "__len__") or not len(values):
                raise InputError(f"The grid's {name!r} must be a list of values to try, not {values!r}.")
        for values in product(*part.values()):
            if len(found) == MAX_CANDIDATES:
                raise InputError(f"The grid has more than {MAX_CANDIDATES:,} candidates. Try fewer values.")
            found.append(dict(zip(part, values, strict=True)))
    if not found:
        raise InputError("The grid is empty. Map each setting's name to a list of values.")
    return tuple(found)


def _are_candidates(parts: Sequence[Any]) -> bool:
    """Whether each part has one value for each setting, as `list(ParameterGrid)` and `ParameterSampler` give.

    A tuple may be one value or several, so there must be a plain value too.
    """
    if not all(isinstance(part, Mapping) for part in parts):
        return False
    values = [value for part in parts for value in part.values()]
    plain = [isinstance(value, str) or not hasattr(value, "__len__") for value in values]
    return any(plain) and all(
        is_plain or isinstance(value, tuple) for is_plain, value in zip(plain, values, strict=True)
    )


def _name(candidate: Candidate) -> str:
    texts = (describe(value) if hasattr(value, "fit") else value for value in candidate.values())
    return ", ".join(f"{name}={text}" for name, text in zip(candidate, texts, strict=True)) or "the model as given"


def _names(candidates: Sequence[Candidate]) -> pd.Index:
    """A different name for each candidate. One that would repeat gets a number."""
    seen: Counter[str] = Counter()
    names = []
    for name in map(_name, candidates):
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return pd.Index(names)
