"""A search among variants: what each earned beyond the benchmark, and which of them won."""

import math
from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from cv_engine._core.checks import Floats, Ints, are_percent, risk_free_rate
from cv_engine._core.errors import InputError
from cv_engine._core.periods import year_length
from cv_engine.overfitting._benchmarks import align
from cv_engine.sharpe import SharpeEstimate, column_sharpes

_ROUNDING = 1e-5
"""What is left beyond a benchmark is rounding if it is below this share of the strategy's own volatility."""


@dataclass(frozen=True, eq=False)
class Search:
    """The columns that vary, measured beyond the benchmark. Every test of a search names the same winner.

    Attributes
    ----------
    names, places : each column's name, and its position in the table that was given.
    beyond : periods by columns, of r − β·b, both over the risk-free rate. Without a benchmark, β is 0.
    sharpes : the annualised Sharpe of each column of `beyond`; 0 for one that moves exactly with the benchmark.
    betas : each column's β, or None without a benchmark.
    beta_penalty : the factor by which errors grow because β was estimated.
    benchmark : the benchmark's name, or None.
    periods_per_year : of the rows of `beyond`.
    winner : the column with the best of `sharpes`, among those that never lost everything.
    is_ruined : whether the winner lost everything, as it can only if every column did.
    """

    names: pd.Index
    places: Ints
    beyond: Floats
    sharpes: Floats
    betas: Floats | None
    beta_penalty: float
    benchmark: str | None
    periods_per_year: float
    winner: int
    is_ruined: bool

    @classmethod
    def of(
        cls,
        frame: pd.DataFrame,
        benchmark: ArrayLike | pd.DataFrame | None,
        periods_per_year: float | None,
        risk_free: float,
    ) -> "Search":
        year = year_length(periods_per_year, frame.index)
        risk_free = risk_free_rate(risk_free)
        sharpes = column_sharpes(frame.to_numpy(), year, risk_free)
        places = np.flatnonzero(np.isfinite(sharpes))
        if not len(places):
            raise InputError("No column varies, so none has a Sharpe ratio. Check that the table holds returns.")
        if len(places) < frame.shape[1]:
            frame, sharpes = frame.iloc[:, places], sharpes[places]

        if benchmark is None:
            beyond, betas, penalty, name = _less(frame.to_numpy(), risk_free / year), None, 1.0, None
        else:
            shared, market, new_year = align(frame, benchmark, fractions=bool(risk_free))
            year = new_year or year
            rate = risk_free / year
            beyond, betas, penalty = _beyond(_less(shared.to_numpy(), rate), np.asarray(market) - rate)
            sharpes = np.nan_to_num(column_sharpes(beyond, year))
            name = "the benchmark" if market.name in (None, 0) else str(market.name)

        winner, is_ruined = _winner(frame, sharpes)
        return cls(frame.columns, places, beyond, sharpes, betas, penalty, name, year, winner, is_ruined)

    @property
    def best(self) -> Hashable:
        """The winner's name."""
        name: Hashable = self.names[self.winner : self.winner + 1].tolist()[0]
        return name

    @property
    def beta(self) -> float | None:
        """The winner's β."""
        return None if self.betas is None else float(self.betas[self.winner])

    @cached_property
    def estimate(self) -> SharpeEstimate:
        """The winner's Sharpe beyond the benchmark. If nothing is left there, 0 with the error of plain noise."""
        found = SharpeEstimate.of(self.beyond[:, self.winner], self.periods_per_year)
        if math.isnan(found.sharpe):
            return replace(found, sharpe=0.0, standard_error=1 / math.sqrt(found.years), variance_ratio=1.0)
        return replace(found, standard_error=found.standard_error * self.beta_penalty)


def _less(values: Floats, rate: float) -> Floats:
    """Spares the copy of a large table in the usual case."""
    return values - rate if rate else values


def _beyond(excess: Floats, market: Floats) -> tuple[Floats, Floats, float]:
    """r − β·b for each column, each β, and the factor by which estimating β widens the error of the mean."""
    mean, spread = float(market.mean()), float(market.std())
    if spread <= abs(mean):  # A steady benchmark, such as a deposit rate, is a hurdle and no risk. It counts in full.
        return excess - market[:, np.newaxis], np.ones(excess.shape[1]), 1.0
    swings = market - mean
    betas = np.einsum("i,ij->j", swings, excess) / np.sum(swings**2)
    beyond = np.multiply.outer(market, -betas)
    beyond += excess
    left = np.sqrt(np.einsum("ij,ij->j", beyond, beyond) / len(market))
    beyond[:, left < _ROUNDING * np.abs(betas) * spread] = 0
    # The benchmark plus or less a fixed amount leaves that amount, and rounding must not give it a Sharpe.
    alphas = beyond.mean(axis=0)
    is_fixed = np.abs(alphas) > (1 - _ROUNDING**2) * left
    beyond[:, is_fixed] = alphas[is_fixed]
    return beyond, betas, math.hypot(1, mean / spread)


def _winner(frame: pd.DataFrame, sharpes: Floats) -> tuple[int, bool]:
    """The best column that never lost everything, or else the best of all; and whether it lost everything."""
    returns, best = frame.to_numpy(), int(np.argmax(sharpes))
    if returns[:, best].min() > -1:
        return best, False
    survived = (returns.min(axis=0) > -1) | are_percent(returns, frame.index)  # In percent, −1 is a small loss.
    if not survived.any():
        return best, True
    return int(np.argmax(np.where(survived, sharpes, -np.inf))), False
