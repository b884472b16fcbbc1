"""The Sharpe ratio, its sampling error, and the published formulas that deflate it. All ratios are annualised."""

from __future__ import annotations

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from cv_engine._core.checks import Floats, check_returns, number_frame, real_number, returns_frame, risk_free_rate
from cv_engine._core.errors import InputError
from cv_engine._core.moments import Moments
from cv_engine._core.periods import year_length
from cv_engine._core.wording import counted, number_text

NORMAL = NormalDist()

_SMOOTH_CORRELATION = 0.1
"""Returns are called smoothed only if each correlates with the one before by more than this."""
_SMOOTH_LEVEL = 0.01
"""Independent returns are called smoothed at most this often."""
_PIECE = 1 << 14
"""Values worked on at a time, so that the temporaries stay in cache."""


@dataclass(frozen=True, repr=False)
class SharpeEstimate:
    """A Sharpe ratio with an error that allows for skew, fat tails and autocorrelation.

    For a series that never varies, the Sharpe and all that follows from it are NaN.

    Attributes
    ----------
    sharpe : the annualised Sharpe ratio.
    standard_error : its standard error, also annualised.
    degrees_of_freedom : those of the Student's t that the error follows.
    n_obs : the number of returns.
    periods_per_year : what the figures were annualised with.
    variance_ratio : the variance of the mean return, over what it would be if the returns were independent.
    is_smoothed : whether each return clearly carries over into the next, as stale prices and overlapping
        returns do. That hides risk, so the Sharpe flatters; `unsmoothed_sharpe` takes the effect out.

    Examples
    --------
    >>> import cv_engine as cv
    >>> estimate = cv.estimate_sharpe(cv.simulate_strategies(2520, 1, sharpe=2))
    >>> estimate.interval_low < 2 < estimate.interval_high
    True
    """

    sharpe: float
    standard_error: float
    degrees_of_freedom: int
    n_obs: int
    periods_per_year: float
    variance_ratio: float
    is_smoothed: bool

    @classmethod
    def of(cls, values: Floats, periods_per_year: float, risk_free: float = 0.0) -> SharpeEstimate:
        """The estimate for one series of returns that were checked already."""
        n_obs = len(values)
        n_cosines = min(max(2, int(0.4 * n_obs ** (2 / 3) + 1e-9)), n_obs - 1)
        sharpe = float(column_sharpes(values[:, np.newaxis], periods_per_year, risk_free)[0])
        if math.isnan(sharpe):
            return cls(math.nan, math.nan, n_cosines, n_obs, periods_per_year, math.nan, False)

        scores = (values - values.mean()) / values.std()
        # How far each return moves the Sharpe: through the mean, less through the standard deviation.
        influence = scores - sharpe / math.sqrt(periods_per_year) * (scores**2 - 1) / 2
        variance, variance_ratio = _long_run_variances(np.stack([influence, scores]), n_cosines).tolist()
        standard_error = math.sqrt(variance / n_obs * periods_per_year)
        is_smoothed = sharpe > 0 and variance_ratio > 1 and _carries_over(scores)
        return cls(sharpe, standard_error, n_cosines, n_obs, periods_per_year, variance_ratio, is_smoothed)

    @property
    def years(self) -> float:
        """The length of the record."""
        return self.n_obs / self.periods_per_year

    @property
    def psr(self) -> float:
        """The probabilistic Sharpe ratio: how sure one can be that the true Sharpe is above 0."""
        return self.probability_above(0.0)

    @property
    def interval_low(self) -> float:
        """The lower end of the 95 % interval."""
        return self.interval()[0]

    @property
    def interval_high(self) -> float:
        """The upper end of the 95 % interval."""
        return self.interval()[1]

    @property
    def unsmoothed_sharpe(self) -> float:
        """The Sharpe on the risk that shows over long stretches. Unless `is_smoothed`, it is `sharpe` itself."""
        return self.sharpe / math.sqrt(self.variance_ratio) if self.is_smoothed else self.sharpe

    def interval(self, confidence: float = 0.95) -> tuple[float, float]:
        """The range that holds the true Sharpe with this confidence."""
        if real_number("confidence", confidence, above=0) >= 1:
            raise InputError(f"confidence must be between 0 and 1, not {confidence}.")
        reach = float(self.error_quantile((1 + confidence) / 2))
        return self.sharpe - reach, self.sharpe + reach

    def probability_above(self, sharpe: float) -> float:
        """How sure one can be that the true Sharpe is above this one."""
        from scipy.special import stdtr  # SciPy is slow to import, so it waits until it is needed.

        with np.errstate(divide="ignore", invalid="ignore"):
            return float(stdtr(self.degrees_of_freedom, np.divide(self.sharpe - sharpe, self.standard_error)))

    def error_quantile(self, probability: float | Floats) -> Floats:
        """The sampling error that is not exceeded with this probability."""
        from scipy.special import stdtrit

        return np.asarray(self.standard_error * stdtrit(self.degrees_of_freedom, probability))

    def __repr__(self) -> str:
        if math.isnan(self.sharpe):
            return "No Sharpe ratio: the returns never vary."
        low, high = map(number_text, self.interval())
        text = f"Sharpe {number_text(self.sharpe)} (95 % interval {low} to {high}) from {counted(self.n_obs, 'return')}"
        if self.is_smoothed:
            return f"{text}. Smoothing flatters it: without that it is about {number_text(self.unsmoothed_sharpe)}."
        return f"{text}."


