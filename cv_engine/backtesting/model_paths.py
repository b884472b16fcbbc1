"""A model's backtest paths: fit it afresh in each split, stitch its positions, then book them."""

from __future__ import annotations

from collections.abc import Generator, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import dataclass, fields, replace
from functools import cached_property, partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from cv_engine._core.checks import Floats, real_number, risk_free_rate, whole_number
from cv_engine._core.errors import InputError
from cv_engine._core.periods import Timeline, year_length
from cv_engine._core.wording import counted
from cv_engine.backtesting.costs import net_of_costs
from cv_engine.backtesting.design import Design, check_size, total_paths, training_cuts
from cv_engine.backtesting.execution import Progress, run_all
from cv_engine.backtesting.fitting.alignment import is_row_count, period_labels, row_labels, stated_dates
from cv_engine.backtesting.fitting.copies import check_model, describe, unfitted_copy, weight_keyword
from cv_engine.backtesting.fitting.fits import Fit, Forecast, Sample, run_fit
from cv_engine.backtesting.fitting.positions import PositionRule, Sizing, rank_ic
from cv_engine.backtesting.ledger import Hold, Ledger
from cv_engine.backtesting.market_returns import MarketReturns, refuse_unclear_months
from cv_engine.backtesting.paths import Paths, path_frame
from cv_engine.examples.models import Model
from cv_engine.splitting.reach import Duration, check_length, is_duration, label_end_times
from cv_engine.splitting.splitters import Splitter, check_splitter

_ROUNDING = 1e-9
"""Means that vary by less than this share of the largest label differ by rounding alone."""


def backtest(
    model: Model,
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
) -> Paths:
    """The out-of-sample paths of trading a model's predictions, with the model fitted afresh in each split.

    Parameters
    ----------
    model : object with ``fit`` and ``predict``
        It is copied for each split, and must not have learned anything that a copy would keep.
    X : DataFrame or array
        The features, indexed by the date on which they were known, or by date and asset.
    y : Series or array
        The labels. A Series is matched to X by label, and an array by position. A row whose label is NaN is
        predicted, but not trained on.
    returns : Series, array or DataFrame
        Fractions. ``returns[t]`` is the return over (t−1, t], so a position taken at t earns those dated after t.
        They may have more dates than X. For a panel, index them like X, or give one column for each asset.
    cv : CombinatorialPurgedCV, PurgedKFold or WalkForward
        The splits.
    cost_bps : float
        The cost of trading one unit, in basis points.
    position : "sign", "rank" or function, optional
        By default the prediction's sign; with labels of 0 and 1, long above a half and short below. "rank" makes
        a long-short book of each date's assets, neutral and with a gross exposure of 1. A function gets one split's
        predictions as a Series, labelled by date and asset, and gives a position for each.
    predict_proba : bool
        Take a classifier's probability of up, less that of down, as its prediction. By default that is the position.
    hold : int or duration, optional
        How long a position is held, in its asset's rows of X or in time. By default, until its label ends.
    sample_weight : Series or array, optional
        A weight for each row. It reaches the model's ``fit``, through pipelines and searches too.
    groups, assets : Series or array, optional
        Each row's timestamp and asset, where X's index does not give them.
    periods_per_year : float, optional
        By default it is read from the returns' dates, and is 252 without dates.
    risk_free : float
        The annual rate that every Sharpe is measured above.
    executor : concurrent.futures.Executor, optional
        Where the fits run. The result is the same bit for bit.
    progress : function, optional
        Called with the fits done and the fits in all.

    Returns
    -------
    Paths
        One return for each date and path, dated when it was earned, and the predictions behind them.

    Examples
    --------
    >>> import cv_engine as cv
    >>> returns = cv.simulate_break(1000, before=0.3, after=0.3)
    >>> X, y = cv.features_and_labels(returns, horizon=1, lookback=1)
    >>> paths = cv.backtest(cv.Ridge(), X, y, returns, cv.CombinatorialPurgedCV(6, 2, horizon=1, lookback=1))
    >>> paths.n_paths, bool(paths.sampling_interval()[0] > 0)
    (5, True)
    """
    backtester = Backtester(model, X, y, returns, cv, Options.among(locals()))
    settings: list[Mapping[str, Any]] = [{}] * len(backtester.splits)
    with backtester.run(backtester.fits(settings)) as forecasts:
        return backtester.paths(forecasts, describe(model))


@dataclass(frozen=True)
class Options:
    """The keywords that `backtest` and the searches share. `backtest` explains them."""

    cost_bps: float
    position: PositionRule | None
    predict_proba: bool
    hold: int | Duration | None
    sample_weight: ArrayLike | None
    groups: ArrayLike | None
    assets: ArrayLike | None
    periods_per_year: float | None
    risk_free: float
    executor: Executor | None
    progress: Progress | None

    @classmethod
    def among(cls, arguments: Mapping[str, Any]) -> Options:
        """The options among all the arguments of a call."""
        return cls(**{option.name: arguments[option.name] for option in fields(cls)})


