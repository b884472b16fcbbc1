"""The paths of a selection: in each split, trade the variant that did best on the training rows."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import cache, cached_property, partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from cv_engine._core.checks import Floats, Ints, number_frame, real_number, returns_frame, risk_free_rate
from cv_engine._core.errors import InputError
from cv_engine._core.moments import Moments
from cv_engine._core.periods import Runs, year_length
from cv_engine._core.wording import counted
from cv_engine.backtesting.costs import BASIS_POINT, net_of_costs, turnover_of
from cv_engine.backtesting.design import Design, check_size, total_paths, training_cuts
from cv_engine.backtesting.paths import Paths, path_frame
from cv_engine.splitting.splitters import Splitter, check_splitter

_ROUNDING = 1e-12
"""Scores that differ by less are tied, and a variance below this share of its terms is none."""
_SCORES_AT_A_TIME = 1 << 18
_COSTS_SCANNED = 16
_COST_PRECISION = 1e-3
_HIGHEST_COST_BPS = 10_000


def select_best(
    returns: ArrayLike | pd.DataFrame,
    cv: Splitter,
    *,
    positions: ArrayLike | None = None,
    turnover: ArrayLike | None = None,
    cost_bps: float = 0.0,
    periods_per_year: float | None = None,
    risk_free: float = 0.0,
) -> Paths:
    """In each split, trade the variant with the best Sharpe on the training rows. Ties go to the first.

    Parameters
    ----------
    returns : DataFrame or array
        One column for each variant, before costs. They are already earned, so nothing is shifted or held.
    cv : CombinatorialPurgedCV, PurgedKFold or WalkForward
        The splits.
    positions : DataFrame or array, optional
        The position that earned each of `returns`. Every change is charged, a change of variant too.
    turnover : DataFrame or array, optional
        How much was traded for each of `returns`. By default it is the change in `positions`.
    cost_bps : float
        The cost of trading one unit, in basis points. It needs `positions` or `turnover`. Picks are made net of it.
    periods_per_year : float, optional
        By default it is read from the dates, and is 252 without dates.
    risk_free : float
        The annual rate that every Sharpe is measured above.

    Returns
    -------
    Paths
        Its `chosen` lists each split's pick.

    Examples
    --------
    >>> import cv_engine as cv
    >>> variants = cv.simulate_strategies(1000, 5, sharpe=5).set_axis(list("abcde"), axis=1)
    >>> cv.select_best(variants, cv.PurgedKFold(3, horizon=0, lookback=0)).chosen
    ('a', 'a', 'a')
    """
    check_splitter(cv)
    cost_bps, risk_free = real_number("cost_bps", cost_bps, least=0), risk_free_rate(risk_free)
    has_trades = positions is not None or turnover is not None
    if cost_bps and not has_trades:
        raise InputError("Returns alone do not say what was traded, so cost_bps needs positions= or turnover= as well.")
    frame = returns_frame(returns, fractions=has_trades or bool(risk_free))
    check_size(cv, n_periods=len(frame))
    held = None if positions is None else _beside_returns("positions", positions, returns, frame)
    traded = None if turnover is None else _beside_returns("turnover", turnover, returns, frame)
    if traded is None and held is not None:
        traded = turnover_of(held)
    plan = cv.plan(cv.timeline(returns))  # Not `frame`: label ends follow the rows as they were given.
    training = [train for train, _ in plan.runs()]
    path_table = cv.path_table
    edges = np.array(plan.edges[-path_table.shape[1] - 1 :])
    year = year_length(periods_per_year, frame.index[edges[0] :])
    splits = SelectionSplits(training, edges, path_table, Design.of(cv), total_paths(cv))
    return Selection(frame, traded, held, splits, year, risk_free).paths(cost_bps)


class SelectionSplits(NamedTuple):
    """Each split's training rows, the edges of the groups that are tested, and how the splits make paths."""

    training: Sequence[Runs]
    edges: Ints
    path_table: Ints
    design: Design | None
    total_paths: int


