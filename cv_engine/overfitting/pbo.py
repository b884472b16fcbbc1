"""Combinatorially symmetric cross-validation (CSCV) and the probability of backtest overfitting (PBO)."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from math import comb

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from cv_engine._core.checks import (
    Bools,
    Floats,
    Ints,
    Seed,
    one_of,
    returns_frame,
    risk_free_rate,
    whole_number,
)
from cv_engine._core.errors import InputError
from cv_engine._core.moments import METRICS, NO_LOSS, Metric, Moments, block_numbers
from cv_engine._core.periods import year_length
from cv_engine._core.subsets import sample_numbers, subsets
from cv_engine._core.wording import number_text, percent_text, quote_some
from cv_engine.overfitting._kernel.ranking import rank_winners

MIN_BLOCK_LENGTH = 5
MAX_BLOCKS = 64
MAX_SPLITS = 5_000_000
EXACT_SPLITS = comb(20, 10)
SAMPLED_SPLITS = 20_000

_CELLS_AT_ONCE = 1 << 16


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
    ) -> Blocks:
        one_of("metric", metric, METRICS)
        length, rest = divmod(len(frame), block_count(n_blocks))
        if length < MIN_BLOCK_LENGTH:
            most = most_blocks(len(frame))
            raise InputError(
                f"{len(frame)} rows are too few for {n_blocks} blocks, which need {MIN_BLOCK_LENGTH} rows each. "
                + (f"Lower the blocks S to {most} or fewer." if most > 2 else "Bring a longer history.")
            )
        year = year_length(periods_per_year, frame.index)
        offset = risk_free_rate(risk_free) / year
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
        step = max(1, _CELLS_AT_ONCE // (columns[0].size * members.shape[1]))
        parts = []
        for start in range(0, len(members), step):
            blocks = block_numbers(members[start : start + step])
            blocks = blocks if columns.ndim == 1 else blocks[..., np.newaxis]
            parts.append(self.moments.score(blocks, columns[start : start + step]))
        return np.asarray(np.concatenate(parts) * np.sqrt(self.periods_per_year))


@dataclass(frozen=True, eq=False, repr=False)
class CSCVResult:
    """Each split's in-sample winner, and how it did out of sample.

    The splits are in lexicographic order, so split i and split `n_splits - 1 - i` mirror each other.

    Attributes
    ----------
    ranks : each winner's rank out of sample, with 1 the best. Tied variants share their mean rank.
    winners : each winner's position in `names`.
    in_sample : splits by blocks, true where the block is in sample.
    metric : what the variants were ranked by.
    blocks : the returns, summed up block by block. `blocks.length` is the periods in a block.

    Examples
    --------
    >>> import cv_engine as cv
    >>> result = cv.cscv(cv.simulate_strategies(sharpe=3), 8)
    >>> result.win_share.idxmax(), result.probability_of_loss
    ('Strategy 0', 0.0)
    """

    ranks: Floats
    winners: Ints
    in_sample: Bools
    metric: Metric
    blocks: Blocks

    @classmethod
    def of(cls, blocks: Blocks, metric: Metric, max_splits: int | None, rng: Seed) -> CSCVResult:
        """The CSCV of returns that were cut into blocks already."""
        blocks.check_rankable()
        halves = draw_halves(len(blocks.moments.count), max_splits, rng)
        winners, ranks = rank_winners(blocks.moments, halves, metric)
        return cls(
            ranks=np.concatenate([ranks[0], ranks[1, ::-1]]),
            winners=np.concatenate([winners[0], winners[1, ::-1]]),
            in_sample=np.concatenate([halves, ~halves[::-1]]),
            metric=metric,
            blocks=blocks,
        )

    @property
    def names(self) -> pd.Index:
        """The columns that were ranked."""
        return self.blocks.names

    @property
    def left_out(self) -> tuple[Hashable, ...]:
        """Columns that never vary."""
        return self.blocks.left_out

    @property
    def rows_left_out(self) -> int:
        """The last rows, which did not fill a block."""
        return self.blocks.rows_left_out

    @property
    def n_strategies(self) -> int:
        """The number of columns that were ranked, M."""
        return len(self.names)

    @property
    def n_blocks(self) -> int:
        """The number of blocks, S."""
        return int(self.in_sample.shape[1])

    @property
    def n_splits(self) -> int:
        """The number of splits that were scored."""
        return len(self.ranks)

    @property
    def total_splits(self) -> int:
        """The number of splits that there are."""
        return comb(self.n_blocks, self.n_blocks // 2)

    @property
    def is_sampled(self) -> bool:
        """Whether only a sample of the splits was scored."""
        return self.n_splits < self.total_splits

    @property
    def logits(self) -> Floats:
        """λ = ln(r / (M + 1 − r)). Positive where the winner lands in the worse half."""
        return np.log(self.ranks / (self.n_strategies + 1 - self.ranks))

    @cached_property
    def pbo(self) -> float:
        """The share of splits with λ > 0, plus half the share with λ = 0."""
        return float(overfit(self.ranks, self.n_strategies).mean())

    @property
    def share_at_zero(self) -> float:
        """The share of splits with λ = 0, in which the winner lands exactly in the middle."""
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
        """Each winner's annualised Sharpe on the half that chose it."""
        return self.blocks.sharpe(self.in_sample, self.winners)

    @cached_property
    def out_of_sample_sharpe(self) -> Floats:
        """Each winner's annualised Sharpe on the other half."""
        return self.blocks.sharpe(self.in_sample[::-1], self.winners)

    @property
    def probability_of_loss(self) -> float:
        """The share of splits in which the winner earns less than the risk-free rate out of sample."""
        return float(np.mean(self.out_of_sample_sharpe < 0))

    @property
    def win_share(self) -> pd.Series[float]:
        """The share of the splits that each variant wins."""
        return pd.Series(np.bincount(self.winners, minlength=self.n_strategies) / self.n_splits, self.names)

    def split_sharpes(self, split: int) -> pd.DataFrame:
        """Every strategy's annualised Sharpe in the two halves of one split."""
        both = self.blocks.sharpe(self.in_sample[[split, -1 - split]], np.arange(self.n_strategies)[np.newaxis])
        return pd.DataFrame(both.T, self.names, ["in_sample", "out_of_sample"])

    def split_scores(self, split: int) -> pd.DataFrame:
        """Every strategy's annualised `metric` in the two halves of one split. These decide its winner and rank."""
        halves = block_numbers(self.in_sample[[split, -1 - split]])[..., np.newaxis]
        both = self.blocks.moments.score(halves, np.arange(self.n_strategies), self.metric)
        year = self.blocks.periods_per_year
        annual = np.where(both == NO_LOSS, np.inf, both * (year if self.metric == "mean" else np.sqrt(year)))
        return pd.DataFrame(annual.T, self.names, ["in_sample", "out_of_sample"])

    def winner_of(self, split: int) -> Hashable:
        """The name of the variant with the best `metric` in sample in one split."""
        name: Hashable = self.names[self.winners[split]]
        return name

    def summary(self) -> dict[str, float]:
        """PBO, the distribution of the ranks, and the winners' mean Sharpes."""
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
        """A row for each split: its winner, rank, logit and both Sharpes."""
        return pd.DataFrame(
            {
                "winner": self.names.to_flat_index()[self.winners],
                "rank": self.ranks,
                "logit": self.logits,
                "in_sample_sharpe": self.in_sample_sharpe,
                "out_of_sample_sharpe": self.out_of_sample_sharpe,
            }
        ).rename_axis("split")

    def __repr__(self) -> str:
        splits = f"{self.n_splits:,} sampled splits" if self.is_sampled else f"all {self.n_splits:,} splits"
        inside, outside = number_text(self.in_sample_sharpe.mean()), number_text(self.out_of_sample_sharpe.mean())
        return (
            f"PBO {number_text(self.pbo)} for {self.n_strategies:,} variants ranked by {self.metric}, "
            f"over {splits} of {self.n_blocks} blocks.\n"
            f"The winner's Sharpe averages {inside} in sample and {outside} out of sample, "
            f"where it loses in {percent_text(self.probability_of_loss)} of the splits."
        )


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

    Parameters
    ----------
    returns : one row for each period and one column for each variant.
    n_blocks : the even number of blocks, S, that the history is cut into. The last T mod S rows are left out.
    metric : what the variants are ranked by: "sharpe", "mean" or "sortino".
    periods_per_year : by default what the dates imply, or 252 without dates.
    risk_free : an annual rate.
    max_splits : above this many splits, this many are sampled. By default every split is scored up to 20 blocks,
        and 20,000 are sampled above that.
    rng : a seed or a NumPy generator, for that sample.

    Returns
    -------
    A `CSCVResult`. `pbo_test` also says whether its PBO is lower than luck would give.

    Examples
    --------
    >>> import cv_engine as cv
    >>> result = cv.cscv(cv.simulate_strategies(2000, 8, sharpe=3), 8)
    >>> result.n_splits, result.pbo
    (70, 0.0)
    """
    blocks = Blocks.of(returns_frame(returns, fractions=bool(risk_free)), n_blocks, metric, periods_per_year, risk_free)
    return CSCVResult.of(blocks, metric, max_splits, rng)


def block_count(n_blocks: int) -> int:
    """The number of blocks, checked."""
    if whole_number("n_blocks", n_blocks, 2) % 2 or n_blocks > MAX_BLOCKS:
        raise InputError(f"n_blocks must be even, to halve, and at most {MAX_BLOCKS}, not {n_blocks}.")
    return int(n_blocks)


def most_blocks(n_periods: int) -> int:
    """The largest even number of blocks that this many periods allow."""
    return min(MAX_BLOCKS, n_periods // MIN_BLOCK_LENGTH // 2 * 2)


def overfit(ranks: Floats, n_strategies: int) -> Floats:
    """1 in the worse half, ½ exactly in the middle, else 0."""
    middle = (n_strategies + 1) / 2
    return np.asarray((ranks > middle) + 0.5 * (ranks == middle))


def draw_halves(n_blocks: int, max_splits: int | None, rng: Seed) -> Bools:
    """One half of each mirrored pair to be scored: the one that holds the first block."""
    total = comb(n_blocks, n_blocks // 2)
    if max_splits is None:
        max_splits = total if total <= EXACT_SPLITS else SAMPLED_SPLITS
    if min(total, whole_number("max_splits", max_splits, 2 if total == 2 else 4)) > MAX_SPLITS:
        raise InputError(f"At most {MAX_SPLITS:,} splits can be scored. Lower max_splits.")
    if total <= min(max_splits, EXACT_SPLITS):
        return _remembered_halves(n_blocks, total, 0)
    if isinstance(rng, int) and max_splits <= SAMPLED_SPLITS:
        return _remembered_halves(n_blocks, max_splits, rng)
    return _halves(n_blocks, max_splits, rng)


def _halves(n_blocks: int, max_splits: int, rng: Seed) -> Bools:
    n_pairs = comb(n_blocks, n_blocks // 2) // 2
    return subsets(n_blocks, n_blocks // 2, sample_numbers(n_pairs, max_splits // 2, rng))


_remembered_halves = lru_cache(maxsize=MAX_BLOCKS)(_halves)
"""Listing the halves can take as long as ranking them, and a slider asks for the same ones again and again."""
