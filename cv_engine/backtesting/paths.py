"""Backtest paths: one out-of-sample return for each period, several times over, and their statistics."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from cv_engine._core.checks import Floats, Ints, real_number
from cv_engine._core.errors import InputError
from cv_engine.sharpe import NORMAL, column_sharpes, sharpe_standard_error, skew_and_kurtosis

RULES_OF_THUMB = {
    "shuffled k-fold": 0.20,
    "shuffled k-fold, purged": 0.30,
    "walk-forward": 0.40,
    "purged walk-forward": 0.55,
    "CPCV median path": 0.60,
    "CPCV lower-quartile path": 0.50,
}
"""Unsourced multipliers from a backtest's Sharpe to a live one. Label them so wherever they are shown."""


@dataclass(frozen=True, eq=False)
class Paths:
    """`returns` has one column per path, net of costs. Path p takes group g, which starts at row
    `group_starts[g]`, from split `path_table[p, g]`.

    `turnover` is how much was traded each period, where positions are known. `chosen` is each split's
    pick, where there was one. `residuals` are the first path's label minus prediction, for a regression.
    """

    returns: pd.DataFrame
    path_table: Ints = field(repr=False)
    group_starts: Ints = field(repr=False)
    periods_per_year: float
    risk_free: float = 0.0
    cost_bps: float = 0.0
    turnover: Floats | None = field(default=None, repr=False)
    chosen: tuple[Any, ...] = field(default=(), repr=False)
    residuals: Floats | None = field(default=None, repr=False)

    @property
    def n_paths(self) -> int:
        return int(self.returns.shape[1])

    @cached_property
    def sharpe(self) -> Floats:
        """Each path's annualised Sharpe; NaN for one that never varies."""
        return column_sharpes(self._values, self.periods_per_year, self.risk_free)

    @property
    def coincide(self) -> bool:
        return self.n_paths > 1 and bool((self._values == self._values[:, :1]).all())

    @property
    def median_path(self) -> int:
        """By Sharpe; the lower of two."""
        return int(np.argsort(np.nan_to_num(self.sharpe), kind="stable")[(self.n_paths - 1) // 2])

    def equity(self) -> Floats:
        """The growth of 1 along each path. A path that loses everything stays at 0."""
        growth = np.maximum(1 + self._values, 0)
        return np.cumprod(growth, axis=0, out=growth)

    def drawdown(self) -> Floats:
        equity = self.equity()
        peak = np.maximum(np.maximum.accumulate(equity, axis=0), 1)
        return np.asarray(equity / peak - 1)

    def statistics(self) -> pd.DataFrame:
        """For each path: annualised Sharpe, compound return and volatility, and the deepest drawdown."""
        years = len(self.returns) / self.periods_per_year
        with np.errstate(over="ignore"):
            compound = self.equity()[-1] ** (1 / years) - 1
        columns = {
            "sharpe": self.sharpe,
            "annual_return": compound,
            "annual_volatility": self._values.std(axis=0, ddof=1) * math.sqrt(self.periods_per_year),
            "max_drawdown": self.drawdown().min(axis=0),
        }
        return pd.DataFrame(columns, self.returns.columns)

    def summary(self, threshold: float = 0.0) -> dict[str, float]:
        """The distribution of the paths' Sharpes. `pooled` is the Sharpe of all their returns end to end."""
        return self._summary | {"share_above": float(np.mean(self.sharpe > threshold))}

    @cached_property
    def _summary(self) -> dict[str, float]:
        sharpes = pd.Series(self.sharpe)
        low, high = self.sampling_interval()
        pooled = column_sharpes(self._values.reshape(-1, 1, order="A"), self.periods_per_year, self.risk_free)
        names = "worst", "lower_quartile", "median", "upper_quartile", "best"
        figures = {"mean": sharpes.mean(), "pooled": pooled[0], "std": sharpes.std(), "skew": sharpes.skew()}
        figures |= dict(zip(names, sharpes.quantile([0, 0.25, 0.5, 0.75, 1]), strict=True))
        return {name: float(value) for name, value in figures.items()} | {"interval_low": low, "interval_high": high}

    def sampling_interval(self, confidence: float = 0.95) -> tuple[float, float]:
        """Around the paths' mean Sharpe, with n = T: the paths share one history, so they add no observations."""
        if real_number("confidence", confidence, above=0) >= 1:
            raise InputError(f"confidence must be between 0 and 1, not {confidence}.")
        if np.isnan(self.sharpe).all():
            return math.nan, math.nan
        mean, (skew, kurtosis) = float(np.nanmean(self.sharpe)), self._shape
        error = sharpe_standard_error(
            mean, n_obs=len(self.returns), periods_per_year=self.periods_per_year, skew=skew, kurtosis=kurtosis
        )
        reach = NORMAL.inv_cdf((1 + confidence) / 2) * error
        return mean - reach, mean + reach

    def over(self, index: pd.Index) -> "Paths":
        """These paths on the periods that `index` shares with them, such as those a walk-forward tests."""
        kept = self.returns.index.isin(index)
        if kept.sum() < 2:
            raise InputError("index shares fewer than two periods with these paths. Give dates of the same history.")
        starts = np.concatenate([[0], np.cumsum(kept)])[self.group_starts]
        turnover = None if self.turnover is None else self.turnover[kept]
        return replace(self, returns=self.returns[kept], group_starts=starts, turnover=turnover, residuals=None)

    def with_costs(self, cost_bps: float) -> "Paths":
        """The same positions at another cost. Nothing is fitted or chosen again."""
        if self.turnover is None:
            raise InputError("These returns come without positions, so no trading costs can be applied.")
        if not (extra := (real_number("cost_bps", cost_bps, least=0) - self.cost_bps) / 1e4):
            return self
        return replace(self, returns=self.returns - extra * self.turnover, cost_bps=cost_bps)

    @property
    def break_even_cost_bps(self) -> float:
        """The cost at which the mean path earns the risk-free rate. Negative if it does not even at no cost."""
        if self.turnover is None or not self.turnover.any():
            return math.nan
        excess = self._values.mean() - self.risk_free / self.periods_per_year
        return float(self.cost_bps + 1e4 * excess / self.turnover.mean())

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
        """Save for `cv-engine FILE`."""
        self.to_frame().to_csv(path, index=False)

    @cached_property
    def _values(self) -> Floats:
        return self.returns.to_numpy()

    @cached_property
    def _shape(self) -> tuple[float, float]:
        return skew_and_kurtosis(self._values)


def path_frame(by_path: Floats, index: pd.Index) -> pd.DataFrame:
    """Rows of returns, one for each path, as the frame that `Paths` holds."""
    return pd.DataFrame(by_path.T, index, pd.RangeIndex(len(by_path), name="path"), copy=False)
