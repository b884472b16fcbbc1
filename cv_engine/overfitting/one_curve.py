"""What one fixed history shows in place of CPCV paths: its Sharpe group by group, and resampled histories."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from cv_engine._core.checks import Floats, Seed, risk_free_rate, whole_number
from cv_engine._core.errors import InputError
from cv_engine._core.periods import year_length
from cv_engine._core.wording import counted, number_text, percent_text
from cv_engine.backtesting.paths import Paths
from cv_engine.sharpe import SharpeEstimate, one_series

_USUAL_HISTORIES, _FEWEST_HISTORIES = 200, 20
_USUAL_CELLS, _MOST_CELLS = 4_000_000, 100_000_000
_SHORTEST_GROUP = 3


@dataclass(frozen=True, eq=False, repr=False)
class Resampled:
    """Other histories made from blocks of one real one. They show what luck does to it, and test nothing.

    Attributes
    ----------
    returns : the real returns.
    histories : the resampled returns, with the same dates and a column for each history.
    block_length : how many consecutive returns were drawn at a time.
    periods_per_year, risk_free : what the Sharpes are computed with.

    Examples
    --------
    >>> import cv_engine as cv
    >>> resampled = cv.resample_histories(cv.simulate_strategies(500, 1))
    >>> resampled.histories.shape, resampled.max_drawdown.shape
    ((500, 200), (200,))
    """

    returns: pd.Series[float]
    histories: pd.DataFrame
    block_length: int
    periods_per_year: float
    risk_free: float

    @property
    def sharpe(self) -> Floats:
        """Each history's annualised Sharpe."""
        return self._statistics["sharpe"].to_numpy()

    @property
    def max_drawdown(self) -> Floats:
        """Each history's deepest fall from a peak, as a negative fraction."""
        return self._statistics["max_drawdown"].to_numpy()

    @property
    def real_max_drawdown(self) -> float:
        """The deepest fall of the real history."""
        return float(self._as_paths(self.returns.to_frame()).drawdown().min())

    @cached_property
    def _statistics(self) -> pd.DataFrame:
        return self._as_paths(self.histories).statistics()

    def _as_paths(self, returns: pd.DataFrame) -> Paths:
        """Each column as a path of one group."""
        one_split = np.zeros((returns.shape[1], 1), dtype=np.intp)
        return Paths(returns, one_split, np.zeros(1, dtype=np.intp), self.periods_per_year, self.risk_free)

    def __repr__(self) -> str:
        low, high = (number_text(value) for value in np.quantile(np.nan_to_num(self.sharpe), [0.05, 0.95]))
        deep, shallow = (percent_text(-value) for value in np.quantile(self.max_drawdown, [0.05, 0.95]))
        return (
            f"{self.histories.shape[1]:,} resampled histories, in blocks of {counted(self.block_length, 'period')}.\n"
            f"Nine in ten have a Sharpe of {low} to {high}, and a deepest drawdown of {shallow} to {deep}."
        )


def resample_histories(
    returns: ArrayLike | pd.DataFrame,
    n_histories: int | None = None,
    *,
    block_length: int | None = None,
    periods_per_year: float | None = None,
    risk_free: float = 0.0,
    rng: Seed = 0,
) -> Resampled:
    """Draw other histories from one, in blocks of consecutive returns, with replacement.

    A block may wrap from the end to the start, so that every return is drawn equally often.

    Parameters
    ----------
    returns : one series of returns, as fractions.
    n_histories : by default 200, or fewer for a series of over 20,000 periods.
    block_length : by default 2.5 times the cube root of the length, which keeps most autocorrelation.
    periods_per_year : by default what the dates imply, or 252 without dates.
    risk_free : an annual rate.
    rng : a seed or a NumPy generator.

    Returns
    -------
    A `Resampled`.

    Examples
    --------
    >>> import cv_engine as cv
    >>> cv.resample_histories(cv.simulate_strategies(1000, 1), 50).block_length
    25
    """
    series = one_series(returns, fractions=True)
    year, n_periods = year_length(periods_per_year, series.index), len(series)
    if n_histories is None:
        n_histories = max(_FEWEST_HISTORIES, min(_USUAL_HISTORIES, _USUAL_CELLS // n_periods))
    if whole_number("n_histories", n_histories, 1) * n_periods > _MOST_CELLS:
        raise InputError(f"The histories may hold {_MOST_CELLS:,} returns in all. Lower n_histories.")
    if block_length is None:
        block_length = max(1, min(round(2.5 * n_periods ** (1 / 3)), n_periods // 4))
    if whole_number("block_length", block_length, 1) > n_periods:
        raise InputError(f"block_length is {block_length}, but there are only {n_periods} returns. Lower it.")

    values = series.to_numpy()
    wrapped = np.concatenate([values, values[: block_length - 1]])
    blocks = np.lib.stride_tricks.sliding_window_view(wrapped, block_length)
    starts = np.random.default_rng(rng).integers(n_periods, size=(n_histories, n_periods // block_length + 1))
    drawn = blocks[starts].reshape(n_histories, -1)[:, :n_periods]
    histories = pd.DataFrame(drawn.T, series.index, pd.RangeIndex(n_histories, name="history"), copy=False)
    return Resampled(series, histories, block_length, year, risk_free_rate(risk_free))


def sharpe_by_group(
    returns: ArrayLike | pd.DataFrame,
    n_groups: int = 6,
    *,
    periods_per_year: float | None = None,
    risk_free: float = 0.0,
) -> pd.DataFrame:
    """The Sharpe of each stretch of one history. The stretches are the groups that CPCV would cut.

    Parameters
    ----------
    returns : one series of returns, as fractions.
    n_groups : how many equal stretches. The last takes the rows that are left over.
    periods_per_year : by default what the dates imply, or 252 without dates.
    risk_free : an annual rate.

    Returns
    -------
    A row for each group: its `first` and `last` period, how many `periods` it has, its annualised `sharpe`, and the
    `low` and `high` end of the 95 % interval. The last three are NaN for a group that never varies.

    Examples
    --------
    >>> import cv_engine as cv
    >>> cv.sharpe_by_group(cv.simulate_strategies(1000, 1), 3)[["first", "last", "periods"]].to_numpy().tolist()
    [[0, 332, 333], [333, 665, 333], [666, 999, 334]]
    """
    series = one_series(returns, fractions=bool(risk_free))
    year, rate = year_length(periods_per_year, series.index), risk_free_rate(risk_free)
    length = len(series) // whole_number("n_groups", n_groups, 1)
    if length < _SHORTEST_GROUP:
        raise InputError(
            f"{len(series)} returns are too few for {n_groups} groups, which need {_SHORTEST_GROUP} each. "
            "Lower the groups N."
        )
    rows = []
    for group in range(n_groups):
        part = series.iloc[group * length : None if group == n_groups - 1 else (group + 1) * length]
        estimate = SharpeEstimate.of(np.asarray(part), year, rate)
        rows.append((part.index[0], part.index[-1], len(part), estimate.sharpe, *estimate.interval()))
    return pd.DataFrame(rows, columns=["first", "last", "periods", "sharpe", "low", "high"]).rename_axis("group")
