"""Seeded returns whose truth is known. All are normal with a standard deviation of 0.01, and never demeaned."""

from __future__ import annotations

import numpy as np
import pandas as pd

from cv_engine._core.checks import Floats, Seed, real_number, whole_number
from cv_engine._core.errors import InputError
from cv_engine._core.periods import UNDATED_PERIODS_PER_YEAR

VOLATILITY = 0.01
_ONE_SHARPE = VOLATILITY / np.sqrt(UNDATED_PERIODS_PER_YEAR)


def simulate_strategies(
    n_periods: int = 1920,
    n_strategies: int = 20,
    *,
    sharpe: float = 0.0,
    drift: float = 0.0,
    half_life: float = 60,
    rng: Seed = 0,
) -> pd.DataFrame:
    """Daily returns of independent strategies, with no edge unless one is asked for.

    Parameters
    ----------
    n_periods, n_strategies : the rows and the columns.
    sharpe : a lasting edge for the first strategy, as its true annual Sharpe.
    drift : a passing edge for each strategy. Its true annual Sharpe wanders about 0 with this standard deviation.
    half_life : the periods in which a passing edge fades to half. It follows an AR(1).
    rng : a seed or a NumPy generator.

    Returns
    -------
    A column of returns for each strategy, named "Strategy 0" and so on.

    Examples
    --------
    >>> simulate_strategies(2520, 5, sharpe=3).mean().idxmax()
    'Strategy 0'
    """
    generator = np.random.default_rng(rng)
    shape = whole_number("n_periods", n_periods, 1), whole_number("n_strategies", n_strategies, 1)
    values = generator.normal(0, VOLATILITY, shape)
    values[:, 0] += real_number("sharpe", sharpe) * _ONE_SHARPE
    if real_number("drift", drift, least=0):
        keep = 0.5 ** (1 / real_number("half_life", half_life, above=0))
        values += drift * _ONE_SHARPE * _autoregression(np.full(n_periods, keep), generator.standard_normal(shape))
    return pd.DataFrame(values, columns=[f"Strategy {number}" for number in range(n_strategies)])


def simulate_break(
    n_periods: int = 2000, *, before: float = 0.2, after: float = -0.2, at: float = 0.25, rng: Seed = 0
) -> pd.Series[float]:
    """Returns with a structural break: an AR(1) whose coefficient changes once.

    Parameters
    ----------
    n_periods : the number of returns.
    before, after : each return's correlation with the last, before the break and after it.
    at : the share of the history that comes before the break.
    rng : a seed or a NumPy generator.

    Returns
    -------
    One series of returns.

    Examples
    --------
    >>> returns = simulate_break(4000, at=0.5)
    >>> bool(returns[:2000].autocorr() > 0 > returns[2000:].autocorr())
    True
    """
    if max(abs(real_number("before", before)), abs(real_number("after", after))) >= 1:
        raise InputError(f"The coefficients must lie between −1 and 1, not {before} and {after}.")
    early = np.arange(whole_number("n_periods", n_periods, 1)) < real_number("at", at, least=0) * n_periods
    shocks = np.random.default_rng(rng).standard_normal(n_periods)
    return pd.Series(VOLATILITY * _autoregression(np.where(early, before, after), shocks), name="Simulated")


def _autoregression(coefficients: Floats, shocks: Floats) -> Floats:
    """Of unit variance throughout."""
    values, shock_weights = shocks.copy(), np.sqrt(1 - coefficients**2)
    for t in range(1, len(values)):
        values[t] = coefficients[t] * values[t - 1] + shock_weights[t] * shocks[t]
    return values
