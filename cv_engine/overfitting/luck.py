"""The reality check: did the best variant earn more than the luckiest of them would have?"""

from __future__ import annotations

import math
from collections.abc import Hashable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from cv_engine._core.checks import Floats, Seed, real_number, returns_frame, whole_number
from cv_engine._core.wording import counted, number_text, percent_text, quote
from cv_engine.overfitting._memory import memory_p_value, stretch_sums
from cv_engine.overfitting._search import Search
from cv_engine.overfitting.no_skill import LEVEL
from cv_engine.sharpe import SharpeEstimate, skew_and_kurtosis

_MOST_BLOCKS, _FEWEST_BLOCKS = 32, 8
_HINT_OF_MEMORY = 0.5
"""Once memory has been found, a p-value this low is enough to lengthen the blocks again."""
_STRONG_SKEW, _STRONG_SKEW_OF_A_MEAN = -1.0, -0.04
"""The skew of a mean is that of its n returns over √n, so in a short record a milder skew is strong."""
_COLUMNS_FOR_SKEW = 16
_TOTALS_AT_ONCE = 1 << 20


@dataclass(frozen=True, eq=False, repr=False)
class RealityCheck:
    """The best variant against the best that luck gives. All Sharpes are annualised, and beyond the benchmark.

    Attributes
    ----------
    best : the name of the column with the best Sharpe beyond the benchmark.
    statistic : that Sharpe.
    p_value : how often luck alone would do as well, given all the trials.
    null : the luckiest variant's result in each draw without skill, on the scale of `statistic`. It includes the
        trials that were declared but not brought, so the share at or above `statistic` is about `p_value`.
    bar : the Sharpe above which `p_value` would be 0.05 or less.
    alpha : the best column's mean return a year beyond the benchmark.
    beta : its β to the benchmark, or None.
    benchmark : the benchmark's name. None means cash.
    n_trials : the variants tried in all, which are never fewer than the columns that vary.
    n_blocks : the blocks that were flipped. It is 0 where all trials counted as independent instead.
    is_ruined : whether the best column lost everything. `p_value` is then 1.

    Examples
    --------
    >>> import cv_engine as cv
    >>> check = cv.reality_check(cv.simulate_strategies(sharpe=2))
    >>> check.best, check.statistic > check.bar, len(check.null)
    ('Strategy 0', True, 999)
    """

    best: Hashable
    statistic: float
    p_value: float
    null: Floats
    bar: float
    alpha: float
    beta: float | None
    benchmark: str | None
    n_trials: float
    n_blocks: int
    is_ruined: bool

    @classmethod
    def of(cls, search: Search, n_trials: float | None, n_draws: int, rng: Seed) -> RealityCheck:
        """The check of a search that was checked already."""
        n_columns, estimate = len(search.names), search.estimate
        n_trials = max(n_columns, 1 if n_trials is None else real_number("n_trials", n_trials, least=1))
        generator, own = np.random.default_rng(rng), search.beyond[:, search.winner]
        varies = own.min() < own.max()

        luck = independent = _Luck(np.full(whole_number("n_draws", n_draws, 19), -np.inf), 0, n_trials, estimate)
        if n_columns > 1 and varies:
            luck = _Luck(*_flipped_maxima(search, n_draws, generator), n_trials - n_columns, estimate)
            if _has_rare_large_losses(search):
                luck = max(luck, independent, key=lambda each: each.p_value(estimate.sharpe))
        return cls(
            best=search.best,
            statistic=estimate.sharpe,
            p_value=luck.p_value(estimate.sharpe) if varies and not search.is_ruined else 1.0,
            null=luck.draws(generator),
            bar=luck.bar(),
            alpha=float(own.mean()) * search.periods_per_year,
            beta=search.beta,
            benchmark=search.benchmark,
            n_trials=n_trials,
            n_blocks=luck.n_blocks,
            is_ruined=search.is_ruined,
        )

    @property
    def passes(self) -> bool:
        """Whether `p_value` is 0.05 or less."""
        return self.p_value <= LEVEL

    @property
    def reason(self) -> str:
        """The grounds for `passes`, in words."""
        if self.is_ruined:
            return "It lost everything."
        # Rounded up, so that a p-value just above the level does not read as the level.
        rounded = math.ceil(round(1000 * self.p_value, 6)) / 1000
        chance = "under 0.1 %" if self.p_value < 0.001 else percent_text(rounded, 1 if rounded < 0.1 else 0)
        tried = f", given the {counted(round(self.n_trials), 'variant')} tried" if round(self.n_trials) > 1 else ""
        return f"Luck alone does as well {chance} of the time{tried}."

    def __repr__(self) -> str:
        rival = "cash" if self.benchmark is None else quote(self.benchmark)
        outcome = "beat" if self.passes else "did not beat"
        return (
            f"{quote(self.best)} {outcome} {rival} by more than luck. Its Sharpe beyond {rival} is "
            f"{number_text(self.statistic)}; luck reaches {number_text(self.bar)} one time in twenty.\n{self.reason}"
        )