class Selection:
    """Variants and splits, ready to pick from at any cost."""

    def __init__(
        self,
        returns: pd.DataFrame,
        turnover: NDArray[Any] | None,
        positions: NDArray[Any] | None,
        splits: SelectionSplits,
        periods_per_year: float,
        risk_free: float,
    ) -> None:
        self.returns, self.turnover, self.positions = returns, turnover, positions
        self.training, self.edges, self.path_table, self.design, self.total_paths = splits
        self.dates = returns.index[self.edges[0] :]
        self.periods_per_year, self.risk_free = periods_per_year, risk_free
        self.scores = _TrainingScores(returns.to_numpy(), turnover, self.training, risk_free / periods_per_year)
        self._break_even: dict[float, float] = {}

    def paths(self, cost_bps: float) -> Paths:
        """The paths of picking net of this cost, and paying it."""
        picks = self.scores.best(cost_bps)
        variant_of_group = picks[self.path_table]
        returns, turnover = self._stitch(self.returns.to_numpy(), variant_of_group), None
        if self.turnover is not None:
            turnover = self._stitch(self.turnover, variant_of_group)
            turnover[:, self.edges[:-1] - self.edges[0]] = self._opening_trades(variant_of_group)
            returns = net_of_costs(returns, turnover, cost_bps)
        return Paths(
            path_frame(returns, self.dates),
            path_table=self.path_table,
            group_starts=self.edges[:-1] - self.edges[0],
            periods_per_year=self.periods_per_year,
            risk_free=self.risk_free,
            cost_bps=cost_bps,
            turnover=None if turnover is None else turnover.T,
            chosen=tuple(self.returns.columns[picks]),
            description=f"The best of {counted(self.returns.shape[1], 'variant')}, picked afresh in each split",
            design=self.design,
            total_paths=self.total_paths,
            _selection=None if turnover is None else self,
        )

    def break_even_cost_bps(self, hurdle: float) -> float:
        """The lowest cost at which the mean path, picked net of that cost, earns no more than `hurdle` a period."""
        if hurdle not in self._break_even:
            self._break_even[hurdle] = _first_loss(cache(partial(self._cost_borne, hurdle=hurdle)))
        return self._break_even[hurdle]

    def _cost_borne(self, cost_bps: float, hurdle: float) -> float:
        """The cost that would use up the profit of the picks that are made at `cost_bps`."""
        variant_of_group = self.scores.best(cost_bps)[self.path_table]
        earned, traded = self._group_totals[:, np.arange(len(self.edges) - 1), variant_of_group].sum(axis=(1, 2))
        traded += self._opening_trades(variant_of_group).sum()
        profit = earned - hurdle * len(self.path_table) * len(self.dates)
        if not traded:
            return math.inf if profit > 0 else -math.inf
        return float(profit / traded / BASIS_POINT)

    @cached_property
    def _group_totals(self) -> Floats:
        """Groups by variants, twice: what is earned, and what is traded after the group's first row."""
        assert self.turnover is not None
        starts = self.edges[:-1]
        earned = np.add.reduceat(self.returns.to_numpy(), starts)
        traded = np.add.reduceat(self.turnover, starts, dtype=np.float64) - self.turnover[starts]
        return np.array([earned, traded])

    def _opening_trades(self, variant_of_group: Ints) -> Floats:
        """Paths by groups: the trade on each group's first row, where the variant may change."""
        assert self.turnover is not None
        starts = self.edges[:-1]
        trades: Floats = self.turnover[starts, variant_of_group].astype(np.float64)
        if self.positions is None:
            return trades
        new = self.positions[starts, variant_of_group].astype(np.float64)
        old = self.positions[starts[1:] - 1, variant_of_group[:, :-1]]
        changes_variant = variant_of_group[:, 1:] != variant_of_group[:, :-1]
        trades[:, 0] = np.abs(new[:, 0])  # A path starts flat.
        trades[:, 1:] = np.where(changes_variant, np.abs(new[:, 1:] - old), trades[:, 1:])
        return trades

    def _stitch(self, table: NDArray[Any], variant_of_group: Ints) -> Floats:
        """Paths by periods, with each group copied from its variant's column."""
        stitched, first = np.empty((len(variant_of_group), len(self.dates))), self.edges[0]
        for start, stop, variants in zip(self.edges, self.edges[1:], variant_of_group.T, strict=False):
            stitched[:, start - first : stop - first] = table[start:stop].T[variants]
        return stitched


def _first_loss(cost_borne: Callable[[float], float]) -> float:
    """The lowest cost that is more than the picks made at that cost can bear. NaN if there is none."""
    limit = cost_borne(0.0)
    if not 0 < limit < math.inf:
        return limit if math.isfinite(limit) else math.nan

    # A higher cost changes the picks, so the profit moves in jumps. Step up to the first loss, then close in.
    low, high = 0.0, limit / _COSTS_SCANNED
    while cost_borne(high) > high:
        if high > _HIGHEST_COST_BPS:
            return math.nan
        low, high = high, high + max(limit, high) / _COSTS_SCANNED
    while high - low > _COST_PRECISION:
        if cost_borne(low) == cost_borne(high):  # The same picks at both ends, so there is no jump between them.
            return cost_borne(low)
        middle = (low + high) / 2
        low, high = (middle, high) if cost_borne(middle) > middle else (low, middle)
    return high