def sharpe_ratio(returns: ArrayLike, *, periods_per_year: float | None = None, risk_free: float = 0.0) -> float:
    """The mean excess return over its standard deviation (ddof = 1), annualised.

    Parameters
    ----------
    returns : one series of returns, as fractions.
    periods_per_year : by default what the dates imply, or 252 without dates.
    risk_free : an annual rate.

    Returns
    -------
    The Sharpe ratio. It is NaN for a series that never varies.

    Examples
    --------
    >>> round(sharpe_ratio([0.01, 0.03, -0.01], periods_per_year=4), 2)
    1.0
    """
    series = one_series(returns, fractions=bool(risk_free))
    year = year_length(periods_per_year, series.index)
    return float(column_sharpes(np.asarray(series)[:, np.newaxis], year, risk_free_rate(risk_free))[0])


def estimate_sharpe(
    returns: ArrayLike | pd.DataFrame, *, periods_per_year: float | None = None, risk_free: float = 0.0
) -> SharpeEstimate:
    """The Sharpe ratio with its standard error, its interval and its probabilistic Sharpe ratio.

    The error comes from the equal-weighted cosine estimator, so the returns need not be independent or normal.

    Parameters
    ----------
    returns : one series of returns, as fractions.
    periods_per_year : by default what the dates imply, or 252 without dates.
    risk_free : an annual rate.

    Returns
    -------
    A `SharpeEstimate`.

    Examples
    --------
    A moving average of returns looks calmer than they are, and the estimate says so.

    >>> import cv_engine as cv
    >>> returns = cv.simulate_strategies(2520, 1, sharpe=1.5)
    >>> cv.estimate_sharpe(returns).is_smoothed
    False
    >>> cv.estimate_sharpe(returns.rolling(5).mean().dropna()).is_smoothed
    True
    """
    series = one_series(returns, fractions=bool(risk_free))
    year = year_length(periods_per_year, series.index)
    return SharpeEstimate.of(np.asarray(series), year, risk_free_rate(risk_free))


def probabilistic_sharpe_ratio(
    sharpe: float, *, n_obs: int, periods_per_year: float, skew: float = 0, kurtosis: float = 3, benchmark: float = 0
) -> float:
    """How sure one can be that the true Sharpe is above `benchmark`, from summary figures of independent returns.

    If you have the returns themselves, use `estimate_sharpe`, which does not need them to be independent.

    Parameters
    ----------
    sharpe : the annualised Sharpe that was measured.
    n_obs : the number of returns.
    periods_per_year : what `sharpe` was annualised with.
    skew, kurtosis : those of the returns. The kurtosis is raw: 3 for a normal.
    benchmark : the annualised Sharpe to beat.

    Returns
    -------
    A probability.

    Examples
    --------
    >>> round(probabilistic_sharpe_ratio(0.5, n_obs=25, periods_per_year=1), 5)
    0.98954
    """
    error = sharpe_standard_error(sharpe, n_obs=n_obs, periods_per_year=periods_per_year, skew=skew, kurtosis=kurtosis)
    return NORMAL.cdf((sharpe - real_number("benchmark", benchmark)) / error)