def reality_check(
    returns: ArrayLike | pd.DataFrame,
    *,
    benchmark: ArrayLike | None = None,
    n_trials: float | None = None,
    n_draws: int = 999,
    periods_per_year: float | None = None,
    risk_free: float = 0.0,
    rng: Seed = 0,
) -> RealityCheck:
    """Test whether the best variant beat the benchmark by more than luck, given all that was tried.

    Luck is drawn by flipping the signs of whole blocks, alike in every column. That removes any edge and keeps the
    correlations, so twenty near copies of one rule count for less than twenty unrelated rules.

    Parameters
    ----------
    returns : one row for each period and one column for each variant.
    benchmark : the returns to beat. Each column is then judged on r − β·b, on the dates that the two share.
        Without one the comparison is with cash, which anything long a rising market beats.
    n_trials : the variants tried in all. Those that are not in `returns` count as independent.
    n_draws : how many times luck is drawn.
    periods_per_year : by default what the dates imply, or 252 without dates.
    risk_free : an annual rate.
    rng : a seed or a NumPy generator.

    Returns
    -------
    A `RealityCheck`.

    Examples
    --------
    Rules that hold a rising market on random days beat cash, but they do not beat the market.

    >>> import numpy as np
    >>> import cv_engine as cv
    >>> market = cv.simulate_strategies(2520, 1, sharpe=2)["Strategy 0"]
    >>> rules = np.random.default_rng(1).integers(2, size=(2520, 20)) * market.to_numpy()[:, None]
    >>> cv.reality_check(rules).passes, cv.reality_check(rules, benchmark=market).passes
    (True, False)
    """
    search = Search.of(returns_frame(returns, fractions=bool(risk_free)), benchmark, periods_per_year, risk_free)
    return RealityCheck.of(search, n_trials, n_draws, rng)


@dataclass(frozen=True, eq=False)
class _Luck:
    """The best Sharpe without skill: the larger of a flipped maximum and the best of some independent trials."""

    flipped: Floats
    n_blocks: int
    n_independent: float
    estimate: SharpeEstimate

    def p_value(self, sharpe: float) -> float:
        """The chance that luck does as well as this Sharpe."""
        # The returns as they are count as one of the draws. A draw that flips nothing differs only by rounding.
        as_good = 1 + np.count_nonzero(self.flipped >= sharpe - 1e-9 * abs(sharpe))
        by_flips = as_good / (len(self.flipped) + 1) if self.n_blocks else 0.0
        beats_one = replace(self.estimate, sharpe=sharpe).psr
        by_others = 1 - beats_one**self.n_independent
        return float(by_flips + (1 - by_flips) * by_others)

    def bar(self) -> float:
        """The Sharpe at which the p-value falls to the level of the test, found by halving."""
        best_of_others = self.estimate.error_quantile(self._chance_each(1 - LEVEL / 1000)) if self.n_independent else 0
        low, high = 0.0, 2 * max(float(self.flipped.max()), float(best_of_others))
        for _ in range(30):
            middle = (low + high) / 2
            low, high = (low, middle) if self.p_value(middle) <= LEVEL else (middle, high)
        return high

    def draws(self, generator: np.random.Generator) -> Floats:
        if not self.n_independent:
            return self.flipped
        evenly = (generator.permutation(len(self.flipped)) + 0.5) / len(self.flipped)
        return np.maximum(self.flipped, self.estimate.error_quantile(self._chance_each(evenly)))

    def _chance_each(self, chance_of_all: float | Floats) -> Floats:
        """How likely each independent trial is to stay below a value, if all of them are this likely to."""
        return np.asarray(np.minimum(chance_of_all ** (1 / self.n_independent), math.nextafter(1, 0)))


def _has_rare_large_losses(search: Search) -> bool:
    """Whether the skew is so negative that flips understate luck.

    The winner may have won by missing its losses, so a few other columns are looked at too.
    """
    n_periods, n_columns = search.beyond.shape
    others = range(0, n_columns, math.ceil(n_columns / _COLUMNS_FOR_SKEW))
    own, *usual = (skew_and_kurtosis(search.beyond[:, column])[0] for column in (search.winner, *others))
    return min(own, sum(usual) / len(usual)) < max(_STRONG_SKEW, _STRONG_SKEW_OF_A_MEAN * math.sqrt(n_periods))


def _flipped_maxima(search: Search, n_draws: int, generator: np.random.Generator) -> tuple[Floats, int]:
    """The largest column total in each draw, scaled so that the winner's true total is its Sharpe; and the blocks."""
    sums = _block_sums(search.beyond)
    sizes, own = np.linalg.norm(sums, axis=0), search.beyond[:, search.winner]
    to_sharpe = sizes[search.winner] / (len(own) * own.std(ddof=1)) * math.sqrt(search.periods_per_year)
    scores = np.divide(sums, sizes, out=np.zeros_like(sums), where=sizes > 0)
    signs = generator.choice([-1.0, 1.0], (n_draws, len(sums)))
    step = max(1, _TOTALS_AT_ONCE // scores.shape[1])
    maxima = np.concatenate([(signs[start : start + step] @ scores).max(axis=1) for start in range(0, n_draws, step)])
    return maxima * to_sharpe * search.beta_penalty, len(sums)


def _block_sums(values: Floats) -> Floats:
    """Blocks by columns. The blocks are made longer for as long as memory outlasts them."""
    sums, lengths = stretch_sums(values, min(_MOST_BLOCKS, len(values)))
    level = LEVEL
    while len(sums) >= 2 * _FEWEST_BLOCKS and memory_p_value(sums, lengths) <= level:
        sums, lengths = stretch_sums(values, len(sums) // 2)
        level = _HINT_OF_MEMORY
    return sums