class _TrainingScores:
    """Each variant's Sharpe on each split's training rows, at any cost.

    Training sets share their edges, so each stretch between two edges is read once, and scores come from its moments.
    """

    def __init__(self, returns: Floats, turnover: NDArray[Any] | None, training: Sequence[Runs], hurdle: float) -> None:
        self.returns, self.turnover = returns, turnover
        self.cuts = training_cuts([*training, [(0, len(returns))]])
        self.moments = Moments.of(returns, self.cuts, offset=hurdle)
        self.varies = self.moments.varying()
        if not self.varies.any():
            raise InputError("No column varies, so none has a Sharpe ratio. Check that the table holds returns.")
        stretch_from = {cut: number for number, cut in enumerate(self.cuts)}
        self.trains_on = np.zeros((len(training), len(self.cuts) - 1), dtype=bool)
        for split, train in enumerate(training):
            for start, stop in train:
                self.trains_on[split, stretch_from[start] : stretch_from[stop]] = True

    def best(self, cost_bps: float) -> Ints:
        """The number of each split's best column."""
        mean, spread = self._net_moments(cost_bps)
        count = self.moments.count[:, np.newaxis]
        centre = (count * mean).sum(axis=0) / count.sum()
        sums = count * (mean - centre)  # From the whole history's mean, so that little cancels below.
        squares = spread + sums * (mean - centre)

        picks = np.empty(len(self.trains_on), dtype=np.intp)
        step = max(1, _SCORES_AT_A_TIME // max(mean.shape))
        for first in range(0, len(picks), step):
            used = self.trains_on[first : first + step].astype(np.float64)
            n, total, square = used @ count, used @ sums, used @ squares
            scatter = square - total**2 / n
            deviation = np.sqrt(np.where(scatter > _ROUNDING * square, scatter, np.inf) / np.maximum(n - 1, 1))
            scores = np.where(self.varies, (centre + total / n) / deviation, -np.inf)  # 0 where these rows are flat.
            top = scores.max(axis=1, keepdims=True)
            picks[first : first + step] = np.argmax(scores >= top - _ROUNDING * (1 + np.abs(top)), axis=1)
        return picks

    def _net_moments(self, cost_bps: float) -> tuple[Floats, Floats]:
        """Stretches by variants: the mean of the net returns, and their sum of squares about it."""
        if not cost_bps:
            return self.moments.mean, self.moments.spread
        mean_traded, spread_traded, cross_products = self._turnover_moments
        cost = cost_bps * BASIS_POINT
        spread = self.moments.spread - 2 * cost * cross_products + cost**2 * spread_traded
        return net_of_costs(self.moments.mean, mean_traded, cost_bps), spread

    @cached_property
    def _turnover_moments(self) -> tuple[Floats, Floats, Floats]:
        """The turnover's mean and, about that mean, its sum of squares and of products with the returns."""
        assert self.turnover is not None
        mean, spread, cross_products = np.empty((3, *self.moments.mean.shape))
        for stretch, (start, stop) in enumerate(pairwise(self.cuts)):
            apart = self.turnover[start:stop].astype(np.float64)
            mean[stretch] = apart.mean(axis=0)
            apart -= mean[stretch]
            spread[stretch] = np.einsum("ij,ij->j", apart, apart)
            cross_products[stretch] = np.einsum("ij,ij->j", apart, self.returns[start:stop])
        return mean, spread, cross_products


def _beside_returns(name: str, table: Any, returns: ArrayLike | pd.DataFrame, frame: pd.DataFrame) -> NDArray[Any]:
    """`table` in the order of `frame`: by label between two frames, else row for row with `returns` as given."""
    if np.shape(table) != np.shape(returns):
        raise InputError(f"{name} must have the shape of returns, {np.shape(returns)}, not {np.shape(table)}.")
    has_same_labels = isinstance(table, pd.DataFrame) and all(map(pd.Index.equals, table.axes, frame.axes, strict=True))
    if has_same_labels and (values := np.asarray(table)).dtype in (np.int8, np.int16):
        return values  # Small integers need no check, and take a fraction of the memory of floats.
    if not isinstance(returns, pd.DataFrame | pd.Series):
        return number_frame(np.asarray(table), name).to_numpy()
    if not isinstance(table, pd.DataFrame | pd.Series):
        return number_frame(pd.DataFrame(np.asarray(table), returns.index), name).to_numpy()
    found = number_frame(table, name)
    if found.shape[1] == 1:
        found = found.set_axis(frame.columns, axis=1)
    if not (found.index.equals(frame.index) and set(found.columns) == set(frame.columns)):
        raise InputError(f"{name} must have the dates and the columns of returns. Give it the same labels.")
    return (found if found.columns.equals(frame.columns) else found[frame.columns]).to_numpy()
