"""The Sharpe ratio, its sampling error, and its deflation for the number of trials. All ratios are annualised."""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from cv_engine._core.checks import Floats, real_number, returns_frame
from cv_engine._core.errors import InputError
from cv_engine._core.moments import Moments
from cv_engine._core.periods import year_length

NORMAL = NormalDist()
_PIECE = 1 << 14
"""Values worked on at a time, so that the temporaries stay in cache."""


def sharpe_ratio(returns: ArrayLike, *, periods_per_year: float | None = None, risk_free: float = 0.0) -> float:
    """Mean excess return over its standard deviation (ddof = 1); NaN for a series that never varies."""
    frame = returns_frame(returns)
    if frame.shape[1] != 1:
        raise InputError(f"sharpe_ratio takes one series, not {frame.shape[1]}. Use DataFrame.apply for a table.")
    year = year_length(periods_per_year, frame.index)
    return float(column_sharpes(frame.to_numpy(), year, real_number("risk_free", risk_free))[0])


def column_sharpes(values: Floats, periods_per_year: float, risk_free: float = 0.0) -> Floats:
    moments = Moments.of(values, [0, len(values)], offset=risk_free / periods_per_year)
    scores = moments.score(np.zeros((1, 1), dtype=np.intp), np.arange(values.shape[1]))
    return np.where(moments.varying(), scores * math.sqrt(periods_per_year), np.nan)


def skew_and_kurtosis(values: Floats) -> tuple[float, float]:
    """Sample skew and raw kurtosis of all the values; those of a normal if they never vary."""
    flat = values.ravel("K")
    if flat.min() == flat.max():
        return 0.0, 3.0
    mean, sums = flat.mean(), np.zeros(3)
    for start in range(0, len(flat), _PIECE):
        apart = flat[start : start + _PIECE] - mean
        squares = apart * apart
        sums += squares.sum(), np.einsum("i,i", squares, apart), np.einsum("i,i", squares, squares)
    variance, third, fourth = sums / len(flat)
    return float(third / variance**1.5), float(fourth / variance**2)


def sharpe_standard_error(
    sharpe: float, *, n_obs: float, periods_per_year: float, skew: float = 0, kurtosis: float = 3
) -> float:
    """The standard error of an annualised Sharpe estimated from `n_obs` independent returns."""
    year = real_number("periods_per_year", periods_per_year, above=0)
    each = real_number("sharpe", sharpe) / math.sqrt(year)
    if real_number("kurtosis", kurtosis) < 1 - 1e-9:
        raise InputError(f"kurtosis is raw kurtosis, 3 for a normal and never below 1, not {kurtosis}. Add 3.")
    variance = 1 - real_number("skew", skew) * each + (kurtosis - 1) / 4 * each**2
    if variance <= 0:
        raise InputError(f"No returns have skew {skew} and kurtosis {kurtosis} at this Sharpe. Give raw kurtosis.")
    return math.sqrt(variance / (real_number("n_obs", n_obs, above=1) - 1) * year)


def probabilistic_sharpe_ratio(
    sharpe: float, *, n_obs: int, periods_per_year: float, skew: float = 0, kurtosis: float = 3, benchmark: float = 0
) -> float:
    """How sure one can be that the true Sharpe is above `benchmark`.

    >>> round(probabilistic_sharpe_ratio(0.5, n_obs=25, periods_per_year=1), 5)
    0.98954
    """
    error = sharpe_standard_error(sharpe, n_obs=n_obs, periods_per_year=periods_per_year, skew=skew, kurtosis=kurtosis)
    return NORMAL.cdf((sharpe - real_number("benchmark", benchmark)) / error)


def expected_max_sharpe(n_trials: float, trials_variance: float = 1.0) -> float:
    """The best Sharpe to expect from `n_trials` independent trials without skill, whose Sharpes have this variance."""
    spread = math.sqrt(real_number("trials_variance", trials_variance, least=0))
    if real_number("n_trials", n_trials, least=1) == 1:
        return 0.0
    first, second = (-NORMAL.inv_cdf(1 / n) for n in (n_trials, n_trials * math.e))
    # The approximation dips below 0 just above one trial, where an effective count can fall.
    return spread * max(0.0, (1 - np.euler_gamma) * first + np.euler_gamma * second)


def deflated_sharpe_ratio(
    sharpe: float,
    *,
    n_obs: int,
    periods_per_year: float,
    n_trials: float,
    trials_variance: float,
    skew: float = 0,
    kurtosis: float = 3,
) -> float:
    """The probabilistic Sharpe against the best that `n_trials` without skill would show.

    `trials_variance` is the variance of the annualised Sharpe across the trials.
    """
    benchmark = expected_max_sharpe(n_trials, trials_variance)
    return probabilistic_sharpe_ratio(
        sharpe, n_obs=n_obs, periods_per_year=periods_per_year, skew=skew, kurtosis=kurtosis, benchmark=benchmark
    )