class Stitched(NamedTuple):
    """Predictions and positions as paths by rows of X, and whether a classifier made them."""

    predictions: NDArray[Any]
    positions: Floats
    from_classifier: bool


class Backtester:
    """A backtest's checked inputs, which all its fits and paths share. Each of `candidates` is checked too."""

    def __init__(
        self,
        model: Model,
        X: Any,
        y: ArrayLike,
        returns: Any,
        cv: Splitter,
        options: Options,
        candidates: Sequence[Mapping[str, Any]] = ({},),
    ) -> None:
        check_splitter(cv)
        for settings in candidates:
            _check_candidate(model, settings, options)
        self.model, self.cv, self.options = model, cv, options
        self.cost_bps = real_number("cost_bps", options.cost_bps, least=0)
        self.risk_free = risk_free_rate(options.risk_free)

        timeline = _timeline(X, y, returns, cv, options)
        sample = Sample.of(model, X, y, timeline, options.sample_weight)
        self.sizing = Sizing(options.position, options.predict_proba, sample, row_labels(timeline))
        self.market = MarketReturns.of(returns, timeline)
        refuse_unclear_months(timeline, self.market)
        check_size(cv, n_periods=len(self.market.calendar), n_rows=len(sample.y))

        self.path_table, self.plan = cv.path_table, cv.plan(timeline)
        self.splits = list(self.plan.runs())
        self.sample = replace(sample, cuts=training_cuts(train for train, _ in self.splits))
        self.edges = self.plan.edges[-self.path_table.shape[1] - 1 :]  # Of the groups that are tested.
        self.hold, self._hold_in_words = _holding(timeline, cv, options.hold)
        self.ledger = Ledger(timeline, self.market, self.hold, first=self.edges[0], is_book=self.sizing.is_book)
        # From the paths' own dates, so that a saved table of them has the same Sharpe when it is loaded.
        self.periods_per_year = year_length(options.periods_per_year, self.ledger.dates)

    @cached_property
    def whole_ledger(self) -> Ledger:
        """Unlike `ledger`, this covers the first group of a walk-forward too."""
        if not self.edges[0]:
            return self.ledger
        return Ledger(self.sample.timeline, self.market, self.hold, is_book=self.sizing.is_book)

    def fits(self, settings: Sequence[Mapping[str, Any]]) -> list[Fit]:
        """One fit for each split, with that split's settings."""
        return [
            Fit(f"split {number}", self.model, train, test, settings[number], self.options.predict_proba)
            for number, (train, test) in enumerate(self.splits)
        ]

    def run(self, fits: Sequence[Fit], *, done: int = 0, to_follow: int = 0) -> closing[Generator[Forecast]]:
        """The fits' forecasts, in order. Progress also counts the fits `done` before these and those `to_follow`."""
        progress = self.options.progress
        report = (lambda some, total: progress(done + some, done + total + to_follow)) if progress else None
        return closing(run_all(run_fit, self.sample, fits, self.options.executor, report))

    def paths(self, forecasts: Iterator[Forecast], model_in_words: str, chosen: tuple[Any, ...] = ()) -> Paths:
        """Take one forecast for each split from `forecasts`, and book the paths that they make."""
        predictions, positions, from_classifier = self.stitch(forecasts)
        returns, turnover = np.empty((2, len(self.path_table), len(self.ledger.dates)))
        for path, its_positions in enumerate(positions):
            before_costs, turnover[path] = self.ledger.book(its_positions)
            returns[path] = net_of_costs(before_costs, turnover[path], self.cost_bps)

        timeline, labels = self.sample.timeline, self.sizing.labels
        tested = timeline.rows([(self.edges[0], self.edges[-1])]) if self.edges[0] else slice(None)
        table, periods = path_frame(predictions[:, tested], labels[tested]), timeline.period_of_row[tested]
        residuals = find_rank_ic = None
        if predictions.dtype.kind == "f" and self.sample.y.dtype.kind in "biuf":
            truth = np.where(self.sample.has_label, self.sample.y, np.nan)[tested]
            if not from_classifier:
                residuals = _residuals_by_period(truth, predictions[0, tested], periods)
            if timeline.assets is not None and len(timeline) < len(labels):
                find_rank_ic = partial(rank_ic, table, truth, periods, timeline.times)
        return Paths(
            path_frame(returns, self.ledger.dates),
            path_table=self.path_table,
            group_starts=self.ledger.period_starts[np.array(self.edges[:-1]) - self.edges[0]],
            periods_per_year=self.periods_per_year,
            risk_free=self.risk_free,
            cost_bps=self.cost_bps,
            turnover=turnover.T,
            chosen=chosen,
            residuals=residuals,
            description=f"{model_in_words}, {self.sizing}, held {self._hold_in_words}",
            design=Design.of(self.cv),
            total_paths=total_paths(self.cv),
            predictions=table,
            _find_rank_ic=find_rank_ic,
        )

    def stitch(self, forecasts: Iterator[Forecast]) -> Stitched:
        """Take one forecast for each split, and hand each of its test groups to the path that it belongs to."""
        timeline, from_classifier = self.sample.timeline, False
        shape = len(self.path_table), len(self.sample.y)
        predictions = np.zeros(shape, dtype=np.float64 if self.sample.y.dtype.kind in "biuf" else object)
        positions = np.zeros(shape)
        for (_, test), feeds in zip(self.splits, self._paths_fed, strict=True):
            forecast, rows = next(forecasts), timeline.rows(test)
            sized = self.sizing.positions(forecast.predictions, rows)
            from_classifier |= forecast.from_classifier
            for path, group in feeds:
                its_rows = self._rows_of_group[group]
                in_forecast = _places(its_rows, among=rows)
                predictions[path, its_rows] = forecast.predictions[in_forecast]
                positions[path, its_rows] = sized[in_forecast]
        self.sizing.refuse_looking_ahead(forecast.predictions, rows, sized)
        return Stitched(predictions, positions, from_classifier)

    @cached_property
    def _paths_fed(self) -> list[list[tuple[int, int]]]:
        """For each split, the paths that take a group from it, with that group."""
        fed: list[list[tuple[int, int]]] = [[] for _ in self.splits]
        for path, splits in enumerate(self.path_table.tolist()):
            for group, split in enumerate(splits):
                fed[split].append((path, group))
        return fed

    @cached_property
    def _rows_of_group(self) -> list[Any]:
        """Each tested group's rows, as a slice where they are side by side."""
        groups = [self.sample.timeline.rows([run]) for run in pairwise(self.edges)]
        return [slice(rows[0], rows[-1] + 1) if rows[-1] - rows[0] < len(rows) else rows for rows in groups]


