"""Two checks for leakage on one's own data."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from cv_engine._core.checks import number_frame, whole_number
from cv_engine._core.errors import InputError
from cv_engine._core.wording import number_text
from cv_engine.backtesting.paths import Paths

_ROUNDING = 1e-12
"""Residuals that span less than this are what floating point leaves of 0."""
_RESIDUALS_FOR_EACH_LAG = 5


@dataclass(frozen=True, repr=False)
class LjungBox:
    """The Ljung–Box test.

    Attributes
    ----------
    statistic, p_value : float
        Q, and the chance of one as large if the residuals were independent.
    n_obs, lags : int
        How many residuals and lags it used.
    """

    statistic: float
    p_value: float
    n_obs: int
    lags: int

    def __repr__(self) -> str:
        return f"Ljung–Box on {self.n_obs:,} residuals and {self.lags} lags: p = {number_text(self.p_value, 3)}"


def ljung_box(residuals: ArrayLike | None, *, horizon: int, lags: int = 10) -> LjungBox:
    """Test a regression's residuals for autocorrelation.

    Parameters
    ----------
    residuals : array
        One for each period, such as `Paths.residuals`.
    horizon : int
        Only every `horizon`-th residual is tested. Closer ones share part of their label, and always fail.
    lags : int
        How many lags are tested. Few residuals get fewer.

    Returns
    -------
    LjungBox

    Examples
    --------
    >>> ljung_box([1, 2, 3, 4, 5, 6, 7, 8, 9, 10], horizon=1)
    Ljung–Box on 10 residuals and 2 lags: p = 0.011
    """
    from scipy.special import chdtrc  # Slow to import, and needed nowhere else.

    if residuals is None:
        raise InputError(
            "These paths have no residuals to test. A classifier, a selection and an exact fit have none, and those "
            "of labels that are demeaned on each date cancel out. Test one asset's labels minus Paths.predictions."
        )
    values = number_frame(residuals, "residuals").to_numpy()[:: max(whole_number("horizon", horizon), 1), 0]
    n, lags = len(values), min(whole_number("lags", lags, 1), len(values) // _RESIDUALS_FOR_EACH_LAG)
    if not lags:
        raise InputError(f"{n} residuals that do not overlap are too few to test. Lower the label horizon h.")
    if np.ptp(values) <= _ROUNDING * max(1, np.abs(values).max()):
        raise InputError("These residuals differ by rounding alone, so there is nothing to test. Check the labels.")
    apart = values - values.mean()
    terms = ((apart[lag:] @ apart[:-lag] / (apart @ apart)) ** 2 / (n - lag) for lag in range(1, lags + 1))
    statistic = float(n * (n + 2) * sum(terms))
    return LjungBox(statistic, float(chdtrc(lags, statistic)), n, lags)


@dataclass(frozen=True, repr=False)
class GapCheck:
    """One backtest under two gaps.

    Attributes
    ----------
    chosen, full : float
        The paths' mean Sharpe under the gap in question, and under the full one.
    error : float
        The standard error of their `difference`.
    """

    chosen: float
    full: float
    error: float

    @property
    def difference(self) -> float:
        """The Sharpe that the shorter gap adds."""
        return self.chosen - self.full

    def __repr__(self) -> str:
        difference, error = number_text(self.difference), number_text(self.error)
        return f"The chosen gap adds {difference} to the Sharpe, with a standard error of {error}"


def compare_gaps(chosen: Paths, full: Paths) -> GapCheck:
    """Measure what a short embargo adds to a backtest. The market's own noise cancels, period by period.

    Parameters
    ----------
    chosen, full : Paths
        The same backtest under the gap in question, and under the full one.

    Returns
    -------
    GapCheck

    Examples
    --------
    >>> import cv_engine as cv
    >>> returns = cv.simulate_break(500)
    >>> X, y = cv.features_and_labels(returns, horizon=5, lookback=20)
    >>> paths = cv.backtest(cv.Ridge(), X, y, returns, cv.PurgedKFold(5, horizon=5, lookback=20))
    >>> compare_gaps(paths, paths)
    The chosen gap adds 0.00 to the Sharpe, with a standard error of 0.00
    """
    if chosen.returns.shape != full.returns.shape or not chosen.returns.index.equals(full.returns.index):
        raise InputError("The two backtests must have the same paths and periods. Change only the embargo.")
    first, second = (paths.returns.div(paths.returns.std()).mean(axis=1) for paths in (chosen, full))
    error = (first - second).std() * math.sqrt(chosen.periods_per_year / len(first))
    return GapCheck(chosen.summary()["mean"], full.summary()["mean"], float(error))