def min_track_record_years(
    sharpe: float,
    *,
    periods_per_year: float,
    benchmark: float = 0,
    confidence: float = 0.95,
    skew: float = 0,
    kurtosis: float = 3,
) -> float:
    """Years of returns at this Sharpe that would put it above `benchmark`; infinite if it is not above."""
    if not 0.5 < real_number("confidence", confidence) < 1:
        raise InputError(f"confidence must be between 0.5 and 1, not {confidence}.")
    error = sharpe_standard_error(sharpe, n_obs=2, periods_per_year=periods_per_year, skew=skew, kurtosis=kurtosis)
    if sharpe <= real_number("benchmark", benchmark):
        return math.inf
    return (1 + (error * NORMAL.inv_cdf(confidence) / (sharpe - benchmark)) ** 2) / periods_per_year


def min_backtest_years(n_trials: float, sharpe: float = 1.0) -> float:
    """Years of data below which the best of `n_trials` without skill is expected to reach `sharpe`."""
    best = expected_max_sharpe(n_trials)
    return (best / sharpe) ** 2 if real_number("sharpe", sharpe) > 0 else math.inf


def effective_trials(returns: ArrayLike | pd.DataFrame) -> float:
    """ρ + (1 − ρ)·M for M columns that vary, whose mean correlation is ρ (taken as 0 if negative)."""
    values = returns_frame(returns).to_numpy()
    moments = Moments.of(values, [0, len(values)])
    varying = moments.varying()
    if (n := int(varying.sum())) < 2:
        return 1.0
    # The variance of the sum of standardised columns is the sum of all correlations: no M × M matrix is needed.
    total = values @ np.divide(1, np.sqrt(moments.spread[0]), out=np.zeros(len(varying)), where=varying)
    mean = float(np.clip((total.var() * len(total) - n) / (n * (n - 1)), 0, 1))
    return mean + (1 - mean) * n


@dataclass(frozen=True)
class Deflation:
    """The column with the best Sharpe, and what the search that found it takes away."""

    best: Hashable
    sharpe: float
    n_obs: int
    periods_per_year: float
    skew: float
    kurtosis: float
    n_columns: int
    n_trials: float
    effective_trials: float
    trials_variance: float

    def at(self, n_trials: float) -> float:
        """The deflated Sharpe for any number of trials."""
        return deflated_sharpe_ratio(
            self.sharpe, n_obs=self.n_obs, n_trials=n_trials, trials_variance=self.trials_variance, **self._shape
        )

    @property
    def dsr(self) -> float:
        return self.at(self.n_trials)

    @property
    def psr(self) -> float:
        return self.at(1)

    @property
    def expected_max_sharpe(self) -> float:
        return expected_max_sharpe(self.n_trials, self.trials_variance)

    @property
    def min_track_record_years(self) -> float:
        return min_track_record_years(self.sharpe, **self._shape)

    @property
    def min_backtest_years(self) -> float:
        return min_backtest_years(self.n_trials, self.sharpe)

    @property
    def _shape(self) -> dict[str, float]:
        return {"periods_per_year": self.periods_per_year, "skew": self.skew, "kurtosis": self.kurtosis}


def deflate_best(
    returns: ArrayLike | pd.DataFrame,
    *,
    n_trials: float | None = None,
    periods_per_year: float | None = None,
    risk_free: float = 0.0,
) -> Deflation:
    """Deflate the best column's Sharpe. `n_trials` counts discarded variants too; by default, the columns that vary.

    One column shows no variance across trials, so that of independent trials without skill stands in.
    """
    frame = returns_frame(returns)
    year = year_length(periods_per_year, frame.index)
    sharpes = column_sharpes(frame.to_numpy(), year, real_number("risk_free", risk_free))
    if not (n := int(np.isfinite(sharpes).sum())):
        raise InputError("No column varies, so none has a Sharpe ratio. Check that the table holds returns.")
    best = int(np.nanargmax(sharpes))
    return Deflation(
        frame.columns[best],
        float(sharpes[best]),
        len(frame),
        year,
        *skew_and_kurtosis(frame.to_numpy()[:, best]),
        n_columns=n,
        n_trials=n if n_trials is None else real_number("n_trials", n_trials, least=1),
        effective_trials=effective_trials(frame),
        trials_variance=float(np.nanvar(sharpes, ddof=1)) if n > 1 else year / (len(frame) - 1),
    )
