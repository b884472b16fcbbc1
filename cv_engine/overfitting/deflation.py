"""The deflated Sharpe ratio of the best variant, from the returns themselves."""

from __future__ import annotations

import math
from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from cv_engine._core.checks import real_number, returns_frame
from cv_engine._core.wording import number_text, quote
from cv_engine.overfitting._search import Search
from cv_engine.sharpe import SharpeEstimate, expected_max_sharpe, independent_columns, min_backtest_years

CONFIDENCE = 0.95


@dataclass(frozen=True, repr=False)
class Deflation:
    """The best variant, and what the search that found it takes away.

    Attributes
    ----------
    best : the name of the column with the best Sharpe beyond the benchmark.
    estimate : that Sharpe, with its error.
    benchmark : the benchmark's name. None means cash.
    beta : the best column's β to the benchmark, or None.
    n_columns : the columns that vary.
    n_trials : the variants tried in all.
    columns_variance : the variance of the Sharpe across the columns; 0 for one column.
    effective_trials : roughly how many independent trials the columns amount to. Nothing is deflated by it.
    is_ruined : whether the best column lost everything. Its `psr` and `dsr` are then 0.

    Examples
    --------
    >>> import cv_engine as cv
    >>> deflation = cv.deflate_best(cv.simulate_strategies(sharpe=3))
    >>> deflation.best, deflation.passes
    ('Strategy 0', True)
    """

    best: Hashable
    estimate: SharpeEstimate
    benchmark: str | None
    beta: float | None
    n_columns: int
    n_trials: float
    columns_variance: float
    effective_trials: float
    is_ruined: bool

    @classmethod
    def of(cls, search: Search, n_trials: float | None) -> Deflation:
        """The deflation of a search that was checked already."""
        n_columns = len(search.names)
        return cls(
            best=search.best,
            estimate=search.estimate,
            benchmark=search.benchmark,
            beta=search.beta,
            n_columns=n_columns,
            n_trials=n_columns if n_trials is None else real_number("n_trials", n_trials, least=1),
            columns_variance=float(np.var(search.sharpes, ddof=1)) if n_columns > 1 else 0.0,
            effective_trials=independent_columns(search.beyond),
            is_ruined=search.is_ruined,
        )

    @property
    def sharpe(self) -> float:
        """The best column's Sharpe beyond the benchmark."""
        return self.estimate.sharpe

    @property
    def n_obs(self) -> int:
        """The number of returns."""
        return self.estimate.n_obs

    @property
    def periods_per_year(self) -> float:
        """What the figures were annualised with."""
        return self.estimate.periods_per_year

    @property
    def psr(self) -> float:
        """How sure one can be that the true Sharpe is above 0, if nothing else had been tried."""
        return self.at(1)

    @property
    def dsr(self) -> float:
        """How sure one can be that the true Sharpe is above `expected_max_sharpe`."""
        return self.at(self.n_trials)

    @property
    def passes(self) -> bool:
        """Whether `dsr` reaches 0.95."""
        return self.dsr >= CONFIDENCE

    @property
    def trials_variance(self) -> float:
        """The variance of the Sharpe across all the trials."""
        return self._variance_at(self.n_trials)

    @property
    def expected_max_sharpe(self) -> float:
        """The best Sharpe to expect from these trials if none had skill."""
        return expected_max_sharpe(self.n_trials, self.trials_variance)

    @property
    def min_track_record_years(self) -> float:
        """The years at this Sharpe that would bring `dsr` to 0.95. Infinite up to `expected_max_sharpe`."""
        lead = self.sharpe - self.expected_max_sharpe
        if lead <= 0 or self.is_ruined:
            return math.inf
        return self.estimate.years * float(self.estimate.error_quantile(CONFIDENCE) / lead) ** 2

    @property
    def min_backtest_years(self) -> float:
        """The years below which luck alone is expected to reach this Sharpe. Having more does not make it pass."""
        return min_backtest_years(self.n_trials, self.sharpe) * self.estimate.variance_ratio

    def at(self, n_trials: float) -> float:
        """The deflated Sharpe ratio for any number of trials."""
        bar = expected_max_sharpe(n_trials, self._variance_at(real_number("n_trials", n_trials)))
        return 0.0 if self.is_ruined else self.estimate.probability_above(bar)

    def _variance_at(self, n_trials: float) -> float:
        """With more trials than columns, the columns are finalists. They are alike, where the trials were not."""
        if n_trials <= self.n_columns:
            return self.columns_variance
        without_skill = self.estimate.variance_ratio / self.estimate.years
        return max(self.columns_variance, without_skill)

    def __repr__(self) -> str:
        beyond = "" if self.benchmark is None else f" beyond {quote(self.benchmark)}"
        outcome = "passes" if self.passes else "fails"
        found = f"{quote(self.best)} has a Sharpe of {number_text(self.sharpe)}{beyond}"
        luck = f"The best of {self.n_trials:,.0f} without skill would show {number_text(self.expected_max_sharpe)}."
        return (
            f"Deflated Sharpe {number_text(self.dsr, 3)}, which {outcome} the bar of {CONFIDENCE}.\n"
            f"{found}{', but lost everything' if self.is_ruined else ''}. {luck}"
        )


def deflate_best(
    returns: ArrayLike | pd.DataFrame,
    *,
    benchmark: ArrayLike | None = None,
    n_trials: float | None = None,
    periods_per_year: float | None = None,
    risk_free: float = 0.0,
) -> Deflation:
    """Deflate the best column's Sharpe for the number of variants that were tried.

    Parameters
    ----------
    returns : one row for each period and one column for each variant.
    benchmark : the returns to beat. Each column is then judged on r − β·b, on the dates that the two share.
    n_trials : the variants tried in all, discarded ones included. By default, the columns that vary.
    periods_per_year : by default what the dates imply, or 252 without dates.
    risk_free : an annual rate.

    Returns
    -------
    A `Deflation`.

    Examples
    --------
    The best of 20 columns of noise looks good alone, and does not once the other 19 are counted.

    >>> import cv_engine as cv
    >>> deflation = cv.deflate_best(cv.simulate_strategies())
    >>> deflation.psr > 0.95, deflation.dsr > 0.95
    (True, False)
    """
    return Deflation.of(
        Search.of(returns_frame(returns, fractions=bool(risk_free)), benchmark, periods_per_year, risk_free), n_trials
    )