def _places(rows: Any, *, among: NDArray[np.intp]) -> Any:
    """Where some rows stand among more rows, which are ascending."""
    if not isinstance(rows, slice):
        return among.searchsorted(rows)
    return slice(*among.searchsorted([rows.start, rows.stop]))


def _check_candidate(model: Model, settings: Mapping[str, Any], options: Options) -> None:
    check_model(model, settings)
    if options.sample_weight is not None:
        weight_keyword(unfitted_copy(model, settings))
    if options.predict_proba and not hasattr(unfitted_copy(model, settings), "predict_proba"):
        raise InputError(f"{type(model).__name__} has no predict_proba. Use a classifier that does, or leave it out.")


def _timeline(X: Any, y: Any, returns: Any, cv: Splitter, options: Options) -> Timeline:
    """X's own periods. If X only counts its rows, their dates may be stated elsewhere."""
    timeline = cv.timeline(X, options.groups, options.assets, y=None if options.groups is None else y)
    if timeline.is_dated or options.groups is not None or not (timeline.index is None or is_row_count(timeline.index)):
        return timeline
    dates = stated_dates(X, y, returns)
    return timeline if dates is None else cv.timeline(dates, None, options.assets)


def _holding(timeline: Timeline, cv: Splitter, hold: int | Duration | None) -> tuple[Hold, str]:
    """How long the ledger holds each position, and the same in words."""
    if hold is None:
        length = max(cv.horizon, 1) if isinstance(cv.horizon, int) else cv.horizon
    elif not is_duration(hold):
        length = whole_number("hold", hold, 1)
    elif timeline.is_dated:
        length = check_length("hold", hold)
    else:
        raise InputError("hold is a duration, but X has no dates. Index X by date, or count periods.")
    if isinstance(length, int):
        return length, f"for {counted(length, 'period')}"
    ends = label_end_times(timeline, length)
    if (labels := period_labels(timeline)) is not timeline.times:  # The ends are row numbers of an undated X.
        ends = labels.take(np.minimum(ends, len(labels) - 1).astype(np.intp))
    return ends, "until its label ends" if hold is None else f"for {str(length).removesuffix(' 00:00:00')}"


def _residuals_by_period(labels: Floats, predictions: Floats, periods: NDArray[np.intp]) -> Floats | None:
    """Label minus prediction, averaged over each period's assets. None where that mean says nothing of the model.

    It says nothing if the labels' own mean never varies, as when they are demeaned on each date, or the fit is exact.
    """
    known = ~np.isnan(labels)
    labels, predictions, periods = labels[known], predictions[known], periods[known]
    counts = np.bincount(periods)
    mean_labels, mean_predictions = (
        np.bincount(periods, values)[counts > 0] / counts[counts > 0] for values in (labels, predictions)
    )
    residuals = mean_labels - mean_predictions
    if not len(labels) or min(np.ptp(mean_labels), np.ptp(residuals)) <= _ROUNDING * np.abs(labels).max():
        return None
    return np.asarray(residuals)
