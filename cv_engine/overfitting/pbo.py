"""Combinatorially symmetric cross-validation (CSCV) and the probability of backtest overfitting (PBO)."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from math import comb

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from cv_engine._core.checks import Bools, Floats, Ints, Seed, one_of, real_number, returns_frame, whole_number
from cv_engine._core.errors import InputError
from cv_engine._core.moments import METRICS, Metric, Moments, block_numbers
from cv_engine._core.periods import year_length
from cv_engine._core.subsets import sample_numbers, subsets
from cv_engine._core.wording import quote_some
from cv_engine.overfitting._ranking import rank_winners

MIN_BLOCK_LENGTH = 5
MAX_BLOCKS = 64
MAX_SPLITS = 5_000_000
EXACT_SPLITS = comb(20, 10)
SAMPLED_SPLITS = 20_000


@dataclass(frozen=True, eq=False)
class Blocks:
    """Returns cut into equal blocks. Columns that never vary are in `left_out`, and nowhere else."""

    moments: Moments = field(repr=False)
    names: pd.Index
    left_out: tuple[Hashable, ...]
    length: int
    rows_left_out: int
    periods_per_year: float

    @classmethod
    def of(
        cls, frame: pd.DataFrame, n_blocks: int, metric: Metric, periods_per_year: float | None, risk_free: float
    ) -> "Blocks":
        one_of("metric", metric, METRICS)
        if whole_number("n_blocks", n_blocks, 2) % 2 or n_blocks > MAX_BLOCKS:
            raise InputError(f"n_blocks must be even, to halve, and at most {MAX_BLOCKS}, not {n_blocks}.")
        length, rest = divmod(len(frame), int(n_blocks))
        if length < MIN_BLOCK_LENGTH:
            most = len(frame) // MIN_BLOCK_LENGTH // 2 * 2
            raise InputError(
                f"{len(frame)} rows are too few for {n_blocks} blocks, which need {MIN_BLOCK_LENGTH} rows each. "
                + (f"Lower the blocks S to {most} or fewer." if most > 2 else "Bring a longer history.")
            )
        year = year_length(periods_per_year, frame.index)
        offset = real_number("risk_free", risk_free) / year
        edges = range(0, len(frame) - rest + 1, length)
        moments = Moments.of(frame.to_numpy(), edges, offset=offset, downside=metric == "sortino")
        kept = moments.varying()
        if kept.all():
            return cls(moments, frame.columns, (), length, rest, year)
        return cls(moments.only(kept), frame.columns[kept], tuple(frame.columns[~kept]), length, rest, year)

    def check_rankable(self) -> None:
        if len(self.names) < 2:
            idle = f" Left out because they never vary: {quote_some(self.left_out)}." if self.left_out else ""
            raise InputError(
                f"PBO ranks strategies, so it needs at least 2 columns that vary, not {len(self.names)}.{idle} "
                "Give one column of returns for each variant that was tried."
            )
        if all((part == part[:, :1]).all() for part in (self.moments.mean, self.moments.spread)):
            raise InputError("All columns are identical, so there is nothing to rank. Give variants that differ.")

    def sharpe(self, members: Bools, columns: Ints) -> Floats:
        """Annualised Sharpe on each row's blocks, of one column a row, or of several if `columns` is 2-D."""
        columns = np.broadcast_to(columns, (len(members), *columns.shape[1:]))
        step = max(1, 8192 // columns[0].size)
        parts = []
        for start in range(0, len(members), step):
            blocks = block_numbers(members[start : start + step])
            blocks = blocks if columns.ndim == 1 else blocks[..., np.newaxis]
            parts.append(self.moments.score(blocks, columns[start : start + step]))
        return np.asarray(np.concatenate(parts) * np.sqrt(self.periods_per_year))


@dataclass(frozen=True, eq=False)
class CSCVResult:
    """One entry per split, in lexicographic order: split i and split `n_splits - 1 - i` mirror each other.

    `ranks` are the in-sample winners' out-of-sample ranks, 1 = best. `winners` are positions in `names`.
    """

    ranks: Floats
    winners: Ints
    in_sample: Bools = field(repr=False)
    metric: Metric
    blocks: Blocks = field(repr=False)

    @property
    def names(self) -> pd.Index:
        return self.blocks.names

    @property
    def left_out(self) -> tuple[Hashable, ...]:
        """Columns that never vary."""
        return self.blocks.left_out

    @property
    def rows_left_out(self) -> int:
        return self.blocks.rows_left_out

    @property
    def n_strategies(self) -> int:
        return len(self.names)

    @property
    def n_blocks(self) -> int:
        return int(self.in_sample.shape[1])

    @property
    def n_splits(self) -> int:
        return len(self.ranks)

    @property
    def total_splits(self) -> int:
        return comb(self.n_blocks, self.n_blocks // 2)

    @property
    def is_sampled(self) -> bool:
        return self.n_splits < self.total_splits

    @property
    def logits(self) -> Floats:
        """λ = ln(r / (M + 1 − r)). Positive where the winner lands in the worse half."""
        return np.log(self.ranks / (self.n_strategies + 1 - self.ranks))

    @property
    def pbo(self) -> float:
        """The share of splits with λ > 0, plus half the share with λ = 0."""
        return float(overfit(self.ranks, self.n_strategies).mean())

    @property
    def share_at_zero(self) -> float:
        return float(np.mean(2 * self.ranks == self.n_strategies + 1))

    @property
    def sampling_error(self) -> float:
        """The standard error of `pbo` that comes from sampling the splits; 0 if all were scored."""
        if not self.is_sampled:
            return 0.0
        share = overfit(self.ranks, self.n_strategies)
        pairs = (share + share[::-1])[: self.n_splits // 2] / 2
        return float(pairs.std(ddof=1) * np.sqrt((1 - self.n_splits / self.total_splits) / len(pairs)))

    @cached_property
    def in_sample_sharpe(self) -> Floats:
        return self.blocks.sharpe(self.in_sample, self.winners)

    @cached_property
    def out_of_sample_sharpe(self) -> Floats:
        return self.blocks.sharpe(self.in_sample[::-1], self.winners)

    @property
    def probability_of_loss(self) -> float:
        """The share of splits in which the winner earns less than the risk-free rate out of sample."""
        return float(np.mean(self.out_of_sample_sharpe < 0))

    @property
    def win_share(self) -> "pd.Series[float]":
        return pd.Series(np.bincount(self.winners, minlength=self.n_strategies) / self.n_splits, self.names)

    def split_sharpes(self, split: int) -> pd.DataFrame:
        """Every strategy's annualised Sharpe in the two halves of one split."""
        both = self.blocks.sharpe(self.in_sample[[split, -1 - split]], np.arange(self.n_strategies)[np.newaxis])
        return pd.DataFrame(both.T, self.names, ["in_sample", "out_of_sample"])

    def summary(self) -> dict[str, float]:
        inside, outside = self.in_sample_sharpe, self.out_of_sample_sharpe
        quantiles = np.quantile(self.ranks, [0.05, 0.25, 0.5, 0.75, 0.95])
        return {
            "pbo": self.pbo,
            "sampling_error": self.sampling_error,
            "share_at_zero": self.share_at_zero,
            "mean_logit": float(self.logits.mean()),
            "rank_mean": float(self.ranks.mean()),
            "rank_std": float(self.ranks.std(ddof=1)),
            **{f"rank_q{level:02}": float(q) for level, q in zip((5, 25, 50, 75, 95), quantiles, strict=True)},
            "top_quartile_share": float(np.mean(self.ranks <= (self.n_strategies + 1) / 4 + 0.25)),
            "in_sample_sharpe": float(inside.mean()),
            "out_of_sample_sharpe": float(outside.mean()),
            "probability_of_loss": self.probability_of_loss,
        }

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame(
            {
                "winner": self.names.to_flat_index()[self.winners],
                "rank": self.ranks,
                "logit": self.logits,
                "in_sample_sharpe": self.in_sample_sharpe,
                "out_of_sample_sharpe": self.out_of_sample_sharpe,
            }
        ).rename_axis("split")


def cscv(
    returns: ArrayLike | pd.DataFrame,
    n_blocks: int = 16,
    *,
    metric: Metric = "sharpe",
    periods_per_year: float | None = None,
    risk_free: float = 0.0,
    max_splits: int | None = None,
    rng: Seed = 0,
) -> CSCVResult:
    """Pick the best column on each half of the blocks, and rank it on the other half.

    `returns` has one row per period and one column per variant. `risk_free` is an annual rate. Up to 20
    blocks every split is scored, and above that 20,000 seeded ones; `max_splits` replaces both numbers.

    >>> returns = np.random.default_rng(0).normal(0, 0.01, (2000, 8)) + np.eye(8)[0] * 0.002
    >>> result = cscv(returns, 8)
    >>> result.n_splits, result.pbo
    (70, 0.0)
    """
    blocks = Blocks.of(returns_frame(returns), n_blocks, metric, periods_per_year, risk_free)
    blocks.check_rankable()
    halves = draw_halves(int(n_blocks), max_splits, rng)
    winners, ranks = rank_winners(blocks.moments, halves, ~halves, metric)
    return CSCVResult(
        ranks=np.concatenate([ranks[0], ranks[1, ::-1]]),
        winners=np.concatenate([winners[0], winners[1, ::-1]]),
        in_sample=np.concatenate([halves, ~halves[::-1]]),
        metric=metric,
        blocks=blocks,
    )


def overfit(ranks: Floats, n_strategies: int) -> Floats:
    """1 in the worse half, ½ exactly in the middle, else 0."""
    return np.asarray((np.sign(2 * ranks - n_strategies - 1) + 1) / 2)


def draw_halves(n_blocks: int, max_splits: int | None, rng: Seed) -> Bools:
    """One half of each mirrored pair to be scored: the one that holds the first block."""
    total = comb(n_blocks, n_blocks // 2)
    if max_splits is None:
        max_splits = total if total <= EXACT_SPLITS else SAMPLED_SPLITS
    if min(total, whole_number("max_splits", max_splits, 2 if total == 2 else 4)) > MAX_SPLITS:
        raise InputError(f"At most {MAX_SPLITS:,} splits can be scored. Lower max_splits.")
    if total <= min(max_splits, EXACT_SPLITS):
        return _all_halves(n_blocks)
    return subsets(n_blocks, n_blocks // 2, sample_numbers(total // 2, max_splits // 2, rng))


@lru_cache(maxsize=10)
def _all_halves(n_blocks: int) -> Bools:
    return subsets(n_blocks, n_blocks // 2, np.arange(comb(n_blocks, n_blocks // 2) // 2))
