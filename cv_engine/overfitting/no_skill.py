"""What PBO would be if no strategy had skill, found by flipping the signs of whole blocks."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from cv_engine._core.checks import Floats, Seed, returns_frame, whole_number
from cv_engine._core.moments import Metric
from cv_engine._core.wording import number_text
from cv_engine.overfitting._kernel.draws import pbos_of_flips
from cv_engine.overfitting._memory import memory_p_value, stretch_sums
from cv_engine.overfitting.pbo import Blocks, CSCVResult, draw_halves

Answer = Literal["yes", "no", "cannot tell"]
Finding = Literal["persists", "least bad", "overfit", "could be luck", "memory"]

LEVEL = 0.05
"""A test says "yes" to returns without skill this often."""

_ANSWERS: dict[Finding, Answer] = {
    "persists": "yes",
    "least bad": "no",
    "overfit": "no",
    "could be luck": "cannot tell",
    "memory": "cannot tell",
}
_SPLITS_IN_A_DRAW = 200
_MEMORY_LEVEL = 0.025
_MEMORY_STRETCHES = 64


@dataclass(frozen=True, eq=False, repr=False)
class PBOTest:
    """PBO against what it would be without skill. The number, the range and the answer all come from here.

    Attributes
    ----------
    ranking : the `CSCVResult` that is tested. It is what `cscv` gives for the same options.
    null : the PBO of each draw without skill.
    memory_p_value : how often independent stretches would resemble their neighbours as much as these do. It does
        not depend on the number of blocks. At 0.025 or less, `p_value` is withheld.

    Examples
    --------
    >>> import cv_engine as cv
    >>> test = cv.pbo_test(cv.simulate_strategies(sharpe=2))
    >>> test.answer, test.pbo < test.band[0]
    ('yes', True)
    """

    ranking: CSCVResult
    null: Floats
    memory_p_value: float

    @property
    def pbo(self) -> float:
        """The probability of backtest overfitting."""
        return self.ranking.pbo

    @property
    def band(self) -> tuple[float, float]:
        """The 5–95 % range of PBO without skill. A PBO below it, and no other, has a p-value of 0.05 or less."""
        ordered = np.sort(self.null)
        outside = math.floor(LEVEL * (len(ordered) + 1))
        return float(ordered[outside - 1]), float(ordered[-outside])

    @property
    def p_value(self) -> float:
        """How often no skill gives a PBO this low. It is NaN where `withheld` gives a reason."""
        if self.withheld:
            return math.nan
        return (1 + int(np.count_nonzero(self.null <= self.pbo))) / (len(self.null) + 1)

    @property
    def withheld(self) -> str | None:
        """Why there is no p-value, or None if there is one."""
        if self.memory_p_value > _MEMORY_LEVEL:
            return None
        return (
            f"Good and bad stretches cluster in time (p = {self.memory_p_value:.3f}), so an edge that comes and goes "
            "would pass for one that lasts. No number of blocks changes that."
        )

    @property
    def finding(self) -> Finding:
        """What the test found.

        "persists": PBO is below the band, and the winner earns out of sample.
        "least bad": PBO is below the band, but the winner loses out of sample.
        "overfit": PBO is a half or more.
        "could be luck": PBO is under a half, but not below the band.
        "memory": the p-value is withheld.
        """
        if self.withheld:
            return "memory"
        if self.pbo < self.band[0]:
            return "persists" if self.ranking.out_of_sample_sharpe.mean() > 0 else "least bad"
        return "overfit" if self.pbo >= 0.5 else "could be luck"

    @property
    def answer(self) -> Answer:
        """Does picking the best variant keep working, within this history? See `finding` for the rule."""
        return _ANSWERS[self.finding]

    @property
    def digits(self) -> int:
        """The decimals to print, so that a PBO outside the band is not rounded onto its edge."""
        edges = [edge for edge in self.band if edge != self.pbo]
        return next((n for n in (2, 3, 4) if all(round(edge, n) != round(self.pbo, n) for edge in edges)), 5)

    @property
    def reason(self) -> str:
        """The grounds for `answer`, in words."""
        pbo, low, high = (number_text(value, self.digits) for value in (self.pbo, *self.band))
        band = f"the {low} to {high} that no skill would give"
        match self.finding:
            case "persists":
                return f"PBO is {pbo}, below {band}. The ranking persists within this history."
            case "least bad":
                return f"PBO is {pbo}, below {band}, but the winner loses out of sample. It is only the least bad."
            case "overfit":
                return f"PBO is {pbo}: the winner does no better than a random pick. No skill gives {low} to {high}."
            case "could be luck":
                return f"PBO is {pbo}, and luck alone gives {low} to {high}."
            case "memory":
                return f"PBO is {pbo}. {self.withheld}"

    def __repr__(self) -> str:
        return f"Does picking the best variant keep working? {self.answer.capitalize()}.\n{self.reason}"


def pbo_test(
    returns: ArrayLike | pd.DataFrame,
    n_blocks: int = 16,
    *,
    n_draws: int = 499,
    metric: Metric = "sharpe",
    periods_per_year: float | None = None,
    risk_free: float = 0.0,
    max_splits: int | None = None,
    rng: Seed = 0,
) -> PBOTest:
    """Compute PBO, and test whether it is lower than it would be if no column had skill.

    Parameters
    ----------
    returns : one row for each period and one column for each variant.
    n_blocks : the even number of blocks, S, that the history is cut into.
    n_draws : how many times the signs of the blocks are flipped.
    metric : what the variants are ranked by: "sharpe", "mean" or "sortino".
    periods_per_year : by default what the dates imply, or 252 without dates.
    risk_free : an annual rate.
    max_splits : the most splits that PBO is computed from, as in `cscv`.
    rng : a seed or a NumPy generator.

    Returns
    -------
    A `PBOTest`. Its `ranking` is the result of `cscv`, so there is no need to call both.

    Examples
    --------
    Edges that come and go give a low PBO. The test sees that they do, and claims nothing.

    >>> import cv_engine as cv
    >>> test = cv.pbo_test(cv.simulate_strategies(drift=2))
    >>> test.answer, test.finding
    ('cannot tell', 'memory')
    """
    frame = returns_frame(returns, fractions=bool(risk_free))
    n_draws = whole_number("n_draws", n_draws, 19)
    blocks = Blocks.of(frame, n_blocks, metric, periods_per_year, risk_free)
    ranking = CSCVResult.of(blocks, metric, max_splits, rng)
    halves = draw_halves(ranking.n_blocks, _SPLITS_IN_A_DRAW, rng)
    flipped = np.random.default_rng(rng).random((n_draws, ranking.n_blocks)) < 0.5
    null = pbos_of_flips(blocks.moments, halves, flipped.T, metric)
    memory = memory_p_value(*stretch_sums(frame.to_numpy(), min(_MEMORY_STRETCHES, len(frame))))
    return PBOTest(ranking, null, memory)
