"""Backtest paths: one out-of-sample return for each period, several times over, and their statistics."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from os import PathLike
from typing import Any, Protocol

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from cv_engine._core.checks import Floats, Ints, real_number, returns_frame, risk_free_rate
from cv_engine._core.errors import InputError
from cv_engine._core.periods import year_length
from cv_engine._core.wording import counted, number_text, time_text
from cv_engine.backtesting.costs import BASIS_POINT, net_of_costs
from cv_engine.backtesting.design import Design
from cv_engine.sharpe import SharpeEstimate, column_sharpes

RULES_OF_THUMB = {
    "shuffled k-fold": 0.20,
    "shuffled k-fold, purged": 0.30,
    "walk-forward": 0.40,
    "purged walk-forward": 0.55,
    "CPCV median path": 0.60,
    "CPCV lower-quartile path": 0.50,
}
"""Unsourced multipliers from a backtest's Sharpe to a live one. Label them so wherever they are shown."""

_PATHS_MEASURED = 5
"""The standard error is that of this many evenly spaced paths. They share one history, so more add little."""
_QUANTILES = {"worst": 0.0, "lower_quartile": 0.25, "median": 0.5, "upper_quartile": 0.75, "best": 1.0}


class Reselection(Protocol):
    """A choice among variants that can be made again at another cost."""

    def paths(self, cost_bps: float) -> Paths: ...
    def break_even_cost_bps(self, hurdle: float) -> float: ...