def expected_max_sharpe(n_trials: float, trials_variance: float = 1.0) -> float:
    """The best Sharpe to expect from independent trials without skill.

    Parameters
    ----------
    n_trials : how many strategies were tried.
    trials_variance : the variance of the Sharpe across them.

    Returns
    -------
    A Sharpe ratio. It is 0 for one trial.

    Examples
    --------
    >>> round(expected_max_sharpe(100), 2)
    2.53
    """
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
    """The probabilistic Sharpe ratio against the best that `n_trials` without skill would show.

    If you have the returns themselves, use `deflate_best`, which does not need them to be independent.

    Parameters
    ----------
    sharpe : the annualised Sharpe of the best trial.
    n_obs : the number of returns.
    periods_per_year : what `sharpe` was annualised with.
    n_trials : how many strategies were tried.
    trials_variance : the variance of the annualised Sharpe across the trials.
    skew, kurtosis : those of the best trial's returns. The kurtosis is raw: 3 for a normal.

    Returns
    -------
    A probability. The usual bar is 0.95.

    Examples
    --------
    >>> round(deflated_sharpe_ratio(2.5, n_obs=1250, periods_per_year=250, n_trials=88, trials_variance=0.5), 4)
    0.9505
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
    """The years of independent returns at this Sharpe that would show it to be above `benchmark`.

    Parameters
    ----------
    sharpe : the annualised Sharpe that was measured.
    periods_per_year : what `sharpe` was annualised with.
    benchmark : the annualised Sharpe to beat. After a search, that is `expected_max_sharpe`.
    confidence : how sure one wants to be.
    skew, kurtosis : those of the returns. The kurtosis is raw: 3 for a normal.

    Returns
    -------
    Years. They are infinite if `sharpe` is not above `benchmark`.

    Examples
    --------
    >>> round(min_track_record_years(2, benchmark=1, periods_per_year=250), 2)
    2.73
    """
    if not 0.5 < real_number("confidence", confidence) < 1:
        raise InputError(f"confidence must be between 0.5 and 1, not {confidence}.")
    error = sharpe_standard_error(sharpe, n_obs=2, periods_per_year=periods_per_year, skew=skew, kurtosis=kurtosis)
    if sharpe <= real_number("benchmark", benchmark):
        return math.inf
    return (1 + (error * NORMAL.inv_cdf(confidence) / (sharpe - benchmark)) ** 2) / periods_per_year


def min_backtest_years(n_trials: float, sharpe: float = 1.0) -> float:
    """The years of data below which the best of `n_trials` without skill is expected to reach `sharpe`.

    A longer backtest is needed to tell that Sharpe from luck, but is not enough to do so.

    Parameters
    ----------
    n_trials : how many strategies were tried.
    sharpe : an annualised Sharpe.

    Returns
    -------
    Years. They are infinite if `sharpe` is not above 0.

    Examples
    --------
    >>> round(min_backtest_years(45, 1), 1)
    5.0
    """
    best = expected_max_sharpe(n_trials)
    return (best / sharpe) ** 2 if real_number("sharpe", sharpe) > 0 else math.inf


def effective_trials(returns: ArrayLike | pd.DataFrame) -> float:
    """Roughly how many independent trials some correlated columns amount to.

    It only describes a search. Deflating by it lets noise pass too often; `reality_check` allows for correlations.

    Parameters
    ----------
    returns : one row for each period and one column for each variant.

    Returns
    -------
    ρ + (1 − ρ)·M, for the M columns that vary and their mean correlation ρ, taken as 0 if it is negative.

    Examples
    --------
    >>> round(effective_trials([[0.01, 0.02], [-0.02, -0.04], [0.03, 0.06]]), 2)
    1.0
    """
    return independent_columns(returns_frame(returns).to_numpy())


def independent_columns(values: Floats) -> float:
    """`effective_trials` of returns that were checked already."""
    moments = Moments.of(values, [0, len(values)])
    varying = moments.varying()
    if (n := int(varying.sum())) < 2:
        return 1.0
    # The variance of the sum of standardised columns is the sum of all correlations: no M × M matrix is needed.
    total = values @ np.divide(1, np.sqrt(moments.spread[0]), out=np.zeros(len(varying)), where=varying)
    mean = float(np.clip((total.var() * len(total) - n) / (n * (n - 1)), 0, 1))
    return mean + (1 - mean) * n


def one_series(
    returns: ArrayLike | pd.DataFrame, name: str = "returns", *, fractions: bool = False
) -> pd.Series[float]:
    """Checked returns that must have a single column."""
    frame = number_frame(returns, name)
    if frame.shape[1] != 1:
        raise InputError(f"{name} must be one series, not {frame.shape[1]}. Pick one column.")
    names = None if name == "returns" else pd.Index([name])
    check_returns(frame.to_numpy(), names=names, times=frame.index, fractions=fractions)
    return frame.iloc[:, 0]


def column_sharpes(values: Floats, periods_per_year: float, risk_free: float = 0.0) -> Floats:
    """Each column's annualised Sharpe. It is NaN for one that never varies."""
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


def _long_run_variances(rows: Floats, n_cosines: int) -> Floats:
    """For each row, n times the variance of its mean: the mean square of its slowest cosine waves."""
    from scipy.fft import dct

    waves = dct(rows, norm="ortho")[:, 1 : n_cosines + 1]
    return np.asarray(np.mean(waves**2, axis=1))


def _carries_over(scores: Floats) -> bool:
    """Whether standardised returns correlate with the one before, by more than chance and by enough to matter."""
    products = scores[1:] * scores[:-1]
    chance = NORMAL.inv_cdf(1 - _SMOOTH_LEVEL) * math.sqrt(np.sum(products**2))
    return bool(products.sum() > max(chance, _SMOOTH_CORRELATION * len(scores)))
