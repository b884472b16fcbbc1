"""Two more readings of CSCV's splits: the winner against a random pick, and one strategy against itself."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from cv_engine._core.checks import Floats, Seed, returns_frame
from cv_engine._core.errors import InputError
from cv_engine._core.subsets import sample_numbers
from cv_engine.overfitting.pbo import Blocks, CSCVResult, draw_halves


@dataclass(frozen=True, eq=False)
class Dominance:
    """Sorted annualised out-of-sample Sharpes of the winners, and of all strategies, on `n_splits` splits."""

    winner: Floats
    random_pick: Floats
    first_order: bool
    second_order: bool
    most_ahead: float
    most_behind: float
    """The widest gaps between the two CDFs, in the winner's favour and against it."""

    @property
    def n_splits(self) -> int:
        return len(self.winner)

    def curves(self, n_points: int = 300) -> pd.DataFrame:
        """Both CDFs on an even grid of Sharpes."""
        grid = np.linspace(self.random_pick[0], self.random_pick[-1], n_points)
        cdfs = {"winner": _cdf(self.winner, grid), "random_pick": _cdf(self.random_pick, grid)}
        return pd.DataFrame(cdfs, pd.Index(grid, name="sharpe"))


def dominance(result: CSCVResult, *, max_scores: int = 1_500_000, rng: Seed = 0) -> Dominance:
    """Does the in-sample winner stochastically dominate a random pick, out of sample?

    First order: its CDF is nowhere higher, and somewhere lower. Second order: the same for the area
    under the CDF. Beyond `max_scores` (splits × strategies), a seeded sample of mirrored splits is used.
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
    """
    blocks = Blocks.of(returns_frame(returns), n_blocks, "sharpe", periods_per_year, risk_free)
    if len(blocks.names) != 1:
        raise InputError(f"degradation takes one series that varies, not {len(blocks.names)}. For several, use cscv.")
    halves = draw_halves(int(n_blocks), max_splits, rng)
    only = np.zeros(1, dtype=np.intp)
    difference = blocks.sharpe(halves, only) - blocks.sharpe(~halves, only)
    return np.concatenate([difference, -difference[::-1]])


def _cdf(ordered: Floats, points: Floats) -> Floats:
    return ordered.searchsorted(points, side="right") / len(ordered)