@dataclass(frozen=True, eq=False, repr=False)
class Paths:
    """A strategy's out-of-sample histories. `backtest`, `select_best` and `assemble_paths` make them.

    Attributes
    ----------
    returns : DataFrame
        One column for each path, net of costs. A return is dated when it was earned.
    path_table : array of int
        Path p takes group g from split ``path_table[p, g]``.
    group_starts : array of int
        The row of `returns` at which each group starts.
    periods_per_year : float
        What annualises every figure.
    risk_free : float
        The annual rate that every Sharpe is measured above.
    cost_bps : float
        The cost of trading one unit, in basis points, that `returns` have paid.
    turnover : array or None
        How much was traded for each of `returns`. None where positions are not known.
    chosen : tuple
        The column or the settings that each split picked, if it picked any.
    residuals : array or None
        For a regression, the first path's label minus prediction in each period, averaged over the assets.
    description : str
        The strategy in words. It is empty for results made elsewhere.
    design : Design or None
        The splitter's groups and gaps. None for results made elsewhere.
    total_paths : int
        How many paths the splitter has. It exceeds `n_paths` where these are a sample.
    predictions : DataFrame or None
        A model's out-of-sample prediction for each tested row of X, with one column for each path.
    n_trials : int
        How many candidates these paths were picked from by their own result, as in `grid_search`. Otherwise 1.

    Examples
    --------
    >>> import cv_engine as cv
    >>> returns = cv.simulate_break(600, before=0.3, after=0.3)
    >>> X, y = cv.features_and_labels(returns, horizon=1, lookback=1)
    >>> paths = cv.backtest(cv.Ridge(), X, y, returns, cv.CombinatorialPurgedCV(4, 2, horizon=1, lookback=1))
    >>> paths.returns.shape
    (599, 3)
    >>> paths.statistics().columns.tolist()
    ['sharpe', 'annual_return', 'annual_volatility', 'max_drawdown']
    >>> bool(paths.with_costs(10).sharpe.mean() < paths.sharpe.mean())
    True
    """

    returns: pd.DataFrame
    path_table: Ints
    group_starts: Ints
    periods_per_year: float
    risk_free: float = 0.0
    cost_bps: float = 0.0
    turnover: Floats | None = None
    chosen: tuple[Any, ...] = ()
    residuals: Floats | None = None
    description: str = ""
    design: Design | None = None
    total_paths: int = 0
    predictions: pd.DataFrame | None = None
    n_trials: int = 1
    _find_rank_ic: Callable[[], pd.DataFrame] | None = field(default=None, kw_only=True)
    _selection: Reselection | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        object.__setattr__(self, "total_paths", max(self.total_paths, self.n_paths))

    @classmethod
    def of_series(cls, returns: ArrayLike, *, periods_per_year: float | None = None, risk_free: float = 0.0) -> Paths:
        """One fixed history as a single path, so that it has the same statistics and pictures.

        >>> Paths.of_series([0.1, -0.5, 0.2]).drawdown().round(2).ravel().tolist()
        [0.0, -0.5, -0.4]
        """
        frame = returns_frame(returns)
        if frame.shape[1] != 1:
            raise InputError(f"returns must be one series, not {frame.shape[1]}. Pass one column.")
        name = frame.columns[0]
        return cls(
            path_frame(frame.to_numpy().T, frame.index),
            path_table=np.zeros((1, 1), dtype=np.intp),
            group_starts=np.zeros(1, dtype=np.intp),
            periods_per_year=year_length(periods_per_year, frame.index),
            risk_free=risk_free_rate(risk_free),
            description=name if isinstance(name, str) else "",
        )

    @property
    def n_paths(self) -> int:
        """How many paths `returns` holds."""
        return int(self.returns.shape[1])

    @cached_property
    def sharpe(self) -> Floats:
        """Each path's annualised Sharpe; NaN for one that never varies."""
        return column_sharpes(self._values, self.periods_per_year, self.risk_free)

    @property
    def coincide(self) -> bool:
        """Whether there are several paths and all are the same."""
        return self.n_paths > 1 and bool((self._values == self._values[:, :1]).all())

    @property
    def median_path(self) -> int:
        """The number of the path with the median Sharpe; the lower of two."""
        return int(np.argsort(np.nan_to_num(self.sharpe), kind="stable")[(self.n_paths - 1) // 2])

    @cached_property
    def rank_ic(self) -> pd.DataFrame | None:
        """For a model on a panel: the rank correlation of predictions and labels on each date, for each path."""
        return None if self._find_rank_ic is None else self._find_rank_ic()

    def equity(self) -> Floats:
        """The growth of 1, as periods by paths. A path that loses everything stays at 0."""
        growth = np.maximum(1 + self._values, 0)
        return np.cumprod(growth, axis=0, out=growth)

    def drawdown(self) -> Floats:
        """How far each path is below its highest point so far, as periods by paths."""
        return _drawdown(self.equity())

    def statistics(self) -> pd.DataFrame:
        """A row for each path: annualised Sharpe, compound return and volatility, and the deepest drawdown."""
        equity, years = self.equity(), len(self.returns) / self.periods_per_year
        with np.errstate(over="ignore"):
            compound = equity[-1] ** (1 / years) - 1
        columns = {
            "sharpe": self.sharpe,
            "annual_return": compound,
            "annual_volatility": self._values.std(axis=0, ddof=1) * math.sqrt(self.periods_per_year),
            "max_drawdown": _drawdown(equity).min(axis=0),
        }
        return pd.DataFrame(columns, self.returns.columns)

    def summary(self, threshold: float = 0.0) -> dict[str, float]:
        """The distribution of the paths' Sharpes, with the sampling interval of their mean.

        `pooled` is the Sharpe of all their returns end to end. `share_above` is the share above `threshold`.
        """
        return self._summary | {"share_above": float(np.mean(self.sharpe > threshold))}

    def sampling_interval(self, confidence: float = 0.95) -> tuple[float, float]:
        """The interval around the paths' mean Sharpe. It allows for autocorrelation.

        It is as wide as one path's, because the paths share one history and so add no observations.
        """
        return self._estimate.interval(confidence)

    def over(self, index: pd.Index) -> Paths:
        """These paths' returns on the periods that `index` shares with them, such as those a walk-forward tests."""
        kept = self.returns.index.isin(index)
        if kept.sum() < 2:
            raise InputError("index shares fewer than two periods with these paths. Give dates of the same history.")
        kept_before = np.concatenate([[0], np.cumsum(kept)])
        return replace(
            self,
            returns=self.returns[kept],
            group_starts=kept_before[self.group_starts],
            turnover=None if self.turnover is None else self.turnover[kept],
            residuals=None,
            predictions=None,
            _find_rank_ic=None,
            _selection=None,
        )

    def with_rates(self, *, periods_per_year: float | None = None, risk_free: float | None = None) -> Paths:
        """The same returns, annualised at another `periods_per_year` or measured above another `risk_free`."""
        year = self.periods_per_year
        if periods_per_year is not None:
            year = real_number("periods_per_year", periods_per_year, above=0)
        rate = self.risk_free if risk_free is None else risk_free_rate(risk_free)
        if (year, rate) == (self.periods_per_year, self.risk_free):
            return self
        return replace(self, periods_per_year=year, risk_free=rate)

    def with_costs(self, cost_bps: float) -> Paths:
        """These paths at another cost. No model is fitted again, but `select_best` picks again, net of that cost."""
        if self.turnover is None:
            raise InputError("These returns come without positions, so no trading costs can be applied.")
        if (cost_bps := real_number("cost_bps", cost_bps, least=0)) == self.cost_bps:
            return self
        if self._selection is not None:
            picked_again = self._selection.paths(cost_bps)
            return picked_again.with_rates(periods_per_year=self.periods_per_year, risk_free=self.risk_free)
        net = net_of_costs(self._values, self.turnover, cost_bps - self.cost_bps)
        return replace(self, returns=path_frame(net.T, self.returns.index), cost_bps=cost_bps)

    @cached_property
    def break_even_cost_bps(self) -> float:
        """The cost at which the mean path earns only the risk-free rate, whatever it pays now.

        It is negative if the mean path earns less even at no cost, and NaN if no trade is known.
        """
        hurdle = self.risk_free / self.periods_per_year
        if self._selection is not None:
            return self._selection.break_even_cost_bps(hurdle)
        if self.turnover is None or not self.turnover.any():
            return math.nan
        return float(self.cost_bps + (self._values.mean() - hurdle) / self.turnover.mean() / BASIS_POINT)

    def after_haircuts(self, *, capacity: float = 0.0, regime: float = 0.0) -> Floats:
        """Each path's Sharpe after giving up these shares of it in turn. A haircut never improves a loss."""
        for name, share in ("capacity", capacity), ("regime", regime):
            if real_number(name, share, least=0) > 1:
                raise InputError(f"{name} is a share from 0 to 1, not {share}.")
        return np.minimum(self.sharpe, self.sharpe * (1 - capacity) * (1 - regime))

    def to_frame(self) -> pd.DataFrame:
        """The `split, date, return, path` table that `assemble_paths` and the dashboard load."""
        lengths = np.diff([*self.group_starts, len(self.returns)])
        return pd.DataFrame(
            {
                "split": np.repeat(self.path_table, lengths, axis=1).ravel(),
                "date": self.returns.index[np.tile(np.arange(len(self.returns)), self.n_paths)],
                "return": self._values.T.ravel(),
                "path": np.repeat(np.arange(self.n_paths), len(self.returns)),
            }
        )

    def to_csv(self, path: str | PathLike[str]) -> None:
        """Save `to_frame`. `save_run` also keeps the costs, the rates and the design."""
        self.to_frame().to_csv(path, index=False)

    def __repr__(self) -> str:
        figures = {name: number_text(value) for name, value in self._summary.items()}
        dates = self.returns.index
        sample = f" (a sample of {self.total_paths:,})" if self.total_paths > self.n_paths else ""
        lines = [
            f"{counted(self.n_paths, 'path')}{sample} of {counted(len(dates), 'period')}, "
            f"from {time_text(dates[0])} to {time_text(dates[-1])}, at {self.periods_per_year:.4g} a year",
            f"Sharpe: {figures['mean']} (95 % interval {figures['interval_low']} to {figures['interval_high']})",
        ]
        if self.n_paths > 1:
            lines.append(f"Worst and best path: {figures['worst']} and {figures['best']}")
        if self.rank_ic is not None:
            lines.append(f"Mean rank IC: {number_text(self.rank_ic.mean().mean(), 3)}")
        if self.turnover is not None:
            lines.append(f"Cost: {self.cost_bps:g} basis points")
        if self.description:
            lines.append(f"Strategy: {self.description}")
        if self.design is not None:
            lines.append(f"Splits: {self.design}")
        return "\n  ".join(lines)

    @cached_property
    def _values(self) -> Floats:
        return self.returns.to_numpy()

    @cached_property
    def _estimate(self) -> SharpeEstimate:
        """The paths' mean Sharpe, with the standard error of a typical path."""
        varying = np.flatnonzero(~np.isnan(self.sharpe))
        if not len(varying):
            return SharpeEstimate.of(self._values[:, 0], self.periods_per_year, self.risk_free)
        some = varying[:: math.ceil(len(varying) / _PATHS_MEASURED)]
        each = [SharpeEstimate.of(self._values[:, path], self.periods_per_year, self.risk_free) for path in some]
        error = math.sqrt(np.mean([estimate.standard_error**2 for estimate in each]))
        return replace(each[0], sharpe=float(self.sharpe[varying].mean()), standard_error=error)

    @cached_property
    def _summary(self) -> dict[str, float]:
        end_to_end = self._values.reshape(-1, 1, order="A")
        pooled = float(column_sharpes(end_to_end, self.periods_per_year, self.risk_free)[0])
        low, high = self.sampling_interval()
        return {"pooled": pooled, **_distribution(self.sharpe), "interval_low": low, "interval_high": high}


def path_frame(by_path: Floats, index: pd.Index) -> pd.DataFrame:
    """One row of values for each path, as a table with one column for each path."""
    return pd.DataFrame(by_path.T, index, pd.RangeIndex(len(by_path), name="path"), copy=False)


def _drawdown(equity: Floats) -> Floats:
    peak = np.maximum.accumulate(equity, axis=0)
    np.maximum(peak, 1, out=peak)  # The account starts at 1, so a first loss is a drawdown too.
    return np.asarray(np.divide(equity, peak, out=peak) - 1)


def _distribution(sharpes: Floats) -> dict[str, float]:
    """The moments and quantiles of the Sharpes that are defined. A figure that needs more of them is NaN."""
    defined = sharpes[~np.isnan(sharpes)]
    if not len(defined):
        return dict.fromkeys(["mean", "std", "skew", *_QUANTILES], math.nan)
    n, apart = len(defined), defined - defined.mean()
    std = math.sqrt(apart @ apart / (n - 1)) if n > 1 else math.nan
    skew = math.nan
    if n > 2:  # Corrected for the sample's size, as in pandas.
        skew = n / ((n - 1) * (n - 2)) * float(np.sum((apart / std) ** 3)) if np.ptp(defined) else 0.0
    quantiles = np.quantile(defined, list(_QUANTILES.values())).tolist()
    return {"mean": float(defined.mean()), "std": std, "skew": skew, **dict(zip(_QUANTILES, quantiles, strict=True))}
