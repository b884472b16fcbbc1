"""Two more readings of CSCV's splits: the winner against a random pick, and one strategy against itself."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from cv_engine._core.checks import Floats, Seed, returns_frame
from cv_engine._core.errors import InputError
from cv_engine._core.subsets import sample_numbers
from cv_engine._core.wording import number_text
from cv_engine.overfitting.pbo import Blocks, CSCVResult, draw_halves


@dataclass(frozen=True, eq=False, repr=False)
class Dominance:
    """The winners' Sharpes out of sample, against those of a variant picked at random.

    Attributes
    ----------
    winner : the winners' annualised out-of-sample Sharpes, sorted.
    random_pick : those of all the variants on the same splits, sorted.
    first_order : whether the winner's CDF is nowhere higher, and somewhere lower.
    second_order : the same for the area under the CDF, which is what a cautious investor would ask.
    most_ahead, most_behind : the widest gaps between the two CDFs, in the winner's favour and against it.

    Examples
    --------
    >>> import cv_engine as cv
    >>> cv.dominance(cv.cscv(cv.simulate_strategies(sharpe=4), 8)).curves().columns.tolist()
    ['winner', 'random_pick']
    """

    winner: Floats
    random_pick: Floats
    first_order: bool
    second_order: bool
    most_ahead: float
    most_behind: float

    @property
    def n_splits(self) -> int:
        """The number of splits that were compared."""
        return len(self.winner)

    def curves(self, n_points: int = 300) -> pd.DataFrame:
        """Both CDFs on an even grid of Sharpes."""
        grid = np.linspace(self.random_pick[0], self.random_pick[-1], n_points)
        cdfs = {"winner": _cdf(self.winner, grid), "random_pick": _cdf(self.random_pick, grid)}
        return pd.DataFrame(cdfs, pd.Index(grid, name="sharpe"))

    def __repr__(self) -> str:
        order = "at first order" if self.first_order else "at second order only"
        outcome = f"dominates a random pick {order}" if self.second_order else "does not dominate a random pick"
        means = f"{number_text(self.winner.mean())} against {number_text(self.random_pick.mean())}"
        return f"Out of sample, the winner {outcome}. Its mean Sharpe is {means}."


def dominance(result: CSCVResult, *, max_scores: int = 1_500_000, rng: Seed = 0) -> Dominance:
    """Does the in-sample winner stochastically dominate a random pick, out of sample?

    Parameters
    ----------
    result : from `cscv`.
    max_scores : beyond this many splits × strategies, a sample of mirrored splits is used.
    rng : a seed or a NumPy generator, for that sample.

    Returns
    -------
    A `Dominance`.

    Examples
    --------
    >>> import cv_engine as cv
    >>> cv.dominance(cv.cscv(cv.simulate_strategies(sharpe=4), 8)).first_order
    True
    """
    pairs = sample_numbers(result.n_splits // 2, max(10, max_scores // (2 * result.n_strategies)), rng)
    splits = np.concatenate([pairs, result.n_splits - 1 - pairs])
    scores = result.blocks.sharpe(~result.in_sample[splits], np.arange(result.n_strategies)[np.newaxis])
    winner = np.sort(scores[np.arange(len(splits)), result.winners[splits]])
    everyone = np.sort(scores, axis=None)
    lead = _cdf(everyone, everyone) - _cdf(winner, everyone)
    area = np.cumsum(lead[:-1] * np.diff(everyone))
    first, second = (bool(gap.min() >= -1e-12 and gap.max() > 1e-12) for gap in (lead, area))
    return Dominance(winner, everyone, first, second, float(lead.max()), float(-lead.min()))


def degradation(
    returns: ArrayLike | pd.DataFrame,
    n_blocks: int = 16,
    *,
    periods_per_year: float | None = None,
    risk_free: float = 0.0,
    max_splits: int | None = None,
    rng: Seed = 0,
) -> Floats:
    """One strategy's in-sample minus out-of-sample annualised Sharpe, in each CSCV split.

    Every split's mirror is a split too, so the result is symmetric about 0: only its width says anything.

    Parameters
    ----------
    returns : one series of returns.
    n_blocks : the even number of blocks, S, that the history is cut into.
    periods_per_year : by default what the dates imply, or 252 without dates.
    risk_free : an annual rate.
    max_splits, rng : how the splits are sampled, as in `cscv`.

    Returns
    -------
    One difference for each split.

    Examples
    --------
    >>> import cv_engine as cv
    >>> len(cv.degradation(cv.simulate_strategies(1000, 1), 8))
    70
    """
    blocks = Blocks.of(
        returns_frame(returns, fractions=bool(risk_free)), n_blocks, "sharpe", periods_per_year, risk_free
    )
    if len(blocks.names) != 1:
        raise InputError(f"degradation takes one series that varies, not {len(blocks.names)}. For several, use cscv.")
    halves = draw_halves(int(n_blocks), max_splits, rng)
    only = np.zeros(1, dtype=np.intp)
    difference = blocks.sharpe(halves, only) - blocks.sharpe(~halves, only)
    return np.concatenate([difference, -difference[::-1]])


def _cdf(ordered: Floats, points: Floats) -> Floats:
    return ordered.searchsorted(points, side="right") / len(ordered)
