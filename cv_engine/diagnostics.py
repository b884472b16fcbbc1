"""Two checks for leakage on one's own data."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from cv_engine._core.checks import returns_frame, whole_number
from cv_engine._core.errors import InputError
from cv_engine.backtesting.paths import Paths


@dataclass(frozen=True)
class LjungBox:
    statistic: float
    p_value: float
    n_obs: int
    lags: int


def ljung_box(residuals: ArrayLike, *, horizon: int, lags: int = 10) -> LjungBox:
    """Test every `horizon`-th residual for autocorrelation. Closer ones share part of their label, and always fail."""
    from scipy.special import chdtrc  # Slow to import, and needed nowhere else.

    values = returns_frame(residuals).to_numpy()[:: max(whole_number("horizon", horizon), 1), 0]
    n, lags = len(values), min(whole_number("lags", lags, 1), len(values) // 5)
    if not lags or not np.ptp(values):
        raise InputError(f"{n} residuals that do not overlap are too few to test. Lower the label horizon h.")
    apart = values - values.mean()
    terms = ((apart[lag:] @ apart[:-lag] / (apart @ apart)) ** 2 / (n - lag) for lag in range(1, lags + 1))
    statistic = float(n * (n + 2) * sum(terms))
    return LjungBox(statistic, float(chdtrc(lags, statistic)), n, lags)


@dataclass(frozen=True)
class GapCheck:
    """Mean path Sharpes under two gaps, and the standard error of their difference."""

    chosen: float
    full: float
    error: float

    @property
    def difference(self) -> float:
        return self.chosen - self.full


def compare_gaps(chosen: Paths, full: Paths) -> GapCheck:
    """Pair a backtest with the same one under the full gap. The market's own noise cancels, period by period."""
    if chosen.returns.shape != full.returns.shape or not chosen.returns.index.equals(full.returns.index):
        raise InputError("The two backtests must have the same paths and periods. Change only the embargo.")
    first, second = (paths.returns.div(paths.returns.std()).mean(axis=1) for paths in (chosen, full))
    error = (first - second).std() * math.sqrt(chosen.periods_per_year / len(first))
    return GapCheck(chosen.summary()["mean"], full.summary()["mean"], float(error))
