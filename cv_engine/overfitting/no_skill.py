"""What PBO would be if no strategy had skill, found by flipping the signs of whole blocks."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from cv_engine._core.checks import Floats, Seed, returns_frame, whole_number
from cv_engine._core.moments import Metric, Moments
from cv_engine.overfitting._ranking import rank_winners
from cv_engine.overfitting.pbo import Blocks, draw_halves, overfit

_PAIRS = 100
_SHUFFLES = 999
_MEMORY_LEVEL = 0.025
_LAGS = 6


@dataclass(frozen=True, eq=False)
class PBOTest:
    """`statistic` is the data's PBO on the test's own sample of splits, and `null` that of each sign flip.

    Where the returns' memory outlasts a block, `p_value` is NaN and `withheld` says why.
    """

    statistic: float
    p_value: float
    null: Floats = field(repr=False)
    memory_p_value: float
    withheld: str | None

    @property
    def band(self) -> tuple[float, float]:
        """The 5–95 % range of PBO without skill."""
        low, high = np.quantile(self.null, [0.05, 0.95])
        return float(low), float(high)


def pbo_test(
    returns: ArrayLike | pd.DataFrame,
    n_blocks: int = 16,
    *,
    n_draws: int = 499,
    metric: Metric = "sharpe",
    periods_per_year: float | None = None,
    risk_free: float = 0.0,
    rng: Seed = 0,
) -> PBOTest:
    """Test whether PBO is lower than it would be if no column had skill. Options are those of `cscv`."""
    frame = returns_frame(returns)
    blocks = Blocks.of(frame, n_blocks, metric, periods_per_year, risk_free)
    blocks.check_rankable()
    generator = np.random.default_rng(rng)
    halves = draw_halves(int(n_blocks), 2 * _PAIRS, generator)
    flipped = generator.random((whole_number("n_draws", n_draws, 19) + 1, 1, n_blocks)) < 0.5
    flipped[0] = False
    # Flipping a block is choosing its negative, so all draws are one CSCV over twice the blocks.
    signs = np.concatenate([~flipped, flipped], axis=2)
    sides = ((np.tile(side, 2) & signs).reshape(-1, 2 * n_blocks) for side in (halves, ~halves))
    _, ranks = rank_winners(blocks.moments.with_negatives(), next(sides), next(sides), metric)
    pbos = overfit(ranks, len(blocks.names)).reshape(2, len(signs), -1).mean(axis=(0, 2))

    memory = _memory_p_value(frame.to_numpy(), int(n_blocks), blocks.length, generator)
    if memory <= _MEMORY_LEVEL:
        why = (
            f"Performance carries over from one stretch of {blocks.length // 2:,} periods to the next "
            f"(p = {memory:.3f}), so the blocks are not independent and a passing edge would pass for skill."
            + (" Try fewer, longer blocks." if n_blocks > 4 else "")
        )
        return PBOTest(float(pbos[0]), np.nan, pbos[1:], memory, why)
    return PBOTest(float(pbos[0]), float(np.mean(pbos <= pbos[0])), pbos[1:], memory, None)


def _memory_p_value(values: Floats, n_blocks: int, length: int, generator: np.random.Generator) -> float:
    """A permutation test of whether nearby half-blocks resemble each other, pooled over the strategies.

    Each strategy's own mean is taken out first: lasting skill is not memory. A lag counts half as much as the
    one before it; the first lag alone misses a slow, faint drift, which misleads the sign flips most.
    """
    moments = Moments.of(values, [half * length // 2 for half in range(2 * n_blocks + 1)])
    apart = moments.mean - moments.mean.mean(axis=0)
    size = np.sqrt((apart**2).sum(axis=0))
    apart = np.divide(apart, size, out=np.zeros_like(apart), where=moments.varying() & (size > 0))
    likeness = np.einsum("im,jm->ij", apart, apart)
    orders = np.tile(np.arange(len(apart)), (_SHUFFLES + 1, 1))
    orders[1:] = generator.permuted(orders[1:], axis=1)
    nearby = np.zeros(len(orders))
    for lag in range(1, _LAGS + 1):
        nearby += 0.5**lag * likeness.take(orders[:, :-lag] * len(apart) + orders[:, lag:]).sum(axis=1)
    return float(np.mean(nearby >= nearby[0] - 1e-9))
